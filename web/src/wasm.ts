import * as exports from "../wasm-out/pooling.js";
import * as cpu from "../wasm-out/pooling_cpu.js";
import { type ErrorCode, PoolingError } from "./error.js";

/** Where a WebAssembly module is, or its bytes. */
export type WasmSource = string | URL | Response | BufferSource | WebAssembly.Module;

/** Loads a module once, or again after a failure. */
function loader(
  load: (options?: { module_or_path: WasmSource }) => Promise<unknown>,
): (source?: WasmSource) => Promise<unknown> {
  let loading: Promise<unknown> | undefined;
  return (source) => {
    loading ??= load(source === undefined ? undefined : { module_or_path: source }).catch((cause: unknown) => {
      loading = undefined;
      throw new PoolingError("wasm", `the WebAssembly module couldn't be loaded: ${String(cause)}`, { cause });
    });
    return loading;
  };
}

const [loadMain, loadCpu] = [loader(exports.default), loader(cpu.default)];
let loaded = false;

/**
 * Loads `pooling_bg.wasm`, once. `createPooler` does so too, so this is only needed to use the
 * rest of the package without a pooler. By default it comes from beside this file.
 */
export async function init(source?: WasmSource): Promise<void> {
  await loadMain(source);
  loaded = true;
}

/** @internal The CPU back end is a module of its own, so that those with a GPU needn't fetch it. */
export async function openCpu(source?: WasmSource): Promise<cpu.Engine> {
  await loadCpu(source);
  return rust(() => cpu.Engine.open("cpu"));
}

/** Rust fails with a `[code, message]` pair. */
function rethrow(thrown: unknown): never {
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
