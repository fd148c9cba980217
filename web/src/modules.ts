// Which WebAssembly module is fetched, and when. The main one plans for the GPU. The CPU's two can do that too: the
// light one has the everyday part of the CPU back end, and the whole one is for the first call that needs more.

import { PoolingError } from "./error.js";
import { type Loaded, loader, type WasmSource } from "./loading.js";

// Bundlers look for exactly this form of address, and copy the file that it names.
const loadMain = loader(() => new URL("pooling_bg.wasm", import.meta.url));
const loadLight = loader(() => new URL("pooling_cpu_light.wasm", import.meta.url));
const loadWhole = loader(
  () => new URL("pooling_cpu_bg.wasm", import.meta.url),
  (module) => module.hasWholeCpu(),
);

let main: Loaded | undefined;
let light: Loaded | undefined;
let whole: Loaded | undefined;

/**
 * Loads the main module, once. `createPooler` loads what it needs, so this is only for using the rest of the package
 * without a pooler. By default it comes from beside this file. `source` stands for `pooling_bg.wasm`.
 */
export async function init(source?: WasmSource): Promise<void> {
  if (!(main ?? light ?? whole)) main = await loadMain(source);
}

/** @internal A caller's own `source` is of the whole module. */
export async function initCpu(source?: WasmSource, needsWhole = false): Promise<Loaded> {
  if (source || needsWhole) whole = await loadWhole(source);
  else if (!whole) light = await loadLight();
  return current();
}

/** @internal The module that has the most, of those that have been loaded. */
export function current(): Loaded {
  const loaded = whole ?? light ?? main;
  if (loaded) return loaded;
  throw new PoolingError("wasm", "the WebAssembly module isn't loaded; await init() or createPooler() first");
}
