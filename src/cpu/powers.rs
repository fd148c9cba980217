//! Raises rows of numbers to a power, in vectors.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2};

use super::numbers::ROUNDER;
use super::vectors::vectorized;
use crate::geometry::Pooling;

/// Any `f32` to this power, and a sum of such numbers, is within the range of an `f64`.
const HIGHEST: f64 = 6.0;
const THIRD: f64 = 1.0 / 3.0;

/// The `p` of a job's norm, if its powers can be added up in `f64` without being scaled first.
pub fn unscaled_power(job: &Pooling) -> Option<f64> {
    let highest = if job.unpooled.dtype().is_wide() { 2.0 } else { HIGHEST };
    let power = job.op.reduce.norm_power()?;
    // `raise` is exact enough for the wide types only at whole powers.
    (power <= highest && (power.fract() == 0.0 || highest == HIGHEST)).then_some(power)
}

/// Replaces each value with its magnitude to a `power` from 0 to [`HIGHEST`]. A square root and a whole power are
/// rounded as usual, and any other is within 1e-9. A zero or a NaN stays one at every power, even at 0.
pub fn raise(values: &mut [f64], power: f64) {
    vectorized!(_ => match power {
        0.0 => each(values, |value| if value > 0.0 { 1.0 } else { value }),
        THIRD => each(values, cube_root),
        0.5 => each(values, f64::sqrt),
        1.0 => each(values, |value| value),
        2.0 => each(values, |value| value * value),
        3.0 => each(values, |value| value * value * value),
        _ => each(values, #[inline(always)] |value| any_power(value, power)),
    });
}

#[inline(always)]
fn each(values: &mut [f64], raised: impl Fn(f64) -> f64) {
    for value in values {
        *value = raised(value.abs());
    }
}

/// Newton's method for one over the root, which needs no division. `value` is not subnormal.
#[inline(always)]
fn cube_root(value: f64) -> f64 {
    // A float's bits are nearly its logarithm, so scaling them gives a guess that is within 4%.
    let scaled = f64::from((value.to_bits() >> 32) as i32) * -THIRD + (ROUNDER + f64::from(0x553e_f0ff));
    let mut inverse = f64::from_bits(scaled.to_bits() << 32);
    let third = value * THIRD;
    for _ in 0..3 {
        inverse *= 4.0 * THIRD - third * inverse * (inverse * inverse);
    }
    if value < f64::INFINITY { value * inverse * inverse } else { value }
}

/// It has no branch, and calls nothing. `value` is not subnormal.
#[inline(always)]
fn any_power(value: f64, power: f64) -> f64 {
    // The value is a power of two times a number near 1, whose logarithm has a short series.
    let biased = (value.to_bits() + (1.0_f64.to_bits() - FRAC_1_SQRT_2.to_bits())) >> 52;
    let near_one = f64::from_bits(value.to_bits().wrapping_sub(biased.wrapping_sub(1023) << 52));
    let exponent = f64::from_bits(ROUNDER.to_bits() + biased) - (ROUNDER + 1023.0);
    let ratio = (near_one - 1.0) / (near_one + 1.0);
    let series = [11.0, 9.0, 7.0, 5.0, 3.0, 1.0]
        .into_iter()
        .fold(0.0, |sum, odd| sum * (ratio * ratio) + 2.0 / LN_2 / odd);
    let logarithm = power * (exponent + ratio * series);

    let rounded = logarithm + ROUNDER;
    let rest = (logarithm - (rounded - ROUNDER)) * LN_2;
    let terms = [40320.0, 5040.0, 720.0, 120.0, 24.0, 6.0, 2.0, 1.0, 1.0];
    let series = terms.into_iter().fold(0.0, |sum, factorial| sum * rest + 1.0 / factorial);
    let raised = series * f64::from_bits(rounded.to_bits().wrapping_add(1023) << 52);
    if value > 0.0 && value < f64::INFINITY { raised } else { value }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_power_is_close_over_the_range_of_f32_and_of_its_sums() {
        let mut rng = fastrand::Rng::with_seed(1);
        for power in [1.0 / 6.0, 1.0 / 3.0, 0.5, 0.9, 1.5, 3.0, 4.0, HIGHEST] {
            let widest = if power < 1.0 { 900.0 } else { 149.0 };
            let values: Vec<_> = (0..5000).map(|_| -((2.0 * rng.f64() - 1.0) * widest).exp2()).collect();
            let mut raised = [&values[..], &[0.0, f64::INFINITY, f64::NAN]].concat();
            raise(&mut raised, power);
            for (value, got) in values.iter().zip(&raised) {
                assert!(
                    (got / value.abs().powf(power) - 1.0).abs() < 1e-9,
                    "{value} to {power} is not {got}"
                );
            }
            assert_eq!(format!("{:?}", &raised[5000..]), "[0.0, inf, NaN]");
        }
    }
}
