import { exec } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { test as base, WEB } from "./support.js";

/** Adds `project`: an empty folder, in which a new user installs the packed tarball. */
export const test = base.extend({
  project: async ({ browserName: _ }, use) => {
    const folder = mkdtempSync(join(tmpdir(), "pooling-"));
    const endings = [];
    const run = (command, env = {}) =>
      promisify(exec)(command, { cwd: folder, env: { ...process.env, ...env } }).then(
        ({ stdout }) => stdout.trim(),
        ({ stdout, stderr }) => Promise.reject(new Error(`${command}: ${stdout}${stderr}`)),
      );
    const write = (files) => {
      for (const [name, content] of Object.entries(files)) {
        writeFileSync(join(folder, name), typeof content === "string" ? content : JSON.stringify(content));
      }
    };
    const install = async (...others) => {
      write({ "package.json": { type: "module" } });
      // Building again would take the files away from the other tests.
      const tarball = await run(`npm pack --silent --ignore-scripts "${WEB}"`);
      await run(`npm install --prefer-offline --no-audit ./${tarball} ${others.map((name) => `"${name}"`).join(" ")}`);
    };
    const installed = join(folder, "node_modules/wgpu-pooling");
    await use({ folder, installed, run, write, install, afterwards: (ending) => endings.push(ending) });
    for (const ending of endings) await ending();
    rmSync(folder, { recursive: true, maxRetries: 5 });
  },
});
