"""Cases whose answers come from SciPy's filters, which are poolings with a stride of 1 that keep the size."""

from collections.abc import Iterator

import numpy as np
import scipy
from case import EXACT, Array, Json, case, draw, float_bound
from scipy import ndimage

SOURCE = f"SciPy {scipy.__version__}"
LAST = {"layout": "channelsLast"}

# Each row has a name, a type, an input shape, the window, and the rest of the descriptor.
FILTERS: list[tuple[str, str, list[int], list[int], Json]] = [
    ("an erosion", "u16", [1, 2, 7, 9], [3, 2], {"reduce": "min"}),
    ("an erosion by a large window", "f32", [1, 3, 12, 14], [8, 11], {"reduce": "min", **LAST}),
    ("a dilation of a volume", "i16", [1, 2, 4, 5, 6], [2, 1, 3], {"reduce": "max"}),
    ("a moving mean with zeros outside", "f32", [2, 1, 45], [18], {"reduce": "avg", "divisor": "full"}),
    ("a moving sum that saturates", "i16", [1, 2, 6, 7], [2, 3], {"reduce": "sum", **LAST}),
    ("a moving root mean square", "f32", [1, 2, 5, 8], [3, 2], {"reduce": "rms", "divisor": "full"}),
    ("a moving mean that ignores NaN", "f32", [1, 2, 6, 9], [2, 3], {"reduce": "avg", "nan": "ignore"}),
    ("a clamped dilation", "i8", [1, 1, 5, 11], [1, 4], {"reduce": "max", "clamp": [0, 100]}),
]


def filtered(array: Array, window: list[int], op: Json) -> Array:
    size, wide = [1, 1, *window], array.astype(np.float64)
    match op["reduce"]:
        # Repeating the edge can't change an extreme, so it stands for padding that never wins.
        case "min":
            return ndimage.minimum_filter(array, size, mode="nearest")
        case "max":
            return ndimage.maximum_filter(array, size, mode="nearest")
        case "sum":
            limits = np.iinfo(array.dtype)
            return ndimage.correlate(wide, np.ones(size), mode="constant").clip(limits.min, limits.max)
        case "rms":
            return np.sqrt(ndimage.generic_filter(wide**2, np.mean, size, mode="constant"))
        case "avg" if op.get("nan") == "ignore":
            return ndimage.generic_filter(wide, np.nanmean, size, mode="constant", cval=np.nan)
        case "avg":
            return ndimage.uniform_filter(wide, size, mode="constant")
    raise ValueError(f"SciPy has no filter for {op}")


def cases() -> Iterator[Json]:
    for name, dtype, shape, window, options in FILTERS:
        array = draw(name, dtype, shape)
        if "nan" in options:
            array.flat[3::7] = np.nan
        output = filtered(array, window, options)
        if "clamp" in options:
            output = output.clip(*options["clamp"])
        # SciPy puts the odd tap of an even window before its centre.
        op = {**options, "window": window, "stride": 1, "padding": "sameLower"}
        tolerance = float_bound(dtype) if op["reduce"] in ("avg", "rms") else EXACT
        yield case(f"scipy/{name}", SOURCE, "pool", op, dtype, tolerance, input=array, output=output)
