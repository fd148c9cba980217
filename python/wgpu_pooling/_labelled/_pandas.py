"""A `Series` or a `DataFrame`, pooled with its index."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .. import _native
from ._places import Move, can_interpolate, moves

if TYPE_CHECKING:
    from . import Run


def pool(data: Any, keywords: dict[str, Any], run: "Run") -> list[Any]:
    weights = keywords.get("weights")
    if isinstance(weights, pd.Series | pd.DataFrame) and not all(map(pd.Index.equals, weights.axes, data.axes)):
        raise ValueError("invalid weights: their labels aren't the data's; align them first")
    if data.ndim == 2 and data.shape[1] and np.ravel(keywords.get("axes", ())).tolist() in ([0], [-2]):
        return _pool_columns(data, keywords, run)
    array = data.to_numpy()
    plan = _native.plan(array, {key: value for key, value in keywords.items() if key != "weights"}, False)
    moved = moves(plan, array.shape)
    labels = list(data.axes)
    for axis, move in moved.items():
        labels[axis] = index_at(labels[axis], move, move.centres())
    results, named = run(array, keywords), {"name": data.name} if data.ndim == 1 else {}
    kind = pd.Series if data.ndim == 1 else pd.DataFrame
    made = [kind(result, *labels, copy=False, **named) for result in (results if type(results) is tuple else [results])]
    made[0].attrs = data.attrs
    return made


def _pool_columns(data: Any, keywords: dict[str, Any], run: "Run") -> list[Any]:
    """Each keeps its own type."""
    weights, columns = keywords.get("weights"), []
    if weights is not None:
        given = np.asarray(weights)
        weights = np.broadcast_to(given[:, None] if isinstance(weights, pd.Series) else given, data.shape)
    for number, (_, column) in enumerate(data.items()):
        own = {"axes": 0, "weights": None if weights is None else weights[:, number]}
        columns.append(pool(column, keywords | own, run))
    return [pd.concat(made, axis=1).set_axis(data.columns, axis=1) for made in zip(*columns, strict=True)]


def index_at(index: Any, move: Move, places: NDArray[np.float64]) -> Any:
    first, second, share = move.between(places)
    if not share.any() or not can_interpolate(index):
        return index[first]
    if index.dtype.kind in "iu":
        index = index.astype(np.float64)
    elif getattr(index, "unit", None) in ("s", "ms"):
        index = index.as_unit("us")
    return index[first] + (index[second] - index[first]) * share
