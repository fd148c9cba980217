import type { Job, Slot } from "../job.js";
import { type Dispatch, type Program, withByteUniforms } from "../program.js";
import type { Kernel, PipelineCache } from "./cache.js";
import { deviceError, watch } from "./scopes.js";
import { bufferEntries, createStep, recordSteps } from "./steps.js";
import { writePadded } from "./storage.js";
import { BUFFER_USAGE, MAP_TO_READ } from "./webgpu.js";

/** A job that fits the device whole, as `wasm/device.rs` describes it. */
type Plan = Program & Pick<Job, "bufferSizes">;

type Data = { readonly [S in Slot]?: Uint8Array | undefined };

/** The device's side of one host call. For each job that Rust starts, it uploads, runs and reads back. */
export class Transfer {
  readonly #device: GPUDevice;
  readonly #cache: PipelineCache;
  /** Every buffer of the current job. */
  readonly #owned: GPUBuffer[] = [];
  readonly #storage = new Map<Slot, GPUBuffer>();
  readonly #readback = new Map<Slot, GPUBuffer>();
  readonly #results = new Map<Slot, ArrayBuffer>();
  #running: Promise<void> | undefined;

  constructor(device: GPUDevice, cache: PipelineCache) {
    this.#device = device;
    this.#cache = cache;
  }

  /** Calls `advance` until it gives a result, and finishes the job that it started each time it doesn't. */
  async complete<T>(advance: () => T | undefined): Promise<T> {
    try {
      for (;;) {
        const result = advance();
        if (result !== undefined) return result;
        await this.#running;
        this.#viewResults();
      }
    } finally {
      this.#release();
    }
  }

  /** Rust calls this to start a job. The arrays are views of its memory, which are uploaded before this returns. */
  start(plan: string, input?: Uint8Array, gradient?: Uint8Array, indices?: Uint8Array, weights?: Uint8Array): void {
    this.#release();
    this.#running = this.#run(plan, { input, gradient, indices, weights });
  }

  /** Rust calls this for each result of the job that has just finished. */
  read(slot: Slot, into: Uint8Array): void {
    into.set(new Uint8Array(this.#results.get(slot) as ArrayBuffer, 0, into.length));
  }

  async #run(json: string, data: Data): Promise<void> {
    const plan = withByteUniforms(JSON.parse(json) as Plan);
    const uploaded = watch(this.#device, async () => this.#upload(plan, data));
    const compiled = Promise.all(
      plan.dispatches.map(async (dispatch) => [dispatch, await this.#cache.getAsync(dispatch)] as const),
    );
    const kernels = new Map((await Promise.all([uploaded, compiled]))[1]);
    const verdicts = [...kernels.values()].map(({ verdict }) => verdict);
    const batches = inBatches(plan.dispatches);
    for (const batch of batches) {
      await watch(this.#device, () => this.#submit(batch, kernels, batch === batches.at(-1)), ...verdicts);
    }
  }

  #upload({ bufferSizes, scratchSize }: Plan, data: Data): void {
    const { STORAGE, COPY_SRC, COPY_DST, MAP_READ } = BUFFER_USAGE;
    for (const [slot, size] of Object.entries({ ...bufferSizes, scratch: scratchSize }) as [Slot, number][]) {
      if (size === 0) continue;
      const buffer = this.#createBuffer(slot, size, STORAGE | COPY_SRC | COPY_DST);
      this.#storage.set(slot, buffer);
      const bytes = data[slot];
      if (bytes) writePadded(this.#device.queue, buffer, bytes);
      else if (slot !== "scratch") this.#readback.set(slot, this.#createBuffer("readback", size, MAP_READ | COPY_DST));
    }
  }

  /** Submits a batch, and resolves when it is done. The last one also brings the results back. */
  #submit(batch: readonly Dispatch[], kernels: Map<Dispatch, Kernel>, isLast: boolean): Promise<unknown> {
    const device = this.#device;
    const bufferOf = (slot: Slot) => this.#storage.get(slot);
    const steps = batch.map((dispatch) =>
      createStep(
        device,
        dispatch,
        (kernels.get(dispatch) as Kernel).pipeline,
        bufferEntries(device, dispatch, bufferOf, this.#owned),
      ),
    );
    const encoder = device.createCommandEncoder();
    recordSteps(steps, encoder);
    for (const [slot, readback] of isLast ? this.#readback : []) {
      encoder.copyBufferToBuffer(this.#storage.get(slot) as GPUBuffer, 0, readback, 0, readback.size);
    }
    device.queue.submit([encoder.finish()]);
    if (!isLast) return device.queue.onSubmittedWorkDone();
    // Error scopes are silent about a lost device, but it can't map a buffer.
    return Promise.all([...this.#readback.values()].map((buffer) => buffer.mapAsync(MAP_TO_READ)));
  }

  /** This fails if the device has been destroyed since the buffers were mapped, so that `read` can't. */
  #viewResults(): void {
    try {
      for (const [slot, buffer] of this.#readback) this.#results.set(slot, buffer.getMappedRange());
    } catch (cause) {
      throw deviceError(cause);
    }
  }

  #createBuffer(label: string, size: number, usage: number): GPUBuffer {
    const buffer = this.#device.createBuffer({ label, size, usage });
    this.#owned.push(buffer);
    return buffer;
  }

  /** A browser would otherwise keep the buffers until its next garbage collection. */
  #release(): void {
    for (const buffer of this.#owned.splice(0)) buffer.destroy();
    for (const slots of [this.#storage, this.#readback, this.#results]) slots.clear();
  }
}

/** Cuts the dispatches into as few batches as will each cost at most 1. There is always at least one batch. */
function inBatches(dispatches: readonly Dispatch[]): Dispatch[][] {
  let batch: Dispatch[] = [];
  let room = 1;
  const batches = [batch];
  for (const dispatch of dispatches) {
    if (batch.length > 0 && dispatch.cost > room) {
      [batch, room] = [[], 1];
      batches.push(batch);
    }
    batch.push(dispatch);
    room -= dispatch.cost;
  }
  return batches;
}
