"""A `Series` or a `DataFrame`, pooled with its index."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .. import _native
from ._places import Move, can_interpolate, moves

if TYPE_CHECKING:
    from . import Run


def pool(data: Any, keywords: dict[str, Any], run: "Run") -> list[Any]:
    array = data.to_numpy()
    plan = _native.plan(array, {key: value for key, value in keywords.items() if key != "weights"}, False)
    moved = moves(plan, array.shape)
    labels = [_labels(index, moved[axis]) if axis in moved else index for axis, index in enumerate(data.axes)]
    results, named = run(array, keywords), {"name": data.name} if data.ndim == 1 else {}
    kind = pd.Series if data.ndim == 1 else pd.DataFrame
    made = [kind(result, *labels, copy=False, **named) for result in (results if type(results) is tuple else [results])]
    made[0].attrs = data.attrs
    return made


def _labels(index: Any, move: Move) -> Any:
    first, second, share = move.between(move.centres())
    if not share.any() or not can_interpolate(index):
        return index[first]
    if index.dtype.kind in "iu":
        index = index.astype(np.float64)
    elif getattr(index, "unit", None) in ("s", "ms"):
        index = index.as_unit("us")
    return index[first] + (index[second] - index[first]) * share
