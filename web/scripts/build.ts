// Builds the package into dist/, and checks its size.

import { createHash } from "node:crypto";
import { copyFileSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { buildSync } from "esbuild";
import { withBarePanics } from "./panics.js";
import { bind, dependencies, findTools, run, selection } from "./rust.js";

interface Module {
  readonly name: string;
  readonly profile: string;
  readonly feature: string;
  readonly optimise: readonly string[];
  /** The most bytes, gzipped, that a page may fetch to run this module. */
  readonly limit: number;
  readonly env?: Record<string, string>;
}

/** The inner loops are inlined and unrolled in the source. Doing the same to the rest would only add to the size. */
const RESTRAINTS = [
  "inline-threshold=10",
  "inlinehint-threshold=40",
  "unroll-runtime=false",
  "unroll-allow-partial=false",
  "unroll-allow-peeling=false",
];
const CPU_FLAGS = ["-Ctarget-feature=+simd128", ...RESTRAINTS.map((option) => `-Cllvm-args=-${option}`)];

const MODULES: readonly Module[] = [
  { name: "pooling", profile: "web", feature: "gpu", optimise: ["-Oz"], limit: 285_000 },
  {
    name: "pooling_cpu",
    profile: "web-cpu",
    feature: "cpu",
    optimise: ["-O3"],
    limit: 620_000,
    env: { CARGO_TARGET_WASM32_UNKNOWN_UNKNOWN_RUSTFLAGS: CPU_FLAGS.join(" ") },
  },
];

const tools = await findTools();

async function buildModule({ name, profile, feature, optimise, env }: Module): Promise<void> {
  if (dependencies(feature).includes("wgpu")) {
    throw new Error("wgpu is in the WebAssembly build; the package's only GPU runtime is its TypeScript");
  }
  await run("cargo", ["build", ...selection(feature), "--profile", profile], env);
  const compiled = join(tools.built, profile, "wgpu_pooling_web.wasm");
  const options = [...optimise, "--zero-filled-memory", "--strip-debug", "--strip-producers"];

  // Binding and optimising are slow, so their results stay beside cargo's, with a hash of what they came from.
  const kept = join(tools.built, profile, "package");
  const [module, stamp] = [join(kept, `${name}_bg.wasm`), join(kept, "sha256")];
  const hash = createHash("sha256")
    .update(readFileSync(compiled))
    .update(readFileSync("node_modules/binaryen/package.json"))
    .update(readFileSync("scripts/panics.ts"))
    .update(JSON.stringify([name, tools.wasmBindgen, options]))
    .digest("hex");
  if (!existsSync(stamp) || readFileSync(stamp, "utf8") !== hash) {
    rmSync(kept, { recursive: true, force: true });
    await bind(tools, compiled, kept, name);
    writeFileSync(module, withBarePanics(readFileSync(module)));
    await run("node", ["node_modules/binaryen/bin/wasm-opt", ...options, module, "-o", module]);
    writeFileSync(stamp, hash);
  }
  for (const file of [`${name}.js`, `${name}.d.ts`]) copyFileSync(join(kept, file), join("wasm-out", file));
  copyFileSync(module, join("dist", `${name}_bg.wasm`));
}

for (const folder of ["dist", "wasm-out"]) {
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder);
}
// Each module's link-time optimisation keeps only one core busy.
await Promise.all(MODULES.map(buildModule));
const script = { bundle: true, minify: true, target: "es2022" } as const;
const worker = buildSync({ ...script, entryPoints: ["src/cpu/worker.ts"], write: false, logLevel: "error" });
const define = { WORKER_SCRIPT: JSON.stringify(worker.outputFiles[0]?.text) };
buildSync({ ...script, format: "esm", entryPoints: ["src/index.ts"], outfile: "dist/index.js", define });

// The inline entry isn't bundled, so that it and the usual one are the same instance of the package.
buildSync({ format: "esm", entryPoints: ["src/inline/index.ts"], outdir: "dist/inline" });
const inlined = { main: "dist/pooling_bg.wasm", cpu: "dist/pooling_cpu_bg.wasm" };
buildSync({ ...script, format: "esm", entryPoints: inlined, outdir: "dist/inline", loader: { ".wasm": "binary" } });

const declarations = ["--noEmit", "false", "--declaration", "--emitDeclarationOnly", "--outDir", "dist"];
await run("node", ["node_modules/typescript/bin/tsc", ...declarations]);
// TypeScript has WebGPU's types from version 6. package.json sends earlier versions here.
for (const folder of ["dist", "dist/inline"]) {
  writeFileSync(
    join(folder, "typescript5.d.ts"),
    '/// <reference types="@webgpu/types" />\nexport * from "./index.js";\n',
  );
}
for (const licence of ["LICENSE-MIT", "LICENSE-APACHE"]) copyFileSync(join("..", licence), join("dist", licence));

const gzipped = (file: string): number => gzipSync(readFileSync(join("dist", file)), { level: 9 }).length;
const text = gzipped("index.js");
for (const { name, feature, limit } of MODULES) {
  const wasm = gzipped(`${name}_bg.wasm`);
  const page = `A page on the ${feature.toUpperCase()} fetches ${wasm + text} bytes, gzipped`;
  console.error(`${page}: ${wasm} of WebAssembly and ${text} of JavaScript.`);
  if (wasm + text > limit) throw new Error(`${page}, which is over its limit of ${limit}`);
}
