//! Host tensors that are too large to pool at once, a slab at a time.

mod memory;
mod order;
mod overlapping;
mod peaks;
mod totals;
mod window;

use std::ops::Range;

pub(crate) use memory::execute;

use crate::call::{Call, Wait};
use crate::descriptor::Combine;
use crate::engine::Engine;
use crate::geometry::{Block, Cuts, Direction, Piece};
use crate::{DType, Error, Job, Output, Pool, Result, Slot, Tensor, TensorInfo, TensorView};

/// The most outputs whose running totals are kept at a time.
const MOST_TOTALS: usize = 1 << 20;

/// A tensor that is read and written a region at a time, such as a file or a chunked array. See
/// [`Pooler::stream`](crate::Pooler::stream).
///
/// A region is a range for each axis of the shape. Reading and writing block; for a store that is
/// awaited, make the pieces with [`Job::region`].
pub trait Store {
    /// What reading and writing fail with.
    type Error: From<Error>;

    /// Gives this region of the input, with any strides. Regions overlap where windows do.
    fn read(&mut self, region: &[Range<usize>]) -> Result<TensorView<'_>, Self::Error>;

    /// Takes this region of the output. Each element is written once.
    fn write(&mut self, region: &[Range<usize>], output: Output) -> Result<(), Self::Error>;
}

/// What runs the slabs.
#[derive(Clone, Copy)]
pub(crate) struct Runner<'a> {
    pub engine: &'a Engine,
    pub wait: Wait,
    /// The most bytes in all of a slab's tensors.
    pub slab_size: u64,
}

impl Runner<'_> {
    /// Runs a forward `job`, or a search.
    pub async fn stream<S: Store>(self, job: &Job, store: &mut S) -> Result<(), S::Error> {
        job.refuse_textures("streaming")?;
        if let Some(search) = job.search {
            return peaks::find(self, job, search, store).await;
        }
        if job.direction != Direction::Forward {
            return Err(Error::tensor("region", "only a forward job can be streamed").into());
        }
        let mut cuts = match job.op.reduce.combine() {
            Combine::Extreme { .. } | Combine::Total(_) => {
                // Working out the room takes several plans, which a job that fits needn't wait for.
                Cuts::sharing(job, if self.admit(job.clone()).is_ok() { 0 } else { self.most_totals() })
            }
            Combine::Order(_) => Cuts::new(job),
        };
        while let Some(piece) = cuts.next(|slab| self.admit(slab)) {
            let (blocks, output) = match piece {
                Piece::Fits(blocks, slab) => {
                    let input = store.read(&ranges(job, job.stored(blocks.unpooled)))?;
                    (blocks, self.forward(&slab, input).await?)
                }
                Piece::Stuck(blocks, _) => {
                    let (piece, origin) = (job.part(blocks), job.stored(blocks.unpooled).start);
                    (blocks, window::Window { runner: self, job: &piece, origin, store }.pool().await?)
                }
            };
            store.write(&ranges(job, blocks.pooled), output)?;
        }
        Ok(())
    }

    /// How many running totals take no more room than a slab. Each is as large as eight `f32`s.
    fn most_totals(self) -> usize {
        let copy = |count| Job::forward(&Pool::max(1), &TensorInfo::new(DType::F32, [1, 1, 4 * count]));
        let mut counts = std::iter::successors(Some(MOST_TOTALS), |&count| (count > 1).then_some(count / 2));
        counts.find(|&count| copy(count).and_then(|job| self.admit(job)).is_ok()).unwrap_or(0)
    }

    /// Gives `slab` on dense tensors, if that fits.
    fn admit(self, slab: Job) -> Result<Job> {
        let slab = slab.dense();
        self.check_size(&slab)?;
        self.engine.check_fits(&slab)?;
        Ok(slab)
    }

    fn check_size(self, slab: &Job) -> Result<()> {
        let bytes = Slot::ALL.iter().filter_map(|&slot| slab.buffer_size(slot)).sum();
        Error::check_limit("the size in bytes of the smallest slab", bytes, self.slab_size)
    }

    async fn forward(self, slab: &Job, input: TensorView<'_>) -> Result<Output> {
        let mut copy = None;
        let input =
            TensorView::from_bytes(dense(&input, &mut copy)?, input.info().dense(input.info().shape()))?;
        self.engine.execute(&Call::of(slab, &input)?, self.wait).await
    }
}

fn ranges(job: &Job, block: Block) -> Vec<Range<usize>> {
    block.to_ranges(job.op.layout, job.unpooled.shape().len())
}

/// The bytes of `view` itself if they are one run, and otherwise of a copy, kept in `copy`.
fn dense<'a>(view: &'a TensorView<'_>, copy: &'a mut Option<Tensor>) -> Result<&'a [u8]> {
    if view.info().runs().nth(1).is_none() {
        return Ok(view.trimmed().1);
    }
    Ok(copy.insert(view.to_tensor()?).as_bytes())
}
