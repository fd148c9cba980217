//! Pooling.

use std::cmp::Ordering;

use super::numbers::{Number, Plane, scale_and_zero};
use super::taps::{Taps, add_up};
use super::windows::Window;
use crate::call::{Call, OutputMut};
use crate::descriptor::{Combine, Order, Term};
use crate::geometry::Pooling;
use crate::{Border, Error, NO_INDEX, Result, Scalar, Slot};

/// What a window with some taps to count comes to.
enum Pooled {
    /// A number as the input would store it.
    Stored(Scalar),
    /// A number of the input's steps, counted from its zero point.
    Steps(f64),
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
        let taps = Taps::new(job, &values);

        for (window, offset) in Window::all(job).zip(plane.offsets(&job.output)) {
            let (pooled, winner) = match job.op.reduce.combine() {
                Combine::Extreme { lowest } => {
                    let winner = window.winner(taps, lowest);
                    (
                        winner.and_then(|position| taps.get(position)).map(|tap| Pooled::Stored(tap.exact())),
                        winner,
                    )
                }
                Combine::Total(term) => (total(job, term, &window, taps), None),
                Combine::Order(order) => (pick(order, &window, taps, &mut sorted)?.map(Pooled::Stored), None),
            };
            let value = match (pooled, job.op.nodata) {
                (Some(pooled), _) => finish(job, pooled),
                (None, Some(nodata)) => nodata,
                (None, None) if window.taps_inside() == 0 => finish(job, Pooled::Steps(0.0)),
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

fn converts(job: &Pooling) -> bool {
    job.unpooled.dtype() != job.output.dtype() || scale_and_zero(&job.unpooled) != scale_and_zero(&job.output)
}

/// The clamped number that the output stores, before it is rounded.
fn finish(job: &Pooling, pooled: Pooled) -> Scalar {
    let (input_scale, input_zero) = scale_and_zero(&job.unpooled);
    let (scale, zero) = scale_and_zero(&job.output);
    let convert = |steps: f64| (steps * (input_scale / scale) + zero).into();
    let value = match pooled {
        Pooled::Stored(value) if converts(job) => convert(value.to_f64() - input_zero),
        Pooled::Stored(value) => value,
        Pooled::Steps(steps) => convert(steps),
    };
    let is_plain = (scale, zero) == (1.0, 0.0);
    value
        .clamp(job.clamp().map(|bound| if is_plain { bound } else { (bound.to_f64() / scale + zero).into() }))
}

fn total(job: &Pooling, term: Term, window: &Window<'_>, taps: Taps<'_>) -> Option<Pooled> {
    let (_, zero) = scale_and_zero(&job.unpooled);
    if term != Term::Value || job.unpooled.dtype().is_float() {
        return add_up(term, window, taps, zero).map(Pooled::Steps);
    }
    let (mut sum, mut counted, zero) = (0, 0, zero as i128);
    window.for_each_counted(taps, |_, tap| (sum, counted) = (sum + tap.whole() - zero, counted + 1));
    let divisor = (counted > 0).then(|| window.divisor(counted))?;
    if converts(job) {
        return Some(Pooled::Steps(sum as f64 / divisor as f64));
    }
    let stored = sum + divisor * zero;
    let rounds_away = 2 * (stored % divisor).abs() >= divisor;
    Some(Pooled::Stored(Scalar::whole(stored / divisor + i128::from(rounds_away) * stored.signum())))
}

fn pick(
    order: Order,
    window: &Window<'_>,
    taps: Taps<'_>,
    sorted: &mut Vec<Number>,
) -> Result<Option<Scalar>> {
    sorted.clear();
    let bytes = (window.taps_inside() as u64).saturating_mul(size_of::<Number>() as u64);
    sorted.try_reserve(window.taps_inside()).map_err(|_| Error::OutOfMemory { bytes })?;
    window.for_each_counted(taps, |_, tap| sorted.push(tap));
    if sorted.iter().any(|tap| tap.real.is_nan()) {
        return Ok(Some(f64::NAN.into()));
    }
    sorted.sort_unstable_by(|a, b| a.partial_cmp(b).unwrap_or(Ordering::Equal));
    let picked = match order {
        Order::Median => sorted.get(sorted.len() / 2).copied(),
        // Of equal maxima, the last is kept, which here is the lowest value.
        Order::Mode => sorted.chunk_by(|a, b| a == b).rev().max_by_key(|run| run.len()).map(|run| run[0]),
    };
    Ok(picked.map(Number::exact))
}
