// The two pictures.

import type { WindowSide } from "wgpu-pooling";
import type { Result } from "./compute.js";
import { element, inStrips, say } from "./page.js";
import { type Grid, type Source, sizesOf } from "./sources.js";

export function setAspect(width: number, height: number): void {
  element("stage", HTMLElement).style.setProperty("--aspect", String(width / height));
}

export function show(id: "input" | "output", image: ImageData): void {
  const canvas = Object.assign(element(id, HTMLCanvasElement), { width: image.width, height: image.height });
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  canvas.classList.toggle("enlarged", image.width <= canvas.clientWidth * devicePixelRatio);
}

/** Draws one slice of `grid`, in the colours of `source`. */
export async function draw(id: "input" | "output", source: Source, grid: Grid, slice: number): Promise<void> {
  const { width, height } = sizesOf(grid);
  const image = new ImageData(width, height);
  const { data } = image;
  await inStrips(width, height, (top, rows) => {
    for (let pixel = top * width; pixel < (top + rows) * width; pixel++) {
      const from = slice * width * height + pixel;
      const color = source.palette?.[grid.data[from] ?? 0];
      for (let channel = 0; channel < 3; channel++)
        data[4 * pixel + channel] = color?.[channel] ?? grid.data[3 * from + channel] ?? 0;
      data[4 * pixel + 3] = 255;
    }
  });
  setAspect(sizesOf(source).width, sizesOf(source).height);
  show(id, image);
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

export function outline({ source, shown }: Result, x: number, y: number, across: WindowSide, down: WindowSide): void {
  const extent = ({ taps, dilation }: WindowSide): number => (taps - 1) * dilation + 1;
  place("window-outline", source, across.start, down.start, extent(across), extent(down));
  place("pixel-outline", shown, x, y, 1, 1);
}

export function saveOutput(): void {
  element("output", HTMLCanvasElement).toBlob((png) => {
    if (!png) return;
    const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(png), download: "pooled.png" });
    link.click();
    URL.revokeObjectURL(link.href);
  });
}
