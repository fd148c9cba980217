//! Holds the CPU back end to the reference on one small job, in every direction that the job has.

use serde_json::json;
use wgpu_pooling::{
    Backend, DType, Output, Pool, Pooler, Reduce, Result, Saved, Tensor, TensorInfo, TensorView,
};

pub fn has_gradient(op: &Pool, input: &TensorInfo) -> bool {
    let is_plain = op.get_border().is_none() && op.get_nodata().is_none();
    let takes_every_tap = op.get_footprint().is_none() && op.get_min_count().is_none();
    let has_one = matches!(
        op.get_reduce(),
        Reduce::Max | Reduce::Min | Reduce::Avg | Reduce::Sum | Reduce::Rms | Reduce::Lp(_)
    );
    input.dtype().is_float() && is_plain && takes_every_tap && has_one
}

pub fn cpu_with_reference(op: &Pool, info: &TensorInfo) {
    let (bytes, is_float) = (elements(info), info.dtype().is_float());
    let input = TensorView::from_bytes(&bytes, info.clone()).unwrap();
    let is_exact = match json!(op)["reduce"].as_str() {
        Some("max" | "min" | "median" | "mode" | "open" | "tophat") => true,
        Some("avg" | "sum") => !is_float,
        _ => false,
    };
    let pooled = agree(op, is_exact, |pooler| pooler.run_blocking(op, &input));

    let bytes = elements(pooled.values.info());
    let given = TensorView::from_bytes(&bytes, pooled.values.info().clone()).unwrap();
    if has_gradient(op, info) {
        agree(op, false, |pooler| pooler.backward_blocking(op, &given, Saved::input(&input)));
    }
    if let Some(indices) = &pooled.indices {
        agree(op, true, |pooler| pooler.unpool_blocking(op, &given, indices, info.shape()));
    }
}

/// Small, positive elements of any type. No terms cancel, so a sum's error bound is a share of the sum.
fn elements(info: &TensorInfo) -> Vec<u8> {
    (0..info.buffer_size()).map(|number| (0x30 + number * 7 % 13) as u8).collect()
}

/// Gives the reference's result.
fn agree(op: &Pool, is_exact: bool, call: impl Fn(&Pooler) -> Result<Output>) -> Output {
    let [got, want] = [Backend::Cpu, Backend::Reference].map(|backend| call(&open(backend)).unwrap());
    let (json, info) = (op.to_json(), want.values.info());
    assert_eq!((got.values.info(), &got.indices), (info, &want.indices), "{json}");
    if is_exact {
        assert_eq!(got.values, want.values, "{json}");
    } else if got.values != want.values {
        for (got, want) in numbers(&got.values).into_iter().zip(numbers(&want.values)) {
            assert!(
                got.total_cmp(&want).is_eq() || (got - want).abs() <= slack(info.dtype(), want),
                "{got}, not {want}: {json} on {info:?}"
            );
        }
    }
    want
}

fn open(backend: Backend) -> Pooler {
    Pooler::with_backend_blocking(backend).unwrap()
}

/// A window of one tap reads any type as `f32`.
fn numbers(tensor: &Tensor) -> Vec<f64> {
    let read = open(Backend::Reference).run_blocking(&Pool::max(1).output_type(DType::F32), tensor).unwrap();
    read.values.as_slice::<f32>().unwrap().iter().map(|&value| value.into()).collect()
}

/// The error that the manual allows: one step of an integer, or `1e-5` of a float and a unit in its last place.
fn slack(dtype: DType, value: f64) -> f64 {
    let (digits, least_exponent) = match dtype {
        DType::F32 => (23.0, -126.0),
        DType::F16 => (10.0, -14.0),
        DType::Bf16 => (7.0, -126.0),
        // These are read through `f32` here.
        DType::F64 | DType::U32 | DType::I32 | DType::U64 | DType::I64 => {
            return 1e-6 * value + f64::from(!dtype.is_float());
        }
        _ => return 1.0,
    };
    1e-5 * value + (value.log2().floor().max(least_exponent) - digits).exp2()
}
