"""`wgpu-pooling-zarr`: writes the pyramid of an image or an array as OME-Zarr."""

import argparse
import contextlib
import logging
import signal
import sys
from collections.abc import Sequence
from typing import Any


def _numbers(text: str) -> list[float]:
    return [float(number) for number in text.split(",")]


def _factor(text: str) -> int | list[int]:
    return [int(number) for number in text.split("x")] if "x" in text else int(text)


def _value(text: str) -> float:
    return int(text) if text.lstrip("-").isdigit() else float(text)


def _named(text: str) -> tuple[str, str]:
    name, _, path = text.partition("=")
    if not path:
        raise argparse.ArgumentTypeError(f"{text} must be a name and a path, such as nuclei=nuclei.tif")
    return name, path


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="wgpu-pooling-zarr", description="Write an array's pyramid as OME-Zarr.")
    add = parser.add_argument
    add("source", help="an OME-Zarr image, an OME-TIFF or another TIFF, a Zarr array, or a .npy file")
    add("destination", help="the OME-Zarr image to make, which must not exist")
    add("--levels", type=int, required=True, help="how many smaller copies to write after the source's own")
    add("--reduce", help="avg, max, min, median, mode or the like; the default is avg, or mode for an image of labels")
    add("--factor", type=_factor, default=2, help="how many times smaller each level is: 2, or 1x2x2 for z, y and x")
    add(
        "--dimensions",
        help="the names of the axes, such as cyx or yxc; the default is the source's, or the end of tczyx",
    )
    add("--scale", type=_numbers, help="the size of an element along each axis, such as 2,0.5,0.5")
    add("--translation", type=_numbers, help="the position of the first element's centre along each axis")
    add("--units", type=lambda text: text.split(","), help="the unit of each axis, such as ,micrometer,micrometer")
    add("--channels", type=lambda text: text.split(","), help="the name of each channel, such as DAPI,GFP")
    add("--labels", type=_named, action="append", default=[], metavar="NAME=PATH", help="labels to put over the image")
    add("--series", type=int, help="which of a TIFF's images to take, counting from 0")
    add("--ome-version", dest="version", choices=["0.4", "0.5"], help="the default is the source's, or else 0.5")
    add("--nodata", type=_value, help="a value that is left out of each window")
    add("--backend", choices=["cpu", "gpu"], help="what to compute on, with no falling back")
    add("--scheduler", help="the address of a dask.distributed scheduler; the default is this machine's threads")
    add("--quiet", action="store_true", help="show no progress bar")
    return parser


def _write(source: str, scheduler: str | None, quiet: bool, labels: list[tuple[str, str]], **flags: Any) -> None:
    try:
        import distributed

        from .ome_zarr import write_pyramid
        from .ome_zarr._metadata import reason
    except ModuleNotFoundError as error:
        sys.exit(f"error: {error.name} isn't installed; this command needs wgpu-pooling[zarr]")
    try:
        with distributed.Client(scheduler) if scheduler else contextlib.nullcontext():
            write_pyramid(source, labels=dict(labels), progress=not quiet, **flags)
    # A damaged chunk raises whatever its codec does.
    except Exception as error:  # noqa: BLE001
        cause = reason(error)
        sys.exit(f"error: {cause}" if source in cause else f"error: {source}: {cause}")


def main(arguments: Sequence[str] | None = None) -> None:
    flags = vars(_parser().parse_args(arguments))
    # tifffile logs each fault that it meets before it raises.
    logging.getLogger("tifffile").setLevel(logging.CRITICAL)
    try:
        _write(**flags)
    except KeyboardInterrupt:
        print(f"interrupted: {flags['destination']} was not written", file=sys.stderr)
        sys.exit(128 + signal.SIGINT)
