/** The formats that can be pooled. Only the first eight can be outputs, and BGRA needs `bgra8unorm-storage`. */
export type TexelFormat =
  | "rgba8unorm"
  | "rgba8unorm-srgb"
  | "rgba16float"
  | "rgba32float"
  | "r32float"
  | "rg32float"
  | "bgra8unorm"
  | "bgra8unorm-srgb"
  | "r8unorm"
  | "r16float"
  | "rg8unorm"
  | "rg16float"
  | "depth16unorm"
  | "depth24plus"
  | "depth24plus-stencil8"
  | "depth32float"
  | "depth32float-stencil8";

/** How one channel fills the four of a colour texture: as an opaque grey, or as the alpha of black. */
export type Paint = "grey" | "alpha";

/** The format and size of a 2D texture, or of one of its mip levels. A `GPUTexture` is one. */
export interface TextureInfo {
  /** Any but a `TexelFormat` is refused by name. */
  readonly format: GPUTextureFormat;
  readonly width: number;
  readonly height: number;
  /** An array texture's layers, which are pooled as a batch. A cube has six. The default is 1. */
  readonly layers?: number | undefined;
  /**
   * Whether its colours have not been multiplied by their alpha. An average then weights them by it, and gives straight
   * alpha too. It is false by default, except for a texture that this package was told has it.
   */
  readonly straightAlpha?: boolean | undefined;
}

/** What this package made each texture for, which the texture can't say: no storage texture has an sRGB format. */
const meanings = new WeakMap<TextureInfo, Pick<TextureInfo, "format" | "straightAlpha">>();

/** @internal */
export function remember(texture: GPUTexture, { format, straightAlpha }: TextureInfo): GPUTexture {
  meanings.set(texture, { format, straightAlpha });
  return texture;
}

/** The mip level that is `level` below this one. */
export function mipLevel(texture: TextureInfo, level: number): TextureInfo {
  const info = textureInfoOf(texture);
  const shrink = (size: number): number => Math.max(1, Math.floor(size / 2 ** level));
  return { ...info, width: shrink(info.width), height: shrink(info.height) };
}

/** How many levels there are from this one down to 1x1, both included. */
export function mipLevelCount({ width, height }: TextureInfo): number {
  return 32 - Math.clz32(width | height | 1);
}

/** Just the description. A `GPUTexture`'s fields are getters, which JSON leaves out. */
export function textureInfoOf(texture: TextureInfo): TextureInfo {
  const { width, height, layers } = texture ?? {};
  const { format, straightAlpha } = meanings.get(texture) ?? texture ?? {};
  return { format, width, height, ...(layers !== undefined && { layers }), ...(straightAlpha && { straightAlpha }) };
}
