// A renderer's own textures: samples, volumes, every colour format, and a video's frames.

import { expect } from "@playwright/test";
import { test } from "./support.js";

test.beforeEach(({ plain }) =>
  plain.evaluate(async () => {
    window.gpu = (await pooling.createPooler({ backend: "gpu" })).gpu;
    /** The real values in one level of a texture, texel by texel. */
    window.seen = async (texture, mipLevel = 0, layers = undefined) => {
      const op = { reduce: "max", window: 1, layout: "channelsLast", outputType: "f32" };
      const job = pooling.Job.fromTexture(op, { ...pooling.mipLevel(texture, mipLevel), layers });
      return [...(await gpu.run(job, { input: { texture, mipLevel } }).output.read()).data];
    };
  }),
);

test("a pyramid of multisampled depth is over every sample", async ({ plain }) => {
  const ends = await plain.evaluate(async () => {
    const { device } = gpu;
    const usage = GPUTextureUsage.TEXTURE_BINDING | GPUTextureUsage.RENDER_ATTACHMENT;
    const depth = device.createTexture({ format: "depth32float", size: [9, 6], sampleCount: 4, usage });
    const code = `
      @vertex fn cover(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4f {
        return vec4f(vec2f(vec2u(corner & 1, corner >> 1)) * 4 - 1, 0, 1);
      }
      @fragment fn depth(@builtin(sample_index) number: u32) -> @builtin(frag_depth) f32 {
        return array(0.5, 0.125, 0.75, 0.25)[number];
      }`;
    const module = device.createShaderModule({ code });
    const pipeline = device.createRenderPipeline({
      layout: "auto",
      vertex: { module },
      fragment: { module, targets: [] },
      depthStencil: { format: depth.format, depthWriteEnabled: true, depthCompare: "always" },
      multisample: { count: 4 },
    });
    const encoder = device.createCommandEncoder();
    const depthStencilAttachment = {
      view: depth.createView(),
      depthClearValue: 0,
      depthLoadOp: "clear",
      depthStoreOp: "store",
    };
    const pass = encoder.beginRenderPass({ colorAttachments: [], depthStencilAttachment });
    pass.setPipeline(pipeline);
    pass.draw(3);
    pass.end();
    const first = { ...pooling.mipLevel(depth, 1), format: "rg32float" };
    const levels = gpu.createTexture(first, 3);
    gpu.prepare(pooling.Job.minMaxPyramid(depth, first)).bind({ input: depth, output: levels }).record(encoder);
    device.queue.submit([encoder.finish()]);
    return seen(levels, 2);
  });
  expect(ends).toEqual([0.125, 0.75]);
});

test("a volume of labels is pooled into another", async ({ plain }) => {
  const got = await plain.evaluate(async () => {
    const usage = GPUTextureUsage.TEXTURE_BINDING | GPUTextureUsage.COPY_DST;
    const input = gpu.device.createTexture({ format: "r16sint", size: [2, 2, 4], dimension: "3d", usage });
    const labels = new Int16Array([-7, -7, 1, 2, 3, -7, 4, 5, 9, 300, 300, 1, 2, 3, 4, 5]);
    gpu.device.queue.writeTexture({ texture: input }, labels, { bytesPerRow: 4, rowsPerImage: 2 }, [2, 2, 4]);
    const job = pooling.Job.fromTexture({ reduce: "mode", window: 2 }, input).withOutputTexture("r32sint");
    const output = gpu.createTexture(job.outputTexture);
    gpu.prepare(job).bind({ input, output }).submit();
    return [job.outputTexture, await seen(output)];
  });
  expect(got).toEqual([{ format: "r32sint", width: 1, height: 1, depth: 2 }, [-7, 300]]);
});

test("a colour texture gets its mipmaps if it can be copied to or drawn to", async ({ plain }) => {
  const got = await plain.evaluate(async () => {
    const { TEXTURE_BINDING, COPY_DST, RENDER_ATTACHMENT } = GPUTextureUsage;
    const filled = (format, usage, texels, slices = 1, dimension = "2d") => {
      const size = [2, 1, slices];
      const texture = gpu.device.createTexture({
        format,
        size,
        dimension,
        mipLevelCount: 2,
        usage: usage | TEXTURE_BINDING | COPY_DST,
      });
      gpu.device.queue.writeTexture(
        { texture },
        texels,
        { bytesPerRow: texels.byteLength / slices, rowsPerImage: 1 },
        size,
      );
      return texture;
    };
    const halved = async (texture, reduce, layers) => {
      gpu.generateMipmaps(texture, reduce);
      return `${(await seen(texture, 1, layers)).map((value) => Number(value.toFixed(2)))}`;
    };
    const all = [];
    for (const usage of [0, RENDER_ATTACHMENT]) {
      all.push([
        await halved(filled("r8unorm", usage, new Uint8Array([0, 102, 255, 153]), 2), undefined, 2),
        await halved(filled("rg16float", usage, new Uint16Array([0x3c00, 0, 0x4200, 0xbc00]))),
        await halved(filled("bgra8unorm-srgb", usage, new Uint8Array([255, 0, 0, 255, 255, 255, 0, 255]))),
        await halved(filled("r8uint", usage, new Uint8Array([9, 1, 9, 200]), 2, "3d"), "mode"),
      ]);
    }
    const packed = await halved(filled("rg11b10ufloat", 0, new Uint32Array([0x3c0, 0x420 << 11])));
    return { all, packed, labels: await failure(() => halved(filled("r8uint", 0, new Uint8Array(2)))) };
  });
  expect(got).toEqual({
    all: Array(2).fill(["0.2,0.8", "2,-0.5", "0,0.5,1,1", "9"]),
    packed: "0.5,1.5,0",
    labels: expect.stringContaining("may hold labels"),
  });
});

test("a video's frames are pooled where they lie", async ({ plain }) => {
  const got = await plain.evaluate(async () => {
    const frame = (bright) => {
      const bytes = new Uint8Array([10, 20, 30, 255, bright, 0, 0, 255, 1, 2, 3, 255, 4, 5, 6, 255]);
      return new VideoFrame(bytes, { format: "RGBA", codedWidth: 2, codedHeight: 2, timestamp: 0 });
    };
    const [info, op] = [
      { format: "rgba8unorm", width: 2, height: 2 },
      { reduce: "max", window: 2 },
    ];
    const job = pooling.Job.fromTexture(op, { ...info, external: true });
    const frames = [200, 90].map(frame);
    const [first, second] = frames.map((source) => gpu.device.importExternalTexture({ source }));
    const output = gpu.createTensor(job.output);
    const bound = gpu.prepare(job).bind({ input: first, output });
    bound.submit();
    const all = [`${(await output.read()).data}`];
    bound.setTexture("input", second);
    bound.submit();
    all.push(
      `${(await output.read()).data}`,
      await failure(() => gpu.run(pooling.Job.fromTexture(op, info), { input: first })),
    );
    for (const each of frames) each.close();
    return all;
  });
  expect(got).toEqual(["200,20,30,255", "90,20,30,255", expect.stringContaining("described as external")]);
});
