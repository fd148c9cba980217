import * as cpu from "../../wasm-out/pooling_cpu.js";
import type { JobRequest } from "../job.js";
import type { WasmSource } from "../loading.js";
import type { Parts } from "../pooler.js";
import { type Runner, runHere } from "../runner.js";
import { initCpu, rust, toJson } from "../wasm.js";
import { Offload } from "./offload.js";

/** Below this many elements even the slowest reduction takes only some milliseconds, and a worker would add to that. */
const LARGE_CALL = 1 << 14;

let offload: Offload | undefined;

/** @internal */
export async function openCpu(source?: WasmSource): Promise<Parts> {
  const module = await initCpu(source);
  // Only a page's main thread has anything to keep moving. In a worker or on a server, calls stay where they are made.
  if ("document" in globalThis && "Worker" in globalThis) offload ??= new Offload(module);
  const engine = rust(() => cpu.Engine.open("cpu"));
  const run: Runner = async (request, data) =>
    offload?.isAllowed && isLarge(request)
      ? offload.run(toJson(request), data)
      : rust(() => runHere(engine, toJson(request), data));
  return { engine, run };
}

/** Rust hasn't checked the request yet, so a shape may be anything. */
function isLarge({ input, gradient, shape }: JobRequest): boolean {
  const count = (sizes: readonly number[]) => Array.from(sizes).reduce((total, size) => total * Number(size), 1);
  return [input?.shape, gradient?.shape, shape].some((sizes) => sizes && count(sizes) >= LARGE_CALL);
}
