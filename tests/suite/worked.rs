//! Small examples whose answers were worked out from the definition, on every back end.

use wgpu_pooling::half::{bf16, f16};
use wgpu_pooling::{
    DType, Divisor, Element, Indices, Layout, NO_INDEX, Nan, Padding, Pool, Quantization, Reduce, Rounding,
    TensorView, Window,
};

use crate::support::{data, poolers};

const INF: f32 = f32::INFINITY;
const NAN: f32 = f32::NAN;
const NONE: u32 = NO_INDEX;

/// Gives the indices, once the values have been checked to six digits.
#[track_caller]
fn expect_on(op: &Pool, input: &TensorView<'_>, want: &[f32]) -> Vec<u32> {
    let mut indices = Vec::new();
    for pooler in poolers() {
        let output = pooler.run_blocking(op, input).unwrap();
        let got = data::values(&output.values);
        let agrees = |(&got, &want): (&f64, &f32)| {
            let got = got as f32;
            got == want
                || (got.is_nan() && want.is_nan())
                || (want.is_normal() && (got / want - 1.0).abs() < 1e-6)
        };
        assert!(
            got.len() == want.len() && got.iter().zip(want).all(agrees),
            "{}: {got:?}, not {want:?}",
            pooler.backend()
        );
        indices.push(output.indices.unwrap_or_default());
    }
    assert!(indices.iter().all(|found| *found == indices[0]), "the back ends disagree: {indices:?}");
    indices.remove(0)
}

#[track_caller]
fn expect<T: Element>(op: Pool, line: &[T], want: &[f32]) -> Vec<u32> {
    expect_on(&op, &TensorView::new(line, [1, 1, line.len()]).unwrap(), want)
}

const FIVE: [f32; 5] = [1.0, 2.0, 3.0, 4.0, 5.0];

#[test]
fn a_two_by_three_window_gives_the_max_min_and_mean() {
    let image: [f32; 12] = [1., 9., 2., 4., 0., 7., 5., 3., 8., 6., 7., -6.];
    let image = TensorView::new(&image, [1, 1, 2, 6]).unwrap();
    assert_eq!(expect_on(&Pool::argmax([2, 3]), &image, &[9.0, 7.0]), [1, 5]);
    assert_eq!(expect_on(&Pool::argmin([2, 3]), &image, &[1.0, -6.0]), [0, 11]);
    expect_on(&Pool::avg([2, 3]), &image, &[28.0 / 6.0, 3.0]);
}

#[test]
fn ceil_mode_drops_a_window_that_starts_in_padding() {
    let op = |rounding| Pool::argmax(3).padding(1).rounding(rounding);
    assert_eq!(expect(op(Rounding::Floor), &FIVE, &[2.0, 5.0]), [1, 4]);
    assert_eq!(expect(op(Rounding::Ceil), &FIVE, &[2.0, 5.0]), [1, 4]);
    assert_eq!(expect(op(Rounding::CeilKeepLast), &FIVE, &[2.0, 5.0, 0.0]), [1, 4, NONE]);
    expect(Pool::max(2).rounding(Rounding::Ceil), &FIVE, &[2.0, 4.0, 5.0]);
}

#[test]
fn floor_can_drop_a_last_window_too() {
    let op = |rounding| Pool::max(2).padding([[0, 3]]).rounding(rounding);
    expect(op(Rounding::Floor), &FIVE, &[2.0, 4.0, 5.0, 0.0]);
    expect(op(Rounding::FloorDropLast), &FIVE, &[2.0, 4.0, 5.0]);
}

#[test]
fn the_divisors_differ_on_padding_and_on_overhang() {
    // The windows are [pad 1 2 3] and [4 5 pad overhang].
    let op = |divisor| Pool::avg(4).padding(1).rounding(Rounding::Ceil).divisor(divisor);
    expect(op(Divisor::Valid), &FIVE, &[2.0, 4.5]);
    expect(op(Divisor::Padded), &FIVE, &[1.5, 3.0]);
    expect(op(Divisor::Full), &FIVE, &[1.5, 2.25]);
    expect(op(Divisor::Fixed(2)), &FIVE, &[3.0, 4.5]);
}

#[test]
fn same_padding_puts_the_odd_element_after_or_before() {
    expect(Pool::new(Reduce::Sum, 2).padding(Padding::Same), &FIVE, &[3.0, 7.0, 5.0]);
    expect(Pool::new(Reduce::Sum, 2).padding(Padding::SameLower), &FIVE, &[1.0, 5.0, 9.0]);
}

#[test]
fn dilation_skips_elements() {
    expect(Pool::new(Reduce::Sum, 2).stride(1).dilation(3).padding(1), &FIVE, &[3.0, 5.0, 7.0, 3.0]);
}

#[test]
fn adaptive_windows_overlap_and_may_outnumber_the_elements() {
    expect(Pool::avg(Window::adaptive(3)), &FIVE, &[1.5, 3.0, 4.5]);
    expect(Pool::avg(Window::adaptive(3)), &[2.0_f32, 4.0], &[2.0, 3.0, 4.0]);
}

#[test]
fn the_norms_follow_their_definitions() {
    let line = [3.0_f32, -4.0, 0.0, 0.0];
    expect(Pool::new(Reduce::L2, 2), &line, &[5.0, 0.0]);
    expect(Pool::new(Reduce::Rms, 2), &line, &[12.5_f32.sqrt(), 0.0]);
    expect(Pool::new(Reduce::Lp(1.0), 2), &line, &[7.0, 0.0]);
    expect(Pool::new(Reduce::Lp(3.0), 2), &line, &[91.0_f32.cbrt(), 0.0]);
    // 60000^40 is far beyond f32, and 2^(1/40) is 1.01748.
    expect(Pool::new(Reduce::Lp(40.0), 2).output_type(DType::U16), &[60_000_u16, 60_000], &[61_049.0]);
}

#[test]
fn padding_never_wins_and_extreme_values_survive() {
    let tiny = f32::from_bits(1);
    let line = [-INF, f32::MIN, -INF, -tiny, tiny, INF];
    let indices = expect(Pool::argmax(2).padding(1), &line, &[-INF, f32::MIN, tiny, INF]);
    assert_eq!(indices, [0, 1, 4, 5]);
    assert_eq!(expect(Pool::argmax(2).padding(1), &[0_u8, 0], &[0.0, 0.0]), [0, 1]);
    assert_eq!(expect(Pool::argmin(2).padding(1), &[255_u8, 255], &[255.0, 255.0]), [0, 1]);
}

#[test]
fn ties_go_to_the_first_tap_and_the_zeros_tie() {
    assert_eq!(expect(Pool::argmax(2), &[-0.0_f32, 0.0, 7.0, 7.0], &[0.0, 7.0]), [0, 2]);
    assert_eq!(expect(Pool::argmin(2), &[0.0_f32, -0.0, 7.0, 7.0], &[0.0, 7.0]), [0, 2]);
}

#[test]
fn a_nan_propagates_or_is_ignored() {
    let line = [1.0, NAN, 5.0, NAN, -NAN, NAN, 2.0, INF, 4.0];
    assert_eq!(expect(Pool::argmax(3), &line, &[NAN, NAN, INF]), [1, 3, 7]);
    assert_eq!(expect(Pool::argmin(3), &line, &[NAN, NAN, 2.0]), [1, 3, 6]);
    assert_eq!(expect(Pool::argmax(3).nan(Nan::Ignore), &line, &[5.0, NAN, INF]), [2, 3, 7]);
    expect(Pool::avg(3).nan(Nan::Ignore), &line, &[3.0, NAN, INF]);
    expect(Pool::avg(3).nan(Nan::Ignore).divisor(Divisor::Full), &line, &[2.0, NAN, INF]);
}

#[test]
fn each_index_convention_numbers_the_same_winner_its_own_way() {
    // [2, 2, 4, 3] with channels last. The last window of channel 1 of item 1 is won at y 0, x 3.
    let mut image = [0.0_f32; 48];
    image[24 + 3 * 3 + 1] = 1.0;
    let image = TensorView::new(&image, [2, 2, 4, 3]).unwrap();
    let mut want = [0.0; 12];
    want[10] = 1.0;
    let conventions = [
        (Indices::Plane, 3),
        (Indices::Image, 10),
        (Indices::Tensor, 34),
        (Indices::TensorColumnMajor, 4 * 8 + 6),
        (Indices::Window, 1),
        (Indices::WindowColumnMajor, 2),
    ];
    for (indices, index) in conventions {
        let op = Pool::max(2).layout(Layout::ChannelsLast).indices(indices);
        assert_eq!(expect_on(&op, &image, &want)[10], index, "{indices}");
    }
}

#[test]
fn column_major_windows_break_ties_down_the_columns() {
    let image = TensorView::new(&[0_u8, 1, 1, 0], [1, 1, 2, 2]).unwrap();
    assert_eq!(expect_on(&Pool::max(2).indices(Indices::WindowColumnMajor), &image, &[1.0]), [1]);
    assert_eq!(expect_on(&Pool::max(2).indices(Indices::TensorColumnMajor), &image, &[1.0]), [2]);
}

#[test]
fn integer_means_round_halves_away_from_zero_and_sums_saturate_once() {
    expect(Pool::avg(2), &[1_i8, 2, -1, -2, 0, -1, 127, 126], &[2.0, -2.0, -1.0, 127.0]);
    expect(
        Pool::new(Reduce::Sum, 3).output_type(DType::I8),
        &[127_i8, 127, -128, 127, 127, 127],
        &[126.0, 127.0],
    );
}

#[test]
fn quantised_padding_is_a_real_zero() {
    let line =
        TensorView::new(&[110_u8, 131], [1, 1, 2]).unwrap().with_quantization(Quantization::new(0.5, 100));
    let op = Pool::avg(2).padding([[3, 1]]).divisor(Divisor::Full);
    expect_on(&op, &line, &[100.0, 105.0, 116.0]);
    expect_on(&op.clone().output_type(DType::F32), &line, &[0.0, 2.5, 7.75]);
    expect_on(&op.output_quantization(Quantization::new(0.25, 3)), &line, &[3.0, 13.0, 34.0]);
}

#[test]
fn half_floats_add_up_in_f32() {
    expect(Pool::new(Reduce::Sum, Window::Global), &[f16::ONE; 4096], &[4096.0]);
    expect(Pool::new(Reduce::Sum, Window::Global), &[bf16::ONE; 4096], &[4096.0]);
    expect(Pool::avg(2), &[f16::MAX; 2], &[65504.0]);
    expect(Pool::new(Reduce::Sum, 2), &[f16::MAX, f16::MAX, f16::ONE, f16::ONE], &[INF, 2.0]);
}

#[test]
fn max_then_clamp_equals_relu_then_max() {
    let mut rng = fastrand::Rng::with_seed(6);
    let before: Vec<_> = (0..3 * 11 * 14).map(|_| rng.f32() - 0.9).collect();
    let after_relu: Vec<_> = before.iter().map(|value| value.max(0.0)).collect();
    let op = Pool::max([3, 2]).stride([2, 1]).padding(1);
    for pooler in poolers() {
        let run = |op: &Pool, data: &[f32]| {
            pooler.run_blocking(op, TensorView::new(data, [1, 3, 11, 14]).unwrap()).unwrap().values
        };
        let fused = run(&op.clone().clamp(0.0, None), &before);
        assert_eq!(fused.as_slice::<f32>(), run(&op, &after_relu).as_slice::<f32>());
        assert_ne!(fused, run(&op, &before));
    }
}

#[test]
fn a_clamp_keeps_nans_lifts_empty_windows_and_leaves_indices() {
    let indices =
        expect(Pool::argmax(2).padding([[2, 0]]).clamp(1.0, 6.0), &[8.0, 9.0, 0.0, NAN], &[1.0, 6.0, NAN]);
    assert_eq!(indices, [NONE, 1, 3]);
}

#[test]
fn no_batch_or_no_channels_gives_an_empty_output() {
    for pooler in poolers() {
        for (shape, pooled) in [([0, 3, 4], [0, 3, 2]), ([2, 0, 4], [2, 0, 2])] {
            let output =
                pooler.run_blocking(&Pool::argmax(2), TensorView::new::<u8>(&[], shape).unwrap()).unwrap();
            assert_eq!((output.values.shape(), output.indices), (&pooled[..], Some(vec![])));
        }
    }
}

#[test]
fn a_crop_is_pooled_with_its_own_positions() {
    let image: Vec<_> = (0..20_u8).collect();
    let crop = TensorView::new(&image, [1, 1, 4, 5]).unwrap().slice(2, 1..3).unwrap().slice(3, 1..5).unwrap();
    assert_eq!(expect_on(&Pool::argmax(2), &crop, &[12.0, 14.0]), [5, 7]);
}

#[test]
fn the_async_call_can_move_between_threads() {
    for pooler in poolers() {
        let (op, input) = (Pool::max(5), TensorView::new(&FIVE, [1, 1, 5]).unwrap());
        let call = pooler.run(&op, input);
        let output = std::thread::scope(|scope| scope.spawn(|| pollster::block_on(call)).join().unwrap());
        assert_eq!(output.unwrap().values.as_slice::<f32>().unwrap(), [5.0]);
    }
}
