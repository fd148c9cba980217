// The form holds the settings, and the address and the browser's history mirror it.

import { create, element } from "./page.js";
import { PRESETS, type Preset, type Values } from "./presets.js";

type Control = HTMLInputElement | HTMLSelectElement;

/** These belong to the lesson. */
export const isOfLesson = (name: string): boolean => name.startsWith("lesson-");
/** These change how the result is looked at or where it is made, and so are no part of a preset. */
const VIEWING = ["backend", "channel", "pixel", "slice"];
/** These are set by the script, too often for each change to be a step of the history. */
const QUIET = ["pixel", "lesson-numbers"] as const;
/** Browsers limit how often the address may change. */
const ADDRESS_DELAY = 250;

const form = element("controls", HTMLFormElement);
export const controls = Array.from(form.elements).filter(
  (control): control is Control => "name" in control && control.name !== "",
);
const defaults: Values = Object.fromEntries(controls.map(({ name, value }) => [name, value]));
let lastChanged: string | undefined;
/** What the address says of the controls that aren't quiet. A slider differs from it until it is let go. */
let settled = "";
let addressTimer: number | undefined;

export function control(name: string): Control {
  return form.elements.namedItem(name) as Control;
}

export function isDefault(name: string): boolean {
  return control(name).value === defaults[name];
}

/** The preset that the controls are set to. */
export function currentPreset(): Preset | undefined {
  const shaping = controls.filter(({ name }) => !VIEWING.includes(name) && !isOfLesson(name));
  return PRESETS.find(({ values }) => shaping.every(({ name, value }) => value === (values[name] ?? defaults[name])));
}

function allowed(input: Control): string {
  if (input instanceof HTMLSelectElement) return `one of ${Array.from(input.options, ({ value }) => value).join(", ")}`;
  return input.type === "range" ? `a whole number from ${input.min} to ${input.max}` : input.title;
}

/** Sets the controls, and says what is wrong with each setting that they can't take. */
function apply(values: Values): string[] {
  for (const input of controls) input.value = defaults[input.name] ?? "";
  return Object.entries(values).flatMap(([name, value]) => {
    if (!Object.hasOwn(defaults, name)) {
      // Other sites add keys of their own to a link, so only one that looks like a slip is mentioned.
      const meant = controls.find((input) => input.name.slice(0, 3) === name.slice(0, 3).toLowerCase());
      return meant ? `${name}=${value} was ignored, because there is no such setting. Did you mean ${meant.name}?` : [];
    }
    const input = control(name);
    // A disabled control is always valid.
    Object.assign(input, { value, disabled: false });
    if (input.value === value && input.validity.valid) return [];
    input.value = defaults[name] ?? "";
    return `${name}=${value} was ignored, because it must be ${allowed(input)}.`;
  });
}

function query(without: readonly string[] = []): string {
  const changed = controls.filter(({ name }) => !isDefault(name) && !without.includes(name));
  const text = String(new URLSearchParams(changed.map(({ name, value }) => [name, value])));
  return text && `?${text.replaceAll("%2C", ",")}`;
}

/** Back undoes each `change`, except that several in a row of one name are undone together. */
function writeAddress(change: string): void {
  if (query(QUIET) !== settled) {
    history[change === lastChanged ? "replaceState" : "pushState"](null, "", location.pathname + query());
    [lastChanged, settled] = [change, query(QUIET)];
  }
  writeQuietly();
}

/** In the middle of a drag, the history's entry is still that of the settings before it, and is left alone. */
function writeQuietly(): void {
  if (query(QUIET) === settled && query() !== location.search)
    history.replaceState(null, "", location.pathname + query());
}

/** Calls `onChange` after each change. It calls `onReplace` first if the address or a preset has set every control. */
export function watchForm(onChange: (name?: string) => void, onReplace: (complaints: string[]) => void): void {
  const replace = (values: Values, record: () => void): void => {
    clearTimeout(addressTimer);
    lastChanged = undefined;
    const complaints = apply(values);
    record();
    onReplace(complaints);
    onChange();
  };
  for (const input of controls) {
    input.addEventListener("input", () => onChange(input.name));
    input.addEventListener("change", () => writeAddress(input.name));
  }
  for (const { name, values } of PRESETS) {
    const button = create("button", { type: "button" }, name);
    button.addEventListener("click", () => {
      writeQuietly();
      const kept = controls.filter((input) => input.name === "backend" || isOfLesson(input.name));
      replace({ ...Object.fromEntries(kept.map((input) => [input.name, input.value])), ...values }, () =>
        writeAddress(name),
      );
      // The lesson would leave the pictures out of sight.
      if (element("lesson", HTMLDetailsElement).open) element("intro", HTMLElement).scrollIntoView();
    });
    element("presets", HTMLFieldSetElement).append(button);
  }
  const readAddress = (): void =>
    replace(Object.fromEntries(new URLSearchParams(location.search)), () => {
      settled = query(QUIET);
    });
  addEventListener("popstate", readAddress);
  readAddress();
}

/** Shows the photo, unless the noisy one is showing. */
export function showPhoto(): void {
  if (control("source").value !== "noisy") control("source").value = "photo";
  writeAddress("source");
}

/** The pixel that the visitor holds, as x and y. */
export function heldPixel(): number[] | undefined {
  return isDefault("pixel") ? undefined : control("pixel").value.split(",").map(Number);
}

export function setQuietly(name: (typeof QUIET)[number], value: string): void {
  if (control(name).value === value) return;
  control(name).value = value;
  clearTimeout(addressTimer);
  addressTimer = window.setTimeout(writeQuietly, ADDRESS_DELAY);
}
