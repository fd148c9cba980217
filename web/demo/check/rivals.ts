// The kernels that the library is timed beside.

import type { GpuTensor } from "wgpu-pooling";
import { NotCompiled } from "./steps.js";

export type Recorder = (pass: GPUComputePassEncoder) => void;

/** A square window over planes of `f32`. */
export interface Plain {
  readonly reduce: "max" | "avg";
  readonly window: number;
  readonly stride: number;
  readonly padding: number;
}

const THREADS = 256;
/** Workgroups are laid out in rows of this many, since one axis can't hold them all. */
const ROW = 1024;

async function kernel(
  device: GPUDevice,
  element: string,
  body: string,
  count: number,
  buffers: GPUBuffer[],
): Promise<Recorder> {
  const code = `@group(0) @binding(0) var<storage> input: array<${element}>;
@group(0) @binding(1) var<storage, read_write> output: array<${element}>;
@compute @workgroup_size(${THREADS}) fn main(@builtin(global_invocation_id) id: vec3u) {
  let at = i32(id.y * ${ROW * THREADS} + id.x);
  if (at >= ${count}) { return; }
  ${body}
}`;
  const pipeline = await device
    .createComputePipelineAsync({ layout: "auto", compute: { module: device.createShaderModule({ code }) } })
    .catch((error: Error) => Promise.reject(new NotCompiled(error.message)));
  const entries = buffers.map((buffer, binding) => ({ binding, resource: { buffer } }));
  const group = device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries });
  const workgroups = Math.ceil(count / THREADS);
  return (pass) => {
    pass.setPipeline(pipeline);
    pass.setBindGroup(0, group);
    pass.dispatchWorkgroups(Math.min(workgroups, ROW), Math.ceil(workgroups / ROW));
  };
}

export function copy(device: GPUDevice, from: GPUBuffer, to: GPUBuffer): Promise<Recorder> {
  return kernel(device, "vec4u", "output[at] = input[at];", Math.floor(to.size / 16), [from, to]);
}

/** The kernel that anyone would write first: each thread walks one output's window. */
export function threadAnOutput(device: GPUDevice, op: Plain, input: GpuTensor, output: GpuTensor): Promise<Recorder> {
  const [[, , height, width], [items = 1, channels = 1, rows = 1, columns = 1]] = [input.shape, output.shape];
  const [start, add, end] =
    op.reduce === "max" ? ["-3e38", "max(kept, tap)", "kept"] : ["0.0", "kept + tap", "kept / taps"];
  const body = `let corner = vec2i(at % ${columns}, at / ${columns} % ${rows}) * ${op.stride} - ${op.padding};
  let end = min(corner + ${op.window}, vec2i(${width}, ${height}));
  var kept = ${start};
  var taps = 0.0;
  for (var y = max(corner.y, 0); y < end.y; y++) {
    for (var x = max(corner.x, 0); x < end.x; x++) {
      let tap = input[(at / ${rows * columns} * ${height} + y) * ${width} + x];
      kept = ${add};
      taps += 1;
    }
  }
  output[at] = ${end};`;
  return kernel(device, "f32", body, items * channels * rows * columns, [input.buffer, output.buffer]);
}
