"""Cases whose answers ONNX Runtime computes on the CPU."""

from collections.abc import Iterator

import numpy as np
import onnxruntime
from case import EXACT, Array, Json, case, draw, float_bound
from onnx import helper

SOURCE = f"ONNX Runtime {onnxruntime.__version__}"
LAST = {"layout": "channelsLast"}

# Each row has a name, a type, an input shape, an operator and its attributes, and the same operation as a descriptor.
POOLS: list[tuple[str, str, list[int], str, Json, Json]] = [
    ("uneven padding and dilation", "f32", [2, 2, 7, 10], "MaxPool",
     {"kernel_shape": [3, 2], "strides": [1, 3], "pads": [2, 0, 1, 1], "dilations": [2, 1]},
     {"reduce": "max", "window": [3, 2], "stride": [1, 3], "padding": [[2, 1], [0, 1]], "dilation": [2, 1],
      "indices": "tensor"}),
    ("column-major indices", "f32", [2, 2, 3, 5, 6], "MaxPool",
     {"kernel_shape": [2, 3, 2], "strides": [1, 2, 3], "storage_order": 1},
     {"reduce": "max", "window": [2, 3, 2], "stride": [1, 2, 3], "indices": "tensorColumnMajor"}),
    ("SAME_UPPER", "u8", [1, 3, 8, 9], "MaxPool",
     {"kernel_shape": [3, 2], "strides": [2, 1], "auto_pad": "SAME_UPPER"},
     {"reduce": "max", "window": [3, 2], "stride": [2, 1], "padding": "same", **LAST}),
    ("ceil mode", "i8", [1, 2, 6, 11], "MaxPool",
     {"kernel_shape": [3, 2], "strides": [2, 4], "ceil_mode": 1},
     {"reduce": "max", "window": [3, 2], "stride": [2, 4], "rounding": "ceil"}),
    ("SAME_LOWER", "f32", [1, 2, 8, 9], "AveragePool",
     {"kernel_shape": [3, 4], "strides": [2, 1], "auto_pad": "SAME_LOWER"},
     {"reduce": "avg", "window": [3, 4], "stride": [2, 1], "padding": "sameLower"}),
    ("a dilated mean that counts padding", "f32", [2, 3, 14], "AveragePool",
     {"kernel_shape": [3], "strides": [3], "pads": [2, 0], "dilations": [2], "count_include_pad": 1, "ceil_mode": 1},
     {"reduce": "avg", "window": 3, "stride": 3, "padding": [[2, 0]], "dilation": 2, "divisor": "padded",
      "rounding": "ceil"}),
    ("the L2 norm", "f32", [1, 4, 6, 7], "LpPool",
     {"kernel_shape": [2, 3], "strides": [1, 2], "pads": [1, 0, 0, 2]},
     {"reduce": "l2", "window": [2, 3], "stride": [1, 2], "padding": [[1, 0], [0, 2]], **LAST}),
    ("an odd power of negative values", "f32", [1, 2, 13], "LpPool",
     {"kernel_shape": [4], "strides": [3], "p": 3},
     {"reduce": {"lp": 3}, "window": 4, "stride": 3}),
    ("a global mean", "f32", [2, 5, 7, 9], "GlobalAveragePool", {}, {"reduce": "avg", "window": "global", **LAST}),
]


def run(operator: str, attributes: Json, inputs: list[Array], outputs: int = 1, domain: str = "") -> list[Array]:
    """Runs a model of one node."""
    feed = {f"x{number}": array for number, array in enumerate(inputs)}
    results = [f"y{number}" for number in range(outputs)]
    graph = helper.make_graph(
        [helper.make_node(operator, list(feed), results, domain=domain, **attributes)],
        operator,
        [helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
         for name, array in feed.items()],
        [helper.make_empty_tensor_value_info(name) for name in results],
    )
    opsets = [helper.make_opsetid("", 22), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
    options = onnxruntime.SessionOptions()
    # A refusal is recorded from its exception, and needn't be logged too.
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
    return list(session.run(None, feed))


def quantised_mean(attributes: Json, array: Array, before: Json, after: Json) -> Array:
    """Runs QLinearAveragePool, from the quantisation `before` to the one `after`."""
    numbers = [[np.array(each["scale"], np.float32), np.array(each["zeroPoint"], array.dtype)]
               for each in (before, after)]
    return run("QLinearAveragePool", attributes, [array, *numbers[0], *numbers[1]], domain="com.microsoft")[0]


def pool(name: str, dtype: str, shape: list[int], operator: str, attributes: Json, op: Json) -> Json:
    array = draw(name, dtype, shape)
    results = run(operator, attributes, [array], 2 if "indices" in op else 1)
    selects = op["reduce"] == "max"
    tolerance = EXACT if selects else float_bound(dtype, float(run(operator, attributes, [abs(array)])[0].max()))
    return case(f"onnxruntime/{name}", SOURCE, "pool", op, dtype, tolerance,
                input=array, **dict(zip(["output", "indices"], results, strict=False)))


def requantise() -> Json:
    name = "onnxruntime/a mean with a new quantisation"
    array = draw(name, "u8", [1, 3, 6, 7])
    before, after = {"scale": 0.25, "zeroPoint": 120}, {"scale": 0.125, "zeroPoint": 90}
    attributes = {"kernel_shape": [3, 2], "strides": [1, 2], "pads": [1, 0, 1, 1], "count_include_pad": 1}
    op = {"reduce": "avg", "window": [3, 2], "stride": [1, 2], "padding": [1, [0, 1]], "divisor": "padded",
          "outputQuantization": after}
    result = case(name, SOURCE, "pool", op, "u8", {"abs": 1, "rel": 0},
                  input=array, output=quantised_mean(attributes, array, before, after))
    result["input"]["quantization"], result["output"]["quantization"] = before, after
    return result


def unpool() -> Json:
    name = "onnxruntime/unpool to a given shape"
    attributes = {"kernel_shape": [2, 3], "strides": [2, 3]}
    array = draw(name, "f32", [2, 2, 5, 8])
    values, indices = run("MaxPool", attributes, [array], 2)
    (output,) = run("MaxUnpool", attributes, [values, indices, np.array(array.shape, np.int64)])
    op = {"reduce": "max", "window": [2, 3], "indices": "tensor"}
    return case(name, SOURCE, "unpool", op, "f32", EXACT, input=values, indices=indices, output=output)


def cases() -> Iterator[Json]:
    for row in POOLS:
        yield pool(*row)
    yield requantise()
    yield unpool()
