"""`backward` and `unpool`, which go from a pooled array back to the shape that was pooled."""

from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arrays import is_labelled, is_masked
from ._keywords import keys_of
from ._types import BackOptions, Indices, Reduce, Window


def backward(
    gradient: ArrayLike, array: ArrayLike, reduce: Reduce, window: Window, **options: Unpack[BackOptions]
) -> NDArray[Any]:
    """Turns the `gradient` of `pool(array, reduce, window, **options)` into the gradient of `array`.

    Both are floats of one type. `reduce` is a maximum, a minimum, a sum, a mean or a norm.
    """
    keywords = keys_of({"reduce": reduce, "window": window, **options})
    return _native.backward(_dense("gradient", gradient), _dense("array", array), None, keywords)


def unpool(
    values: ArrayLike,
    indices: ArrayLike,
    shape: Sequence[int],
    window: Window,
    *,
    numbering: Indices = "plane",
    **options: Unpack[BackOptions],
) -> NDArray[Any]:
    """Writes each value at its index into zeros of `shape`, which is the shape that was pooled.

    `window` and the `options` are those of the pooling, and `numbering` is what it was given as `indices`.
    """
    values, indices = _dense("values", values), _dense("indices", indices)
    if indices.shape != values.shape:
        raise ValueError(f"invalid indices: their shape is {indices.shape}, and that of the values is {values.shape}")
    narrow = indices.astype(np.uint32, copy=False) if indices.dtype.kind in "iu" else None
    if narrow is None or (narrow is not indices and (narrow != indices).any()):
        raise ValueError("invalid indices: they must be integers from 0 to 2^32 - 1")
    keywords = keys_of({"reduce": "max", "window": window, "indices": numbering, **options})
    return _native.unpool(values, narrow, shape, keywords)


def _dense(name: str, array: ArrayLike) -> NDArray[Any]:
    if is_masked(array):
        raise TypeError(f"invalid {name}: going back takes no mask; fill the array first")
    if is_labelled(array):
        raise TypeError(f'invalid {name}: going back takes no labels; give its values, and nan="ignore" if it has NaNs')
    array = np.asarray(array)
    return np.require(array, array.dtype.newbyteorder("="), ["C", "A"])
