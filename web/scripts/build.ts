// Builds the package into dist/, and checks its size. With --dev it builds sooner, for tests, and isn't made small.

import { copyFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { buildSync } from "esbuild";
import { type Built, buildModule, MODULES, withSection, writeGlue } from "./modules.js";
import { findTools, run } from "./rust.js";

const tools = await findTools();
const testing = process.argv.includes("--dev");
const builds: Promise<Built>[] = [];
for (const module of MODULES) {
  // Link-time optimisation keeps only one core busy. Without it, the modules take turns in one folder.
  if (testing) await builds.at(-1);
  builds.push(buildModule(tools, module, testing));
}
const built = await Promise.all(builds);
for (const folder of ["dist", "wasm-out"]) {
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder);
}
writeGlue("wasm-out", built);

const script = { bundle: true, minify: true, target: "es2022" } as const;
const [worker] = buildSync({ ...script, entryPoints: ["src/cpu/worker.ts"], write: false }).outputFiles;
for (const [number, { file, feature }] of MODULES.entries()) {
  const { bytes } = built[number] as Built;
  writeFileSync(
    join("dist", file),
    feature !== "gpu" && worker ? withSection(bytes, "worker.js", worker.contents) : bytes,
  );
}
buildSync({ ...script, format: "esm", entryPoints: ["src/index.ts"], outfile: "dist/index.js" });
const define = { VERSION: JSON.stringify(JSON.parse(readFileSync("package.json", "utf8")).version) };
buildSync({
  ...script,
  format: "esm",
  define,
  entryPoints: ["src/runtime/index.ts"],
  outfile: "dist/runtime/index.js",
});

// The inline entry isn't bundled, so that it and the usual one are the same instance of the package.
buildSync({ format: "esm", entryPoints: ["src/inline/index.ts"], outdir: "dist/inline" });
const inlined = { main: "dist/pooling_bg.wasm", cpu: "dist/pooling_cpu_bg.wasm" };
buildSync({ ...script, format: "esm", entryPoints: inlined, outdir: "dist/inline", loader: { ".wasm": "binary" } });

const declarations = ["--noEmit", "false", "--declaration", "--emitDeclarationOnly", "--outDir", "dist"];
await run("node", ["node_modules/typescript/bin/tsc", ...declarations]);
// TypeScript has WebGPU's types from version 6. package.json sends earlier versions here.
for (const folder of ["dist", "dist/inline", "dist/runtime"]) {
  writeFileSync(
    join(folder, "typescript5.d.ts"),
    '/// <reference types="@webgpu/types" />\nexport * from "./index.js";\n',
  );
}
for (const licence of ["LICENSE-MIT", "LICENSE-APACHE"]) copyFileSync(join("..", licence), join("dist", licence));

const gzipped = (file: string): number => gzipSync(readFileSync(join("dist", file)), { level: 9 }).length;
if (!testing)
  console.error(`Gzipped, index.js has ${gzipped("index.js")} bytes, and the runtime ${gzipped("runtime/index.js")}.`);
for (const { file, limit = Infinity } of testing ? [] : MODULES) {
  const total = gzipped("index.js") + gzipped(file);
  console.error(`With ${file}, a page fetches ${total}.`);
  if (total > limit) throw new Error(`with ${file}, a page is over its limit of ${limit} bytes`);
}
