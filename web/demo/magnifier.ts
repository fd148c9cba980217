// One window, tap by tap.

import { keptTaps } from "wgpu-pooling";
import { working } from "./arithmetic.js";
import type { Result } from "./compute.js";
import { control } from "./form.js";
import { element, say } from "./page.js";
import { type Color, colorAt, sizesOf } from "./sources.js";
import { outline } from "./stage.js";
import { type Place, pixelAt, placesAt, pooledSlice, sidesAt, sourceSlice, type Three, windowFor } from "./windows.js";

interface Tap {
  readonly region: Place["region"] | "unused";
  /** Its pixel of the source, and its number, if it is inside the input. */
  readonly pixel?: number;
  readonly number?: number;
}

const layerInput = element("layer", HTMLInputElement);

/** Explains this pixel of the shown output. Of a deep window it shows `layer`, or else the layer that matters most. */
export function magnify(result: Result, x: number, y: number, layer?: number): void {
  const { settings, source, pooled } = result;
  const { channels } = sizesOf(source);
  element("magnifier", HTMLElement).classList.remove("empty");
  element("channel-row", HTMLElement).hidden = channels === 1;
  const channel = channels === 1 ? 0 : Number(control("channel").value);
  const output = windowFor(result, x, y, channel);
  const sides = sidesAt(result, output);
  outline(result, x, y, sides[0], sides[1]);

  const taps = tapsOf(result, placesAt(result, output), channel);
  const value = pooled.data[pixelAt(pooled, output) * channels + channel] ?? 0;
  const { reduce, divisor: rule = "valid" } = settings.op;
  const equal = taps.filter(({ number }) => number === value);
  const winners =
    { max: equal.slice(0, 1), min: equal.slice(0, 1), median: equal, mode: equal }[reduce as string] ?? [];
  const focus = winners[0] ?? taps.find(({ region }) => region === "input");

  const [area, layers, slice] = [sides[0].taps * sides[1].taps, sides[2].taps, pooledSlice(result)];
  const shown = layer ?? (winners[0] ? Math.floor(taps.indexOf(winners[0]) / area) : (slice.tap ?? 0));
  element("layer-row", HTMLElement).hidden = layers === 1;
  Object.assign(layerInput, { max: layers, value: shown + 1 });
  element("left-out", HTMLElement).hidden = !settings.op.footprint;
  say("layer-name", `${shown + 1} of ${layers}`);
  drawTaps(result, taps.slice(shown * area, (shown + 1) * area), sides[0].taps, new Set(winners), focus);
  // Unpooling and peaks are as large as the input, and show the pixel itself rather than what its window gave.
  const [tensor, at] =
    settings.show === "values" ? [pooled, output] : [result.shown, [x, y, sourceSlice(result)] as Three];
  const pixel = pixelAt(tensor, at);
  paint(element("result", HTMLElement), colorAt(source, tensor, pixel), tensor.data[pixel * channels + channel]);

  const numbers = taps.flatMap(({ number }) => number ?? []);
  const padded = taps.filter(({ region }) => region !== "beyond").length;
  const divisor = { valid: numbers.length, padded, full: taps.length }[rule as string] ?? 1;
  const sentences = [verdict(result, [x, y, sourceSlice(result)], output, channel, taps, value)];
  sentences.push(working(reduce, numbers, divisor, value));
  if (slice.tap === undefined)
    sentences.push(`No window has a tap on slice ${settings.slice}, so this is the nearest.`);
  say("explanation", sentences.join(" "));
}

/** Takes away numbers that are no longer of the output, and says why there are none. */
export function emptyMagnifier(reason: string): void {
  element("magnifier", HTMLElement).classList.add("empty");
  for (const id of ["result", "taps"]) say(id, "");
  say("explanation", reason);
}

/** Calls `onChoice` with the layer that the visitor wants to see. */
export function watchLayers(onChoice: (layer: number) => void): void {
  layerInput.addEventListener("input", () => onChoice(layerInput.valueAsNumber - 1));
}

/** The window's taps, in row-major order. */
function tapsOf({ source, settings }: Result, [columns, rows, layers]: Three<Place[]>, channel: number): Tap[] {
  const { channels } = sizesOf(source);
  const tap = (places: Three<Place>): Tap => {
    if (places.some(({ region }) => region === "beyond")) return { region: "beyond" };
    if (places.some(({ region }) => region === "padding")) return { region: "padding" };
    const pixel = pixelAt(source, [places[0].position, places[1].position, places[2].position]);
    return { region: "input", pixel, number: source.data[pixel * channels + channel] ?? 0 };
  };
  const taps = layers.flatMap((layer) => rows.flatMap((row) => columns.map((column) => tap([column, row, layer]))));
  const { footprint } = settings.op;
  const kept = footprint && keptTaps(footprint, [layers.length, rows.length, columns.length]);
  return taps.map((tap, number) => (kept?.[number] === false ? { region: "unused" } : tap));
}

/** What became of the pixel that is pointed at. */
function verdict(
  result: Result,
  at: Three,
  output: Three,
  channel: number,
  taps: readonly Tap[],
  value: number,
): string {
  const { settings, source, shown } = result;
  const pixel = `Output pixel (${at[0]}, ${at[1]}) is`;
  if (settings.show === "values") return `${pixel} ${value}.`;
  const kept = shown.data[pixelAt(source, at) * sizesOf(source).channels + channel];
  const window = settings.show === "peaks" ? "the window around it" : `window (${output[0]}, ${output[1]})`;
  const own = taps.find((tap) => tap.pixel === pixelAt(source, at));
  if (!own) return `${pixel} 0, because no window has a tap on it. The nearest is ${window}, which gave ${value}.`;
  if (own.number !== value) return `${pixel} 0, because it didn't win ${window}, which gave ${value}.`;
  if (own !== taps.find(({ number }) => number === value))
    return `${pixel} 0, because it only tied for ${window}, which gave ${value}.`;
  if (kept !== value) return `${pixel} 0. It won ${window} with ${value}, but too many peaks are better.`;
  return `${pixel} ${value}, because it won ${window}.`;
}

function drawTaps({ source }: Result, taps: Tap[], columns: number, winners: Set<Tap>, focus: Tap | undefined): void {
  const cells = taps.map((tap) => {
    const cell = Object.assign(document.createElement("div"), { className: "tap" });
    if (tap.pixel === undefined) cell.classList.add(tap.region);
    else paint(cell, colorAt(source, source, tap.pixel), tap.number);
    cell.classList.toggle("winner", winners.has(tap));
    return cell;
  });
  const grid = element("taps", HTMLElement);
  grid.style.setProperty("--columns", String(columns));
  grid.replaceChildren(...cells);
  // A large window scrolls, and opens on its winner or its first number.
  const cell = (focus && cells[taps.indexOf(focus)]) ?? cells.find(({ textContent }) => textContent);
  if (cell) grid.scrollTo(cell.offsetLeft - grid.clientWidth / 2, cell.offsetTop - grid.clientHeight / 2);
  element("scroll-hint", HTMLElement).hidden = grid.scrollHeight <= grid.clientHeight;
}

function paint(tap: HTMLElement, [red, green, blue]: Color, value: number | undefined): void {
  tap.style.background = `rgb(${red} ${green} ${blue})`;
  tap.style.color = 0.3 * red + 0.59 * green + 0.11 * blue > 125 ? "black" : "white";
  tap.textContent = String(value);
}
