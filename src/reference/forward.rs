//! Pooling.

use std::cmp::Ordering;

use super::numbers::{Number, Plane, Sum, scale_and_zero};
use super::taps::{Taps, add_up};
use super::windows::Window;
use crate::call::{Call, OutputMut};
use crate::descriptor::{Combine, Order, Term};
use crate::geometry::Pooling;
use crate::{Border, Error, NO_INDEX, Result, Scalar, Slot, progress};

/// What a window with some taps to count comes to.
enum Pooled {
    /// A number as the input would store it.
    Stored(Scalar),
    /// A number of the input's steps, counted from its zero point.
    Steps(f64),
    /// The integer that a quotient rounds to, and whether that is above it.
    Rounded(i128, bool),
}

pub fn pool(call: &Call<'_, &Pooling>, mut output: OutputMut<'_>) -> Result<()> {
    let job = call.job;
    let (dtype, mut sorted) = (job.output.dtype(), Vec::new());
    let constant = match job.op.border {
        Some(Border::Constant(real)) => job.unpooled.dtype().value(job.unpooled.nearest(real)).into(),
        _ => Number::default(),
    };
    for plane in Plane::all(call) {
        let mut values = plane.read(call, Slot::Input)?.unwrap_or_default();
        // The taps of a constant border are at the position just past the plane.
        values.push(constant);
        let weights = plane.read(call, Slot::Weights)?;
        let taps = Taps::new(job, &values).with_weights(weights.as_deref().filter(|_| job.has_weights()));

        for (window, offset) in Window::all(job).zip(plane.offsets(&job.output)) {
            progress::check()?;
            let (pooled, winner) = match job.op.reduce.combine() {
                Combine::Extreme { lowest } => {
                    let winner = window.winner(taps, lowest);
                    (
                        winner.and_then(|position| taps.get(position)).map(|tap| Pooled::Stored(tap.exact())),
                        winner,
                    )
                }
                Combine::Total(term) => (total(job, term, &window, taps), None),
                Combine::Spread { root } => (spread(job, root, &window, taps), None),
                Combine::Order(order) => (pick(job, order, &window, taps, &mut sorted)?, None),
                Combine::Difference { reversed } => {
                    let others = Taps::new(job, weights.as_deref().unwrap_or_default());
                    (difference(job, &window, if reversed { [others, taps] } else { [taps, others] }), None)
                }
            };
            let needs_taps =
                job.op.min_count > Some(0) || matches!(job.op.reduce.combine(), Combine::Spread { .. });
            let pooled =
                pooled.filter(|_| job.op.min_count.is_none_or(|least| window.count(taps) >= least.into()));
            let value = match (pooled, job.op.nodata) {
                (Some(pooled), None) => finish(job, &pooled),
                (Some(pooled), Some(nodata)) => avoiding(job, &pooled, nodata),
                (None, Some(nodata)) => nodata,
                (None, None) if needs_taps && dtype.is_float() => f64::NAN.into(),
                (None, None) if window.is_empty(taps) => finish(job, &Pooled::Steps(0.0)),
                (None, None) => f64::NAN.into(),
            };
            dtype.store(output.values, offset, dtype.nearest(value));
            if let (Some(indices), Some(numbering)) = (&mut output.indices, job.op.indices) {
                indices[offset] =
                    winner.map_or(NO_INDEX, |position| window.index(numbering, plane, position));
            }
        }
    }
    Ok(())
}

/// Whether a stored number of the input isn't the same number of the output.
fn converts(job: &Pooling) -> bool {
    job.unpooled.dtype().is_float() != job.output.dtype().is_float()
        || scale_and_zero(&job.unpooled) != scale_and_zero(&job.output)
}

/// The clamped number that the output stores, before it is rounded.
fn finish(job: &Pooling, pooled: &Pooled) -> Scalar {
    let (input_scale, input_zero) = scale_and_zero(&job.unpooled);
    let (scale, zero) = scale_and_zero(&job.output);
    let convert = |steps: f64| (steps * (input_scale / scale) + zero).into();
    let value = match *pooled {
        Pooled::Rounded(whole, _) => Scalar::whole(whole),
        Pooled::Stored(value) if converts(job) => convert(value.to_f64() - input_zero),
        Pooled::Stored(value) => value,
        Pooled::Steps(steps) => convert(steps),
    };
    let is_plain = (scale, zero) == (1.0, 0.0);
    value
        .clamp(job.clamp().map(|bound| if is_plain { bound } else { (bound.to_f64() / scale + zero).into() }))
}

/// The same, or the output's nearest other number if that would be stored as `nodata`.
fn avoiding(job: &Pooling, pooled: &Pooled, nodata: Scalar) -> Scalar {
    let (dtype, value) = (job.output.dtype(), finish(job, pooled));
    let stored = |value: Scalar| dtype.value(dtype.nearest(value));
    let nodata = stored(nodata);
    if stored(value) != nodata || nodata.is_nan() {
        return value;
    }
    let [lowest, highest] =
        [f64::NEG_INFINITY, f64::INFINITY].map(|end| stored(finish(job, &Pooled::Steps(end))));
    let goes_down = match *pooled {
        _ if nodata == stored(f64::INFINITY.into()) => true,
        _ if nodata == lowest || nodata == highest => nodata != lowest,
        Pooled::Rounded(_, is_above) => is_above,
        _ => value.compare(nodata).is_lt(),
    };
    match nodata.to_integer() {
        Some(whole) if !dtype.is_float() => Scalar::whole(if goes_down { whole - 1 } else { whole + 1 }),
        Some(0) => dtype.value(1 | if goes_down { dtype.sign_bit() } else { 0 }),
        _ if goes_down == (nodata.to_f64() < 0.0) => dtype.value(dtype.nearest(nodata) + 1),
        _ => dtype.value(dtype.nearest(nodata) - 1),
    }
}

fn total(job: &Pooling, term: Term, window: &Window<'_>, taps: Taps<'_>) -> Option<Pooled> {
    let (_, zero) = scale_and_zero(&job.unpooled);
    let steps = add_up(term, window, taps, zero)?;
    let is_of_integers = term == Term::Value && !job.unpooled.dtype().is_float() && steps.abs() < ROOM;
    let (guess, zero) = (steps as i128, zero as i128);
    let Some((rest, divisor)) = is_of_integers.then(|| beyond(guess, window, taps, zero)).flatten() else {
        return Some(Pooled::Steps(steps));
    };
    if converts(job) {
        return Some(Pooled::Steps(guess as f64 + rest as f64 / divisor as f64));
    }
    let (below, twice_rest) = (guess + zero + rest.div_euclid(divisor), 2 * rest.rem_euclid(divisor));
    let rounds_up = twice_rest > divisor || (twice_rest == divisor && below >= 0);
    Some(Pooled::Rounded(below + i128::from(rounds_up), rounds_up))
}

/// Weights are counted in a unit that makes them add up to about this. A float's guess is then out by far less
/// than 2^127 such units.
const ROOM: f64 = (1_u128 << 100) as f64;

/// The fraction by which a sum or a mean of integers is above its `guess`. The terms may wrap around, for their
/// total is small. There is none if a sum's weights are so large that a whole step is less than a unit.
fn beyond(guess: i128, window: &Window<'_>, taps: Taps<'_>, zero: i128) -> Option<(i128, i128)> {
    let (mut weight, mut counted, mut whole_share) = (0.0, 0, 1);
    window.for_each_counted(taps, |position, _| {
        weight += taps.weight(position) * window.share(position);
        (counted, whole_share) =
            (counted + 1, window.shares(position).iter().map(|[_, whole]| whole).product());
    });
    let fixed = (!window.divides_by_weight()).then(|| window.divisor(counted));
    let largest = weight.max(fixed.unwrap_or(0) as f64) * whole_share as f64;
    let unit = 2_f64.powi((ROOM / largest).log2() as i32);

    let (mut sum, mut weights) = (0_i128, 0);
    window.for_each_counted(taps, |position, tap| {
        let inside: i128 = window.shares(position).iter().map(|[inside, _]| inside).product();
        let weight = (taps.weight(position) * unit) as i128 * inside;
        (sum, weights) = (sum.wrapping_add((tap.whole() - zero).wrapping_mul(weight)), weights + weight);
    });
    let divisor = fixed.map_or(weights, |fixed| fixed * unit as i128 * whole_share);
    (divisor > 0).then(|| (sum.wrapping_sub(guess.wrapping_mul(divisor)), divisor))
}

/// The mean is found first, and then the distances from it.
fn spread(job: &Pooling, root: bool, window: &Window<'_>, taps: Taps<'_>) -> Option<Pooled> {
    let (count, mut first) = (window.count(taps) as f64, None);
    let mut mean_of = |term: &dyn Fn(f64) -> f64, divisor: f64| {
        let mut sum = Sum::default();
        window.for_each_counted(taps, |_, tap| sum.add(term(tap.real - *first.get_or_insert(tap.real))));
        sum.total() / divisor
    };
    let (mean, free) = (mean_of(&|value| value, count), count - f64::from(job.op.ddof.unwrap_or(0)));
    let variance = mean_of(&|value| (value - mean) * (value - mean), free);
    (count > 0.0).then(|| {
        Pooled::Steps(match root {
            _ if free <= 0.0 && job.output.dtype().is_float() => f64::NAN,
            _ if free <= 0.0 => 0.0,
            true => variance.sqrt(),
            false => variance * scale_and_zero(&job.unpooled).0,
        })
    })
}

/// The one tap of a window, less that of another tensor. That of integers is never below zero.
fn difference(job: &Pooling, window: &Window<'_>, both: [Taps<'_>; 2]) -> Option<Pooled> {
    let mut pair = [None; 2];
    window.for_each_tap(|position| pair = both.map(|taps| taps.get(position)));
    let (own, other) = (pair[0]?, pair[1]?);
    if job.unpooled.dtype().is_float() {
        return Some(Pooled::Steps(own.real - other.real));
    }
    let steps = (own.whole() - other.whole()).max(0);
    let is_exact = !converts(job) && job.output.quantization().is_none();
    Some(if is_exact { Pooled::Rounded(steps, false) } else { Pooled::Steps(steps as f64) })
}

/// The value at this share of the way through the `sorted` taps, of which there are some.
fn quantile(job: &Pooling, share: f64, sorted: &[Number]) -> Pooled {
    let place = share * (sorted.len() - 1) as f64;
    let is_whole = (place - place.round()).abs() <= place * f64::EPSILON;
    let [low, high] =
        [place.floor(), place.ceil()].map(|at| sorted[if is_whole { place.round() } else { at } as usize]);
    if low == high {
        return Pooled::Stored(low.exact());
    }
    if job.output.dtype().is_float() || converts(job) {
        return Pooled::Stored((low.real * (1.0 - place.fract()) + high.real * place.fract()).into());
    }
    let above = (high.whole() - low.whole()) * (place.fract() * 2_f64.powi(62)) as i128;
    let (below, twice_rest) = (low.whole() + (above >> 62), above % (1 << 62) * 2);
    let rounds_up = twice_rest > 1 << 62 || (twice_rest == 1 << 62 && below >= 0);
    Pooled::Rounded(below + i128::from(rounds_up), rounds_up)
}

fn pick(
    job: &Pooling,
    order: Order,
    window: &Window<'_>,
    taps: Taps<'_>,
    sorted: &mut Vec<Number>,
) -> Result<Option<Pooled>> {
    sorted.clear();
    let bytes = (window.taps_inside() as u64).saturating_mul(size_of::<Number>() as u64);
    sorted.try_reserve(window.taps_inside()).map_err(|_| Error::OutOfMemory { bytes })?;
    window.for_each_counted(taps, |_, tap| sorted.push(tap));
    if sorted.iter().any(|tap| tap.real.is_nan()) {
        return Ok(Some(Pooled::Stored(f64::NAN.into())));
    }
    sorted.sort_unstable_by(|a, b| a.partial_cmp(b).unwrap_or(Ordering::Equal));
    let picked = match order {
        Order::Quantile => {
            let share = job.op.reduce.parameter().filter(|_| !sorted.is_empty());
            return Ok(share.map(|share| quantile(job, share, sorted)));
        }
        Order::Median => sorted.get(sorted.len() / 2).copied(),
        // Of equal maxima, the last is kept, which here is the lowest value.
        Order::Mode => sorted.chunk_by(|a, b| a == b).rev().max_by_key(|run| run.len()).map(|run| run[0]),
    };
    Ok(picked.map(|tap| Pooled::Stored(tap.exact())))
}
