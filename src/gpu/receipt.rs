//! Proof that every submission of a host call ran to its end.
//!
//! Metal's watchdog stops a command buffer that runs too long, and wgpu then reports it as done. So
//! each submission ends by adding 1 to a count on the device, which is read back with the results.

use std::sync::atomic::{AtomicU32, Ordering};

use super::scopes::checked;
use super::{GpuPooler, wgpu};
use crate::{Error, Result};

/// Each call counts on from a number of its own. So neither a new buffer nor one that an earlier call has used can
/// have the right count, and a lost upload shows too.
pub fn first_count() -> u32 {
    static CALLS: AtomicU32 = AtomicU32::new(1);
    CALLS.fetch_add(1, Ordering::Relaxed).wrapping_mul(0x9e37_79b1)
}

pub struct Receipt {
    pipeline: wgpu::ComputePipeline,
    group: wgpu::BindGroup,
}

impl Receipt {
    /// Counts in `buffer`.
    pub fn new(gpu: &GpuPooler, buffer: &wgpu::Buffer) -> Result<Self> {
        let pipeline = match gpu.receipt_pipeline.get() {
            Some(pipeline) => pipeline,
            None => {
                let pipeline = checked(&gpu.device, || Ok(compile(&gpu.device)))?;
                gpu.receipt_pipeline.get_or_init(|| pipeline)
            }
        };
        let group = gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: Some("receipt"),
            layout: &pipeline.get_bind_group_layout(0),
            entries: &[wgpu::BindGroupEntry { binding: 0, resource: buffer.as_entire_binding() }],
        });
        Ok(Self { pipeline: pipeline.clone(), group })
    }

    /// Counts one submission. This must be in the same pass as the work: wgpu gives each pass a
    /// Metal command buffer of its own, and those after a stopped one still run.
    pub fn record(&self, pass: &mut wgpu::ComputePass<'_>) {
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.group, &[]);
        pass.dispatch_workgroups(1, 1, 1);
    }

    /// Fails unless `count`, as it was read back, shows that this many `submissions` have finished since `first`.
    pub fn check(count: u32, first: u32, submissions: usize) -> Result<()> {
        if count.wrapping_sub(first) as usize != submissions {
            return Err(Error::device(format_args!(
                "it didn't finish all of the call's {submissions} submission(s); the system may have stopped the GPU for running too long"
            )));
        }
        Ok(())
    }
}

fn compile(device: &wgpu::Device) -> wgpu::ComputePipeline {
    device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: Some("receipt"),
        layout: None,
        module: &device.create_shader_module(wgpu::include_wgsl!("receipt.wgsl")),
        entry_point: Some("main"),
        compilation_options: wgpu::PipelineCompilationOptions::default(),
        cache: None,
    })
}
