//! Windows that are larger than a slab, alone or together, read a part at a time.

use super::runner::Runner;
use super::store::Store;
use crate::geometry::{Axis, BATCH, Block, Blocks, CHANNEL, Pooling, WindowParts, normalize};
use crate::{Indices, Job, Layout, Result, TensorView};

/// A piece of a job that is stuck, and where in a store its input is.
pub struct Window<'a, S> {
    pub runner: Runner<'a>,
    pub job: &'a Pooling,
    pub origin: [usize; 5],
    pub store: &'a mut S,
}

/// One window's element, unless all its taps are missing, and its index.
pub type Pooled = (Option<u64>, u32);

impl<S: Store> Window<'_, S> {
    /// How many windows there are.
    pub fn count(&self) -> usize {
        self.job.pooled.element_count() as usize
    }

    /// The stored elements of one part.
    pub fn read(&mut self, blocks: Blocks) -> Result<TensorView<'_>, S::Error> {
        let Block { start, end } = self.job.stored(blocks.unpooled);
        let [start, end] = [start, end].map(|at| std::array::from_fn(|axis| self.origin[axis] + at[axis]));
        self.store.read(&self.job.ranges(Block { start, end }))
    }

    /// Reads the whole window, and shows `visit` each tap as [`visit_taps`] does.
    pub fn scan(&mut self, visit: &mut dyn FnMut(usize, u64)) -> Result<(), S::Error> {
        let (job, runner) = (self.job, self.runner);
        let mut parts = WindowParts::new(job);
        while let Some(next) = parts.next(|blocks| runner.check_size(&job.part(blocks).dense().into())) {
            let (blocks, ()) = next?;
            visit_taps(job, blocks, &self.read(blocks)?, visit)?;
        }
        Ok(())
    }
}

/// The x, y, z, channel and batch of each of a job's outputs, in their order.
pub fn places(job: &Pooling) -> impl Iterator<Item = [usize; 5]> + use<> {
    let (sizes, mut at) = (normalize(job.pooled.shape(), job.layout, 1), [0; 5]);
    let order = if job.layout == Layout::ChannelsLast {
        [CHANNEL, 0, 1, 2, BATCH]
    } else {
        [0, 1, 2, CHANNEL, BATCH]
    };
    (0..job.pooled.element_count()).map(move |_| {
        let place = at;
        for axis in order {
            at[axis] = if at[axis] + 1 < sizes[axis] { at[axis] + 1 } else { 0 };
            if at[axis] > 0 {
                break;
            }
        }
        place
    })
}

/// For each of a job's outputs, whether its window has a tap inside the input.
pub fn has_taps(job: &Pooling) -> impl Iterator<Item = bool> + use<> {
    let [x, y, z]: [Vec<_>; 3] = job.axes.map(|axis| {
        (0..axis.outputs).map(|output| axis.window(output).trim(0..axis.size as usize).is_some()).collect()
    });
    places(job).map(move |at| x[at[0]] && y[at[1]] && z[at[2]])
}

/// The job on one part of the input. A long window costs less if it isn't much longer than the part.
pub fn part_of(job: &Pooling, blocks: Blocks) -> Pooling {
    let part = job.part(blocks);
    match job.op.indices {
        Some(Indices::Window | Indices::WindowColumnMajor) => part,
        _ => Pooling { axes: part.axes.map(Axis::shortened), ..part },
    }
}

/// For a job with one window to a channel, calls `visit` with `item * channels + channel` and the bits of
/// each tap of a part that isn't missing.
pub fn visit_taps(
    job: &Pooling,
    blocks: Blocks,
    input: &TensorView<'_>,
    visit: &mut dyn FnMut(usize, u64),
) -> Result<()> {
    // Such a part begins and ends on a tap.
    let (steps, missing) = (job.axes.map(|axis| axis.dilation as usize), job.missing());
    visit_elements(job, blocks, input, steps, |owner, bits| {
        if !missing.has(bits) {
            visit(owner, bits);
        }
    })
}

/// The same for all the elements of a part that are these steps apart, a plane at a time in row-major order.
pub fn visit_elements(
    job: &Pooling,
    blocks: Blocks,
    input: &TensorView<'_>,
    steps: [usize; 3],
    mut visit: impl FnMut(usize, u64),
) -> Result<()> {
    let (info, bytes) = input.trimmed();
    let part = Job::from(job.part(blocks)).with_input(&info)?.into_pooling();
    let frame = part.frame();
    let sizes = normalize(info.shape(), job.layout, 1);
    let strides = normalize(info.strides(), job.layout, 0).map(|stride| stride as usize);
    let offsets = |along: usize| {
        let taps = (0..blocks.unpooled.len(along)).step_by(steps[along]);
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
                visit(owner, bits);
            }
        }
    }
    Ok(())
}
