//! Windows that are larger than a slab, alone or together, read a part at a time.

use super::runner::Runner;
use super::store::Store;
use crate::geometry::{Axis, BATCH, Block, Blocks, CHANNEL, Pooling, WindowParts, normalize};
use crate::{Indices, Job, Layout, Result, TensorInfo, TensorView};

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
        let missing = self.job.missing();
        self.scan_weighed(&mut |tap| {
            if !missing.has(tap.bits) {
                visit(tap.owner, tap.bits);
            }
        })
    }

    /// The same, as [`visit_weighed`] does.
    pub fn scan_weighed(&mut self, visit: &mut dyn FnMut(Tap)) -> Result<(), S::Error> {
        let (job, runner) = (self.job, self.runner);
        let mut parts = WindowParts::new(job);
        while let Some(next) = parts.next(|blocks| runner.check_size(&job.part(blocks).dense().into())) {
            let (blocks, ()) = next?;
            visit_weighed(job, blocks, &self.read(blocks)?, visit)?;
        }
        Ok(())
    }
}

/// One element of a part.
#[derive(Clone, Copy)]
pub struct Tap {
    /// `item * channels + channel`, which is its window if a channel has just one.
    pub owner: usize,
    /// Its x, y and z in the job.
    pub at: [usize; 3],
    pub bits: u64,
    pub weight: f64,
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
        _ if job.stencil.is_some() => part,
        _ => Pooling { axes: part.axes.map(Axis::shortened), ..part },
    }
}

/// For a job with one window to a channel, calls `visit` with the owner and the bits of each tap of a part that
/// isn't missing.
pub fn visit_taps(
    job: &Pooling,
    blocks: Blocks,
    input: &TensorView<'_>,
    visit: &mut dyn FnMut(usize, u64),
) -> Result<()> {
    let missing = job.missing();
    visit_weighed(job, blocks, input, &mut |tap| {
        if !missing.has(tap.bits) {
            visit(tap.owner, tap.bits);
        }
    })
}

/// The same for each tap that is kept and has any weight, even if it is missing.
pub fn visit_weighed(
    job: &Pooling,
    blocks: Blocks,
    input: &TensorView<'_>,
    visit: &mut dyn FnMut(Tap),
) -> Result<()> {
    let number = |along: usize, tap: Tap| job.axes[along].window(0).taps_before(tap.at[along] as i64);
    let is_kept =
        |tap| job.stencil.as_ref().is_none_or(|it| it.keeps([0, 1, 2].map(|along| number(along, tap))));
    // Such a part begins and ends on a tap.
    visit_elements(job, blocks, input, job.axes.map(|axis| axis.dilation as usize), |tap| {
        if tap.weight > 0.0 && is_kept(tap) {
            visit(tap);
        }
    })
}

/// The same for all the elements of a part that are these steps apart, a plane at a time in row-major order.
pub fn visit_elements(
    job: &Pooling,
    blocks: Blocks,
    input: &TensorView<'_>,
    steps: [usize; 3],
    mut visit: impl FnMut(Tap),
) -> Result<()> {
    let ((info, bytes), weights) = (input.trimmed(), input.trimmed_weights().unwrap_or_default());
    let frame = Job::from(job.part(blocks)).with_input(&info)?.into_pooling().frame();
    let sizes = normalize(info.shape(), job.layout, 1);
    let strides = |info: &TensorInfo| normalize(info.strides(), job.layout, 0).map(|stride| stride as usize);
    let (own_strides, weight_strides) = (strides(&info), info.weights().map(|it| (it.dtype(), strides(it))));
    let taps = |along: usize| {
        let taps = (0..blocks.unpooled.len(along)).step_by(steps[along]);
        taps.map(move |at| {
            (blocks.unpooled.start[along] + at, frame.map_or(Some(at), |frame| frame.source(along, at)))
        })
    };
    for owner in 0..sizes[BATCH] * sizes[CHANNEL] {
        for (y, z) in taps(2).flat_map(|z| taps(1).map(move |y| (y, z))) {
            for x in taps(0) {
                let constant = frame.map_or(0, |frame| frame.constant);
                let mut tap = Tap { owner, at: [x.0, y.0, z.0], bits: constant, weight: 1.0 };
                if let (Some(x), Some(y), Some(z)) = (x.1, y.1, z.1) {
                    let stored = [x, y, z, owner % sizes[CHANNEL], owner / sizes[CHANNEL]];
                    let address = |strides: [usize; 5]| (0..5).map(|axis| stored[axis] * strides[axis]).sum();
                    tap.bits = info.dtype().load(bytes, address(own_strides));
                    if let Some((dtype, strides)) = weight_strides {
                        tap.weight = dtype.value(dtype.load(weights, address(strides))).to_f64();
                    }
                }
                visit(tap);
            }
        }
    }
    Ok(())
}
