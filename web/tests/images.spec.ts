// Pictures in host calls, and uploading them.

import { expect } from "@playwright/test";
import { test } from "./project.js";
import { serve } from "./support.js";
import { EACH_SOURCE, poolEachSource } from "./uploads.js";

for (const isCompatibility of [false, true]) {
  const kind = isCompatibility ? "compatibility-mode" : "core";
  test(`every kind of image is uploaded to a ${kind} device`, async ({ page, project }) => {
    await project.install();
    const site = await serve(project.installed);
    project.afterwards(site.close);
    await page.goto(`${site.address}/plain`);
    expect(await page.evaluate(poolEachSource, isCompatibility)).toEqual({ ...EACH_SOURCE, isCore: !isCompatibility });
  });
}

for (const backend of ["gpu", "cpu"]) {
  test(`an ImageData and a plain mask are pooled in one call on the ${backend}`, async ({ plain }) => {
    const seen = await plain.evaluate(async (backend) => {
      const pooler = await pooling.createPooler({ backend });
      const op = { reduce: "max", window: [1, 2] };
      const pixels = new Uint8ClampedArray([1, 20, 3, 255, 4, 5, 60, 0]);
      const image = await pooler.runImage(op, new ImageData(pixels, 2, 1, { colorSpace: "display-p3" }));
      const mask = { data: new Float32Array([1, 9, 2, 4, 5, 3, 8, 6]), shape: [2, 4] };
      const results = [
        await pooler.runImage({ ...op, indices: "plane", layout: "channelsFirst" }, mask),
        await pooler.runImage(op, pooling.slice(mask, 1, 1, 3)),
        await pooler.runImage(op, { data: pixels, shape: [1, 2, 4] }),
      ];
      return [
        [image instanceof ImageData, image.width, image.height, image.colorSpace, `${image.data}`],
        ...results.map(({ shape, data, indices }) => `[${shape}] ${data} ${indices ?? ""}`.trim()),
        await failure(() => pooler.runImage({ ...op, indices: "plane" }, image)),
        await failure(() => pooler.runImage(op, { ...mask, shape: [1, 1, 2, 4] })),
        await failure(() => pooler.runImage(op)),
      ];
    }, backend);
    expect(seen).toEqual([
      [true, 1, 1, "display-p3", "4,20,60,255"],
      "[2,2] 9,4,5,8 1,3,4,6",
      "[2,1] 9,8",
      "[1,1,4] 4,20,60,255",
      expect.stringMatching(/^descriptor: invalid indices: an ImageData/),
      expect.stringMatching(/^tensor: invalid shape: a picture's is .* not \[1,1,2,4\]$/),
      expect.stringMatching(/^argument: /),
    ]);
  });
}

for (const backend of ["gpu", "cpu"]) {
  test(`alpha, whole colours and weights count on the ${backend}`, async ({ plain }) => {
    const seen = await plain.evaluate(async (backend) => {
      const pooler = await pooling.createPooler({ backend });
      const pooled = async (reduce, ...pixels) =>
        `${(await pooler.runImage({ reduce, window: 2 }, new ImageData(new Uint8ClampedArray(pixels.flat()), 2))).data}`;
      const [red, green, blue, clear] = [
        [255, 0, 0, 255],
        [0, 255, 0, 255],
        [0, 0, 255, 255],
        [9, 0, 9, 0],
      ];
      const weights = { data: new Uint8Array([1, 0, 3, 1]), shape: [1, 4] };
      const line = { data: new Float32Array([10, Number.NaN, 20, 40]), shape: [1, 4], weights };
      const sum = await pooler.run(
        { reduce: "sum", window: 2 },
        { data: new Int16Array([3e4, 3e4]), shape: [1, 1, 2] },
      );
      return [
        await pooled("avg", green, clear, clear, clear),
        await pooled("mode", red, green, blue, red),
        await pooled("sum", red, green, blue, red),
        `${(await pooler.runImage({ reduce: "avg", window: [1, 2] }, line)).data}`,
        `${(await pooler.runImage({ reduce: "avg", window: [1, 2] }, pooling.slice(line, 1, 2, 4))).data}`,
        `${sum.data.constructor.name} ${sum.data}`,
        (await pooler.peaks({ window: 3, limit: 9, axes: 1, nodata: 40 }, line))[0].map(({ x }) => x).join(),
      ];
    }, backend);
    expect(seen).toEqual(["0,255,0,64", "255,0,0,255", "255,255,255,255", "10,25", "25", "Int32Array 60000", "2,0"]);
  });
}

test("an attention mask stays on the GPU", async ({ plain }) => {
  const seen = await plain.evaluate(async () => {
    const { gpu } = await pooling.createPooler({ backend: "gpu" });
    const tokens = { data: new Float32Array([1, 10, 3, 30, 98, 98]), shape: [1, 3, 2] };
    const mask = { data: new Uint8Array([1, 1, 0]), shape: [1, 3, 1] };
    const [input, weights] = [gpu.upload(tokens), gpu.upload(mask)];
    const job = pooling.Job.forward({ reduce: "avg", window: "global", axes: 1 }, { ...input, weights });
    const mean = async () => `${(await gpu.run(job, { input, weights }).output.read()).data}`;
    const first = await mean();
    weights.write(new Uint8Array([0, 1, 1]));
    return [
      first,
      await mean(),
      await failure(() => gpu.run(job, { input })),
      await failure(() => gpu.upload({ ...tokens, weights: mask })),
    ];
  });
  expect(seen).toEqual([
    "2,20",
    "50.5,64",
    expect.stringMatching(/^binding: .*weights/),
    expect.stringMatching(/^tensor: invalid weights/),
  ]);
});
