// The JavaScript in the manual runs as it is written.

import { expect } from "@playwright/test";
import { transformSync } from "esbuild";
import { examplesIn } from "./examples.js";
import { test } from "./support.js";

for (const file of ["../README.md", "../docs/web.md", "README.md"]) {
  test(`the examples in ${file} run`, async ({ plain, baseURL }) => {
    // Those that need another library run in package.spec.ts.
    const examples = examplesIn(file).filter((code) => !/@tensorflow|onnxruntime/.test(code));
    expect(examples.length).toBeGreaterThan(0);
    for (const example of examples) {
      const { code } = transformSync(example, { loader: "ts" });
      const module = code.replace(/"wgpu-pooling(.*?)"/, `"${baseURL}/dist$1/index.js"`);
      // One that draws frames never ends.
      await plain.reload();
      await plain.evaluate(
        (text) => import(URL.createObjectURL(new Blob([text], { type: "text/javascript" }))),
        module,
      );
    }
  });
}

test("the recipes for a video's mask and for key points are each under 20 lines", () => {
  const recipes = examplesIn("../docs/web.md").filter((code) => /withPaintedRange|subpixel/.test(code));
  expect(recipes.map((code) => code.trim().split("\n").length < 20)).toEqual([true, true]);
});
