"""Random calls beside SciPy, scikit-image and NumPy."""

import numpy as np
from helpers import TYPES, arrays_and_axes, noise, on_every_axis
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from skimage.feature import peak_local_max
from skimage.measure import block_reduce

import wgpu_pooling as wp

BORDERS = {"edge": "nearest", "reflect": "mirror", "symmetric": "reflect"}
FILTERS = {"max": ndimage.maximum_filter, "min": ndimage.minimum_filter, "median": ndimage.median_filter}


def windows(data, axes, most=4):
    return [data.draw(st.integers(1, most)) for _ in axes]


@settings(max_examples=400)
@given(arrays_and_axes(), st.sampled_from([*FILTERS, "avg"]), st.sampled_from([*BORDERS, "constant"]), st.data())
def test_filters_match_scipy(given, reduce, border, data):
    array, axes = given
    window = windows(data, axes)
    ours = wp.pool(
        array,
        reduce,
        window,
        axes=axes,
        stride=1,
        padding="same_lower",
        border={"constant": 7} if border == "constant" else border,
    )
    theirs = FILTERS.get(reduce, ndimage.uniform_filter)(
        array.astype("f8"), on_every_axis(array, axes, window), mode=BORDERS.get(border, border), cval=7
    )
    assert ours.dtype == array.dtype
    if reduce != "avg":
        assert_array_equal(ours, theirs)
    elif array.dtype.kind == "f":
        assert_allclose(ours, theirs, rtol=1e-3 if array.dtype == "f2" else 1e-5, atol=1e-9)
    else:
        assert_array_equal(ours, np.floor(theirs + 0.5 + 1e-9))


@settings(max_examples=300)
@given(arrays_and_axes(types=["u2", "i4", "i8", "f4", "f8"]), st.sampled_from(["max", "min", "sum"]), st.data())
def test_blocks_match_scikit_image(given, reduce, data):
    array, axes = given
    window = [data.draw(st.integers(1, array.shape[axis])) for axis in axes]
    fill = 100 if reduce == "min" else 0
    theirs = block_reduce(array, on_every_axis(array, axes, window), getattr(np, reduce), fill)
    assert_array_equal(wp.pool(array, reduce, window, axes=axes, rounding="ceil"), theirs)


@settings(max_examples=200)
@given(arrays_and_axes(high=4))
def test_indices_count_along_the_axes_in_the_order_that_they_were_given(given):
    array, axes = given
    values, indices = wp.pool(array, "max", "global", axes=axes, indices="plane")
    moved = np.moveaxis(array, axes, range(-len(axes), 0))
    assert_array_equal(indices.squeeze(axes), moved.reshape(*moved.shape[: -len(axes)], -1).argmax(-1))
    assert_array_equal(values, array.max(axes, keepdims=True))


@settings(max_examples=200)
@given(arrays_and_axes(), st.data())
def test_no_memory_order_changes_a_result(given, data):
    array, axes = given
    options = data.draw(
        st.sampled_from(
            [
                {"window": {"adaptive": windows(data, axes)}},
                {"window": windows(data, axes), "padding": [(taps, 3) for taps in windows(data, axes)]},
                {"window": 2, "stride": windows(data, axes), "dilation": windows(data, axes), "padding": 2},
                {"window": 3, "stride": 2, "padding": 1, "indices": "window"},
            ]
        )
    )
    ours = wp.pool(array, "max", axes=axes, **options)
    assert_array_equal(ours, wp.pool(np.ascontiguousarray(array), "max", axes=axes, backend="reference", **options))


def test_a_pyramid_is_pooled_from_the_input_itself():
    for dtype in TYPES:
        volume = noise((9, 21, 34), dtype)
        levels = wp.pyramid(volume, 6, "max", factor=(1, 2, 2))
        for level, ours in enumerate(levels, 1):
            assert_array_equal(ours, block_reduce(volume, (1, 2**level, 2**level), np.max))
        assert len(levels) == 6 and levels[-1].dtype == dtype
    assert [level.tolist() for level in wp.pyramid(np.array([0, 1, 0, 0], "u1"), 2)] == [[1, 0], [0]]
    assert [level.tolist() for level in wp.pyramid([1, 5, 2, 5], 2, "mode")] == [[1, 2], [5]]


def test_peaks_match_scikit_image():
    for shape in [(200,), (40, 50), (12, 13, 14)]:
        heat = np.random.default_rng(1).random(shape)
        for array in [heat, heat.T, heat[::-1]]:
            theirs = peak_local_max(array, min_distance=2, threshold_abs=0.3, num_peaks=10)
            assert_array_equal(wp.peaks(array, 5, limit=10, threshold=0.3, margin=2), theirs)


def test_peaks_of_some_axes_are_listed_for_each_position_of_the_others():
    heat = np.random.default_rng(2).random((9, 3, 11))
    found = wp.peaks(heat, 3, limit=2, axes=(2, 0), minima=True)
    assert found[:, 1].tolist() == [0, 0, 1, 1, 2, 2]
    assert_array_equal(heat[tuple(found[::2].T)], heat.min((0, 2)))

    for layout, batch in [("channels_first", heat), ("channels_last", heat.swapaxes(1, 2))]:
        best = wp.peaks(batch, 3, limit=1, layout=layout)
        assert_array_equal(batch[tuple(best.T)], heat.max((1, 2)))
        assert len(wp.peaks(batch, 3, limit=1, layout=layout, per_channel=True)) == 27
    assert wp.peaks(heat, 3, axes=(0, 1, 2), threshold=2).shape == (0, 3)
