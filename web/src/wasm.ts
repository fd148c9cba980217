import * as main from "../wasm-out/pooling.js";
import * as cpu from "../wasm-out/pooling_cpu.js";
import { type ErrorCode, PoolingError } from "./error.js";
import { loader, type WasmSource } from "./loading.js";

/** What both modules have. The CPU's has all that the main one has, so a page needs only one of them. */
type Exports = Omit<typeof main, "default" | "initSync">;

// Bundlers look for exactly this form of address, and copy the file that it names.
const loadMain = loader(() => new URL("pooling_bg.wasm", import.meta.url), main.default);
const loadCpu = loader(() => new URL("pooling_cpu_bg.wasm", import.meta.url), cpu.default);
let loaded: Exports | undefined;

/**
 * Loads `pooling_bg.wasm`, once. `createPooler` loads what it needs, so this is only for using the
 * rest of the package without a pooler. By default it comes from beside this file.
 */
export async function init(source?: WasmSource): Promise<void> {
  if (loaded) return;
  await loadMain(source);
  loaded ??= main;
}

/** @internal Loads `pooling_cpu_bg.wasm`, once. */
export async function initCpu(source?: WasmSource): Promise<WebAssembly.Module> {
  const module = await loadCpu(source);
  loaded ??= cpu;
  return module;
}

/** @internal Rust fails with a `[code, message]` pair. */
export function rethrow(thrown: unknown): never {
  if (!Array.isArray(thrown)) throw thrown;
  const [code, message] = thrown as [ErrorCode, string];
  throw new PoolingError(code, message);
}

/** @internal */
export function rust<T>(call: (module: Exports) => T): T {
  if (!loaded)
    throw new PoolingError("wasm", "the WebAssembly module isn't loaded; await init() or createPooler() first");
  try {
    return call(loaded);
  } catch (thrown) {
    return rethrow(thrown);
  }
}

/** @internal The same, for a call that answers in JSON. */
export function ask<T>(call: (module: Exports) => string): T {
  return JSON.parse(rust(call)) as T;
}

/** Writes the numbers that JSON lacks or would round as strings. A `null` in their place would stand for a default. */
export function toJson(value: unknown): string {
  return JSON.stringify(value ?? null, (_key, part: unknown) => {
    if (typeof part === "bigint") return Number.isSafeInteger(Number(part)) ? Number(part) : String(part);
    if (ArrayBuffer.isView(part)) return Array.from(part as Uint8Array);
    return typeof part !== "number" || Number.isFinite(part) ? part : String(part);
  });
}
