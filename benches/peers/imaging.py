"""OpenCV, SciPy and tinybrain, each on the medians or the modes that it is used for."""

from functools import partial

import cv2
import numpy as np
import scipy.ndimage
import tinybrain
from case import Array, Case, Result, median_ms

SCIPY_MODES = {"edge": "nearest", "reflect": "mirror", "symmetric": "reflect"}


def plane(case: Case) -> Array:
    """These workloads have one item of one channel."""
    return case.input.reshape(case.work["shape"][2:])


def opencv(case: Case) -> list[Result]:
    if (case.work["op"], case.work["dtype"], case.work.get("border")) != ("median", "u8", "edge"):
        return []
    cv2.setNumThreads(case.threads)
    run = partial(cv2.medianBlur, plane(case), case.work["window"][0], np.empty_like(plane(case)))
    return [Result(median_ms(run), run().reshape(case.output.shape))]


def ndimage(case: Case) -> list[Result]:
    if (case.work["op"], case.work["dtype"]) != ("median", "f32"):
        return []
    options = {"mode": SCIPY_MODES[case.work["border"]], "output": np.empty_like(plane(case))}
    run = partial(scipy.ndimage.median_filter, plane(case), case.work["window"], **options)
    return [Result(median_ms(run), run().reshape(case.output.shape))]


def segmentation(case: Case) -> list[Result]:
    if case.work["op"] != "mode":
        return []
    # It is fastest in Fortran order, which the transpose is. It breaks ties its own way, so it isn't compared.
    run = partial(tinybrain.downsample_segmentation, plane(case).T, (2, 2, 2), num_mips=1)
    return [Result(median_ms(run), None)]
