"""Sauvola's threshold, which tells ink from paper in uneven light by the mean and the deviation around each pixel."""

import numpy as np
from numpy.typing import NDArray

import wgpu_pooling as wp


def sample() -> tuple[NDArray[np.uint8], NDArray[np.bool_]]:
    """A page on which the paper at one side is darker than the ink at the other, and where its ink is."""
    y, x = np.ogrid[:200, :300]
    ink = (y % 20 < 10) & (x % 9 < 2)
    lit = np.where(ink, 0.4, 1.0) * (70 + 0.55 * x)
    return np.random.default_rng(0).normal(lit, 2).astype(np.uint8), ink


def threshold(page: NDArray[np.uint8], window: int = 25, k: float = 0.2) -> NDArray[np.float32]:
    mean = wp.filter(page, "mean", window, border="reflect", output_type=np.float32)
    deviation = wp.filter(page, "std", window, border="reflect")
    return mean * (1 + k * (deviation / 128 - 1))


if __name__ == "__main__":
    page, ink = sample()
    print(f"{((page < threshold(page)) == ink).mean():.1%} of the pixels are told right")
