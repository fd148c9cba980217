// Compiles the Rust in this folder to WebAssembly, and installs the tools that are missing.

import { execFileSync, spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const TARGET = "wasm32-unknown-unknown";
const cwd = fileURLToPath(new URL("..", import.meta.url));

/** Runs a program in the package's folder, and fails if it does. */
export function run(program: string, args: readonly string[], env: Record<string, string> = {}): Promise<void> {
  return new Promise((resolve, reject) => {
    spawn(program, args, { cwd, stdio: "inherit", env: { ...process.env, ...env } })
      .on("error", reject)
      .on("close", (status) => (status === 0 ? resolve() : reject(new Error(`${program} ${args.join(" ")} failed`))));
  });
}

function output(program: string, args: readonly string[]): string {
  return execFileSync(program, args, { cwd, encoding: "utf8", maxBuffer: 1 << 28 }).trim();
}

export interface Tools {
  /** The path of wasm-bindgen's command, which includes its version. */
  readonly wasmBindgen: string;
  /** The folder that holds a folder of WebAssembly for each of cargo's profiles. */
  readonly built: string;
}

export async function findTools(): Promise<Tools> {
  if (!existsSync(output("rustc", ["--print", "target-libdir", "--target", TARGET]))) {
    console.error(`Installing Rust's ${TARGET} target.`);
    await run("rustup", ["target", "add", TARGET]);
  }
  // wasm-bindgen's command must be of exactly the version that the crate links.
  const version = output("cargo", ["pkgid", "wasm-bindgen"]).split("@").at(-1) ?? "";
  const root = join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "wgpu-pooling", `wasm-bindgen-${version}`);
  if (!existsSync(join(root, "bin"))) {
    console.error(`Installing wasm-bindgen ${version} in ${root}.`);
    // It runs for a second or two, so optimising it would take longer than it saves.
    const quickly = { CARGO_PROFILE_RELEASE_OPT_LEVEL: "0" };
    const which = ["wasm-bindgen-cli", "--version", version, "--bin", "wasm-bindgen"];
    await run("cargo", ["install", ...which, "--root", root], quickly);
  }
  const metadata = JSON.parse(output("cargo", ["metadata", "--no-deps", "--format-version", "1"])) as {
    target_directory: string;
  };
  return { wasmBindgen: join(root, "bin", "wasm-bindgen"), built: join(metadata.target_directory, TARGET) };
}

/** Cargo's arguments for this folder's crate with one feature. */
export function selection(feature: string): string[] {
  const crate = ["--package", "wgpu-pooling-web", "--no-default-features", "--features", feature];
  return ["--locked", ...crate, "--target", TARGET];
}

/** The names of the crates that a build with this feature links. */
export function dependencies(feature: string): string[] {
  const tree = output("cargo", ["tree", ...selection(feature), "--edges", "normal", "--prefix", "none"]);
  return tree.split("\n").map((line) => line.split(" ")[0] ?? "");
}

/** Writes `<name>.js`, its types and `<name>_bg.wasm` into `folder`. */
export function bind(tools: Tools, module: string, folder: string, name: string, target = "web"): Promise<void> {
  return run(tools.wasmBindgen, [module, "--target", target, "--out-dir", folder, "--out-name", name]);
}
