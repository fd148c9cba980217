import type { DType, Quantization } from "./descriptor.js";
import { PoolingError } from "./error.js";
import { ask, toJson } from "./wasm.js";

export type { DType };

/** `Float16Array`, for programs whose TypeScript library has it. */
type HalfArray = typeof globalThis extends { Float16Array: { prototype: infer T } } ? T : never;

/** The arrays that hold elements. With a `dtype` of `f16` or `bf16`, a `Uint16Array` holds their bits. */
export type TensorData =
  | Float32Array
  | HalfArray
  | Uint8Array
  | Uint8ClampedArray
  | Int8Array
  | Uint16Array
  | Int16Array
  | Uint32Array
  | Int32Array
  | Float64Array
  | BigUint64Array
  | BigInt64Array;

/** Those whose elements are numbers: all that a GPU or a backward pass can give. */
export type NumberData = Exclude<TensorData, BigUint64Array | BigInt64Array>;

/**
 * What data says of its own axes. It chooses those to pool if a descriptor has neither `axes` nor a `layout`. A
 * `tensor` has a batch and channels, which are kept apart. Every axis of an `array` is pooled, unless that might mix
 * colours, which is refused. Of a name for each axis, such as `["y", "x", "c"]`, the spatial ones are pooled.
 */
export type Convention = "tensor" | "array" | readonly string[];

/** A tensor's description, apart from its data. */
export interface TensorInfo {
  readonly dtype: DType;
  /** `[N, C, ...]` or `[N, ..., C]`, with one to three spatial axes. With `axes` or another convention, it is any. */
  readonly shape: readonly number[];
  /** For a view: the distance in elements between neighbours on each axis. */
  readonly strides?: readonly number[] | undefined;
  /** For a view: how many elements come before its first. */
  readonly offset?: number | undefined;
  readonly quantization?: Quantization | undefined;
  /** The default is `tensor`. A result has its input's. */
  readonly convention?: Convention | undefined;
  /** The descriptor's `layout` is what counts. If this names the other layout, the call is refused. */
  readonly layout?: unknown;
  /**
   * A `u8` or `f32` tensor with as many axes, each of the same size or of 1. An element of weight 0 is left out of its
   * windows, and `avg` and `sum` multiply the others by theirs. On the GPU they have a slot of their own.
   */
  readonly weights?: Described | undefined;
}

/** A tensor in host memory. */
export interface Tensor<D extends TensorData = TensorData> extends Omit<TensorInfo, "dtype"> {
  readonly data: D;
  /** The default is the array's own type. */
  readonly dtype?: DType | undefined;
}

/** A tensor of ONNX Runtime Web's. It describes itself, and can be bound if it is on the GPU. */
export interface OnnxTensor {
  readonly type: string;
  readonly dims: readonly number[];
  readonly location: string;
  readonly gpuBuffer?: unknown;
}

/** A tensor, or its description alone. */
export type Described = Tensor | TensorInfo | OnnxTensor;

/** A dense result, which can go straight into another call. */
export interface Output<D extends TensorData = TensorData> extends Tensor<D> {
  readonly dtype: DType;
  readonly shape: number[];
  /** One for each element, when pooling with `indices`. */
  readonly indices?: Uint32Array<ArrayBuffer>;
}

/** What each kind of array can hold, with its own type first. A type's first array is its usual one. */
const HOLDS: Readonly<Record<string, readonly DType[]>> = {
  Float32Array: ["f32"],
  Uint8Array: ["u8"],
  Uint8ClampedArray: ["u8"],
  Int8Array: ["i8"],
  Uint16Array: ["u16", "f16", "bf16"],
  Int16Array: ["i16"],
  Float16Array: ["f16"],
  Uint32Array: ["u32"],
  Int32Array: ["i32"],
  Float64Array: ["f64"],
  BigUint64Array: ["u64"],
  BigInt64Array: ["i64"],
};

/** Also right for subclasses, and for arrays from another frame. */
export function arrayKind(data: unknown): string {
  return Object.prototype.toString.call(data).slice("[object ".length, -1);
}

/** Just the description, with the type taken from the data where there is some. */
export function infoOf(tensor: Described): TensorInfo {
  if (typeof tensor !== "object" || tensor === null) {
    throw new PoolingError("argument", `a tensor is an object with data and a shape, not ${String(tensor)}`);
  }
  if ("dims" in tensor) {
    const dtype = tensor.type === "bool" ? "u8" : tensor.type?.replace(/^([fui])(loat|int|nt)/, "$1");
    return { dtype: dtype as DType, shape: tensor.dims };
  }
  const { shape, strides, offset, quantization, convention, layout, weights } = tensor;
  const dtype = "data" in tensor ? typeOf(tensor) : tensor.dtype;
  const more = { ...(typeof layout === "string" && { layout }), ...(weights && { weights: infoOf(weights) }) };
  return { dtype, shape, strides, offset, quantization, convention, ...more };
}

function typeOf({ data, dtype }: Tensor): DType {
  const kind = arrayKind(data);
  const held = HOLDS[kind]?.find((type) => dtype === undefined || type === dtype);
  if (held !== undefined) return held;
  const reason = kind in HOLDS ? `it can't hold ${dtype}` : `it must be one of ${Object.keys(HOLDS).join(", ")}`;
  throw new PoolingError("tensor", `invalid data: it is ${kind}, but ${reason}`);
}

export function bytesOf({ buffer, byteOffset, byteLength }: ArrayBufferView): Uint8Array {
  // An array whose buffer has been transferred is empty, and can't be viewed.
  return byteLength === 0 ? new Uint8Array() : new Uint8Array(buffer, byteOffset, byteLength);
}

/** Elements in the `preferred` kind of array if that can hold them, and otherwise in their usual one. */
export function elements<D extends TensorData = TensorData>(buffer: ArrayBuffer, dtype: DType, preferred: string): D {
  const kind = [preferred, ...Object.keys(HOLDS)].find((name) => HOLDS[name]?.includes(dtype)) ?? preferred;
  return new (Reflect.get(globalThis, kind) as new (buffer: ArrayBuffer) => D)(buffer);
}

/** A view of part of one axis, over the same data: a channel slice or a crop. A `GpuTensor` has a `slice` of its own. */
export function slice<T extends (Tensor | TensorInfo) & { readonly buffer?: never }>(
  tensor: T,
  axis: number,
  start: number,
  end: number,
): T & TensorInfo {
  const view = ask<TensorInfo>((wasm) => wasm.slice(toJson({ info: infoOf(tensor), axis, start, end })));
  const weights = view.weights && { weights: { ...tensor.weights, offset: 0, ...view.weights } };
  return { ...tensor, offset: 0, ...view, ...weights };
}
