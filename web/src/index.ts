/// <reference lib="esnext.disposable" preserve="true" />

export type * from "./descriptor.js";
export { type ErrorCode, type ErrorKind, PoolingError } from "./error.js";
export * from "./frameworks.js";
export type { Bound } from "./gpu/bound.js";
export { type CacheStats, GpuPooler, type GpuPoolerOptions, type GpuResult } from "./gpu/gpu-pooler.js";
export type { UploadImageOptions } from "./gpu/images.js";
export type { MipmapOptions } from "./gpu/mipmaps.js";
export type { Bindings, Prepared, Resource } from "./gpu/prepared.js";
export type { Elements } from "./gpu/ranges.js";
export type { GpuIndices, GpuTensor } from "./gpu/tensor.js";
export type { OwnedTexture } from "./gpu/textures.js";
export type { Texels } from "./gpu/views.js";
export {
  asFilter,
  Job,
  type JobDescription,
  keptTaps,
  NO_INDEX,
  outputShape,
  type PeaksJob,
  type Ranges,
  type Region,
  type Sampling,
  type Slot,
  type TextureJob,
  type WindowSide,
} from "./job.js";
export type { WasmSource } from "./loading.js";
export { init } from "./modules.js";
export { createPooler, type PoolerOptions, type PoolerWithGpu } from "./open.js";
export type { Peak, Peaks } from "./peaks.js";
export type { Backend, Pooler, Saved } from "./pooler.js";
export {
  type BufferBinding,
  createProgram,
  type DeviceClass,
  type Dispatch,
  type Family,
  type Placement,
  type Prebuilt,
  type Program,
  prebuild,
  type Target,
  type TextureBinding,
} from "./program.js";
export type { RoiMethod, Rois } from "./rois.js";
export {
  type Convention,
  type DType,
  type OnnxTensor,
  type Output,
  slice,
  type Tensor,
  type TensorData,
  type TensorInfo,
} from "./tensor.js";
export { mipLevel, mipLevelCount, type Paint, type TexelFormat, type TextureInfo } from "./texture.js";
