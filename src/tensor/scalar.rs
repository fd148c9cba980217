//! One number of any element type.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

use half::{bf16, f16};

/// A number that keeps every value of every element type exactly. `into` makes one from any of them.
///
/// Numbers of different types are equal if their values are, and a NaN equals a NaN.
///
/// ```
/// use wgpu_pooling::Scalar;
///
/// assert_eq!(Scalar::from(-9999_i16), Scalar::from(-9999.0));
/// assert_eq!(Scalar::from(u64::MAX).to_integer(), Some(u64::MAX.into()));
/// assert_eq!(format!("{:6.2}", Scalar::from(0.756)), "  0.76");
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Scalar(Number);

/// Whatever an integer type can hold is `Whole`, so each value has one form.
#[derive(Clone, Copy, Debug)]
enum Number {
    Whole(i128),
    Real(f64),
}

impl Scalar {
    pub(crate) const fn whole(value: i128) -> Self {
        Self(Number::Whole(value))
    }

    /// The number with the fewest decimals that names `value`: 0.1, and not 0.100000001.
    pub(crate) fn as_written(value: f32) -> Self {
        let rounded = |unit: f64| (f64::from(value) * unit).round() / unit;
        let mut numbers = (0..=f64::DIGITS as i32).map(|decimals| rounded(10_f64.powi(decimals)));
        numbers.find(|&number| number as f32 == value).unwrap_or(value.into()).into()
    }

    /// The nearest `f64`.
    pub fn to_f64(self) -> f64 {
        match self.0 {
            Number::Whole(value) => value as f64,
            Number::Real(value) => value,
        }
    }

    /// The value, if it is one that `i64` or `u64` can hold.
    pub fn to_integer(self) -> Option<i128> {
        if let Number::Whole(value) = self.0 { Some(value) } else { None }
    }

    pub(crate) fn is_nan(self) -> bool {
        matches!(self.0, Number::Real(value) if value.is_nan())
    }

    /// The order of two numbers. A NaN is level with everything.
    pub(crate) fn compare(self, other: Self) -> Ordering {
        match (self.0, other.0) {
            (Number::Whole(a), Number::Whole(b)) => a.cmp(&b),
            _ => self.to_f64().partial_cmp(&other.to_f64()).unwrap_or(Ordering::Equal),
        }
    }

    /// Keeps a NaN.
    pub(crate) fn clamp(self, [low, high]: [Self; 2]) -> Self {
        match (self.compare(low), self.compare(high)) {
            (Ordering::Less, _) => low,
            (_, Ordering::Greater) => high,
            _ => self,
        }
    }

    fn identity(self) -> (Option<i128>, Option<u64>) {
        (self.to_integer(), (!self.is_nan()).then(|| self.to_f64().to_bits()))
    }
}

impl From<f64> for Scalar {
    fn from(value: f64) -> Self {
        match value {
            _ if value.fract() != 0.0 || !(i64::MIN as f64..u64::MAX as f64).contains(&value) => {
                Self(Number::Real(value))
            }
            ..0.0 => (value as i64).into(),
            _ => (value as u64).into(),
        }
    }
}

macro_rules! conversions {
    ($($type:ty),+ => $make:expr) => {$(
        impl From<$type> for Scalar {
            fn from(value: $type) -> Self {
                $make(value.into())
            }
        }
    )+};
}

conversions!(u8, i8, u16, i16, u32, i32, u64, i64 => Self::whole);
conversions!(f32, f16, bf16 => <Self as From<f64>>::from);

impl PartialEq for Scalar {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Scalar {}

impl Hash for Scalar {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Number::Whole(value @ 0..) => (value as u64).fmt(f),
            Number::Whole(value) => (value as i64).fmt(f),
            Number::Real(value) => fmt::Debug::fmt(&value, f),
        }
    }
}
