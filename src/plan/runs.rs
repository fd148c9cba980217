//! The shapes of the separable kernels, in which a thread makes a run of outputs along one axis.

use super::kernel::{STAGED_LANES, ThreadShape, Traversal};
use super::stage::{Context, MOST_INSTRUCTIONS, Stage};
use crate::geometry::Axis;

/// The most taps of one separable thread. This keeps its loops inside Mesa 22's silent limit of 65,535 turns.
const SEPARABLE_TAPS: u64 = 49_152;
/// Each step of a strided run is a loop of its own, so long runs are slow to compile.
const STRIDED_RUN: u32 = 8;
/// The instructions that address and guard one load or store, whatever its lanes.
const ACCESS_COST: u32 = 6;
/// The workgroup memory that even the lower tiers of device have.
const WORKGROUP_WORDS: u32 = 16_352 / 4;
/// A wider pixel fills whole cache lines, so threads that each take a few of its channels coalesce
/// without being staged.
const WIDEST_STAGED_PIXEL: u32 = 32;
/// From this many runs in a window, adding up each run first saves more than its extra barrier costs.
const COARSE_RUNS: u32 = 8;

/// What a staged thread executes, from the counts of `benches/gpu-stats`: to find its place, for each
/// load, for each output, and for each tap of the core.
const STAGED_SETUP: u32 = 150;
const STAGED_LOAD: u32 = 25;
const STAGED_OUTPUT: u32 = 10;
const STAGED_TAP: u32 = 3;

/// Runs along x through workgroup memory, in the shape that has the least to do for a row.
pub fn staged(context: &Context, axes: [Axis; 3]) -> Option<Stage> {
    let interleaved = context.interleaved(&axes[0]).filter(|&channels| channels < WIDEST_STAGED_PIXEL)?;
    let (x, group_size) = (axes[0].interleaved(interleaved)?, context.tuning.group_size);
    if !context.tuning.coalesces || x.taps == 1 {
        return None;
    }
    let shape = |team: u32, run: u32| {
        let runners = team / x.dilation * x.dilation;
        let piece = runners * run / STAGED_LANES * STAGED_LANES;
        // The copy may begin a few elements early. Its length is rounded up, so that a changing
        // window compiles few kernels.
        let slots = u64::from(runners * run + STAGED_LANES - 1) + u64::from(x.extent() - 1);
        let loads = u32::try_from(slots.div_ceil((team * STAGED_LANES).into()))
            .ok()?
            .max(run.div_ceil(STAGED_LANES) + 1);
        let coarse = (COARSE_RUNS..=runners / x.dilation).contains(&(x.taps / run));
        let words = (u64::from(loads) * u64::from(STAGED_LANES) + 2 * u64::from(coarse))
            * u64::from(group_size * context.reduction.words());
        let fits = piece > 0
            && run <= x.taps
            && words <= WORKGROUP_WORDS.into()
            && 3 * run * context.reduction.combine_cost() <= MOST_INSTRUCTIONS;
        fits.then(|| {
            let core = if coarse { x.taps / run + 3 * run } else { x.taps - run };
            let work = STAGED_SETUP + STAGED_LOAD * loads + STAGED_OUTPUT * run + STAGED_TAP * core;
            let traversal = Traversal::Staged { run, team, piece, loads, dilation: x.dilation, coarse };
            (u64::from(x.outputs.div_ceil(piece)) * u64::from(team * work), traversal)
        })
    };
    // The row alone sets the smallest team, so that a changing window compiles few kernels.
    let least = x.size.div_ceil(15).next_power_of_two().clamp(4, 32);
    let teams = [4, 8, 16, 32, 64, 128].into_iter().filter(|team| (least..=group_size).contains(team));
    let shapes = teams.flat_map(|team| [5, 9, 15].into_iter().filter_map(move |run| shape(team, run)));
    let (_, traversal) = shapes.min_by_key(|(work, _)| *work)?;
    let shape = ThreadShape { interleaved, ..ThreadShape::strip(STAGED_LANES, 1) };
    Some(Stage { turn: 4, ..Stage::new(axes, traversal, shape) })
}

pub fn separable(context: &Context, axes: [Axis; 3], along: usize) -> Option<Stage> {
    let axis = axes[along];
    if axis.adaptive || axis.taps == 1 {
        return None;
    }
    let shape =
        if context.prefers_vectors() { context.across_lanes(&axes[0], 4) } else { ThreadShape::strip(1, 1) };
    let (pitch, step) = axis.pitch_and_step();
    let (scalar, vector) = context.tuning.separable_run;
    let longest = match (step, shape.load_lanes) {
        (2.., _) => STRIDED_RUN,
        (_, 2..) => vector,
        _ => scalar,
    };
    // Each output of the run takes two loads, three combinations and a store.
    let lane_cost = 2 * context.lift_cost + 3 * context.reduction.combine_cost() + context.finish_cost;
    let affordable =
        (context.tuning.run_instructions / (shape.load_lanes * lane_cost + 3 * ACCESS_COST)).max(2);
    // The first and last windows of a run must meet, and most of the run must be real outputs.
    let fits = |run: u32| {
        run <= longest.min(affordable)
            && run - 1 <= axis.taps / step
            && run / 2 < axis.outputs.div_ceil(pitch)
            && u64::from(axis.taps_inside()) + u64::from(run - 1) * u64::from(step) <= SEPARABLE_TAPS
    };
    let run = [64, 32, 16, 10, 8, 4, 2].into_iter().find(|&run| fits(run))?;
    let strided = step > 1;
    let turn = if strided { 1 } else { context.tuning.turn(shape) };
    Some(Stage { turn, ..Stage::new(axes, Traversal::Separable { along, run, strided }, shape) })
}
