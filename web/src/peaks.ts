import type { Layout, PerAxis } from "./descriptor.js";
import { PoolingError } from "./error.js";
import { arrayKind, type DType, elements, type Tensor } from "./tensor.js";

/**
 * A search for peaks. An element is a peak if it wins the window that is centred on it. Ties go to the
 * first tap in row-major order, and NaNs and elements of no weight are left out.
 */
export interface Peaks {
  /** It is odd along every axis. */
  readonly window: PerAxis;
  /** The most peaks of each list. */
  readonly limit: number;
  /** Keeps only the peaks that are above this real value, or the minima that are below it. */
  readonly threshold?: number | bigint | undefined;
  /** Keeps only the peaks that have this many elements between them and each spatial edge. */
  readonly margin?: PerAxis | undefined;
  /** Looks for local minima instead, and lists the lowest first. */
  readonly minima?: boolean | undefined;
  /** Gives each channel a list of its own, and not each batch item. */
  readonly perChannel?: boolean | undefined;
  /** A stored value that is left out, as a NaN is. */
  readonly nodata?: number | bigint | undefined;
  /** Moves each position to the middle of the taps that equal the peak, or else to the top of a parabola along each axis. */
  readonly subpixel?: boolean | undefined;
  readonly layout?: Layout | undefined;
  /** In place of `layout`: the axes to search along, of which `x` is the last. Each position along the others has a list. */
  readonly axes?: PerAxis | undefined;
}

/** One peak. The coordinates along the axes that a tensor doesn't have are 0. They are whole unless the search is `subpixel`. */
export interface Peak<Value extends number | bigint = number> {
  readonly channel: number;
  readonly z: number;
  readonly y: number;
  readonly x: number;
  /** The element, as it is stored. */
  readonly value: Value;
}

/** @internal The lists in the output of a search of elements of `dtype`. */
export function listsOf({ data, shape }: Tensor, dtype: DType, { subpixel }: Peaks): Peak<number | bigint>[][] {
  const [lists = 0, width = 0] = shape;
  if (arrayKind(data) !== "Uint32Array" || data.length < lists * width)
    throw new PoolingError("tensor", `invalid data: lists of peaks are ${lists * width} words in a Uint32Array`);
  const size = (dtype.endsWith("64") ? 6 : 5) + (subpixel ? 3 : 0);
  const bits = new Uint32Array(2);
  const element = elements(bits.buffer, dtype === "bf16" ? "f32" : dtype, "");
  const peakAt = (at: number): Peak<number | bigint> => {
    const [x = 0, y = 0, z = 0, channel = 0, low = 0, high = 0] = (data as Uint32Array).subarray(at, at + size);
    bits.set([dtype === "bf16" ? low << 16 : low, high]);
    const [dx = 0, dy = 0, dz = 0] = subpixel
      ? new Float32Array(data.buffer, data.byteOffset + 4 * (at + size - 3), 3)
      : [];
    return { channel, z: z + dz, y: y + dy, x: x + dx, value: dtype === "f16" ? fromHalf(low) : (element[0] ?? 0) };
  };
  return Array.from({ length: lists }, (_, list) =>
    Array.from({ length: Number(data[list * width]) }, (_, peak) => peakAt(list * width + 1 + peak * size)),
  );
}

/** Not every browser has `Float16Array`. No peak is a NaN. */
function fromHalf(bits: number): number {
  const [exponent, fraction] = [(bits >> 10) & 31, bits & 1023];
  const size = exponent === 31 ? Infinity : (fraction + (exponent && 1024)) * 2 ** (Math.max(exponent, 1) - 25);
  return bits >> 15 ? -size : size;
}
