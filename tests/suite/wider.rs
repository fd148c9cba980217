//! Wide types, medians, modes, nodata and borders: worked examples, and the edges of their kernels.

use fastrand::Rng;
use wgpu_pooling::{
    Border, DType, DeviceClass, Divisor, Element, Family, Job, Layout, NO_INDEX, Nan, Padding, Pool, Pooler,
    Quantization, Reduce, Saved, TensorInfo, TensorView, Window,
};

use crate::support::draw::shaped;
use crate::support::harness::Problem;
use crate::support::{depth, forced, gpu, poolers};

fn line<T: Element>(elements: &[T]) -> TensorView<'_> {
    TensorView::new(elements, [1, 1, elements.len()]).unwrap()
}

/// On every back end that has the type.
#[track_caller]
fn expect<T: Element + PartialEq + std::fmt::Debug>(op: &Pool, input: &[T], want: &[T]) {
    for pooler in &poolers()[usize::from(size_of::<T>() == 8)..] {
        let output = pooler.run_blocking(op, line(input)).unwrap();
        assert_eq!(output.values.as_slice::<T>().unwrap(), want, "{} on {}", op.to_json(), pooler.backend());
    }
}

fn refusal(op: Pool, dtype: DType) -> String {
    Job::forward(&op, &TensorInfo::new(dtype, [1, 1, 8])).unwrap_err().to_string()
}

#[test]
fn a_mode_keeps_large_labels_and_takes_the_lowest_of_those_that_tie() {
    let (a, b) = ((1 << 24) + 1, u32::MAX);
    expect(&Pool::mode(4), &[a, b, a, 7, b, a, a, b, 9, 8, 7, 6], &[a, a, 6]);
    expect(&Pool::mode(3), &[u64::MAX, u64::MAX - 1, u64::MAX], &[u64::MAX]);
}

#[test]
fn a_median_is_the_higher_of_two_middle_taps_and_counts_no_padding() {
    expect(&Pool::median(4), &[4_i16, -3, 9, 1], &[4]);
    expect(&Pool::median(3).stride(1).padding(1), &[5_u8, 1, 9, 3], &[5, 5, 3, 9]);
    expect(&Pool::median(3).nan(Nan::Ignore), &[f32::NAN, 2.0, 1.0], &[2.0]);
}

#[test]
fn nodata_is_left_out_and_fills_a_window_that_has_nothing_else() {
    let none = u16::MAX;
    expect(&Pool::avg(4).nodata(none), &[100, 200, 300, none, none, none, none, none], &[200, none]);
    expect(&Pool::avg(4).nodata(none).divisor(Divisor::Full), &[100, 200, 300, none], &[150]);
    expect(&Pool::min(2).nodata(-9).padding([[2, 0]]).clamp(0.0, 5.0), &[-9_i32, -9, -9, 7], &[-9, -9, 5]);
    expect(&Pool::max(2).nodata(0), &[i32::MIN, 0, 0, 0], &[i32::MIN, 0]);
    expect(&Pool::new(Reduce::Sum, 2).nodata(0), &[-0.0_f32, 0.0, 0.0, 2.5], &[0.0, 2.5]);
    for pooler in poolers() {
        let found = pooler
            .run_blocking(&Pool::argmax(2).nodata(7).padding([[2, 0]]), line(&[7_u32, 7, 7, 0]))
            .unwrap();
        assert_eq!(found.indices.unwrap(), [NO_INDEX, 0, 3]);
    }
}

#[test]
fn borders_are_numpys_at_any_width() {
    let padded = |border| Pool::max(1).padding(5).border(border);
    expect(&padded(Border::Edge), &[1_u8, 2, 3], &[1, 1, 1, 1, 1, 1, 2, 3, 3, 3, 3, 3, 3]);
    expect(&padded(Border::Reflect), &[1_u8, 2, 3], &[2, 1, 2, 3, 2, 1, 2, 3, 2, 1, 2, 3, 2]);
    expect(&padded(Border::Symmetric), &[1_u8, 2, 3], &[2, 3, 3, 2, 1, 1, 2, 3, 3, 2, 1, 1, 2]);
    expect(&padded(Border::Reflect), &[4_u8], &[4; 11]);
    expect(&Pool::avg(3).stride(1).padding(1).border(Border::Constant(9.into())), &[0_i16, 3], &[4, 4]);
}

#[test]
fn a_window_and_a_region_of_a_job_with_a_border_are_told_in_the_inputs_coordinates() {
    let op = Pool::avg(5).stride(1).padding([[3, 1]]).border(Border::Reflect);
    let job = Job::forward(&op, &TensorInfo::new(DType::U8, [1, 1, 100])).unwrap();
    let side = job.window_at(&[1]).unwrap()[0];
    assert_eq!((side.start, side.padding), (-2, [3, 1]));
    assert_eq!(job.region(&[0..1, 0..1, 0..1]).unwrap().input()[2], 0..4);
    assert_eq!(job.region(&[0..1, 0..1, 50..51]).unwrap().input()[2], 47..52);
}

#[test]
fn wide_integers_are_exact_over_their_whole_range() {
    let (sum, avg) = (Pool::new(Reduce::Sum, 3), Pool::avg(2));
    expect(&avg, &[u32::MAX, u32::MAX - 1, 0, 1], &[u32::MAX, 1]);
    expect(&avg, &[i32::MIN, i32::MIN + 1, i32::MAX, i32::MIN], &[i32::MIN, -1]);
    expect(
        &sum.clone().output_type(DType::I32),
        &[i32::MAX, i32::MAX, i32::MIN, i32::MIN, -1, 0],
        &[i32::MAX - 1, i32::MIN],
    );
    expect(&avg, &[u64::MAX, u64::MAX - 3], &[u64::MAX - 1]);
    expect(&sum, &[i64::MAX, 1, -2], &[i64::MAX - 1]);
    expect(&Pool::avg(3).divisor(Divisor::Fixed(u32::MAX)), &[u32::MAX; 3], &[3]);
    expect(&Pool::max(1).clamp(0, 16_777_217), &[-4, 16_777_218], &[0, 16_777_217]);
    expect(&Pool::argmin(2).padding([[2, 0]]), &[i32::MAX, i32::MAX], &[0, i32::MAX]);
}

#[test]
fn neighbouring_timestamps_stay_apart_in_f64() {
    let times = [1_700_000_000.001, 1_700_000_000.002, 1_700_000_000.004, 1_700_000_000.003];
    for pooler in &poolers()[1..] {
        let pooled = pooler.run_blocking(&Pool::max(2), TensorView::new(&times, [1, 1, 4]).unwrap()).unwrap();
        assert_eq!(pooled.values.as_slice::<f64>().unwrap(), [times[1], times[2]]);
    }
}

#[test]
fn a_long_f64_sum_keeps_small_terms_after_a_large_one() {
    let mut terms = vec![1e-16; 40_000];
    terms[0] = 1.0;
    for pooler in &poolers()[1..] {
        let column = TensorView::new(&terms, [1, 1, 20_000, 2]).unwrap();
        let pooled = pooler.run_blocking(&Pool::new(Reduce::Sum, [20_000, 1]), column).unwrap();
        assert!((pooled.values.as_slice::<f64>().unwrap()[0] - (1.0 + 19_999e-16)).abs() < 1e-13);
    }
}

#[test]
fn the_gradient_of_a_norm_is_pytorchs() {
    let (input, gradient) = (line(&[3.0_f32, -4.0, 0.0, 0.0]), line(&[10.0_f32, 10.0]));
    let root = 2.0_f32.sqrt();
    for pooler in poolers() {
        for (reduce, want) in [
            (Reduce::L2, [6.0, -8.0]),
            (Reduce::Rms, [6.0 / root, -8.0 / root]),
            (Reduce::Lp(1.0), [10.0, -10.0]),
        ] {
            let back =
                pooler.backward_blocking(&Pool::new(reduce, 2), &gradient, Saved::input(&input)).unwrap();
            let got = back.values.as_slice::<f32>().unwrap();
            assert!(
                got.iter().zip([want[0], want[1], 0.0, 0.0]).all(|(got, want)| (got - want).abs() < 1e-5),
                "{got:?}"
            );
        }
    }
}

#[test]
fn what_makes_no_sense_is_refused_by_name() {
    let requantized = Pool::avg(2).nodata(0).output_quantization(Quantization::new(2.0, 0));
    let refusals = [
        (refusal(Pool::mode(2), DType::F64), "mode is for integers"),
        (
            refusal(Pool::avg(2).nodata(-9999), DType::F16),
            "f16 can't hold -9999; its nearest value is -10000",
        ),
        (refusal(Pool::avg(2).nodata(16_777_217), DType::F32), "f32 can't hold 16777217"),
        (refusal(Pool::avg(2).nodata(f32::NAN), DType::I16), "i16 can't hold NaN"),
        (refusal(requantized, DType::U8), "outputQuantization"),
        (refusal(Pool::avg(2).border(Border::Constant(f32::NAN.into())), DType::U8), "invalid border"),
        (refusal(Pool::avg(2).output_quantization(Quantization::new(2.0, 0)), DType::I32), "8 and 16 bits"),
    ];
    for (message, expected) in refusals {
        assert!(message.contains(expected), "\"{message}\" lacks \"{expected}\"");
    }
}

#[test]
fn nodata_and_borders_are_spelt_in_json_without_loss() {
    for value in ["18446744073709551615", "-9223372036854775807", "0.1", "\"NaN\"", "\"-Infinity\""] {
        let json =
            format!(r#"{{"reduce":"median","window":3,"border":{{"constant":{value}}},"nodata":{value}}}"#);
        assert_eq!(Pool::from_json(&json).unwrap().to_json(), json);
    }
    let read = |value: &str| Pool::from_json(&format!(r#"{{"reduce":"avg","window":2,"nodata":{value}}}"#));
    assert_eq!(read("\"9007199254740993\""), Ok(Pool::avg(2).nodata(9_007_199_254_740_993_u64)));
    expect(&read("-3.4028235e38").unwrap(), &[f32::MIN, 1.5], &[1.5]);
    assert!(read("\"none\"").unwrap_err().to_string().contains("invalid nodata"));
}

#[test]
fn a_gpu_that_was_demanded_refuses_what_it_lacks_by_name() {
    let pooler = Pooler::from(gpu());
    let refused = |op: Pool, input| pooler.run_blocking(&op, input).unwrap_err().to_string();
    assert!(refused(Pool::max(2), line(&[1_i64, 2])).contains("no 64-bit types, so i64"));
    assert!(
        refused(Pool::median(1025), line(&[0_u8; 1025])).contains("median is 1025, over the limit of 1024")
    );
    assert!(refused(Pool::mode(126), line(&[0_u8; 126])).contains("mode is 126, over the limit of 125"));
}

/// With every tap different, a thread's loops make their most turns.
#[test]
fn the_largest_windows_of_a_gpu_are_right() {
    let mut rng = Rng::with_seed(3);
    for (op, dtype) in
        [(Pool::median(32), DType::U8), (Pool::median(32), DType::I32), (Pool::mode([5, 25]), DType::U8)]
    {
        let problem = Problem::new(op.stride(3), TensorInfo::new(dtype, [1, 1, 36, 44]));
        let (instance, mut bytes) = (problem.instance(&mut rng), vec![0; 36 * 44 * dtype.size()]);
        bytes
            .iter_mut()
            .enumerate()
            .for_each(|(at, byte)| *byte = if dtype == DType::U8 { at as u8 } else { rng.u8(..) });
        instance.with_input(&bytes).check_on(&gpu().into());
    }
}

/// Rows long enough to have loads that are inside, across and beyond each end.
#[test]
fn loads_that_cross_a_border_are_right_in_every_family() {
    let kinds = [Border::Reflect, Border::Constant(5.into()), Border::Symmetric, Border::Edge];
    let windows: [(Family, Window, u32); 4] = [
        (Family::Tiled, [3, 5].into(), 1),
        (Family::Tiled, [2, 3].into(), 2),
        (Family::Separable, [4, 21].into(), 1),
        (Family::Reduce, [3, 40].into(), 16),
    ];
    let shapes = [(Layout::ChannelsFirst, 2), (Layout::ChannelsLast, 3), (Layout::ChannelsLast, 8)];
    let (mut rng, mut number) = (Rng::with_seed(4), 0);
    for (family, window, stride) in windows {
        for (&class, (layout, channels)) in
            DeviceClass::ALL.iter().flat_map(|class| shapes.map(|shape| (class, shape)))
        {
            for (dtype, width) in [(DType::U8, 96), (DType::F32, 64), (DType::I16, 67)] {
                number += 1;
                let op =
                    Pool::avg(window.clone()).stride(stride).padding(Padding::Same).border(kinds[number % 4]);
                let problem = Problem::new(
                    op.layout(layout),
                    TensorInfo::new(dtype, shaped(layout, channels, &[7, width])),
                );
                if depth::takes(number, 5) {
                    assert!(problem.check(&forced(class, family), &mut rng).contains(&family), "{problem:?}");
                }
            }
        }
    }
}
