import { PoolingError } from "wgpu-pooling";

/** The element with this id, which must be of this kind. */
export function element<T extends HTMLElement>(id: string, kind: new () => T): T {
  const found = document.getElementById(id);
  if (!(found instanceof kind)) throw new Error(`the page has no #${id}`);
  return found;
}

/** Everything that the page says goes through here, and so stays text. */
export function say(id: string, text: string): void {
  element(id, HTMLElement).textContent = text;
}

/** Shows a message in place, or hides it if it is empty. */
export function message(id: "notice" | "file-notice" | "problem" | "caution", text: string): void {
  say(id, text);
  element(id, HTMLElement).hidden = text === "";
}

/** A new element. Strings among its children stay text. */
export function create<K extends keyof HTMLElementTagNameMap>(
  tag: K,
  properties: Partial<HTMLElementTagNameMap[K]>,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[K] {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** A file of the page's own that didn't arrive. */
export class NotDownloaded extends Error {}

/** A failure, in words for a visitor, who can do nothing about how the page was built. */
export function reasonOf(error: unknown): string {
  if (error instanceof NotDownloaded || (error instanceof PoolingError && error.code === "wasm"))
    return "A part of this page couldn't be downloaded. Check your connection, and reload the page.";
  const reason = error instanceof Error ? error.message : String(error);
  const isMistake = error instanceof PoolingError && error.code === "descriptor";
  return isMistake ? `These settings don't work: ${reason}.` : `Pooling can't run: ${reason}`;
}

/** Puts `text` on the clipboard, or else selects the `box` that shows it. The Copy button says which. */
export async function copyFrom(box: HTMLTextAreaElement, text: string): Promise<void> {
  try {
    await navigator.clipboard.writeText(text);
    say("copy", "Copied");
  } catch {
    box.select();
    say("copy", "Selected: now copy it");
  }
}

/** About how many pixels can be worked on between two frames. */
const STRIP_PIXELS = 1 << 18;

/** Calls `work` on each strip of a picture's rows, and lets the page draw and answer in between. */
export async function inStrips(
  width: number,
  height: number,
  work: (top: number, rows: number) => void,
): Promise<void> {
  const rows = Math.ceil(STRIP_PIXELS / width);
  for (let top = 0; top < height; top += rows) {
    if (top > 0) await new Promise((resume) => setTimeout(resume));
    work(top, Math.min(rows, height - top));
  }
}
