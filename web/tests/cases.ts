// Finds the repository's conformance cases, and those under the folders that POOLING_CASES names, and runs them in a page.

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { WEB } from "./support.js";

export const folders = [{ title: "tests/cases", folder: join(WEB, "../tests/cases"), recursive: false }];
for (const folder of process.env.POOLING_CASES?.split(":") ?? []) {
  if (folder) folders.push({ title: basename(folder), folder, recursive: true });
}

/** Those of the files that a back end can run. */
export const runnableOn = (backend, files) => files.filter(({ name }) => backend !== "gpu" || !/cpu-only/.test(name));

/** The name and the lines of each case file in a folder. */
export function filesIn(folder, recursive) {
  const names = existsSync(folder) ? readdirSync(folder, { recursive }) : [];
  const linesOf = (name) => readFileSync(join(folder, name), "utf8").split("\n");
  return names
    .filter((name) => name.endsWith(".jsonl"))
    .sort()
    .map((name) => ({ name, lines: linesOf(name).filter((line) => line.trim() !== "") }));
}

/** Runs in the page, and gives the back end and each failure. */
export async function check({ lines, backend }) {
  const pooler = await pooling.createPooler({ backend });
  const arrays = {
    f32: Float32Array,
    f16: Float16Array,
    bf16: Uint16Array,
    u8: Uint8Array,
    i8: Int8Array,
    u16: Uint16Array,
    i16: Int16Array,
    u32: Uint32Array,
    i32: Int32Array,
    f64: Float64Array,
    u64: BigUint64Array,
    i64: BigInt64Array,
  };
  const decode = (tensor) =>
    tensor && { ...tensor, data: new arrays[tensor.dtype](Uint8Array.fromBase64(tensor.data).buffer) };
  const numbers = ({ dtype, data }) =>
    dtype === "bf16" ? new Float32Array(Uint32Array.from(data, (bits) => bits << 16).buffer) : data;

  const problem = async ({ call, op, error, tolerance, ...tensors }) => {
    const [input, gradient, indices, output, weights] = ["input", "gradient", "indices", "output", "weights"].map(
      (key) => decode(tensors[key]),
    );
    const run = {
      pool: () => pooler.run(op, { ...input, weights }),
      backward: () => pooler.backward(op, gradient, { input: { ...input, weights } }),
      unpool: () => pooler.unpool(op, input, indices.data, output.shape),
    }[call];
    if (error) {
      const refusal = await run().then(
        () => "",
        (thrown) => thrown.message,
      );
      return refusal.toLowerCase().includes(error.toLowerCase()) ? undefined : `"${refusal}" lacks "${error}"`;
    }
    const result = await run();
    const describe = ({ dtype, shape, data }) => `${dtype} [${shape}] in ${data.length} of ${data.constructor.name}`;
    if (describe(result) !== describe(output)) return `${describe(result)}, not ${describe(output)}`;
    const [got, want] = [numbers(result), numbers(output)];
    const close = (a, b) =>
      a === b ||
      Object.is(a, b) ||
      (Number.isFinite(b) && Math.abs(a - b) <= tolerance.abs + tolerance.rel * Math.abs(b));
    const wrong = want.findIndex((value, at) => !close(got[at], value));
    if (wrong >= 0) return `element ${wrong} is ${got[wrong]}, not ${want[wrong]}`;
    return call === "pool" && indices && `${result.indices}` !== `${indices.data}` ? "the indices differ" : undefined;
  };

  const failures = [];
  for (const entry of lines.map((line) => JSON.parse(line))) {
    const found = await problem(entry).catch(String);
    if (found) failures.push(`${entry.name}: ${found}`);
  }
  return { backend: pooler.backend, failures };
}
