/// <reference lib="esnext.disposable" preserve="true" />

// The entry `wgpu-pooling/runtime`, which runs the programs of a build step with no WebAssembly.

import { PoolingError } from "../error.js";
import { type CacheStats, PipelineCache } from "../gpu/cache.js";
import { finish } from "../gpu/finish.js";
import { Prepared, prepareAsync } from "../gpu/prepared.js";
import { isA } from "../gpu/webgpu.js";
import type { JobDescription } from "../job.js";
import type { Prebuilt } from "../program.js";
import { unpack } from "./prebuilt.js";

export type { ErrorCode, ErrorKind } from "../error.js";
export type { Bound } from "../gpu/bound.js";
export type { Bindings, Resource } from "../gpu/prepared.js";
export { type CacheStats, type JobDescription, PoolingError, type Prebuilt, type Prepared };

/** Prepares prebuilt programs on a page's own device, as a `GpuPooler` prepares jobs. */
export class Runtime {
  readonly device: GPUDevice;
  readonly #cache: PipelineCache;

  constructor(device: GPUDevice) {
    if (!isA(device, "GPUDevice")) throw new PoolingError("argument", "the device is not a GPUDevice");
    this.device = device;
    this.#cache = new PipelineCache(device, Infinity);
  }

  /** How the pipeline cache has fared so far. */
  get cacheStats(): CacheStats {
    return this.#cache.stats;
  }

  /** Compiles the kernels that the cache doesn't have. The device does nothing else meanwhile. */
  prepare(program: Prebuilt): Prepared<JobDescription> {
    return new Prepared(this.device, this.#cache, unpack(this.device, program));
  }

  /** The same, while the device goes on drawing frames. It rejects if a kernel doesn't compile. */
  async prepareAsync(program: Prebuilt): Promise<Prepared<JobDescription>> {
    return prepareAsync(this.device, this.#cache, unpack(this.device, program));
  }

  /**
   * Resolves when the device has done all that has been submitted. It rejects if WebGPU has refused any of the runtime's
   * calls on the device since the last `finish()`.
   */
  finish(): Promise<void> {
    return finish(this.device);
  }

  /** Lets go of the cached pipelines. It can still be used afterwards. */
  dispose(): void {
    this.#cache.clear();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }
}
