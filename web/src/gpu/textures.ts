import { PoolingError } from "../error.js";
import { Job } from "../job.js";
import { mipLevelCount, remember, type TextureInfo, textureInfoOf } from "../texture.js";
import { attempt, noteWrite } from "./faults.js";
import { checkWritable, describeTexture, linear } from "./views.js";
import { isCompatibility, TEXTURE_USAGE } from "./webgpu.js";

/** A texture that this package made. `using` destroys it. */
export type OwnedTexture = GPUTexture & Disposable;

export function allocateTexture(
  device: GPUDevice,
  info: TextureInfo,
  rest: Omit<GPUTextureDescriptor, "size">,
): OwnedTexture {
  const { width, height, depth, layers = 1 } = info;
  const limit = depth ? device.limits.maxTextureDimension3D : device.limits.maxTextureDimension2D;
  const longest = Math.max(width, height, depth ?? 1);
  if (!(width >= 1 && height >= 1))
    throw new PoolingError("tensor", `invalid size: ${describeTexture(info)} has no texels`);
  if (longest > limit)
    throw new PoolingError("limit", `the longer side of a texture is ${longest}, over the limit of ${limit}`);
  const { TEXTURE_BINDING, RENDER_ATTACHMENT, COPY_SRC, COPY_DST } = TEXTURE_USAGE;
  const usage = rest.usage | TEXTURE_BINDING | RENDER_ATTACHMENT | COPY_SRC | COPY_DST;
  // In compatibility mode, a texture can be viewed only in its own format.
  const plain = linear(rest.format);
  const hasTwoViews = ["rgba8unorm", "bgra8unorm"].includes(plain) && !isCompatibility(device);
  const viewFormats = hasTwoViews ? [plain, `${plain}-srgb` as GPUTextureFormat] : [];
  const [texture, verdict] = attempt(device, () =>
    device.createTexture({
      ...rest,
      size: [width, height, depth ?? layers],
      dimension: depth ? "3d" : "2d",
      viewFormats,
      usage,
    }),
  );
  noteWrite([texture, ""], verdict);
  return remember(Object.assign(texture, { [Symbol.dispose]: () => texture.destroy() }), info);
}

/** No storage texture is sRGB, so such an output is a linear texture that can be viewed as one. */
export function createTexture(device: GPUDevice, like: TextureInfo, levels: number): OwnedTexture {
  const info = textureInfoOf(like);
  // Rust knows which formats can be written.
  Job.fromTexture({ reduce: "max", window: 1 }, info).withOutputTexture(info.format);
  checkWritable(device, info);
  if (info.sampleCount || info.external)
    throw new PoolingError("tensor", `invalid texture: ${describeTexture(info)} can only be an input`);
  const most = mipLevelCount(info);
  if (!(Number.isInteger(levels) && levels >= 1 && levels <= most))
    throw new PoolingError(
      "tensor",
      `invalid mipLevelCount: ${describeTexture(info)} has 1 to ${most} levels, not ${levels}`,
    );
  const usage = TEXTURE_USAGE.STORAGE_BINDING;
  return allocateTexture(device, info, { format: linear(info.format), mipLevelCount: levels, usage });
}
