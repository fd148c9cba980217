type Channels = "r" | "rg" | "rgba";

/** The formats that can be pooled. Those of a storage texture can be outputs, and so can sRGB. BGRA needs `bgra8unorm-storage`. */
export type TexelFormat =
  | `${Channels}${8 | 16}${"unorm" | "snorm"}`
  | `${Channels}${16 | 32}float`
  | `${Channels}${8 | 16 | 32}${"uint" | "sint"}`
  | "rgba8unorm-srgb"
  | "bgra8unorm"
  | "bgra8unorm-srgb"
  | "rg11b10ufloat"
  | "rgb9e5ufloat"
  | "rgb10a2unorm"
  | "rgb10a2uint"
  | "depth16unorm"
  | "depth24plus"
  | "depth24plus-stencil8"
  | "depth32float"
  | "depth32float-stencil8";

/** How one channel fills the four of a colour texture: as an opaque grey, or as the alpha of black. */
export type Paint = "grey" | "alpha";

/** The format and size of a 2D or 3D texture, or of one of its mip levels. A `GPUTexture` is one. */
export interface TextureInfo {
  /** Any but a `TexelFormat` is refused by name. */
  readonly format: GPUTextureFormat;
  readonly width: number;
  readonly height: number;
  /** Only a 3D texture has one. */
  readonly depth?: number | undefined;
  /** A `max`, `min`, `avg` or `sum` is over the samples of each texel too. The default is 1. */
  readonly sampleCount?: number | undefined;
  /** Whether it is a `GPUExternalTexture`, which is read as `rgba8unorm`. */
  readonly external?: boolean | undefined;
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
export function remember<T extends GPUTexture>(texture: T, { format, straightAlpha }: TextureInfo): T {
  meanings.set(texture, { format, straightAlpha });
  return texture;
}

/** The mip level that is `level` below this one. Those of a multisampled or an external texture are of an ordinary one. */
export function mipLevel(texture: TextureInfo, level: number): TextureInfo {
  const info = textureInfoOf(level > 0 ? { ...textureInfoOf(texture), sampleCount: 1, external: false } : texture);
  const shrink = (size: number): number => Math.max(1, Math.floor(size / 2 ** level));
  return {
    ...info,
    width: shrink(info.width),
    height: shrink(info.height),
    ...(info.depth && { depth: shrink(info.depth) }),
  };
}

/** How many levels there are from this one down to 1x1, both included. */
export function mipLevelCount(texture: TextureInfo): number {
  const { width, height, depth = 1 } = textureInfoOf(texture);
  return 32 - Math.clz32(width | height | depth | 1);
}

/** Just the description. A `GPUTexture`'s fields are getters, which JSON leaves out. */
export function textureInfoOf(
  texture: TextureInfo & Partial<Pick<GPUTexture, "dimension" | "depthOrArrayLayers">>,
): TextureInfo {
  const { width, height, layers, sampleCount = 1, external } = texture ?? {};
  const { format, straightAlpha } = meanings.get(texture) ?? texture ?? {};
  const depth = texture?.dimension === "3d" ? texture.depthOrArrayLayers : texture?.depth;
  return {
    format,
    width,
    height,
    ...(depth !== undefined && { depth }),
    ...(layers !== undefined && { layers }),
    ...(sampleCount !== 1 && { sampleCount }),
    ...(external && { external }),
    ...(straightAlpha && { straightAlpha }),
  };
}

/** @internal The same, with all of a texture's layers. */
export function wholeOf(texture: GPUTexture): TextureInfo {
  return { ...textureInfoOf(texture), ...(texture.dimension !== "3d" && { layers: texture.depthOrArrayLayers }) };
}
