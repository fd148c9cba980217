"""Pooling, filters and morphology in 1D to 3D, for NumPy, Dask, Zarr, xarray and pandas.

`wgpu_pooling.torch` has PyTorch's pooling functions and modules, and `wgpu_pooling.ome_zarr` writes pyramids.
"""

from ._back import backward, unpool
from ._calls import chain, device_name, filter, peaks, pool, pyramid
from ._rois import roi_align, roi_pool
from ._types import Backend, Options, Reduce, Step, Window

__all__ = [
    "Backend",
    "Options",
    "Reduce",
    "Step",
    "Window",
    "backward",
    "chain",
    "device_name",
    "filter",
    "peaks",
    "pool",
    "pyramid",
    "roi_align",
    "roi_pool",
    "unpool",
]
