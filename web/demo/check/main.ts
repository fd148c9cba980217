// The page that checks the visitor's GPU.

import { createPooler, PoolingError } from "wgpu-pooling";
import { copyFrom, element, message, reasonOf, say } from "../page.js";
import { caseSteps } from "./cases.js";
import { kernelSteps } from "./kernels.js";
import type { Findings } from "./report.js";
import { type Outcome, Runner } from "./steps.js";
import { type Timing, timingSteps } from "./timing.js";
import { show } from "./view.js";

interface Adapter extends Pick<Findings, "adapter" | "caution"> {
  readonly isSoftware: boolean;
}

/** After this long the checks give way to the timings, so that a slow compiler doesn't keep the visitor waiting. */
const CHECKING_SECONDS = 60;
const SOFTWARE = "This is a software driver, and not a GPU. Its answers count, but its times say nothing of a GPU's.";

const [start, stop] = [element("start", HTMLButtonElement), element("stop", HTMLButtonElement)];
const progress = element("progress", HTMLProgressElement);

async function findAdapter(): Promise<Adapter> {
  const pooler = await createPooler({ backend: "gpu" });
  const { vendor, architecture, device, description } = pooler.gpu.device.adapterInfo;
  const adapter = [vendor, architecture, device, description].filter(Boolean).join(", ") || "a GPU that gives no name";
  const isSoftware = pooler.gpu.target.class === "software";
  pooler.dispose();
  return { adapter, isSoftware, caution: isSoftware ? SOFTWARE : "" };
}

async function check(adapter: Adapter, stopping: AbortSignal): Promise<void> {
  const cpu = await createPooler({ backend: "cpu" });
  const [outcomes, timings]: [Outcome[], Timing[]] = [[], []];
  const timed = timingSteps(adapter.isSoftware, (timing) => stopping.aborted || timings.push(timing));
  const steps = [...kernelSteps(), ...caseSteps(), ...timed];
  const [runner, deadline] = [new Runner(cpu), performance.now() + CHECKING_SECONDS * 1000];
  for (const [number, step] of steps.entries()) {
    if (stopping.aborted) break;
    if (performance.now() > deadline && !timed.includes(step)) continue;
    // If a step takes the whole page down, this is the last that the visitor saw.
    say("doing", `Running ${step.name}…`);
    show({ ...adapter, steps, outcomes, timings, state: "running" });
    const outcome = await runner.run(step, stopping);
    if (outcome) outcomes.push(outcome);
    progress.value = (number + 1) / steps.length;
  }
  runner.close();
  cpu.dispose();
  show({ ...adapter, steps, outcomes, timings, state: stopping.aborted ? "stopped" : "finished" });
}

function setRunning(isRunning: boolean): void {
  [start.disabled, stop.disabled] = [isRunning, !isRunning];
  document.body.ariaBusy = String(isRunning);
  say("doing", "");
}

async function run(adapter: Adapter): Promise<void> {
  const stopping = new AbortController();
  stop.onclick = () => stopping.abort();
  progress.value = 0;
  message("caution", adapter.caution);
  setRunning(true);
  stop.focus();
  await check(adapter, stopping.signal).catch((error: unknown) => message("caution", reasonOf(error)));
  setRunning(false);
  start.focus({ preventScroll: true });
}

const report = element("report", HTMLTextAreaElement);
element("copy", HTMLButtonElement).addEventListener("click", () => copyFrom(report, report.value));
findAdapter().then(
  (adapter) => {
    say("adapter", adapter.adapter);
    message("caution", adapter.caution);
    start.addEventListener("click", () => run(adapter));
    setRunning(false);
  },
  (error: unknown) => {
    const isMissing = error instanceof PoolingError && error.code === "noAdapter";
    say(
      "adapter",
      isMissing ? "There is no GPU adapter, so there is nothing to check." : "The GPU couldn't be opened.",
    );
    message("caution", isMissing ? error.message.replace(/^.*?\. /, "") : reasonOf(error));
  },
);
