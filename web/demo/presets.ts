// Settings that are worth a look, each with what to look at.

export type Values = Readonly<Record<string, string>>;

export interface Preset {
  readonly name: string;
  readonly values: Values;
  readonly look: string;
  /** What else there is to see in the sample photo. */
  readonly inSample?: string;
}

const EVERY_PIXEL = { stride: "1", border: "same" };

export const PRESETS: readonly Preset[] = [
  {
    name: "CNN downsample",
    values: { window: "3", stride: "2", padding: "1" },
    look: "The output is half as wide, yet thin bright lines survive. Point at its top left corner to see the padding.",
    inSample: "Look at the whiskers too.",
  },
  {
    name: "Dilate",
    values: { window: "7", ...EVERY_PIXEL },
    look: "Each pixel takes the brightest value near it, so bright parts grow and dark ones shrink.",
    inSample: "Look at the whiskers and the pupils.",
  },
  {
    name: "Erode",
    values: { reduce: "min", window: "7", ...EVERY_PIXEL },
    look: "Each pixel takes the darkest value near it, so thin bright lines vanish and dark parts grow.",
    inSample: "Look at the whiskers and the pupils.",
  },
  {
    name: "Round dilate",
    values: { window: "9", footprint: "disc", ...EVERY_PIXEL },
    look: "Bright spots grow into discs and not squares, because the window's corners are left out.",
  },
  {
    name: "Texture",
    values: { reduce: "std", window: "5", ...EVERY_PIXEL },
    look: "Each pixel is the deviation of those around it, so rough parts and edges are bright and smooth parts are dark.",
  },
  {
    name: "Box blur",
    values: { reduce: "avg", window: "9", ...EVERY_PIXEL },
    look: "Each pixel is the mean of 81. Point at an edge, where there are fewer to divide by.",
  },
  {
    name: "Median",
    values: { source: "noisy", reduce: "median", window: "3", ...EVERY_PIXEL },
    look: "The specks vanish and the edges stay sharp. Change the reduction to avg, which only smears them.",
  },
  {
    name: "Mode of labels",
    values: { source: "labels", reduce: "mode", window: "4", stride: "4" },
    look: "Each colour is a class, and each window keeps its commonest. With avg, classes appear that were never there.",
  },
  {
    name: "Heat-map peaks",
    values: { source: "heat", window: "9", show: "peaks" },
    look: "Twelve blobs become twelve dots, because a pixel stays only if it is the largest in the window around it.",
  },
  {
    name: "Argmax and unpool",
    values: { window: "3", stride: "3", show: "unpool" },
    look: "Each window's winner goes back where it was found, for each colour apart. The other eight become 0.",
  },
  {
    name: "3D volume",
    values: { source: "volume", reduce: "avg", window: "3", stride: "3" },
    look: "The window is a cube, so three input slices make one output slice. Move the slice, and look at each layer.",
  },
  {
    name: "Camera",
    values: { source: "camera", reduce: "avg", window: "8", stride: "8" },
    look: "Every frame is pooled as it comes. Freeze one to look inside its windows.",
  },
];
