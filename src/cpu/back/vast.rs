//! Numbers with an exponent of any size, for the powers that no float holds.

use bytemuck::Zeroable;

/// `digits * 2^exponent`, with a whole exponent. Zero has any.
#[derive(Clone, Copy, Default, Zeroable)]
pub struct Vast {
    digits: f64,
    exponent: f64,
}

/// Two to a whole power from -1022 to 1023, and 0 below those.
#[inline(always)]
fn two_to(power: f64) -> f64 {
    f64::from_bits(((power.max(-1023.0) as i64 + 1023) as u64) << 52)
}

impl Vast {
    /// Its digits are from 1 to 2, unless it is zero, infinite or NaN.
    #[inline(always)]
    pub fn of(value: f64) -> Self {
        if value == 0.0 || !value.is_finite() {
            return Self { digits: value, exponent: 0.0 };
        }
        let (value, lost) = if value.is_normal() { (value, 0.0) } else { (value * two_to(64.0), 64.0) };
        let (bits, field) = (value.to_bits(), 0x7ff << 52);
        let exponent = ((bits & field) >> 52) as f64 - 1023.0 - lost;
        Self { digits: f64::from_bits(bits & !field | 1.0_f64.to_bits()), exponent }
    }

    /// A magnitude to a power.
    #[inline(always)]
    pub fn raised(value: f64, power: f64) -> Self {
        let Self { digits, exponent } = Self::of(value.abs());
        if !digits.is_normal() {
            return Self { digits, exponent };
        }
        // The product of the high half is exact, so a large exponent costs no digits.
        let high = f64::from_bits(power.to_bits() >> 26 << 26);
        let (whole, rest) = ((high * exponent).floor(), (power - high) * exponent + power * digits.log2());
        let rest = rest + (high * exponent - whole);
        Self { digits: (rest - rest.floor()).exp2(), exponent: whole + rest.floor() }
    }

    /// The root of one that is positive.
    #[inline(always)]
    pub fn root(self, power: f64) -> Self {
        let (high, whole) = (f64::from_bits(power.to_bits() >> 26 << 26), (self.exponent / power).round());
        let rest = self.exponent - high * whole - (power - high) * whole;
        Self { digits: ((rest + self.digits.log2()) / power).exp2(), exponent: whole }
    }

    #[inline(always)]
    pub fn plus(self, other: Self) -> Self {
        let [own, others] = [self, other].map(|it| if it.digits == 0.0 { f64::MIN } else { it.exponent });
        let exponent = own.max(others);
        Self {
            digits: self.digits * two_to(own - exponent) + other.digits * two_to(others - exponent),
            exponent,
        }
    }

    #[inline(always)]
    pub fn times(self, other: Self) -> Self {
        Self { digits: self.digits * other.digits, exponent: self.exponent + other.exponent }
    }

    #[inline(always)]
    pub fn over(self, other: Self) -> Self {
        Self { digits: self.digits / other.digits, exponent: self.exponent - other.exponent }
    }

    #[inline(always)]
    pub fn value(self) -> f64 {
        let half = (self.exponent / 2.0).floor();
        self.digits * two_to(half.min(1023.0)) * two_to((self.exponent - half).min(1023.0))
    }

    pub fn is_zero(self) -> bool {
        self.digits == 0.0
    }
}
