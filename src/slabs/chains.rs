//! Takes a chain through a store. Each slab goes through all of its links, with as wide a rim as they need together.

use std::ops::Range;

use super::runner::Runner;
use super::store::Store;
use crate::geometry::Chain;
use crate::{Job, Region, Result};

/// Halving a slab should leave at most the first of these shares of its input. Past the second, it isn't worth it.
const GOOD_CUT: f64 = 0.6;
const WORST_CUT: f64 = 0.9;

pub async fn stream<S: Store>(
    runner: Runner<'_>,
    job: &Job,
    chain: &Chain,
    store: &mut S,
) -> Result<(), S::Error> {
    let whole: Vec<_> = job.output().shape().iter().map(|&size| 0..size).collect();
    let mut waiting = Vec::from_iter((job.output().element_count() > 0).then_some(whole));
    while let Some(ranges) = waiting.pop() {
        let slab = job.region(&ranges)?;
        let fits = runner.check_fits(slab.job());
        if fits.is_err()
            && let Some(axis) = axis_to_cut(runner, job, chain, &slab)
        {
            waiting.extend(halves(&ranges, axis).into_iter().rev());
            continue;
        }
        let output = match fits {
            #[cfg(not(target_family = "wasm"))]
            Err(_) if runner.engine.can_block() => super::upstream::make(runner, &slab, store)?,
            Err(error) if runner.engine.target().is_some() => return Err(error.into()),
            _ => runner.forward(slab.job().clone(), store.read(slab.input())?).await?,
        };
        store.write(&ranges, output)?;
    }
    Ok(())
}

fn halves(ranges: &[Range<usize>], axis: usize) -> [Vec<Range<usize>>; 2] {
    let (Range { start, end }, mut halves) = (ranges[axis].clone(), [ranges.to_vec(), ranges.to_vec()]);
    (halves[0][axis].end, halves[1][axis].start) = (start.midpoint(end), start.midpoint(end));
    halves
}

/// The outermost axis that has little rim, so that slabs are long runs. There is none if the slab is nearly all rim.
fn axis_to_cut(runner: Runner<'_>, job: &Job, chain: &Chain, slab: &Region) -> Option<usize> {
    let (ranges, own) = (slab.output(), slab.job());
    let long = || (0..ranges.len()).filter(|&axis| ranges[axis].len() > 1);
    let share = |axis: usize| {
        let half = job.region(&halves(ranges, axis)[0]);
        half.map_or(1.0, |half| {
            half.job().input().element_count() as f64 / own.input().element_count() as f64
        })
    };
    let shares: Vec<_> = long().map(|axis| (share(axis), axis)).collect();
    let best = shares.iter().copied().reduce(|best, next| if next.0 < best.0 { next } else { best });
    let is_large = own.output().buffer_size() > runner.slab_size / 2;
    long()
        .find(|axis| chain.links.iter().any(|link| link.job.places.outer().contains(axis)))
        .or(shares.iter().find(|(share, _)| *share <= GOOD_CUT).map(|&(_, axis)| axis))
        .or(best.filter(|(share, _)| *share <= WORST_CUT || is_large).map(|(_, axis)| axis))
}
