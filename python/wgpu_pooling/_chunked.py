"""Pooling as Dask graphs. Rust says which inputs each block of the result needs, and Dask brings them together."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import Any, TypeAlias

import dask.array as da
import numpy as np
from dask.base import tokenize
from numpy.typing import NDArray

from . import _native, _weighted
from ._arrays import in_memory, is_chunked, is_masked, stand_in

Range: TypeAlias = tuple[int, int]

# A Zarr array's chunks are read in blocks of about the first size. One window of a pyramid may take the second.
BLOCK_BYTES = 32 << 20
LARGEST_BLOCK_BYTES = 256 << 20


def as_dask(array: Any) -> da.Array:
    """A Dask array as it is, or any other array in blocks of whole chunks."""
    if isinstance(array, da.Array):
        return array
    stored = getattr(array, "chunks", None)
    chunks = da.core.normalize_chunks("auto", array.shape, BLOCK_BYTES, array.dtype, previous_chunks=stored)
    # Hashing the array for a name would read all of it, and from_array would copy one that is in memory.
    return da.from_array(_Unread(array), chunks, name=False, meta=np.empty((0,) * array.ndim, array.dtype))


class _Unread:
    """An array that offers Dask nothing but slicing."""

    def __init__(self, array: Any) -> None:
        self.array, self.shape, self.ndim, self.dtype = array, array.shape, array.ndim, array.dtype

    def __getitem__(self, where: tuple[slice, ...]) -> Any:
        return self.array[where]


def pool(
    array: da.Array, weights: object, keywords: Mapping[str, object], backend: str | None, names: Sequence[str] | bool
) -> da.Array | tuple[da.Array, da.Array]:
    _native.check_backend(backend)
    starts = [list(accumulate(sizes[:-1], initial=0)) for sizes in array.chunks]
    sources, has_mask = [array] if weights is None else [array, _spread(weights, array)], is_masked(array._meta)
    kind = None if weights is None and not has_mask else np.bool_ if weights is None else sources[1].dtype
    spans, dtype, axes = _native.cut(
        stand_in(array), None if kind is None else np.empty(0, kind), keywords, names, starts
    )
    keywords = {**keywords, "axes": axes}
    outputs = [[made for made, _ in along] for along in spans]
    chunks = tuple(tuple(end - start for start, end in ranges) for ranges in outputs)
    blocks = [_in_blocks(source, [[needed for _, needed in along] for along in spans]) for source in sources]

    def lazy(function: Any, inputs: Sequence[da.Array], name: str, meta: NDArray[Any]) -> da.Array:
        name = f"{name}-{tokenize(*sources, keywords, backend)}"
        return da.map_blocks(function, *inputs, name=name, chunks=chunks, meta=meta)

    pool_block = partial(_pool_block, keywords, backend, array.shape, outputs)
    values, indices = (np.empty((0,) * array.ndim, kind) for kind in (dtype, np.uint32))
    values = np.ma.masked_array(values) if has_mask else values
    pooled = lazy(pool_block, blocks, "pool", values)
    if keywords.get("indices") is None:
        return pooled
    return lazy(_values, [pooled], "values", values), lazy(_indices, [pooled], "indices", indices)


def _spread(weights: Any, array: da.Array) -> da.Array:
    """Weights in the array's own shape and chunks."""
    given = as_dask(weights if is_chunked(weights) else np.ma.filled(in_memory(weights), 0))
    _weighted.check_shape(given.shape, array.shape)
    given = da.ma.filled(given, 0) if is_masked(given._meta) else given
    own = zip(given.shape, array.chunks[array.ndim - given.ndim :], strict=True)
    given = given.rechunk(tuple((1,) if size == 1 else chunks for size, chunks in own))
    return da.broadcast_to(given.astype(_weighted.weight_type(given.dtype)), array.shape, array.chunks)


def _pool_block(
    keywords: Mapping[str, object],
    backend: str | None,
    shape: Sequence[int],
    outputs: Sequence[Sequence[Range]],
    block: NDArray[Any],
    weights: NDArray[Any] | None = None,
    block_id: Sequence[int] = (),
) -> object:
    part = [ranges[number] for ranges, number in zip(outputs, block_id, strict=True)]
    values, indices = _weighted.pool(in_memory(block), weights, keywords, None, backend, (shape, part))
    return values if indices is None else {"values": values, "indices": indices}


def _values(pooled: Mapping[str, NDArray[Any]]) -> NDArray[Any]:
    return pooled["values"]


def _indices(pooled: Mapping[str, NDArray[Any]]) -> NDArray[Any]:
    return pooled["indices"]


def _in_blocks(array: da.Array, inputs: Sequence[Sequence[Range]]) -> da.Array:
    """An array with a chunk for each of these ranges along each axis. They may overlap, or leave gaps."""
    for axis, ranges in enumerate(inputs):
        before = (slice(None),) * axis
        if all(end == start for (_, end), (start, _) in pairwise(ranges)):
            sizes = tuple(end - start for start, end in ranges)
            array = array[(*before, slice(ranges[0][0], ranges[-1][1]))].rechunk({axis: sizes})
        else:
            array = da.concatenate([array[(*before, slice(*ends))].rechunk({axis: -1}) for ends in ranges], axis)
    return array


def largest_chunk(array: da.Array) -> list[int]:
    """Dask's expression arrays lack `chunksize`."""
    return [int(max(sizes)) for sizes in array.chunks]


def aligned(array: da.Array, levels: Sequence[_native.Plan]) -> da.Array:
    """The array in chunks that hold whole windows of a pyramid's levels, so that the levels share their blocks."""
    fitting = [level for level in levels if math.prod(level.steps) * array.dtype.itemsize <= LARGEST_BLOCK_BYTES]
    if not fitting:
        return array
    taps, largest = [int(step) for step in fitting[-1].steps], largest_chunk(array)
    uneven = [axis for axis in range(array.ndim) if any(size % taps[axis] for size in array.chunks[axis][:-1])]
    grown = {axis: max(largest[axis] // taps[axis], 1) * taps[axis] for axis in uneven}
    # An axis whose chunks had to grow is paid for by the others.
    for axis in range(array.ndim):
        block = [grown.get(other, size) for other, size in enumerate(largest)]
        excess = math.prod(block) // max(math.prod(largest), BLOCK_BYTES // array.dtype.itemsize)
        if excess > 1:
            grown[axis] = max(block[axis] // excess // taps[axis], 1) * taps[axis]
    return array.rechunk(grown)
