//! A job with its resources, which is recorded as often as the caller likes.

use std::num::NonZeroU64;
use std::sync::Arc;

use super::bindings::Buffers;
use super::cache::Pipeline;
use super::scopes::checked;
use super::textures::Places;
use super::{Resource, wgpu};
use crate::plan::Plan;
use crate::{Dispatch, Error, Program, Result, Slot, TextureBinding};

/// A prepared job with its buffers. Recording it submits nothing and creates nothing, and it may
/// be dropped before the commands are submitted.
#[derive(Clone, Debug)]
pub struct Bound {
    pub(super) device: wgpu::Device,
    pub(super) plan: Arc<Plan>,
    pub(super) program: Arc<Program>,
    pub(super) buffers: Buffers,
    pub(super) places: Places,
    pub(super) steps: Vec<Step>,
}

/// A range of a buffer, as its offset and its size.
pub type Range = (wgpu::Buffer, u64, u64);

#[derive(Clone, Debug)]
pub struct Step {
    pipeline: Pipeline,
    /// From binding 0, which is the uniform.
    ranges: Vec<Range>,
    views: Vec<(TextureBinding, wgpu::TextureView)>,
    group: wgpu::BindGroup,
    /// Which of the program's dispatches it is.
    number: usize,
}

impl Step {
    pub fn new(
        device: &wgpu::Device,
        number: usize,
        pipeline: Pipeline,
        ranges: Vec<Range>,
        views: Vec<(TextureBinding, wgpu::TextureView)>,
    ) -> Self {
        let group = bind_group(device, &pipeline, &ranges, &views);
        Self { pipeline, ranges, views, group, number }
    }
}

fn bind_group(
    device: &wgpu::Device,
    pipeline: &Pipeline,
    ranges: &[Range],
    views: &[(TextureBinding, wgpu::TextureView)],
) -> wgpu::BindGroup {
    let buffers = ranges.iter().map(|&(ref buffer, offset, size)| {
        wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer, offset, size: NonZeroU64::new(size) })
    });
    let textures =
        views.iter().map(|(binding, view)| (binding.index, wgpu::BindingResource::TextureView(view)));
    let entries: Vec<_> = (0..)
        .zip(buffers)
        .chain(textures)
        .map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource })
        .collect();
    device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: Some("pooling"),
        layout: &pipeline.layout,
        entries: &entries,
    })
}

impl Bound {
    /// Records the job as a compute pass of its own.
    pub fn record(&self, encoder: &mut wgpu::CommandEncoder) {
        self.record_in_pass(&mut encoder.begin_compute_pass(&wgpu::ComputePassDescriptor::default()));
    }

    /// Records the job into an open pass. It replaces the pass's pipeline and bind group 0.
    pub fn record_in_pass(&self, pass: &mut wgpu::ComputePass<'_>) {
        for step @ Step { pipeline, group, .. } in &self.steps {
            let [x, y, z] = self.dispatch(step).workgroups();
            pass.set_pipeline(&pipeline.pipeline);
            pass.set_bind_group(0, group, &[]);
            pass.dispatch_workgroups(x, y, z);
        }
    }

    /// Puts another texture in a slot that has one, such as each frame's texture of a surface.
    ///
    /// It plans nothing and creates no buffer, but only the views and bind groups that the texture is in.
    /// What has been recorded already keeps the texture that it had, and so does the job if this fails.
    pub fn set_texture<'a>(&mut self, slot: Slot, texture: impl Into<Resource<'a>>) -> Result<()> {
        let texels = texture.into().texels().ok_or_else(|| Error::binding(slot, "a buffer is no texture"))?;
        let mut changed = self.clone();
        changed.places.set(&self.plan.job, slot, texels)?;
        checked(&self.device, || {
            for step in
                changed.steps.iter_mut().filter(|step| step.views.iter().any(|(it, _)| it.slot == slot))
            {
                for (binding, view) in step.views.iter_mut().filter(|(binding, _)| binding.slot == slot) {
                    *view = texels.view(&self.device, *binding)?;
                }
                step.group = bind_group(&self.device, &step.pipeline, &step.ranges, &step.views);
            }
            changed.try_recording();
            Ok(())
        })?;
        *self = changed;
        Ok(())
    }

    /// Puts another buffer in a slot that has one, such as each of two that a model takes turns with.
    ///
    /// It compiles nothing and creates no buffer, so the new one must lie as the old one did: it shares its buffer with the
    /// same slots, and its offset differs by a multiple of 256 bytes. What has been recorded already keeps the
    /// buffer that it had, and so does the job if this fails.
    pub fn set_buffer<'a>(&mut self, slot: Slot, buffer: impl Into<Resource<'a>>) -> Result<()> {
        let range = buffer.into().range().ok_or_else(|| Error::binding(slot, "a texture is no buffer"))?;
        let mut changed = self.clone();
        if changed.buffers.0[slot as usize].replace(range).is_none() {
            return Err(Error::binding(slot, "the job was bound with no buffer for it"));
        }
        let program = changed.buffers.program(&self.plan)?;
        let [old, new] = [&*self.program, &program].map(|program| {
            program.dispatches().iter().map(|Dispatch(launch)| (&launch.kernel, &launch.uniform))
        });
        if old.ne(new) {
            return Err(Error::binding(
                slot,
                "its buffer doesn't lie as the last one did, so bind the job again",
            ));
        }
        checked(&self.device, || {
            for step in &mut changed.steps {
                step.ranges.splice(1.., changed.buffers.ranges(&program.dispatches()[step.number]));
                step.group = bind_group(&self.device, &step.pipeline, &step.ranges, &step.views);
            }
            Ok(())
        })?;
        *self = changed;
        Ok(())
    }

    fn dispatch(&self, step: &Step) -> &Dispatch {
        &self.program.dispatches()[step.number]
    }

    /// Views of one texture may overlap, which wgpu finds only when an encoder is finished.
    pub(super) fn try_recording(&self) {
        if self.places.share_a_texture() {
            let mut encoder = self.device.create_command_encoder(&Default::default());
            self.record(&mut encoder);
            encoder.finish();
        }
    }

    /// The sum of its dispatches' [costs](Dispatch::cost). Keep what you record into one submission
    /// to a total of 1, and [`split`](Self::split) a job that costs more.
    pub fn cost(&self) -> f64 {
        self.steps.iter().map(|step| self.dispatch(step).cost()).sum()
    }

    /// Cuts the job into as few pieces as will each [`cost`](Self::cost) at most 1. Record each piece
    /// into a submission of its own, in order, and let nothing else write the job's buffers or its
    /// scratch between them.
    ///
    /// A dispatch is never cut, so one that costs more than 1 is a piece by itself.
    pub fn split(&self) -> Vec<Self> {
        let (mut pieces, mut room) = (Vec::<Self>::new(), 0.0);
        for step in &self.steps {
            let cost = self.dispatch(step).cost();
            match pieces.last_mut() {
                Some(piece) if cost <= room => piece.steps.push(step.clone()),
                _ => {
                    pieces.push(Self {
                        device: self.device.clone(),
                        plan: self.plan.clone(),
                        program: self.program.clone(),
                        buffers: self.buffers.clone(),
                        places: self.places.clone(),
                        steps: vec![step.clone()],
                    });
                    room = 1.0;
                }
            }
            room -= cost;
        }
        pieces
    }
}
