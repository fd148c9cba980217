import { PoolingError, refusal } from "../error.js";
import type { Slot } from "../job.js";
import { attempt, doubtsAbout, noteWork, noteWrite, type Place } from "./faults.js";
import type { Elements } from "./ranges.js";
import { firstError, type Verdict } from "./scopes.js";
import { recordSteps, type Step } from "./steps.js";
import type { Storage } from "./storage.js";
import { isTexels, type Texels } from "./views.js";

/** @internal What binding a job makes. */
export interface BoundParts {
  readonly steps: readonly Step[];
  /** The uniforms and the job's own scratch. */
  readonly owned: readonly GPUBuffer[];
  readonly tensors: readonly Storage[];
  /** The buffers and textures that the job reads, and the places that it writes. */
  readonly reads: readonly object[];
  readonly writes: readonly Place[];
  /** Whether its kernels compiled and its resources could be bound. */
  readonly verdict: Verdict;
  /** The same parts, with another buffer or texture in one slot. */
  readonly withBuffer: (slot: Slot, elements: Elements) => BoundParts;
  readonly withTexture: (slot: Slot, texels: Texels) => BoundParts;
}

/** A prepared job with its buffers. Running it again creates no buffer, bind group or pipeline. */
export class Bound {
  readonly #device: GPUDevice;
  #parts: BoundParts | undefined;

  /** @internal */
  constructor(device: GPUDevice, parts: BoundParts) {
    this.#device = device;
    this.#parts = parts;
  }

  /** Records the job as a pass of its own, or into an open pass, whose pipeline and group 0 it replaces. */
  record(into: GPUCommandEncoder | GPUComputePassEncoder): void {
    const parts = this.#open();
    if (!["beginComputePass", "dispatchWorkgroups"].some((method) => method in Object(into)))
      throw new PoolingError("argument", "record() takes a GPUCommandEncoder or a GPUComputePassEncoder");
    recordSteps(parts.steps, into);
    noteWork(this.#device, parts.verdict);
    noteRun(parts);
  }

  /** Records the job into a new encoder, and submits that. */
  submit(): void {
    const [device, parts] = [this.#device, this.#open()];
    const [, submitted] = attempt(device, () => {
      const encoder = device.createCommandEncoder();
      recordSteps(parts.steps, encoder);
      device.queue.submit([encoder.finish()]);
    });
    noteRun(parts, submitted);
  }

  /**
   * Puts another texture in a slot that has one, such as each frame's texture of a canvas. It plans nothing and
   * creates no buffer. What has been recorded already keeps the texture that it had, and so does the job if this throws.
   */
  setTexture(slot: "input" | "output", texture: Texels): void {
    if (!isTexels(texture)) throw refusal(slot, "it is not a texture or a view of one");
    this.#parts = this.#open().withTexture(slot, texture);
  }

  /**
   * Puts another buffer or tensor in a slot that has one, such as each of two that a model takes turns with. It compiles
   * nothing and creates no buffer, so the new one must lie as the old one did: it shares its buffer with the same slots,
   * and its offset differs by a multiple of 256 bytes. The job keeps the old one if this throws.
   */
  setBuffer(slot: Slot, elements: Elements): void {
    if (isTexels(elements)) throw refusal(slot, "a texture is no buffer");
    this.#parts = this.#open().withBuffer(slot, elements);
  }

  /**
   * Frees the uniforms and the job's own scratch now, so submit what has been recorded first.
   * Merely dropping the object is always safe, and leaves them to the garbage collector.
   */
  dispose(): void {
    for (const buffer of this.#parts?.owned ?? []) buffer.destroy();
    this.#parts = undefined;
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  #open(): BoundParts {
    if (!this.#parts) throw new PoolingError("disposed", "this bound job has been disposed");
    for (const tensor of this.#parts.tensors) tensor.checkAlive();
    return this.#parts;
  }
}

/** The outputs are right only if the inputs were, and nothing went wrong since. */
function noteRun({ reads, writes, verdict }: BoundParts, ...later: Verdict[]): void {
  const all = firstError([...reads.flatMap((memory) => doubtsAbout(memory, writes)), verdict, ...later]);
  for (const place of writes) noteWrite(place, all);
}
