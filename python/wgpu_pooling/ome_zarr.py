"""Writes a pyramid as an OME-Zarr image. It needs the package's `zarr` extra."""

import contextlib
import math
import os
import sys
from collections.abc import Sequence
from typing import Any, cast

import dask.array as da
import distributed
import zarr
from dask.base import compute
from dask.diagnostics.progress import ProgressBar
from ome_zarr.format import FormatV05
from ome_zarr.writer import write_multiscales_metadata

from . import _chunked, _native
from ._arrays import axis_names, in_memory, is_chunked, is_masked, label_metadata, stand_in
from ._calls import pool_level, usual_reduction
from ._types import Backend, PerAxis, Reduce

__all__ = ["write_pyramid"]

_KINDS = {"t": "time", "c": "channel", "z": "space", "y": "space", "x": "space"}
# A stored chunk has about this many elements.
_CHUNK_ELEMENTS = 1 << 21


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
    nodata: float | None = None,
    backend: Backend | None = None,
    progress: bool = True,
) -> zarr.Group:
    """Writes `array` and `levels` ever smaller copies of it as a new OME-Zarr 0.5 image, reading it once.

    `dimensions` names the axes, with some of the letters of "tczyx" in that order. By default they are a Zarr
    array's own names, or else its last letters. Only z, y and x are pooled, and `factor` is one number or one for each
    of those. `scale`, `translation` and `units` have a value for each axis: the size of an element, the centre of the
    first one, and their unit.

    `reduce` is "avg" by default. An array of an OME-Zarr image of labels gets "mode" instead, and stays an image of
    labels. A masked array needs a `nodata`, which takes the place of what is masked.

    The work runs on the current `distributed.Client` if there is one. A `destination` that has anything in it is
    refused. The image's description is written last, so no reader takes an unfinished one for whole.
    """
    array, labels = array if is_chunked(array) else in_memory(array), label_metadata(array)
    if is_masked(getattr(array, "_meta", array)):
        if nodata is None:
            raise ValueError("invalid nodata: OME-Zarr has no mask, so a masked array needs a value for its gaps")
        array = da.ma.filled(array, nodata) if is_chunked(array) else array.filled(nodata)
    source = _chunked.as_dask(array)
    own_names = axis_names(array)
    if dimensions is None and own_names and all(name.lower() in _KINDS for name in own_names):
        dimensions = own_names
    names = _names(dimensions, source.ndim)
    scale = [float(size) for size in _for_each_axis("scale", scale, 1, names)]
    translation = [float(at) for at in _for_each_axis("translation", translation, 0, names)]
    units = _for_each_axis("units", units, None, names)
    if not all(0 < size < math.inf for size in scale):
        raise ValueError(f"invalid scale: each of {scale} must be above 0")

    keywords = {"reduce": reduce or usual_reduction(array), "levels": levels, "factor": factor, "nodata": nodata}
    try:
        planned = _native.levels(stand_in(source), keywords, (own_names or True) if dimensions is None else names)
    except ValueError as error:
        if getattr(error, "field", None) == "axes":
            error.add_note("Here the axes are named with dimensions, such as cyx or zyx.")
        raise
    if dimensions is None and any((axis in planned[0].axes) != (name in "zyx") for axis, name in enumerate(names)):
        raise ValueError(f"invalid dimensions: say which of tczyx the array's own {own_names} are")
    if labels is not None and not planned[0].picks_a_tap:
        raise ValueError(f"invalid reduce: {reduce} would make up labels that the image doesn't have; use mode")
    source = _chunked.aligned(source, planned)
    arrays = [source, *(pool_level(source, level, backend=backend) for level in planned)]

    path = os.fspath(destination)
    try:
        # Workers may have another working folder.
        group = zarr.open_group(path if "://" in path else os.path.abspath(path), mode="w-", zarr_format=3)
    except FileExistsError:
        raise FileExistsError(f"{path} has something in it already; remove it, or name another destination") from None
    pairs = [_store(group, str(level), data, names, nodata) for level, data in enumerate(arrays)]
    blocks, targets = zip(*pairs, strict=True)
    _compute(da.store(blocks, targets, lock=False, compute=False), progress)

    datasets = []
    own = ([1] * source.ndim, [0.0] * source.ndim)
    for level, (steps, centres) in enumerate([own, *((level.steps, level.centres) for level in planned)]):
        offsets = [at + size * centre for at, size, centre in zip(translation, scale, centres, strict=True)]
        sizes = [size * step for size, step in zip(scale, steps, strict=True)]
        transformations = [{"type": "scale", "scale": sizes}, {"type": "translation", "translation": offsets}]
        datasets.append({"path": str(level), "coordinateTransformations": transformations})
    described = [
        {"name": name, "type": _KINDS[name], **({"unit": unit} if unit else {})}
        for name, unit in zip(names, units, strict=True)
    ]
    write_multiscales_metadata(group, datasets, FormatV05(), described, name=os.path.basename(os.path.normpath(path)))
    if labels is not None:
        # Its source is a path from the place where the input is.
        kept = {key: value for key, value in labels.items() if key not in ("source", "version")}
        group.attrs["ome"] = {**cast(dict[str, Any], group.attrs["ome"]), "image-label": kept}
    return group


def _names(dimensions: Sequence[str] | None, rank: int) -> list[str]:
    names = list(_KINDS)[-rank:] if dimensions is None else [name.lower() for name in dimensions]
    if len(names) != rank or not 2 <= rank <= 5:
        raise ValueError(f"invalid dimensions: an image has 2 to 5 axes and a name for each, and this array has {rank}")
    if names != [name for name in _KINDS if name in names] or sum(name in "zyx" for name in names) < 2:
        raise ValueError(f"invalid dimensions: {names} must be letters in the order of tczyx, with two or more of zyx")
    return names


def _for_each_axis(key: str, values: Sequence[Any] | None, default: Any, names: Sequence[str]) -> list[Any]:
    if values is not None and (isinstance(values, str) or len(values) != len(names)):
        raise ValueError(f"invalid {key}: {values!r} must have a value for each of the axes {''.join(names)}")
    return [default] * len(names) if values is None else list(values)


def _store(
    group: zarr.Group, name: str, level: da.Array, names: Sequence[str], nodata: float | None
) -> tuple[da.Array, Any]:
    """Makes a level's Zarr array, and gives the level in blocks of whole chunks, so that each chunk has one writer."""
    chunk = [max(int(size), 1) for size in level.chunksize]
    for axis in (axis for axis, dimension in enumerate(names) if _KINDS[dimension] != "space"):
        chunk[axis] = 1
    while math.prod(chunk) > _CHUNK_ELEMENTS and (even := [size for size in chunk if size % 2 == 0]):
        chunk[chunk.index(max(even))] //= 2
    # Small chunks are joined, which costs little memory because the levels that have them are small.
    while math.prod(chunk) < _CHUNK_ELEMENTS // 8 and (
        short := [
            axis for axis, size in enumerate(chunk) if _KINDS[names[axis]] == "space" and size < level.shape[axis]
        ]
    ):
        axis = min(reversed(short), key=chunk.__getitem__)
        chunk[axis] = min(2 * chunk[axis], int(level.shape[axis]))
    target = group.create_array(
        name, shape=level.shape, dtype=level.dtype, chunks=tuple(chunk), fill_value=nodata, dimension_names=names
    )
    blocks = tuple(max(block // size, 1) * size for block, size in zip(level.chunksize, chunk, strict=True))
    return level.rechunk(blocks), target


def _compute(work: Any, shows_progress: bool) -> None:
    try:
        client = distributed.get_client()
    except ValueError:
        with ProgressBar(out=sys.stderr) if shows_progress else contextlib.nullcontext():
            compute(work)
    else:
        futures = client.compute(work)
        if shows_progress:
            with contextlib.redirect_stdout(sys.stderr):
                distributed.progress(futures)
        client.gather(futures)
