// The demo's code, as the Copy button gives it, runs and makes what the canvas shows.

import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "@playwright/test";
import { heatMap, labels, volume } from "../demo/generated.js";
import { PRESETS } from "../demo/presets.js";
import { button, settled, visit } from "./demo.js";
import { serve, slow, test, WEB } from "./support.js";

const PALETTES = { heat: heatMap().palette, labels: labels().palette, volume: volume().palette };
const STILLS = PRESETS.filter(({ values }) => values.source !== "camera");

test.use({ permissions: ["clipboard-read", "clipboard-write"] });

async function copied(page, preset) {
  await button(page, preset).click();
  await settled(page);
  await button(page, "Copy").click();
  await expect(button(page, "Copied")).toBeVisible();
  return page.evaluate(() => navigator.clipboard.readText());
}

/** Runs a module, and gives what it logs. */
function run(page, code) {
  return page.evaluate(async (code) => {
    const text = code.replace('"wgpu-pooling"', `"${location.origin}/dist/index.js"`);
    let logged = "";
    console.log = (result) => {
      logged = btoa(Array.from(result.data, (byte) => String.fromCharCode(byte)).join(""));
    };
    await import(URL.createObjectURL(new Blob([text], { type: "text/javascript" })));
    return logged;
  }, code);
}

/** The canvas's colours, and which slice of the result they are. */
async function shown(page) {
  const colours = await page.locator("#output").evaluate((canvas) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return btoa(Array.from(data, (byte, at) => (at % 4 < 3 ? String.fromCharCode(byte) : "")).join(""));
  });
  const slice = Number((await page.locator("#output-size").innerText()).split("slice")[1] ?? 0);
  return { colours: Buffer.from(colours, "base64"), slice };
}

function matches(bytes, { values }, { colours, slice }) {
  const palette = PALETTES[values.source];
  const all = palette ? Buffer.from([...bytes].flatMap((value) => palette[value])) : bytes;
  return all
    .subarray(slice * colours.length, values.source === "volume" ? (slice + 1) * colours.length : undefined)
    .equals(colours);
}

test("each preset's JavaScript gives the canvas", async ({ page }) => {
  await visit(page, "?window=4");
  for (const preset of STILLS) {
    const bytes = Buffer.from(await run(page, await copied(page, preset.name)), "base64");
    expect(matches(bytes, preset, await shown(page)), preset.name).toBe(true);
  }
});

test("the photo's JavaScript runs at another origin, however it was copied", async ({ page }) => {
  await visit(page, "?window=4");
  const preset = STILLS.find(({ name }) => name === "Median");
  const [code, canvas] = [await copied(page, preset.name), await shown(page)];
  await page.evaluate(() => navigator.clipboard.writeText(""));
  await page.locator("#snippet").selectText();
  await page.keyboard.press("ControlOrMeta+c");
  expect((await page.evaluate(() => navigator.clipboard.readText())) === code).toBe(true);

  const other = await serve(WEB);
  await page.goto(`${other.address}/plain`);
  const bytes = Buffer.from(await run(page, code).finally(other.close), "base64");
  expect(matches(bytes, preset, canvas)).toBe(true);
});

for (const backend of ["cpu", "gpu"]) {
  slow(test)(`the camera's JavaScript fills a canvas on the ${backend}`, async ({ page }) => {
    await visit(page, `?source=camera&backend=${backend}`);
    await expect(page.locator("#time")).toContainText("a frame");
    const code = await copied(page, "Camera");
    await page.goto("/plain");
    await run(page, code);
    await expect(page.locator("canvas")).toHaveJSProperty("width", 80);
    // A WebGPU canvas reads as empty once it has been shown, so this looks at the screen.
    const greenness = async () =>
      page.evaluate(
        async (png) => {
          const context = new OffscreenCanvas(80, 60).getContext("2d");
          context.drawImage(await createImageBitmap(new Blob([new Uint8Array(png)])), 0, 0);
          const [red, green] = context.getImageData(2, 56, 1, 1).data;
          return green - red;
        },
        [...(await page.locator("canvas").screenshot())],
      );
    await expect.poll(greenness).toBeGreaterThan(100);
  });
}

slow(test)("each preset's Rust gives the canvas", async ({ page }) => {
  const [root, folder] = [join(WEB, ".."), test.info().outputPath()];
  mkdirSync(join(folder, "src/bin"), { recursive: true });
  copyFileSync(join(root, "assets/chelsea.png"), join(folder, "chelsea.png"));
  writeFileSync(
    join(folder, "Cargo.toml"),
    `[package]
name = "snippets"
edition = "2024"
[workspace]
[dependencies]
image = { version = "0.25", default-features = false, features = ["png"] }
wgpu-pooling = { path = ${JSON.stringify(root)}, default-features = false, features = ["cpu"] }
[profile.dev]
debug = false`,
  );
  await visit(page, "?window=4");
  await page.getByLabel("Rust").check();
  for (const [number, preset] of STILLS.entries()) {
    writeFileSync(join(folder, `src/bin/preset${number}.rs`), await copied(page, preset.name));
    const flags = ["--quiet", "--target-dir", join(root, "target/snippets"), "--bin", `preset${number}`];
    execFileSync("cargo", ["run", ...flags], { cwd: folder });
    expect(matches(readFileSync(join(folder, "pooled.bin")), preset, await shown(page)), preset.name).toBe(true);
  }
});
