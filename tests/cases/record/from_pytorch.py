"""Cases whose answers PyTorch computes on the CPU in f64: pooling, gradients and unpooling."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from case import EXACT, Array, Json, case, draw, float_bound

SOURCE = f"PyTorch {torch.__version__}"
LAST = {"layout": "channelsLast"}

# Each row has a name, a type, an input shape, a module's name and arguments, and the same operation as a
# descriptor. The descriptors are written out here so that no code of the library has a part in a case.
Row = tuple[str, str, list[int], str, Json, Json]

POOLS: list[Row] = [
    ("max with every option", "f32", [2, 3, 9, 12], "MaxPool2d",
     {"kernel_size": [3, 2], "stride": [2, 3], "padding": [1, 0], "dilation": [1, 2], "ceil_mode": True},
     {"reduce": "max", "window": [3, 2], "stride": [2, 3], "padding": [1, 0], "dilation": [1, 2], "rounding": "ceil",
      "indices": "plane"}),
    ("ceil mode drops a window that starts in the padding", "f16", [1, 2, 5], "MaxPool1d",
     {"kernel_size": 2, "padding": 1, "ceil_mode": True},
     {"reduce": "max", "window": 2, "padding": 1, "rounding": "ceil", "indices": "plane"}),
    ("max of a volume", "bf16", [1, 3, 4, 5, 7], "MaxPool3d",
     {"kernel_size": [2, 1, 3], "stride": [1, 2, 3]},
     {"reduce": "max", "window": [2, 1, 3], "stride": [1, 2, 3], "indices": "plane", **LAST}),
    ("max of a large overlapping window", "f32", [1, 2, 13, 15], "MaxPool2d",
     {"kernel_size": [7, 9], "stride": 1, "padding": [3, 2]},
     {"reduce": "max", "window": [7, 9], "stride": 1, "padding": [3, 2], "indices": "plane"}),
    ("the mean counts padding but not overhang", "f32", [2, 2, 6, 9], "AvgPool2d",
     {"kernel_size": [3, 4], "stride": [2, 3], "padding": [1, 1], "ceil_mode": True},
     {"reduce": "avg", "window": [3, 4], "stride": [2, 3], "padding": 1, "rounding": "ceil", "divisor": "padded"}),
    ("the mean leaves padding out", "f16", [1, 5, 7, 6], "AvgPool2d",
     {"kernel_size": [2, 3], "stride": [1, 2], "padding": 1, "count_include_pad": False},
     {"reduce": "avg", "window": [2, 3], "stride": [1, 2], "padding": 1, **LAST}),
    ("a fixed divisor", "bf16", [1, 2, 3, 4, 7], "AvgPool3d",
     {"kernel_size": [2, 1, 3], "divisor_override": 7},
     {"reduce": "avg", "window": [2, 1, 3], "divisor": 7}),
    ("a divisor of one is a sum", "f32", [2, 1, 5, 8], "AvgPool2d",
     {"kernel_size": [2, 3], "stride": [1, 2], "divisor_override": 1},
     {"reduce": "sum", "window": [2, 3], "stride": [1, 2]}),
    ("adaptive means that overlap", "f32", [1, 3, 7, 11], "AdaptiveAvgPool2d",
     {"output_size": [3, 4]},
     {"reduce": "avg", "window": {"adaptive": [3, 4]}, **LAST}),
    ("more adaptive windows than elements", "f32", [2, 2, 5, 3], "AdaptiveMaxPool2d",
     {"output_size": [2, 7]},
     {"reduce": "max", "window": {"adaptive": [2, 7]}, "indices": "plane"}),
    ("a global max", "f16", [2, 3, 3, 5, 7], "AdaptiveMaxPool3d",
     {"output_size": 1},
     {"reduce": "max", "window": "global", "indices": "plane"}),
    ("an even power", "f32", [1, 3, 14], "LPPool1d",
     {"norm_type": 4, "kernel_size": 3, "stride": 2},
     {"reduce": {"lp": 4}, "window": 3, "stride": 2}),
    ("overlapping Euclidean norms", "f32", [1, 2, 7, 8], "LPPool2d",
     {"norm_type": 2, "kernel_size": [3, 2], "stride": 1},
     {"reduce": "l2", "window": [3, 2], "stride": 1, **LAST}),
]
WITH_GRADIENTS = {
    "max with every option",
    "max of a volume",
    "the mean counts padding but not overhang",
    "the mean leaves padding out",
    "a divisor of one is a sum",
    "adaptive means that overlap",
    "more adaptive windows than elements",
    "an even power",
    "overlapping Euclidean norms",
}
# Each row has a name, a type, an input shape, and the window, stride and padding.
UNPOOLS: list[tuple[str, str, list[int], list[int], list[int], list[int]]] = [
    ("unpool to odd sizes", "f32", [2, 2, 7, 11], [2, 3], [2, 3], [0, 0]),
    ("unpool overlapping windows", "f16", [1, 3, 12], [3], [2], [1]),
    ("unpool a volume of bytes", "i8", [1, 2, 4, 5, 7], [2, 1, 3], [2, 2, 3], [1, 0, 0]),
]


def wide(array: Array) -> Any:
    return torch.from_numpy(array.astype(np.float64))


def pool(name: str, dtype: str, shape: list[int], module: str, arguments: Json, op: Json) -> Iterator[Json]:
    selects = "indices" in op
    layer = getattr(torch.nn, module)(**arguments, **({"return_indices": True} if selects else {}))
    array = draw(name, dtype, shape)
    variable = wide(array).requires_grad_()
    output, indices = layer(variable) if selects else (layer(variable), None)
    found = {} if indices is None else {"indices": indices.numpy()}
    tolerance = EXACT if selects else float_bound(dtype, float(layer(variable.detach().abs()).max()))
    yield case(f"pytorch/{name}", SOURCE, "pool", op, dtype, tolerance,
               input=array, output=output.detach().numpy(), **found)

    if name in WITH_GRADIENTS:
        gradient = draw(f"{name}, gradient", dtype, output.shape)
        (magnitudes,) = torch.autograd.grad(output, variable, wide(gradient).abs(), retain_graph=True)
        (result,) = torch.autograd.grad(output, variable, wide(gradient))
        tolerance = float_bound(dtype, float(magnitudes.abs().max()))
        yield case(f"pytorch/{name}, backward", SOURCE, "backward", op, dtype, tolerance,
                   input=array, gradient=gradient, output=result.numpy())


def unpool(name: str, dtype: str, shape: list[int], window: list[int], stride: list[int], padding: list[int]) -> Json:
    down, up = (getattr(torch.nn.functional, f"max_{way}{len(window)}d") for way in ("pool", "unpool"))
    values, indices = down(wide(draw(name, dtype, shape)), window, stride, padding, return_indices=True)
    output = up(values, indices, window, stride, padding, output_size=shape[2:])
    op = {"reduce": "max", "window": window, "stride": stride, "padding": padding, "indices": "plane"}
    return case(f"pytorch/{name}", SOURCE, "unpool", op, dtype, EXACT,
                input=values.numpy(), indices=indices.numpy(), output=output.numpy())


def cases() -> Iterator[Json]:
    for row in POOLS:
        yield from pool(*row)
    for name, dtype, shape, window, stride, padding in UNPOOLS:
        yield unpool(name, dtype, shape, window, stride, padding)
