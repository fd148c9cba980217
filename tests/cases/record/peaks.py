"""Peaks from PyTorch's max-pool recipe, as CenterNet has it, and from scikit-image's `peak_local_max`."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from skimage.feature import peak_local_max

Map: TypeAlias = NDArray[np.float32]
Case = dict[str, Any]
# For each list, each peak's channel, z, y, x and value.
Lists = list[list[list[float]]]


def entry(heat: Map, channel: int, place: list[int]) -> list[float]:
    return [channel, *[0] * (3 - len(place)), *place, float(heat[(channel, *place)])]


def by_pytorch(heat: Map, window: int, limit: int) -> Lists:
    """The elements that equal their window's maximum, and then the top `limit` of those."""
    pool = [torch.max_pool1d, torch.max_pool2d, torch.max_pool3d][heat.ndim - 3]
    tensor = torch.from_numpy(heat)
    kept = torch.where(pool(tensor, window, 1, window // 2) == tensor, tensor, -torch.inf)
    lists = []
    for item, scores in zip(heat, kept.flatten(1), strict=True):
        order = scores.sort(descending=True, stable=True).indices[:limit]
        places = [np.unravel_index(int(at), item.shape) for at in order if scores[at] > -torch.inf]
        lists.append([entry(item, int(place[0]), [int(at) for at in place[1:]]) for place in places])
    return lists


def by_skimage(heat: Map, **options: Any) -> Lists:
    return [[entry(heat[0], 0, place) for place in peak_local_max(heat[0, 0], **options).tolist()]]


def case(name: str, heat: Map, peaks: dict[str, Any], theirs: Lists, ours: Lists | None = None) -> Case:
    fields = {"name": name, "peaks": peaks, "shape": heat.shape, "input": heat.ravel().tolist(), "theirs": theirs}
    return fields if ours is None else {**fields, "ours": ours}


def cases() -> Iterator[Case]:
    rng = np.random.default_rng(19)

    def distinct(*shape: int) -> Map:
        return rng.permutation(int(np.prod(shape))).reshape(shape).astype(np.float32)

    for shape, window, limit in [((2, 3, 12, 11), 3, 10), ((1, 2, 60), 5, 100), ((1, 2, 5, 6, 7), 3, 6)]:
        heat = distinct(*shape)
        yield case(f"pytorch {shape}", heat, {"window": window, "limit": limit}, by_pytorch(heat, window, limit))
    for sizes, distance, limit in [((18, 17), 1, 12), ((21, 19), 2, 100), ((80,), 3, 5), ((7, 8, 7), 1, 9)]:
        heat = distinct(1, 1, *sizes)
        threshold = heat.size // 2
        peaks = {"window": 2 * distance + 1, "limit": limit, "threshold": threshold, "margin": distance}
        theirs = by_skimage(heat, min_distance=distance, threshold_abs=threshold, num_peaks=limit)
        yield case(f"skimage {sizes}", heat, peaks, theirs)

    plain = {"window": 3, "limit": 9}
    plateau = np.array([[[0, 5, 5, 5, 0, 1, 0]]], np.float32)
    first: Lists = [[[0, 0, 0, 1, 5.0], [0, 0, 0, 5, 1.0]]]
    yield case("pytorch keeps all of a plateau", plateau, plain, by_pytorch(plateau, 3, 9), first)
    yield case("skimage keeps all of a plateau", plateau, plain, by_skimage(plateau), first)
    flat = np.ones((1, 1, 5), np.float32)
    theirs = by_skimage(flat, exclude_border=False, threshold_abs=0)
    yield case("skimage finds nothing in a flat map", flat, plain, theirs, [[[0, 0, 0, 0, 1.0]]])
    edge = np.array([[[3, 0, 2, 0]]], np.float32)
    both: Lists = [[[0, 0, 0, 0, 3.0], [0, 0, 0, 2, 2.0]]]
    yield case("skimage has a margin by default", edge, plain, by_skimage(edge), both)
