"""Finds spots on an uneven background. A top-hat with a disc keeps only what the disc doesn't fit in."""

import numpy as np
from numpy.typing import NDArray

import wgpu_pooling as wp


def sample() -> tuple[NDArray[np.uint16], list[tuple[int, int]]]:
    """A noisy picture whose background varies by more than its spots are bright, and the spots' centres."""
    y, x = np.ogrid[:256, :320]
    centres = [(row, column) for row in range(20, 256, 45) for column in range(25, 320, 55)]
    spots = sum(600 * np.exp(-((y - row) ** 2 + (x - column) ** 2) / 8) for row, column in centres)
    background = 2000 + 4 * x + 500 * np.sin(y / 60)
    return np.random.default_rng(0).normal(background + spots, 15).astype(np.uint16), centres


def find_spots(picture: NDArray[np.uint16]) -> NDArray[np.intp]:
    flat = wp.filter(picture, "tophat", 15, footprint="disc")
    return wp.peaks(flat, 9, threshold=300)


if __name__ == "__main__":
    print(find_spots(sample()[0]))
