// The form holds the settings, and the address mirrors it.

import type { Backend, Divisor, Padding, Pool, Reduce, Rounding } from "wgpu-pooling";
import { element } from "./page.js";

export interface Settings {
  readonly source: "photo" | "heat" | "volume" | "camera";
  readonly show: "values" | "unpool" | "peaks";
  readonly slice: number;
  readonly backend: Backend | undefined;
  readonly op: Omit<Pool, "reduce"> & { readonly window: number; readonly reduce: Extract<Reduce, string> };
}

type Control = HTMLInputElement | HTMLSelectElement;
type Values = Readonly<Record<string, string>>;

const PRESETS: Readonly<Record<string, Values>> = {
  "CNN downsample": { window: "3", stride: "2", padding: "1" },
  Dilate: { window: "7", stride: "1", border: "same" },
  Erode: { reduce: "min", window: "7", stride: "1", border: "same" },
  "Box blur": { reduce: "avg", window: "9", stride: "1", border: "same" },
  "Heat-map peaks": { source: "heat", window: "9", stride: "1", border: "same", show: "peaks" },
  "Argmax and unpool": { window: "3", stride: "3", show: "unpool" },
  "3D volume": { source: "volume", reduce: "avg", window: "3", stride: "3" },
  Camera: { source: "camera", reduce: "avg", window: "8", stride: "8" },
};

const form = element("controls", HTMLFormElement);
const controls = Array.from(form.elements).filter(
  (control): control is Control => "name" in control && control.name !== "",
);
const defaults: Values = Object.fromEntries(controls.map(({ name, value }) => [name, value]));

function control(name: string): Control {
  return form.elements.namedItem(name) as Control;
}

function changed(): Values {
  return Object.fromEntries(
    controls.filter(({ name, value }) => value !== defaults[name]).map(({ name, value }) => [name, value]),
  );
}

/** Sets the controls, and gives the settings that they can't take. */
function apply(values: Values): string[] {
  const refused = Object.keys(values).filter((name) => Object.hasOwn(defaults, name));
  for (const input of controls) input.value = values[input.name] ?? defaults[input.name] ?? "";
  return refused
    .filter((name) => control(name).value !== values[name])
    .map((name) => {
      control(name).value = defaults[name] ?? "";
      return `${name}=${values[name]}`;
    });
}

/** Reads the address, and calls `onChange` on every later change. Gives what it had to ignore. */
export function watchSettings(onChange: () => void): string[] {
  for (const input of controls) input.addEventListener("input", onChange);
  for (const input of controls) input.addEventListener("change", writeAddress);
  for (const [name, values] of Object.entries(PRESETS)) {
    const button = Object.assign(document.createElement("button"), { type: "button", textContent: name });
    button.addEventListener("click", () => {
      apply({ ...values, backend: control("backend").value });
      writeAddress();
      onChange();
    });
    element("presets", HTMLFieldSetElement).append(button);
  }
  return apply(Object.fromEntries(new URLSearchParams(location.search)));
}

export function showPhoto(): void {
  control("source").value = "photo";
  writeAddress();
}

/** Only when a control is let go, because browsers limit how often the address may change. */
function writeAddress(): void {
  const query = new URLSearchParams(changed()).toString();
  history.replaceState(null, "", query === "" ? location.pathname : `?${query}`);
}

/** Reads the controls, and greys out those that have no effect. */
export function readSettings(): Settings {
  const value = (name: string): string => control(name).value;
  const reduce = value("reduce") as Settings["op"]["reduce"];
  const fixed = value("border") === "fixed";
  const live = value("source") === "camera";
  const applies: Record<string, boolean> = {
    padding: fixed,
    rounding: fixed,
    divisor: reduce === "avg" || reduce === "rms",
    show: (reduce === "max" || reduce === "min") && !live,
    backend: !live,
  };
  for (const input of controls) {
    input.disabled = applies[input.name] === false;
    if (input.nextElementSibling instanceof HTMLOutputElement) input.nextElementSibling.value = input.value;
  }
  element("slice-row", HTMLElement).hidden = value("source") !== "volume";
  const current = JSON.stringify(
    Object.entries(changed())
      .filter(([name]) => name !== "backend")
      .sort(),
  );
  for (const button of element("presets", HTMLFieldSetElement).querySelectorAll("button")) {
    button.ariaPressed = String(
      JSON.stringify(Object.entries(PRESETS[button.textContent ?? ""] ?? {}).sort()) === current,
    );
  }

  const chosen = (name: string): string | undefined =>
    control(name).disabled || value(name) === defaults[name] ? undefined : value(name);
  const number = (name: string): number | undefined => (chosen(name) === undefined ? undefined : Number(value(name)));
  const show = (chosen("show") ?? "values") as Settings["show"];
  return {
    source: value("source") as Settings["source"],
    show,
    slice: Number(value("slice")),
    backend: (live ? "gpu" : chosen("backend")) as Backend | undefined,
    op: {
      reduce,
      window: Number(value("window")),
      stride: Number(value("stride")),
      dilation: number("dilation"),
      padding: fixed ? number("padding") : (value("border") as Padding),
      rounding: chosen("rounding") as Rounding | undefined,
      divisor: chosen("divisor") as Divisor | undefined,
      layout: "channelsLast",
      indices: show === "values" ? undefined : "window",
    },
  };
}
