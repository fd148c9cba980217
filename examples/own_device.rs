//! Pooling inside a program that already has a device, buffers and an encoder.
//!
//! `cargo run --example own_device`

use std::error::Error;

use wgpu_pooling::wgpu::{self, BufferUsages, util::DeviceExt};
use wgpu_pooling::{Bindings, DType, GpuPooler, Job, Pool, TensorInfo};

fn main() -> Result<(), Box<dyn Error>> {
    // What the program has already: a device at default limits, with no features.
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    let (device, queue) = pollster::block_on(adapter.request_device(&Default::default()))?;
    let ramp: Vec<_> = (0..64_u8).map(f32::from).collect();
    let input = device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
        label: Some("input"),
        contents: bytemuck::cast_slice(&ramp),
        usage: BufferUsages::STORAGE,
    });

    // Once for each shape: validate, plan and compile.
    let job = Job::forward(&Pool::max(3).stride(2).padding(1), &TensorInfo::new(DType::F32, [1, 1, 8, 8]))?;
    let gpu = GpuPooler::with_device(&device, &queue);
    let prepared = gpu.prepare(&job)?;
    println!("{} with {} bytes of scratch", prepared.dispatches()[0].name(), prepared.scratch_size());

    // Once for each set of buffers: bind.
    let size = job.output().buffer_size();
    let buffer = |usage| {
        device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false })
    };
    let output = buffer(BufferUsages::STORAGE | BufferUsages::COPY_SRC);
    let bound = prepared.bind(Bindings::new().input(&input).output(&output))?;

    // Every frame: record among the program's other work.
    let readback = buffer(BufferUsages::MAP_READ | BufferUsages::COPY_DST);
    let mut encoder = device.create_command_encoder(&Default::default());
    bound.record(&mut encoder);
    encoder.copy_buffer_to_buffer(&output, 0, &readback, 0, size);
    queue.submit([encoder.finish()]);

    readback.map_async(wgpu::MapMode::Read, .., drop);
    gpu.wait_blocking()?;
    let pooled: Vec<f32> = bytemuck::pod_collect_to_vec(&readback.get_mapped_range(..)?);
    println!("{:?}: {pooled:?}", job.output().shape());
    assert_eq!(pooled[..5], [9.0, 11.0, 13.0, 15.0, 25.0]);
    Ok(())
}

#[test]
fn runs() {
    main().unwrap();
}
