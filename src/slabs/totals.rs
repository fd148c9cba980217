//! The winner, the sum, the norm or the variance of a window that is larger than a slab. The back end pools each
//! part, and the results are combined here.

use std::cmp::Ordering;

use super::overlapping;
use super::parts::{Total, undivided};
use super::store::Store;
use super::window::{Pooled, Window, has_taps, part_of, places, visit_taps, visit_weighed};
use crate::descriptor::Term;
use crate::geometry::{Blocks, Pooling, WindowParts, normalize};
use crate::spread::{Spread, Spreading};
use crate::total::{self, Adding};
use crate::{DType, Divisor, Indices, Job, NO_INDEX, Output, Pool, Result, Rounding, TensorInfo};

/// An `f32` holds the sum of this many 16-bit integers exactly, with two bits to spare.
const EXACT_TERMS: usize = 64;

pub async fn extremes<S: Store>(window: &mut Window<'_, S>, lowest: bool) -> Result<Vec<Pooled>, S::Error> {
    let (job, runner) = (window.job, window.runner);
    let (dtype, missing) = (job.unpooled.dtype(), job.missing());
    let op =
        Pool { clamp: None, output_quantization: None, output_type: None, min_count: None, ..job.op.clone() };
    let is_sparse = job.has_weights() || job.stencil.is_some();
    let unconverted = |blocks| {
        let mut part = part_of(job, blocks).giving(op.clone(), dtype);
        let plain = TensorInfo::new(dtype, part.unpooled.shape());
        part.unpooled = part.unpooled.weights().into_iter().try_fold(plain, TensorInfo::with_weights)?;
        runner.admit(part)
    };
    // A NaN beats every number, and a number beats what is missing.
    let standing = |bits: u64| if missing.has(bits) { 0 } else { 1 + u8::from(missing.keys.is_nan(bits)) };
    let compare = |a: u64, b: u64| {
        let values = dtype.value(a).compare(dtype.value(b));
        let values = if lowest { values.reverse() } else { values };
        standing(a).cmp(&standing(b)).then(if standing(a) == 1 { values } else { Ordering::Equal })
    };

    let mut winners: Vec<Option<(u64, u32)>> = vec![None; window.count()];
    let mut parts = WindowParts::new(job);
    while let Some(next) = parts.next(unconverted) {
        let (blocks, part) = next?;
        let input = window.read(blocks)?;
        let mut present: Vec<_> = has_taps(&part).map(|has| has && !is_sparse).collect();
        if is_sparse {
            visit_weighed(job, blocks, &input, &mut |tap| present[tap.owner] = true)?;
        }
        let Output { values, indices } = runner.forward(part.clone(), input).await?;
        for ((number, winner), _) in winners.iter_mut().enumerate().zip(present).filter(|(_, has)| *has) {
            let (bits, index) =
                (dtype.load(values.as_bytes(), number), indices.as_ref().map_or(0, |it| it[number]));
            // Parts arrive in row-major order, so an earlier part wins a tie. Only column-major
            // window indices order ties differently, and there the lower index wins.
            let beats = |(best, its_index): (u64, u32)| match compare(bits, best) {
                Ordering::Equal => job.op.indices == Some(Indices::WindowColumnMajor) && index < its_index,
                order => order.is_gt(),
            };
            if winner.is_none_or(beats) {
                *winner = Some((bits, index));
            }
        }
    }
    let finish = job.finish();
    let element = |bits: u64| (!missing.has(bits)).then(|| finish.stored(dtype.value(bits)));
    Ok(winners
        .into_iter()
        .map(|winner| winner.map_or((Some(finish.empty), NO_INDEX), |(bits, index)| (element(bits), index)))
        .collect())
}

/// For a job with one window to a channel, whose taps have weights, shares or a footprint.
pub fn weighted_sums<S: Store>(window: &mut Window<'_, S>, term: Term) -> Result<Vec<Pooled>, S::Error> {
    let job = window.job;
    let (adding, dtype, missing) = (Adding::new(job, term), job.unpooled.dtype(), job.missing());
    let mut totals = vec![total::Total::default(); window.count()];
    window.scan_weighed(&mut |tap| {
        let mut own = adding.tap((!missing.has(tap.bits)).then(|| dtype.value(tap.bits)), tap.weight);
        if let Some(area) = job.area {
            own = (0..3).fold(own, |own, along| adding.shared(own, area[along].share(0, tap.at[along])));
        }
        totals[tap.owner] = adding.join(totals[tap.owner], own);
    })?;
    let finish = job.finish();
    Ok(totals.into_iter().map(|total| (Some(adding.element(total, &finish)), 0)).collect())
}

/// For a job with one window to a channel.
pub fn spreads<S: Store>(window: &mut Window<'_, S>) -> Result<Vec<Pooled>, S::Error> {
    let (job, mut spreads) = (window.job, vec![Spread::default(); window.count()]);
    let (dtype, spreading, finish) = (job.unpooled.dtype(), Spreading::of(job), job.finish());
    window.scan(&mut |owner, bits| {
        spreads[owner] = spreads[owner].join(Spread::of(dtype.value(bits).to_f64()))
    })?;
    let element = |spread: Spread| (spread.count > 0.0).then(|| finish.steps(spreading.steps(spread, 0.0)));
    Ok(spreads.into_iter().map(|spread| (element(spread), 0)).collect())
}

pub async fn sums<S: Store>(window: &mut Window<'_, S>, term: Term) -> Result<Vec<Pooled>, S::Error> {
    let (job, runner) = (window.job, window.runner);
    let (dtype, may_miss) = (job.unpooled.dtype(), job.missing().any());
    let is_exact = term == Term::Value && !dtype.is_float();
    let mut totals = vec![Total::default(); window.count()];
    if job.axes.iter().any(|axis| axis.outputs > 1) {
        overlapping::add_parts(window, term, &mut totals).await?;
    } else if is_exact && (may_miss || dtype.is_wide()) {
        // No element type holds these sums together with their tallies, so they are made here.
        let zero = i128::from(job.unpooled.quantization().unwrap_or_default().zero_point());
        window.scan(&mut |owner, bits| {
            totals[owner].whole += dtype.value(bits).to_integer().unwrap_or(0) - zero;
            totals[owner].tally += 1;
        })?;
    } else {
        let mut parts = WindowParts::new(job);
        while let Some(next) = parts.next(|blocks| runner.admit(partial(job, blocks, term)?)) {
            let (blocks, part) = next?;
            let input = window.read(blocks)?;
            // A part with nothing to count gives a value that a real sum may have too, such as NaN.
            let mut tallies = vec![u64::from(!may_miss); totals.len()];
            if may_miss {
                visit_taps(job, blocks, &input, &mut |owner, _| tallies[owner] += 1)?;
            }
            let values = runner.forward(part.clone(), input).await?.values;
            let (real_type, count) = (part.pooled.dtype(), part.pooled.element_count() as usize);
            for (number, owner) in (0..count).zip(owners(&part)).filter(|&(_, owner)| tallies[owner] > 0) {
                let value = real_type.value(real_type.load(values.as_bytes(), number)).to_f64();
                let total = &mut totals[owner];
                match is_exact {
                    true => total.whole += i128::from(value.round() as i64),
                    false => total.real = term.join(total.real, value),
                }
                total.tally += tallies[owner];
            }
        }
    }

    let finish = job.finish();
    let element = |total: Total, at| match (term, divisor(job, at, total.tally)) {
        (_, divisor) if is_exact => finish.quotient(total.whole, divisor),
        (Term::Value, divisor) => finish.steps(total.real / divisor as f64),
        // A norm's root has been taken already, so the divisor's is too. Only squares have one.
        (Term::Square | Term::Power(_), divisor) => finish.steps(total.real / (divisor as f64).sqrt()),
    };
    Ok(totals
        .into_iter()
        .zip(places(job))
        .map(|(total, at)| ((total.tally > 0).then(|| element(total, at)), 0))
        .collect())
}

fn divisor(job: &Pooling, at: [usize; 5], tally: u64) -> i128 {
    match job.op.divisor.unwrap_or_default() {
        _ if !job.op.reduce.divides() => 1,
        _ if job.divides_by_tally() => tally.into(),
        Divisor::Fixed(divisor) => divisor.into(),
        kind => job
            .axes
            .iter()
            .zip(at)
            .map(|(axis, at)| i128::from(axis.counted(&axis.window(at as u32), kind)))
            .product(),
    }
}

/// The [`undivided`] job for one window to a channel, whose part begins and ends on a tap.
/// Integers are added up in many short windows, so that they stay exact.
fn partial(job: &Pooling, blocks: Blocks, term: Term) -> Result<Pooling> {
    let Pooling { unpooled, origin, whole, corner, op: Pool { reduce, .. }, .. } =
        undivided(job, blocks, term);
    let (layout, rank) = (job.layout, unpooled.shape().len());
    let mut room = if term == Term::Value && !unpooled.dtype().is_float() { EXACT_TERMS } else { usize::MAX };
    let [mut taps, mut strides, mut dilations] = [(); 3].map(|()| Vec::new());
    for (along, axis) in job.axes.iter().enumerate().take(rank - 2) {
        let size = blocks.unpooled.len(along);
        let count = size.div_ceil(axis.dilation as usize).min(room);
        room /= count;
        taps.insert(0, count as u32);
        strides.insert(0, (count * axis.dilation as usize).min(size) as u32);
        dilations.insert(0, axis.dilation);
    }
    let op =
        Pool::new(reduce, taps).stride(strides).dilation(dilations).rounding(Rounding::Ceil).layout(layout);
    let padded: Vec<_> = blocks.unpooled.to_ranges(layout, rank).iter().map(|range| range.len()).collect();
    let windows = Job::forward(&op, &TensorInfo::new(DType::F32, padded))?.into_pooling();
    let op = Pool { nan: job.op.nan, nodata: job.op.nodata, border: job.op.border, ..op };
    Ok(Pooling { unpooled, origin, whole, corner, ..windows }.giving(op, job.real_type()))
}

/// For each element of a job's output, gives `item * channels + channel`: which total it adds to.
fn owners(job: &Pooling) -> impl Iterator<Item = usize> + use<> {
    let [.., channels, _] = normalize(job.pooled.shape(), job.layout, 1);
    let [.., step, item] = normalize(job.pooled.strides(), job.layout, 0).map(|stride| stride as usize);
    (0..).map(move |number| number / item * channels + number / step % channels)
}
