// Tensors that stay on the GPU, and recording into a page's own device.

import { expect } from "@playwright/test";
import { test } from "./support.js";

test("tensors stay on the GPU across pooling, unpooling and backward", async ({ plain }) => {
  const seen = await plain.evaluate(async () => {
    const { gpu } = await pooling.createPooler({ backend: "gpu" });
    const op = { reduce: "max", window: 2, indices: "plane" };
    const input = gpu.upload({ data: new Float16Array([1, 9, 2, 4, 5]), shape: [1, 1, 5] });
    const { output, indices } = gpu.run(pooling.Job.forward(op, input), { input });
    const unpooled = gpu.run(pooling.Job.unpool(op, output, input.shape), { input: output, indices });
    const gradient = gpu.run(pooling.Job.backward(op, input, output).withSavedIndices(), { gradient: output, indices });
    const results = await Promise.all([output.read(), unpooled.output.read(), gradient.output.read()]);
    output.dispose();
    return [
      ...results.map(({ data }) => `${data.constructor.name} ${data}`),
      `${await indices.read()}`,
      await failure(() => output.read()),
    ];
  });
  const back = "Float16Array 0,9,0,4,0";
  expect(seen).toEqual(["Float16Array 9,4", back, back, "1,3", "disposed: this tensor has been disposed"]);
});

test("a frame loop creates no buffer, bind group or pipeline", async ({ plain }) => {
  const seen = await plain.evaluate(async () => {
    const { gpu } = await pooling.createPooler({ backend: "gpu" });
    const input = gpu.createTensor({ dtype: "u8", shape: [1, 1, 33, 33] });
    const job = pooling.Job.forward({ reduce: "avg", window: 9, stride: 1 }, input);
    const [prepared, output] = [gpu.prepare(job), gpu.createTensor(job.output)];
    const bound = prepared.bind({ input, output });
    const { misses } = gpu.cacheStats;
    gpu.prepare(job);

    const creators = ["createBuffer", "createBindGroup", "createComputePipeline", "createShaderModule"];
    for (const name of creators) gpu.device[name] = undefined;
    for (let frame = 0; frame < 50; frame++) {
      input.write(new Uint8Array(33 * 33).fill(frame));
      bound.submit();
    }
    for (const name of creators) delete gpu.device[name];
    const values = [...new Set((await output.read()).data)];
    input.dispose();
    return [
      prepared.scratchSize > 0,
      gpu.cacheStats.misses - misses,
      values,
      (await failure(() => bound.submit())).split(":")[0],
    ];
  });
  expect(seen).toEqual([true, 0, [49], "disposed"]);
});

test("pooling records between a page's own dispatches, on its own device and buffers", async ({ plain }) => {
  const seen = await plain.evaluate(async () => {
    await pooling.init();
    const device = await (await navigator.gpu.requestAdapter()).requestDevice();
    const arena = device.createBuffer({ size: 512, usage: GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC });
    const readback = device.createBuffer({ size: 512, usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST });
    const code = `@group(0) @binding(0) var<storage, read_write> values: array<f32>;
      @compute @workgroup_size(9) fn main(@builtin(local_invocation_index) at: u32) { values[at] = f32(at); }`;
    const ramp = device.createComputePipeline({
      layout: "auto",
      compute: { module: device.createShaderModule({ code }) },
    });

    const encoder = device.createCommandEncoder();
    const pass = encoder.beginComputePass();
    pass.setPipeline(ramp);
    pass.setBindGroup(
      0,
      device.createBindGroup({
        layout: ramp.getBindGroupLayout(0),
        entries: [{ binding: 0, resource: { buffer: arena } }],
      }),
    );
    pass.dispatchWorkgroups(1);
    const job = pooling.Job.forward({ reduce: "avg", window: 2 }, { dtype: "f32", shape: [1, 1, 8] });
    new pooling.GpuPooler(device)
      .prepare(job)
      .bind({ input: { buffer: arena, byteOffset: 4 }, output: { buffer: arena, byteOffset: 36 } })
      .record(pass);
    pass.end();
    encoder.copyBufferToBuffer(arena, 0, readback, 0, 512);
    device.queue.submit([encoder.finish()]);
    await readback.mapAsync(GPUMapMode.READ);
    return [...new Float32Array(readback.getMappedRange(32, 24))];
  });
  expect(seen).toEqual([8, 1.5, 3.5, 5.5, 7.5, 0]);
});

test("one channel slice pools into another, and no output gives indices only", async ({ plain }) => {
  const seen = await plain.evaluate(async () => {
    const { gpu } = await pooling.createPooler({ backend: "gpu" });
    const all = gpu.upload({ data: new Uint8Array([1, 0, 5, 0, 3, 0]), shape: [1, 3, 2] });
    const [input, output] = [all.slice(2, 0, 1), all.slice(2, 1, 2)];
    const op = { reduce: "max", window: 2, stride: 1, padding: "same", layout: "channelsLast" };
    gpu.prepare(pooling.Job.forward(op, input).withOutput(output)).bind({ input, output }).submit();
    const indices = gpu.createIndices([1, 3, 1]);
    gpu
      .prepare(pooling.Job.forward({ ...op, indices: "plane" }, input))
      .bind({ input, indices })
      .submit();
    return [[...(await all.read()).data], [...(await indices.read())]];
  });
  expect(seen).toEqual([
    [1, 5, 5, 5, 3, 3],
    [1, 1, 2],
  ]);
});

test("a tensor of another quantisation than the job's is refused", async ({ plain }) => {
  const message = await plain.evaluate(async () => {
    const { gpu } = await pooling.createPooler({ backend: "gpu" });
    const info = { dtype: "u8", shape: [1, 1, 4] };
    const input = gpu.createTensor({ ...info, quantization: { scale: 0.5, zeroPoint: 128 } });
    return failure(() => gpu.run(pooling.Job.forward({ reduce: "avg", window: 2 }, info), { input }));
  });
  expect(message).toMatch(/^binding: cannot bind input: .*"zeroPoint":128/);
});

test("the support query and bad bindings say what is wrong", async ({ plain }) => {
  const seen = await plain.evaluate(async () => {
    const { gpu } = await pooling.createPooler({ backend: "gpu" });
    const job = (batch) => pooling.Job.forward({ reduce: "max", window: 2 }, { dtype: "f32", shape: [batch, 1, 16] });
    const [input, output] = [16, 8].map((length) => gpu.createTensor({ dtype: "f32", shape: [1, 1, length] }));
    const uniform = gpu.device.createBuffer({ size: 64, usage: GPUBufferUsage.UNIFORM });
    const wrong = [
      { input },
      { input: output.buffer, output },
      { input: output, output },
      { input: uniform, output },
      { input, output: input.buffer },
      { input: { buffer: input.buffer, offset: 0 }, output },
    ];
    const messages = await Promise.all(wrong.map((bindings) => failure(() => gpu.prepare(job(1)).bind(bindings))));
    return [await failure(() => gpu.check(job(1))), await failure(() => gpu.check(job(2 ** 28))), ...messages];
  });
  expect(seen).toEqual([
    "no error",
    expect.stringMatching(/^limit: /),
    "binding: cannot bind output: this job needs a buffer for it",
    expect.stringContaining("binding: cannot bind input: it needs 64 bytes"),
    expect.stringMatching(/^binding: cannot bind input: the job is for .*\[1,1,16\].* the tensor is .*\[1,1,8\]/),
    "binding: cannot bind input: its buffer lacks STORAGE usage",
    "binding: cannot bind output: it overlaps the input in their buffer",
    "binding: cannot bind input: a buffer's offset is called byteOffset",
  ]);
});
