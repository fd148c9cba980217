//! `bench --calls`: what a small call pays on the host, and from what size the GPU is worth its transfers.

use std::io::{Write, stdout};
use std::time::{Duration, Instant};

use anyhow::Result;
use wgpu_pooling::{Backend, Bindings, DType, GpuPooler, Job, Pool, Pooler, TensorInfo, wgpu};

use super::data::random;
use super::timing::median;

/// Recordings in one encoder, as in a frame of a model.
const RECORDINGS: u32 = 100;
/// The sides of the squares of host calls. None is tried after a call has taken this long.
const SIDES: [usize; 7] = [64, 128, 256, 512, 1024, 2048, 4096];
const SLOW_MS: f64 = 30.0;

pub fn run(gpu: &GpuPooler, time: Duration) -> Result<()> {
    let print = |what: &str, ms: f64| writeln!(stdout(), "{what:<48} {:>10.1} µs", ms * 1e3);
    let op = Pool::max(3).stride(2).padding(1);
    let info = TensorInfo::new(DType::F32, [1, 16, 16, 16]);
    let input = random(&info, 0.0);

    let start = Instant::now();
    Pooler::from(gpu.clone()).run_blocking(&op, input.view()?)?;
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

    break_even(gpu, time, |line| Ok(writeln!(stdout(), "{line}")?))
}

/// Times host calls on ever larger squares, and tells from which size the GPU is done before the CPU.
pub fn break_even(gpu: &GpuPooler, time: Duration, mut tell: impl FnMut(String) -> Result<()>) -> Result<()> {
    let poolers = [Pooler::from(gpu.clone()), Pooler::with_backend_blocking(Backend::Cpu)?];
    let sliding = |op: fn(u32) -> Pool, taps: u32| op(taps).stride(1).padding(taps / 2);
    let jobs = [
        ("3x3 maximum", DType::F32, sliding(Pool::max, 3)),
        ("31x31 mean", DType::U8, sliding(Pool::avg, 31)),
        ("7x7 median", DType::U8, sliding(Pool::median, 7)),
        ("7x7 median", DType::F32, sliding(Pool::median, 7)),
    ];
    for (name, dtype, op) in jobs {
        let (mut line, mut wins_from) = (format!("host to host, {name} of {dtype}, GPU ms / CPU ms:"), None);
        for side in SIDES {
            let input = random(&TensorInfo::new(dtype, [1, 1, side, side]), 0.0);
            let [on_gpu, on_cpu] = poolers
                .each_ref()
                .map(|pooler| repeat(time, || Ok(pooler.run_blocking(&op, input.view()?)?)));
            let (on_gpu, on_cpu) = (on_gpu?, on_cpu?);
            line += &format!(" {on_gpu:.3} / {on_cpu:.3} at {side},");
            wins_from = wins_from.or(Some(side)).filter(|_| on_gpu < on_cpu);
            if on_gpu.max(on_cpu) > SLOW_MS {
                break;
            }
        }
        let verdict = wins_from
            .map_or("the CPU stays ahead".into(), |side| format!("the GPU is ahead from {side}x{side}"));
        tell(format!("{line} so {verdict}"))?;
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
