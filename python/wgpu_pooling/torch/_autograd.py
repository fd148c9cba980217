"""Pooling and unpooling as steps that autograd can go back through. Their tensors have a batch axis."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.autograd.function import once_differentiable

from .. import _native
from .._arrays import stand_in

# NumPy has no such type, and Rust knows this record by its field's name.
_BFLOAT16 = np.dtype([("bfloat16", np.int16)])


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


def _has_channels_last(tensor: Tensor) -> bool:
    return tensor.dim() > 3 and not tensor.is_contiguous() and tensor.stride(1) == 1


def _layout(is_channels_last: bool) -> dict[str, str]:
    return {"layout": "channelsLast" if is_channels_last else "channelsFirst"}


class Pool(torch.autograd.Function):
    """Gives the values, and the indices or `None`, for the arguments of a `torch.nn` module."""

    @staticmethod
    def forward(ctx: Any, input: Tensor, arguments: Mapping[str, object], trains: bool) -> tuple[Tensor, Tensor | None]:
        last = _has_channels_last(input)
        descriptor = json.loads(_native.from_pytorch(arguments, input.shape)) | _layout(last)
        if trains and descriptor["reduce"] == "max":
            descriptor["indices"] = "plane"
        array = _array(input, last)
        values, indices = _native.pool(array, None, descriptor, None, "cpu", None)
        # An average needs only the input's shape, and a maximum only its indices.
        ctx.save_for_backward(*([input] if "norm_type" in arguments else []))
        ctx.saved = json.dumps(descriptor), last, stand_in(array), indices
        if indices is None or not arguments.get("return_indices"):
            return _tensor(values, last), None
        wide = _tensor(indices.astype(np.int64), last)
        ctx.mark_non_differentiable(wide)
        return _tensor(values, last), wide

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor, _: Tensor | None) -> tuple[Tensor, None, None]:
        descriptor, last, array, indices = ctx.saved
        if ctx.saved_tensors:
            array = _array(ctx.saved_tensors[0], last)
        return _tensor(_native.backward(descriptor, _array(gradient, last), array, indices), last), None, None


class Unpool(torch.autograd.Function):
    """Writes each value at its index into zeros of these spatial sizes."""

    @staticmethod
    def forward(ctx: Any, input: Tensor, indices: Tensor, sizes: list[int]) -> Tensor:
        ctx.save_for_backward(indices)
        last, count, places = _has_channels_last(input), input.shape[2:].numel(), int(np.prod(sizes))
        # PyTorch lets an index point anywhere in its plane, so the planes go as lines that every window covers.
        covering = {"reduce": "max", "window": places + count - 1, "stride": 1, "padding": count - 1}
        descriptor = json.dumps(covering | {"indices": "plane"} | _layout(last))
        narrow = np.ascontiguousarray(_array(indices.flatten(2), last), np.uint32)
        batch, channels = input.shape[:2]
        line, whole = ((batch, *sides, channels) if last else (batch, channels, *sides) for sides in ([places], sizes))
        return _tensor(_native.unpool(descriptor, _array(input.flatten(2), last), narrow, line).reshape(whole), last)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        (indices,) = ctx.saved_tensors
        return gradient.flatten(2).gather(2, indices.flatten(2)).view_as(indices), None, None
