import { type ErrorCode, PoolingError } from "./error.js";
import type { Exports } from "./loading.js";
import { current } from "./modules.js";

/** @internal Rust fails with a code, a message, and its facts as JSON. Anything else is given back as it is. */
export function errorOf(thrown: unknown): unknown {
  if (!Array.isArray(thrown)) return thrown;
  const [code, message, facts] = thrown as [ErrorCode, string, string];
  return new PoolingError(code, message, JSON.parse(facts, (_key, fact: unknown) => fact ?? undefined) as ErrorOptions);
}

/** @internal Whether a call needs code that its module lacks. */
export function isLeftOut(error: unknown): error is PoolingError {
  return error instanceof PoolingError && error.kind === "notBuilt";
}

/** @internal */
export function rust<T>(call: (module: Exports) => T): T {
  try {
    return call(current().exports);
  } catch (thrown) {
    throw errorOf(thrown);
  }
}

/** @internal The same, for a call that answers in JSON. */
export function ask<T>(call: (module: Exports) => string): T {
  return JSON.parse(rust(call)) as T;
}

/** Writes the numbers that JSON lacks or would round as strings. A `null` in their place would stand for a default. */
export function toJson(value: unknown): string {
  try {
    return JSON.stringify(value ?? null, (_key, part: unknown) => {
      if (typeof part === "bigint") return Number.isSafeInteger(Number(part)) ? Number(part) : String(part);
      if (ArrayBuffer.isView(part)) return Array.from(part as Uint8Array);
      return typeof part !== "number" || Number.isFinite(part) ? part : String(part);
    });
  } catch (cause) {
    throw new PoolingError("argument", `an argument is not plain data: ${String(cause)}`, { cause });
  }
}
