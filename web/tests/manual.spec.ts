// The JavaScript in the manual runs as it is written.

import { expect } from "@playwright/test";
import { transformSync } from "esbuild";
import { examplesIn } from "./examples.js";
import { test } from "./support.js";

for (const file of ["../README.md", "../docs/web.md", "README.md"]) {
  test(`the examples in ${file} run`, async ({ plain, baseURL }) => {
    // The one that needs another library runs in package.spec.ts.
    const examples = examplesIn(file).filter((code) => !code.includes("@tensorflow"));
    expect(examples.length).toBeGreaterThan(0);
    for (const example of examples) {
      const { code } = transformSync(example, { loader: "ts" });
      const module = code.replace(/"wgpu-pooling(.*?)"/, `"${baseURL}/dist$1/index.js"`);
      await plain.evaluate(
        (text) => import(URL.createObjectURL(new Blob([text], { type: "text/javascript" }))),
        module,
      );
    }
  });
}
