//! Element types and their quantisation.

use std::hash::{Hash, Hasher};

use half::{bf16, f16};

use crate::names::named_enum;
use crate::{Error, Result};

named_enum! {
    /// The type of a tensor's elements. None of them needs a device feature, but WebGPU has no 64-bit
    /// types, so those run only on the CPU and in the reference.
    pub enum DType for tensor "dtype" {
        /// IEEE single precision.
        F32 = "f32",
        /// IEEE half precision.
        F16 = "f16",
        /// The upper half of an `f32`.
        Bf16 = "bf16",
        /// Unsigned 8-bit integers.
        U8 = "u8",
        /// Signed 8-bit integers.
        I8 = "i8",
        /// Unsigned 16-bit integers.
        U16 = "u16",
        /// Signed 16-bit integers.
        I16 = "i16",
        /// Unsigned 32-bit integers.
        U32 = "u32",
        /// Signed 32-bit integers.
        I32 = "i32",
        /// IEEE double precision.
        F64 = "f64",
        /// Unsigned 64-bit integers.
        U64 = "u64",
        /// Signed 64-bit integers.
        I64 = "i64",
    }
}

impl DType {
    /// The size of one element in bytes.
    pub fn size(self) -> usize {
        match self {
            Self::F64 | Self::U64 | Self::I64 => 8,
            Self::F32 | Self::U32 | Self::I32 => 4,
            Self::F16 | Self::Bf16 | Self::U16 | Self::I16 => 2,
            Self::U8 | Self::I8 => 1,
        }
    }

    /// Whether this is a floating-point type.
    pub fn is_float(self) -> bool {
        self.integer_range().is_none()
    }

    /// How many 32-bit words it takes to hold one element.
    pub(crate) fn words(self) -> usize {
        self.size().div_ceil(4)
    }

    /// Whether some of its values don't fit in an `f32`.
    pub(crate) fn is_wide(self) -> bool {
        self.size() >= 4 && self != Self::F32
    }

    /// The lowest and highest value of an integer type.
    pub(crate) fn integer_range(self) -> Option<(i128, i128)> {
        let half = i128::from(self.sign_bit());
        match self {
            Self::F32 | Self::F16 | Self::Bf16 | Self::F64 => None,
            Self::U8 | Self::U16 | Self::U32 | Self::U64 => Some((0, 2 * half - 1)),
            Self::I8 | Self::I16 | Self::I32 | Self::I64 => Some((-half, half - 1)),
        }
    }
}

/// A Rust type that a tensor can hold: one for each [`DType`].
pub trait Element: bytemuck::Pod + sealed::Sealed {
    /// The matching [`DType`].
    const DTYPE: DType;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! elements {
    ($($type:ty => $dtype:ident),+) => {$(
        impl sealed::Sealed for $type {}
        impl Element for $type {
            const DTYPE: DType = DType::$dtype;
        }
    )+};
}

elements!(f32 => F32, f16 => F16, bf16 => Bf16, f64 => F64);
elements!(u8 => U8, i8 => I8, u16 => U16, i16 => I16, u32 => U32, i32 => I32, u64 => U64, i64 => I64);

/// What an integer element stands for: the real value `(element - zero_point) * scale`.
#[derive(Clone, Copy, Debug)]
pub struct Quantization {
    scale: f32,
    zero_point: i32,
}

impl Quantization {
    /// The scale must be positive and finite, and the zero point a value of the element type.
    pub fn new(scale: f32, zero_point: i32) -> Self {
        Self { scale, zero_point }
    }

    /// The real distance between neighbouring integers.
    pub fn scale(self) -> f32 {
        self.scale
    }

    /// The integer that stands for zero.
    pub fn zero_point(self) -> i32 {
        self.zero_point
    }

    /// Says what is wrong with using this for elements of `dtype`.
    pub(crate) fn check(self, dtype: DType, error: &dyn Fn(String) -> Error) -> Result<()> {
        let Self { scale, zero_point } = self;
        let reason = match dtype.integer_range() {
            None => format!("it applies to integer tensors, and this one is {dtype}"),
            Some(_) if dtype.is_wide() => {
                format!("it applies to integers of 8 and 16 bits, and this tensor is {dtype}")
            }
            Some(_) if !(scale.is_normal() && scale > 0.0) => {
                format!("scale {scale} must be positive and finite")
            }
            Some((low, high)) if !(low..=high).contains(&zero_point.into()) => {
                let (low, high) = (low as i32, high as i32);
                format!("zeroPoint {zero_point} is outside {dtype}'s range of {low} to {high}")
            }
            Some(_) => return Ok(()),
        };
        Err(error(reason))
    }
}

impl Default for Quantization {
    /// Plain integers: scale 1 and zero point 0.
    fn default() -> Self {
        Self::new(1.0, 0)
    }
}

impl PartialEq for Quantization {
    fn eq(&self, other: &Self) -> bool {
        (self.scale.to_bits(), self.zero_point) == (other.scale.to_bits(), other.zero_point)
    }
}

impl Eq for Quantization {}

impl Hash for Quantization {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.scale.to_bits(), self.zero_point).hash(state);
    }
}
