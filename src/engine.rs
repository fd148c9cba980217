//! The back ends behind one door, for calls that fit them whole.

#[cfg(feature = "wgpu")]
use crate::GpuPooler;
use crate::call::{Call, Wait};
use crate::{Job, Output, Result, reference};

#[derive(Clone, Debug)]
pub(crate) enum Engine {
    /// With the most bytes of its memory that one call may hold.
    #[cfg(feature = "wgpu")]
    Gpu(GpuPooler, u64),
    #[cfg(feature = "cpu")]
    Cpu,
    Reference,
}

#[cfg_attr(not(feature = "wgpu"), expect(unused_variables, reason = "only a device has limits and waits"))]
impl Engine {
    pub fn check_fits(&self, job: &Job) -> Result<()> {
        match self {
            #[cfg(feature = "wgpu")]
            Self::Gpu(gpu, budget) => gpu.check_fits(job, *budget),
            _ => Ok(()),
        }
    }

    pub async fn execute(&self, call: &Call<'_>, wait: Wait) -> Result<Output> {
        match self {
            #[cfg(feature = "wgpu")]
            Self::Gpu(gpu, _) => gpu.execute(call, wait).await,
            #[cfg(feature = "cpu")]
            Self::Cpu => crate::cpu::execute(call),
            Self::Reference => reference::execute(call),
        }
    }
}
