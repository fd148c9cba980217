import type { Pool } from "./descriptor.js";
import { PoolingError } from "./error.js";
import { infoOf, type Output, type Tensor } from "./tensor.js";

type Run = (call: "pool" | "rgba", op: Pool, input: Tensor) => Promise<Output>;

/** @internal Pools a picture as the tensor that it stands for: one batch item, with its channels last. */
export async function poolImage(op: Pool, image: ImageData | Tensor, run: Run): Promise<ImageData | Output> {
  const channelsLast: Pool = { ...op, layout: "channelsLast", axes: undefined };
  return isImageData(image) ? poolImageData(channelsLast, image, run) : poolPlane(channelsLast, image, run);
}

/** @internal */
export function isImageData(image: ImageData | Tensor): image is ImageData {
  return typeof image === "object" && image !== null && "width" in image && !("shape" in image);
}

async function poolImageData(op: Pool, image: ImageData, run: Run): Promise<ImageData> {
  for (const key of ["indices", "outputType"] as const) {
    if (op[key]) throw new PoolingError("descriptor", `invalid ${key}: an ImageData has no room for it; pool a tensor`);
  }
  const pixels = { data: image.data as Uint8ClampedArray, shape: [1, image.height, image.width, 4] };
  const { data, shape } = await run("rgba", { ...op, outputType: infoOf(pixels).dtype }, pixels);
  const [, height = 0, width = 0] = shape;
  const settings = { colorSpace: image.colorSpace, pixelFormat: Reflect.get(image, "pixelFormat") };
  return new ImageData(data as Uint8ClampedArray<ArrayBuffer>, width, height, settings);
}

async function poolPlane(op: Pool, image: Tensor, run: Run): Promise<Output> {
  const pooled = await run("pool", op, asItem(image));
  return { ...pooled, shape: pooled.shape.slice(1, 1 + image.shape.length) };
}

/** Weights of `[height, width]` are for every channel. */
function asItem(image: Tensor): Tensor {
  const { shape, strides, ...info } = infoOf(image);
  const rank = shape?.length;
  if (rank !== 2 && rank !== 3) {
    const reason = `a picture's is [height, width] or [height, width, channels], not [${String(shape)}]`;
    throw new PoolingError("tensor", `invalid shape: ${reason}`);
  }
  const channels = rank === 2 ? [1] : [];
  const span = (strides?.[0] ?? 0) * (shape[0] ?? 0);
  return {
    ...info,
    ...(rank === 2 && { layout: undefined }),
    convention: undefined,
    data: image.data,
    shape: [1, ...shape, ...channels],
    strides: strides && [span, ...strides, ...channels],
    weights: image.weights && asItem(image.weights as Tensor),
  };
}
