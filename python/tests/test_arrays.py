"""Every kind of array goes in as it is, and mistakes are named in the caller's terms."""

import re
import tracemalloc

import ml_dtypes
import numpy as np
import pytest
from helpers import noise
from numpy.testing import assert_array_equal

import wgpu_pooling as wp


def halved(array):
    return array.reshape(array.shape[0] // 2, 2, -1, 2).max((1, 3))


def test_odd_arrays_keep_their_types(tmp_path):
    plain = noise((6, 8), "u2")
    np.save(tmp_path / "mapped.npy", plain)
    record = np.zeros((6, 8), [("flag", "u1"), ("value", "u2")])
    record["value"] = plain
    arrays = [
        plain.astype(">u2"),
        plain.astype(">f8"),
        plain.astype(ml_dtypes.bfloat16),
        plain > 80,
        record["value"],
        np.frombuffer(b"x" + plain.tobytes(), "u2", offset=1).reshape(6, 8),
        np.load(tmp_path / "mapped.npy", mmap_mode="r"),
        np.broadcast_to(plain[0], (6, 8)),
    ]
    for array in arrays:
        pooled = wp.pool(array, "max", 2)
        assert pooled.dtype == array.dtype
        assert_array_equal(pooled, halved(array))
    assert wp.pool([[1, 2], [3, 4]], "sum", 2).tolist() == [[10]]


def test_booleans_stay_booleans():
    mask = np.array([0, 0, 0, 0, 1, 0, 1, 1, 0, 1, 1, 1], bool)
    assert wp.pool(mask, "avg", 3).view("u1").tolist() == [0, 0, 1, 1]
    assert wp.pool(mask, "max", 14, padding=1, border={"constant": 9}).view("u1").tolist() == [1]
    assert wp.pool(mask, "min", 3, nodata=False).view("u1").tolist() == [0, 1, 1, 1]
    assert wp.pool(mask, "sum", 3, output_type=np.float32).tolist() == [0, 1, 2, 3]


def test_results_that_outgrow_their_type_get_another():
    assert_array_equal(wp.pool(np.ones(300, bool), "sum", "global"), np.uint32([300]), strict=True)
    line = np.array([32767] * 4 + [4115], ">i2")
    assert_array_equal(wp.pool(line, "sum", 5), np.int32([135183]), strict=True)
    assert_array_equal(wp.pool(np.uint8([200, 255]), "l2", 2), np.float32([np.hypot(200, 255)]), strict=True)
    for named, value in [(line.dtype, 32767), ("i8", 135183), (float, 135183)]:
        assert_array_equal(wp.pool(line, "sum", 5, output_type=named), np.array([value], named), strict=True)


def test_other_axes_may_be_empty():
    assert wp.pool(np.zeros((0, 4, 4)), "max", 2, axes=(1, 2)).shape == (0, 2, 2)
    assert wp.peaks(np.zeros((0, 4, 4)), 3, axes=(1, 2)).shape == (0, 3)


def test_keywords_take_numpy_values_and_exact_numbers():
    line = np.array([2**64 - 1, 2**64 - 2, 1, 3], "u8")
    assert wp.pool(line, "max", np.int8(2), axes=range(1), stride=np.array([2]), nodata=line[0]).tolist() == [
        2**64 - 2,
        3,
    ]
    assert wp.pool([-np.inf, 2.0, np.nan, 4.0], "avg", 2, nodata=-np.inf, nan="ignore").tolist() == [2, 4]
    assert wp.pool([3.0, -4.0], {"lp": 2}, 2, clamp=(None, 4.5)).tolist() == [4.5]
    scales = {"quantization": {"scale": 0.5, "zero_point": 10}, "output_quantization": {"scale": 1, "zero_point": 0}}
    assert wp.pool(np.array([12, 30], "u1"), "max", 2, **scales).tolist() == [10]


def test_a_layout_gives_a_batch_and_channels():
    batch = noise((2, 4, 6, 3))
    for layout, shape in [("channels_first", (2, 4, 3, 1)), ("channels_last", (2, 2, 3, 3))]:
        values, indices = wp.pool(batch, "max", 2, layout=layout, indices="tensor")
        assert values.shape == shape
        assert_array_equal(batch.flat[indices], values)


def test_the_result_keeps_the_memory_order():
    assert wp.pool(np.zeros((4, 6, 8), order="F"), "max", 2, axes=(0, 2)).flags.f_contiguous
    assert wp.pool(np.zeros((4, 6, 8)), "max", 2, axes=(2, 0)).flags.c_contiguous


@pytest.mark.parametrize("view", [np.s_[:3, :4], np.s_[::2, ::2], np.s_[2::-1, :3:-1]])
@pytest.mark.parametrize("order", "CF")
def test_out_is_filled_and_nothing_beside_it(view, order):
    array, canvas, expected = noise((6, 8)), np.full((6, 8), -1, "f4", order), np.full((6, 8), -1, "f4")
    out, expected[view] = canvas[view], halved(array)
    assert wp.pool(array, "max", 2, out=out) is out
    assert_array_equal(canvas, expected)


def test_out_may_be_the_input():
    array = noise((40, 50))
    expected = wp.pool(array, "avg", 5, stride=1, padding="same")
    assert_array_equal(wp.pool(array, "avg", 5, stride=1, padding="same", out=array), expected)


def test_large_views_are_pooled_without_a_copy_in_numpy():
    large = noise((3, 1200, 1400), "f8")
    for array in [large[:, ::-1], large.T[::2].T, np.asfortranarray(large)]:
        tracemalloc.start()
        pooled = wp.pool(array, "max", (3, 5), axes=(1, 2), stride=4, padding=2, border="reflect")
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 1.1 * pooled.nbytes
        assert_array_equal(
            pooled, wp.pool(array.copy("C"), "max", (3, 5), axes=(1, 2), stride=4, padding=2, border="reflect")
        )


def test_what_may_be_colours_is_not_pooled_by_a_guess():
    rgb = np.zeros((8, 6, 3), "u1") + np.array([255, 0, 7], "u1")
    for call in [lambda: wp.pool(rgb, "avg", 2), lambda: wp.pyramid(rgb, 1), lambda: wp.peaks(rgb, 3)]:
        with pytest.raises(ValueError, match=re.escape("axes [0, 1] to keep them apart, or axes [0, 1, 2]")):
            call()
    assert_array_equal(wp.pool(rgb, "avg", 2, axes=(0, 1)), rgb[:4, :3])
    assert_array_equal(wp.pool(rgb, "avg", (2, 2, 1)), rgb[:4, :3])
    assert wp.pool(rgb, "avg", 2, axes=(0, 1, 2)).shape == (4, 3, 1)


def test_an_error_has_its_facts():
    with pytest.raises(ValueError, match="invalid window") as raised:
        wp.pool(np.zeros((4, 5, 6)), "max", 6, axes=(2, 1))
    error = raised.value
    assert (error.kind, error.field, error.axis, error.value, error.limit) == ("invalid", "window", 1, 6, 5)


ARRAY = np.zeros((5, 5, 6), "f4")
ENDLESS = []
ENDLESS.append(ENDLESS)


@pytest.mark.parametrize(
    ("options", "kind", "message"),
    [
        ({"window": 6, "axes": (2, 1)}, ValueError, "window 6 is larger than axis 1's size 5, with no padding"),
        ({"window": 9, "axes": 0, "padding": 1}, ValueError, "larger than axis 0's padded size 7 (5 and padding of 2)"),
        ({"window": 7, "layout": "channels_first"}, ValueError, "larger than the length 6"),
        ({"stride": (1, 0, 1)}, ValueError, "invalid stride: 0 along axis 1 must be at least 1"),
        ({"window": (2, 2, 2), "axes": (0, -1)}, ValueError, "it is 3D, but the pooled axes are [0, 2]"),
        ({"axes": 3}, ValueError, "a 3D array has no axis 3"),
        ({"axes": (0, -3)}, ValueError, "axis 0 is given twice"),
        ({"axes": 0, "layout": "channels_last"}, ValueError, "give one or the other"),
        ({"array": np.zeros((2, 2, 2, 2))}, ValueError, "name one to three axes of shape [2, 2, 2, 2] to pool, not 4"),
        ({"array": np.zeros((3, 0))}, ValueError, "[3, 0] has a spatial size of 0"),
        ({"reduce": "average"}, ValueError, 'invalid reduce: "average" is not'),
        ({"reduce": "mode"}, ValueError, "mode is for integers"),
        ({"output_type": "i4"}, ValueError, "invalid output_type: it can be f32 or f64"),
        ({"indices": "tensor"}, ValueError, "it needs a layout"),
        ({"backend": "cuda"}, ValueError, '"cuda" is not one of gpu, cpu'),
        ({"out": np.zeros((2, 2), "f4")}, ValueError, "its shape is [2, 2], and the result's is [2, 2, 3]"),
        ({"out": np.broadcast_to(np.float32(0), (2, 2, 3))}, ValueError, "read-only"),
        ({"out": np.zeros((2, 2, 3))}, TypeError, "it is float64, and the result is float32"),
        ({"ceil_mode": True}, TypeError, "invalid ceil_mode: there is no such key"),
        ({"stride": {2}}, TypeError, "invalid stride: {2} is not a number"),
        ({"window": ENDLESS}, TypeError, "nested too deeply"),
        ({"array": ARRAY.astype(complex)}, TypeError, "not complex128"),
        ({"weights": np.ones(5)}, ValueError, "their shape (5,) doesn't broadcast to the array's (5, 5, 6)"),
        ({"weights": -1}, ValueError, "invalid weights: one is -1"),
        ({"weights": ARRAY * np.nan}, ValueError, "invalid weights: one is NaN"),
        ({"weights": 1j}, TypeError, "not complex128"),
    ],
)
def test_mistakes_are_named(options, kind, message):
    with pytest.raises(kind, match=re.escape(message)):
        wp.pool(**{"array": ARRAY, "reduce": "max", "window": 2} | options)


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: wp.pyramid(ARRAY, 0), ValueError, "invalid levels"),
        (lambda: wp.pyramid(ARRAY, 2, factor=1), ValueError, "invalid factor: it must be more than 1"),
        (lambda: wp.pyramid(ARRAY, 2, factor=(2, 0, 2)), ValueError, "invalid factor: 0 along axis 1"),
        (lambda: wp.pyramid(ARRAY, 2, "average"), ValueError, "invalid reduce"),
        (lambda: wp.pyramid(ARRAY, 2, stride=1), TypeError, "invalid stride"),
        (lambda: wp.peaks(ARRAY, 4), ValueError, "4 must be odd"),
        (lambda: wp.peaks(ARRAY, (3, 3)), ValueError, "the pooled axes are [0, 1, 2]"),
    ],
)
def test_other_calls_name_their_mistakes(call, kind, message):
    with pytest.raises(kind, match=re.escape(message)):
        call()
