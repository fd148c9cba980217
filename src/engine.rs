//! The back ends behind one door, for calls that fit them whole.

use std::sync::Arc;

use crate::call::{Call, OutputMut, Wait};
use crate::names::named_enum;
use crate::plan::Plan;
#[cfg(feature = "_gpu")]
use crate::versions::{Gpu, Running};
use crate::{
    DeviceClass, Error, Job, Output, Program, Result, Runtime, Slot, Target, progress, reference, runtime,
};

/// The most bytes that the host holds between the steps of a chain, unless its windows need more.
pub(crate) const MOST_BETWEEN: u64 = 16 << 20;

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
    pub fn target(&self) -> Option<&Target> {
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
        let Some(target) = self.target() else {
            return Error::check_limit(
                "the size in bytes of what lies between steps",
                kind.bytes_between(),
                MOST_BETWEEN,
            );
        };
        let mut bytes = Plan::scratch_in_one_piece(kind, target)?;
        for (slot, size) in Slot::ALL.iter().filter_map(|&slot| Some((slot, job.buffer_size(slot)?))) {
            let what = format_args!("the size in bytes of the {slot} buffer");
            Error::check_limit(what, size, target.max_buffer_size)?;
            // Uploading or reading back a buffer takes a second one of its size, which the host can map.
            bytes += 2 * size;
        }
        Error::check_limit("the device memory in bytes for the smallest slab", bytes, budget)
    }

    /// Whether a thread may wait for one of its calls. A runtime's owner would never get to finish it.
    #[cfg(not(target_family = "wasm"))]
    pub fn can_block(&self) -> bool {
        !matches!(self, Self::Runtime(_))
    }

    /// Whether it works on one call while the host begins the next.
    pub fn overlaps(&self) -> bool {
        self.target().is_some() && !matches!(self, Self::Runtime(_))
    }

    /// Begins a call, which a back end that doesn't [overlap](Self::overlaps) ends too.
    pub async fn begin(&self, call: &Call<'_>, wait: Wait, budget: u64) -> Result<Begun<'_>> {
        progress::check()?;
        let mut output = Output::zeroed(&call.job)?;
        #[cfg(feature = "_gpu")]
        if let Self::Gpu(gpu) = self
            && !output.values.as_bytes().is_empty()
        {
            return Ok(Begun { output, running: Some(gpu.begin(call, budget).await?) });
        }
        self.execute(call, wait, budget, output.as_mut()).await?;
        Ok(Begun { output, running: None })
    }

    /// A device keeps buffers for later calls, within this `budget`.
    #[cfg_attr(
        not(feature = "_gpu"),
        expect(unused_variables, reason = "only wgpu has buffers, and is waited for")
    )]
    pub async fn execute(
        &self,
        call: &Call<'_>,
        wait: Wait,
        budget: u64,
        output: OutputMut<'_>,
    ) -> Result<()> {
        progress::check()?;
        match self {
            _ if output.values.is_empty() => Ok(()),
            #[cfg(feature = "_gpu")]
            Self::Gpu(gpu) => gpu.begin(call, budget).await?.end(wait, output).await,
            Self::Runtime(runtime) => runtime::execute(&**runtime, call, output).await,
            #[cfg(feature = "cpu-everyday")]
            Self::Cpu => crate::cpu::execute(call, output),
            Self::Reference => reference::execute(call, output),
        }
    }
}

/// No call is ever left running.
#[cfg(not(feature = "_gpu"))]
type Running<'a> = &'a std::convert::Infallible;

/// A call's output, which a device may still be making.
pub(crate) struct Begun<'a> {
    output: Output,
    running: Option<Running<'a>>,
}

impl Begun<'_> {
    #[cfg_attr(
        not(feature = "_gpu"),
        expect(unused_variables, unused_mut, reason = "only wgpu is waited for")
    )]
    pub async fn end(mut self, wait: Wait) -> Result<Output> {
        if let Some(running) = self.running {
            #[cfg(feature = "_gpu")]
            running.end(wait, self.output.as_mut()).await?;
        }
        Ok(self.output)
    }
}
