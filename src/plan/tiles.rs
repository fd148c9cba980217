//! The shape of a tiled kernel: how wide a thread's strip is, and how far down it walks.

use super::kernel::{ThreadShape, Tile, Traversal};
use super::operand::Contiguous;
use super::stage::{ACCESS_COST, Context, MOST_INSTRUCTIONS, Stage};
use crate::geometry::Axis;

/// The most taps along an axis, unless the windows are at a stride of 1. Past this, a kernel for each
/// size of window isn't worth compiling.
const MOST_STRIDED_TAPS: u32 = 7;
/// The widest stride or dilation. Beyond it, windows share too little.
const WIDEST_STEP: u32 = 4;
/// The most words that a thread keeps for the windows that are waiting for rows. With its other
/// values they must fit in 128 registers, which is all that Intel's GPUs have.
const MOST_WAITING_WORDS: u32 = 84;
/// The most elements that an interleaved window may span. The thread loads all of those between its taps.
const WIDEST_INTERLEAVED: u32 = 112;
/// The most 32-bit elements of a load that may be outside the row. The mask of each takes scalar
/// registers, and with more of them AMD's compiler spills.
const MOST_MASKED_WORDS: u32 = 28;

/// The most turns of a thread in a job that can't fill the device with longer walks. Each waits for memory.
const SHORT_WALK: u32 = 12;

/// How small a strip will do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fit {
    /// One that shares enough taps and fills enough words to beat the other families.
    Efficient,
    Any,
}

/// `None` if the windows are too large for straight-line code.
pub fn stage(context: &Context, axes: [Axis; 3], fit: Fit) -> Option<Stage> {
    let is_sliding = axes.iter().any(overlaps) && axes.iter().all(|axis| axis.stride == 1);
    let most_taps = if is_sliding { context.tuning.tile_taps } else { MOST_STRIDED_TAPS };
    let is_small = |axis: &Axis| {
        !axis.adaptive
            && axis.taps <= most_taps
            && axis.stride <= WIDEST_STEP.max(axis.taps)
            && axis.dilation <= WIDEST_STEP
    };
    if !axes.iter().all(is_small) {
        return None;
    }
    let widest = widest_strip(context, &axes[0]);
    let outputs = |shape: ThreadShape| shape.tile[0] * shape.tile[3];
    let least = match fit {
        Fit::Efficient if overlaps(&axes[0]) => outputs(widest).div_ceil(2),
        Fit::Efficient => outputs(widest).div_ceil(4),
        Fit::Any => 1,
    };
    let (tile, shape) = shapes(context, &axes[0])
        .take_while(|&shape| outputs(shape) >= least)
        .map(|shape| strip(&axes, within_registers(context, &axes, shape)))
        .find(|(tile, shape)| fits(context, tile, *shape))?;
    // A short walk of tall windows does little but fill them.
    let is_wasteful = is_short(context, &axes, widest) && 2 * tile.waiting_rows() > SHORT_WALK;
    (fit == Fit::Any || !is_wasteful).then(|| walking(context, axes, Traversal::Tiled, tile, shape))
}

/// Ever narrower strips for a long row.
pub fn shapes(context: &Context, x: &Axis) -> impl Iterator<Item = ThreadShape> {
    std::iter::successors(Some(widest_strip(context, x)), |&shape| narrower(context, shape))
}

/// The windows of such a strip in this row, and the shape that it takes there.
pub fn strip(&[x, y, z]: &[Axis; 3], shape: ThreadShape) -> (Tile, ThreadShape) {
    let walked = [x.interleaved(shape.interleaved).unwrap_or(x), y, z];
    let shape = within_row(shape, &walked[0]);
    let tile = Tile::new(&walked, shape);
    let load_lanes = if shape.across_pixels { tile.span(shape) } else { 1 } * shape.tile[3];
    (tile, ThreadShape { load_lanes, ..shape })
}

/// A strip that gains nothing from a round width may lose a quarter of its pixels, rather than half, to fit.
fn within_registers(context: &Context, axes: &[Axis; 3], shape: ThreadShape) -> ThreadShape {
    let [pixels, _, _, channels] = shape.tile;
    let room = MOST_WAITING_WORDS
        / (Tile::new(axes, shape).waiting_rows() * channels * context.reduction.words()).max(1);
    // Shifting the ends of a wide strip into place takes registers too.
    let room = if room > 8 { room - room % 4 } else { room };
    let is_free = !shape.across_pixels || (shape.interleaved == 1 && !axes[0].outputs.is_multiple_of(4));
    if is_free && (pixels - pixels / 4..pixels).contains(&room) {
        shape.with_tile(room, channels)
    } else {
        shape
    }
}

fn overlaps(axis: &Axis) -> bool {
    axis.stride < axis.extent() && axis.outputs > 1
}

/// A strip stores one vector of each row, and so do the strips on either side of it.
fn widest_strip(context: &Context, x: &Axis) -> ThreadShape {
    let vector = context.vector_lanes();
    let is_narrow = context.element_size < 4;
    let along_row = |interleaved: u32| {
        let in_fours = (x.size.wrapping_sub(context.border).is_multiple_of(4)
            || interleaved.is_multiple_of(4))
            && context.tuning.coalesces;
        let in_words =
            (u64::from(x.outputs) * u64::from(interleaved * context.element_size)).is_multiple_of(4);
        let lanes = match (is_narrow || in_fours, x.taps) {
            // The words at each end are shared, and cost as much as several others.
            (true, _) if !in_words && x.stride == 1 => 16,
            (true, _) | (false, 6..) => vector,
            (false, _) => context.tuning.unaligned_strip,
        };
        ThreadShape { interleaved, ..ThreadShape::strip(lanes, 1) }
    };
    let interleaves = |&channels: &u32| {
        let is_uneven = channels <= 4 || (is_narrow && !channels.is_multiple_of(4));
        context.prefers_vectors() && is_uneven && channels * x.extent() <= WIDEST_INTERLEAVED + channels
    };
    let pixels = match (overlaps(x), x.stride) {
        (false, _) => 1,
        (true, 1) => 4,
        (true, _) => 2,
    };
    match (context.contiguous, context.interleaved(x).filter(interleaves)) {
        (Contiguous::Pixels, _) => along_row(1),
        (_, Some(channels)) => along_row(channels),
        // Three channels fill whole words when there are as many pixels as for four.
        (Contiguous::Channels { count: count @ ..=4, packed: true }, _) if context.prefers_vectors() => {
            ThreadShape::strip((vector / count.next_power_of_two()).max(pixels.min(2)), count)
        }
        // Pixels share taps and channels don't, so the more the windows overlap, the fewer channels there are.
        (contiguous, _) => {
            let channels =
                if context.prefers_vectors() || pixels == 1 { (16 / pixels).min(vector) } else { 1 };
            ThreadShape::pixel_by_pixel(pixels, contiguous.channels(channels))
        }
    }
}

fn narrower(context: &Context, shape: ThreadShape) -> Option<ThreadShape> {
    let [pixels, _, _, channels] = shape.tile;
    let in_one_word = 4 / context.element_size;
    if !shape.across_pixels && channels > in_one_word.max(pixels / 2) && !context.has_texels {
        Some(shape.with_tile(pixels, channels.div_ceil(2)))
    } else if pixels > 1 {
        Some(shape.with_tile(pixels / 2, channels))
    } else {
        (!shape.across_pixels && channels > 1 && !context.has_texels)
            .then(|| shape.with_tile(1, channels / 2))
    }
}

/// Divides a short row evenly among as many strips as it needs. No strip is wider than the row.
fn within_row(shape: ThreadShape, x: &Axis) -> ThreadShape {
    let [pixels, _, _, channels] = shape.tile;
    let even = x.outputs.div_ceil(x.outputs.div_ceil(pixels)).next_multiple_of(4);
    shape.with_tile(pixels.min(even).min(x.outputs), channels)
}

fn fits(context: &Context, tile: &Tile, shape: ThreadShape) -> bool {
    let (lanes, combine) = (shape.tile[0] * shape.tile[3], context.reduction.combine_cost());
    let [x_taps, y_taps, z_taps] = tile.taps;
    let used = tile.span(shape).min(shape.tile[0] * x_taps) * shape.tile[3];
    let along_x = if tile.shares_blocks(shape) { 3 } else { x_taps - 1 };
    let loads = if shape.across_pixels { 1 } else { used / shape.tile[3] } * z_taps;
    let each_row = loads * ACCESS_COST
        + context.load_cost(used * z_taps)
        + (used * (z_taps - 1) + lanes * along_x) * combine;
    let instructions =
        tile.stride[1].min(y_taps) * each_row + lanes * ((y_taps - 1) * combine + context.finish_cost);
    let masked = (tile.margins[0] + tile.margins[1]) * shape.tile[3];
    instructions <= MOST_INSTRUCTIONS
        && (masked <= MOST_MASKED_WORDS || context.element_size < 4 || !shape.across_pixels)
        && tile.waiting_rows() * lanes * context.reduction.words() <= MOST_WAITING_WORDS
}

/// Whether walks of twice the short length would leave some of the device idle.
fn is_short(context: &Context, axes: &[Axis; 3], shape: ThreadShape) -> bool {
    context.threads(axes, shape) < context.width * u64::from(2 * SHORT_WALK)
}

/// A stage whose threads walk down columns of these strips. Their first turns only fill their windows, and finding
/// their place takes as long as a few turns, so a longer walk wastes less. A shorter one makes more threads.
pub fn walking(
    context: &Context,
    axes: [Axis; 3],
    traversal: fn(Tile) -> Traversal,
    tile: Tile,
    shape: ThreadShape,
) -> Stage {
    let taps_per_turn = shape.tile[0] * shape.tile[3] * tile.stride.iter().product::<u32>();
    let (per_waiting_row, bytes) = context.tuning.column;
    let mut most =
        (per_waiting_row * tile.waiting_rows()).max(bytes.div_ceil(taps_per_turn * context.element_size));
    if is_short(context, &axes, shape) {
        most = most.min(SHORT_WALK.saturating_sub(tile.waiting_rows()));
    }
    let busy = context.threads(&axes, shape).checked_div(context.width).unwrap_or(u64::MAX);
    let outputs = axes[1].outputs;
    let rows = outputs.div_ceil(outputs.div_ceil(busy.min(most.into()).max(1) as u32));
    Stage { piece: [1, rows, 1], ..Stage::new(axes, traversal(tile), shape) }
}

/// About how many vectors a thread loads to make this many `rows`.
pub fn loads(context: &Context, tile: &Tile, shape: ThreadShape, rows: u32) -> u64 {
    let in_a_row = (tile.span(shape) * shape.tile[3]).div_ceil(shape.load_lanes.min(context.vector_lanes()));
    let in_a_turn = in_a_row * tile.stride[1].min(tile.taps[1]) * tile.taps[2];
    u64::from(rows + tile.waiting_rows()) * u64::from(in_a_turn)
}
