"""Opens what a pyramid is made from, and reads only its description."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import zarr

from .._arrays import axis_names, in_memory, is_chunked, is_xarray, label_metadata
from . import _metadata, _tiff
from ._image import KINDS, Image, axes_named

_LETTERS = {"time": "t", "channel": "c", "channels": "c", "band": "c"}


def is_a_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def absolute(path: str | os.PathLike[str]) -> str:
    """Workers may have another working folder."""
    return os.fspath(path) if "://" in os.fspath(path) else os.path.abspath(path)


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Whatever goes wrong in opening a file is a `ValueError` or an `OSError` that names it."""
    try:
        yield
    except Exception as error:
        if not is_a_path(source) or (isinstance(error, OSError) and os.path.basename(str(source)) in str(error)):
            raise
        raise ValueError(f"{source}: {_metadata.reason(error)}") from error


def open_image(source: Any, series: int | None = None) -> Image:
    with naming(source):
        path = absolute(source) if is_a_path(source) else ""
        if path.lower().endswith(_tiff.ENDINGS):
            return _tiff.read(path, series)
        if series is not None:
            raise ValueError("invalid series: only a TIFF has them")
        if path.lower().endswith(".npy"):
            return Image(np.load(path, mmap_mode="r"))
        if os.path.isfile(path):
            raise ValueError("it is no TIFF, .npy file or Zarr folder")
        opened = zarr.open(path, mode="r") if path else source
        return _metadata.read(opened) if isinstance(opened, zarr.Group) else _of_array(opened)


def own_names(array: Any) -> list[str] | None:
    names = list(map(str, array.dims)) if is_xarray(array) else axis_names(array)
    return [_LETTERS.get(name.lower(), name) for name in names] if names else None


def _of_array(array: Any) -> Image:
    names = own_names(array)
    axes = axes_named(names, len(names)) if names and all(name.lower() in KINDS for name in names) else None
    kept = array if is_chunked(array) or is_xarray(array) else in_memory(array)
    return Image(kept, axes, as_labels=label_metadata(array))
