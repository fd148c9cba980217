// Which window a pixel of the shown output stands for, and what is in that window.

import type { WindowSide } from "wgpu-pooling";
import type { Result } from "./compute.js";
import { type Grid, sizesOf } from "./sources.js";

/** A value for x, y and z. A picture has one place along z. */
export type Three<T = number> = readonly [x: T, y: T, z: T];

/** Where a tap lies along one axis. */
export interface Place {
  readonly position: number;
  readonly region: "input" | "padding" | "beyond";
}

const FLAT: WindowSide = { start: 0, taps: 1, dilation: 1, padding: [0, 0] };

function each<T>(make: (axis: 0 | 1 | 2) => T): Three<T> {
  return [make(0), make(1), make(2)];
}

function lengths(grid: Grid): Three {
  const { width, height, depth } = sizesOf(grid);
  return [width, height, depth];
}

export function pixelAt(grid: Grid, [x, y, z]: Three): number {
  const { width, height } = sizesOf(grid);
  return (z * height + y) * width + x;
}

export function sidesAt({ jobs, source }: Result, [x, y, z]: Three): Three<WindowSide> {
  const sides = jobs[0].windowAt(source.shape.length > 4 ? [z, y, x] : [y, x]).toReversed();
  return each((axis) => sides[axis] ?? FLAT);
}

/** The places of a window's taps along each axis. */
export function placesAt(result: Result, output: Three): Three<Place[]> {
  const [sides, sizes] = [sidesAt(result, output), lengths(result.source)];
  return each((axis) => {
    const [{ start, taps, dilation, padding }, size] = [sides[axis], sizes[axis]];
    return Array.from({ length: taps }, (_, tap): Place => {
      const position = start + tap * dilation;
      const outside = position < size + padding[1] ? "padding" : "beyond";
      return { position, region: position >= 0 && position < size ? "input" : outside };
    });
  });
}

/** An output along one axis, and which of its taps is on some position of the input, if one is. */
interface Reach {
  readonly output: number;
  readonly tap: number | undefined;
}

/** Along each axis, the windows that have a tap on this place, with the most central first. Failing those, the nearest. */
function reaching(result: Result, place: Three): Three<[Reach, ...Reach[]]> {
  const [first, counts] = [sidesAt(result, [0, 0, 0]), lengths(result.pooled)];
  return each((axis) => {
    const { start, taps, dilation } = first[axis];
    const tapOf = (output: number): number => (place[axis] - start - output * result.settings.op.stride) / dilation;
    const offCentre = (output: number): number => Math.abs(tapOf(output) - (taps - 1) / 2);
    const outputs = Array.from({ length: counts[axis] }, (_, at) => at).sort((a, b) => offCentre(a) - offCentre(b));
    const [best, ...others] = outputs
      .map((output) => ({ output, tap: tapOf(output) }))
      .filter(({ tap }) => Number.isInteger(tap) && tap >= 0 && tap < taps);
    return [best ?? { output: outputs[0] ?? 0, tap: undefined }, ...others];
  });
}

/** The pooled slice that the chosen slice of the source went into, and its layer in that slice's windows. */
export function pooledSlice(result: Result): Reach {
  return reaching(result, [0, 0, sourceSlice(result)])[2][0];
}

export function sourceSlice({ source, settings }: Pick<Result, "source" | "settings">): number {
  return source.shape.length > 4 ? settings.slice : 0;
}

/** The pooled pixel that explains this pixel of the shown output. For an unpooled one, it is a window that it won. */
export function windowFor(result: Result, x: number, y: number, channel: number): Three {
  const { pooled, winners, settings } = result;
  if (!winners) return [x, y, pooledSlice(result).output];
  const [reaches, taps] = [reaching(result, [x, y, sourceSlice(result)]), settings.op.window];
  for (const deep of reaches[2])
    for (const down of reaches[1])
      for (const across of reaches[0]) {
        const output: Three = [across.output, down.output, deep.output];
        const tap = ((deep.tap ?? Number.NaN) * taps + (down.tap ?? Number.NaN)) * taps + (across.tap ?? Number.NaN);
        if (winners[pixelAt(pooled, output) * sizesOf(pooled).channels + channel] === tap) return output;
      }
  return each((axis) => reaches[axis][0].output);
}
