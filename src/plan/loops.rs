//! The shapes of the kernels that loop over a window's taps: general and reduce.

use std::ops::RangeInclusive;

use super::kernel::{Team, ThreadShape, Traversal};
use super::operand::Contiguous;
use super::stage::{Context, Stage};
use crate::geometry::Axis;

/// The most taps along x, y and z, and in all, of one general thread. These keep its loops inside
/// Mesa 22's silent limit of 65,535 turns, and its sums inside the error bound.
const GENERAL_CHUNK: ([u32; 3], u32) = ([256, 64, 32], 16384);
/// Loads within this many elements of each other share pages and cache as neighbours do.
const NEARBY_ELEMENTS: u32 = 4096;
/// On an H200, rows of 40 bytes are read fastest by one thread a window, and rows of 196 by a team.
const LONG_ROW_BYTES: u32 = 128;
/// With fewer loads each, a team spends longer on finding its place and combining than on reading.
const LOADS_PER_MEMBER: u32 = 8;
/// The most channels of one thread. With more, a small tensor would have too few threads.
const MOST_CHANNELS: u32 = 8;
/// Lanes gain little in a shorter row, and each way of aligning them would be another kernel.
const SHORT_ROW: u32 = 16;
/// The most elements that one turn of a loop loads, which keeps its code short.
const TURN_ELEMENTS: u32 = 32;

/// In a job that can't fill the device: the fewest loads of a thread, its most turns, and the most parts of a window
/// that one more pass combines in as few.
const FEWEST_LOADS: u32 = 2;
const MOST_TURNS: u32 = 8;
const MOST_PARTS: u32 = 256;
/// Filling this fraction of the device in one pass is quicker than filling all of it in two.
const ENOUGH_IN_ONE_PASS: u64 = 8;
/// With larger teams abreast, a workgroup would read less than two sectors of a pixel.
const LARGEST_TEAM_ABREAST: u32 = 32;

fn across_lanes(context: &Context, x: &Axis) -> ThreadShape {
    match context.across_lanes(x, context.vector_lanes().min(MOST_CHANNELS / context.reduction.layers())) {
        shape if shape.across_pixels && x.size * shape.interleaved < SHORT_ROW => ThreadShape::strip(1, 1),
        shape => shape,
    }
}

pub fn general(context: &Context, axes: [Axis; 3]) -> Stage {
    let chunk = chunk_within(&axes, GENERAL_CHUNK.0, GENERAL_CHUNK.1, 1);
    Stage::new(axes, Traversal::General, across_lanes(context, &axes[0])).in_chunks(chunk)
}

pub fn reduce(context: &Context, axes: [Axis; 3]) -> Stage {
    let (tuning, [x, y, z]) = (context.tuning, axes);
    let mut shape = across_lanes(context, &x);
    let taps_per_load = taps_per_load(context, &x);
    shape.load_lanes *= taps_per_load;
    let loads = x.taps_inside().div_ceil(taps_per_load) * y.taps_inside() * z.taps_inside();

    // A team only helps where a window's loads are neighbours. Otherwise neighbouring threads
    // already read neighbouring windows, or neighbouring channels of one.
    let channels = context.contiguous.channel_count();
    let neighbours = x.taps_inside() > 1 && channels <= 4;
    let row_bytes = u64::from(x.taps_inside()) * u64::from(channels * context.element_size);
    let teams = || tuning.teams.iter().copied().filter(|_| neighbours && row_bytes >= LONG_ROW_BYTES.into());
    let team = teams().find(|&team| team * LOADS_PER_MEMBER <= loads).or(teams().next_back()).unwrap_or(1);
    let (near, far) = tuning.reduce_loads;
    let most = match (neighbours, x.taps_inside() > 1 && !tuning.coalesces) {
        (true, _) => team * near,
        (false, true) => (NEARBY_ELEMENTS / channels).min(near).max(far),
        (false, false) => far,
    };

    // There are only two lengths of turn, so that a changing window compiles few kernels.
    let elements = TURN_ELEMENTS / context.reduction.layers().pow(2);
    let longest_turn = tuning.turn(shape).min((elements / shape.load_lanes).max(1).next_power_of_two());
    let windows = context.threads(&axes, shape);
    let (team, most, turn) = if windows * u64::from(team) * u64::from(loads.div_ceil(most)) < context.width {
        let largest = if neighbours { u32::MAX } else { LARGEST_TEAM_ABREAST };
        let (team, parts) = spread(context, windows, loads, team..=largest, longest_turn);
        (team, loads.div_ceil(parts), longest_turn)
    } else {
        (team, most, if loads.div_ceil(team) < longest_turn { 1 } else { longest_turn })
    };
    let chunk = chunk_within(&axes, [u32::MAX; 3], most, taps_per_load);
    let traversal = Traversal::Reduce { team: Team::new(team, !neighbours), flat: chunk[1..] == [1, 1] };
    let stage = Stage { turn, ..Stage::new(axes, traversal, shape) }.in_chunks(chunk);

    // The parts of a whole row take turns at its pixels, so that neighbouring threads read neighbouring ones.
    let [parts, other_parts @ ..] = stage.parts();
    // Those are dilated windows, which can't be in one pass with adaptive ones.
    let can_deal = x == Axis::adaptive(x.size, 1) && !y.adaptive && !z.adaptive && !context.has_shares;
    if tuning.coalesces && !neighbours && team == 1 && parts > 1 && other_parts == [1, 1] && can_deal {
        return Stage {
            turn,
            remainder: stage.remainder,
            ..Stage::new([Axis::dealt(x.size, parts), y, z], traversal, shape)
        };
    }
    stage
}

/// The team, and the parts of each window, that share a few `windows` of so many `loads` among the device's threads.
fn spread(context: &Context, windows: u64, loads: u32, teams: RangeInclusive<u32>, turn: u32) -> (u32, u32) {
    let wanted = (context.width / windows).min((loads / FEWEST_LOADS).into()) as u32;
    let suits = |team: &u32| teams.contains(team) && *team <= wanted;
    let team = context.tuning.teams.iter().copied().find(suits).unwrap_or(*teams.start());
    let turns = loads.div_ceil(team * turn);
    let is_enough =
        turns <= MOST_TURNS / 2 || windows * u64::from(team) * ENOUGH_IN_ONE_PASS >= context.width;
    if is_enough && turns <= MOST_TURNS {
        return (team, 1);
    }
    (team, (wanted / team).min(MOST_PARTS).max(turns.div_ceil(MOST_TURNS)))
}

/// Whether one thread to a window would leave most of the device idle.
pub fn has_few_windows(context: &Context, axes: &[Axis; 3]) -> bool {
    context.threads(axes, across_lanes(context, &axes[0])) * ENOUGH_IN_ONE_PASS < context.width
}

/// How many of a window's taps along `x` one load covers.
fn taps_per_load(context: &Context, x: &Axis) -> u32 {
    let lanes = if context.reduction.layers() > 1 { 4 } else { context.vector_lanes() };
    let most = match context.contiguous {
        Contiguous::Pixels => lanes,
        // Three channels fill whole words when there are as many pixels as for four.
        Contiguous::Channels { count: count @ ..=4, packed: true } => lanes / count.next_power_of_two(),
        Contiguous::Channels { .. } | Contiguous::Nothing => 1,
    };
    match x.taps_inside() {
        _ if x.dilation > 1 => 1,
        ..4 => 1,
        taps => most.min(taps.next_power_of_two()),
    }
}

/// Cuts a window into near-equal boxes of at most `most_along` loads on each axis and `most` in
/// all. One load covers `taps_per_load` taps along x.
fn chunk_within(axes: &[Axis; 3], most_along: [u32; 3], mut most: u32, taps_per_load: u32) -> [u32; 3] {
    [0, 1, 2].map(|axis| {
        let width = if axis == 0 { taps_per_load } else { 1 };
        let loads = axes[axis].taps_inside().div_ceil(width);
        let even = loads.div_ceil(loads.div_ceil(most.min(most_along[axis])));
        most /= even;
        even * width
    })
}
