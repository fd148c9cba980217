//! Rounds and converts single numbers without a branch, so that a loop over a row of them is vectorised.

use half::f16;

/// Adding this leaves the nearest integer in a float's low bits.
pub const ROUNDER: f64 = (3_u64 << 51) as f64;

/// Keeps a NaN.
#[inline(always)]
pub fn between<T: PartialOrd>(value: T, [low, high]: [T; 2]) -> T {
    let raised = if value < low { low } else { value };
    if raised > high { high } else { raised }
}

/// Adds a half away from zero, so that truncating the result rounds halves away from zero.
#[inline(always)]
pub fn round(value: f64) -> f64 {
    value + 0.5_f64.copysign(value)
}

/// The low 32 bits of a whole number whose magnitude is below 2^51. Unlike a cast, this is vectorised.
#[inline(always)]
pub fn low_word(whole: f64) -> u32 {
    (whole + ROUNDER).to_bits() as u32
}

/// Rounds to the nearest, and ties to even.
#[inline(always)]
pub fn narrow_bfloat(value: f32) -> [u8; 2] {
    let bits = value.to_bits();
    let rounded = if value.is_nan() { bits | 1 << 22 } else { bits.wrapping_add(0x7fff + (bits >> 16 & 1)) };
    ((rounded >> 16) as u16).to_le_bytes()
}

#[inline(always)]
pub fn widen_bfloat([low, high]: [u8; 2]) -> f32 {
    f32::from_le_bytes([0, 0, low, high])
}

/// The difference between the biases of the exponents of `f32` and `f16`.
const REBIAS: u32 = 112 << 23;

/// Converts an `f16`. The `half` crate's conversion has branches.
#[inline(always)]
pub fn widen_half(pair: [u8; 2]) -> f32 {
    let bits = u32::from(u16::from_le_bytes(pair));
    let magnitude = bits & 0x7fff;
    let normal = (magnitude << 13) + if magnitude >= 0x7c00 { 2 * REBIAS } else { REBIAS };
    let subnormal = (magnitude as i32 as f32 * f16::MIN_POSITIVE_SUBNORMAL.to_f32_const()).to_bits();
    f32::from_bits(if magnitude < 0x400 { subnormal } else { normal } | (bits & 0x8000) << 16)
}

/// The reverse, which rounds to the nearest and ties to even.
#[inline(always)]
pub fn narrow_half(value: f32) -> [u8; 2] {
    let magnitude = value.abs().to_bits();
    let rounded = magnitude.wrapping_sub(REBIAS).wrapping_add(0xfff + (magnitude >> 13 & 1));
    let normal = if value.is_nan() { 0x7e00 } else { (rounded >> 13).min(0x7c00) };
    // The last place of a half is an `f16`'s smallest step, so the addition does the rounding.
    let subnormal = (value.abs() + 0.5).to_bits().wrapping_sub(0.5_f32.to_bits());
    let bits = if magnitude < REBIAS + (1 << 23) { subnormal } else { normal };
    ((bits | value.to_bits() >> 16 & 0x8000) as u16).to_le_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floats_at_and_beside_every_tie_narrow_as_the_half_crate_has_it() {
        for bits in (0..=u32::MAX).step_by(1 << 12).flat_map(|tie| [tie.wrapping_sub(1), tie, tie + 1]) {
            let value = f32::from_bits(bits);
            let (got, want) = (f16::from_le_bytes(narrow_half(value)), f16::from_f32(value));
            assert!(got.to_bits() == want.to_bits() || (got.is_nan() && want.is_nan()), "{bits:#x}");
            assert_eq!(narrow_bfloat(value), half::bf16::from_f32(value).to_le_bytes(), "{bits:#x}");
        }
    }

    #[test]
    fn every_half_widens_as_the_half_crate_has_it() {
        for bits in 0..=u16::MAX {
            let (got, want) = (widen_half(bits.to_le_bytes()), f16::from_bits(bits).to_f32());
            assert!(got.to_bits() == want.to_bits() || (got.is_nan() && want.is_nan()), "{bits:#x}");
        }
    }
}
