//! The pipeline cache.

use wgpu_pooling::{
    DType, DeviceClass, Family, GpuPooler, Job, Layout, Padding, Pool, Pooler, Program, Quantization, Reduce,
    Target, TensorInfo, TensorView, Window,
};

use crate::support::harness::Direction;
use crate::support::{depth, draw, gpu};

fn fresh(capacity: usize) -> GpuPooler {
    gpu().with_cache_capacity(capacity.try_into().unwrap())
}

fn job(op: &Pool, shape: [usize; 4]) -> Job {
    Job::forward(op, &TensorInfo::new(DType::F32, shape)).unwrap()
}

#[test]
fn a_new_batch_or_image_size_compiles_nothing() {
    for op in [Pool::max(3).stride(2).padding(1), Pool::avg(15).stride(1).padding(7), Pool::argmax(8)] {
        let gpu = fresh(16);
        let passes = gpu.prepare(&job(&op, [1, 8, 64, 64])).unwrap().dispatches().len() as u64;
        let before = gpu.cache_stats();
        assert!(before.misses > 0);
        for shape in [[7, 8, 64, 64], [1, 8, 200, 96], [64, 3, 48, 128]] {
            gpu.prepare(&job(&op, shape)).unwrap();
        }
        assert_eq!(gpu.cache_stats().misses, before.misses);
        assert_eq!(gpu.cache_stats().hits, before.hits + 3 * passes);
    }
}

#[test]
fn clamps_and_quantisation_are_not_part_of_the_kernel() {
    let gpu = fresh(16);
    for step in 1..9 {
        let input = TensorInfo::new(DType::U8, [1, 4, 16, 16])
            .with_quantization(Quantization::new(0.1 * step as f32, step));
        gpu.prepare(&Job::forward(&Pool::avg(2).clamp(0.0, step as f32), &input).unwrap()).unwrap();
    }
    assert_eq!(gpu.cache_stats().misses, 1);
}

#[test]
fn sweeping_a_square_window_to_63_compiles_at_most_20_pipelines() {
    let gpu = fresh(64);
    for taps in 1..=63 {
        gpu.prepare(&job(&Pool::max(taps).stride(1).padding(taps / 2), [1, 3, 256, 256])).unwrap();
    }
    assert!(gpu.cache_stats().misses <= 20, "{:?}", gpu.cache_stats());
}

#[test]
fn so_does_the_sweep_for_any_stride_padding_layout_and_type() {
    let ops: [fn(u32) -> Pool; 7] = [
        |taps| Pool::max(taps),
        |taps| Pool::avg(taps).padding(Padding::Same),
        |taps| Pool::argmax(taps).stride(1),
        |taps| Pool::avg(taps).stride(1).padding(Padding::Same),
        |taps| Pool::avg(taps).stride(1).padding(taps / 2),
        |taps| Pool::max(taps).stride(2).padding(Padding::Same),
        |taps| Pool::max(taps).stride(2),
    ];
    let images = [
        (Layout::ChannelsFirst, [1, 3, 256, 256]),
        (Layout::ChannelsFirst, [1, 1, 64, 64]),
        (Layout::ChannelsLast, [1, 300, 451, 3]),
        (Layout::ChannelsLast, [2, 128, 128, 16]),
    ];
    let mut over = Vec::new();
    for (op, (layout, shape)) in depth::sample(ops.iter().flat_map(|op| images.map(|image| (op, image))), 11)
    {
        for (dtype, &class) in [DType::F32, DType::U8]
            .into_iter()
            .flat_map(|dtype| DeviceClass::ALL.iter().map(move |class| (dtype, class)))
        {
            let program = |taps| {
                Program::new(
                    &Job::forward(&op(taps).layout(layout), &TensorInfo::new(dtype, shape)).unwrap(),
                    &Target::new(class),
                )
            };
            let programs: Vec<_> = (1..=63).map(|taps| program(taps).unwrap()).collect();
            let dispatches = programs.iter().flat_map(Program::dispatches);
            let shaders: std::collections::HashMap<_, _> =
                dispatches.map(|it| (it.wgsl(), it.name())).collect();
            if shaders.len() > 20 {
                let mut names: Vec<_> = shaders.into_values().collect();
                names.sort();
                over.push(format!(
                    "{} for {} on {shape:?}, {class}: {}",
                    names.len(),
                    op(9).to_json(),
                    names.join(" ")
                ));
            }
        }
    }
    assert!(over.is_empty(), "{}", over.join("\n"));
}

#[test]
fn the_least_recently_used_pipeline_goes_first() {
    let gpu = fresh(2);
    let ops = [Pool::max(Window::Global), Pool::min(Window::Global), Pool::avg(Window::Global)];
    for number in [0, 1, 0, 2, 0, 1] {
        gpu.prepare(&job(&ops[number], [1, 1, 2, 2])).unwrap();
    }
    let stats = gpu.cache_stats();
    assert_eq!((stats.hits, stats.misses, stats.pipelines), (2, 4, 2));
}

#[test]
fn eight_threads_share_one_compile() {
    let gpu = fresh(16);
    let pooler = Pooler::from(gpu.clone());
    std::thread::scope(|scope| {
        for thread in 0..8_u8 {
            let pooler = &pooler;
            scope.spawn(move || {
                for _ in 0..10 {
                    let output = pooler
                        .run_blocking(&Pool::max(2), TensorView::new(&[0, thread, 9, 0], [1, 1, 4]).unwrap());
                    assert_eq!(output.unwrap().values.as_slice::<u8>().unwrap(), [thread, 9]);
                }
            });
        }
    });
    assert_eq!((gpu.cache_stats().misses, gpu.cache_stats().hits), (1, 79));
}

#[test]
fn no_kernel_of_a_large_job_depends_on_the_batch_size() {
    let mut rng = fastrand::Rng::with_seed(16);
    for number in depth::sample(0..400, 5) {
        let problem = draw::problem(&mut rng, Family::ALL[number % 4], Direction::Forward);
        let target = Target::new(DeviceClass::ALL[number / 4 % 2]).with_width(0);
        let shaders = |batch| {
            let input =
                TensorInfo::new(problem.input.dtype(), [&[batch], &problem.input.shape()[1..]].concat());
            let program = Program::new(&Job::forward(&problem.op, &input).unwrap(), &target).unwrap();
            program.dispatches().iter().map(|dispatch| dispatch.wgsl()).collect::<Vec<_>>()
        };
        assert!(shaders(1) == shaders(2) && shaders(2) == shaders(7), "{problem:?}");
    }
}

/// A driver's compile time grows faster than a kernel's straight-line code.
#[test]
fn costly_accumulators_make_short_runs() {
    let input = TensorInfo::new(DType::F32, [1, 1, 128, 128]);
    let op = |reduce| Pool::new(reduce, 31).stride(1).padding(15);
    let jobs = [Job::backward(&op(Reduce::Max), &input, &input), Job::forward(&op(Reduce::Lp(3.0)), &input)]
        .map(Result::unwrap);
    for (job, &class) in jobs.iter().flat_map(|job| DeviceClass::ALL.iter().map(move |class| (job, class))) {
        let program = Program::new(job, &Target::new(class)).unwrap();
        let names: Vec<_> = program.dispatches().iter().map(|dispatch| dispatch.name()).collect();
        let runs = names
            .iter()
            .filter_map(|name| name.strip_prefix("separable")?.split("_run").nth(1)?.split('_').next());
        let longest = runs.map(|run| run.parse::<u32>().unwrap()).max();
        assert!(longest.is_some_and(|run| run <= 8), "{class}: {names:?}");
    }
}
