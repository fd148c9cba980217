// The form holds the settings, and the address and the browser's history mirror it.

import { element } from "./page.js";
import { PRESETS, type Preset, type Values } from "./presets.js";

type Control = HTMLInputElement | HTMLSelectElement;

/** These change how the result is looked at or where it is made, and so are no part of a preset. */
const VIEWING = ["backend", "channel", "pixel", "slice"];
/** Browsers limit how often the address may change. */
const ADDRESS_DELAY = 250;

const form = element("controls", HTMLFormElement);
export const controls = Array.from(form.elements).filter(
  (control): control is Control => "name" in control && control.name !== "",
);
const defaults: Values = Object.fromEntries(controls.map(({ name, value }) => [name, value]));
let lastChanged: string | undefined;
let addressTimer: number | undefined;

export function control(name: string): Control {
  return form.elements.namedItem(name) as Control;
}

export function isDefault(name: string): boolean {
  return control(name).value === defaults[name];
}

/** The preset that the controls are set to. */
export function currentPreset(): Preset | undefined {
  const shaping = controls.filter(({ name }) => !VIEWING.includes(name));
  return PRESETS.find(({ values }) => shaping.every(({ name, value }) => value === (values[name] ?? defaults[name])));
}

/** Sets the controls, and gives the settings that they can't take. */
function apply(values: Values): string[] {
  for (const input of controls) input.value = defaults[input.name] ?? "";
  const refused = Object.entries(values).filter(([name, value]) => {
    if (!Object.hasOwn(defaults, name)) return true;
    const input = control(name);
    input.value = value;
    if (input.value === value && input.validity.valid) return false;
    input.value = defaults[name] ?? "";
    return true;
  });
  return refused.map(([name, value]) => `${name}=${value}`);
}

/** Back undoes each `change`, except that several in a row of one name are undone together. */
function writeAddress(change?: string): void {
  const changed = controls.filter(({ name }) => !isDefault(name)).map(({ name, value }) => [name, value]);
  const query = changed.length === 0 ? "" : `?${new URLSearchParams(changed)}`.replace("%2C", ",");
  if (query === location.search) return;
  const isNew = change !== undefined && change !== lastChanged;
  history[isNew ? "pushState" : "replaceState"](null, "", location.pathname + query);
  lastChanged = change ?? lastChanged;
}

/** Calls `onChange` after each change. It calls `onReplace` first if the address or a preset has set every control. */
export function watchForm(onChange: (name?: string) => void, onReplace: (ignored: string[]) => void): void {
  const replace = (values: Values): void => {
    clearTimeout(addressTimer);
    lastChanged = undefined;
    onReplace(apply(values));
    onChange();
  };
  for (const input of controls) {
    input.addEventListener("input", () => onChange(input.name));
    input.addEventListener("change", () => writeAddress(input.name));
  }
  for (const { name, values } of PRESETS) {
    const button = Object.assign(document.createElement("button"), { type: "button", textContent: name });
    button.addEventListener("click", () => {
      writeAddress();
      replace({ ...values, backend: control("backend").value });
      writeAddress(name);
      // The lesson would leave the pictures out of sight.
      if (element("lesson", HTMLDetailsElement).open) element("intro", HTMLElement).scrollIntoView();
    });
    element("presets", HTMLFieldSetElement).append(button);
  }
  const readAddress = (): void => replace(Object.fromEntries(new URLSearchParams(location.search)));
  addEventListener("popstate", readAddress);
  readAddress();
}

export function showPhoto(): void {
  control("source").value = "photo";
  writeAddress("source");
}

/** The pixel that the visitor holds, as x and y. */
export function heldPixel(): number[] | undefined {
  return isDefault("pixel") ? undefined : control("pixel").value.split(",").map(Number);
}

export function holdPixel(pixel: readonly number[] | undefined): void {
  const value = pixel?.join(",") ?? "";
  if (control("pixel").value === value) return;
  control("pixel").value = value;
  clearTimeout(addressTimer);
  addressTimer = window.setTimeout(() => writeAddress(), ADDRESS_DELAY);
}
