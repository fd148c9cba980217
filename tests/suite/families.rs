//! Every kernel family, forced in turn, against the reference.

use fastrand::Rng;
use wgpu_pooling::{
    DType, DeviceClass, Dispatch, Divisor, Family, GpuPooler, Job, Layout, Padding, Pool, TensorInfo, Window,
};

use crate::support::draw::{setting, shaped};
use crate::support::harness::{Direction, Problem};
use crate::support::{data, depth, draw, forced, gpu, poolers};

fn random_problems(family: Family, directions: &[Direction], count: u64) {
    let count = count * setting("POOLING_SCALE");
    let mut planned = 0;
    for number in 0..count {
        let mut rng =
            Rng::with_seed(setting("POOLING_SEED") << 40 | (family as u64) << 32 | count << 20 | number);
        let problem = draw::problem(&mut rng, family, directions[number as usize / 2 % directions.len()]);
        let gpu = forced(DeviceClass::ALL[number as usize % 2], family);
        let program = problem.plan(gpu.target(), &rng).unwrap();
        let families: Vec<_> = program.dispatches().iter().map(Dispatch::family).collect();
        planned += u64::from(families.contains(&family));
        if depth::takes(number as usize, 17) {
            assert_eq!(problem.check(&gpu, &mut rng), families);
        }
    }
    assert!(planned * 2 > count, "only {planned} of {count} problems are for the {family} family");
}

#[test]
fn general_kernels_pool_random_problems() {
    random_problems(Family::General, &[Direction::Forward], 160);
}

#[test]
fn tiled_kernels_pool_random_problems() {
    random_problems(Family::Tiled, &[Direction::Forward], 120);
}

#[test]
fn separable_kernels_pool_random_problems() {
    random_problems(Family::Separable, &[Direction::Forward], 100);
}

#[test]
fn reduce_kernels_pool_random_problems() {
    random_problems(Family::Reduce, &[Direction::Forward], 160);
}

#[test]
fn general_kernels_go_back_on_random_problems() {
    random_problems(Family::General, &Direction::GOING_BACK, 60);
}

#[test]
fn tiled_kernels_go_back_on_random_problems() {
    random_problems(Family::Tiled, &Direction::GOING_BACK, 72);
}

#[test]
fn separable_kernels_go_back_on_random_problems() {
    random_problems(Family::Separable, &[Direction::Backward], 48);
}

#[test]
fn every_back_end_runs_random_problems_from_host_data() {
    for number in depth::sample(0..64 * setting("POOLING_SCALE"), 7) {
        let mut rng = Rng::with_seed(setting("POOLING_SEED") << 40 | number);
        let direction =
            if number % 8 < 3 { Direction::GOING_BACK[number as usize % 8] } else { Direction::Forward };
        let problem = draw::problem(&mut rng, Family::ALL[number as usize / 8 % 4], direction);
        let instance = problem.instance(&mut rng);
        poolers().iter().for_each(|pooler| instance.check_on(pooler));
    }
}

fn every_small_window(gpu: &GpuPooler, layout: Layout, step: usize, op: impl Fn([u32; 3]) -> Pool) {
    let triples = || (0..27).map(|number| [number / 9 + 1, number / 3 % 3 + 1, number % 3 + 1]);
    let mut rng = Rng::with_seed(357);
    let pairs = triples().flat_map(|window| triples().map(move |stride| (window, stride)));
    for (window, stride) in depth::sample(pairs, step) {
        for channels in [1, 2] {
            let input = TensorInfo::new(DType::F32, shaped(layout, channels, &[3, 5, 7]));
            Problem::new(op(window).stride(stride).layout(layout), input).check(gpu, &mut rng);
        }
    }
}

#[test]
fn every_window_and_stride_to_three_is_right_as_planned() {
    every_small_window(&gpu(), Layout::ChannelsFirst, 139, Pool::argmax);
}

#[test]
fn every_window_and_stride_to_three_is_right_in_the_looping_families() {
    for family in [Family::General, Family::Separable, Family::Reduce] {
        let gpu = forced(DeviceClass::Hardware, family);
        every_small_window(&gpu, Layout::ChannelsFirst, 139, Pool::avg);
        every_small_window(&gpu, Layout::ChannelsLast, 139, Pool::argmin);
    }
}

/// Each size in turn runs from 1 to past the family's largest tile, run or team.
fn every_edge(family: Family, op: Pool, dtype: DType, widest: usize) {
    let mut rng = Rng::with_seed(widest as u64);
    for (&class, &layout) in
        DeviceClass::ALL.iter().flat_map(|class| Layout::ALL.iter().map(move |layout| (class, layout)))
    {
        let widths = (1..=widest).map(|width| (4, [6, width]));
        let heights = (1..=widest.min(35)).map(|height| (4, [height, 8]));
        let channels = (1..=9).map(|channels| (channels, [6, 8]));
        for (channels, sizes) in depth::sample(widths.chain(heights).chain(channels), 17) {
            let problem = Problem::new(
                op.clone().layout(layout),
                TensorInfo::new(dtype, shaped(layout, channels, &sizes)),
            );
            assert!(problem.check(&forced(class, family), &mut rng).contains(&family), "{problem:?}");
        }
    }
}

#[test]
fn general_kernels_are_right_at_every_edge() {
    every_edge(Family::General, Pool::avg([2, 300]).stride([1, 9]).padding(Padding::Same), DType::U8, 290);
}

#[test]
fn tiled_kernels_are_right_at_every_edge() {
    every_edge(Family::Tiled, Pool::argmax([2, 3]).stride(1).padding(Padding::Same), DType::U8, 13);
}

/// With no mask between a load and a comparison, a driver's optimiser sees them together.
#[test]
fn minima_of_unmasked_taps_are_right_in_every_type() {
    let mut rng = Rng::with_seed(11);
    for dtype in data::gpu_types() {
        let problem = Problem::new(Pool::argmin([1, 2]), TensorInfo::new(dtype, [1, 1, 10, 4]));
        problem.check(&forced(DeviceClass::Hardware, Family::Tiled), &mut rng);
    }
}

#[test]
fn separable_kernels_are_right_at_every_edge() {
    every_edge(
        Family::Separable,
        Pool::avg([17, 33]).stride(1).padding([8, 16]).divisor(Divisor::Padded),
        DType::F32,
        67,
    );
}

#[test]
fn the_longest_separable_runs_are_right_along_every_axis() {
    let (gpu, mut rng) = (forced(DeviceClass::Software, Family::Separable), Rng::with_seed(64));
    let ops = [(0, Pool::max as fn(_) -> _), (1, Pool::avg), (2, Pool::min), (2, Pool::argmax)];
    for (kind, (along, op)) in ops.into_iter().enumerate() {
        for (number, (taps, size)) in (4 * kind..).zip([(63, 33), (63, 129), (69, 64), (70, 65)]) {
            if !depth::takes(number, 5) {
                continue;
            }
            let (mut window, mut sizes) = ([1; 3], [2; 3]);
            (window[along], sizes[along]) = (taps, size);
            let op = op(window).stride(1).padding(Padding::Same);
            let input = TensorInfo::new(DType::F32, shaped(Layout::ChannelsFirst, 2, &sizes));
            let prepared = gpu.prepare(&Job::forward(&op, &input).unwrap()).unwrap();
            // An argmax is slow to compile, so its longest run is shorter.
            let longest = if op.get_indices().is_some() { "run8" } else { "run64" };
            assert!(prepared.dispatches()[0].name().ends_with(longest), "{op:?}");
            Problem::new(op, input).check(&gpu, &mut rng);
        }
    }
}

#[test]
fn reduce_kernels_are_right_at_every_edge() {
    every_edge(Family::Reduce, Pool::argmax(Window::Global), DType::F32, 180);
}

#[test]
fn the_planner_picks_each_family_and_indices_dont_change_its_choice() {
    let input = TensorInfo::new(DType::F32, [2, 8, 64, 96]);
    let choices: [(Window, Option<u32>, Family); 5] = [
        (3.into(), Some(2), Family::Tiled),
        (15.into(), Some(1), Family::Separable),
        (16.into(), None, Family::Reduce),
        (Window::Global, None, Family::Reduce),
        (Window::adaptive([30, 41]), None, Family::General),
    ];
    for (window, stride, family) in choices {
        for op in [Pool::max(window.clone()), Pool::argmax(window.clone()), Pool::avg(window)] {
            let job = Job::forward(&stride.into_iter().fold(op, Pool::stride), &input).unwrap();
            assert_eq!(gpu().prepare(&job).unwrap().dispatches()[0].family(), family, "{job:?}");
        }
    }
}
