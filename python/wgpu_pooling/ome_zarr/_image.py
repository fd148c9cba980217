"""An image as OME-Zarr knows it: an array, its axes, and what is said of its channels and labels."""

import math
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias

from ome_types.model import UnitsLength, UnitsTime

Version: TypeAlias = Literal["0.4", "0.5"]

# The axes' usual names, in the order in which they are stored.
KINDS = {"t": "time", "c": "channel", "z": "space", "y": "space", "x": "space"}
_UNITS: dict[str | None, Any] = {"space": UnitsLength, "time": UnitsTime}


@dataclass(frozen=True)
class Axis:
    name: str
    kind: str | None
    unit: str | None = None
    # An element's size, and the first one's centre.
    scale: float = 1.0
    translation: float = 0.0


@dataclass(frozen=True)
class Image:
    array: Any
    # They are unknown where the source doesn't name them.
    axes: Sequence[Axis] | None = None
    name: str | None = None
    version: Version | None = None
    nodata: float | None = None
    omero: dict[str, Any] | None = None
    # Only an image of labels has an `image-label`.
    as_labels: dict[str, Any] | None = None
    labels: dict[str, "Image"] = field(default_factory=dict)


def axes_named(dimensions: Sequence[str], rank: int) -> list[Axis]:
    names = [name.lower() for name in dimensions]
    if len(names) != rank or not 2 <= rank <= 5:
        raise ValueError(f"invalid dimensions: an image has 2 to 5 axes and a name for each, and this array has {rank}")
    if len(set(names) & set(KINDS)) != rank or sum(name in "zyx" for name in names) < 2:
        raise ValueError(f"invalid dimensions: {names} must be different letters of tczyx, with two or more of zyx")
    return [Axis(name, KINDS[name]) for name in names]


def placed(axes: Sequence[Axis], **given: Sequence[Any] | None) -> list[Axis]:
    """The axes with another `scale`, `translation` or `units` where one is given, and checked."""
    for key, values in given.items():
        if values is None:
            continue
        if isinstance(values, str) or len(values) != len(axes):
            names = "".join(axis.name for axis in axes)
            raise ValueError(f"invalid {key}: {values!r} must have a value for each of the axes {names}")
        changes: list[dict[str, Any]] = [{"unit": it} if key == "units" else {key: float(it)} for it in values]
        axes = [replace(axis, **change) for axis, change in zip(axes, changes, strict=True)]
    if not all(0 < axis.scale < math.inf for axis in axes):
        raise ValueError(f"invalid scale: each of {[axis.scale for axis in axes]} must be above 0")
    if not all(math.isfinite(axis.translation) for axis in axes):
        raise ValueError(f"invalid translation: each of {[axis.translation for axis in axes]} must be finite")
    return [replace(axis, unit=_unit(axis)) for axis in axes]


def _unit(axis: Axis) -> str | None:
    """OME-Zarr's name for a unit, which may be given by its name or its symbol in OME's schema."""
    if not axis.unit or axis.kind not in _UNITS:
        return axis.unit or None
    plain = unicodedata.normalize("NFKC", axis.unit)
    for unit in _UNITS[axis.kind]:
        name, symbol = unit.name.lower(), unicodedata.normalize("NFKC", unit.value)
        if plain in (symbol, symbol.replace("μ", "u")) or plain.lower().replace("micron", "micrometer") in (
            name,
            f"{name}s",
        ):
            return None if name in ("pixel", "referenceframe") else str(name)
    example = "micrometer" if axis.kind == "space" else "second"
    raise ValueError(
        f"invalid units: {axis.unit!r} of the axis {axis.name} is no unit of {axis.kind}, such as {example}"
    )


def stored_order(axes: Sequence[Axis]) -> list[int]:
    """Time comes first, then channels, then space. Spatial axes that aren't z, y and x keep their order."""
    is_usual = all(axis.name in KINDS for axis in axes if axis.kind == "space")

    def place(axis: Axis) -> int:
        if axis.kind == "space":
            return list(KINDS).index(axis.name) if is_usual else len(KINDS)
        return -2 if axis.kind == "time" else -1

    return sorted(range(len(axes)), key=lambda number: place(axes[number]))
