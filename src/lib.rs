//! Pooling in 1D, 2D and 3D as WebGPU compute shaders: max, min, average, argmax, norms, deviations,
//! medians, quantiles, modes, morphology, unpooling and gradients, by the rules of any major framework.
//!
//! | to | use |
//! | --- | --- |
//! | describe an operation | [`Pool`], or [`frameworks`] for PyTorch's, ONNX's or WebNN's parameters |
//! | pool data in host memory | [`Pooler`] |
//! | filter a picture, and keep its size | [`Pool::as_filter`], and a [`Footprint`] for a round window |
//! | open, close or subtract a background | [`Reduce::Open`] and its relatives |
//! | run several poolings as one | [`Job::chain`] or [`Pooler::run_chain`] |
//! | record into your own encoder, on your own buffers | [`Job`], then [`GpuPooler`] |
//! | pool from or into a texture | [`Job::from_texture`] or [`Job::with_output_texture`], then [`GpuPooler`] |
//! | pool some axes of an array of any rank | [`Pool::axes`], or its [`Convention`] |
//! | leave out what is masked, or weight a mean | [`TensorView::with_weights`], [`TensorInfo::with_weights`] or [`Pooler::run_picture`] |
//! | make ever smaller copies of an array | [`Pyramid`], then [`Pooler::pyramid`] |
//! | build mipmaps or a depth pyramid | [`GpuPooler::generate_mipmaps`], or [`Job::pyramid`] |
//! | list the best local maxima of a heat map | [`Peaks`], then [`Pooler::peaks`] or [`Job::peaks`] |
//! | pool a detector's regions of interest | [`Rois`], then [`Pooler::rois`] or [`Job::rois`] |
//! | pool on the CPU into your own slices, with no allocation | [`Job`], then [`CpuPrepared`] |
//! | pool a file or a chunked array that is larger than memory | [`Pooler::stream`], or [`Job::region`] |
//! | share a device of wgpu 30 | the `wgpu30` feature and module |
//! | run the kernels on any other WebGPU | [`Job`], then [`Program`]; for host calls, a [`Runtime`] |
//! | check a result | [`Backend::Reference`] |
//!
//! # Features
//!
//! - `cpu` (default): the CPU back end, and `threads` (default) its use of rayon.
//! - `cpu-everyday`: only the everyday part of the CPU back end, for a small download.
//! - `wgpu` (default): the GPU back end, on wgpu 31.
//! - `wgpu30`: the same on wgpu 30, as the module `wgpu30`. Either or both may be on.
//! - `native` (default): wgpu's Vulkan, Metal, DX12 and GL back ends.
//! - `ndarray`: its arrays go in as they are, and `Tensor::to_array` gives one.
//! - `image`: `Pooler::run_image`, from one of its buffers to another.

#![forbid(unsafe_code)]

// The manual's Rust runs as doctests.
#[cfg(all(doctest, feature = "native"))]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/embedding.md")]
#[doc = include_str!("../docs/peaks.md")]
#[doc = include_str!("../docs/rois.md")]
#[doc = include_str!("../docs/textures.md")]
struct Manual;

mod call;
#[cfg(feature = "cpu-everyday")]
mod cpu;
mod described;
mod descriptor;
mod engine;
mod error;
pub mod frameworks;
mod geometry;
mod interop;
mod mipmaps;
mod names;
mod peaks;
mod plan;
mod pooler;
mod program;
mod progress;
mod reference;
mod runtime;
mod shader;
mod slabs;
mod spread;
mod tensor;
mod total;
#[cfg(feature = "_gpu")]
mod versions;

pub use call::{Output, Saved};
#[cfg(feature = "cpu-everyday")]
pub use cpu::{CpuPrepared, Slices};
pub use descriptor::{
    Border, ClampBound, Divisor, Footprint, Indices, NO_INDEX, Nan, Padding, Peaks, PerAxis, Pool, Pyramid,
    Reduce, RoiMethod, Rois, Rounding, Window,
};
pub use engine::Backend;
pub use error::{Error, ErrorKind, Facts, Result};
pub use geometry::{Bands, Direction, Job, Region, Sampling, Slot, Span, WindowSide};
pub use half;
pub use mipmaps::{Mipmaps, Route};
pub use peaks::{Peak, PeakLists};
pub use plan::{DeviceClass, Family, Placement, Target};
pub use pooler::Pooler;
pub use program::{BufferBinding, Dispatch, KernelKey, Program, TextureBinding};
pub use progress::Progress;
pub use runtime::Runtime;
pub use slabs::Store;
pub use tensor::{
    Convention, DType, Element, Layout, Paint, Quantization, Scalar, Tensor, TensorInfo, TensorView,
    TexelFormat, TextureInfo,
};
#[cfg(feature = "wgpu30")]
pub use versions::wgpu30;
#[cfg(feature = "wgpu")]
pub use versions::wgpu31::{Bindings, Bound, CacheStats, GpuPooler, Prepared, Resource, Texture};
#[cfg(feature = "wgpu")]
pub use wgpu;
