import { PoolingError } from "../error.js";
import { attempt, doubtsAbout, noteWrite } from "./faults.js";
import { type Verdict, watch } from "./scopes.js";
import { BUFFER_USAGE, MAP_TO_READ } from "./webgpu.js";

/** Replaces a buffer's first bytes. A queue copies whole words only, so a last part-word is padded. */
export function writePadded(queue: GPUQueue, buffer: GPUBuffer, bytes: Uint8Array): void {
  const whole = bytes.length - (bytes.length % 4);
  queue.writeBuffer(buffer, 0, bytes as Uint8Array<ArrayBuffer>, 0, whole);
  if (whole < bytes.length) {
    const last = new Uint8Array(4);
    last.set(bytes.subarray(whole));
    queue.writeBuffer(buffer, whole, last);
  }
}

/** A buffer, and what is known of its life. Views of one tensor share it. */
export class Storage {
  readonly device: GPUDevice;
  readonly #buffer: GPUBuffer;
  #disposed = false;
  /** Whether the allocation failed, which a browser tells only later. */
  readonly #allocated: Verdict;

  /** Allocates `size` bytes of zeros. */
  constructor(device: GPUDevice, size: number) {
    const limit = device.limits.maxBufferSize;
    if (size > limit)
      throw new PoolingError("limit", `the size in bytes of a buffer is ${size}, over the limit of ${limit}`);
    this.device = device;
    const usage = BUFFER_USAGE.STORAGE | BUFFER_USAGE.COPY_SRC | BUFFER_USAGE.COPY_DST;
    [this.#buffer, this.#allocated] = attempt(device, () => device.createBuffer({ size, usage }));
    noteWrite([this.#buffer, ""], this.#allocated);
  }

  get buffer(): GPUBuffer {
    this.checkAlive();
    return this.#buffer;
  }

  checkAlive(): void {
    if (this.#disposed) throw new PoolingError("disposed", "this tensor has been disposed");
  }

  /** Replaces the contents. */
  write(bytes: Uint8Array): void {
    const { device, buffer } = this;
    noteWrite([buffer, ""], attempt(device, () => writePadded(device.queue, buffer, bytes))[1]);
  }

  /** The first `length` bytes, once the work that has been submitted is done. It fails if any that wrote them did. */
  async read(length: number): Promise<ArrayBuffer> {
    const { device, buffer } = this;
    let staging: GPUBuffer | undefined;
    const copy = async (): Promise<ArrayBuffer> => {
      staging = device.createBuffer({ size: buffer.size, usage: BUFFER_USAGE.MAP_READ | BUFFER_USAGE.COPY_DST });
      const encoder = device.createCommandEncoder();
      encoder.copyBufferToBuffer(buffer, 0, staging, 0, buffer.size);
      device.queue.submit([encoder.finish()]);
      await staging.mapAsync(MAP_TO_READ);
      return staging.getMappedRange().slice(0, length);
    };
    return watch(device, copy, this.#allocated, ...doubtsAbout(buffer)).finally(() => staging?.destroy());
  }

  dispose(): void {
    this.#buffer.destroy();
    this.#disposed = true;
  }
}
