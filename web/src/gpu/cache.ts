import type { Dispatch } from "../program.js";

/** How a pipeline cache has fared. */
export interface CacheStats {
  /** How many times a kernel was already there. */
  readonly hits: number;
  /** How many kernels were compiled. */
  readonly misses: number;
  /** How many are kept now. */
  readonly pipelines: number;
}

/** Compiled kernels by their text. The least recently used goes first. */
export class PipelineCache {
  readonly #device: GPUDevice;
  readonly #capacity: number;
  readonly #pipelines = new Map<string, GPUComputePipeline>();
  #hits = 0;
  #misses = 0;

  constructor(device: GPUDevice, capacity: number) {
    this.#device = device;
    this.#capacity = capacity;
  }

  get stats(): CacheStats {
    return { hits: this.#hits, misses: this.#misses, pipelines: this.#pipelines.size };
  }

  get(dispatch: Dispatch): GPUComputePipeline {
    let pipeline = this.#pipelines.get(dispatch.wgsl);
    if (pipeline) this.#hits++;
    else this.#misses++;
    pipeline ??= this.#compile(dispatch);
    // A map keeps the order of insertion.
    this.#pipelines.delete(dispatch.wgsl);
    this.#pipelines.set(dispatch.wgsl, pipeline);
    for (const oldest of this.#pipelines.keys()) {
      if (this.#pipelines.size <= this.#capacity) break;
      this.#pipelines.delete(oldest);
    }
    return pipeline;
  }

  /** Drops a pipeline that may be invalid, so that the next use compiles it again. */
  forget(dispatch: Dispatch): void {
    this.#pipelines.delete(dispatch.wgsl);
  }

  #compile({ name: label, wgsl: code, buffers, textures }: Dispatch): GPUComputePipeline {
    const device = this.#device;
    const entry = (binding: number, type: GPUBufferBindingType) => ({
      binding,
      visibility: GPUShaderStage.COMPUTE,
      buffer: { type },
    });
    const storage = buffers.map(({ index, writable }) => entry(index, writable ? "storage" : "read-only-storage"));
    const views = textures.map(
      ({ index: binding, writable, format }): GPUBindGroupLayoutEntry => ({
        binding,
        visibility: GPUShaderStage.COMPUTE,
        ...(writable ? { storageTexture: { format } } : { texture: { sampleType: "unfilterable-float" } }),
      }),
    );
    const group = device.createBindGroupLayout({ entries: [entry(0, "uniform"), ...storage, ...views] });
    const layout = device.createPipelineLayout({ bindGroupLayouts: [group] });
    return device.createComputePipeline({
      label,
      layout,
      compute: { module: device.createShaderModule({ label, code }) },
    });
  }
}
