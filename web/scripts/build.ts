// Builds the package into dist/, installing the Rust tools that are missing, and checks its size.

import { execFileSync } from "node:child_process";
import { copyFileSync, existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { buildSync } from "esbuild";

const TARGET = "wasm32-unknown-unknown";
const MOST_GZIPPED_BYTES = 250_000;

function run(program: string, args: string[], env: Record<string, string> = {}): void {
  execFileSync(program, args, { stdio: "inherit", env: { ...process.env, ...env } });
}

function output(program: string, args: string[]): string {
  return execFileSync(program, args, { encoding: "utf8", maxBuffer: 1 << 28 });
}

/** wasm-bindgen's command must be of exactly the version that the crate links. */
function wasmBindgen(): string {
  const version = output("cargo", ["pkgid", "wasm-bindgen"]).trim().split("@").at(-1) ?? "";
  const root = join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "wgpu-pooling", `wasm-bindgen-${version}`);
  if (!existsSync(join(root, "bin"))) {
    console.error(`Installing wasm-bindgen ${version} in ${root}.`);
    // It runs for a second or two, so optimising it would take longer than it saves.
    const quickly = { CARGO_PROFILE_RELEASE_OPT_LEVEL: "0" };
    run(
      "cargo",
      ["install", "wasm-bindgen-cli", "--version", version, "--bin", "wasm-bindgen", "--root", root],
      quickly,
    );
  }
  return join(root, "bin", "wasm-bindgen");
}

function buildModule(
  name: string,
  profile: string,
  feature: string,
  optimise: string,
  env: Record<string, string>,
): void {
  const selection = [
    "--locked",
    "--package",
    "wgpu-pooling-web",
    "--no-default-features",
    "--features",
    feature,
    "--target",
    TARGET,
  ];
  if (/^naga /m.test(output("cargo", ["tree", ...selection, "--edges", "normal", "--prefix", "none"]))) {
    throw new Error("naga is in the WebAssembly build; a browser has its own shader compiler");
  }
  run("cargo", ["build", ...selection, "--profile", profile], env);
  const metadata = JSON.parse(output("cargo", ["metadata", "--no-deps", "--format-version", "1"])) as {
    target_directory: string;
  };
  const built = join(metadata.target_directory, TARGET, profile, "wgpu_pooling_web.wasm");
  run(wasmBindgen(), [built, "--target", "web", "--out-dir", "wasm-out", "--out-name", name]);
  const file = `${name}_bg.wasm`;
  run("node", [
    "node_modules/binaryen/bin/wasm-opt",
    optimise,
    "--strip-debug",
    "--strip-producers",
    ...(optimise === "-Oz" ? ["--converge"] : []),
    join("wasm-out", file),
    "-o",
    join("dist", file),
  ]);
}

if (!existsSync(output("rustc", ["--print", "target-libdir", "--target", TARGET]).trim())) {
  console.error(`Installing Rust's ${TARGET} target.`);
  run("rustup", ["target", "add", TARGET]);
}
rmSync("dist", { recursive: true, force: true });
mkdirSync("dist");
buildModule("pooling", "web", "gpu", "-Oz", {});
buildModule("pooling_cpu", "web-cpu", "cpu", "-O3", {
  CARGO_TARGET_WASM32_UNKNOWN_UNKNOWN_RUSTFLAGS: "-Ctarget-feature=+simd128",
});
buildSync({
  entryPoints: ["src/index.ts"],
  bundle: true,
  minify: true,

  format: "esm",
  target: "es2022",
  outfile: "dist/index.js",
});
run("node", [
  "node_modules/typescript/bin/tsc",
  "--noEmit",
  "false",
  "--declaration",
  "--emitDeclarationOnly",
  "--outDir",
  "dist",
]);
for (const licence of ["LICENSE-MIT", "LICENSE-APACHE"]) copyFileSync(join("..", licence), join("dist", licence));

const gzipped = (file: string): number => gzipSync(readFileSync(join("dist", file)), { level: 9 }).length;
const [wasm, script] = [gzipped("pooling_bg.wasm"), gzipped("index.js")];
console.error(`Gzipped: ${wasm} bytes of WebAssembly and ${script} of JavaScript, ${wasm + script} in all.`);
console.error(`The CPU back end, which is fetched only where it is needed, is ${gzipped("pooling_cpu_bg.wasm")} more.`);
if (wasm + script > MOST_GZIPPED_BYTES) throw new Error(`the package is over its limit of ${MOST_GZIPPED_BYTES} bytes`);
