//! Gradients and unpooling, as scatters from each window to its taps.

use super::numbers::{Plane, scale_and_zero};
use super::windows::Window;
use crate::call::Call;
use crate::descriptor::{Combine, Term};
use crate::tensor::zeroed;
use crate::{Job, Result, Slot};

pub fn backward(call: &Call<'_>, output: &mut [u8]) -> Result<()> {
    let job = &call.job;
    for plane in Plane::all(call) {
        let gradient = plane.read(call, Slot::Gradient)?.unwrap_or_default();
        let input = plane.read(call, Slot::Input)?.unwrap_or_default();
        let indices = plane.read(call, Slot::Indices)?;
        let counts = |position: usize| !(job.ignores_nan() && input[position].is_nan());

        let mut result = plane_of_zeros(job)?;
        for (number, window) in Window::all(job).enumerate() {
            match job.op.reduce.combine() {
                Combine::Extreme { lowest } => {
                    let winner = match &indices {
                        Some(indices) => window.position_of(plane, indices[number] as u32),
                        None => window.winner(&input, lowest),
                    };
                    if let Some(position) = winner.filter(|&position| counts(position)) {
                        result[position] += gradient[number];
                    }
                }
                Combine::Total(Term::Value) => {
                    let mut counted = 0;
                    window.for_each_tap(|position| counted += usize::from(counts(position)));
                    let each = gradient[number] / window.divisor(counted);
                    window.for_each_tap(|position| {
                        if counts(position) {
                            result[position] += each;
                        }
                    });
                }
                Combine::Total(Term::Square | Term::Power(_)) => unreachable!("a norm has no backward job"),
            }
        }
        write_plane(job, output, plane, &result);
    }
    Ok(())
}

pub fn unpool(call: &Call<'_>, output: &mut [u8]) -> Result<()> {
    let job = &call.job;
    for plane in Plane::all(call) {
        let values = plane.read(call, Slot::Input)?.unwrap_or_default();
        let indices = plane.read(call, Slot::Indices)?.unwrap_or_default();

        let mut result = plane_of_zeros(job)?;
        for (window, (value, index)) in Window::all(job).zip(values.into_iter().zip(indices)) {
            if let Some(position) = window.position_of(plane, index as u32) {
                result[position] = value;
            }
        }
        write_plane(job, output, plane, &result);
    }
    Ok(())
}

/// Real zeros, which a quantised tensor stores as its zero point.
fn plane_of_zeros(job: &Job) -> Result<Vec<f64>> {
    let mut plane = zeroed(job.axes.iter().map(|axis| u64::from(axis.size)).product())?;
    plane.fill(scale_and_zero(job.output()).1);
    Ok(plane)
}

fn write_plane(job: &Job, output: &mut [u8], plane: Plane, values: &[f64]) {
    for (offset, &value) in plane.offsets(job.output()).zip(values) {
        job.output().dtype().store(output, offset, value);
    }
}
