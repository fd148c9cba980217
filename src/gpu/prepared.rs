//! A job's life on a device: prepared, then bound, then recorded.

use std::num::NonZeroU64;

use super::cache::Pipeline;
use super::scopes::{checked, device_error};
use super::{Bindings, GpuPooler, wgpu};
use crate::plan::Plan;
use crate::plan::kernel::Kernel;
use crate::plan::params::Params;
use crate::{Dispatch, Job, Program, Result, Slot, TextureBinding};

/// Uniforms lie this far apart, which suits every device's offset alignment.
const UNIFORM_STRIDE: usize = size_of::<Params>().next_multiple_of(256);

/// A job with its kernels compiled, ready to be bound to any number of sets of buffers.
#[derive(Clone, Debug)]
pub struct Prepared {
    gpu: GpuPooler,
    plan: Plan,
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
        Ok(Self { gpu, plan, program, pipelines })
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
    /// missing output each need a variant of a kernel, which is compiled and cached here.
    pub fn bind(&self, bindings: Bindings<'_>) -> Result<Bound> {
        checked(&self.gpu.device, || {
            if self.scratch_size() > 0 && !bindings.has(Slot::Scratch) {
                let scratch =
                    self.gpu.create_buffer("scratch", self.scratch_size(), wgpu::BufferUsages::STORAGE)?;
                return self.bind_all(bindings.scratch(&scratch));
            }
            self.bind_all(bindings)
        })
    }

    fn bind_all(&self, bindings: Bindings<'_>) -> Result<Bound> {
        let program = Program::from_plan(&self.plan, &bindings.placements(&self.plan)?)?;
        let uniforms = self.uniforms(program.dispatches())?;
        let range = |binding, buffer, offset, size| wgpu::BindGroupEntry {
            binding,
            resource: wgpu::BindingResource::Buffer(wgpu::BufferBinding {
                buffer,
                offset,
                size: NonZeroU64::new(size),
            }),
        };

        let mut steps = Vec::new();
        for (number, dispatch) in program.dispatches().iter().enumerate() {
            let view = |binding: TextureBinding| {
                let texels = bindings.texels(binding.slot).expect("the textures were checked");
                Ok((binding.index, texels.view(&self.gpu.device, binding)?))
            };
            let views: Vec<_> = dispatch.textures().into_iter().map(view).collect::<Result<_>>()?;
            let mut entries =
                vec![range(0, &uniforms, (number * UNIFORM_STRIDE) as u64, size_of::<Params>() as u64)];
            for storage in dispatch.buffers() {
                let buffer = bindings.buffer(storage.slot).expect("the program was placed in these buffers");
                entries.push(range(storage.index, buffer, storage.offset, storage.size));
            }
            entries.extend(views.iter().map(|(binding, view)| wgpu::BindGroupEntry {
                binding: *binding,
                resource: wgpu::BindingResource::TextureView(view),
            }));
            let Pipeline { pipeline, layout } = self.pipeline(&dispatch.0.kernel)?;
            let descriptor =
                wgpu::BindGroupDescriptor { label: Some("pooling"), layout: &layout, entries: &entries };
            steps.push(Step {
                pipeline,
                group: self.gpu.device.create_bind_group(&descriptor),
                workgroups: dispatch.workgroups(),
                cost: dispatch.cost(),
            });
        }
        let bound = Bound { steps };
        // Views of one texture may overlap, which wgpu finds only when an encoder is finished.
        if bindings.share_a_texture() {
            let mut encoder = self.gpu.device.create_command_encoder(&Default::default());
            bound.record(&mut encoder);
            encoder.finish();
        }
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
        let mut bytes = vec![0; dispatches.len().max(1) * UNIFORM_STRIDE];
        for (place, dispatch) in bytes.chunks_mut(UNIFORM_STRIDE).zip(dispatches) {
            place[..size_of::<Params>()].copy_from_slice(dispatch.uniform());
        }
        let buffer = self.gpu.device.create_buffer(&wgpu::BufferDescriptor {
            label: Some("pooling uniforms"),
            size: bytes.len() as u64,
            usage: wgpu::BufferUsages::UNIFORM,
            mapped_at_creation: true,
        });
        buffer.get_mapped_range_mut(..).map_err(device_error)?.copy_from_slice(&bytes);
        buffer.unmap();
        Ok(buffer)
    }
}

/// A prepared job with its buffers. Recording it submits nothing and creates nothing, and it may
/// be dropped before the commands are submitted.
#[derive(Clone, Debug)]
pub struct Bound {
    steps: Vec<Step>,
}

#[derive(Clone, Debug)]
struct Step {
    pipeline: wgpu::ComputePipeline,
    group: wgpu::BindGroup,
    workgroups: [u32; 3],
    cost: f64,
}

impl Bound {
    /// Records the job as a compute pass of its own.
    pub fn record(&self, encoder: &mut wgpu::CommandEncoder) {
        self.record_in_pass(&mut encoder.begin_compute_pass(&wgpu::ComputePassDescriptor::default()));
    }

    /// Records the job into an open pass. It replaces the pass's pipeline and bind group 0.
    pub fn record_in_pass(&self, pass: &mut wgpu::ComputePass<'_>) {
        for Step { pipeline, group, workgroups: [x, y, z], .. } in &self.steps {
            pass.set_pipeline(pipeline);
            pass.set_bind_group(0, group, &[]);
            pass.dispatch_workgroups(*x, *y, *z);
        }
    }

    /// The sum of its dispatches' [costs](Dispatch::cost). Keep what you record into one submission
    /// to a total of 1, and [`split`](Self::split) a job that costs more.
    pub fn cost(&self) -> f64 {
        self.steps.iter().map(|step| step.cost).sum()
    }

    /// Cuts the job into as few pieces as will each [`cost`](Self::cost) at most 1. Record each piece
    /// into a submission of its own, in order, and let nothing else write the job's buffers or its
    /// scratch between them.
    ///
    /// A dispatch is never cut, so one that costs more than 1 is a piece by itself.
    pub fn split(&self) -> Vec<Self> {
        let (mut pieces, mut room) = (Vec::<Self>::new(), 0.0);
        for step in &self.steps {
            match pieces.last_mut() {
                Some(piece) if step.cost <= room => piece.steps.push(step.clone()),
                _ => {
                    pieces.push(Self { steps: vec![step.clone()] });
                    room = 1.0;
                }
            }
            room -= step.cost;
        }
        pieces
    }
}
