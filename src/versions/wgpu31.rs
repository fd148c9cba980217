//! The GPU back end on wgpu 31, which the crate's root exports.

use ::wgpu;

#[path = "../gpu/mod.rs"]
mod gpu;

pub use gpu::{Bindings, Bound, CacheStats, GpuPooler, Prepared, Resource};

impl From<GpuPooler> for crate::Pooler {
    fn from(gpu: GpuPooler) -> Self {
        Self::on(super::Gpu::Wgpu31(gpu))
    }
}
