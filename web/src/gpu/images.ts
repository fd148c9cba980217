import { PoolingError } from "../error.js";
import { checkOptions } from "../options.js";
import { arrayKind } from "../tensor.js";
import { mipLevelCount, remember, type TextureInfo, textureInfoOf } from "../texture.js";
import { attempt, noteWrite } from "./faults.js";
import { premultiply } from "./premultiply.js";
import { allocateTexture } from "./textures.js";
import { describeTexture, levelName } from "./views.js";
import { TEXTURE_USAGE } from "./webgpu.js";

/** Where `uploadImage` copies to, and how. */
export interface UploadImageOptions {
  /** A texture to fill the first level of, as from an earlier call or `createTexture`. The default is a new one. */
  readonly into?: GPUTexture | undefined;
  /** A new texture's format. The default is `rgba8unorm`; `rgba8unorm-srgb` is pooled in linear light. */
  readonly format?: "rgba8unorm" | "rgba8unorm-srgb" | undefined;
  /** Whether colours are multiplied by their alpha. The default is true. If not, the texture has `straightAlpha`. */
  readonly premultipliedAlpha?: boolean | undefined;
  /** Whether to fill its other mip levels too, with averages. A new texture then has them all. */
  readonly mipmaps?: boolean | undefined;
}

/** The sources that Firefox copies only from a canvas. */
const NEEDS_CANVAS = ["HTMLVideoElement", "VideoFrame", "ImageData"];

export function uploadImage(
  device: GPUDevice,
  image: GPUCopyExternalImageSource,
  options: UploadImageOptions,
): GPUTexture {
  checkOptions("uploadImage()", options, ["into", "format", "premultipliedAlpha", "mipmaps"]);
  const { into, format = into ? textureInfoOf(into).format : "rgba8unorm", premultipliedAlpha = true } = options;
  const { width, height, source } = pixelsOf(image);
  const info = { format, width, height, straightAlpha: !premultipliedAlpha };
  if (into) checkDestination(into, info);
  const texture =
    into ??
    allocateTexture(device, info, { format, usage: 0, mipLevelCount: options.mipmaps ? mipLevelCount(info) : 1 });
  // A browser would multiply the sRGB values, and not the light that they stand for.
  const straight =
    premultipliedAlpha && format.endsWith("-srgb") && allocateTexture(device, info, { format, usage: 0 });
  try {
    const [, verdict] = attempt(device, () => {
      copy(device.queue, source, straight ? { texture: straight } : { texture, premultipliedAlpha }, info);
      if (straight) premultiply(device, straight, texture);
    });
    noteWrite([texture, levelName(0)], verdict);
  } catch (cause) {
    if (!into) texture.destroy();
    throw new PoolingError("argument", `the image can't be copied: ${String(cause)}`, { cause });
  } finally {
    if (straight) straight.destroy();
  }
  return remember(texture, info);
}

/** An image's size in pixels, and a source that has just so many. */
function pixelsOf(source: GPUCopyExternalImageSource): {
  source: GPUCopyExternalImageSource;
  width: number;
  height: number;
} {
  // Each kind of source has its own name for its size.
  const side = (of: unknown, name: string): number =>
    [`video${name}`, `display${name}`, `natural${name}`, name.toLowerCase()]
      .map((key) => Reflect.get(Object(of), key))
      .find((size) => size !== undefined) ?? 0;
  const image = source as HTMLImageElement;
  if (!(image?.naturalWidth && (image.srcset || image.parentElement?.localName === "picture")))
    return { source, width: side(source, "Width"), height: side(source, "Height") };
  // An image that was chosen for a dense screen tells only the size that it is shown at.
  const frame = new VideoFrame(image, { timestamp: 0 });
  const [width, height] = [side(frame, "Width"), side(frame, "Height")];
  frame.close();
  return { source: drawn(image, width, height), width, height };
}

function drawn(source: CanvasImageSource | ImageData, width: number, height: number): OffscreenCanvas {
  const canvas = new OffscreenCanvas(width, height);
  const context = canvas.getContext("2d");
  if ("data" in source) context?.putImageData(source, 0, 0);
  else context?.drawImage(source, 0, 0, width, height);
  return canvas;
}

function checkDestination(into: GPUTexture, info: TextureInfo): void {
  const [wanted, found] = [info, textureInfoOf(into)].map(describeTexture);
  if (wanted !== found) throw new PoolingError("tensor", `invalid image: it is ${wanted}, but the texture is ${found}`);
  for (const name of ["COPY_DST", "RENDER_ATTACHMENT"] as const) {
    if (!(into.usage & TEXTURE_USAGE[name]))
      throw new PoolingError("tensor", `invalid image: the texture that it goes into lacks ${name} usage`);
  }
}

function copy(
  queue: GPUQueue,
  source: GPUCopyExternalImageSource,
  destination: GPUCopyExternalImageDestInfo,
  info: TextureInfo,
): void {
  try {
    queue.copyExternalImageToTexture({ source }, destination, info);
  } catch (error) {
    if (!(error instanceof TypeError && NEEDS_CANVAS.includes(arrayKind(source)))) throw error;
    const pixels = arrayKind(source) === "ImageData" ? (source as ImageData) : undefined;
    // A canvas would round the colours of faint pixels, and Firefox's rounds them up.
    if (pixels && info.format.startsWith("rgba8unorm")) {
      const { data } = pixels;
      const faded = (value: number, at: number) => (at % 4 === 3 ? value : (value * (data[at | 3] ?? 0)) / 255);
      const texels = destination.premultipliedAlpha ? data.map(faded) : data;
      queue.writeTexture(destination, texels, { bytesPerRow: 4 * info.width }, info);
      return;
    }
    queue.copyExternalImageToTexture({ source: drawn(source, info.width, info.height) }, destination, info);
  }
}
