//! The shapes of the kernels for medians and modes, and the most taps that they take.

use super::kernel::{Family, ThreadShape, Traversal};
use super::stage::{Context, Stage};
use crate::descriptor::Order;
use crate::geometry::Axis;

/// A window of up to this many taps is sorted in registers. That is 3x3x3, or 5x5 and a little more.
const MOST_SORTED: u64 = 27;

/// The most taps of a window. A thread's loops then stay inside Mesa 22's silent limit of 65,535 turns.
pub fn most_taps(order: Order) -> u64 {
    match order {
        Order::Median => 1024,
        Order::Mode => 125,
    }
}

/// The most times that a window of this many taps is read, if they are counted.
pub fn readings(order: Order, taps: u64) -> u64 {
    match order {
        Order::Median => 12,
        Order::Mode => taps + 1,
    }
}

pub fn stage(context: &Context, axes: [Axis; 3], order: Order, forced: Option<Family>) -> Stage {
    let taps = axes.iter().map(|axis| u64::from(axis.taps)).fold(1, u64::saturating_mul);
    let sorts =
        taps <= MOST_SORTED && axes.iter().all(|axis| !axis.adaptive) && forced != Some(Family::General);
    let in_one_word = 4 / context.output_size;
    let shape = match context.contiguous.channel_count() {
        channels if context.has_texels => ThreadShape::strip(1, channels),
        // Pixels of a few channels are taken whole, and as many of them as end on a word.
        channels if context.contiguous.spans_pixels() && channels * in_one_word <= 4 => {
            ThreadShape::strip(in_one_word, channels)
        }
        _ => ThreadShape::strip(1, context.contiguous.channels(in_one_word)),
    };
    let traversal = Traversal::Singly { order, sorted: sorts.then(|| axes.map(|axis| axis.taps)) };
    Stage::new(axes, traversal, ThreadShape { load_lanes: 1, ..shape })
}
