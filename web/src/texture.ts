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
}

/** The mip level that is `level` below this one. */
export function mipLevel({ format, width, height, layers }: TextureInfo, level: number): TextureInfo {
  const shrink = (size: number): number => Math.max(1, Math.floor(size / 2 ** level));
  return { format, width: shrink(width), height: shrink(height), ...(layers !== undefined && { layers }) };
}

/** How many levels there are from this one down to 1x1, both included. */
export function mipLevelCount({ width, height }: TextureInfo): number {
  return 32 - Math.clz32(width | height | 1);
}

/** Just the description. A `GPUTexture`'s fields are getters, which JSON leaves out. */
export function textureInfoOf(texture: TextureInfo): TextureInfo {
  return { format: texture?.format, width: texture?.width, height: texture?.height, layers: texture?.layers };
}
