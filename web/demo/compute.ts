// Pools a source as the settings say.

import { Job, type Pooler } from "wgpu-pooling";
import type { Settings } from "./settings.js";
import { type Grid, type Source, sizesOf } from "./sources.js";

export interface Result {
  readonly settings: Settings;
  readonly source: Source;
  readonly job: Job;
  readonly pooled: Grid;
  /** For `max` and `min`, the number of each window's winning tap. */
  readonly winners: Uint32Array | undefined;
  /** What the output canvas shows. */
  readonly shown: Grid;
}

export async function compute(pooler: Pooler, source: Source, settings: Settings): Promise<Result> {
  const { op, show } = settings;
  const job = Job.forward(op, source);
  // The magnifier marks the winner even where the settings ask for values only.
  const selects = op.reduce === "max" || op.reduce === "min";
  const output = await pooler.run({ ...op, indices: selects ? "window" : undefined }, source);
  const pooled = output as Grid;
  const winners = output.indices;

  let shown = pooled;
  if (winners && show === "unpool") shown = await pooler.unpool(op, pooled, winners, source.shape);
  if (show === "peaks") shown = await peaksOf(pooler, source, settings);
  return { settings, source, job, pooled, winners, shown };
}

/** The source, with everything but its peaks black. */
async function peaksOf(pooler: Pooler, source: Source, { op }: Settings): Promise<Grid> {
  const search = { window: op.window, limit: source.data.length, minima: op.reduce === "min", layout: op.layout };
  const [peaks = []] = await pooler.peaks(search, source);
  const [data, { width, height, channels }] = [new Uint8Array(source.data.length), sizesOf(source)];
  for (const { channel, z, y, x, value } of peaks) data[((z * height + y) * width + x) * channels + channel] = value;
  return { data, shape: source.shape };
}

/** Milliseconds for one call with exactly these settings, once its kernels are compiled. */
export async function measure(pooler: Pooler, { settings, source }: Result): Promise<number> {
  await pooler.run(settings.op, source);
  const start = performance.now();
  await pooler.run(settings.op, source);
  return performance.now() - start;
}
