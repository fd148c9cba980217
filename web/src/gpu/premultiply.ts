import { textureInfoOf } from "../texture.js";
import { TEXTURE_USAGE } from "./webgpu.js";

const WGSL = `
@group(0) @binding(0) var straight: texture_2d<f32>;

@vertex fn cover(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4f {
  return vec4f(vec2f(vec2u(corner & 1, corner >> 1)) * 4 - 1, 0, 1);
}

@fragment fn multiply(@builtin(position) at: vec4f) -> @location(0) vec4f {
  let texel = textureLoad(straight, vec2u(at.xy), 0);
  return vec4f(texel.rgb * texel.a, texel.a);
}`;

const pipelines = new WeakMap<GPUDevice, Partial<Record<GPUTextureFormat, GPURenderPipeline>>>();

/** Draws one sRGB texture over the first level of another, with its light multiplied by its alpha. */
export function premultiply(device: GPUDevice, straight: GPUTexture, into: GPUTexture): void {
  const [{ format }, made] = [textureInfoOf(into), pipelines.get(device) ?? {}];
  if (!made[format]) {
    const module = device.createShaderModule({ code: WGSL });
    const fragment = { module, targets: [{ format }] };
    made[format] = device.createRenderPipeline({ layout: "auto", vertex: { module }, fragment });
    pipelines.set(device, made);
  }
  const encoder = device.createCommandEncoder();
  const view = into.createView({ format, mipLevelCount: 1, usage: TEXTURE_USAGE.RENDER_ATTACHMENT });
  const pass = encoder.beginRenderPass({ colorAttachments: [{ view, loadOp: "clear", storeOp: "store" }] });
  const entries = [{ binding: 0, resource: straight.createView() }];
  pass.setPipeline(made[format]);
  pass.setBindGroup(0, device.createBindGroup({ layout: made[format].getBindGroupLayout(0), entries }));
  pass.draw(3);
  pass.end();
  device.queue.submit([encoder.finish()]);
}
