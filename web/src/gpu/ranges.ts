import { refusal } from "../error.js";
import type { JobDescription, Slot } from "../job.js";
import type { Placement } from "../program.js";
import { infoOf, type OnnxTensor, type TensorInfo } from "../tensor.js";
import type { GpuIndices, GpuTensor } from "./tensor.js";
import { BUFFER_USAGE, isA } from "./webgpu.js";

/** Elements on the device. A buffer's `byteOffset` is any multiple of the element size. */
export type Elements =
  | GpuTensor
  | GpuIndices
  | OnnxTensor
  | GPUBuffer
  | { readonly buffer: GPUBuffer; readonly byteOffset?: number | undefined };

export interface BufferRange {
  readonly buffer: GPUBuffer;
  readonly offset: number;
}

/** Whether this package made it. */
export const isOwn = (value: unknown): value is GpuTensor | GpuIndices => "storage" in Object(value);

/** Checks what can be known of the elements in a slot, and gives where they are. */
export function rangeOf(device: GPUDevice, job: JobDescription, slot: Slot, value: Elements): BufferRange {
  const refuse = (reason: string) => refusal(slot, reason);
  // A tensor knows its own layout, so a job made for another one is a mistake that can be caught.
  const check = (given: TensorInfo, wanted = job.tensors[slot]): void => {
    if (wanted && layoutOf(given, given.quantization ?? wanted.quantization) !== layoutOf(wanted))
      throw refuse(`the job is for ${layoutOf(wanted)}, but the tensor is ${layoutOf(given)}`);
  };
  if (isOwn(value)) {
    if (value.storage.device !== device) throw refuse("it is on another device");
    const isTensor = "dtype" in value;
    if (slot === "indices" ? isTensor && !/[iu](32|64)/.test(value.dtype) : !isTensor && slot !== "scratch")
      throw refuse("indices and tensors can't stand in for each other");
    if (isTensor) check(value);
    return { buffer: value.buffer, offset: 0 };
  }
  if ("dims" in Object(value)) {
    const tensor = value as OnnxTensor;
    if (tensor.location !== "gpu-buffer") throw refuse(`its location is ${tensor.location}, and not gpu-buffer`);
    check(infoOf(tensor));
    return rangeOf(device, job, slot, tensor.gpuBuffer as GPUBuffer);
  }
  const range = (isA(value, "GPUBuffer") ? { buffer: value } : Object(value)) as {
    buffer: unknown;
    byteOffset?: number;
  };
  if (!isA(range.buffer, "GPUBuffer"))
    throw refuse("it is not a GPU tensor, a GPUBuffer, { buffer, byteOffset } or a texture");
  // Ignoring WebGPU's own spelling would read the wrong elements.
  if ("offset" in range) throw refuse("a buffer's offset is called byteOffset");
  if (!(range.buffer.usage & BUFFER_USAGE.STORAGE)) throw refuse("its buffer lacks STORAGE usage");
  return { buffer: range.buffer, offset: range.byteOffset ?? 0 };
}

export function placementsOf(ranges: ReadonlyMap<Slot, BufferRange>): Placement[] {
  const buffers = [...ranges.values()].map(({ buffer }) => buffer);
  return [...ranges].map(([slot, { buffer, offset }]) => ({
    slot,
    buffer: buffers.indexOf(buffer),
    bufferSize: buffer.size,
    byteOffset: offset,
  }));
}

/** The same text for all descriptions of the same elements in the same places. An axis that repeats one element has just that. */
function layoutOf(info: TensorInfo, quantization = info.quantization): string {
  const denseOf = (sizes: readonly number[]) =>
    sizes.map((_, axis) => sizes.slice(axis + 1).reduce((all, size) => all * size, 1));
  const { dtype, offset = 0, strides = denseOf(info.shape) } = info;
  const shape = info.shape.map((size, axis) => (strides[axis] === 0 ? Math.min(size, 1) : size));
  const steps = (all: readonly number[]) => all.map((stride, axis) => (shape[axis] === 1 ? 0 : stride));
  const isView = offset > 0 || `${steps(strides)}` !== `${steps(denseOf(shape))}`;
  return JSON.stringify({
    dtype,
    shape,
    ...(isView && { strides: steps(strides), offset }),
    ...(quantization && { scale: Math.fround(quantization.scale), zeroPoint: quantization.zeroPoint ?? 0 }),
  });
}
