// Runs one contender in the page. Each gives its median milliseconds, and posts its result to /output.

import type * as Pooling from "../../web/src/index.js";

interface Request {
  /** This library's descriptor, with a list for each axis. */
  op: Pooling.Pool;
  shape: number[];
  /** The name of a TensorFlow.js function and its arguments after the tensor, or a model's address. */
  call: [string, ...unknown[]];
}

// As much of the peers as is used here. They come from script tags.
interface TfTensor {
  data(): Promise<Float32Array<ArrayBuffer>>;
}
declare const tf: {
  setBackend(name: string): Promise<boolean>;
  env(): { set(flag: string, value: unknown): void };
  backend(): { endComputePassEncoder(): void; submitQueue(): void; device: GPUDevice; uploadToGPU(id: unknown): void };
  tensor(data: Float32Array, shape: number[]): TfTensor & { dataId: unknown };
  dispose(held: unknown): void;
} & Record<string, (...values: unknown[]) => TfTensor & { result?: TfTensor }>;
declare const ort: {
  env: { webgpu: { device: Promise<GPUDevice> } };
  Tensor: { fromGpuBuffer(buffer: GPUBuffer, options: { dataType: "float32"; dims: number[] }): OrtTensor };
  InferenceSession: { create(url: string, options: object): Promise<OrtSession> };
};
interface OrtTensor {
  getData(): Promise<Float32Array<ArrayBuffer>>;
  dispose(): void;
}
interface OrtSession {
  run(feed: Record<string, OrtTensor>): Promise<Record<string, OrtTensor>>;
}

const PACKAGE = "/dist/index.js";
/** Compiling is a small part of a run as long as this, which isn't repeated. */
const SLOW_MS = 30_000;

async function input(): Promise<Float32Array<ArrayBuffer>> {
  return new Float32Array(await (await fetch("/input")).arrayBuffer());
}

async function post(values: ArrayBufferView | undefined): Promise<void> {
  await fetch("/output", { method: "POST", body: values as ArrayBufferView<ArrayBuffer> });
}

async function timeMs(run: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await run();
  return performance.now() - start;
}

async function medianMs(run: () => Promise<unknown>): Promise<number> {
  const first = await timeMs(run);
  if (first > SLOW_MS) return first;
  const times = [await timeMs(run)];
  while (times.reduce((sum, ms) => sum + ms) < 600 && times.length < 30) times.push(await timeMs(run));
  return times.sort((a, b) => a - b)[times.length >> 1] ?? Number.NaN;
}

export async function ours({ op, shape }: Request): Promise<number> {
  const { createPooler, Job }: typeof Pooling = await import(PACKAGE);
  const { gpu } = await createPooler({ backend: "gpu" });
  if (!gpu) throw new Error("there is no GPU back end");
  const tensor = gpu.upload({ data: await input(), shape });
  const job = Job.forward(op, tensor);
  const output = gpu.createTensor(job.output);
  const indices = op.indices && { indices: gpu.createIndices(job.output.shape) };
  const bound = gpu.prepare(job).bind({ input: tensor, output, ...indices });
  const ms = await medianMs(() => {
    bound.submit();
    return gpu.device.queue.onSubmittedWorkDone();
  });
  await post((await output.read()).data);
  return ms;
}

export async function tfjs({ shape, call: [name, ...values] }: Request): Promise<number> {
  await tf.setBackend("webgpu");
  tf.env().set("WEBGPU_CPU_FORWARD", false);
  const tensor = tf.tensor(await input(), shape);
  const backend = tf.backend();
  backend.uploadToGPU(tensor.dataId);
  const pool = () => tf[name]?.(tensor, ...values);
  let pooled: ReturnType<typeof pool>;
  const ms = await medianMs(async () => {
    tf.dispose(pooled);
    pooled = pool();
    backend.endComputePassEncoder();
    backend.submitQueue();
    await backend.device.queue.onSubmittedWorkDone();
  });
  await post(await (pooled?.result ?? pooled)?.data());
  return ms;
}

export async function onnx({ op, shape, call: [url] }: Request): Promise<number> {
  const preferredLayout = op.layout === "channelsLast" ? "NHWC" : "NCHW";
  const session = await ort.InferenceSession.create(url, {
    executionProviders: [{ name: "webgpu", preferredLayout }],
    graphOptimizationLevel: "disabled",
    preferredOutputLocation: "gpu-buffer",
    extra: { session: { disable_cpu_ep_fallback: "1" } },
  });
  const [device, values] = await Promise.all([ort.env.webgpu.device, input()]);
  const usage = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST;
  const buffer = device.createBuffer({ size: values.byteLength, usage });
  device.queue.writeBuffer(buffer, 0, values);
  const x = ort.Tensor.fromGpuBuffer(buffer, { dataType: "float32", dims: shape });
  let pooled: OrtTensor | undefined;
  const ms = await medianMs(async () => {
    pooled?.dispose();
    pooled = (await session.run({ x })).y0;
    await device.queue.onSubmittedWorkDone();
  });
  await post(await pooled?.getData());
  return ms;
}
