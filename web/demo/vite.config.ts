import { defineConfig } from "vite";

export default defineConfig({
  // Relative addresses let the built files be served from any folder.
  base: "./",
  // The package, the sample photo and the conformance cases are outside the demo's folder.
  server: { fs: { allow: ["..", "../../assets", "../../tests/cases"] } },
  build: { rolldownOptions: { input: ["index.html", "check.html"] } },
});
