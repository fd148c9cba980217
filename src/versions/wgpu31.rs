//! The GPU back end on wgpu 31, which the crate's root exports.

use ::wgpu;

#[path = "../gpu/mod.rs"]
mod gpu;

pub(crate) use gpu::Submitted;
pub use gpu::{Bindings, Bound, CacheStats, GpuPooler, Prepared, Resource, Texture};

const READS_A_BROWSERS_INTERNAL_ERRORS: bool = true;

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
    texture_binding_view_dimension: None,
};

impl From<GpuPooler> for crate::Pooler {
    fn from(gpu: GpuPooler) -> Self {
        Self::demanding(crate::engine::Engine::Gpu(super::Gpu::Wgpu31(gpu)))
    }
}
