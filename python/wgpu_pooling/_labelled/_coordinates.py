"""What places xarray's data, moved to the centres of the windows: coordinates, their bounds, and a map's transform."""

import re
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from ._pandas import index_at
from ._places import Move, can_interpolate

_NAMES = {"X": ("x", "lon", "longitude"), "Y": ("y", "lat", "latitude")}


def describers(data: xr.Dataset) -> set[Hashable]:
    """The names of the variables that place the others, and aren't pooled."""
    return {*data.coords, *_bounds(data)} | {name for name, it in data.variables.items() if "GeoTransform" in it.attrs}


def moved(data: xr.Dataset, name: Hashable, moves: Mapping[Hashable, Move], dims: tuple[Hashable, ...]) -> xr.Variable:
    """One of the `describers`, for the result. `dims` are those of the data."""
    variable = data.variables[name].to_base_variable()
    if "GeoTransform" in variable.attrs:
        variable.attrs["GeoTransform"] = _transform(variable.attrs["GeoTransform"], data, moves, dims)
    for dim in (dim for dim in variable.dims if dim in moves):
        move, attrs = moves[dim], variable.attrs
        is_longitude = str(name).lower().startswith("lon") or any(
            re.fullmatch("longitude|degrees?_?(east|E)", str(attrs.get(key))) for key in ("standard_name", "units")
        )
        if name in _bounds(data) and variable.dims[-1] != dim:
            variable = _moved_bounds(variable, dim, move, is_longitude)
        else:
            variable = _at(variable, dim, move, move.centres(), is_longitude)
        variable.attrs, variable.encoding = attrs, {}
    return variable


def _bounds(data: xr.Dataset) -> set[Hashable]:
    named = {it.attrs.get("bounds", it.encoding.get("bounds")) for it in data.variables.values()}
    return {name for name in data.variables if name in named}


def _moved_bounds(bounds: xr.Variable, dim: Hashable, move: Move, is_longitude: bool) -> xr.Variable:
    """Each corner of an output is that of the first element which it covers, or of the last if it faces that way."""
    here, following = (bounds.isel({dim: min(at, move.size - 1)}).values for at in (0, 1))

    def distance(corner: int, own: NDArray[Any], other: NDArray[Any]) -> Any:
        return np.max(np.abs(own[..., corner, None] - other).min(-1))

    corners, edges = [], move.edges()
    for corner in range(bounds.shape[-1]):
        is_last = distance(corner, here, following) < distance(corner, following, here)
        corners.append(_at(bounds[..., corner], dim, move, edges[1:] - 1 if is_last else edges[:-1], is_longitude))
    return xr.Variable.concat(corners, bounds.dims[-1]).transpose(*bounds.dims)


def _at(labels: xr.Variable, dim: Hashable, move: Move, places: NDArray[np.float64], is_longitude: bool) -> xr.Variable:
    if not isinstance(labels.dtype, np.dtype):
        return xr.Variable(labels.dims, index_at(pd.Index(labels.data), move, places))
    first, second, share = move.between(places)
    if not share.any() or not can_interpolate(labels):
        return labels.isel({dim: first})
    # Half of a whole number, or of a second, needs a finer type.
    finest: Any = {"M": "M8[us]", "m": "m8[us]", "O": object}.get(labels.dtype.kind, np.float64)
    start, end = (labels.isel({dim: it}).data.astype(np.promote_types(labels.dtype, finest)) for it in (first, second))
    gap = end - start
    if is_longitude and labels.dtype.kind in "iuf":
        # The way from 179 to -179 is the short one.
        gap = gap - 360 * (gap / 360).round()
    centres = xr.Variable(labels.dims, start + gap * share.reshape([-1 if it == dim else 1 for it in labels.dims]))
    return centres.astype(labels.dtype) if labels.dtype.kind == "f" else centres


def _transform(text: str, data: xr.Dataset, moves: Mapping[Hashable, Move], dims: tuple[Hashable, ...]) -> str:
    """GDAL's six numbers are, for each of the map's axes, a corner and then what a column and a row add to it."""
    rows = np.array(text.split(), np.float64).reshape(2, 3)
    for column, axis in enumerate("XY", 1):
        named = (dim for dim in dims if str(dim).lower() in _NAMES[axis] or data[dim].attrs.get("axis") == axis)
        if move := moves.get(next(named, dims[-column] if len(dims) > 1 else None)):
            rows[:, 0] += rows[:, column] * move.origin
            rows[:, column] *= move.step
    return " ".join(map(repr, rows.ravel().tolist()))
