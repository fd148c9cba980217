from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Range: TypeAlias = tuple[int, int]
_Names: TypeAlias = Sequence[str] | bool

class Plan:
    descriptor: str
    axes: list[int]
    shape: list[int]
    picks_a_tap: bool
    stays_in_range: bool
    steps: list[float]
    origins: list[float]
    centres: list[float]

def pool(
    array: NDArray[Any],
    weights: NDArray[Any] | None,
    keywords: Mapping[str, object],
    out: NDArray[Any] | None,
    backend: str | None,
    part: tuple[Sequence[int], Sequence[_Range]] | None,
) -> tuple[NDArray[Any], NDArray[np.uint32] | None]: ...
def for_mask(keywords: Mapping[str, object]) -> list[str]: ...
def peaks(
    array: NDArray[Any], weights: NDArray[Any] | None, keywords: Mapping[str, object], backend: str | None
) -> NDArray[np.float64]: ...
def rois(
    features: NDArray[Any], boxes: NDArray[Any], keywords: Mapping[str, object], backend: str | None
) -> NDArray[Any]: ...
def backward(
    gradient: NDArray[Any], input: NDArray[Any], indices: NDArray[np.uint32] | None, keywords: Mapping[str, object]
) -> NDArray[Any]: ...
def unpool(
    values: NDArray[Any], indices: NDArray[np.uint32], shape: Sequence[int], keywords: Mapping[str, object]
) -> NDArray[Any]: ...
def cut(
    stand_in: NDArray[Any],
    weights: NDArray[Any] | None,
    keywords: Mapping[str, object],
    names: _Names,
    starts: Sequence[Sequence[int]],
) -> tuple[list[list[list[_Range]]], np.dtype[Any], list[int] | None]: ...
def plan(stand_in: NDArray[Any], keywords: Mapping[str, object], names: _Names) -> Plan: ...
def levels(stand_in: NDArray[Any], keywords: Mapping[str, object], names: _Names) -> list[Plan]: ...
def from_pytorch(arguments: Mapping[str, object], shape: Sequence[int]) -> str: ...
def check_backend(backend: str | None) -> None: ...
def device_name(backend: str | None) -> str: ...
