//! The kernels in which neighbouring medians share their work.

use fastrand::Rng;
use serde_json::json;
use wgpu_pooling::{DType, DeviceClass, Family, Layout, Pool, TensorInfo};

use crate::support::draw::{self, setting, shaped};
use crate::support::harness::Problem;
use crate::support::{data, depth, gpu};

/// A median of this window, with any of the options that leave taps out or put them in.
fn problem(rng: &mut Rng, window: &[u32], most_stride: u32) -> Problem {
    let (dtype, layout) = (*rng.choice(&data::gpu_types()).unwrap(), *rng.choice(Layout::ALL).unwrap());
    let stride: Vec<_> =
        window.iter().map(|_| if rng.bool() { 1 } else { rng.u32(1..=most_stride) }).collect();
    let mut op = json!({"reduce": "median", "window": window, "stride": stride, "layout": layout.name()});
    if rng.u8(0..4) > 0 {
        op["padding"] = window.iter().map(|&taps| json!([rng.u32(0..=taps), taps / 2])).collect();
    }
    match rng.u8(0..8) {
        0 => op["nodata"] = 0.into(),
        1 => op["nan"] = "ignore".into(),
        2 | 3 => {
            op["border"] = json!(["edge", "reflect", "symmetric", {"constant": 1}])[rng.usize(..4)].clone()
        }
        _ => {}
    }
    let spare = [300, 40, 7][window.len() - 1];
    let sizes: Vec<_> = window.iter().map(|&taps| taps as usize + rng.usize(..spare)).collect();
    let mut input =
        TensorInfo::new(dtype, shaped(layout, *rng.choice(&[1, 1, 2, 3, 3, 4, 5]).unwrap(), &sizes));
    if rng.u8(0..6) == 0 {
        input = input.clone().with_weights(&draw::weights(rng, input.shape())).unwrap();
    }
    Problem { views: rng.u8(0..4) == 0, ..Problem::new(Pool::from_json(&op.to_string()).unwrap(), input) }
}

/// Gives how many of the problems' shaders have this `text`, and how many problems there were.
fn sweep(family: Family, windows: &[&[u32]], most_stride: u32, text: &str) -> (usize, usize) {
    let (count, mut planned) = (windows.len() * 12 * setting("POOLING_SCALE") as usize, 0);
    for number in 0..count {
        let mut rng = Rng::with_seed(setting("POOLING_SEED") << 40 | number as u64);
        let problem = problem(&mut rng, windows[number % windows.len()], most_stride);
        let class = *rng.choice(DeviceClass::ALL).unwrap();
        let gpu = gpu().with_target(draw::target(&mut rng, class).with_family(family));
        planned += usize::from(
            problem.plan(gpu.target(), &rng).unwrap().dispatches().last().unwrap().wgsl().contains(text),
        );
        if depth::takes(number, 7) {
            problem.check(&gpu, &mut rng);
        }
    }
    (planned, count)
}

#[test]
fn windows_that_share_sorted_columns_are_right() {
    let windows: [&[u32]; 9] = [&[3, 3], &[3, 3], &[5, 5], &[2, 2], &[3], &[5], &[4, 1], &[2, 5], &[1, 3, 3]];
    let (planned, count) = sweep(Family::Tiled, &windows, 1, "fn sorted_pair");
    assert!(planned * 4 > count * 3, "only {planned} of {count} problems share columns");
}

#[test]
fn medians_from_bit_slices_are_right_for_every_shape_of_patch() {
    let windows: [&[u32]; 12] = [
        &[5, 5],
        &[7, 7],
        &[4, 8],
        &[9, 9],
        &[13, 16],
        &[31, 31],
        &[32, 32],
        &[35, 1],
        &[2, 40],
        &[33],
        &[101],
        &[3, 5, 4],
    ];
    let (planned, count) = sweep(Family::Separable, &windows, 3, "fn sliced_patch");
    assert!(planned * 10 > count * 9, "only {planned} of {count} problems are sliced");
}

#[test]
fn the_medians_of_an_rgb_picture_are_stored_as_whole_words() {
    for op in [3, 5, 7, 31]
        .map(|taps| Pool::median(taps).stride(1).padding(taps / 2))
        .into_iter()
        .chain([Pool::median(3)])
    {
        let job = wgpu_pooling::Job::forward(
            &op.layout(Layout::ChannelsLast),
            &TensorInfo::new(DType::U8, [1, 1080, 1920, 3]),
        );
        let program = wgpu_pooling::Program::new(&job.unwrap(), &wgpu_pooling::Target::default()).unwrap();
        assert!(!program.dispatches()[0].wgsl().contains("atomic"), "{}", program.dispatches()[0].name());
    }
}
