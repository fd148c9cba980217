//! The back ends behind one door, for calls that fit them whole.

use crate::call::{Call, OutputMut, Wait};
use crate::light::rarely_needed;
#[cfg(feature = "_gpu")]
use crate::versions::Gpu;
use crate::{Job, Output, Result, external, reference};

#[derive(Clone, Debug)]
pub(crate) enum Engine {
    /// With the most bytes of its memory that one call may hold.
    #[cfg(feature = "_gpu")]
    Gpu(Gpu, u64),
    #[cfg(feature = "cpu")]
    Cpu,
    Reference,
    External(std::sync::Arc<dyn external::Runtime>),
}

#[cfg_attr(not(feature = "_gpu"), expect(unused_variables, reason = "only a device has limits and waits"))]
impl Engine {
    /// Fails with the reason if the back end can't run `job`, however it is cut.
    pub fn check_supports(&self, job: &Job) -> Result<()> {
        match self {
            #[cfg(feature = "_gpu")]
            Self::Gpu(..) => external::check_gpu_supports(job),
            Self::External(runtime) => runtime.check_supports(job),
            _ => Ok(()),
        }
    }

    pub fn check_fits(&self, job: &Job) -> Result<()> {
        match self {
            #[cfg(feature = "_gpu")]
            Self::Gpu(gpu, budget) => gpu.check_fits(job, *budget),
            Self::External(runtime) => runtime.check_fits(job),
            _ => Ok(()),
        }
    }

    pub async fn execute(&self, call: &Call<'_>, wait: Wait) -> Result<Output> {
        let mut output = Output::zeroed(&call.job)?;
        self.execute_into(call, wait, output.as_mut()).await?;
        Ok(output)
    }

    pub async fn execute_into(&self, call: &Call<'_>, wait: Wait, output: OutputMut<'_>) -> Result<()> {
        match self {
            _ if output.values.is_empty() => Ok(()),
            #[cfg(feature = "_gpu")]
            Self::Gpu(gpu, _) => gpu.execute(call, wait, output).await,
            #[cfg(feature = "cpu")]
            Self::Cpu => crate::cpu::execute(call, output),
            Self::Reference => rarely_needed!(reference::execute(call, output)),
            Self::External(runtime) => external::execute(&**runtime, call, output).await,
        }
    }
}
