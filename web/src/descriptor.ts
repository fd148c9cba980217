/** The type of a tensor's elements. WebGPU has no 64-bit types, so those run on the CPU. */
export type DType = "f32" | "f16" | "bf16" | "u8" | "i8" | "u16" | "i16" | "u32" | "i32" | "f64" | "u64" | "i64";

/** One number for every pooled axis, or one for each: in the order of `axes`, or else depth, height, width. */
export type PerAxis = number | readonly number[];

/** An element's value. A `bigint` names a 64-bit integer exactly. */
export type Scalar = number | bigint;

/**
 * `l2` is the root of the sum of squares, and `rms` the root of their mean. Of an even number of taps, `median` is the
 * upper middle one, and `{ quantile: 0.5 }` is between the two. `mode` is the most frequent integer, and the smallest of
 * those that tie. `open` and the four after it are morphology, which keeps the size.
 */
export type Reduce =
  | "max"
  | "min"
  | "avg"
  | "sum"
  | "l2"
  | "rms"
  | "median"
  | "mode"
  | "var"
  | "std"
  | "open"
  | "close"
  | "gradient"
  | "tophat"
  | "blackhat"
  | { readonly lp: number }
  | { readonly quantile: number };

/** Nested arrays in a window's shape, with 1 for each tap that is kept and 0 for the others. */
export type Taps = readonly (number | boolean | Taps)[];

/** Which of a sliding window's taps count. The named shapes are for odd windows. */
export type Footprint = "disc" | "diamond" | "cross" | Taps;

/** What fills the padding, with the meanings of `numpy.pad`. A constant is a real value. */
export type Border = "edge" | "reflect" | "symmetric" | { readonly constant: Scalar };

/**
 * Taps on each axis, the whole input, or as many windows as give an output of this size. `area` windows share an element
 * that lies between two of them, so a mean of them is an exact thumbnail.
 */
export type PoolWindow = PerAxis | "global" | { readonly adaptive: PerAxis } | { readonly area: PerAxis };

/** The outer array is always the axes, so uneven padding of one axis is `[[0, 1]]`. */
export type Padding =
  number | readonly (number | readonly [before: number, after: number])[] | "valid" | "same" | "sameLower";

/** PyTorch's and ONNX's ceil mode is `ceil`, and WebNN's is `ceilKeepLast`. */
export type Rounding = "floor" | "ceil" | "ceilKeepLast" | "floorDropLast";

/** The taps inside the input, those and the padding's, all taps, or a fixed number. */
export type Divisor = "valid" | "padded" | "full" | number;

/** `[N, C, ...]` or `[N, ..., C]`. Images are `channelsLast`. */
export type Layout = "channelsFirst" | "channelsLast";

/** How a winning tap is numbered. PyTorch's is `plane`, TensorFlow's `image` and ONNX's `tensor`. */
export type Indices = "plane" | "image" | "tensor" | "tensorColumnMajor" | "window" | "windowColumnMajor";

/** Whether a NaN makes its window's output NaN, or is left out. */
export type Nan = "propagate" | "ignore";

/** An integer element stands for `(element - zeroPoint) * scale`. */
export interface Quantization {
  readonly scale: number;
  readonly zeroPoint: number;
}

/** The descriptor of a pooling operation. Unknown keys are errors. */
export interface Pool {
  readonly reduce: Reduce;
  /** It may be left out only beside a `footprint` whose taps are written out. */
  readonly window?: PoolWindow | undefined;
  /** The default is every tap. */
  readonly footprint?: Footprint | undefined;
  /** The default is the window. */
  readonly stride?: PerAxis | undefined;
  /** The default is 1. */
  readonly dilation?: PerAxis | undefined;
  /** The default is 0. */
  readonly padding?: Padding | undefined;
  /** Fills the padding, whose taps then count as the input's do. By default it is empty. */
  readonly border?: Border | undefined;
  /** The default is `floor`. */
  readonly rounding?: Rounding | undefined;
  /** For `avg` and `rms`. The default is `valid`. */
  readonly divisor?: Divisor | undefined;
  /** The default is `channelsFirst`. */
  readonly layout?: Layout | undefined;
  /** In place of `layout`: the one to three axes to pool, of any shape. Negative ones count from the end. */
  readonly axes?: PerAxis | undefined;
  /** For `max` and `min`: also give each winner's index. */
  readonly indices?: Indices | undefined;
  /** The default is `propagate`. */
  readonly nan?: Nan | undefined;
  /** A stored value that marks missing elements. They are left out, and a window with no others gives it. */
  readonly nodata?: Scalar | undefined;
  /** A window with fewer taps than this that aren't missing gives `nodata`, or else NaN. */
  readonly minCount?: number | undefined;
  /** What `var` and `std` take from the number of taps before they divide by it: 0, the default, or 1. */
  readonly ddof?: number | undefined;
  /** In real values, applied last. `[0, null]` is a fused ReLU. */
  readonly clamp?: readonly [low: Scalar | null, high: Scalar | null] | undefined;
  /** The default is the input's. */
  readonly outputQuantization?: Quantization | undefined;
  /**
   * `f32` and `f64` give real values, dequantised and unrounded. The input's own type, or a wider integer of its sign,
   * saturates. The default is the input's, unless a result of integers would outgrow that.
   */
  readonly outputType?: DType | undefined;
}

/** Ever smaller copies of an array. Each is pooled from the array itself, and keeps a partial window at the edge. */
export interface Pyramid
  extends Pick<
    Pool,
    | "reduce"
    | "axes"
    | "layout"
    | "nan"
    | "nodata"
    | "minCount"
    | "ddof"
    | "clamp"
    | "outputQuantization"
    | "outputType"
  > {
  /** From 1 to 31. The array itself isn't one of them. */
  readonly levels: number;
  /** How many times smaller each level is than the one before. The default is 2. */
  readonly factor?: PerAxis | undefined;
}
