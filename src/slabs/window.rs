//! Windows that are larger than a slab, read a part at a time.

use super::{Runner, Store, order, ranges, totals};
use crate::descriptor::Combine;
use crate::geometry::{BATCH, Block, Blocks, CHANNEL, WindowParts, normalize};
use crate::{Job, NO_INDEX, Output, Result, TensorView};

/// A job with one window to a channel, and where in a store its input is.
pub struct Window<'a, S> {
    pub runner: Runner<'a>,
    pub job: &'a Job,
    pub origin: [usize; 5],
    pub store: &'a mut S,
}

/// One channel's element, unless all its taps are missing, and its index.
pub type Pooled = (Option<u64>, u32);

impl<S: Store> Window<'_, S> {
    pub async fn pool(mut self) -> Result<Output, S::Error> {
        let (job, finish) = (self.job, self.job.finish());
        let mut output = Output::zeroed(&job.clone().dense())?;
        let has_taps = job.axes.iter().all(|axis| axis.window(0).trim(0..axis.size as usize).is_some());
        let results = match job.op.reduce.combine() {
            _ if !has_taps => vec![(Some(finish.empty), NO_INDEX); self.channels()],
            Combine::Extreme { lowest } => totals::extremes(&mut self, lowest).await?,
            Combine::Total(term) => totals::sums(&mut self, term).await?,
            Combine::Order(order) => order::pick(&mut self, order)?,
        };
        for (number, (bits, index)) in results.into_iter().enumerate() {
            finish.dtype.store(output.values.bytes_mut(), number, bits.unwrap_or(finish.missing));
            if let Some(indices) = &mut output.indices {
                indices[number] = index;
            }
        }
        Ok(output)
    }

    /// How many windows there are: one for each channel of each item.
    pub fn channels(&self) -> usize {
        self.job.pooled.element_count() as usize
    }

    /// The stored elements of one part.
    pub fn read(&mut self, blocks: Blocks) -> Result<TensorView<'_>, S::Error> {
        let Block { start, end } = self.job.stored(blocks.unpooled);
        let [start, end] = [start, end].map(|at| std::array::from_fn(|axis| self.origin[axis] + at[axis]));
        self.store.read(&ranges(self.job, Block { start, end }))
    }

    /// Reads the whole window, and shows `visit` each tap as [`visit_taps`] does.
    pub fn scan(&mut self, visit: &mut dyn FnMut(usize, u64)) -> Result<(), S::Error> {
        let (job, runner) = (self.job, self.runner);
        let mut parts = WindowParts::new(job);
        while let Some(next) = parts.next(|blocks| runner.check_size(&job.part(blocks).dense())) {
            let (blocks, ()) = next?;
            visit_taps(job, blocks, &self.read(blocks)?, visit)?;
        }
        Ok(())
    }
}

/// Calls `visit` with `item * channels + channel` and the bits of each tap of a part that isn't missing.
pub fn visit_taps(
    job: &Job,
    blocks: Blocks,
    input: &TensorView<'_>,
    visit: &mut dyn FnMut(usize, u64),
) -> Result<()> {
    let (info, bytes) = input.trimmed();
    let part = job.part(blocks).with_input(&info)?;
    let (frame, missing) = (part.frame(), job.missing());
    let sizes = normalize(info.shape(), job.op.layout, 1);
    let strides = normalize(info.strides(), job.op.layout, 0).map(|stride| stride as usize);
    // A part begins and ends on a tap.
    let offsets = |along: usize| {
        let taps = (0..blocks.unpooled.len(along)).step_by(job.axes[along].dilation as usize);
        taps.map(move |at| Some(frame.map_or(Some(at), |frame| frame.source(along, at))? * strides[along]))
    };
    for owner in 0..sizes[BATCH] * sizes[CHANNEL] {
        let plane = owner / sizes[CHANNEL] * strides[BATCH] + owner % sizes[CHANNEL] * strides[CHANNEL];
        for row in offsets(2).flat_map(|z| offsets(1).map(move |y| Some(plane + z? + y?))) {
            for x in offsets(0) {
                let bits = match row.zip(x) {
                    Some((row, x)) => info.dtype().load(bytes, row + x),
                    None => frame.map_or(0, |frame| frame.constant),
                };
                if !missing.has(bits) {
                    visit(owner, bits);
                }
            }
        }
    }
    Ok(())
}
