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
export function message(id: "notice" | "problem", text: string): void {
  say(id, text);
  element(id, HTMLElement).hidden = text === "";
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
