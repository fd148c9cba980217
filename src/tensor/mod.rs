//! Element types, shapes, views, and tensors in host memory.

mod dtype;
mod host;
mod info;
mod overlap;

pub use dtype::{DType, Element, Quantization};
pub use host::{Tensor, TensorView};
pub use info::TensorInfo;
pub(crate) use {host::zeroed, overlap::Footprint};
