//! Gradients and unpooling, as scatters from each window to its taps.

use super::numbers::{Number, Plane, Sum, scale_and_zero};
use super::taps::{Taps, add_up};
use super::windows::Window;
use crate::call::Call;
use crate::descriptor::{Combine, Term};
use crate::geometry::Pooling;
use crate::tensor::zeroed;
use crate::{Result, Scalar, Slot, progress};

pub fn backward(call: &Call<'_, &Pooling>, output: &mut [u8]) -> Result<()> {
    let job = call.job;
    for plane in Plane::all(call) {
        let gradient = plane.read(call, Slot::Gradient)?.unwrap_or_default();
        // A job that doesn't read its input would give the same on any numbers.
        let input = plane.read(call, Slot::Input)?.map_or_else(|| plane_of_zeros(job), Ok)?;
        let (taps, indices) = (Taps::new(job, &input), plane.read(call, Slot::Indices)?);

        let mut result: Vec<Sum> = plane_of_zeros(job)?;
        for (number, window) in Window::all(job).enumerate() {
            progress::check()?;
            let gradient = gradient[number].real;
            match job.op.reduce.combine() {
                Combine::Extreme { lowest } => {
                    let winner = match &indices {
                        Some(indices) => window.position_of(plane, indices[number].real as u32),
                        None => window.winner(taps, lowest),
                    };
                    if let Some(position) = winner.filter(|&position| taps.get(position).is_some()) {
                        result[position].add(gradient);
                    }
                }
                Combine::Total(term) => {
                    let mut counted = 0;
                    window.for_each_counted(taps, |_, _| counted += 1);
                    let each = gradient / window.divisor(counted) as f64;
                    let pooled = add_up(term, &window, taps, 0.0).unwrap_or(0.0);
                    window.for_each_counted(taps, |position, tap| {
                        result[position].add(each * slope(term, tap.real, pooled));
                    });
                }
                Combine::Spread { .. } | Combine::Order(_) | Combine::Difference { .. } => {
                    unreachable!("it has no backward job")
                }
            }
        }
        write_plane(job, output, plane, result.into_iter().map(|sum| sum.total().into()));
    }
    Ok(())
}

/// How fast a window's result grows with one of its taps, times the divisor.
fn slope(term: Term, tap: f64, pooled: f64) -> f64 {
    match term {
        Term::Value => 1.0,
        _ if !pooled.is_finite() => f64::NAN,
        _ if tap == 0.0 || pooled == 0.0 => 0.0,
        Term::Square => tap / pooled,
        Term::Power(power) => (tap.abs() / pooled).powf(power - 1.0).copysign(tap),
    }
}

pub fn unpool(call: &Call<'_, &Pooling>, output: &mut [u8]) -> Result<()> {
    let job = call.job;
    for plane in Plane::all(call) {
        let values = plane.read(call, Slot::Input)?.unwrap_or_default();
        let indices = plane.read(call, Slot::Indices)?.unwrap_or_default();

        let mut result: Vec<Number> = plane_of_zeros(job)?;
        // A quantised tensor stores a real zero as its zero point.
        result.fill(Scalar::from(scale_and_zero(&job.output).1).into());
        for (window, (value, index)) in Window::all(job).zip(values.into_iter().zip(indices)) {
            if let Some(position) = window.position_of(plane, index.real as u32) {
                result[position] = value;
            }
        }
        write_plane(job, output, plane, result.into_iter().map(Number::exact));
    }
    Ok(())
}

fn plane_of_zeros<T: bytemuck::Zeroable>(job: &Pooling) -> Result<Vec<T>> {
    zeroed(job.axes.iter().map(|axis| u64::from(axis.size)).product())
}

fn write_plane(job: &Pooling, output: &mut [u8], plane: Plane, values: impl Iterator<Item = Scalar>) {
    let dtype = job.output.dtype();
    for (offset, value) in plane.offsets(&job.output).zip(values) {
        dtype.store(output, offset, dtype.nearest(value));
    }
}
