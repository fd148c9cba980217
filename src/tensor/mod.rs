//! Element types, shapes, views, textures, and tensors in host memory.

mod bits;
mod convention;
mod dtype;
mod format;
mod host;
mod info;
mod overlap;
mod scalar;
mod texture;
mod weights;

pub use convention::{Convention, Layout};
pub use dtype::{DType, Element, Quantization};
pub(crate) use format::Coding;
pub use format::TexelFormat;
pub use host::{Tensor, TensorView};
pub use info::TensorInfo;
pub use scalar::Scalar;
pub(crate) use texture::Form;
pub use texture::{Paint, TextureInfo};
pub(crate) use {bits::Keys, host::zeroed, overlap::Occupancy};
