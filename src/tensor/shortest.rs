//! The decimal number that an `f32` stands for. Printing and parsing it would add 20 kB to the npm package.

/// The double with the fewest digits that rounds to `value`: 0.1, and not 0.100000001.
pub(crate) fn shortest(value: f32) -> f64 {
    if !value.is_finite() {
        return value.into();
    }
    let size = f64::from(value.abs());
    // Each turn rounds at one more decimal place. An `f32` needs at most nine digits.
    for exponent in (-53..=38_i32).rev() {
        let power = nearest_double(1, exponent.abs());
        let digits = if exponent < 0 { size * power } else { size / power }.round() as u32;
        // A power of two stands for more of the numbers above it than below it, so the next one up may do.
        let mut decimals = (0..2).map(|more| nearest_double(u128::from(digits) + more, exponent));
        if let Some(decimal) = decimals.find(|&decimal| decimal as f32 == value.abs()) {
            return decimal.copysign(value.into());
        }
    }
    value.into()
}

/// The double that is nearest to `digits` times ten to the `exponent`.
fn nearest_double(digits: u128, exponent: i32) -> f64 {
    let fives = 5_u128.pow(exponent.unsigned_abs());
    let (mut whole, mut twos) = (digits.saturating_mul(fives), exponent);
    if exponent < 0 && digits > 0 {
        // Long division, to more bits than a double keeps. The last bit says whether anything was left over.
        let mut rest = digits % fives;
        whole = digits / fives;
        while whole < 1 << 60 {
            let bit = 2 * rest >= fives;
            (whole, rest, twos) = (2 * whole + u128::from(bit), 2 * rest - fives * u128::from(bit), twos - 1);
        }
        whole |= u128::from(rest > 0);
    }
    whole as f64 * f64::from_bits(((1023 + twos) as u64) << 52)
}

#[cfg(test)]
mod tests {
    use super::shortest;

    #[test]
    fn it_is_what_printing_and_parsing_give() {
        let mut rng = fastrand::Rng::with_seed(1);
        let drawn = (0..100_000).map(|_| f32::from_bits(rng.u32(..))).filter(|value| !value.is_nan());
        let named =
            [0.0, -0.0, 0.1, 0.25, 1_522_930.3, 1e-45, 1e22, f32::MIN, f32::MIN_POSITIVE, f32::INFINITY];
        for value in drawn.chain(named).chain((1..255).map(|exponent| f32::from_bits(exponent << 23))) {
            let printed: f64 = value.to_string().parse().unwrap();
            assert_eq!(shortest(value).to_bits(), printed.to_bits(), "{value:e}");
        }
        assert!(shortest(f32::NAN).is_nan());
    }
}
