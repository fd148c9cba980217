//! Sizes at which counters, grids, loops and sums go wrong.

use fastrand::Rng;
use wgpu_pooling::{
    DType, DeviceClass, Error, Family, Job, Layout, Pool, Pooler, Reduce, Target, TensorInfo, TensorView,
    Window,
};

use crate::support::harness::{Direction, Problem};
use crate::support::{forced, gpu, poolers};

#[test]
fn the_mean_of_a_white_8k_frame_is_255() {
    let frame = vec![255_u8; 7680 * 4320];
    for pooler in poolers() {
        let mean = pooler
            .run_blocking(&Pool::avg(Window::Global), TensorView::new(&frame, [1, 1, 4320, 7680]).unwrap());
        assert_eq!(mean.unwrap().values.as_slice::<u8>().unwrap(), [255]);
    }
}

#[test]
fn a_mean_past_32_bits_tells_a_half_from_just_under() {
    let count = 3_000_000;
    for (ones, want) in [(count / 2, -32_767), (count / 2 + 1, -32_766)] {
        let line: Vec<i16> = (0..count).map(|number| -32_767 + i16::from(number < ones)).collect();
        for pooler in poolers() {
            let mean = pooler
                .run_blocking(&Pool::avg(Window::Global), TensorView::new(&line, [1, 1, count]).unwrap());
            assert_eq!(mean.unwrap().values.as_slice::<i16>().unwrap(), [want]);
        }
    }
}

#[test]
fn small_terms_after_a_large_one_are_not_lost() {
    // Each is just under half a unit in the last place of 1, so a running sum would stay at 1.
    let mut line = vec![5.9e-8_f32; 400_000];
    line[0] = 1.0;
    for &family in Family::ALL {
        for (op, length) in [
            (Pool::new(Reduce::Sum, Window::Global), 400_000),
            (Pool::new(Reduce::Sum, 1024).stride(1), 1100),
        ] {
            let pooler = Pooler::from(forced(DeviceClass::Software, family));
            let sum =
                pooler.run_blocking(&op, TensorView::new(&line[..length], [1, 1, length]).unwrap()).unwrap();
            let terms = if length == 1100 { 1023.0 } else { 399_999.0 };
            let error = f64::from(sum.values.as_slice::<f32>().unwrap()[0]) / (1.0 + terms * 5.9e-8) - 1.0;
            assert!(error.abs() < 1e-5, "{family} is off by {error}");
        }
    }
}

#[test]
fn windows_of_more_than_65535_taps_are_right_in_every_family() {
    let mut rng = Rng::with_seed(8);
    let problems = [
        (Pool::argmax(Window::Global), vec![1, 2, 270, 271]),
        (Pool::avg(Window::Global).layout(Layout::ChannelsLast), vec![1, 41, 42, 43, 5]),
        (Pool::argmin(100_000).stride(700), vec![1, 1, 103_000]),
        (Pool::avg(300).dilation(2).stride(3), vec![1, 1, 610, 620]),
    ];
    for (op, shape) in problems {
        let problem = Problem::new(op, TensorInfo::new(DType::U16, shape));
        for (&family, &class) in Family::ALL.iter().zip(DeviceClass::ALL.iter().cycle()) {
            problem.check(&forced(class, family), &mut rng);
        }
    }
}

#[test]
fn a_grid_of_more_than_65535_workgroups_is_cut_into_dispatches() {
    let line: Vec<_> = (0..8_500_000_u32).map(|number| (number % 251) as u8).collect();
    let (op, input) = (Pool::max(2).stride(1), TensorView::new(&line, [1, 1, line.len()]).unwrap());
    let gpu = forced(DeviceClass::Hardware, Family::General);
    assert_eq!(gpu.prepare(&Job::forward(&op, input.info()).unwrap()).unwrap().dispatches().len(), 2);
    let want: Vec<_> = line.windows(2).map(|pair| pair[0].max(pair[1])).collect();
    assert!(Pooler::from(gpu).run_blocking(&op, input).unwrap().values.as_slice::<u8>().unwrap() == want);
}

#[test]
fn adaptive_windows_are_right_where_their_products_pass_32_bits() {
    let mut rng = Rng::with_seed(9);
    for (size, outputs) in [(250_007, 99_991), (70_001, 130_003)] {
        let problem =
            Problem::new(Pool::argmax(Window::adaptive(outputs)), TensorInfo::new(DType::F32, [1, 1, size]));
        problem.check(&gpu(), &mut rng);
        Problem { direction: Direction::BackwardSaved, ..problem }.check(&gpu(), &mut rng);
    }
}

#[test]
fn a_window_that_is_nearly_all_padding_costs_only_its_real_taps() {
    let op = Pool::avg(2_000_000_001).stride(1).padding(1_000_000_000);
    let problem = Problem::new(op, TensorInfo::new(DType::I8, [1, 2, 37]));
    for &family in Family::ALL {
        problem.check(&forced(DeviceClass::Software, family), &mut Rng::with_seed(10));
    }
}

#[test]
fn gradients_through_thousands_of_windows_keep_their_accuracy() {
    for (op, shape) in [
        (Pool::avg(5000).stride(1), vec![1, 1, 11_000]),
        (Pool::max([50, 60]).stride(1), vec![1, 1, 110, 125]),
    ] {
        let problem = Problem {
            direction: Direction::Backward,
            ..Problem::new(op, TensorInfo::new(DType::F32, shape))
        };
        problem.check(&gpu(), &mut Rng::with_seed(11));
    }
}

#[test]
fn a_job_whose_scratch_wouldnt_fit_stays_separable_in_pieces() {
    let problem = Problem::new(Pool::avg(17).stride(1), TensorInfo::new(DType::U8, [1, 1, 64, 64]));
    let small = gpu()
        .with_target(Target::default().with_max_storage_buffer_binding_size(4096).with_max_buffer_size(4096));
    let families = problem.check(&small, &mut Rng::with_seed(12));
    assert!(families.len() > 2 && families.iter().all(|&family| family == Family::Separable), "{families:?}");
}

#[test]
fn the_support_query_names_the_limit_and_compiles_nothing() {
    let gpu = gpu().with_cache_capacity(8.try_into().unwrap());
    let job =
        |batch| Job::forward(&Pool::max(2), &TensorInfo::new(DType::F32, [batch, 32, 1024, 1024])).unwrap();
    assert_eq!(gpu.check(&job(2)), Ok(()));
    let error = gpu.check(&job(3)).unwrap_err();
    assert!(matches!(error, Error::Limit { needed: 402_653_184, limit: 268_435_456, .. }), "{error}");
    assert!(error.to_string().contains("input"), "{error}");
    assert_eq!(gpu.check(&job(1 << 20)).unwrap_err().code(), "limit");
    assert_eq!(gpu.cache_stats().misses, 0);
}

#[test]
fn going_back_through_a_wide_dilation_visits_only_the_taps() {
    for op in [
        Pool::avg(3).stride(1).dilation(128).padding(128),
        Pool::max([2, 3]).stride([1, 3]).dilation([250, 7]).padding(200),
    ] {
        let problem = Problem::new(op, TensorInfo::new(DType::F16, [1, 1, 256, 255]));
        Problem { direction: Direction::Backward, ..problem }.check(&gpu(), &mut Rng::with_seed(13));
    }
}

#[test]
fn a_moving_average_of_thousands_of_taps_stays_separable() {
    let problem = Problem::new(Pool::avg(40_000).stride(1), TensorInfo::new(DType::F32, [1, 1, 40_900]));
    assert_eq!(problem.check(&gpu(), &mut Rng::with_seed(14)), [Family::Separable]);
}

#[test]
fn a_small_window_that_spans_a_large_volume_is_not_unrolled() {
    let op = Pool::argmax(4).stride(1).dilation(4).layout(Layout::ChannelsLast);
    let problem = Problem::new(op, TensorInfo::new(DType::U8, [1, 16, 16, 16, 3]));
    assert!(!problem.check(&gpu(), &mut Rng::with_seed(15)).contains(&Family::Tiled));
}

#[test]
fn a_column_of_more_than_2_to_the_24_rows_is_right() {
    let rows = (1 << 24) + 1;
    let values: Vec<_> =
        (0..2 * rows).map(|number| number as u8 % 2 * (1 + (number / 2 % 200) as u8)).collect();
    let want: Vec<_> = values.iter().skip(1).step_by(2).copied().collect();
    for pooler in &poolers()[..2] {
        let output = pooler
            .run_blocking(&Pool::argmax([1, 2]), TensorView::new(&values, [1, 1, rows, 2]).unwrap())
            .unwrap();
        assert!(output.values.as_bytes() == want);
        assert!(output.indices.unwrap().into_iter().eq((0..rows as u32).map(|row| 2 * row + 1)));
    }
}

#[test]
fn the_mean_of_a_hundred_million_ones_is_one() {
    let ones = vec![1.0_f32; 100_000_000];
    for pooler in &poolers()[..2] {
        let mean = pooler.run_blocking(
            &Pool::avg(Window::Global),
            TensorView::new(&ones, [1, 1, 10_000, 10_000]).unwrap(),
        );
        let mean = mean.unwrap().values.as_slice::<f32>().unwrap()[0];
        assert!((mean - 1.0).abs() <= 1e-6, "{mean}");
    }
}
