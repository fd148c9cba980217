//! Variances, quantiles and least counts, where they are hard. The random problems of the other files draw them too.

use fastrand::Rng;
use wgpu_pooling::{DType, Footprint, Job, Nan, Pool, Reduce, TensorInfo, TensorView, Window};

use crate::support::harness::Problem;
use crate::support::lines::{gives, line};
use crate::support::textures::refused;
use crate::support::{data, poolers};

fn windows() -> [Pool; 6] {
    let filter = |op: Pool| op.as_filter().unwrap();
    [
        filter(Pool::std(3)),
        filter(Pool::std(25)),
        filter(Pool::std(13).footprint(Footprint::Disc)),
        Pool::std(8).ddof(1),
        Pool::std(Window::adaptive([3, 5])),
        Pool::new(Reduce::Var, Window::Global),
    ]
}

#[test]
fn a_small_spread_on_a_large_mean_survives_beside_a_cliff() {
    let mut rng = Rng::with_seed(1);
    let height = |at: usize| if at % 70 < 50 { 3000.0 + 0.6 * (rng.f32() - 0.5) } else { 1e-3 * rng.f32() };
    let terrain: Vec<f32> = (0..48 * 70).map(height).collect();
    for op in windows() {
        let problem = Problem::new(op, TensorInfo::new(DType::F32, [1, 1, 48, 70]));
        let instance = problem.instance(&mut rng).with_input(bytemuck::cast_slice(&terrain));
        poolers().iter().for_each(|pooler| instance.check_on(pooler));
    }
}

#[test]
fn equal_taps_give_exactly_zero() {
    let (small, large, whole) = ([0.1_f32; 2000], [-3e38_f32; 2000], [65_521_u16; 2000]);
    let shape = [1, 1, 40, 50];
    let inputs =
        [TensorView::new(&small, shape), TensorView::new(&large, shape), TensorView::new(&whole, shape)];
    let inputs = inputs.map(Result::unwrap);
    for (op, input) in windows().iter().flat_map(|op| inputs.iter().map(move |input| (op, input))) {
        for pooler in poolers() {
            let got = data::values(&pooler.run_blocking(op, input).unwrap().values);
            assert!(got.iter().all(|&value| value == 0.0), "{} on {}", op.to_json(), pooler.backend());
        }
    }
}

#[test]
fn a_deviation_is_right_where_its_square_would_leave_the_type() {
    gives(&Pool::std(2), &line(&[-1e30_f32, 1e30, 1e-30, 3e-30]), &[1e30, 1e-30]);
}

#[test]
fn integers_have_a_spread_in_floats_and_a_sample_needs_two_taps() {
    let input = line(&[2_u8, 4, 4, 4, 5, 5, 7, 9]);
    gives(&Pool::std(8), &input, &[2.0]);
    gives(&Pool::new(Reduce::Var, 8).ddof(1), &input, &[32.0 / 7.0]);
    gives(&Pool::std([1]).stride(8).ddof(1), &input, &[f64::NAN]);
    let result =
        |dtype| Job::forward(&Pool::std(2), &TensorInfo::new(dtype, [1, 1, 2])).unwrap().output().dtype();
    assert_eq!([DType::U8, DType::I32, DType::I64].map(result), [DType::F32, DType::F32, DType::F64]);
}

#[test]
fn a_quantile_lies_between_the_two_nearest_taps() {
    let input = line(&[40.0_f32, 10.0, 20.0, 100.0]);
    for (share, want) in [(0.0, 10.0), (0.25, 17.5), (0.5, 30.0), (0.9, 82.0), (1.0, 100.0)] {
        gives(&Pool::quantile(share, 4), &input, &[want]);
    }
    gives(&Pool::quantile(0.5, 2), &line(&[-3e38_f32, 3e38]), &[0.0]);
    gives(&Pool::quantile(0.5, 2), &line(&[i32::MIN + 1, i32::MAX]), &[0.0]);
    refused(Job::forward(&Pool::quantile(1.5, 2), input.info()), "descriptor", "0 to 1");
}

#[test]
fn a_window_with_too_few_taps_is_missing() {
    let rolling = |op: Pool| op.stride(1).padding([[2, 0]]).nan(Nan::Ignore).min_count(2);
    let input = line(&[1.0_f32, 3.0, f32::NAN, f32::NAN, 8.0]);
    gives(&rolling(Pool::avg(3)), &input, &[f64::NAN, 2.0, 2.0, f64::NAN, f64::NAN]);
    gives(&rolling(Pool::max(3)).nodata(-1), &input, &[-1.0, 3.0, 3.0, -1.0, -1.0]);
    gives(&rolling(Pool::median(3)).nodata(0), &line(&[5_u8, 0, 7, 9]), &[0.0, 0.0, 7.0, 9.0]);
    let bytes = TensorView::new(&[1_u8; 3], [1, 1, 3]).unwrap();
    refused(Job::forward(&rolling(Pool::max(3)), bytes.info()), "descriptor", "nodata");
}
