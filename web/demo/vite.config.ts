import { defineConfig } from "vite";

export default defineConfig({
  // Relative addresses let the built files be served from any folder.
  base: "./",
  // The package and the sample photo are outside the demo's folder.
  server: { fs: { allow: ["..", "../../assets"] } },
});
