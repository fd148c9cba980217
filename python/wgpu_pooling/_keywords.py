"""A call's keywords, as the keys that Rust takes."""

from collections.abc import Mapping
from typing import Any

import numpy as np


def keys_of(step: Mapping[str, Any]) -> dict[str, Any]:
    """A step's keywords, without the spellings that are NumPy's own."""
    keys, reduce, footprint = dict(step), step.get("reduce"), step.get("footprint")
    if isinstance(reduce, str) and reduce == "mean":
        keys["reduce"] = "avg"
    if isinstance(footprint, np.ndarray) and footprint.dtype.kind in "biuf":
        keys["footprint"] = (footprint != 0).view(np.uint8)
    return keys


def steps_of(keywords: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The keywords of each step of a call. The first has those that are for the whole call too."""
    first = dict(keywords)
    following = first.pop("following", [])
    return [first, *map(dict, following)]


def joined(steps: list[dict[str, Any]]) -> dict[str, Any]:
    """The opposite of `steps_of`."""
    return {**steps[0], "following": steps[1:]}
