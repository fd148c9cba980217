//! The shapes of the separable kernels, in which a thread makes a run of outputs along one axis.

use super::kernel::{QUAD, Staging, Team, ThreadShape, Traversal};
use super::stage::{ACCESS_COST, Context, MOST_INSTRUCTIONS, Stage, WORKGROUP_BYTES};
use crate::geometry::Axis;

/// The most taps of one separable thread. This keeps its loops inside Mesa 22's silent limit of 65,535 turns.
const SEPARABLE_TAPS: u64 = 49_152;
/// A longer run is slow to compile if its outputs have several words, or if it is strided, for then each
/// of its steps is a loop.
const SHORT_RUN: u32 = 8;
/// From this many taps, adding up each run first saves more than its extra barrier costs.
const COARSE_TAPS: u32 = 128;
/// A smaller team would read less than a cache line of f32 at a time.
const SMALLEST_TEAM: u32 = 4;
/// When fewer of a workgroup's threads than one in this many would have a run, staging gains nothing.
const MOST_THREADS_PER_RUNNER: u32 = 8;

/// Runs along x through workgroup memory. Pixels of more than four channels don't need it, because
/// neighbouring threads take neighbouring channels.
pub fn staged(context: &Context, axes: [Axis; 3]) -> Option<Stage> {
    let interleaved = context
        .interleaved(&axes[0])
        .filter(|_| context.tuning.coalesces && context.reduction.layers() == 1)?;
    let (x, group_size) = (axes[0].interleaved(interleaved)?, staged_group_size(context));
    // Runs of an odd number of quads meet in no memory bank.
    let runs: &[u32] = match x.dilation {
        1 => &[20, 12, 4],
        2 => &[12, 4],
        3 => &[8, 4],
        4 => &[4],
        _ => return None,
    };
    let fits = |staging: &Staging| {
        staging.run <= x.taps
            && workgroup_bytes(context, *staging) <= WORKGROUP_BYTES
            && 3 * staging.quads() * QUAD * context.reduction.combine_cost() <= MOST_INSTRUCTIONS
            && runners(*staging, group_size, x.taps) >= group_size / MOST_THREADS_PER_RUNNER
    };
    let staging = runs
        .iter()
        .map(|&run| Staging { run, lanes: x.dilation, coarse: x.taps >= COARSE_TAPS })
        .find(fits)?;
    let shape = ThreadShape { interleaved, ..ThreadShape::strip(QUAD, 1) };
    Some(Stage { turn: 4, ..Stage::new(axes, Traversal::Staged(staging), shape) })
}

/// Accumulators of two words take twice the memory, so half as many threads share it.
pub fn staged_group_size(context: &Context) -> u32 {
    context.tuning.group_size / context.reduction.words()
}

/// The size of the two arrays in `shaders/traversal/staged.wgsl`.
fn workgroup_bytes(context: &Context, staging: Staging) -> u32 {
    let quads = staged_group_size(context) * staging.loads();
    let runs = quads / staging.quads();
    let gaps = if staging.quads().is_multiple_of(4) { runs } else { 0 };
    let totals = if staging.coarse { runs } else { 1 };
    16 * (quads + gaps) * context.reduction.words() + (8 * staging.lanes * totals).next_multiple_of(16)
}

/// How many of a team's threads find all the taps of their runs in what the team has copied.
fn runners(staging: Staging, team: u32, taps: u32) -> u32 {
    let groups = team * staging.loads() / staging.lanes;
    (groups.saturating_sub(taps / QUAD + 1) / (staging.run / QUAD)).min(team)
}

/// The size of team that takes the fewest threads to pool a row of `x`, and its runners.
pub fn team(context: &Context, staging: Staging, x: &Axis) -> (u32, u32) {
    let teams = std::iter::successors(Some(staged_group_size(context)), |team| Some(team / 2));
    let sizes =
        teams.take_while(|&team| team >= SMALLEST_TEAM).map(|team| (team, runners(staging, team, x.taps)));
    let threads = |&(team, runners): &(u32, u32)| {
        u64::from(x.outputs.div_ceil(runners * staging.quads() * QUAD)) * u64::from(team)
    };
    sizes.filter(|&(_, runners)| runners > 0).min_by_key(threads).expect("the largest team has runners")
}

/// A team shares a core that would take each thread this many loads for each output.
const SHARED_CORE: u32 = 8;

pub fn separable(context: &Context, axes: [Axis; 3], along: usize) -> Option<Stage> {
    let axis = axes[along];
    if axis.adaptive || axis.taps == 1 {
        return None;
    }
    let (pitch, step) = axis.pitch_and_step();
    let windows = Some(axis.outputs.div_ceil(pitch)).filter(|&windows| windows > 1)?;
    let is_long = !context.tuning.teams.is_empty()
        && axis.taps_inside() / step >= SHARED_CORE * context.tuning.separable_run;
    // A load's address costs the same whatever its lanes, which for bytes is most of the work. A team has room for four.
    let lanes = if context.element_size == 1 && context.tuning.coalesces && !is_long { 8 } else { 4 };
    let shape = if context.has_texels || (context.prefers_vectors() && context.reduction.layers() == 1) {
        context.across_lanes(&axes[0], lanes)
    } else {
        ThreadShape::strip(1, 1)
    };
    let is_plain = step == 1 && shape.load_lanes * context.reduction.words() == 1;
    let longest = if is_plain { context.tuning.separable_run } else { SHORT_RUN };
    // Each output of the run takes two loads, three combinations and a store.
    let lane_cost = 3 * context.reduction.combine_cost() + context.finish_cost;
    let output_cost =
        2 * context.load_cost(shape.load_lanes) + shape.load_lanes * lane_cost + 3 * ACCESS_COST;
    let affordable = (context.tuning.run_instructions / output_cost).max(2);
    // A member offers two sets of lanes to the others.
    let offers = 2 * context.tuning.group_size * shape.load_lanes * 8 * context.reduction.layers();
    let is_long = is_long && offers <= WORKGROUP_BYTES;
    // The first and last windows of a run must meet, and so must those of a team. Most of them must be real outputs.
    let team_of = |run: u32| {
        let suits = |team: &u32| is_long && team * run <= axis.taps / step && team * run / 2 < windows;
        context.tuning.teams.iter().copied().find(suits).unwrap_or(1)
    };
    let fits = |run: u32| {
        run <= longest.min(affordable)
            && run - 1 <= axis.taps / step
            && (run <= 4 || run / 2 < windows)
            && u64::from(axis.taps_inside() / team_of(run)) + u64::from(run - 1) * u64::from(step)
                <= SEPARABLE_TAPS
    };
    let run = [64, 32, 16, 8, 4, 2].into_iter().find(|&run| fits(run))?;
    let strided = step > 1;
    let turn = if strided { 1 } else { context.tuning.turn(shape) };
    let team = Team::new(team_of(run), along > 0 || context.contiguous.channel_count() > 4);
    Some(Stage { turn, ..Stage::new(axes, Traversal::Separable { along, run, strided, team }, shape) })
}
