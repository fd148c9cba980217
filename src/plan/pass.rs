//! One kernel over one grid.

use std::ops::Range;

use super::kernel::{Family, Port, Recipe, Traversal};
use super::operand::Operand;
use super::params::{Divider, Params};
use crate::geometry::{BATCH, CHANNEL, Pooling};
use crate::{Result, Window};

const CACHE_LINE: f32 = 64.0;
/// With fewer lines to a thread, or more, lavapipe's loads are already in an order that an EPYC
/// core's prefetcher follows.
const LINES_WORTH_LEADING: Range<f32> = 1.5..24.0;

/// The places where a pass's loads, or its stores, can begin: at multiples of `steps` along x, y, z
/// and the channels, but `lead` pixels earlier along x. A step of 0 means only at the start.
#[derive(Clone, Copy, Debug)]
pub struct Lattice {
    pub steps: [u32; 4],
    pub lead: u32,
}

impl Lattice {
    /// At every multiple of `pixels` and of `channels`, in every row.
    pub fn new(pixels: u32, channels: u32) -> Self {
        Self { steps: [pixels, 1, 1, channels], lead: 0 }
    }
}

/// The axes along which a pass that writes this much may have several cells. Finding a thread's place
/// skips the others. They are those that a tensor or a global window lacks, so that a changing size or
/// window compiles nothing.
pub fn grid_axes(job: &Pooling, written: [u32; 4]) -> [bool; 4] {
    let rank = if job.op.window == Window::Global { 0 } else { job.unpooled.shape().len() - 2 };
    std::array::from_fn(|axis| axis < rank || axis == CHANNEL || written[axis] > 1)
}

/// Passes in order, and the size of the scratch that they share.
pub type Passes = (Vec<Pass>, u64);

#[derive(Clone, Debug)]
pub struct Pass {
    pub family: Family,
    pub recipe: Recipe,
    /// By [`Port`].
    pub operands: [Option<Operand>; Port::ALL.len()],
    pub loads_at: Lattice,
    pub stores_at: Lattice,
    pub params: Params,
    /// What the uniform has after those, if anything.
    pub table: Vec<u32>,
    pub threads: u64,
    /// About how many loads one thread makes.
    pub loads: u64,
    /// What runs instead if the buffers turn out to leave threads sharing words of the output.
    pub by_words: Option<Box<Result<Pass>>>,
}

impl Pass {
    /// Sets the grid: `cells` along x, y, z and the channels, for each batch item.
    pub fn set_grid(&mut self, cells: [u32; 4], batch: u32) {
        self.params.grid = Divider::new(cells);
        self.threads = cells.iter().fold(batch.into(), |count, &cells| count * u64::from(cells));
    }

    /// Has the threads lead a CPU's prefetcher, if each skips over cache lines of a dense tensor.
    pub fn read_ahead(&mut self) {
        let skips_lines = match self.recipe.traversal {
            Traversal::Tiled(tile) => tile.stride[0] > 1,
            traversal => matches!(traversal, Traversal::Reduce { .. }),
        };
        let input = self.operands[Port::Input as usize].and_then(Operand::in_buffer);
        let Some(input) = input.filter(|_| skips_lines && !self.recipe.from_scratch) else { return };
        self.recipe.reads_ahead = true;
        let elements: u64 = input.sizes.iter().map(|&size| u64::from(size)).product();
        let lines = (elements * input.element_size) as f32 / CACHE_LINE / self.threads as f32;
        if input.span() == elements && LINES_WORTH_LEADING.contains(&lines) {
            self.params.lines_per_thread = lines;
        }
    }

    /// Whether every access of `port` has the same place in a packet of this many elements, given that
    /// the operand begins on one. The answer is the same for a batch of one as for any other.
    pub fn keeps_phase(&self, port: Port, operand: &Operand, packet: u64) -> bool {
        let lanes = u64::from(self.recipe.lanes(port));
        let steps = match port {
            Port::Input | Port::InputAux => self.loads_at.steps,
            Port::Mask | Port::Weights => [1; 4],
            Port::Output | Port::OutputAux => self.stores_at.steps,
        };
        let moves = (0..4).filter(|&axis| axis == 0 || operand.sizes[axis] > steps[axis]);
        let on_packets = moves
            .map(|axis| u64::from(steps[axis]) * operand.strides[axis])
            .chain([operand.strides[BATCH]])
            .all(|step| step.is_multiple_of(packet));
        if !port.is_written() {
            return on_packets && packet < 2 * lanes;
        }
        // A load may run past the end of a row, and be masked. A store may not.
        let ends_on_packet = match self.recipe.shape.across_pixels {
            true => {
                operand.has_spare_ends
                    || (u64::from(operand.sizes[0]) * operand.strides[0]).is_multiple_of(packet)
            }
            false => u64::from(operand.sizes[CHANNEL]).is_multiple_of(packet),
        };
        on_packets && ends_on_packet && lanes.is_multiple_of(packet)
    }

    /// That place.
    pub fn phase(&self, port: Port, operand: &Operand, packet: u64) -> u32 {
        let lead = if port.is_written() { 0 } else { u64::from(self.loads_at.lead) * operand.strides[0] };
        (lead.wrapping_neg() % packet) as u32
    }
}
