"""The types of the arguments. Rust checks their values."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Protocol, TypeAlias, TypedDict

from numpy.typing import ArrayLike, DTypeLike

PerAxis: TypeAlias = int | Sequence[int]
Backend: TypeAlias = Literal["cpu", "gpu", "reference"]
Reduce: TypeAlias = Literal["max", "min", "avg", "sum", "l2", "rms", "median", "mode"] | Mapping[Literal["lp"], float]
Window: TypeAlias = PerAxis | Literal["global"] | Mapping[Literal["adaptive", "area"], PerAxis]
Layout: TypeAlias = Literal["channels_first", "channels_last"]
Indices: TypeAlias = Literal["plane", "image", "tensor", "tensor_column_major", "window", "window_column_major"]


class Chunked(Protocol):
    """A Dask array or a Zarr array."""

    @property
    def chunks(self) -> Any: ...


class Quantization(TypedDict):
    """An integer stands for `(element - zero_point) * scale`."""

    scale: float
    zero_point: int


class LevelOptions(TypedDict, total=False):
    """The keywords that `pool` and `pyramid` share."""

    axes: PerAxis | None
    layout: Layout | None
    nan: Literal["propagate", "ignore"] | None
    nodata: float | None
    weights: ArrayLike | None
    clamp: tuple[float | None, float | None] | None
    quantization: Quantization | None
    output_quantization: Quantization | None
    output_type: DTypeLike | None


class Options(LevelOptions, total=False):
    """The keywords of `pool`. All but `weights` and `quantization` are the descriptor's keys, and `None` is a default."""

    stride: PerAxis | None
    dilation: PerAxis | None
    padding: int | Sequence[int | Sequence[int]] | Literal["valid", "same", "same_lower"] | None
    border: Literal["edge", "reflect", "symmetric"] | Mapping[Literal["constant"], float] | None
    rounding: Literal["floor", "ceil", "ceil_keep_last", "floor_drop_last"] | None
    divisor: Literal["valid", "padded", "full"] | int | None
