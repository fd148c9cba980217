"""Makes a new Zarr group and its arrays, and fills them."""

import contextlib
import math
import os
import shutil
import sys
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import dask.array as da
import dask.config
import distributed
import numpy as np
import zarr
from dask.base import compute
from dask.diagnostics.progress import ProgressBar
from dask.system import CPU_COUNT

from .._chunked import largest_chunk
from ._image import Axis, Version
from ._sources import absolute

# A stored chunk has about this many elements.
_CHUNK_ELEMENTS = 1 << 21


@contextlib.contextmanager
def new_group(destination: str | os.PathLike[str], version: Version) -> Iterator[zarr.Group]:
    """A folder on this machine is taken away again if it isn't finished."""
    path, was_there = absolute(destination), os.path.lexists(destination)
    try:
        group = zarr.open_group(path, mode="w-", zarr_format=2 if version == "0.4" else 3)
    except FileExistsError:
        reason = "has something in it already; remove it, or name another destination"
        raise FileExistsError(f"{os.fspath(destination)} {reason}") from None
    try:
        yield group
    except BaseException:
        if not was_there:
            shutil.rmtree(path, ignore_errors=True)
        raise


def create_level(group: zarr.Group, name: str, level: da.Array, axes: Sequence[Axis], nodata: float | None) -> da.Array:
    """Makes a level's Zarr array, and gives the work that fills it, in which each chunk has one writer."""
    chunk = [max(size, 1) for size in largest_chunk(level)]
    for axis in (axis for axis, own in enumerate(axes) if own.kind != "space"):
        chunk[axis] = 1
    while math.prod(chunk) > _CHUNK_ELEMENTS and (even := [size for size in chunk if size % 2 == 0]):
        chunk[chunk.index(max(even))] //= 2
    # Small chunks are joined, which costs little memory because the levels that have them are small.
    while math.prod(chunk) < _CHUNK_ELEMENTS // 8 and (
        short := [axis for axis, size in enumerate(chunk) if axes[axis].kind == "space" and size < level.shape[axis]]
    ):
        axis = min(reversed(short), key=chunk.__getitem__)
        chunk[axis] = min(2 * chunk[axis], int(level.shape[axis]))
    names = [axis.name for axis in axes]
    own: dict[str, Any] = {"dimension_names": names}
    if group.metadata.zarr_format == 2:
        own = {"attributes": {"_ARRAY_DIMENSIONS": names}, "chunk_key_encoding": {"name": "v2", "separator": "/"}}
    fill = 0 if nodata is None else nodata
    target = group.create_array(name, shape=level.shape, dtype=level.dtype, chunks=tuple(chunk), fill_value=fill, **own)
    blocks = tuple(max(block // size, 1) * size for block, size in zip(largest_chunk(level), chunk, strict=True))
    level = level.rechunk(blocks)
    # Dask's expression arrays have no `store`.
    marks, name = tuple((1,) * len(sizes) for sizes in level.chunks), f"store-{uuid.uuid4().hex}"
    meta = np.empty((0,) * level.ndim, np.bool_)
    return da.map_blocks(partial(_store_block, target, blocks), level, name=name, chunks=marks, meta=meta)


def _store_block(target: Any, steps: Sequence[int], block: Any, block_id: Sequence[int] = ()) -> Any:
    target[tuple(slice(at * step, (at + 1) * step) for at, step in zip(block_id, steps, strict=True))] = block
    return np.ones((1,) * block.ndim, np.bool_)


def fill(work: Sequence[da.Array], shows_progress: bool) -> None:
    """Stores all the levels together, so that they share one reading of their source."""
    try:
        client = distributed.get_client()
    except ValueError:
        # The threads are this call's own, so that none is still writing when it has failed.
        threads = ThreadPoolExecutor(dask.config.get("num_workers", None) or CPU_COUNT)
        with threads, ProgressBar(out=sys.stderr) if shows_progress else contextlib.nullcontext():
            compute(*work, scheduler=dask.config.get("scheduler", None) or threads)
    else:
        futures = client.compute(list(work))
        try:
            if shows_progress:
                with contextlib.redirect_stdout(sys.stderr):
                    distributed.progress(futures)
            client.gather(futures)
        finally:
            client.cancel(futures)
