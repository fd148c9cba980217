//! Pooling.

use super::numbers::{Plane, scale_and_zero};
use super::windows::Window;
use crate::call::{Call, OutputMut};
use crate::{Job, NO_INDEX, Reduce, Result, Slot};

pub fn pool(call: &Call<'_>, mut output: OutputMut<'_>) -> Result<()> {
    let job = &call.job;
    let (input_scale, input_zero) = scale_and_zero(&job.unpooled);
    let (output_scale, output_zero) = scale_and_zero(job.output());
    for plane in Plane::all(call) {
        // Counted from the zero point and not yet scaled, integers add up exactly.
        let mut steps = plane.read(call, Slot::Input)?.unwrap_or_default();
        steps.iter_mut().for_each(|value| *value -= input_zero);

        for (window, offset) in Window::all(job).zip(plane.offsets(job.output())) {
            let winner = job.op.reduce.selects().then(|| window.winner(&steps)).flatten();
            let pooled = match job.op.reduce.selects() {
                true => winner.map_or(0.0, |position| steps[position]),
                false => add_up(job, &window, &steps),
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

fn add_up(job: &Job, window: &Window<'_>, values: &[f64]) -> f64 {
    let reduce = job.op.reduce;
    let ignores_nan = job.ignores_nan();

    // Measured against the largest tap, no power overflows however high p is.
    let mut unit = f64::MIN_POSITIVE;
    if let Reduce::Lp(_) = reduce {
        window.for_each_tap(|position| unit = unit.max(values[position].abs()).min(f64::MAX));
    }

    let (mut sum, mut counted) = (0.0, 0);
    window.for_each_tap(|position| {
        let value = values[position];
        if !(ignores_nan && value.is_nan()) {
            counted += 1;
            sum += match reduce {
                Reduce::L2 | Reduce::Rms => value * value,
                Reduce::Lp(power) => (value.abs() / unit).powf(power.into()),
                _ => value,
            };
        }
    });
    if counted == 0 {
        return if window.taps_inside() == 0 { 0.0 } else { f64::NAN };
    }
    let mean = sum / window.divisor(counted);
    match reduce {
        Reduce::L2 | Reduce::Rms => mean.sqrt(),
        Reduce::Lp(power) => unit * mean.powf(f64::from(power).recip()),
        _ => mean,
    }
}
