//! `bench --calls`: what a small call pays on the host, and from what size the GPU is worth its transfers.

use std::io::{Write, stdout};
use std::time::{Duration, Instant};

use anyhow::Result;
use wgpu_pooling::{Backend, Bindings, DType, GpuPooler, Job, Pool, Pooler, TensorInfo, TensorView, wgpu};

use super::timing::median;

/// Recordings in one encoder, as in a frame of a model.
const RECORDINGS: u32 = 100;

pub fn run(gpu: &GpuPooler, time: Duration) -> Result<()> {
    let print = |what: &str, ms: f64| writeln!(stdout(), "{what:<48} {:>10.1} µs", ms * 1e3);
    let op = Pool::max(3).stride(2).padding(1);
    let info = TensorInfo::new(DType::F32, [1, 16, 16, 16]);
    let poolers = [Pooler::from(gpu.clone()), Pooler::with_backend_blocking(Backend::Cpu)?];
    let values: Vec<f32> = std::iter::repeat_with(fastrand::f32).take(16 << 20).collect();
    let input = |side: usize| TensorView::new(&values[..16 * side * side], [1, 16, side, side]);

    let start = Instant::now();
    poolers[0].run_blocking(&op, input(16)?)?;
    print("the first call, with its compile", median(vec![start.elapsed()]))?;

    let job = Job::forward(&op, &info)?;
    let prepared = gpu.prepare(&job)?;
    let [x, y] = [&info, job.output()].map(|info| {
        let (size, usage) = (info.buffer_size(), wgpu::BufferUsages::STORAGE);
        gpu.device().create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size,
            usage,
            mapped_at_creation: false,
        })
    });
    let bind = || prepared.bind(Bindings::new().input(&x).output(&y));
    let bound = bind()?;
    let frame = |record: &dyn Fn(&mut wgpu::CommandEncoder)| {
        // wgpu checks and translates the commands when the encoder is finished, so that counts too.
        let ms = repeat(time, || {
            let mut encoder = gpu.device().create_command_encoder(&wgpu::CommandEncoderDescriptor::default());
            record(&mut encoder);
            Ok(encoder.finish())
        });
        ms.map(|ms| ms / f64::from(RECORDINGS))
    };
    print("prepare, with the pipeline cached", repeat(time, || Ok(gpu.prepare(&job)?))?)?;
    print("bind", repeat(time, || Ok((bind()?, gpu.queue().submit([]))))?)?;
    print(
        "record, as a pass of its own",
        frame(&|encoder| (0..RECORDINGS).for_each(|_| bound.record(encoder)))?,
    )?;
    let in_one_pass = |encoder: &mut wgpu::CommandEncoder| {
        let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor::default());
        (0..RECORDINGS).for_each(|_| bound.record_in_pass(&mut pass));
    };
    print("record, into an open pass", frame(&in_one_pass)?)?;

    for (op, name) in [(op, "3x3, stride 2"), (Pool::max(31).stride(1).padding(15), "31x31, stride 1")] {
        for side in [16, 128, 1024] {
            for pooler in &poolers {
                let what = format!("host to host, {name}, {} KiB, {}", side * side / 16, pooler.backend());
                print(&what, repeat(time, || Ok(pooler.run_blocking(&op, input(side)?)?))?)?;
            }
        }
    }
    Ok(())
}

/// The median milliseconds of `work`, apart from dropping what it gives.
fn repeat<T>(time: Duration, work: impl Fn() -> Result<T>) -> Result<f64> {
    work()?;
    let (began, mut samples) = (Instant::now(), Vec::new());
    while samples.len() < 3 || (began.elapsed() < time && samples.len() < 1000) {
        let start = Instant::now();
        let _kept = work()?;
        samples.push(start.elapsed());
    }
    Ok(median(samples))
}
