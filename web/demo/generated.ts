// The sources that are made by formula. Each has the same formula as code for the visitor, and a test compares them.

import type { Color, Source } from "./sources.js";

/** A byte that looks random, and is the same every time. */
function hash(at: number): number {
  return Math.imul(at ^ (Math.imul(at, 0x9e3779b1) >>> 15), 0x85ebca6b) >>> 24;
}
const HASH = {
  javascript: "const hash = (at) => Math.imul(at ^ (Math.imul(at, 0x9e3779b1) >>> 15), 0x85ebca6b) >>> 24;",
  rust: "let hash = |at: u32| ((at ^ (at.wrapping_mul(0x9e3779b1) >> 15)).wrapping_mul(0x85ebca6b) >> 24) as u8;",
};

function gradient(stops: readonly Color[]): Color[] {
  return Array.from({ length: 256 }, (_, value) => {
    const place = (value / 256) * (stops.length - 1);
    const [from, to] = stops.slice(Math.floor(place)) as [Color, Color];
    const mix = (channel: 0 | 1 | 2): number => Math.round(from[channel] + (to[channel] - from[channel]) * (place % 1));
    return [mix(0), mix(1), mix(2)];
  });
}

/** The photo, with one pixel in eight turned black or white. */
export function noisy(photo: Source): Source {
  const data = photo.data.map((byte, at) => {
    const luck = hash(Math.floor(at / 3));
    return luck < 32 ? 255 * (luck % 2) : byte;
  });
  const javascript = `${photo.recipe.javascript}
${HASH.javascript}
for (let at = 0; at < pixels.length; at++) {
  const luck = hash(Math.floor(at / 3));
  if (luck < 32) pixels[at] = 255 * (luck % 2);
}`;
  const rust = `${photo.recipe.rust}
${HASH.rust}
let speckle = |(at, byte): (u32, u8)| if hash(at / 3) < 32 { 255 * (hash(at / 3) % 2) } else { byte };
let pixels: Vec<u8> = (0..).zip(pixels).map(speckle).collect();`;
  return { name: `${photo.name} with noise`, data, shape: photo.shape, recipe: { ...photo.recipe, javascript, rust } };
}

/** A segmentation into rings of four classes, with some stray pixels. */
export function labels(): Source {
  const data = Uint8Array.from({ length: 80 * 120 }, (_, at) => {
    const [x, y] = [(at % 120) - 50, Math.floor(at / 120) - 35];
    const ring = Math.floor(Math.sqrt(x * x + 2 * y * y + x * y) / 17);
    return 1 + 3 * ((hash(at) < 40 ? hash(at) : ring) % 4);
  });
  const javascript = `${HASH.javascript}
const pixels = Uint8Array.from({ length: 80 * 120 }, (_, at) => {
  const [x, y] = [(at % 120) - 50, Math.floor(at / 120) - 35];
  const ring = Math.floor(Math.sqrt(x * x + 2 * y * y + x * y) / 17);
  return 1 + 3 * ((hash(at) < 40 ? hash(at) : ring) % 4);
});`;
  const rust = `${HASH.rust}
let label = |at: u32| {
    let (x, y) = (f64::from(at % 120) - 50.0, f64::from(at / 120) - 35.0);
    let ring = ((x * x + 2.0 * y * y + x * y).sqrt() / 17.0) as u8;
    1 + 3 * (if hash(at) < 40 { hash(at) } else { ring } % 4)
};
let pixels: Vec<u8> = (0..80 * 120).map(label).collect();`;
  // Neighbouring numbers get hues that are far apart, as classes have no order.
  const palette = Array.from({ length: 256 }, (_, label): Color => {
    const wave = (phase: number): number => Math.round(140 + 100 * Math.cos(2.6 * label + phase));
    return [wave(0), wave(2.1), wave(4.2)];
  });
  return { name: "generated labels", data, shape: [1, 80, 120, 1], palette, recipe: { javascript, rust } };
}

/** A detector's scores for a dozen objects. Steps by irrational fractions spread them evenly. */
export function heatMap(): Source {
  const score = (at: number, n: number): number => {
    const x = (at % 90) - Math.round(6 + ((0.2 + n * 0.7549) % 1) * 78);
    const y = Math.floor(at / 90) - Math.round(6 + ((0.4 + n * 0.5698) % 1) * 48);
    return (130 + ((n * 53) % 125)) * Math.exp(-(x * x + y * y) / (10 + ((n * 7) % 22)));
  };
  const data = Uint8Array.from({ length: 60 * 90 }, (_, at) =>
    Math.max(...Array.from({ length: 12 }, (_, n) => score(at, n))),
  );
  const javascript = `const score = (at, n) => {
  const x = (at % 90) - Math.round(6 + ((0.2 + n * 0.7549) % 1) * 78);
  const y = Math.floor(at / 90) - Math.round(6 + ((0.4 + n * 0.5698) % 1) * 48);
  return (130 + ((n * 53) % 125)) * Math.exp(-(x * x + y * y) / (10 + ((n * 7) % 22)));
};
const pixels = Uint8Array.from({ length: 60 * 90 }, (_, at) => Math.max(...Array.from({ length: 12 }, (_, n) => score(at, n))));`;
  const rust = `let score = |at: u32, n: f64| {
    let x = f64::from(at % 90) - (6.0 + (0.2 + n * 0.7549) % 1.0 * 78.0).round();
    let y = f64::from(at / 90) - (6.0 + (0.4 + n * 0.5698) % 1.0 * 48.0).round();
    ((130.0 + n * 53.0 % 125.0) * (-(x * x + y * y) / (10.0 + n * 7.0 % 22.0)).exp()) as u8
};
let pixels: Vec<u8> = (0..60 * 90).map(|at| (0..12).map(|n| score(at, n.into())).fold(0, u8::max)).collect();`;
  const palette = gradient([
    [8, 6, 24],
    [92, 28, 110],
    [214, 72, 66],
    [250, 170, 40],
    [255, 252, 200],
  ]);
  return { name: "generated heat map", data, shape: [1, 60, 90, 1], palette, recipe: { javascript, rust } };
}

/** A hollow ball with a lattice inside, and a scanner's noise. */
export function volume(): Source {
  const data = Uint8Array.from({ length: 64 ** 3 }, (_, at) => {
    const [x = 0, y = 0, z = 0] = [0, 6, 12].map((shift) => ((at >> shift) % 64) / 4.5 - 7);
    const radius = Math.sqrt(x * x + y * y + z * z);
    const lattice = Math.sin(x) * Math.cos(y) + Math.sin(y) * Math.cos(z) + Math.sin(z) * Math.cos(x);
    return (radius > 6.6 ? 0 : radius > 6 ? 210 : 35.5 + 150 * Math.exp(-6 * lattice ** 2)) + (hash(at) >> 3);
  });
  const javascript = `${HASH.javascript}
const pixels = Uint8Array.from({ length: 64 ** 3 }, (_, at) => {
  const [x, y, z] = [0, 6, 12].map((shift) => ((at >> shift) % 64) / 4.5 - 7);
  const radius = Math.sqrt(x * x + y * y + z * z);
  const lattice = Math.sin(x) * Math.cos(y) + Math.sin(y) * Math.cos(z) + Math.sin(z) * Math.cos(x);
  return (radius > 6.6 ? 0 : radius > 6 ? 210 : 35.5 + 150 * Math.exp(-6 * lattice ** 2)) + (hash(at) >> 3);
});`;
  const rust = `${HASH.rust}
let voxel = |at: u32| {
    let [x, y, z] = [0, 6, 12].map(|shift| f64::from((at >> shift) % 64_u32) / 4.5 - 7.0);
    let radius = (x * x + y * y + z * z).sqrt();
    let lattice = x.sin() * y.cos() + y.sin() * z.cos() + z.sin() * x.cos();
    let inside = if radius > 6.0 { 210.0 } else { 35.5 + 150.0 * (-6.0 * lattice.powi(2)).exp() };
    (hash(at) >> 3) + if radius > 6.6 { 0 } else { inside as u8 }
};
let pixels: Vec<u8> = (0..64 * 64 * 64).map(voxel).collect();`;
  const palette = gradient([
    [6, 10, 20],
    [60, 130, 170],
    [240, 250, 255],
  ]);
  return { name: "generated volume", data, shape: [1, 64, 64, 64, 1], palette, recipe: { javascript, rust } };
}
