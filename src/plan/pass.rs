//! One kernel over one grid.

use std::ops::Range;

use super::kernel::{Family, Port, Recipe, Traversal};
use super::operand::Operand;
use super::params::{Divider, Params};
use crate::Result;
use crate::geometry::CHANNEL;

const CACHE_LINE: f32 = 64.0;
/// With fewer lines to a thread, or more, lavapipe's loads are already in an order that an EPYC
/// core's prefetcher follows.
const LINES_WORTH_LEADING: Range<f32> = 1.5..24.0;

#[derive(Clone, Debug)]
pub struct Pass {
    pub family: Family,
    pub recipe: Recipe,
    /// By [`Port`].
    pub operands: [Option<Operand>; 5],
    /// Whether every load begins a multiple of 4 elements into its row.
    pub loads_on_fours: bool,
    pub params: Params,
    pub threads: u64,
    /// About how many loads one thread makes.
    pub loads: u64,
    /// What runs instead if the buffers turn out to leave threads sharing words of the output.
    pub by_words: Option<Box<Result<Pass>>>,
}

impl Pass {
    /// Sets the grid: `cells` along x, y, z and the channels, for each batch item.
    pub fn set_grid(&mut self, cells: [u32; 4], batch: u32) {
        let [x, y, z, channels] = cells;
        let order = if self.recipe.channels_last { [channels, x, y, z] } else { cells };
        self.params.grid = Divider::new(order);
        self.threads = cells.iter().fold(batch.into(), |count, &cells| count * u64::from(cells));
    }

    /// Has the threads lead a CPU's prefetcher, if each skips over cache lines of a dense tensor.
    pub fn read_ahead(&mut self) {
        let skips_lines = match self.recipe.traversal {
            Traversal::Tiled { stride, .. } => stride[0] > 1,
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

    /// Whether `port` can move four elements at a time, if its first one is aligned.
    pub fn can_align(&self, port: Port, operand: &Operand) -> bool {
        let run_axes: &[usize] = match self.recipe.shape.tile[CHANNEL] {
            1 => &[0],
            4 => &[CHANNEL],
            _ => &[0, CHANNEL],
        };
        // A load may run past the end of a row, and be masked. A store may not.
        let fits = match port.is_written() {
            true => run_axes.iter().map(|&axis| operand.sizes[axis]).product::<u32>().is_multiple_of(4),
            false => self.loads_on_fours,
        };
        self.recipe.lanes(port) == 4 && fits && operand.runs_are_aligned(run_axes)
    }
}
