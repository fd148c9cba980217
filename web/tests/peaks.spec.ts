import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "@playwright/test";
import { test, WEB } from "./support.js";

const CASES = readFileSync(join(WEB, "../tests/cases/peaks.json"), "utf8")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));

for (const backend of ["gpu", "cpu", "reference"]) {
  test(`peaks on the ${backend} back end are the recorded ones`, async ({ plain }) => {
    const found = await plain.evaluate(
      async ([backend, cases]) => {
        const pooler = await pooling.createPooler({ backend });
        const find = ({ peaks, input, shape }) => pooler.peaks(peaks, { data: Float32Array.from(input), shape });
        const row = ({ channel, z, y, x, value }) => [channel, z, y, x, value];
        return (await Promise.all(cases.map(find))).map((lists) => lists.map((list) => list.map(row)));
      },
      [backend, CASES],
    );
    expect(found).toEqual(CASES.map(({ ours, theirs }) => ours ?? theirs));
  });
}

test("a peak's value is the number that its element stands for, in every type", async ({ plain }) => {
  const values = await plain.evaluate(async () => {
    const pooler = await pooling.createPooler({ backend: "cpu" });
    const tensors = [
      { data: Uint16Array.of(0xc100, 0x0001, 0x7c00), dtype: "f16" },
      { data: Uint16Array.of(0xc020, 0x3f80, 0x7f80), dtype: "bf16" },
      { data: Int8Array.of(-128, -1, 127) },
      { data: Uint32Array.of(0, 1, 0xffffffff) },
      { data: Float64Array.of(-0.1, 0, 1e300) },
      { data: BigInt64Array.of(-(2n ** 63n), 0n, 2n ** 62n + 1n) },
    ];
    const all = tensors.map((tensor) =>
      pooler.peaks({ window: 1, limit: 9, minima: true }, { ...tensor, shape: [1, 1, 3] }),
    );
    return (await Promise.all(all)).map(([list]) => list.map(({ value }) => value));
  });
  expect(values).toEqual([
    [-2.5, 2 ** -24, Infinity],
    [-2.5, 1, Infinity],
    [-128, -1, 127],
    [0, 1, 0xffffffff],
    [-0.1, 0, 1e300],
    [-(2n ** 63n), 0n, 2n ** 62n + 1n],
  ]);
});

test("a search stays on the device, in slabs or in a worker, with the same answer", async ({ plain }) => {
  const { lists, bytes, refusals } = await plain.evaluate(async () => {
    const input = {
      data: Float32Array.from({ length: 4 * 128 * 128 }, (_, at) => (at * 7919) % 1013),
      shape: [1, 4, 128, 128],
    };
    const search = { window: 3, limit: 100, threshold: 500, margin: 2 };
    const options = [{ backend: "reference" }, { backend: "cpu" }, { backend: "gpu", memoryBudget: 200_000 }];
    const poolers = await Promise.all(options.map(pooling.createPooler));
    const { gpu } = poolers[2];
    const job = pooling.Job.peaks(search, input);
    const words = await gpu.run(job, { input: gpu.upload(input) }).output.read();
    return {
      lists: [...(await Promise.all(poolers.map((pooler) => pooler.peaks(search, input)))), job.readPeaks(words)],
      bytes: words.data.byteLength,
      refusals: await Promise.all([
        failure(() => poolers[1].peaks({ ...search, window: 4 }, input)),
        failure(() => poolers[1].peaks(search, { ...input, layout: "nhwc" })),
        failure(() => job.readPeaks({ ...words, data: new Uint32Array(3) })),
      ]),
    };
  });
  expect(lists[0][0]).toHaveLength(100);
  expect(lists).toEqual(Array(4).fill(lists[0]));
  expect(bytes).toBeLessThan(4000);
  expect(refusals).toEqual(
    [/^descriptor: .*must be odd/, /^tensor: invalid layout/, /501 words/].map(expect.stringMatching),
  );
});
