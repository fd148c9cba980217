// The packed tarball outside a browser.

import { expect } from "@playwright/test";
import { examplesIn } from "./examples.js";
import { test } from "./project.js";
import { slow } from "./support.js";

const [README] = examplesIn("README.md");

const FROM_BYTES = `import { readFileSync } from "node:fs";
import { createPooler } from "wgpu-pooling";

const [wasm, cpuWasm] = ["pooling_bg", "pooling_cpu_bg"].map((name) => readFileSync("node_modules/wgpu-pooling/dist/" + name + ".wasm"));
const pooler = await createPooler({ wasm, cpuWasm });
const large = { data: new Uint8Array(1 << 20).fill(3), shape: [1, 1, 1 << 20] };
const { data } = await pooler.run({ reduce: "max", window: "global" }, large);
console.log(pooler.backend, String(data), await createPooler({ backend: "gpu" }).catch(({ code }) => code));`;

async function expectToRun(project, runtime) {
  const readme = `${README}console.log(String(data), String(indices));`;
  const inline = readme.replace('"wgpu-pooling"', '"wgpu-pooling/inline"');
  project.write({ "readme.js": readme, "inline.js": inline, "bytes.js": FROM_BYTES });
  expect(await project.run(`${runtime} readme.js`)).toBe("9,8 1,6");
  expect(await project.run(`${runtime} inline.js`)).toBe("9,8 1,6");
  expect(await project.run(`${runtime} bytes.js`)).toBe("cpu 3 noAdapter");
}

test("Node.js runs the README with no options, and takes the modules' bytes", async ({ project }) => {
  await project.install();
  await expectToRun(project, "node");
});

slow(test)("so does Bun", async ({ project }) => {
  // Its makers' package for one platform needs no install script.
  const bun = `@oven/bun-${process.platform}-${process.arch.replace("arm64", "aarch64")}`;
  await project.install(bun);
  await expectToRun(project, `node_modules/${bun}/bin/bun`);
});

slow(test)("Vitest runs the README, with and without a DOM", async ({ project }) => {
  const check = 'import { expect, test } from "vitest";\ntest("it pools", () => expect([...data]).toEqual([9, 8]));';
  project.write({ "readme.test.js": README + check });
  await project.install("vitest@3", "jsdom@26");
  for (const environment of ["node", "jsdom"]) {
    expect(await project.run(`npx vitest run --environment ${environment}`)).toContain("1 passed");
  }
});

const ON_DAWN = `import { create } from "webgpu";
import { createPooler, Job } from "wgpu-pooling";

Object.defineProperty(globalThis, "navigator", { value: { gpu: create([]) } });
const pooler = await createPooler({ backend: "gpu" });
const [op, { gpu }] = [{ reduce: "max", window: 2 }, pooler];
const host = { data: new Float32Array([1, 9, 2, 4]), shape: [1, 1, 4] };
const input = gpu.upload(host);
const resident = await gpu.run(Job.forward(op, input), { input: input.buffer }).output.read();
const texture = gpu.createTexture({ format: "r32float", width: 2, height: 2 });
gpu.device.queue.writeTexture({ texture }, host.data, { bytesPerRow: 8 }, [2, 2]);
const texels = await gpu.run(Job.fromTexture(op, texture), { input: texture }).output.read();
console.log(pooler.backend, ...[await pooler.run(op, host), resident, texels].map(({ data }) => String(data)));
pooler.dispose();
process.exit();`;

slow(test)("Node.js pools on Dawn's WebGPU, with none of its classes as globals", async ({ project }) => {
  project.write({ "dawn.js": ON_DAWN });
  await project.install("webgpu");
  // Dawn doesn't accept lavapipe.
  const env = { VK_ICD_FILENAMES: "/usr/lib/chromium/vk_swiftshader_icd.json" };
  expect(await project.run("node dawn.js", env)).toBe("gpu 9,4 9,4 9");
});
