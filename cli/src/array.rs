//! A tensor that the command owns, and how two of them are compared.

use anyhow::{Result, bail, ensure};
use serde::Deserialize;
use wgpu_pooling::half::{bf16, f16};
use wgpu_pooling::{DType, Element, Scalar, Tensor, TensorInfo, TensorView};

pub struct Array {
    pub info: TensorInfo,
    pub bytes: Vec<u8>,
}

impl Array {
    pub fn new<T: Element>(elements: &[T], shape: &[usize]) -> Self {
        Self { info: TensorInfo::new(T::DTYPE, shape), bytes: bytemuck::cast_slice(elements).to_vec() }
    }

    /// A dense copy of the elements of `view`, which is a view of `bytes`.
    pub fn copy_of(bytes: &[u8], view: &TensorInfo) -> Result<Self> {
        let (size, mut copy) = (view.dtype().size() as u64, Vec::new());
        copy.try_reserve_exact((view.element_count() * size).try_into()?)?;
        view.runs()
            .for_each(|run| copy.extend(&bytes[(run.start * size) as usize..(run.end * size) as usize]));
        Ok(Self::dense(view, copy))
    }

    /// The elements of `view`, which are `bytes` in row-major order.
    pub fn dense(view: &TensorInfo, bytes: Vec<u8>) -> Self {
        Self { info: view.dense(view.shape()), bytes }
    }

    pub fn view(&self) -> Result<TensorView<'_>> {
        Ok(TensorView::from_bytes(&self.bytes, self.info.clone())?)
    }
}

impl From<Tensor> for Array {
    fn from(tensor: Tensor) -> Self {
        Self { info: tensor.info().clone(), bytes: tensor.as_bytes().to_vec() }
    }
}

/// The bytes of an element that has this value, which must be one that it can have.
pub fn element(dtype: DType, value: Scalar) -> Vec<u8> {
    match dtype {
        DType::F64 => value.to_f64().to_le_bytes().into(),
        DType::F32 => (value.to_f64() as f32).to_le_bytes().into(),
        DType::F16 => f16::from_f64(value.to_f64()).to_le_bytes().into(),
        DType::Bf16 => bf16::from_f64(value.to_f64()).to_le_bytes().into(),
        _ => value.to_integer().unwrap_or(0).to_le_bytes()[..dtype.size()].into(),
    }
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tolerance {
    pub abs: f64,
    pub rel: f64,
}

/// Fails with the first element of `got` that isn't within `tolerance` of `want`'s.
pub fn compare(got: &[u8], want: &[u8], info: &TensorInfo, tolerance: Tolerance) -> Result<()> {
    let compare = match info.dtype() {
        DType::F32 => compare_as::<f32>,
        DType::F16 => compare_as::<f16>,
        DType::Bf16 => compare_as::<bf16>,
        DType::U8 => compare_as::<u8>,
        DType::I8 => compare_as::<i8>,
        DType::U16 => compare_as::<u16>,
        DType::I16 => compare_as::<i16>,
        DType::U32 => compare_as::<u32>,
        DType::I32 => compare_as::<i32>,
        DType::F64 => compare_as::<f64>,
        DType::U64 => compare_as::<u64>,
        DType::I64 => compare_as::<i64>,
        other => bail!("elements of {other} can't be compared"),
    };
    compare("element", got, want, info.shape(), tolerance)
}

pub fn compare_indices(got: Option<&[u32]>, want: Option<&[u32]>, shape: &[usize]) -> Result<()> {
    match (got, want) {
        (Some(got), Some(want)) => compare_as::<u32>(
            "index",
            bytemuck::cast_slice(got),
            bytemuck::cast_slice(want),
            shape,
            Tolerance::default(),
        ),
        (None, Some(_)) => bail!("indices are expected, but the operation gives none"),
        (_, None) => Ok(()),
    }
}

fn compare_as<T: bytemuck::Pod + Into<Scalar>>(
    what: &str,
    got: &[u8],
    want: &[u8],
    shape: &[usize],
    tolerance: Tolerance,
) -> Result<()> {
    ensure!(got.len() == want.len(), "the result has {} bytes, not {}", got.len(), want.len());
    if got == want {
        return Ok(());
    }
    let value = |bytes| -> Scalar { bytemuck::pod_read_unaligned::<T>(bytes).into() };
    let pairs = got.chunks(size_of::<T>()).map(value).zip(want.chunks(size_of::<T>()).map(value));
    for (number, (got, want)) in pairs.enumerate() {
        let distance = match got.to_integer().zip(want.to_integer()) {
            Some((got, want)) => got.abs_diff(want) as f64,
            None => (got.to_f64() - want.to_f64()).abs(),
        };
        let size = want.to_f64().abs();
        let agrees = got == want || (size.is_finite() && distance <= tolerance.abs + tolerance.rel * size);
        ensure!(agrees, "{what} {:?} is {got}, not {want}", coordinates(number, shape));
    }
    Ok(())
}

fn coordinates(mut number: usize, shape: &[usize]) -> Vec<usize> {
    let mut coordinates = shape.to_vec();
    for size in coordinates.iter_mut().rev() {
        (number, *size) = (number / *size, number % *size);
    }
    coordinates
}
