"""`backward` and `unpool`, with no PyTorch."""

import numpy as np
import pytest
from helpers import noise
from numpy.testing import assert_allclose, assert_array_equal

import wgpu_pooling as wp


@pytest.mark.parametrize("reduce", ["max", "min", "mean", "sum", "rms", {"lp": 3}])
@pytest.mark.parametrize("options", [{}, {"axes": (2, 0), "stride": 1, "padding": 1}, {"layout": "channels_last"}])
def test_the_gradient_is_the_slope_of_the_pooling(reduce, options):
    random = np.random.default_rng(0)
    array, direction = random.normal(size=(2, 7, 6, 5))
    array = array.astype(">f8")[::-1]
    gradient = random.normal(size=wp.pool(array, reduce, 3, **options).shape)
    above, below = (wp.pool(array + step * direction, reduce, 3, **options) for step in (1e-7, -1e-7))
    slope = (wp.backward(gradient, array, reduce, 3, **options) * direction).sum()
    assert_allclose(slope, ((above - below) * gradient).sum() / 2e-7, rtol=1e-5)


@pytest.mark.parametrize("numbering", ["plane", "window"])
def test_unpooling_puts_each_maximum_back(numbering):
    array = np.random.default_rng(0).permutation(105).reshape(5, 7, 3).astype("u1") + 1
    values, indices = wp.pool(array, "max", 2, axes=(0, 1), rounding="ceil", indices=numbering)
    expected = np.where(array == values.repeat(2, 0).repeat(2, 1)[:5, :7], array, 0)
    for given in (indices, indices.astype(np.int64)):
        restored = wp.unpool(values, given, array.shape, 2, axes=(0, 1), rounding="ceil", numbering=numbering)
        assert_array_equal(restored, expected, strict=True)


def test_mistakes_are_named():
    array = noise((4, 4))
    with pytest.raises(ValueError, match="shape"):
        wp.backward(array, array, "avg", 2)
    with pytest.raises(ValueError, match="median"):
        wp.backward(array[:2, :2], array, "median", 2)
    with pytest.raises(TypeError, match="no mask"):
        wp.backward(array[:2, :2], np.ma.masked_less(array, 5), "avg", 2)
    with pytest.raises(ValueError, match="integers from 0"):
        wp.unpool(array, np.full((4, 4), -1), (8, 8), 2)
    with pytest.raises(ValueError, match="their shape"):
        wp.unpool(array, np.zeros((2, 8), "u4"), (8, 8), 2)
