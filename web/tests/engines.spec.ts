// What an inference engine needs: regions of interest, sub-pixel peaks, arenas, and buffers that take turns.

import { expect } from "@playwright/test";
import { test } from "./support.js";

for (const backend of ["gpu", "cpu"]) {
  test(`regions of interest and sub-pixel peaks on the ${backend}`, async ({ plain }) => {
    const seen = await plain.evaluate(async (backend) => {
      const [pooler, reference] = [
        await pooling.createPooler({ backend }),
        await pooling.createPooler({ backend: "reference" }),
      ];
      const features = {
        data: Float32Array.from({ length: 2 * 4 * 81 }, (_, at) => Math.sin(at)),
        shape: [2, 4, 9, 9],
      };
      const boxes = { data: new Float32Array([1, 2, 15, 14, -3, 4, 9, 30, 0, 0, NaN, 9]), shape: [3, 4] };
      const items = { data: new BigInt64Array([1n, 0n, 0n]), shape: [3] };
      const nodes = [
        { op: "RoiAlign", output_height: 3, output_width: 2, spatial_scale: 0.5 },
        { op: "RoiAlign", mode: "max", sampling_ratio: 2, spatial_scale: 0.5 },
        { op: "MaxRoiPool", pooled_shape: [2, 2], spatial_scale: 0.5 },
      ];
      const pooled = [];
      for (const rois of nodes.map(pooling.roisFromOnnx)) {
        const [got, want] = [
          await pooler.rois(rois, features, boxes, items),
          await reference.rois(rois, features, boxes, items),
        ];
        pooled.push([
          got.shape,
          got.data[0] !== 0 && got.data.every((value, at) => Math.abs(value - want.data[at]) < 1e-6),
        ]);
      }
      const line = { data: new Uint8Array([1, 4, 3, 0, 0, 3, 3]), shape: [1, 1, 7] };
      const [peaks] = await pooler.peaks({ window: 3, limit: 2, subpixel: true }, line);
      const refusal = await failure(() => pooler.rois({ method: "align", size: 2 }, features, boxes));
      return { pooled, peaks: peaks.map(({ x, value }) => [x, value]), refusal };
    }, backend);
    expect(seen).toEqual({
      pooled: [
        [[3, 4, 3, 2], true],
        [[3, 4, 1, 1], true],
        [[3, 4, 2, 2], true],
      ],
      peaks: [
        [1.25, 4],
        [5.5, 3],
      ],
      refusal: expect.stringContaining("batch indices"),
    });
  });
}

test("new boxes on the device compile nothing", async ({ plain }) => {
  const seen = await plain.evaluate(async () => {
    const { gpu } = await pooling.createPooler({ backend: "gpu" });
    const input = gpu.upload({ data: Float32Array.from({ length: 16 }, (_, at) => at), shape: [1, 1, 4, 4] });
    const pool = async (corners) => {
      const boxes = gpu.upload({ data: new Float32Array(corners), shape: [corners.length / 4, 4] });
      const job = pooling.Job.rois({ method: "max", size: 1 }, input, boxes);
      return [...(await gpu.run(job, { input, boxes }).output.read()).data];
    };
    return [await pool([0, 0, 1, 1]), await pool([0, 0, 3, 0, 1, 1, 2, 3]), gpu.cacheStats.misses];
  });
  expect(seen).toEqual([[5], [3, 14], 1]);
});

test("a job that is prepared for an arena compiles once", async ({ plain }) => {
  const misses = await plain.evaluate(async () => {
    const { gpu } = await pooling.createPooler({ backend: "gpu" });
    const buffer = gpu.device.createBuffer({ size: 4096, usage: GPUBufferUsage.STORAGE });
    const job = pooling.Job.forward({ reduce: "max", window: 2 }, { dtype: "f32", shape: [1, 1, 16, 16] });
    const offsets = Object.entries({ input: 4, output: 1032 });
    const placements = offsets.map(([slot, byteOffset]) => ({ slot, buffer: 0, bufferSize: 4096, byteOffset }));
    const prepared = await gpu.prepareAsync(job, placements);
    prepared.bind(Object.fromEntries(offsets.map(([slot, byteOffset]) => [slot, { buffer, byteOffset }]))).submit();
    await gpu.finish();
    return gpu.cacheStats.misses;
  });
  expect(misses).toBe(1);
});

test("a bound job takes turns between tensors in ONNX Runtime's form, and creates no buffer", async ({ plain }) => {
  const seen = await plain.evaluate(async () => {
    const { gpu } = await pooling.createPooler({ backend: "gpu" });
    const [first, second] = [
      [1, 9, 2, 4],
      [7, 3, 5, 8, 0, 0],
    ].map((values) => ({
      type: "float32",
      dims: [1, 1, 4],
      location: "gpu-buffer",
      gpuBuffer: gpu.upload({ data: new Float32Array(values), shape: [values.length] }).buffer,
      get data() {
        throw new Error("The data is not on CPU.");
      },
      get texture() {
        throw new Error("The data is not stored as a WebGL texture.");
      },
    }));
    const job = pooling.Job.forward({ reduce: "max", window: 2 }, first);
    const outputs = [0, 1, 2].map(() => gpu.createTensor(job.output));
    const bound = gpu.prepare(job).bind({ input: first, output: outputs[0] });
    const { createBuffer } = gpu.device;
    gpu.device.createBuffer = () => {
      throw new Error("a buffer was created");
    };
    for (const [at, output] of outputs.entries()) {
      bound.setBuffer("input", [first, second][at % 2]);
      bound.setBuffer("output", output);
      bound.submit();
    }
    const mistakes = [
      () => bound.setBuffer("input", { buffer: second.gpuBuffer, byteOffset: 4 }),
      () => bound.setBuffer("input", { type: "float16", dims: [1, 1, 4], location: "gpu-buffer" }),
      () => bound.setBuffer("input", { type: "float32", dims: [1, 1, 4], location: "cpu" }),
      () => bound.setBuffer("weights", second),
    ];
    const refusals = await Promise.all(mistakes.map(failure));
    gpu.device.createBuffer = createBuffer;
    const values = await Promise.all(outputs.map(async (output) => `${(await output.read()).data}`));
    return { values, refusals, misses: gpu.cacheStats.misses };
  });
  expect(seen).toEqual({
    values: ["9,4", "7,8", "9,4"],
    refusals: ["bind the job again", '"dtype":"f16"', "its location is cpu", "no buffer for it"].map(
      expect.stringContaining,
    ),
    misses: 1,
  });
});

test("everything that holds memory on the GPU is freed by Symbol.dispose", async ({ plain }) => {
  const seen = await plain.evaluate(async () => {
    const pooler = await pooling.createPooler({ backend: "gpu" });
    const { gpu } = pooler;
    const input = gpu.createTensor({ dtype: "f32", shape: [1, 1, 4] });
    const job = pooling.Job.forward({ reduce: "max", window: 2, indices: "plane" }, input);
    const [result, indices] = [gpu.run(job, { input }), gpu.createIndices([1, 1, 2])];
    const bound = gpu.prepare(job).bind({ input, indices });
    const textures = [
      gpu.createTexture({ format: "r32float", width: 1, height: 1 }),
      gpu.uploadImage(new ImageData(1, 1)),
    ];
    let destroyed = 0;
    for (const texture of textures) texture.destroy = () => destroyed++;
    const uses = [
      [bound, () => bound.submit()],
      [input, () => input.read()],
      [indices, () => indices.read()],
      [result, () => result.indices.read()],
      [pooler, () => pooler.kernels(job)],
    ];
    for (const held of [...textures, gpu]) held[Symbol.dispose]();
    const codes = [];
    for (const [held, use] of uses) {
      held[Symbol.dispose]();
      codes.push((await failure(use)).split(":")[0]);
    }
    return { codes, destroyed, pipelines: gpu.cacheStats.pipelines };
  });
  expect(seen).toEqual({ codes: Array(5).fill("disposed"), destroyed: 2, pipelines: 0 });
});

test("options that are misspelt, or aren't an object, are refused", async ({ plain }) => {
  const seen = await plain.evaluate(async () => {
    const { gpu } = await pooling.createPooler({ backend: "gpu" });
    const job = pooling.Job.forward({ reduce: "max", window: 2 }, { dtype: "f32", shape: [1, 1, 4] });
    const mistakes = [
      () => pooling.createPooler("gpu"),
      () => pooling.createPooler({ backEnd: "gpu" }),
      () => pooling.createPooler(gpu.device),
      () => new pooling.GpuPooler(gpu.device, { cacheSize: 4 }),
      () => gpu.uploadImage(new ImageData(2, 2), { mipmap: true }),
      () => gpu.generateMipmaps(gpu.uploadImage(new ImageData(1, 1)), "avg", { straight: true }),
      () => pooling.createProgram(job, { klass: "software" }),
    ];
    return Promise.all(mistakes.map(failure));
  });
  const words = [
    "an object of options, not gpu",
    "no option backEnd",
    "{ device }",
    "cacheSize",
    "mipmap;",
    "straight;",
    "klass",
  ];
  expect(seen).toEqual(words.map(expect.stringContaining));
  expect(seen.every((message) => message.startsWith("argument: "))).toBe(true);
});
