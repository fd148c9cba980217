import type { Pool, Reduce } from "../descriptor.js";
import { PoolingError } from "../error.js";
import { Job } from "../job.js";
import { checkOptions } from "../options.js";
import { mipLevelCount, type TextureInfo, wholeOf } from "../texture.js";
import { ask, toJson } from "../wasm.js";
import { attempt } from "./faults.js";
import type { Prepared } from "./prepared.js";
import { type Relay, relay } from "./relay.js";
import { createTexture } from "./textures.js";
import { isA } from "./webgpu.js";

/** How `generateMipmaps` takes a texture. */
export interface MipmapOptions {
  /** Whether its colours have not been multiplied by their alpha, so that an average must weight them by it. */
  readonly straightAlpha?: boolean | undefined;
}

/** The crate's `Mipmaps`. */
interface Way extends Relay {
  readonly op: string;
  readonly first: TextureInfo;
}

export function generateMipmaps(
  device: GPUDevice,
  prepare: (job: Job) => Prepared,
  texture: GPUTexture,
  reduce: Reduce | undefined,
  options: MipmapOptions,
): void {
  if (!isA(texture, "GPUTexture")) throw new PoolingError("argument", "generateMipmaps() takes a GPUTexture");
  checkOptions("generateMipmaps()", options, ["straightAlpha"]);
  const [info, levels] = [wholeOf(texture), texture.mipLevelCount];
  const base = { ...info, straightAlpha: options.straightAlpha ?? info.straightAlpha };
  if (levels === 1 && mipLevelCount(base) > 1) {
    const advice = `create it with up to ${mipLevelCount(base)}, or upload it with mipmaps: true`;
    throw new PoolingError("tensor", `invalid mipLevelCount: the texture has only one level; ${advice}`);
  }
  const op = toJson(reduce === undefined ? null : { reduce, window: 2 });
  const way = ask<Way | null>((wasm) => wasm.mipmaps(toJson(base), levels, texture.usage, op));
  if (!way) return;
  const prepared = prepare(
    Job.pyramid((JSON.parse(way.op) as Pool).reduce, base, way.first).withLevelCount(levels - 1),
  );
  const standIn = way.route === "stored" ? undefined : createTexture(device, way.first, levels - 1);
  try {
    const bound = prepared.bind({ input: texture, output: standIn ?? { texture, mipLevel: 1 } });
    bound.submit();
    bound.dispose();
    if (standIn) attempt(device, () => relay(device, way, standIn, texture));
  } finally {
    standIn?.destroy();
  }
}
