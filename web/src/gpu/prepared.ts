import { PoolingError } from "../error.js";
import type { Job, Slot } from "../job.js";
import { createProgram, type Dispatch, type Placement, type Target } from "../program.js";
import { infoOf, type TensorInfo } from "../tensor.js";
import { rust, toJson } from "../wasm.js";
import type { PipelineCache } from "./cache.js";
import { createStep, recordSteps, type Step } from "./steps.js";
import { Storage } from "./storage.js";
import { GpuIndices, GpuTensor } from "./tensor.js";
import { isTexels, refusal, type Texels, viewsOf } from "./textures.js";

/** What a slot is bound to. A buffer's `byteOffset` is any multiple of the element size. */
export type Resource =
  | GpuTensor
  | GpuIndices
  | GPUBuffer
  | { readonly buffer: GPUBuffer; readonly byteOffset?: number | undefined }
  | Texels;

/**
 * The buffers and textures of a job. Slots may share a buffer, as long as no element that is written is in
 * two of them. With no `output`, a job with indices gives indices only. With no `scratch`, a job
 * that needs some gets its own.
 */
export type Bindings = { readonly [S in Slot]?: Resource | undefined };

/** A job with its kernels compiled, ready to be bound to any number of sets of buffers. */
export class Prepared {
  readonly job: Job;
  /** The size in bytes of the scratch that it needs, which is often 0. */
  readonly scratchSize: number;
  /** The kernels that were chosen, in the order that they run. */
  readonly dispatches: readonly Dispatch[];
  readonly #device: GPUDevice;
  readonly #target: Target;
  readonly #cache: PipelineCache;
  readonly #pipelines: Map<string, GPUComputePipeline>;

  /** @internal */
  constructor(device: GPUDevice, target: Target, cache: PipelineCache, job: Job) {
    const { dispatches, scratchSize } = createProgram(job, target);
    this.job = job;
    this.scratchSize = scratchSize;
    this.dispatches = dispatches;
    this.#device = device;
    this.#target = target;
    this.#cache = cache;
    this.#pipelines = new Map(dispatches.map((dispatch) => [dispatch.wgsl, cache.get(dispatch)]));
  }

  /** Checks the buffers and textures, and makes the bind groups and the uniforms. */
  bind(bindings: Bindings): Bound {
    const device = this.#device;
    const scratch = this.scratchSize > 0 && !bindings.scratch ? new Storage(device, this.scratchSize) : undefined;
    try {
      const given = Object.entries({ ...bindings, scratch: bindings.scratch ?? scratch?.buffer }) as [
        Slot,
        Bindings[Slot],
      ][];
      const ranges = new Map(
        given.flatMap(([slot, value]) =>
          value && !isTexels(value) ? [[slot, this.#range(slot, value)] as const] : [],
        ),
      );
      const buffers = [...ranges.values()].map(({ buffer }) => buffer);
      const placements = [...ranges].map(
        ([slot, { buffer, offset }]): Placement => ({
          slot,
          buffer: buffers.indexOf(buffer),
          bufferSize: buffer.size,
          byteOffset: offset,
        }),
      );
      const { dispatches } = createProgram(this.job, this.#target, placements);

      const views = viewsOf(dispatches, given);

      const uniforms: GPUBuffer[] = [];
      const steps = dispatches.map((dispatch, number) => {
        const pipeline = this.#pipelines.get(dispatch.wgsl) ?? this.#cache.get(dispatch);
        return createStep(device, dispatch, pipeline, (slot) => ranges.get(slot)?.buffer, uniforms, views[number]);
      });
      const tensors = given.flatMap(([, value]) =>
        value instanceof GpuTensor || value instanceof GpuIndices ? [value.storage] : [],
      );
      return new Bound(device, steps, scratch ? [...uniforms, scratch.buffer] : uniforms, tensors);
    } catch (error) {
      scratch?.dispose();
      throw error;
    }
  }

  #range(slot: Slot, value: Exclude<Resource, Texels>): { buffer: GPUBuffer; offset: number } {
    const refuse = (reason: string) => refusal(slot, reason);
    if (value instanceof GpuTensor || value instanceof GpuIndices) {
      if (value.storage.device !== this.#device) throw refuse("it is on another device");
      if (value instanceof GpuIndices !== (slot === "indices") && slot !== "scratch")
        throw refuse("indices and tensors can't stand in for each other");
      // A tensor knows its own layout, so a job made for another one is a mistake that can be caught.
      const { input, gradient } = this.job.request;
      const wanted = { input, gradient, output: this.job.output, indices: undefined, scratch: undefined }[slot];
      if (
        value instanceof GpuTensor &&
        wanted &&
        layoutOf(value, value.quantization ?? wanted.quantization) !== layoutOf(wanted)
      ) {
        throw refuse(`the job is for ${layoutOf(wanted)}, but the tensor is ${layoutOf(value)}`);
      }
      return { buffer: value.buffer, offset: 0 };
    }
    const range = value instanceof GPUBuffer ? { buffer: value } : value;
    if (!(range.buffer instanceof GPUBuffer))
      throw refuse("it is not a GPU tensor, a GPUBuffer, { buffer, byteOffset } or a texture");
    // Ignoring WebGPU's own spelling would read the wrong elements.
    if ("offset" in range) throw refuse("a buffer's offset is called byteOffset");
    if (!(range.buffer.usage & GPUBufferUsage.STORAGE)) throw refuse("its buffer lacks STORAGE usage");
    return { buffer: range.buffer, offset: range.byteOffset ?? 0 };
  }
}

function layoutOf(tensor: TensorInfo, quantization = tensor.quantization): string {
  return rust((wasm) => wasm.describeLayout(toJson({ ...infoOf(tensor), quantization })));
}

/** A prepared job with its buffers. Running it again creates no buffer, bind group or pipeline. */
export class Bound {
  readonly #device: GPUDevice;
  #steps: readonly Step[] | undefined;
  readonly #owned: readonly GPUBuffer[];
  readonly #tensors: readonly Storage[];

  /** @internal */
  constructor(device: GPUDevice, steps: readonly Step[], owned: readonly GPUBuffer[], tensors: readonly Storage[]) {
    this.#device = device;
    this.#steps = steps;
    this.#owned = owned;
    this.#tensors = tensors;
  }

  /** Records the job as a pass of its own, or into an open pass, whose pipeline and group 0 it replaces. */
  record(into: GPUCommandEncoder | GPUComputePassEncoder): void {
    if (!this.#steps) throw new PoolingError("disposed", "this bound job has been disposed");
    for (const tensor of this.#tensors) tensor.checkAlive();
    recordSteps(this.#steps, into);
  }

  /** Records the job into a new encoder, and submits that. */
  submit(): void {
    const encoder = this.#device.createCommandEncoder();
    this.record(encoder);
    this.#device.queue.submit([encoder.finish()]);
  }

  /**
   * Frees the uniforms and the job's own scratch now, so submit what has been recorded first.
   * Merely dropping the object is always safe, and leaves them to the garbage collector.
   */
  dispose(): void {
    this.#steps = undefined;
    for (const buffer of this.#owned) buffer.destroy();
  }
}
