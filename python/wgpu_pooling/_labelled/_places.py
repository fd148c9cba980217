"""Where a result's elements lie among the input's, from which their labels are made."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _native


@dataclass(frozen=True)
class Move:
    """An axis of `size` elements that has become one of `count`. The others are those of a `Plan`."""

    size: int
    count: int
    step: float
    origin: float
    centre: float

    def centres(self) -> NDArray[np.float64]:
        return self.centre + self.step * np.arange(self.count)

    def edges(self) -> NDArray[np.float64]:
        """Where each element begins, and then where the last one ends."""
        return self.origin + self.step * np.arange(self.count + 1)

    def between(self, places: NDArray[np.float64]) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.float64]]:
        """For each place, the input's element at or before it, a neighbour, and how far it is from one to the other.

        Past either end, that carries on the line through the last two.
        """
        first = np.clip(np.floor(places), 0, self.size - 1).astype(np.intp)
        is_last = first == self.size - 1
        second = np.where(is_last, np.maximum(first - 1, 0), first + 1)
        return first, second, np.where(is_last, first - places, places - first)


def moves(plan: _native.Plan, shape: tuple[int, ...]) -> dict[int, Move]:
    """By axis. One that keeps its elements, as that of a filter or a rolling window does, keeps its labels too."""
    axes = enumerate(zip(shape, plan.shape, plan.steps, plan.origins, plan.centres, strict=True))
    every = {axis: Move(*along) for axis, along in axes}
    return {axis: move for axis, move in every.items() if move.count != move.size or (move.step != 1 and move.size > 1)}


def can_interpolate(labels: Any) -> bool:
    """Numbers and times lie on a line, and names don't. The dates of other calendars are objects."""
    if labels.dtype == object:
        return all(hasattr(label, "calendar") for label in np.asarray(labels).flat)
    return labels.dtype.kind in "iufmM"
