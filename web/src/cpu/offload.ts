import { PoolingError } from "../error.js";
import type { Loaded } from "../loading.js";
import { type Answer, type Order, runHere } from "../order.js";
import { copied, fail, step } from "../runner.js";
import { buffersOf, type Reply } from "./messages.js";

/** WebAssembly never gives memory back, so a worker that has had nothing to do for this long is ended. */
const IDLE_MILLISECONDS = 5000;

/** @internal Runs calls on the CPU in a worker, one after another, so that the page stays responsive. */
export class Offload {
  /** This turns false if the worker can't start, as when the page's content security policy forbids it. */
  isAllowed = true;
  #address: string | undefined;
  #worker: Worker | undefined;
  /** The one that the worker runs. */
  #module: WebAssembly.Module | undefined;
  /** The last call's arrays. Copying into them is several times quicker than into memory that is new. */
  #spare: (Uint8Array | undefined)[] = [];
  #last: Promise<unknown> = Promise.resolve();
  #idleTimer = 0;

  run(loaded: Loaded, order: Order): Promise<Answer> {
    const copy = copied(order, this.#spare);
    const answer = this.#last.then(() => this.#run(loaded, copy));
    this.#last = answer.then(ignore, ignore);
    return answer;
  }

  async #run({ module, exports }: Loaded, order: Order): Promise<Answer> {
    clearTimeout(this.#idleTimer);
    if (module !== this.#module) this.#stop();
    if (this.isAllowed) this.#worker ??= await this.#start(module);
    if (!this.#worker) return step(order, () => runHere(exports, order));
    const { answer, thrown, data = [] } = await ask(this.#worker, order, buffersOf(order.data));
    // After anything but one of Rust's own errors, the worker's module may be in no state to go on.
    if (answer || Array.isArray(thrown)) this.#idleTimer = setTimeout(() => this.#stop(), IDLE_MILLISECONDS);
    else this.#stop();
    if (!answer) return fail({ ...order, data }, thrown);
    this.#spare = [...data];
    return answer;
  }

  async #start(module: WebAssembly.Module): Promise<Worker | undefined> {
    try {
      // A worker that is made from text needs no help from a bundler. Only pages on the CPU fetch this text.
      const script = WebAssembly.Module.customSections(module, "worker.js");
      this.#address ??= URL.createObjectURL(new Blob(script, { type: "text/javascript" }));
      [this.#worker, this.#module] = [new Worker(this.#address, { name: "wgpu-pooling" }), module];
      this.isAllowed = script.length > 0 && !("thrown" in (await ask(this.#worker, module, [])));
    } catch {
      this.isAllowed = false;
    }
    if (!this.isAllowed) this.#stop();
    return this.#worker;
  }

  #stop(): void {
    this.#worker?.terminate();
    [this.#worker, this.#spare] = [undefined, []];
  }
}

function ignore(): void {}

function ask(worker: Worker, message: WebAssembly.Module | Order, transfer: ArrayBuffer[]): Promise<Reply> {
  return new Promise((resolve) => {
    worker.onmessage = ({ data }: MessageEvent<Reply>) => resolve(data);
    const fail = (cause: Event) => resolve({ thrown: new PoolingError("wasm", "the CPU's worker failed", { cause }) });
    [worker.onerror, worker.onmessageerror] = [fail, fail];
    worker.postMessage(message, transfer);
  });
}
