import type { Glue } from "../wasm-out/glue.js";
import type { Exports } from "./loading.js";

/** @internal One host call. */
export interface Order {
  /** A `Choice` and a `JobRequest`, as JSON. */
  readonly choice: string;
  readonly request: string;
  /** The bytes of its input, gradient, indices, weights and boxes. */
  readonly data: readonly (Uint8Array | undefined)[];
  /** Whether those are a copy already. The caller may change its own as soon as it has its promise. */
  readonly isCopy?: boolean;
}

/** @internal Each result's description, its bytes and its indices. */
export type Answer = NonNullable<ReturnType<Glue.HostCall["advance"]>>;

/** @internal Runs a call to its end on this thread, with the CPU back end or the reference. */
export function runHere({ HostCall }: Exports, { choice, request, data }: Order): Answer {
  const call = new HostCall(choice, request, ...data);
  try {
    return call.advance() as Answer;
  } finally {
    call.free();
  }
}
