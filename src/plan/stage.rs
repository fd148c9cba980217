//! A stage of a pooling, and what is known when one is chosen. The batch size matters only to a job that is too
//! small to fill the device, so a new one never compiles a kernel for a larger job.

use super::kernel::{ThreadShape, Traversal};
use super::operand::Contiguous;
use super::reduction::Reduction;
use super::tuning::Tuning;
use crate::descriptor::Order;
use crate::geometry::Axis;

/// The most that one instruction loads or stores on any device.
pub const VECTOR_BYTES: u32 = 16;
/// About the most instructions that a kernel's straight-line part may have. AMD's compiler takes a
/// quarter of a second over twice as many, and its time grows faster than the code.
pub const MOST_INSTRUCTIONS: u32 = 720;

/// The workgroup memory that even the lower tiers of device have.
pub const WORKGROUP_BYTES: u32 = 16_352;

/// The instructions that address and guard one load or store, whatever its lanes.
pub const ACCESS_COST: u32 = 6;
/// What each word that such code loads adds to that count. It takes no instruction of its own, but
/// Mesa's compilers are slow over the variables that it passes through.
const WORD_COST: u32 = 3;

/// In a row that takes this many threads, the idle lanes of the last one matter little.
const LONG_ROW: u32 = 4;

/// A pooling of its own, whose output is the next stage's input.
#[derive(Clone, Copy, Debug)]
pub struct Stage {
    pub axes: [Axis; 3],
    pub traversal: Traversal,
    pub shape: ThreadShape,
    /// The most taps along each axis that go into one output.
    pub chunk: [u32; 3],
    /// How many loads one turn of a loop makes.
    pub turn: u32,
    /// How many tiles a thread or a workgroup makes along each axis.
    pub piece: [u32; 3],
    /// The windows that finish the job, if this stage leaves each of its own in several parts.
    pub remainder: Option<[Axis; 3]>,
}

impl Stage {
    pub fn new(axes: [Axis; 3], traversal: Traversal, shape: ThreadShape) -> Self {
        let chunk = axes.map(|axis| axis.taps_inside());
        Self { axes, traversal, shape, chunk, turn: 1, piece: [1; 3], remainder: None }
    }

    /// Cuts each window into boxes of at most `chunk` taps, with an output for each.
    pub fn in_chunks(self, chunk: [u32; 3]) -> Self {
        let cut = Self { chunk, ..self };
        let sizes = cut.output_sizes();
        let totals = || [0, 1, 2].map(|axis| Axis::adaptive(sizes[axis] as u32, self.axes[axis].outputs));
        Self { remainder: (cut.parts() != [1; 3]).then(totals), ..cut }
    }

    /// How many outputs each window has along each axis.
    pub fn parts(&self) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.axes[axis].taps_inside().div_ceil(self.chunk[axis]))
    }

    pub fn output_sizes(&self) -> [u64; 3] {
        let parts = self.parts();
        [0, 1, 2].map(|axis| u64::from(self.axes[axis].outputs) * u64::from(parts[axis]))
    }
}

#[derive(Clone, Copy)]
pub struct Context {
    pub tuning: &'static Tuning,
    pub contiguous: Contiguous,
    pub reduction: Reduction,
    /// A median, a quantile or a mode has kernels of its own.
    pub order: Option<Order>,
    pub has_stencil: bool,
    /// Whether taps have shares of area windows. A load then serves one window, whose place its kernel knows.
    pub has_shares: bool,
    /// The bytes of one of the job's input elements, and of one of its output's.
    pub element_size: u32,
    pub output_size: u32,
    /// How many of a row's pixels are in its border, and so aren't stored.
    pub border: u32,
    /// Whether rows end in a border although they aren't pooled. A load across it is a loop of its own.
    pub has_idle_border: bool,
    /// Roughly how many instructions turn a loaded element into an accumulator, and that into an output.
    pub lift_cost: u32,
    pub finish_cost: u32,
    /// Whether a texture of several channels is read or written. One thread must have them all.
    pub has_texels: bool,
    /// A channel of this many elements leaves room for scratch that is several times its size.
    pub roomy_channel: u64,
    /// How many threads keep the device busy.
    pub width: u64,
    pub channels: u32,
    pub batch: u32,
}

impl Context {
    /// How many threads it takes to make the outputs of `axes`, if each makes one tile of this `shape`.
    pub fn threads(&self, [x, y, z]: &[Axis; 3], shape: ThreadShape) -> u64 {
        let along_x = (u64::from(x.outputs) * u64::from(shape.interleaved)).div_ceil(shape.tile[0].into());
        let channels = (self.channels / shape.interleaved).div_ceil(shape.tile[3]);
        [y.outputs, z.outputs, channels, self.batch]
            .map(u64::from)
            .into_iter()
            .fold(along_x, u64::saturating_mul)
    }

    pub fn vector_lanes(&self) -> u32 {
        VECTOR_BYTES / self.element_size
    }

    /// What it costs of [`MOST_INSTRUCTIONS`] to load this many elements as accumulators.
    pub fn load_cost(&self, elements: u32) -> u32 {
        elements * self.lift_cost + (elements * self.element_size).div_ceil(4) * WORD_COST
    }

    /// Whether a thread should move several elements at a time even if that costs accumulators.
    /// Narrow elements must, to fill their words.
    pub fn prefers_vectors(&self) -> bool {
        self.tuning.coalesces || self.element_size < 4 || self.has_texels
    }

    /// The channels of a packed row, if `x` allows the row to be taken as one signal of elements.
    pub fn interleaved(&self, x: &Axis) -> Option<u32> {
        match self.contiguous {
            Contiguous::Pixels => Some(1),
            Contiguous::Channels { count, packed: true } if !self.has_texels => {
                x.interleaved(count).map(|_| count)
            }
            Contiguous::Channels { .. } | Contiguous::Nothing => None,
        }
    }

    /// One output in each of up to `lanes` lanes, which run along an axis that isn't pooled.
    pub fn across_lanes(&self, x: &Axis, lanes: u32) -> ThreadShape {
        // Rows of channels that don't fill whole lanes are better cut without regard to their pixels.
        let uneven =
            |&channels: &u32| !channels.is_multiple_of(4) && x.is_identity() && x.size * channels >= 4;
        match self.interleaved(x).filter(|channels| uneven(channels) && !self.has_idle_border) {
            Some(interleaved) => {
                let is_long = x.size * interleaved >= LONG_ROW * lanes;
                ThreadShape { interleaved, ..ThreadShape::strip(if is_long { lanes } else { 4 }, 1) }
            }
            None => ThreadShape::strip(1, self.contiguous.channels(lanes)),
        }
    }
}
