// The JavaScript in the manual runs as it is written.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "@playwright/test";
import { test, WEB } from "./support.js";

for (const file of ["../README.md", "../docs/web.md", "README.md"]) {
  test(`the examples in ${file} run`, async ({ plain, baseURL }) => {
    const examples = [...readFileSync(join(WEB, file), "utf8").matchAll(/```js\n(.*?)```/gs)].map(([, code]) => code);
    expect(examples.length).toBeGreaterThan(0);
    for (const code of examples) {
      const module = code.replace('"wgpu-pooling"', `"${baseURL}/dist/index.js"`);
      await plain.evaluate(
        (text) => import(URL.createObjectURL(new Blob([text], { type: "text/javascript" }))),
        module,
      );
    }
  });
}
