//! YOLO's SPPF block: three chained 5 x 5 max pools, concatenated with their input. Each pool
//! reads one channel slice of the concatenated tensor and writes the next, so nothing is copied.
//!
//! `cargo run --example sppf`

mod common;

use std::error::Error;

use wgpu_pooling::wgpu::{self, BufferUsages, util::DeviceExt};
use wgpu_pooling::{Backend, Bindings, DType, GpuPooler, Job, Layout, Pool, Pooler, TensorInfo, TensorView};

const CHANNELS: usize = 64;

fn main() -> Result<(), Box<dyn Error>> {
    let gpu = GpuPooler::new_blocking()?;
    let (device, queue) = (gpu.device(), gpu.queue());

    // The convolution before the block would write the first quarter. Noise stands in for it.
    let concatenated = TensorInfo::new(DType::F32, [2, 20, 20, 4 * CHANNELS]);
    let quarter = |number: usize| concatenated.slice(3, number * CHANNELS..(number + 1) * CHANNELS);
    let noise: Vec<_> = (0..concatenated.element_count()).map(|_| fastrand::f32()).collect();
    let buffer = device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
        label: Some("concatenated"),
        contents: bytemuck::cast_slice(&noise),
        usage: BufferUsages::STORAGE | BufferUsages::COPY_SRC,
    });

    let pool = |window| Pool::max(window).stride(1).padding(window / 2).layout(Layout::ChannelsLast);
    let mut encoder = device.create_command_encoder(&Default::default());
    let mut pass = encoder.begin_compute_pass(&Default::default());
    for number in 0..3 {
        let job = Job::forward(&pool(5), &quarter(number)?)?.with_output(&quarter(number + 1)?)?;
        gpu.prepare(&job)?.bind(Bindings::new().input(&buffer).output(&buffer))?.record_in_pass(&mut pass);
    }
    drop(pass);
    queue.submit([encoder.finish()]);

    let result: Vec<u8> = common::download(&gpu, &buffer)?;

    // Chained 5 x 5 pools are the 5, 9 and 13 of the older SPP block.
    let input = TensorView::from_bytes(bytemuck::cast_slice(&noise), quarter(0)?)?;
    let reference = Pooler::with_backend_blocking(Backend::Reference)?;
    for (number, window) in [1, 5, 9, 13].into_iter().enumerate() {
        let written = TensorView::from_bytes(&result, quarter(number)?)?.to_tensor()?;
        assert!(written == reference.run_blocking(&pool(window), &input)?.values);
        println!(
            "channels {} to {} hold the {window} x {window} maximum",
            number * CHANNELS,
            (number + 1) * CHANNELS
        );
    }
    Ok(())
}

#[test]
fn runs() {
    main().unwrap();
}
