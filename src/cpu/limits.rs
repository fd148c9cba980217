//! Keeps results inside the clamp, and inside the range of an 8-bit output.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16, u8x16};

use super::tensors::round;
use super::vectors::{LANES, Word, narrow};
use crate::{DType, Quantization};

#[derive(Clone, Copy)]
pub struct Limits {
    floats: [f32; 2],
    /// The bounds of an 8-bit output, counted from its type's lowest value.
    pub bytes: [u8; 2],
    lowest: f64,
    zero_point: f64,
}

impl Limits {
    /// `clamp` is in real values, and the rest describes the output.
    pub fn new(clamp: [f32; 2], dtype: DType, quantization: Quantization) -> Self {
        let (scale, zero_point) = (f64::from(quantization.scale()), f64::from(quantization.zero_point()));
        let lowest = if dtype == DType::I8 { -128.0 } else { 0.0 };
        let bytes = clamp.map(|bound| (round(f64::from(bound) / scale + zero_point).trunc() - lowest) as u8);
        Self { floats: clamp, bytes, lowest, zero_point }
    }

    #[inline(always)]
    pub fn word(self, value: f32) -> Word {
        let [low, high] = self.floats;
        let raised = if value < low { low } else { value };
        (if raised > high { high } else { raised }).to_le_bytes()
    }

    #[inline(always)]
    pub fn words<S: Simd>(self, values: f32x16<S>) -> [Word; LANES] {
        let (low, high) =
            (f32x16::splat(values.simd, self.floats[0]), f32x16::splat(values.simd, self.floats[1]));
        let raised = values.simd_lt(low).select(low, values);
        bytemuck::cast(raised.simd_gt(high).select(high, raised).to_array())
    }

    #[inline(always)]
    pub fn bytes_of<S: Simd>(self, steps: f32x16<S>) -> u8x16<S> {
        let (low, high) =
            (i32::from(self.bytes[0]) + self.lowest as i32, i32::from(self.bytes[1]) + self.lowest as i32);
        let shifted = steps + self.zero_point as f32;
        narrow(
            i32x16::truncate_from(shifted + f32x16::splat(steps.simd, 0.5).copysign(shifted))
                .max(low)
                .min(high),
        )
    }

    #[inline(always)]
    pub fn byte(self, steps: f64) -> u8 {
        let [low, high] = self.bytes.map(|bound| i32::from(bound) + self.lowest as i32);
        (round(steps + self.zero_point) as i32).clamp(low, high) as u8
    }
}
