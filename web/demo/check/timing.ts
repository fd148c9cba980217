// Times a job beside a copy of its bytes, a plain kernel and the CPU back end. Each result is checked first.

import { Job } from "wgpu-pooling";
import { expectClose, noise } from "./elements.js";
import { copy, type Plain, type Recorder, threadAnOutput } from "./rivals.js";
import { compiled, type Step } from "./steps.js";

export const CONTENDERS = ["wgpu-pooling", "a thread an output", "a copy", "the CPU"] as const;

export interface Timing {
  readonly name: string;
  readonly milliseconds: Record<(typeof CONTENDERS)[number], number>;
}

/** A submission is made to last at least this long, so that the wait for it hardly counts. */
const BATCH_MILLISECONDS = 60;
const MOST_REPEATS = 2048;
const ENOUGH_MILLISECONDS = 500;

/** The best of a few rounds, in milliseconds for each repeat. */
async function best(round: (repeats: number) => Promise<unknown>, mostRepeats: number): Promise<number> {
  const deadline = performance.now() + ENOUGH_MILLISECONDS;
  let [least, repeats] = [Number.POSITIVE_INFINITY, 1];
  do {
    const start = performance.now();
    await round(repeats);
    const took = performance.now() - start;
    least = Math.min(least, took / repeats);
    if (took < BATCH_MILLISECONDS) repeats = Math.min(repeats * 4, mostRepeats);
  } while (performance.now() < deadline);
  return least;
}

function submit(device: GPUDevice, record: Recorder, repeats: number): Promise<unknown> {
  const encoder = device.createCommandEncoder();
  const pass = encoder.beginComputePass();
  for (let repeat = 0; repeat < repeats; repeat++) record(pass);
  pass.end();
  device.queue.submit([encoder.finish()]);
  return device.queue.onSubmittedWorkDone();
}

function time(title: string, op: Plain, shape: number[], report: (timing: Timing) => void): Step {
  const name = `${title}: ${op.window}×${op.window} ${op.reduce}, stride ${op.stride}, f32 [${shape.join(", ")}]`;
  return {
    group: "timed jobs",
    name,
    async run({ pooler, cpu, note, hold }) {
      const [{ gpu }, host] = [pooler, noise("f32", shape)];
      const [{ device }, job, want] = [gpu, Job.forward(op, host), await cpu.run(op, host)];
      note(pooler.kernels(job));
      const input = hold(gpu.upload(host));
      const output = hold(gpu.createTensor(job.output));
      const rivals = hold(gpu.createTensor(job.output));
      const copied = hold(gpu.createTensor({ dtype: "f32", shape: [(host.data.length + want.data.length) >> 1] }));
      const bound = hold((await compiled(gpu.prepareAsync(job))).bind({ input, output }));
      const onGpu = async (record: Recorder, result?: typeof output): Promise<number> => {
        await submit(device, record, 1);
        if (result) expectClose(await result.read(), want, { abs: 0, rel: 2e-5 });
        return best((repeats) => submit(device, record, repeats), MOST_REPEATS);
      };
      const ours = await onGpu((pass) => bound.record(pass), output);
      note(["the plain kernels"]);
      const milliseconds = {
        "wgpu-pooling": ours,
        "a thread an output": await onGpu(await threadAnOutput(device, op, input, rivals), rivals),
        "a copy": await onGpu(await copy(device, input.buffer, copied.buffer)),
        "the CPU": await best(() => cpu.run(op, host), 1),
      };
      // A lost device answers at once, which is no time to report.
      await gpu.finish();
      report({ name, milliseconds });
    },
  };
}

/** A software driver would take minutes over the large jobs, so it gets smaller ones. */
export function timingSteps(isSoftware: boolean, report: (timing: Timing) => void): Step[] {
  const [stem, dilation] = [
    { reduce: "max", window: 3, stride: 2, padding: 1 },
    { reduce: "max", window: 13, stride: 1, padding: 6 },
  ] as const;
  const times = isSoftware ? 1 : 4;
  return [
    time("One feature map", stem, [1, 64, 112, 112], report),
    time("One mask", dilation, [1, 1, 512, 512], report),
    time("One frame", { reduce: "avg", window: 2, stride: 2, padding: 0 }, [1, 1, 1080, 1920], report),
    time("A batch of maps", stem, [4 * times, 64, 112, 112], report),
    time("Large frames", dilation, [1, times, 1080, 1920], report),
  ];
}
