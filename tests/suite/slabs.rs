//! Jobs that are cut up: into regions, into slabs of host data, and into bindings of device buffers.

use std::ops::Range;

use fastrand::Rng;
use wgpu_pooling::{
    Border, DType, DeviceClass, Error, Family, Indices, Job, Layout, Nan, Output, Pool, Pooler, Reduce,
    Store, Target, TensorInfo, TensorView, Window,
};

use crate::support::chunks::Chunks;
use crate::support::draw::{self, setting};
use crate::support::harness::{Direction, Problem};
use crate::support::{depth, gpu, poolers};

const DIRECTIONS: [Direction; 6] = [
    Direction::Forward,
    Direction::Backward,
    Direction::Forward,
    Direction::BackwardSaved,
    Direction::Forward,
    Direction::Unpool,
];

/// Problems whose larger tensor has at least this many bytes, and that size.
fn problems(seed: u64, count: u64, least: u64, directions: &[Direction]) -> Vec<(Problem, u64, Rng)> {
    problems_from(seed, count, least, |number, rng, family| {
        draw::problem(rng, family, directions[number % directions.len()])
    })
}

/// Forward problems of which only those that [`uses_gpu`] need suit one. Some are along named axes.
fn problems_of_any_type(seed: u64, count: u64, least: u64) -> Vec<(Problem, u64, Rng)> {
    problems_from(seed, count, least, |number, rng, family| match uses_gpu(number) {
        true => draw::problem(rng, family, Direction::Forward),
        false if number % 3 == 1 => draw::axes_problem(rng, DType::ALL, 6, Direction::Forward),
        false => draw::problem_of(rng, DType::ALL, family, Direction::Forward),
    })
}

fn problems_from(
    seed: u64,
    count: u64,
    least: u64,
    one: impl Fn(usize, &mut Rng, Family) -> Problem,
) -> Vec<(Problem, u64, Rng)> {
    let draw = |number: u64| {
        let mut rng = Rng::with_seed(setting("POOLING_SEED") << 40 | seed << 32 | number);
        loop {
            let family = *rng.choice(Family::ALL).unwrap();
            let problem = one(number as usize, &mut rng, family);
            let size = problem
                .input
                .buffer_size()
                .max(Job::forward(&problem.op, &problem.input).unwrap().output().buffer_size());
            if size >= least {
                return (problem, size, rng);
            }
        }
    };
    (0..count * setting("POOLING_SCALE")).map(draw).collect()
}

/// Looping kernels are few and quick to compile, so most problems use them.
fn target(rng: &mut Rng) -> Target {
    let class = *rng.choice(DeviceClass::ALL).unwrap();
    let target = draw::target(rng, class);
    if rng.u8(0..4) > 0 { target.with_family(Family::General) } else { target }
}

/// Each problem compiles kernels of its own, so most are left to the other back ends.
fn uses_gpu(number: usize) -> bool {
    number.is_multiple_of(16) && depth::takes(number / 16, 7)
}

#[test]
fn regions_add_up_to_the_whole_on_every_back_end() {
    for (number, (problem, _, mut rng)) in problems_of_any_type(1, 600, 0).into_iter().enumerate() {
        let instance = problem.instance(&mut rng);
        let mut regions = vec![vec![]];
        for &size in instance.job.output().shape() {
            let cut = rng.usize(..size);
            let ranges = [0..cut, cut..size].into_iter().filter(|range| !range.is_empty());
            regions = ranges
                .flat_map(|range| regions.iter().map(move |outer| [outer, &[range.clone()][..]].concat()))
                .collect();
        }
        let on_gpu = Pooler::from(gpu().with_target(target(&mut rng)));
        for pooler in poolers()[1..].iter().chain(uses_gpu(number).then_some(&on_gpu)) {
            let mut chunks = Chunks::new(&instance.job, instance.input());
            for ranges in &regions {
                let region = instance.job.region(ranges).unwrap();
                let output =
                    pooler.run_region_blocking(&region, instance.input().crop(region.input()).unwrap());
                chunks.write(region.output(), output.unwrap()).unwrap();
            }
            chunks.check(&instance, pooler);
        }
    }
}

#[test]
fn a_region_needs_its_windows_and_no_more() {
    let op = Pool::max([3, 5]).stride([2, 1]).dilation([1, 2]).padding([1, 0]);
    let job = Job::forward(&op, &TensorInfo::new(DType::F32, [2, 3, 40, 50])).unwrap();
    let region = job.region(&[1..2, 0..2, 0..4, 10..12]).unwrap();
    assert_eq!(region.input(), [1..2, 0..2, 0..8, 10..20]);
    assert_eq!(region.job().output().shape(), [1, 2, 4, 2]);

    let wrong = [0.0_f32; 4];
    let error = poolers()[1]
        .run_region_blocking(&region, TensorView::new(&wrong, [1, 1, 2, 2]).unwrap())
        .unwrap_err();
    assert!(error.to_string().contains("[1, 2, 8, 10]"), "{error}");
    for ranges in [&[0..1, 0..1, 0..21, 0..1][..], &[0..1, 0..1, 3..3, 0..1], &[0..1, 0..1]] {
        assert!(job.region(ranges).unwrap_err().to_string().contains("[2, 3, 20, 42]"));
    }
}

#[test]
fn streamed_slabs_stay_within_their_size_and_add_up_to_the_whole() {
    for (number, (problem, size, mut rng)) in problems_of_any_type(2, 800, 1500).into_iter().enumerate() {
        let (instance, slab_size) = (problem.instance(&mut rng), (size / rng.u64(2..12)).max(600));
        let on_gpu = Pooler::from(gpu().with_target(target(&mut rng)));
        let mut chunks = Chunks::new(&instance.job, instance.input());
        let pooler = if uses_gpu(number) { on_gpu } else { poolers()[1 + number % 2].clone() };
        pooler.stream_blocking(&instance.job, slab_size, &mut chunks).unwrap();
        assert!(chunks.largest_read <= slab_size);
        chunks.check(&instance, &pooler);
    }
}

/// Going back, a norm or a tally is known only from a whole window, so a slab must hold one.
fn needs_whole_windows(problem: &Problem) -> bool {
    let is_norm = matches!(problem.op.get_reduce(), Reduce::L2 | Reduce::Rms | Reduce::Lp(_));
    let is_tallied = problem.op.get_reduce() == Reduce::Avg && problem.op.get_nan() == Nan::Ignore;
    problem.direction == Direction::Backward && (is_norm || is_tallied)
}

#[test]
fn host_calls_in_every_direction_keep_to_a_small_budget() {
    let problems = problems(3, 60, 4000, &DIRECTIONS);
    let (count, mut refused) = (problems.len(), 0);
    for (number, (problem, size, mut rng)) in problems.into_iter().enumerate() {
        if !depth::takes(number, 11) && !needs_whole_windows(&problem) {
            continue;
        }
        let pooler = Pooler::from(gpu().with_target(target(&mut rng)));
        let (instance, budget) = (problem.instance(&mut rng), size * 3 / 2);
        if let Err(error) = instance.try_check_on(&pooler.clone().with_memory_budget(budget)) {
            let over_budget = matches!(error, Error::Limit { limit, .. } if limit == budget);
            assert!(over_budget && needs_whole_windows(&problem), "{error}: {problem:?}");
            refused += 1;
            instance.check_on(&pooler);
        }
    }
    assert!(refused * 20 <= count, "{refused} of {count} problems were over their budget");
}

#[test]
fn device_buffers_are_bound_piece_by_piece() {
    let directions = [Direction::Forward, Direction::BackwardSaved, Direction::Forward, Direction::Unpool];
    let problems = problems(4, 48, 8000, &directions);
    let (count, mut cut, mut refused) = (problems.len(), 0, 0);
    for (number, (problem, size, mut rng)) in problems.into_iter().enumerate() {
        let problem = Problem { views: false, ..problem };
        let small = gpu().with_target(target(&mut rng).with_max_storage_buffer_binding_size(size * 3 / 4));
        match problem.plan(small.target(), &rng) {
            Ok(program) => {
                cut += usize::from(program.dispatches().len() > 1);
                if depth::takes(number, 7) {
                    assert_eq!(problem.check(&small, &mut rng).len(), program.dispatches().len());
                }
            }
            // Windows that each reach across most of so small a binding may be refused.
            Err(Error::Limit { .. }) => refused += 1,
            Err(error) => panic!("{error}: {problem:?}"),
        }
    }
    assert!(refused * 8 <= count, "{refused} of {count} problems were refused");
    assert!(cut * 4 >= count * 3, "only {cut} of {count} problems were cut into pieces");
}

#[test]
fn a_global_window_is_cut_on_the_device_and_on_the_host() {
    let mut rng = Rng::with_seed(5);
    let small = gpu().with_target(
        Target::default().with_max_storage_buffer_binding_size(4096).with_max_buffer_size(1 << 20),
    );
    let by_columns = Pool::min(Window::Global).indices(wgpu_pooling::Indices::WindowColumnMajor);
    for (op, dtype) in [
        (Pool::argmax(Window::Global), DType::U8),
        (Pool::avg(Window::Global), DType::I16),
        (Pool::avg(Window::Global).nodata(-1), DType::I32),
        (Pool::avg([101, 81]).padding(6).border(Border::Symmetric).stride(9), DType::F32),
        (by_columns, DType::F16),
    ] {
        for (layout, shape) in
            [(Layout::ChannelsFirst, [2, 2, 90, 70]), (Layout::ChannelsLast, [2, 90, 70, 3])]
        {
            let problem = Problem::new(op.clone().layout(layout), TensorInfo::new(dtype, shape));
            assert!(problem.check(&small, &mut rng).len() > 4);
            problem.instance(&mut rng).check_on(&small.clone().into());
        }
    }
    for op in [Pool::avg(Window::Global), Pool::max(Window::Global)] {
        let problem = Problem::new(op, TensorInfo::new(DType::F32, [1, 1, 90, 70]));
        Problem { direction: Direction::Backward, ..problem }
            .instance(&mut rng)
            .check_on(&small.clone().into());
    }
}

#[test]
fn the_device_holds_no_more_than_the_budget() {
    let (budget, gpu) = (1 << 20, crate::support::open(wgpu_pooling::wgpu::Limits::default()));
    struct Watched<'a>(TensorView<'a>, u64);
    impl Store for Watched<'_> {
        type Error = Error;

        fn read(&mut self, region: &[Range<usize>]) -> Result<TensorView<'_>, Error> {
            self.1 = self.1.max(self.0.crop(region)?.info().element_count());
            self.0.crop(region)
        }

        fn write(&mut self, _: &[Range<usize>], _: Output) -> Result<(), Error> {
            Ok(())
        }
    }
    let pixels = vec![0_u8; 4 << 20];
    let mut store = Watched(TensorView::new(&pixels, [1, 1, 2048, 2048]).unwrap(), 0);
    let job = Job::forward(&Pool::avg(17).stride(1), store.0.info()).unwrap();
    Pooler::from(gpu.clone()).with_memory_budget(budget).stream_blocking(&job, u64::MAX, &mut store).unwrap();
    // A pixel takes a byte in each of four buffers, and two of scratch.
    assert!((budget / 32..=budget / 5).contains(&store.1), "the largest slab had {} pixels", store.1);

    let error = Pooler::from(gpu).with_memory_budget(8).run_blocking(&Pool::max(2), store.0).unwrap_err();
    assert!(matches!(error, Error::Limit { limit: 8, .. }), "{error}");
}

#[test]
fn norms_and_tallies_go_back_through_slabs_of_one_channel() {
    let (mut rng, input) = (Rng::with_seed(6), TensorInfo::new(DType::F32, [1, 1, 90, 70]));
    let small = Pooler::from(gpu().with_target(Target::default().with_family(Family::General)))
        .with_memory_budget(20_000);
    for reduce in [Reduce::L2, Reduce::Rms, Reduce::Lp(3.0), Reduce::Avg] {
        let op = Pool::new(reduce, [3, 5]).stride([1, 2]).padding([1, 3]).nan(Nan::Ignore);
        Problem { direction: Direction::Backward, ..Problem::new(op, input.clone()) }
            .instance(&mut rng)
            .check_on(&small);
    }
}

#[test]
fn a_window_that_is_larger_than_a_slab_is_exact_in_every_reduction_and_type() {
    let mut rng = Rng::with_seed(8);
    for (&dtype, pooler) in DType::ALL.iter().zip(poolers()[1..].iter().cycle()) {
        for reduce in [Reduce::Min, Reduce::Avg, Reduce::Rms, Reduce::Median, Reduce::Mode] {
            let bordered = Pool::new(reduce, [29, 33]).padding([[2, 9], [12, 0]]).border(Border::Reflect);
            for op in [Pool::new(reduce, Window::Global), bordered.clone(), bordered.nodata(1)] {
                let problem = Problem::new(op, TensorInfo::new(dtype, [1, 2, 20, 31]));
                if problem.is_valid() {
                    let instance = problem.instance(&mut rng);
                    let mut chunks = Chunks::new(&instance.job, instance.input());
                    pooler.stream_blocking(&instance.job, 300, &mut chunks).unwrap();
                    assert!(chunks.largest_read <= 300);
                    chunks.check(&instance, pooler);
                }
            }
        }
    }
}

#[test]
fn overlapping_windows_that_nearly_fill_a_slab_are_pooled_together() {
    let mut rng = Rng::with_seed(9);
    for (&dtype, pooler) in DType::ALL.iter().zip(poolers()[1..].iter().cycle()) {
        for reduce in [Reduce::Max, Reduce::Avg, Reduce::L2] {
            let square = Pool::new(reduce, [25, 27]).stride(1).padding([[3, 30], [9, 2]]);
            let line = Pool::new(reduce, 301).stride(2).dilation(2).padding(40);
            let problems = [
                (square.clone(), &[1, 2, 40, 44][..]),
                (square.clone().border(Border::Symmetric).layout(Layout::ChannelsLast), &[1, 40, 44, 2]),
                (square.clone().indices(Indices::Window), &[1, 1, 40, 44]),
                (square.nodata(1), &[1, 1, 40, 44]),
                (line.clone().indices(Indices::Plane), &[2, 1, 1500]),
                (line, &[2, 1, 1500]),
            ];
            for (op, shape) in problems {
                let problem = Problem::new(op, TensorInfo::new(dtype, shape));
                if problem.is_valid() {
                    let (instance, slab_size) =
                        (problem.instance(&mut rng), 1100 + 250 * dtype.size() as u64);
                    let mut chunks = Chunks::new(&instance.job, instance.input());
                    pooler.stream_blocking(&instance.job, slab_size, &mut chunks).unwrap();
                    chunks.check(&instance, pooler);
                    // Alone, each window would read some 600 elements.
                    let read_for_each = chunks.elements_read / instance.job.output().element_count();
                    assert!(chunks.largest_read <= slab_size && read_for_each < 100, "{read_for_each}");
                }
            }
        }
    }
}
