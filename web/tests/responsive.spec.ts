// Slow work happens where it can't hold up a page's frames.

import { expect } from "@playwright/test";
import { test } from "./support.js";

test("host calls and prepareAsync compile each kernel once, and never synchronously", async ({ plain }) => {
  const seen = await plain.evaluate(async () => {
    const pooler = await pooling.createPooler({ backend: "gpu" });
    const { gpu } = pooler;
    gpu.device.createComputePipeline = undefined;
    const host = { data: new Float32Array([1, 9, 2, 4]), shape: [1, 1, 4] };
    const run = () => pooler.run({ reduce: "max", window: 2 }, host);
    const job = pooling.Job.forward({ reduce: "min", window: 2 }, host);
    const [first, , prepared] = await Promise.all([run(), run(), gpu.prepareAsync(job), gpu.prepareAsync(job)]);
    const output = gpu.createTensor(job.output);
    prepared.bind({ input: gpu.upload(host), output }).submit();
    return [`${first.data}`, `${(await output.read()).data}`, gpu.cacheStats];
  });
  expect(seen).toEqual(["9,4", "1,2", { hits: 2, misses: 2, pipelines: 2 }]);
});

/** Runs in the page: overlapping large calls of every kind, whose arrays change and whose pooler goes at once. */
async function largeCalls() {
  const [cpu, reference] = [
    await pooling.createPooler({ backend: "cpu" }),
    await pooling.createPooler({ backend: "reference" }),
  ];
  const op = { reduce: "max", window: 2, indices: "plane" };
  const noise = () => ({ data: Float32Array.from({ length: 40_000 }, (_, n) => Math.sin(n)), shape: [1, 1, 200, 200] });
  const pooled = await reference.run(op, noise());
  const calls = (pooler, input) =>
    [
      pooler.run(op, input),
      pooler.run({ ...op, window: 0 }, input),
      pooler.backward(op, pooled, { input }),
      pooler.unpool(op, pooled, pooled.indices, input.shape),
    ].map((call) =>
      call.then(
        ({ data, indices }) => `${data} ${indices}`,
        ({ name, code }) => `${name} ${code}`,
      ),
    );
  const input = noise();
  const running = calls(cpu, input);
  input.data.fill(0);
  cpu.dispose();
  const [got, want] = [await Promise.all(running), await Promise.all(calls(reference, noise()))];
  return [got[1], got.map((text, at) => text === want[at])];
}

const RIGHT = ["PoolingError descriptor", [true, true, true, true]];

test("large calls on the CPU go to a worker, which ends when it is idle", async ({ plain }) => {
  await plain.clock.install();
  await plain.evaluate(() => {
    const { postMessage } = Worker.prototype;
    window.orders = 0;
    Worker.prototype.postMessage = function (message, transfer) {
      orders += "request" in message;
      postMessage.call(this, message, transfer);
    };
  });
  expect(await plain.evaluate(largeCalls)).toEqual(RIGHT);
  // The light module hands back the backward pass and the unpooling, which are then sent to the whole one.
  expect(await plain.evaluate(() => orders)).toBe(4 + 2);
  await expect.poll(() => plain.workers().length).toBe(1);
  await plain.clock.fastForward(10_000);
  await expect.poll(() => plain.workers().length).toBe(0);
  expect(await plain.evaluate(largeCalls)).toEqual(RIGHT);
});

test("calls that reuse the last one's memory each get their own data", async ({ plain }) => {
  const seen = await plain.evaluate(async () => {
    const pooler = await pooling.createPooler({ backend: "cpu" });
    const most = async (value, length = 40_000) =>
      (
        await pooler.run(
          { reduce: "max", window: "global" },
          { data: new Uint8Array(length).fill(value), shape: [1, 1, length] },
        )
      ).data[0];
    return [await most(9), ...(await Promise.all([most(8), most(7)])), await most(6, 30_000), await most(5)];
  });
  expect(seen).toEqual([9, 8, 7, 6, 5]);
});

test("they run on the page's own thread if its security policy forbids workers", async ({ plain }) => {
  await plain.evaluate(() => {
    const policy = { httpEquiv: "Content-Security-Policy", content: "worker-src 'none'" };
    document.head.append(Object.assign(document.createElement("meta"), policy));
  });
  expect(await plain.evaluate(largeCalls)).toEqual(RIGHT);
  expect(plain.workers()).toEqual([]);
});
