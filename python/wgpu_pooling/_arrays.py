"""Tells the kinds of array apart, without importing the libraries that make them."""

import sys
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray


def _is_a(value: object, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_chunked(array: object) -> bool:
    """Whether it is a Dask array or a Zarr array."""
    return type(array) is not np.ndarray and (_is_a(array, "dask.array", "Array") or _is_a(array, "zarr", "Array"))


def in_memory(array: object) -> NDArray[Any]:
    """The array as NumPy's, with no copy if it is one."""
    if type(array) is np.ndarray:
        return array
    if _is_a(array, "numpy.ma", "MaskedArray"):
        raise TypeError("invalid array: its mask would be lost; pass array.filled(value) and nodata=value")
    return np.asarray(array)


def axis_names(array: Any) -> list[str] | Literal[False]:
    """The names that a Zarr array has for its axes, if it has any. Version 2 has them only where xarray wrote it."""
    if not _is_a(array, "zarr", "Array"):
        return False
    names = getattr(array.metadata, "dimension_names", None) or array.attrs.get("_ARRAY_DIMENSIONS")
    return [name or "" for name in names] if names else False


def stand_in(array: Any) -> NDArray[Any]:
    """An array of the same shape and type that takes no memory."""
    if any(np.isnan(size) for size in array.shape):
        raise ValueError(f"invalid shape: {array.shape} isn't known; call compute_chunk_sizes() first")
    return np.broadcast_to(np.zeros((), array.dtype), array.shape)
