import type { HostCall } from "../wasm-out/pooling.js";
import type { Engine } from "../wasm-out/pooling_cpu.js";
import type { Pool } from "./descriptor.js";
import { PoolingError } from "./error.js";
import { deviceName, openDevice } from "./gpu/adapter.js";
import { GpuPooler } from "./gpu/gpu-pooler.js";
import type { Job, JobRequest, Region } from "./job.js";
import {
  arrayKind,
  bytesOf,
  elements,
  infoOf,
  type Output,
  type Tensor,
  type TensorData,
  type TensorInfo,
} from "./tensor.js";
import { init, openCpu, rust, toJson, type WasmSource } from "./wasm.js";

/** WebGPU, vector code on the calling thread, or the slow and plain reference implementation. */
export type Backend = "gpu" | "cpu" | "reference";

/** How `createPooler` chooses and loads a back end. */
export interface PoolerOptions {
  /** Demands this back end, and never falls back. The default is a real GPU, or else the CPU. */
  readonly backend?: Backend | undefined;
  /** The most bytes of GPU buffers that one call holds. Larger tensors go through in slabs. The default is 1 GiB. */
  readonly memoryBudget?: number | undefined;
  /** Where to load `pooling_bg.wasm` from, if it hasn't been loaded. */
  readonly wasm?: WasmSource | undefined;
  /** The same for `pooling_cpu_bg.wasm`, which is loaded only for the CPU back end. */
  readonly cpuWasm?: WasmSource | undefined;
}

/** What a backward pass knows of its forward pass. */
export interface Saved {
  /** The forward input. Its type and shape are enough for `avg` and `sum`, or beside `indices`. */
  readonly input: Tensor | TensorInfo;
  readonly indices?: Uint32Array | undefined;
}

/** The same kind of array, over memory of its own. */
type Fresh<D extends TensorData> = D extends { slice(): infer Copy extends TensorData } ? Copy : never;

/** A result comes in its input's kind of array, unless the descriptor has `outputType`. */
type Pooled<O extends Pool, D extends TensorData> = Output<
  O extends { readonly outputType: "f32" }
    ? Float32Array<ArrayBuffer>
    : "outputType" extends keyof O
      ? Fresh<D> | Float32Array<ArrayBuffer>
      : Fresh<D>
> &
  (O extends { readonly indices: string } ? { readonly indices: Uint32Array<ArrayBuffer> } : unknown);

/** Makes a misspelt key a type error, which inferring `O` would otherwise let through. */
type Exactly<O> = O & { readonly [Key in Exclude<keyof O, keyof Pool>]: never };

/** A result's description, its bytes and its indices. */
type Answer = NonNullable<ReturnType<HostCall["advance"]>>;

/** Loads the WebAssembly module and opens a back end. */
export async function createPooler(options: PoolerOptions = {}): Promise<Pooler> {
  const { backend, memoryBudget, wasm, cpuWasm } = options;
  await init(wasm);
  if (backend === "cpu") return new Pooler(await openCpu(cpuWasm));
  if (backend === "gpu") return openGpu(memoryBudget);
  if (backend !== undefined && backend !== null) {
    if (memoryBudget !== undefined) rust((module) => module.checkMemoryBudget(toJson(memoryBudget)));
    return new Pooler(rust((module) => module.Engine.open(String(backend))));
  }

  let reason = "the only GPU adapter is a software driver";
  try {
    const pooler = await openGpu(memoryBudget, "there is a real GPU");
    if (pooler.gpu?.target.class === "hardware") return pooler;
    pooler.dispose();
  } catch (error) {
    if (error instanceof PoolingError && error.code === "tensor") throw error;
    const missing = error instanceof PoolingError && error.code === "noAdapter";
    reason = missing ? "there is no WebGPU here" : `the GPU couldn't be opened (${String(error)})`;
  }
  return new Pooler(await openCpu(cpuWasm), reason);
}

async function openGpu(memoryBudget: number | undefined, reason?: string): Promise<Pooler> {
  const gpu = new GpuPooler(await openDevice());
  try {
    const budget = memoryBudget === undefined ? undefined : toJson(memoryBudget);
    const engine = rust((module) => module.Engine.forDevice(toJson(gpu.target), budget));
    return new Pooler(engine, reason, gpu);
  } catch (error) {
    gpu.device.destroy();
    throw error;
  }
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
  #engine: Engine | undefined;

  /** @internal */
  constructor(engine: Engine, reason?: string, gpu?: GpuPooler) {
    const described = JSON.parse(engine.describe()) as Pick<Pooler, "backend" | "reason" | "deviceName">;
    this.backend = described.backend;
    this.reason = reason ?? described.reason;
    this.deviceName = gpu ? deviceName(gpu.device) : described.deviceName;
    this.gpu = gpu;
    this.#engine = engine;
  }

  /** Pools `input`. */
  async run<const O extends Pool, D extends TensorData>(op: Exactly<O>, input: Tensor<D>): Promise<Pooled<O, D>> {
    const request: JobRequest = { call: "pool", op: toJson(op), input: withData(input) };
    return (await this.#execute(request, input.data)) as Pooled<O, D>;
  }

  /** Makes one region of an output. `input` holds just the elements that `region.input` names. */
  async runRegion(region: Region, input: Tensor): Promise<Output> {
    const { whole, output } = region;
    return this.#execute({ call: "region", op: whole.op, input: withData(input), whole, region: output }, input.data);
  }

  /** Turns the gradient of the pooled output into the gradient of the input. */
  async backward(op: Pool, gradient: Tensor, saved: Saved): Promise<Output> {
    const request: JobRequest = {
      call: "backward",
      op: toJson(op),
      input: infoOf(saved?.input),
      gradient: withData(gradient),
    };
    return this.#execute(request, "data" in saved.input ? saved.input.data : undefined, gradient.data, saved.indices);
  }

  /** Writes each value at its index into zeros of `shape`, the shape that was pooled. */
  async unpool<D extends TensorData>(
    op: Pool,
    values: Tensor<D>,
    indices: Uint32Array,
    shape: readonly number[],
  ): Promise<Output<Fresh<D>>> {
    const request: JobRequest = { call: "unpool", op: toJson(op), input: withData(values), shape };
    return (await this.#execute(request, values.data, undefined, indices)) as Output<Fresh<D>>;
  }

  /** The names of the kernels that this back end would run `job` with, for labels and logs. */
  kernels(job: Job): string[] {
    return rust(() => this.#open().kernels(toJson(job.request)));
  }

  /** Destroys the device, and with it every tensor on it. Calls that haven't finished may fail. */
  dispose(): void {
    this.#engine?.free();
    this.#engine = undefined;
    this.gpu?.device.destroy();
  }

  #open(): Engine {
    if (!this.#engine) throw new PoolingError("disposed", "this pooler has been disposed");
    return this.#engine;
  }

  async #execute(
    request: JobRequest,
    input?: TensorData,
    gradient?: TensorData,
    indices?: Uint32Array,
  ): Promise<Output> {
    if (indices !== undefined && arrayKind(indices) !== "Uint32Array") {
      throw new PoolingError("tensor", `invalid indices: they are ${arrayKind(indices)}, but must be Uint32Array`);
    }
    const data = [input, gradient, indices].map((array) => array && bytesOf(array));
    const call = rust(() => this.#open().call(toJson(request), ...data));
    const [description, bytes, found] = await this.#complete(call as HostCall);
    const info = JSON.parse(description) as Omit<Output, "data">;
    return {
      ...info,
      data: elements(bytes.buffer, info.dtype, arrayKind(input ?? gradient)),
      ...(found && { indices: found }),
    };
  }

  async #complete(call: HostCall): Promise<Answer> {
    try {
      const transfer = this.gpu?.createTransfer();
      if (!transfer) return rust(() => call.advance()) as Answer;
      return await transfer.complete(() => rust(() => call.advanceOn(transfer)));
    } finally {
      call.free();
    }
  }
}

function withData(tensor: Tensor): TensorInfo {
  const info = infoOf(tensor);
  if ("data" in tensor) return info;
  throw new PoolingError("tensor", "invalid data: there is none; a tensor on the GPU is pooled through pooler.gpu");
}
