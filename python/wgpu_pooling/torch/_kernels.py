"""What the operators compute, through Rust. Their tensors have a batch axis, and a result has its input's layout."""

import json
import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from .. import _native

# NumPy has no such type, and Rust knows this record by its field's name.
_BFLOAT16 = np.dtype([("bfloat16", np.int16)])


def has_channels_last(tensor: Tensor) -> bool:
    order = [0, *range(2, tensor.dim()), 1]
    strides = [tensor.stride(axis) for axis in order if tensor.shape[axis] > 1]
    return bool(tensor.shape[1] > 1) and all(outer > inner for outer, inner in pairwise(strides))


def empty(like: Tensor, shape: Sequence[int], is_channels_last: bool, dtype: torch.dtype | None = None) -> Tensor:
    order = [0, *range(2, len(shape)), 1] if is_channels_last else list(range(len(shape)))
    return torch.empty_permuted(shape, order, dtype=dtype or like.dtype, device=like.device)


def _array(tensor: Tensor, is_channels_last: bool) -> NDArray[Any]:
    if tensor.device.type != "cpu":
        raise TypeError(f"invalid input: it is on {tensor.device}, and only tensors on the CPU can be pooled")
    tensor = tensor.detach().movedim(1, -1) if is_channels_last else tensor.detach()
    return tensor.view(torch.int16).numpy().view(_BFLOAT16) if tensor.dtype == torch.bfloat16 else tensor.numpy()


def _tensor(array: NDArray[Any], is_channels_last: bool) -> Tensor:
    # The axes are moved in NumPy, because autograd forbids changing a result in place if it is a view.
    array = np.moveaxis(array, -1, 1) if is_channels_last else array
    if array.dtype == _BFLOAT16:
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def _layout(is_channels_last: bool) -> dict[str, str]:
    return {"layout": "channelsLast" if is_channels_last else "channelsFirst"}


def _descriptor(module: Mapping[str, Any], shape: Sequence[int], is_channels_last: bool) -> dict[str, Any]:
    return dict(json.loads(_native.from_pytorch(module, shape))) | _layout(is_channels_last)


def pool(input: Tensor, module: Mapping[str, Any]) -> tuple[Tensor, Tensor | None]:
    """The values, and any indices as `uint32`, for the name and the arguments of a `torch.nn` module."""
    last = has_channels_last(input)
    if 0 in module.get("output_size", ()):
        shape = [*input.shape[:2], *module["output_size"]]
        return empty(input, shape, last), empty(input, shape, last, torch.uint32)
    if "count_include_pad" in module and not input.is_floating_point():
        return _truncated_means(input, module, last), None
    return _pool(input, _descriptor(module, input.shape, last), last)


def _pool(input: Tensor, descriptor: Mapping[str, Any], last: bool) -> tuple[Tensor, Tensor | None]:
    values, indices = _native.pool(_array(input, last), None, descriptor, None, "cpu", None)
    return _tensor(values, last), None if indices is None else _tensor(indices, last)


def _truncated_means(input: Tensor, module: Mapping[str, Any], last: bool) -> Tensor:
    """PyTorch rounds an integer mean towards zero. A window's divisor is its sum of ones over its mean of them."""
    ones, mean = torch.ones(1, 1, *input.shape[2:], dtype=torch.float64), _descriptor(module, input.shape, False)
    summing = mean | {"reduce": "sum", "divisor": None}
    divisors = (_pool(ones, summing, False)[0] / _pool(ones, mean, False)[0]).nan_to_num(1).round().long()
    sums, _ = _pool(input.long(), summing | _layout(last), last)
    return sums.div_(divisors, rounding_mode="trunc").to(input.dtype)


def backward(
    gradient: Tensor, saved: Tensor | None, shape: Sequence[int], last: bool, module: Mapping[str, Any]
) -> Tensor:
    """A maximum has `saved` its indices, and a norm its input. An average needs only the input's shape."""
    if gradient.numel() == 0:
        return empty(gradient, shape, last).zero_()
    is_max = "return_indices" in module
    descriptor = _descriptor({**module, "return_indices": True} if is_max else module, shape, last)
    input = gradient.new_zeros(()).expand(*shape) if is_max or saved is None else saved
    indices = np.ascontiguousarray(_array(saved, last)) if is_max and saved is not None else None
    return _tensor(_native.backward(_array(gradient, last), _array(input, last), indices, descriptor), last)


def unpool(input: Tensor, indices: Tensor, sizes: Sequence[int]) -> Tensor:
    """Writes each value at its index into zeros of these spatial sizes."""
    last, count, places = has_channels_last(input), input.shape[2:].numel(), math.prod(sizes)
    if indices.numel() and not 0 <= indices.min() <= indices.max() < places:
        raise ValueError(f"invalid indices: some are outside a plane of {sizes}")
    # PyTorch lets an index point anywhere in its plane, so the planes go as lines that every window covers.
    covering = {"reduce": "max", "window": places + count - 1, "stride": 1, "padding": count - 1, "indices": "plane"}
    narrow = np.ascontiguousarray(_array(indices.flatten(2), last), np.uint32)
    batch, channels = input.shape[:2]
    line, whole = ((batch, *sides, channels) if last else (batch, channels, *sides) for sides in ([places], sizes))
    lines = _native.unpool(_array(input.flatten(2), last), narrow, line, covering | _layout(last))
    return _tensor(lines.reshape(whole), last)
