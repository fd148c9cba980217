"""PyTorch's pooling functions and modules, for tensors on the CPU. It needs the package's `torch` extra."""

from .functional import *
from .modules import *
