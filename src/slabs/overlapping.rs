//! The sums and norms of overlapping windows that together are larger than a slab. The back end pools
//! floats. No element type holds an exact sum or a tally, so those are made here, from prefix sums.

use super::parts::{Total, undivided};
use super::runner::{MOST_TOTALS, Runner};
use super::store::Store;
use super::window::{Window, has_taps, places, visit_elements};
use crate::descriptor::Term;
use crate::geometry::{Axis, Blocks, CHANNEL, Pooling, WindowParts};
use crate::{Error, Result, TensorView};

pub async fn add_parts<S: Store>(
    window: &mut Window<'_, S>,
    term: Term,
    totals: &mut [Total],
) -> Result<(), S::Error> {
    let (job, runner) = (window.job, window.runner);
    let (dtype, missing) = (job.unpooled.dtype(), job.missing());
    let is_exact = term == Term::Value && !dtype.is_float();
    let zero = i128::from(job.unpooled.quantization().unwrap_or_default().zero_point());
    let admit = |blocks| {
        if is_exact || missing.any() {
            check_room(runner, blocks)?;
        }
        let part = undivided(job, blocks, term);
        if is_exact { Ok(part) } else { runner.admit(part) }
    };

    let mut parts = WindowParts::new(job);
    while let Some(next) = parts.next(admit) {
        let (blocks, part) = next?;
        let input = window.read(blocks)?;
        let sums = |term: &dyn Fn(u64) -> i128| {
            window_sums(job, blocks, &input, &|bits| if missing.has(bits) { 0 } else { term(bits) })
        };
        let tallies = if missing.any() { sums(&|_| 1)? } else { has_taps(&part).map(i128::from).collect() };
        totals.iter_mut().zip(&tallies).for_each(|(total, &tally)| total.tally += tally as u64);
        if is_exact {
            let sums = sums(&|bits| dtype.value(bits).to_integer().unwrap_or(0) - zero)?;
            totals.iter_mut().zip(sums).for_each(|(total, sum)| total.whole += sum);
            continue;
        }
        let (values, real_type) = (runner.forward(part.clone(), input).await?.values, part.pooled.dtype());
        for (number, total) in totals.iter_mut().enumerate().filter(|&(number, _)| tallies[number] > 0) {
            let value = real_type.value(real_type.load(values.as_bytes(), number));
            total.real = term.join(total.real, value.to_f64());
        }
    }
    Ok(())
}

/// A part's prefix sums must fit in a slab too.
fn check_room(runner: Runner<'_>, Blocks { unpooled, .. }: Blocks) -> Result<()> {
    let elements = (0..5).map(|axis| unpooled.len(axis) as u64).fold(1, u64::saturating_mul);
    let most = (runner.slab_size / size_of::<i128>() as u64).min(2 * MOST_TOTALS as u64);
    Error::check_limit("the number of elements in the smallest slab", elements, most)
}

/// For each output, the sum of `term` over those of its taps that are in a part.
fn window_sums(
    job: &Pooling,
    blocks: Blocks,
    input: &TensorView<'_>,
    term: &dyn Fn(u64) -> i128,
) -> Result<Vec<i128>> {
    let (mut values, mut inner, axes) = (Vec::new(), 1, job.part(blocks).axes);
    visit_elements(job, blocks, input, [1; 3], |tap| values.push(term(tap.bits)))?;
    for axis in &axes {
        values = sum_along(axis, inner, values);
        inner *= axis.outputs as usize;
    }
    let ([width, height, _], channels) = (axes.map(|axis| axis.outputs as usize), blocks.pooled.len(CHANNEL));
    let sum = |[x, y, z, channel, item]: [usize; 5]| {
        values[(item * channels + channel) * inner + (z * height + y) * width + x]
    };
    Ok(places(job).map(sum).collect())
}

/// Pools one axis, whose neighbours are `inner` values apart.
fn sum_along(axis: &Axis, inner: usize, mut values: Vec<i128>) -> Vec<i128> {
    let (size, step) = (axis.size as usize, (axis.dilation as usize).saturating_mul(inner));
    let windows: Vec<_> = (0..axis.outputs).map(|output| axis.window(output).trim(0..size)).collect();
    let mut sums = Vec::with_capacity(values.len() / size * windows.len());
    for line in values.chunks_mut(size * inner) {
        (step..line.len()).for_each(|at| line[at] += line[at - step]);
        for taps in &windows {
            sums.extend((0..inner).map(|lane| {
                let Some(taps) = taps else { return 0 };
                let before = (taps.start * inner + lane).checked_sub(step).map_or(0, |at| line[at]);
                line[(taps.end - 1) * inner + lane] - before
            }));
        }
    }
    sums
}
