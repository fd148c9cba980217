// What a page fetches: a light module at first, and a whole one for the first call that needs more.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect } from "@playwright/test";
import { test, WEB } from "./support.js";

const KINDS = {
  gpu: { light: "pooling_light.wasm", whole: "pooling_bg.wasm", option: "wasm", limit: 180_000 },
  cpu: { light: "pooling_cpu_light.wasm", whole: "pooling_cpu_bg.wasm", option: "cpuWasm", limit: 400_000 },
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
    /** Unpooling is in the whole modules alone. The arrays change as soon as the call has its promise. */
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

for (const [backend, { light, whole, option, limit }] of Object.entries(KINDS)) {
  test(`everyday calls on the ${backend} fetch at most ${limit} bytes, gzipped`, async ({ page }) => {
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
    expect(fetched).toEqual(["index.js", light]);
    const sizes = fetched.map((file) => gzipSync(readFileSync(join(WEB, "dist", file))).length);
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
      expect(fetched).toEqual(["index.js", light, whole]);
    });
  }

  test(`a rare call on the ${backend} says so if its module can't be fetched, and the next tries again`, async ({
    page,
  }) => {
    await watchFetches(page);
    await page.route(`**/${whole}`, (route) => route.abort(), { times: 1 });
    const seen = await page.evaluate(async (backend) => {
      const pooler = await pooling.createPooler({ backend });
      return [await failure(() => unpool(pooler, 4)), await unpool(pooler, 4)];
    }, backend);
    expect(seen).toEqual([expect.stringMatching(/^wasm: .*couldn't be loaded/), UNPOOLED]);
  });

  test(`a site that has only ${whole} works`, async ({ page }) => {
    const fetched = await watchFetches(page);
    await page.route(`**/${light}`, (route) => route.fulfill({ status: 404 }));
    const seen = await page.evaluate(async (backend) => unpool(await pooling.createPooler({ backend }), 4), backend);
    expect([seen, fetched]).toEqual([UNPOOLED, ["index.js", light, whole]]);
  });

  test(`${option} is fetched at once even if a light module is there`, async ({ page }) => {
    await watchFetches(page);
    await page.evaluate(
      async (options) => {
        await pooling.createPooler({ backend: options.backend });
        window.pooler = await pooling.createPooler(options);
      },
      { backend, [option]: `/dist/${whole}` },
    );
    await page.context().setOffline(true);
    expect(await page.evaluate(() => unpool(pooler, 4))).toBe(UNPOOLED);
  });

  test(`another of the modules is refused as ${option}, and does no harm`, async ({ page }) => {
    await watchFetches(page);
    const others = [light, backend === "cpu" ? KINDS.gpu.whole : KINDS.cpu.light];
    const seen = await page.evaluate(
      async ([backend, option, others]) => {
        const seen = [];
        for (const other of others)
          seen.push(await failure(() => pooling.createPooler({ backend, [option]: `/dist/${other}` })));
        return [...seen, await unpool(await pooling.createPooler({ backend }), 4)];
      },
      [backend, option, others],
    );
    expect(seen).toEqual([...others.map(() => expect.stringMatching(/^wasm: .*other modules/)), UNPOOLED]);
  });

  test(`a page that gives ${option} fetches nothing else`, async ({ page }) => {
    const fetched = await watchFetches(page);
    const options = { backend, [option]: `/dist/${whole}` };
    const seen = await page.evaluate(async (options) => unpool(await pooling.createPooler(options), 4), options);
    expect([seen, fetched]).toEqual([UNPOOLED, ["index.js", whole]]);
  });
}
