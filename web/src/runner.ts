import type { Engine, HostCall } from "../wasm-out/pooling_cpu.js";
import { PoolingError } from "./error.js";
import type { JobRequest } from "./job.js";

/** @internal The bytes of a call's input, gradient and indices. */
export type CallData = readonly (Uint8Array | undefined)[];

/** @internal A result's description, its bytes and its indices. */
export type Answer = NonNullable<ReturnType<HostCall["advance"]>>;

/** @internal Runs one host call on a back end. It has copied the data by the time that it returns its promise. */
export type Runner = (request: JobRequest, data: CallData) => Promise<Answer>;

/** @internal Runs a call to its end on this thread, with the CPU back end or the reference. */
export function runHere(engine: Engine, request: string, data: CallData): Answer {
  const call = engine.call(request, ...data);
  try {
    return call.advance() as Answer;
  } finally {
    call.free();
  }
}

/** @internal For a runner that can't start at once. */
export function copyOf(bytes: Uint8Array | undefined): Uint8Array | undefined {
  try {
    return bytes?.slice();
  } catch (cause) {
    throw new PoolingError("outOfMemory", `not enough memory for a tensor of ${bytes?.length} bytes`, { cause });
  }
}
