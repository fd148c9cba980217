import { expect } from "@playwright/test";
import { slow, test } from "./support.js";

/** Counts the bytes of GPU buffers that haven't been destroyed, and finds the modules' exports. */
function watchMemory() {
  const watched = { live: 0, peak: 0, modules: [] };
  window.watched = watched;
  const { createBuffer } = GPUDevice.prototype;
  const { destroy } = GPUBuffer.prototype;
  const alive = new WeakSet();
  GPUDevice.prototype.createBuffer = function (descriptor) {
    const buffer = createBuffer.call(this, descriptor);
    if (descriptor.usage & GPUBufferUsage.UNIFORM) return buffer;
    alive.add(buffer);
    watched.live += buffer.size;
    watched.peak = Math.max(watched.peak, watched.live);
    return buffer;
  };
  GPUBuffer.prototype.destroy = function () {
    if (alive.delete(this)) watched.live -= this.size;
    destroy.call(this);
  };
  for (const name of ["instantiate", "instantiateStreaming"]) {
    const original = WebAssembly[name];
    WebAssembly[name] = async (...values) => {
      const made = await original(...values);
      watched.modules.push((made.instance ?? made).exports);
      return made;
    };
  }
}

test.beforeEach(({ page }) => page.addInitScript(watchMemory));

test("a tensor over the budget goes through in slabs, with the same values and indices", async ({ page }) => {
  await page.goto("/plain");
  const seen = await page.evaluate(async () => {
    const gpu = await pooling.createPooler({ backend: "gpu", memoryBudget: 100_000 });
    const cpu = await pooling.createPooler({ backend: "cpu" });
    const input = { data: Float32Array.from({ length: 40_000 }, (_, n) => Math.sin(n)), shape: [1, 1, 200, 200] };
    const same = [];
    for (const window of [2, "global"]) {
      const op = { reduce: "max", window, indices: "plane" };
      const [got, want] = [await gpu.run(op, input), await cpu.run(op, input)];
      same.push(`${got.data} ${got.indices}` === `${want.data} ${want.indices}`);
    }
    return { same, peak: watched.peak, bad: await failure(() => pooling.createPooler({ memoryBudget: -1 })) };
  });
  expect(seen.same).toEqual([true, true]);
  expect(seen.peak).toBeGreaterThan(10_000);
  expect(seen.peak).toBeLessThanOrEqual(100_000);
  expect(seen.bad).toContain("memoryBudget");
});

test("backward and unpool go through in slabs too, and a budget that nothing fits is an error", async ({ page }) => {
  await page.goto("/plain");
  const seen = await page.evaluate(async () => {
    const op = { reduce: "max", window: 2, indices: "plane" };
    const input = { data: Float32Array.from({ length: 8192 }, (_, n) => Math.sin(n)), shape: [1, 2, 64, 64] };
    const cpu = await pooling.createPooler({ backend: "cpu" });
    const pooled = await cpu.run(op, input);
    const back = async (pooler) => {
      const results = [await pooler.backward(op, pooled, { input })];
      results.push(await pooler.unpool(op, pooled, pooled.indices, input.shape));
      return results.map(({ data }) => `${data}`);
    };
    const within = (memoryBudget) => pooling.createPooler({ backend: "gpu", memoryBudget });
    const [got, want] = [await back(await within(30_000)), await back(cpu)];
    const none = await failure(async () => (await within(8)).run(op, input));
    await new Promise((resolve) => setTimeout(resolve, 1100));
    return { got, want, none, peak: watched.peak, live: watched.live };
  });
  expect(seen.got).toEqual(seen.want);
  expect(seen.peak).toBeGreaterThan(3000);
  expect(seen.peak).toBeLessThanOrEqual(30_000);
  expect(seen.live).toBe(0);
  expect(seen.none).toMatch(/^limit: .*over the limit of 8$/);
});

test("a view that is over the device's limits goes through in slabs", async ({ page }) => {
  await page.goto("/plain");
  const seen = await page.evaluate(async () => {
    for (const name of ["maxBufferSize", "maxStorageBufferBindingSize"]) {
      Object.defineProperty(GPUSupportedLimits.prototype, name, { value: 16_384 });
    }
    const whole = { data: Float32Array.from({ length: 3 * 4096 }, (_, n) => Math.sin(n)), shape: [1, 3, 64, 64] };
    const [gpu, cpu] = [await pooling.createPooler({ backend: "gpu" }), await pooling.createPooler({ backend: "cpu" })];
    const [op, input] = [{ reduce: "max", window: 2 }, pooling.slice(whole, 3, 8, 56)];
    const [got, want] = [await gpu.run(op, input), await cpu.run(op, input)];
    const atOnce = await failure(() => gpu.gpu.check(pooling.Job.forward(op, input)));
    return { got: [...got.data], want: [...want.data], atOnce };
  });
  expect(seen.atOnce).toMatch(/^limit: /);
  expect(seen.got).toEqual(seen.want);
});

test("a region of the output is made from just the input that it names", async ({ page }) => {
  await page.goto("/plain");
  const seen = await page.evaluate(async () => {
    const pooler = await pooling.createPooler();
    const op = { reduce: "max", window: 3, stride: 2, padding: 1, indices: "plane" };
    const job = pooling.Job.forward(op, { dtype: "u8", shape: [1, 1, 1_000_000] });
    const region = job.region([
      [0, 1],
      [0, 1],
      [500, 502],
    ]);
    const { data, indices } = await pooler.runRegion(region, {
      data: new Uint8Array([1, 7, 2, 3, 9]),
      shape: [1, 1, 5],
    });
    return [region.input[2], [...data], [...indices]];
  });
  expect(seen).toEqual([
    [999, 1004],
    [7, 9],
    [1000, 1003],
  ]);
});

slow(test)("ten thousand changing calls hold on to nothing", async ({ page }) => {
  await page.goto("/plain");
  const seen = await page.evaluate(async () => {
    const pooler = await pooling.createPooler({ backend: "gpu" });
    const call = (n) => {
      const shape = [1 + (n % 3), 1 + (n % 5), 40 + (n % 37)];
      const op = { reduce: n % 2 ? "max" : "avg", window: { adaptive: 11 + (n % 7) }, clamp: [n % 5, null] };
      return pooler.run(op, { data: new Float32Array(shape[0] * shape[1] * shape[2]).fill(7), shape });
    };
    /** The memory's size depends on how gaps happen to fall, so this takes off all that can still be allocated. */
    const bytesInUse = () => {
      const [{ memory, __wbindgen_malloc: allocate, __wbindgen_free: free }] = watched.modules;
      const [size, blocks] = [memory.buffer.byteLength, []];
      // With its header, each takes 32 bytes.
      while (memory.buffer.byteLength === size) blocks.push(allocate(28, 1));
      for (const block of blocks) free(block, 28, 1);
      return size - 32 * blocks.length;
    };
    const calls = async (count) => {
      let wrong = 0;
      for (let first = 0; first < count; first += 50) {
        const results = await Promise.all(Array.from({ length: 50 }, (_, n) => call(first + n)));
        wrong += results.filter(({ data }) => Math.abs(data[0] - 7) > 1e-4).length;
      }
      await new Promise((resolve) => setTimeout(resolve, 1100));
      return { wrong, live: watched.live, heap: bytesInUse() };
    };
    return [await calls(1000), await calls(10_000)];
  });
  expect(seen[1]).toMatchObject({ wrong: 0, live: 0 });
  expect(seen[1].heap).toBeLessThanOrEqual(seen[0].heap + 4096);
});
