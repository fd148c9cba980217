"""What every contender is given, and what it gives back."""

import os
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "wgpu-pooling"

Array = Any


@dataclass(frozen=True)
class Case:
    """A workload in one layout, with the data that `wgpu-pooling bench --save` timed and its result."""

    work: dict[str, Any]
    layout: str
    input: Array
    output: Array
    folder: Path
    threads: int
    gradient: Array = None

    @property
    def rank(self) -> int:
        return len(self.work["shape"]) - 2


@dataclass(frozen=True)
class Result:
    ms: float
    values: Array
    """In the case's layout, or None if the peer has only a slightly different operation."""
    slack: float = 0.0
    """How far from ours the peer's way of rounding may take a value."""


def median_ms(run: Callable[[], object]) -> float:
    # The last contender's threads spin for a while before they sleep.
    time.sleep(0.25)
    times: list[float] = []
    while len(times) < 3 or (sum(times) < 0.15 and len(times) < 300):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times[1:])
