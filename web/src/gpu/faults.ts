// WebGPU answers a mistake by doing nothing, which leaves zeros or stale values behind. So each buffer and texture
// keeps the verdicts on the work that wrote it, a job passes its inputs' verdicts on to its outputs, and whatever
// reads a result fails if one of them is an error.

import { firstError, judge, type Verdict } from "./scopes.js";

/** A buffer or a texture, with a name for the part of it that is written. The empty name is for all of it. */
export type Place = readonly [memory: object, part: string];

/** The verdicts that are errors or aren't known yet, for each part of each buffer and texture. */
const doubts = new WeakMap<object, Map<string, Verdict>>();
/** For each device, the same of all its work since `takeUnreported` was last called. */
const unreported = new WeakMap<GPUDevice, Verdict>();

/** Notes that whether `place` holds what it should now depends on `verdict`, and not on what wrote it before. */
export function noteWrite([memory, part]: Place, verdict: Verdict): void {
  const parts = (part && doubts.get(memory)) || new Map<string, Verdict>();
  doubts.set(memory, parts.set(part, verdict));
  void verdict.then((error) => !error && parts.get(part) === verdict && parts.delete(part));
}

/** The verdicts on what has been written to a buffer or a texture, but for the places that are being `rewritten`. */
export function doubtsAbout(memory: object, rewritten: readonly Place[] = []): Verdict[] {
  const stays = (part: string) => !rewritten.some((place) => place[0] === memory && place[1] === part);
  return [...(doubts.get(memory) ?? [])].flatMap(([part, verdict]) => (stays(part) ? [verdict] : []));
}

/** Keeps a verdict for `takeUnreported`. */
export function noteWork(device: GPUDevice, verdict: Verdict): void {
  const earlier = unreported.get(device);
  unreported.set(device, earlier ? firstError([earlier, verdict]) : verdict);
}

/** `judge`, for a call that gives no promise. Its result may never be read, so an error is also announced. */
export function attempt<T>(device: GPUDevice, work: () => T): [T, Verdict] {
  const [value, verdict] = judge(device, work);
  noteWork(device, verdict);
  void verdict.then((error) => error && announce(device, error));
  return [value, verdict];
}

/** The first error of any work since the last time that this was called. */
export function takeUnreported(device: GPUDevice): Verdict {
  const verdict = unreported.get(device) ?? Promise.resolve(null);
  unreported.delete(device);
  return verdict;
}

/** Does what WebGPU would have done if no scope had caught the error. */
function announce(device: GPUDevice, error: GPUError): void {
  const Uncaptured = globalThis.GPUUncapturedErrorEvent;
  const event = Uncaptured && new Uncaptured("uncapturederror", { error, cancelable: true });
  if (!event || device.dispatchEvent(event)) console.warn(error.message);
}
