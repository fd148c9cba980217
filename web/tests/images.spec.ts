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
