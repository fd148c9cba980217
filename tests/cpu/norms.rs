//! Norms and their gradients at the ends of the floats' range, and with powers that no `f32` holds.

use fastrand::Rng;
use wgpu_pooling::{
    Backend, DType, ErrorKind, Job, Layout, Pool, Pooler, Reduce, Saved, TensorInfo, TensorView,
};

use crate::support::harness::{Direction, Problem};
use crate::support::{draw, reference};

fn both() -> [Pooler; 2] {
    [Pooler::with_backend_blocking(Backend::Cpu).unwrap(), reference()]
}

fn line<T: wgpu_pooling::Element>(elements: &[T]) -> TensorView<'_> {
    TensorView::new(elements, [1, 1, elements.len()]).unwrap()
}

#[track_caller]
fn assert_near(got: &[f64], want: &[f64]) {
    let is_near = |(got, want): (&f64, &f64)| (got - want).abs() <= 1e-13 * want.abs();
    assert!(got.len() == want.len() && got.iter().zip(want).all(is_near), "{got:?}, not {want:?}");
}

#[test]
fn squares_of_doubles_neither_overflow_nor_vanish() {
    let elements = [3e200, -4e200, 3e-200, 4e-200, 3.0, 4.0];
    let inputs = [line(&elements), line(&elements).with_weights(line(&[1_u8; 6])).unwrap()];
    for (reduce, scale) in [(Reduce::L2, 1.0), (Reduce::Lp(2.0), 1.0), (Reduce::Rms, 0.5_f64.sqrt())] {
        for pooler in both() {
            let op = Pool::new(reduce, 2);
            for input in &inputs {
                let got = pooler.run_blocking(&op, input).unwrap().values;
                assert_near(got.as_slice().unwrap(), &[5e200, 5e-200, 5.0].map(|norm| scale * norm));
            }
            let back = pooler.backward_blocking(&op, line(&[1.0_f64; 3]), Saved::input(&inputs[0])).unwrap();
            assert_near(
                back.values.as_slice().unwrap(),
                &[0.6, -0.8, 0.6, 0.8, 0.6, 0.8].map(|slope| scale * slope),
            );
        }
    }
}

#[test]
fn a_power_keeps_all_of_its_digits() {
    let op = Pool::from_json(r#"{"reduce":{"lp":1.1},"window":2}"#).unwrap();
    assert_eq!(op.to_json(), r#"{"reduce":{"lp":1.1},"window":2}"#);
    let norm = (3_f64.powf(1.1) + 4_f64.powf(1.1)).powf(1.0 / 1.1);
    for (pooler, scale) in both().iter().flat_map(|pooler| [(pooler, 1.0), (pooler, 1e290), (pooler, 1e-290)])
    {
        let elements = [3.0 * scale, 4.0 * scale];
        assert_near(
            pooler.run_blocking(&op, line(&elements)).unwrap().values.as_slice().unwrap(),
            &[norm * scale],
        );
        let back = pooler.backward_blocking(&op, line(&[1.0_f64]), Saved::input(line(&elements))).unwrap();
        assert_near(back.values.as_slice().unwrap(), &[3.0, 4.0].map(|tap: f64| (tap / norm).powf(0.1)));
    }
}

#[test]
fn a_high_power_goes_back_within_its_bound_and_not_on_a_gpu() {
    let mut rng = Rng::with_seed(1);
    for (power, &layout) in
        [7.5, 1000.0, 1e5].into_iter().flat_map(|power| Layout::ALL.iter().map(move |it| (power, it)))
    {
        let op = Pool::new(Reduce::Lp(power), [9, 7]).stride([1, 2]).padding(3).layout(layout);
        let input = TensorInfo::new(DType::F32, draw::shaped(layout, 2, &[20, 30]));
        let close: Vec<_> =
            (0..input.element_count()).map(|_| 7.0 + 9.0 * rng.f32() / power as f32).collect();
        let problem = Problem { direction: Direction::Backward, ..Problem::new(op.clone(), input.clone()) };
        problem.instance(&mut rng).with_input(bytemuck::cast_slice(&close)).check_on(&both()[0]);
        let back = Job::backward(&op, &input, Job::forward(&op, &input).unwrap().output()).unwrap();
        assert_eq!(
            back.check_gpu_supports().err().map(|error| error.kind()),
            (power > 64.0).then_some(ErrorKind::BeyondGpus)
        );
    }
}
