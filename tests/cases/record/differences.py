"""What other systems answer where docs/frameworks.md says that this library differs from them."""

import math
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import from_onnxruntime
import from_pytorch
import numpy as np
import onnx
import torch
from case import Array, Json
from onnx.backend.test.case.node import collect_testcases
from onnx.reference import ReferenceEvaluator

ONNX_TEST = "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"
NAN = math.nan


def line(*values: float, dtype: Any = np.float32) -> Array:
    return np.array(values, dtype).reshape(1, 1, -1)


def spelled(value: Any) -> Any:
    """JSON has no NaN or infinity, so those become text."""
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def plain(array: Array) -> Json:
    values = [spelled(value) for value in array.ravel().tolist()]
    return {"dtype": str(array.dtype), "shape": list(array.shape), "values": values}


def record(source: str, parameters: Json, inputs: Sequence[Array], run: Callable[[], Sequence[Array]]) -> Json:
    asked = {"source": source, "parameters": parameters, "inputs": [plain(array) for array in inputs]}
    try:
        outputs = run()
    # ONNX Runtime's exceptions have no base class of their own.
    except Exception as error:  # noqa: BLE001
        # What comes before the message names files on the machine that built the system.
        return {**asked, "refusal": str(error).strip().split("Status Message: ")[-1]}
    return {**asked, "outputs": [plain(array) for array in outputs]}


def pytorch(module: str, *inputs: Array, **arguments: Any) -> Json:
    def run() -> list[Array]:
        result = getattr(torch.nn, module)(**arguments)(*map(torch.from_numpy, inputs))
        return [each.numpy() for each in (result if isinstance(result, tuple) else [result])]

    parameters = {"op": module, **{key: spelled(value) for key, value in arguments.items()}}
    return record(from_pytorch.SOURCE, parameters, inputs, run)


def runtime(operator: str, *inputs: Array, indices: bool = False, **attributes: Any) -> Json:
    parameters = {"op": operator, **attributes, **({"indices": True} if indices else {})}
    if len(inputs) == 3:
        parameters["output_shape"] = inputs[2].tolist()
    return record(from_onnxruntime.SOURCE, parameters, inputs[:2],
                  lambda: from_onnxruntime.run(operator, attributes, list(inputs), 1 + indices))


def reference(operator: str, array: Array, **attributes: Any) -> Json:
    evaluator = ReferenceEvaluator(onnx.helper.make_node(operator, ["x"], ["y"], **attributes))
    return record(f"ONNX {onnx.__version__}'s reference evaluator", {"op": operator, **attributes}, [array],
                  lambda: list(evaluator.run(None, {"x": array})))


def quantised_mean(array: Array, zero_point: int, **attributes: Any) -> Json:
    quantization = {"scale": 1.0, "zeroPoint": zero_point}
    answer = record(from_onnxruntime.SOURCE, {"op": "AveragePool", **attributes}, [array],
                    lambda: [from_onnxruntime.quantised_mean(attributes, array, quantization, quantization)])
    return {**answer, "quantization": quantization}


def onnx_test() -> dict[str, Json]:
    """The far corner of ONNX's test: 2 x 2 x 2 windows, of which all but the first overhang the input."""
    with warnings.catch_warnings():
        # Collecting one operator's tests makes every operator's, and some of those overflow on purpose.
        warnings.simplefilter("ignore", RuntimeWarning)
        test = next(test for test in collect_testcases("AveragePool") if test.name == ONNX_TEST)
    attributes = {each.name: onnx.helper.get_attribute_value(each) for each in test.model.graph.node[0].attribute}
    (whole,), (stored,) = test.data_sets[0]
    corner, last = whole[..., 21:, 21:, 21:], np.s_[..., 7:, 7:, 7:]
    parameters = {"op": "AveragePool", **attributes}
    return {
        "overhang, stored": record(f"ONNX {onnx.__version__}'s {ONNX_TEST}", parameters, [corner],
                                   lambda: [stored[last]]),
        "overhang, run": record(from_onnxruntime.SOURCE, parameters, [],
                                lambda: [from_onnxruntime.run("AveragePool", attributes, [whole])[0][last]]),
    }


def records() -> dict[str, Json]:
    five, eight = line(*range(1, 6)), line(*range(1, 9))
    pairs: Json = {"kernel_shape": [2], "strides": [2]}
    valid_ceil: Json = {**pairs, "auto_pad": "VALID", "ceil_mode": 1}
    long_stride: Json = {"kernel_shape": [1], "strides": [4], "auto_pad": "SAME_UPPER"}
    dilated: Json = {"kernel_shape": [3], "dilations": [2], "auto_pad": "SAME_UPPER"}
    four_axes = np.arange(16, dtype=np.float32).reshape(1, 1, 2, 2, 2, 2)
    values, inside, strays = line(5, 6), line(1, 2, dtype=np.int64), line(3, 0, dtype=np.int64)
    return {
        "index type, PyTorch": pytorch("MaxPool1d", five, kernel_size=2, return_indices=True),
        "index type, ONNX": runtime("MaxPool", five, indices=True, **pairs),
        "index of a NaN": pytorch("MaxPool1d", line(NAN, 1, NAN), kernel_size=3, return_indices=True),
        "NaN in a max": runtime("MaxPool", line(NAN, 1, 1, NAN), indices=True, **pairs),
        "empty window, PyTorch": pytorch("MaxPool1d", line(1, 2), kernel_size=2, padding=1, dilation=3,
                                         return_indices=True),
        "empty window, ONNX": runtime("MaxPool", line(1, 2), indices=True, kernel_shape=[2], pads=[1, 1],
                                      dilations=[3]),
        "wide padding": pytorch("MaxPool1d", five, kernel_size=3, padding=2),
        "norm of negative values": pytorch("LPPool1d", line(-3, 2, 1, 4), norm_type=1, kernel_size=2),
        "norm of a partial window": pytorch("LPPool1d", five, norm_type=1, kernel_size=2, ceil_mode=True),
        "power below 1": pytorch("LPPool1d", line(1, 4, 9, 16), norm_type=0.5, kernel_size=2),
        "infinite power": pytorch("LPPool1d", line(-3, 2, 1, 4), norm_type=math.inf, kernel_size=2),
        "no batch axis": pytorch("MaxPool1d", five[0], kernel_size=2),
        "four spatial axes, reference": reference("MaxPool", four_axes, kernel_shape=[2, 2, 2, 2]),
        "four spatial axes, runtime": runtime("MaxPool", four_axes, kernel_shape=[2, 2, 2, 2]),
        "inferred shape, PyTorch": pytorch("MaxUnpool1d", values, inside, kernel_size=2),
        "inferred shape, ONNX": runtime("MaxUnpool", values, inside, kernel_shape=[3], strides=[2], pads=[1, 0]),
        "stray index, PyTorch": pytorch("MaxUnpool1d", values, strays, kernel_size=2),
        "stray index, ONNX": runtime("MaxUnpool", values, strays, **pairs),
        "larger shape that pools to the values": runtime(
            "MaxUnpool", line(5, 6, 7, 8).reshape(1, 1, 2, 2), np.array([[[[6, 8], [16, 18]]]]),
            np.array([1, 1, 5, 5]), kernel_shape=[2, 2], strides=[2, 2]),
        "larger shape that doesn't": runtime(
            "MaxUnpool", line(5, 6).reshape(1, 1, 2, 1), np.array([[[[1], [5]]]]),
            np.array([1, 1, 4, 4]), kernel_shape=[2, 2], strides=[2, 2]),
        "VALID with ceil_mode, runtime": runtime("MaxPool", five, **valid_ceil),
        "VALID with ceil_mode, reference": reference("MaxPool", five, **valid_ceil),
        "SAME_UPPER with a long stride, mean": runtime("AveragePool", eight, **long_stride),
        "SAME_UPPER with a long stride, max": runtime("MaxPool", eight, **long_stride),
        "SAME_UPPER with dilation, runtime": runtime("MaxPool", eight, **dilated),
        "SAME_UPPER with dilation, reference": reference("MaxPool", eight, **dilated),
        "integer mean": quantised_mean(line(126, 127, 128, 129, dtype=np.uint8), 128, **pairs),
        "float sum": pytorch("AvgPool1d", line(2**24, *[1] * 63), kernel_size=64),
        **onnx_test(),
    }
