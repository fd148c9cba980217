// The crate itself, in a page, through wgpu. The package doesn't use wgpu, so no other test covers this.

import { join } from "node:path";
import { expect } from "@playwright/test";
import { bind, findTools, run, selection } from "../scripts/rust.js";
import { slow, test, WEB } from "./support.js";

const NAME = "rust_in_a_page";

slow(test)("a Rust program pools through wgpu in a page, whole and in slabs", async ({ plain }) => {
  test.slow();
  const tools = await findTools();
  await run("cargo", ["build", ...selection("wgpu"), "--profile", "web", "--example", NAME]);
  await bind(tools, join(tools.built, "web", "examples", `${NAME}.wasm`), join(WEB, "wasm-out"), NAME);

  const repeated = (values) => Array.from({ length: 250 }, () => values).flat();
  for (const budget of [1 << 30, 4096]) {
    const answers = await plain.evaluate(
      async ([name, values, budget]) => {
        const module = await import(`/wasm-out/${name}.js`);
        await module.default();
        return JSON.parse(await module.pool(new Float32Array(values), budget));
      },
      [NAME, repeated([1, 9, 4, 2]), budget],
    );
    expect(answers).toEqual({
      device: expect.stringContaining("webgpu"),
      values: repeated([9, 4]),
      indices: Array.from({ length: 500 }, (_, at) => 2 * at + 1 - (at % 2)),
      gradient: repeated([0, 9, 4, 0]),
    });
  }
});
