// The packed tarball in Firefox, on lavapipe. Playwright can't drive a stock Firefox, so the page posts its result.

import { spawn } from "node:child_process";
import { mkdirSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { expect } from "@playwright/test";
import { check, filesIn, folders, runnableOn } from "./cases.js";
import { test } from "./project.js";
import { serve, slow } from "./support.js";
import { EACH_SOURCE, poolEachSource } from "./uploads.js";

const PREFERENCES = ["dom.webgpu.enabled", "gfx.webgpu.ignore-blocklist"];

/** Calls `work(value)` in a page that has the package as `pooling`. */
async function inFirefox(project, work, value) {
  if (!process.env.FIREFOX) throw new Error("FIREFOX must name the browser's executable; scripts/test --full sets it");
  await project.install();
  const inbox = createServer();
  await new Promise((listening) => inbox.listen(0, "127.0.0.1", listening));
  mkdirSync(join(project.folder, "profile"));
  project.write({
    "profile/user.js": PREFERENCES.map((name) => `user_pref("${name}", true);`).join("\n"),
    "value.json": [value],
    "index.html": '<!doctype html><script type="module" src="main.js"></script>',
    "main.js": `import * as pooling from "./node_modules/wgpu-pooling/dist/index.js";
      const [value] = await (await fetch("value.json")).json();
      const result = await (${work})(value).catch((error) => error + "\\n" + error.stack);
      await fetch("http://127.0.0.1:${inbox.address().port}", { method: "POST", mode: "no-cors", body: JSON.stringify(result) });`,
  });
  const site = await serve(project.folder);
  const flags = ["--headless", "--no-remote", "--profile", join(project.folder, "profile"), `${site.address}/`];
  const firefox = spawn(process.env.FIREFOX, flags, { stdio: "ignore", detached: true });
  const ended = new Promise((resolve) => firefox.on("close", resolve));
  project.afterwards(async () => {
    site.close();
    inbox.close();
    // Its other processes are in the same group, and would go on writing to the profile.
    if (firefox.exitCode === null) process.kill(-firefox.pid, "SIGKILL");
    await ended;
  });
  return new Promise((resolve, reject) => {
    inbox.on("request", (request, response) => resolve(json(request).finally(() => response.end())));
    ended.then((status) => reject(new Error(`Firefox ended with ${status}`)));
  });
}

slow(test)("Firefox uploads every kind of image", async ({ project }) => {
  expect(await inFirefox(project, poolEachSource, false)).toMatchObject(EACH_SOURCE);
});

for (const { title, folder, recursive } of folders) {
  for (const backend of ["gpu", "cpu"]) {
    const lines = runnableOn(backend, filesIn(folder, recursive)).flatMap(({ lines }) => lines);
    slow(test)(`the ${lines.length} cases of ${title} pass in Firefox on the ${backend}`, async ({ project }) => {
      test.slow();
      expect(lines.length).toBeGreaterThan(0);
      expect(await inFirefox(project, check, { lines, backend })).toEqual({ backend, failures: [] });
    });
  }
}
