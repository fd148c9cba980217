"""`roi_align` and `roi_pool`, with torchvision's arguments."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arrays import is_masked
from ._types import Backend, Layout, PerAxis


def roi_align(
    features: ArrayLike,
    boxes: ArrayLike | Sequence[ArrayLike],
    output_size: PerAxis,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
    *,
    layout: Layout | None = None,
    backend: Backend | None = None,
) -> NDArray[Any]:
    """Cuts each box into `output_size` bins, and gives the mean of the bilinear samples in each.

    `features` are `[N, C, H, W]`, and the result is `[K, C, *output_size]`. `boxes` are `[K, 5]`, each with its batch
    item and then `x1, y1, x2, y2`. They may instead be a list with an `[L, 4]` array for each item. Corners are
    multiplied by `spatial_scale`. A bin has `sampling_ratio` samples along each axis, or one for each element if that
    isn't positive. With `aligned`, element `i` covers `i` to `i + 1`. A box that has a NaN, or is in no item, gives zeros.
    """
    sampling = {"method": "align", "sampling_ratio": max(sampling_ratio, 0), "aligned": aligned}
    return _pool(
        features, boxes, sampling | {"size": output_size, "spatial_scale": spatial_scale, "layout": layout}, backend
    )


def roi_pool(
    features: ArrayLike,
    boxes: ArrayLike | Sequence[ArrayLike],
    output_size: PerAxis,
    spatial_scale: float = 1.0,
    *,
    layout: Layout | None = None,
    backend: Backend | None = None,
) -> NDArray[Any]:
    """Rounds each box to whole elements, cuts it into `output_size` bins, and gives the maximum of each.

    The arguments are those of `roi_align`. A bin with no element gives 0.
    """
    return _pool(
        features,
        boxes,
        {"method": "max", "size": output_size, "spatial_scale": spatial_scale, "layout": layout},
        backend,
    )


def _pool(features: Any, boxes: Any, keywords: dict[str, Any], backend: Backend | None) -> NDArray[Any]:
    if is_masked(features) or is_masked(boxes):
        raise TypeError("invalid mask: regions of interest take none; fill the array first")
    if isinstance(boxes, list | tuple) and all(np.ndim(own) == 2 for own in boxes):
        if any(np.shape(own)[1] != 4 for own in boxes):
            raise ValueError("invalid boxes: in a list, each item's are rows of 4")
        rows = [np.column_stack([np.full(len(own), item), np.asarray(own)]) for item, own in enumerate(boxes)]
        boxes = np.concatenate([np.empty((0, 5)), *rows])
    return _native.rois(np.asarray(features), np.asarray(boxes), keywords, backend)
