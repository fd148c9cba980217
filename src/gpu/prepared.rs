//! A job whose kernels are compiled, and how it is bound.

use std::sync::Arc;

use super::bound::{Bound, Step};
use super::cache::Pipeline;
use super::scopes::checked;
use super::{Bindings, GpuPooler, wgpu};
use crate::plan::Plan;
use crate::plan::kernel::Kernel;
use crate::{Dispatch, Error, Job, Program, Result, Slot, TextureBinding};

/// Uniforms begin at multiples of this many bytes, which suits every device.
const UNIFORM_ALIGNMENT: usize = 256;

/// A job with its kernels compiled, ready to be bound to any number of sets of buffers.
#[derive(Clone, Debug)]
pub struct Prepared {
    gpu: GpuPooler,
    plan: Arc<Plan>,
    program: Program,
    pipelines: Vec<(Kernel, Pipeline)>,
}

impl Prepared {
    pub(super) fn new(gpu: GpuPooler, plan: Plan, program: Program) -> Result<Self> {
        let mut pipelines: Vec<(Kernel, Pipeline)> = Vec::new();
        for Dispatch(launch) in program.dispatches() {
            if pipelines.iter().all(|(known, _)| *known != launch.kernel) {
                pipelines.push((launch.kernel.clone(), gpu.cache.get(&gpu.device, &launch.kernel)?));
            }
        }
        Ok(Self { gpu, plan: Arc::new(plan), program, pipelines })
    }

    /// The job, which tells the output's shape and the buffers' sizes.
    pub fn job(&self) -> &Job {
        &self.plan.job
    }

    /// The size in bytes of the scratch that the job needs, which is often 0.
    pub fn scratch_size(&self) -> u64 {
        self.program.scratch_size()
    }

    /// The kernels that were chosen, in the order that they run.
    pub fn dispatches(&self) -> &[Dispatch] {
        self.program.dispatches()
    }

    /// Checks the buffers and textures, and makes the bind groups and the uniforms.
    ///
    /// Buffers that are shared between slots, offsets that aren't multiples of 16 bytes, and a
    /// missing output each need a variant of a kernel, which is compiled and cached here unless the job was
    /// [prepared for them](GpuPooler::prepare_placed).
    pub fn bind(&self, bindings: Bindings<'_>) -> Result<Bound> {
        let uniforms = |dispatches: &[Dispatch]| self.uniforms(dispatches);
        checked(&self.gpu.device, || {
            if self.scratch_size() > 0 && !bindings.has(Slot::Scratch) {
                let scratch =
                    self.gpu.create_buffer("scratch", self.scratch_size(), wgpu::BufferUsages::STORAGE)?;
                return self.bind_with(bindings.scratch(&scratch), uniforms);
            }
            self.bind_with(bindings, uniforms)
        })
    }

    /// `uniforms` gives a buffer that has the [`uniform_bytes`] of the dispatches by the time that they run.
    pub(super) fn bind_with(
        &self,
        bindings: Bindings<'_>,
        uniforms: impl FnOnce(&[Dispatch]) -> Result<wgpu::Buffer>,
    ) -> Result<Bound> {
        let (device, places) = (&self.gpu.device, bindings.places(&self.plan.job)?);
        let buffers = bindings.buffers();
        let program = buffers.program(&self.plan)?;
        let uniforms = uniforms(program.dispatches())?;
        let (mut steps, mut offset) = (Vec::new(), 0);
        for (number, dispatch) in program.dispatches().iter().enumerate() {
            let view = |binding: TextureBinding| {
                let texels = bindings.texels(binding.slot).expect("the textures were checked");
                Ok((binding, texels.view(device, binding)?))
            };
            let views = dispatch.textures().into_iter().map(view).collect::<Result<_>>()?;
            let mut ranges = vec![(uniforms.clone(), offset as u64, dispatch.uniform().len() as u64)];
            offset += dispatch.uniform().len().next_multiple_of(UNIFORM_ALIGNMENT);
            ranges.extend(buffers.ranges(dispatch));
            steps.push(Step::new(device, number, self.pipeline(&dispatch.0.kernel)?, ranges, views));
        }
        let bound = Bound {
            device: device.clone(),
            plan: self.plan.clone(),
            program: Arc::new(program),
            buffers,
            places,
            steps,
        };
        bound.try_recording();
        Ok(bound)
    }

    fn pipeline(&self, kernel: &Kernel) -> Result<Pipeline> {
        match self.pipelines.iter().find(|(known, _)| known == kernel) {
            Some((_, pipeline)) => Ok(pipeline.clone()),
            None => self.gpu.cache.get(&self.gpu.device, kernel),
        }
    }

    /// Written once, at creation, so that two recordings in one submission can't disturb each other.
    fn uniforms(&self, dispatches: &[Dispatch]) -> Result<wgpu::Buffer> {
        let bytes = uniform_bytes(dispatches);
        let buffer = self.gpu.device.create_buffer(&wgpu::BufferDescriptor {
            label: Some("pooling uniforms"),
            size: bytes.len() as u64,
            usage: wgpu::BufferUsages::UNIFORM,
            mapped_at_creation: true,
        });
        buffer.get_mapped_range_mut(..).map_err(Error::device)?.copy_from_slice(&bytes);
        buffer.unmap();
        Ok(buffer)
    }
}

pub(super) fn uniform_bytes(dispatches: &[Dispatch]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for dispatch in dispatches {
        bytes.extend(dispatch.uniform());
        bytes.resize(bytes.len().next_multiple_of(UNIFORM_ALIGNMENT), 0);
    }
    // A buffer can't be empty.
    bytes.resize(bytes.len().max(UNIFORM_ALIGNMENT), 0);
    bytes
}
