//! Element types, shapes, views, textures, and tensors in host memory.

mod bits;
mod convention;
mod dtype;
mod host;
mod info;
mod overlap;
mod scalar;
mod texture;
mod weights;

pub use convention::{Convention, Layout};
pub use dtype::{DType, Element, Quantization};
pub use host::{Tensor, TensorView};
pub use info::TensorInfo;
pub use scalar::Scalar;
pub use texture::{Paint, TexelFormat, TextureInfo};
pub(crate) use {bits::Keys, host::zeroed, overlap::Occupancy};
