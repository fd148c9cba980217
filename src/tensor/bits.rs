//! Single elements of any type, as their bits in the low end of a `u64`.

use half::{bf16, f16};

use crate::{DType, Scalar};

impl DType {
    /// The highest of an element's bits.
    pub(crate) fn sign_bit(self) -> u64 {
        1 << (8 * self.size() - 1)
    }

    /// All of an element's bits.
    pub(crate) fn ones(self) -> u64 {
        u64::MAX >> (64 - 8 * self.size())
    }

    /// The element at `offset` among those in `bytes`.
    #[inline]
    pub(crate) fn load(self, bytes: &[u8], offset: usize) -> u64 {
        match self.size() {
            1 => bytes[offset].into(),
            2 => u16::from_le_bytes(bytes.as_chunks().0[offset]).into(),
            4 => u32::from_le_bytes(bytes.as_chunks().0[offset]).into(),
            _ => u64::from_le_bytes(bytes.as_chunks().0[offset]),
        }
    }

    /// Whether the weight at `offset` among those in `bytes` is above zero.
    #[cfg(feature = "cpu-everyday")]
    #[inline]
    pub(crate) fn is_positive(self, bytes: &[u8], offset: usize) -> bool {
        let bits = self.load(bytes, offset);
        if self == Self::F32 { f32::from_bits(bits as u32) > 0.0 } else { bits > 0 }
    }

    pub(crate) fn store(self, bytes: &mut [u8], offset: usize, bits: u64) {
        bytes[offset * self.size()..][..self.size()].copy_from_slice(&bits.to_le_bytes()[..self.size()]);
    }

    /// The number that an element is, before any quantisation.
    pub(crate) fn value(self, bits: u64) -> Scalar {
        match self {
            Self::F32 => f32::from_bits(bits as u32).into(),
            Self::F16 => f16::from_bits(bits as u16).into(),
            Self::Bf16 => bf16::from_bits(bits as u16).into(),
            Self::F64 => f64::from_bits(bits).into(),
            Self::U8 | Self::U16 | Self::U32 | Self::U64 => bits.into(),
            Self::I8 | Self::I16 | Self::I32 | Self::I64 => {
                Scalar::whole(i128::from(bits ^ self.sign_bit()) - i128::from(self.sign_bit()))
            }
        }
    }

    /// The element that is nearest to `value`. Integers round halves away from zero, and saturate.
    pub(crate) fn nearest(self, value: impl Into<Scalar>) -> u64 {
        let value = value.into();
        match (self, self.integer_range()) {
            (_, Some((low, high))) => {
                let whole = value.to_integer().unwrap_or_else(|| value.to_f64().round() as i128);
                whole.max(low).min(high) as u64 & self.ones()
            }
            (Self::F32, _) => (value.to_f64() as f32).to_bits().into(),
            (Self::F16, _) => f16::from_f64(value.to_f64()).to_bits().into(),
            (Self::Bf16, _) => bf16::from_f64(value.to_f64()).to_bits().into(),
            _ => value.to_f64().to_bits(),
        }
    }

    pub(crate) fn keys(self) -> Keys {
        let is_unsigned = self.integer_range().is_some_and(|(low, _)| low == 0);
        let magnitude = self.sign_bit() - 1;
        Keys {
            sign: if is_unsigned { 0 } else { self.sign_bit() },
            magnitude: if self.is_float() { magnitude } else { 0 },
            infinity: if self.is_float() { self.nearest(f64::INFINITY) } else { 0 },
        }
    }
}

/// Turns a type's elements into unsigned integers of the same size and order, and back. The key of -0
/// is just below that of +0, and NaNs lie beyond the infinities.
#[derive(Clone, Copy)]
pub(crate) struct Keys {
    /// The sign bit, if the type has one.
    pub sign: u64,
    /// A float's other bits, and those of its infinity. An integer has 0 for both.
    pub magnitude: u64,
    pub infinity: u64,
}

impl Keys {
    #[inline]
    pub fn key(self, bits: u64) -> u64 {
        bits ^ self.sign ^ if bits & self.sign == 0 { 0 } else { self.magnitude }
    }

    #[inline]
    pub fn bits(self, key: u64) -> u64 {
        key ^ self.sign ^ if key & self.sign == 0 { self.magnitude } else { 0 }
    }

    #[inline]
    pub fn is_nan(self, bits: u64) -> bool {
        bits & self.magnitude > self.infinity
    }
}
