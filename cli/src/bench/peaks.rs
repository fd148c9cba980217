//! `bench --peaks`: the best 100 peaks of CenterNet's heat map, beside its 3x3 maximum alone.

use std::io::{Write, stdout};
use std::time::Duration;

use anyhow::{Result, ensure};
use wgpu_pooling::{Backend, Job, Layout, Peaks, Pool, Pooler, Slot, TensorView};

use super::timing::{self, Contest};
use super::{cpu, gpu, layout_name};

const CHANNELS: usize = 80;
const SIDE: usize = 128;

type Map = fn([f32; 3]) -> f32;

/// Each gives the element at a channel, y and x. How much of a search can be skipped depends on them.
const MAPS: [(&str, Map); 4] = [
    ("noise", |_| fastrand::f32()),
    ("hills", |[channel, y, x]| (y / 7.0 + channel).sin() * (x / 9.0 + channel).sin()),
    ("flat", |_| 0.0),
    ("ramp", |[channel, y, x]| (channel * SIDE as f32 + y) * SIDE as f32 + x),
];

pub fn run(pooler: &Pooler, time: Duration) -> Result<()> {
    let (device, reference) =
        (pooler.gpu().cloned().map(gpu::Device::new), Pooler::with_backend_blocking(Backend::Reference)?);
    writeln!(stdout(), "{:<8} {:<6} {:>8} {:>8} {:>6}", "map", "layout", "ms", "max ms", "ratio")?;
    for (name, map) in MAPS {
        for &layout in Layout::ALL {
            let last = layout == Layout::ChannelsLast;
            let place = |at: usize| match last {
                true => [at % CHANNELS, at / CHANNELS / SIDE, at / CHANNELS % SIDE],
                false => [at / SIDE / SIDE, at / SIDE % SIDE, at % SIDE],
            };
            let values: Vec<_> =
                (0..CHANNELS * SIDE * SIDE).map(|at| map(place(at).map(|at| at as f32))).collect();
            let view = TensorView::new(
                &values,
                if last { [1, SIDE, SIDE, CHANNELS] } else { [1, CHANNELS, SIDE, SIDE] },
            )?;
            let search = Peaks::new(3, 100).layout(layout);
            let is_right =
                pooler.peaks_blocking(&search, &view)? == reference.peaks_blocking(&search, &view)?;
            ensure!(is_right, "the peaks of {name} differ from the reference's");

            let data = [(Slot::Input, bytemuck::cast_slice(&values).to_vec())];
            let contest = |job: Job| {
                device.as_ref().map_or_else(|| cpu::contest(&job, &data), |it| it.contest(&job, &data))
            };
            let maximum =
                contest(Job::forward(&Pool::max(3).stride(1).padding(1).layout(layout), view.info())?)?;
            let both = Contest { copy: maximum.job, ..contest(Job::peaks(&search, view.info())?)? };
            let [ms, max_ms] = timing::time(&mut [both], time)?[0];
            writeln!(
                stdout(),
                "{name:<8} {:<6} {ms:>8.3} {max_ms:>8.3} {:>6.2}",
                layout_name(layout),
                ms / max_ms
            )?;
        }
    }
    Ok(())
}
