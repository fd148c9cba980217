// The script of the worker that runs large calls. The build puts its text into the CPU's modules.

import createGlue from "../../wasm-out/glue.js";
import { type Order, runHere } from "../order.js";
import { buffersOf, type Reply } from "./messages.js";

const exports = createGlue();

function replyTo(message: WebAssembly.Module | Order): Reply {
  const { data } = message as Partial<Order>;
  try {
    if (data) return { answer: runHere(exports, message as Order), data };
    exports.initSync({ module: message });
    return {};
  } catch (thrown) {
    return { thrown, ...(data && { data }) };
  }
}

addEventListener("message", ({ data }: MessageEvent<WebAssembly.Module | Order>) => {
  const reply = replyTo(data);
  postMessage(reply, { transfer: buffersOf([...(reply.answer?.flat() ?? []), ...(reply.data ?? [])]) });
});
addEventListener("messageerror", () => postMessage({ thrown: new Error("the worker couldn't receive a call") }));
