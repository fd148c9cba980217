//! What a job's last pass needs to turn accumulators into elements and indices.

use super::kernel::{Divide, Numbering, Port, Quotient, Sink, Spacing};
use super::params::{Area, Divider, Frame, Params, Windows, with_channel};
use super::reduction::Reduction;
use crate::geometry::{Axis, IndexStrides, Pooling, compared_bits, normalize};
use crate::{DType, Divisor, Indices, Reduce};

/// The largest sum of stored integers that `shaders/sink/short_sum.wgsl` divides exactly.
const SHORT_INTEGER_SUM: u64 = 1 << 19;

/// The sink of a forward job, and the part of the uniform that is the same in all its passes.
pub fn forward(job: &Pooling) -> (Sink, Params) {
    let (input, output) = (&job.unpooled, &job.pooled);
    let (from, to) = (input.quantization().unwrap_or_default(), output.quantization().unwrap_or_default());
    let mut params = whole(job, &job.axes);
    params.views[Port::Input as usize].zero_point = from.zero_point();
    params.scale = (from.scale() / to.scale()).min(f32::MAX);
    params.power = job.op.reduce.norm_power().map_or(1.0, |power| power.min(f32::MAX.into()) as f32);
    let (finish, missing) = (job.finish(), job.missing());
    params.clamp = finish.bounds.map(|bits| rank(bits, output.dtype()));
    params.frame = Frame::of(job).unwrap_or_default();
    (params.nodata, params.nodata_compared, params.output_nodata) =
        (missing.nodata.unwrap_or(0) as u32, missing.compared as u32, finish.missing as u32);
    params.output_compared = compared_bits(finish.dtype, finish.missing) as u32;
    if finish.avoids_nodata {
        params.beside_nodata = finish.beside_nodata().map(|bits| bits as u32);
    }
    params.area = Area::of(job).unwrap_or_default();
    (params.ddof, params.input_step) = (job.op.ddof.unwrap_or(0), from.scale());
    params.least_count = job.least_count().unwrap_or(0);
    if let Reduce::Quantile(share) = job.op.reduce {
        let fraction = (share.fract() * 2_f64.powi(64)) as u64;
        params.quantile = [share as u32, (fraction >> 32) as u32, fraction as u32, 0];
    }
    let (divide, reduction) = (divide(job, &job.axes, &mut params), Reduction::of(job));
    let converts =
        if matches!(reduction, Reduction::IntegerSum { .. }) { finish.rescales } else { finish.converts };
    let sink = Sink {
        output: output.dtype(),
        spacing: Spacing::of(&job.axes),
        divide,
        quotient: if converts { Quotient::LongSum } else { quotient(job, divide, &mut params) },
        numbering: numbering(job, job.op.indices, &mut params),
        converts,
        clamped: job.op.clamp.is_some(),
        avoids_nodata: finish.avoids_nodata,
        needs_count: reduction.count(job).is_some(),
        empty_by_tally: matches!(reduction.tally(job), Some(Reduction::Tally { adds_weights: false, .. })),
    };
    (sink, params)
}

/// A uniform whose `whole` windows are `axes`.
pub fn whole(job: &Pooling, axes: &[Axis; 3]) -> Params {
    let [.., channels, _] = normalize(job.unpooled.shape(), job.layout, 1);
    let mut params = Params { whole: Windows::new(axes, channels as u32), ..Params::default() };
    params.views[Port::Output as usize].zero_point =
        job.pooled.quantization().unwrap_or_default().zero_point();
    params
}

/// How to divide the windows of `axes`. They are counted one by one only if they differ.
pub fn divide(job: &Pooling, axes: &[Axis; 3], params: &mut Params) -> Divide {
    (params.divisor, params.divisor_low) = (1.0, 1);
    if !job.op.reduce.divides() {
        return Divide::One;
    }
    let divisor = job.op.divisor.unwrap_or_default();
    let varies = |axis: &Axis| match divisor {
        Divisor::Valid => axis.adaptive || axis.before > 0 || axis.overhang() > 0,
        Divisor::Padded => axis.adaptive || axis.overhang() > axis.after.into(),
        Divisor::Full => axis.adaptive,
        Divisor::Fixed(_) => false,
    };
    if job.divides_by_tally() {
        return Divide::Tally;
    }
    if axes.iter().any(varies) {
        [params.counted_start, params.counted_end] =
            [0, 1].map(|side| with_channel(axes.map(|axis| axis.counted_range(divisor)[side]), 0));
        return Divide::Counted;
    }
    let fixed: u128 = match divisor {
        Divisor::Fixed(divisor) => divisor.into(),
        _ if let Some(stencil) = &job.stencil => stencil.count.into(),
        _ => axes.iter().map(|axis| u128::from(axis.taps)).product(),
    };
    (params.divisor, params.divisor_low) = (fixed as f32, fixed as u32);
    Divide::Fixed
}

/// How to divide an integer sum whose steps don't change.
fn quotient(job: &Pooling, divide: Divide, params: &mut Params) -> Quotient {
    let dtype = job.unpooled.dtype();
    let (Reduction::IntegerSum { plain, .. }, Some((low, high))) =
        (Reduction::of(job), dtype.integer_range())
    else {
        return Quotient::LongSum;
    };
    if job.pooled.dtype().is_wide() {
        return Quotient::WordSum;
    }
    if job.has_weights() {
        return Quotient::LongSum;
    }
    // A counted divisor is at most the whole window. `as` saturates, and such sums are long anyway.
    let window = job.axes.iter().map(|axis| f64::from(axis.taps)).product::<f64>();
    let divisor =
        if matches!(divide, Divide::Counted | Divide::Tally) { window as u64 } else { params.divisor as u64 };
    let (taps, largest) = (job.most_taps(), low.abs().max(high) as u64);
    // The padding counts as the zero point, so a divisor below the number of taps takes some of those away.
    let terms = if plain || divisor >= taps { taps } else { taps.saturating_mul(2) };
    if terms.max(divisor).saturating_mul(largest) > SHORT_INTEGER_SUM {
        return Quotient::LongSum;
    }
    if plain && dtype == job.pooled.dtype() && divide == Divide::Fixed && divisor >= taps {
        // The multiplier is too large by `excess / divisor`, which must never add up to a whole step.
        let one = 1_u64 << (32 - 8 * dtype.size());
        let (multiplier, most) = (one.div_ceil(divisor), taps * largest + divisor / 2);
        let excess = multiplier * divisor - one;
        if most * excess < one {
            (params.quotient_multiplier, params.quotient_addend) =
                (multiplier as u32, (divisor / 2 * multiplier) as u32);
            return Quotient::PlainMean;
        }
    }
    Quotient::ShortSum
}

/// Sets the strides of positions and of indices.
pub fn numbering(job: &Pooling, indices: Option<Indices>, params: &mut Params) -> Numbering {
    let Some(indices) = indices else { return Numbering::Unnumbered };
    let IndexStrides { positions, strides: [x, y, z, channel, batch], base, linear } =
        IndexStrides::new(job, indices);
    let [width, height, depth] = job.axes.map(|axis| axis.size);
    let fastest = if indices == Indices::WindowColumnMajor { depth } else { width };
    params.position_stride = with_channel(positions, 0);
    params.plane = Divider::new([fastest, height, i32::MAX as u32, 1]);
    (params.index_stride, params.index_batch_stride, params.index_base) = ([x, y, z, channel], batch, base);
    match indices {
        Indices::Window => Numbering::TapsRowMajor,
        Indices::WindowColumnMajor => Numbering::TapsColumnMajor,
        _ if linear => Numbering::Linear,
        _ => Numbering::Strided,
    }
}

/// The rank of an element, as `shaders/element/` has it.
fn rank(bits: u64, dtype: DType) -> i32 {
    let keys = dtype.keys();
    match dtype.value(bits).to_integer() {
        _ if dtype.is_wide() => (keys.key(bits) ^ dtype.sign_bit()) as i32,
        Some(whole) if !dtype.is_float() => whole as i32,
        _ if bits & keys.sign == 0 => bits as i32,
        _ => -((bits & keys.magnitude) as i32),
    }
}
