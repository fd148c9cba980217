import { PoolingError } from "../error.js";
import { deviceError } from "./scopes.js";

const NO_ADAPTER =
  "no GPU adapter was found. This browser has no WebGPU here. Use a recent Chrome, Edge, Firefox or Safari, " +
  "on a page served over HTTPS or from localhost.";

/** Opens the best adapter here, at its full buffer limits. A software driver counts. */
export async function openDevice(): Promise<GPUDevice> {
  const request = globalThis.navigator?.gpu?.requestAdapter({ powerPreference: "high-performance" });
  const adapter = await request?.catch(() => null);
  if (!adapter) throw new PoolingError("noAdapter", NO_ADAPTER);
  // A browser refuses a limit whose name it doesn't know, so only the two that matter are named.
  const { maxStorageBufferBindingSize, maxBufferSize } = adapter.limits;
  const requiredLimits = { maxStorageBufferBindingSize, maxBufferSize };
  // Many canvases prefer this format.
  const requiredFeatures = (["bgra8unorm-storage"] as const).filter((feature) => adapter.features.has(feature));
  try {
    return await adapter.requestDevice({ label: "wgpu-pooling", requiredFeatures, requiredLimits });
  } catch (cause) {
    throw deviceError(cause);
  }
}

/** The device, for people to read. A software driver is named as one. */
export function deviceName({ adapterInfo }: GPUDevice): string {
  const kind = adapterInfo?.isFallbackAdapter ? "software driver" : "GPU";
  return [kind, adapterInfo?.description, "webgpu"].filter(Boolean).join(", ");
}

/** Resolves if there is a device, and it is lost before `disposal`. */
export function whenLost(device: GPUDevice | undefined, disposal: AbortSignal): Promise<PoolingError> {
  return new Promise((resolve) => {
    void device?.lost.then((cause) => {
      const reason = cause.message || cause.reason;
      if (!disposal.aborted) resolve(new PoolingError("device", `the device was lost: ${reason}`, { cause }));
    });
  });
}
