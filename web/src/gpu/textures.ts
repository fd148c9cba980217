import { PoolingError } from "../error.js";
import { Job, type Slot } from "../job.js";
import type { Dispatch, TextureBinding } from "../program.js";
import { mipLevel, mipLevelCount, type TexelFormat, type TextureInfo } from "../texture.js";

/** A texture's first mip level, another of its levels, or a 2D view of one, which can't be checked. */
export type Texels =
  GPUTexture | { readonly texture: GPUTexture; readonly mipLevel?: number | undefined } | GPUTextureView;

/** Where `uploadImage` copies to, and how. */
export interface UploadImageOptions {
  /** A texture to fill the first level of, as from an earlier call or `createTexture`. The default is a new one. */
  readonly into?: GPUTexture | undefined;
  /** A new texture's format. The default is `rgba8unorm`; `rgba8unorm-srgb` is pooled in linear light. */
  readonly format?: "rgba8unorm" | "rgba8unorm-srgb" | undefined;
  /** Whether colours are multiplied by their alpha, as averaging needs. The default is true. */
  readonly premultipliedAlpha?: boolean | undefined;
}

export function isTexels(value: object): value is Texels {
  return (
    value instanceof GPUTexture ||
    value instanceof GPUTextureView ||
    (value as { texture?: unknown }).texture instanceof GPUTexture
  );
}

const linear = (format: string): GPUTextureFormat => format.replace("-srgb", "") as GPUTextureFormat;
const describe = ({ width, height, format }: TextureInfo): string => `${width}x${height} ${format}`;

export function refusal(slot: Slot, reason: string): PoolingError {
  return new PoolingError("binding", `cannot bind ${slot}: ${reason}`);
}

/** The texture and the level of it that `binding` stands for, unless it is given as a view. */
function levelOf(given: Texels, binding: TextureBinding): [GPUTexture, number] | undefined {
  if (given instanceof GPUTextureView) return undefined;
  if (given instanceof GPUTexture) return [given, binding.mipLevel];
  return [given.texture, (given.mipLevel ?? 0) + binding.mipLevel];
}

/** Checks that what is given suits `binding`, and makes its view. */
function viewOf(given: Texels | undefined, binding: TextureBinding): GPUTextureView {
  const { slot, format, writable } = binding;
  if (!given) throw refusal(slot, "this job needs a texture for it");
  const [texture, level = 0] = levelOf(given, binding) ?? [];
  if (!texture) {
    if (binding.mipLevel > 0) throw refusal(slot, "a pyramid needs a texture, and not a view of one");
    return given as GPUTextureView;
  }
  if (texture.dimension !== "2d" || texture.sampleCount > 1 || texture.depthOrArrayLayers > 1)
    throw refusal(slot, "its texture must be 2D with one layer, and not multisampled");
  if (!(Number.isInteger(level) && level >= 0 && level < texture.mipLevelCount))
    throw refusal(slot, `its texture has no mip level ${level}`);
  const found = mipLevel(texture, level);
  if (
    describe({ ...found, format: writable ? found.format : linear(found.format) }) !==
    describe({ ...binding, format: linear(format) })
  )
    throw refusal(slot, `the job is for ${describe(binding)}, but the texture is ${describe(found)}`);
  const name = writable ? "STORAGE_BINDING" : "TEXTURE_BINDING";
  const usage = GPUTextureUsage[name];
  if (!(texture.usage & usage)) throw refusal(slot, `its texture lacks ${name} usage`);
  const kind = format.startsWith("depth") ? { aspect: "depth-only" as const } : { format };
  return texture.createView({ ...kind, usage, baseMipLevel: level, mipLevelCount: 1 });
}

/** The entries for each dispatch's textures. */
export function viewsOf(dispatches: readonly Dispatch[], given: [Slot, object | undefined][]): GPUBindGroupEntry[][] {
  const texels = new Map(given.flatMap(([slot, value]) => (value && isTexels(value) ? [[slot, value] as const] : [])));
  const all = dispatches.flatMap(({ textures }) => textures);
  const levels = (slot: Slot): [GPUTexture, number][] => {
    const value = texels.get(slot);
    const used = all.filter((binding) => binding.slot === slot);
    if (value && used.length === 0) throw refusal(slot, "this job takes no texture for it");
    return used.map((binding) => value && levelOf(value, binding)).filter((level) => level !== undefined);
  };
  for (const slot of texels.keys()) levels(slot);
  const [texture, read] = levels("input")[0] ?? [];
  if (levels("output").some(([other, written]) => other === texture && written === read))
    throw refusal("output", `it overlaps the input, at mip level ${read}`);
  return dispatches.map(({ textures }) =>
    textures.map((binding) => ({ binding: binding.index, resource: viewOf(texels.get(binding.slot), binding) })),
  );
}

function create(device: GPUDevice, info: TextureInfo, rest: Omit<GPUTextureDescriptor, "size">): GPUTexture {
  const { width, height } = info;
  const limit = device.limits.maxTextureDimension2D;
  if (!(width >= 1 && height >= 1)) throw new PoolingError("tensor", `invalid size: ${describe(info)} has no texels`);
  if (Math.max(width, height) > limit)
    throw new PoolingError(
      "limit",
      `the longer side of a texture is ${Math.max(width, height)}, over the limit of ${limit}`,
    );
  const { TEXTURE_BINDING, RENDER_ATTACHMENT, COPY_SRC, COPY_DST } = GPUTextureUsage;
  return device.createTexture({
    ...rest,
    size: [width, height],
    viewFormats: linear(rest.format) === "rgba8unorm" ? ["rgba8unorm", "rgba8unorm-srgb"] : [],
    usage: rest.usage | TEXTURE_BINDING | RENDER_ATTACHMENT | COPY_SRC | COPY_DST,
  });
}

/** No storage texture is sRGB, so such an output is a linear texture that can be viewed as one. */
export function createTexture(device: GPUDevice, info: TextureInfo, levels: number): GPUTexture {
  // Rust knows which formats can be written.
  Job.fromTexture({ reduce: "max", window: 1 }, info).withOutputTexture(info.format as TexelFormat);
  const most = mipLevelCount(info);
  if (!(Number.isInteger(levels) && levels >= 1 && levels <= most))
    throw new PoolingError("tensor", `invalid mipLevelCount: ${describe(info)} has 1 to ${most} levels, not ${levels}`);
  const usage = GPUTextureUsage.STORAGE_BINDING;
  return create(device, info, { format: linear(info.format), mipLevelCount: levels, usage });
}

export function uploadImage(
  device: GPUDevice,
  source: GPUCopyExternalImageSource,
  options: UploadImageOptions,
): GPUTexture {
  const { into, format = into?.format ?? "rgba8unorm", premultipliedAlpha = true } = options;
  // Each kind of source has its own name for its size in pixels.
  const side = (name: string): number =>
    [`video${name}`, `display${name}`, `natural${name}`, name.toLowerCase()]
      .map((key) => Reflect.get(Object(source), key))
      .find((size) => size !== undefined) ?? 0;
  const info = { format, width: side("Width"), height: side("Height") };
  if (into && describe(into) !== describe(info))
    throw new PoolingError("tensor", `invalid image: it is ${describe(info)}, but the texture is ${describe(into)}`);
  for (const name of ["COPY_DST", "RENDER_ATTACHMENT"] as const) {
    if (into && !(into.usage & GPUTextureUsage[name]))
      throw new PoolingError("tensor", `invalid image: the texture that it goes into lacks ${name} usage`);
  }
  const texture = into ?? create(device, info, { format, usage: 0 });
  try {
    device.queue.copyExternalImageToTexture({ source }, { texture, premultipliedAlpha }, info);
  } catch (cause) {
    if (!into) texture.destroy();
    throw new PoolingError("argument", `the image can't be copied: ${String(cause)}`, { cause });
  }
  return texture;
}
