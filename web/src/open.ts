import { openCpu } from "./cpu/open.js";
import { PoolingError } from "./error.js";
import { openDevice } from "./gpu/adapter.js";
import { GpuPooler } from "./gpu/gpu-pooler.js";
import { isA } from "./gpu/webgpu.js";
import type { JobRequest } from "./job.js";
import type { WasmSource } from "./loading.js";
import { type Backend, type Parts, Pooler } from "./pooler.js";
import { copyOf, type Runner, runHere } from "./runner.js";
import { init, initCpu, rust, toJson } from "./wasm.js";

/** How `createPooler` chooses and loads a back end. */
export interface PoolerOptions {
  /**
   * Demands this back end, and never falls back. The default is a real GPU, or else the CPU, which also
   * takes the calls that no GPU can run.
   */
  readonly backend?: Backend | undefined;
  /** Runs on this device, unless another back end is demanded. It stays yours: `dispose()` doesn't destroy it. */
  readonly device?: GPUDevice | undefined;
  /** The most bytes of GPU buffers that one call holds. Larger tensors go through in slabs. The default is 1 GiB. */
  readonly memoryBudget?: number | undefined;
  /** Where to load `pooling_bg.wasm` from, if it is needed and hasn't been loaded. */
  readonly wasm?: WasmSource | undefined;
  /** The same for `pooling_cpu_bg.wasm`, which the CPU back end loads in its place. */
  readonly cpuWasm?: WasmSource | undefined;
}

/** A pooler whose back end is known to be the GPU. */
export type PoolerWithGpu = Pooler & { readonly gpu: GpuPooler };

/** Loads the WebAssembly module and opens a back end. */
export function createPooler(
  options: PoolerOptions & ({ readonly backend: "gpu" } | { readonly device: GPUDevice; readonly backend?: undefined }),
): Promise<PoolerWithGpu>;
export function createPooler(options?: PoolerOptions): Promise<Pooler>;
export async function createPooler(options: PoolerOptions = {}): Promise<Pooler> {
  const { backend, device } = options;
  const chooses = (backend ?? undefined) === undefined && !isObject(device);
  return new Pooler(await (chooses ? openBest(options) : openDemanded(options)));
}

const isObject = (value: unknown): value is object => typeof value === "object" && value !== null;

async function openDemanded({ backend, device, memoryBudget, wasm, cpuWasm }: PoolerOptions): Promise<Parts> {
  if (backend === "cpu") return openCpu(cpuWasm);
  await init(wasm);
  checkBudget(memoryBudget);
  if ((backend ?? "gpu") !== "gpu") {
    const engine = rust((module) => module.Engine.open(String(backend)));
    return { engine, run: async (request, data) => rust(() => runHere(engine, toJson(request), data)) };
  }
  if (!isObject(device)) return onDevice(await openDevice(), memoryBudget);
  if (!isA(device, "GPUDevice")) throw new PoolingError("argument", "the device is not a GPUDevice");
  return { ...onDevice(device, memoryBudget), reason: "a device was given", borrowed: true };
}

/** The back end is chosen first, so that only its own module is fetched. */
async function openBest({ memoryBudget, wasm, cpuWasm }: PoolerOptions): Promise<Parts> {
  const found = await openRealGpu();
  if (typeof found === "string") {
    await initCpu(cpuWasm);
    checkBudget(memoryBudget);
    return { ...(await openCpu(cpuWasm)), reason: found };
  }
  try {
    await init(wasm);
    return { ...withCpu(onDevice(found, memoryBudget), cpuWasm), reason: "there is a real GPU" };
  } catch (error) {
    found.destroy();
    throw error;
  }
}

/** Gives the device, or the reason why there is none. */
async function openRealGpu(): Promise<GPUDevice | string> {
  try {
    const device = await openDevice();
    if (!device.adapterInfo?.isFallbackAdapter) return device;
    device.destroy();
    return "the only GPU adapter is a software driver";
  } catch (error) {
    const missing = error instanceof PoolingError && error.code === "noAdapter";
    return missing ? "there is no WebGPU here" : `the GPU couldn't be opened (${String(error)})`;
  }
}

function checkBudget(bytes: number | undefined): void {
  if (bytes !== undefined) rust((module) => module.checkMemoryBudget(toJson(bytes)));
}

/** The CPU's module is loaded by the first call that needs it. */
function withCpu(gpu: Parts, cpuWasm: WasmSource | undefined): Parts {
  const leavesToCpu = (request: JobRequest) => rust((module) => module.isBeyondGpus(toJson(request.whole ?? request)));
  const run: Runner = async (request, data) => {
    if (!leavesToCpu(request)) return gpu.run(request, data);
    const [kept, copies] = [JSON.parse(toJson(request)) as JobRequest, data.map(copyOf)];
    const cpu = await openCpu(cpuWasm);
    return cpu.run(kept, copies).finally(() => cpu.engine.free());
  };
  return { ...gpu, run, leavesToCpu };
}

function onDevice(device: GPUDevice, memoryBudget: number | undefined): Parts {
  const gpu = new GpuPooler(device);
  const budget = memoryBudget === undefined ? undefined : toJson(memoryBudget);
  const engine = rust((module) => module.Engine.forDevice(toJson(gpu.target), budget));
  const run: Runner = async (request, data) => {
    const call = rust(() => engine.call(toJson(request), ...data));
    try {
      const transfer = gpu.createTransfer();
      return await transfer.complete(() => rust(() => call.advanceOn(transfer)));
    } finally {
      call.free();
    }
  };
  return { engine, run, gpu };
}
