import { PoolingError } from "../error.js";
import { Job, type Slot } from "../job.js";
import type { Dispatch, TextureBinding } from "../program.js";
import { mipLevel, mipLevelCount, remember, type TextureInfo, textureInfoOf } from "../texture.js";
import { attempt, noteWrite, type Place } from "./faults.js";
import { isA, isCompatibility, TEXTURE_USAGE } from "./webgpu.js";

/** A texture's first mip level, another of its levels, or a 2D view of one, which can't be checked. */
export type Texels =
  GPUTexture | { readonly texture: GPUTexture; readonly mipLevel?: number | undefined } | GPUTextureView;

export function isTexels(value: object): value is Texels {
  return (
    isA(value, "GPUTexture") || isA(value, "GPUTextureView") || isA(Reflect.get(Object(value), "texture"), "GPUTexture")
  );
}

/** The texture, or the view of one, and the part of it that a job writes from. */
export function placeOf(texels: Texels): Place {
  return "texture" in texels ? [texels.texture, levelName(texels.mipLevel ?? 0)] : [texels, levelName(0)];
}

export const levelName = (level: number): string => `level ${level}`;

const linear = (format: string): GPUTextureFormat => format.replace("-srgb", "") as GPUTextureFormat;
export const describeTexture = ({ width, height, format, layers = 1 }: TextureInfo): string =>
  `${width}x${height} ${format}${layers === 1 ? "" : ` in ${layers} layers`}`;
export const dimensionOf = (layers = 1): GPUTextureViewDimension => (layers > 1 ? "2d-array" : "2d");

/** Refuses a format that only some devices can write. */
export function checkWritable({ features }: GPUDevice, info: TextureInfo | undefined): void {
  if (info?.format.startsWith("bgra") && !features.has("bgra8unorm-storage"))
    throw new PoolingError(
      "tensor",
      "invalid format: bgra8unorm can be written only on a device with the bgra8unorm-storage feature",
    );
}

export function refusal(slot: Slot, reason: string): PoolingError {
  return new PoolingError("binding", `cannot bind ${slot}: ${reason}`);
}

/** The texture and the level of it that `binding` stands for, unless it is given as a view. */
function levelOf(given: Texels, binding: TextureBinding): [GPUTexture, number] | undefined {
  if ("texture" in given) return [given.texture, (given.mipLevel ?? 0) + binding.mipLevel];
  return isA(given, "GPUTexture") ? [given, binding.mipLevel] : undefined;
}

/** Checks that what is given suits `binding`, and makes its view. */
function viewOf(device: GPUDevice, given: Texels | undefined, binding: TextureBinding): GPUTextureView {
  const { slot, format, writable } = binding;
  if (!given) throw refusal(slot, "this job needs a texture for it");
  const [texture, level = 0] = levelOf(given, binding) ?? [];
  if (!texture) {
    if (binding.mipLevel > 0) throw refusal(slot, "a pyramid needs a texture, and not a view of one");
    return given as GPUTextureView;
  }
  if (texture.dimension !== "2d" || texture.sampleCount > 1)
    throw refusal(slot, "its texture must be 2D, and not multisampled");
  if (!(Number.isInteger(level) && level >= 0 && level < texture.mipLevelCount))
    throw refusal(slot, `its texture has no mip level ${level}`);
  const found = { ...mipLevel(texture, level), format: texture.format, layers: texture.depthOrArrayLayers };
  if (
    describeTexture({ ...found, format: writable ? found.format : linear(found.format) }) !==
    describeTexture({ ...binding, format: linear(format) })
  )
    throw refusal(slot, `the job is for ${describeTexture(binding)}, but the texture is ${describeTexture(found)}`);
  const name = writable ? "STORAGE_BINDING" : "TEXTURE_BINDING";
  const usage = TEXTURE_USAGE[name];
  if (!(texture.usage & usage)) throw refusal(slot, `its texture lacks ${name} usage`);
  if (format !== texture.format && format.includes("8unorm") && isCompatibility(device))
    throw refusal(slot, `in compatibility mode, a ${texture.format} texture can't be read as ${format}`);
  const kind = format.startsWith("depth") ? { aspect: "depth-only" as const } : { format };
  return texture.createView({
    ...kind,
    usage,
    dimension: dimensionOf(binding.layers),
    baseMipLevel: level,
    mipLevelCount: 1,
  });
}

/** The entries for each dispatch's textures. */
export function viewsOf(
  device: GPUDevice,
  dispatches: readonly Dispatch[],
  given: [Slot, object | undefined][],
): GPUBindGroupEntry[][] {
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
    textures.map((binding) => ({
      binding: binding.index,
      resource: viewOf(device, texels.get(binding.slot), binding),
    })),
  );
}

export function allocateTexture(
  device: GPUDevice,
  info: TextureInfo,
  rest: Omit<GPUTextureDescriptor, "size">,
): GPUTexture {
  const { width, height, layers = 1 } = info;
  const limit = device.limits.maxTextureDimension2D;
  if (!(width >= 1 && height >= 1))
    throw new PoolingError("tensor", `invalid size: ${describeTexture(info)} has no texels`);
  if (Math.max(width, height) > limit)
    throw new PoolingError(
      "limit",
      `the longer side of a texture is ${Math.max(width, height)}, over the limit of ${limit}`,
    );
  const { TEXTURE_BINDING, RENDER_ATTACHMENT, COPY_SRC, COPY_DST } = TEXTURE_USAGE;
  const usage = rest.usage | TEXTURE_BINDING | RENDER_ATTACHMENT | COPY_SRC | COPY_DST;
  // In compatibility mode, a texture can be viewed only in its own format.
  const plain = linear(rest.format);
  const hasTwoViews = ["rgba8unorm", "bgra8unorm"].includes(plain) && !isCompatibility(device);
  const viewFormats = hasTwoViews ? [plain, `${plain}-srgb` as GPUTextureFormat] : [];
  const [texture, verdict] = attempt(device, () =>
    device.createTexture({ ...rest, size: [width, height, layers], viewFormats, usage }),
  );
  noteWrite([texture, ""], verdict);
  return remember(texture, info);
}

/** No storage texture is sRGB, so such an output is a linear texture that can be viewed as one. */
export function createTexture(device: GPUDevice, like: TextureInfo, levels: number): GPUTexture {
  const info = textureInfoOf(like);
  // Rust knows which formats can be written.
  Job.fromTexture({ reduce: "max", window: 1 }, info).withOutputTexture(info.format);
  checkWritable(device, info);
  const most = mipLevelCount(info);
  if (!(Number.isInteger(levels) && levels >= 1 && levels <= most))
    throw new PoolingError(
      "tensor",
      `invalid mipLevelCount: ${describeTexture(info)} has 1 to ${most} levels, not ${levels}`,
    );
  const usage = TEXTURE_USAGE.STORAGE_BINDING;
  return allocateTexture(device, info, { format: linear(info.format), mipLevelCount: levels, usage });
}
