//! Elements of any type as `f64`, and random ones that provoke mistakes.

use bytemuck::pod_read_unaligned;
use fastrand::Rng;
use wgpu_pooling::half::{bf16, f16};
use wgpu_pooling::{DType, Scalar, Tensor, TensorInfo};

/// The types that a GPU has.
pub fn gpu_types() -> Vec<DType> {
    DType::ALL.iter().copied().filter(|dtype| dtype.size() < 8).collect()
}

pub fn decode(dtype: DType, bytes: &[u8]) -> f64 {
    let two = || [bytes[0], bytes[1]];
    match dtype {
        DType::F32 => f32::from_le_bytes(bytes[..4].try_into().unwrap()).into(),
        DType::F16 => f16::from_le_bytes(two()).into(),
        DType::Bf16 => bf16::from_le_bytes(two()).into(),
        DType::U8 => bytes[0].into(),
        DType::I8 => (bytes[0] as i8).into(),
        DType::U16 => u16::from_le_bytes(two()).into(),
        DType::I16 => i16::from_le_bytes(two()).into(),
        DType::U32 => pod_read_unaligned::<u32>(&bytes[..4]).into(),
        DType::I32 => pod_read_unaligned::<i32>(&bytes[..4]).into(),
        DType::F64 => pod_read_unaligned(&bytes[..8]),
        DType::U64 => pod_read_unaligned::<u64>(&bytes[..8]) as f64,
        DType::I64 => pod_read_unaligned::<i64>(&bytes[..8]) as f64,
        other => panic!("no test data for {other}"),
    }
}

pub fn values(tensor: &Tensor) -> Vec<f64> {
    let dtype = tensor.info().dtype();
    tensor.as_bytes().chunks(dtype.size()).map(|bytes| decode(dtype, bytes)).collect()
}

/// The position in its buffer of each element, in row-major order.
pub fn offsets(info: &TensorInfo) -> Vec<usize> {
    info.shape().iter().zip(info.strides()).fold(vec![info.offset() as usize], |outer, (&size, &stride)| {
        outer.iter().flat_map(|start| (0..size).map(move |step| start + step * stride as usize)).collect()
    })
}

/// Enough bytes for `info`. Some draws are full of ties, and some have NaNs and infinities. For
/// a `max` or `min`, which are `exact`, there are subnormals and the largest values too.
pub fn random(rng: &mut Rng, info: &TensorInfo, exact: bool) -> Vec<u8> {
    let dtype = info.dtype();
    let (ties, odd_rate) = (rng.u8(0..3) == 0, *rng.choice(&[0.0, 0.0, 0.003, 0.05, 0.7]).unwrap());
    let mut bytes = Vec::new();
    while bytes.len() < info.buffer_size() as usize {
        let bits = if !dtype.is_float() {
            let sign = 1 << (8 * dtype.size() - 1);
            if ties { *rng.choice(&[0, 0, 1, sign - 1, sign, u64::MAX]).unwrap() } else { rng.u64(..) }
        } else if rng.f64() < odd_rate {
            odd_float(rng, dtype, exact)
        } else {
            bits_of(dtype, if ties { f64::from(rng.i8(-2..3)) } else { (rng.f64() - 0.5) * 8.0 }.into())
        };
        bytes.extend(&bits.to_le_bytes()[..dtype.size()]);
    }
    bytes
}

/// Enough weights for `info`: a mask, or any sizes. Few are zero, or so many that some windows have no other.
pub fn weights(rng: &mut Rng, info: &TensorInfo) -> Vec<u8> {
    let (is_mask, zeros) = (rng.bool(), *rng.choice(&[0.0, 0.1, 0.5, 0.97]).unwrap());
    let mut bytes = Vec::new();
    while bytes.len() < info.buffer_size() as usize {
        let weight = match info.dtype() {
            _ if rng.f64() < zeros => 0.into(),
            _ if is_mask => 1.into(),
            DType::U8 => rng.u8(..).into(),
            _ => (rng.f64() * *rng.choice(&[0.001, 1.0, 1.0, 30.0]).unwrap()).into(),
        };
        bytes.extend(&bits_of(info.dtype(), weight).to_le_bytes()[..info.dtype().size()]);
    }
    bytes
}

pub fn bits_of(dtype: DType, value: Scalar) -> u64 {
    match dtype {
        DType::F16 => f16::from_f64(value.to_f64()).to_bits().into(),
        DType::Bf16 => bf16::from_f64(value.to_f64()).to_bits().into(),
        DType::F32 => (value.to_f64() as f32).to_bits().into(),
        DType::F64 => value.to_f64().to_bits(),
        _ => value.to_integer().unwrap() as u64,
    }
}

/// Gives some of the elements this value: a few of them, or so many that some windows have nothing else.
pub fn scatter(rng: &mut Rng, dtype: DType, bytes: &mut [u8], value: Scalar) {
    let rate = *rng.choice(&[0.002, 0.1, 0.5, 0.97]).unwrap();
    for element in bytes.chunks_exact_mut(dtype.size()).filter(|_| rng.f64() < rate) {
        element.copy_from_slice(&bits_of(dtype, value).to_le_bytes()[..dtype.size()]);
    }
}

fn odd_float(rng: &mut Rng, dtype: DType, exact: bool) -> u64 {
    let (sign, infinity) = (1 << (8 * dtype.size() - 1), bits_of(dtype, f64::INFINITY.into()));
    let magnitudes = [sign - 1, sign - 1, infinity + 1, infinity, 0, 1, 5, infinity - 1];
    // f16's subnormals are normal in f32, so sums must get them right too.
    let allowed = if exact || dtype == DType::F16 { 8 } else { 5 };
    magnitudes[rng.usize(..allowed)] | if rng.bool() { sign } else { 0 }
}

/// The same floats with their signs cleared, but for those that are `kept`.
pub fn magnitudes(dtype: DType, bytes: &[u8], kept: Option<Scalar>) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for element in
        bytes.chunks_exact_mut(dtype.size()).filter(|element| Some(decode(dtype, element).into()) != kept)
    {
        *element.last_mut().unwrap() &= 0x7f;
    }
    bytes
}

/// One unit in the last place of a float near `value`, or one step of an integer.
pub fn last_place(dtype: DType, value: f64) -> f64 {
    let (digits, least_exponent) = match dtype {
        DType::F32 => (23.0, -126.0),
        DType::F16 => (10.0, -14.0),
        DType::Bf16 => (7.0, -126.0),
        DType::F64 => (52.0, -1022.0),
        _ => return 1.0,
    };
    (value.abs().log2().floor().max(least_exponent) - digits).exp2()
}
