//! `bench --sweep`: on drawn problems, times the planner's choice beside every family that could run.

use std::io::{Write, stdout};
use std::time::Duration;

use anyhow::Result;
use fastrand::Rng;
use serde_json::{Value, json};
use wgpu_pooling::{DType, Family, GpuPooler, Layout, Pooler};

use super::gpu::Device;
use super::timing::{self, Contest};
use super::workload::Workload;

/// The planner's choice is good if it takes at most this many times as long as the best.
const GOOD: f64 = 1.25;
/// A family that starts this many times slower than the planner's choice isn't timed further.
const HOPELESS: u32 = 4;
const LEAST_BYTES: u64 = 4 << 20;

pub fn run(gpu: &GpuPooler, count: u64, least_bytes: u64, time: Duration) -> Result<()> {
    let forced = Family::ALL.iter().map(|&family| gpu.target().clone().with_family(family));
    let devices: Vec<_> = forced.map(|target| Device::new(gpu.clone().with_target(target))).collect();
    let (planner, pooler) = (Device::new(gpu.clone()), Pooler::from(gpu.clone()));
    let mut good = 0;
    for seed in 0..count {
        let mut rng = Rng::with_seed(seed);
        let problem = draw(&mut rng);
        let (layout, dtype) =
            (pick(&mut rng, Layout::ALL), pick(&mut rng, &[DType::F32, DType::F32, DType::F16, DType::U8]));
        let workload: Workload = serde_json::from_value(problem.clone())?;
        let instance = workload.instance(layout, dtype, least_bytes.max(LEAST_BYTES))?;
        let (data, _) = instance.checked_data(&pooler)?;

        let mut contests = vec![planner.contest(&instance.job, &data)?];
        let slowest = HOPELESS * warm_time(&mut contests[0])?;
        for device in &devices {
            if contests
                .iter()
                .all(|known| device.kernels(&instance.job).is_ok_and(|name| name != known.kernel))
            {
                let mut contest = device.contest(&instance.job, &data)?;
                if warm_time(&mut contest)? < slowest {
                    contests.push(contest);
                }
            }
        }
        let times = timing::time(&mut contests, time)?;
        let best = (0..times.len()).min_by(|&a, &b| times[a][0].total_cmp(&times[b][0])).unwrap_or(0);
        let ([ms, copy_ms], [best_ms, _]) = (times[0], times[best]);
        let better = if best == 0 { String::new() } else { format!(" ({})", contests[best].kernel) };
        good += u64::from(ms <= GOOD * best_ms);
        let (over_copy, over_best, kernel) = (ms / copy_ms, ms / best_ms, &contests[0].kernel);
        writeln!(
            stdout(),
            "{problem} {layout} {kernel}: {over_copy:.2} times the copy, {over_best:.2} times the best{better}"
        )?;
    }
    Ok(writeln!(stdout(), "{good} of {count} choices took at most {GOOD} times as long as the best")?)
}

fn warm_time(contest: &mut Contest<'_>) -> Result<Duration> {
    (contest.job)()?;
    (contest.job)()
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// A workload like the listed ones, but with the sizes and windows that they leave out.
fn draw(rng: &mut Rng) -> Value {
    let rank = pick(rng, &[1, 2, 2, 2, 2, 2, 3]);
    let channels = pick(rng, &[1, 3, 17, 32, 64]);
    let longest = [4000, 200, 40][rank - 1];
    let sizes: Vec<u32> = (0..rank).map(|_| rng.u32(longest / 8 + 12..longest)).collect();
    let shape = [&[1, channels], &sizes[..]].concat();
    let reduce = pick(rng, &["max", "max", "avg", "avg", "argmax"]);
    match rng.u8(0..10) {
        0 => json!({"op": format!("global_{reduce}"), "shape": shape}),
        1 => {
            json!({"op": format!("adaptive_{reduce}"), "shape": shape, "output": vec![rng.u32(2..15); rank]})
        }
        _ => {
            let taps = pick(rng, &[2, 3, 3, 4, 5, 7, 9, 15][..if rank == 3 { 6 } else { 8 }]);
            let step = pick(rng, &[1, 1, 2, taps]);
            let stride: Vec<_> =
                (0..rank).map(|_| if rng.u8(0..6) == 0 { rng.u32(1..=3) } else { step }).collect();
            let dilation = if step == 1 && rng.u8(0..4) == 0 { 2 } else { 1 };
            let pad = if step < taps { taps / 2 * dilation } else { 0 };
            json!({
                "op": reduce, "shape": shape, "window": vec![taps; rank], "stride": stride,
                "pad": vec![pad; rank], "dilation": vec![dilation; rank],
            })
        }
    }
}
