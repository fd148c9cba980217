//! The GPU back end on wgpu 30, for programs whose device is of that version. It needs the `wgpu30`
//! feature.
//!
//! These types are compiled from the same source as those of the same names in the crate's root,
//! and are used in the same way. Everything else, such as [`Job`](crate::Job), is common to both.
//! [`Pooler::from`](crate::Pooler) takes either version's `GpuPooler`.
//!
//! ```
//! use wgpu_pooling::wgpu30::{GpuPooler, wgpu};
//! use wgpu_pooling::Pooler;
//!
//! fn pooler_on(device: &wgpu::Device, queue: &wgpu::Queue) -> Pooler {
//!     GpuPooler::with_device(device, queue).into()
//! }
//! ```

pub use ::wgpu30 as wgpu;

#[path = "../gpu/mod.rs"]
mod gpu;

pub(crate) use gpu::Submitted;
pub use gpu::{Bindings, Bound, CacheStats, GpuPooler, Prepared, Resource, Texture};

/// This version panics when it pops a scope that has one.
const READS_A_BROWSERS_INTERNAL_ERRORS: bool = false;

/// What the descriptors of textures begin from. Their fields differ between versions.
const BLANK_TEXTURE: wgpu::TextureDescriptor<'static> = wgpu::TextureDescriptor {
    label: None,
    size: wgpu::Extent3d { width: 1, height: 1, depth_or_array_layers: 1 },
    mip_level_count: 1,
    sample_count: 1,
    dimension: wgpu::TextureDimension::D2,
    format: wgpu::TextureFormat::Rgba8Unorm,
    usage: wgpu::TextureUsages::empty(),
    view_formats: &[],
};

impl From<GpuPooler> for crate::Pooler {
    fn from(gpu: GpuPooler) -> Self {
        Self::demanding(crate::engine::Engine::Gpu(super::Gpu::Wgpu30(gpu)))
    }
}
