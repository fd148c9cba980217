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
    copy: wgpu::ComputePipeline,
}

impl Device {
    pub fn new(gpu: GpuPooler) -> Self {
        let device = gpu.device();
        let copy = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some("copy"),
            layout: None,
            module: &device.create_shader_module(wgpu::include_wgsl!("copy.wgsl")),
            entry_point: None,
            compilation_options: wgpu::PipelineCompilationOptions::default(),
            cache: None,
        });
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
        let entries = [0, 1].map(|binding| wgpu::BindGroupEntry {
            binding,
            resource: buffers[binding as usize].as_entire_binding(),
        });
        let layout = self.copy.get_bind_group_layout(0);
        let group = self.gpu.device().create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &layout,
            entries: &entries,
        });
        let workgroups = blocks.div_ceil(256) as u32;
        let rows = workgroups.div_ceil(65_535);
        move |pass| {
            pass.set_pipeline(&self.copy);
            pass.set_bind_group(0, &group, &[]);
            pass.dispatch_workgroups(workgroups.div_ceil(rows), rows, 1);
        }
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
        self.gpu.device().poll(wgpu::PollType::wait_indefinitely())?;
        Ok(start.elapsed() / runs)
    }
}
