import type { Footprint, Pool, Reduce } from "./descriptor.js";
import { PoolingError } from "./error.js";
import { listsOf, type Peak, type Peaks } from "./peaks.js";
import type { Rois } from "./rois.js";
import { type Described, infoOf, type Tensor, type TensorInfo } from "./tensor.js";
import { type Paint, type TexelFormat, type TextureInfo, textureInfoOf } from "./texture.js";
import { ask, toJson } from "./wasm.js";

/** The index of a window with no tap inside the input. */
export const NO_INDEX = 0xffffffff;

/** The part that a buffer or a texture plays in a job. Unpool's values are its `input`. */
export type Slot = "input" | "weights" | "gradient" | "indices" | "boxes" | "output" | "scratch";

/** One window along one spatial axis. */
export interface WindowSide {
  /** The position of its first tap, which is negative in the padding. */
  readonly start: number;
  readonly taps: number;
  readonly dilation: number;
  /** The padding before and after the input, with `same` worked out. */
  readonly padding: readonly [before: number, after: number];
}

/** Where the outputs along one axis lie. Input element `i` covers `i` to `i + 1`, and an output is centred on its window. */
export interface Sampling {
  /** Where the first output begins. */
  readonly origin: number;
  /** How long each output is. */
  readonly step: number;
}

/** A `[start, end]` pair for each axis of a shape. The end isn't included. */
export type Ranges = readonly (readonly [start: number, end: number])[];

/** A box of a job's output, and the box of its input that `Pooler.runRegion` needs to make it. */
export interface Region {
  readonly input: Ranges;
  readonly output: Ranges;
  /** @internal */
  readonly whole: JobRequest;
}

/** @internal What `wasm/request.rs` reads. The descriptor is text, which Rust checks key by key. */
export interface JobRequest {
  readonly call:
    | "pool"
    | "array"
    | "rgba"
    | "backward"
    | "unpool"
    | "region"
    | "texture"
    | "pyramid"
    | "minMaxPyramid"
    | "peaks"
    | "rois"
    | "levels";
  readonly op: string;
  /** The steps of a chain after its first, likewise. */
  readonly following?: readonly string[];
  readonly input?: TensorInfo;
  readonly texture?: TextureInfo;
  readonly firstLevel?: TextureInfo;
  readonly outputFormat?: TexelFormat;
  readonly paint?: Paint | undefined;
  readonly paintedRange?: readonly [low: number, high: number];
  readonly levels?: number;
  readonly boxes?: TensorInfo;
  readonly batchIndices?: TensorInfo | undefined;
  readonly gradient?: TensorInfo;
  readonly shape?: readonly number[];
  readonly savedIndices?: boolean;
  readonly output?: TensorInfo;
  readonly whole?: JobRequest;
  readonly region?: Ranges;
}

/** The shape of the result for an input of this shape. It throws the reason if there is none. */
export function outputShape(op: Pool, inputShape: readonly number[]): number[] {
  return ask((wasm) => wasm.outputShape(toJson(op), toJson(inputShape)));
}

/**
 * The same descriptor as a filter, whose result has the size of its input. The stride is 1, the window is centred as
 * SciPy's is, and the border is `symmetric` unless it has another.
 */
export function asFilter<const O extends Pool>(op: O): O {
  return ask((wasm) => wasm.asFilter(toJson(op)));
}

/** Whether a footprint keeps each tap of a window with these sides, in row-major order. */
export function keptTaps(footprint: Footprint, window: readonly number[]): boolean[] {
  return ask((wasm) => wasm.keptTaps(toJson(footprint), toJson(window)));
}

/** @internal The part of a request that has a chain's steps. */
export function stepsOf(ops: readonly Pool[]): Pick<JobRequest, "op" | "following"> {
  const [op, ...following] = Array.isArray(ops) ? ops.map(toJson) : [];
  if (op === undefined) throw new PoolingError("descriptor", "invalid steps: a chain is an array of at least one");
  return { op, following };
}

/** @internal A job's request, as JSON. Passing a descriptor for a job is an easy mistake. */
export function requestOf(job: Job): string {
  if (job?.request) return toJson(job.request);
  throw new PoolingError("argument", "this call takes a Job, such as Job.forward(op, input)");
}

/** A job that writes a texture. */
export type TextureJob = Job & { readonly outputTexture: TextureInfo };

/** A job that finds peaks. */
export type PeaksJob = Job & {
  /** The lists in the job's output, once that has been read back. */
  readPeaks(output: Tensor): Peak[][];
};

/** What it takes to bind a job, which a prebuilt program tells too. */
export type JobDescription = Pick<
  Job,
  "axes" | "output" | "outputTexture" | "bufferSizes" | "tensors" | "writesIndices"
>;

/** An operation, its direction and its tensors' descriptions, known to be valid. It needs no device. */
export class Job {
  /** The axes that are pooled, in the order of the descriptor's per-axis values. */
  readonly axes: readonly number[];
  /** The result's type, shape and quantisation. */
  readonly output: TensorInfo;
  /** The texture that is written, or a pyramid's first level. */
  readonly outputTexture: TextureInfo | undefined;
  /** How many bytes each slot that the job uses needs. A prepared job tells the scratch's. */
  readonly bufferSizes: Readonly<Partial<Record<Slot, number>>>;
  /** The tensor in each of those slots. */
  readonly tensors: Readonly<Partial<Record<Slot, TensorInfo>>>;
  /** Whether its `indices` are a result. */
  readonly writesIndices: boolean;
  /** @internal */
  readonly request: JobRequest;

  private constructor(request: JobRequest) {
    const json = toJson(request);
    const described = ask<JobDescription>((wasm) => wasm.describeJob(json));
    this.axes = described.axes;
    this.output = described.output;
    this.outputTexture = described.outputTexture;
    this.tensors = described.tensors;
    this.writesIndices = described.writesIndices;
    this.bufferSizes = described.bufferSizes;
    // A copy, so that the caller's arrays can change without changing the job.
    this.request = JSON.parse(json) as JobRequest;
  }

  /** Pools `input`, which may be a view. */
  static forward(op: Pool, input: Described): Job {
    return new Job({ call: "pool", op: toJson(op), input: infoOf(input) });
  }

  /**
   * Pools `input` by each of `ops` in turn, as one job, which owns what lies between them. A step that names no axes or
   * layout, or no nodata, has those of the step before it.
   */
  static chain(ops: readonly Pool[], input: Described): Job {
    return new Job({ call: "pool", ...stepsOf(ops), input: infoOf(input) });
  }

  /** Turns the `gradient` of the pooled output into the gradient of `input`. */
  static backward(op: Pool, input: Described, gradient: Described): Job {
    return new Job({ call: "backward", op: toJson(op), input: infoOf(input), gradient: infoOf(gradient) });
  }

  /** Writes each of `values` at its index into zeros of `shape`, the shape that was pooled. */
  static unpool(op: Pool, values: Described, shape: readonly number[]): Job {
    return new Job({ call: "unpool", op: toJson(op), input: infoOf(values), shape });
  }

  /**
   * Finds the peaks of `input`. The output is `u32` words, in a row for each list. A row begins with the number
   * of peaks, and each peak is then its x, y, z, channel and the bits of its element. A `subpixel` search adds three
   * `f32` offsets, along x, y and z.
   */
  static peaks(peaks: Peaks, input: Described): PeaksJob {
    const info = infoOf(input);
    const job = new Job({ call: "peaks", op: toJson(peaks), input: info });
    const search = { ...peaks };
    const readPeaks = (output: Tensor) =>
      listsOf({ data: output?.data, shape: job.output.shape }, info.dtype, search) as Peak[][];
    return Object.assign(job, { readPeaks });
  }

  /**
   * Pools each of `boxes` in the 2D `features`. A box is a row of `f32` or `f16`: its batch item, and then `x1, y1, x2, y2`.
   * Rows of just the corners take their items from `batchIndices`, which are bound as `indices`. A batch of one needs none.
   */
  static rois(rois: Rois, features: Described, boxes: Described, batchIndices?: Described): Job {
    const tensors = {
      input: infoOf(features),
      boxes: infoOf(boxes),
      batchIndices: batchIndices && infoOf(batchIndices),
    };
    return new Job({ call: "rois", op: toJson(rois), ...tensors });
  }

  /** Pools a 2D or 3D texture into a tensor with a batch item for each layer. Channels are pooled independently, but see `straightAlpha`. */
  static fromTexture(op: Pool, input: TextureInfo): Job {
    return new Job({ call: "texture", op: toJson(op), texture: textureInfoOf(input) });
  }

  /**
   * Fills `output` and each mip level below it, down to 1x1. The first is pooled from `input`, and
   * each other from the level before. Every texel is in a window, at any size, and a mean or a sum counts each once.
   */
  static pyramid(reduce: Reduce, input: TextureInfo, output: TextureInfo): TextureJob {
    return Job.#pyramid("pyramid", reduce, input, output);
  }

  /** A pyramid of `rg32float` texels, whose red is the minimum under them and whose green is the maximum. */
  static minMaxPyramid(input: TextureInfo, output: TextureInfo): TextureJob {
    return Job.#pyramid("minMaxPyramid", "max", input, output);
  }

  static #pyramid(call: JobRequest["call"], reduce: Reduce, input: TextureInfo, output: TextureInfo): TextureJob {
    const op = toJson({ reduce, window: 2 });
    return new Job({ call, op, texture: textureInfoOf(input), firstLevel: textureInfoOf(output) }) as TextureJob;
  }

  /** Makes a chain of a forward job, which may be from a texture, and one more step. */
  followedBy(op: Pool): Job {
    return new Job({ ...this.request, following: [...(this.request.following ?? []), toJson(op)] });
  }

  /** Makes a pyramid stop after this many levels, for a texture whose levels don't reach 1x1. */
  withLevelCount(levels: number): TextureJob {
    return new Job({ ...this.request, levels }) as TextureJob;
  }

  /**
   * Makes a forward job in 2D or 3D write a storage texture of this format. It has as many channels as the input, or
   * four for three. With `paint`, it has four for one.
   */
  withOutputTexture(format: TexelFormat | GPUTextureFormat, paint?: Paint): TextureJob {
    return new Job({ ...this.request, outputFormat: String(format) as TexelFormat, paint }) as TextureJob;
  }

  /** Says which real values the output texture's 0 and 1 stand for, such as 0 and 1 for a mask of bytes. */
  withPaintedRange(low: number, high: number): TextureJob {
    return new Job({ ...this.request, paintedRange: [low, high] }) as TextureJob;
  }

  /** Makes a backward job read the forward pass's indices instead of finding them again. */
  withSavedIndices(): Job {
    return new Job({ ...this.request, savedIndices: true });
  }

  /** Writes the result into a view, such as a channel slice of a larger tensor. */
  withOutput(view: TensorInfo): Job {
    return new Job({ ...this.request, output: infoOf(view) });
  }

  /** What it takes to make only part of a forward job's output. */
  region(output: Ranges): Region {
    const json = toJson(output);
    const input = ask<Ranges>((wasm) => wasm.regionInput(toJson(this.request), json));
    return { input, output: JSON.parse(json) as Ranges, whole: this.request };
  }

  /** Where the pooled elements lie, along each axis of the shape. */
  sampling(): Sampling[] {
    return ask((wasm) => wasm.sampling(toJson(this.request)));
  }

  /** The window of the pooled element at this position along the pooled axes, one side for each. */
  windowAt(position: readonly number[]): WindowSide[] {
    return ask((wasm) => wasm.windowAt(toJson(this.request), toJson(position)));
  }
}
