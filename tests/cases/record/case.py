"""The format of a conformance case, and the inputs that cases are made from."""

import base64
import zlib
from collections.abc import Sequence
from typing import Any

import ml_dtypes
import numpy as np

Array = Any
Json = dict[str, Any]

TYPES: dict[str, Any] = {
    "f32": np.float32,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "u8": np.uint8,
    "i8": np.int8,
    "u16": np.uint16,
    "i16": np.int16,
    "u32": np.uint32,
    "i32": np.int32,
}
# One unit in the last place of a float is at most this share of it.
LAST_PLACE = {"f32": 2.0**-23, "f16": 2.0**-10, "bf16": 2.0**-7}
EXACT = {"abs": 0.0, "rel": 0.0}


def draw(name: str, dtype: str, shape: Sequence[int]) -> Array:
    """Elements that depend only on `name`. Floats are eighths from -4 to 4, which every type holds, and some tie."""
    generator = np.random.RandomState(zlib.crc32(name.encode()))
    if dtype in LAST_PLACE:
        return (generator.randint(-32, 33, shape) / 8).astype(TYPES[dtype])
    limits = np.iinfo(TYPES[dtype])
    return generator.randint(limits.min, limits.max + 1, shape).astype(TYPES[dtype])


def float_bound(dtype: str, magnitude: float = 4.0) -> dict[str, float]:
    """The manual's bound for a float sum, where the same reduction over absolute values is at most `magnitude`."""
    return {"abs": 1e-5 * magnitude, "rel": LAST_PLACE[dtype]}


def tensor(array: Array, dtype: str, channels_last: bool) -> Json:
    """Encodes an array whose channels come first, in the layout that the case has."""
    laid_out = np.ascontiguousarray(np.moveaxis(array, 1, -1) if channels_last else array).astype(TYPES[dtype])
    return {"dtype": dtype, "shape": list(laid_out.shape), "data": base64.b64encode(laid_out.tobytes()).decode()}


def case(name: str, source: str, call: str, op: Json, dtype: str, tolerance: Json, **arrays: Array) -> Json:
    """`arrays` are the case's tensors by key, with their channels first whatever the layout of `op`."""
    channels_last = op.get("layout") == "channelsLast"
    tensors = {key: tensor(array, "u32" if key == "indices" else dtype, channels_last) for key, array in arrays.items()}
    return {"name": name, "source": source, "call": call, "op": op, **tensors, "tolerance": tolerance}
