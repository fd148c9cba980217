"""Max, average, median and mode pooling in 1D to 3D, for NumPy, Dask and Zarr arrays.

`wgpu_pooling.torch` has PyTorch's pooling functions and modules, and `wgpu_pooling.ome_zarr` writes pyramids.
"""

from ._calls import device_name, peaks, pool, pyramid
from ._types import Backend, Options, Reduce, Window

__all__ = ["Backend", "Options", "Reduce", "Window", "device_name", "peaks", "pool", "pyramid"]
