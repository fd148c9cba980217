//! How kernels see a footprint: as a table at the end of their uniform.
//!
//! An accumulator's kernel gets a list of lookups. Each is a tap of the input, or a run of taps in a table that an
//! earlier pass has made. A median's kernel gets a bit for each tap.

use super::kernel::{Family, Slicing, ThreadShape, Traversal};
use super::stage::{Context, Stage};
use crate::geometry::{Axis, Chord, Stencil};

/// The sizes of a uniform's table, in vectors of four words. The largest fits the 16 KiB that every device allows.
const TABLE_SIZES: [usize; 4] = [1, 32, 224, 896];
/// A lookup takes two words.
pub const MOST_LOOKUPS: u64 = 2 * TABLE_SIZES[3] as u64;
/// Making one element of a table costs about as much as this many lookups.
const TABLE_COST: f64 = 6.0;

/// Fills a table up to one of a few sizes, so that a changing footprint compiles few kernels.
pub fn padded(mut table: Vec<u32>) -> Vec<u32> {
    let vectors =
        TABLE_SIZES.into_iter().find(|&size| 4 * size >= table.len()).expect("the job is supported");
    table.resize(4 * vectors, 0);
    table
}

/// The lengths of the runs in the tables that these windows are sooner pooled from, if they are.
pub fn tables(
    context: &Context,
    axes: &[Axis; 3],
    stencil: &Stencil,
    forced: Option<Family>,
) -> Option<Vec<u32>> {
    let lookups = stencil.lookups(context.reduction.selects());
    let lengths = lengths(&lookups);
    let inputs: f64 = axes.iter().map(|axis| f64::from(axis.size) / f64::from(axis.outputs)).product();
    let is_worthwhile = match forced {
        Some(family) => family == Family::Separable,
        None => lookups.len() as f64 + TABLE_COST * inputs * (lengths.len() as f64) < stencil.count as f64,
    };
    (is_worthwhile || stencil.count > MOST_LOOKUPS).then_some(lengths)
}

fn lengths(lookups: &[Chord]) -> Vec<u32> {
    let used = lookups.iter().fold(0, |all, lookup| all | lookup.length);
    (0..u32::BITS).map(|bit| 1 << bit).filter(|length| used & length != 0).collect()
}

/// The windows that make a table of runs of this `length`, wherever a window of `x` has a tap. And then the same
/// windows as `x`, over that table.
pub fn through_a_table(x: Axis, length: u32) -> [Axis; 2] {
    let width = (x.outputs - 1) * x.stride + x.extent();
    let dilation = if length > 1 { x.dilation } else { 1 };
    let after = (width + (length - 1) * dilation).saturating_sub(x.before + x.size);
    let (mut runs, mut over) = (Axis::identity(x.size), x);
    (runs.outputs, runs.taps, runs.dilation, runs.before, runs.after) =
        (width, length, dilation, x.before, after);
    (over.size, over.before, over.after, over.cut) = (width, 0, 0, [0; 2]);
    [runs, over]
}

/// The stage that combines the lookups of each window.
pub fn stage(context: &Context, axes: [Axis; 3], tabled: bool) -> Stage {
    let lanes = match context.reduction.words() {
        _ if context.has_texels => 4,
        _ if !context.prefers_vectors() => 1,
        1 if context.element_size < 4 => 8,
        1 | 2 => 4,
        _ => 1,
    };
    let shape =
        match context.interleaved(&axes[0]).filter(|channels| axes[0].stride == 1 && channels % 4 != 0) {
            Some(interleaved) if lanes > 1 => ThreadShape { interleaved, ..ThreadShape::strip(lanes, 1) },
            _ => ThreadShape::strip(1, context.contiguous.channels(lanes)),
        };
    let is_cheap = context.reduction.combine_cost() * shape.load_lanes <= 32;
    let turn = if is_cheap { context.tuning.turn(shape) } else { 1 };
    Stage { turn, ..Stage::new(axes, Traversal::Chords { tabled }, shape) }
}

/// For each lookup, its tap's x and y in one word, and its z and its table's number in the next.
pub fn lookup_words(stencil: &Stencil, overlap: bool, tabled: bool) -> Vec<u32> {
    let each_tap =
        |&Chord { at: [x, y, z], length }| (x..x + length).map(move |x| Chord { at: [x, y, z], length: 1 });
    let lookups =
        if tabled { stencil.lookups(overlap) } else { stencil.chords.iter().flat_map(each_tap).collect() };
    let lengths = lengths(&lookups);
    let words = |Chord { at: [x, y, z], length }| {
        [x | y << 16, z | (lengths.partition_point(|&shorter| shorter < length) as u32) << 16]
    };
    lookups.into_iter().flat_map(words).collect()
}

/// A bit for each tap of the window, in row-major order.
pub fn tap_bits(stencil: &Stencil) -> Vec<u32> {
    let [width, height, _] = stencil.taps;
    let keeps =
        |number: u32| stencil.keeps([number % width, number / width % height, number / width / height]);
    (0..stencil.box_taps().div_ceil(32) as u32).map(|number| word(&|bit| keeps(32 * number + bit))).collect()
}

/// For each place in a patch at which a window can begin, the bits of its taps in each patch that it reaches.
pub fn patch_bits(stencil: &Stencil, slicing: Slicing) -> Vec<u32> {
    let ([across, down, deep], rows) = (slicing.reach, slicing.rows());
    let reached = across * down * deep;
    let bits = |number: u32| {
        let (start, patch) = (number / reached, number % reached);
        word(&|bit| {
            let x = (patch % across * 32 + bit % slicing.columns).wrapping_sub(start % slicing.step);
            let y = (patch / across % down * rows + bit / slicing.columns).wrapping_sub(start / slicing.step);
            stencil.keeps([x, y, patch / across / down])
        })
    };
    (0..slicing.step * rows * reached).map(bits).collect()
}

fn word(has: &dyn Fn(u32) -> bool) -> u32 {
    (0..u32::BITS).map(|bit| u32::from(has(bit)) << bit).sum()
}
