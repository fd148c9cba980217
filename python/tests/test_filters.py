"""Filters, footprints, statistics, morphology and chains, beside SciPy, OpenCV and pandas."""

import runpy
import tracemalloc

import cv2
import dask.array as da
import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, arrays_and_axes, noise
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from skimage import morphology
from skimage.filters import threshold_sauvola

import wgpu_pooling as wp

SCIPY = {
    "max": ndimage.maximum_filter,
    "min": ndimage.minimum_filter,
    "median": ndimage.median_filter,
    "open": ndimage.grey_opening,
    "close": ndimage.grey_closing,
    "gradient": ndimage.morphological_gradient,
    "tophat": ndimage.white_tophat,
    "blackhat": ndimage.black_tophat,
}
OPENCV = {
    "open": cv2.MORPH_OPEN,
    "close": cv2.MORPH_CLOSE,
    "gradient": cv2.MORPH_GRADIENT,
    "tophat": cv2.MORPH_TOPHAT,
    "blackhat": cv2.MORPH_BLACKHAT,
}


@settings(max_examples=400)
@given(arrays_and_axes(ranks=(1, 4)), st.sampled_from([*SCIPY]), st.data())
def test_any_footprint_matches_scipy(given, reduce, data):
    array, axes = given
    window = [data.draw(st.integers(1, min(5, array.shape[axis]))) for axis in axes]
    footprint = noise(window, "u1", data.draw(st.integers(0, 99)), high=3) > 0
    footprint[tuple(side // 2 for side in window)] = True
    on_all_axes = np.expand_dims(footprint.transpose(np.argsort(axes)), tuple(set(range(array.ndim)) - set(axes)))
    # SciPy's median of a line ignores its footprint, so it is given one more axis.
    theirs = SCIPY[reduce](array.astype("f8")[None], footprint=on_all_axes[None])[0]
    if array.dtype.kind != "f" and reduce in ("tophat", "blackhat"):
        # A border can put an opening by a lopsided footprint above its input, and SciPy's integers then wrap.
        theirs = np.maximum(theirs, 0)
    assert_array_equal(wp.filter(array, reduce, footprint=footprint, axes=axes), theirs)


@pytest.mark.parametrize("backend", ["cpu", "gpu"])
@pytest.mark.parametrize("reduce", OPENCV)
def test_morphology_matches_opencv(reduce, backend):
    picture = noise((70, 90, 3), "u1", high=256)
    for shape, size in [(cv2.MORPH_ELLIPSE, (15, 15)), (cv2.MORPH_CROSS, (5, 3)), (cv2.MORPH_RECT, (3, 7))]:
        kernel = cv2.getStructuringElement(shape, size)
        ours = wp.pool(picture, reduce, footprint=kernel, axes=(0, 1), backend=backend)
        assert_array_equal(ours, cv2.morphologyEx(picture, OPENCV[reduce], kernel))


def test_named_footprints_are_scikit_images():
    for name, array in [("disc", morphology.disk(6)), ("disc", morphology.ball(3)), ("diamond", morphology.diamond(4))]:
        dot = np.pad(np.ones([1] * array.ndim, bool), len(array) // 2)
        grown = wp.filter(dot, "max", len(array), footprint=name, border={"constant": 0})
        assert grown.dtype == bool
        assert_array_equal(grown, array)


@pytest.mark.parametrize(
    ("reduce", "options", "theirs"),
    [
        ("mean", {}, lambda rolling: rolling.mean()),
        ("std", {"ddof": 1}, lambda rolling: rolling.std()),
        ("var", {}, lambda rolling: rolling.var(ddof=0)),
        ({"quantile": 0.5}, {}, lambda rolling: rolling.median()),
        ({"quantile": 0.9}, {}, lambda rolling: rolling.quantile(0.9)),
    ],
)
def test_rolling_windows_match_pandas(reduce, options, theirs):
    series = np.where(noise(3000, seed=1) < 40, np.nan, noise(3000, "f8"))
    ours = wp.pool(series, reduce, 20, stride=1, padding=[(19, 0)], nan="ignore", min_count=11, **options)
    assert_allclose(ours, theirs(pd.Series(series).rolling(20, min_periods=11)), rtol=1e-9)


def test_a_small_spread_on_a_large_mean_survives():
    terrain = (3000 + 0.3 * np.random.default_rng(0).standard_normal((60, 70))).astype("f4")
    assert_allclose(wp.filter(terrain, "std", 5), ndimage.generic_filter(terrain.astype("f8"), np.std, 5), rtol=1e-4)


STEPS = [
    {"reduce": "tophat", "window": 5, "footprint": "disc"},
    {"reduce": "median", "window": (3, 2), "filter": True},
    {"reduce": "mean", "window": 2},
]


def one_at_a_time(array):
    hats = wp.pool(array, "tophat", 5, footprint="disc", axes=(0, 1))
    return wp.pool(wp.filter(hats, "median", (3, 2), axes=(0, 1)), "avg", 2, axes=(0, 1))


@pytest.mark.parametrize("order", "CF")
def test_a_chain_gives_what_its_steps_do_in_any_order_of_memory_and_any_chunks(order):
    array = noise((50, 61, 3), "i2").copy(order)
    assert_array_equal(wp.chain(array, STEPS, axes=(0, 1)), one_at_a_time(array))
    lazy = wp.chain(da.from_array(array, (7, 20, 2)), STEPS, axes=(0, 1))
    assert_array_equal(lazy.compute(), one_at_a_time(array))


def test_each_step_of_a_chain_may_have_axes_of_its_own():
    array = noise((9, 12), "u1").T
    ours = wp.chain(array, [{"reduce": "max", "window": 3, "axes": 0}, {"reduce": "sum", "window": 3, "axes": -1}])
    assert_array_equal(ours, array.reshape(4, 3, 9).max(1).reshape(4, 3, 3).sum(2))


def test_a_masked_array_stays_masked_through_a_chain():
    array = np.ma.masked_less(noise((20, 30), "f4"), 85)
    ours, theirs = wp.chain(array, STEPS), one_at_a_time(array)
    assert_array_equal(ours.mask, theirs.mask)
    assert_array_equal(ours.compressed(), theirs.compressed())
    assert 0 < ours.count() < ours.size


def test_a_chain_makes_no_array_between_its_steps():
    array = noise((1000, 1000), "f4")
    tracemalloc.start()
    wp.chain(array, STEPS)
    _, most = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert most < array.nbytes / 2


def test_mistakes_are_named():
    array = noise((9, 9))
    for words, call in {
        "must be odd": lambda: wp.filter(array, "max", 4, footprint="disc"),
        "window": lambda: wp.filter(array, "max"),
        "keeps no tap": lambda: wp.filter(array, "max", footprint=np.zeros((3, 3))),
        "keeps the size": lambda: wp.filter(array, "max", 3, stride=2),
        "one or more dicts": lambda: wp.chain(array, []),
        "step 2": lambda: wp.chain(array, [{"reduce": "max", "window": 3}, {"reduce": "max", "window": 4}]),
    }.items():
        with pytest.raises(ValueError, match=words):
            call()


def test_the_example_finds_every_spot_on_an_uneven_background():
    example = runpy.run_path(str(ROOT / "python/examples/spots.py"))
    picture, centres = example["sample"]()
    found = example["find_spots"](picture)
    assert len(found) == len(centres)
    assert all(np.abs(found - centre).max(1).min() <= 1 for centre in centres)


def test_the_example_of_sauvolas_threshold_is_scikit_images():
    example = runpy.run_path(str(ROOT / "python/examples/sauvola.py"))
    page, ink = example["sample"]()
    assert_allclose(example["threshold"](page), threshold_sauvola(page, 25, k=0.2, r=128), rtol=1e-5)
    assert ((page < example["threshold"](page)) == ink).mean() > 0.99
