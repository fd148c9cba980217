// Named axes, arrays and their pyramids, and what an error tells a program.

import { expect } from "@playwright/test";
import { test } from "./support.js";

for (const backend of ["gpu", "cpu", "reference"]) {
  test(`named axes go there and back at any rank on the ${backend}`, async ({ plain }) => {
    const seen = await plain.evaluate(async (backend) => {
      const pooler = await pooling.createPooler({ backend });
      const op = { reduce: "max", window: "global", axes: [-2], indices: "plane" };
      const scores = [1, 6, 5, 2, 3, 4];
      const seen = [];
      for (const others of [[], [2, 2, 2, 2]]) {
        const data = new Float32Array(Array.from({ length: 2 ** others.length }, () => scores).flat());
        const input = { data, shape: [...others, 3, 2] };
        const best = await pooler.run(op, input);
        const back = await pooler.unpool(op, best, best.indices, input.shape);
        seen.push([`${best.shape}`, `${best.indices.slice(-2)}`, `${back.data.slice(-6)}`]);
      }
      return seen;
    }, backend);
    expect(seen).toEqual([
      ["1,2", "1,0", "0,6,5,0,0,0"],
      ["2,2,2,2,1,2", "1,0", "0,6,5,0,0,0"],
    ]);
  });

  test(`a pyramid's levels come from the array itself on the ${backend}`, async ({ plain }) => {
    const seen = await plain.evaluate(async (backend) => {
      const pooler = await pooling.createPooler({ backend });
      const line = { data: new Uint8Array([1, 0, 0, 0, 0, 0, 0, 0, 200]), shape: [9] };
      const rgb = { data: new Uint8Array(Array(12).fill([255, 0, 7]).flat()), shape: [2, 6, 3] };
      const levels = [
        ...(await pooler.pyramid({ reduce: "avg", levels: 3 }, line)),
        ...(await pooler.pyramid({ reduce: "median", levels: 1, factor: 4, axes: [0, 1] }, rgb)),
      ];
      const guess = await failure(() => pooler.pyramid({ reduce: "avg", levels: 1 }, rgb));
      return [...levels.map(({ shape, data }) => `${shape}: ${data}`), guess];
    }, backend);
    expect(seen).toEqual([
      "5: 1,0,0,0,200",
      "3: 0,0,200",
      "2: 0,200",
      "1,2,3: 255,0,7,255,0,7",
      expect.stringMatching(/^descriptor: .*may be colours/),
    ]);
  });
}

test("a job tells its axes, and where its outputs lie", async ({ plain }) => {
  const seen = await plain.evaluate(async () => {
    await pooling.init();
    const job = (convention) =>
      pooling.Job.forward({ reduce: "max", window: 3, stride: 2 }, { dtype: "u8", shape: [5, 9, 9], convention });
    const named = job(["time", "y", "x"]);
    return [job(undefined).axes, job("array").axes, named.axes, named.sampling()];
  });
  const pooled = { origin: 0.5, step: 2 };
  expect(seen).toEqual([[2], [0, 1, 2], [1, 2], [{ origin: 0, step: 1 }, pooled, pooled]]);
});

test("an error has its kind, field, axis, value and limit", async ({ plain }) => {
  const seen = await plain.evaluate(async () => {
    const pooler = await pooling.createPooler({ backend: "cpu" });
    // The larger one comes back from a worker.
    const facts = (width) =>
      pooler
        .run({ reduce: "max", window: 5 }, { data: new Float32Array(4 * width), shape: [1, 1, 4, width] })
        .catch(({ code, kind, field, axis, value, limit }) => ({ code, kind, field, axis, value, limit }));
    return [await facts(8), await facts(100_000)];
  });
  const facts = { code: "descriptor", kind: "invalid", field: "window", axis: 2, value: 5, limit: 4 };
  expect(seen).toEqual([facts, facts]);
});
