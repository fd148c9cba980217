// What the demo says can be checked against what it shows.

import { expect } from "@playwright/test";
import { button, control, pointAt, settled, visit } from "./demo.js";
import { slow, test } from "./support.js";

const numbers = async (page) => (await page.locator("#taps .tap").allTextContents()).filter(Boolean).map(Number);
const total = (values) => values.reduce((sum, value) => sum + value, 0);

slow(test)("the first view steps a window across numbers that can be edited", async ({ page }) => {
  await visit(page);
  const output = page.locator("#lesson-output button");
  await expect(output).toHaveText(["5", "", "", ""]);
  await button(page, "Next stop").click();
  await page.getByLabel("Row 1, column 4").fill("-7");
  await page.getByLabel("Row 2, column 3").fill("40");
  await expect(output).toHaveText(["5", "40", "", ""]);
  await page.locator("#lesson-reduce").selectOption("avg");
  await button(page, "Play").click();
  await expect(output).toHaveText(["3.25", "9", "1", "6.5"]);
  await expect(page.locator("#lesson-words")).toContainText("26 ÷ 4 = 6.5");
  await page.getByLabel("Row 1, column 1").fill("");
  await expect(page.locator("#lesson-words")).toContainText("needs a whole number");
});

test("every layer of a deep window can be seen, and they add up to the sum that is given", async ({ page }) => {
  await visit(page, "?source=volume&reduce=avg&window=3&stride=3&slice=33");
  await expect(page.locator("#output-size")).toHaveText("21 × 21 × 21, slice 11");
  const all = [];
  for (const layer of ["1", "2", "3"]) {
    await page.locator("#layer").fill(layer);
    all.push(...(await numbers(page)));
  }
  await expect(page.locator("#explanation")).toContainText(`its 27 numbers is ${total(all)}, and the divisor is 27.`);
  await expect(page.locator("#result")).toHaveText(`${Math.round(total(all) / 27)}`);
  await control(page, "slice").fill("63");
  await expect(page.locator("#explanation")).toContainText("No window has a tap on slice 63");
});

test("a large window has all its numbers, and each divisor gives the result", async ({ page }) => {
  await visit(page, "?reduce=avg&window=21&stride=10&padding=15&pixel=0,0");
  const inside = await numbers(page);
  expect(inside).toHaveLength(36);
  await expect(page.locator("#taps .tap:not(.padding)").first()).toBeInViewport();
  for (const [rule, divisor] of [
    ["valid", 36],
    ["padded", 441],
  ]) {
    await control(page, "divisor").selectOption(rule);
    await expect(page.locator("#explanation")).toContainText(`${total(inside)} ÷ ${divisor} =`);
    await expect(page.locator("#result")).toHaveText(`${Math.round(total(inside) / divisor)}`);
  }
});

test("a footprint shows which taps count, and a deviation is worked from just those", async ({ page }) => {
  await visit(page, "?reduce=std&window=4&stride=5&pixel=40,30");
  for (const [footprint, kept] of Object.entries({ disc: 13, cross: 9, diamond: 13 })) {
    await control(page, "footprint").selectOption(footprint);
    await settled(page);
    await expect(page.locator("#taps .unused")).toHaveCount(25 - kept);
    const taps = await numbers(page);
    const deviation = Math.sqrt(total(taps.map((tap) => (tap - total(taps) / kept) ** 2)) / kept);
    await expect(page.locator("#result")).toHaveText(`${Math.round(deviation)}`);
    await expect(page.locator("#explanation")).toContainText(`The mean of its ${kept} numbers`);
  }
  await expect(page.locator("#look")).toContainText("4 is taken as 5");
  await expect(page.locator("#left-out")).toBeVisible();
});

test("each unpooled dot is explained by a window that it won", async ({ page }) => {
  for (const stride of [7, 4]) {
    await visit(page, `?source=heat&show=unpool&window=7&stride=${stride}`);
    const dots = await page.locator("#output").evaluate((canvas) => {
      const { data } = canvas.getContext("2d").getImageData(0, 0, 90, 60);
      return [...Array(90 * 60).keys()].filter((at) => data[4 * at] > 150).map((at) => [at % 90, Math.floor(at / 90)]);
    });
    expect(dots.length).toBeGreaterThan(12);
    for (const [x, y] of dots.filter((_, at) => at % 5 === 0)) {
      await pointAt(page, x, y);
      await expect(page.locator("#explanation")).toHaveText(new RegExp(`\\(${x}, ${y}\\) is \\d+, because it won`));
    }
  }
  await visit(page, "?show=unpool&window=5&stride=5&pixel=170,105");
  await expect(page.locator("#explanation")).toContainText("is 0, because it didn't win");
  await expect(page.locator("#result")).toHaveText("0");
});

test("peaks are the same at any stride and at an even window, and the page says why", async ({ page }) => {
  const picture = () => page.locator("#output").evaluate((canvas) => canvas.toDataURL());
  await visit(page, "?source=heat&show=peaks&window=9");
  const usual = await picture();
  await visit(page, "?source=heat&show=peaks&window=8&stride=3&padding=2");
  expect(await picture()).toBe(usual);
  await expect(page.locator("#look")).toContainText("8 is taken as 9");
  await expect(control(page, "stride")).toBeDisabled();
});

slow(test)("each preset says what to look at, and each rounding is explained", async ({ page }) => {
  await visit(page, "?window=4");
  const [looks, meanings] = [new Set(), new Set()];
  for (const rounding of ["floor", "ceil", "ceilKeepLast", "floorDropLast"]) {
    await control(page, "rounding").selectOption(rounding);
    meanings.add(await page.locator("[name=rounding] + small").innerText());
  }
  for (const preset of await page.locator("#presets button").all()) {
    await preset.click();
    await settled(page);
    looks.add(await page.locator("#look").innerText());
  }
  expect([meanings.size, looks.size]).toEqual([4, 12]);
});

test("the lesson is in the link, its output can be pointed at, and a mean reads the same twice", async ({ page }) => {
  await visit(page);
  await page.getByLabel("Row 1, column 1").fill("0");
  for (const [name, value] of Object.entries({ reduce: "avg", window: "3", stride: "1" }))
    await page.locator(`#lesson-${name}`).selectOption(value);
  await button(page, "Erode").click();
  await expect(page).toHaveURL(/lesson-numbers=0,3,2/);
  await page.reload();
  const output = page.locator("#lesson-output button");
  await expect(output).toHaveText(["2.88…", "", "", ""]);
  await expect(page.locator("#lesson-words")).toContainText("26 ÷ 9 = 2.88…");
  await expect(page.getByRole("button", { pressed: true })).toHaveText("Erode");
  await output.nth(3).hover();
  await expect(page.locator("#lesson-words")).toContainText(
    "Stop 4 of 4. The window's taps are 4, 1, 1, 2, 9, 6, 1, 3, 8.",
  );
  await output.nth(1).press("Enter");
  await expect(page.locator("#lesson-words")).toContainText("Stop 2 of 4");
  await expect(output.nth(1)).toBeFocused();
});

test("a pixel in no window, a tie and an even count are explained", async ({ page }) => {
  const explanation = page.locator("#explanation");
  await visit(page, "?window=2&stride=8&show=unpool&pixel=100,100");
  await expect(explanation).toContainText("(100, 100) is 0, because no window has a tap on it.");
  await visit(page, "?source=heat&window=3&show=peaks&pixel=1,58");
  await expect(explanation).toHaveText(/only tied for the window around it.* the first of those wins/);
  await visit(page, "?reduce=median&window=2&stride=2&pixel=60,40");
  const [, lower, upper] = (await numbers(page)).sort((a, b) => a - b);
  await expect(explanation).toContainText(`two middle ones, here ${lower} and ${upper}, and the upper is kept`);
});
