"""Regions of interest beside ONNX Runtime, and sub-pixel peaks."""

import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper

import wgpu_pooling as wp
from wgpu_pooling import _native

BACKENDS = ["cpu", "gpu", "reference"]
rng = np.random.default_rng(0)
FEATURES = rng.normal(size=(2, 12, 25, 38)).astype("f4")
ITEMS = rng.integers(0, 2, 300)
# Some cross the edges or lie outside. Half have whole corners, whose bins end exactly on elements.
STARTS = rng.uniform(-30, 140, (300, 2))
CORNERS = np.column_stack([STARTS, STARTS + rng.uniform(0, 130, (300, 2))]).astype("f4")
CORNERS[::2] = 4 * np.round(CORNERS[::2] / 4)
BOXES = np.column_stack([ITEMS, CORNERS]).astype("f4")


def onnx_runtime(op, inputs, **attributes):
    names = [f"input{number}" for number in range(len(inputs))]
    types = [helper.np_dtype_to_tensor_dtype(array.dtype) for array in inputs]
    described = [helper.make_tensor_value_info(name, dtype, None) for name, dtype in zip(names, types, strict=True)]
    result = helper.make_tensor_value_info("y", TensorProto.FLOAT, None)
    graph = helper.make_graph([helper.make_node(op, names, ["y"], **attributes)], op, described, [result])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 16)], ir_version=9)
    session = onnxruntime.InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"])
    return session.run(None, dict(zip(names, inputs, strict=True)))[0]


@pytest.mark.parametrize("backend", ["cpu", "gpu"])
@pytest.mark.parametrize(("ratio", "aligned"), [(0, True), (0, False), (2, True), (3, False)])
def test_roi_align_is_onnx_runtimes(backend, ratio, aligned):
    node = {"output_height": 7, "output_width": 5, "sampling_ratio": ratio, "spatial_scale": 0.25}
    node["coordinate_transformation_mode"] = "half_pixel" if aligned else "output_half_pixel"
    means = wp.roi_align(
        FEATURES, BOXES, (7, 5), spatial_scale=0.25, sampling_ratio=ratio, aligned=aligned, backend=backend
    )
    np.testing.assert_allclose(means, onnx_runtime("RoiAlign", [FEATURES, CORNERS, ITEMS], **node), atol=2e-6)

    keys = {
        "method": "align_max_corner",
        "size": (7, 5),
        "spatial_scale": 0.25,
        "sampling_ratio": ratio,
        "aligned": aligned,
    }
    want = onnx_runtime("RoiAlign", [FEATURES, CORNERS, ITEMS], mode="max", **node)
    np.testing.assert_allclose(_native.rois(FEATURES, BOXES, keys, backend), want, atol=2e-6)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("scale", [0.25, 0.3])
def test_roi_pool_is_onnx_runtimes(backend, scale):
    want = onnx_runtime("MaxRoiPool", [FEATURES, BOXES], pooled_shape=[7, 6], spatial_scale=scale)
    np.testing.assert_array_equal(wp.roi_pool(FEATURES, BOXES, (7, 6), spatial_scale=scale, backend=backend), want)


def test_boxes_may_be_a_list_for_each_item_and_features_may_lie_in_any_way():
    want = wp.roi_align(FEATURES, BOXES[np.argsort(ITEMS, kind="stable")], 3, 0.25)
    lists = [CORNERS[ITEMS == item] for item in range(2)]
    np.testing.assert_array_equal(wp.roi_align(FEATURES, lists, 3, 0.25), want)
    np.testing.assert_array_equal(wp.roi_align(FEATURES[..., ::-1].astype(">f4")[..., ::-1], lists, 3, 0.25), want)
    last = wp.roi_align(FEATURES.transpose(0, 2, 3, 1), lists, 3, 0.25, layout="channels_last")
    np.testing.assert_array_equal(last.transpose(0, 3, 1, 2), want)
    halves = wp.roi_align(FEATURES.astype("f2"), lists, 3, 0.25)
    assert halves.dtype == "f2"
    np.testing.assert_allclose(halves, want, atol=3e-3)
    assert wp.roi_pool(FEATURES, [], 3).shape == (0, 12, 3, 3)
    assert wp.roi_pool(FEATURES, [[1, 0, 0, 37, 24]], 1)[0, 5, 0, 0] == FEATURES[1, 5].max()


def test_mistakes_are_named():
    with pytest.raises(TypeError, match="must be f32"):
        wp.roi_align(FEATURES.astype("f8"), BOXES, 3)
    with pytest.raises(ValueError, match="batch indices"):
        wp.roi_align(FEATURES, CORNERS, 3)
    with pytest.raises(ValueError, match="rows of 4"):
        wp.roi_pool(FEATURES, [BOXES], 3)
    with pytest.raises(TypeError, match="mask"):
        wp.roi_pool(np.ma.masked_less(FEATURES, 0), BOXES, 3)


@pytest.mark.parametrize("backend", BACKENDS)
def test_subpixel_peaks_are_near_their_spots_centres_even_if_those_are_saturated(backend):
    y, x = np.mgrid[:40, :60]
    centres = np.array([[10.3, 12.6], [25.5, 40.45]])
    spots = [np.exp(-((y - at[0]) ** 2 + (x - at[1]) ** 2) / 8) for at in centres]
    picture = np.minimum(40_000 * spots[0] + 130_000 * spots[1], 65535).astype("u2")
    found = wp.peaks(picture, 11, threshold=1000, subpixel=True, backend=backend)
    np.testing.assert_allclose(found, centres[::-1], atol=0.06)
    assert wp.peaks(picture, 11, threshold=1000, backend=backend).dtype == np.intp
