import { takeUnreported } from "./faults.js";
import { watch } from "./scopes.js";
import { Storage } from "./storage.js";

/** Waits for all that has been submitted, and rejects if WebGPU has refused any of this package's calls since the last time. */
export async function finish(device: GPUDevice): Promise<void> {
  const unreported = takeUnreported(device);
  // Error scopes and queues are silent about a lost device, but it can't be read from.
  const probe = new Storage(device, 4);
  await watch(device, () => device.queue.onSubmittedWorkDone(), unreported)
    .then(() => probe.read(0))
    .finally(() => probe.dispose());
}
