"""Weights and masks, as the one array of weights that Rust takes."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arrays import in_memory, is_masked

Part = tuple[Sequence[int], Sequence[tuple[int, int]]]


def weight_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """What weights of this type are converted to."""
    if dtype.kind not in "biuf":
        raise TypeError(f"invalid weights: they must be booleans or real numbers, and not {dtype}")
    return dtype if dtype in (np.bool_, np.uint8) else np.dtype(np.float32)


def check_shape(weights: Sequence[int], shape: Sequence[int]) -> None:
    sizes = zip(reversed(weights), reversed(shape), strict=False)
    if len(weights) > len(shape) or any(own not in (1, size) for own, size in sizes):
        raise ValueError(f"invalid weights: their shape {weights} doesn't broadcast to the array's {shape}")


def weights_of(array: NDArray[Any], weights: object) -> NDArray[Any] | None:
    """A weight for each element, which is 0 where it or its weight is masked."""
    if weights is None:
        return ~np.ma.getmaskarray(array) if is_masked(array) else None
    given = np.ma.filled(in_memory(weights), 0)
    check_shape(given.shape, array.shape)
    given = given.astype(weight_type(given.dtype), copy=False)
    if is_masked(array):
        given = np.where(np.ma.getmaskarray(array), np.zeros((), given.dtype), given)
    return np.broadcast_to(given, array.shape)


def pool(
    array: NDArray[Any],
    weights: object,
    keywords: Mapping[str, object],
    out: NDArray[Any] | None,
    backend: str | None,
    part: Part | None = None,
) -> tuple[NDArray[Any], NDArray[np.uint32] | None]:
    """A masked array gives another, which is masked where a window has no weight."""
    all_weights = weights_of(array, weights)
    values, indices = _native.pool(array, all_weights, keywords, out, backend, part)
    if not (is_masked(array) or is_masked(out)):
        return values, indices
    has_weight = np.broadcast_to(True, array.shape) if all_weights is None else all_weights != 0
    first, *following = map(json.loads, _native.for_mask(keywords))
    is_there, _ = _native.pool(has_weight, None, {**first, "following": following}, None, backend, part)
    fill_value = getattr(array, "fill_value", None) if values.dtype == array.dtype else None
    masked: Any = values if is_masked(values) else np.ma.masked_array(values, fill_value=fill_value)
    masked.mask = ~is_there
    return masked, indices
