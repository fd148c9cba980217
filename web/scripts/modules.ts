// Builds the three WebAssembly modules, and the one script through which the package calls any of them.

import { createHash } from "node:crypto";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { bind, dependencies, run, selection, type Tools } from "./rust.js";

export interface Module {
  readonly file: string;
  readonly feature: "gpu" | "cpu-everyday" | "cpu";
  /** Each has a profile of its own, so that they can be built side by side. */
  readonly profile: string;
  /** The most bytes, gzipped, that a page may fetch to run it. */
  readonly limit?: number;
}

export const MODULES: readonly Module[] = [
  { file: "pooling_cpu_bg.wasm", feature: "cpu", profile: "web-cpu" },
  { file: "pooling_cpu_light.wasm", feature: "cpu-everyday", profile: "web-cpu-everyday", limit: 585_000 },
  { file: "pooling_bg.wasm", feature: "gpu", profile: "web", limit: 375_000 },
];

const SIMD = "-Ctarget-feature=+simd128";
const llvm = (...options: string[]): string[] => options.map((option) => `-Cllvm-args=-${option}`);

// The planner moves many structures, and each move is shorter as one instruction than as loads and stores.
const SHORT_MOVES = llvm("max-store-memcpy=1", "max-store-memmove=1");

const SETTINGS = {
  gpu: {
    flags: [...SHORT_MOVES, ...llvm("disable-lsr", "enable-pre=false", "enable-load-pre=false")],
    optimise: [
      "--low-memory-unused",
      "-Oz",
      "--flatten",
      "--rereloop",
      "-Oz",
      "-Oz",
      "--skip-pass=inlining-optimizing",
    ],
  },
  cpu: {
    // The inner loops are inlined and unrolled in the source. Doing the same to the rest would only add to the size.
    flags: [
      SIMD,
      ...llvm("inline-threshold=10", "inlinehint-threshold=40"),
      ...llvm("unroll-runtime=false", "unroll-allow-partial=false", "unroll-allow-peeling=false"),
      ...SHORT_MOVES,
    ],
    optimise: ["-O3"],
  },
};

/** A module's bytes, and wasm-bindgen's script and types for it. */
export interface Built {
  readonly bytes: Buffer;
  readonly script: string;
  readonly types: string;
}

/** For `testing`, it is compiled in steps that can be reused, and isn't made small. */
export async function buildModule(tools: Tools, module: Module, testing: boolean): Promise<Built> {
  const { feature } = module;
  if (dependencies(feature).includes("wgpu")) {
    throw new Error("wgpu is in the WebAssembly build; the package's only GPU runtime is its TypeScript");
  }
  const { flags, optimise } = SETTINGS[feature === "gpu" ? "gpu" : "cpu"];
  const profile = testing ? "web-dev" : module.profile;
  await run("cargo", ["build", ...selection(feature), "--profile", profile], {
    CARGO_TARGET_WASM32_UNKNOWN_UNKNOWN_RUSTFLAGS: testing ? SIMD : flags.join(" "),
  });
  const compiled = join(tools.built, profile, "wgpu_pooling_web.wasm");
  // Functions with like names have like code, which compresses better side by side.
  const options = [
    ...optimise,
    "--reorder-functions-by-name",
    "--zero-filled-memory",
    "--strip-debug",
    "--strip-producers",
  ];

  // Binding and optimising are slow, so their results stay beside cargo's, with a hash of what they came from.
  const kept = join(tools.built, profile, `package-${feature}`);
  const [bound, stamp] = [join(kept, "glue_bg.wasm"), join(kept, "sha256")];
  const hash = createHash("sha256")
    .update(readFileSync(compiled))
    .update(readFileSync("node_modules/binaryen/package.json"))
    .update(JSON.stringify([tools.wasmBindgen, options]))
    .digest("hex");
  if (!existsSync(stamp) || readFileSync(stamp, "utf8") !== hash) {
    rmSync(kept, { recursive: true, force: true });
    await bind(tools, compiled, kept, "glue", "no-modules");
    if (!testing) await run("node", ["node_modules/binaryen/bin/wasm-opt", ...options, bound, "-o", bound]);
    writeFileSync(stamp, hash);
  }
  const text = (file: string): string => readFileSync(join(kept, file), "utf8");
  return { bytes: readFileSync(bound), script: text("glue.js"), types: text("glue.d.ts") };
}

/** wasm-bindgen's script holds one instance of a module. Inside a function, it can hold each of several. */
export function writeGlue(folder: string, built: readonly Built[]): void {
  const { script, types } = built[0] as Built;
  if (built.some((other) => other.script !== script)) throw new Error("the modules can't share wasm-bindgen's script");
  writeFileSync(
    join(folder, "glue.js"),
    `export default function createGlue() {\n${script}\nreturn wasm_bindgen;\n}\n`,
  );
  const exported = [
    "export type { wasm_bindgen as Glue };",
    "export default function createGlue(): typeof wasm_bindgen & { initSync(options: { module: WebAssembly.Module }): void };",
  ];
  writeFileSync(join(folder, "glue.d.ts"), [types, ...exported].join("\n"));
}

/** Appends a custom section, which `WebAssembly.Module.customSections` gives back by its name. */
export function withSection(module: Uint8Array, name: string, contents: Uint8Array): Buffer {
  const section = Buffer.concat([Buffer.of(name.length), Buffer.from(name), contents]);
  const length = [0, 7, 14].map((shift) => ((section.length >> shift) & 127) | (shift < 14 ? 128 : 0));
  return Buffer.concat([module, Buffer.of(0, ...length), section]);
}
