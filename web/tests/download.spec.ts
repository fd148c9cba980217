// What a page fetches: one module for the GPU, and for the CPU a light one until a call needs the whole.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect } from "@playwright/test";
import { MODULES } from "../scripts/modules.js";
import { slow, test, WEB } from "./support.js";

const KINDS = {
  gpu: { first: "pooling_bg.wasm", whole: "pooling_bg.wasm", option: "wasm" },
  cpu: { first: "pooling_cpu_light.wasm", whole: "pooling_cpu_bg.wasm", option: "cpuWasm" },
};

/** Opens the plain page, and gives a list that grows with the package's files that it asks for. */
async function watchFetches(page) {
  const fetched = [];
  page.on("request", (request) => request.url().includes("/dist/") && fetched.push(request.url().split("/").at(-1)));
  await page.goto("/plain");
  await page.evaluate(() => {
    window.op = { reduce: "max", window: 2, indices: "plane" };
    window.ramp = (length, Kind = Float32Array) => ({
      data: Kind.from({ length }, (_, n) => n % 200),
      shape: [1, 1, length],
    });
    /** The CPU's light module can't unpool. The arrays change as soon as the call has its promise. */
    window.unpool = async (pooler, length) => {
      const [values, indices] = [ramp(length), Uint32Array.from({ length }, (_, n) => 2 * n)];
      const running = pooler.unpool(op, values, indices, [1, 1, 2 * length]);
      values.data.fill(0);
      indices.fill(0);
      return `${(await running).data.slice(0, 6)}`;
    };
  });
  return fetched;
}

const UNPOOLED = "0,0,1,0,2,0";

for (const [backend, { first, whole, option }] of Object.entries(KINDS)) {
  const { limit } = MODULES.find(({ file }) => file === first);
  test(`everyday calls on the ${backend} fetch just ${first}`, async ({ page }) => {
    const fetched = await watchFetches(page);
    const seen = await page.evaluate(async (backend) => {
      const pooler = await pooling.createPooler({ backend });
      const results = [(await pooler.run(op, ramp(40_000))).indices[1]];
      for (const Kind of [Float32Array, Uint8Array, Int16Array]) {
        for (const reduce of ["max", "min", "avg"])
          results.push((await pooler.run({ reduce, window: 3 }, ramp(6, Kind))).data[1]);
      }
      for (const reduce of ["l2", "rms", "sum"]) await pooler.run({ reduce, window: "global" }, ramp(6));
      const torch = pooling.fromPyTorch({ op: "AvgPool1d", kernel_size: 2 }, [1, 1, 6]);
      const jobs = [
        pooling.Job.forward(torch, ramp(6)),
        pooling.Job.backward(op, ramp(6), ramp(3)),
        pooling.Job.peaks({ window: 3, limit: 2 }, ramp(6)),
      ];
      return [`${results}`, jobs.map((job) => pooling.createProgram(job).dispatches[0].wgsl.includes("fn main"))];
    }, backend);
    expect(seen).toEqual(["3,5,3,4,5,3,4,5,3,4", [true, true, true]]);
    expect(fetched).toEqual(["index.js", first]);
  });

  // The everyday set runs on modules that haven't been made small.
  slow(test)(`${first} and the script have at most ${limit} bytes, gzipped`, () => {
    const sizes = ["index.js", first].map((file) => gzipSync(readFileSync(join(WEB, "dist", file))).length);
    expect(sizes[0] + sizes[1]).toBeLessThanOrEqual(limit);
  });

  for (const length of [4, 40_000]) {
    test(`rare calls of ${length} elements on the ${backend} fetch the whole module once, and keep their data`, async ({
      page,
    }) => {
      const fetched = await watchFetches(page);
      const seen = await page.evaluate(
        async ([backend, length]) => {
          const pooler = await pooling.createPooler({ backend });
          const everyday = async () => `${(await pooler.run(op, ramp(length))).data.slice(0, 2)}`;
          const overlapping = await Promise.all([unpool(pooler, length), everyday(), unpool(pooler, length)]);
          return [...overlapping, await unpool(await pooling.createPooler({ backend }), length), await everyday()];
        },
        [backend, length],
      );
      expect(seen).toEqual([UNPOOLED, "1,3", UNPOOLED, UNPOOLED, "1,3"]);
      expect(fetched).toEqual([...new Set(["index.js", first, whole])]);
    });
  }

  test(`a page that gives ${option} fetches nothing else`, async ({ page }) => {
    const fetched = await watchFetches(page);
    const options = { backend, [option]: `/dist/${whole}` };
    const seen = await page.evaluate(async (options) => unpool(await pooling.createPooler(options), 4), options);
    expect([seen, fetched]).toEqual([UNPOOLED, ["index.js", whole]]);
  });
}

test("a rare call on the CPU says so if its module can't be fetched, and the next tries again", async ({ page }) => {
  await watchFetches(page);
  await page.route(`**/${KINDS.cpu.whole}`, (route) => route.abort(), { times: 1 });
  const seen = await page.evaluate(async () => {
    const pooler = await pooling.createPooler({ backend: "cpu" });
    return [await failure(() => unpool(pooler, 4)), await unpool(pooler, 4)];
  });
  expect(seen).toEqual([expect.stringMatching(/^wasm: .*couldn't be loaded/), UNPOOLED]);
});

test("a site that lacks a module is told which", async ({ page }) => {
  await watchFetches(page);
  await page.route(`**/${KINDS.cpu.first}`, (route) => route.fulfill({ status: 404 }));
  const seen = await page.evaluate(() => failure(() => pooling.createPooler({ backend: "cpu" })));
  expect(seen).toMatch(/^wasm: .*pooling_cpu_light.wasm gave the status 404/);
});

test("cpuWasm is fetched at once even if the light module is there", async ({ page }) => {
  await watchFetches(page);
  await page.evaluate(async (cpuWasm) => {
    await pooling.createPooler({ backend: "cpu" });
    window.pooler = await pooling.createPooler({ backend: "cpu", cpuWasm });
  }, `/dist/${KINDS.cpu.whole}`);
  await page.context().setOffline(true);
  expect(await page.evaluate(() => unpool(pooler, 4))).toBe(UNPOOLED);
});

test("another of the modules is refused as cpuWasm, and does no harm", async ({ page }) => {
  await watchFetches(page);
  const others = [KINDS.cpu.first, KINDS.gpu.first];
  const seen = await page.evaluate(async (others) => {
    const seen = [];
    for (const other of others)
      seen.push(await failure(() => pooling.createPooler({ backend: "cpu", cpuWasm: `/dist/${other}` })));
    return [...seen, await unpool(await pooling.createPooler({ backend: "cpu" }), 4)];
  }, others);
  expect(seen).toEqual([...others.map(() => expect.stringMatching(/^wasm: .*other modules/)), UNPOOLED]);
});
