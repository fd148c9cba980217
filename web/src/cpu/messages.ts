import type { Answer, Order } from "../order.js";

/**
 * @internal The worker's first message is the compiled module, and each later one is an order. It replies to each in
 * turn. Its reply to the module has no answer.
 */
export interface Reply {
  readonly answer?: Answer;
  readonly thrown?: unknown;
  /** The order's own arrays, handed back. */
  readonly data?: Order["data"];
}

/** @internal The memory that is moved to the other thread, and not copied. */
export function buffersOf(values: readonly unknown[]): ArrayBuffer[] {
  return values.filter(ArrayBuffer.isView).map(({ buffer }) => buffer as ArrayBuffer);
}
