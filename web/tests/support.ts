import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { extname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { test as base } from "@playwright/test";

export const WEB = fileURLToPath(new URL("..", import.meta.url));

/** Whether to run every test, and not only the everyday set. */
export const FULL = process.env.POOLING_FULL === "1";

/** WebGPU on SwiftShader, which needs no GPU. */
export const WEBGPU_FLAGS = [
  "--enable-unsafe-webgpu",
  "--enable-features=Vulkan",
  "--use-webgpu-adapter=swiftshader",
  "--use-angle=swiftshader",
  "--use-vulkan=swiftshader",
];

/** A test pattern stands in for the camera. */
export const CAMERA_FLAGS = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"];

const TYPES = {
  ".svg": "image/svg+xml",
  ".html": "text/html",
  ".js": "text/javascript",
  ".css": "text/css",
  ".wasm": "application/wasm",
};

/** The package as a plain module script, with no bundler. */
const PLAIN_PAGE = `<!doctype html><script type="module">
  import * as pooling from "/dist/index.js";
  window.pooling = pooling;
  window.failure = (call) => (async () => call())().then(() => "no error", (e) => e instanceof Error && e.code + ": " + e.message);
</script>`;

/** Serves a folder's files on localhost, and the plain page at /plain. */
export async function serve(folder) {
  const server = createServer(async (request, response) => {
    const path = new URL(request.url, "http://localhost").pathname.replace(/\/$/, "/index.html");
    const body = path === "/plain" ? PLAIN_PAGE : await readFile(join(folder, path)).catch(() => undefined);
    response.writeHead(body ? 200 : 404, {
      "content-type": TYPES[extname(path) || ".html"] ?? "application/octet-stream",
    });
    response.end(body);
  });
  await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
  return { address: `http://127.0.0.1:${server.address().port}`, close: () => server.close() };
}

export const test = base.extend({
  baseURL: async ({ browserName: _ }, use) => {
    const server = await serve(WEB);
    await use(server.address);
    server.close();
  },
  // Any WebGPU warning or uncaught error fails the test that caused it.
  page: async ({ page }, use) => {
    const problems = [];
    page.on("pageerror", (error) => problems.push(error.message));
    page.on(
      "console",
      (line) => /While (validating|calling|encoding)|WGSL/.test(line.text()) && problems.push(line.text()),
    );
    await use(page);
    test.expect(problems).toEqual([]);
  },
  plain: async ({ page }, use) => {
    await page.goto("/plain");
    await use(page);
  },
});

/** `slow(test)` declares a test that the everyday set leaves out, and that its report lists as skipped. */
export const slow = (test) => (FULL ? test : test.skip);

/** A page of a browser that has no WebGPU adapter. */
export async function withoutWebGpu({ playwright, launchOptions, baseURL }, use) {
  const browser = await playwright.chromium.launch({ ...launchOptions, args: [] });
  await use(await browser.newPage({ baseURL })).finally(() => browser.close());
}
