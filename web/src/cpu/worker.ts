// The script of the worker that runs large calls. The build puts its text into the package's own script.

import { Engine, initSync } from "../../wasm-out/pooling_cpu.js";
import { runHere } from "../runner.js";
import { buffersOf, type Order, type Reply } from "./messages.js";

let engine: Engine | undefined;

function replyTo(message: WebAssembly.Module | Order): Reply {
  try {
    if (engine) return { answer: runHere(engine, (message as Order).request, (message as Order).data) };
    initSync({ module: message as WebAssembly.Module });
    engine = Engine.open("cpu");
    return {};
  } catch (thrown) {
    return { thrown };
  }
}

addEventListener("message", ({ data }: MessageEvent<WebAssembly.Module | Order>) => {
  const reply = replyTo(data);
  postMessage(reply, { transfer: buffersOf(reply.answer ?? []) });
});
addEventListener("messageerror", () => postMessage({ thrown: new Error("the worker couldn't receive a call") }));
