// The card that says how the pooling ran, and has its code.

import { copyFrom, element, say } from "./page.js";
import { unabridged } from "./picture.js";
import { javascript, rust, type Subject, wgsl } from "./snippets.js";

const snippet = element("snippet", HTMLTextAreaElement);
const copy = element("copy", HTMLButtonElement);
let subject: Subject | undefined;

/** With no subject, the card is emptied. */
export function showCode(shown: Subject | undefined): void {
  subject = shown;
  const language = document.querySelector<HTMLInputElement>("#languages :checked")?.value;
  const write = language === "wgsl" ? wgsl : language === "rust" ? rust : javascript;
  snippet.value = shown ? write(shown) : "";
  Object.assign(copy, { disabled: !shown, textContent: "Copy" });
  say("kernel", shown?.jobs.flatMap((job) => shown.pooler.kernels(job)).join(" + ") ?? "–");
}

export function watchCode(): void {
  element("languages", HTMLFieldSetElement).addEventListener("input", () => showCode(subject));
  copy.addEventListener("click", () => copyFrom(snippet, unabridged(snippet.value, subject?.source.recipe)));
  snippet.addEventListener("copy", (event) => {
    const selected = snippet.value.slice(snippet.selectionStart, snippet.selectionEnd);
    event.clipboardData?.setData("text/plain", unabridged(selected, subject?.source.recipe));
    event.preventDefault();
  });
}
