import { type Backend, createPooler, type GpuPooler, type Pooler, PoolingError } from "wgpu-pooling";
import samplePhoto from "../../assets/chelsea.png";
import { closeCamera, openCamera, poolLive, still, watchCamera } from "./camera.js";
import { compute, measure, type Result } from "./compute.js";
import { magnify } from "./magnifier.js";
import { element, message, say } from "./page.js";
import { readSettings, type Settings, showPhoto, watchSettings } from "./settings.js";
import { javascript, rust, type Subject, wgsl } from "./snippets.js";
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
let subject: Subject | undefined;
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
  document.body.classList.toggle("live", settings.source === "camera");
  if (settings.source === "camera") return refreshLive(settings);
  closeCamera();
  const source = await (sources[settings.source] ?? makers[settings.source]());
  sources[settings.source] ??= source;
  if (drawn?.source !== source || drawn.slice !== settings.slice) draw("input", source, source, settings.slice);
  drawn = { source, slice: settings.slice };
  say("source-name", source.name);

  const pooler = await poolerFor(settings);
  result = await compute(pooler, source, settings);
  draw("output", source, result.shown, settings.slice);
  magnify(result, spot);
  showJob(pooler, result);
  if (!pending)
    say("time", `${(await measure(pooler, result)).toFixed(1)} ms${pooler.gpu ? ", with upload and readback" : ""}`);
}

async function refreshLive(settings: Settings): Promise<void> {
  [result, drawn] = [undefined, undefined];
  const pooler = await poolerFor(settings);
  say("source-name", await openCamera());
  showJob(pooler, { settings, job: poolLive(pooler.gpu as GpuPooler, settings.op, fail) });
}

async function poolerFor({ backend }: Settings): Promise<Pooler> {
  const pooler = poolers.get(backend) ?? (await createPooler({ backend }));
  poolers.set(backend, pooler);
  say("device", backend ? pooler.deviceName : `${pooler.deviceName}, because ${pooler.reason}`);
  return pooler;
}

function showJob(pooler: Pooler, shown: Subject): void {
  subject = shown;
  say("kernel", pooler.kernels(shown.job).join(" + "));
  showCode(shown);
  showProblem("");
}

function showCode(shown: Subject): void {
  const language = document.querySelector<HTMLInputElement>("#languages :checked")?.value;
  const write = language === "wgsl" ? wgsl : language === "rust" ? rust : javascript;
  element("snippet", HTMLTextAreaElement).value = write(shown, poolers.get(shown.settings.backend)?.gpu?.target);
}

function showProblem(text: string): void {
  message("problem", text);
  document.body.classList.toggle("stale", text !== "");
  for (const id of ["save", "freeze"]) element(id, HTMLButtonElement).disabled = text !== "";
}

function fail(error: unknown): void {
  [result, subject] = [undefined, undefined];
  const code = error instanceof PoolingError ? error.code : undefined;
  const reason = error instanceof Error ? error.message : String(error);
  showProblem(code === "descriptor" ? `These settings don't work: ${reason}.` : `Pooling can't run: ${reason}`);
  if (code === "noAdapter") say("device", "none");
  for (const id of ["output-size", "kernel", "time"]) say(id, "–");
  element("snippet", HTMLTextAreaElement).value = "";
}

async function open(file: File | ImageBitmap | undefined): Promise<void> {
  if (!file) return;
  const name = file instanceof File ? file.name : "camera frame";
  try {
    sources.photo = await picture(file, name);
  } catch {
    return message("notice", `${name} isn't a picture that this browser can open.`);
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
element("languages", HTMLFieldSetElement).addEventListener("input", () => subject && showCode(subject));
element("save", HTMLButtonElement).addEventListener("click", saveOutput);
element("freeze", HTMLButtonElement).addEventListener("click", async () => open(await still()));
watchCamera(update);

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
