import createGlue from "../wasm-out/glue.js";
import { PoolingError } from "./error.js";

type Place = string | URL | Response | BufferSource | WebAssembly.Module;

/** Where a WebAssembly module is, or its bytes, or a function that gives either when the module is needed. */
export type WasmSource = Place | (() => Place | Promise<Place>);

const ADVICE = 'If your bundler has not put it beside the script, import from "wgpu-pooling/inline" instead.';

/** A failure that says nothing about where the module is. */
class NetworkError extends Error {}

/** What Node.js, Bun and Deno have for reading a file. Importing it would trouble bundlers for browsers. */
interface ServerRuntime {
  process?: { getBuiltinModule?(name: "node:fs/promises"): { readFile(url: URL): Promise<BufferSource> } };
}

/** @internal The functions of `web/wasm`, which every module has. */
export type Exports = ReturnType<typeof createGlue>;

/** @internal */
export interface Loaded {
  readonly exports: Exports;
  readonly module: WebAssembly.Module;
}

/** @internal Gives a function that loads a module once, or again after a failure. A module that doesn't suit is a failure. */
export function loader(usual: () => URL, suits = (_: Exports) => true): (source?: WasmSource) => Promise<Loaded> {
  let loading: Promise<Loaded> | undefined;
  const load = async (source: WasmSource): Promise<Loaded> => {
    const module = await compile(await (typeof source === "function" ? source() : source));
    const exports = createGlue();
    await exports({ module_or_path: module });
    if (!suits(exports)) throw new Error("it is one of the package's other modules");
    return { exports, module };
  };
  return (source) => {
    loading ??= load(source ?? usual).catch((cause: unknown) => {
      loading = undefined;
      const reason = source || cause instanceof NetworkError ? String(cause) : `${String(cause)}. ${ADVICE}`;
      throw new PoolingError("wasm", `the WebAssembly module couldn't be loaded: ${reason}`, { cause });
    });
    return loading;
  };
}

async function compile(place: Place): Promise<WebAssembly.Module> {
  // `instanceof` would miss a module from another frame.
  if (Reflect.get(Object(place), Symbol.toStringTag) === "WebAssembly.Module") return place;
  const isAddress = typeof place === "string" || "href" in place || ("url" in place && !("ok" in place));
  const found = isAddress ? await open(place as string | URL) : (place as Response | BufferSource);
  if (!("ok" in found)) return WebAssembly.compile(found);
  if (!found.ok) throw new (found.status < 500 ? Error : NetworkError)(`${found.url} gave the status ${found.status}`);
  // Compiling during the download is allowed only if the server names the type.
  const streams = found.headers.get("content-type") === "application/wasm" && WebAssembly.compileStreaming;
  return streams ? streams(found) : WebAssembly.compile(await found.arrayBuffer());
}

function open(address: string | URL): Promise<Response | BufferSource> {
  const files = (globalThis as ServerRuntime).process?.getBuiltinModule?.("node:fs/promises");
  if (files && String(address).startsWith("file:")) return files.readFile(new URL(address));
  return fetch(address).catch((cause: unknown) => {
    throw String(address).startsWith("http") ? new NetworkError(`the request for ${address} failed`, { cause }) : cause;
  });
}
