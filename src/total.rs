//! A weighted sum or norm of any type, in about 106 bits. It is slow, and is for the totals that an `f64` would
//! round too much: those of 64-bit types, and those of windows that are larger than memory.

use bytemuck::{Pod, Zeroable};

use crate::Scalar;
use crate::descriptor::Term;
use crate::geometry::{Finish, Pooling};

/// A number as the sum of two floats, of which the second is what the first has rounded away (Dekker).
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct Precise(f64, f64);

impl Precise {
    /// An infinity or a NaN has lost nothing.
    fn new(rounded: f64, lost: f64) -> Self {
        let sum = rounded + lost;
        if sum.is_finite() { Self(sum, lost - (sum - rounded)) } else { Self(rounded, 0.0) }
    }

    fn plus(self, other: Self) -> Self {
        let sum = self.0 + other.0;
        let taken = sum - self.0;
        Self::new(sum, (self.0 - (sum - taken)) + (other.0 - taken) + (self.1 + other.1))
    }

    fn times(self, factor: f64) -> Self {
        // Products of these halves are exact.
        let halves = |value: f64| {
            let high = f64::from_bits((value.to_bits().wrapping_add(1 << 26)) >> 27 << 27);
            (high, value - high)
        };
        let (product, (a, b), (c, d)) = (self.0 * factor, halves(self.0), halves(factor));
        Self::new(product, (a * c - product + a * d + b * c) + b * d + self.1 * factor)
    }

    fn over(self, divisor: Self) -> Self {
        let quotient = self.0 / divisor.0;
        Self::new(quotient, self.plus(divisor.times(-quotient)).0 / divisor.0)
    }
}

/// What some of a window's taps come to, in the input's steps.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Total {
    /// A sum, or else a norm whose root has been taken.
    value: Precise,
    /// The weight of the taps that count, and that of those which are missing.
    counted: Precise,
    missing: f64,
}

/// How a job's taps become [`Total`]s, and those its results.
#[derive(Clone, Copy)]
pub struct Adding {
    term: Term,
    zero: i128,
    divides: bool,
    /// What a sum is divided by although it is no mean: the unit of an area window's shares.
    unit: f64,
}

impl Adding {
    pub fn new(job: &Pooling, term: Term) -> Self {
        let zero = job.unpooled.quantization().unwrap_or_default().zero_point().into();
        let unit = job.area.iter().flatten().map(|coverage| f64::from(coverage.unit())).product();
        Self { term, zero, divides: job.op.reduce.divides(), unit }
    }

    /// One tap with this weight. It has no value if it is missing.
    pub fn tap(self, value: Option<Scalar>, weight: f64) -> Total {
        let Some(value) = value.filter(|_| weight > 0.0) else {
            return Total { missing: weight, ..Total::default() };
        };
        let steps = match value.to_integer().map(|whole| whole - self.zero) {
            Some(whole) => Precise(whole as f64, (whole - whole as f64 as i128) as f64),
            None => Precise(value.to_f64(), 0.0),
        };
        match self.term {
            Term::Value => Total { value: steps.times(weight), counted: Precise(weight, 0.0), missing: 0.0 },
            Term::Square | Term::Power(_) => {
                Total { value: Precise(steps.0.abs(), 0.0), counted: Precise(1.0, 0.0), missing: 0.0 }
            }
        }
    }

    /// The same taps, of each of which a window has this `share`.
    pub fn shared(self, total: Total, share: f64) -> Total {
        Total {
            value: total.value.times(self.term.root(share)),
            counted: total.counted.times(share),
            ..total
        }
    }

    pub fn join(self, a: Total, b: Total) -> Total {
        let value = match self.term {
            Term::Value => a.value.plus(b.value),
            norm => Precise(norm.join(a.value.0, b.value.0), 0.0),
        };
        Total { value, counted: a.counted.plus(b.counted), missing: a.missing + b.missing }
    }

    /// The output's element.
    pub fn element(self, total: Total, finish: &Finish) -> u64 {
        if total.counted.0 == 0.0 {
            return if total.missing > 0.0 { finish.missing } else { finish.empty };
        }
        let divisor = if self.divides { total.counted } else { Precise(self.unit, 0.0) };
        if self.term != Term::Value {
            return finish.steps(total.value.0 / self.term.root(divisor.0));
        }
        let Precise(steps, rest) = total.value.over(divisor);
        if finish.dtype.is_float() || steps.abs() < (1_u64 << 40) as f64 {
            return finish.steps(steps);
        }
        // With 24 bits after the point, a quotient of integers rounds as the real one would.
        let fixed = |part: f64| (part.clamp(-1e30, 1e30) * f64::from(1 << 24)) as i128;
        finish.quotient(fixed(steps) + fixed(rest), 1 << 24)
    }
}

impl Term {
    /// Undoes the term.
    fn root(self, value: f64) -> f64 {
        match self {
            Self::Value => value,
            Self::Square => value.sqrt(),
            Self::Power(power) => value.powf(power.recip()),
        }
    }

    /// The sum or the norm of two sets of taps, from that of each.
    pub fn join(self, a: f64, b: f64) -> f64 {
        let (high, low) = (a.max(b), a.min(b));
        match self {
            Self::Square if low > 0.0 && a.is_finite() && b.is_finite() => {
                high * (1.0 + (low / high).powi(2)).sqrt()
            }
            Self::Power(power) if low > 0.0 && a.is_finite() && b.is_finite() => {
                high * self.root(1.0 + (low / high).powf(power))
            }
            // Where a norm is zero, infinite or NaN, adding gives what joining would.
            Self::Value | Self::Square | Self::Power(_) => a + b,
        }
    }
}
