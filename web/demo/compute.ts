// Pools a source as the settings say.

import { Job, type Pooler } from "wgpu-pooling";
import { MOST_PEAKS, type Settings } from "./settings.js";
import { type Grid, type Source, sizesOf } from "./sources.js";

export interface Result {
  readonly settings: Settings;
  readonly source: Source;
  /** The pooling, and then the job that made `shown` if that is another. */
  readonly jobs: readonly [Job, ...Job[]];
  readonly pooled: Grid;
  /** When unpooling, the number of each window's winning tap. */
  readonly winners: Uint32Array | undefined;
  /** What the output canvas shows. */
  readonly shown: Grid;
}

export async function compute(pooler: Pooler, source: Source, settings: Settings): Promise<Result> {
  const { op, show } = settings;
  const job = Job.forward(op, source);
  const output = await pooler.run(op, source);
  const [pooled, winners] = [output as Grid, output.indices];
  const made = { settings, source, pooled, winners };
  if (winners) {
    const shown = await pooler.unpool(op, pooled, winners, source.shape);
    return { ...made, jobs: [job, Job.unpool(op, pooled, source.shape)], shown };
  }
  if (show !== "peaks") return { ...made, jobs: [job], shown: pooled };

  const search = { window: op.window, limit: MOST_PEAKS, minima: op.reduce === "min", layout: op.layout };
  const [peaks = []] = await pooler.peaks(search, source);
  const [data, { width, height, channels }] = [new Uint8Array(source.data.length), sizesOf(source)];
  for (const { channel, z, y, x, value } of peaks) data[((z * height + y) * width + x) * channels + channel] = value;
  return { ...made, jobs: [job, Job.peaks(search, source)], shown: { data, shape: source.shape } };
}

/** Milliseconds for the same calls again, now that their kernels are compiled. */
export async function measure(pooler: Pooler, { settings, source }: Result): Promise<number> {
  const start = performance.now();
  await compute(pooler, source, settings);
  return performance.now() - start;
}
