import { readFileSync } from "node:fs";
import { join } from "node:path";
import { WEB } from "./support.js";

/** The JavaScript and TypeScript examples in a Markdown file. */
export function examplesIn(file) {
  return [...readFileSync(join(WEB, file), "utf8").matchAll(/```[jt]s\n(.*?)```/gs)].map(([, code]) => code);
}
