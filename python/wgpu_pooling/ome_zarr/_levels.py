"""An image's levels, as lazy arrays whose axes are in the order in which they are stored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import dask.array as da
import numpy as np

from .. import _chunked, _labelled, _native
from .._arrays import is_masked, is_xarray, stand_in
from .._calls import pool_level
from .._keywords import keys_of
from .._types import Backend, Reduce
from ._image import KINDS, Axis, Image, axes_named, stored_order
from ._sources import own_names


@dataclass(frozen=True)
class Levels:
    """The image's own array is the first."""

    image: Image
    arrays: list[da.Array]
    axes: list[list[Axis]]
    nodata: float | None


def guessed_axes(array: Any, factor: Any) -> list[Axis]:
    """The last letters of tczyx, unless that might mix colours, or the array's own names say otherwise."""
    axes, names = axes_named(list(KINDS)[-array.ndim :], array.ndim), own_names(array)
    try:
        (level,) = _native.levels(stand_in(array), {"reduce": "max", "levels": 1, "factor": factor}, names or True)
    except ValueError as error:
        if getattr(error, "field", None) == "axes":
            error.add_note("Here the axes are named with dimensions, such as cyx, yxc or zyx.")
        raise
    is_renamed = any(name.lower() in KINDS and name.lower() != axis.name for name, axis in zip(names or (), axes))
    if is_renamed or any((number in level.axes) != (axis.kind == "space") for number, axis in enumerate(axes)):
        raise ValueError(f"invalid dimensions: say which of tczyx the array's own {names} are")
    return axes


def factors_of(axes: Sequence[Axis], factor: Any) -> dict[str, int]:
    """How many times smaller each level is, by the name of each spatial axis."""
    pooled = [number for number, axis in enumerate(axes) if axis.kind == "space"]
    names = [axes[number].name for number in pooled]
    given: Any = [factor.get(name, 1) for name in names] if isinstance(factor, Mapping) else factor
    if isinstance(factor, Mapping) and not set(factor) <= set(names):
        raise ValueError(f"invalid factor: it names {list(factor)}, and the pooled axes are {names}")
    if not hasattr(given, "__len__"):
        return dict.fromkeys(names, given)
    if len(given) > len(names):
        raise ValueError(f"invalid factor: {factor} has more values than the pooled axes {names}")
    # Fewer values are for the last axes.
    return dict(zip(names, [1] * (len(names) - len(given)) + list(given), strict=True))


def levels_of(
    image: Image,
    count: int,
    reduce: Reduce | None,
    factors: Mapping[str, int],
    nodata: float | None,
    backend: Backend | None,
) -> Levels:
    array, own, nodata, nan = image.array, image.axes or (), image.nodata if nodata is None else nodata, None
    if is_xarray(array):
        (array, nodata), nan = _labelled.bare(array, nodata), "ignore"
    source, order = _chunked.as_dask(array), stored_order(own)
    if is_masked(getattr(array, "_meta", array)):
        if nodata is None:
            raise ValueError("invalid nodata: OME-Zarr has no mask, so a masked array needs a value for its gaps")
        source = source.map_blocks(np.ma.filled, nodata, meta=np.empty((0,) * source.ndim, source.dtype))
    source, axes = source.transpose(order), [own[number] for number in order]
    pooled = [number for number, axis in enumerate(axes) if axis.kind == "space"]
    reduce = reduce or ("avg" if image.as_labels is None else "mode")
    factor = [factors.get(axes[number].name, 1) for number in pooled]
    keywords = keys_of(
        {"reduce": reduce, "levels": count, "factor": factor, "axes": pooled, "nodata": nodata, "nan": nan}
    )
    plans = _native.levels(stand_in(source), keywords, False)
    if image.as_labels is not None and not plans[0].picks_a_tap:
        raise ValueError(f"invalid reduce: {reduce} would make up labels that the image doesn't have; use mode")
    source = _chunked.aligned(source, plans)
    arrays = [source, *(pool_level(source, plan, backend=backend) for plan in plans)]
    return Levels(image, arrays, [axes, *(_moved(axes, plan) for plan in plans)], nodata)


def _moved(axes: Sequence[Axis], plan: _native.Plan) -> list[Axis]:
    return [
        replace(axis, scale=axis.scale * step, translation=axis.translation + axis.scale * centre)
        for axis, step, centre in zip(axes, plan.steps, plan.centres, strict=True)
    ]
