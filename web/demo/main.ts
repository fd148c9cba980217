// Joins the parts: each change of the settings or of the picture is pooled, drawn and explained.

import type { Pooler } from "wgpu-pooling";
import samplePhoto from "../../assets/chelsea.png";
import { cameraState, closeCamera, still, video } from "./camera.js";
import { showCode, watchCode } from "./code.js";
import { compute, measure, type Result } from "./compute.js";
import { control, isOfLesson, showPhoto, watchForm } from "./form.js";
import { heatMap, labels, noisy, volume } from "./generated.js";
import { readLesson, startLesson } from "./lesson.js";
import { poolLive, stopLive } from "./live.js";
import { emptyMagnifier, magnify, watchLayers } from "./magnifier.js";
import { element, message, NotDownloaded, reasonOf, say } from "./page.js";
import { picture, recipeOf } from "./picture.js";
import { readPixel, settlePixel, watchPointing } from "./pointer.js";
import { poolerFor } from "./poolers.js";
import { FREEZE, readSettings, type Settings } from "./settings.js";
import type { Source } from "./sources.js";
import { draw, saveOutput } from "./stage.js";
import { pooledSlice, sourceSlice } from "./windows.js";

const makers = {
  photo: async () => picture(await download(samplePhoto), "chelsea.png", true),
  noisy: async (): Promise<Source> => noisy(own ?? (await sourceNamed("photo"))),
  labels,
  heat: heatMap,
  volume,
};
const sources: Partial<Record<keyof typeof makers, Source>> = {};
/** The visitor's picture, which takes the sample photo's place. */
let own: Source | undefined;
/** The file that is being read. A later file, or a choice of other data, takes over from it. */
let opening: object | undefined;
let result: Result | undefined;
let drawn: { source: Source; slice: number } | undefined;
let pending = false;
let running = false;

async function sourceNamed(name: keyof typeof makers): Promise<Source> {
  const photo = own;
  const source = sources[name] ?? (await makers[name]());
  // The noisy one is made from the photo, which may have been changed meanwhile.
  if (own === photo) sources[name] = source;
  return source;
}

async function download(address: string): Promise<Blob> {
  const file = await fetch(address)
    .then((response) => (response.ok ? response.blob() : undefined))
    .catch(() => undefined);
  if (!file) throw new NotDownloaded();
  return file;
}

/** One update runs at a time, and a dragged slider's steps in between are skipped. */
async function update(): Promise<void> {
  pending = true;
  readSettings(own !== undefined);
  if (running) return;
  running = true;
  showState();
  while (pending) {
    pending = false;
    await refresh().catch(fail);
  }
  running = false;
  showState();
}

async function refresh(): Promise<void> {
  const settings = readSettings(own !== undefined);
  result = undefined;
  stopLive();
  document.body.classList.toggle("live", settings.source === "camera");
  element("output", HTMLElement).inert = settings.source === "camera";
  element("retry", HTMLElement).hidden = true;
  if (settings.source === "camera") return refreshLive(settings);
  closeCamera();
  const source = (settings.source === "photo" && own) || (await sourceNamed(settings.source));
  const slice = sourceSlice({ source, settings });
  if (drawn?.source !== source || drawn.slice !== slice) await draw("input", source, source, slice);
  drawn = { source, slice };
  say("source-name", source === sources.photo ? "sample photo" : source.name);

  const pooler = await open(settings);
  const made = await compute(pooler, source, settings);
  await draw("output", source, made.shown, settings.show === "values" ? pooledSlice(made).output : slice);
  result = made;
  showCode({ ...made, pooler });
  showProblem("");
  if (pending) return;
  explain();
  say("time", `${(await measure(pooler, made)).toFixed(1)} ms${pooler.gpu ? ", with upload and readback" : ""}`);
}

async function refreshLive(settings: Settings): Promise<void> {
  drawn = undefined;
  emptyMagnifier(FREEZE);
  const camera = cameraState(update);
  say("source-name", camera.kind === "on" ? camera.name : "camera");
  if (camera.kind !== "on") {
    say("input-size", "–");
    element("retry", HTMLElement).hidden = camera.kind !== "failed";
    return showProblem(camera.kind === "failed" ? camera.reason : "Waiting for you to allow the camera.");
  }
  const pooler = await open(settings);
  const [job, { videoWidth: width, videoHeight: height }] = [poolLive(pooler, settings.op, fail), video];
  const source = { shape: [1, height, width, 3], recipe: recipeOf("camera frame.png", width, height) };
  showCode({ settings, jobs: [job], source, pooler });
  showProblem("");
}

async function open({ backend }: Settings): Promise<Pooler> {
  const { pooler, description, isStandIn } = await poolerFor(backend);
  say("device", description);
  element("stand-in", HTMLElement).hidden = !isStandIn;
  return pooler;
}

function explain(layer?: number): void {
  if (result) magnify(result, ...settlePixel(), layer);
}

/** An empty text clears the problem. */
function showProblem(text: string): void {
  message("problem", text);
  document.body.classList.toggle("stale", text !== "");
  if (text !== "") {
    showCode(undefined);
    emptyMagnifier("There is no output to look into.");
    for (const id of ["output-size", "time"]) say(id, "–");
  }
  showState();
}

function showState(): void {
  const isBusy = running || opening !== undefined;
  document.body.ariaBusy = String(isBusy);
  const isCurrent = !isBusy && element("problem", HTMLElement).hidden;
  for (const id of ["save", "freeze"]) element(id, HTMLButtonElement).disabled = !isCurrent;
  element("sample", HTMLElement).hidden = !own;
}

function fail(error: unknown): void {
  result = undefined;
  showProblem(reasonOf(error));
}

/** It is said beside the button, and brought into sight for a file that was dropped or pasted elsewhere. */
function sayOfFile(text: string): void {
  message("file-notice", text);
  if (text) element("file-notice", HTMLElement).scrollIntoView({ block: "nearest" });
}

/** With no file, it goes back to the sample photo. */
async function usePhoto(file?: File): Promise<void> {
  const ticket = {};
  opening = ticket;
  sayOfFile("");
  showState();
  const read = file && (await picture(file, file.name).catch(() => undefined));
  if (opening !== ticket) return;
  opening = undefined;
  if (file && !read) {
    sayOfFile(`${file.name} isn't a picture that this browser can open.`);
    return showState();
  }
  own = read;
  delete sources.noisy;
  showPhoto();
  await update();
  if (own !== read) return;
  if (read?.gaps === "transparent") sayOfFile(`The transparent parts of ${read.name} are pooled as white.`);
  if (read?.gaps === "missing") sayOfFile(`${read.name} is damaged or cut short. What is missing is pooled as white.`);
}

function useFirst(files: FileList | null | undefined): void {
  if (files?.[0]) void usePhoto(files[0]);
}

function onClick(id: string, act: () => unknown): void {
  element(id, HTMLButtonElement).addEventListener("click", () => act());
}

function retryCamera(): void {
  closeCamera();
  void update();
}

watchForm(
  (name) => {
    if (name && isOfLesson(name)) return;
    if (name) message("notice", "");
    sayOfFile("");
    if (name === "source" || (!name && !["photo", "noisy"].includes(control("source").value))) opening = undefined;
    if (name === "channel") explain();
    else void update();
  },
  (complaints) => {
    message("notice", complaints.length > 0 ? `In the address, ${complaints.join(" ")}` : "");
    result = undefined;
    readPixel();
    readLesson();
  },
);
startLesson();
watchPointing(explain);
watchLayers(explain);
watchCode();
// The frames change size when a phone is turned.
video.addEventListener("resize", () => document.body.matches(".on-gpu, .on-cpu") && update());

const picker = element("file", HTMLInputElement);
picker.addEventListener("change", () => {
  useFirst(picker.files);
  // Otherwise choosing the same file again would be no change.
  picker.value = "";
});
onClick("pick", () => picker.click());
onClick("sample", usePhoto);
onClick("save", saveOutput);
onClick("freeze", async () => usePhoto(await still()));
onClick("retry", retryCamera);
addEventListener("paste", (event) => useFirst(event.clipboardData?.files));
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  useFirst(event.dataTransfer?.files);
});
