import { execSync } from "node:child_process";
import { defineConfig } from "@playwright/test";
import { CAMERA_FLAGS, FULL, WEBGPU_FLAGS } from "./tests/support.js";

// Each worker loads this file too.
if (!FULL && process.env.TEST_WORKER_INDEX === undefined) {
  console.log("This is the everyday set. POOLING_FULL=1 also runs the slow tests, which are listed as skipped.");
}

export default defineConfig({
  testDir: "tests",
  fullyParallel: true,
  workers: 2,
  // A software driver takes a while to compile each kernel.
  timeout: 600_000,
  expect: { timeout: 60_000 },
  reporter: "list",
  use: {
    launchOptions: {
      executablePath:
        process.env.CHROMIUM ?? execSync("command -v chromium || command -v google-chrome").toString().trim(),
      args: [...WEBGPU_FLAGS, ...CAMERA_FLAGS],
    },
  },
});
