//! The CPU back end. These tests need no GPU, so they also run for other processors under emulation.

mod borders;
mod filters;
#[cfg(target_arch = "x86_64")]
mod instruction_sets;
mod norms;
mod progress;
#[path = "../support/mod.rs"]
#[allow(dead_code, reason = "the rest is for the GPU's tests")]
mod support;
mod wide;

use fastrand::Rng;
use support::draw::{self, shaped};
use support::harness::{Direction, Problem};
use wgpu_pooling::{
    Backend, Border, CpuPrepared, DType, Divisor, Error, Family, Indices, Job, Layout, Nan, Padding, Pool,
    Pooler, Reduce, Rounding, Slices, Slot, TensorInfo, TensorView, Window,
};

fn in_pool<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

#[test]
fn random_problems_agree_with_the_reference_on_poisoned_slices() {
    let directions = [Direction::Backward, Direction::BackwardSaved, Direction::Unpool];
    for number in support::depth::sample(0..4800 * draw::setting("POOLING_SCALE") as usize, 7) {
        let mut rng = Rng::with_seed(draw::setting("POOLING_SEED") << 40 | number as u64);
        let direction = directions.get(number / 4 % 12).copied().unwrap_or(Direction::Forward);
        draw::problem_of(&mut rng, DType::ALL, Family::ALL[number % 4], direction).check_on_cpu(&mut rng);
    }
}

#[test]
fn the_tuned_loops_are_right_below_at_and_above_every_vector_edge() {
    let windows: [(Window, Option<u32>); 6] = [
        (2.into(), None),
        (3.into(), Some(1)),
        (3.into(), Some(2)),
        ([7, 11].into(), Some(1)),
        ([4, 18].into(), None),
        (Window::Global, None),
    ];
    let mut kernels = std::collections::BTreeSet::new();
    let mut rng = Rng::with_seed(1);
    for (window, stride) in windows {
        for op in [Pool::min(window.clone()), Pool::avg(window.clone()), Pool::argmax(window.clone())] {
            let op = stride.into_iter().fold(op, |op, stride| op.stride(stride).padding(Padding::Same));
            for dtype in [DType::F32, DType::U8, DType::I8] {
                for edge in [1, 3, 15, 16, 17, 63, 64, 65, 81] {
                    let shapes = [
                        (Layout::ChannelsFirst, 2, 18 * edge.min(2) + edge),
                        (Layout::ChannelsLast, 3, 18 + edge),
                        (Layout::ChannelsLast, edge, 19),
                    ];
                    for (layout, channels, width) in shapes {
                        let input = TensorInfo::new(dtype, shaped(layout, channels, &[9, width]));
                        let op = if rng.u8(..4) == 0 { op.clone().clamp(-1.5, 100.0) } else { op.clone() };
                        kernels.insert(
                            Problem { views: rng.u8(..4) == 0, ..Problem::new(op.layout(layout), input) }
                                .check_on_cpu(&mut rng),
                        );
                    }
                }
            }
        }
    }
    for kernel in ["direct_max", "direct_sum", "rows_argmax", "separable_sum", "global_max", "global_argmax"]
    {
        assert!(kernels.contains(kernel), "{kernel} never ran");
    }
}

/// Large enough to be cut into segments and parts, and shared among threads.
fn large_problems() -> Vec<Problem> {
    let ops = [
        Pool::avg(3).stride(1).padding(1),
        Pool::argmax([2, 3]).stride(2),
        Pool::avg([13, 9]).stride([2, 1]).padding(4),
        Pool::avg(Window::Global),
        Pool::argmin(Window::Global),
        Pool::avg([9, 5]).stride(1).padding([4, 7]).border(Border::Reflect).nodata(0),
        Pool::median(3).stride([1, 2]),
        Pool::new(Reduce::L2, Window::adaptive([7, 300])),
    ];
    let shapes = [
        (Layout::ChannelsFirst, 1, [45, 4001]),
        (Layout::ChannelsLast, 3, [40, 1501]),
        (Layout::ChannelsLast, 72, [40, 61]),
    ];
    let mut problems = Vec::new();
    for (op, (layout, channels, sizes)) in ops.iter().flat_map(|op| shapes.map(|shape| (op, shape))) {
        let problem = Problem::new(
            op.clone().layout(layout),
            TensorInfo::new(DType::F32, shaped(layout, channels, &sizes)),
        );
        problems.extend(
            [Problem { direction: Direction::Backward, ..problem.clone() }, problem]
                .into_iter()
                .filter(Problem::is_valid),
        );
    }
    problems
}

#[test]
fn large_problems_are_right_and_give_the_same_bits_on_any_number_of_threads() {
    let pooler = Pooler::with_backend_blocking(Backend::Cpu).unwrap();
    for (seed, problem) in support::depth::sample((0..).zip(large_problems()), 5) {
        let mut rng = Rng::with_seed(seed);
        in_pool(3, || Problem { views: seed % 3 == 0, ..problem.clone() }.check_on_cpu(&mut rng));
        let instance = problem.instance(&mut rng);
        let [one, two, seven] = [1, 2, 7].map(|threads| in_pool(threads, || instance.run_on(&pooler)));
        assert!(one == two && two == seven, "{problem:?}");
    }
}

#[test]
fn small_terms_after_a_large_one_are_not_lost() {
    // Each is just under half a unit in the last place of 1, so a running sum would stay at 1.
    let mut data = vec![5.9e-8_f32; 1 << 20];
    data[0] = 1.0;
    let pooler = Pooler::with_backend_blocking(Backend::Cpu).unwrap();
    let sum = |window: Window| Pool::new(Reduce::Sum, window);
    let cases = [
        (sum(Window::Global), [1, 1, 1024, 1024], 1 << 20),
        (sum(Window::Global).layout(Layout::ChannelsLast), [1, 1024, 512, 2], 1 << 19),
        (sum([60_000, 1].into()), [1, 1, 65_536, 16], 60_000),
        (sum([1, 60_000].into()).stride(1), [1, 1, 16, 65_536], 60_000),
        (sum([900, 900].into()).stride(9), [1, 1, 1024, 1024], 810_000),
    ];
    for (op, shape, terms) in cases {
        let output = pooler.run_blocking(&op, TensorView::new(&data, shape).unwrap()).unwrap();
        let error = f64::from(output.values.as_slice::<f32>().unwrap()[0])
            / (1.0 + f64::from(terms - 1) * 5.9e-8)
            - 1.0;
        assert!(error.abs() < 1e-5, "{} is off by {error}", op.to_json());
    }
}

#[test]
fn a_window_that_is_nearly_all_padding_costs_only_its_real_taps() {
    let op = Pool::avg(2_000_000_001).stride(1).padding(1_000_000_000);
    Problem::new(op, TensorInfo::new(DType::I8, [1, 2, 9, 37])).check_on_cpu(&mut Rng::with_seed(2));
}

#[test]
fn a_prepared_job_allocates_nothing_when_it_runs() {
    for problem in large_problems() {
        let job = problem.lay_out(&mut Rng::with_seed(3)).0;
        let [input, gradient, mut output] = [Slot::Input, Slot::Gradient, Slot::Output]
            .map(|slot| vec![0_u8; job.buffer_size(slot).unwrap_or(0) as usize]);
        let mut indices = job.buffer_size(Slot::Indices).map(|size| vec![0; size as usize / 4]);
        // The counter sees one thread, which takes part in the work and does all the sharing out.
        let counted = in_pool(2, || {
            let mut prepared = CpuPrepared::new(&job).unwrap();
            let mut run = || {
                let slices = indices
                    .as_deref_mut()
                    .into_iter()
                    .fold(Slices::new().input(&input).output(&mut output), Slices::indices_out);
                prepared.run(if gradient.is_empty() { slices } else { slices.gradient(&gradient) }).unwrap();
            };
            (0..3).map(|_| allocation_counter::measure(&mut run).count_total).min()
        });
        assert_eq!(counted, Some(0), "{problem:?}");
    }
}

#[test]
fn no_output_gives_indices_only_and_bad_slices_are_refused() {
    let mut prepared =
        CpuPrepared::new(&Job::forward(&Pool::argmax(2), &TensorInfo::new(DType::F32, [1, 1, 4])).unwrap())
            .unwrap();
    let (input, mut indices) = ([1.0_f32, 5.0, 3.0, 2.0], [9; 2]);
    prepared.run(Slices::new().input(&input).indices_out(&mut indices)).unwrap();
    assert_eq!(indices, [1, 2]);

    let mut refused = |slices: Slices<'_>, wanted: Slot, text: &str| {
        let error = prepared.run(slices).unwrap_err();
        assert!(
            matches!(&error, Error::Binding { slot, reason, .. } if *slot == wanted && reason.contains(text)),
            "{error}"
        );
    };
    refused(Slices::new().input(&input), Slot::Indices, "needs a slice");
    refused(Slices::new().input(&input).indices(&[0, 0]), Slot::Indices, "needs 8 bytes, and has 0");
    refused(Slices::new().input(&input[..3]), Slot::Input, "needs 16 bytes, and has 12");
    refused(Slices::new().input(&[0_i16; 8]), Slot::Input, "it is i16, but the job's is f32");
    refused(Slices::new().input(&input).gradient(&input), Slot::Gradient, "no use");
}

/// Wide and tall enough for several tiles, and shared among threads.
#[test]
fn medians_and_modes_are_right_by_every_method_across_tiles() {
    let windows: [(Window, u32, Option<Border>); 6] = [
        (3.into(), 1, Some(Border::Edge)),
        (5.into(), 1, None),
        (2.into(), 2, None),
        ([4, 2].into(), 2, Some(Border::Constant(1.into()))),
        ([12, 11].into(), 1, Some(Border::Reflect)),
        ([33, 32].into(), 32, None),
    ];
    let (mut kernels, mut rng) = (std::collections::BTreeSet::new(), Rng::with_seed(5));
    for (window, stride, border) in windows {
        for (dtype, width) in [(DType::I8, 900), (DType::U16, 300), (DType::F32, 200), (DType::I64, 90)] {
            for reduce in [Reduce::Median, Reduce::Mode] {
                let op = Pool::new(reduce, window.clone()).stride(stride).padding(Padding::Same);
                let op = border.into_iter().fold(if rng.bool() { op.nodata(0) } else { op }, Pool::border);
                let (layout, channels) =
                    if rng.bool() { (Layout::ChannelsLast, 2) } else { (Layout::ChannelsFirst, 1) };
                let input = TensorInfo::new(dtype, shaped(layout, channels, &[70, width / channels]));
                let problem = Problem { views: rng.u8(..4) == 0, ..Problem::new(op.layout(layout), input) };
                if problem.is_valid() {
                    kernels.insert(in_pool(3, || problem.check_on_cpu(&mut rng)));
                }
            }
        }
    }
    assert_eq!(kernels.len(), 8, "{kernels:?}");
}

/// Each traversal that takes only some jobs, on both sides of the sizes at which it changes its form.
#[test]
fn halving_small_planes_and_going_back_are_right_by_every_method() {
    let (mut kernels, mut rng) = (std::collections::BTreeSet::new(), Rng::with_seed(6));
    let mut check = |op: &Pool, dtype, shape: Vec<usize>, direction| {
        let problem = Problem {
            direction,
            views: rng.u8(..6) == 0,
            ..Problem::new(op.clone(), TensorInfo::new(dtype, shape))
        };
        if problem.is_valid() {
            kernels.extend(in_pool(3, || problem.check_on_cpu(&mut rng)).split('+').map(String::from));
        }
    };
    for (window, sizes) in [
        (&[2][..], &[9001][..]),
        (&[2, 2], &[5, 32]),
        (&[2, 2], &[71, 131]),
        (&[2, 1, 2], &[4, 3, 200]),
        (&[2, 2, 2], &[5, 6, 129]),
    ] {
        for (dtype, channels) in [1, 2, 3, 4, 5, 8]
            .map(|count| (DType::U8, count))
            .into_iter()
            .chain([DType::I8, DType::U16, DType::I16, DType::F32].map(|dtype| (dtype, 1)))
        {
            for op in [Pool::avg(window), Pool::min(window), Pool::avg(window).nodata(0)]
                .into_iter()
                .take(2 + usize::from(channels == 1))
            {
                check(
                    &op.layout(Layout::ChannelsLast),
                    dtype,
                    shaped(Layout::ChannelsLast, channels, sizes),
                    Direction::Forward,
                );
            }
        }
    }
    let same = |op: Pool| op.stride(1).padding(Padding::Same);
    let ops = [
        Pool::avg(Window::Global),
        Pool::avg(2).rounding(Rounding::Ceil),
        same(Pool::avg(3)),
        Pool::avg(3).stride(2).padding(1),
        Pool::avg(2).stride(3).dilation(2).padding(7),
        same(Pool::argmax(3)).dilation(2),
        Pool::max(3).stride(2).padding(1).indices(Indices::Tensor),
        same(Pool::new(Reduce::Lp(1.5), 3)),
        same(Pool::new(Reduce::Lp(9.0), 2)),
        same(Pool::new(Reduce::Rms, 9)).nan(Nan::Ignore),
    ];
    let shapes: [(Layout, &[usize]); 7] = [
        (Layout::ChannelsFirst, &[3, 23, 3]),
        (Layout::ChannelsFirst, &[7, 301, 2, 3]),
        (Layout::ChannelsFirst, &[1, 17, 3, 5, 7]),
        (Layout::ChannelsFirst, &[2, 2, 90, 1]),
        (Layout::ChannelsLast, &[35, 5, 4, 3]),
        (Layout::ChannelsFirst, &[1, 1, 20_011]),
        (Layout::ChannelsLast, &[1, 130, 70, 5]),
    ];
    for (op, (layout, shape)) in ops.iter().flat_map(|op| shapes.map(|shape| (op, shape))) {
        for dtype in [DType::U8, DType::F16, DType::F32, DType::F64] {
            for direction in [Direction::Forward, Direction::Backward, Direction::Unpool] {
                check(&op.clone().layout(layout), dtype, shape.to_vec(), direction);
            }
        }
    }
    for kernel in [
        "halving_sum",
        "halving_max",
        "halving_tallied_sum",
        "grouped_direct_argmax",
        "grouped_scatter_unpool",
        "gather_gradient",
        "weights",
        "slopes",
        "norms",
        "rows_long_sum",
    ] {
        assert!(kernels.contains(kernel), "{kernel} never ran, in {kernels:?}");
    }
}

#[test]
fn a_mean_of_bytes_is_exact_for_every_sum_and_divisor_that_16_bits_take() {
    let pooler = Pooler::with_backend_blocking(Backend::Cpu).unwrap();
    for taps in support::depth::sample((1..=257_usize).rev(), 11).chain([9, 25, 256]) {
        // Each column adds up to its own number.
        let sums = 255 * taps + 1;
        let bytes: Vec<_> = (0..taps * sums).map(|at| ((at % sums + at / sums) / taps) as u8).collect();
        for divisor in [taps, 1, 255] {
            let op = Pool::avg([taps as u32, 1]).divisor(Divisor::Fixed(divisor as u32));
            let means = pooler
                .run_blocking(&op, TensorView::new(&bytes, [1, 1, taps, sums]).unwrap())
                .unwrap()
                .values;
            let want = (0..sums).map(|sum| ((sum + divisor / 2) / divisor).min(255) as u8);
            assert!(means.as_bytes().iter().copied().eq(want), "{taps} taps over {divisor}");
        }
    }
}

#[test]
fn a_single_column_keeps_its_border() {
    let op = Pool::max([2, 1]).padding([[0, 0], [1, 0]]).border(Border::Constant(7.into()));
    let input = TensorView::new(&[1_u8, 2, 4, 3], [1, 1, 4, 1]).unwrap();
    let pooler = Pooler::with_backend_blocking(Backend::Cpu).unwrap();
    assert_eq!(pooler.run_blocking(&op, input).unwrap().values.as_slice::<u8>().unwrap(), [7, 2, 7, 4]);
}
