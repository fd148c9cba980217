// Reads a picture's pixels, without holding the page up.

import { inStrips } from "./page.js";
import type { Source } from "./sources.js";

export interface Picture extends Source {
  /** Whether it had transparent parts, which have become white. */
  readonly wasTransparent: boolean;
}

/** An SVG need have no size of its own. */
const USUAL_SIZE = 512;

/** Its code reads the file `name`, or in JavaScript the public `address` if it has one. */
export async function picture(file: Blob, name: string, address?: string): Promise<Picture> {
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
  return { name, data, shape: [1, height, width, 3], wasTransparent, recipe: recipeOf(name, address, width, height) };
}

export function recipeOf(name: string, address: string | undefined, width: number, height: number): Source["recipe"] {
  const javascript = `const image = Object.assign(new Image(), { crossOrigin: "anonymous" });
image.src = ${JSON.stringify(address ?? `./${encodeURIComponent(name)}`)};${address ? "" : " // Put your picture beside the page."}
await image.decode();
const context = new OffscreenCanvas(${width}, ${height}).getContext("2d", { willReadFrequently: true });
context.drawImage(image, 0, 0, ${width}, ${height});
Object.assign(context, { fillStyle: "white", globalCompositeOperation: "destination-over" }).fillRect(0, 0, ${width}, ${height});
const pixels = context.getImageData(0, 0, ${width}, ${height}).data.filter((_, at) => at % 4 < 3);`;
  const literal = name.replace(/["\\\p{C}]/gu, (letter) => `\\u{${letter.codePointAt(0)?.toString(16)}}`);
  const rust = `// This needs the \`image\` crate, and the input picture in the working folder.
let pixels = image::open("${literal}")?.into_rgb8().into_raw();`;
  return { javascript, rust };
}
