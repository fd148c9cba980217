//! A job on a device, and a copy kernel.

use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use wgpu_pooling::wgpu::{self, BufferUsages};
use wgpu_pooling::{Bindings, Bound, Dispatch, GpuPooler, Job, Program, Slot};

use super::timing::{Contest, Timed};

/// A real GPU finishes a run sooner than it reports back, so one submission holds this many.
const HARDWARE_RUNS: u32 = 256;
/// It holds fewer if they would take longer than this, beside which reporting back costs little.
const LONGEST_SUBMISSION: Duration = Duration::from_millis(4);
/// A short pattern is repeated on the host up to this many bytes, and from there on by the device.
const LEAST_UPLOAD: usize = 1 << 20;

/// A job that is bound to buffers which hold its data.
pub struct Loaded {
    kernel: String,
    bound: Bound,
    buffers: Vec<(Slot, wgpu::Buffer)>,
}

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
        self.contest_of(&self.load(job, data)?)
    }

    /// Data that is shorter than its tensor is repeated, so one batch can stand for several.
    pub fn load(&self, job: &Job, data: &[(Slot, Vec<u8>)]) -> Result<Loaded> {
        let prepared = self.gpu.prepare(job)?;
        let mut buffers = Vec::new();
        for &slot in Slot::ALL {
            let Some(size) = job.buffer_size(slot) else { continue };
            let given = data.iter().find(|(given, _)| *given == slot);
            buffers.push((slot, self.filled(size, given.map_or(&[], |(_, bytes)| bytes))?));
        }
        let bindings = buffers.iter().fold(Bindings::new(), |all, (slot, buffer)| all.with(*slot, buffer));
        Ok(Loaded { kernel: self.kernels(job)?, bound: prepared.bind(bindings)?, buffers })
    }

    pub fn contest_of(&self, loaded: &Loaded) -> Result<Contest<'_>> {
        let bytes: u64 = loaded.buffers.iter().map(|(_, buffer)| buffer.size()).sum();
        let bound = loaded.bound.clone();
        Ok(Contest {
            kernel: loaded.kernel.clone(),
            bytes,
            job: self.timed(move |pass| bound.record_in_pass(pass)),
            copy: self.timed(self.copy_of(bytes / 2)?),
        })
    }

    /// These bytes of the buffer in `slot`, once the work that has been submitted has ended.
    pub fn read(&self, loaded: &Loaded, slot: Slot, bytes: Range<u64>) -> Result<Vec<u8>> {
        let (_, buffer) =
            loaded.buffers.iter().find(|(known, _)| *known == slot).context("no such buffer")?;
        let (start, end) = (bytes.start / 4 * 4, bytes.end.next_multiple_of(4));
        let readback = self.buffer(end - start, BufferUsages::MAP_READ)?;
        let mut encoder = self.encoder();
        encoder.copy_buffer_to_buffer(buffer, start, &readback, 0, end - start);
        self.gpu.queue().submit([encoder.finish()]);
        readback.map_async(wgpu::MapMode::Read, .., drop);
        self.gpu.wait_blocking()?;
        Ok(readback.get_mapped_range(..)?[(bytes.start - start) as usize..(bytes.end - start) as usize]
            .to_vec())
    }

    fn encoder(&self) -> wgpu::CommandEncoder {
        self.gpu.device().create_command_encoder(&wgpu::CommandEncoderDescriptor::default())
    }

    fn buffer(&self, size: u64, usage: BufferUsages) -> Result<wgpu::Buffer> {
        let limit = self.gpu.device().limits().max_buffer_size;
        ensure!(size <= limit, "a buffer of {size} bytes is over the device's limit of {limit}");
        let usage = usage | BufferUsages::COPY_DST;
        let descriptor = wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
        Ok(self.gpu.device().create_buffer(&descriptor))
    }

    /// A storage buffer that holds `pattern` over and over, or zeros if that is empty.
    fn filled(&self, size: u64, pattern: &[u8]) -> Result<wgpu::Buffer> {
        let buffer = self.buffer(size, BufferUsages::STORAGE | BufferUsages::COPY_SRC)?;
        if pattern.is_empty() {
            return Ok(buffer);
        }
        // A device copies whole 4-byte words, which any four repeats are.
        let in_words = if pattern.len().is_multiple_of(4) { 1 } else { 4 };
        let repeats = LEAST_UPLOAD.div_ceil(pattern.len()).next_multiple_of(in_words);
        let mut unit = pattern.repeat(repeats.min((size as usize).div_ceil(pattern.len())));
        unit.truncate(size as usize);
        let (source, mut encoder) = (self.buffer(unit.len() as u64, BufferUsages::COPY_SRC)?, self.encoder());
        self.gpu.queue().write_buffer(&source, 0, &unit);
        for offset in (0..size).step_by(unit.len()) {
            encoder.copy_buffer_to_buffer(&source, 0, &buffer, offset, source.size().min(size - offset));
        }
        self.gpu.queue().submit([encoder.finish()]);
        self.gpu.wait_blocking()?;
        Ok(buffer)
    }

    /// Copies this many bytes, in several dispatches if they are more than one binding holds.
    pub fn copy_of(&self, bytes: u64) -> Result<impl Fn(&mut wgpu::ComputePass<'_>) + use<>> {
        let (blocks, most) =
            ((bytes / 16).max(1), self.gpu.device().limits().max_storage_buffer_binding_size / 16);
        let piece = |first: u64| {
            let blocks = most.min(blocks - first);
            let buffers = [self.filled(16 * blocks, &[1])?, self.filled(16 * blocks, &[])?];
            let ends = buffers.each_ref().map(wgpu::Buffer::as_entire_binding);
            let workgroups = blocks.div_ceil(256) as u32;
            let rows = workgroups.div_ceil(65_535);
            Ok((Kernel::new(self.gpu.device(), &self.copy, ends), [workgroups.div_ceil(rows), rows]))
        };
        let pieces = (0..blocks).step_by(most as usize).map(piece).collect::<Result<Vec<_>>>()?;
        Ok(move |pass: &mut wgpu::ComputePass<'_>| {
            pieces.iter().for_each(|(kernel, grid)| kernel.record(pass, *grid))
        })
    }

    /// Times what `record` records, from submit to completion.
    pub fn timed<'a>(&'a self, record: impl Fn(&mut wgpu::ComputePass<'_>) + 'a) -> Timed<'a> {
        let software = self.gpu.device().adapter_info().device_type == wgpu::DeviceType::Cpu;
        let (most_runs, mut runs) = (if software { 1 } else { HARDWARE_RUNS }, 1);
        Box::new(move || {
            let mut encoder = self.encoder();
            let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor::default());
            (0..runs).for_each(|_| record(&mut pass));
            drop(pass);
            let commands = encoder.finish();
            let start = Instant::now();
            self.gpu.queue().submit([commands]);
            self.gpu.wait_blocking()?;
            let each = start.elapsed() / runs;
            runs = (LONGEST_SUBMISSION.div_duration_f64(each) as u32).clamp(1, most_runs);
            Ok(each)
        })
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
