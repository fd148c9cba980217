"""Writes a pyramid as an OME-Zarr image. It needs the package's `zarr` extra."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import zarr

from .._types import Backend, PerAxis, Reduce
from . import _display, _labels, _metadata, _storage
from ._image import Axis, Image, Version, axes_named, placed
from ._levels import Levels, factors_of, guessed_axes, levels_of
from ._sources import open_image

__all__ = ["write_pyramid"]


def write_pyramid(
    array: Any,
    destination: str | os.PathLike[str],
    levels: int,
    reduce: Reduce | None = None,
    *,
    factor: PerAxis = 2,
    dimensions: Sequence[str] | None = None,
    scale: Sequence[float] | None = None,
    translation: Sequence[float] | None = None,
    units: Sequence[str | None] | None = None,
    channels: Sequence[str | Mapping[str, Any]] | None = None,
    labels: Mapping[str, Any] | None = None,
    series: int | None = None,
    version: Version | None = None,
    nodata: float | None = None,
    backend: Backend | None = None,
    progress: bool = True,
) -> zarr.Group:
    """Writes `array` and `levels` ever smaller copies of it as a new OME-Zarr image, reading it once.

    `array` may be the path of an OME-Zarr image, an OME-TIFF, a Zarr array or a `.npy` file. What that says of its
    axes, channels and labels is kept, unless a keyword says otherwise. `series` chooses among a TIFF's images.
    `version` is "0.4" or "0.5". The default is an OME-Zarr image's own, or else "0.5".

    `dimensions` names the axes, with letters of "tczyx" in any order. By default they are the array's own names, or
    else those letters' last ones. Only z, y and x are pooled, and `factor` is one number or one for each of those.
    `scale`, `translation` and `units` have a value for each axis: the size of an element, the centre of the first one,
    and their unit. `channels` has a name for each channel, or a dict with any of "label", "color" and "window".

    `labels` gives arrays or paths by name. They lie over the image, and are pooled by "mode". `reduce` is "avg" by
    default, or "mode" if the image is itself of labels. A masked array needs a `nodata`, which takes the place of what
    is masked.

    The work runs on the current `distributed.Client` if there is one. A `destination` that has anything in it is
    refused. The image's description is written last, so no reader takes an unfinished one for whole.
    """
    image = open_image(array, series)
    version = version or image.version or "0.5"
    if version not in ("0.4", "0.5"):
        raise ValueError(f'invalid version: {version!r} must be "0.4" or "0.5"')
    own = _axes(image, dimensions, factor)
    axes, factors = placed(own, scale=scale, translation=translation, units=units), factors_of(own, factor)
    if channels is not None:
        count = math.prod(size for size, axis in zip(image.array.shape, axes, strict=True) if axis.kind == "channel")
        image = replace(image, omero=_display.with_channels(image.omero, channels, count))
    inner = {name: _labels.following(it, image.axes or (), axes) for name, it in image.labels.items()}
    image = replace(image, axes=axes)
    inner |= {name: _labels.over(image, name, source) for name, source in (labels or {}).items()}
    main = levels_of(image, levels, reduce, factors, nodata, backend)
    others = {name: levels_of(it, levels, "mode", factors, None, backend) for name, it in inner.items()}

    with _storage.new_group(destination, version) as group:
        folder = group.create_group("labels") if others else group
        parts = [(folder.create_group(name), part, name) for name, part in others.items()]
        parts.append((group, main, image.name or os.path.basename(os.path.normpath(destination))))
        stored = [
            _storage.create_level(place, str(number), level, part.axes[0], part.nodata)
            for place, part, _ in parts
            for number, level in enumerate(part.arrays)
        ]
        _storage.fill(stored, progress)
        if others:
            _metadata.write(folder, {"labels": list(others)}, version)
        for place, part, name in parts:
            _metadata.write(place, _description(place, part, name, version, place is not group), version)
    return group


def _axes(image: Image, dimensions: Sequence[str] | None, factor: PerAxis) -> Sequence[Axis]:
    if dimensions is None:
        return image.axes or guessed_axes(image.array, factor)
    named = axes_named(dimensions, image.array.ndim)
    return [replace(own, name=new.name, kind=new.kind) for own, new in zip(image.axes or named, named, strict=True)]


def _description(group: zarr.Group, levels: Levels, name: str, version: Version, is_inner: bool) -> dict[str, Any]:
    image = levels.image
    described: dict[str, Any] = {"multiscales": _metadata.multiscales(name, levels.axes, levels.nodata, version)}
    if image.omero:
        described["omero"] = _display.completed(image.omero, group, levels)
    if image.as_labels is not None:
        # Its source is a path from the place where the input is.
        kept = {key: value for key, value in image.as_labels.items() if key not in ("source", "version")}
        kept |= {"version": version} if version == "0.4" else {}
        described["image-label"] = kept | ({"source": {"image": "../../"}} if is_inner else {})
    return described
