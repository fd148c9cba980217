//! Element types, shapes, views, textures, and tensors in host memory.

mod dtype;
mod host;
mod info;
mod overlap;
mod texture;

pub use dtype::{DType, Element, Quantization};
pub use host::{Tensor, TensorView};
pub use info::TensorInfo;
pub use texture::{TexelFormat, TextureInfo};
pub(crate) use {host::zeroed, overlap::Footprint};

/// A stable sort of a handful of items. Each use of the standard one adds kilobytes to the download.
pub(crate) fn sort_few<T, K: Ord>(items: &mut [T], key: impl Fn(&T) -> K) {
    for end in 1..items.len() {
        let place = items[..end].partition_point(|item| key(item) <= key(&items[end]));
        (place..end).rev().for_each(|at| items.swap(at, at + 1));
    }
}
