"""A TIFF as a lazy image. tifffile reads its pixels, and ome-types its OME-XML."""

import os
from dataclasses import replace
from functools import lru_cache
from typing import Any

import ome_types
import tifffile
import zarr

from ._image import KINDS, Axis, Image, axes_named

ENDINGS = (".tif", ".tiff", ".btf", ".tf2", ".tf8")
_COLOURED = (tifffile.PHOTOMETRIC.RGB, tifffile.PHOTOMETRIC.YCBCR)
_PRIMARIES = [
    {"label": "red", "color": "FF0000"},
    {"label": "green", "color": "00FF00"},
    {"label": "blue", "color": "0000FF"},
]


class _Pixels:
    """One series of a TIFF. It holds no file, so that it can be sent to a worker."""

    def __init__(self, path: str, series: int) -> None:
        self.file = path, series, os.stat(path).st_mtime_ns
        array = _opened(*self.file)
        self.shape, self.ndim, self.dtype, self.chunks = array.shape, array.ndim, array.dtype, array.chunks

    def __getitem__(self, where: tuple[slice, ...]) -> Any:
        return _opened(*self.file)[where]


@lru_cache(4)
def _opened(path: str, series: int, changed: int) -> Any:
    return zarr.open_array(tifffile.imread(path, aszarr=True, series=series, level=0), mode="r")


def read(path: str, series: int | None) -> Image:
    with tifffile.TiffFile(path) as file:
        count = len(file.series)
        if not (count == 1 if series is None else 0 <= series < count):
            raise ValueError(f"it has {count} images, so choose one with series, counting from 0")
        chosen, xml = file.series[series or 0], file.ome_metadata
        if missing := sum(page is None for page in chosen.pages):
            raise ValueError(f"{missing} of its {len(chosen)} planes are missing, with the other files that hold them")
        letters, has_samples = chosen.axes.lower(), "S" in chosen.axes
        is_rgb = has_samples and chosen.keyframe.photometric in _COLOURED and chosen.sizes["sample"] == 3
    if has_samples and "c" in letters:
        raise ValueError("it has several channels that each have several samples, and OME-Zarr has one axis for both")
    letters, pixels = letters.replace("s", "c"), _Pixels(path, series or 0)
    if not set(letters) <= set(KINDS):
        return Image(pixels)
    image = Image(pixels, axes_named(letters, pixels.ndim), omero={"channels": _PRIMARIES} if is_rgb else None)
    return _described(image, ome_types.from_xml(xml).images[series or 0]) if xml else image


def _described(image: Image, own: Any) -> Image:
    pixels = own.pixels
    axes = [_measured(axis, pixels) for axis in image.axes or ()]
    channels = [{"label": channel.name, "color": _colour(channel)} for channel in pixels.channels]
    has_one_each = len(channels) == pixels.size_c and any(any(channel.values()) for channel in channels)
    return replace(image, axes=axes, name=own.name, omero={"channels": channels} if has_one_each else image.omero)


def _measured(axis: Axis, pixels: Any) -> Axis:
    key = "time_increment" if axis.kind == "time" else f"physical_size_{axis.name}"
    if not (size := getattr(pixels, key, None)):
        return axis
    axis = replace(axis, scale=size, unit=getattr(pixels, f"{key}_unit").value)
    first = next((plane for plane in pixels.planes if not (plane.the_z or plane.the_c or plane.the_t)), None)
    position, unit = (getattr(first, f"position_{axis.name}{part}", None) for part in ("", "_unit"))
    return replace(axis, translation=position) if position and unit and unit.value == axis.unit else axis


def _colour(channel: Any) -> str | None:
    return "{:02X}{:02X}{:02X}".format(*channel.color.as_rgb_tuple()) if "color" in channel.model_fields_set else None
