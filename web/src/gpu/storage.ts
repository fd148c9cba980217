import { PoolingError } from "../error.js";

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
  readonly #failure: Promise<GPUError | null>;

  /** Allocates `size` bytes of zeros. */
  constructor(device: GPUDevice, size: number) {
    const limit = device.limits.maxBufferSize;
    if (size > limit)
      throw new PoolingError("limit", `the size in bytes of a buffer is ${size}, over the limit of ${limit}`);
    this.device = device;
    device.pushErrorScope("out-of-memory");
    this.#buffer = device.createBuffer({
      size,
      usage: GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST,
    });
    this.#failure = device.popErrorScope().catch(() => null);
  }

  get buffer(): GPUBuffer {
    this.checkAlive();
    return this.#buffer;
  }

  checkAlive(): void {
    if (this.#disposed) throw new PoolingError("disposed", "this tensor has been disposed");
  }

  /** Replaces the first bytes. */
  write(bytes: Uint8Array): void {
    writePadded(this.device.queue, this.buffer, bytes);
  }

  /** The first `length` bytes, once the work that has been submitted is done. */
  async read(length: number): Promise<ArrayBuffer> {
    const { device, buffer } = this;
    device.pushErrorScope("validation");
    const staging = device.createBuffer({
      size: buffer.size,
      usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST,
    });
    const encoder = device.createCommandEncoder();
    encoder.copyBufferToBuffer(buffer, 0, staging, 0, buffer.size);
    device.queue.submit([encoder.finish()]);
    try {
      const [refused, failure] = await Promise.all([
        device.popErrorScope(),
        this.#failure,
        staging.mapAsync(GPUMapMode.READ),
      ]);
      if (failure ?? refused) throw (failure ?? refused)?.message;
      return staging.getMappedRange().slice(0, length);
    } catch (cause) {
      throw new PoolingError("device", `the device failed: ${String(cause)}`, { cause });
    } finally {
      staging.destroy();
    }
  }

  dispose(): void {
    this.#buffer.destroy();
    this.#disposed = true;
  }
}
