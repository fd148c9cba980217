// Whole programs that do what the settings say.

import { createProgram, type Pooler } from "wgpu-pooling";
import type { Result } from "./compute.js";
import { MOST_PEAKS, type Settings } from "./settings.js";
import { type Source, sizesOf } from "./sources.js";

/** What the code is for. */
export interface Subject extends Pick<Result, "settings" | "jobs"> {
  readonly source: Pick<Source, "shape" | "recipe">;
  readonly pooler: Pooler;
}

function given(op: Partial<Settings["op"]>): [string, unknown][] {
  return Object.entries(op).filter(([, value]) => value !== undefined);
}

/** Where a peak's value goes in the result. The text is the same in both languages. */
function placeOfPeak({ source }: Subject): string {
  const { width, height, channels } = sizesOf(source);
  return `((peak.z * ${height} + peak.y) * ${width} + peak.x) * ${channels} + peak.channel`;
}

export function javascript(subject: Subject): string {
  const { settings, source } = subject;
  const { op, show } = settings;
  const keys = given(op).map(([key, value]) => `${key}: ${JSON.stringify(value)}`);
  const descriptor = `const op = { ${keys.join(", ")} };`;
  if (settings.source === "camera") return live(descriptor, subject.pooler);
  const steps = {
    values: `${descriptor}
const result = await pooler.run(op, input);`,
    unpool: `${descriptor}
const pooled = await pooler.run(op, input);
const result = await pooler.unpool(op, pooled, pooled.indices, input.shape);`,
    peaks: `const search = { window: ${op.window}, limit: ${MOST_PEAKS}, minima: ${op.reduce === "min"}, layout: "channelsLast" };
const [peaks] = await pooler.peaks(search, input);
const result = { data: new Uint8Array(pixels.length), shape: input.shape };
for (const peak of peaks) result.data[${placeOfPeak(subject)}] = peak.value;`,
  };
  return `import { createPooler } from "wgpu-pooling";

${source.recipe.javascript}

const pooler = await createPooler();
const input = { data: pixels, shape: [${source.shape.join(", ")}] };
${steps[show]}
console.log(result);`;
}

function live(descriptor: string, { gpu }: Pooler): string {
  const onGpu = `const { gpu } = await createPooler({ backend: "gpu" });
const input = gpu.uploadImage(video);
const job = Job.fromTexture(op, input).withOutputTexture("rgba8unorm");
Object.assign(canvas, { width: job.outputTexture.width, height: job.outputTexture.height });
const context = canvas.getContext("webgpu");
context.configure({ device: gpu.device, format: "rgba8unorm", usage: GPUTextureUsage.STORAGE_BINDING });
const bound = gpu.prepare(job).bind({ input, output: context.getCurrentTexture() });

function frame() {
  gpu.uploadImage(video, { into: input });
  bound.setTexture("output", context.getCurrentTexture());
  bound.submit();`;
  const onCpu = `const pooler = await createPooler();
const context = new OffscreenCanvas(video.videoWidth, video.videoHeight).getContext("2d", { willReadFrequently: true });

async function frame() {
  context.drawImage(video, 0, 0);
  const pooled = await pooler.runImage(op, context.getImageData(0, 0, video.videoWidth, video.videoHeight));
  Object.assign(canvas, { width: pooled.width, height: pooled.height }).getContext("2d").putImageData(pooled, 0, 0);`;
  return `import { createPooler${gpu ? ", Job" : ""} } from "wgpu-pooling";

const video = Object.assign(document.createElement("video"), { muted: true, playsInline: true });
video.srcObject = await navigator.mediaDevices.getUserMedia({ video: true });
await video.play();
const canvas = document.body.appendChild(document.createElement("canvas"));

${descriptor}
${gpu ? onGpu : onCpu}
  video.requestVideoFrameCallback(frame);
}
await frame();`;
}

export function rust(subject: Subject): string {
  const { settings, source } = subject;
  const { reduce, window, outputType, ...options } = settings.op;
  const capital = (name: string): string => name.charAt(0).toUpperCase() + name.slice(1);
  // Each key is a method, and each of its names a variant of the enum that is named after the key.
  const calls = given(options).map(
    ([key, value]) => `    .${key}(${typeof value === "string" ? `${capital(key)}::${capital(value)}` : value})`,
  );
  if (outputType) calls.push(`    .output_type(DType::${capital(outputType)})`);
  const pool = `let op = Pool::new(Reduce::${capital(reduce)}, ${window})
${calls.join("\n")};
let pooled = pooler.run_blocking(&op, input)?;`;
  const steps = {
    values: `${pool}
let result = pooled.values.into_vec::<u8>()?;`,
    unpool: `${pool}
let indices = pooled.indices.expect("the operation has indices");
let result = pooler.unpool_blocking(&op, &pooled.values, &indices, &shape)?.values.into_vec::<u8>()?;`,
    peaks: `let search = Peaks::new(${window}, ${MOST_PEAKS})${reduce === "min" ? ".minima()" : ""}.layout(Layout::ChannelsLast);
let mut result = vec![0; pixels.len()];
for peak in pooler.peaks_blocking(&search, input)?.iter() {
    result[${placeOfPeak(subject)}] = peak.value.to_f64() as u8;
}`,
  };
  const body = `${source.recipe.rust}

let pooler = Pooler::new_blocking()?;
let shape = [${source.shape.join(", ")}];
let input = TensorView::new(&pixels, shape)?;
${steps[settings.show]}
Ok(std::fs::write("pooled.bin", result)?)`;
  return `use wgpu_pooling::*;

fn main() -> Result<(), Box<dyn std::error::Error>> {
${body.replace(/^(?=.)/gm, "    ")}
}`;
}

export function wgsl({ jobs, pooler }: Subject): string {
  const note = pooler.gpu ? [] : ["// This didn't run, because the CPU did the work. It is what a GPU would run.\n"];
  try {
    const dispatches = jobs.flatMap((job) => createProgram(job, pooler.gpu?.target).dispatches);
    return [...note, ...dispatches.map((dispatch) => dispatch.wgsl)].join("\n");
  } catch (error) {
    return `// No GPU runs this in one piece. ${error instanceof Error ? error.message : error}`;
  }
}
