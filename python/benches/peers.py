"""Times calls beside OpenCV's, Bottleneck's and scikit-image's, in one process and as a user would make them.

It needs a release build of the package, and those three. Its arguments are words that a row's name must have.
"""

import os
import sys
from functools import partial
from typing import Any

import bottleneck as bn
import cv2
import numpy as np
from numpy.typing import NDArray
from skimage import morphology
from timing import Call, medians_of

import wgpu_pooling as wp

SECONDS = 0.7


def noise(shape: tuple[int, ...], dtype: str) -> NDArray[Any]:
    return np.random.default_rng(0).uniform(0, 65535 if dtype == "u2" else 255, shape).astype(dtype)


def opencv_std(picture: NDArray[Any], side: int) -> object:
    """The usual recipe, which loses a small spread on a large mean."""
    mean, squares = (box(picture, cv2.CV_32F, (side, side)) for box in (cv2.boxFilter, cv2.sqrBoxFilter))
    return cv2.sqrt(cv2.subtract(squares, cv2.multiply(mean, mean)))


def rolling(series: NDArray[Any], reduce: wp.Reduce, taps: int) -> Call:
    return partial(wp.pool, series, reduce, taps, stride=1, padding=[(taps - 1, 0)])


def shaped() -> dict[str, tuple[Call, Call]]:
    grey, floats, series = noise((1080, 1920), "u1"), noise((1080, 1920), "f4"), noise((400_000,), "f8")
    rows: dict[str, tuple[Call, Call]] = {}
    for side in (5, 15, 41):
        ellipse = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
        ours = partial(wp.filter, grey, "min", footprint=ellipse)
        rows[f"erosion of u8 by an ellipse of {side}"] = ours, partial(cv2.erode, grey, ellipse)
    for name, picture in {"u8": grey, "f32": floats}.items():
        rows[f"25x25 std of {name}"] = partial(wp.filter, picture, "std", 25), partial(opencv_std, picture, 25)
    rows["rolling f64 std of 200"] = rolling(series, "std", 200), partial(bn.move_std, series, 200, min_count=1)
    return rows


def boxes() -> dict[str, tuple[Call, Call]]:
    rows: dict[str, tuple[Call, Call]] = {}
    pictures = {
        "u8": noise((2161, 3839), "u1"),
        "RGB": noise((1079, 1921, 3), "u1"),
        "u16": noise((1201, 1599), "u2"),
        "f32": noise((1001, 1003), "f4"),
    }
    for name, picture in pictures.items():
        ours = partial(wp.filter, picture, axes=(0, 1))
        for side in (3, 5, 9, 15, 31):
            box = np.ones((side, side), np.uint8)
            rows[f"{side}x{side} erosion of {name}"] = partial(ours, "min", side), partial(cv2.erode, picture, box)
            rows[f"{side}x{side} blur of {name}"] = partial(ours, "avg", side), partial(cv2.blur, picture, box.shape)
            # OpenCV has larger medians only of bytes.
            if side <= 5 or picture.itemsize == 1:
                theirs = partial(cv2.medianBlur, picture, side)
                rows[f"{side}x{side} median of {name}"] = partial(ours, "median", side, border="edge"), theirs
    series = noise((400_001,), "f8")
    moving: dict[wp.Reduce, Any] = {"avg": bn.move_mean, "max": bn.move_max, "median": bn.move_median}
    for reduce, theirs in moving.items():
        for taps in (11, 201, 1501):
            rows[f"rolling f64 {reduce} of {taps}"] = rolling(series, reduce, taps), partial(theirs, series, taps, 1)
    return rows


def volumes() -> dict[str, tuple[Call, Call]]:
    volume, ball = noise((64, 128, 128), "u2"), morphology.ball(5)
    ours = partial(wp.filter, volume, "min", footprint=ball)
    return {"erosion of u16 by a ball of radius 5": (ours, partial(morphology.erosion, volume, ball))}


def main() -> None:
    if threads := os.environ.get("RAYON_NUM_THREADS"):
        cv2.setNumThreads(int(threads))
    print(f"{wp.device_name()}; OpenCV {cv2.__version__} on {cv2.getNumThreads()} threads")
    for group in (boxes, shaped, volumes):
        ratios = []
        for name, calls in group().items():
            if all(word in f"{group.__name__} {name}" for word in sys.argv[1:]):
                ours, theirs = medians_of(calls, SECONDS)
                ratios.append(theirs / ours)
                print(f"| {name} | {ours * 1e3:.2f} | {theirs * 1e3:.2f} | {ratios[-1]:.2f} |")
        if len(ratios) > 1:
            print(f"{group.__name__}: the geometric mean is {np.exp(np.log(ratios).mean()):.2f}")


if __name__ == "__main__":
    main()
