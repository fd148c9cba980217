import type { Reduce } from "../descriptor.js";
import { PoolingError } from "../error.js";
import { Job } from "../job.js";
import { mipLevel, mipLevelCount, textureInfoOf } from "../texture.js";
import { attempt } from "./faults.js";
import type { Prepared } from "./prepared.js";
import { createTexture, refusal } from "./textures.js";
import { isA, TEXTURE_USAGE } from "./webgpu.js";

/** How `generateMipmaps` takes a texture. */
export interface MipmapOptions {
  /** Whether its colours have not been multiplied by their alpha, so that an average must weight them by it. */
  readonly straightAlpha?: boolean | undefined;
}

export function generateMipmaps(
  device: GPUDevice,
  prepare: (job: Job) => Prepared,
  texture: GPUTexture,
  reduce: Reduce,
  options: MipmapOptions,
): void {
  if (!isA(texture, "GPUTexture")) throw new PoolingError("argument", "generateMipmaps() takes a GPUTexture");
  const [{ usage }, info, levels] = [texture, textureInfoOf(texture), texture.mipLevelCount - 1];
  const base = {
    ...info,
    layers: texture.depthOrArrayLayers,
    straightAlpha: options.straightAlpha ?? info.straightAlpha,
  };
  if (mipLevelCount(base) === 1) return;
  if (levels === 0) {
    const advice = `create it with up to ${mipLevelCount(base)}, or upload it with mipmaps: true`;
    throw new PoolingError("tensor", `invalid mipLevelCount: the texture has only one level; ${advice}`);
  }
  const first = mipLevel(base, 1);
  const prepared = prepare(Job.pyramid(reduce, base, first).withLevelCount(levels));
  if (!(usage & (TEXTURE_USAGE.STORAGE_BINDING | TEXTURE_USAGE.COPY_DST)))
    throw refusal("output", "its texture lacks both STORAGE_BINDING and COPY_DST usage");
  const made = usage & TEXTURE_USAGE.STORAGE_BINDING ? undefined : createTexture(device, first, levels);
  try {
    const bound = prepared.bind({ input: texture, output: made ?? { texture, mipLevel: 1 } });
    bound.submit();
    bound.dispose();
    if (made) attempt(device, () => copyLevels(device, made, texture));
  } finally {
    made?.destroy();
  }
}

/** Copies each level of `made` to the next one of `texture`. */
function copyLevels(device: GPUDevice, made: GPUTexture, texture: GPUTexture): void {
  const encoder = device.createCommandEncoder();
  for (let level = 0; level < made.mipLevelCount; level++) {
    const { width, height } = mipLevel(made, level);
    const size = [width, height, made.depthOrArrayLayers];
    encoder.copyTextureToTexture({ texture: made, mipLevel: level }, { texture, mipLevel: level + 1 }, size);
  }
  device.queue.submit([encoder.finish()]);
}
