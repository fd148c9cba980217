import type { Reduce } from "../descriptor.js";
import { PoolingError } from "../error.js";
import type { Job } from "../job.js";
import { checkOptions } from "../options.js";
import { createProgram, type Placement, type Target } from "../program.js";
import { arrayKind, bytesOf, infoOf, type OnnxTensor, type Tensor, type TensorInfo } from "../tensor.js";
import type { TextureInfo } from "../texture.js";
import { ask, rust, toJson } from "../wasm.js";
import { type CacheStats, PipelineCache } from "./cache.js";
import { finish } from "./finish.js";
import { type UploadImageOptions, uploadImage } from "./images.js";
import { generateMipmaps, type MipmapOptions } from "./mipmaps.js";
import { type Bindings, type Planned, Prepared, prepareAsync } from "./prepared.js";
import type { Elements } from "./ranges.js";
import { Spares } from "./spares.js";
import { Storage } from "./storage.js";
import { GpuIndices, GpuTensor } from "./tensor.js";
import { createTexture, type OwnedTexture } from "./textures.js";
import { Transfer } from "./transfer.js";
import { checkWritable } from "./views.js";
import { isCompatibility } from "./webgpu.js";

export type { CacheStats };

/** What to plan for, if not the device itself, and how much to cache. */
export interface GpuPoolerOptions extends Omit<Target, "limits"> {
  /** How many pipelines to keep. The default is 256. */
  readonly cacheCapacity?: number | undefined;
}

/** New tensors on the device, which are the caller's to dispose of, each by itself or both at once. */
export interface GpuResult extends Disposable {
  readonly output: GpuTensor;
  /** There when pooling with `indices`. */
  readonly indices?: GpuIndices;
}

/** Pooling that stays on a device: `pooler.gpu`, or one made for a page's own `GPUDevice`. */
export class GpuPooler {
  readonly device: GPUDevice;
  /** What jobs are planned for. */
  readonly target: Target;
  /** @internal */
  readonly spares = new Spares();
  readonly #cache: PipelineCache;

  /** Any device will do, at default limits with no features. Await `init()` first. */
  constructor(device: GPUDevice, options: GpuPoolerOptions = {}) {
    checkOptions("GpuPooler", options, ["class", "family", "width", "compatibilityMode", "cacheCapacity"]);
    const { maxStorageBufferBindingSize, maxBufferSize } = device.limits;
    this.device = device;
    this.target = {
      class: options.class ?? (device.adapterInfo?.isFallbackAdapter ? "software" : "hardware"),
      family: options.family,
      ...(options.width !== undefined && { width: options.width }),
      ...((options.compatibilityMode ?? isCompatibility(device)) && { compatibilityMode: true }),
      limits: { maxStorageBufferBindingSize, maxBufferSize },
    };
    this.#cache = new PipelineCache(device, options.cacheCapacity ?? 256);
  }

  /** How the pipeline cache has fared so far. */
  get cacheStats(): CacheStats {
    return this.#cache.stats;
  }

  /** Throws the reason if `job` can't run on this device. Nothing is compiled. */
  check(job: Job): void {
    this.#plan(job);
  }

  /**
   * Plans `job`, and compiles the kernels that the cache doesn't have. The device does nothing else meanwhile. If its
   * slots will share buffers or lie at offsets, give their `placements`, so that binding compiles nothing.
   */
  prepare(job: Job, placements?: readonly Placement[]): Prepared {
    return new Prepared(this.device, this.#cache, this.#plan(job, placements));
  }

  /** The same, while the device goes on drawing frames. It rejects if a kernel doesn't compile. */
  async prepareAsync(job: Job, placements?: readonly Placement[]): Promise<Prepared> {
    return prepareAsync(this.device, this.#cache, this.#plan(job, placements));
  }

  /**
   * Resolves when the device has done all that has been submitted. It rejects if WebGPU has refused any of this
   * package's calls on the device since the last `finish()`. Use it where results stay in your own buffers or textures.
   */
  finish(): Promise<void> {
    return finish(this.device);
  }

  /** Prepares, binds and submits `job` once, into new tensors. A frame loop should keep a `Bound`. */
  run(job: Job, bindings: Omit<Bindings, "output"> = {}): GpuResult {
    const prepared = this.prepare(job);
    const source = bindings.input ?? bindings.gradient;
    const output = this.#allocate(job.output, source instanceof GpuTensor ? source.kind : "");
    const indices = job.writesIndices && !bindings.indices ? this.createIndices(job.output.shape) : undefined;
    const dispose = (): void => {
      output.dispose();
      indices?.dispose();
    };
    try {
      const bound = prepared.bind({ ...bindings, output, indices: bindings.indices ?? indices });
      bound.submit();
      bound.dispose();
      return { output, ...(indices && { indices }), [Symbol.dispose]: dispose };
    } catch (error) {
      dispose();
      throw error;
    }
  }

  /** Copies a tensor to the device. A view brings all of its data. */
  upload(tensor: Tensor): GpuTensor {
    const info = infoOf(tensor);
    if (info.weights)
      throw new PoolingError("tensor", "invalid weights: upload them by themselves, and bind them as weights");
    const length = tensor.data?.length;
    rust((wasm) => wasm.checkLength(toJson(info), length));
    const storage = new Storage(this.device, Math.max(4, 4 * Math.ceil(tensor.data.byteLength / 4)));
    storage.write(bytesOf(tensor.data));
    return new GpuTensor(storage, info, length, arrayKind(tensor.data));
  }

  /** A tensor of zeros, such as one for `job.output`. */
  createTensor(info: TensorInfo | OnnxTensor): GpuTensor {
    return this.#allocate(infoOf(info), "");
  }

  /** Copies an `ImageBitmap`, a canvas, an image, a video's current frame or a `VideoFrame` to a texture. */
  uploadImage(
    image: GPUCopyExternalImageSource,
    options?: UploadImageOptions & { readonly into?: undefined },
  ): OwnedTexture;
  uploadImage(image: GPUCopyExternalImageSource, options: UploadImageOptions): GPUTexture;
  uploadImage(image: GPUCopyExternalImageSource, options: UploadImageOptions = {}): GPUTexture {
    const texture = uploadImage(this.device, image, options);
    try {
      if (options.mipmaps) this.generateMipmaps(texture);
      return texture;
    } catch (error) {
      if (!options.into) texture.destroy();
      throw error;
    }
  }

  /**
   * A texture that can be pooled into and from, such as one for `job.outputTexture`. A pyramid needs its `mipLevelCount`.
   * One that is made for sRGB is sRGB to every call here, though its own `format` is the linear one.
   */
  createTexture(info: TextureInfo, mipLevelCount = 1): OwnedTexture {
    return createTexture(this.device, info, mipLevelCount);
  }

  /**
   * Pools a texture's first mip level into all of its others, in every layer, and submits that. It needs
   * `TEXTURE_BINDING` usage, and `STORAGE_BINDING`, `RENDER_ATTACHMENT` or `COPY_DST`. The default reduction is `avg`,
   * except that integers, which may be labels, have none. For every frame, bind a `Job.pyramid` once instead.
   */
  generateMipmaps(texture: GPUTexture, reduce?: Reduce, options: MipmapOptions = {}): void {
    generateMipmaps(this.device, (job) => this.prepare(job), texture, reduce, options);
  }

  /** Room for the indices of a pooled tensor of this shape. */
  createIndices(shape: readonly number[]): GpuIndices {
    const [length, size] = extent({ dtype: "f32", shape });
    return new GpuIndices(new Storage(this.device, size), length);
  }

  /** @internal The device's side of one host call, which shares this pooler's pipelines. */
  createTransfer(): Transfer {
    return new Transfer(this.device, this.#cache, this.spares);
  }

  /** Frees the buffers that host calls have left, and lets go of the cached pipelines. It can still be used afterwards. */
  dispose(): void {
    this.spares.free();
    this.#cache.clear();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  #plan(job: Job, placements?: readonly Placement[]): Planned<Job> {
    checkWritable(this.device, job?.outputTexture);
    const place = (placements?: readonly Placement[]) => createProgram(job, this.target, placements);
    const check = (resource: Elements): void => {
      if (resource instanceof GpuTensor && resource.layout)
        rust((wasm) => wasm.checkLayout(toJson(job.request), toJson(infoOf(resource))));
    };
    return { job, program: place(placements), place, check };
  }

  #allocate(info: TensorInfo, kind: string): GpuTensor {
    const [length, size] = extent(info);
    return new GpuTensor(new Storage(this.device, size), info, length, kind);
  }
}

function extent(info: TensorInfo): [elements: number, bytes: number] {
  return ask((wasm) => wasm.extent(toJson(info)));
}
