import { PoolingError } from "../error.js";
import { arrayKind } from "../tensor.js";
import type { TextureInfo } from "../texture.js";
import { attempt, noteWrite } from "./faults.js";
import { allocateTexture, describeTexture, levelName } from "./textures.js";
import { TEXTURE_USAGE } from "./webgpu.js";

/** Where `uploadImage` copies to, and how. */
export interface UploadImageOptions {
  /** A texture to fill the first level of, as from an earlier call or `createTexture`. The default is a new one. */
  readonly into?: GPUTexture | undefined;
  /** A new texture's format. The default is `rgba8unorm`; `rgba8unorm-srgb` is pooled in linear light. */
  readonly format?: "rgba8unorm" | "rgba8unorm-srgb" | undefined;
  /** Whether colours are multiplied by their alpha, as averaging needs. The default is true. */
  readonly premultipliedAlpha?: boolean | undefined;
}

/** The sources that Firefox copies only from a canvas. */
const NEEDS_CANVAS = ["HTMLVideoElement", "VideoFrame", "ImageData"];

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
  if (into) checkDestination(into, info);
  const texture = into ?? allocateTexture(device, info, { format, usage: 0 });
  try {
    const [, verdict] = attempt(device, () => copy(device.queue, source, { texture, premultipliedAlpha }, info));
    noteWrite([texture, levelName(0)], verdict);
  } catch (cause) {
    if (!into) texture.destroy();
    throw new PoolingError("argument", `the image can't be copied: ${String(cause)}`, { cause });
  }
  return texture;
}

function checkDestination(into: GPUTexture, info: TextureInfo): void {
  const [wanted, found] = [info, into].map(describeTexture);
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
    const canvas = new OffscreenCanvas(info.width, info.height);
    const context = canvas.getContext("2d");
    if (pixels) context?.putImageData(pixels, 0, 0);
    else context?.drawImage(source as CanvasImageSource, 0, 0, info.width, info.height);
    queue.copyExternalImageToTexture({ source: canvas }, destination, info);
  }
}
