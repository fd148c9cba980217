//! Results that outgrow their input's type, and those that would land on nodata.

use wgpu_pooling::DType::*;
use wgpu_pooling::{Job, Pool, Quantization, Reduce, TensorInfo, TensorView, Window};

use crate::support::textures::refused;
use crate::support::{data, poolers};

#[test]
fn sums_and_norms_of_integers_get_a_type_that_holds_them() {
    for (reduce, input, taps, output) in [
        (Reduce::Sum, U8, 9, U32),
        (Reduce::Sum, I16, 65_536, I32),
        (Reduce::Sum, I16, 65_537, I64),
        (Reduce::Sum, U32, 1, U64),
        (Reduce::Sum, F16, 9, F16),
        (Reduce::L2, I32, 9, F32),
        (Reduce::Lp(3.0), U64, 9, F64),
        (Reduce::Rms, U8, 9, U8),
    ] {
        let job =
            Job::forward(&Pool::new(reduce, Window::Global), &TensorInfo::new(input, [1, 1, taps])).unwrap();
        assert_eq!(job.output().dtype(), output, "{reduce} of {taps} {input}");
    }
    let quantized = TensorInfo::new(U8, [1, 1, 2]).with_quantization(Quantization::new(0.5, 3));
    assert_eq!(Job::forward(&Pool::new(Reduce::Sum, 2), &quantized).unwrap().output().dtype(), U8);
    refused(
        Job::forward(&Pool::max(2).output_type(I16), &quantized),
        "descriptor",
        "a wider integer of its sign",
    );
}

#[test]
fn a_sum_saturates_only_in_a_type_that_is_named() {
    let (elements, sum) = ([32_767_i16, 32_767, 32_767, 32_767, 4115], Pool::new(Reduce::Sum, 5));
    for pooler in poolers() {
        for (op, want) in [(sum.clone(), 135_183.0), (sum.clone().output_type(I16), 32_767.0)] {
            let pooled = pooler.run_blocking(&op, TensorView::new(&elements, [1, 1, 5]).unwrap()).unwrap();
            assert_eq!(data::values(&pooled.values), [want]);
        }
    }
}

#[test]
fn a_mean_moves_off_nodata_towards_its_unrounded_value() {
    let elements = [-1_i16, 1, 0, -2, -1, 2, 0, 0, 0];
    for pooler in poolers() {
        let pooled =
            pooler.run_blocking(&Pool::avg(3).nodata(0), TensorView::new(&elements, [1, 1, 9]).unwrap());
        assert_eq!(data::values(&pooled.unwrap().values), [1.0, -1.0, 0.0], "{}", pooler.backend());
    }
}
