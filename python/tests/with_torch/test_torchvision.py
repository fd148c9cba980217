"""`roi_align` and `roi_pool` take torchvision's arguments, with its defaults."""

import numpy as np
import pytest
import torch
from torchvision import ops

import wgpu_pooling as wp


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("roi_align", ()),
        ("roi_align", (0.5, 2, True)),
        ("roi_align", (0.3, -1, True)),
        ("roi_pool", ()),
        ("roi_pool", (0.3,)),
    ],
)
def test_the_results_are_torchvisions(name, arguments):
    torch.manual_seed(0)
    features, starts = torch.randn(2, 9, 30, 41), torch.rand(2, 80, 2) * 60 - 10
    boxes = list(torch.cat([starts, starts + torch.rand(2, 80, 2) * 50], dim=2))
    want = getattr(ops, name)(features, boxes, (7, 4), *arguments)
    np.testing.assert_allclose(getattr(wp, name)(features, boxes, (7, 4), *arguments), want, atol=2e-6)
