import { openCpu } from "./cpu/open.js";
import { PoolingError } from "./error.js";
import { openDevice } from "./gpu/adapter.js";
import { GpuPooler } from "./gpu/gpu-pooler.js";
import { isA } from "./gpu/webgpu.js";
import type { Loaded, WasmSource } from "./loading.js";
import { current, init, initCpu, initWhole } from "./modules.js";
import { type Answer, type Order, runHere } from "./order.js";
import { type Backend, type Parts, Pooler } from "./pooler.js";
import { copied, type Runner, step, withWhole } from "./runner.js";
import { rust, toJson } from "./wasm.js";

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
  /** Where to load `pooling_bg.wasm` from, if a module is needed. It has everything, so none is fetched later. */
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
export async function createPooler(given?: PoolerOptions): Promise<Pooler> {
  const options = given ?? {};
  const { backend, device } = options;
  const chooses = (backend ?? undefined) === undefined && !isObject(device);
  return new Pooler(await (chooses ? openBest(options) : openDemanded(options)));
}

const isObject = (value: unknown): value is object => typeof value === "object" && value !== null;

async function openDemanded(options: PoolerOptions): Promise<Parts> {
  const { backend, device, memoryBudget, wasm, cpuWasm } = options;
  if (backend === "cpu") return openCpu(cpuWasm);
  await (backend === "reference" ? initWhole(wasm) : init(wasm));
  checkBudget(memoryBudget);
  if ((backend ?? "gpu") !== "gpu") {
    const run: Runner = async (order) => step(order, () => runHere(current().exports, order));
    return { choice: { backend: String(backend) }, run };
  }
  if (!isObject(device)) return onDevice(await openDevice(), options);
  if (!isA(device, "GPUDevice")) throw new PoolingError("argument", "the device is not a GPUDevice");
  return { ...onDevice(device, options), reason: "a device was given", borrowed: true };
}

/** The back end is chosen first, so that only its own module is fetched. */
async function openBest(options: PoolerOptions): Promise<Parts> {
  const { memoryBudget, wasm, cpuWasm } = options;
  const found = await openRealGpu();
  if (typeof found === "string") {
    await initCpu(cpuWasm);
    checkBudget(memoryBudget);
    return { ...(await openCpu(cpuWasm)), reason: found };
  }
  try {
    await init(wasm);
    checkBudget(memoryBudget);
    return { ...withCpu(onDevice(found, options), cpuWasm), reason: "there is a real GPU" };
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

function checkBudget(memoryBudget: number | undefined): void {
  rust((module) => module.describeBackend(toJson({ backend: "reference", memoryBudget })));
}

/** The CPU's module is loaded by the first call that needs it. */
function withCpu(gpu: Parts, cpuWasm: WasmSource | undefined): Parts {
  const leavesToCpu = (request: string) => rust((module) => module.isBeyondGpus(request));
  const run: Runner = async (order) => {
    if (!leavesToCpu(order.request)) return gpu.run(order);
    const copy = copied(order);
    // Nearly all that no GPU can run is missing from the light module too.
    await initCpu(cpuWasm, true);
    const cpu = await openCpu(cpuWasm);
    return cpu.run({ ...copy, choice: toJson(cpu.choice) });
  };
  return { ...gpu, run, leavesToCpu };
}

function onDevice(device: GPUDevice, { memoryBudget, wasm }: PoolerOptions): Parts {
  const gpu = new GpuPooler(device);
  const run = async ({ exports }: Loaded, order: Order): Promise<Answer> => {
    const call = step(order, () => new exports.HostCall(order.choice, order.request, ...order.data));
    try {
      const transfer = gpu.createTransfer();
      return await transfer.complete(() => step(order, () => call.advanceOn(transfer)));
    } finally {
      call.free();
    }
  };
  return { choice: { target: gpu.target, memoryBudget }, run: withWhole(current, () => initWhole(wasm), run), gpu };
}
