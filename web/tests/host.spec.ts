// Calls from host data to host data, loading, and errors.

import { expect } from "@playwright/test";
import { test, withoutWebGpu } from "./support.js";

test("a plain module script pools, goes back and tells its back end", async ({ plain }) => {
  const seen = await plain.evaluate(async () => {
    const pooler = await pooling.createPooler({ backend: "gpu" });
    const op = { reduce: "max", window: 2, indices: "plane" };
    const input = { data: new Float32Array([1, 9, 2, 4, 5, 3, 8, 6]), shape: [1, 1, 2, 4] };
    const pooled = await pooler.run(op, input);
    const results = [
      await pooler.unpool(op, pooled, pooled.indices, input.shape),
      await pooler.backward(op, pooled, { input }),
      await pooler.backward(op, pooled, { input: { dtype: "f32", shape: input.shape }, indices: pooled.indices }),
    ];
    return [
      pooler.backend,
      pooled.shape,
      [...pooled.data],
      [...pooled.indices],
      ...results.map(({ data }) => [...data]),
    ];
  });
  const back = [0, 9, 0, 0, 0, 0, 8, 0];
  expect(seen).toEqual(["gpu", [1, 1, 1, 2], [9, 8], [1, 6], back, back, back]);
});

test("each element type comes back in the kind of array that it went in", async ({ plain }) => {
  const seen = await plain.evaluate(async () => {
    const pooler = await pooling.createPooler({ backend: "gpu" });
    const kinds = [Float32Array, Float16Array, Uint8Array, Uint8ClampedArray, Int8Array, Uint16Array, Int16Array];
    const tensors = kinds.map((Kind) => ({ data: new Kind([7, 2, 4, 9]).subarray(1, 3) }));
    tensors.push(
      { data: new Uint16Array([0x4000, 0x4080]), dtype: "bf16" },
      { data: new Uint16Array([0x4000, 0x4400]), dtype: "f16" },
    );
    const results = await Promise.all(
      tensors.map((tensor) => pooler.run({ reduce: "avg", window: 2 }, { ...tensor, shape: [1, 1, 2] })),
    );
    const quantised = { data: new Uint8Array([10, 13]), shape: [1, 1, 2], quantization: { scale: 0.5, zeroPoint: 10 } };
    results.push(await pooler.run({ reduce: "avg", window: 2, outputType: "f32" }, quantised));
    return results.map(({ data, dtype }) => `${data.constructor.name} ${dtype} ${data}`);
  });
  expect(seen).toEqual([
    "Float32Array f32 3",
    "Float16Array f16 3",
    "Uint8Array u8 3",
    "Uint8ClampedArray u8 3",
    "Int8Array i8 3",
    "Uint16Array u16 3",
    "Int16Array i16 3",
    `Uint16Array bf16 ${0x4040}`,
    `Uint16Array f16 ${0x4200}`,
    "Float32Array f32 0.75",
  ]);
});

test("ImageData goes in and comes out, and a slice of it is a view", async ({ plain }) => {
  const seen = await plain.evaluate(async () => {
    const pooler = await pooling.createPooler({ backend: "gpu" });
    const image = new ImageData(new Uint8ClampedArray([1, 20, 3, 255, 4, 5, 60, 0]), 2, 1);
    const [op, input] = [
      { reduce: "max", window: "global", layout: "channelsLast" },
      { data: image.data, shape: [1, 1, 2, 4] },
    ];
    const pooled = await pooler.run(op, input);
    return [
      [...new ImageData(pooled.data, 1, 1).data],
      [...(await pooler.run(op, pooling.slice(input, 3, 1, 3))).data],
    ];
  });
  expect(seen).toEqual([
    [4, 20, 60, 255],
    [20, 60],
  ]);
});

test("shapes, windows and framework descriptors need no device", async ({ plain }) => {
  const seen = await plain.evaluate(async () => {
    const early = await failure(() => pooling.outputShape({ reduce: "max", window: 2 }, [1, 1, 4]));
    await pooling.init();
    const shape = [1, 3, 7, 7];
    return [
      early.split(":")[0],
      pooling.outputShape({ reduce: "max", window: 2, rounding: "ceil", clamp: [0, Infinity] }, shape),
      pooling.Job.forward({ reduce: "max", window: [1, 3], padding: "same" }, { dtype: "u8", shape }).windowAt([
        0, 0,
      ])[1],
      pooling.fromPyTorch({ op: "AvgPool2d", kernel_size: 3 }, shape),
      pooling.fromOnnx({ op: "MaxPool", kernel_shape: [2, 3], ceil_mode: 1 }, shape),
      pooling.fromWebNn({ op: "l2Pool2d" }, shape),
    ];
  });
  expect(seen).toEqual([
    "wasm",
    [1, 3, 4, 4],
    { start: -1, taps: 3, dilation: 1, padding: [1, 1] },
    { reduce: "avg", window: 3, divisor: "padded", layout: "channelsFirst" },
    { reduce: "max", window: [2, 3], stride: 1, rounding: "ceil", layout: "channelsFirst" },
    { reduce: "l2", window: [7, 7], stride: 1, layout: "channelsFirst" },
  ]);
});

test("errors have a code and Rust's message, and leave the module usable", async ({ plain }) => {
  const seen = await plain.evaluate(async () => {
    const pooler = await pooling.createPooler({ backend: "gpu" });
    const [op, input] = [
      { reduce: "max", window: 2 },
      { data: new Float32Array([1, 2, 4, 3]), shape: [1, 1, 4] },
    ];
    const calls = [
      () => pooler.run({ ...op, window: 5 }, input),
      () => pooler.run({ ...op, strides: 2 }, input),
      () => pooler.run({ ...op, stride: NaN }, input),
      () => pooler.run(undefined, input),
      () => pooler.run(op, { ...input, shape: [1, 1, 3] }),
      () => pooler.run(op, { ...input, shape: [1, -1, 4] }),
      () => pooler.run(op, { ...input, data: [1, 2, 3, 4] }),
      () => pooler.run(op, { ...input, dtype: "u8" }),
      () => pooler.run(op),
      () => pooler.run({ ...op, padding: 2 ** 29 }, { ...input, shape: [1, 1, 2, 2] }),
      () => pooler.unpool({ ...op, indices: "plane" }, input, [0, 2, 4, 6], [1, 1, 8]),
      () => pooling.createPooler({ backend: "tpu" }),
    ];
    const messages = await Promise.all(calls.map(failure));
    messages.push(`${(await pooler.run(op, input)).data}`);
    pooler.dispose();
    return [...messages, await failure(() => pooler.run(op, input))];
  });
  const beginnings = [
    "descriptor: invalid window: window 5 is larger than the length 4",
    "descriptor: invalid strides: there is no such key",
    'descriptor: invalid stride: "NaN" is not',
    "descriptor: invalid JSON",
    "tensor: invalid shape: [1, 1, 3] needs 3 elements, but the data has 4",
    "tensor: invalid shape: -1 is not",
    "tensor: invalid data: it is Array",
    "tensor: invalid data: it is Float32Array, but it can't hold u8",
    "argument: a tensor is an object",
    "descriptor: invalid window: this window and padding give an output",
    "tensor: invalid indices: they are Array",
    'descriptor: invalid backend: "tpu" is not one of',
    "2,4",
    "disposed: ",
  ];
  expect(seen.map((message, at) => message.slice(0, beginnings[at].length))).toEqual(beginnings);
});

test("overlapping calls each get their own result, from the data as it was", async ({ plain }) => {
  const seen = await plain.evaluate(async () => {
    const pooler = await pooling.createPooler({ backend: "gpu" });
    const data = new Float32Array(64);
    const calls = Array.from({ length: 40 }, (_, call) => {
      const op = { reduce: "max", window: call % 4 === 3 ? 0 : "global" };
      return pooler.run(op, { data: data.fill(call), shape: [1, 1, 64] }).then(
        (result) => result.data[0],
        (error) => error.code,
      );
    });
    return Promise.all(calls);
  });
  expect(seen).toEqual(Array.from({ length: 40 }, (_, call) => (call % 4 === 3 ? "descriptor" : call)));
});

test("a lost device is an error, and a new pooler works", async ({ plain }) => {
  const seen = await plain.evaluate(async () => {
    const run = (pooler) =>
      pooler.run({ reduce: "max", window: 2 }, { data: new Uint8Array([1, 2]), shape: [1, 1, 2] });
    const pooler = await pooling.createPooler({ backend: "gpu" });
    const tensor = pooler.gpu.createTensor({ dtype: "u8", shape: [1, 1, 2] });
    pooler.gpu.device.destroy();
    const codes = [await failure(() => run(pooler)), await failure(() => tensor.read())].map(
      (message) => message.split(":")[0],
    );
    return [...codes, (await run(await pooling.createPooler({ backend: "gpu" }))).data[0]];
  });
  expect(seen).toEqual(["device", "device", 2]);
});

for (const source of ["URL", "bytes"]) {
  test(`a worker loads the module from ${source === "URL" ? "a URL" : source}, after a failed try`, async ({
    plain,
  }) => {
    const seen = await plain.evaluate((source) => {
      const script = `import { createPooler } from "${location.origin}/dist/index.js";
        const address = "${location.origin}/dist/pooling_bg.wasm";
        const first = await createPooler({ backend: "gpu", wasm: new Uint8Array(8) }).catch((error) => error.code);
        const pooler = await createPooler({ backend: "gpu", wasm: ${source === "URL" ? "address" : "await (await fetch(address)).arrayBuffer()"} });
        postMessage([first, ...(await pooler.run({ reduce: "min", window: 2 }, { data: new Int8Array([3, -4]), shape: [1, 1, 2] })).data]);`;
      const worker = new Worker(URL.createObjectURL(new Blob([script], { type: "text/javascript" })), {
        type: "module",
      });
      return new Promise((resolve) =>
        Object.assign(worker, { onmessage: ({ data }) => resolve(data), onerror: ({ message }) => resolve(message) }),
      );
    }, source);
    expect(seen).toEqual(["wasm", -4]);
  });
}

test("demanding the GPU in a browser without one is an error", async ({ playwright, launchOptions, baseURL }) => {
  await withoutWebGpu({ playwright, launchOptions, baseURL }, async (page) => {
    await page.goto("/plain");
    const demand = () => page.evaluate(() => failure(() => pooling.createPooler({ backend: "gpu" })));
    expect(await demand()).toMatch(/^noAdapter: .*no WebGPU/);
    await page.evaluate(() => delete Navigator.prototype.gpu);
    expect(await demand()).toMatch(/^noAdapter: .*no WebGPU/);
  });
});

test("the default is the CPU unless there is a real GPU, and only then is its module fetched", async ({ plain }) => {
  const fetched = [];
  plain.on("request", (request) => fetched.push(request.url().split("/").at(-1)));
  const open = () =>
    plain.evaluate(() => pooling.createPooler().then(({ backend, reason }) => `${backend}, because ${reason}`));
  const pretend = (value) =>
    plain.evaluate(
      (value) =>
        void Object.defineProperty(GPUAdapterInfo.prototype, "isFallbackAdapter", { value, configurable: true }),
      value,
    );

  await pretend(false);
  expect([await open(), fetched]).toEqual(["gpu, because there is a real GPU", ["pooling_bg.wasm"]]);
  await pretend(true);
  expect([await open(), fetched[1]]).toEqual([
    "cpu, because the only GPU adapter is a software driver",
    "pooling_cpu_light.wasm",
  ]);
});

test("a pooler that chose the GPU leaves to the CPU what no GPU can run, and one that demanded it refuses", async ({
  plain,
}) => {
  const seen = await plain.evaluate(async () => {
    Object.defineProperty(GPUAdapterInfo.prototype, "isFallbackAdapter", { value: false });
    const [chosen, demanded] = [await pooling.createPooler(), await pooling.createPooler({ backend: "gpu" })];
    const most = 2n ** 64n - 1n;
    const op = { reduce: "max", window: 2, nodata: most };
    const input = { data: new BigUint64Array([most, most - 1n, most, most]), shape: [1, 1, 4] };
    const refusal = await failure(() => demanded.run(op, input));
    const running = chosen.run(op, input);
    input.data.fill(0n);
    const line = { data: Int32Array.from({ length: 2001 }, (_, n) => (n * 7) % 2001), shape: [1, 1, 2001] };
    const median = await chosen.run({ reduce: "median", window: "global" }, line);
    const kernels = [2, "global"].map((window) =>
      chosen.kernels(pooling.Job.forward({ reduce: "median", window }, line)),
    );
    return { backend: chosen.backend, refusal, wide: `${(await running).data}`, median: `${median.data}`, kernels };
  });
  expect(seen).toEqual({
    backend: "gpu",
    refusal: expect.stringMatching(/^tensor: .*u64 runs only on the cpu/),
    wide: "18446744073709551614,18446744073709551615",
    median: "1000",
    kernels: [[expect.stringContaining("median")], ["gather_median"]],
  });
});

test("an infinite nodata and border constant reach Rust as they are", async ({ plain }) => {
  const seen = await plain.evaluate(async () => {
    const pooler = await pooling.createPooler({ backend: "cpu" });
    const input = { data: new Float64Array([1, -Infinity, 3, 1e305]), shape: [1, 1, 4] };
    const ops = [
      { reduce: "min", window: 2, nodata: -Infinity, clamp: [0, Infinity] },
      { reduce: "max", window: 3, padding: [[2, 0]], border: { constant: Infinity } },
    ];
    return Promise.all(ops.map(async (op) => `${(await pooler.run(op, input)).data}`));
  });
  expect(seen).toEqual(["1,3", "Infinity,1e+305"]);
});

test("a page on the CPU fetches one module, which serves the rest of the package too", async ({ plain }) => {
  const fetched = [];
  plain.on("request", (request) => fetched.push(request.url().split("/").at(-1)));
  const seen = await plain.evaluate(async () => {
    const { backend } = await pooling.createPooler();
    const [op, input] = [
      { reduce: "max", window: 2 },
      { data: new Float32Array([1, 9, 2, 4]), shape: [1, 1, 4] },
    ];
    const { wgsl } = pooling.createProgram(pooling.Job.forward(op, input)).dispatches[0];
    const gpu = await pooling.createPooler({ backend: "gpu" });
    return [backend, wgsl.includes("fn main"), `${(await gpu.run(op, input)).data}`];
  });
  expect([seen, fetched]).toEqual([["cpu", true, "9,4"], ["pooling_cpu_light.wasm"]]);
});
