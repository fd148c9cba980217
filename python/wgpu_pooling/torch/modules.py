"""The pooling modules of `torch.nn`. Each is a subclass of PyTorch's own, with another `forward`."""

from collections.abc import Sequence
from typing import Any, TypeVar

from torch import Tensor, nn

from .functional import _adaptive_avg_pool, _adaptive_max_pool, _avg_pool, _lp_pool, _max_pool, _max_unpool

__all__ = [
    "AdaptiveAvgPool1d",
    "AdaptiveAvgPool2d",
    "AdaptiveAvgPool3d",
    "AdaptiveMaxPool1d",
    "AdaptiveMaxPool2d",
    "AdaptiveMaxPool3d",
    "AvgPool1d",
    "AvgPool2d",
    "AvgPool3d",
    "LPPool1d",
    "LPPool2d",
    "LPPool3d",
    "MaxPool1d",
    "MaxPool2d",
    "MaxPool3d",
    "MaxUnpool1d",
    "MaxUnpool2d",
    "MaxUnpool3d",
    "swap_pooling",
]

_Model = TypeVar("_Model", bound=nn.Module)


def swap_pooling(model: _Model) -> _Model:
    """Turns each of the model's `torch.nn` pooling modules into the one here, in place, and returns the model.

    The modules keep their settings and hooks. Subclasses of them, and calls of `torch.nn.functional`, are left alone.
    """
    ours = {getattr(nn, name): globals()[name] for name in __all__ if hasattr(nn, name)}
    for module in model.modules():
        if type(module) in ours:
            module.__class__ = ours[type(module)]
    return model


class _MaxPool:
    def forward(self: Any, input: Tensor) -> Any:
        window = self.kernel_size, self.stride, self.padding, self.dilation
        return _max_pool(self._rank, input, *window, self.ceil_mode, self.return_indices)


class MaxPool1d(_MaxPool, nn.MaxPool1d):
    _rank = 1


class MaxPool2d(_MaxPool, nn.MaxPool2d):
    _rank = 2


class MaxPool3d(_MaxPool, nn.MaxPool3d):
    _rank = 3


class _AvgPool:
    def forward(self: Any, input: Tensor) -> Tensor:
        window = self.kernel_size, self.stride, self.padding, self.ceil_mode
        return _avg_pool(self._rank, input, *window, self.count_include_pad, getattr(self, "divisor_override", None))


class AvgPool1d(_AvgPool, nn.AvgPool1d):
    _rank = 1


class AvgPool2d(_AvgPool, nn.AvgPool2d):
    _rank = 2


class AvgPool3d(_AvgPool, nn.AvgPool3d):
    _rank = 3


class _LPPool:
    def forward(self: Any, input: Tensor) -> Tensor:
        return _lp_pool(self._rank, input, self.norm_type, self.kernel_size, self.stride, self.ceil_mode)


class LPPool1d(_LPPool, nn.LPPool1d):
    _rank = 1


class LPPool2d(_LPPool, nn.LPPool2d):
    _rank = 2


class LPPool3d(_LPPool, nn.LPPool3d):
    _rank = 3


class _AdaptiveMaxPool:
    def forward(self: Any, input: Tensor) -> Any:
        return _adaptive_max_pool(self._rank, input, self.output_size, self.return_indices)


class AdaptiveMaxPool1d(_AdaptiveMaxPool, nn.AdaptiveMaxPool1d):
    _rank = 1


class AdaptiveMaxPool2d(_AdaptiveMaxPool, nn.AdaptiveMaxPool2d):
    _rank = 2


class AdaptiveMaxPool3d(_AdaptiveMaxPool, nn.AdaptiveMaxPool3d):
    _rank = 3


class _AdaptiveAvgPool:
    def forward(self: Any, input: Tensor) -> Tensor:
        return _adaptive_avg_pool(self._rank, input, self.output_size)


class AdaptiveAvgPool1d(_AdaptiveAvgPool, nn.AdaptiveAvgPool1d):
    _rank = 1


class AdaptiveAvgPool2d(_AdaptiveAvgPool, nn.AdaptiveAvgPool2d):
    _rank = 2


class AdaptiveAvgPool3d(_AdaptiveAvgPool, nn.AdaptiveAvgPool3d):
    _rank = 3


class _MaxUnpool:
    def forward(self: Any, input: Tensor, indices: Tensor, output_size: Sequence[int] | None = None) -> Tensor:
        return _max_unpool(self._rank, input, indices, self.kernel_size, self.stride, self.padding, output_size)


class MaxUnpool1d(_MaxUnpool, nn.MaxUnpool1d):
    _rank = 1


class MaxUnpool2d(_MaxUnpool, nn.MaxUnpool2d):
    _rank = 2


class MaxUnpool3d(_MaxUnpool, nn.MaxUnpool3d):
    _rank = 3
