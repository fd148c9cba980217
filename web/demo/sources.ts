// What there is to pool, as bytes with channels last.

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
  /** Code that makes the same bytes, and calls them `pixels`. */
  readonly recipe: {
    readonly javascript: string;
    readonly rust: string;
    /** The picture as a `data:` URL, which is too long to show in the JavaScript, and joins it when it is copied. */
    readonly embedded?: string | undefined;
  };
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
