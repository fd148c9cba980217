"""`pool`, `pyramid` and `peaks`."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native, _weighted
from ._arrays import axis_names, in_memory, is_chunked, label_metadata, stand_in
from ._types import Backend, Chunked, Indices, Layout, LevelOptions, Options, PerAxis, Quantization, Reduce, Window

if TYPE_CHECKING:
    from dask.array import Array as Lazy


@overload
def pool(
    array: Chunked,
    reduce: Reduce,
    window: Window,
    *,
    indices: None = None,
    backend: Backend | None = None,
    **options: Unpack[Options],
) -> Lazy: ...
@overload
def pool(
    array: Chunked,
    reduce: Reduce,
    window: Window,
    *,
    indices: Indices,
    backend: Backend | None = None,
    **options: Unpack[Options],
) -> tuple[Lazy, Lazy]: ...
@overload
def pool(
    array: ArrayLike,
    reduce: Reduce,
    window: Window,
    *,
    indices: None = None,
    out: NDArray[Any] | None = None,
    backend: Backend | None = None,
    **options: Unpack[Options],
) -> NDArray[Any]: ...
@overload
def pool(
    array: ArrayLike,
    reduce: Reduce,
    window: Window,
    *,
    indices: Indices,
    out: NDArray[Any] | None = None,
    backend: Backend | None = None,
    **options: Unpack[Options],
) -> tuple[NDArray[Any], NDArray[np.uint32]]: ...
def pool(
    array: Chunked | ArrayLike,
    reduce: Reduce,
    window: Window,
    *,
    indices: Indices | None = None,
    out: NDArray[Any] | None = None,
    backend: Backend | None = None,
    **options: Unpack[Options],
) -> Any:
    """Reduces each window of `array` to one element, which has the same type unless a sum or a norm would outgrow it.

    `axes` names one to three axes to pool. The default is all of them, or the spatial ones of a Zarr array that names
    its axes, and is refused where it might mix colours. `window`, `stride`, `dilation` and `padding` are one value for
    all of those, or one for each in the order of `axes`. The stride is the window unless it is given. `Options` lists
    the other keywords.

    `weights` are broadcast to the array's shape. An element whose weight is 0 is left out, and "avg" and "sum" multiply
    the others by theirs. A masked array leaves out what is masked, and gives a masked array.

    With `indices`, the result is the values and where each came from. The values are written into `out` if it is
    given. `backend` demands "cpu" or "gpu". A Dask or Zarr array gives a lazy Dask array.
    """
    weights = options.pop("weights", None)
    keywords = {"reduce": reduce, "window": window, "indices": indices, **options}
    if is_chunked(array):
        from . import _chunked

        if out is not None:
            raise TypeError("invalid out: the result is lazy; write it with dask.array.store")
        return _chunked.pool(_chunked.as_dask(array), weights, keywords, backend, axis_names(array))
    pooled = _weighted.pool(in_memory(array), weights, keywords, out, backend)
    return pooled[0] if indices is None else pooled


@overload
def pyramid(
    array: Chunked,
    levels: int,
    reduce: Reduce | None = None,
    *,
    factor: PerAxis = 2,
    backend: Backend | None = None,
    **options: Unpack[LevelOptions],
) -> list[Lazy]: ...
@overload
def pyramid(
    array: ArrayLike,
    levels: int,
    reduce: Reduce | None = None,
    *,
    factor: PerAxis = 2,
    backend: Backend | None = None,
    **options: Unpack[LevelOptions],
) -> list[NDArray[Any]]: ...
def pyramid(
    array: Any,
    levels: int,
    reduce: Reduce | None = None,
    *,
    factor: PerAxis = 2,
    backend: Backend | None = None,
    **options: Unpack[LevelOptions],
) -> list[Any]:
    """Makes `levels` copies of `array`, each `factor` times smaller than the one before. `array` isn't among them.

    Each level is pooled from `array` itself, so an integer mean is rounded once and a mode is of the original labels.
    A partial window at the edge is kept. A Dask or Zarr array gives lazy Dask arrays. `reduce` is "avg" by default, or
    "mode" for an array of an OME-Zarr image of labels.
    """
    weights, reduce = options.pop("weights", None), reduce or usual_reduction(array)
    if not is_chunked(array):
        array = in_memory(array)
    keywords = {"reduce": reduce, "levels": levels, "factor": factor, **options}
    planned = _native.levels(stand_in(array), keywords, axis_names(array))
    if is_chunked(array):
        from . import _chunked

        array = _chunked.aligned(_chunked.as_dask(array), planned)
    shared = {"weights": weights, "quantization": options.get("quantization"), "backend": backend}
    return [pool_level(array, level, **shared) for level in planned]


def usual_reduction(array: Any) -> Reduce:
    return "avg" if label_metadata(array) is None else "mode"


def pool_level(array: Any, level: _native.Level, **shared: Any) -> Any:
    return pool(array, **json.loads(level.descriptor), **shared)


def peaks(
    array: ArrayLike,
    window: PerAxis,
    *,
    limit: int | None = None,
    threshold: float | None = None,
    margin: PerAxis = 0,
    minima: bool = False,
    nodata: float | None = None,
    weights: ArrayLike | None = None,
    axes: PerAxis | None = None,
    layout: Layout | None = None,
    per_channel: bool = False,
    quantization: Quantization | None = None,
    backend: Backend | None = None,
) -> NDArray[np.intp]:
    """Finds the elements that win the odd `window` around them, and gives their positions with the best first.

    The result has a row for each peak and a column for each axis, so `array[tuple(result.T)]` has their values.
    A peak must be above `threshold`, and have `margin` elements between it and each edge. Only the best `limit` are
    kept. If `axes` leaves some axes out, each position along those has a list of its own, one after another.
    An element that is `nodata`, is masked or has a weight of 0 is no peak, and hides none.
    """
    search = {"window": window, "limit": limit, "threshold": threshold, "margin": margin, "minima": minima}
    tensor = {"axes": axes, "layout": layout, "per_channel": per_channel, "quantization": quantization}
    array = in_memory(array)
    return _native.peaks(array, _weighted.weights_of(array, weights), search | tensor | {"nodata": nodata}, backend)


def device_name(backend: Backend = "cpu") -> str:
    """Opens this back end, and names what it computes on. It raises `RuntimeError` if there is no such device."""
    return _native.device_name(backend)
