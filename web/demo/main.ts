import { type Backend, createPooler, type Pooler, PoolingError } from "wgpu-pooling";
import samplePhoto from "../../assets/chelsea.png";
import { compute, measure, type Result } from "./compute.js";
import { magnify } from "./magnifier.js";
import { element, message, say } from "./page.js";
import { readSettings, showPhoto, watchSettings } from "./settings.js";
import { javascript, rust, wgsl } from "./snippets.js";
import { heatMap, picture, type Source, volume } from "./sources.js";
import { draw, type Spot, saveOutput, watchPointing } from "./stage.js";

const makers = {
  photo: async () => picture(await (await fetch(samplePhoto)).blob(), "sample photo"),
  heat: heatMap,
  volume,
};
const sources: Partial<Record<keyof typeof makers, Source | Promise<Source>>> = {};
const poolers = new Map<Backend | undefined, Pooler>();
let result: Result | undefined;
let spot: Spot = { across: 0.385, down: 0.35 };
let drawn: { source: Source; slice: number } | undefined;
let pending = false;
let running = false;

/** One update runs at a time, and a dragged slider's steps in between are skipped. */
async function update(): Promise<void> {
  pending = true;
  readSettings();
  if (running) return;
  running = true;
  document.body.ariaBusy = "true";
  while (pending) {
    pending = false;
    await refresh().catch(fail);
  }
  running = false;
  document.body.ariaBusy = "false";
}

async function refresh(): Promise<void> {
  const settings = readSettings();
  const source = await (sources[settings.source] ?? makers[settings.source]());
  sources[settings.source] ??= source;
  if (drawn?.source !== source || drawn.slice !== settings.slice) draw("input", source, source, settings.slice);
  drawn = { source, slice: settings.slice };
  say("source-name", source.name);

  const pooler = poolers.get(settings.backend) ?? (await createPooler({ backend: settings.backend }));
  poolers.set(settings.backend, pooler);
  say("device", settings.backend ? pooler.deviceName : `${pooler.deviceName}, because ${pooler.reason}`);
  result = await compute(pooler, source, settings);
  draw("output", source, result.shown, settings.slice);
  magnify(result, spot);
  say("kernel", pooler.kernels(result.job).join(" + "));
  showCode(result);
  showProblem("");
  if (!pending)
    say("time", `${(await measure(pooler, result)).toFixed(1)} ms${pooler.gpu ? ", with upload and readback" : ""}`);
}

function showCode(shown: Result): void {
  const language = document.querySelector<HTMLInputElement>("#languages :checked")?.value;
  const write = language === "wgsl" ? wgsl : language === "rust" ? rust : javascript;
  element("snippet", HTMLTextAreaElement).value = write(shown, poolers.get(shown.settings.backend)?.gpu?.target);
}

function showProblem(text: string): void {
  message("problem", text);
  document.body.classList.toggle("stale", text !== "");
  element("save", HTMLButtonElement).disabled = text !== "";
}

function fail(error: unknown): void {
  result = undefined;
  const code = error instanceof PoolingError ? error.code : undefined;
  const reason = error instanceof Error ? error.message : String(error);
  showProblem(code === "descriptor" ? `These settings don't work: ${reason}.` : `Pooling can't run: ${reason}`);
  if (code === "noAdapter") say("device", "none");
  for (const id of ["output-size", "kernel", "time"]) say(id, "–");
  element("snippet", HTMLTextAreaElement).value = "";
}

async function open(file: File | undefined): Promise<void> {
  if (!file) return;
  try {
    sources.photo = await picture(file, file.name);
  } catch {
    return message("notice", `${file.name} isn't a picture that this browser can open.`);
  }
  message("notice", "");
  showPhoto();
  await update();
}

const ignored = watchSettings(update);
if (ignored.length > 0)
  message("notice", `The address has settings that don't exist, which were ignored: ${ignored.join(", ")}`);

watchPointing((move) => {
  if (!result) return;
  spot = move(spot, result.pooled);
  magnify(result, spot);
});
element("channel", HTMLSelectElement).addEventListener("input", () => result && magnify(result, spot));
element("languages", HTMLFieldSetElement).addEventListener("input", () => result && showCode(result));
element("save", HTMLButtonElement).addEventListener("click", saveOutput);

const picker = element("file", HTMLInputElement);
element("pick", HTMLButtonElement).addEventListener("click", () => picker.click());
picker.addEventListener("change", () => open(picker.files?.[0]));
addEventListener("paste", (event) => open(event.clipboardData?.files[0]));
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  void open(event.dataTransfer?.files[0]);
});

void update();
