"""The pooling functions of `torch.nn.functional`, with the same arguments and results."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, TypeAlias

import torch
from torch import Tensor

from ._autograd import Pool, Unpool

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

_Size: TypeAlias = int | Sequence[int]
_OutputSize: TypeAlias = int | None | Sequence[int | None]


def _batched(input: Tensor, rank: int) -> Tensor:
    if input.dim() not in (rank + 1, rank + 2):
        shape = tuple(input.shape)
        raise ValueError(f"invalid shape: {rank}D pooling needs {rank + 1} or {rank + 2} axes, and not {shape}")
    return input if input.dim() == rank + 2 else input[None]


def _pool(kind: str, rank: int, input: Tensor, **arguments: object) -> Any:
    batch, trains = _batched(input, rank), input.requires_grad and torch.is_grad_enabled()
    results = Pool.apply(batch, {"op": f"{kind}Pool{rank}d", **arguments}, trains)
    values, indices = (result if result is None or batch is input else result[0] for result in results)
    return values if indices is None else (values, indices)


def _each(size: _Size, rank: int) -> list[int]:
    sizes = [size] if isinstance(size, int) else list(size)
    return sizes * rank if len(sizes) == 1 else sizes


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
    window = {"kernel_size": kernel_size, "stride": stride, "padding": padding, "dilation": dilation}
    return _pool("Max", rank, input, **window, ceil_mode=ceil_mode, return_indices=return_indices)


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
    window = {"kernel_size": kernel_size, "stride": stride, "padding": padding, "ceil_mode": ceil_mode}
    divisor = {"count_include_pad": count_include_pad, "divisor_override": divisor_override}
    values: Tensor = _pool("Avg", rank, input, **window, **divisor)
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
        values = _pool("LP", rank, input, norm_type=norm_type, kernel_size=kernel_size, stride=stride)
    else:
        # Here PyTorch's result is no norm: powers keep their signs, and a partial window is scaled up to a whole one.
        means = _avg_pool(rank, input**norm_type, kernel_size, stride, ceil_mode=ceil_mode)
        # A root has no slope at zero, so none of its gradient is passed on from there.
        values = (means.where(means != 0, 0) * math.prod(_each(kernel_size, rank))) ** (1 / norm_type)
    return values


def _adaptive_max_pool(rank: int, input: Tensor, output_size: _OutputSize, return_indices: bool = False) -> Any:
    return _pool("AdaptiveMax", rank, input, output_size=output_size, return_indices=return_indices)


def _adaptive_avg_pool(rank: int, input: Tensor, output_size: _OutputSize) -> Tensor:
    values: Tensor = _pool("AdaptiveAvg", rank, input, output_size=output_size)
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
    windows, steps, pads = (_each(size, rank) for size in (kernel_size, stride or kernel_size, padding))
    along = zip(batch.shape[2:], windows, steps, pads, strict=True)
    usual = [(count - 1) * step + taps - 2 * pad for count, taps, step, pad in along]
    sizes = usual if output_size is None else list(output_size)[-rank:]
    if len(sizes) != rank or any(
        abs(size - near) >= step for size, near, step in zip(sizes, usual, steps, strict=True)
    ):
        raise ValueError(f"invalid output_size: {sizes} must be within a stride of {usual}")
    if indices.numel() and not 0 <= indices.min() <= indices.max() < math.prod(sizes):
        raise ValueError(f"invalid indices: some are outside a plane of {sizes}")
    values: Tensor = Unpool.apply(batch, _batched(indices, rank), sizes)
    return values if batch is input else values[0]


max_pool1d = partial(_max_pool, 1)
max_pool2d = partial(_max_pool, 2)
max_pool3d = partial(_max_pool, 3)
avg_pool1d = partial(_avg_pool, 1)
avg_pool2d = partial(_avg_pool, 2)
avg_pool3d = partial(_avg_pool, 3)
lp_pool1d = partial(_lp_pool, 1)
lp_pool2d = partial(_lp_pool, 2)
lp_pool3d = partial(_lp_pool, 3)
adaptive_max_pool1d = partial(_adaptive_max_pool, 1)
adaptive_max_pool2d = partial(_adaptive_max_pool, 2)
adaptive_max_pool3d = partial(_adaptive_max_pool, 3)
adaptive_avg_pool1d = partial(_adaptive_avg_pool, 1)
adaptive_avg_pool2d = partial(_adaptive_avg_pool, 2)
adaptive_avg_pool3d = partial(_adaptive_avg_pool, 3)
max_unpool1d = partial(_max_unpool, 1)
max_unpool2d = partial(_max_unpool, 2)
max_unpool3d = partial(_max_unpool, 3)
