import type { Job, Slot } from "../job.js";
import { createProgram, type Dispatch, type Placement, type Program, type Target } from "../program.js";
import { infoOf, type TensorInfo } from "../tensor.js";
import { rust, toJson } from "../wasm.js";
import { Bound, type BoundParts } from "./bound.js";
import type { Kernel, PipelineCache } from "./cache.js";
import { attempt, doubtsAbout, type Place } from "./faults.js";
import { firstError } from "./scopes.js";
import { bufferEntries, createStep, uniformOf } from "./steps.js";
import { Storage } from "./storage.js";
import { GpuIndices, GpuTensor } from "./tensor.js";
import { isTexels, placeOf, refusal, type Texels, viewsOf } from "./textures.js";
import { BUFFER_USAGE, isA } from "./webgpu.js";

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

interface BufferRange {
  readonly buffer: GPUBuffer;
  readonly offset: number;
}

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
  /** By their text. */
  readonly #kernels: Map<string, Kernel>;

  /** @internal There is a kernel for each of the program's dispatches. */
  constructor(device: GPUDevice, target: Target, cache: PipelineCache, job: Job, program: Program, kernels: Kernel[]) {
    this.job = job;
    this.scratchSize = program.scratchSize;
    this.dispatches = program.dispatches;
    this.#device = device;
    this.#target = target;
    this.#cache = cache;
    this.#kernels = new Map(program.dispatches.map(({ wgsl }, number) => [wgsl, kernels[number] as Kernel]));
  }

  /** Checks the buffers and textures, and makes the bind groups and the uniforms. */
  bind(bindings: Bindings = {}): Bound {
    const scratch = this.scratchSize > 0 && !bindings.scratch ? new Storage(this.#device, this.scratchSize) : undefined;
    const owned = scratch ? [scratch.buffer] : [];
    try {
      const all = Object.entries({ ...bindings, scratch: bindings.scratch ?? scratch?.buffer });
      return this.#bind(all.filter(([, value]) => value) as [Slot, Resource][], owned);
    } catch (error) {
      for (const buffer of owned) buffer.destroy();
      throw error;
    }
  }

  #bind(given: [Slot, Resource][], owned: GPUBuffer[]): Bound {
    const device = this.#device;
    const ranges = new Map(
      given.flatMap(([slot, value]) => (isTexels(value) ? [] : [[slot, this.#range(slot, value)] as const])),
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
    const kernels = dispatches.map((dispatch) => this.#kernels.get(dispatch.wgsl) ?? this.#cache.get(dispatch));
    const bufferOf = (slot: Slot) => ranges.get(slot)?.buffer;
    const [entries, filled] = attempt(device, () =>
      dispatches.map((dispatch) => {
        const uniform = device.createBuffer(uniformOf(dispatch));
        owned.push(uniform);
        return bufferEntries(device, dispatch, bufferOf, uniform);
      }),
    );
    const lasting = firstError([
      ...owned.flatMap((buffer) => doubtsAbout(buffer)),
      ...kernels.map(({ verdict }) => verdict),
      filled,
    ]);
    const isForward = ["pool", "texture"].includes(this.job.request.call);

    // All that is above stays when a texture is changed.
    const withViews = (given: [Slot, Resource][]): BoundParts => {
      const [steps, grouped] = attempt(device, () => {
        const views = viewsOf(device, dispatches, given);
        return dispatches.map((dispatch, at) =>
          createStep(device, dispatch, (kernels[at] as Kernel).pipeline, [
            ...(entries[at] ?? []),
            ...(views[at] ?? []),
          ]),
        );
      });
      const places = (slots: Slot[]): Place[] =>
        given.flatMap(([slot, value]) => (slots.includes(slot) ? [this.#place(slot, value, ranges.get(slot))] : []));
      return {
        steps,
        owned,
        tensors: given.flatMap(([, value]) =>
          value instanceof GpuTensor || value instanceof GpuIndices ? [value.storage] : [],
        ),
        reads: places(isForward ? ["input", "weights"] : ["input", "weights", "gradient", "indices"]).map(
          ([memory]) => memory,
        ),
        writes: places(isForward ? ["output", "indices"] : ["output"]),
        verdict: firstError([lasting, grouped]),
        withTexture: (slot, texels) => withViews([...given.filter(([other]) => other !== slot), [slot, texels]]),
      };
    };
    return new Bound(device, withViews(given));
  }

  /** Writes to the same elements get the same name, so that a later one can mend an earlier one's failure. */
  #place(slot: Slot, value: Resource, range: BufferRange | undefined): Place {
    if (!range) return placeOf(value as Texels);
    const { shape, strides, offset } = this.job.output;
    const fillsIt = range.offset === 0 && range.buffer.size === this.job.bufferSizes[slot] && !strides;
    return [range.buffer, fillsIt ? "" : toJson([range.offset, shape, strides, offset])];
  }

  #range(slot: Slot, value: Exclude<Resource, Texels>): BufferRange {
    const refuse = (reason: string) => refusal(slot, reason);
    if (value instanceof GpuTensor || value instanceof GpuIndices) {
      if (value.storage.device !== this.#device) throw refuse("it is on another device");
      if (value instanceof GpuIndices !== (slot === "indices") && slot !== "scratch")
        throw refuse("indices and tensors can't stand in for each other");
      // A tensor knows its own layout, so a job made for another one is a mistake that can be caught.
      const { input, gradient } = this.job.request;
      const weights = input?.weights as TensorInfo | undefined;
      const wanted = { input, weights, gradient, output: this.job.output, indices: undefined, scratch: undefined }[
        slot
      ];
      if (
        value instanceof GpuTensor &&
        wanted &&
        layoutOf(value, value.quantization ?? wanted.quantization) !== layoutOf(wanted)
      ) {
        throw refuse(`the job is for ${layoutOf(wanted)}, but the tensor is ${layoutOf(value)}`);
      }
      if (value instanceof GpuTensor && wanted && value.layout)
        rust((wasm) => wasm.checkLayout(toJson(this.job.request), toJson(infoOf(value))));
      return { buffer: value.buffer, offset: 0 };
    }
    const range = isA(value, "GPUBuffer") ? { buffer: value } : value;
    if (!isA(range.buffer, "GPUBuffer"))
      throw refuse("it is not a GPU tensor, a GPUBuffer, { buffer, byteOffset } or a texture");
    // Ignoring WebGPU's own spelling would read the wrong elements.
    if ("offset" in range) throw refuse("a buffer's offset is called byteOffset");
    if (!(range.buffer.usage & BUFFER_USAGE.STORAGE)) throw refuse("its buffer lacks STORAGE usage");
    return { buffer: range.buffer, offset: range.byteOffset ?? 0 };
  }
}

function layoutOf(tensor: TensorInfo, quantization = tensor.quantization): string {
  return rust((wasm) => wasm.describeLayout(toJson({ ...infoOf(tensor), quantization })));
}
