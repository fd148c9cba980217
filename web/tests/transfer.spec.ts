// What a host call does on the device: its errors, its buffers and its submissions.

import { expect } from "@playwright/test";
import { test as base } from "./support.js";

const test = base.extend({
  watched: async ({ plain }, use) => {
    await plain.evaluate(async () => {
      window.pooler = await pooling.createPooler({ backend: "gpu" });
      window.device = pooler.gpu.device;
      window.run = async () => {
        const input = { data: new Float32Array([1, 9, 2, 4]), shape: [1, 1, 4] };
        return [...(await pooler.run({ reduce: "max", window: 2 }, input)).data];
      };
      /** Changes the descriptor that the device's next call of this method gets. */
      window.spoil = (name, change) => {
        device[name] = (descriptor) => {
          delete device[name];
          return device[name](change(descriptor));
        };
      };
      window.live = new Set();
      /** How many buffers are left once those that were kept for the next call have gone. */
      window.left = () => new Promise((resolve) => setTimeout(() => resolve(live.size), 1100));
      const [{ createBuffer }, { destroy }] = [GPUDevice.prototype, GPUBuffer.prototype];
      GPUDevice.prototype.createBuffer = function (descriptor) {
        const buffer = createBuffer.call(this, descriptor);
        live.add(buffer);
        return buffer;
      };
      GPUBuffer.prototype.destroy = function () {
        live.delete(this);
        destroy.call(this);
      };
    });
    await use(plain);
  },
});

test("a kernel that doesn't compile fails each call that uses it, and is compiled again", async ({ watched }) => {
  const seen = await watched.evaluate(async () => {
    // It is valid WGSL, so that the browser has nothing to say in the console.
    spoil("createShaderModule", () => ({ code: "fn no_entry_point() {}" }));
    const messages = await Promise.all([failure(run), failure(run)]);
    return [...messages, live.size, await run()];
  });
  const failed = expect.stringMatching(/^device: the device failed: ./);
  expect(seen).toEqual([failed, failed, 0, [9, 4]]);
});

test("a buffer that WebGPU refuses fails its own call, and not one that overlaps it", async ({ watched }) => {
  const seen = await watched.evaluate(async () => {
    spoil("createBuffer", (descriptor) => ({ ...descriptor, size: device.limits.maxBufferSize + 4 }));
    return [...(await Promise.all([failure(run), run()])), await left()];
  });
  expect(seen).toEqual([expect.stringMatching(/^device: the device failed: .*size/), [9, 4], 0]);
});

test("an exception from WebGPU is a device error, and leaves no error scope open", async ({ watched }) => {
  const seen = await watched.evaluate(async () => {
    spoil("createBindGroup", () => ({}));
    const message = await failure(run);
    return [message, await device.popErrorScope().catch(({ name }) => name), await run(), await left()];
  });
  expect(seen).toEqual([expect.stringMatching(/^device: .*createBindGroup/), "OperationError", [9, 4], 0]);
});

test("a call whose pooler is disposed of meanwhile fails, and frees its buffers", async ({ watched }) => {
  const seen = await watched.evaluate(async () => {
    const running = failure(run);
    const held = live.size;
    pooler.dispose();
    return [held > 0, await running, live.size];
  });
  expect(seen).toEqual([true, expect.stringMatching(/^device: /), 0]);
});

test("a repeated call creates no buffer, and its buffers go when no call wants them", async ({ watched }) => {
  const seen = await watched.evaluate(async () => {
    await run();
    const first = [...live];
    const input = { data: new Float32Array([3, 2, 0, 7]), shape: [1, 1, 4] };
    const { data } = await pooler.run({ reduce: "max", window: 2 }, input);
    const areSame = live.size === first.length && first.every((buffer) => live.has(buffer));
    const idle = await left();
    await run();
    pooler.dispose();
    return [[...data], first.length > 0 && areSame, idle, live.size];
  });
  expect(seen).toEqual([[3, 7], true, 0, 0]);
});

test("host calls and tensors on the GPU share their pipelines", async ({ watched }) => {
  const [first, second] = await watched.evaluate(async () => {
    await run();
    const first = pooler.gpu.cacheStats;
    pooler.gpu.prepare(pooling.Job.forward({ reduce: "max", window: 2 }, { dtype: "f32", shape: [1, 1, 4] }));
    return [first, pooler.gpu.cacheStats];
  });
  expect(first.misses).toBeGreaterThan(0);
  expect(second).toEqual({ ...first, hits: first.hits + first.misses });
});

test("a call with no elements gives an empty result", async ({ watched }) => {
  const seen = await watched.evaluate(async () => {
    const op = { reduce: "max", window: 2, indices: "plane" };
    const { shape, data, indices } = await pooler.run(op, { data: new Float32Array(), shape: [0, 3, 4] });
    return [shape, data.length, indices.length];
  });
  expect(seen).toEqual([[0, 3, 2], 0, 0]);
});

test("a long call is submitted in batches that each cost at most 1", async ({ watched }) => {
  const { costs, batches, wrong, left } = await watched.evaluate(async () => {
    // A very long window makes a great many loads from a small input.
    const op = { reduce: "sum", window: 40_000, stride: 1 };
    let [input, costs] = [undefined, []];
    for (let length = 100_000; costs.length < 2; length += 50_000) {
      input = { data: Float32Array.from({ length }, (_, at) => at % 2), shape: [1, 1, length] };
      const { dispatches } = pooling.createProgram(pooling.Job.forward(op, input), pooler.gpu.target);
      costs = dispatches.map(({ cost }) => cost);
    }

    const batches = [];
    let recorded = 0;
    const [{ dispatchWorkgroups }, { submit }] = [GPUComputePassEncoder.prototype, GPUQueue.prototype];
    GPUComputePassEncoder.prototype.dispatchWorkgroups = function (x, y, z) {
      recorded += 1;
      dispatchWorkgroups.call(this, x, y, z);
    };
    GPUQueue.prototype.submit = function (commands) {
      batches.push(recorded);
      recorded = 0;
      submit.call(this, commands);
    };
    const { data } = await pooler.run(op, input);
    return { costs, batches, wrong: data.findIndex((value) => value !== op.window / 2), left: await window.left() };
  });
  expect(Math.max(...costs)).toBeLessThanOrEqual(1);
  expect(costs[0] + costs[1]).toBeGreaterThan(1);
  expect([batches, wrong, left]).toEqual([[1, 1], -1, 0]);
});
