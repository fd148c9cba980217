//! Element types, shapes, views, textures, and tensors in host memory.

mod bits;
mod dtype;
mod host;
mod info;
mod overlap;
mod scalar;
mod shortest;
mod texture;

pub use dtype::{DType, Element, Float64, Quantization};
pub use host::{Tensor, TensorView};
pub use info::TensorInfo;
pub use scalar::Scalar;
pub use texture::{Paint, TexelFormat, TextureInfo};
pub(crate) use {bits::Keys, host::zeroed, overlap::Footprint, shortest::shortest};

/// A stable sort of a handful of items. Each use of the standard one adds kilobytes to the download.
pub(crate) fn sort_few<T, K: Ord>(items: &mut [T], key: impl Fn(&T) -> K) {
    for end in 1..items.len() {
        let place = items[..end].partition_point(|item| key(item) <= key(&items[end]));
        (place..end).rev().for_each(|at| items.swap(at, at + 1));
    }
}
