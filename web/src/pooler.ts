import type { Pool, Pyramid } from "./descriptor.js";
import { PoolingError } from "./error.js";
import { deviceName, whenLost } from "./gpu/adapter.js";
import type { GpuPooler } from "./gpu/gpu-pooler.js";
import { isImageData, poolImage } from "./image.js";
import { asFilter, type Job, type JobRequest, type Region, requestOf, type Slot, stepsOf } from "./job.js";
import { listsOf, type Peak, type Peaks } from "./peaks.js";
import type { Rois } from "./rois.js";
import type { Choice, Runner } from "./runner.js";
import {
  arrayKind,
  bytesOf,
  elements,
  infoOf,
  type NumberData,
  type Output,
  type Tensor,
  type TensorData,
  type TensorInfo,
} from "./tensor.js";
import { ask, isLeftOut, toJson } from "./wasm.js";

/** WebGPU, vector code on the CPU, or the slow and plain reference implementation. */
export type Backend = "gpu" | "cpu" | "reference";

/** What a backward pass knows of its forward pass. */
export interface Saved {
  /** The forward input. Its type and shape are enough for `avg` and `sum`, or beside `indices`. */
  readonly input: Tensor | TensorInfo;
  readonly indices?: Uint32Array | undefined;
}

/** The same kind of array, over memory of its own. */
type Fresh<D extends TensorData> = D extends { slice(): infer Copy extends TensorData } ? Copy : never;

/** Those arrays, or these if they are of integers, whose sums, norms, spreads and differences have another type. */
type Grown<D extends TensorData, These> = D extends Float32Array | Float64Array ? Fresh<D> : These;

type Growing = "sum" | "l2" | "var" | "std" | "gradient" | "tophat" | "blackhat" | { readonly lp: number };

/** A result comes in its input's kind of array, unless it has another type. */
type Pooled<O, D extends TensorData> = Output<
  O extends { readonly outputType: "f32" }
    ? Float32Array<ArrayBuffer>
    : O extends { readonly outputType: string }
      ? Fresh<TensorData>
      : O extends { readonly reduce: Growing }
        ? Grown<D, Fresh<TensorData>>
        : "outputType" extends keyof O
          ? Grown<D, Fresh<D | NumberData>> | Float32Array<ArrayBuffer>
          : Fresh<D>
> &
  (O extends { readonly indices: string } ? { readonly indices: Uint32Array<ArrayBuffer> } : unknown);

/** Makes a misspelt key a type error, which inferring `O` would otherwise let through. */
type Exactly<O, Known = Pool> = O & { readonly [Key in Exclude<keyof O, keyof Known>]: never };

type ElementOf<D extends TensorData> = D extends NumberData ? number : bigint;

/** @internal What a pooler is made of. */
export interface Parts {
  readonly choice: Choice;
  readonly run: Runner;
  readonly reason?: string | undefined;
  readonly gpu?: GpuPooler;
  /** Whether the device is the caller's, and so isn't ours to destroy. */
  readonly borrowed?: boolean;
}

/** Pools tensors in host memory. Calls may overlap, and each copies its input before it returns. */
export class Pooler {
  readonly backend: Backend;
  /** Why it is that one, for people to read after "because". */
  readonly reason: string;
  /** The device, for people to read. A software driver is named as one. */
  readonly deviceName: string;
  /** The same device, for tensors that stay on it. It is there when the back end is `gpu`. */
  readonly gpu: GpuPooler | undefined;
  /**
   * Resolves if the device is lost, after which every call fails and you need a new pooler. It never
   * resolves after `dispose()`, or on a back end that has no device.
   */
  readonly lost: Promise<PoolingError>;
  readonly #disposal = new AbortController();
  #parts: Parts | undefined;

  /** @internal */
  constructor(parts: Parts) {
    const { choice, reason, gpu } = parts;
    const described = describeBackend(choice);
    this.backend = described.backend;
    this.reason = reason ?? described.reason;
    this.deviceName = gpu ? deviceName(gpu.device) : described.deviceName;
    this.gpu = gpu;
    this.#parts = parts;
    this.lost = whenLost(gpu?.device, this.#disposal.signal);
  }

  /** Pools `input`. */
  async run<const O extends Pool, D extends TensorData>(op: Exactly<O>, input: Tensor<D>): Promise<Pooled<O, D>> {
    return (await this.#pool("pool", op, input)) as Pooled<O, D>;
  }

  /** Pools `input` by each of `ops` in turn, as `Job.chain` says. No result between them comes back to JavaScript. */
  async runChain(ops: readonly Pool[], input: Tensor): Promise<Output> {
    return (await this.#execute({ call: "pool", ...stepsOf(ops), input: withData(input) }, input))[0] as Output;
  }

  /**
   * Reduces the window around each element, so that the result has the input's size, as `asFilter` says. An input of
   * up to three axes is taken for a line, a picture or a volume, and one with more for a tensor.
   */
  filter(op: Omit<Pool, "indices" | "outputType">, image: ImageData): Promise<ImageData>;
  filter<const O extends Pool, D extends TensorData>(op: Exactly<O>, input: Tensor<D>): Promise<Pooled<O, D>>;
  async filter(op: Pool, input: ImageData | Tensor): Promise<ImageData | Output> {
    return isImageData(input) ? this.runImage(asFilter(op), input) : this.#pool("array", asFilter(op), input);
  }

  /**
   * Pools a picture, whatever the descriptor's `layout` or `axes`. An `ImageData` gives another: an average weights its
   * colours by their alpha, and a mode counts whole colours. A tensor has the shape `[height, width]` or
   * `[height, width, channels]`, and so does its result. Its channels are pooled independently.
   */
  runImage(op: Omit<Pool, "indices" | "outputType">, image: ImageData): Promise<ImageData>;
  runImage<const O extends Pool, D extends TensorData>(op: Exactly<O>, image: Tensor<D>): Promise<Pooled<O, D>>;
  runImage(op: Pool, image: ImageData | Tensor): Promise<ImageData | Output> {
    return poolImage(op, image, (call, op, input) => this.#pool(call, op, input));
  }

  /** Lists the best local maxima or minima of each batch item, or of each channel, with the best first. */
  async peaks<D extends TensorData>(peaks: Peaks, input: Tensor<D>): Promise<Peak<ElementOf<D>>[][]> {
    const [info, search] = [withData(input), { ...peaks }];
    const [words] = await this.#execute({ call: "peaks", op: toJson(peaks), input: info }, input);
    return listsOf(words as Output, info.dtype, search) as Peak<ElementOf<D>>[][];
  }

  /** Pools each of `boxes` in `features`, as `Job.rois` says. Here the boxes may be of any type. */
  async rois<D extends TensorData>(
    rois: Rois,
    features: Tensor<D>,
    boxes: Tensor,
    batchIndices?: Tensor,
  ): Promise<Output<Fresh<D>>> {
    const tensors = {
      input: withData(features),
      boxes: withData(boxes),
      batchIndices: batchIndices && withData(batchIndices),
    };
    const data = { indices: batchIndices?.data, boxes: boxes.data };
    return (await this.#execute({ call: "rois", op: toJson(rois), ...tensors }, features, data))[0] as Output<Fresh<D>>;
  }

  /**
   * Makes ever smaller copies of an array, largest first. An input of up to three axes is taken for a line, a picture
   * or a volume, and one with more for a tensor.
   */
  async pyramid<const P extends Pyramid, D extends TensorData>(
    pyramid: Exactly<P, Pyramid>,
    input: Tensor<D>,
  ): Promise<Pooled<P, D>[]> {
    const request: JobRequest = { call: "levels", op: toJson(pyramid), input: withData(input) };
    return (await this.#execute(request, input)) as Pooled<P, D>[];
  }

  /** Makes one region of an output. `input` holds just the elements that `region.input` names. */
  async runRegion<D extends TensorData>(region: Region, input: Tensor<D>): Promise<Pooled<Pool, D>> {
    if (!region?.whole) throw new PoolingError("argument", "this call takes a region that job.region() made");
    const { whole, output } = region;
    const request: JobRequest = { call: "region", op: whole.op, input: withData(input), whole, region: output };
    return (await this.#execute(request, input))[0] as Pooled<Pool, D>;
  }

  /** Turns the gradient of the pooled output into the gradient of the input. */
  async backward(op: Pool, gradient: Tensor, saved: Saved): Promise<Output<NumberData>> {
    const request: JobRequest = {
      call: "backward",
      op: toJson(op),
      input: infoOf(saved?.input),
      gradient: withData(gradient),
    };
    const input = "data" in saved.input ? saved.input : undefined;
    return (
      await this.#execute(request, input, { gradient: gradient.data, indices: checked(saved.indices) })
    )[0] as Output<NumberData>;
  }

  /** Writes each value at its index into zeros of `shape`, the shape that was pooled. */
  async unpool<D extends TensorData>(
    op: Pool,
    values: Tensor<D>,
    indices: Uint32Array,
    shape: readonly number[],
  ): Promise<Output<Fresh<D>>> {
    const request: JobRequest = { call: "unpool", op: toJson(op), input: withData(values), shape };
    return (await this.#execute(request, values, { indices: checked(indices) }))[0] as Output<Fresh<D>>;
  }

  /**
   * The names of the kernels that this back end would run `job` with, for labels and logs. The name is just `cpu` for
   * a job whose code hasn't been fetched yet.
   */
  kernels(job: Job): string[] {
    const [{ choice }, request] = [this.#open(), requestOf(job)];
    try {
      return ask((wasm) => wasm.kernels(toJson(choice), request));
    } catch (error) {
      if (isLeftOut(error)) return ["cpu"];
      throw error;
    }
  }

  /**
   * Destroys the device, and with it every tensor on it, unless it is a device that you gave to `createPooler`.
   * Calls on it that haven't finished may fail.
   */
  dispose(): void {
    this.#disposal.abort();
    this.#parts?.gpu?.dispose();
    if (!this.#parts?.borrowed) this.#parts?.gpu?.device.destroy();
    this.#parts = undefined;
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  #open(): Parts {
    if (!this.#parts) throw new PoolingError("disposed", "this pooler has been disposed");
    return this.#parts;
  }

  async #pool(call: JobRequest["call"], op: Pool, input: Tensor): Promise<Output> {
    return (await this.#execute({ call, op: toJson(op), input: withData(input) }, input))[0] as Output;
  }

  async #execute(
    request: JobRequest,
    tensor?: Tensor,
    { gradient, indices, boxes }: { readonly [S in Slot]?: TensorData | undefined } = {},
  ): Promise<Output[]> {
    const [input, weights] = [tensor?.data, (tensor?.weights as Tensor | undefined)?.data];
    const data = [input, gradient, indices, weights, boxes].map((array) => array && bytesOf(array));
    const { choice, run } = this.#open();
    const results = await run({ choice: toJson(choice), request: toJson(request), data });
    return results.map(([description, bytes, found]) => {
      const info = JSON.parse(description) as Omit<Output, "data">;
      return {
        ...info,
        data: elements(bytes.buffer, info.dtype, arrayKind(input ?? gradient)),
        ...(found && { indices: found }),
      };
    });
  }
}

/** @internal */
export function describeBackend(choice: Choice): Pick<Pooler, "backend" | "reason" | "deviceName"> {
  return ask((wasm) => wasm.describeBackend(toJson(choice)));
}

function checked(indices: Uint32Array | undefined): Uint32Array | undefined {
  if (indices === undefined || arrayKind(indices) === "Uint32Array") return indices;
  throw new PoolingError("tensor", `invalid indices: they are ${arrayKind(indices)}, but must be Uint32Array`);
}

function withData(tensor: Tensor): TensorInfo {
  const info = infoOf(tensor);
  if ("data" in tensor && (!tensor.weights || "data" in tensor.weights)) return info;
  throw new PoolingError("tensor", "invalid data: there is none; a tensor on the GPU is pooled through pooler.gpu");
}
