"""`pool`, `filter`, `chain`, `pyramid` and `peaks`."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _labelled, _native, _weighted
from ._arrays import axis_names, in_memory, is_chunked, is_labelled, is_xarray, label_metadata, stand_in
from ._keywords import keys_of
from ._types import (
    Axes,
    Backend,
    Chunked,
    FilterOptions,
    Indices,
    Labelled,
    Layout,
    LevelOptions,
    Options,
    PerAxis,
    Quantization,
    Reduce,
    Step,
    Window,
)

if TYPE_CHECKING:
    from dask.array import Array as Lazy


@overload
def pool(
    array: Labelled,
    reduce: Reduce,
    window: Window | None = None,
    *,
    indices: None = None,
    backend: Backend | None = None,
    **options: Unpack[Options],
) -> Labelled: ...
@overload
def pool(
    array: Labelled,
    reduce: Reduce,
    window: Window | None = None,
    *,
    indices: Indices,
    backend: Backend | None = None,
    **options: Unpack[Options],
) -> tuple[Labelled, Labelled]: ...
@overload
def pool(
    array: Chunked,
    reduce: Reduce,
    window: Window | None = None,
    *,
    indices: None = None,
    backend: Backend | None = None,
    **options: Unpack[Options],
) -> Lazy: ...
@overload
def pool(
    array: Chunked,
    reduce: Reduce,
    window: Window | None = None,
    *,
    indices: Indices,
    backend: Backend | None = None,
    **options: Unpack[Options],
) -> tuple[Lazy, Lazy]: ...
@overload
def pool(
    array: ArrayLike,
    reduce: Reduce,
    window: Window | None = None,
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
    window: Window | None = None,
    *,
    indices: Indices,
    out: NDArray[Any] | None = None,
    backend: Backend | None = None,
    **options: Unpack[Options],
) -> tuple[NDArray[Any], NDArray[np.uint32]]: ...
def pool(
    array: Any,
    reduce: Reduce,
    window: Window | None = None,
    *,
    indices: Indices | None = None,
    out: NDArray[Any] | None = None,
    backend: Backend | None = None,
    **options: Unpack[Options],
) -> Any:
    """Reduces each window of `array` to one element, which has the same type unless the result would outgrow that.

    `axes` names one to three axes to pool. The default is all of them, or the spatial ones of a Zarr array that names
    its axes, and is refused where it might mix colours. `window`, `stride`, `dilation` and `padding` are one value for
    all of those, or one for each in the order of `axes`. The stride is the window unless it is given. A `footprint` keeps
    only some of a window's taps. It is "disc", "diamond" or "cross", or an array, which needs no `window`. `Options`
    lists the other keywords.

    `weights` are broadcast to the array's shape. An element whose weight is 0 is left out, and "avg" and "sum" multiply
    the others by theirs. A masked array leaves out what is masked, and gives a masked array.

    With `indices`, the result is the values and where each came from. The values are written into `out` if it is
    given. `backend` demands "cpu" or "gpu". A Dask or Zarr array gives a lazy Dask array.

    xarray's and pandas' data gives more of its kind, whose labels are at the windows' centres, and skips NaNs. xarray's
    axes may be named, in `axes` or as in `{"lat": 2, "lon": 3}`, and its `_FillValue` is `nodata`.
    """
    return _run(array, keys_of({"reduce": reduce, "window": window, "indices": indices, **options}), out, backend)


def _run(array: Any, keywords: dict[str, Any], out: NDArray[Any] | None, backend: Backend | None) -> Any:
    if is_labelled(array):
        if out is not None:
            raise TypeError("invalid out: the result has labels of its own; pool the array's values instead")
        return _labelled.pool(array, keywords, lambda bare, keys: _run(bare, keys, None, backend))
    weights = keywords.pop("weights", None)
    if is_chunked(array):
        from . import _chunked

        if out is not None:
            raise TypeError("invalid out: the result is lazy; write it with dask.array.store")
        return _chunked.pool(_chunked.as_dask(array), weights, keywords, backend, axis_names(array))
    values, indices = _weighted.pool(in_memory(array), weights, keywords, out, backend)
    return values if indices is None else (values, indices)


@overload
def filter(
    array: Labelled,
    reduce: Reduce,
    window: PerAxis | None = None,
    *,
    backend: Backend | None = None,
    **options: Unpack[FilterOptions],
) -> Labelled: ...
@overload
def filter(
    array: Chunked,
    reduce: Reduce,
    window: PerAxis | None = None,
    *,
    backend: Backend | None = None,
    **options: Unpack[FilterOptions],
) -> Lazy: ...
@overload
def filter(
    array: ArrayLike,
    reduce: Reduce,
    window: PerAxis | None = None,
    *,
    out: NDArray[Any] | None = None,
    backend: Backend | None = None,
    **options: Unpack[FilterOptions],
) -> NDArray[Any]: ...
def filter(
    array: Any,
    reduce: Reduce,
    window: PerAxis | None = None,
    *,
    out: NDArray[Any] | None = None,
    backend: Backend | None = None,
    **options: Unpack[FilterOptions],
) -> Any:
    """Reduces the window around each element of `array`, so that the result has the same shape.

    It is `pool` with a stride of 1, a window that is centred as SciPy's is, and a `border` that is "symmetric" unless
    another is given. `reduce` may also be "open", "close", "gradient", "tophat" or "blackhat".
    """
    return _run(array, keys_of({"reduce": reduce, "window": window, "filter": True, **options}), out, backend)


@overload
def chain(
    array: Labelled,
    steps: Sequence[Step],
    *,
    axes: Axes | None = None,
    weights: ArrayLike | None = None,
    quantization: Quantization | None = None,
    backend: Backend | None = None,
) -> Labelled: ...
@overload
def chain(
    array: Chunked,
    steps: Sequence[Step],
    *,
    axes: Axes | None = None,
    weights: ArrayLike | None = None,
    quantization: Quantization | None = None,
    backend: Backend | None = None,
) -> Lazy: ...
@overload
def chain(
    array: ArrayLike,
    steps: Sequence[Step],
    *,
    axes: Axes | None = None,
    weights: ArrayLike | None = None,
    quantization: Quantization | None = None,
    out: NDArray[Any] | None = None,
    backend: Backend | None = None,
) -> NDArray[Any]: ...
def chain(
    array: Any,
    steps: Sequence[Step],
    *,
    axes: Axes | None = None,
    weights: ArrayLike | None = None,
    quantization: Quantization | None = None,
    out: NDArray[Any] | None = None,
    backend: Backend | None = None,
) -> Any:
    """Takes `array` through each of `steps` in turn, a slab at a time, so that no whole result between them is held.

    A step is a dict with "reduce", "window" and any of `pool`'s options. With `"filter": True` it is what `filter`
    would do. One that names no axes or no nodata has those of the step before it.
    """
    if not steps or not all(isinstance(step, Mapping) and "indices" not in step for step in steps):
        raise ValueError("invalid steps: they must be one or more dicts of keywords, with no indices")
    first, *following = map(keys_of, steps)
    shared = {"axes": axes, "weights": weights, "quantization": quantization, "following": following}
    return _run(array, shared | first, out, backend)


@overload
def pyramid(
    array: Labelled,
    levels: int,
    reduce: Reduce | None = None,
    *,
    factor: PerAxis = 2,
    backend: Backend | None = None,
    **options: Unpack[LevelOptions],
) -> list[Labelled]: ...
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
    keywords = keys_of({"reduce": reduce, "levels": levels, "factor": factor, **options})
    if is_labelled(array):
        planned = _native.levels(*_labelled.outline(array, keywords))
    else:
        array = array if is_chunked(array) else in_memory(array)
        planned = _native.levels(stand_in(array), keywords, axis_names(array))
    if is_chunked(array):
        from . import _chunked

        array = _chunked.aligned(_chunked.as_dask(array), planned)
    shared = {"weights": weights, "quantization": options.get("quantization"), "backend": backend}
    made: list[Any] = []
    for number, level in enumerate(planned):
        # The levels are all the same once they have come to one element.
        is_same = number > 0 and planned[number - 1].descriptor == level.descriptor
        made.append(made[-1].copy() if is_same else pool_level(array, level, **shared))
    return made


def usual_reduction(array: Any) -> Reduce:
    return "avg" if label_metadata(array) is None else "mode"


def pool_level(array: Any, level: _native.Plan, **shared: Any) -> Any:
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
    axes: Axes | None = None,
    layout: Layout | None = None,
    per_channel: bool = False,
    subpixel: bool = False,
    quantization: Quantization | None = None,
    backend: Backend | None = None,
) -> NDArray[Any]:
    """Finds the elements that win the odd `window` around them, and gives their positions with the best first.

    The result has a row for each peak and a column for each axis, so `array[tuple(result.T)]` has their values.
    A peak must be above `threshold`, and have `margin` elements between it and each edge. Only the best `limit` are
    kept. If `axes` leaves some axes out, each position along those has a list of its own, one after another.
    An element that is `nodata`, is masked or has a weight of 0 is no peak, and hides none.

    With `subpixel` the positions are floats: the middle of the taps that equal a peak, or else the top of a parabola
    along each axis.
    """
    search = {"window": window, "limit": limit, "threshold": threshold, "margin": margin, "minima": minima}
    tensor = {"axes": axes, "layout": layout, "per_channel": per_channel, "quantization": quantization}
    keywords = search | tensor | {"nodata": nodata, "subpixel": subpixel}
    if is_xarray(array):
        _, keywords, _ = _labelled.outline(array, keywords)
        array, keywords["nodata"] = _labelled.bare(array, nodata)
    array = in_memory(array)
    places = _native.peaks(array, _weighted.weights_of(array, weights), keywords, backend)
    return places if subpixel else places.astype(np.intp)


def device_name(backend: Backend = "cpu") -> str:
    """Opens this back end, and names what it computes on. It raises `RuntimeError` if there is no such device."""
    return _native.device_name(backend)
