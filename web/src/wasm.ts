import { type ErrorCode, PoolingError } from "./error.js";
import type { Exports } from "./loading.js";
import { current } from "./modules.js";

/** @internal Rust fails with a `[code, message]` pair. */
export function rethrow(thrown: unknown): never {
  if (!Array.isArray(thrown)) throw thrown;
  const [code, message] = thrown as [ErrorCode, string];
  throw new PoolingError(code, message);
}

/** @internal */
export function rust<T>(call: (module: Exports) => T, { exports } = current()): T {
  try {
    return call(exports);
  } catch (thrown) {
    return rethrow(thrown);
  }
}

/** @internal The same, for a call that answers in JSON. */
export function ask<T>(call: (module: Exports) => string, loaded = current()): T {
  return JSON.parse(rust(call, loaded)) as T;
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
