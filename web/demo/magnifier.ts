// One window, tap by tap.

import { NO_INDEX, type WindowSide } from "wgpu-pooling";
import type { Result } from "./compute.js";
import { element, say } from "./page.js";
import { type Color, colorAt, sizesOf } from "./sources.js";
import { cell, outline, type Spot, sliceOf } from "./stage.js";

/** More taps a side than this would leave no room for their numbers. */
const MOST_TAPS = 9;
const FLAT: WindowSide = { start: 0, taps: 1, dilation: 1, padding: [0, 0] };

const MEANINGS = {
  max: "the largest",
  min: "the smallest",
  avg: "the mean",
  sum: "the sum, up to 255,",
  l2: "the root of the sum of squares, up to 255,",
  rms: "the root of the mean square",
  median: "the median",
  mode: "the most frequent value",
};

export function magnify({ settings, source, job, pooled, winners }: Result, spot: Spot): void {
  const { width, height, depth, channels } = sizesOf(source);
  const out = sizesOf(pooled);
  const [x, y, z] = [
    cell(spot.across, out.width),
    cell(spot.down, out.height),
    sliceOf(pooled, source, settings.slice),
  ];
  const [across = FLAT, down = FLAT, deep = FLAT] = job.windowAt(depth > 1 ? [z, y, x] : [y, x]).toReversed();
  outline(source, pooled, x, y, across, down);

  element("channel-row", HTMLElement).hidden = channels === 1;
  const channel = channels === 1 ? 0 : Number(element("channel", HTMLSelectElement).value);
  const pooledPixel = (z * out.height + y) * out.width + x;
  const winner = winners?.[pooledPixel * channels + channel] ?? NO_INDEX;

  // Of a large or deep window, show the part around the winner or the middle.
  const focus = (side: WindowSide, step: number): number =>
    Math.floor(winner === NO_INDEX ? side.taps / 2 : (winner / step) % side.taps);
  const visible = (side: WindowSide, step: number): number[] => {
    const length = Math.min(side.taps, MOST_TAPS);
    const first = Math.max(0, Math.min(focus(side, step) - (length >> 1), side.taps - length));
    return Array.from({ length }, (_, tap) => first + tap);
  };
  const [columns, rows, layer] = [visible(across, 1), visible(down, across.taps), focus(deep, across.taps * down.taps)];

  const tapAt = (column: number, row: number): HTMLElement => {
    const axes = [along(across, column, width), along(down, row, height), along(deep, layer, depth)] as const;
    const tap = Object.assign(document.createElement("div"), { className: "tap" });
    if (axes.every(({ region }) => region === "input")) {
      const pixel = (axes[2].position * height + axes[1].position) * width + axes[0].position;
      paint(tap, colorAt(source, source, pixel), source.data[pixel * channels + channel]);
      tap.classList.toggle("winner", (layer * down.taps + row) * across.taps + column === winner);
    } else {
      tap.classList.add(axes.some(({ region }) => region === "beyond") ? "beyond" : "padding");
    }
    return tap;
  };
  const taps = element("taps", HTMLElement);
  taps.style.setProperty("--columns", String(columns.length));
  taps.replaceChildren(...rows.flatMap((row) => columns.map((column) => tapAt(column, row))));

  const value = pooled.data[pooledPixel * channels + channel];
  paint(element("result", HTMLElement), colorAt(source, pooled, pooledPixel), value);
  const size = (depth > 1 ? [across, down, deep] : [across, down]).map((side) => side.taps).join(" × ");
  const sentences = [`Output pixel (${x}, ${y}) is ${value}: ${MEANINGS[settings.op.reduce]} of its ${size} window.`];
  if (winners && winner === NO_INDEX)
    sentences[0] = `Output pixel (${x}, ${y}) is 0, because its window is all padding.`;
  if (settings.show === "peaks") sentences.push("It is shown only if the middle tap won.");
  if (settings.show === "unpool") sentences.push("Unpooling puts it back where it was found.");
  if (depth > 1) sentences.push(`This is layer ${layer + 1} of ${deep.taps}.`);
  if (columns.length < across.taps) sentences.push(`Only ${columns.length} × ${rows.length} of its taps are shown.`);
  say("explanation", sentences.join(" "));
}

function along(
  side: WindowSide,
  tap: number,
  size: number,
): { position: number; region: "input" | "padding" | "beyond" } {
  const position = side.start + tap * side.dilation;
  const outside = position < size + side.padding[1] ? "padding" : "beyond";
  return { position, region: position >= 0 && position < size ? "input" : outside };
}

function paint(tap: HTMLElement, [red, green, blue]: Color, value: number | undefined): void {
  tap.style.background = `rgb(${red} ${green} ${blue})`;
  tap.style.color = 0.3 * red + 0.59 * green + 0.11 * blue > 125 ? "black" : "white";
  tap.textContent = String(value);
}
