// The package with its WebAssembly inside scripts, for bundlers that don't copy the files that a script names.

import * as pooling from "../index.js";

export * from "../index.js";

const wasm = async (): Promise<BufferSource> => (await import("./main.js")).default;
const cpuWasm = async (): Promise<BufferSource> => (await import("./cpu.js")).default;

/** The package's `init`, which here needs no file. */
export const init: typeof pooling.init = (source) => pooling.init(source ?? wasm);

/** The package's `createPooler`, which here needs no file. */
export const createPooler = ((options: pooling.PoolerOptions = {}) =>
  pooling.createPooler({
    ...options,
    wasm: options.wasm ?? wasm,
    cpuWasm: options.cpuWasm ?? cpuWasm,
  })) as typeof pooling.createPooler;
