// Tensors of each type, made and compared. The 16-bit floats are held as their bits, which every browser can do.

import type { DType, Tensor } from "wgpu-pooling";

const ARRAYS = {
  f32: Float32Array,
  f16: Uint16Array,
  bf16: Uint16Array,
  u8: Uint8Array,
  i8: Int8Array,
  u16: Uint16Array,
  i16: Int16Array,
  u32: Uint32Array,
  i32: Int32Array,
} as const;

export type GpuType = keyof typeof ARRAYS;

export interface Tolerance {
  readonly abs: number;
  readonly rel: number;
}

export function fromBytes(dtype: GpuType, shape: readonly number[], bytes: ArrayBuffer): Tensor {
  return { dtype, shape, data: new ARRAYS[dtype](bytes) };
}

/** The same elements every time. Floats are positive, so that no sum of them cancels. */
export function noise(dtype: GpuType, shape: readonly number[]): Tensor {
  const data = new ARRAYS[dtype](shape.reduce((count, size) => count * size, 1));
  const [least, step] =
    { f32: [0.5, 2 ** -30], f16: [0x3800, 2 ** -20], bf16: [0x3f00, 2 ** -23] }[dtype as string] ?? [];
  for (let at = 0; at < data.length; at++) {
    const bits = Math.imul(at ^ (Math.imul(at, 0x9e3779b1) >>> 15), 0x85ebca6b) >>> 0;
    data[at] = least && step ? least + bits * step : bits >>> (32 - 8 * data.BYTES_PER_ELEMENT);
  }
  return { dtype, shape, data };
}

function numberOf(dtype: DType | undefined, stored: number): number {
  if (dtype !== "f16" && dtype !== "bf16") return stored;
  const [digits, bias] = dtype === "f16" ? [10, 15] : [7, 127];
  const [exponent, fraction] = [(stored & 0x7fff) >> digits, (stored % 2 ** digits) / 2 ** digits];
  const finite = exponent === 0 ? fraction * 2 ** (1 - bias) : (1 + fraction) * 2 ** (exponent - bias);
  const size = exponent <= 2 * bias ? finite : fraction ? Number.NaN : Number.POSITIVE_INFINITY;
  return stored >> 15 ? -size : size;
}

/** A result that isn't the expected one. */
export class WrongResult extends Error {}

export function expectClose(got: Tensor, want: Tensor, { abs, rel }: Tolerance, what = "element"): void {
  const [given, wanted] = [got, want].map(({ dtype, shape }) => `${dtype} [${shape.join(", ")}]`);
  if (given !== wanted) throw new WrongResult(`it is ${given}, and should be ${wanted}`);
  for (let at = 0; at < want.data.length; at++) {
    const [a, b] = [numberOf(want.dtype, Number(got.data[at])), numberOf(want.dtype, Number(want.data[at]))];
    const isClose = a === b || Object.is(a, b) || (Number.isFinite(b) && Math.abs(a - b) <= abs + rel * Math.abs(b));
    if (!isClose) throw new WrongResult(`${what} ${at} is ${a}, and should be ${b}`);
  }
}

export const EXACT: Tolerance = { abs: 0, rel: 0 };

export function expectIndices(got: Uint32Array | undefined, want: Uint32Array): void {
  const list = (data: Uint32Array): Tensor => ({ dtype: "u32", shape: [data.length], data });
  expectClose(list(got ?? new Uint32Array()), list(want), EXACT, "index");
}
