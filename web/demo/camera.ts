// The camera, pooled live. A frame goes from the video to a texture, and from the pooled texture
// to the canvas, and never through the page's memory.

import { type GpuPooler, Job, type Pool } from "wgpu-pooling";
import { element, say } from "./page.js";

const video = element("video", HTMLVideoElement);
const canvas = element("live", HTMLCanvasElement);
let stream: MediaStream | undefined;
let stopPooling: (() => void) | undefined;

/** Starts the camera if it is off, and gives its name. */
export async function openCamera(): Promise<string> {
  if (!stream) {
    try {
      stream = await navigator.mediaDevices.getUserMedia({ video: true });
    } catch (cause) {
      const reason = isSecureContext ? String(cause) : "it needs a page that is served over HTTPS";
      throw new Error(`the camera couldn't be opened (${reason})`, { cause });
    }
    video.srcObject = stream;
    await video.play();
  }
  return stream.getVideoTracks()[0]?.label || "camera";
}

export function closeCamera(): void {
  stopPooling?.();
  for (const track of stream?.getTracks() ?? []) track.stop();
  stream = undefined;
  video.srcObject = null;
}

/** The frame that is showing. */
export function still(): Promise<ImageBitmap> {
  return createImageBitmap(video);
}

/** Calls `onResize` when the frames change size, as when a phone is turned. */
export function watchCamera(onResize: () => void): void {
  video.addEventListener("resize", () => stopPooling && onResize());
}

/** Pools every frame from now on with `op`, and gives the job. */
export function poolLive(gpu: GpuPooler, op: Pool, onError: (error: unknown) => void): Job {
  stopPooling?.();
  const { videoWidth: width, videoHeight: height } = video;
  say("input-size", `${width} × ${height}`);
  element("stage", HTMLElement).style.setProperty("--aspect", String(width / height));
  const job = Job.fromTexture(op, { format: "rgba8unorm", width, height }).withOutputTexture("rgba8unorm");
  const output = gpu.createTexture(job.outputTexture);
  const input = gpu.uploadImage(video);
  const bound = gpu.prepare(job).bind({ input, output });

  const { device } = gpu;
  const context = canvas.getContext("webgpu") as GPUCanvasContext;
  Object.assign(canvas, { width: output.width, height: output.height });
  context.configure({ device, format: output.format, usage: GPUTextureUsage.COPY_DST });
  say("output-size", `${output.width} × ${output.height}`);

  let waiting = 0;
  const frame = async (): Promise<void> => {
    if (video.videoWidth !== width || video.videoHeight !== height) return;
    const start = performance.now();
    gpu.uploadImage(video, { into: input });
    const encoder = device.createCommandEncoder();
    bound.record(encoder);
    encoder.copyTextureToTexture({ texture: output }, { texture: context.getCurrentTexture() }, output);
    device.queue.submit([encoder.finish()]);
    // A slow device skips frames instead of falling behind.
    await device.queue.onSubmittedWorkDone();
    if (stopPooling !== stop) return;
    say("time", `${(performance.now() - start).toFixed(1)} ms a frame, with no readback`);
    next();
  };
  const next = (): void => {
    waiting = video.requestVideoFrameCallback(() => frame().catch(onError));
  };
  const stop = (): void => {
    stopPooling = undefined;
    video.cancelVideoFrameCallback(waiting);
    bound.dispose();
    for (const texture of [input, output]) texture.destroy();
  };
  stopPooling = stop;
  next();
  return job;
}
