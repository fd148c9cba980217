import { PoolingError } from "./error.js";
import type { Answer, Order } from "./order.js";
import type { Target } from "./program.js";
import { errorOf, isLeftOut } from "./wasm.js";

/** @internal A back end, as `wasm/pooler.rs` reads it. One on a GPU has a target. */
export interface Choice {
  readonly backend?: string;
  readonly target?: Target;
  /** Whether the crate is to choose, given the target of the GPU that was opened or the code of the failure. */
  readonly chooses?: boolean;
  readonly failure?: string;
  readonly memoryBudget?: number | undefined;
}

/** @internal Runs one host call on a back end. It has copied the data by the time that it returns its promise. */
export type Runner = (order: Order) => Promise<Answer>;

/** @internal The light module's answer to a call whose code it lacks. It comes before any work, and keeps the call's data. */
export class Declined extends PoolingError {
  readonly order: Order;

  constructor(message: string, order: Order) {
    super("wasm", message);
    this.order = copied(order);
  }
}

/** @internal Runs a step of `order` in Rust, and turns what that throws into the package's errors. */
export function step<T>(order: Order, call: () => T): T {
  try {
    return call();
  } catch (thrown) {
    return fail(order, thrown);
  }
}

/** @internal */
export function fail(order: Order, thrown: unknown): never {
  const error = errorOf(thrown);
  throw isLeftOut(error) ? new Declined(error.message, order) : error;
}

/** @internal For a runner that can't start at once. It uses up those of the `spare` arrays that have the right length. */
export function copied(order: Order, spare: (Uint8Array | undefined)[] = []): Order {
  const copy = (bytes: Uint8Array, slot: number): Uint8Array => {
    const into = spare[slot]?.length === bytes.length ? spare[slot] : allocate(bytes.length);
    spare[slot] = undefined;
    into.set(bytes);
    return into;
  };
  return order.isCopy
    ? order
    : { ...order, data: order.data.map((bytes, slot) => bytes && copy(bytes, slot)), isCopy: true };
}

function allocate(length: number): Uint8Array {
  try {
    return new Uint8Array(length);
  } catch (cause) {
    throw new PoolingError("outOfMemory", `not enough memory for a tensor of ${length} bytes`, { cause });
  }
}
