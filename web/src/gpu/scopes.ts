import { PoolingError } from "../error.js";

/** A failed allocation also makes whatever uses it invalid, so these are in the order in which to report them. */
const FILTERS = ["out-of-memory", "internal", "validation"] as const;

/** What WebGPU thought of some calls, which it tells only later: its error, or `null`. It never rejects. */
export type Verdict = Promise<GPUError | null>;

/** The error for a `GPUError`, or for an exception that WebGPU threw. */
export function deviceError(cause: unknown): PoolingError {
  const reason = (cause as Partial<GPUError> | undefined)?.message ?? String(cause);
  return new PoolingError("device", `the device failed: ${reason}`, { cause });
}

/** The first of these verdicts that is an error. */
export async function firstError(verdicts: readonly Verdict[]): Verdict {
  return (await Promise.all(verdicts)).find((error) => error) ?? null;
}

/**
 * Does `work` inside error scopes. There is no await between push and pop, so overlapping calls
 * can't catch each other's errors.
 */
export function judge<T>(device: GPUDevice, work: () => T): [T, Verdict] {
  for (const filter of [...FILTERS].reverse()) device.pushErrorScope(filter);
  // A scope fails only if the device is gone, and whatever reads from it will say so.
  const close = () => firstError(FILTERS.map(() => device.popErrorScope().catch(() => null)));
  try {
    return [work(), close()];
  } catch (error) {
    void close();
    throw error;
  }
}

/** Does `work`, waits for its promise, and fails if WebGPU objects to either or has given one of the `earlier` errors. */
export async function watch<T>(device: GPUDevice, work: () => Promise<T>, ...earlier: Verdict[]): Promise<T> {
  const [working, verdict] = judge(device, async () => work());
  const [outcome] = await Promise.allSettled([working]);
  const error = await firstError([...earlier, verdict]);
  if (error) throw deviceError(error);
  if (outcome.status === "rejected") throw deviceError(outcome.reason);
  return outcome.value;
}
