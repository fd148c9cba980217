import type { Quantization } from "../descriptor.js";
import { PoolingError } from "../error.js";
import {
  arrayKind,
  bytesOf,
  type Convention,
  type DType,
  elements,
  infoOf,
  type NumberData,
  type Output,
  slice,
  type TensorData,
  type TensorInfo,
} from "../tensor.js";
import type { Storage } from "./storage.js";

/** A tensor on the device. It holds its memory until `dispose()`. */
export class GpuTensor implements TensorInfo {
  readonly dtype: DType;
  readonly shape: readonly number[];
  readonly strides: readonly number[] | undefined;
  readonly offset: number | undefined;
  readonly quantization: Quantization | undefined;
  readonly convention: Convention | undefined;
  readonly layout: unknown;
  /** @internal The kind of array that it came from, and that it is read back in. */
  readonly kind: string;
  /** @internal */
  readonly storage: Storage;
  /** How many elements the buffer holds, which for a view is more than its own. */
  readonly #length: number;

  /** @internal */
  constructor(storage: Storage, info: TensorInfo, length: number, kind: string) {
    this.dtype = info.dtype;
    this.shape = [...info.shape];
    this.strides = info.strides && [...info.strides];
    this.offset = info.offset;
    this.quantization = info.quantization;
    this.convention = info.convention;
    this.layout = info.layout;
    this.kind = kind;
    this.storage = storage;
    this.#length = length;
  }

  /** For the page's own shaders and copies. Its usages are `STORAGE`, `COPY_SRC` and `COPY_DST`. */
  get buffer(): GPUBuffer {
    return this.storage.buffer;
  }

  /** A view of part of one axis, in the same buffer. Disposing of either frees both. */
  slice(axis: number, start: number, end: number): GpuTensor {
    return new GpuTensor(this.storage, slice(infoOf(this), axis, start, end), this.#length, this.kind);
  }

  /** Replaces every element of the buffer. */
  write(data: TensorData): void {
    infoOf({ data, dtype: this.dtype, shape: this.shape });
    checkLength("data", data.length, this.#length);
    this.storage.write(bytesOf(data));
  }

  /** Reads the buffer back. A view gives all of it, with the view's `strides` and `offset`. */
  async read(): Promise<Output<NumberData>> {
    const size = elements(new ArrayBuffer(0), this.dtype, this.kind).BYTES_PER_ELEMENT;
    const data = elements<NumberData>(await this.storage.read(this.#length * size), this.dtype, this.kind);
    return { ...infoOf(this), shape: [...this.shape], data };
  }

  /** Frees its memory now. */
  dispose(): void {
    this.storage.dispose();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }
}

/** Indices on the device. They hold their memory until `dispose()`. */
export class GpuIndices {
  readonly length: number;
  /** @internal */
  readonly storage: Storage;

  /** @internal */
  constructor(storage: Storage, length: number) {
    this.length = length;
    this.storage = storage;
  }

  /** An `array<u32>` for the page's own shaders. */
  get buffer(): GPUBuffer {
    return this.storage.buffer;
  }

  /** Replaces every index. */
  write(indices: Uint32Array): void {
    if (arrayKind(indices) !== "Uint32Array") {
      throw new PoolingError("tensor", `invalid indices: they are ${arrayKind(indices)}, but must be Uint32Array`);
    }
    checkLength("indices", indices.length, this.length);
    this.storage.write(bytesOf(indices));
  }

  /** Reads them back. */
  async read(): Promise<Uint32Array<ArrayBuffer>> {
    return new Uint32Array(await this.storage.read(this.length * Uint32Array.BYTES_PER_ELEMENT));
  }

  /** Frees their memory now. */
  dispose(): void {
    this.storage.dispose();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }
}

function checkLength(field: string, given: number, wanted: number): void {
  if (given !== wanted)
    throw new PoolingError("tensor", `invalid ${field}: it has ${given} elements, but there is room for ${wanted}`);
}
