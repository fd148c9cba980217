"""OpenCV, SciPy, tinybrain and Bottleneck, each on the jobs that it is used for."""

from functools import partial

import bottleneck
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
    """It takes pictures whose channels come last, and a stack one picture at a time."""
    work = case.work
    if case.rank == 1 or work["window"][:-2] not in ([], [1]) or (case.layout == "nchw" and work["shape"][1] > 1):
        return []
    (height, width), channels, op = work["window"][-2:], work["shape"][1], work["op"]
    pictures = case.input.reshape(-1, *work["shape"][-2:], channels)
    outputs = np.empty_like(case.output).reshape(len(pictures), pictures.shape[1] // work["stride"][-2], -1, channels)
    if op == "median" and (work["dtype"], work.get("border")) == ("u8", "edge"):
        pool = partial(cv2.medianBlur, ksize=width)
    elif op in ("max", "min"):
        pool = partial(cv2.dilate if op == "max" else cv2.erode, kernel=np.ones((height, width), np.uint8))
    elif op == "avg" and work["stride"][-1] == 1:
        pool = partial(cv2.blur, ksize=(width, height), borderType=cv2.BORDER_CONSTANT)
    elif op == "avg":
        pool = partial(cv2.resize, dsize=outputs.shape[2:0:-1], interpolation=cv2.INTER_AREA)
    else:
        return []

    def run() -> None:
        for picture, output in zip(pictures, outputs, strict=True):
            pool(picture, dst=output)

    cv2.setNumThreads(case.threads)
    # Its integer means round some halves the other way.
    slack = 1.0 if op == "avg" and work["dtype"] != "f32" else 0.0
    return [Result(median_ms(run), outputs.reshape(case.output.shape), slack)]


def averaging(case: Case) -> list[Result]:
    """tinybrain is fastest in Fortran order, which the transpose is. It truncates where we round."""
    if case.rank != 3 or case.work["op"] != "avg":
        return []
    run = partial(tinybrain.downsample_with_averaging, plane(case).T, case.work["window"][::-1], num_mips=1)
    return [Result(median_ms(run), run()[0].T.reshape(case.output.shape), 1.0)]


def moving(case: Case) -> list[Result]:
    """Bottleneck's windows trail, so it is compared on a signal that has been padded as ours is."""
    if case.rank != 1:
        return []
    (window,), (pad,), is_max = case.work["window"], case.work["pad"], case.work["op"] == "max"
    move = partial(bottleneck.move_max if is_max else bottleneck.move_mean, window=window)
    # Its running sum would drift in single precision.
    padded = np.pad(plane(case).astype(np.float64), pad, constant_values=-np.inf if is_max else 0.0)
    return [Result(median_ms(partial(move, plane(case))), move(padded)[window - 1 :].reshape(case.output.shape))]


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
