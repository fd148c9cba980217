//! Short lines whose results are worked by hand.

use wgpu_pooling::{Element, Pool, TensorView};

use super::{data, poolers};

pub fn line<T: Element>(elements: &[T]) -> TensorView<'_> {
    TensorView::new(elements, [1, 1, elements.len()]).unwrap()
}

#[track_caller]
pub fn gives(op: &Pool, input: &TensorView<'_>, want: &[f64]) {
    for pooler in poolers() {
        let got = data::values(&pooler.run_blocking(op, input.clone()).unwrap().values);
        let agrees = |(got, want): (&f64, &f64)| {
            got == want || (got.is_nan() && want.is_nan()) || (got - want).abs() <= 1e-6 * want.abs()
        };
        assert!(got.len() == want.len() && got.iter().zip(want).all(agrees), "{}: {got:?}", pooler.backend());
    }
}
