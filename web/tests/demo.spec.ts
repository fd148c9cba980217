import { readFileSync } from "node:fs";
import { expect } from "@playwright/test";
import { button, control, expectReference, PHOTO, pointAt, settled, visit } from "./demo.js";
import { slow, test, withoutWebGpu } from "./support.js";

test("the sample photo is pooled at once, with the device, kernel, time and code", async ({ page }) => {
  await visit(page, "?backend=gpu");
  await expectReference(page, { reduce: "max", window: 5 });
  await expect(page.locator("#device")).toContainText("software driver");
  await expect(page.locator("#kernel")).toContainText("tiled_max_u8");
  await expect(page.locator("#time")).toContainText(/\d ms/);
  await expect(page.locator("#snippet")).toHaveValue(/reduce: "max", window: 5, stride: 5/);
  await page.getByLabel("Rust").check();
  await expect(page.locator("#snippet")).toHaveValue(
    /Pool::new\(Reduce::Max, 5\)\s+\.stride\(5\)\s+\.layout\(Layout::ChannelsLast\);/,
  );
  await page.getByLabel("WGSL").check();
  await expect(page.locator("#snippet")).toHaveValue(/@compute/);
});

slow(test)("each control changes the output, and the address brings the settings back", async ({ page }) => {
  await visit(page, "?backend=gpu");
  let op = { reduce: "max", window: 5, stride: 5 };
  const steps = [
    ["window", 8],
    ["reduce", "avg"],
    ["stride", 7],
    ["padding", 3],
    ["dilation", 2],
    ["rounding", "ceil"],
    ["divisor", "full"],
  ];
  for (const [name, value] of steps) {
    await (typeof value === "number" ? control(page, name).fill(`${value}`) : control(page, name).selectOption(value));
    op = { ...op, [name]: value };
    await expectReference(page, op);
  }
  await visit(page, new URL(page.url()).search);
  await expectReference(page, op);
});

slow(test)("the photo presets do what they say", async ({ page }) => {
  await visit(page, "?backend=gpu");
  const same = { stride: 1, padding: "same" };
  const presets = [
    ["CNN downsample", { reduce: "max", window: 3, stride: 2, padding: 1 }],
    ["Dilate", { reduce: "max", window: 7, ...same }],
    ["Erode", { reduce: "min", window: 7, ...same }],
    ["Box blur", { reduce: "avg", window: 9, ...same }],
    ["Argmax and unpool", { reduce: "max", window: 3, indices: "plane" }],
  ];
  for (const [name, op] of presets) {
    await button(page, name).click();
    await expectReference(page, op, "indices" in op);
    await expect(page.getByRole("button", { pressed: true })).toHaveText(name);
  }
});

test("the heat map's twelve spots give twelve peaks", async ({ page }) => {
  await visit(page);
  await page.getByRole("button", { name: "Heat-map peaks" }).click();
  await settled(page);
  const lit = await page.locator("#output").evaluate((canvas) => {
    return canvas
      .getContext("2d")
      .getImageData(0, 0, canvas.width, canvas.height)
      .data.filter((red, at) => at % 4 === 0 && red > 100).length;
  });
  expect(lit).toBe(12);
});

test("the slice slider moves through the volume, before and after", async ({ page }) => {
  await visit(page, "?source=volume&window=2&stride=2");
  const pictures = () =>
    page.locator("canvas:visible").evaluateAll((canvases) => canvases.map((canvas) => canvas.toDataURL()));
  const before = await pictures();
  await control(page, "slice").fill("11");
  await expect(page.locator("#input-size")).toHaveText("64 × 64 × 64, slice 11");
  await expect(page.locator("#output-size")).toHaveText("32 × 32 × 32, slice 5");
  expect((await pictures()).map((picture, at) => picture === before[at])).toEqual([false, false]);
  await expect(page.locator("#taps .winner")).toHaveText(await page.locator("#result").innerText());
});

test("pointing and the arrow keys magnify a window with its padding and its winner", async ({ page }) => {
  await visit(page, "?window=4&stride=20&padding=1");
  await page.locator("#output").hover({ position: { x: 9, y: 9 } });
  await expect(page.locator("#explanation")).toContainText("Output pixel (0, 0)");
  await expect(page.locator("#taps .padding")).toHaveCount(7);

  await page.locator("#output").press("ArrowRight");
  await expect(page.locator("#explanation")).toContainText("Output pixel (1, 0)");
  const reds = await page.locator("#input").evaluate((canvas) => [
    ...canvas
      .getContext("2d")
      .getImageData(19, 0, 4, 3)
      .data.filter((_, at) => at % 4 === 0),
  ]);
  await expect(page.locator("#taps .tap:not(.padding)")).toHaveText(reds.map(String));
  await expect(page.locator("#taps .winner")).toHaveText(`${Math.max(...reds)}`);
  const [frame, outline] = await Promise.all(["#input", "#window-outline"].map((id) => page.locator(id).boundingBox()));
  expect(((outline.x - frame.x) / frame.width) * 451).toBeCloseTo(19, 0);
  expect((outline.width / frame.width) * 451).toBeCloseTo(4, 0);
});

slow(test)("a picture can be picked, dropped or pasted, and the result saved", async ({ page }) => {
  await visit(page, "?source=heat");
  await page.locator("#file").setInputFiles({ name: "<img src=x>.png", mimeType: "image/png", buffer: PHOTO });
  await expect(page.locator("#source-name")).toHaveText("<img src=x>.png");
  await settled(page);
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("button", { name: "Save as PNG" }).click(),
  ]);
  const saved = [...readFileSync(await download.path())];

  for (const kind of ["drop", "paste"]) {
    await page.evaluate(
      ([kind, bytes]) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([new Uint8Array(bytes)], `${kind}.png`));
        dispatchEvent(
          kind === "drop"
            ? new DragEvent(kind, { dataTransfer: transfer })
            : new ClipboardEvent(kind, { clipboardData: transfer }),
        );
      },
      [kind, saved],
    );
    await expect(page.locator("#source-name")).toHaveText(`${kind}.png`);
    await expect(page.locator("#input-size")).toHaveText("90 × 60");
    await expectReference(page, { reduce: "max", window: 5 });
  }
});

slow(test)("the camera is pooled live with no readback, follows the settings, and is let go", async ({ page }) => {
  await page.addInitScript(() => {
    window.calls = {};
    const watched = [
      [GPUBuffer, "mapAsync"],
      [GPUDevice, "createBuffer"],
      [GPUDevice, "createTexture"],
      [GPUDevice, "createBindGroup"],
      [GPUQueue, "submit"],
      [CanvasRenderingContext2D, "getImageData"],
      [OffscreenCanvasRenderingContext2D, "getImageData"],
    ];
    for (const [{ prototype }, name] of watched) {
      const original = prototype[name];
      prototype[name] = function (...given) {
        calls[name] = (calls[name] ?? 0) + 1;
        return original.apply(this, given);
      };
    }
  });
  await visit(page, "?source=camera&window=8&stride=8&backend=gpu");
  await expect(page.locator("#time")).toContainText("a frame");
  await expect(page.locator("#output-size")).toHaveText("80 × 60");
  await page.evaluate(() => {
    window.calls = {};
  });
  await page.waitForFunction(() => calls.submit >= 10);
  expect(await page.evaluate(() => Object.keys(calls))).toEqual(["submit"]);

  await control(page, "stride").fill("4");
  await expect(page.locator("#output-size")).toHaveText("159 × 119");
  await expect(page.locator("#snippet")).toHaveValue(/uploadImage\(video, \{ into: input \}\)/);
  // The pattern is mostly green, with a brighter clock on it.
  // A WebGPU canvas reads as empty once it has been shown, so this looks at the screen.
  const greens = async () =>
    page.evaluate(
      async (png) => {
        const shown = await createImageBitmap(new Blob([new Uint8Array(png)]));
        const context = new OffscreenCanvas(shown.width, shown.height).getContext("2d");
        context.drawImage(shown, 0, 0);
        const { data } = context.getImageData(0, 0, shown.width, shown.height);
        return data.reduce((sum, value, at) => sum + [-1, 1, 0, 0][at % 4] * value, 0) / (data.length / 4);
      },
      [...(await page.locator("#live").screenshot())],
    );
  await expect.poll(greens).toBeGreaterThan(100);
  await expect.poll(greens).not.toBe(await greens());

  const track = await page.locator("#video").evaluateHandle((video) => video.srcObject.getVideoTracks()[0]);
  await page.getByRole("button", { name: "Freeze this frame" }).click();
  await expect(page.locator("#source-name")).toHaveText("camera frame.png");
  await expectReference(page, { reduce: "max", window: 8, stride: 4 });
  expect(await track.evaluate(({ readyState }) => readyState)).toBe("ended");
});

slow(test)("a camera that is refused gets a plain message, and the photo still works", async ({ page }) => {
  await page.addInitScript(() => {
    window.asked = 0;
    navigator.mediaDevices.getUserMedia = () => {
      asked++;
      return Promise.reject(new DOMException("Permission denied", "NotAllowedError"));
    };
  });
  await visit(page, "?source=camera");
  await expect(page.locator("#problem")).toContainText("The camera wasn't allowed.");
  await control(page, "window").fill("6");
  await control(page, "window").fill("5");
  await settled(page);
  expect(await page.evaluate(() => asked)).toBe(1);
  await button(page, "Ask for the camera again").click();
  await page.waitForFunction(() => asked === 2);
  await control(page, "source").selectOption("photo");
  await expectReference(page, { reduce: "max", window: 5 });
});

test("bad settings, addresses and files each get a plain message, as text", async ({ page }) => {
  await visit(page, `?window=63&dilation=8&reduce=${encodeURIComponent("<img src=x>")}&stride=999&windw=3&pixel=up`);
  await expect(page.locator("#problem")).toContainText("spans 497, is larger than the height 300");
  await expect(page.locator("#notice")).toHaveText(
    /reduce=<img src=x> .* one of max, min.* stride=999 .* from 1 to 32.* windw=3 .* mean window\? pixel=up .* two whole/,
  );
  await expect(page.locator("#save")).toBeDisabled();
  await control(page, "dilation").fill("1");
  await expect(page.locator("#problem")).toBeHidden();
  await expect(page.locator("#notice")).toBeHidden();

  await page
    .locator("#file")
    .setInputFiles({ name: "<b>notes.png", mimeType: "image/png", buffer: Buffer.from("text") });
  await expect(page.locator("#file-notice")).toHaveText("<b>notes.png isn't a picture that this browser can open.");
  await expect(page.locator("img, #notice *, #file-notice *")).toHaveCount(0);
  await expectReference(page, { reduce: "max", window: 63, stride: 5 });
});

slow(test)("it fits a phone, and works by keyboard alone", async ({ page }) => {
  await page.setViewportSize({ width: 360, height: 740 });
  await visit(page);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
  for (const key of ["Tab", "Tab", "Tab", "Enter", "Tab", "Enter"]) await page.keyboard.press(key);
  for (let tabs = 0; tabs < 30 && (await page.evaluate(() => document.activeElement.name)) !== "window"; tabs++)
    await page.keyboard.press("Tab");
  await page.keyboard.press("ArrowRight");
  await expectReference(page, { reduce: "max", window: 4, stride: 2, padding: 1 });
});

test("a browser with no WebGPU is told so, and pools on the CPU", async ({ playwright, launchOptions, baseURL }) => {
  await withoutWebGpu({ playwright, launchOptions, baseURL }, async (page) => {
    await visit(page);
    await expectReference(page, { reduce: "max", window: 5 });
    await expect(page.locator("#device")).toContainText(/CPU.*because there is no GPU adapter/);
    await expect(page.locator("#kernel")).toHaveText("rows_max");
    await control(page, "backend").selectOption("gpu");
    await expect(page.locator("#stand-in")).toBeVisible();
    await expectReference(page, { reduce: "max", window: 5 });
    await page.getByLabel("WGSL").check();
    await expect(page.locator("#snippet")).toHaveValue(/^\/\/ This didn't run/);
  });
});

slow(test)("the camera is pooled on the CPU too, and an unanswered prompt holds nothing up", async ({ page }) => {
  await visit(page, "?source=camera&window=8&stride=8&backend=cpu");
  await expect(page.locator("#time")).toContainText("a frame");
  const corner = await page
    .locator("#output")
    .evaluate((it) => [it.width, ...it.getContext("2d").getImageData(0, 59, 1, 1).data]);
  expect(corner[0]).toBe(80);
  expect(corner[2]).toBeGreaterThan(corner[1] + 100);

  await page.addInitScript(() => {
    navigator.mediaDevices.getUserMedia = () => new Promise(() => {});
  });
  await visit(page, "?source=camera");
  await expect(page.locator("#problem")).toContainText("Waiting for you");
  await button(page, "Dilate").click();
  await expectReference(page, { reduce: "max", window: 7, stride: 1, padding: "same" });
});

slow(test)("Back undoes a preset or a setting, and a link keeps the held pixel and the channel", async ({ page }) => {
  await visit(page, "?reduce=avg&window=4");
  await pointAt(page, 7, 9, "click");
  await control(page, "channel").selectOption("2");
  await pointAt(page, 30, 30);
  const explanation = page.locator("#explanation");
  await expect(explanation).toContainText("(7, 9)");
  await expect(page).toHaveURL(/pixel=7,9/);
  const [words, link] = [await explanation.innerText(), new URL(page.url()).search];

  await button(page, "Erode").click();
  await control(page, "source").selectOption("heat");
  await page.goBack();
  await expect(page.getByRole("button", { pressed: true })).toHaveText("Erode");
  await page.goBack();
  await expect(explanation).toHaveText(words);
  await visit(page, link);
  await expect(explanation).toHaveText(words);
  await button(page, "Let go of the pixel").click();
  await pointAt(page, 30, 30);
  await expect(explanation).toContainText("(30, 30)");
});

slow(test)(
  "a file can be chosen twice, the sample photo comes back, and an SVG's transparency is noted",
  async ({ page }) => {
    await visit(page, "?window=2&stride=2");
    const svg =
      '<svg xmlns="http://www.w3.org/2000/svg" width="40" height="20"><rect width="20" height="20" fill="red"/></svg>';
    for (const _ of ["first", "again"]) {
      await control(page, "source").selectOption("heat");
      await page
        .locator("#file")
        .setInputFiles({ name: "flag.svg", mimeType: "image/svg+xml", buffer: Buffer.from(svg) });
      await expect(page.locator("#output-size")).toHaveText("20 × 10");
      await expect(page.locator("#file")).toHaveValue("");
    }
    await expect(page.locator("#file-notice")).toHaveText("The transparent parts of flag.svg are pooled as white.");
    await button(page, "Use the sample photo").click();
    await expect(page.locator("#input-size")).toHaveText("451 × 300");
    await expect(page.locator("#file-notice")).toBeHidden();
  },
);

slow(test)("a slow file shows that it is at work, can't be saved, and loses to a later one", async ({ page }) => {
  await visit(page, "?window=4");
  await page.evaluate(() => {
    const { decode } = Image.prototype;
    Image.prototype.decode = async function () {
      Image.prototype.decode = decode;
      await decode.call(this);
      await new Promise((finish) => Object.assign(window, { finish }));
    };
  });
  const choose = (name) => page.locator("#file").setInputFiles({ name, mimeType: "image/png", buffer: PHOTO });
  await choose("slow.png");
  await expect(page.locator("#working")).toBeVisible();
  await expect(page.locator("#save")).toBeDisabled();
  await choose("later.png");
  await expect(page.locator("#source-name")).toHaveText("later.png");
  await page.evaluate(() => new Promise((later) => setTimeout(later, 300, finish())));
  await settled(page);
  await expect(page.locator("#source-name")).toHaveText("later.png");
  await expect(page.locator("#save")).toBeEnabled();
});

slow(test)("the pictures and the numbers are in sight together, on a laptop and on a phone", async ({ page }) => {
  for (const [width, height] of [
    [1366, 650],
    [390, 740],
  ]) {
    await page.setViewportSize({ width, height });
    await visit(page, "?source=volume&reduce=avg&window=3&stride=3");
    if (width < 400) await page.locator("#stage").evaluate((stage) => stage.scrollIntoView());
    for (const part of ["#output", "#explanation", "#taps"])
      await expect(page.locator(part)).toBeInViewport({ ratio: 0.99 });
    const isCut = (caption) => caption.scrollWidth > caption.clientWidth;
    expect(await page.locator("#stage figcaption").last().evaluate(isCut)).toBe(false);
  }
  const [slider, before] = [control(page, "dilation"), await page.locator("#stage").boundingBox()];
  await control(page, "window").fill("63");
  await slider.fill("8");
  await expect(page.locator("#problem")).toBeInViewport();
  const [stage, box] = [await page.locator("#stage").boundingBox(), await slider.boundingBox()];
  expect(stage.height).toBeLessThanOrEqual(before.height);
  expect(box.y).toBeGreaterThan(stage.y + stage.height);
  expect(box.height).toBeGreaterThanOrEqual(44);
});
