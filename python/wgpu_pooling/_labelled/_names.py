"""Keywords that give axes by name, as those that give them by number."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

# These have one value for all the pooled axes, or one for each.
_PER_AXIS = ("window", "stride", "dilation", "padding", "factor", "margin")
_SIZED = ("adaptive", "area")


def numbered(step: Mapping[str, Any], dims: Sequence[Hashable], rank: int) -> dict[str, Any]:
    """The step, with places in `dims` for its `axes`, and with lists in place of values by name.

    An axis that is given as a number is counted among the last `rank` of them.
    """
    step, values = dict(step), _per_axis(step)
    by_name = {key: value for key, value in values.items() if isinstance(value, Mapping)}
    axes = step.get("axes")
    if axes is None and not by_name:
        return step
    if axes is None:
        axes = list(next(iter(by_name.values())))
    step["axes"] = [_number(axis, dims, rank) for axis in (axes if _is_a_list(axes) else [axes])]
    names = [dims[axis] for axis in step["axes"]]
    for key, value in by_name.items():
        if set(value) != set(names):
            raise ValueError(f"invalid {key}: it names {list(value)}, and the pooled axes are {names}")
    return _with(step, {key: [value[name] for name in names] for key, value in by_name.items()})


def along(step: Mapping[str, Any], dims: Sequence[Hashable], own: Sequence[Hashable]) -> dict[str, Any]:
    """A step that is `numbered` for `dims`, for a variable whose axes are its `own`. It may lack some or all."""
    names = [dims[axis] for axis in step["axes"]]
    kept = [place for place, name in enumerate(names) if name in own]
    moved = {**step, "axes": [own.index(names[place]) for place in kept]}
    if len(kept) == len(names):
        return moved
    if kept and _is_a_list(step.get("footprint")):
        raise ValueError(f"invalid footprint: it is for the axes {names}, and a variable has only {list(own)}")
    lists = {key: value for key, value in _per_axis(step).items() if _is_a_list(value) and len(value) == len(names)}
    return _with(moved, {key: [value[place] for place in kept] for key, value in lists.items()})


def _number(axis: Any, dims: Sequence[Hashable], rank: int) -> int:
    if axis in dims:
        return dims.index(axis)
    if isinstance(axis, int | np.integer) and -rank <= axis < rank:
        return len(dims) - rank + int(axis) % rank
    raise ValueError(f"invalid axes: {axis!r} isn't one of {list(dims)}")


def _is_a_list(value: object) -> bool:
    return isinstance(value, list | tuple | range) or (isinstance(value, np.ndarray) and value.ndim > 0)


def _sizing(step: Mapping[str, Any]) -> str | None:
    """The one key of a window that gives the result's size."""
    window = step.get("window")
    return next((key for key in _SIZED if isinstance(window, Mapping) and list(window) == [key]), None)


def _per_axis(step: Mapping[str, Any]) -> dict[str, Any]:
    values = {key: step[key] for key in _PER_AXIS if key in step}
    return values | {"window": step["window"][sizing]} if (sizing := _sizing(step)) else values


def _with(step: Mapping[str, Any], values: dict[str, Any]) -> dict[str, Any]:
    """The step with other values in place of some that `_per_axis` gives."""
    if "window" in values and (sizing := _sizing(step)):
        values = values | {"window": {sizing: values["window"]}}
    return {**step, **values}
