//! Peaks of a tensor that is too large to search at once. The best of all are among each slab's best.

use super::runner::Runner;
use super::section::Section;
use super::store::Store;
use crate::geometry::{BATCH, Block, CHANNEL, Search};
use crate::peaks::{Best, Candidate};
use crate::{Job, Output, PeakLists, Result};

pub async fn find<S: Store>(
    runner: Runner<'_>,
    job: &Job,
    search: &Search,
    store: &mut S,
) -> Result<(), S::Error> {
    let &[lists, words] = job.output().shape() else { unreachable!("the lists are rows of words") };
    let mut output = Output::zeroed(job)?;
    let mut rows = output.values.bytes_mut().chunks_exact_mut(4 * words);
    for ranges in job.section_boxes() {
        for (mut best, row) in
            best(runner, search, &mut Section { job, ranges, store }).await?.into_iter().zip(&mut rows)
        {
            best.write(search, row, &|_, offset| offset.map(f32::from_bits));
        }
    }
    store.write(&[0..lists, 0..words], output)
}

/// Each peak has the bits of its offset.
async fn best<S: Store>(
    runner: Runner<'_>,
    search: &Search,
    store: &mut S,
) -> Result<Vec<Best<[u32; 3]>>, S::Error> {
    let (dtype, rank) = (search.input.dtype(), search.input.shape().len());
    let mut best = (0..search.output.shape()[0]).map(|_| Best::new(search)).collect::<Result<Vec<_>>>()?;
    let admit = |slab: Search| {
        let slab = Search { input: slab.input.packed(), ..slab };
        runner.check_fits(&slab.clone().into()).map(|()| slab)
    };
    for slab in search.cut([1; 5], &admit)? {
        let origin = slab.origin;
        let covered =
            Block { start: origin, end: std::array::from_fn(|axis| origin[axis] + slab.sizes[axis]) };
        let (input, job) = (store.read(&covered.to_ranges(search.layout, rank))?, Job::from(slab));
        let found = runner.forward(job.clone(), input).await?;
        for peak in PeakLists::new(&job, found.values)?.iter() {
            let at = [peak.x, peak.y, peak.z, peak.channel];
            let at = std::array::from_fn(|axis| at[axis] + origin[axis]);
            let list = (origin[BATCH] + peak.batch) * search.lists_in_an_item()
                + if search.per_channel { at[CHANNEL] } else { 0 };
            let rank = search.ranks().of(dtype.nearest(peak.value));
            best[list].offer(Candidate::new(rank, at, &search.sizes), peak.offset.map(f32::to_bits));
        }
    }
    Ok(best)
}
