// Takes mip levels from their stand-in to a texture that no kernel can write. The crate's `Route` says how.

import { mipLevel, textureInfoOf, wholeOf } from "../texture.js";
import { Storage } from "./storage.js";
import { TEXTURE_USAGE } from "./webgpu.js";

export interface Relay {
  readonly route: "stored" | "copied" | "drawn" | "packed";
  readonly wgsl: string;
  /** For each of the texture's levels. */
  readonly bytesPerRow: readonly number[];
}

type Pipeline = GPURenderPipeline | GPUComputePipeline;

const ROW_ALIGNMENT = 256;
const pipelines = new WeakMap<GPUDevice, Map<string, Pipeline>>();

function pipelineOf(device: GPUDevice, { route, wgsl: code }: Relay, format: GPUTextureFormat): Pipeline {
  const known = pipelines.get(device) ?? new Map<string, Pipeline>();
  const compile = (module: GPUShaderModule): Pipeline =>
    route === "packed"
      ? device.createComputePipeline({ layout: "auto", compute: { module } })
      : device.createRenderPipeline({
          layout: "auto",
          vertex: { module },
          fragment: { module, targets: [{ format }] },
        });
  const pipeline = known.get(format + code) ?? compile(device.createShaderModule({ code }));
  pipelines.set(device, known.set(format + code, pipeline));
  return pipeline;
}

/** Submits it. The first level of `from` is the second of `texture`. */
export function relay(device: GPUDevice, how: Relay, from: GPUTexture, texture: GPUTexture): void {
  const [encoder, base, buffers] = [device.createCommandEncoder(), wholeOf(texture), [] as Storage[]];
  const groupOf = (pipeline: Pipeline, level: number, format: GPUTextureFormat, ...more: GPUBindingResource[]) => {
    const view = from.createView({
      format,
      usage: TEXTURE_USAGE.TEXTURE_BINDING,
      baseMipLevel: level - 1,
      mipLevelCount: 1,
    });
    const entries = [view, ...more].map((resource, binding) => ({ binding, resource }));
    return device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries });
  };

  const draw = (level: number, slices: number): void => {
    const pipeline = pipelineOf(device, how, base.format) as GPURenderPipeline;
    const group = groupOf(pipeline, level, textureInfoOf(from).format);
    const whole = {
      format: base.format,
      usage: TEXTURE_USAGE.RENDER_ATTACHMENT,
      baseMipLevel: level,
      mipLevelCount: 1,
    };
    for (let slice = 0; slice < slices; slice++) {
      const target = base.depth
        ? { view: texture.createView(whole), depthSlice: slice }
        : { view: texture.createView({ ...whole, dimension: "2d", baseArrayLayer: slice }) };
      const pass = encoder.beginRenderPass({ colorAttachments: [{ ...target, loadOp: "clear", storeOp: "store" }] });
      pass.setPipeline(pipeline);
      pass.setBindGroup(0, group);
      pass.draw(3, 1, 0, slice);
      pass.end();
    }
  };

  const pack = (level: number, size: [number, number, number]): void => {
    const [[, height, slices], bytesPerRow] = [size, how.bytesPerRow[level] as number];
    const [pipeline, storage] = [
      pipelineOf(device, how, base.format),
      new Storage(device, bytesPerRow * height * slices),
    ];
    const [{ buffer }, pass] = [storage, encoder.beginComputePass()];
    buffers.push(storage);
    pass.setPipeline(pipeline as GPUComputePipeline);
    pass.setBindGroup(0, groupOf(pipeline, level, from.format, { buffer }));
    pass.dispatchWorkgroups(bytesPerRow / ROW_ALIGNMENT, height, slices);
    pass.end();
    encoder.copyBufferToTexture({ buffer, bytesPerRow, rowsPerImage: height }, { texture, mipLevel: level }, size);
  };

  try {
    for (let level = 1; level < texture.mipLevelCount; level++) {
      const { width, height, depth, layers = 1 } = mipLevel(base, level);
      const size: [number, number, number] = [width, height, depth ?? layers];
      if (how.route === "drawn") draw(level, size[2]);
      else if (how.route === "packed") pack(level, size);
      else encoder.copyTextureToTexture({ texture: from, mipLevel: level - 1 }, { texture, mipLevel: level }, size);
    }
    device.queue.submit([encoder.finish()]);
  } finally {
    for (const buffer of buffers) buffer.dispose();
  }
}
