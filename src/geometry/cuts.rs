//! Cuts a job that is too large in halves, until each piece fits.

use super::{Block, Blocks, CHANNEL, Pooling, outermost_first};
use crate::{Error, Result};

/// Neighbouring channels are read together, so up to this many stay together if at all possible.
const CHANNEL_RUN: usize = 1024;

/// Windows are kept together if that saves reading their taps this many times.
const SHARED_OVERLAP: usize = 8;

/// A piece of a job, and what trying it gave.
pub(crate) enum Piece<T> {
    Fits(Blocks, T),
    /// It doesn't fit, and has one window to a channel, or windows that are [kept together](Cuts::sharing).
    Stuck(Blocks, Error),
}

/// The blocks of a job's output that haven't been handed out yet. They come in order.
pub(crate) struct Cuts<'a> {
    job: &'a Pooling,
    waiting: Vec<Block>,
    /// Whether a piece may write more than its own block, which is then [`kept`](Self::kept).
    widens: bool,
    kept: Block,
    /// The most outputs that are kept together although they don't fit.
    shared: usize,
}

impl<'a> Cuts<'a> {
    pub fn new(job: &'a Pooling) -> Self {
        let waiting = if job.output.element_count() == 0 { vec![] } else { vec![job.written()] };
        Self { job, waiting, widens: false, kept: job.written(), shared: 0 }
    }

    /// For a backward job that pools its input again. A piece then takes the whole of each window that
    /// touches its block, and its gradient is right only in that block.
    pub fn widening(job: &'a Pooling) -> Self {
        Self { widens: job.reads_whole_windows_going_back(), ..Self::new(job) }
    }

    /// For a forward job whose windows can be pooled a part at a time. Cutting between windows that mostly
    /// overlap hardly shrinks a piece, so up to this many such outputs are left together in one that is stuck.
    pub fn sharing(job: &'a Pooling, outputs: usize) -> Self {
        Self { shared: outputs, ..Self::new(job) }
    }

    /// The block of the output that the last piece was for.
    pub fn kept(&self) -> Block {
        self.kept
    }

    /// The next piece that `attempt` takes.
    pub fn next<T>(&mut self, attempt: impl Fn(Pooling) -> Result<T>) -> Option<Piece<T>> {
        let mut written = self.waiting.pop()?;
        loop {
            let mut blocks = self.job.blocks_for(written);
            for (along, axis) in self.job.axes.iter().enumerate().filter(|_| self.widens) {
                let (own, under) = (written.range(along), axis.inputs_under(blocks.pooled.range(along)));
                blocks.unpooled =
                    blocks.unpooled.with(along, own.start.min(under.start)..own.end.max(under.end));
            }
            self.kept = written;
            match (attempt(self.job.part(blocks)), self.axis_to_cut(written)) {
                (Ok(value), _) => return Some(Piece::Fits(blocks, value)),
                (Err(error), None) => return Some(Piece::Stuck(blocks, error)),
                (Err(_), Some(axis)) => {
                    let [first, second] = written.halves(axis);
                    self.waiting.push(second);
                    written = first;
                }
            }
        }
    }

    /// The outermost axis in memory, so that pieces are long runs. An axis is at first cut no finer
    /// than its windows overlap, since neighbouring pieces both read what they share.
    fn axis_to_cut(&self, written: Block) -> Option<usize> {
        let job = self.job;
        let order = outermost_first(&job.unpooled, job.layout);
        let innermost = order
            .into_iter()
            .rfind(|&axis| job.written().len(axis) > 1 || axis < CHANNEL && job.axes[axis].size > 1);
        let least = |axis: usize, coarse: bool| match job.axes.get(axis) {
            Some(_) if job.reads_whole_windows_going_back() && !self.widens => usize::MAX,
            Some(along) if coarse && job.is_forward() => 2 * (along.extent() / along.stride.max(1)) as usize,
            Some(along) if coarse => 2 * along.extent() as usize,
            None if axis == CHANNEL && job.textures().output.is_some() => usize::MAX,
            None if Some(axis) == innermost && (coarse || job.is_forward()) => CHANNEL_RUN,
            _ => 1,
        };
        let first = |coarse| order.into_iter().find(|&axis| written.len(axis) > least(axis, coarse).max(1));
        first(true).or_else(|| {
            match self.shared >= SHARED_OVERLAP && self.overlap(written) >= SHARED_OVERLAP {
                true if (0..5).map(|axis| written.len(axis)).product::<usize>() <= self.shared => None,
                true => [0, 1, 2, CHANNEL].into_iter().max_by_key(|&axis| written.len(axis)),
                false => first(false),
            }
        })
    }

    /// How many of these outputs' windows an element can be in.
    fn overlap(&self, written: Block) -> usize {
        let sliding = self.job.axes.iter().enumerate().filter(|(_, axis)| !axis.adaptive);
        let along =
            sliding.map(|(along, axis)| written.len(along).min((axis.taps / axis.stride.max(1)) as usize));
        along.fold(1, |overlap, along| overlap.saturating_mul(along.max(1)))
    }
}

/// Cuts the input of a stuck piece into parts that `attempt` takes. They come in row-major order.
/// Along an axis that has one window, each begins and ends on a tap.
pub(crate) struct WindowParts<'a> {
    job: &'a Pooling,
    waiting: Vec<Block>,
}

impl<'a> WindowParts<'a> {
    pub fn new(job: &'a Pooling) -> Self {
        Self { job, waiting: vec![job.padded()] }
    }

    pub fn next<T>(&mut self, mut attempt: impl FnMut(Blocks) -> Result<T>) -> Option<Result<(Blocks, T)>> {
        loop {
            let block = self.waiting.pop()?;
            let trim = |block: Block, along: usize| match &self.job.axes[along] {
                axis if axis.outputs > 1 => Some(block),
                axis => Some(block.with(along, axis.window(0).trim(block.range(along))?)),
            };
            let Some(unpooled) = (0..3).try_fold(block, trim) else { continue };
            let blocks = Blocks { unpooled, pooled: self.job.written() };
            match (attempt(blocks), [2, 1, 0].into_iter().find(|&axis| unpooled.len(axis) > 1)) {
                (Err(_), Some(axis)) => self.waiting.extend(unpooled.halves(axis).into_iter().rev()),
                (result, _) => return Some(result.map(|value| (blocks, value))),
            }
        }
    }
}
