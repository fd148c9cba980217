//! Takes one forward pooling through a store.

use std::collections::VecDeque;

use super::runner::Runner;
use super::section::Section;
use super::store::Store;
use super::window::{Window, has_taps};
use super::{order, totals};
use crate::descriptor::Combine;
use crate::geometry::{Cuts, Piece, Pooling};
use crate::{Job, NO_INDEX, Output, Result};

/// Slabs of half a smaller budget would lose more by their number than they gained by overlapping.
const LEAST_SHARED_BUDGET: u64 = 1 << 20;

/// `job` is the caller's view of `pooling`.
pub async fn stream<S: Store>(
    runner: Runner<'_>,
    job: &Job,
    pooling: &Pooling,
    store: &mut S,
) -> Result<(), S::Error> {
    for ranges in job.section_boxes() {
        forward(runner, pooling, &mut Section { job, ranges, store }).await?;
    }
    Ok(())
}

async fn forward<S: Store>(runner: Runner<'_>, job: &Pooling, store: &mut S) -> Result<(), S::Error> {
    // A device works on one slab while the host moves the next, so each may have half of the memory.
    let fits = runner.admit(job.clone()).is_ok();
    let overlaps = !fits && runner.engine.overlaps() && runner.memory_budget >= LEAST_SHARED_BUDGET;
    let each = Runner { memory_budget: runner.memory_budget >> u32::from(overlaps), ..runner };
    let mut cuts = match job.op.reduce.combine() {
        Combine::Extreme { .. } | Combine::Total(_) if !is_scanned(job) && job.least_count().is_none() => {
            // Working out the room takes several plans, which a job that fits needn't wait for.
            Cuts::sharing(job, if fits { 0 } else { each.most_totals() })
        }
        _ => Cuts::new(job),
    };
    let mut begun = VecDeque::new();
    loop {
        let (piece, mut may_wait) = (cuts.next(|slab| each.admit(slab)), 0);
        if let Some(Piece::Fits(blocks, slab)) = &piece {
            let input = store.read(&job.ranges(job.stored(blocks.unpooled)))?;
            begun.push_back((blocks.pooled, runner.begin(slab.clone(), input).await?));
            may_wait = usize::from(overlaps);
        }
        while begun.len() > may_wait
            && let Some((block, slab)) = begun.pop_front()
        {
            store.write(&job.ranges(block), slab.end(runner.wait).await?)?;
        }
        match piece {
            None => return Ok(()),
            Some(Piece::Fits(..)) => {}
            // Its windows have one tap, so they have no parts.
            Some(Piece::Stuck(_, error)) if job.op.reduce.is_morphology() => return Err(error.into()),
            Some(Piece::Stuck(blocks, _)) => {
                let (piece, origin) = (job.part(blocks), job.stored(blocks.unpooled).start);
                let output = in_parts(Window { runner, job: &piece, origin, store }).await?;
                store.write(&job.ranges(blocks.pooled), output)?;
            }
        }
    }
}

/// Whether the parts of a sum are added up here, a tap at a time.
fn is_scanned(job: &Pooling) -> bool {
    job.is_weighted() || job.stencil.is_some()
}

async fn in_parts<S: Store>(mut window: Window<'_, S>) -> Result<Output, S::Error> {
    let (job, finish) = (window.job, window.job.finish());
    let mut output = Output::zeroed(&job.clone().dense().into())?;
    let mut results = match job.op.reduce.combine() {
        _ if !has_taps(job).any(|has| has) => vec![(None, NO_INDEX); window.count()],
        Combine::Extreme { lowest } => totals::extremes(&mut window, lowest).await?,
        Combine::Total(term) if is_scanned(job) => totals::weighted_sums(&mut window, term)?,
        Combine::Total(term) => totals::sums(&mut window, term).await?,
        Combine::Spread { .. } => totals::spreads(&mut window)?,
        Combine::Order(order) => order::pick(&mut window, order)?,
        Combine::Difference { .. } => unreachable!("it has no parts"),
    };
    if let Some(least) = job.least_count().filter(|_| has_taps(job).any(|has| has)) {
        let mut counts = vec![0; results.len()];
        window.scan(&mut |owner, _| counts[owner] += 1)?;
        results
            .iter_mut()
            .zip(counts)
            .filter(|(_, count)| *count < u64::from(least))
            .for_each(|(result, _)| result.0 = None);
    }
    for (number, (pooled, has_taps)) in results.into_iter().zip(has_taps(job)).enumerate() {
        let (bits, index) = if has_taps { pooled } else { (Some(finish.empty), NO_INDEX) };
        finish.dtype.store(output.values.bytes_mut(), number, bits.unwrap_or(finish.missing));
        if let Some(indices) = &mut output.indices {
            indices[number] = index;
        }
    }
    Ok(output)
}
