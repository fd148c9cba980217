"""A `DataArray` or a `Dataset`, pooled a variable at a time."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from .. import _native
from .._arrays import stand_in
from .._keywords import joined
from . import _coordinates, _names
from ._places import Move, moves

if TYPE_CHECKING:
    from . import Run

# The attributes that may name a missing value. The last is Open Data Cube's.
_MISSING = ("_FillValue", "missing_value", "nodata")
_RANGES = ("valid_range", "valid_min", "valid_max", "actual_range")
# Older rasters have these beside their coordinates, which say the same.
_GRID = ("transform", "res")
# What a `DataArray` is called while it is in a `Dataset`.
_ONLY = "<array>"


def pool(data: xr.DataArray | xr.Dataset, steps: list[dict[str, Any]], run: "Run") -> list[Any]:
    """The values, and then the indices if they were asked for."""
    if isinstance(data, xr.DataArray):
        return [made[_ONLY].rename(data.name) for made in pool(data.to_dataset(name=_ONLY), steps, run)]
    weights, model = steps[0].pop("weights", None), widest(data)
    if isinstance(weights, xr.DataArray):
        xr.align(data, weights, join="exact", copy=False)
    dims = (*(dim for dim in data.dims if dim not in model.dims), *model.dims)
    steps, describers = _with_axes(steps, model, dims), _coordinates.describers(data)
    pooled: dict[Hashable, list[xr.Variable]] = {}
    moved: dict[Hashable, Move] = {}
    for name, variable in data.variables.items():
        if name in describers:
            continue
        try:
            if own := [step for step in (_names.along(step, dims, variable.dims) for step in steps) if step["axes"]]:
                pooled[name], own_moves = _pool_variable(variable, own, weights, run)
                moved |= own_moves
        except (TypeError, ValueError) as error:
            if name != _ONLY:
                error.add_note(f"That is of the variable {name!r}.")
            raise
    if not pooled:
        raise ValueError(f"invalid axes: no variable has any of {[dims[axis] for axis in steps[0]['axes']]}")

    if stacked := [dim for dim in moved if getattr(data.indexes.get(dim), "nlevels", 1) > 1]:
        raise ValueError(f"invalid axes: {stacked[0]!r} is stacked, so its windows have no centres; unstack it first")

    placed = {name: _coordinates.moved(data, name, moved, model.dims) for name in describers}
    coords = {
        name: placed[name] if set(it.dims) & set(moved) or not it.dims else it for name, it in data.coords.items()
    }
    datasets = []
    for results in zip(*pooled.values(), strict=True):
        made = dict(data.variables) | placed | dict(zip(pooled, results, strict=True))
        datasets.append(xr.Dataset({name: made[name] for name in data.data_vars}, coords, data.attrs))
    return datasets


def widest(data: xr.DataArray | xr.Dataset) -> xr.Variable:
    """The variable with the most axes. An axis that is given by number, or isn't given, is one of its own."""
    if isinstance(data, xr.DataArray):
        return data.variable
    describers = _coordinates.describers(data)
    variables = [variable for name, variable in data.variables.items() if name not in describers]
    if not variables:
        raise ValueError("invalid array: the dataset has no variables")
    return max(variables, key=lambda variable: (variable.dtype.kind in "biuf", variable.ndim))


def _with_one_nodata(variable: xr.Variable, given: Any) -> tuple[xr.Variable, Any]:
    """The `given` value, or the first that its attributes call missing. It takes the place of any others."""
    named = [value for key in _MISSING for value in np.ravel(variable.attrs.get(key, [])).tolist()]
    nodata, *others = list(dict.fromkeys(value for value in [given, *named] if value is not None)) or [None]
    for other in others:
        variable = variable.copy(data=variable.where(variable != other, variable.dtype.type(nodata)).data)
    return variable, nodata


def values_of(variable: xr.Variable, nodata: Any, stays_in_range: bool) -> tuple[xr.Variable, Any]:
    """With its nodata. It stays packed only if its scale and offset will be true of what is made from it."""
    variable, nodata = _with_one_nodata(variable, nodata)
    scale, offset = variable.attrs.get("scale_factor", 1), variable.attrs.get("add_offset", 0)
    is_packed = np.any(scale != 1) or np.any(offset != 0)
    if "_Unsigned" not in variable.attrs and (not is_packed or (stays_in_range and np.all(scale > 0))):
        return variable, nodata
    stored = variable.copy(deep=False)
    stored.attrs = {key: value for key, value in variable.attrs.items() if key not in _MISSING + _RANGES}
    if nodata is not None:
        stored.attrs["_FillValue"] = variable.dtype.type(nodata)
    return xr.decode_cf(xr.Dataset({_ONLY: stored}), decode_times=False, decode_coords=False).variables[_ONLY], None


def _with_axes(steps: list[dict[str, Any]], model: xr.Variable, dims: Sequence[Hashable]) -> list[dict[str, Any]]:
    """Each step with its axes as places in `dims`, whose last ones are those of the `model`."""
    placed: list[dict[str, Any]] = []
    for given in steps:
        step = _names.numbered(given, dims, model.ndim)
        if step.get("axes") is None and placed and step.get("layout") is None:
            step["axes"] = placed[-1]["axes"]
        elif step.get("axes") is None:
            chosen = _native.plan(stand_in(model), step, list(map(str, model.dims))).axes
            step |= {"axes": [dims.index(model.dims[axis]) for axis in chosen], "layout": None}
        placed.append(step)
    return placed


def _pool_variable(
    variable: xr.Variable, steps: list[dict[str, Any]], weights: Any, run: "Run"
) -> tuple[list[xr.Variable], dict[Hashable, Move]]:
    plan = _native.plan(stand_in(variable), joined(steps), False)
    variable, nodata = values_of(variable, steps[0].get("nodata"), plan.stays_in_range)
    if isinstance(weights, xr.DataArray):
        if extra := [dim for dim in weights.dims if dim not in variable.dims]:
            raise ValueError(f"invalid weights: they have the axes {extra}, which the array lacks")
        weights = weights.variable.set_dims(variable.dims).data
    results = run(variable.data, joined(steps) | {"nodata": nodata, "weights": weights})
    values, *indices = results if type(results) is tuple else [results]

    moved = {variable.dims[axis]: move for axis, move in moves(plan, variable.shape).items()}
    untrue = (() if plan.stays_in_range else _RANGES) + (_GRID if moved.keys() & variable.dims[-2:] else ())
    attrs = {key: value for key, value in variable.attrs.items() if key not in untrue}
    for key in (key for key in _MISSING if attrs.get(key) is not None):
        attrs[key] = values.dtype.type(nodata)
    # How the input was stored may not hold the results, so only this much of it is kept.
    encoding = {key: value for key, value in variable.encoding.items() if key == "grid_mapping"}
    if variable.encoding.get("_FillValue") is not None and values.dtype.kind == "f":
        encoding["_FillValue"] = values.dtype.type(np.nan)
    made = [xr.Variable(variable.dims, values, attrs, encoding), *(xr.Variable(variable.dims, it) for it in indices)]
    return made, moved
