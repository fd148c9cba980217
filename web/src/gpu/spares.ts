/** Buffers that no call has wanted for this many milliseconds are destroyed. */
const PATIENCE = 1000;

/**
 * The buffers that the last job of a host call left for the next. A page makes the same call frame after frame,
 * and a browser would keep buffers that are merely dropped until its next garbage collection.
 */
export class Spares {
  #idle: GPUBuffer[] = [];
  #timer: ReturnType<typeof setTimeout> | undefined;

  /** A buffer for each descriptor, which may hold anything. The other spares go first, so a job holds no more than its own. */
  take(device: GPUDevice, wanted: readonly GPUBufferDescriptor[], into: GPUBuffer[]): void {
    const found = wanted.map(({ size, usage }) => {
      const at = this.#idle.findIndex((buffer) => buffer.size === size && buffer.usage === usage);
      return at < 0 ? undefined : this.#idle.splice(at, 1)[0];
    });
    this.free();
    for (const [at, descriptor] of wanted.entries()) into.push(found[at] ?? device.createBuffer(descriptor));
  }

  /** Keeps the buffers of a job that has ended well. */
  keep(buffers: GPUBuffer[]): void {
    this.free();
    for (const buffer of buffers) buffer.unmap();
    this.#idle = buffers;
    this.#timer = setTimeout(() => this.free(), PATIENCE);
  }

  free(): void {
    clearTimeout(this.#timer);
    for (const buffer of this.#idle.splice(0)) buffer.destroy();
  }
}
