import { openCpu } from "./cpu/open.js";
import { PoolingError } from "./error.js";
import { openDevice } from "./gpu/adapter.js";
import { GpuPooler } from "./gpu/gpu-pooler.js";
import { isA } from "./gpu/webgpu.js";
import type { WasmSource } from "./loading.js";
import { init, initCpu } from "./modules.js";
import { checkOptions } from "./options.js";
import { runHere } from "./order.js";
import { type Backend, describeBackend, type Parts, Pooler } from "./pooler.js";
import { copied, type Runner } from "./runner.js";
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
  /** Where to load `pooling_bg.wasm` from, if a module is needed. */
  readonly wasm?: WasmSource | undefined;
  /** The same for `pooling_cpu_bg.wasm`, which has all of the CPU back end, so that none is fetched later. */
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
  const options: PoolerOptions = given ?? {};
  if (isA(options, "GPUDevice")) throw new PoolingError("argument", "createPooler() takes a device as { device }");
  checkOptions("createPooler()", options, ["backend", "device", "memoryBudget", "wasm", "cpuWasm"]);
  const { backend, device } = options;
  const chooses = (backend ?? undefined) === undefined && !isObject(device);
  return new Pooler(await (chooses ? openBest(options) : openDemanded(options)));
}

const isObject = (value: unknown): value is object => typeof value === "object" && value !== null;

async function openDemanded(options: PoolerOptions): Promise<Parts> {
  const { backend, device, memoryBudget, wasm, cpuWasm } = options;
  if (backend === "cpu") return openCpu(cpuWasm);
  await init(wasm);
  // This checks the budget before a device is opened.
  describeBackend({ backend: "reference", memoryBudget });
  if ((backend ?? "gpu") !== "gpu") {
    const run: Runner = async (order) => rust((module) => runHere(module, order));
    return { choice: { backend: String(backend) }, run };
  }
  if (!isObject(device)) return onDevice(await openDevice(), options);
  if (!isA(device, "GPUDevice")) throw new PoolingError("argument", "the device is not a GPUDevice");
  return { ...onDevice(device, options), reason: "a device was given", borrowed: true };
}

async function openBest(options: PoolerOptions): Promise<Parts> {
  const { memoryBudget, wasm, cpuWasm } = options;
  const found = await openDevice().then(
    (device) => onDevice(device, options),
    (error: unknown): Partial<Parts> => ({ choice: { failure: (error as PoolingError).code ?? "device" } }),
  );
  try {
    // The crate chooses, but a module must be fetched before it can. This is the one that its choice will need.
    await (found.gpu?.target.class === "hardware" ? init(wasm) : initCpu(cpuWasm));
    const choice = { ...found.choice, memoryBudget, chooses: true };
    const { backend, reason } = describeBackend(choice);
    if (backend === "gpu") return withCpu({ ...(found as Parts), choice, reason }, cpuWasm);
    found.gpu?.device.destroy();
    return { ...(await openCpu(cpuWasm)), reason };
  } catch (error) {
    found.gpu?.device.destroy();
    throw error;
  }
}

/** The CPU's module is loaded by the first call that needs it. */
function withCpu(gpu: Parts, cpuWasm: WasmSource | undefined): Parts {
  const run: Runner = async (order) => {
    if (!rust((module) => module.goesToCpu(order.choice, order.request))) return gpu.run(order);
    const copy = copied(order);
    // Nearly all that no GPU can run is missing from the light module too.
    await initCpu(cpuWasm, true);
    const cpu = await openCpu(cpuWasm);
    return cpu.run({ ...copy, choice: toJson(cpu.choice) });
  };
  return { ...gpu, run };
}

function onDevice(device: GPUDevice, { memoryBudget }: PoolerOptions): Parts {
  const gpu = new GpuPooler(device);
  const run: Runner = async (order) => {
    const call = rust((module) => new module.HostCall(order.choice, order.request, ...order.data));
    try {
      const transfer = gpu.createTransfer();
      return await transfer.complete(() => rust(() => call.advanceOn(transfer)));
    } finally {
      call.free();
    }
  };
  return { choice: { target: gpu.target, memoryBudget }, run, gpu };
}
