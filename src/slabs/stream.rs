//! Takes a forward job or a search through a store.

use super::runner::Runner;
use super::section::Section;
use super::store::Store;
use super::window::{Window, has_taps};
use super::{order, peaks, totals};
use crate::descriptor::Combine;
use crate::geometry::{Cuts, Kind, Piece, Pooling};
use crate::{Error, Job, NO_INDEX, Output, Result};

pub(crate) async fn stream<S: Store>(runner: Runner<'_>, job: &Job, store: &mut S) -> Result<(), S::Error> {
    job.refuse_textures("streaming")?;
    match &job.kind {
        Kind::Search(search) => peaks::find(runner, job, search, store).await,
        Kind::Pooling(pooling) if pooling.is_forward() => {
            for ranges in job.section_boxes() {
                forward(runner, pooling, &mut Section { job, ranges, store }).await?;
            }
            Ok(())
        }
        _ => Err(Error::tensor("region", "only a forward job can be streamed").into()),
    }
}

async fn forward<S: Store>(runner: Runner<'_>, job: &Pooling, store: &mut S) -> Result<(), S::Error> {
    let mut cuts = match job.op.reduce.combine() {
        Combine::Extreme { .. } | Combine::Total(_) if !job.is_weighted() => {
            // Working out the room takes several plans, which a job that fits needn't wait for.
            Cuts::sharing(job, if runner.admit(job.clone()).is_ok() { 0 } else { runner.most_totals() })
        }
        Combine::Extreme { .. } | Combine::Total(_) | Combine::Order(_) => Cuts::new(job),
    };
    while let Some(piece) = cuts.next(|slab| runner.admit(slab)) {
        let (blocks, output) = match piece {
            Piece::Fits(blocks, slab) => {
                let input = store.read(&job.ranges(job.stored(blocks.unpooled)))?;
                (blocks, runner.forward(slab, input).await?)
            }
            Piece::Stuck(blocks, _) => {
                let (piece, origin) = (job.part(blocks), job.stored(blocks.unpooled).start);
                (blocks, in_parts(Window { runner, job: &piece, origin, store }).await?)
            }
        };
        store.write(&job.ranges(blocks.pooled), output)?;
    }
    Ok(())
}

async fn in_parts<S: Store>(mut window: Window<'_, S>) -> Result<Output, S::Error> {
    let (job, finish) = (window.job, window.job.finish());
    let mut output = Output::zeroed(&job.clone().dense().into())?;
    let results = match job.op.reduce.combine() {
        _ if !has_taps(job).any(|has| has) => vec![(None, NO_INDEX); window.count()],
        Combine::Extreme { lowest } => totals::extremes(&mut window, lowest).await?,
        Combine::Total(term) if job.is_weighted() => totals::weighted_sums(&mut window, term)?,
        Combine::Total(term) => totals::sums(&mut window, term).await?,
        Combine::Order(order) => order::pick(&mut window, order)?,
    };
    for (number, (pooled, has_taps)) in results.into_iter().zip(has_taps(job)).enumerate() {
        let (bits, index) = if has_taps { pooled } else { (Some(finish.empty), NO_INDEX) };
        finish.dtype.store(output.values.bytes_mut(), number, bits.unwrap_or(finish.missing));
        if let Some(indices) = &mut output.indices {
            indices[number] = index;
        }
    }
    Ok(output)
}
