//! The shape of a sliced median: its patches, and the piece of the output that a workgroup makes.

use std::iter::successors;

use super::kernel::{Slicing, ThreadShape, Traversal};
use super::order::TAP_COST;
use super::stage::{Context, Stage, WORKGROUP_BYTES};
use crate::descriptor::Order;
use crate::geometry::Axis;

/// The most patches under one window. A thread keeps a few registers for each.
const MOST_REACHED: u32 = 40;
/// About how many slices a turn of its loop takes, unless it is short of registers.
const SLICES_A_TURN: u32 = 128;
/// A GPU runs about this many threads in step, so fewer take as long.
const WAVE: u64 = 64;
/// The most outputs of a thread. With more, a device would have a few long workgroups left at the end.
const MOST_OUTPUTS: u64 = 32;

/// The stage, and about how many instructions it takes for each output. There is none if its windows are too large.
pub fn stage(context: &Context, axes: [Axis; 3], order: Order, shape: ThreadShape) -> Option<(u32, Stage)> {
    let [x, y, z] = axes;
    let slicings = [1_u32, 2, 4, 8, 16, 32].into_iter().filter_map(|columns| {
        // Patches overlap so that a window is in one column of them, unless it is wider than any.
        let (step, across) = match columns.checked_sub(x.taps) {
            Some(spare) => (1 << (spare + 1).ilog2(), 1),
            None if columns == 32 => (32, (x.taps + 31).div_ceil(32)),
            None => return None,
        };
        let rows = 32 / columns;
        let reach = [across, (y.taps + rows - 1).div_ceil(rows), z.taps];
        let room = WORKGROUP_BYTES / (4 * (8 * context.element_size + 4));
        let slicing = Slicing { columns, step, reach, room };
        (reach.iter().map(|&patches| u64::from(patches)).product::<u64>() <= MOST_REACHED.into())
            .then_some(slicing)
    });
    // The kernel doesn't depend on the tensor's size. Only the piece does.
    let each_output = |slicing: &Slicing| {
        let [slice, pick] = costs(context, *slicing);
        pick + slice * u64::from(x.stride.min(32) * y.stride.min(32))
            / u64::from(slicing.step * slicing.rows())
    };
    let slicing = slicings.min_by_key(each_output)?;
    let reached = slicing.reach.iter().product::<u32>();
    let turn = if reached > MOST_REACHED / 2 {
        1
    } else {
        (1 << (SLICES_A_TURN / reached).ilog2()).min(8 * context.element_size)
    };
    let piece = piece(context, &axes, shape, slicing)?;
    Some((
        each_output(&slicing) as u32,
        Stage { piece, turn, ..Stage::new(axes, Traversal::Sliced(order, slicing), shape) },
    ))
}

/// About how many instructions slice a patch, and how many pick a median.
pub fn costs(context: &Context, slicing: Slicing) -> [u64; 2] {
    let (bits, reached) = (8 * context.element_size, slicing.reach.iter().product::<u32>());
    let slice = 32 * (TAP_COST + context.lift_cost) + 2 * bits * bits.ilog2();
    [slice, bits * (5 * reached + 4) + 10 * reached + 60].map(u64::from)
}

/// How many patches lie under a `piece` of so many tiles, along x, y, z and the channels.
pub fn patches(axes: &[Axis; 3], shape: ThreadShape, slicing: Slicing, piece: [u32; 3]) -> [u64; 4] {
    let outputs = [piece[0] * shape.tile[0] / shape.interleaved, piece[1], piece[2]];
    let steps = [slicing.step, slicing.rows(), 1];
    let [x, y, z] = [0, 1, 2].map(|axis| {
        let last = u64::from(outputs[axis] - 1) * u64::from(axes[axis].stride);
        last / u64::from(steps[axis]) + u64::from(slicing.reach[axis])
    });
    [x, y, z, (shape.tile[3] * shape.interleaved).into()]
}

/// The piece with which the device is done soonest. A larger one has less of a rim, and a smaller one makes more workgroups.
fn piece(context: &Context, axes: &[Axis; 3], shape: ThreadShape, slicing: Slicing) -> Option<[u32; 3]> {
    let ([slice, pick], group) = (costs(context, slicing), u64::from(context.tuning.group_size));
    let tiles =
        [(axes[0].outputs * shape.interleaved).div_ceil(shape.tile[0]), axes[1].outputs, axes[2].outputs];
    let planes = context.threads(axes, shape) / tiles.map(u64::from).iter().product::<u64>();
    let lanes = u64::from(shape.store_lanes);
    let time = |piece: [u32; 3]| {
        let patches = patches(axes, shape, slicing, piece).into_iter().fold(1, u64::saturating_mul);
        let own: u64 = piece.map(u64::from).iter().product();
        let groups =
            (0..3).map(|axis| u64::from(tiles[axis].div_ceil(piece[axis]))).product::<u64>() * planes;
        (patches <= slicing.room.into() && own * lanes <= group * MOST_OUTPUTS).then(|| {
            groups.max(context.width / group)
                * (patches.div_ceil(WAVE) * slice + own.div_ceil(WAVE) * lanes * pick)
        })
    };
    // A piece has whole pixels.
    let sides = |axis: usize, unit: u32| {
        let sides =
            successors(Some(1), move |&side| (side * unit < tiles[axis]).then_some(side + side.div_ceil(4)));
        sides.map(move |side| (side * unit).min(tiles[axis].next_multiple_of(unit)))
    };
    let mut best = None;
    for z in sides(2, 1).take_while(|&z| time([shape.interleaved, 1, z]).is_some()) {
        for y in sides(1, 1).take_while(|&y| time([shape.interleaved, y, z]).is_some()) {
            let timed = sides(0, shape.interleaved).map_while(|x| Some((time([x, y, z])?, [x, y, z])));
            best = timed.chain(best).min();
        }
    }
    best.map(|(_, piece)| piece)
}
