import { Engine } from "../../wasm-out/pooling_cpu.js";
import { PoolingError } from "../error.js";
import { type Answer, type CallData, copyOf, runHere } from "../runner.js";
import { rethrow, rust } from "../wasm.js";
import { buffersOf, type Order, type Reply } from "./messages.js";

/** The text of `worker.ts`, from the build. A worker that is made from text needs no help from a bundler. */
declare const WORKER_SCRIPT: string;

/** WebAssembly never gives memory back, so a worker that has had nothing to do for this long is ended. */
const IDLE_MILLISECONDS = 5000;

/** @internal Runs calls on the CPU in a worker, one after another, so that the page stays responsive. */
export class Offload {
  /** This turns false if the worker can't start, as when the page's content security policy forbids it. */
  isAllowed = true;
  readonly #module: WebAssembly.Module;
  #address: string | undefined;
  #worker: Worker | undefined;
  #last: Promise<unknown> = Promise.resolve();
  #idleTimer = 0;

  constructor(module: WebAssembly.Module) {
    this.#module = module;
  }

  run(request: string, data: CallData): Promise<Answer> {
    const order = { request, data: data.map(copyOf) };
    const answer = this.#last.then(() => this.#run(order));
    this.#last = answer.then(ignore, ignore);
    return answer;
  }

  async #run(order: Order): Promise<Answer> {
    clearTimeout(this.#idleTimer);
    if (this.isAllowed) this.#worker ??= await this.#start();
    if (!this.#worker) return rust(() => runOnce(order));
    const { answer, thrown } = await ask(this.#worker, order, buffersOf(order.data));
    // After anything but one of Rust's own errors, the worker's module may be in no state to go on.
    if (answer || Array.isArray(thrown)) this.#idleTimer = setTimeout(() => this.#stop(), IDLE_MILLISECONDS);
    else this.#stop();
    return answer ?? rethrow(thrown);
  }

  async #start(): Promise<Worker | undefined> {
    try {
      this.#address ??= URL.createObjectURL(new Blob([WORKER_SCRIPT], { type: "text/javascript" }));
      this.#worker = new Worker(this.#address, { name: "wgpu-pooling" });
      this.isAllowed = !("thrown" in (await ask(this.#worker, this.#module, [])));
    } catch {
      this.isAllowed = false;
    }
    if (!this.isAllowed) this.#stop();
    return this.#worker;
  }

  #stop(): void {
    this.#worker?.terminate();
    this.#worker = undefined;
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

/** The pooler that made the call may have been disposed of since, so this has an engine of its own. */
function runOnce({ request, data }: Order): Answer {
  const engine = Engine.open("cpu");
  try {
    return runHere(engine, request, data);
  } finally {
    engine.free();
  }
}
