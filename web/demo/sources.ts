// What there is to pool: a picture, a heat map or a volume, each as bytes with channels last.

export type Color = readonly [red: number, green: number, blue: number];

export interface Grid {
  readonly data: Uint8Array;
  /** `[1, height, width, channels]`, or `[1, depth, height, width, channels]`. */
  readonly shape: readonly number[];
}

export interface Source extends Grid {
  readonly name: string;
  /** The colours of a one-channel source's values, from 0 to 255. */
  readonly palette?: readonly Color[];
}

export function sizesOf({ shape }: Pick<Grid, "shape">): {
  depth: number;
  height: number;
  width: number;
  channels: number;
} {
  const [channels = 1, width = 1, height = 1, depth = 1] = shape.toReversed();
  return { depth, height, width, channels };
}

export function colorAt(source: Source, { data }: Grid, pixel: number): Color {
  return (
    source.palette?.[data[pixel] ?? 0] ?? [data[3 * pixel] ?? 0, data[3 * pixel + 1] ?? 0, data[3 * pixel + 2] ?? 0]
  );
}

/** Transparent parts become white. */
export async function picture(file: ImageBitmapSource, name: string): Promise<Source> {
  const bitmap = await createImageBitmap(file);
  const { width, height } = bitmap;
  const context = new OffscreenCanvas(width, height).getContext("2d");
  if (!context) throw new Error("it is too large for this browser");
  context.fillStyle = "white";
  context.fillRect(0, 0, width, height);
  context.drawImage(bitmap, 0, 0);
  bitmap.close();
  const rgba = context.getImageData(0, 0, width, height).data;
  const data = new Uint8Array(width * height * 3);
  for (let at = 0; at < data.length; at++) data[at] = rgba[at + Math.floor(at / 3)] ?? 0;
  return { name, data, shape: [1, height, width, 3] };
}

function gradient(stops: readonly Color[]): Color[] {
  return Array.from({ length: 256 }, (_, value) => {
    const place = (value / 256) * (stops.length - 1);
    const [from, to] = stops.slice(Math.floor(place)) as [Color, Color];
    const mix = (channel: 0 | 1 | 2): number => Math.round(from[channel] + (to[channel] - from[channel]) * (place % 1));
    return [mix(0), mix(1), mix(2)];
  });
}

/** A detector's scores for a dozen objects. */
export function heatMap(): Source {
  const [height, width] = [60, 90];
  // Steps by irrational fractions spread the spots evenly, and the same way every time.
  const spots = Array.from({ length: 12 }, (_, n) => ({
    x: Math.round(6 + ((0.2 + n * 0.7549) % 1) * (width - 12)),
    y: Math.round(6 + ((0.4 + n * 0.5698) % 1) * (height - 12)),
    strength: 130 + ((n * 53) % 125),
    spread: 10 + ((n * 7) % 22),
  }));
  const data = Uint8Array.from({ length: height * width }, (_, at) => {
    const scores = spots.map(
      ({ x, y, strength, spread }) =>
        strength * Math.exp(-(((at % width) - x) ** 2 + (Math.floor(at / width) - y) ** 2) / spread),
    );
    return Math.max(...scores);
  });
  const palette = gradient([
    [8, 6, 24],
    [92, 28, 110],
    [214, 72, 66],
    [250, 170, 40],
    [255, 252, 200],
  ]);
  return { name: "generated heat map", data, shape: [1, height, width, 1], palette };
}

/** A hollow ball with a lattice inside, and a scanner's noise. */
export function volume(): Source {
  const side = 64;
  const data = Uint8Array.from({ length: side ** 3 }, (_, at) => {
    const [x = 0, y = 0, z = 0] = [1, side, side * side].map(
      (step) => (2 * (Math.floor(at / step) % side)) / (side - 1) - 1,
    );
    const radius = Math.hypot(x, y, z);
    const lattice =
      Math.sin(7 * x) * Math.cos(7 * y) + Math.sin(7 * y) * Math.cos(7 * z) + Math.sin(7 * z) * Math.cos(7 * x);
    const tissue = radius > 0.95 ? 0 : radius > 0.86 ? 210 : 35 + 150 * Math.exp(-6 * lattice ** 2);
    return tissue + (Math.imul(at ^ (at >>> 7), 0x9e3779b1) >>> 27);
  });
  return {
    name: "generated volume",
    data,
    shape: [1, side, side, side, 1],
    palette: gradient([
      [6, 10, 20],
      [60, 130, 170],
      [240, 250, 255],
    ]),
  };
}
