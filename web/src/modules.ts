// Which WebAssembly module is fetched, and when. One kind plans for the GPU, and the other has the CPU back end too.
// Each kind has a light module for what most pages do, and a whole one for the first call that needs more.

import { PoolingError } from "./error.js";
import { type Loaded, loader, type WasmSource } from "./loading.js";

// Bundlers look for exactly this form of address, and copy the file that it names.
const MAIN = {
  light: loader(() => new URL("pooling_light.wasm", import.meta.url)),
  whole: loader(
    () => new URL("pooling_bg.wasm", import.meta.url),
    (module) => module.isWhole(),
  ),
};
const CPU = {
  light: loader(() => new URL("pooling_cpu_light.wasm", import.meta.url)),
  whole: loader(
    () => new URL("pooling_cpu_bg.wasm", import.meta.url),
    (module) => module.isWhole() && module.hasCpu(),
  ),
};

let main: Loaded | undefined;
let cpu: Loaded | undefined;

/** A module of one kind, where `known` is the best so far. A caller's own source is of a whole one. */
async function atLeastLight({ light, whole }: typeof MAIN, known?: Loaded, source?: WasmSource): Promise<Loaded> {
  if (known?.isWhole) return known;
  // With a module here already, a bad source matters only to a call that needs it.
  if (source) return known ? whole(source).catch(() => known) : whole(source);
  // A site may have copied only the whole modules.
  return known ?? light().catch(() => whole());
}

/** Whole modules replace light ones, and the CPU's serve as main ones too. */
function better(known: Loaded | undefined, next: Loaded): Loaded {
  return known && (known.isWhole || !next.isWhole) ? known : next;
}

/**
 * Loads the main module, once. `createPooler` loads what it needs, so this is only for using the rest of the package
 * without a pooler. By default it comes from beside this file. `source` stands for `pooling_bg.wasm`.
 */
export async function init(source?: WasmSource): Promise<void> {
  const loaded = await atLeastLight(MAIN, main, source);
  main = better(main, loaded);
}

/** @internal */
export async function initWhole(source?: WasmSource): Promise<Loaded> {
  if (main?.isWhole) return main;
  main = await MAIN.whole(source);
  return main;
}

/** @internal */
export async function initCpu(source?: WasmSource, whole = false): Promise<Loaded> {
  const loaded = await (whole ? CPU.whole(source) : atLeastLight(CPU, cpu, source));
  [main, cpu] = [better(main, loaded), better(cpu, loaded)];
  return cpu;
}

/** @internal The best module that has been loaded. */
export function current(kind: "main" | "cpu" = "main"): Loaded {
  const loaded = kind === "cpu" ? cpu : main;
  if (loaded) return loaded;
  throw new PoolingError("wasm", "the WebAssembly module isn't loaded; await init() or createPooler() first");
}
