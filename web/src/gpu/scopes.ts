import { PoolingError } from "../error.js";

/** A failed allocation also makes whatever uses it invalid, so these are in the order in which to report them. */
const FILTERS = ["out-of-memory", "internal", "validation"] as const;

/** The error for a `GPUError`, or for an exception that WebGPU threw. */
export function deviceError(cause: unknown): PoolingError {
  const reason = (cause as Partial<GPUError> | undefined)?.message ?? String(cause);
  return new PoolingError("device", `the device failed: ${reason}`, { cause });
}

/**
 * Does `work` inside error scopes, waits for its promise, and fails if WebGPU objects to either.
 * There is no await between push and pop, so overlapping calls can't catch each other's errors.
 */
export async function watch(device: GPUDevice, work: () => Promise<unknown>): Promise<void> {
  for (const filter of [...FILTERS].reverse()) device.pushErrorScope(filter);
  const working = (async () => void (await work()))();
  const verdicts = FILTERS.map(() => device.popErrorScope());
  for (const outcome of await Promise.allSettled([...verdicts, working])) {
    if (outcome.status === "rejected") throw deviceError(outcome.reason);
    if (outcome.value) throw deviceError(outcome.value);
  }
}
