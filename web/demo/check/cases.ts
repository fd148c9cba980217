// A spread of the conformance cases, whose answers were recorded from PyTorch, ONNX Runtime and SciPy.

import { Job, type Pool, type Tensor } from "wgpu-pooling";
import { expectClose, expectIndices, fromBytes, type GpuType, type Tolerance } from "./elements.js";
import { compiled, type Step } from "./steps.js";

type Stored = Omit<Tensor, "data" | "dtype"> & { readonly dtype: GpuType; readonly data: string };

interface Case extends Partial<Record<"gradient" | "indices" | "weights", Stored>> {
  readonly name: string;
  readonly call: "pool" | "backward" | "unpool";
  readonly op: Pool;
  readonly input: Stored;
  readonly output: Stored;
  readonly tolerance: Tolerance;
  readonly error?: string;
}

const FILES = import.meta.glob<string>("../../../tests/cases/*.jsonl", {
  query: "?raw",
  import: "default",
  eager: true,
});

function decode(stored: Stored): Tensor {
  const bytes = Uint8Array.from(atob(stored.data), (letter) => letter.charCodeAt(0));
  return { ...stored, ...fromBytes(stored.dtype, stored.shape, bytes.buffer) };
}

function check({ name, call, op, tolerance, ...stored }: Case): Step {
  return {
    group: "conformance cases",
    name,
    async run({ pooler, note }) {
      const [want, indices] = [decode(stored.output), stored.indices && (decode(stored.indices).data as Uint32Array)];
      const input = { ...decode(stored.input), weights: stored.weights && decode(stored.weights) };
      const gradient = decode(stored.gradient ?? stored.output);
      const job = {
        pool: () => Job.forward(op, input),
        backward: () => Job.backward(op, input, gradient),
        unpool: () => Job.unpool(op, input, want.shape),
      }[call]();
      note(pooler.kernels(job));
      await compiled(pooler.gpu.prepareAsync(job));
      const got = await {
        pool: () => pooler.run(op, input),
        backward: () => pooler.backward(op, gradient, { input }),
        unpool: () => pooler.unpool(op, input, indices as Uint32Array, want.shape),
      }[call]();
      expectClose(got, want, tolerance);
      if (call === "pool" && indices) expectIndices((got as { indices?: Uint32Array }).indices, indices);
    },
  };
}

/** The first case of each call with each type, and with each reduction. */
export function caseSteps(): Step[] {
  const lines = Object.values(FILES).flatMap((text) => text.split("\n").filter((line) => line.trim() !== ""));
  const seen = new Set<string>();
  const isNew = ({ call, input, op }: Case): boolean => {
    const before = seen.size;
    seen.add(`${call} ${input.dtype}`).add(`${call} ${JSON.stringify(op.reduce)}`);
    return seen.size > before;
  };
  const cases = lines.map((line) => JSON.parse(line) as Case).filter(({ error }) => !error);
  return cases.filter(isNew).map(check);
}
