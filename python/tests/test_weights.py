"""Weights, masked arrays and area windows."""

import dask.array as da
import numpy as np
import pytest
from helpers import arrays_and_axes, noise, on_every_axis
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import wgpu_pooling as wp


def assert_same_masked(got, want):
    assert_array_equal(np.ma.getmaskarray(got), np.ma.getmaskarray(want))
    assert_allclose(got.filled(0), want.filled(0), rtol=1e-5)


@settings(max_examples=100)
@given(arrays_and_axes(types=["f4", "f8"]), st.sampled_from(["?", "u1", "i8", "f4", "f8"]), st.data())
def test_a_weighted_mean_is_numpys(given, dtype, data):
    array, axes = given
    shape = [data.draw(st.sampled_from([1, size])) for size in array.shape]
    weights = (1 + noise(shape[::-1], high=5)).astype(dtype).T
    want = np.average(array.astype("f8"), axes, np.broadcast_to(weights, array.shape), keepdims=True)
    assert_allclose(wp.pool(array, "avg", "global", axes=axes, weights=weights), want, rtol=1e-5)
    lazy = wp.pool(da.from_array(array, 3), "avg", "global", axes=axes, weights=da.from_array(weights, 2))
    assert_allclose(lazy.compute(scheduler="sync"), want, rtol=1e-5)


@settings(max_examples=100)
@given(arrays_and_axes(types=["f8", "i2"], ranks=(1, 4)), st.sampled_from(["max", "min", "sum"]), st.integers(0, 99))
def test_a_masked_array_gives_what_numpys_own_reductions_do(given, reduce, seed):
    array, axes = given
    masked = np.ma.masked_array(array, noise(array.shape, seed=seed) < 70)
    window = [min(2, array.shape[axis]) for axis in axes]
    sizes = on_every_axis(array, axes, window)
    whole = masked[tuple(slice(size - size % taps) for size, taps in zip(array.shape, sizes, strict=True))]
    blocks = whole.reshape([n for size, taps in zip(whole.shape, sizes, strict=True) for n in (size // taps, taps)])
    want = getattr(blocks, reduce)(tuple(range(1, blocks.ndim, 2)))
    pooled = wp.pool(masked, reduce, window, axes=axes)
    assert_same_masked(pooled, want)
    lazy = wp.pool(da.from_array(masked, 3, asarray=False), reduce, window, axes=axes)
    assert lazy.dtype == pooled.dtype
    assert_same_masked(lazy.compute(scheduler="sync"), want)


def test_a_mask_goes_with_weights_indices_out_pyramids_and_peaks():
    line = np.ma.masked_array([1.0, np.nan, 9, 8, 2, 6], [0, 1, 1, 1, 0, 0], fill_value=-1)
    assert wp.pool(line, "avg", 2, weights=[1, 1, 1, 1, 3, 1]).filled().tolist() == [1, -1, 3]
    values, indices = wp.pool(line, "max", 2, indices="plane")
    assert (values.tolist(), indices.tolist()) == ([1, None, 6], [0, 2**32 - 1, 5])
    out = np.ma.masked_all(3)
    assert wp.pool(line, "min", 2, out=out) is out and out.tolist() == [1, None, 2]
    assert wp.pool(np.arange(6.0), "min", 2, out=out).tolist() == [0, 2, 4]
    assert [level.tolist() for level in wp.pyramid(line, 2)] == [[1, None, 4], [1, 4]]
    assert wp.pyramid(np.arange(4.0), 2, weights=[0, 0, 1, 3])[1].tolist() == [2.75]
    assert wp.peaks(line, 3).tolist() == [[5], [0]]
    assert wp.peaks([1, 9, 2, 7, 3], 3, nodata=9, weights=[1, 1, 1, 0, 1]).tolist() == [[4], [2], [0]]


@pytest.mark.parametrize("backend", ["cpu", "gpu"])
def test_an_attention_mask_leaves_out_the_padding(backend):
    tokens, mask = noise((2, 7, 5)), np.arange(7) < np.array([[4], [7]])
    pooled = wp.pool(tokens, "avg", "global", axes=1, weights=mask[..., None], backend=backend)
    assert_allclose(pooled[:, 0], [tokens[0, :4].mean(0), tokens[1].mean(0)], rtol=1e-5)


def test_area_windows_keep_the_mean_and_the_total_in_any_chunks():
    picture = noise((37, 50), "f8")
    for array in [picture, da.from_array(picture, (9, 11))]:
        assert_allclose(np.asarray(wp.pool(array, "avg", {"area": (5, 7)})).mean(), picture.mean())
        assert_allclose(np.asarray(wp.pool(array, "sum", {"area": (5, 7)})).sum(), picture.sum())
