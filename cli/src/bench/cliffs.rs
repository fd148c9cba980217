//! `bench --sweep` on the CPU: looks for jobs that take far longer than a copy of their bytes.

use std::io::{Write, stdout};
use std::time::Duration;

use anyhow::Result;
use fastrand::Rng;
use serde_json::{Value, json};
use wgpu_pooling::{Backend, DType, Layout, Pooler};
use wgpu_pooling_benches::Workload;

use super::draw::{self, pick};
use super::workload::Instance;
use super::{cpu, geometric_mean, timing};

/// A job is on a cliff if it takes more than this many times as long as the copy.
const CLIFF: f64 = 30.0;
const ELEMENTS: u64 = 4 << 20;

/// A drawn workload in any type, with norms, large windows, small planes and the calls that go back.
fn problem(rng: &mut Rng) -> (Value, DType) {
    let longest = pick(rng, &[[60, 16, 15], [4000, 200, 40], [4000, 200, 40], [1 << 20, 2000, 150]]);
    let (mut problem, dtype) = (draw::workload(rng, longest), pick(rng, DType::ALL));
    let mut op = problem["op"].as_str().unwrap_or_default().to_owned();
    if rng.u8(0..4) == 0 && !op.ends_with("max") {
        op = op.replace("avg", pick(rng, &["l1", "l2", "l3"]));
    }
    let rank = problem["shape"].as_array().map_or(0, Vec::len) - 2;
    if longest[1] > 200 {
        problem["shape"][1] = pick(rng, &[1, 3]).into();
        if rank < 3 && problem["window"].is_array() && rng.bool() {
            let taps = pick(rng, &[31, 255]);
            (problem["window"], problem["pad"]) = (json!(vec![taps; rank]), json!(vec![taps / 2; rank]));
            (problem["stride"], problem["dilation"]) = (json!(vec![1; rank]), Value::Null);
        }
    }
    match rng.u8(0..4) {
        0 | 1 if dtype.is_float() => problem["call"] = "backward".into(),
        2 if op.ends_with("argmax") => problem["call"] = "unpool".into(),
        _ => {}
    }
    problem["op"] = op.into();
    (problem, dtype)
}

/// It only times the jobs, because the reference would take hours over them.
pub fn run(count: u64, time: Duration) -> Result<()> {
    let (cpu, mut ratios) = (Pooler::with_backend_blocking(Backend::Cpu)?, Vec::new());
    for seed in 0..count {
        let mut rng = Rng::with_seed(seed);
        let (problem, dtype, instance) = loop {
            let ((problem, dtype), layout) = (problem(&mut rng), pick(&mut rng, Layout::ALL));
            let workload: Workload = serde_json::from_value(problem.clone())?;
            // A window may be drawn that is larger than its input.
            if let Ok(instance) = Instance::new(&workload, layout, dtype, ELEMENTS * dtype.size() as u64) {
                break (problem, dtype, instance);
            }
        };
        let mut contests = [cpu::contest(&instance.job, &instance.data(instance.sample(&cpu)?))?];
        let ([ms, copy_ms], layout) = (timing::time(&mut contests, time)?[0], instance.job.op().get_layout());
        writeln!(
            stdout(),
            "{:.1} times the copy: {ms:.2} ms, {dtype} {layout} {} {problem}",
            ms / copy_ms,
            contests[0].kernel
        )?;
        ratios.push(ms / copy_ms);
    }
    let (over, most) =
        (ratios.iter().filter(|&&ratio| ratio > CLIFF).count(), ratios.iter().copied().fold(0.0, f64::max));
    let mean = geometric_mean(ratios.into_iter());
    Ok(writeln!(
        stdout(),
        "{over} of {count} jobs took over {CLIFF} times the copy; geometric mean {mean:.1}, most {most:.0}"
    )?)
}
