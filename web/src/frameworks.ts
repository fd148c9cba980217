import type { PerAxis, Pool } from "./descriptor.js";
import type { Rois } from "./rois.js";
import { ask, toJson } from "./wasm.js";

/** A `torch.nn` pooling module and its arguments. */
export interface PyTorchModule {
  readonly op: `${"Max" | "Avg" | "LP" | "AdaptiveMax" | "AdaptiveAvg"}Pool${1 | 2 | 3}d`;
  readonly kernel_size?: PerAxis;
  readonly stride?: PerAxis | null;
  readonly padding?: PerAxis;
  readonly dilation?: PerAxis;
  readonly ceil_mode?: boolean;
  readonly return_indices?: boolean;
  readonly count_include_pad?: boolean;
  readonly divisor_override?: number | null;
  readonly norm_type?: number;
  readonly output_size?: number | readonly (number | null)[];
}

/** An ONNX pooling node and its attributes. */
export interface OnnxNode {
  readonly op: `${"" | "Global"}${"Max" | "Average" | "Lp"}Pool`;
  readonly kernel_shape?: readonly number[];
  readonly strides?: readonly number[];
  readonly pads?: readonly number[];
  readonly dilations?: readonly number[];
  readonly auto_pad?: "NOTSET" | "SAME_UPPER" | "SAME_LOWER" | "VALID";
  readonly ceil_mode?: boolean | 0 | 1;
  readonly count_include_pad?: boolean | 0 | 1;
  readonly storage_order?: 0 | 1;
  readonly p?: number;
  /** Not an attribute: whether a `MaxPool` node has its second output. */
  readonly indices?: boolean;
}

/** An ONNX node that pools regions of interest, and its attributes. */
export interface OnnxRoiNode {
  readonly op: "RoiAlign" | "MaxRoiPool";
  readonly mode?: "avg" | "max";
  readonly coordinate_transformation_mode?: "half_pixel" | "output_half_pixel";
  readonly output_height?: number;
  readonly output_width?: number;
  readonly sampling_ratio?: number;
  readonly spatial_scale?: number;
  readonly pooled_shape?: readonly number[];
}

/** A WebNN pooling operation and its `MLPool2dOptions`. */
export interface WebNnOperation {
  readonly op: "averagePool2d" | "l2Pool2d" | "maxPool2d";
  readonly windowDimensions?: readonly number[];
  readonly padding?: readonly number[];
  readonly strides?: readonly number[];
  readonly dilations?: readonly number[];
  readonly layout?: "nchw" | "nhwc";
  readonly outputShapeRounding?: "floor" | "ceil";
  /** What earlier drafts call `outputShapeRounding`. */
  readonly roundingType?: "floor" | "ceil";
  readonly outputSizes?: readonly number[];
  readonly label?: string;
}

/** The descriptor that does what this PyTorch module does to an input of this shape. */
export function fromPyTorch(module: PyTorchModule, inputShape: readonly number[]): Pool {
  return ask((wasm) => wasm.fromFramework("pytorch", toJson(module), toJson(inputShape)));
}

/** The descriptor that does what this ONNX node does to an input of this shape. */
export function fromOnnx(node: OnnxNode, inputShape: readonly number[]): Pool {
  return ask((wasm) => wasm.fromFramework("onnx", toJson(node), toJson(inputShape)));
}

/** The descriptor that does what this `RoiAlign` or `MaxRoiPool` node does. */
export function roisFromOnnx(node: OnnxRoiNode): Rois {
  return ask((wasm) => wasm.roisFromOnnx(toJson(node)));
}

/** The descriptor that does what this WebNN operation does to an input of this shape. */
export function fromWebNn(operation: WebNnOperation, inputShape: readonly number[]): Pool {
  return ask((wasm) => wasm.fromFramework("webnn", toJson(operation), toJson(inputShape)));
}
