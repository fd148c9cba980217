// The two pictures, and pointing at the output.

import type { WindowSide } from "wgpu-pooling";
import { element, say } from "./page.js";
import { type Grid, type Source, sizesOf } from "./sources.js";

/** A place in a picture, from 0 to 1 across and down, so that it outlasts a change of size. */
export interface Spot {
  readonly across: number;
  readonly down: number;
}

const output = element("output", HTMLCanvasElement);

/** The slice of `grid` that lies where this slice of the source does. */
export function sliceOf(grid: Grid, source: Source, slice: number): number {
  const { depth } = sizesOf(grid);
  return Math.min(depth - 1, Math.floor(((slice + 0.5) * depth) / sizesOf(source).depth));
}

export function draw(id: "input" | "output", source: Source, grid: Grid, sourceSlice: number): void {
  const canvas = element(id, HTMLCanvasElement);
  const { width, height } = sizesOf(grid);
  const slice = sliceOf(grid, source, sourceSlice);
  const image = new ImageData(width, height);
  image.data.fill(255);
  const { data } = image;
  for (let pixel = 0, from = slice * width * height; pixel < width * height; pixel++, from++) {
    const color = source.palette?.[grid.data[from] ?? 0];
    for (let channel = 0; channel < 3; channel++)
      data[4 * pixel + channel] = color?.[channel] ?? grid.data[3 * from + channel] ?? 0;
  }
  element("stage", HTMLElement).style.setProperty("--aspect", String(sizesOf(source).width / sizesOf(source).height));
  Object.assign(canvas, { width, height });
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  canvas.classList.toggle("enlarged", width <= canvas.clientWidth * devicePixelRatio);
  const sizes = grid.shape.slice(1, -1).toReversed().join(" × ");
  say(`${id}-size`, grid.shape.length > 4 ? `${sizes}, slice ${slice}` : sizes);
}

function place(id: string, grid: Grid, x: number, y: number, columns: number, rows: number): void {
  const { width, height } = sizesOf(grid);
  const outline = element(id, HTMLElement);
  const percent = (part: number, whole: number): string => `${(100 * part) / whole}%`;
  Object.assign(outline.style, {
    left: percent(x, width),
    top: percent(y, height),
    width: percent(columns, width),
    height: percent(rows, height),
  });
  outline.hidden = false;
}

export function outline(
  source: Source,
  pooled: Grid,
  x: number,
  y: number,
  across: WindowSide,
  down: WindowSide,
): void {
  const extent = ({ taps, dilation }: WindowSide): number => (taps - 1) * dilation + 1;
  place("window-outline", source, across.start, down.start, extent(across), extent(down));
  place("pixel-outline", pooled, x, y, 1, 1);
}

/** Calls `onPoint` with a function from the old spot, and the pooled grid, to the new spot. */
export function watchPointing(onPoint: (move: (spot: Spot, pooled: Grid) => Spot) => void): void {
  const point = ({ clientX, clientY }: PointerEvent): void => {
    const box = output.getBoundingClientRect();
    onPoint(() => ({ across: (clientX - box.left) / box.width, down: (clientY - box.top) / box.height }));
  };
  output.addEventListener("pointermove", point);
  output.addEventListener("pointerdown", point);
  output.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    if (!step) return;
    event.preventDefault();
    const [dx = 0, dy = 0] = step.map((part) => part * (event.shiftKey ? 10 : 1));
    onPoint((spot, pooled) => {
      const { width, height } = sizesOf(pooled);
      return {
        across: (cell(spot.across, width) + dx + 0.5) / width,
        down: (cell(spot.down, height) + dy + 0.5) / height,
      };
    });
  });
}

/** Which of `count` cells a fraction falls in. */
export function cell(fraction: number, count: number): number {
  return Math.min(count - 1, Math.max(0, Math.floor(fraction * count)));
}

export function saveOutput(): void {
  output.toBlob((png) => {
    if (!png) return;
    const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(png), download: "pooled.png" });
    link.click();
    URL.revokeObjectURL(link.href);
  });
}
