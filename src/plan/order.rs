//! The shapes of the kernels for medians, quantiles and modes, and the most taps that they take.

use super::kernel::{Family, ThreadShape, Traversal};
use super::stage::{Context, Stage};
use super::{slices, tiles};
use crate::descriptor::Order;
use crate::geometry::Axis;

/// A window of up to this many taps is sorted in registers. That is 3x3x3, or 5x5 and a little more.
const MOST_SORTED: u64 = 27;
/// About how many instructions find, load and rank one tap.
pub const TAP_COST: u32 = 16;
/// The most instructions of a strip that is sorted, and the most taps that it keeps in registers.
const MOST_SORTING: u32 = 1400;
const MOST_KEPT_TAPS: u32 = 100;
/// A column is sorted by insertion, which is slow for more taps than this.
const TALLEST_COLUMN: u32 = 7;

/// The most taps of a window. A thread's loops then stay inside Mesa 22's silent limit of 65,535 turns.
pub fn most_taps(order: Order) -> u64 {
    match order {
        Order::Median | Order::Quantile => 1024,
        Order::Mode => 125,
    }
}

/// The most times that a window of this many taps is read, if they are counted.
pub fn readings(order: Order, taps: u64) -> u64 {
    match order {
        Order::Median => 12,
        Order::Quantile => 23,
        Order::Mode => taps + 1,
    }
}

pub fn stage(context: &Context, axes: [Axis; 3], order: Order, forced: Option<Family>) -> Stage {
    let taps = axes.iter().map(|axis| u64::from(axis.taps)).fold(1, u64::saturating_mul);
    let is_sliding = axes.iter().all(|axis| !axis.adaptive);
    let singly = |sorted: Option<_>| {
        Stage::new(axes, Traversal::Singly { order, sorted }, shape(context, &axes[0], sorted.is_some()))
    };
    if forced == Some(Family::General) || !is_sliding {
        return singly(None);
    }
    let sorted = (taps <= MOST_SORTED).then(|| {
        let cost = TAP_COST * taps as u32 + merge_cost(taps as u32) * taps.ilog2() / 2;
        (cost, singly(Some(axes.map(|axis| axis.taps))))
    });
    let is_plain = order != Order::Mode && axes.iter().all(|axis| axis.dilation == 1);
    let is_boxed_median = order == Order::Median && !context.has_stencil;
    let sorting =
        (is_plain && is_boxed_median && taps <= MOST_SORTED).then(|| sorting(context, axes)).flatten();
    let sliced =
        is_plain.then(|| slices::stage(context, axes, order, shape(context, &axes[0], true))).flatten();
    let ways = [(Family::Tiled, sorting), (Family::Tiled, sorted), (Family::Separable, sliced)];
    let possible = ways.into_iter().filter_map(|(family, way)| Some((forced != Some(family), way?)));
    let best = possible.min_by_key(|&(is_other, (cost, _))| (is_other, cost));
    best.map_or_else(|| singly(None), |(_, (_, stage))| stage)
}

/// As many outputs as fill whole words, which a thread makes one after another. That takes up to 12, which only a
/// kernel that `is_quick` may have.
fn shape(context: &Context, x: &Axis, is_quick: bool) -> ThreadShape {
    let in_one_word = 4 / context.output_size;
    let shape = match context.contiguous.channel_count() {
        channels if context.has_texels => ThreadShape::strip(1, channels),
        _ if !context.contiguous.spans_pixels() => {
            ThreadShape::strip(1, context.contiguous.channels(in_one_word))
        }
        channels if in_one_word.is_multiple_of(channels) => {
            ThreadShape::strip(in_one_word / channels, channels)
        }
        _ if in_one_word == 1 => ThreadShape::strip(1, 1),
        channels => match context.interleaved(x) {
            Some(interleaved) => ThreadShape { interleaved, ..ThreadShape::strip(in_one_word, 1) },
            None => ThreadShape::strip(if is_quick { in_one_word } else { 1 }, channels),
        },
    };
    ThreadShape { load_lanes: 1, ..shape }
}

/// The instructions of merging two sorted lists into one of this `length`.
fn merge_cost(length: u32) -> u32 {
    length * length.next_power_of_two().ilog2()
}

/// Strips whose windows share their sorted columns, and about how many instructions they take for each output.
fn sorting(context: &Context, axes: [Axis; 3]) -> Option<(u32, Stage)> {
    let [x, y, z] = axes;
    if x.stride > 1 || y.stride > 1 || z.taps > 1 || y.taps > TALLEST_COLUMN {
        return None;
    }
    tiles::shapes(context, &x).find_map(|shape| {
        let (tile, shape) = tiles::strip(&axes, shape);
        let (lanes, columns) = (shape.tile[0] * shape.tile[3], tile.span(shape) * shape.tile[3]);
        let step = tile.dilation[0] * shape.tile[3];
        let pairs = (0..lanes).filter(|lane| (lane / step).is_multiple_of(2)).count() as u32;
        let core: u32 = (2..x.taps).map(|merged| merge_cost(merged * y.taps)).sum();
        let instructions = columns * (context.lift_cost + y.taps * (y.taps - 1))
            + pairs * core
            + lanes * (merge_cost(x.taps * y.taps) + context.finish_cost);
        (instructions <= MOST_SORTING && (columns + 2 * x.taps + lanes) * y.taps <= MOST_KEPT_TAPS)
            .then(|| (instructions / lanes, tiles::walking(context, axes, Traversal::Sorting, tile, shape)))
    })
}
