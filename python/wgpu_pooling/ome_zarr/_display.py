"""How channels are shown: their names, colours and windows, which OME-Zarr keeps under `omero`."""

import math
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pydantic
import zarr
from dask.base import compute
from ome_zarr_models.common.omero import Omero

from .. import _chunked
from ._levels import Levels
from ._metadata import reason

# The colours of channels that have none, unless there is only one.
_COLOURS = ["00FF00", "FF00FF", "00FFFF", "FFFF00", "FF0000", "0000FF"]


def with_channels(omero: Mapping[str, Any] | None, channels: Sequence[Any], count: int) -> dict[str, Any]:
    """The display settings, with each channel's name or settings in place of its own."""
    if isinstance(channels, str) or len(channels) != count:
        raise ValueError(f"invalid channels: {channels!r} must have a name for each of the image's {count}")
    own = list((omero or {}).get("channels", []))
    given = [{"label": channel} if isinstance(channel, str) else dict(channel) for channel in channels]
    if not all(isinstance(channel.get("window", {}), dict) for channel in given):
        raise ValueError('invalid channels: a window is a dict, such as {"start": 0, "end": 4000}')
    merged = [kept | new for kept, new in zip(own if len(own) == count else [{}] * count, given, strict=True)]
    try:
        Omero.model_validate(_filled({"channels": merged}, np.dtype(np.uint8), [(0, 0)] * count))
    except pydantic.ValidationError as error:
        raise ValueError(reason(error)) from None
    return {**(omero or {}), "channels": merged}


def completed(omero: Mapping[str, Any], group: zarr.Group, levels: Levels) -> Mapping[str, Any]:
    """The display settings of levels that have been stored in the `group`."""
    if all(channel.get("color") and len(channel.get("window", ())) >= 4 for channel in omero.get("channels", ())):
        return omero
    return _filled(omero, levels.arrays[0].dtype, _ranges(group, levels))


def _filled(omero: Mapping[str, Any], dtype: np.dtype[Any], ranges: Sequence[tuple[float, float]]) -> dict[str, Any]:
    """The display settings, with a colour and a window for each channel that lacks one. `ranges` are of their values."""
    channels = []
    for own, colour, (low, high) in zip(omero["channels"], cycle(_COLOURS if len(ranges) > 1 else ["FFFFFF"]), ranges):
        least, most = (np.iinfo(dtype).min, np.iinfo(dtype).max) if dtype.kind in "iu" else (low, high)
        window = {"min": least, "max": most, "start": low, "end": high} | own.get("window", {})
        given = {key: value for key, value in own.items() if value is not None}
        channels.append({"active": True, "color": colour} | given | {"window": window})
    return {**omero, "channels": channels}


def _ranges(group: zarr.Group, levels: Levels) -> list[tuple[float, float]]:
    """The least and the greatest value of each channel, in the smallest level that has 256 x 256 elements to show."""
    spatial = [number for number, axis in enumerate(levels.axes[0]) if axis.kind == "space"]
    large = [math.prod(level.shape[number] for number in spatial) >= 1 << 16 for level in levels.arrays]
    level = _chunked.as_dask(group[str(max(sum(large) - 1, 0))]).astype(np.float64)
    others = tuple(number for number, axis in enumerate(levels.axes[0]) if axis.kind != "channel")

    def filled(block: Any, gap: float) -> Any:
        return np.where(np.isfinite(block) & (block != levels.nodata), block, gap)

    above, below = (level.map_blocks(filled, gap, dtype=np.float64) for gap in (np.inf, -np.inf))
    lows, highs = compute(above.min(others), below.max(others))
    pairs = zip(np.ravel(lows).tolist(), np.ravel(highs).tolist(), strict=True)
    return [(low, high) if low <= high else (0, 1) for low, high in pairs]
