"""Arrays whose axes have labels: xarray's and pandas'. Each library is imported only if its data is given."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._arrays import is_xarray, stand_in
from .._keywords import joined, steps_of

# Pools a NumPy or Dask array by some keywords, and gives the values, or those and the indices.
Run: TypeAlias = Callable[[Any, dict[str, Any]], Any]


def pool(data: Any, keywords: Mapping[str, Any], run: Run) -> Any:
    """Gives data of the same kind. NaNs are skipped by default, as both libraries skip them."""
    steps = [step | {"nan": step.get("nan") or "ignore"} for step in steps_of(keywords)]
    if is_xarray(data):
        from . import _xarray

        results = _xarray.pool(data, steps, run)
    else:
        from . import _pandas

        results = _pandas.pool(data, joined(steps), run)
    return results[0] if len(results) == 1 else tuple(results)


def outline(data: Any, keywords: Mapping[str, Any]) -> tuple[NDArray[Any], dict[str, Any], list[str] | Literal[False]]:
    """What Rust plans from: a stand-in, the keywords with numbers in place of names, and the names of the axes."""
    if not is_xarray(data):
        return np.asarray(data), dict(keywords), False
    from . import _names, _xarray

    model = _xarray.widest(data)
    return stand_in(model), _names.numbered(keywords, model.dims, model.ndim), list(map(str, model.dims))


def bare(data: Any, nodata: Any) -> tuple[Any, Any]:
    """The unpacked values of a `DataArray`, and the one among them that is missing."""
    from . import _xarray

    if not hasattr(data, "variable"):
        raise TypeError("invalid array: this call takes one variable, and not a whole dataset")
    variable, nodata = _xarray.values_of(data.variable, nodata, False)
    return variable.data, nodata
