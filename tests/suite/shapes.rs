//! The shapes at which a kernel changes its form, which random problems meet too rarely.

use fastrand::Rng;
use wgpu_pooling::{
    DType, DeviceClass, Family, Job, Layout, Nan, Padding, Pool, Program, Reduce, Target, TensorInfo, Window,
};

use crate::support::draw::shaped;
use crate::support::harness::Problem;
use crate::support::{depth, forced};

/// Makes an operation from its window.
type Op<W> = fn(W) -> Pool;

/// Checks `op` with a GPU's tuning, in a kernel whose name begins with `kernel`.
#[track_caller]
fn check(family: Family, kernel: &str, op: Pool, input: TensorInfo, rng: &mut Rng) {
    let (gpu, problem) = (forced(DeviceClass::Hardware, family), Problem::new(op, input));
    let program = problem.plan(gpu.target(), rng).unwrap();
    let first = program.dispatches()[0].name();
    assert!(first.starts_with(kernel), "{first} is planned for {problem:?}");
    problem.check(&gpu, rng);
}

/// Every stride is a multiple of 16 elements, but for the innermost one and that of axis `odd`.
fn with_one_odd_stride(dtype: DType, shape: Vec<usize>, odd: usize) -> TensorInfo {
    let mut strides = vec![1_u64; shape.len()];
    for axis in (0..shape.len() - 1).rev() {
        strides[axis] =
            (strides[axis + 1] * shape[axis + 1] as u64).next_multiple_of(16) + u64::from(axis == odd);
    }
    TensorInfo::new(dtype, shape).with_strides(strides)
}

#[test]
fn any_one_stride_can_leave_loads_unaligned() {
    let mut rng = Rng::with_seed(1);
    for &family in Family::ALL {
        let window = if family == Family::Tiled { [1, 2, 2] } else { [1, 2, 8] };
        for (&layout, dtype) in Layout::ALL.iter().zip([DType::F16, DType::U8]) {
            for odd in 0..4 {
                let op = Pool::max(window).layout(layout);
                let input = with_one_odd_stride(dtype, shaped(layout, 4, &[2, 4, 32]), odd);
                Problem::new(op, input).check(&forced(DeviceClass::Hardware, family), &mut rng);
            }
        }
    }
}

#[test]
fn signals_of_any_length_begin_at_any_place_in_a_word() {
    let mut rng = Rng::with_seed(2);
    for &class in DeviceClass::ALL {
        for dtype in [DType::F32, DType::F16, DType::U8] {
            for length in depth::sample(5..=40, 7) {
                let input = TensorInfo::new(dtype, [2, 4, length]);
                Problem::new(Pool::max(2).padding(1), input).check(&forced(class, Family::Tiled), &mut rng);
            }
        }
    }
}

#[test]
fn wide_tiles_are_right_for_every_window_that_they_take() {
    let mut rng = Rng::with_seed(3);
    let kinds = [
        (Reduce::Max, DType::F32, Layout::ChannelsFirst, 2),
        (Reduce::Avg, DType::F32, Layout::ChannelsLast, 8),
        (Reduce::Min, DType::U8, Layout::ChannelsFirst, 2),
        (Reduce::Avg, DType::U8, Layout::ChannelsLast, 3),
    ];
    let problems = (6..=13).flat_map(|taps| kinds.map(|kind| (taps, kind)));
    for (taps, (reduce, dtype, layout, channels)) in depth::sample(problems, 5) {
        let op = Pool::new(reduce, taps).stride(1).padding(Padding::Same).layout(layout);
        let input = TensorInfo::new(dtype, shaped(layout, channels, &[90, 20 + taps as usize % 2]));
        check(Family::Tiled, "tiled", op, input, &mut rng);
    }
}

/// A staged thread takes taps in fours, and from 128 taps it adds up whole runs first.
#[test]
fn staged_rows_are_right_for_every_remainder_of_taps_and_every_count_of_lanes() {
    let mut rng = Rng::with_seed(4);
    let kinds: [(Op<u32>, DType); 5] = [
        (|taps| Pool::max(taps), DType::U8),
        (|taps| Pool::avg(taps), DType::F32),
        (|taps| Pool::argmin(taps), DType::F16),
        (|taps| Pool::avg(taps).nan(Nan::Ignore), DType::F32),
        (|taps| Pool::avg(taps), DType::I16),
    ];
    let problems = (1..=4).flat_map(|channels| kinds.map(|kind| (channels, kind)));
    for (channels, (op, dtype)) in depth::sample(problems, 7) {
        for taps in (21..=24).chain(128..=131) {
            for width in [taps as usize + 3, 1501] {
                let op = op(taps).stride(1).padding(Padding::Same).layout(Layout::ChannelsLast);
                let input = TensorInfo::new(dtype, [2, width, channels]);
                // Wider pixels leave too little workgroup memory for the longest windows.
                let kernel = if channels == 1 || taps < 128 { "staged" } else { "" };
                check(Family::Separable, kernel, op, input, &mut rng);
            }
        }
    }
}

#[test]
fn a_whole_row_of_many_channels_is_right_beside_an_axis_that_grows() {
    let mut rng = Rng::with_seed(6);
    for (op, rows) in [(Pool::avg(Window::adaptive([2, 1])), 1), (Pool::max(Window::adaptive([14, 1])), 7)] {
        let input = TensorInfo::new(DType::F32, [1, rows, 200, 8]);
        check(Family::Reduce, "reduce", op.layout(Layout::ChannelsLast), input, &mut rng);
    }
}

#[test]
fn extreme_windows_are_planned_within_the_default_limits() {
    let plan = |job: wgpu_pooling::Result<Job>| Program::new(&job.unwrap(), &Target::default()).unwrap();
    let deep = Pool::max([1_000_000_000, 2, 2]).padding([500_000_000, 0, 0]);
    assert!(
        !plan(Job::forward(&deep, &TensorInfo::new(DType::F32, [1, 1, 4, 4, 4]))).dispatches().is_empty()
    );

    // This can't be cut within a channel, and two steps would need too much scratch.
    let [input, gradient] = [7000, 3001].map(|width| TensorInfo::new(DType::F16, [1, 1, 7000, width]));
    assert!(plan(Job::backward(&Pool::max([1, 4000]).stride(1), &input, &gradient)).scratch_size() < 1 << 28);

    let signal = TensorInfo::new(DType::F32, [1, 1, 1_000_000]);
    assert_eq!(plan(Job::forward(&Pool::max(50_000).stride(1), &signal)).dispatches().len(), 2);
}

#[test]
fn long_extremes_are_right_in_two_steps() {
    let mut rng = Rng::with_seed(5);
    let kinds: [(Op<[u32; 2]>, DType); 4] = [
        (Pool::max, DType::F32),
        (Pool::min, DType::U8),
        (Pool::max, DType::F16),
        (Pool::argmin, DType::I16),
    ];
    // The wider paddings leave windows of the first step empty, and the widest those of the whole too.
    let sides = [(769, [0, 0]), (800, [400, 399]), (783, [782, 3]), (784, [0, 783]), (801, [805, 100])];
    let problems = sides.into_iter().flat_map(|side| kinds.map(|kind| (side, kind)));
    for ((taps, padding), (op, dtype)) in depth::sample(problems, 7) {
        for along in 0..2 {
            let (mut window, mut paddings, mut sizes) = ([1; 2], vec![[0; 2]; 2], [3; 2]);
            (window[along], paddings[along], sizes[along]) = (taps, padding, 1200);
            let op =
                op(window).stride(1).padding(Padding::Explicit(paddings.into())).layout(Layout::ChannelsLast);
            let problem = Problem::new(op, TensorInfo::new(dtype, shaped(Layout::ChannelsLast, 5, &sizes)));
            // A real GPU's teams share a core that is this short.
            let families = problem.check(&forced(DeviceClass::Software, Family::Separable), &mut rng);
            assert_eq!(families, [Family::Separable; 2], "{problem:?}");
        }
    }
}
