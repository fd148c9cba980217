import * as exports from "../wasm-out/pooling.js";
import { type ErrorCode, PoolingError } from "./error.js";
import { loader, type WasmSource } from "./loading.js";

// Bundlers look for exactly this form of address, and copy the file that it names.
const loadMain = loader(() => new URL("pooling_bg.wasm", import.meta.url), exports.default);
let loaded = false;

/**
 * Loads `pooling_bg.wasm`, once. `createPooler` does so too, so this is only needed to use the
 * rest of the package without a pooler. By default it comes from beside this file.
 */
export async function init(source?: WasmSource): Promise<void> {
  await loadMain(source);
  loaded = true;
}

/** @internal Rust fails with a `[code, message]` pair. */
export function rethrow(thrown: unknown): never {
  if (!Array.isArray(thrown)) throw thrown;
  const [code, message] = thrown as [ErrorCode, string];
  throw new PoolingError(code, message);
}

/** @internal */
export function rust<T>(call: (module: typeof exports) => T): T {
  if (!loaded)
    throw new PoolingError("wasm", "the WebAssembly module isn't loaded; await init() or createPooler() first");
  try {
    return call(exports);
  } catch (thrown) {
    return rethrow(thrown);
  }
}

/** @internal The same, for a call that answers in JSON. */
export function ask<T>(call: (module: typeof exports) => string): T {
  return JSON.parse(rust(call)) as T;
}

/** Keeps the numbers that JSON lacks from becoming `null`, which would stand for a default. */
export function toJson(value: unknown): string {
  return JSON.stringify(value ?? null, (_key, part: unknown) => {
    if (typeof part === "bigint") return Number(part);
    if (ArrayBuffer.isView(part)) return Array.from(part as Uint8Array);
    if (typeof part !== "number" || Number.isFinite(part)) return part;
    return Number.isNaN(part) ? "NaN" : Math.sign(part) * 1e300;
  });
}
