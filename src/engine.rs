//! The back ends behind one door, for calls that fit them whole.

use std::sync::Arc;

use crate::call::{Call, OutputMut, Wait};
use crate::names::named_enum;
use crate::plan::Plan;
#[cfg(feature = "_gpu")]
use crate::versions::Gpu;
use crate::{DeviceClass, Error, Job, Output, Program, Result, Runtime, Slot, Target, reference, runtime};

named_enum! {
    /// What a [`Pooler`](crate::Pooler) computes on.
    pub enum Backend for descriptor "backend" {
        /// WGSL kernels on a wgpu device, which may be a software driver.
        Gpu = "gpu",
        /// Vector code on the CPU, which needs no driver. It runs on the calling thread and rayon's.
        Cpu = "cpu",
        /// The definition in plain loops and `f64`, which is slow. The others are tested against it.
        Reference = "reference",
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Engine {
    #[cfg(feature = "_gpu")]
    Gpu(Gpu),
    Runtime(Arc<dyn Runtime>),
    #[cfg(feature = "cpu-everyday")]
    Cpu,
    Reference,
}

impl Engine {
    pub fn backend(&self) -> Backend {
        match self {
            #[cfg(feature = "_gpu")]
            Self::Gpu(_) => Backend::Gpu,
            Self::Runtime(_) => Backend::Gpu,
            #[cfg(feature = "cpu-everyday")]
            Self::Cpu => Backend::Cpu,
            Self::Reference => Backend::Reference,
        }
    }

    pub fn device_name(&self) -> String {
        match self {
            #[cfg(feature = "_gpu")]
            Self::Gpu(gpu) => gpu.device_name(),
            Self::Runtime(_) => "the caller's device".into(),
            #[cfg(feature = "cpu-everyday")]
            Self::Cpu => crate::cpu::device_name(),
            Self::Reference => "the reference implementation".into(),
        }
    }

    /// What its jobs are planned for, if it runs shaders.
    fn target(&self) -> Option<&Target> {
        match self {
            #[cfg(feature = "_gpu")]
            Self::Gpu(gpu) => Some(gpu.target()),
            Self::Runtime(runtime) => Some(runtime.target()),
            _ => None,
        }
    }

    pub fn is_software_driver(&self) -> bool {
        self.target().is_some_and(|target| target.class() == DeviceClass::Software)
    }

    pub fn kernels(&self, job: &Job) -> Result<Vec<String>> {
        match (self, self.target()) {
            (_, Some(target)) => {
                Ok(Program::new(job, target)?.dispatches().iter().map(|it| it.name()).collect())
            }
            #[cfg(feature = "cpu-everyday")]
            (Self::Cpu, _) => Ok(vec![crate::CpuPrepared::new(job)?.kernel_name()]),
            _ => job.refuse_textures("the reference").map(|()| Vec::new()),
        }
    }

    /// Whether it can take `job` whole, within a device's limits and a `budget` of its memory.
    pub fn check_fits(&self, job: &Job, budget: u64) -> Result<()> {
        #[cfg(feature = "_gpu")]
        if let Self::Gpu(gpu) = self {
            gpu.check_computes()?;
        }
        let kind = job.in_one_section()?;
        let Some(target) = self.target() else { return Ok(()) };
        let mut bytes = Plan::scratch_in_one_piece(kind, target)?;
        for (slot, size) in Slot::ALL.iter().filter_map(|&slot| Some((slot, job.buffer_size(slot)?))) {
            let what = format_args!("the size in bytes of the {slot} buffer");
            Error::check_limit(what, size, target.max_buffer_size)?;
            // Uploading or reading back a buffer takes a second one of its size, which the host can map.
            bytes += 2 * size;
        }
        Error::check_limit("the device memory in bytes for the smallest slab", bytes, budget)
    }

    pub async fn execute(&self, call: &Call<'_>, wait: Wait) -> Result<Output> {
        let mut output = Output::zeroed(&call.job)?;
        self.execute_into(call, wait, output.as_mut()).await?;
        Ok(output)
    }

    #[cfg_attr(not(feature = "_gpu"), expect(unused_variables, reason = "only wgpu is waited for"))]
    pub async fn execute_into(&self, call: &Call<'_>, wait: Wait, output: OutputMut<'_>) -> Result<()> {
        match self {
            _ if output.values.is_empty() => Ok(()),
            #[cfg(feature = "_gpu")]
            Self::Gpu(gpu) => gpu.execute(call, wait, output).await,
            Self::Runtime(runtime) => runtime::execute(&**runtime, call, output).await,
            #[cfg(feature = "cpu-everyday")]
            Self::Cpu => crate::cpu::execute(call, output),
            Self::Reference => reference::execute(call, output),
        }
    }
}
