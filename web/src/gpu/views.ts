import { PoolingError, refusal } from "../error.js";
import type { Slot } from "../job.js";
import type { Dispatch, TextureBinding } from "../program.js";
import { mipLevel, type TextureInfo, wholeOf } from "../texture.js";
import type { Place } from "./faults.js";
import { isA, isCompatibility, TEXTURE_USAGE } from "./webgpu.js";

/** A texture's first mip level, or another of its levels. A view of one, or a video's frame, can't be checked. */
export type Texels =
  | GPUTexture
  | { readonly texture: GPUTexture; readonly mipLevel?: number | undefined }
  | GPUTextureView
  | GPUExternalTexture;

export function isTexels(value: object): value is Texels {
  // A tensor of ONNX Runtime's has a `texture` too, which throws unless it is on WebGL.
  if ("dims" in Object(value)) return false;
  const texture: unknown = Reflect.get(Object(value), "texture") ?? value;
  return isA(texture, "GPUTexture") || isA(value, "GPUTextureView") || isA(value, "GPUExternalTexture");
}

/** The texture, or the view of one, and the part of it that a job writes from. */
export function placeOf(texels: Texels): Place {
  return "texture" in texels ? [texels.texture, levelName(texels.mipLevel ?? 0)] : [texels, levelName(0)];
}

export const levelName = (level: number): string => `level ${level}`;

export const linear = (format: string): GPUTextureFormat => format.replace("-srgb", "") as GPUTextureFormat;

export function describeTexture({
  width,
  height,
  depth,
  format,
  layers = 1,
  sampleCount = 1,
  external,
}: TextureInfo): string {
  const more = `${layers === 1 ? "" : ` in ${layers} layers`}${sampleCount === 1 ? "" : ` with ${sampleCount} samples`}`;
  return `${width}x${height}${depth ? `x${depth}` : ""} ${external ? "external" : format}${more}`;
}

export const dimensionOf = ({ depth, layers = 1 }: TextureInfo): GPUTextureViewDimension =>
  depth ? "3d" : layers > 1 ? "2d-array" : "2d";

/** Refuses a format that only some devices can write. */
export function checkWritable({ features }: GPUDevice, info: TextureInfo | undefined): void {
  if (info?.format.startsWith("bgra") && !features.has("bgra8unorm-storage"))
    throw new PoolingError(
      "tensor",
      "invalid format: bgra8unorm can be written only on a device with the bgra8unorm-storage feature",
    );
}

/** The texture and the level of it that `binding` stands for, unless it is given as a view. */
function levelOf(given: Texels, binding: TextureBinding): [GPUTexture, number] | undefined {
  if ("texture" in given) return [given.texture, (given.mipLevel ?? 0) + binding.mipLevel];
  return isA(given, "GPUTexture") ? [given, binding.mipLevel] : undefined;
}

/** Checks that what is given suits `binding`, and makes its view. */
function viewOf(
  device: GPUDevice,
  given: Texels | undefined,
  binding: TextureBinding,
): GPUTextureView | GPUExternalTexture {
  const { slot, format, writable } = binding;
  if (!given) throw refusal(slot, "this job needs a texture for it");
  if (isA(given, "GPUExternalTexture") && !binding.external)
    throw refusal(slot, "an external texture needs a job whose texture is described as external");
  const [texture, level = 0] = levelOf(given, binding) ?? [];
  if (!texture) {
    if (binding.mipLevel > 0) throw refusal(slot, "a pyramid needs a texture, and not a view of one");
    return given as GPUTextureView | GPUExternalTexture;
  }
  if (texture.dimension === "1d") throw refusal(slot, "its texture must be 2D or 3D");
  if (!(Number.isInteger(level) && level >= 0 && level < texture.mipLevelCount))
    throw refusal(slot, `its texture has no mip level ${level}`);
  const found = { ...mipLevel(wholeOf(texture), level), format: texture.format };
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
    dimension: dimensionOf(binding),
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
