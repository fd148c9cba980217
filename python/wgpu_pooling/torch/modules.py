"""The pooling modules of `torch.nn`. Each is a subclass of PyTorch's own, with another `forward`."""

from collections.abc import Sequence
from typing import Any, TypeVar

from torch import Tensor, nn

from . import functional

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
    "restore_pooling",
    "swap_pooling",
]

_Model = TypeVar("_Model", bound=nn.Module)


def swap_pooling(model: _Model) -> _Model:
    """Turns each of the model's `torch.nn` pooling modules into the one here, in place, and returns the model.

    The modules keep their settings and hooks. Subclasses of them, and calls of `torch.nn.functional`, are left alone.
    """
    return _reclass(model, dict(_twins()))


def restore_pooling(model: _Model) -> _Model:
    """Turns each pooling module from here into `torch.nn`'s, in place, so that the model can be exported to ONNX."""
    return _reclass(model, {ours: theirs for theirs, ours in _twins()})


def _twins() -> list[tuple[type, type]]:
    return [(getattr(nn, name), globals()[name]) for name in __all__ if hasattr(nn, name)]


def _reclass(model: _Model, classes: dict[type, type]) -> _Model:
    for module in model.modules():
        if type(module) in classes:
            module.__class__ = classes[type(module)]
    return model


class _MaxPool:
    def forward(self: Any, input: Tensor) -> Any:
        window = self.kernel_size, self.stride, self.padding, self.dilation
        return self._function(input, *window, self.ceil_mode, self.return_indices)


class MaxPool1d(_MaxPool, nn.MaxPool1d):
    _function = staticmethod(functional.max_pool1d)


class MaxPool2d(_MaxPool, nn.MaxPool2d):
    _function = staticmethod(functional.max_pool2d)


class MaxPool3d(_MaxPool, nn.MaxPool3d):
    _function = staticmethod(functional.max_pool3d)


class _AvgPool:
    def forward(self: Any, input: Tensor) -> Tensor:
        window = self.kernel_size, self.stride, self.padding, self.ceil_mode
        return self._function(input, *window, self.count_include_pad, getattr(self, "divisor_override", None))


class AvgPool1d(_AvgPool, nn.AvgPool1d):
    _function = staticmethod(functional.avg_pool1d)


class AvgPool2d(_AvgPool, nn.AvgPool2d):
    _function = staticmethod(functional.avg_pool2d)


class AvgPool3d(_AvgPool, nn.AvgPool3d):
    _function = staticmethod(functional.avg_pool3d)


class _LPPool:
    def forward(self: Any, input: Tensor) -> Tensor:
        return self._function(input, self.norm_type, self.kernel_size, self.stride, self.ceil_mode)


class LPPool1d(_LPPool, nn.LPPool1d):
    _function = staticmethod(functional.lp_pool1d)


class LPPool2d(_LPPool, nn.LPPool2d):
    _function = staticmethod(functional.lp_pool2d)


class LPPool3d(_LPPool, nn.LPPool3d):
    _function = staticmethod(functional.lp_pool3d)


class _AdaptiveMaxPool:
    def forward(self: Any, input: Tensor) -> Any:
        return self._function(input, self.output_size, self.return_indices)


class AdaptiveMaxPool1d(_AdaptiveMaxPool, nn.AdaptiveMaxPool1d):
    _function = staticmethod(functional.adaptive_max_pool1d)


class AdaptiveMaxPool2d(_AdaptiveMaxPool, nn.AdaptiveMaxPool2d):
    _function = staticmethod(functional.adaptive_max_pool2d)


class AdaptiveMaxPool3d(_AdaptiveMaxPool, nn.AdaptiveMaxPool3d):
    _function = staticmethod(functional.adaptive_max_pool3d)


class _AdaptiveAvgPool:
    def forward(self: Any, input: Tensor) -> Tensor:
        return self._function(input, self.output_size)


class AdaptiveAvgPool1d(_AdaptiveAvgPool, nn.AdaptiveAvgPool1d):
    _function = staticmethod(functional.adaptive_avg_pool1d)


class AdaptiveAvgPool2d(_AdaptiveAvgPool, nn.AdaptiveAvgPool2d):
    _function = staticmethod(functional.adaptive_avg_pool2d)


class AdaptiveAvgPool3d(_AdaptiveAvgPool, nn.AdaptiveAvgPool3d):
    _function = staticmethod(functional.adaptive_avg_pool3d)


class _MaxUnpool:
    def forward(self: Any, input: Tensor, indices: Tensor, output_size: Sequence[int] | None = None) -> Tensor:
        return self._function(input, indices, self.kernel_size, self.stride, self.padding, output_size)


class MaxUnpool1d(_MaxUnpool, nn.MaxUnpool1d):
    _function = staticmethod(functional.max_unpool1d)


class MaxUnpool2d(_MaxUnpool, nn.MaxUnpool2d):
    _function = staticmethod(functional.max_unpool2d)


class MaxUnpool3d(_MaxUnpool, nn.MaxUnpool3d):
    _function = staticmethod(functional.max_unpool3d)
