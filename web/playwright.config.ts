import { execSync } from "node:child_process";
import { defineConfig } from "@playwright/test";
import { CAMERA_FLAGS, WEBGPU_FLAGS } from "./tests/support.js";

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
