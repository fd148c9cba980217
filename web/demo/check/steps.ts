// Runs the steps in turn. One that fails is named, and the rest go on, on a new device if the old one was lost.

import { createPooler, type Pooler, type PoolerWithGpu, PoolingError } from "wgpu-pooling";
import { WrongResult } from "./elements.js";

/** What a step is given. */
export interface Bench {
  readonly pooler: PoolerWithGpu;
  readonly cpu: Pooler;
  /** Says which kernels are being tried, so that a failure can name them. */
  note(kernels: readonly string[]): void;
  /** Disposes of this when the step has ended. Safari has no `using`. */
  hold<T extends { dispose(): void }>(held: T): T;
}

export interface Step {
  readonly group: string;
  readonly name: string;
  /** It throws if anything is amiss. */
  run(bench: Bench): Promise<void>;
}

export type Fault = "wrong result" | "didn't compile" | "device lost" | "no answer" | "error";

export interface Outcome {
  readonly step: Step;
  readonly failure?: { readonly fault: Fault; readonly detail: string };
}

/** A kernel that the device refused. */
export class NotCompiled extends Error {}

/** A step that takes longer than this has hung. */
const PATIENCE_SECONDS = 30;

export class Runner {
  readonly #cpu: Pooler;
  #gpu: PoolerWithGpu | undefined;

  constructor(cpu: Pooler) {
    this.#cpu = cpu;
  }

  /** There is no outcome if it was stopped. */
  async run(step: Step, stop: AbortSignal): Promise<Outcome | undefined> {
    let kernels = "";
    const failed = (fault: Fault, reason: string): Outcome => {
      // After any of these, the device may be in no state to go on.
      if (fault !== "wrong result") this.close();
      return { step, failure: { fault, detail: kernels + reason.replace(/\s+/g, " ").trim().slice(0, 400) } };
    };
    const work = async (): Promise<void> => {
      this.#gpu ??= await createPooler({ backend: "gpu" });
      const all: { dispose(): void }[] = [];
      const note = (names: readonly string[]): void => {
        kernels = `${[...new Set(names)].join(" + ")}: `;
      };
      const hold: Bench["hold"] = (held) => {
        all.push(held);
        return held;
      };
      await step.run({ pooler: this.#gpu, cpu: this.#cpu, note, hold }).finally(() => {
        for (const held of all) held.dispose();
      });
    };
    const ending = AbortSignal.any([stop, AbortSignal.timeout(PATIENCE_SECONDS * 1000)]);
    const ended = new Promise<never>((_, reject) => ending.addEventListener("abort", reject));
    try {
      await Promise.race([work(), ended]);
      return { step };
    } catch (error) {
      if (stop.aborted) return undefined;
      if (ending.aborted) return failed("no answer", `nothing came back in ${PATIENCE_SECONDS} seconds`);
      // A call may fail a moment before its device is known to be lost.
      const lost = await Promise.race([this.#gpu?.lost, new Promise<undefined>((later) => setTimeout(later, 100))]);
      return lost ? failed("device lost", lost.message) : failed(faultOf(error), (error as Error).message);
    }
  }

  close(): void {
    this.#gpu?.dispose();
    this.#gpu = undefined;
  }
}

function faultOf(error: unknown): Fault {
  if (error instanceof WrongResult) return "wrong result";
  return error instanceof NotCompiled ? "didn't compile" : "error";
}

/** Waits for kernels to compile. What the device says against them is then known to be about that. */
export function compiled<T>(compiling: Promise<T>): Promise<T> {
  return compiling.catch((error: unknown) => {
    throw error instanceof PoolingError && error.code === "device" ? new NotCompiled(error.message) : error;
  });
}
