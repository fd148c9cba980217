//! The taps of a window that count, their winner and their total.

use super::numbers::{Number, Sum};
use super::windows::Window;
use crate::descriptor::Term;
use crate::geometry::Pooling;

/// A plane's elements, some of which may be missing or have no weight.
#[derive(Clone, Copy)]
pub struct Taps<'a> {
    values: &'a [Number],
    weights: Option<&'a [Number]>,
    ignores_nan: bool,
    nodata: Option<Number>,
}

impl<'a> Taps<'a> {
    pub fn new(job: &Pooling, values: &'a [Number]) -> Self {
        let dtype = job.unpooled.dtype();
        let nodata = job.op.nodata.map(|value| dtype.value(dtype.nearest(value)).into());
        Self { values, weights: None, ignores_nan: job.ignores_nan(), nodata }
    }

    pub fn with_weights(self, weights: Option<&'a [Number]>) -> Self {
        Self { weights, ..self }
    }

    /// A constant border has no weights of its own, and weighs 1.
    pub fn weight(self, position: usize) -> f64 {
        self.weights.and_then(|weights| weights.get(position)).map_or(1.0, |weight| weight.real)
    }

    /// The element at `position`, unless it is missing.
    pub fn get(self, position: usize) -> Option<Number> {
        let tap = self.values[position];
        (self.nodata != Some(tap) && !(self.ignores_nan && tap.real.is_nan())).then_some(tap)
    }
}

impl Window<'_> {
    /// Calls `visit` with the position and the value of each tap that isn't missing.
    pub fn for_each_counted(&self, taps: Taps<'_>, mut visit: impl FnMut(usize, Number)) {
        self.for_each_tap(|position| {
            if let Some(tap) = taps.get(position).filter(|_| taps.weight(position) > 0.0) {
                visit(position, tap);
            }
        });
    }

    /// How many of its taps aren't missing.
    pub fn count(&self, taps: Taps<'_>) -> u64 {
        let mut count = 0;
        self.for_each_counted(taps, |_, _| count += 1);
        count
    }

    /// Whether it has no tap inside the input, or none with any weight.
    pub fn is_empty(&self, taps: Taps<'_>) -> bool {
        let mut is_empty = true;
        self.for_each_tap(|position| is_empty &= taps.weight(position) <= 0.0);
        is_empty
    }

    /// The position of the tap that wins a `max` or `min`, unless the window is empty. If all are
    /// missing, it is the first.
    pub fn winner(&self, taps: Taps<'_>, lowest: bool) -> Option<usize> {
        let mut best: Option<(usize, Option<Number>)> = None;
        self.for_each_tap(|position| {
            let tap = taps.get(position);
            let wins = match (best, tap) {
                _ if taps.weight(position) <= 0.0 => false,
                (None, _) | (Some((_, None)), Some(_)) => true,
                (Some(_), None) => false,
                (Some((_, Some(best))), Some(tap)) => {
                    !best.real.is_nan() && (tap.real.is_nan() || if lowest { tap < best } else { tap > best })
                }
            };
            if wins {
                best = Some((position, tap));
            }
        });
        best.map(|(position, _)| position)
    }
}

/// The sum, mean or norm of the taps' distances from `zero`, if any of them counts.
pub fn add_up(term: Term, window: &Window<'_>, taps: Taps<'_>, zero: f64) -> Option<f64> {
    // Measured against the largest tap, no power overflows however high p is.
    let mut unit = f64::MIN_POSITIVE;
    if term != Term::Value {
        window.for_each_counted(taps, |_, tap| unit = unit.max((tap.real - zero).abs()).min(f64::MAX));
    }

    if term == Term::Square {
        // Dividing by a power of two rounds nothing.
        unit = f64::from_bits(unit.to_bits() >> 52 << 52);
    }

    let (mut sum, mut weights, mut counted) = (Sum::default(), Sum::default(), 0);
    window.for_each_counted(taps, |position, tap| {
        let value = tap.real - zero;
        let weight = window.share(position) * if term == Term::Value { taps.weight(position) } else { 1.0 };
        counted += 1;
        weights.add(weight);
        sum.add(
            weight
                * match term {
                    Term::Value => value,
                    Term::Square => (value / unit).powi(2),
                    Term::Power(power) => (value.abs() / unit).powf(power),
                },
        );
    });
    let divisor = if window.divides_by_weight() { weights.total() } else { window.divisor(counted) as f64 };
    let mean = (counted > 0).then(|| sum.total() / divisor)?;
    Some(match term {
        Term::Value => mean,
        Term::Square => unit * mean.sqrt(),
        Term::Power(power) => unit * mean.powf(power.recip()),
    })
}
