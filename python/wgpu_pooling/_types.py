"""The types of the arguments. Rust checks their values."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Protocol, Required, TypeAlias, TypedDict, TypeVar

from numpy.typing import ArrayLike, DTypeLike

_Value = TypeVar("_Value")
# A mapping is by name, for xarray's data.
_ForAxes: TypeAlias = int | Sequence[_Value] | Mapping[str, _Value]
PerAxis: TypeAlias = _ForAxes[int]
Axes: TypeAlias = int | str | Sequence[int | str]
Backend: TypeAlias = Literal["cpu", "gpu", "reference"]
Reduce: TypeAlias = (
    Literal[
        "max", "min", "avg", "mean", "sum", "l2", "rms", "median", "mode", "var", "std",
        "open", "close", "gradient", "tophat", "blackhat",
    ]
    | Mapping[Literal["lp", "quantile"], float]
)  # fmt: skip
Footprint: TypeAlias = Literal["disc", "diamond", "cross"] | ArrayLike
Border: TypeAlias = Literal["edge", "reflect", "symmetric"] | Mapping[Literal["constant"], float]
Window: TypeAlias = PerAxis | Literal["global"] | Mapping[Literal["adaptive", "area"], PerAxis]
Layout: TypeAlias = Literal["channels_first", "channels_last"]
Indices: TypeAlias = Literal["plane", "image", "tensor", "tensor_column_major", "window", "window_column_major"]


class Chunked(Protocol):
    """A Dask array or a Zarr array."""

    @property
    def chunks(self) -> Any: ...


class _Labelled(Protocol):
    @property
    def attrs(self) -> Any: ...

    def rolling(self, *arguments: Any, **keywords: Any) -> Any: ...


# xarray's `DataArray` or `Dataset`, or pandas' `Series` or `DataFrame`.
Labelled = TypeVar("Labelled", bound=_Labelled)


class Quantization(TypedDict):
    """An integer stands for `(element - zero_point) * scale`."""

    scale: float
    zero_point: int


class _Tensor(TypedDict, total=False):
    axes: Axes | None
    layout: Layout | None
    nan: Literal["propagate", "ignore"] | None


class _Values(_Tensor, total=False):
    nodata: float | None
    min_count: int | None
    ddof: int | None
    clamp: tuple[float | None, float | None] | None
    output_quantization: Quantization | None
    output_type: DTypeLike | None


class _Taps(TypedDict, total=False):
    footprint: Footprint | None
    dilation: PerAxis | None
    border: Border | None


class _Moves(TypedDict, total=False):
    stride: PerAxis | None
    padding: _ForAxes[int | Sequence[int]] | Literal["valid", "same", "same_lower"] | None
    rounding: Literal["floor", "ceil", "ceil_keep_last", "floor_drop_last"] | None
    divisor: Literal["valid", "padded", "full"] | int | None


class LevelOptions(_Values, total=False):
    """The keywords that `pool` and `pyramid` share."""

    weights: ArrayLike | None
    quantization: Quantization | None


class FilterOptions(LevelOptions, _Taps):
    """The keywords of `filter`."""


class Options(FilterOptions, _Moves):
    """The keywords of `pool`. All but `weights` and `quantization` are the descriptor's keys, and `None` is a default."""


class BackOptions(_Tensor, _Moves, total=False):
    """The keywords of `backward` and `unpool`."""

    dilation: PerAxis | None


class Step(_Values, _Taps, _Moves, total=False):
    """One step of `chain`: a descriptor's keys. With `filter`, it keeps the size as that function does."""

    reduce: Required[Reduce]
    window: Window | None
    filter: bool
