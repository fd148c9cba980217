"""Cases whose answers come from SciPy's filters, which are poolings with a stride of 1 that keep the size."""

from collections.abc import Iterator

import numpy as np
import scipy
from case import EXACT, Array, Json, case, draw, float_bound
from scipy import ndimage, stats

SOURCE = f"SciPy {scipy.__version__}"
LAST = {"layout": "channelsLast"}

# Each row has a name, a type, an input shape, the window, and the rest of the descriptor.
FILTERS: list[tuple[str, str, list[int], list[int], Json]] = [
    ("an erosion", "u16", [1, 2, 7, 9], [3, 2], {"reduce": "min"}),
    ("an erosion by a large window", "f32", [1, 3, 12, 14], [8, 11], {"reduce": "min", **LAST}),
    ("a dilation of a volume", "i16", [1, 2, 4, 5, 6], [2, 1, 3], {"reduce": "max"}),
    ("a moving mean with zeros outside", "f32", [2, 1, 45], [18], {"reduce": "avg", "divisor": "full"}),
    ("a moving sum that saturates", "i16", [1, 2, 6, 7], [2, 3], {"reduce": "sum", "outputType": "i16", **LAST}),
    ("a moving root mean square", "f32", [1, 2, 5, 8], [3, 2], {"reduce": "rms", "divisor": "full"}),
    ("a moving mean that ignores NaN", "f32", [1, 2, 6, 9], [2, 3], {"reduce": "avg", "nan": "ignore"}),
    ("a clamped dilation", "i8", [1, 1, 5, 11], [1, 4], {"reduce": "max", "clamp": [0, 100]}),
    ("a median of a picture", "u8", [1, 3, 7, 9], [3, 3], {"reduce": "median", "border": "edge", **LAST}),
    ("a median of an even window", "f32", [1, 2, 6, 7], [2, 4], {"reduce": "median", "border": "symmetric"}),
    ("a median of a large window", "i32", [1, 1, 9, 8], [7, 6], {"reduce": "median", "border": "reflect"}),
    ("a border wider than the input", "f32", [1, 2, 4], [19], {"reduce": "avg", "border": "symmetric"}),
    ("a constant border", "i16", [1, 2, 5, 6], [3, 2], {"reduce": "min", "border": {"constant": -20000}}),
    ("a mode of labels", "u32", [1, 1, 4, 5, 6], [2, 2, 2], {"reduce": "mode", "border": "edge"}),
    ("a dilation that skips nodata", "u16", [1, 2, 6, 7], [2, 3], {"reduce": "max", "nodata": 65535}),
]
MODES = {"edge": "nearest", "reflect": "mirror", "symmetric": "reflect"}


def bordered(array: Array, size: list[int], op: Json) -> Array:
    border = op["border"]
    outside = {"mode": "constant", "cval": border["constant"]} if isinstance(border, dict) else {"mode": MODES[border]}
    if op["reduce"] == "mode":
        return ndimage.generic_filter(array, lambda taps: stats.mode(taps).mode, size, **outside)
    filters = {"median": ndimage.median_filter, "avg": ndimage.uniform_filter, "min": ndimage.minimum_filter}
    return filters[op["reduce"]](array.astype(np.float64), size, **outside)


def filtered(array: Array, window: list[int], op: Json) -> Array:
    size, wide = [1, 1, *window], array.astype(np.float64)
    if "border" in op:
        return bordered(array, size, op)
    match op["reduce"]:
        case "max" if "nodata" in op:
            largest = ndimage.maximum_filter(np.where(array == op["nodata"], -np.inf, wide), size, mode="nearest")
            return np.where(np.isinf(largest), op["nodata"], largest)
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
        if "nodata" in options:
            array.flat[::3] = array[..., :3, :4] = options["nodata"]
        if options["reduce"] == "mode":
            array |= np.uint32(2**32 - 4)
        output = filtered(array, window, options)
        if "clamp" in options:
            output = output.clip(*options["clamp"])
        # SciPy puts the odd tap of an even window before its centre.
        op = {**options, "window": window, "stride": 1, "padding": "sameLower"}
        tolerance = float_bound(dtype) if op["reduce"] in ("avg", "rms") else EXACT
        yield case(f"scipy/{name}", SOURCE, "pool", op, dtype, tolerance, input=array, output=output)
