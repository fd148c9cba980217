//! Chooses the kernel family, and cuts the operation into the stages that it runs as.
//! Nothing here looks at the batch size, so a new one never compiles a kernel.

use super::kernel::{Family, ThreadShape, Traversal};
use super::operand::Contiguous;
use super::tiles;
use super::tuning::Tuning;
use crate::geometry::Axis;

/// The most taps along x, y and z, and in all, of one general thread. These keep its loops inside
/// Mesa 22's silent limit of 65,535 turns, and its sums inside the error bound.
const GENERAL_CHUNK: ([u32; 3], u32) = ([256, 64, 32], 16384);
/// The most taps of one separable thread, for the same reasons.
const SEPARABLE_TAPS: u64 = 49_152;
/// Each step of a strided run is a loop of its own, so long runs are slow to compile.
const STRIDED_RUN: u32 = 8;
/// Loads within this many elements of each other share pages and cache as neighbours do.
const NEARBY_ELEMENTS: u32 = 4096;
/// On an H200, rows of 10 taps are read fastest by one thread a window, and rows of 49 by a team.
const LONG_ROW: u32 = 32;
/// With fewer loads each, a team spends longer on finding its place and combining than on reading.
const LOADS_PER_MEMBER: u32 = 8;
/// The workgroup memory that even the lower tiers of device have.
const WORKGROUP_WORDS: u32 = 16_352 / 4;

/// A pooling of its own, whose output is the next stage's input.
#[derive(Clone, Copy, Debug)]
pub struct Stage {
    pub axes: [Axis; 3],
    pub traversal: Traversal,
    pub shape: ThreadShape,
    /// The most taps along each axis that go into one output.
    pub chunk: [u32; 3],
    /// How many loads one turn of a loop makes.
    pub turn: u32,
}

impl Stage {
    pub fn new(axes: [Axis; 3], traversal: Traversal, shape: ThreadShape) -> Self {
        Self { axes, traversal, shape, chunk: axes.map(|axis| axis.taps_inside()), turn: 1 }
    }

    /// How many outputs each window has along each axis.
    pub fn parts(&self) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.axes[axis].taps_inside().div_ceil(self.chunk[axis]))
    }

    pub fn output_sizes(&self) -> [u64; 3] {
        let parts = self.parts();
        [0, 1, 2].map(|axis| u64::from(self.axes[axis].outputs) * u64::from(parts[axis]))
    }

    /// The stage that combines this one's parts, if it has any.
    pub fn remainder(&self) -> Option<[Axis; 3]> {
        let sizes = self.output_sizes();
        let axes = || [0, 1, 2].map(|axis| Axis::adaptive(sizes[axis] as u32, self.axes[axis].outputs));
        (self.parts() != [1; 3]).then(axes)
    }
}

pub struct Chooser {
    pub tuning: &'static Tuning,
    pub contiguous: Contiguous,
    /// Whether kernels that keep many accumulators should still move four elements at a time.
    pub wide: bool,
    pub acc_words: u32,
}

impl Chooser {
    /// The first stage of pooling `axes`, and the axes that are left for later stages.
    pub fn next(&self, axes: [Axis; 3], preferred: Option<Family>) -> (Stage, Option<[Axis; 3]>) {
        let tiled = tiles::stage(self, axes);
        let family = match preferred {
            Some(family) if family != Family::Tiled || tiled.is_some() => family,
            _ if tiled.is_some() && axes.iter().any(|axis| axis.outputs > 1) => Family::Tiled,
            _ if overlap(&axes) >= self.tuning.separable_overlap => Family::Separable,
            _ => self.looping_family(&axes),
        };
        match (family, tiled) {
            (Family::Tiled, Some(stage)) => (stage, None),
            (Family::Separable, _) => self.first_axis(axes),
            _ => (self.looping(axes, family), None),
        }
    }

    /// The stage that pools the innermost pooled axis alone.
    pub fn first_axis(&self, axes: [Axis; 3]) -> (Stage, Option<[Axis; 3]>) {
        let along = axes.iter().position(|axis| !axis.is_identity()).unwrap_or(0);
        let mut alone = axes.map(|axis| Axis::identity(axis.size));
        alone[along] = axes[along];
        let mut rest = axes;
        rest[along] = Axis::identity(axes[along].outputs);
        let stage = self
            .staged(alone)
            .or_else(|| self.separable(alone, along))
            .unwrap_or_else(|| self.any_window(alone));
        (stage, rest.iter().any(|axis| !axis.is_identity()).then_some(rest))
    }

    pub fn any_window(&self, axes: [Axis; 3]) -> Stage {
        self.looping(axes, self.looping_family(&axes))
    }

    fn looping_family(&self, axes: &[Axis; 3]) -> Family {
        let taps: u64 = axes.iter().map(|axis| u64::from(axis.taps_inside())).product();
        if taps >= self.tuning.reduce_taps { Family::Reduce } else { Family::General }
    }

    fn looping(&self, axes: [Axis; 3], family: Family) -> Stage {
        if family == Family::Reduce { self.reduce(axes) } else { self.general(axes) }
    }

    /// One output in each lane, where the lanes can run along an axis that isn't pooled.
    fn across_lanes(&self, axes: &[Axis; 3]) -> ThreadShape {
        let width = if self.contiguous == Contiguous::Pixels && axes[0].is_identity() && axes[0].size >= 4 {
            4
        } else {
            1
        };
        let channels = self.contiguous.channels();
        ThreadShape {
            tile: [width, 1, 1, channels],
            load_lanes: width * channels,
            store_lanes: width * channels,
        }
    }

    fn general(&self, axes: [Axis; 3]) -> Stage {
        let chunk = chunk_within(&axes, GENERAL_CHUNK.0, GENERAL_CHUNK.1, 1);
        let shape = self.across_lanes(&axes);
        Stage { axes, traversal: Traversal::General, shape, chunk, turn: 1 }
    }

    /// How many loads to make in each turn of a loop over `loads` of them. There are only two
    /// answers, so that a changing window compiles few kernels.
    fn turn(&self, shape: ThreadShape, loads: u32) -> u32 {
        let (scalar, vector) = self.tuning.turn;
        let most = if shape.load_lanes > 1 { vector } else { scalar };
        if loads < most { 1 } else { most }
    }

    fn reduce(&self, axes: [Axis; 3]) -> Stage {
        let mut shape = self.across_lanes(&axes);
        let x = axes[0];
        if self.contiguous == Contiguous::Pixels && x.dilation == 1 && x.taps_inside() >= 4 {
            shape.load_lanes = 4;
        }
        let taps_per_load = shape.load_lanes / shape.store_lanes;
        let [x_taps, y_taps, z_taps] = axes.map(|axis| axis.taps_inside());
        let long_rows = x.taps_inside() >= LONG_ROW;
        let loads = x_taps.div_ceil(taps_per_load) * y_taps * z_taps;

        // A team only helps where a window's loads are neighbours. Otherwise neighbouring threads
        // already read neighbouring windows.
        let neighbours = x_taps > 1 && !matches!(self.contiguous, Contiguous::Channels { count: 5.., .. });
        let teams = || self.tuning.teams.iter().copied().filter(|_| neighbours && long_rows);
        let team =
            teams().find(|&team| team * LOADS_PER_MEMBER <= loads).or(teams().next_back()).unwrap_or(1);
        let (near, far) = self.tuning.reduce_loads;
        let most = match self.contiguous {
            _ if neighbours => team * near,
            Contiguous::Channels { count, .. } if x_taps > 1 => (NEARBY_ELEMENTS / count).min(near).max(far),
            _ => far,
        };
        let chunk = chunk_within(&axes, [u32::MAX; 3], most, taps_per_load);

        let traversal = Traversal::Reduce { team, flat: chunk[1..] == [1, 1] };
        Stage { axes, traversal, shape, chunk, turn: self.turn(shape, loads.div_ceil(team)) }
    }

    /// Runs along x through workgroup memory, in the shape that has the least to do for a row.
    fn staged(&self, axes: [Axis; 3]) -> Option<Stage> {
        let x = axes[0];
        let end_to_end =
            matches!(self.contiguous, Contiguous::Pixels | Contiguous::Channels { count: ..=4, .. });
        if !self.tuning.coalesces
            || !end_to_end
            || x.adaptive
            || x.taps == 1
            || (x.stride, x.dilation) != (1, 1)
        {
            return None;
        }
        let channels = self.contiguous.channels();
        let most_loads = WORKGROUP_WORDS / (self.tuning.group_size * channels * self.acc_words);
        // The row alone sets the team, so that a changing window compiles few kernels.
        let team = x.size.div_ceil(15).next_power_of_two().clamp(4, self.tuning.group_size);
        let shapes = [5, 9, 15]
            .into_iter()
            .map(|run| (run, team, run + (x.taps - 1).div_ceil(team).next_power_of_two().max(2)));
        let work = |&(run, team, loads): &(u32, u32, u32)| {
            u64::from(x.outputs.div_ceil(team * run) * team)
                * u64::from(100 + 12 * loads + 16 * run + 3 * x.taps)
        };
        let fits = |&(run, _, loads): &(u32, u32, u32)| run <= x.taps + 1 && loads <= most_loads;
        let (run, team, loads) = shapes.filter(fits).min_by_key(work)?;
        let shape = ThreadShape { tile: [1, 1, 1, channels], load_lanes: channels, store_lanes: channels };
        let turn = self.turn(shape, u32::MAX);
        Some(Stage { turn, ..Stage::new(axes, Traversal::Staged { run, team, loads }, shape) })
    }

    fn separable(&self, axes: [Axis; 3], along: usize) -> Option<Stage> {
        let axis = axes[along];
        if axis.adaptive || axis.taps == 1 {
            return None;
        }
        let shape = match self.wide {
            true => self.across_lanes(&axes),
            false => ThreadShape { tile: [1; 4], load_lanes: 1, store_lanes: 1 },
        };
        let (pitch, step) = axis.pitch_and_step();
        let (scalar, vector) = self.tuning.separable_run;
        let longest = if step > 1 {
            STRIDED_RUN
        } else if shape.load_lanes > 1 {
            vector
        } else {
            scalar
        };
        // The first and last windows of a run must meet, and most of the run must be real outputs.
        let fits = |run: u32| {
            run <= longest
                && run - 1 <= axis.taps / step
                && run / 2 < axis.outputs.div_ceil(pitch)
                && u64::from(axis.taps_inside()) + u64::from(run - 1) * u64::from(step) <= SEPARABLE_TAPS
        };
        let run = [64, 32, 16, 10, 8, 4, 2].into_iter().find(|&run| fits(run))?;
        let strided = step > 1;
        let turn = if strided { 1 } else { self.turn(shape, u32::MAX) };
        Some(Stage { turn, ..Stage::new(axes, Traversal::Separable { along, run, strided }, shape) })
    }
}

/// How many windows the average element is in.
pub fn overlap(axes: &[Axis; 3]) -> f64 {
    let along = |axis: &Axis| f64::from(axis.taps_inside()) * f64::from(axis.outputs) / f64::from(axis.size);
    axes.iter().map(along).product()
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
