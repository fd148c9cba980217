// What the demo's tests share.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "@playwright/test";
import { WEB } from "./support.js";

const DEMO = "/demo/dist/";
export const PHOTO = readFileSync(join(WEB, "../assets/chelsea.png"));

export const settled = (page) => expect(page.locator("body")).toHaveAttribute("aria-busy", "false");
export const control = (page, name) => page.locator(`[name=${name}]`);

export async function visit(page, query = "") {
  await page.goto(DEMO + query);
  await settled(page);
}

/** The output canvas must be the reference's result on the input canvas, byte for byte. */
export async function expectReference(page, options, unpooled = false) {
  await settled(page);
  const [got, want] = await page.evaluate(
    async ([options, unpooled]) => {
      const reference = await (await import("/dist/index.js")).createPooler({ backend: "reference" });
      const pixels = (canvas) => {
        const rgba = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
        return { data: rgba.filter((_, at) => at % 4 < 3), shape: [1, canvas.height, canvas.width, 3] };
      };
      const [op, input] = [{ ...options, layout: "channelsLast" }, pixels(document.getElementById("input"))];
      const pooled = await reference.run(op, input);
      const want = unpooled ? await reference.unpool(op, pooled, pooled.indices, input.shape) : pooled;
      const got = pixels(document.getElementById("output"));
      return [
        [got.shape, got.data.findIndex((value, at) => value !== want.data[at]), got.data.some(Boolean)],
        [want.shape, -1, true],
      ];
    },
    [options, unpooled],
  );
  expect(got).toEqual(want);
}

export const button = (page, name) => page.getByRole("button", { name, exact: true });

/** Moves the mouse to the middle of a pixel of the output. */
export async function pointAt(page, x, y, act = "hover") {
  const output = page.locator("#output");
  const [box, [width, height]] = [await output.boundingBox(), await output.evaluate((it) => [it.width, it.height])];
  await output[act]({ position: { x: ((x + 0.5) * box.width) / width, y: ((y + 0.5) * box.height) / height } });
}
