"""`wgpu-pooling-zarr`: writes the pyramid of a Zarr array, an OME-Zarr image or a .npy file as OME-Zarr."""

import argparse
import contextlib
import os
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np


def _numbers(text: str) -> list[float]:
    return [float(number) for number in text.split(",")]


def _factor(text: str) -> int | list[int]:
    return [int(number) for number in text.split("x")] if "x" in text else int(text)


def _value(text: str) -> float:
    return int(text) if text.lstrip("-").isdigit() else float(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="wgpu-pooling-zarr", description="Write an array's pyramid as OME-Zarr.")
    add = parser.add_argument
    add("source", help="a Zarr array, a .npy file, or an OME-Zarr image, whose axes and scale are kept")
    add("destination", help="the OME-Zarr image to make, which must not exist")
    add("--levels", type=int, required=True, help="how many smaller copies to write after the source's own")
    add("--reduce", help="avg, max, min, median, mode or the like; the default is avg, or mode for an image of labels")
    add("--factor", type=_factor, default=2, help="how many times smaller each level is: 2, or 1x2x2 for z, y and x")
    add("--dimensions", help="the names of the axes, such as cyx; the default is the source's, or the end of tczyx")
    add("--scale", type=_numbers, help="the size of an element along each axis, such as 2,0.5,0.5")
    add("--translation", type=_numbers, help="the position of the first element's centre along each axis")
    add("--units", type=lambda text: text.split(","), help="the unit of each axis, such as ,micrometer,micrometer")
    add("--nodata", type=_value, help="a value that is left out of each window")
    add("--backend", choices=["cpu", "gpu"], help="what to compute on, with no falling back")
    add("--scheduler", help="the address of a dask.distributed scheduler; the default is this machine's threads")
    add("--quiet", action="store_true", help="show no progress bar")
    return parser


def _open(path: str) -> tuple[Any, dict[str, Any]]:
    """The source's array, and what its file says of its axes."""
    import zarr

    if path.lower().endswith(".npy"):
        return np.load(path, mmap_mode="r"), {}
    source = zarr.open(path if "://" in path else os.path.abspath(path), mode="r")
    if isinstance(source, zarr.Array):
        return source, {}
    attributes: Any = source.attrs.asdict()
    if not (images := attributes.get("ome", attributes).get("multiscales")):
        raise ValueError(f"{path} is a group, but no OME-Zarr image; name one of its arrays")
    image, first = images[0], images[0]["datasets"][0]
    scale, translation = np.ones(len(image["axes"])), np.zeros(len(image["axes"]))
    for step in first["coordinateTransformations"] + (image.get("coordinateTransformations") or []):
        scale, translation = (
            scale * step.get("scale", 1),
            translation * step.get("scale", 1) + step.get("translation", 0),
        )
    dimensions, units = ([axis.get(key) for axis in image["axes"]] for key in ("name", "unit"))
    return source[first["path"]], {"dimensions": dimensions, "units": units, "scale": scale, "translation": translation}


def main(arguments: Sequence[str] | None = None) -> None:
    flags = vars(_parser().parse_args(arguments))
    try:
        import distributed

        from .ome_zarr import write_pyramid
    except ModuleNotFoundError as error:
        sys.exit(f"error: {error.name} isn't installed; this command needs wgpu-pooling[zarr]")
    source, scheduler, is_quiet = flags.pop("source"), flags.pop("scheduler"), flags.pop("quiet")
    try:
        array, described = _open(source)
        given = {key: value for key, value in flags.items() if value is not None}
        with distributed.Client(scheduler) if scheduler else contextlib.nullcontext():
            write_pyramid(array, progress=not is_quiet, **described | given)
    except KeyError as error:
        sys.exit(f"error: {source} lacks {error}, which an OME-Zarr image of version 0.4 or 0.5 has")
    except (OSError, RuntimeError, TypeError, ValueError) as error:
        sys.exit(" ".join([f"error: {error}", *getattr(error, "__notes__", [])]))
