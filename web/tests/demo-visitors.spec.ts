// The demo as its visitors meet it: their links, their screens, their keys and their files.

import { expect } from "@playwright/test";
import { button, control, PHOTO, settled, visit } from "./demo.js";
import { test } from "./support.js";

const choose = (page, name, buffer) => page.locator("#file").setInputFiles({ name, mimeType: "", buffer });

/** A file of noise, in a format that a canvas can write. */
async function drawn(page, type, width, height) {
  const draw = async ([type, width, height]) => {
    const [canvas, image] = [new OffscreenCanvas(width, height), new ImageData(width, height)];
    image.data.set(image.data.map((_, at) => (at % 4 === 3 ? 255 : (at * at) % 251)));
    canvas.getContext("2d").putImageData(image, 0, 0);
    return [...new Uint8Array(await (await canvas.convertToBlob({ type })).arrayBuffer())];
  };
  return Buffer.from(await page.evaluate(draw, [type, width, height]));
}

/** Whether the middle of an element is on the screen, with nothing over it. */
const isUncovered = (locator) =>
  locator.evaluate((it) => {
    const { x, y, width, height } = it.getBoundingClientRect();
    return it.contains(document.elementFromPoint(x + width / 2, y + height / 2));
  });

test("Back returns to the link after a slider is dragged with a pause", async ({ page }) => {
  const link = "?reduce=avg&pixel=40,30";
  await visit(page, link);
  const slider = await control(page, "stride").boundingBox();
  await page.mouse.move(slider.x + slider.width / 2, slider.y + slider.height / 2);
  await page.mouse.down();
  await expect(control(page, "pixel")).not.toHaveValue("40,30");
  await page.waitForTimeout(400);
  await page.mouse.up();
  await expect(page).toHaveURL(/stride=/);
  await page.goBack();
  expect(new URL(page.url()).search).toBe(link);
  await expect(page.locator("#explanation")).toContainText("(40, 30)");
});

test("another site's keys in the address are passed over, and a failed download is called one", async ({ page }) => {
  await visit(page, "?utm_source=x&fbclid=y&ref=z");
  await expect(page.locator("#notice")).toBeHidden();
  await expect(page.locator("#lesson-words")).toBeVisible();
  for (const files of ["**/*.wasm", "**/*.png"]) {
    await page.route(files, (route) => route.abort());
    await visit(page, "?window=4");
    await expect(page.locator("#problem")).toHaveText(/^A part of this page couldn't be downloaded. Check your/);
    await page.unrouteAll();
  }
  await page.route("**/*.wasm", (route) => route.abort());
  await page.goto("/plain");
  expect(await page.evaluate(() => failure(() => pooling.init()))).toMatch(/the request for .* failed$/);
});

test("on a laptop, a window of up to 9 is all in sight, and nothing covers the code", async ({ page }) => {
  await page.setViewportSize({ width: 1366, height: 650 });
  await visit(page);
  for (const window of ["5", "6", "7", "9"]) {
    await control(page, "window").fill(window);
    await settled(page);
    await page.evaluate(() => scrollTo(0, 0));
    await expect(page.locator("#taps .tap")).toHaveCount(window ** 2);
    await expect(page.locator("#taps .tap").last()).toBeInViewport({ ratio: 0.99 });
    await expect(page.locator("#scroll-hint")).toBeHidden();
  }
  for (const height of [650, 768, 900]) {
    await page.setViewportSize({ width: 1366, height });
    await page.evaluate(() => scrollTo(0, 1e6));
    const [inspector, code] = await Promise.all(["#magnifier", "#code"].map((id) => page.locator(id).boundingBox()));
    expect(inspector.y + inspector.height).toBeLessThan(code.y);
    expect(await isUncovered(button(page, "Copy"))).toBe(true);
  }
});

test("the first Tab leads to the output, which tells its keys and leaves the browser's alone", async ({ page }) => {
  await visit(page, "?pixel=5,5");
  for (const key of ["Tab", "Enter"]) await page.keyboard.press(key);
  await expect(page.locator("#output")).toBeFocused();
  await expect(page.locator("#output")).toHaveAccessibleDescription(/arrow keys .* Shift, and Escape/);
  await expect(page.locator("#keys")).toBeVisible();
  const isTaken = (altKey) =>
    page.locator("#output").evaluate((output, altKey) => {
      return !output.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowLeft", altKey, cancelable: true }));
    }, altKey);
  expect([await isTaken(true), await isTaken(false)]).toEqual([false, true]);
  await expect(page.locator("#explanation")).toContainText("(4, 5)");
});

test("a file that is cut short is called so, and the presets keep to the visitor's photo", async ({ page }) => {
  await visit(page, "?window=4");
  for (const type of ["jpeg", "png"]) {
    const whole = await drawn(page, `image/${type}`, 160, 120);
    await choose(page, `cut.${type}`, whole.subarray(0, whole.length / 2));
    await expect(page.locator("#file-notice")).toHaveText(
      new RegExp(`^cut.${type} (is damaged or cut short|isn't a picture)`),
    );
  }
  await choose(page, "mine.jpeg", await drawn(page, "image/jpeg", 64, 48));
  await expect(page.locator("#source-name")).toHaveText("mine.jpeg");
  for (const preset of ["CNN downsample", "Dilate", "Erode", "Texture", "Median"]) {
    await button(page, preset).click();
    await settled(page);
    await expect(page.locator("#input-size")).toHaveText("64 × 48");
    await expect(page.locator("#look")).not.toContainText(/whiskers|pupils|fur/);
  }
  await button(page, "Use the sample photo").click();
  await expect(page.locator("#source-name")).toHaveText("chelsea.png with noise");
});

test("with the camera, nothing asks for pointing and no old numbers stay", async ({ page }) => {
  await visit(page, "?window=4");
  await control(page, "source").selectOption("camera");
  await expect(page.locator("#time")).toContainText("a frame");
  for (const id of ["#look", "#explanation"]) await expect(page.locator(id)).toContainText("Freeze a frame");
  await expect(page.locator("#taps .tap")).toHaveCount(0);
  await expect(page.locator("#keys")).toBeHidden();
  await button(page, "Freeze this frame").click();
  await expect(page.locator("#taps .tap")).toHaveCount(16);
});

test.describe("on a phone", () => {
  test.use({ viewport: { width: 390, height: 740 }, hasTouch: true, isMobile: true });

  test("messages are in sight and whole", async ({ page }) => {
    await visit(page, "?window=4");
    await button(page, "Choose a picture").scrollIntoViewIfNeeded();
    await choose(page, "notes.png", PHOTO.subarray(0, 9));
    await expect(page.locator("#file-notice")).toBeInViewport({ ratio: 0.99 });
    expect(await isUncovered(page.locator("#file-notice"))).toBe(true);
    await choose(page, "wide.png", await drawn(page, "image/png", 900, 20));
    await expect(page.locator("#source-name")).toHaveText("wide.png");
    await control(page, "window").fill("63");
    await expect(page.locator("#problem")).toBeInViewport({ ratio: 0.99 });
    expect(await page.locator("#problem").evaluate((it) => it.scrollHeight - it.clientHeight)).toBe(0);
  });

  test("a scroll that starts on the output leaves the held pixel, and a tap moves it", async ({ page }) => {
    await visit(page, "?pixel=5,5");
    await page.locator("#output").scrollIntoViewIfNeeded();
    const [box, before] = [await page.locator("#output").boundingBox(), await page.evaluate(() => scrollY)];
    const [x, y, browser] = [box.x + box.width / 2, box.y + box.height / 2, await page.context().newCDPSession(page)];
    const touch = (type, ...touchPoints) => browser.send("Input.dispatchTouchEvent", { type, touchPoints });
    await touch("touchStart", { x, y });
    for (const up of [5, 25, 50, 80]) await touch("touchMove", { x, y: y - up });
    await touch("touchEnd");
    await expect.poll(() => page.evaluate(() => scrollY)).toBeGreaterThan(before);
    await expect(control(page, "pixel")).toHaveValue("5,5");
    await page.locator("#output").tap();
    await expect(control(page, "pixel")).toHaveValue(/^4[45],(29|30)$/);
  });

  test("on its side, the pictures stay beside each control", async ({ page }) => {
    await page.setViewportSize({ width: 844, height: 390 });
    await visit(page, "?reduce=avg");
    for (const name of ["window", "stride", "divisor"]) {
      await control(page, name).scrollIntoViewIfNeeded();
      for (const part of [page.locator("#output"), control(page, name)]) {
        await expect(part).toBeInViewport({ ratio: 0.95 });
        expect(await isUncovered(part)).toBe(true);
      }
    }
  });
});
