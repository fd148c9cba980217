import type { Answer, CallData } from "../runner.js";

/** @internal One host call. The worker's first message is the compiled module, and each later one is an order. */
export interface Order {
  readonly request: string;
  readonly data: CallData;
}

/** @internal The worker replies to each message in turn. Its reply to the module has no answer. */
export interface Reply {
  readonly answer?: Answer;
  readonly thrown?: unknown;
}

/** @internal The memory that is moved to the other thread, and not copied. */
export function buffersOf(values: readonly unknown[]): ArrayBuffer[] {
  return values.filter(ArrayBuffer.isView).map(({ buffer }) => buffer as ArrayBuffer);
}
