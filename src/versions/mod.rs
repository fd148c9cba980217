//! The GPU back end, compiled once for each version of wgpu that is turned on.
//!
//! Each module here names one version `wgpu` and includes `gpu/`, which takes wgpu from its parent.
//! To offer another version, add such a module, its lines in this file, a feature in `Cargo.toml`
//! and an export in `lib.rs`.

#![allow(clippy::duplicate_mod, reason = "compiling one source for each version is the point")]

#[cfg(feature = "wgpu30")]
pub mod wgpu30;
#[cfg(feature = "wgpu")]
pub mod wgpu31;

use crate::call::{Call, OutputMut, Wait};
use crate::{Result, Target};

#[cfg(not(any(feature = "wgpu", feature = "wgpu30")))]
compile_error!("the `_gpu` feature is internal; turn on `wgpu` or `wgpu30` instead");

/// A device of any version, with what a [`Pooler`](crate::Pooler) needs of it.
#[derive(Clone, Debug)]
pub(crate) enum Gpu {
    #[cfg(feature = "wgpu")]
    Wgpu31(wgpu31::GpuPooler),
    #[cfg(feature = "wgpu30")]
    Wgpu30(wgpu30::GpuPooler),
}

/// Evaluates `$work` with `$pooler` as the `GpuPooler` in `$gpu`.
macro_rules! with_pooler {
    ($gpu:expr, $pooler:ident => $work:expr) => {
        match $gpu {
            #[cfg(feature = "wgpu")]
            Gpu::Wgpu31($pooler) => $work,
            #[cfg(feature = "wgpu30")]
            Gpu::Wgpu30($pooler) => $work,
        }
    };
}

impl Gpu {
    /// Opens the best adapter, with the newest version that is turned on.
    pub async fn open() -> Result<Self> {
        cfg_select! {
            feature = "wgpu" => wgpu31::GpuPooler::new().await.map(Self::Wgpu31),
            feature = "wgpu30" => wgpu30::GpuPooler::new().await.map(Self::Wgpu30),
        }
    }

    pub fn device_name(&self) -> String {
        with_pooler!(self, pooler => pooler.device_name())
    }

    pub fn target(&self) -> &Target {
        with_pooler!(self, pooler => pooler.target())
    }

    pub fn check_computes(&self) -> Result<()> {
        with_pooler!(self, pooler => pooler.check_computes())
    }

    pub fn free_buffers(&self) {
        with_pooler!(self, pooler => pooler.free_buffers())
    }

    pub async fn begin(&self, call: &Call<'_>, budget: u64) -> Result<Running<'_>> {
        Ok(match self {
            #[cfg(feature = "wgpu")]
            Self::Wgpu31(pooler) => Running::Wgpu31(pooler, pooler.begin(call, budget).await?),
            #[cfg(feature = "wgpu30")]
            Self::Wgpu30(pooler) => Running::Wgpu30(pooler, pooler.begin(call, budget).await?),
        })
    }
}

/// A host call that its device is working on.
pub(crate) enum Running<'a> {
    #[cfg(feature = "wgpu")]
    Wgpu31(&'a wgpu31::GpuPooler, wgpu31::Submitted),
    #[cfg(feature = "wgpu30")]
    Wgpu30(&'a wgpu30::GpuPooler, wgpu30::Submitted),
}

impl Running<'_> {
    pub async fn end(self, wait: Wait, output: OutputMut<'_>) -> Result<()> {
        match self {
            #[cfg(feature = "wgpu")]
            Self::Wgpu31(pooler, submitted) => pooler.end(submitted, wait, output).await,
            #[cfg(feature = "wgpu30")]
            Self::Wgpu30(pooler, submitted) => pooler.end(submitted, wait, output).await,
        }
    }
}
