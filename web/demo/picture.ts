// Reads a picture's pixels, without holding the page up.

import { inStrips } from "./page.js";
import type { Source } from "./sources.js";

export interface Picture extends Source {
  /** Why parts of it have become white, if any have. */
  readonly gaps: "transparent" | "missing" | undefined;
}

/** An SVG need have no size of its own. */
const USUAL_SIZE = 512;

const ABRIDGED = '"data:…"; // Copying puts the whole photo here.';

/** Its code reads the file `name`. With `embeds`, its JavaScript holds the file instead, and so runs in any page. */
export async function picture(file: Blob, name: string, embeds = false): Promise<Picture> {
  const image = Object.assign(new Image(), { src: URL.createObjectURL(file) });
  await image.decode().finally(() => URL.revokeObjectURL(image.src));
  const [width, height] = [image.naturalWidth || USUAL_SIZE, image.naturalHeight || USUAL_SIZE];
  const context = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
  if (!context) throw new Error("it is too large for this browser");
  context.drawImage(image, 0, 0, width, height);
  Object.assign(context, { fillStyle: "white", globalCompositeOperation: "destination-over" });

  const data = new Uint8Array(width * height * 3);
  let wasTransparent = false;
  await inStrips(width, height, (top, rows) => {
    const read = (): ImageDataArray => context.getImageData(0, top, width, rows).data;
    wasTransparent ||= read().some((byte, at) => at % 4 === 3 && byte < 255);
    context.fillRect(0, top, width, rows);
    const [rgba, strip] = [read(), data.subarray(3 * top * width, 3 * (top + rows) * width)];
    for (let at = 0; at < strip.length; at++) strip[at] = rgba[at + Math.floor(at / 3)] ?? 0;
  });
  const gaps = wasTransparent ? ((await isWhole(file)) ? "transparent" : "missing") : undefined;
  const recipe = recipeOf(name, width, height, embeds ? await dataUrl(file) : undefined);
  return { name, data, shape: [1, height, width, 3], gaps, recipe };
}

/** An image shows as much of a file as there is, but a bitmap needs all of it. No bitmap can be made of an SVG. */
async function isWhole(file: Blob): Promise<boolean> {
  const bitmap = await createImageBitmap(file).catch(() => undefined);
  bitmap?.close();
  return bitmap !== undefined || file.type === "image/svg+xml";
}

function dataUrl(file: Blob): Promise<string> {
  return new Promise((onRead, onerror) => {
    const reader = Object.assign(new FileReader(), { onload: () => onRead(String(reader.result)), onerror });
    reader.readAsDataURL(file);
  });
}

/** Code as it is copied, with the picture that its recipe embeds. */
export function unabridged(code: string, recipe: Source["recipe"] | undefined): string {
  return code.replace(ABRIDGED, () => `${JSON.stringify(recipe?.embedded)};`);
}

export function recipeOf(name: string, width: number, height: number, embedded?: string): Source["recipe"] {
  const beside = `${JSON.stringify(`./${encodeURIComponent(name)}`)}; // Put your picture beside the page.`;
  const javascript = `const image = new Image();
image.src = ${embedded ? ABRIDGED : beside}
await image.decode();
const context = new OffscreenCanvas(${width}, ${height}).getContext("2d", { willReadFrequently: true });
context.drawImage(image, 0, 0, ${width}, ${height});
Object.assign(context, { fillStyle: "white", globalCompositeOperation: "destination-over" }).fillRect(0, 0, ${width}, ${height});
const pixels = context.getImageData(0, 0, ${width}, ${height}).data.filter((_, at) => at % 4 < 3);`;
  const literal = name.replace(/["\\\p{C}]/gu, (letter) => `\\u{${letter.codePointAt(0)?.toString(16)}}`);
  const rust = `// This needs the \`image\` crate, and the input picture in the working folder.
let pixels = image::open("${literal}")?.into_rgb8().into_raw();`;
  return { javascript, rust, embedded };
}
