// What browsers have as globals. Outside a browser, a program may have a device and none of those.

import { arrayKind } from "../tensor.js";

/** `GPUBufferUsage`. */
export const BUFFER_USAGE = { MAP_READ: 1, COPY_SRC: 4, COPY_DST: 8, UNIFORM: 64, STORAGE: 128 } as const;

/** `GPUTextureUsage`. */
export const TEXTURE_USAGE = {
  COPY_SRC: 1,
  COPY_DST: 2,
  TEXTURE_BINDING: 4,
  STORAGE_BINDING: 8,
  RENDER_ATTACHMENT: 16,
} as const;

/** `GPUShaderStage.COMPUTE`. */
export const COMPUTE_STAGE = 4;

/** `GPUMapMode.READ`. */
export const MAP_TO_READ = 1;

interface Classes {
  GPUBuffer: GPUBuffer;
  GPUDevice: GPUDevice;
  GPUExternalTexture: GPUExternalTexture;
  GPUTexture: GPUTexture;
  GPUTextureView: GPUTextureView;
}

/** `instanceof`, by the class's name. */
export function isA<Name extends keyof Classes>(value: unknown, name: Name): value is Classes[Name] {
  return arrayKind(value) === name || (value as object | undefined)?.constructor?.name === name;
}

/**
 * Whether the device is in compatibility mode. Browsers from before that mode lack the feature too,
 * but they also lack the limit that came with it.
 */
export function isCompatibility({ features, limits }: GPUDevice): boolean {
  return !features.has("core-features-and-limits") && "maxStorageBuffersInVertexStage" in limits;
}
