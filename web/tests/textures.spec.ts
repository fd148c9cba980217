import { expect } from "@playwright/test";
import { test as base, slow } from "./support.js";

const test = base.extend({
  textures: async ({ plain }, use) => {
    await plain.evaluate(async () => {
      window.gpu = (await pooling.createPooler({ backend: "gpu" })).gpu;
      window.reference = await pooling.createPooler({ backend: "reference" });
      /** One mip level's bytes, by WebGPU's own copy. */
      window.read = async (texture, mipLevel = 0) => {
        const size = pooling.mipLevel(texture, mipLevel);
        const [row, bytesPerRow] = [4 * size.width, 256 * Math.ceil(size.width / 64)];
        const buffer = gpu.createTensor({ dtype: "u8", shape: [1, size.height, bytesPerRow] });
        const encoder = gpu.device.createCommandEncoder();
        encoder.copyTextureToBuffer({ texture, mipLevel }, { buffer: buffer.buffer, bytesPerRow }, size);
        gpu.device.queue.submit([encoder.finish()]);
        return (await buffer.read()).data.filter((_, at) => at % bytesPerRow < row);
      };
      window.noise = (width, height) => {
        const data = Uint8ClampedArray.from({ length: 4 * width * height }, (_, at) =>
          at % 4 === 3 ? 255 : (at * 7919) % 251,
        );
        return new ImageData(data, width, height);
      };
    });
    await use(plain);
  },
});

test("a bitmap, a canvas and a video frame pool into a tensor or a texture", async ({ textures }) => {
  const results = await textures.evaluate(async () => {
    const image = noise(37, 22);
    const canvas = new OffscreenCanvas(37, 22);
    canvas.getContext("2d").putImageData(image, 0, 0);
    const op = { reduce: "max", window: [2, 3], stride: 2, padding: 1, layout: "channelsLast", indices: "plane" };
    const want = await reference.run(op, { data: image.data, shape: [1, 22, 37, 4] });
    const results = [];
    for (const source of [await createImageBitmap(image), canvas, new VideoFrame(canvas, { timestamp: 0 })]) {
      const input = gpu.uploadImage(source);
      const { output, indices } = gpu.run(pooling.Job.fromTexture(op, input), { input });
      const job = pooling.Job.fromTexture({ ...op, indices: undefined }, input).withOutputTexture("rgba8unorm");
      const texture = gpu.createTexture(job.outputTexture);
      gpu.prepare(job).bind({ input: input.createView(), output: texture }).submit();
      const got = [(await output.read()).data, await indices.read(), await read(texture)];
      results.push([got.map(String), [want.data, want.indices, want.data].map(String)]);
    }
    return results;
  });
  for (const [got, want] of results) expect(got).toEqual(want);
});

test("colour doesn't bleed from transparent pixels, and sRGB is averaged in linear light", async ({ textures }) => {
  const [faded, grey] = await textures.evaluate(async () => {
    const halve = async (pixels, format) => {
      const input = gpu.uploadImage(new ImageData(new Uint8ClampedArray(pixels), 2, 1), { format });
      const job = pooling.Job.pyramid("avg", input, pooling.mipLevel(input, 1));
      const output = gpu.createTexture(job.outputTexture);
      gpu.prepare(job).bind({ input, output }).submit();
      return [...(await read(output))];
    };
    return [
      await halve([200, 0, 0, 255, 0, 255, 0, 0]),
      await halve([0, 0, 0, 255, 255, 255, 255, 255], "rgba8unorm-srgb"),
    ];
  });
  expect(faded).toEqual([100, 0, 0, 128]);
  expect(grey).toEqual([188, 188, 188, 255]);
});

test("an image goes into the first level of a texture, whose others are then filled as sRGB", async ({ textures }) => {
  const last = await textures.evaluate(async () => {
    const image = new ImageData(new Uint8ClampedArray([0, 0, 0, 255, 255, 255, 255, 255]), 2, 1);
    const info = { format: "rgba8unorm-srgb", width: 2, height: 1 };
    const texture = gpu.uploadImage(image, { into: gpu.createTexture(info, 2) });
    const job = pooling.Job.pyramid("avg", info, pooling.mipLevel(info, 1));
    gpu
      .prepare(job)
      .bind({ input: texture, output: { texture, mipLevel: 1 } })
      .submit();
    return [...(await read(texture, 1))];
  });
  expect(last).toEqual([188, 188, 188, 255]);
});

test("every level of a pyramid agrees with the reference, at odd sizes", async ({ textures }) => {
  const levels = await textures.evaluate(async () => {
    const levels = [];
    for (const reduce of ["min", "max", "avg"]) {
      let above = noise(75, 23);
      const input = gpu.uploadImage(above);
      const first = pooling.mipLevel(input, 1);
      const output = gpu.createTexture(first, pooling.mipLevelCount(first));
      gpu
        .prepare(pooling.Job.pyramid(reduce, input, first))
        .bind({ input, output })
        .submit();
      for (let level = 0; level < output.mipLevelCount; level++) {
        const { width, height } = pooling.mipLevel(output, level);
        const op = { reduce, window: { area: [height, width] }, layout: "channelsLast" };
        const want = await reference.run(op, { data: above.data, shape: [1, above.height, above.width, 4] });
        above = { data: await read(output, level), width, height };
        // A mean of areas may be a step out.
        const isRight = above.data.every((got, at) => Math.abs(got - want.data[at]) <= Number(reduce === "avg"));
        levels.push(isRight ? `${width}x${height}` : "wrong");
      }
    }
    return levels;
  });
  expect(levels).toEqual([0, 1, 2].flatMap(() => ["37x11", "18x5", "9x2", "4x1", "2x1", "1x1"]));
});

slow(test)("every family pools every format in the browser, depth included", async ({ textures }) => {
  const results = await textures.evaluate(async () => {
    const { device } = gpu;
    const results = {};
    const formats = [
      "rgba8unorm",
      "bgra8unorm-srgb",
      "rgba16float",
      "r32float",
      "depth32float",
      "depth24plus-stencil8",
    ];
    for (const format of formats) {
      const usage = GPUTextureUsage.TEXTURE_BINDING | GPUTextureUsage.RENDER_ATTACHMENT;
      const input = device.createTexture({ format, size: [50, 21], usage });
      const [view, encoder] = [input.createView(), device.createCommandEncoder()];
      const stencil = format.includes("stencil") ? { stencilLoadOp: "clear", stencilStoreOp: "store" } : {};
      const depthStencilAttachment = {
        view,
        depthClearValue: 1,
        depthLoadOp: "clear",
        depthStoreOp: "store",
        ...stencil,
      };
      const colorAttachments = [{ view, clearValue: [1, 0, 0, 0], loadOp: "clear", storeOp: "store" }];
      encoder
        .beginRenderPass(
          format.startsWith("depth") ? { colorAttachments: [], depthStencilAttachment } : { colorAttachments },
        )
        .end();
      device.queue.submit([encoder.finish()]);

      for (const family of ["general", "tiled", "separable", "reduce"]) {
        const forced = new pooling.GpuPooler(device, { class: "hardware", family });
        const window = family === "tiled" ? [3, 2] : [6, 9];
        const plain = pooling.Job.fromTexture({ reduce: "sum", window, stride: 1 }, input);
        const job = plain.withOutputTexture(plain.output.shape[1] === 4 ? "rgba32float" : "r32float");
        const [prepared, output] = [forced.prepare(job), forced.createTexture(job.outputTexture)];
        prepared.bind({ input, output }).submit();
        const total = gpu.run(pooling.Job.fromTexture({ reduce: "min", window: "global" }, output), { input: output });
        const red = (await total.output.read()).data[0] / (window[0] * window[1]);
        results[`${format} ${family}`] = [prepared.dispatches[0].family === family, red.toFixed(5)];
      }
    }
    return results;
  });
  expect(Object.keys(results)).toHaveLength(24);
  expect(Object.entries(results).filter(([, [ran, red]]) => !ran || red !== "1.00000")).toEqual([]);
});

test("textures and images that don't suit are refused by name", async ({ textures }) => {
  const messages = await textures.evaluate(async () => {
    const { Job, mipLevel } = pooling;
    const info = { format: "r32float", width: 8, height: 6 };
    const [input, output] = [gpu.createTexture(info, 4), gpu.createTexture(mipLevel(info, 1), 3)];
    const pyramid = gpu.prepare(Job.pyramid("max", info, output));
    const sampled = gpu.device.createTexture({
      format: "r32float",
      size: [4, 3],
      usage: GPUTextureUsage.TEXTURE_BINDING,
    });
    const op = { reduce: "max", window: 1 };
    const calls = [
      () => Job.fromTexture(op, { ...info, format: "stencil8" }),
      () => Job.fromTexture(op, info).withOutputTexture("depth32float"),
      () => pyramid.bind({ input: output, output: input }),
      () => pyramid.bind({ input, output: sampled }),
      () => pyramid.bind({ input, output: gpu.createTexture(output, 2) }),
      () => pyramid.bind({ input, output: output.createView() }),
      () => pyramid.bind({ output }),
      () => pyramid.bind({ input, output, gradient: input }),
      () => gpu.prepare(Job.fromTexture(op, info).withOutputTexture("r32float")).bind({ input, output: input }),
      () => gpu.uploadImage(document.createElement("video")),
      () => gpu.uploadImage(noise(2, 2), { into: gpu.uploadImage(noise(3, 2)) }),
      () => gpu.uploadImage(noise(70_000, 1)),
      () => gpu.uploadImage(noise(4, 3), { into: sampled }),
      () => gpu.createTexture(info, 5),
      () => gpu.createTexture({ ...info, format: "r8unorm" }),
      () => pyramid.job.withOutputTexture("r32float"),
      () => pyramid.bind({ input, output: { texture: input, mipLevel: 1 } }).submit(),
    ];
    return Promise.all(calls.map(failure));
  });
  expect(messages).toEqual(
    [
      'tensor: invalid format: "stencil8" is not one of rgba8unorm',
      "tensor: invalid format: depth32float can only be an input",
      "binding: cannot bind input: the job is for 8x6 r32float, but the texture is 4x3 r32float",
      "binding: cannot bind output: its texture lacks STORAGE_BINDING usage",
      "binding: cannot bind output: its texture has no mip level 2",
      "binding: cannot bind output: a pyramid needs a texture",
      "binding: cannot bind input: this job needs a texture",
      "binding: cannot bind gradient: this job takes no texture",
      "binding: cannot bind output: it overlaps the input",
      "tensor: invalid size: 0x0",
      "tensor: invalid image: it is 2x2 rgba8unorm, but the texture is 3x2",
      "limit: the longer side of a texture is 70000",
      "tensor: invalid image: the texture that it goes into lacks COPY_DST usage",
      "tensor: invalid mipLevelCount: 8x6 r32float has 1 to 4 levels, not 5",
      "tensor: invalid format: r8unorm can only be an input",
      "tensor: invalid output: the job has one already",
      "no error",
    ].map((words) => expect.stringContaining(words)),
  );
});

test("a mask is painted into each frame's texture of a canvas, with no new buffer or pipeline", async ({
  textures,
}) => {
  const { alphas, created, refused } = await textures.evaluate(async () => {
    const canvas = new OffscreenCanvas(4, 1);
    const context = canvas.getContext("webgpu");
    const format = gpu.device.features.has("bgra8unorm-storage") ? "bgra8unorm" : "rgba8unorm";
    context.configure({
      device: gpu.device,
      format,
      usage: GPUTextureUsage.STORAGE_BINDING,
      alphaMode: "premultiplied",
    });
    const input = gpu.createTensor({ dtype: "f32", shape: [1, 1, 1, 4] });
    const job = pooling.Job.forward({ reduce: "avg", window: [1, 3], stride: 1, padding: [0, 1] }, input);
    const bound = gpu
      .prepare(job.withOutputTexture(format, "alpha"))
      .bind({ input, output: context.getCurrentTexture() });

    let created = 0;
    for (const name of ["createBuffer", "createComputePipeline"]) {
      const original = gpu.device[name];
      gpu.device[name] = (...given) => ++created && original.apply(gpu.device, given);
    }
    const alphas = [];
    for (const mask of [
      [1, 1, 0, 0],
      [0, 0, 1, 1],
    ]) {
      input.write(Float32Array.from(mask));
      bound.setTexture("output", context.getCurrentTexture());
      bound.submit();
      const copy = new OffscreenCanvas(4, 1).getContext("2d");
      copy.drawImage(canvas.transferToImageBitmap(), 0, 0);
      alphas.push([...copy.getImageData(0, 0, 4, 1).data.filter((_, at) => at % 4 === 3)]);
    }
    const refused = await failure(() => bound.setTexture("output", gpu.createTexture({ format, width: 5, height: 1 })));
    const result = { alphas, created, refused };
    await gpu.finish();
    return result;
  });
  expect(alphas).toEqual([
    [255, 170, 85, 0],
    [0, 85, 170, 255],
  ]);
  expect(created).toBe(0);
  expect(refused).toMatch(/^binding: .*the texture is 5x1/);
});

test("one call makes the mipmaps of every layer, even of a texture that is not storage", async ({ textures }) => {
  const lasts = await textures.evaluate(async () => {
    const { TEXTURE_BINDING, STORAGE_BINDING, COPY_DST } = GPUTextureUsage;
    const lasts = [];
    for (const [format, storage] of [
      ["rgba8unorm", STORAGE_BINDING],
      ["rgba8unorm-srgb", 0],
    ]) {
      const texture = gpu.device.createTexture({
        size: [8, 8, 6],
        mipLevelCount: 4,
        format,
        usage: TEXTURE_BINDING | COPY_DST | storage,
      });
      // The last face is half black and half white.
      const texels = new Uint8Array(6 * 256).fill(255, 5.5 * 256);
      gpu.device.queue.writeTexture({ texture }, texels, { bytesPerRow: 32, rowsPerImage: 8 }, [8, 8, 6]);
      gpu.generateMipmaps(texture);
      const job = pooling.Job.fromTexture(
        { reduce: "max", window: 1, outputType: "f32" },
        { format, width: 1, height: 1, layers: 6 },
      );
      const { data } = await gpu.run(job, { input: { texture, mipLevel: 3 } }).output.read();
      lasts.push([data[16], data[20]].map((light) => light.toFixed(1)));
    }
    await gpu.finish();
    return lasts;
  });
  expect(lasts).toEqual(Array(2).fill(["0.0", "0.5"]));
});

test("one pyramid has the minimum and the maximum", async ({ textures }) => {
  const { last, dispatches } = await textures.evaluate(async () => {
    const size = { format: "r32float", width: 75, height: 41 };
    const input = gpu.createTexture(size);
    const depths = new Float32Array(75 * 41).fill(0.5).fill(0.25, 74, 75).fill(1, -1);
    gpu.device.queue.writeTexture({ texture: input }, depths, { bytesPerRow: 300 }, size);
    const first = { ...pooling.mipLevel(size, 1), format: "rg32float" };
    const texture = gpu.createTexture(first, 6);
    const prepared = gpu.prepare(pooling.Job.minMaxPyramid(size, first));
    prepared.bind({ input, output: texture }).submit();
    const job = pooling.Job.fromTexture({ reduce: "max", window: 1 }, pooling.mipLevel(first, 5));
    const { data } = await gpu.run(job, { input: { texture, mipLevel: 5 } }).output.read();
    return { last: [...data], dispatches: prepared.dispatches.length };
  });
  expect(last).toEqual([0.25, 1]);
  expect(dispatches).toBe(2);
});

test("a texture that was made for sRGB stays sRGB", async ({ textures }) => {
  const seen = await textures.evaluate(async () => {
    const format = "rgba8unorm-srgb";
    const image = (...levels) => new ImageData(new Uint8ClampedArray(levels.flatMap((it) => [it, it, it, 255])), 2);
    const copy = (input) => {
      const job = pooling.Job.fromTexture({ reduce: "avg", window: 1 }, input).withOutputTexture(format);
      const output = gpu.createTexture(job.outputTexture, 2);
      gpu.prepare(job).bind({ input, output }).submit();
      return output;
    };
    const last = copy(copy(gpu.uploadImage(image(128, 128, 128, 128), { format })));
    const grey = (await read(last))[0];
    gpu.generateMipmaps(gpu.uploadImage(image(0, 255, 255, 0), { into: last }));
    return [grey, (await read(last, 1))[0]];
  });
  expect(seen).toEqual([128, 188]);
});

test("an upload as sRGB multiplies light by alpha", async ({ textures }) => {
  const lights = await textures.evaluate(async () => {
    const [format, white] = ["rgba8unorm-srgb", new ImageData(new Uint8ClampedArray([255, 255, 255, 128]), 1)];
    const lights = [];
    for (const options of [{ format }, { into: gpu.createTexture({ format, width: 1, height: 1 }) }]) {
      const input = gpu.uploadImage(white, options);
      const job = pooling.Job.fromTexture({ reduce: "max", window: 1 }, input);
      lights.push(...(await gpu.run(job, { input }).output.read()).data);
    }
    return lights;
  });
  expect(lights.map((light) => light.toFixed(2))).toEqual(Array(8).fill("0.50"));
});

test("mipmaps are weighted by straight alpha, and need levels", async ({ textures }) => {
  const seen = await textures.evaluate(async () => {
    const image = new ImageData(new Uint8ClampedArray([0, 255, 0, 255, 200, 0, 0, 0]), 2);
    const uploaded = gpu.uploadImage(image, { premultipliedAlpha: false, mipmaps: true });
    const usage = GPUTextureUsage.TEXTURE_BINDING | GPUTextureUsage.COPY_DST | GPUTextureUsage.COPY_SRC;
    const own = gpu.device.createTexture({ format: "rgba8unorm", size: [2, 1], mipLevelCount: 2, usage });
    gpu.device.queue.writeTexture({ texture: own }, image.data, {}, [2, 1]);
    gpu.generateMipmaps(own, "avg", { straightAlpha: true });
    return [
      `${await read(uploaded, 1)}`,
      `${await read(own, 1)}`,
      await failure(() => gpu.generateMipmaps(gpu.uploadImage(image))),
    ];
  });
  expect(seen).toEqual(["0,255,0,128", "0,255,0,128", expect.stringMatching(/only one level.*mipmaps: true/)]);
});

test("all of an image for a dense screen is uploaded", async ({ textures }) => {
  const [got, want] = await textures.evaluate(async () => {
    const [canvas, pixels, image] = [new OffscreenCanvas(6, 4), noise(6, 4), new Image()];
    canvas.getContext("2d").putImageData(pixels, 0, 0);
    image.srcset = `${URL.createObjectURL(await canvas.convertToBlob())} 2x`;
    await image.decode();
    return [`${await read(gpu.uploadImage(image))}`, `${pixels.data}`];
  });
  expect(got).toEqual(want);
});

test("a device in compatibility mode makes a pyramid, or refuses its format at once", async ({ textures }) => {
  const seen = await textures.evaluate(async () => {
    const image = noise(37, 22);
    const levels = async () => {
      const texture = gpu.uploadImage(image, { mipmaps: true });
      const base = gpu.uploadImage(image, { into: gpu.createTexture(texture, 6) });
      gpu.generateMipmaps(base, "max");
      await gpu.finish();
      return [...(await read(texture, 3)), ...(await read(base, 5))];
    };
    const want = await levels();
    const adapter = await navigator.gpu.requestAdapter({ featureLevel: "compatibility" });
    window.gpu = new pooling.GpuPooler(await adapter.requestDevice());
    const depth = { format: "depth32float", width: 8, height: 8 };
    const both = pooling.Job.minMaxPyramid(depth, { ...pooling.mipLevel(depth, 1), format: "rg32float" });
    const furthest = Math.max(...(await levels()).map((value, at) => Math.abs(value - want[at])));
    return [gpu.target.compatibilityMode, furthest <= 1, await failure(() => gpu.check(both))];
  });
  expect(seen).toEqual([true, true, expect.stringMatching(/rg32float can't be written in compatibility mode/)]);
});
