// The camera, pooled live. On a GPU, a frame goes from the video to a texture, and from the pooled texture
// to the canvas, and never through the page's memory.

import { type GpuPooler, Job, type Pool, type Pooler } from "wgpu-pooling";
import { video } from "./camera.js";
import { element, say } from "./page.js";
import { sizesOf } from "./sources.js";
import { setAspect, show } from "./stage.js";

/** One way of pooling the frames. */
interface Live {
  readonly job: Job;
  readonly size: { readonly width: number; readonly height: number };
  /** Pools the frame that is showing. It draws nothing late if it is no longer wanted. */
  frame(isWanted: () => boolean): Promise<void>;
  dispose?(): void;
}

let stopPooling: (() => void) | undefined;

export function stopLive(): void {
  stopPooling?.();
}

/** Pools every frame from now on with `op`, and gives the job. */
export function poolLive(pooler: Pooler, op: Pool, onError: (error: unknown) => void): Job {
  stopLive();
  const { videoWidth: width, videoHeight: height } = video;
  say("input-size", `${width} × ${height}`);
  setAspect(width, height);
  const live = pooler.gpu ? onGpu(pooler.gpu, op, width, height) : onCpu(pooler, op, width, height);
  document.body.classList.add(pooler.gpu ? "on-gpu" : "on-cpu");
  say("output-size", `${live.size.width} × ${live.size.height}`);

  let waiting = 0;
  const frame = async (): Promise<void> => {
    if (video.videoWidth !== width || video.videoHeight !== height) return;
    const start = performance.now();
    // A slow device skips frames instead of falling behind.
    await live.frame(() => stopPooling === stop);
    if (stopPooling !== stop) return;
    say("time", `${(performance.now() - start).toFixed(1)} ms a frame${pooler.gpu ? ", with no readback" : ""}`);
    next();
  };
  const next = (): void => {
    waiting = video.requestVideoFrameCallback(() => frame().catch(onError));
  };
  const stop = (): void => {
    stopPooling = undefined;
    video.cancelVideoFrameCallback(waiting);
    document.body.classList.remove("on-gpu", "on-cpu");
    live.dispose?.();
  };
  stopPooling = stop;
  next();
  return live.job;
}

function onGpu(gpu: GpuPooler, op: Pool, width: number, height: number): Live {
  const job = Job.fromTexture(op, { format: "rgba8unorm", width, height }).withOutputTexture("rgba8unorm");
  const prepared = gpu.prepare(job);
  const [input, output, { device }] = [gpu.uploadImage(video), gpu.createTexture(job.outputTexture), gpu];
  const bound = prepared.bind({ input, output });
  const canvas = Object.assign(element("live", HTMLCanvasElement), { width: output.width, height: output.height });
  const context = canvas.getContext("webgpu") as GPUCanvasContext;
  context.configure({ device, format: output.format, usage: GPUTextureUsage.COPY_DST });
  return {
    job,
    size: output,
    frame: async () => {
      gpu.uploadImage(video, { into: input });
      const encoder = device.createCommandEncoder();
      bound.record(encoder);
      encoder.copyTextureToTexture({ texture: output }, { texture: context.getCurrentTexture() }, output);
      device.queue.submit([encoder.finish()]);
      await device.queue.onSubmittedWorkDone();
    },
    dispose: () => {
      bound.dispose();
      for (const texture of [input, output]) texture.destroy();
    },
  };
}

function onCpu(pooler: Pooler, op: Pool, width: number, height: number): Live {
  const job = Job.forward(op, { dtype: "u8", shape: [1, height, width, 4] });
  const context = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
  if (!context) throw new Error("the camera's frames are too large for this browser");
  return {
    job,
    size: sizesOf(job.output),
    frame: async (isWanted) => {
      context.drawImage(video, 0, 0);
      const pooled = await pooler.runImage(op, context.getImageData(0, 0, width, height));
      // The alpha is pooled too, and padding in a mean would make it see-through.
      for (let at = 3; at < pooled.data.length; at += 4) pooled.data[at] = 255;
      if (isWanted()) show("output", pooled);
    },
  };
}
