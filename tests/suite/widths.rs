//! Jobs that are too small to fill a device, and threads that share their work.

use fastrand::Rng;
use wgpu_pooling::{
    DType, DeviceClass, Dispatch, Family, Job, Layout, Nan, Padding, Peaks, Pool, Program, Reduce, Target,
    TensorInfo, Window,
};

use crate::support::draw::{self, setting, shaped};
use crate::support::harness::{Direction, Problem};
use crate::support::{depth, forced, gpu};

fn dispatches(job: wgpu_pooling::Result<Job>) -> Vec<Dispatch> {
    let target =
        Target::default().with_max_storage_buffer_binding_size(1 << 30).with_max_buffer_size(1 << 30);
    Program::new(&job.unwrap(), &target).unwrap().dispatches().to_vec()
}

fn same(reduce: Reduce, taps: u32) -> Pool {
    Pool::new(reduce, taps).stride(1).padding(Padding::Same)
}

#[test]
fn random_problems_are_right_on_a_device_of_any_width() {
    for number in depth::sample(0..300 * setting("POOLING_SCALE"), 13) {
        let mut rng = Rng::with_seed(setting("POOLING_SEED") << 40 | 29 << 20 | number);
        let problem = draw::problem(&mut rng, Family::ALL[number as usize % 4], Direction::Forward);
        let target = Target::default().with_width([100, 2000, 1 << 17][number as usize % 3]);
        problem.check(&gpu().with_target(target), &mut rng);
    }
}

#[test]
fn one_item_is_spread_over_a_laptops_cores_in_two_dispatches() {
    let items: [(Pool, DType, usize, &[usize]); 7] = [
        (same(Reduce::Max, 5), DType::F32, 256, &[20, 20]),
        (Pool::avg(Window::Global), DType::F32, 96, &[56, 56]),
        (Pool::avg(Window::Global), DType::F32, 2048, &[7, 7]),
        (Pool::avg(Window::Global), DType::U8, 3, &[1080, 1920]),
        (same(Reduce::Max, 7), DType::U8, 1, &[512, 512]),
        (same(Reduce::Max, 13), DType::U8, 3, &[1080, 1920]),
        (same(Reduce::Avg, 4001), DType::F32, 1, &[160_000]),
    ];
    for ((op, dtype, channels, sizes), &layout) in
        items.iter().flat_map(|item| Layout::ALL.iter().map(move |it| (item, it)))
    {
        let mut shape = shaped(layout, *channels, sizes);
        shape[0] = 1;
        let all = dispatches(Job::forward(&op.clone().layout(layout), &TensorInfo::new(*dtype, shape)));
        assert!(
            all[0].workgroups()[0] >= 24 && all.len() <= 2,
            "{op:?} {layout}: {:?}",
            all.iter().map(|it| (it.name(), it.workgroups())).collect::<Vec<_>>()
        );
    }
}

#[test]
fn a_large_job_keeps_its_one_long_walk_and_is_charged_for_what_it_loads() {
    let all =
        dispatches(Job::forward(&same(Reduce::Max, 13), &TensorInfo::new(DType::F32, [4, 1, 2160, 3840])));
    assert_eq!(Vec::from_iter(all.iter().map(Dispatch::family)), [Family::Tiled]);
    assert!(all[0].cost() < 0.2 && all[0].workgroups()[0] < 1000);
}

#[test]
fn the_peaks_of_one_heat_map_take_four_dispatches() {
    for (window, shape) in [(3, [1, 80, 128, 128]), (5, [1, 1, 1080, 1920])] {
        assert_eq!(
            dispatches(Job::peaks(&Peaks::new(window, 100), &TensorInfo::new(DType::F32, shape))).len(),
            4
        );
    }
}

#[test]
fn teams_are_right_across_channels_and_in_parts() {
    let mut rng = Rng::with_seed(1);
    let ops = [Pool::avg(Window::Global), Pool::argmax(Window::Global), Pool::max(Window::adaptive([2, 3]))];
    let inputs = [
        (DType::F32, 24, [7, 7]),
        (DType::U8, 9, [40, 57]),
        (DType::F16, 5, [14, 13]),
        (DType::I16, 8, [90, 70]),
    ];
    for (op, (dtype, channels, sizes)) in
        depth::sample(ops.iter().flat_map(|op| inputs.map(|input| (op, input))), 5)
    {
        let input = TensorInfo::new(dtype, shaped(Layout::ChannelsLast, channels, &sizes));
        let (gpu, problem) = (
            gpu().with_target(Target::default()),
            Problem::new(op.clone().layout(Layout::ChannelsLast), input),
        );
        assert_eq!(problem.check(&gpu, &mut rng)[0], Family::Reduce);
    }
}

#[test]
fn a_shared_core_is_right_along_each_axis() {
    let mut rng = Rng::with_seed(2);
    type Op = fn([u32; 2]) -> Pool;
    let kinds: [(Op, DType); 5] = [
        (Pool::avg, DType::F32),
        (Pool::max, DType::U8),
        (Pool::argmin, DType::F16),
        (|taps| Pool::avg(taps).nan(Nan::Ignore), DType::F32),
        (|taps| Pool::new(Reduce::Sum, taps), DType::I16),
    ];
    // The taps, the stride, the dilation, the padding, the length and the channels.
    let sides = [
        (128, 1, 1, [0, 0], 300, 5),
        (131, 1, 1, [140, 65], 201, 8),
        (520, 1, 1, [260, 259], 1100, 5),
        (300, 2, 1, [3, 150], 700, 6),
        (150, 1, 3, [200, 0], 900, 5),
        (4001, 1, 1, [2000, 2000], 4500, 1),
    ];
    let problems = sides.into_iter().flat_map(|side| kinds.map(|kind| (side, kind)));
    for (number, ((taps, stride, dilation, padding, length, channels), (op, dtype))) in
        depth::sample(problems.enumerate(), 7)
    {
        let on_axis = |value: u32| if number % 2 == 0 { [value, 1] } else { [1, value] };
        let paddings = on_axis(0).map(|other| if other == 0 { padding } else { [0; 2] });
        let op = op(on_axis(taps)).stride(on_axis(stride)).dilation(on_axis(dilation));
        let op = op.padding(Padding::Explicit(paddings.to_vec().into())).layout(Layout::ChannelsLast);
        let sizes = on_axis(length).map(|size| size.max(2) as usize);
        let problem =
            Problem::new(op, TensorInfo::new(dtype, shaped(Layout::ChannelsLast, channels, &sizes)));
        let gpu = forced(DeviceClass::Hardware, Family::Separable);
        let first = problem.plan(gpu.target(), &rng).unwrap().dispatches()[0].name();
        assert!(
            first.contains("team") || (taps > 1000 && first.contains("max") || first.contains("min")),
            "{first} is planned for {problem:?}"
        );
        problem.check(&gpu, &mut rng);
    }
}

#[test]
fn gradients_are_right_in_bands() {
    let mut rng = Rng::with_seed(3);
    let problems = [
        (13, Layout::ChannelsLast, DType::F32, 36, [19, 21]),
        (3, Layout::ChannelsLast, DType::F16, 272, [9, 11]),
        (9, Layout::ChannelsFirst, DType::F32, 1, [30, 610]),
    ];
    for (taps, layout, dtype, channels, sizes) in problems {
        let op = Pool::argmax(taps).stride(1).padding(taps / 2).layout(layout);
        let input = TensorInfo::new(dtype, shaped(layout, channels, &sizes));
        let (gpu, problem) = (
            gpu().with_target(Target::default()),
            Problem { direction: Direction::BackwardSaved, ..Problem::new(op, input) },
        );
        assert!(
            problem.plan(gpu.target(), &rng).unwrap().dispatches()[0].wgsl().contains("BANDED = true"),
            "{problem:?}"
        );
        problem.check(&gpu, &mut rng);
    }
}
