// Filters, footprints, morphology and chains.

import { expect } from "@playwright/test";
import { test } from "./support.js";

for (const backend of ["gpu", "cpu"]) {
  test(`a filter keeps the size of an array or a picture on the ${backend}`, async ({ plain }) => {
    const seen = await plain.evaluate(async (backend) => {
      const pooler = await pooling.createPooler({ backend });
      const dot = { data: new Uint8Array([0, 0, 0, 0, 7, 0, 0, 0, 0]), shape: [3, 3] };
      const line = { data: new Int8Array([9, 1, 5, -128, 127]), shape: [5] };
      const picture = new ImageData(new Uint8ClampedArray([0, 0, 0, 200, 40, 0, 0, 200]), 2, 1);
      const results = [
        await pooler.filter({ reduce: "max", window: 3, footprint: "disc" }, dot),
        await pooler.filter({ reduce: "sum", footprint: [[1, 0, 0]] }, dot),
        await pooler.filter({ reduce: "gradient", window: 3 }, line),
        await pooler.filter({ reduce: "std", window: 2 }, line),
        await pooler.filter({ reduce: "gradient", window: 3 }, picture),
      ];
      const strided = await failure(() => pooler.filter({ reduce: "max", window: 3, stride: 2 }, dot));
      return [...results.map(({ data }) => `${data.constructor.name} ${data}`), strided];
    }, backend);
    expect(seen).toEqual([
      "Uint8Array 0,7,0,7,7,7,0,7,0",
      "Uint32Array 0,0,0,0,0,7,0,0,0",
      "Uint8Array 8,8,133,255,255",
      "Float32Array 0,4,2,66.5,127.5",
      "Uint8ClampedArray 40,0,0,200,40,0,0,200",
      expect.stringMatching(/^descriptor: .*keeps the size/),
    ]);
  });

  test(`a chain gives what its steps do on the ${backend}`, async ({ plain }) => {
    const [chained, apart] = await plain.evaluate(async (backend) => {
      const pooler = await pooling.createPooler({ backend });
      const input = { data: Uint8Array.from({ length: 900 }, (_, at) => (at * at) % 251), shape: [1, 1, 30, 30] };
      const steps = [
        { reduce: "tophat", window: 5, footprint: "diamond" },
        pooling.asFilter({ reduce: { quantile: 1 }, window: 3 }),
        { reduce: "avg", window: 2 },
      ];
      let apart = input;
      for (const step of steps) apart = await pooler.run(step, apart);
      return [await pooler.runChain(steps, input), apart].map(({ shape, data }) => `${shape}: ${data}`);
    }, backend);
    expect(chained).toBe(apart);
  });
}

test("a mask on the GPU is cleaned by one job, which is bound and submitted once", async ({ plain }) => {
  const seen = await plain.evaluate(async () => {
    const pooler = await pooling.createPooler({ backend: "gpu" });
    const { gpu } = pooler;
    const data = Uint8Array.from({ length: 40 * 40 }, (_, at) => Number(at % 40 > 9 !== (at % 97 === 0)));
    const mask = { data, shape: [1, 1, 40, 40] };
    const [open, close] = ["open", "close"].map((reduce) => ({ reduce, window: 5, footprint: "disc" }));
    const job = pooling.Job.forward(open, mask).followedBy(close);
    const output = gpu.createTensor(job.output);
    gpu
      .prepare(job)
      .bind({ input: gpu.upload(mask), output })
      .submit();
    const [got, want] = [await output.read(), await pooler.runChain([open, close], mask)];
    const mistakes = [
      () => pooling.Job.chain([], mask),
      () => pooling.Job.chain([open, { ...close, window: 4 }], mask),
    ];
    return {
      got: `${got.data}`,
      want: `${want.data}`,
      before: `${data}`,
      refusals: await Promise.all(mistakes.map(failure)),
    };
  });
  expect(seen.got).toBe(seen.want);
  expect(seen.got).not.toBe(seen.before);
  expect(seen.refusals).toEqual([
    expect.stringContaining("at least one"),
    expect.stringMatching(/must be odd.*step 2/),
  ]);
});
