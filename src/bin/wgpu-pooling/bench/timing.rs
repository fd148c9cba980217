//! Times a job and a copy of as many bytes, turn about, so that both meet the same machine.

use std::time::{Duration, Instant};

use anyhow::Result;
use wgpu_pooling::wgpu::{self, util::DeviceExt};
use wgpu_pooling::{Bindings, GpuPooler, Prepared, Slot};

const WARM_UP_RUNS: usize = 2;
const LEAST_RUNS: usize = 9;

pub struct Timer<'a> {
    device: &'a wgpu::Device,
    queue: &'a wgpu::Queue,
    copy: wgpu::ComputePipeline,
    budget: Duration,
}

/// Medians, in milliseconds.
pub struct Timing {
    pub ms: f64,
    pub copy_ms: f64,
    /// How many bytes the job must read and write.
    pub bytes: u64,
}

impl<'a> Timer<'a> {
    pub fn new(gpu: &'a GpuPooler, budget: Duration) -> Self {
        let device = gpu.device();
        let copy = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some("copy"),
            layout: None,
            module: &device.create_shader_module(wgpu::include_wgsl!("copy.wgsl")),
            entry_point: None,
            compilation_options: wgpu::PipelineCompilationOptions::default(),
            cache: None,
        });
        Self { device, queue: gpu.queue(), copy, budget }
    }

    pub fn time(&self, prepared: &Prepared, data: &[(Slot, Vec<u8>)]) -> Result<Timing> {
        let buffer = |slot: Slot| {
            let size = prepared.job().buffer_size(slot)? as usize;
            let given = data.iter().find(|(given, _)| *given == slot);
            Some((slot, given.map_or_else(|| self.buffer(&vec![0; size]), |(_, bytes)| self.buffer(bytes))))
        };
        let buffers: Vec<_> = Slot::ALL.iter().copied().filter_map(buffer).collect();
        let bound = prepared
            .bind(buffers.iter().fold(Bindings::new(), |all, (slot, buffer)| all.with(*slot, buffer)))?;
        let bytes: u64 = buffers.iter().map(|(_, buffer)| buffer.size()).sum();
        let copy = self.copy_of(bytes / 2);

        let (mut pooling, mut copying) = (Vec::new(), Vec::new());
        let start = Instant::now();
        while pooling.len() < WARM_UP_RUNS + LEAST_RUNS || start.elapsed() < self.budget {
            pooling.push(self.once(|pass| bound.record_in_pass(pass))?);
            copying.push(self.once(&copy)?);
        }
        Ok(Timing {
            ms: median(&mut pooling[WARM_UP_RUNS..]),
            copy_ms: median(&mut copying[WARM_UP_RUNS..]),
            bytes,
        })
    }

    fn buffer(&self, contents: &[u8]) -> wgpu::Buffer {
        self.device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
            label: None,
            contents,
            usage: wgpu::BufferUsages::STORAGE,
        })
    }

    fn copy_of(&self, bytes: u64) -> impl Fn(&mut wgpu::ComputePass<'_>) {
        let blocks = (bytes / 16).clamp(1, self.device.limits().max_storage_buffer_binding_size / 16);
        let contents = vec![1; 16 * blocks as usize];
        let buffers = [self.buffer(&contents), self.buffer(&contents)];
        let entries = [0, 1].map(|binding| wgpu::BindGroupEntry {
            binding,
            resource: buffers[binding as usize].as_entire_binding(),
        });
        let layout = self.copy.get_bind_group_layout(0);
        let group = self.device.create_bind_group(&wgpu::BindGroupDescriptor {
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

    /// Milliseconds from submit to completion.
    fn once(&self, record: impl Fn(&mut wgpu::ComputePass<'_>)) -> Result<f64> {
        let mut encoder = self.device.create_command_encoder(&wgpu::CommandEncoderDescriptor::default());
        record(&mut encoder.begin_compute_pass(&wgpu::ComputePassDescriptor::default()));
        let commands = encoder.finish();
        let start = Instant::now();
        self.queue.submit([commands]);
        self.device.poll(wgpu::PollType::wait_indefinitely())?;
        Ok(start.elapsed().as_secs_f64() * 1e3)
    }
}

fn median(samples: &mut [f64]) -> f64 {
    *samples.select_nth_unstable_by(samples.len() / 2, f64::total_cmp).1
}
