// The demo's page that checks the visitor's GPU.

import { expect } from "@playwright/test";
import { button, visit } from "./demo.js";
import { slow, test, withoutWebGpu } from "./support.js";

test.use({ permissions: ["clipboard-read", "clipboard-write"] });

async function copiedReport(page) {
  await button(page, "Copy as Markdown").click();
  await expect(button(page, "Copied")).toBeVisible();
  return page.evaluate(() => navigator.clipboard.readText());
}

slow(test)("every check passes here, the jobs are charted, and nothing is sent", async ({ page, baseURL }) => {
  const requests = [];
  page.on("request", (request) => requests.push(`${request.method()} ${request.url()}`));
  await visit(page, "?window=4");
  await page.getByRole("link", { name: "Check this GPU" }).click();
  await button(page, "Start").click();
  await expect(page.locator("#sharing")).toBeVisible({ timeout: 300_000 });
  await expect(page.locator("#verdict")).toHaveText(/^\d+ checks passed, and none failed.$/);
  await expect(page.locator("#groups .passed")).toHaveCount(8);
  await expect(page.locator("#chart li")).toHaveText(Array(20).fill(/\d ms$/));
  await expect(page.locator("#progress")).toHaveJSProperty("value", 1);
  expect(await copiedReport(page)).toMatch(/software driver.*\| One mask: .*( \| [\d.]+ ms){4} \|/s);
  const own = new RegExp(`^GET (blob:)?${baseURL}/[^?]*(\\?window=4)?$`);
  expect(requests.filter((request) => !own.test(request))).toEqual([]);
});

test("kernels that are broken on purpose are named, the rest go on, and Stop stops", async ({ page }) => {
  await page.addInitScript(() => {
    const { createShaderModule } = GPUDevice.prototype;
    const breakings = [
      (code) => code.replace(/fn main\([^{]*\{/, "$& if (true) { return; }"),
      (code) => `${code} <b>`,
      (code, device) => device.destroy() ?? code,
    ];
    GPUDevice.prototype.createShaderModule = function ({ code, ...rest }) {
      return createShaderModule.call(this, { ...rest, code: breakings.shift()?.(code, this) ?? code });
    };
  });
  await page.goto("/demo/dist/check.html");
  await expect(page.locator("#caution")).toContainText("This is a software driver");
  await button(page, "Start").click();
  await expect(page.locator("#groups li").first()).toHaveText("risky 16-bit kernels: 2 of 5");
  await button(page, "Stop").click();
  await expect(page.locator("#failures li")).toHaveText([
    /^wrong result in 3×3 max of u16 .* tiled_max_u16\w*: element 0 is 0, and should be \d+$/,
    /^didn't compile in 2×2 avg of f16 .* tiled_/,
    /^device lost in 3×3 avg of i16 .* tiled_/,
  ]);
  await expect(page.locator("#verdict")).toHaveText(/^3 of \d+ checks failed. It was stopped before the other \d+.$/);
  await expect(button(page, "Start")).toBeEnabled();
  const report = await copiedReport(page);
  expect(report).toContain("| risky 16-bit kernels | 2 | 3 | 5 |");
  expect(report).toMatch(/\| wrong result \|.*\| didn't compile \|.*\| device lost \|/s);
  expect(report).not.toContain("<b>");
});

test("a browser with no adapter is told so", async ({ playwright, launchOptions, baseURL }) => {
  await withoutWebGpu({ playwright, launchOptions, baseURL }, async (page) => {
    await page.goto("/demo/dist/check.html");
    await expect(page.locator("#adapter")).toHaveText("There is no GPU adapter, so there is nothing to check.");
    await expect(page.locator("#caution")).toContainText("Use a recent Chrome");
    await expect(button(page, "Start")).toBeDisabled();
  });
});
