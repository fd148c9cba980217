//! The kernels' arithmetic at the ends of its range, and on every value where there are few enough.

use wgpu_pooling::half::f16;
use wgpu_pooling::{
    DType, DeviceClass, Divisor, Element, Family, Pool, Pooler, Quantization, Reduce, TensorInfo, TensorView,
};

use crate::support::{data, forced, gpu, poolers, reference};

fn pooled<T: Element>(pooler: &Pooler, op: &Pool, line: &[T]) -> Vec<f64> {
    data::values(&pooler.run_blocking(op, TensorView::new(line, [1, 1, line.len()]).unwrap()).unwrap().values)
}

#[track_caller]
fn near(got: &[f64], want: &[f64], what: impl std::fmt::Display) {
    let agrees = |(got, want): (&f64, &f64)| got == want || (got / want - 1.0).abs() < 1e-5;
    assert!(got.len() == want.len() && got.iter().zip(want).all(agrees), "{what}: {got:?}, not {want:?}");
}

#[test]
fn squares_neither_overflow_nor_vanish() {
    let line = [2e19_f32, 0.0, 1e-30, 1e-30, 2e38, -2e38, 3e7, 4e7, 3e-5, 1e30, 0.0, 0.0];
    let roots = [2e19, 1e-30 * 2_f64.sqrt(), 2e38 * 2_f64.sqrt(), 5e7, 1e30, 0.0];
    let families = Family::ALL.iter().map(|&family| forced(DeviceClass::Hardware, family).into());
    for pooler in poolers().into_iter().chain(families) {
        near(&pooled(&pooler, &Pool::new(Reduce::L2, 2), &line), &roots, pooler.backend());
        near(
            &pooled(&pooler, &Pool::new(Reduce::Rms, 2), &line),
            &roots.map(|root| root / 2_f64.sqrt()),
            pooler.backend(),
        );
    }
}

#[test]
fn a_norm_takes_values_above_two_to_the_126() {
    let line = [2e38_f32, -1e38, 3e38, 1.0, 1e-30, 2e-30];
    let roots = [9_f64.cbrt() * 1e38, 3e38, 9_f64.cbrt() * 1e-30];
    for pooler in poolers() {
        near(&pooled(&pooler, &Pool::new(Reduce::Lp(3.0), 2), &line), &roots, pooler.backend());
    }
}

#[test]
fn a_nan_of_either_sign_wins_a_minimum_and_a_maximum() {
    let nans =
        [0x7fc0_0000, 0xffc0_0000, 0x7f80_0001, 0xff80_0001, 0x7fff_ffff, 0xffff_ffff].map(f32::from_bits);
    let line: Vec<_> = nans.into_iter().flat_map(|nan| [1.0, nan, nan, -1.0]).collect();
    for (pooler, op) in poolers().iter().flat_map(|pooler| [(pooler, Pool::min(2)), (pooler, Pool::max(2))]) {
        let got = pooled(pooler, &op, &line);
        assert!(got.iter().all(|value| value.is_nan()), "{}: {got:?}", pooler.backend());
    }
}

#[test]
fn every_half_is_widened_exactly_and_rounded_to_even() {
    // Each finite half is averaged with itself, with the next, which makes a tie, and with zeros.
    let finite = (0..0x7bff_u16).flat_map(|bits| [bits, bits | 0x8000]);
    let windows = finite.flat_map(|bits| [[bits; 4], [bits, bits, bits + 1, bits + 1], [bits, 0, 0, 0]]);
    let line: Vec<_> = windows.flatten().map(f16::from_bits).collect();
    let want = pooled(&reference(), &Pool::avg(4), &line);
    let got = pooled(&gpu().into(), &Pool::avg(4), &line);
    assert_eq!(got.iter().zip(&want).enumerate().find(|(_, (got, want))| got != want), None);
}

/// Windows of `taps` elements whose sums, between them, are every sum that there can be.
fn every_sum(taps: usize, lowest: i32, highest: i32) -> impl Iterator<Item = i32> {
    let sums = 0..=(highest - lowest) as usize * taps;
    sums.flat_map(move |sum| (0..taps).map(move |tap| lowest + ((sum + tap) / taps) as i32))
}

#[test]
fn every_short_integer_sum_is_divided_exactly() {
    let (gpu, reference) = (Pooler::from(forced(DeviceClass::Hardware, Family::General)), reference());
    let types = [
        (DType::U8, 0, 255, 0),
        (DType::U8, 0, 255, 131),
        (DType::I8, -128, 127, -7),
        (DType::U16, 0, 65_535, 0),
    ];
    for (dtype, lowest, highest, zero_point) in types {
        let lengths: &[usize] = if dtype.size() == 1 { &[2, 3, 6, 7, 9, 25, 27, 30] } else { &[2, 3, 6] };
        for &taps in lengths {
            let bytes: Vec<_> = every_sum(taps, lowest, highest)
                .flat_map(|it| it.to_le_bytes().into_iter().take(dtype.size()))
                .collect();
            let info = TensorInfo::new(dtype, [1, 1, bytes.len() / dtype.size()]);
            let view =
                TensorView::from_bytes(&bytes, info.with_quantization(Quantization::new(1.0, zero_point)))
                    .unwrap();
            for divisor in [taps as u32, taps as u32 / 2, 2 * taps as u32] {
                let op = Pool::avg(taps as u32).divisor(Divisor::Fixed(divisor));
                let [got, want] = [&gpu, &reference].map(|pooler| pooler.run_blocking(&op, &view).unwrap());
                assert!(got == want, "{taps} taps of {dtype} from {zero_point}, over {divisor}");
            }
        }
    }
}
