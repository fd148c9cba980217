// Prebuilt programs, which a page runs with no WebAssembly.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect } from "@playwright/test";
import { transformSync } from "esbuild";
import { examplesIn } from "./examples.js";
import { test, WEB } from "./support.js";

test("the manual's page opens and feathers a mask in 20 kB, with a program that Node built", async ({
  page,
  baseURL,
}) => {
  const [build, use] = examplesIn("../docs/prebuilt.md").map(
    (code) => transformSync(code, { loader: "ts", minify: true }).code,
  );
  let program = "";
  globalThis.saved = (_, text) => (program = text);
  const inNode = build
    .replace(/import\{writeFileSync as (\w+)\}from"node:fs";/, "const $1=saved;")
    .replace('"wgpu-pooling"', JSON.stringify(new URL("../dist/index.js", import.meta.url)));
  await import(`data:text/javascript,${encodeURIComponent(inNode)}`);

  const script = use.replace('"wgpu-pooling/runtime"', '"/dist/runtime/index.js"');
  const html = `<!doctype html><link rel="icon" href="data:,"><canvas width="640" height="480"></canvas><script type="module">${script};document.title="done"</script>`;
  await page.route("**/page", (route) => route.fulfill({ contentType: "text/html", body: html }));
  await page.route("**/mask.json", (route) => route.fulfill({ json: JSON.parse(program) }));
  const fetched = [];
  page.on("response", (response) => fetched.push(response));
  await page.goto(`${baseURL}/page`);
  await expect(page).toHaveTitle("done");
  expect(fetched.map((response) => new URL(response.url()).pathname)).toEqual([
    "/page",
    "/dist/runtime/index.js",
    "/mask.json",
  ]);
  const bodies = await Promise.all(fetched.map((response) => response.body()));
  const total = bodies.reduce((sum, body) => sum + gzipSync(body, { level: 9 }).length, 0);
  console.log(`The page fetches ${total} bytes, gzipped.`);
  expect(total).toBeLessThanOrEqual(20_000);
  expect(readFileSync(join(WEB, "dist/runtime/index.js"), "utf8")).not.toMatch(/WebAssembly|\.wasm/);
});

test.describe("beside the whole package", () => {
  test.beforeEach(({ plain }) =>
    plain.evaluate(async () => {
      window.gpu = (await pooling.createPooler({ backend: "gpu" })).gpu;
      window.runtime = new (await import("/dist/runtime/index.js")).Runtime(gpu.device);
      window.stored = (...values) => JSON.parse(JSON.stringify(pooling.prebuild(...values)));
    }),
  );

  test("the runtime gives the same results", async ({ plain }) => {
    const pairs = await plain.evaluate(async () => {
      const { Job } = pooling;
      const input = gpu.upload({
        data: Uint8Array.from({ length: 1600 }, (_, at) => Number(at % 40 > 9 !== (at % 97 === 0))),
        shape: [1, 1, 40, 40],
      });
      const steps = [{ reduce: "open", window: 5, footprint: "disc" }, pooling.asFilter({ reduce: "avg", window: 9 })];
      const mask = Job.chain(steps, input).withOutputTexture("rgba8unorm", "alpha").withPaintedRange(0, 1);
      const jobs = [mask, Job.peaks({ window: 5, limit: 3, subpixel: true }, input)];
      const run = async (prepared) => {
        const { outputTexture, output: info } = prepared.job;
        const output = outputTexture ? gpu.createTexture(outputTexture) : gpu.createTensor(info);
        prepared.bind({ input, output }).submit();
        await runtime.finish();
        const copy = outputTexture && gpu.run(Job.fromTexture({ reduce: "max", window: 1 }, output), { input: output });
        return [...(await (copy?.output ?? output).read()).data];
      };
      const pairs = [];
      for (const job of jobs)
        pairs.push([await run(await runtime.prepareAsync(stored(job))), await run(gpu.prepare(job))]);
      return pairs;
    });
    for (const [got, want] of pairs) {
      expect(got).toEqual(want);
      expect(new Set(got).size).toBeGreaterThan(3);
    }
  });

  test("the runtime gives the same errors", async ({ plain }) => {
    const [got, want] = await plain.evaluate(async () => {
      const job = pooling.Job.forward({ reduce: "max", window: 2 }, { dtype: "f32", shape: [1, 1, 8, 8] });
      const buffer = (size, usage = GPUBufferUsage.STORAGE) => gpu.device.createBuffer({ size, usage });
      const [input, output, texture] = [
        buffer(512),
        buffer(64),
        gpu.createTexture({ format: "r32float", width: 3, height: 4 }),
      ];
      const mistakes = [
        [job, { input }],
        [job, { input: buffer(252), output }],
        [job, { input: { buffer: input, byteOffset: 2 }, output }],
        [job, { input, output: input }],
        [job, { input, output, weights: buffer(64) }],
        [job, { input: buffer(256, GPUBufferUsage.UNIFORM), output }],
        [job, { input: gpu.createTensor({ dtype: "f16", shape: [1, 1, 8, 8] }), output }],
        [job.withOutputTexture("r32float"), { input, output }],
        [job.withOutputTexture("r32float"), { input, output: texture }],
      ];
      const refusal =
        (prepare) =>
        ([job, bindings]) => {
          try {
            return prepare(job).bind(bindings) && "no error";
          } catch ({ name, code, kind, field, message }) {
            return { name, code, kind, field, message };
          }
        };
      return [(job) => runtime.prepare(stored(job)), (job) => gpu.prepare(job)].map((prepare) =>
        mistakes.map(refusal(prepare)),
      );
    });
    expect(got).toEqual(want);
    expect(got).not.toContain("no error");
  });

  test("buffers must lie as they did in the build, and the version must be the runtime's", async ({ plain }) => {
    const seen = await plain.evaluate(async () => {
      const job = pooling.Job.forward({ reduce: "max", window: 2 }, { dtype: "f32", shape: [1, 1, 4] });
      const arena = gpu.upload({ data: Float32Array.from({ length: 80 }, (_, at) => at), shape: [80] });
      const at = (byteOffset) => ({ buffer: arena.buffer, byteOffset });
      const placed = stored(
        job,
        {},
        [
          ["input", 4],
          ["output", 24],
        ].map(([slot, byteOffset]) => ({ slot, buffer: 0, bufferSize: 320, byteOffset })),
      );
      runtime
        .prepare(placed)
        .bind({ input: at(260), output: at(280) })
        .submit();
      const output = gpu.createTensor(job.output);
      const bound = runtime.prepare(stored(job)).bind({ input: at(0), output });
      bound.setBuffer("input", at(256));
      bound.submit();
      const mistakes = [
        () => bound.setBuffer("input", at(4)),
        () => runtime.prepare(placed).bind({ input: at(4), output }),
        () => runtime.prepare(stored(job)).bind({ input: at(0), output: at(256) }),
        () => runtime.prepare({ ...stored(job), wgpuPooling: "0.1.9" }),
        () => runtime.prepare(job),
      ];
      return [
        `${(await arena.read()).data.slice(69, 73)}`,
        `${(await output.read()).data}`,
        ...(await Promise.all(mistakes.map(failure))),
      ];
    });
    const { version } = JSON.parse(readFileSync(join(WEB, "package.json")));
    const words = [
      ...Array(3).fill("give the build its placements"),
      `from wgpu-pooling 0.1.9, and the runtime is ${version}`,
      "prebuild()",
    ];
    expect(seen).toEqual(["69,66,68,72", "65,67", ...words.map(expect.stringContaining)]);
  });
});
