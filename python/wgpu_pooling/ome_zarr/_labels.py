"""Images of labels, placed over the image that they are of."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .. import _chunked
from .._arrays import is_xarray
from ._image import Axis, Image, placed
from ._sources import open_image


def following(labels: Image, before: Sequence[Axis], after: Sequence[Axis]) -> Image:
    """An image's own labels, which stay over it when its axes are given other names or places."""
    changes, axes = {old.name: (old, new) for old, new in zip(before, after, strict=True)}, []
    for axis in labels.axes or ():
        old, new = changes.get(axis.name, (axis, axis))
        ratio = new.scale / old.scale
        at = new.translation + (axis.translation - old.translation) * ratio
        axes.append(axis if old == new else replace(new, scale=axis.scale * ratio, translation=at))
    return replace(labels, axes=placed(axes), as_labels=labels.as_labels or {})


def over(image: Image, name: str, source: Any) -> Image:
    """Labels with the image's axes. They have a size of 1 along those that they lack, which are channels and time."""
    if not re.fullmatch(r"\w[\w .-]*", name):
        raise ValueError(f"invalid labels: {name!r} can't be a folder's name")
    labels, axes = open_image(source), list(image.axes or ())
    array = _chunked.as_dask(labels.array.data if is_xarray(labels.array) else labels.array)
    if array.dtype.kind not in "biu":
        raise ValueError(f"invalid labels: those of {name} are {array.dtype}, and must be integers")
    kept = [[it for it in axes if it.kind not in lacked] for lacked in ((), ("channel",), ("channel", "time"))]
    # A TIFF's names are often its writer's guess, so the image's are tried after them.
    own = next((some for some in [labels.axes or [], *kept] if _fits(array.shape, some, image)), None)
    if own is None:
        raise ValueError(
            f"invalid labels: the shape {array.shape} of {name} doesn't fit the image's {image.array.shape}"
        )
    numbers = {axis.name: number for number, axis in enumerate(own)}
    order = [numbers[axis.name] for axis in axes if axis.name in numbers]
    array = array.transpose(order + [number for number in range(array.ndim) if number not in order])
    array = array[(*(slice(None) if axis.name in numbers else None for axis in axes), *[0] * (array.ndim - len(order)))]
    return Image(array.astype(np.uint8) if array.dtype == bool else array, axes, as_labels=labels.as_labels or {})


def _fits(shape: Sequence[int], own: Sequence[Axis], image: Image) -> bool:
    sizes = {axis.name: size for axis, size in zip(own, shape, strict=False)}
    pairs = [
        (axis, sizes.pop(axis.name, 1), whole) for axis, whole in zip(image.axes or (), image.array.shape, strict=True)
    ]
    is_over = all(size == whole or (size == 1 and axis.kind != "space") for axis, size, whole in pairs)
    return is_over and len(own) == len(shape) and math.prod(sizes.values()) == 1
