import type { JobRequest } from "../job.js";
import type { Loaded, WasmSource } from "../loading.js";
import { current, initCpu } from "../modules.js";
import { type Answer, type Order, runHere } from "../order.js";
import type { Parts } from "../pooler.js";
import { Declined, step } from "../runner.js";
import { Offload } from "./offload.js";

/** Below this many elements even the slowest reduction takes only some milliseconds, and a worker would add to that. */
const LARGE_CALL = 1 << 14;

let offload: Offload | undefined;

/** @internal */
export async function openCpu(source?: WasmSource): Promise<Parts> {
  await initCpu(source);
  // Only a page's main thread has anything to keep moving. In a worker or on a server, calls stay where they are made.
  if ("document" in globalThis && "Worker" in globalThis) offload ??= new Offload();
  const again = async (error: unknown): Promise<Answer> => {
    if (!(error instanceof Declined)) throw error;
    return run(await initCpu(source, true), error.order);
  };
  return { choice: { backend: "cpu" }, run: (order) => run(current(), order).catch(again) };
}

async function run(loaded: Loaded, order: Order): Promise<Answer> {
  if (offload?.isAllowed && isLarge(JSON.parse(order.request) as JobRequest)) return offload.run(loaded, order);
  return step(order, () => runHere(loaded.exports, order));
}

/** Rust hasn't checked the request yet, so a shape may be anything. */
function isLarge({ input, gradient, shape }: JobRequest): boolean {
  const count = (sizes: readonly number[]) => Array.from(sizes).reduce((total, size) => total * Number(size), 1);
  return [input?.shape, gradient?.shape, shape].some((sizes) => sizes && count(sizes) >= LARGE_CALL);
}
