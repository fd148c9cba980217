//! `bench --sweep`: on drawn problems, times the planner's choice beside every family that could run.

use std::io::{Write, stdout};
use std::time::Duration;

use anyhow::Result;
use fastrand::Rng;
use wgpu_pooling::{DType, Family, GpuPooler, Layout, Pooler};
use wgpu_pooling_benches::Workload;

use super::draw::{self, pick};
use super::gpu::Device;
use super::timing::{self, Contest};
use super::workload::Instance;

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
        let problem = draw::workload(&mut rng, [4000, 200, 40]);
        let (layout, dtype) =
            (pick(&mut rng, Layout::ALL), pick(&mut rng, &[DType::F32, DType::F32, DType::F16, DType::U8]));
        let workload: Workload = serde_json::from_value(problem.clone())?;
        let instance = Instance::new(&workload, layout, dtype, least_bytes.max(LEAST_BYTES))?;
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
