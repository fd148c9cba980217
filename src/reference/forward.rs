//! Pooling.

use super::numbers::{Plane, scale_and_zero};
use super::windows::Window;
use crate::call::{Call, OutputMut};
use crate::descriptor::{Combine, Term};
use crate::{Job, NO_INDEX, Result, Slot};

pub fn pool(call: &Call<'_>, mut output: OutputMut<'_>) -> Result<()> {
    let job = &call.job;
    let (input_scale, input_zero) = scale_and_zero(&job.unpooled);
    let (output_scale, output_zero) = scale_and_zero(job.output());
    for plane in Plane::all(call) {
        // Counted from the zero point and not yet scaled, integers add up exactly.
        let mut steps = plane.read(call, Slot::Input)?.unwrap_or_default();
        steps.iter_mut().for_each(|value| *value -= input_zero);

        for (window, offset) in Window::all(job).zip(plane.offsets(job.output())) {
            let (pooled, winner) = match job.op.reduce.combine() {
                Combine::Extreme { lowest } => {
                    let winner = window.winner(&steps, lowest);
                    (winner.map_or(0.0, |position| steps[position]), winner)
                }
                Combine::Total(term) => (add_up(job, term, &window, &steps), None),
            };
            let mut value = pooled * (input_scale / output_scale);
            if let Some(clamp) = job.op.clamp {
                value =
                    value.clamp(f64::from(clamp.low) / output_scale, f64::from(clamp.high) / output_scale);
            }
            job.output().dtype().store(output.values, offset, value + output_zero);
            if let (Some(indices), Some(numbering)) = (&mut output.indices, job.op.indices) {
                indices[offset] =
                    winner.map_or(NO_INDEX, |position| window.index(numbering, plane, position));
            }
        }
    }
    Ok(())
}

fn add_up(job: &Job, term: Term, window: &Window<'_>, values: &[f64]) -> f64 {
    let ignores_nan = job.ignores_nan();

    // Measured against the largest tap, no power overflows however high p is.
    let mut unit = f64::MIN_POSITIVE;
    if let Term::Power(_) = term {
        window.for_each_tap(|position| unit = unit.max(values[position].abs()).min(f64::MAX));
    }

    let (mut sum, mut counted) = (0.0, 0);
    window.for_each_tap(|position| {
        let value = values[position];
        if !(ignores_nan && value.is_nan()) {
            counted += 1;
            sum += match term {
                Term::Value => value,
                Term::Square => value * value,
                Term::Power(power) => (value.abs() / unit).powf(power.into()),
            };
        }
    });
    if counted == 0 {
        return if window.taps_inside() == 0 { 0.0 } else { f64::NAN };
    }
    let mean = sum / window.divisor(counted);
    match term {
        Term::Value => mean,
        Term::Square => mean.sqrt(),
        Term::Power(power) => unit * mean.powf(f64::from(power).recip()),
    }
}
