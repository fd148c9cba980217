import type { Slot } from "../job.js";
import type { Dispatch } from "../program.js";
import { BUFFER_USAGE } from "./webgpu.js";

/** A dispatch with its pipeline and its resources, ready to be recorded. */
export interface Step {
  readonly pipeline: GPUComputePipeline;
  readonly group: GPUBindGroup;
  readonly workgroups: Dispatch["workgroups"];
}

export function uniformOf(dispatch: Dispatch): GPUBufferDescriptor {
  return { size: dispatch.uniform.length, usage: BUFFER_USAGE.UNIFORM | BUFFER_USAGE.COPY_DST };
}

/** Writes a dispatch's uniform into such a buffer. */
export function filled(device: GPUDevice, uniform: GPUBuffer, dispatch: Dispatch): GPUBuffer {
  device.queue.writeBuffer(uniform, 0, dispatch.uniform);
  return uniform;
}

/** The entries for a dispatch's buffers. */
export function bufferEntries(
  dispatch: Dispatch,
  bufferOf: (slot: Slot) => GPUBuffer | undefined,
  uniform: GPUBuffer,
): GPUBindGroupEntry[] {
  const storage = dispatch.buffers.map(({ index, slot, offset, size }) => ({
    binding: index,
    resource: { buffer: bufferOf(slot) as GPUBuffer, offset, size },
  }));
  return [{ binding: 0, resource: { buffer: uniform } }, ...storage];
}

export function createStep(
  device: GPUDevice,
  dispatch: Dispatch,
  pipeline: GPUComputePipeline,
  entries: GPUBindGroupEntry[],
): Step {
  const group = device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries });
  return { pipeline, group, workgroups: dispatch.workgroups };
}

/** Records the steps as a pass of their own, or into an open pass. */
export function recordSteps(steps: readonly Step[], into: GPUCommandEncoder | GPUComputePassEncoder): void {
  const pass = "beginComputePass" in into ? into.beginComputePass() : into;
  for (const { pipeline, group, workgroups } of steps) {
    pass.setPipeline(pipeline);
    pass.setBindGroup(0, group);
    pass.dispatchWorkgroups(...workgroups);
  }
  if (pass !== into) pass.end();
}
