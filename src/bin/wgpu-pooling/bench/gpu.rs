//! A job on a device, and a copy kernel.

use std::time::{Duration, Instant};

use anyhow::Result;
use wgpu_pooling::wgpu::{self, util::DeviceExt};
use wgpu_pooling::{Bindings, Dispatch, GpuPooler, Job, Program, Slot};

use super::timing::Contest;

/// A real GPU finishes a run sooner than it reports back, so one submission holds this many.
const HARDWARE_RUNS: u32 = 16;

pub struct Device {
    gpu: GpuPooler,
    copy: wgpu::ShaderModule,
}

impl Device {
    pub fn new(gpu: GpuPooler) -> Self {
        let copy = gpu.device().create_shader_module(wgpu::include_wgsl!("copy.wgsl"));
        Self { gpu, copy }
    }

    /// The names of the job's kernels. A large pass is several dispatches, and is named once.
    pub fn kernels(&self, job: &Job) -> Result<String> {
        let mut dispatches = Program::new(job, self.gpu.target())?.dispatches().to_vec();
        dispatches.dedup_by_key(|dispatch| dispatch.buffers());
        Ok(dispatches.iter().map(Dispatch::name).collect::<Vec<_>>().join("+"))
    }

    pub fn contest(&self, job: &Job, data: &[(Slot, Vec<u8>)]) -> Result<Contest<'_>> {
        let prepared = self.gpu.prepare(job)?;
        let buffer = |slot: Slot| {
            let size = job.buffer_size(slot)? as usize;
            let given = data.iter().find(|(given, _)| *given == slot);
            Some((slot, given.map_or_else(|| self.buffer(&vec![0; size]), |(_, bytes)| self.buffer(bytes))))
        };
        let buffers: Vec<_> = Slot::ALL.iter().copied().filter_map(buffer).collect();
        let bound = prepared
            .bind(buffers.iter().fold(Bindings::new(), |all, (slot, buffer)| all.with(*slot, buffer)))?;
        let bytes: u64 = buffers.iter().map(|(_, buffer)| buffer.size()).sum();
        let copy = self.copy_of(bytes / 2);

        Ok(Contest {
            kernel: self.kernels(job)?,
            bytes,
            job: Box::new(move || self.once(|pass| bound.record_in_pass(pass))),
            copy: Box::new(move || self.once(&copy)),
        })
    }

    fn buffer(&self, contents: &[u8]) -> wgpu::Buffer {
        self.gpu.device().create_buffer_init(&wgpu::util::BufferInitDescriptor {
            label: None,
            contents,
            usage: wgpu::BufferUsages::STORAGE,
        })
    }

    pub fn copy_of(&self, bytes: u64) -> impl Fn(&mut wgpu::ComputePass<'_>) {
        let blocks = (bytes / 16).clamp(1, self.gpu.device().limits().max_storage_buffer_binding_size / 16);
        let contents = vec![1; 16 * blocks as usize];
        let buffers = [self.buffer(&contents), self.buffer(&contents)];
        let kernel = Kernel::new(
            self.gpu.device(),
            &self.copy,
            buffers.each_ref().map(wgpu::Buffer::as_entire_binding),
        );
        let workgroups = blocks.div_ceil(256) as u32;
        let rows = workgroups.div_ceil(65_535);
        move |pass| kernel.record(pass, [workgroups.div_ceil(rows), rows])
    }

    /// From submit to completion, for each run.
    pub fn once(&self, record: impl Fn(&mut wgpu::ComputePass<'_>)) -> Result<Duration> {
        let mut encoder =
            self.gpu.device().create_command_encoder(&wgpu::CommandEncoderDescriptor::default());
        let software = self.gpu.device().adapter_info().device_type == wgpu::DeviceType::Cpu;
        let runs = if software { 1 } else { HARDWARE_RUNS };
        let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor::default());
        (0..runs).for_each(|_| record(&mut pass));
        drop(pass);
        let commands = encoder.finish();
        let start = Instant::now();
        self.gpu.queue().submit([commands]);
        self.gpu.wait_blocking()?;
        Ok(start.elapsed() / runs)
    }
}

/// A copy kernel with its source and its destination.
pub struct Kernel(wgpu::ComputePipeline, wgpu::BindGroup);

impl Kernel {
    pub fn new(
        device: &wgpu::Device,
        module: &wgpu::ShaderModule,
        ends: [wgpu::BindingResource<'_>; 2],
    ) -> Self {
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some("copy"),
            layout: None,
            module,
            entry_point: None,
            compilation_options: wgpu::PipelineCompilationOptions::default(),
            cache: None,
        });
        let entries: Vec<_> =
            (0..).zip(ends).map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }).collect();
        let layout = &pipeline.get_bind_group_layout(0);
        let group =
            device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries });
        Self(pipeline, group)
    }

    pub fn record(&self, pass: &mut wgpu::ComputePass<'_>, [x, y]: [u32; 2]) {
        pass.set_pipeline(&self.0);
        pass.set_bind_group(0, &self.1, &[]);
        pass.dispatch_workgroups(x, y, 1);
    }
}
