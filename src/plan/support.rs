//! What no kernel can do, however a job is cut.

use super::reduction::Reduction;
use super::{Target, chords, order, peaks, rois};
use crate::descriptor::{Combine, Term};
use crate::geometry::{Kind, Pooling, Stencil};
use crate::{DType, Divisor, Error, ErrorKind, Result, Slot};

pub fn check_supported(kind: &Kind) -> Result<()> {
    let checked = match kind {
        Kind::Search(search) => check_type(search.input.dtype()).and(peaks::check_supported(search)),
        Kind::Rois(job) => rois::check_supported(job),
        _ => kind.poolings().try_for_each(check_pooling),
    };
    checked.map_err(|error| error.with_kind(ErrorKind::BeyondGpus))
}

pub fn check_pooling(job: &Pooling) -> Result<()> {
    check_type(job.unpooled.dtype()).and(check_result(job)).and(check_windows(job)).and(check_power(job))?;
    job.stencil.iter().try_for_each(|stencil| check_stencil(job, stencil))
}

fn check_type(dtype: DType) -> Result<()> {
    if dtype.size() == 8 {
        let reason =
            format!("WebGPU has no 64-bit types, so {dtype} runs only on the cpu and reference back ends");
        return Err(Error::tensor("dtype", reason));
    }
    Ok(())
}

fn check_result(job: &Pooling) -> Result<()> {
    let dtype = job.pooled.dtype();
    if dtype.size() == 8 {
        let reason =
            format!("WebGPU has no 64-bit types, and the result is {dtype}; name one of at most 32 bits");
        return Err(Error::descriptor("outputType", reason));
    }
    Ok(())
}

/// A slope is a ratio of `f32`s to the power, which multiplies that ratio's error.
fn check_power(job: &Pooling) -> Result<()> {
    let power = job.op.reduce.norm_power().filter(|_| !job.is_forward()).unwrap_or(1.0);
    Error::check_limit("going back on a GPU, the p of lp", power.ceil() as u64, 64)
}

/// Integers with `f32` weights or with shares are added up in `f32`, which must be fine enough for their result.
fn check_weighted(job: &Pooling) -> Result<()> {
    let (input, output) = (job.unpooled.dtype(), job.pooled.dtype());
    let Some((low, high)) = input.integer_range().filter(|_| !output.is_float()) else { return Ok(()) };
    let zero = job.unpooled.quantization().unwrap_or_default().zero_point();
    let largest = (high - i128::from(zero)).max(i128::from(zero) - low) as u64;
    let most = match Reduction::of(job) {
        Reduction::IntegerSum { .. } => i32::MAX as u64 / u64::from(u8::MAX),
        // Weights of 0 and 1 must give the exact result, and others one within a step.
        _ if job.area.is_none() && !output.is_wide() => (1 << 24) / (largest + 1),
        _ if job.op.reduce.divides() && !input.is_wide() => u64::MAX,
        _ if job.has_weights() && output.is_wide() => 0,
        _ => (1 << 21) / (largest + 1),
    };
    let what = format_args!(
        "on a GPU, and unless the outputType is f32, the number of weighted taps in a window of {input}"
    );
    Error::check_limit(what, job.most_taps(), most)
}

/// Refuses the textures that a device in compatibility mode can't write, or can't read back as sRGB.
pub fn check_formats(kind: &Kind, target: &Target) -> Result<()> {
    let Some(output) = kind.texture(Slot::Output).filter(|_| target.is_compatibility) else { return Ok(()) };
    let reason = match (output.info.format, kind) {
        (format, _) if format.channels() == 2 => format!("{format} can't be written in compatibility mode"),
        (format, Kind::Pyramid { levels: 2.., .. }) if format.is_srgb() => {
            format!(
                "a pyramid reads its {format} levels through a second view, which compatibility mode lacks"
            )
        }
        _ => return Ok(()),
    };
    Err(Error::tensor("format", reason))
}

fn check_stencil(job: &Pooling, stencil: &Stencil) -> Result<()> {
    if let Combine::Order(order) = job.op.reduce.combine() {
        let what = format_args!(
            "on a GPU, the number of taps in the box around the footprint of a {}",
            job.op.reduce
        );
        return Error::check_limit(what, stencil.box_taps(), order::most_taps(order));
    }
    let reduction = Reduction::of(job);
    let overlap = reduction.selects() && reduction.tally(job).or(reduction.count(job)).is_none();
    let what = "on a GPU, the number of runs that a footprint is made of";
    Error::check_limit(what, stencil.lookups(overlap).len() as u64, chords::MOST_LOOKUPS)
}

fn check_windows(job: &Pooling) -> Result<()> {
    let dtype = job.unpooled.dtype();
    match job.op.reduce.combine() {
        Combine::Order(order) => {
            let what = format_args!("on a GPU, the number of taps in the window of a {}", job.op.reduce);
            Error::check_limit(what, job.most_taps(), order::most_taps(order))
        }
        Combine::Total(Term::Value) if job.is_weighted() => check_weighted(job),
        Combine::Total(Term::Value) if job.pooled.dtype().is_wide() || dtype.is_wide() => {
            let counted = |divisor| job.axes.iter().map(move |axis| axis.most_counted(divisor).into());
            let divisor = job.op.divisor.filter(|divisor| !matches!(divisor, Divisor::Fixed(_)));
            let count = counted(divisor.unwrap_or_default()).fold(1, u64::saturating_mul);
            let what =
                format_args!("on a GPU, the number of taps that a window of {dtype} adds up or counts");
            Error::check_limit(what, count, i32::MAX as u64)
        }
        Combine::Total(_) | Combine::Extreme { .. } | Combine::Spread { .. } | Combine::Difference { .. } => {
            Ok(())
        }
    }
}
