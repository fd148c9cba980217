// Mistakes that WebGPU answers with zeros must reach whoever awaits the result.

import { expect } from "@playwright/test";
import { test as base } from "./support.js";

const test = base.extend({
  page: async ({ page }, use) => {
    await page.goto("/plain");
    await page.evaluate(async () => {
      window.newDevice = async () => (await navigator.gpu.requestAdapter()).requestDevice();
      window.pooler = await pooling.createPooler({ backend: "gpu" });
      window.gpu = pooler.gpu;
      window.announced = [];
      gpu.device.addEventListener("uncapturederror", (event) => {
        announced.push(event.error.message);
        event.preventDefault();
      });
      window.op = { reduce: "max", window: 2 };
      window.host = { data: new Float32Array([1, 9, 2, 4]), shape: [1, 1, 4] };
      window.job = pooling.Job.forward(op, host);
      window.outcome = (tensor) =>
        tensor.read().then(
          ({ data }) => `${data}`,
          ({ code, message }) => `${code}: ${message}`,
        );
      window.spoilNextShader = () => {
        gpu.device.createShaderModule = () => {
          delete gpu.device.createShaderModule;
          return gpu.device.createShaderModule({ code: "fn no_entry_point() {}" });
        };
      };
    });
    await use(page);
  },
});

const failed = (reason) => expect.stringMatching(new RegExp(`^device: the device failed: .*${reason}`, "is"));

test("a kernel that doesn't compile fails every read of its result, and of results made from that", async ({
  page,
}) => {
  const seen = await page.evaluate(async () => {
    const input = gpu.upload(host);
    spoilNextShader();
    const { output, indices } = gpu.run(pooling.Job.forward({ ...op, indices: "plane" }, input), { input });
    const further = gpu.run(pooling.Job.forward(op, output), { input: output }).output;
    const reads = [
      await outcome(output),
      await outcome(output),
      await failure(() => indices.read()),
      await outcome(further),
    ];
    const again = gpu.run(pooling.Job.forward({ ...op, indices: "plane" }, input), { input }).output;
    return [...reads, await outcome(input), await outcome(again), announced.length > 0];
  });
  expect(seen).toEqual([...Array(4).fill(failed("entry")), "1,9,2,4", "9,4", true]);
});

test("so does one that is recorded into the page's own encoder, and prepareAsync rejects", async ({ page }) => {
  const seen = await page.evaluate(async () => {
    const [input, output] = [gpu.upload(host), gpu.createTensor(job.output)];
    spoilNextShader();
    const encoder = gpu.device.createCommandEncoder();
    gpu.prepare(job).bind({ input, output }).record(encoder);
    gpu.device.queue.submit([encoder.finish()]);
    const recorded = await outcome(output);
    spoilNextShader();
    return [recorded, await failure(() => gpu.prepareAsync(job))];
  });
  expect(seen).toEqual([failed("entry"), failed("entry")]);
});

test("a buffer or a texture that is destroyed, or is another device's, fails the read", async ({ page }) => {
  const seen = await page.evaluate(async () => {
    const other = new pooling.GpuPooler(await newDevice());
    const square = { format: "r32float", width: 2, height: 2 };
    const [buffer, texture] = [gpu.upload(host).buffer, gpu.createTexture(square)];
    buffer.destroy();
    texture.destroy();
    const onTexture = pooling.Job.fromTexture(op, square);
    const runs = [
      [job, buffer],
      [onTexture, texture],
      [job, other.upload(host).buffer],
      [onTexture, other.createTexture(square)],
    ];
    return Promise.all(runs.map(([job, input]) => outcome(gpu.run(job, { input }).output)));
  });
  expect(seen).toEqual([failed("destroyed"), failed("destroyed"), failed("device"), failed("device")]);
});

test("writing the same elements again mends a failure, and writing others doesn't", async ({ page }) => {
  const seen = await page.evaluate(async () => {
    const [good, bad] = [gpu.upload(host), gpu.upload(host).buffer];
    bad.destroy();
    const whole = gpu.createTensor({ dtype: "f32", shape: [1, 2, 2] });
    const into = (channel, input) => {
      const output = whole.slice(1, channel, channel + 1);
      gpu.prepare(job.withOutput(output)).bind({ input, output }).submit();
      return outcome(whole);
    };
    const seen = [await into(0, bad), await into(1, good), await into(0, good), await into(1, bad)];
    whole.write(new Float32Array(4));
    return [...seen, await outcome(whole)];
  });
  expect(seen).toEqual([failed("destroyed"), failed("destroyed"), "9,4,9,4", failed("destroyed"), "0,0,0,0"]);
});

test("finish() reports a failure whose result is never read, once, and a lost device", async ({ page }) => {
  const seen = await page.evaluate(async () => {
    const [input, output] = [gpu.upload(host), gpu.createTensor(job.output).buffer];
    const bound = gpu.prepare(job).bind({ input, output });
    bound.submit();
    const seen = [await failure(() => gpu.finish())];
    output.destroy();
    bound.submit();
    seen.push(await failure(() => gpu.finish()), await failure(() => gpu.finish()), announced.length);
    gpu.device.destroy();
    return [...seen, await failure(() => gpu.finish())];
  });
  expect(seen).toEqual(["no error", failed("destroyed"), "no error", 1, failed("")]);
});

test("a tensor whose layout contradicts the descriptor's is refused, and one that agrees is pooled", async ({
  page,
}) => {
  const seen = await page.evaluate(async () => {
    const [last, cpu] = [
      { ...host, shape: [1, 2, 2], layout: "channelsLast" },
      await pooling.createPooler({ backend: "cpu" }),
    ];
    const plainJob = pooling.Job.forward(op, { dtype: "f32", shape: last.shape });
    const mistakes = [
      () => pooler.run(op, last),
      () => cpu.run(op, { ...last, layout: "NHWC" }),
      () => cpu.run({ ...op, layout: "channelsLast" }, { ...last, layout: "channelsFirst" }),
      () => cpu.backward(op, { ...last, data: new Float32Array(2), shape: [1, 2, 1] }, { input: host }),
      () => pooling.Job.forward(op, gpu.upload(last)),
      () => gpu.run(plainJob, { input: gpu.upload(last) }),
    ];
    const agreed = [
      await pooler.run({ ...op, layout: "channelsLast" }, last),
      await cpu.run(op, { ...host, layout: "mine" }),
    ];
    return [await Promise.all(mistakes.map(failure)), agreed.map(({ data }) => `${data}`)];
  });
  expect(seen).toEqual([
    Array(6).fill(expect.stringMatching(/^tensor: invalid layout: the tensor's is/)),
    ["2,9", "9,4"],
  ]);
});

test("a device that is given is used, and outlives its pooler", async ({ page }) => {
  const seen = await page.evaluate(async () => {
    const device = await newDevice();
    const first = await pooling.createPooler({ device });
    const input = first.gpu.upload(host);
    first.dispose();
    const second = await pooling.createPooler({ device, backend: "gpu" });
    return [
      first.backend,
      second.gpu.device === device,
      await outcome(second.gpu.run(job, { input: input.buffer }).output),
      (await pooling.createPooler({ device, backend: "cpu" })).backend,
      await failure(() => pooling.createPooler({ device: device.queue })),
    ];
  });
  expect(seen).toEqual(["gpu", true, "9,4", "cpu", "argument: the device is not a GPUDevice"]);
});

test("lost resolves when the device goes, but not when the pooler is disposed of", async ({ page }) => {
  const seen = await page.evaluate(async () => {
    const disposed = await pooling.createPooler({ backend: "gpu" });
    disposed.dispose();
    await disposed.gpu.device.lost;
    gpu.device.destroy();
    const { code, message } = await pooler.lost;
    return [code, message, await Promise.race([disposed.lost, "pending"])];
  });
  expect(seen).toEqual(["device", expect.stringContaining("the device was lost"), "pending"]);
});

test("a job whose input and output share a buffer recovers, and a broken one fails every finish()", async ({
  page,
}) => {
  const seen = await page.evaluate(async () => {
    const arena = gpu.upload({ data: new Float32Array([1, 9, 2, 4, 0, 0]), shape: [1, 1, 6] });
    const bind = () => gpu.prepare(job).bind({ input: arena.buffer, output: { buffer: arena.buffer, byteOffset: 16 } });
    gpu.device.createBindGroup = (descriptor) => {
      delete gpu.device.createBindGroup;
      return gpu.device.createBindGroup({ ...descriptor, entries: [] });
    };
    const [broken, seen] = [bind(), []];
    for (let frame = 0; frame < 2; frame++) {
      const encoder = gpu.device.createCommandEncoder();
      broken.record(encoder);
      gpu.device.queue.submit([encoder.finish()]);
      seen.push(await failure(() => gpu.finish()));
    }
    seen.push(await outcome(arena));
    bind().submit();
    return [...seen, await outcome(arena)];
  });
  expect(seen).toEqual([...Array(3).fill(failed("entries")), "1,9,2,4,9,4"]);
});

test("a descriptor in place of a job, a made-up region and missing bindings are each named", async ({ page }) => {
  const seen = await page.evaluate(async () => {
    const [op, cpu] = [{ reduce: "max", window: 2 }, await pooling.createPooler({ backend: "cpu" })];
    const calls = [
      () => gpu.prepare(op),
      () => gpu.run(op, {}),
      () => cpu.kernels(null),
      () => pooling.createProgram(op),
      () => cpu.runRegion({ input: [], output: [] }, { data: new Uint8Array(2), shape: [1, 1, 2] }),
      () => gpu.run(job),
      () => gpu.prepare(job).bind(),
    ];
    return Promise.all(calls.map(failure));
  });
  expect(seen).toEqual([
    ...Array(4).fill(expect.stringMatching(/^argument: .*takes a Job/)),
    expect.stringMatching(/^argument: .*job.region/),
    ...Array(2).fill(expect.stringMatching(/^binding: /)),
  ]);
});

test("a circular descriptor, a missing encoder and a missing texture are each named", async ({ page }) => {
  const seen = await page.evaluate(async () => {
    const circular = { ...op };
    circular.window = circular;
    const bound = gpu.prepare(job).bind({ input: gpu.upload(host), output: gpu.createTensor(job.output) });
    const view = gpu.createTexture({ format: "r32float", width: 4, height: 4 }, 3).createView();
    const calls = [
      () => pooler.run(circular, host),
      () => bound.record(),
      () => bound.record(gpu.device),
      () => gpu.generateMipmaps(),
      () => gpu.generateMipmaps(view),
      () => pooling.createPooler(null),
    ];
    return Promise.all(calls.map(failure));
  });
  expect(seen).toEqual([
    expect.stringMatching(/^argument: .*circular/),
    ...Array(2).fill(expect.stringMatching(/^argument: .*takes a GPUCommandEncoder/)),
    ...Array(2).fill(expect.stringMatching(/^argument: .*takes a GPUTexture/)),
    "no error",
  ]);
});
