"""The operators in `torch.ops.wgpu_pooling`, each with its fake form, its derivatives and its rule for autocast.

A pooling takes a batch and then its `torch.nn` module's arguments. A maximum also gives its indices as `uint32`,
which are empty unless `return_indices` is set.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from . import _kernels
from ._kernels import empty, has_channels_last

_LIBRARY = torch.library.Library("wgpu_pooling", "DEF")
_SLIDING = "SymInt[] kernel_size, SymInt[] stride"
# For each kind of pooling, the start of its module's name, and its arguments.
_KINDS = {
    "max": ("Max", f"{_SLIDING}, SymInt[] padding, SymInt[] dilation, bool ceil_mode, bool return_indices"),
    "avg": ("Avg", f"{_SLIDING}, SymInt[] padding, bool ceil_mode, bool count_include_pad, int? divisor_override"),
    "lp": ("LP", f"float norm_type, {_SLIDING}"),
    "adaptive_max": ("AdaptiveMax", "SymInt[] output_size, bool return_indices"),
    "adaptive_avg": ("AdaptiveAvg", "SymInt[] output_size"),
}


def _define(
    name: str,
    schema: str,
    kernel: Callable[..., Any],
    fake: Callable[..., Any],
    keep: Callable[..., None],
    derive: Callable[..., Any],
) -> Any:
    _LIBRARY.define(name + schema, tags=[torch.Tag.pt2_compliant_tag, torch.Tag.needs_exact_strides])
    _LIBRARY.impl(name, kernel, "CompositeExplicitAutograd")
    operator = getattr(torch.ops.wgpu_pooling, name).default
    torch.library.register_fake(operator, fake, lib=_LIBRARY)
    torch.library.register_autograd(operator, derive, setup_context=keep, lib=_LIBRARY)
    return operator


def _gather(tensor: Tensor, indices: Tensor) -> Tensor:
    """The element of each plane at each of its indices. An empty window's index is outside, and gives 0."""
    planes, places = tensor.flatten(2), indices.long().flatten(2)
    is_inside = places < planes.shape[2]
    return planes.gather(2, places * is_inside).where(is_inside, 0).reshape(indices.shape)


class _Pooling:
    """The operator of one kind and rank, and that of its gradient."""

    def __init__(self, kind: str, rank: int) -> None:
        module, schema = _KINDS[kind]
        self.kind, self.rank, self.is_max = kind, rank, kind.endswith("max")
        self.name, self.module = f"{kind}_pool{rank}d", f"{module}Pool{rank}d"
        self.keys = [argument.split()[1] for argument in schema.split(", ")]
        forward = f"(Tensor input, {schema}) -> {'(Tensor, Tensor)' if self.is_max else 'Tensor'}"
        self.forward = _define(self.name, forward, self.pool, self.fake, self.keep, self.derive)
        back = f"(Tensor gradient, Tensor? saved, SymInt[] shape, bool channels_last, {schema}) -> Tensor"
        steps = self.go_back, self.fake_back, self.keep_back, self.derive_back
        self.backward = _define(f"{self.name}_backward", back, *steps)
        if rank == 3:
            torch.library.register_autocast(self.forward, "cpu", torch.float32, lib=_LIBRARY)

    def named(self, arguments: Sequence[Any]) -> dict[str, Any]:
        return {key: value for key, value in zip(self.keys, arguments, strict=True) if value is not None}

    def pool(self, input: Tensor, *arguments: Any) -> Any:
        values, indices = _kernels.pool(input, {"op": self.module, **self.named(arguments)})
        if not self.is_max:
            return values
        return values, indices if arguments[-1] else input.new_empty(0, dtype=torch.uint32)

    def fake(self, input: Tensor, *arguments: Any) -> Any:
        named, last = self.named(arguments), has_channels_last(input)
        if "output_size" in named:
            shape = [*input.shape[:2], *named["output_size"]]
        else:
            # Sizes may be symbols, which Rust can't take. PyTorch's maximum has the same windows.
            window = {key: named[key] for key in ("stride", "padding", "dilation", "ceil_mode") if key in named}
            pool = getattr(torch.nn.functional, f"max_pool{self.rank}d_with_indices")
            shape = pool(input.new_empty(input.shape, dtype=torch.float32), named["kernel_size"], **window)[0].shape
        values, indices = empty(input, shape, last), empty(input, shape, last, torch.uint32)
        if not self.is_max:
            return values
        return values, indices if arguments[-1] else input.new_empty(0, dtype=torch.uint32)

    def keep(self, ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        input, *ctx.arguments = inputs
        ctx.shape, ctx.last = list(input.shape), has_channels_last(input)
        if self.is_max and inputs[-1]:
            ctx.save_for_backward(output[1])
        else:
            ctx.save_for_backward(input if self.is_max or self.kind == "lp" else None)

    def derive(self, ctx: Any, gradient: Tensor, *_: Any) -> tuple[Tensor | None, ...]:
        (saved,), arguments = ctx.saved_tensors, ctx.arguments
        if self.is_max and not arguments[-1]:
            saved = self.forward(saved.detach(), *arguments[:-1], True)[1]
        return self.backward(gradient, saved, ctx.shape, ctx.last, *arguments), *[None] * len(arguments)

    def go_back(self, gradient: Tensor, saved: Tensor | None, shape: list[int], last: bool, *arguments: Any) -> Tensor:
        return _kernels.backward(gradient, saved, shape, last, {"op": self.module, **self.named(arguments)})

    def fake_back(self, gradient: Tensor, saved: Tensor | None, shape: list[int], last: bool, *_: Any) -> Tensor:
        return empty(gradient, shape, last)

    def keep_back(self, ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        gradient, saved, _, _, *ctx.arguments = inputs
        ctx.save_for_backward(gradient if self.kind == "lp" else None, saved)

    def derive_back(self, ctx: Any, outer: Tensor) -> tuple[Tensor | None, ...]:
        """Going back through a maximum or an average is linear, and its transpose is the pooling itself."""
        (gradient, saved), rest = ctx.saved_tensors, [None] * (2 + len(ctx.arguments))
        if self.kind == "lp":
            return *self.derive_norm_back(outer, gradient, saved, *ctx.arguments), *rest
        return _gather(outer, saved) if self.is_max else self.forward(outer, *ctx.arguments), None, *rest

    def derive_norm_back(
        self, outer: Tensor, gradient: Tensor, input: Tensor, power: float, window: list[int], stride: list[int]
    ) -> tuple[Tensor, Tensor]:
        """With a window's norm `y`, going back gave each `x` of it `gradient * (x / y) ** (power - 1)`."""
        averaging, taps = _POOLINGS["avg", self.rank], torch.Size(window).numel()
        windows = window, stride, [0] * self.rank, False, True, None
        norms = self.forward(input, power, window, stride)
        # A window whose norm is zero passes no gradient on.
        inverse = norms.where(norms != 0, torch.inf).reciprocal()
        slopes = input.sign() * input.abs() ** (power - 1)
        by_gradient = averaging.forward(outer * slopes, *windows) * taps * inverse ** (power - 1)
        by_norm = (1 - power) * gradient * by_gradient * inverse
        shape, last = list(input.shape), has_channels_last(input)
        shares = averaging.backward(gradient * inverse ** (power - 1) * taps, None, shape, last, *windows)
        by_slope = (power - 1) * outer * input.abs() ** (power - 2) * shares
        return by_gradient, by_slope + self.backward(by_norm, input, shape, last, power, window, stride)


def _fake_unpool(input: Tensor, indices: Tensor, sizes: list[int]) -> Tensor:
    return empty(input, [*input.shape[:2], *sizes], has_channels_last(input))


def _keep_unpool(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(inputs[1])


def _derive_unpool(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
    return _gather(gradient, ctx.saved_tensors[0]), None, None


_POOLINGS = {(kind, rank): _Pooling(kind, rank) for kind in _KINDS for rank in (1, 2, 3)}
_UNPOOL = "(Tensor input, Tensor indices, SymInt[] sizes) -> Tensor"
_unpool = _define("max_unpool", _UNPOOL, _kernels.unpool, _fake_unpool, _keep_unpool, _derive_unpool)
torch.library.register_autocast(_unpool, "cpu", torch.float32, lib=_LIBRARY)
