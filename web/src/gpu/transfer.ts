import type { Job, Slot } from "../job.js";
import { type Dispatch, type Program, withByteUniforms } from "../program.js";
import type { Kernel, PipelineCache } from "./cache.js";
import { deviceError, watch } from "./scopes.js";
import type { Spares } from "./spares.js";
import { bufferEntries, createStep, filled, recordSteps, uniformOf } from "./steps.js";
import { writePadded } from "./storage.js";
import { BUFFER_USAGE, MAP_TO_READ } from "./webgpu.js";

/** A job that fits the device whole, as `wasm/device.rs` describes it. */
type Plan = Program & Pick<Job, "bufferSizes">;

type Data = { readonly [S in Slot]?: Uint8Array | undefined };

/** The device's side of one host call. For each job that Rust starts, it uploads, runs and reads back. */
export class Transfer {
  readonly #device: GPUDevice;
  readonly #cache: PipelineCache;
  readonly #spares: Spares;
  /** Every buffer of the current job. */
  readonly #owned: GPUBuffer[] = [];
  readonly #uniforms = new Map<Dispatch, GPUBuffer>();
  readonly #storage = new Map<Slot, GPUBuffer>();
  readonly #readback = new Map<Slot, GPUBuffer>();
  readonly #results = new Map<Slot, ArrayBuffer>();
  #running: Promise<void> | undefined;
  #hasEnded = false;

  constructor(device: GPUDevice, cache: PipelineCache, spares: Spares) {
    this.#spares = spares;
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
        this.#hasEnded = true;
      }
    } finally {
      this.#release();
    }
  }

  /** Rust calls this to start a job. The arrays are views of its memory, which are uploaded before this returns. */
  start(
    plan: string,
    input?: Uint8Array,
    gradient?: Uint8Array,
    indices?: Uint8Array,
    weights?: Uint8Array,
    boxes?: Uint8Array,
  ): void {
    this.#release();
    this.#running = this.#run(plan, { input, gradient, indices, weights, boxes });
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

  #upload({ bufferSizes, scratchSize, dispatches }: Plan, data: Data): void {
    const { STORAGE, COPY_SRC, COPY_DST, MAP_READ } = BUFFER_USAGE;
    const sizes = Object.entries({ ...bufferSizes, scratch: scratchSize }) as [Slot, number][];
    const slots = sizes.filter(([, size]) => size > 0);
    const results = slots.filter(([slot]) => !data[slot] && slot !== "scratch");
    const wanted = [
      ...slots.map(([label, size]) => ({ label, size, usage: STORAGE | COPY_SRC | COPY_DST })),
      ...results.map(([, size]) => ({ label: "readback", size, usage: MAP_READ | COPY_DST })),
      ...dispatches.map(uniformOf),
    ];
    this.#spares.take(this.#device, wanted, this.#owned);
    const buffers = this.#owned.values();
    const next = () => buffers.next().value as GPUBuffer;
    for (const [slot] of slots) this.#storage.set(slot, next());
    for (const [slot] of results) this.#readback.set(slot, next());
    for (const dispatch of dispatches) this.#uniforms.set(dispatch, filled(this.#device, next(), dispatch));
    for (const [slot, buffer] of this.#storage) {
      if (data[slot]) writePadded(this.#device.queue, buffer, data[slot]);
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
        bufferEntries(dispatch, bufferOf, this.#uniforms.get(dispatch) as GPUBuffer),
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

  #release(): void {
    const buffers = this.#owned.splice(0);
    if (this.#hasEnded) this.#spares.keep(buffers);
    else for (const buffer of buffers) buffer.destroy();
    for (const map of [this.#uniforms, this.#storage, this.#readback, this.#results]) map.clear();
    this.#hasEnded = false;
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
