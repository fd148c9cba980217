"""Times calls beside each other."""

import time
from collections.abc import Callable, Sequence

import numpy as np

Call = Callable[[], object]


def medians_of(calls: Sequence[Call], seconds: float) -> list[float]:
    """They take turns, so that all meet the same machine."""
    times: list[list[float]] = [[] for _ in calls]
    end = time.perf_counter() + seconds
    while time.perf_counter() < end or len(times[0]) < 3:
        for call, own in zip(calls, times, strict=True):
            start = time.perf_counter()
            call()
            own.append(time.perf_counter() - start)
    return [float(np.median(own)) for own in times]
