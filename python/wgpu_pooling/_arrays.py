"""Tells the kinds of array apart, without importing the libraries that make them."""

import contextlib
import sys
from typing import Any, Literal, cast

import numpy as np
from numpy.typing import NDArray


def _is_a(value: object, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_chunked(array: object) -> bool:
    """Whether it is a Dask array or a Zarr array."""
    return type(array) is not np.ndarray and (_is_a(array, "dask.array", "Array") or _is_a(array, "zarr", "Array"))


def is_xarray(array: object) -> bool:
    return _is_a(array, "xarray", "DataArray") or _is_a(array, "xarray", "Dataset")


def is_labelled(array: object) -> bool:
    """Whether it is xarray's or pandas'."""
    if type(array) is np.ndarray:
        return False
    return is_xarray(array) or _is_a(array, "pandas", "Series") or _is_a(array, "pandas", "DataFrame")


def in_memory(array: object) -> NDArray[Any]:
    """The array as NumPy's, with no copy if it is one, and with its mask if it has one."""
    return cast(NDArray[Any], array) if type(array) is np.ndarray or is_masked(array) else np.asarray(array)


def is_masked(array: object) -> bool:
    return _is_a(array, "numpy.ma", "MaskedArray")


def label_metadata(array: Any) -> dict[str, Any] | None:
    """The `image-label` of the OME-Zarr image that a Zarr array is a level of, if that image is of labels."""
    if not _is_a(array, "zarr", "Array"):
        return None
    zarr, store = sys.modules["zarr"], array.store
    if not array.path and not hasattr(store, "root"):
        return None
    with contextlib.suppress(OSError, ValueError):
        place = {"store": store, "path": array.path.rpartition("/")[0]} if array.path else {"store": store.root.parent}
        attributes = zarr.open_group(**place, mode="r").attrs.asdict()
        return cast(dict[str, Any] | None, attributes.get("ome", attributes).get("image-label"))
    return None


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
