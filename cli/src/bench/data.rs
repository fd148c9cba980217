//! The elements that benchmarks run on.

use anyhow::Result;
use wgpu_pooling::half::{bf16, f16};
use wgpu_pooling::{DType, Padding, Pool, Pooler, Scalar, TensorInfo, TensorView};

use crate::array::Array;

/// Floats from `low` up to 1, or integers of any value.
pub fn random(info: &TensorInfo, low: f32) -> Array {
    let mut rng = fastrand::Rng::with_seed(info.element_count());
    let floats = (0..info.element_count()).map(|_| low + rng.f32() * (1.0 - low));
    match info.dtype() {
        DType::F32 => Array::new(&floats.collect::<Vec<_>>(), info.shape()),
        DType::F16 => Array::new(&floats.map(f16::from_f32).collect::<Vec<_>>(), info.shape()),
        DType::Bf16 => Array::new(&floats.map(bf16::from_f32).collect::<Vec<_>>(), info.shape()),
        DType::F64 => Array::new(&floats.map(f64::from).collect::<Vec<_>>(), info.shape()),
        dtype => {
            let mut bytes = vec![0; info.element_count() as usize * dtype.size()];
            rng.fill(&mut bytes);
            Array { info: info.clone(), bytes }
        }
    }
}

/// Makes random integers into runs of equal ones, of `count` different values.
pub fn make_labels(array: &mut Array, count: u32) {
    let (size, mut rng) = (array.info.dtype().size(), fastrand::Rng::with_seed(count.into()));
    let (labels, mut label) =
        (array.bytes[..array.bytes.len().min(count.max(1) as usize * size)].to_vec(), 0);
    for element in array.bytes.chunks_mut(size) {
        if rng.u8(..8) == 0 {
            label = rng.usize(..labels.len() / size);
        }
        element.copy_from_slice(&labels[label * size..][..size]);
    }
}

/// Gives one element in twenty the nodata value.
pub fn scatter_nodata(array: &mut Array, nodata: Scalar, pooler: &Pooler) -> Result<()> {
    // A window that lies wholly in the padding gives that value as an element.
    let (dtype, empty) = (array.info.dtype(), Pool::max(1).padding(Padding::from([[1, 0]])).nodata(nodata));
    let pooled =
        pooler.run_blocking(&empty, TensorView::from_bytes(&[0; 8], TensorInfo::new(dtype, [1, 1, 1]))?)?;
    let mut rng = fastrand::Rng::with_seed(20);
    for element in array.bytes.chunks_mut(dtype.size()).filter(|_| rng.u8(..20) == 0) {
        element.copy_from_slice(&pooled.values.as_bytes()[..dtype.size()]);
    }
    Ok(())
}
