import { type Job, requestOf, type Slot } from "./job.js";
import { checkOptions } from "./options.js";
import type { TextureInfo } from "./texture.js";
import { ask, toJson } from "./wasm.js";

/** A way of walking the windows. The planner chooses one from the job and the device. */
export type Family = "general" | "tiled" | "separable" | "reduce";

/** A real GPU, or a driver that runs shaders on the CPU. */
export type DeviceClass = "hardware" | "software";

/** The device that a program is planned for. The default is a real GPU at default limits. */
export interface Target {
  readonly class?: DeviceClass | undefined;
  /** For tests and benchmarks: use this family wherever it can do the job. */
  readonly family?: Family | undefined;
  /** How many threads keep the device busy. The default suits a laptop. With 0, every job is planned as a large one. */
  readonly width?: number | undefined;
  /** Whether the device is in WebGPU's compatibility mode, where a pyramid takes more dispatches and some formats are refused. */
  readonly compatibilityMode?: boolean | undefined;
  readonly limits?: { readonly maxStorageBufferBindingSize: number; readonly maxBufferSize: number } | undefined;
}

/** Where in which buffer a slot lies. */
export interface Placement {
  readonly slot: Slot;
  /** Any whole number that is the same for all slots in one buffer, and differs for the others. */
  readonly buffer: number;
  readonly bufferSize: number;
  /** In bytes: any multiple of the element size. */
  readonly byteOffset?: number | undefined;
}

/** A range of a slot's buffer that a dispatch binds as storage, in group 0. */
export interface BufferBinding {
  readonly index: number;
  readonly slot: Slot;
  /** In bytes, as `size` is. It is a multiple of 256. */
  readonly offset: number;
  readonly size: number;
  readonly writable: boolean;
}

/** A view of one mip level that a dispatch binds in group 0. Of depth, only that aspect is viewed. */
export interface TextureBinding extends TextureInfo {
  readonly index: number;
  readonly slot: Slot;
  /** How many levels it is below the slot's. This is 0 except in a pyramid. */
  readonly mipLevel: number;
  /** Whether it is a write-only storage texture. Otherwise it is sampled as its integers, or as an unfilterable float. */
  readonly writable: boolean;
}

/** One compute dispatch. What its shader and uniform hold may change in any release. */
export interface Dispatch {
  readonly family: Family;
  readonly name: string;
  /** Its entry point is `main`. */
  readonly wgsl: string;
  /** The contents of the uniform buffer at binding 0. */
  readonly uniform: Uint8Array<ArrayBuffer>;
  readonly buffers: readonly BufferBinding[];
  readonly textures: readonly TextureBinding[];
  readonly workgroups: readonly [x: number, y: number, z: number];
  /**
   * Its work, as a fraction of the most that one submission should hold. Operating systems stop a GPU that spends too
   * long on one submission, so keep the costs in each to a total of 1.
   */
  readonly cost: number;
}

/** A job as plain data, for an engine that makes its own pipelines. */
export interface Program {
  readonly dispatches: readonly Dispatch[];
  readonly scratchSize: number;
}

/** Plans `job`. Without `placements`, each slot is at the start of a buffer of its own. */
export function createProgram(job: Job, target: Target = {}, placements?: readonly Placement[]): Program {
  return withByteUniforms(ask<Program>((wasm) => wasm.program(requestOf(job), targetJson(target), toJson(placements))));
}

/** A program that was made by a build step, as JSON. Only the same version of `wgpu-pooling/runtime` takes it. */
export interface Prebuilt {
  /** That version. */
  readonly wgpuPooling: string;
}

/** Plans `job` for `wgpu-pooling/runtime`, which runs it with no WebAssembly. Save the result as JSON. */
export function prebuild(job: Job, target: Target = {}, placements?: readonly Placement[]): Prebuilt {
  return ask((wasm) => wasm.prebuild(requestOf(job), targetJson(target), toJson(placements)));
}

function targetJson(target: Target): string {
  checkOptions("a target", target, ["class", "family", "width", "compatibilityMode", "limits"]);
  return toJson(target);
}

/** @internal Rust's JSON has each uniform as an array of numbers. */
export function withByteUniforms<P extends Program>(program: P): P {
  const dispatches = program.dispatches.map((dispatch) => ({
    ...dispatch,
    uniform: Uint8Array.from(dispatch.uniform),
  }));
  return { ...program, dispatches };
}
