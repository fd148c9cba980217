import { openCpu } from "./cpu/open.js";
import { PoolingError } from "./error.js";
import { openDevice } from "./gpu/adapter.js";
import { GpuPooler } from "./gpu/gpu-pooler.js";
import { isA } from "./gpu/webgpu.js";
import type { WasmSource } from "./loading.js";
import { type Backend, type Parts, Pooler } from "./pooler.js";
import { type Runner, runHere } from "./runner.js";
import { init, rust, toJson } from "./wasm.js";

/** How `createPooler` chooses and loads a back end. */
export interface PoolerOptions {
  /** Demands this back end, and never falls back. The default is a real GPU, or else the CPU. */
  readonly backend?: Backend | undefined;
  /** Runs on this device, unless another back end is demanded. It stays yours: `dispose()` doesn't destroy it. */
  readonly device?: GPUDevice | undefined;
  /** The most bytes of GPU buffers that one call holds. Larger tensors go through in slabs. The default is 1 GiB. */
  readonly memoryBudget?: number | undefined;
  /** Where to load `pooling_bg.wasm` from, if it hasn't been loaded. */
  readonly wasm?: WasmSource | undefined;
  /** The same for `pooling_cpu_bg.wasm`, which is loaded only for the CPU back end. */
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
  await init(options.wasm);
  return new Pooler(await open(options));
}

async function open({ backend, device, memoryBudget, cpuWasm }: PoolerOptions): Promise<Parts> {
  if (backend === "cpu") return openCpu(cpuWasm);
  if (memoryBudget !== undefined) rust((module) => module.checkMemoryBudget(toJson(memoryBudget)));
  if ((backend ?? "gpu") !== "gpu") {
    const engine = rust((module) => module.Engine.open(String(backend)));
    return { engine, run: async (request, data) => rust(() => runHere(engine, toJson(request), data)) };
  }
  if (typeof device === "object" && device !== null) {
    if (!isA(device, "GPUDevice")) throw new PoolingError("argument", "the device is not a GPUDevice");
    return { ...onDevice(device, memoryBudget), reason: "a device was given", borrowed: true };
  }
  if (backend === "gpu") return onDevice(await openDevice(), memoryBudget);

  let reason = "the only GPU adapter is a software driver";
  try {
    const opened = await openDevice();
    if (!opened.adapterInfo?.isFallbackAdapter)
      return { ...onDevice(opened, memoryBudget), reason: "there is a real GPU" };
    opened.destroy();
  } catch (error) {
    const missing = error instanceof PoolingError && error.code === "noAdapter";
    reason = missing ? "there is no WebGPU here" : `the GPU couldn't be opened (${String(error)})`;
  }
  return { ...(await openCpu(cpuWasm)), reason };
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
