import { refusal } from "../error.js";
import type { Job, JobDescription, Slot } from "../job.js";
import type { Dispatch, Placement, Program } from "../program.js";
import { Bound, type BoundParts } from "./bound.js";
import type { Kernel, PipelineCache } from "./cache.js";
import { attempt, doubtsAbout, type Place } from "./faults.js";
import { type BufferRange, type Elements, isOwn, placementsOf, rangeOf } from "./ranges.js";
import { deviceError, firstError } from "./scopes.js";
import { bufferEntries, createStep, filled, uniformOf } from "./steps.js";
import { Storage } from "./storage.js";
import { isTexels, placeOf, type Texels, viewsOf } from "./views.js";

/** What a slot is bound to. */
export type Resource = Elements | Texels;

/**
 * The buffers and textures of a job. Slots may share a buffer, as long as no element that is written is in
 * two of them. With no `output`, a job with indices gives indices only. With no `scratch`, a job
 * that needs some gets its own.
 */
export type Bindings = { readonly [S in Slot]?: Resource | undefined };

/** @internal A job's program, whether the crate has just made it or a build step did. */
export interface Planned<J> {
  readonly job: J;
  readonly program: Program;
  /** The program for buffers that lie like this. It throws the reason if there is none. */
  place(placements: Placement[]): Program;
  /** Refuses a tensor that contradicts the job's descriptor. */
  check?(resource: Elements): void;
}

type Given = ReadonlyMap<Slot, Resource>;
type Ranges = ReadonlyMap<Slot, BufferRange>;

/** How many of the ways in which its buffers have lain a bound job remembers. */
const MOST_PLACEMENTS = 16;

/** A job with its kernels compiled, ready to be bound to any number of sets of buffers. */
export class Prepared<J extends JobDescription = Job> {
  readonly job: J;
  /** The size in bytes of the scratch that it needs, which is often 0. */
  readonly scratchSize: number;
  /** The kernels that were chosen, in the order that they run. */
  readonly dispatches: readonly Dispatch[];
  readonly #device: GPUDevice;
  readonly #cache: PipelineCache;
  /** By their text. */
  readonly #kernels: Map<string, Kernel>;
  readonly #planned: Planned<J>;

  /** @internal There is a kernel for each of the program's dispatches. */
  constructor(
    device: GPUDevice,
    cache: PipelineCache,
    planned: Planned<J>,
    kernels = planned.program.dispatches.map((dispatch) => cache.get(dispatch)),
  ) {
    this.job = planned.job;
    this.scratchSize = planned.program.scratchSize;
    this.dispatches = planned.program.dispatches;
    this.#device = device;
    this.#cache = cache;
    this.#kernels = new Map(this.dispatches.map(({ wgsl }, number) => [wgsl, kernels[number] as Kernel]));
    this.#planned = planned;
  }

  /** Checks the buffers and textures, and makes the bind groups and the uniforms. */
  bind(bindings: Bindings = {}): Bound {
    const scratch = this.scratchSize > 0 && !bindings.scratch ? new Storage(this.#device, this.scratchSize) : undefined;
    const owned = scratch ? [scratch.buffer] : [];
    try {
      const all = Object.entries({ ...bindings, scratch: bindings.scratch ?? scratch?.buffer });
      return this.#bind(new Map(all.filter(([, value]) => value) as [Slot, Resource][]), owned);
    } catch (error) {
      for (const buffer of owned) buffer.destroy();
      throw error;
    }
  }

  #bind(first: Given, owned: GPUBuffer[]): Bound {
    const device = this.#device;
    const firstRanges = new Map(
      [...first].flatMap(([slot, value]) => (isTexels(value) ? [] : [[slot, this.#range(slot, value)] as const])),
    );
    const place = this.#placer();
    const usual = place(firstRanges);
    const kernels = usual.map((dispatch) => this.#kernels.get(dispatch.wgsl) ?? this.#cache.get(dispatch));
    const uniforms: GPUBuffer[] = [];
    const [, written] = attempt(device, () => {
      for (const dispatch of usual) uniforms.push(filled(device, device.createBuffer(uniformOf(dispatch)), dispatch));
    });
    const lasting = firstError([
      ...owned.flatMap((buffer) => doubtsAbout(buffer)),
      ...kernels.map(({ verdict }) => verdict),
      written,
    ]);
    owned.push(...uniforms);

    // All that is above stays when a buffer or a texture is changed.
    const partsFor = (given: Given, ranges: Ranges, dispatches: readonly Dispatch[]): BoundParts => {
      const [steps, grouped] = attempt(device, () => {
        const views = viewsOf(device, dispatches, [...given]);
        return dispatches.map((dispatch, at) =>
          createStep(device, dispatch, (kernels[at] as Kernel).pipeline, [
            ...bufferEntries(dispatch, (slot) => ranges.get(slot)?.buffer, uniforms[at] as GPUBuffer),
            ...(views[at] ?? []),
          ]),
        );
      });
      const places = (areWritten: boolean): Place[] =>
        [...given]
          .filter(
            ([slot]) =>
              slot !== "scratch" &&
              areWritten === (slot === "output" || (slot === "indices" && this.job.writesIndices)),
          )
          .map(([slot, value]) => this.#place(slot, value, ranges.get(slot)));
      const withBuffer = (slot: Slot, value: Elements): BoundParts => {
        if (!ranges.has(slot)) throw refusal(slot, "the job was bound with no buffer for it");
        const changed = new Map(ranges).set(slot, this.#range(slot, value));
        const placed = place(changed);
        if (!areAlike(placed, usual))
          throw refusal(slot, "its buffer doesn't lie as the last one did, so bind the job again");
        return partsFor(new Map(given).set(slot, value), changed, placed);
      };
      return {
        steps,
        owned,
        tensors: [...given.values()].filter(isOwn).map(({ storage }) => storage),
        reads: places(false).map(([memory]) => memory),
        writes: places(true),
        verdict: firstError([lasting, grouped]),
        withBuffer,
        withTexture: (slot, texels) => partsFor(new Map(given).set(slot, texels), ranges, dispatches),
      };
    };
    return new Bound(device, partsFor(first, firstRanges, usual));
  }

  /** Buffers that take turns in a slot are each planned for once. */
  #placer(): (ranges: Ranges) => readonly Dispatch[] {
    const known = new Map<string, readonly Dispatch[]>();
    return (ranges) => {
      const placements = placementsOf(ranges);
      const key = placements.map(Object.values).join();
      const dispatches = known.get(key) ?? this.#planned.place(placements).dispatches;
      if (known.size > MOST_PLACEMENTS) known.clear();
      known.set(key, dispatches);
      return dispatches;
    };
  }

  /** Writes to the same elements get the same name, so that a later one can mend an earlier one's failure. */
  #place(slot: Slot, value: Resource, range: BufferRange | undefined): Place {
    if (!range) return placeOf(value as Texels);
    const { shape, strides, offset } = this.job.output;
    const fillsIt = range.offset === 0 && range.buffer.size === this.job.bufferSizes[slot] && !strides;
    return [range.buffer, fillsIt ? "" : [range.offset, shape, strides, offset].join(" ")];
  }

  #range(slot: Slot, value: Elements): BufferRange {
    const range = rangeOf(this.#device, this.job, slot, value);
    if (this.job.tensors[slot]) this.#planned.check?.(value);
    return range;
  }
}

/** @internal Prepares a job while the device goes on drawing frames. */
export async function prepareAsync<J extends JobDescription>(
  device: GPUDevice,
  cache: PipelineCache,
  planned: Planned<J>,
): Promise<Prepared<J>> {
  const kernels = await Promise.all(planned.program.dispatches.map((dispatch) => cache.getAsync(dispatch)));
  const error = await firstError(kernels.map(({ verdict }) => verdict));
  if (error) throw deviceError(error);
  return new Prepared(device, cache, planned, kernels);
}

/** Whether they differ only in where their bindings begin. */
function areAlike(these: readonly Dispatch[], those: readonly Dispatch[]): boolean {
  const isAlike = ({ wgsl, uniform }: Dispatch, at: number): boolean =>
    wgsl === those[at]?.wgsl && uniform.every((byte, number) => byte === those[at]?.uniform[number]);
  return these.length === those.length && these.every(isAlike);
}
