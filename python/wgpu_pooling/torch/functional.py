"""The pooling functions of `torch.nn.functional`, with the same arguments and results."""

import inspect
import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias, TypeVar, cast

import torch
from torch import Tensor
from torch.autograd import forward_ad

from . import _operators  # noqa: F401

__all__ = [
    "adaptive_avg_pool1d",
    "adaptive_avg_pool2d",
    "adaptive_avg_pool3d",
    "adaptive_max_pool1d",
    "adaptive_max_pool2d",
    "adaptive_max_pool3d",
    "avg_pool1d",
    "avg_pool2d",
    "avg_pool3d",
    "lp_pool1d",
    "lp_pool2d",
    "lp_pool3d",
    "max_pool1d",
    "max_pool2d",
    "max_pool3d",
    "max_unpool1d",
    "max_unpool2d",
    "max_unpool3d",
]

_Result = TypeVar("_Result")
_Size: TypeAlias = int | Sequence[int]
_OutputSize: TypeAlias = int | None | Sequence[int | None]


def _batched(input: Tensor, rank: int) -> Tensor:
    if input.dim() not in (rank + 1, rank + 2):
        shape = tuple(input.shape)
        raise ValueError(f"invalid shape: {rank}D pooling needs {rank + 1} or {rank + 2} axes, and not {shape}")
    # PyTorch would take the tangent of a library's operator for zero.
    if not torch.compiler.is_compiling() and forward_ad.unpack_dual(input).tangent is not None:
        raise NotImplementedError("wgpu_pooling has no forward-mode derivatives; use reverse mode")
    return input if input.dim() == rank + 2 else input[None]


def _each(size: Any, rank: int) -> list[Any]:
    """A number for each axis, as Python's own, where NumPy's or a tensor was given."""
    given = size if isinstance(size, Sequence) or getattr(size, "ndim", False) else [size]
    sizes = [each.tolist() if hasattr(each, "tolist") else each for each in given]
    return sizes * rank if len(sizes) == 1 else sizes


def _sliding(rank: int, kernel_size: _Size, stride: _Size | None) -> tuple[list[int], list[int]]:
    window = _each(kernel_size, rank)
    return window, window if stride is None else _each(stride, rank) or window


def _output_size(input: Tensor, output_size: _OutputSize, rank: int) -> list[int]:
    sizes = _each(output_size, rank)
    if len(sizes) != rank:
        raise ValueError(f"invalid output_size: {sizes} must have a size for each of {rank} axes")
    return [input.shape[axis - rank] if size is None else size for axis, size in enumerate(sizes)]


def _pool(kind: str, rank: int, input: Tensor, *arguments: Any, return_indices: bool = False) -> Any:
    batch, operator = _batched(input, rank), getattr(torch.ops.wgpu_pooling, f"{kind}_pool{rank}d").default
    needs_indices = return_indices or (input.requires_grad and torch.is_grad_enabled())
    if kind.endswith("max"):
        values, indices = operator(batch, *arguments, needs_indices)
    else:
        values = operator(batch, *arguments)
    # What follows is only PyTorch's choice of types and strides, which varies with the call.
    if kind == "max" and return_indices:
        values = values.to(input.dtype)
    results = [values, indices.long()] if return_indices else [values]
    keeps_layout = kind == "max" if rank == 3 else batch is input and (rank == 2 or kind != "max" or needs_indices)
    results = [result if keeps_layout else result.contiguous() for result in results]
    results = [result if batch is input else result[0] for result in results]
    return (results[0], results[1]) if return_indices else results[0]


def _max_pool(
    rank: int,
    input: Tensor,
    kernel_size: _Size,
    stride: _Size | None = None,
    padding: _Size = 0,
    dilation: _Size = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    window = *_sliding(rank, kernel_size, stride), _each(padding, rank), _each(dilation, rank)
    return _pool("max", rank, input, *window, ceil_mode, return_indices=return_indices)


def _avg_pool(
    rank: int,
    input: Tensor,
    kernel_size: _Size,
    stride: _Size | None = None,
    padding: _Size = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Tensor:
    window = *_sliding(rank, kernel_size, stride), _each(padding, rank)
    values: Tensor = _pool("avg", rank, input, *window, ceil_mode, count_include_pad, divisor_override)
    return values


def _lp_pool(
    rank: int, input: Tensor, norm_type: float, kernel_size: _Size, stride: _Size | None = None, ceil_mode: bool = False
) -> Tensor:
    values: Tensor
    if norm_type == 0:
        raise ValueError("invalid norm_type: it can't be 0")
    if math.isinf(norm_type):
        sign = math.copysign(1, norm_type)
        values = sign * _max_pool(rank, sign * input.abs(), kernel_size, stride, ceil_mode=ceil_mode)
    elif norm_type > 0 and norm_type % 2 == 0 and not ceil_mode:
        values = _pool("lp", rank, input, float(norm_type), *_sliding(rank, kernel_size, stride))
    else:
        # Here PyTorch's result is no norm: powers keep their signs, and a partial window is scaled up to a whole one.
        means = _avg_pool(rank, input**norm_type, kernel_size, stride, ceil_mode=ceil_mode)
        # A root has no slope at zero, so none of its gradient is passed on from there.
        values = (means.where(means != 0, 0) * math.prod(_each(kernel_size, rank))) ** (1 / norm_type)
    return values


def _adaptive_max_pool(rank: int, input: Tensor, output_size: _OutputSize, return_indices: bool = False) -> Any:
    return _pool("adaptive_max", rank, input, _output_size(input, output_size, rank), return_indices=return_indices)


def _adaptive_avg_pool(rank: int, input: Tensor, output_size: _OutputSize) -> Tensor:
    values: Tensor = _pool("adaptive_avg", rank, input, _output_size(input, output_size, rank))
    return values


def _max_unpool(
    rank: int,
    input: Tensor,
    indices: Tensor,
    kernel_size: _Size,
    stride: _Size | None = None,
    padding: _Size = 0,
    output_size: Sequence[int] | None = None,
) -> Tensor:
    batch = _batched(input, rank)
    if indices.dtype != torch.int64:
        raise TypeError(f"invalid indices: they are {indices.dtype}, and must be torch.int64")
    if indices.shape != input.shape:
        raise ValueError(f"invalid indices: their shape is {tuple(indices.shape)}, and not {tuple(input.shape)}")
    windows, steps = _sliding(rank, kernel_size, stride)
    along = zip(batch.shape[2:], windows, steps, _each(padding, rank), strict=True)
    usual = [(count - 1) * step + taps - 2 * pad for count, taps, step, pad in along]
    sizes = usual if output_size is None else _each(output_size, 1)[-rank:]
    if len(sizes) != rank or any(
        abs(size - near) >= step for size, near, step in zip(sizes, usual, steps, strict=True)
    ):
        raise ValueError(f"invalid output_size: {sizes} must be within a stride of {usual}")
    values: Tensor = torch.ops.wgpu_pooling.max_unpool.default(batch, _batched(indices, rank), sizes)
    values = values if rank == 2 and batch is input else values.contiguous()
    return values if batch is input else values[0]


def _of_rank(function: Callable[..., _Result], rank: int) -> Callable[..., _Result]:
    """The function for this many axes. Like PyTorch's own, it is one node of an FX graph."""
    name = f"{function.__name__[1:]}{rank}d"

    def ranked(input: Tensor, *arguments: Any, **keywords: Any) -> _Result:
        if isinstance(input, torch.fx.Proxy):
            return cast(_Result, input.tracer.create_proxy("call_function", ranked, (input, *arguments), keywords))
        return function(rank, input, *arguments, **keywords)

    ranked.__name__ = ranked.__qualname__ = name
    ranked.__doc__ = f"As `torch.nn.functional.{name}`."
    vars(ranked)["__signature__"] = inspect.signature(partial(function, rank))
    return ranked


max_pool1d = _of_rank(_max_pool, 1)
max_pool2d = _of_rank(_max_pool, 2)
max_pool3d = _of_rank(_max_pool, 3)
avg_pool1d = _of_rank(_avg_pool, 1)
avg_pool2d = _of_rank(_avg_pool, 2)
avg_pool3d = _of_rank(_avg_pool, 3)
lp_pool1d = _of_rank(_lp_pool, 1)
lp_pool2d = _of_rank(_lp_pool, 2)
lp_pool3d = _of_rank(_lp_pool, 3)
adaptive_max_pool1d = _of_rank(_adaptive_max_pool, 1)
adaptive_max_pool2d = _of_rank(_adaptive_max_pool, 2)
adaptive_max_pool3d = _of_rank(_adaptive_max_pool, 3)
adaptive_avg_pool1d = _of_rank(_adaptive_avg_pool, 1)
adaptive_avg_pool2d = _of_rank(_adaptive_avg_pool, 2)
adaptive_avg_pool3d = _of_rank(_adaptive_avg_pool, 3)
max_unpool1d = _of_rank(_max_unpool, 1)
max_unpool2d = _of_rank(_max_unpool, 2)
max_unpool3d = _of_rank(_max_unpool, 3)
