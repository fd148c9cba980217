//! Elements of any type as `f64`, and random ones that provoke mistakes.

use fastrand::Rng;
use wgpu_pooling::half::{bf16, f16};
use wgpu_pooling::{DType, Tensor, TensorInfo};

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
            if ties { *rng.choice(&[0, 0, 1, 0x7f7f, 0x8080, 0xffff]).unwrap() } else { rng.u32(..) }
        } else if rng.f64() < odd_rate {
            odd_float(rng, dtype, exact)
        } else {
            let value = if ties { rng.i8(-2..3).into() } else { (rng.f32() - 0.5) * 8.0 };
            match dtype {
                DType::F16 => f16::from_f32(value).to_bits().into(),
                DType::Bf16 => bf16::from_f32(value).to_bits().into(),
                _ => value.to_bits(),
            }
        };
        bytes.extend(&bits.to_le_bytes()[..dtype.size()]);
    }
    bytes
}

fn odd_float(rng: &mut Rng, dtype: DType, exact: bool) -> u32 {
    let (sign, infinity) = match dtype {
        DType::F16 => (0x8000, 0x7c00),
        DType::Bf16 => (0x8000, 0x7f80),
        _ => (0x8000_0000, 0x7f80_0000),
    };
    let magnitudes = [sign - 1, sign - 1, infinity + 1, infinity, 0, 1, 5, infinity - 1];
    // f16's subnormals are normal in f32, so sums must get them right too.
    let allowed = if exact || dtype == DType::F16 { 8 } else { 5 };
    magnitudes[rng.usize(..allowed)] | if rng.bool() { sign } else { 0 }
}

/// The same floats with their signs cleared.
pub fn magnitudes(dtype: DType, bytes: &[u8]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    bytes.chunks_mut(dtype.size()).for_each(|element| *element.last_mut().unwrap() &= 0x7f);
    bytes
}

/// One unit in the last place of a float near `value`, or one step of an integer.
pub fn last_place(dtype: DType, value: f64) -> f64 {
    let (digits, least_exponent) = match dtype {
        DType::F32 => (23.0, -126.0),
        DType::F16 => (10.0, -14.0),
        DType::Bf16 => (7.0, -126.0),
        _ => return 1.0,
    };
    (value.abs().log2().floor().max(least_exponent) - digits).exp2()
}
