//! Chooses the kernel family, and cuts the operation into the stages that it runs as.

use super::kernel::{Family, Traversal};
use super::stage::{Context, Stage};
use super::tiles::{self, Fit};
use super::{loops, order, runs};
use crate::geometry::{Axis, most_taps};

/// A tile loads each plane again for every window along z that it is in. From this many, it is
/// cheaper to pool along z in a pass of its own.
const DEEP_OVERLAP: u32 = 5;
/// When a run's core takes this many loads for each output, two passes of shorter windows take fewer.
const LONG_CORE: u32 = 12;
/// Up to this many taps, a second pass would save too little to be worth its kernels.
const LONG_WINDOW: u32 = 96;

/// A general thread waits for each of its taps in turn. In a small job, nothing hides the delay of this many.
const FEW_TAPS: u64 = 4;

/// A stage, and the axes that it leaves for later ones.
pub type Step = (Stage, Option<[Axis; 3]>);

/// The first stage of pooling `axes`.
pub fn first(context: &Context, axes: [Axis; 3], forced: Option<Family>) -> Step {
    if let Some(order) = context.order {
        return (order::stage(context, axes, order, forced), None);
    }
    if context.has_shares {
        let stage = match forced {
            Some(Family::General) => loops::general(context, axes),
            Some(Family::Reduce) => loops::reduce(context, axes),
            _ => any_window(context, axes),
        };
        return (stage, None);
    }
    let tiled = |fit| Some((tiles::stage(context, axes, fit)?, None));
    let is_separable = overlap(&axes) >= context.tuning.separable_overlap;
    let planes_first = || {
        let (planes, rest) = split(axes, 0..2);
        let is_worthwhile = is_separable && overlap(&planes) >= context.tuning.separable_overlap;
        Some((tiles::stage(context, planes, Fit::Efficient).filter(|_| is_worthwhile)?, rest))
    };
    let chosen = match forced {
        Some(Family::General) => Some((loops::general(context, axes), None)),
        Some(Family::Reduce) => Some((loops::reduce(context, axes), None)),
        Some(Family::Separable) => Some(one_axis(context, axes)),
        Some(Family::Tiled) => tiled(Fit::Efficient).or_else(|| tiled(Fit::Any)),
        None if axes.iter().all(|axis| axis.outputs == 1) => None,
        None if axes[2].taps / axes[2].stride.clamp(1, axes[2].taps) >= DEEP_OVERLAP => {
            planes_first().or_else(|| tiled(Fit::Efficient))
        }
        None => tiled(Fit::Efficient).or_else(planes_first),
    };
    chosen.unwrap_or_else(|| {
        if is_separable { one_axis(context, axes) } else { (any_window(context, axes), None) }
    })
}

/// The stage that pools the innermost pooled axis alone, or that takes the first step towards it.
pub fn one_axis(context: &Context, axes: [Axis; 3]) -> Step {
    let along = axes.iter().position(|axis| !axis.is_identity()).unwrap_or(0);
    let (alone, rest) = split(axes, along..along + 1);
    let stage = in_runs(context, alone, along);
    let longest_in_one_step = match stage.traversal {
        Traversal::Staged(_) => u32::MAX,
        Traversal::Separable { run, team, .. } => LONG_WINDOW.max(LONG_CORE * run * team.size),
        _ => LONG_WINDOW,
    };
    // The first step makes more outputs than the second, and a job can't always be cut within a channel.
    let channel = axes.iter().map(|axis| u64::from(axis.size.max(axis.outputs))).fold(1, u64::saturating_mul);
    if axes[along].taps > longest_in_one_step
        && axes[along].taps <= 2 * axes[along].outputs
        && channel <= context.roomy_channel
        && context.reduction.selects()
        && let Some([first, second]) = axes[along].in_two_steps()
    {
        let (mut now, mut later) = (alone, axes);
        (now[along], later[along]) = (first, second);
        return (in_runs(context, now, along), Some(later));
    }
    (stage, rest)
}

fn in_runs(context: &Context, axes: [Axis; 3], along: usize) -> Stage {
    let stage = runs::staged(context, axes).or_else(|| runs::separable(context, axes, along));
    stage.unwrap_or_else(|| any_window(context, axes))
}

/// A stage that loops over each window's taps.
pub fn any_window(context: &Context, axes: [Axis; 3]) -> Stage {
    let least = if loops::has_few_windows(context, &axes) { FEW_TAPS } else { context.tuning.reduce_taps };
    if most_taps(&axes) >= least { loops::reduce(context, axes) } else { loops::general(context, axes) }
}

/// The pooling of just the axes that are `first`, and of the others if there is any to do.
fn split(axes: [Axis; 3], first: std::ops::Range<usize>) -> ([Axis; 3], Option<[Axis; 3]>) {
    let now = [0, 1, 2].map(|i| if first.contains(&i) { axes[i] } else { Axis::identity(axes[i].size) });
    let later = [0, 1, 2].map(|i| if first.contains(&i) { Axis::identity(axes[i].outputs) } else { axes[i] });
    (now, later.iter().any(|axis| !axis.is_identity()).then_some(later))
}

/// How many windows the average element is in.
pub fn overlap(axes: &[Axis; 3]) -> f64 {
    let along = |axis: &Axis| f64::from(axis.taps_inside()) * f64::from(axis.outputs) / f64::from(axis.size);
    axes.iter().map(along).product()
}
