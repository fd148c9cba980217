/** Runs in a page: uploads each kind of image, and gives what pooling makes of it beside what it should. */
export async function poolEachSource(isCompatibility) {
  await pooling.init();
  const adapter = await navigator.gpu.requestAdapter(isCompatibility ? { featureLevel: "compatibility" } : {});
  const { gpu } = await pooling.createPooler({ device: await adapter.requestDevice() });
  const pooled = async (source, options) => {
    const input = gpu.uploadImage(source, options);
    const job = pooling.Job.fromTexture({ reduce: "max", window: "global", layout: "channelsLast" }, input);
    return [...(await gpu.run(job, { input }).output.read()).data];
  };
  const filled = (color) =>
    new ImageData(
      Uint8ClampedArray.from({ length: 4096 }, (_, at) => color[at % 4]),
      32,
      32,
    );

  const [orange, faint] = [filled([255, 128, 0, 255]), filled([200, 100, 50, 3])];
  const canvas = Object.assign(document.createElement("canvas"), { width: 32, height: 32 });
  const paint = () => canvas.getContext("2d").putImageData(orange, 0, 0);
  paint();
  const video = Object.assign(document.createElement("video"), { muted: true, srcObject: canvas.captureStream() });
  const painting = setInterval(paint, 20);
  await video.play();
  await new Promise((shown) => video.requestVideoFrameCallback(shown));

  // A video's colours may have been through another colour space.
  const roughly = (channels) => channels.map((value) => Math.round(value / 64));
  const seen = {
    isCore: gpu.device.features.has("core-features-and-limits"),
    imageData: await pooled(orange),
    premultiplied: await pooled(faint),
    straight: await pooled(faint, { premultipliedAlpha: false }),
    bitmap: await pooled(await createImageBitmap(orange)),
    canvas: await pooled(canvas),
    frame: roughly(await pooled(new VideoFrame(canvas, { timestamp: 0 }))),
    video: roughly(await pooled(video)),
  };
  clearInterval(painting);
  return seen;
}

const ORANGE = [255, 128, 0, 255];

export const EACH_SOURCE = {
  imageData: ORANGE,
  premultiplied: [2, 1, 1, 3],
  straight: [200, 100, 50, 3],
  bitmap: ORANGE,
  canvas: ORANGE,
  frame: [4, 2, 0, 4],
  video: [4, 2, 0, 4],
};
