import type { Layout, PerAxis } from "./descriptor.js";

/**
 * What each bin of a box gives: the mean of its bilinear samples, the highest of those, the highest of their weighted
 * corners as in ONNX's `max` mode, or the highest of its whole elements.
 */
export type RoiMethod = "align" | "alignMax" | "alignMaxCorner" | "max";

/** The pooling of each of some boxes in a feature map to one size. */
export interface Rois {
  readonly method: RoiMethod;
  /** The bins that a box is cut into, down and across. */
  readonly size: PerAxis;
  /** What a box's corners are multiplied by to be in the map's elements. The default is 1. */
  readonly spatialScale?: number | undefined;
  /** A bin's samples along each axis. The default is 0, which is one for each element that it spans. */
  readonly samplingRatio?: number | undefined;
  /** Whether element `i` covers `i` to `i + 1`, which is the default. If not, it is centred on `i`. */
  readonly aligned?: boolean | undefined;
  readonly layout?: Layout | undefined;
}
