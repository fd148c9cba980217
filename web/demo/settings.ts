// What the form's controls mean, and which of them apply.

import type { Backend, Divisor, Footprint, Padding, Pool, Reduce, Rounding } from "wgpu-pooling";
import { control, controls, currentPreset, isDefault } from "./form.js";
import { element, say } from "./page.js";

export interface Settings {
  readonly source: "photo" | "noisy" | "labels" | "heat" | "volume" | "camera";
  readonly show: "values" | "unpool" | "peaks";
  readonly slice: number;
  readonly backend: Backend | undefined;
  readonly op: Omit<Pool, "reduce"> & {
    readonly reduce: Extract<Reduce, "max" | "min" | "avg" | "sum" | "l2" | "rms" | "median" | "mode" | "std">;
    readonly window: number;
    readonly stride: number;
  };
}

export const MOST_PEAKS = 10_000;
export const FREEZE = "Freeze a frame to see the numbers behind its pixels.";

const value = (name: string): string => control(name).value;

/** Reads the controls, greys out those that have no effect, and explains the choices. */
export function readSettings(hasOwnPhoto: boolean): Settings {
  const reduce = value("reduce") as Settings["op"]["reduce"];
  const hasWinners = (reduce === "max" || reduce === "min") && value("source") !== "camera";
  const show = (hasWinners ? value("show") : "values") as Settings["show"];
  const slides = show !== "peaks";
  const fixed = slides && value("border") === "fixed";
  const isShaped = show === "values" && !isDefault("footprint");
  const applies: Record<string, boolean> = {
    footprint: show === "values",
    stride: slides,
    dilation: slides,
    border: slides,
    padding: fixed,
    rounding: fixed,
    divisor: (reduce === "avg" || reduce === "rms") && !isShaped,
    show: hasWinners,
  };
  for (const input of controls) input.disabled = applies[input.name] === false;

  const chosen = (name: string): string | undefined =>
    control(name).disabled || isDefault(name) ? undefined : value(name);
  const number = (name: string): number | undefined => (chosen(name) === undefined ? undefined : Number(value(name)));
  const window = Number(value("window"));
  const sliding = {
    window: isShaped ? window | 1 : window,
    footprint: chosen("footprint") as Footprint | undefined,
    stride: Number(value("stride")),
    dilation: number("dilation"),
    padding: fixed ? number("padding") : (value("border") as Padding),
    rounding: chosen("rounding") as Rounding | undefined,
    divisor: chosen("divisor") as Divisor | undefined,
  };
  const centred = { window: window | 1, stride: 1, padding: "same" } as const;
  const settings: Settings = {
    source: value("source") as Settings["source"],
    show,
    slice: Number(value("slice")),
    backend: chosen("backend") as Backend | undefined,
    op: {
      reduce,
      ...(slides ? sliding : centred),
      layout: "channelsLast",
      // The result is shown as a picture of bytes, which a camera's is anyway.
      outputType: ["sum", "l2", "std"].includes(reduce) && value("source") !== "camera" ? "u8" : undefined,
      indices: show === "unpool" ? "window" : undefined,
    },
  };
  explain(settings, hasOwnPhoto);
  return settings;
}

function explain({ source, show, op }: Settings, hasOwnPhoto: boolean): void {
  for (const input of controls) {
    const next = input.nextElementSibling;
    if (next instanceof HTMLOutputElement) next.value = input.value;
    else if (next && input instanceof HTMLSelectElement) next.textContent = input.selectedOptions[0]?.title ?? "";
  }
  element("slice-row", HTMLElement).hidden = source !== "volume";
  const preset = currentPreset();
  for (const button of element("presets", HTMLFieldSetElement).querySelectorAll("button")) {
    button.ariaPressed = String(button.textContent === preset?.name);
  }
  const widened = String(op.window) === value("window") ? "" : `, so ${value("window")} is taken as ${op.window}`;
  const peaks = `A peak wins the odd window that is centred on it${widened}. Every pixel is tried, whatever the stride, and the best ${MOST_PEAKS.toLocaleString("en")} are shown.`;
  const invitation = source === "camera" ? FREEZE : "Point at the output to see the numbers behind a pixel.";
  const usual = widened ? `A ${op.footprint} has a centre${widened}.` : invitation;
  const look = preset && [preset.look, hasOwnPhoto ? undefined : preset.inSample].join(" ").trim();
  say("look", look ?? (show === "peaks" ? peaks : usual));
}
