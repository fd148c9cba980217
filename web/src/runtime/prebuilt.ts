// Reads what the crate's `Program::prebuild` wrote. With no planner here, buffers must lie as they did then.

import { PoolingError, refusal } from "../error.js";
import type { Planned } from "../gpu/prepared.js";
import { checkWritable } from "../gpu/views.js";
import { isCompatibility } from "../gpu/webgpu.js";
import type { JobDescription, Slot } from "../job.js";
import type { Dispatch, Placement, Prebuilt, Program } from "../program.js";

/** The package's, which its build fills in. */
declare const VERSION: string;

const BINDING_ALIGNMENT = 256;

interface Built extends Prebuilt {
  readonly job: JobDescription;
  readonly runsInCompatibilityMode: boolean;
  readonly placements: readonly BuiltPlacement[];
  readonly scratchSize: number;
  /** A shader is some of the declarations, by their numbers. */
  readonly dispatches: readonly (Omit<Dispatch, "wgsl"> & { readonly declarations: readonly number[] })[];
  readonly declarations: readonly string[];
}

interface BuiltPlacement extends Pick<Placement, "slot" | "buffer"> {
  readonly byteOffset: number;
  readonly elementSize: number;
  readonly elements: number;
}

export function unpack(device: GPUDevice, prebuilt: Prebuilt): Planned<JobDescription> {
  const version = prebuilt?.wgpuPooling;
  if (typeof version !== "string")
    throw new PoolingError("argument", "this call takes the parsed JSON of prebuild(), or of `wgpu-pooling prebuild`");
  if (version !== VERSION)
    throw new PoolingError(
      "argument",
      `the program is from wgpu-pooling ${version}, and the runtime is ${VERSION}; build it again`,
    );
  const built = prebuilt as Built;
  checkWritable(device, built.job.outputTexture);
  if (!built.runsInCompatibilityMode && isCompatibility(device))
    throw new PoolingError("argument", "the device is in compatibility mode, which the program wasn't built for");
  const dispatches = built.dispatches.map(({ declarations, ...dispatch }) => ({
    ...dispatch,
    wgsl: declarations.map((number) => built.declarations[number]).join("\n"),
    uniform: Uint8Array.from(dispatch.uniform),
  }));
  const program = { dispatches, scratchSize: built.scratchSize };
  return { job: built.job, program, place: (placements) => moved(built, program, placements) };
}

/** Refuses what the crate would, in its words. */
function check({ job, placements: built, dispatches }: Built, placements: readonly Placement[]): void {
  for (const { slot, elementSize, elements } of built) {
    const { byteOffset = 0, bufferSize } = placements.find((given) => given.slot === slot) ?? {};
    if (bufferSize === undefined) throw refusal(slot, "this job needs a buffer for it");
    if (byteOffset % elementSize)
      throw refusal(slot, `offset ${byteOffset} is not a multiple of the element size ${elementSize}`);
    const needs = `it needs ${elements * elementSize} bytes from offset ${byteOffset}, in whole 4-byte words`;
    if (byteOffset + elements * elementSize > bufferSize - (bufferSize % 4))
      throw refusal(slot, `${needs}, and the buffer has ${bufferSize}`);
  }
  for (const { slot } of placements) {
    if (dispatches.some(({ textures }) => textures.some((texture) => texture.slot === slot)))
      throw refusal(slot, "this job needs a texture for it");
    if (!job.tensors[slot] && slot !== "scratch" && slot !== "input") throw refusal(slot, "this job has no use for it");
  }
}

function moved(built: Built, program: Program, placements: readonly Placement[]): Program {
  check(built, placements);
  const unlike = (slot: Slot) =>
    refusal(slot, "it doesn't lie as the program was built for; give the build its placements");
  const isWritten = (slot: Slot) =>
    slot === "output" || slot === "scratch" || (slot === "indices" && built.job.writesIndices);
  const slots = built.placements.map((then) => {
    const now = placements.find(({ slot }) => slot === then.slot) as Placement;
    const start = now.byteOffset ?? 0;
    return { then, now, start, end: start + then.elements * then.elementSize, shift: start - then.byteOffset };
  });
  for (const [number, { then, now, start, end, shift }] of slots.entries()) {
    for (const other of slots.slice(0, number)) {
      const [shared, shares] = [other.then.buffer === then.buffer, other.now.buffer === now.buffer];
      const clashes = shares && !shared && (isWritten(now.slot) || isWritten(other.now.slot));
      if (clashes && start < other.end && other.start < end)
        throw refusal(now.slot, `it overlaps the ${other.now.slot} in their buffer`);
      if (clashes || (shared && !(shares && other.shift === shift))) throw unlike(now.slot);
    }
    if (shift % BINDING_ALIGNMENT) throw unlike(now.slot);
  }
  for (const { slot } of placements) {
    if (built.job.tensors[slot] && !slots.some(({ now }) => now.slot === slot)) throw unlike(slot);
  }
  const shifted = (dispatch: Dispatch): Dispatch => ({
    ...dispatch,
    buffers: dispatch.buffers.map((binding) => {
      const { now, shift } = slots.find(({ now }) => now.slot === binding.slot) as (typeof slots)[number];
      const offset = binding.offset + shift;
      if (offset < 0 || offset + binding.size > now.bufferSize) throw unlike(binding.slot);
      return { ...binding, offset };
    }),
  });
  return { ...program, dispatches: program.dispatches.map(shifted) };
}
