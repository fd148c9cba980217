import type { Dispatch, TextureBinding } from "../program.js";
import { attempt } from "./faults.js";
import { type Verdict, watch } from "./scopes.js";
import { dimensionOf } from "./views.js";
import { COMPUTE_STAGE } from "./webgpu.js";

/** How a pipeline cache has fared. */
export interface CacheStats {
  /** How many times a kernel was already there. */
  readonly hits: number;
  /** How many kernels were compiled. */
  readonly misses: number;
  /** How many are kept now. */
  readonly pipelines: number;
}

/** A pipeline, and whether it compiled. */
export interface Kernel {
  readonly pipeline: GPUComputePipeline;
  readonly verdict: Verdict;
}

/** Compiled kernels by their text. The least recently used goes first. */
export class PipelineCache {
  readonly #device: GPUDevice;
  readonly #capacity: number;
  readonly #kernels = new Map<string, Kernel>();
  readonly #compiling = new Map<string, Promise<Kernel>>();
  #hits = 0;
  #misses = 0;

  constructor(device: GPUDevice, capacity: number) {
    this.#device = device;
    this.#capacity = capacity;
  }

  clear(): void {
    this.#kernels.clear();
  }

  get stats(): CacheStats {
    return { hits: this.#hits, misses: this.#misses, pipelines: this.#kernels.size };
  }

  /** Gives a kernel at once. If it is new, the device does nothing else until it has compiled it. */
  get(dispatch: Dispatch): Kernel {
    const known = this.#kernels.get(dispatch.wgsl);
    if (known) {
      this.#hits++;
      return this.#keep(dispatch, known);
    }
    this.#misses++;
    const device = this.#device;
    const [pipeline, verdict] = attempt(device, () => device.createComputePipeline(describe(device, dispatch)));
    // It may have failed only because the device was short of memory, so the next use compiles it again.
    void verdict.then((error) => error && this.#kernels.delete(dispatch.wgsl));
    return this.#keep(dispatch, { pipeline, verdict });
  }

  /** Gives a kernel once it has compiled, while the device goes on with its other work. */
  async getAsync(dispatch: Dispatch): Promise<Kernel> {
    const { wgsl } = dispatch;
    if (this.#kernels.has(wgsl)) return this.get(dispatch);
    let compiling = this.#compiling.get(wgsl);
    if (compiling) this.#hits++;
    compiling ??= this.#compile(dispatch).finally(() => this.#compiling.delete(wgsl));
    this.#compiling.set(wgsl, compiling);
    return compiling;
  }

  async #compile(dispatch: Dispatch): Promise<Kernel> {
    this.#misses++;
    const device = this.#device;
    const pipeline = await watch(device, () => device.createComputePipelineAsync(describe(device, dispatch)));
    return this.#keep(dispatch, { pipeline, verdict: Promise.resolve(null) });
  }

  #keep({ wgsl }: Dispatch, kernel: Kernel): Kernel {
    // A map keeps the order of insertion.
    this.#kernels.delete(wgsl);
    this.#kernels.set(wgsl, kernel);
    for (const oldest of this.#kernels.keys()) {
      if (this.#kernels.size <= this.#capacity) break;
      this.#kernels.delete(oldest);
    }
    return kernel;
  }
}

function describe(device: GPUDevice, dispatch: Dispatch): GPUComputePipelineDescriptor {
  const { name: label, wgsl: code, buffers, textures } = dispatch;
  const entry = (binding: number, type: GPUBufferBindingType) => ({
    binding,
    visibility: COMPUTE_STAGE,
    buffer: { type },
  });
  const storage = buffers.map(({ index, writable }) => entry(index, writable ? "storage" : "read-only-storage"));
  const views = textures.map((texture) => ({
    binding: texture.index,
    visibility: COMPUTE_STAGE,
    ...layoutOf(texture),
  }));
  const group = device.createBindGroupLayout({ entries: [entry(0, "uniform"), ...storage, ...views] });
  const layout = device.createPipelineLayout({ bindGroupLayouts: [group] });
  return { label, layout, compute: { module: device.createShaderModule({ label, code }) } };
}

function layoutOf(binding: TextureBinding): Omit<GPUBindGroupLayoutEntry, "binding" | "visibility"> {
  const { format, writable, external, sampleCount = 1 } = binding;
  const viewDimension = dimensionOf(binding);
  if (external) return { externalTexture: {} };
  if (writable) return { storageTexture: { format, viewDimension } };
  const sampleType = format.endsWith("uint") ? "uint" : format.endsWith("sint") ? "sint" : "unfilterable-float";
  return { texture: { sampleType, viewDimension, multisampled: sampleCount > 1 } };
}
