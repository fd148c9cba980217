//! Peaks of a tensor that is too large to search at once. The best of all are among each slab's best.

use super::{Runner, Store, ranges};
use crate::geometry::{BATCH, Block, CHANNEL, Search};
use crate::peaks::{Best, Candidate};
use crate::{Job, Output, PeakLists, Result};

pub async fn find<S: Store>(
    runner: Runner<'_>,
    job: &Job,
    search: Search,
    store: &mut S,
) -> Result<(), S::Error> {
    let (dtype, &[lists, words]) = (job.unpooled.dtype(), job.output().shape()) else {
        unreachable!("the lists are rows of words")
    };
    let mut best = (0..lists).map(|_| Best::new(search)).collect::<Result<Vec<_>>>()?;
    for slab in job.cut_search(search, [1; 5], &|slab| runner.admit(slab))? {
        let origin = slab.origin;
        let covered =
            Block { start: origin, end: std::array::from_fn(|axis| origin[axis] + slab.whole[axis]) };
        let found = runner.forward(&slab, store.read(&ranges(job, covered))?).await?;
        for peak in PeakLists::new(&slab, slab.search.expect("it is a search"), found.values).iter() {
            let at = [peak.x, peak.y, peak.z, peak.channel];
            let at = std::array::from_fn(|axis| at[axis] + origin[axis]);
            let list = (origin[BATCH] + peak.batch) * search.lists_in_an_item()
                + if search.per_channel { at[CHANNEL] } else { 0 };
            best[list].offer(Candidate::new(
                search.ranks(dtype).of(dtype.nearest(peak.value)),
                at,
                &job.whole,
            ));
        }
    }
    let mut output = Output::zeroed(job)?;
    for (best, row) in best.iter_mut().zip(output.values.bytes_mut().chunks_exact_mut(4 * words)) {
        best.write(job, search, row);
    }
    store.write(&[0..lists, 0..words], output)
}
