//! Runs one workload in Burn, and prints the median milliseconds of its fastest way.
//!
//! The arguments are the workload as JSON, `nchw` or `nhwc`, and the input and output files, which
//! hold bare `f32`s in that layout.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use burn::tensor::module::{adaptive_avg_pool2d, avg_pool2d, max_pool2d, max_pool2d_with_indices};
use burn::tensor::ops::{AvgPoolOptions, MaxPoolOptions};
use burn::tensor::{Device, DeviceKind, Tensor, TensorData};
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Workload {
    op: String,
    shape: Vec<usize>,
    window: [usize; 2],
    stride: [usize; 2],
    pad: [usize; 2],
    output: [usize; 2],
}

type Way = Box<dyn Fn(Tensor<4>) -> Tensor<4>>;

fn ways(work: &Workload, sizes: [usize; 2]) -> Result<Vec<Way>> {
    let Workload { window, stride, pad, output, .. } = *work;
    let max = move || MaxPoolOptions::new(window).with_stride(stride).with_padding(pad);
    let avg = move || AvgPoolOptions::new(window).with_stride(stride).with_padding(pad);
    Ok(match work.op.as_str() {
        "max" => vec![Box::new(move |x| max_pool2d(x, max()))],
        "argmax" => vec![Box::new(move |x| max_pool2d_with_indices(x, max()).0)],
        "avg" => vec![Box::new(move |x| avg_pool2d(x, avg().with_count_include_pad(true)))],
        "adaptive_avg" => vec![Box::new(move |x| adaptive_avg_pool2d(x, output))],
        "global_avg" => {
            vec![Box::new(|x| adaptive_avg_pool2d(x, [1, 1])), Box::new(|x| x.mean_dims(&[2, 3]))]
        }
        "global_max" => {
            vec![Box::new(move |x| max_pool2d(x, MaxPoolOptions::new(sizes))), Box::new(|x| x.max_dim(3))]
        }
        other => bail!("there is no op {other}"),
    })
}

fn main() -> Result<()> {
    let [_, work, layout, input, output] = &std::env::args().collect::<Vec<_>>()[..] else {
        bail!("usage: burn-peer WORKLOAD LAYOUT INPUT OUTPUT");
    };
    let work: Workload = serde_json::from_str(work)?;
    let [n, c, h, w] = match work.shape[..] {
        [n, c, w] => [n, c, 1, w],
        [n, c, h, w] => [n, c, h, w],
        _ => bail!("Burn pools in 1D and 2D"),
    };
    let device = Device::wgpu(DeviceKind::DefaultDevice);
    let values: Vec<f32> = bytemuck::pod_collect_to_vec(&std::fs::read(input)?);
    let input = match layout.as_str() {
        "nchw" => Tensor::<4>::from_data(TensorData::new(values, [n, c, h, w]), &device),
        _ => Tensor::<4>::from_data(TensorData::new(values, [n, h, w, c]), &device).permute([0, 3, 1, 2]),
    };

    let mut results = Vec::new();
    for way in ways(&work, [h, w])? {
        // The first run compiles and tunes.
        let pooled = way(input.clone());
        device.sync()?;
        let mut times = Vec::new();
        while times.len() < 3 || times.iter().sum::<Duration>() < Duration::from_millis(300) {
            let start = Instant::now();
            let _kept = way(input.clone());
            device.sync()?;
            times.push(start.elapsed());
        }
        times.sort_unstable();
        results.push((times[times.len() / 2], pooled));
    }
    let (time, pooled) = results.into_iter().min_by_key(|(time, _)| *time).context("there is no way")?;
    let pooled = if layout == "nchw" { pooled } else { pooled.permute([0, 2, 3, 1]) };
    std::fs::write(output, pooled.into_data().as_bytes())?;
    println!("{}", time.as_secs_f64() * 1e3);
    Ok(())
}
