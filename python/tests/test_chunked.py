"""Dask and Zarr arrays give the whole array's result, whatever their chunks."""

import dask
import dask.array as da
import numpy as np
import pytest
import zarr
from helpers import Counted, arrays_and_axes, noise
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import wgpu_pooling as wp

CALLS = [
    ("avg", 2, {"rounding": "ceil"}),
    ("max", 3, {"stride": 2, "padding": 1, "indices": "plane"}),
    ("min", 2, {"stride": 5, "dilation": 2, "padding": 4, "indices": "window"}),
    ("sum", 5, {"stride": 1, "padding": "same", "border": "reflect"}),
    ("avg", 3, {"stride": 2, "padding": 7, "border": "symmetric"}),
    ("median", 3, {"stride": 1, "padding": "same", "border": {"constant": 3}}),
    ("avg", 3, {"stride": 2, "padding": 2, "divisor": "padded", "rounding": "ceil_keep_last"}),
    ("mode", {"adaptive": 5}, {}),
    ("sum", "global", {"output_type": "f32", "nodata": 1}),
]


def chunked(data, array):
    cuts = [sorted(data.draw(st.lists(st.integers(0, size), max_size=2))) for size in array.shape]
    chunks = [tuple(np.diff([0, *at, size]).tolist()) for at, size in zip(cuts, array.shape, strict=True)]
    return da.from_array(array, tuple(chunks))


@settings(max_examples=150)
@given(arrays_and_axes(types=["u1", "i4"], ranks=(1, 4), high=5), st.sampled_from(CALLS), st.data())
def test_chunks_change_nothing(given, call, data):
    (array, axes), (reduce, window, options) = given, call
    lazy = wp.pool(chunked(data, array), reduce, window, axes=axes, **options)
    whole = wp.pool(array, reduce, window, axes=axes, **options)
    for part, expected in zip(lazy, whole, strict=True) if "indices" in options else [(lazy, whole)]:
        assert (part.shape, part.dtype) == (expected.shape, expected.dtype)
        assert_array_equal(part.compute(scheduler="sync"), expected)


@settings(max_examples=40)
@given(arrays_and_axes(types=["u2"], ranks=(1, 4), high=4), st.sampled_from(["avg", "mode"]), st.data())
def test_chunks_change_no_pyramid(given, reduce, data):
    array, axes = given
    lazy = dask.compute(*wp.pyramid(chunked(data, array), 3, reduce, axes=axes), scheduler="sync")
    for part, expected in zip(lazy, wp.pyramid(array, 3, reduce, axes=axes), strict=True):
        assert_array_equal(part, expected)


def test_indices_count_through_a_chunked_batch():
    batch = noise((4, 3, 9, 9))
    _, indices = wp.pool(da.from_array(batch, 2), "max", 3, layout="channels_last", indices="tensor")
    assert_array_equal(indices, wp.pool(batch, "max", 3, layout="channels_last", indices="tensor")[1])


def test_a_result_is_lazy_and_a_slice_of_it_reads_only_its_own_chunks():
    source = Counted(noise((40, 40)))
    lazy = wp.pool(source.lazy(10), "max", 3, stride=1, padding="same")
    assert not source.reads.any()
    lazy[:5, :5].compute()
    assert source.reads[:10, :10].all() and not source.reads[20:].any()


def test_a_zarr_array_gives_dask_arrays():
    stored = zarr.create_array({}, data=noise((30, 50), "u2"), chunks=(7, 9))
    lazy = [wp.pool(stored, "avg", 2, rounding="ceil"), *wp.pyramid(stored, 2)]
    for part, level in zip(lazy, [0, 0, 1], strict=True):
        assert isinstance(part, da.Array)
        assert_array_equal(part, wp.pyramid(stored[:], 2)[level])


def test_a_zarr_array_is_pooled_along_the_spatial_axes_that_it_names():
    data = noise((6, 8, 10), "u2")
    stored = zarr.create_array({}, data=data, chunks=(2, 4, 4), dimension_names=("time", "lat", "lon"))
    assert_array_equal(wp.pool(stored, "max", 2), wp.pool(data, "max", 2, axes=(1, 2)))
    assert_array_equal(wp.pyramid(stored, 1, "median")[0], wp.pool(data, "median", 2, axes=(1, 2)))
    assert wp.pool(stored, "max", 2, axes=0).shape == (3, 8, 10)


def test_mistakes_are_found_before_anything_is_computed():
    lazy = da.zeros((8, 9), chunks=4)
    with pytest.raises(ValueError, match="axis 0's size 8"):
        wp.pool(lazy, "max", 9)
    with pytest.raises(ValueError, match="cuda"):
        wp.pool(lazy, "max", 2, backend="cuda")
    with pytest.raises(TypeError, match="invalid out"):
        wp.pool(lazy, "max", 2, out=np.zeros((4, 4)))
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        wp.pool(lazy[lazy > 0], "max", 2)
    assert wp.pool(lazy[:0], "max", 2, axes=1).compute().shape == (0, 4)
