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
