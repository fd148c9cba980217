//! The 32-bit and 64-bit types at the ends of their ranges, where a rank or a carry can go wrong.

use fastrand::Rng;
use wgpu_pooling::{
    Backend, DType, Divisor, Nan, Padding, Pool, Pooler, Reduce, Scalar, TensorInfo, TensorView,
};

/// Pools these bits on the CPU and in the reference, which must agree exactly.
fn check(op: &Pool, dtype: DType, shape: [usize; 4], bits: impl Iterator<Item = u64>) {
    let count = shape.iter().product();
    let bytes: Vec<_> =
        bits.take(count).flat_map(|bits| bits.to_le_bytes()[..dtype.size()].to_vec()).collect();
    let [cpu, reference] = [Backend::Cpu, Backend::Reference].map(|backend| {
        let input = TensorView::from_bytes(&bytes, TensorInfo::new(dtype, shape)).unwrap();
        Pooler::with_backend_blocking(backend).unwrap().run_blocking(op, input).unwrap()
    });
    assert_eq!(cpu.indices, reference.indices, "{dtype} {}", op.to_json());
    let [got, want] = [&cpu, &reference].map(|output| output.values.as_bytes().chunks(dtype.size()));
    for (number, (got, want)) in got.zip(want).enumerate() {
        let floats = || [got, want].map(|bytes| f64::from_le_bytes(bytes.try_into().unwrap()));
        let is_alike = |[a, b]: [f64; 2]| a == b || (a.is_nan() && b.is_nan());
        assert!(
            got == want || (dtype.is_float() && is_alike(floats())),
            "{dtype} {}: element {number} is {got:?}, not {want:?}",
            op.to_json()
        );
    }
}

/// Runs of equal values, so that whole windows are of one extreme.
fn runs_of<'a>(values: &'a [u64], rng: &'a mut Rng) -> impl Iterator<Item = u64> + 'a {
    std::iter::repeat_with(|| vec![values[rng.usize(..values.len())]; rng.usize(1..40)]).flatten()
}

#[test]
fn integers_are_exact_at_both_ends_of_their_range_and_where_their_words_meet() {
    let mut rng = Rng::with_seed(7);
    for dtype in [DType::U32, DType::I32, DType::U64, DType::I64] {
        let top = 1_u64 << (8 * dtype.size() - 1);
        let near = [0, top, 1 << 31, 1 << 32, u64::MAX << 32, rng.u64(..), rng.u64(..)];
        let values = near.map(|it| [it.wrapping_sub(2), it.wrapping_sub(1), it, it + 1]).concat();
        let ends: [Scalar; 2] = match dtype {
            DType::U32 => [0.into(), u32::MAX.into()],
            DType::I32 => [i32::MIN.into(), i32::MAX.into()],
            DType::U64 => [0.into(), u64::MAX.into()],
            _ => [i64::MIN.into(), i64::MAX.into()],
        };
        let ops =
            [Pool::max(2), Pool::min(2), Pool::argmax(2), Pool::argmin(2), Pool::avg(2), Pool::avg([2, 3])];
        let sums = [Pool::new(Reduce::Sum, 2), Pool::avg(2).divisor(Divisor::Fixed(1 << 18))];
        for (op, width) in ops.iter().chain(&sums).flat_map(|op| [(op, 5), (op, 83)]) {
            let op = op.clone().stride(1).padding(Padding::Same);
            let with_nodata = [ends[0], ends[1], 1.into()].map(|nodata| op.clone().nodata(nodata));
            for op in with_nodata.into_iter().chain([op.clone().clamp(-1.0, 3e9), op]) {
                check(&op, dtype, [1, 1, 1200 / width, width], runs_of(&values, &mut rng));
            }
        }
    }
}

#[test]
fn a_mean_of_the_largest_integers_is_exact_on_both_sides_of_the_longest_split_sum() {
    let mut rng = Rng::with_seed(8);
    for (dtype, end) in [(DType::U64, u64::MAX), (DType::I64, u64::MAX >> 1), (DType::I64, 1 << 63)] {
        for width in [511, 512, 513] {
            let near_the_end = std::iter::repeat_with(|| end ^ rng.u64(..4));
            check(&Pool::avg([512, width as u32]), dtype, [1, 1, 512, width], near_the_end);
        }
    }
}

#[test]
fn extremes_of_doubles_keep_infinities_and_subnormals_and_follow_nan_and_nodata() {
    let (mut rng, magnitudes) = (Rng::with_seed(9), [0.0, 5e-324, 1.0, f64::MAX, f64::INFINITY, f64::NAN]);
    let values = magnitudes.map(|it| [it.to_bits(), (-it).to_bits()]).concat();
    for op in [Pool::max(2), Pool::min(2), Pool::argmax(2), Pool::argmin(2)] {
        for (nan, width) in [(Nan::Propagate, 5), (Nan::Propagate, 83), (Nan::Ignore, 5), (Nan::Ignore, 83)] {
            let op = op.clone().stride(1).padding(Padding::Same).nan(nan);
            let with_nodata =
                [0.0, -1.0, f64::NEG_INFINITY, f64::NAN].map(|nodata| op.clone().nodata(nodata));
            for op in with_nodata.into_iter().chain([op.clone().clamp(-0.5, 1.0), op]) {
                check(&op, DType::F64, [1, 1, 1200 / width, width], runs_of(&values, &mut rng));
            }
        }
    }
}
