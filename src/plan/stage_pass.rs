//! A stage and its tensors as a pass: the kernel's key, the uniform and the grid.

use super::kernel::{
    Family, Framing, Port, QUAD, Recipe, SHORT_SUM, Sink, Slicing, Spacing, Staging, Tile, Traversal,
    WHOLE_MARGIN, Weighing,
};
use super::operand::Operand;
use super::params::{Divider, Params, Windows, with_channel};
use super::pass::{Lattice, Pass, grid_axes};
use super::stage::{Context, Stage};
use super::{MAX_COUNT, chords, order, runs, slices, tiles};
use crate::descriptor::Order;
use crate::geometry::{Axis, BATCH, CHANNEL, Pooling};
use crate::{Border, Error, Result, Slot, Window};

/// The main and auxiliary operands on one side of a pass.
pub type Side = [Option<Operand>; 2];

pub struct StagePass<'a> {
    pub job: &'a Pooling,
    pub context: &'a Context,
    pub stage: Stage,
    pub source: Side,
    pub output: Side,
    pub sink: Option<Sink>,
    /// What the sink reads of each window, if its accumulator has no room for that.
    pub tallies: Option<Operand>,
}

/// How many threads or teams there are along x, y, z and the channels, and the threads in a team.
type Grid = ([u32; 4], u32);

impl StagePass<'_> {
    /// `shared` is the part of the uniform that is the same in all of the job's passes.
    pub fn build(&self, shared: Params) -> Result<Pass> {
        let Stage { axes: [x, y, z], traversal, shape, chunk, .. } = self.stage;
        let axes = [x.interleaved(shape.interleaved).filter(|_| shape.interleaved > 1).unwrap_or(x), y, z];
        let mut operands = [self.source[0], self.source[1], None, self.output[0], self.output[1], None]
            .map(|operand| operand.map(|operand| operand.interleaved(shape.interleaved)));
        operands[Port::Mask as usize] = self.tallies;
        operands[Port::Weights as usize] =
            Operand::of(self.job, Slot::Weights).filter(|_| !self.is_from_scratch());
        let sizes = operands[0].expect("a pass has an input").sizes;
        let mut written = with_channel(self.stage.output_sizes().map(|size| size as u32), sizes[CHANNEL]);
        written[0] *= shape.interleaved;

        let lattice = Lattice::new(shape.store_lanes / shape.tile[CHANNEL], shape.tile[CHANNEL]);
        let mut pass = Pass {
            family: Family::General,
            recipe: self.recipe(&axes, written),
            operands,
            loads_at: lattice,
            stores_at: lattice,
            params: Params { written, walk: Windows::new(&axes, sizes[CHANNEL]), ..shared },
            table: self.table(),
            threads: 0,
            loads: chunk.iter().map(|&taps| u64::from(taps)).product(),
            by_words: None,
        };
        let cells = [0, 1, 2, 3].map(|axis| written[axis].div_ceil(shape.tile[axis]));
        let (cells, team) = match traversal {
            Traversal::General | Traversal::Gather(_) => self.looping(&mut pass, cells, 1),
            Traversal::Singly { order, sorted } => singly(&mut pass, cells, order, sorted.is_some()),
            Traversal::Reduce { team, .. } => self.reduce(&mut pass, cells, team.size),
            Traversal::Tiled(tile) | Traversal::Sorting(tile) => self.tiled(&mut pass, cells, &axes, &tile),
            Traversal::Sliced(_, slicing) => self.sliced(&mut pass, cells, slicing),
            Traversal::Chords { tabled } => self.chords(&mut pass, cells, tabled),
            Traversal::Separable { along, run, team, .. } => {
                separable(&mut pass, cells, &axes, along, run, team.size)
            }
            Traversal::Staged(staging) => self.staged(&mut pass, cells, &axes[0], staging),
            Traversal::Pyramid(_) | Traversal::Peaks { .. } | Traversal::Rois(_) => {
                unreachable!("it is no stage of a pooling")
            }
        };
        pass.recipe.framing = self.framing(pass.recipe.margins);
        if pass.recipe.framing.is_some() {
            let frame = pass.params.frame;
            let before = frame.origin[0].wrapping_sub(frame.corner[0]).wrapping_mul(shape.interleaved);
            pass.loads_at.lead = pass.loads_at.lead.wrapping_add(before);
            // A load of one pixel may be sent to any other.
            if !shape.loads_span_pixels() {
                pass.loads_at.steps[0] = 1;
            }
        }
        pass.set_grid(cells, sizes[BATCH]);
        pass.threads *= u64::from(team);
        Error::check_limit("the number of threads in a pass", pass.threads, MAX_COUNT)?;
        if !self.context.tuning.coalesces && self.context.contiguous.spans_pixels() {
            pass.read_ahead();
        }
        Ok(pass)
    }

    /// What the kernel is told of the job's footprint.
    fn table(&self) -> Vec<u32> {
        match (&self.job.stencil, self.stage.traversal) {
            (Some(stencil), Traversal::Chords { tabled }) => {
                chords::lookup_words(stencil, self.context.reduction.selects(), tabled)
            }
            (Some(stencil), Traversal::Singly { .. }) => chords::tap_bits(stencil),
            (Some(stencil), Traversal::Sliced(_, slicing)) => chords::patch_bits(stencil, slicing),
            _ => Vec::new(),
        }
    }

    fn is_from_scratch(&self) -> bool {
        self.source[0].is_some_and(|operand| operand.slot == Slot::Scratch)
    }

    fn recipe(&self, axes: &[Axis; 3], written: [u32; 4]) -> Recipe {
        let Stage { traversal, shape, chunk, turn, .. } = self.stage;
        let reduction = self.context.reduction;
        let (loops, longest_sum) = match traversal {
            Traversal::General | Traversal::Gather(_) => (true, chunk[0]),
            Traversal::Reduce { team, .. } => {
                (true, self.loads_per_part().iter().product::<u32>() / team.size)
            }
            Traversal::Singly { .. } => (true, 0),
            Traversal::Chords { .. } => (true, self.table().len() as u32 / 2),
            Traversal::Sorting(_) | Traversal::Sliced(..) => (false, 0),
            Traversal::Tiled(_) | Traversal::Pyramid(_) | Traversal::Peaks { .. } | Traversal::Rois(_) => {
                (false, 0)
            }
            // One kernel serves every length of window.
            Traversal::Separable { .. } | Traversal::Staged(_) => (false, u32::MAX),
        };
        let is_solid = |axis: &Axis| axis.dilation == 1 && !axis.may_be_empty();
        let from_scratch = self.is_from_scratch();
        Recipe {
            traversal,
            reduction,
            shape,
            spacing: Spacing::of(axes),
            stencilled: self.context.has_stencil && traversal.order().is_some(),
            split: self.stage.parts() != [1; 3],
            clipped: loops && axes.iter().any(Axis::is_clipped),
            repeats: !loops
                && reduction.selects()
                && traversal.order().is_none()
                && self.stage.axes.iter().all(is_solid),
            // The last load of a row or a pixel may run past its end.
            margins: [0, shape.load_lanes - 1],
            blocked: reduction.rounds() && longest_sum > SHORT_SUM,
            turn,
            tapers: self.context.tuning.coalesces,
            reads_ahead: false,
            group_size: self.context.tuning.group_size,
            channels_last: self.job.channels_last(),
            grid_axes: grid_axes(self.job, written),
            input: self.job.unpooled.dtype(),
            from_scratch,
            framing: None,
            weighing: if from_scratch { Weighing::default() } else { Weighing::of(self.job) },
            sink: self.sink,
        }
    }

    /// The input's border, if this pass reads one. Its loads have these `margins`.
    fn framing(&self, margins: [u32; 2]) -> Option<Framing> {
        let frame = self.job.frame().filter(|_| !self.is_from_scratch())?;
        let widths = |along: usize| frame.widths(along, self.job.axes[along].size);
        let shape = self.stage.shape;
        let strays = [0, 1].map(|side| match self.stage.traversal {
            _ if !shape.loads_span_pixels() || !self.job.has_border_along(0) => 0,
            // A strip's loads begin and end with its windows, and no strip begins or ends outside the row.
            Traversal::Tiled(_) | Traversal::Sorting(_) => {
                let lanes = widths(0)[side] * u64::from(shape.tile[CHANNEL] * shape.interleaved);
                (lanes + u64::from(margins[side])).min(shape.load_lanes.into()) as u32
            }
            _ => shape.load_lanes,
        });
        Some(Framing {
            border: if let Border::Constant(_) = frame.border {
                Border::Constant(0.into())
            } else {
                frame.border
            },
            folds: (0..3).any(|along| widths(along).iter().any(|&width| frame.folds(along, width))),
            strays,
        })
    }

    /// How many loads cover one part of a window, along each axis.
    fn loads_per_part(&self) -> [u32; 3] {
        let Stage { shape, chunk: [x, y, z], .. } = self.stage;
        [x.div_ceil(shape.load_lanes / shape.store_lanes), y, z]
    }

    fn looping(&self, pass: &mut Pass, cells: [u32; 4], team: u32) -> Grid {
        pass.params.parts = Divider::new(with_channel(self.stage.parts(), 1));
        pass.params.chunk = with_channel(self.stage.chunk, 1);
        (cells, team)
    }

    fn reduce(&self, pass: &mut Pass, cells: [u32; 4], team: u32) -> Grid {
        let (x, [row, rows, planes]) = (self.stage.axes[0], self.loads_per_part());
        let taps_per_load = self.stage.shape.load_lanes / self.stage.shape.store_lanes;
        if taps_per_load > 1 {
            // A window's loads begin at its first tap inside the input.
            let starts = if x.adaptive { 1 } else { x.before | if x.outputs > 1 { x.stride } else { 0 } };
            // They are aligned wholly or not at all, so that a changing window compiles few kernels.
            pass.loads_at.steps[0] = if starts.is_multiple_of(taps_per_load) { taps_per_load } else { 1 };
        }
        // Loads that fit a whole row exactly need no masks.
        let is_global = self.job.op.window == Window::Global && x == Axis::adaptive(x.size, 1);
        if is_global && x.size.is_multiple_of(taps_per_load) && taps_per_load > 1 {
            pass.recipe.margins = [0; 2];
        }
        pass.family = Family::Reduce;
        pass.loads = pass.loads.div_ceil(team.into());
        pass.params.team_digits = [team % row, team / row % rows, team / row / rows, 0];
        pass.params.items = Divider::new([row, rows, i32::MAX as u32, 1]);
        pass.params.item_count = row * rows * planes;
        self.looping(pass, cells, team)
    }

    fn tiled(&self, pass: &mut Pass, mut cells: [u32; 4], [x, y, _]: &[Axis; 3], tile: &Tile) -> Grid {
        let (shape, written) = (self.stage.shape, pass.params.written);
        let rows = self.stage.piece[1];
        cells[1] = y.outputs.div_ceil(rows);
        pass.family = Family::Tiled;
        pass.loads = match self.stage.traversal {
            Traversal::Sorting(_) => pass.loads * u64::from(rows * shape.tile[0] * shape.tile[CHANNEL]),
            _ => tiles::loads(self.context, tile, shape, rows),
        };
        pass.params.column_rows = rows;
        pass.params.first_row = -(((y.extent() - 1).saturating_sub(y.before) / y.stride) as i32);

        // The last strip, and the last channels, are moved back to end with the output.
        let step = |axis: usize| match written[axis] - shape.tile[axis] {
            0 => 0,
            last => 1 << (shape.tile[axis] | last).trailing_zeros(),
        };
        if shape.across_pixels {
            let channels = shape.tile[CHANNEL];
            pass.stores_at = Lattice::new(step(0), channels);
            pass.loads_at = Lattice { lead: x.before, ..Lattice::new(step(0) * x.stride, channels) };
            pass.recipe.margins = tile.margins.map(|pixels| pixels * channels);
        } else {
            (pass.loads_at, pass.stores_at) =
                (Lattice::new(1, step(CHANNEL)), Lattice::new(1, step(CHANNEL)));
            pass.recipe.margins = [0; 2];
        }
        (cells, 1)
    }

    fn chords(&self, pass: &mut Pass, cells: [u32; 4], tabled: bool) -> Grid {
        let Stage { axes, shape, .. } = self.stage;
        pass.family = if tabled { Family::Separable } else { Family::General };
        pass.params.lookup_count = pass.table.len() as u32 / 2;
        pass.params.table_depth = axes[2].size * self.context.reduction.layers();
        pass.loads = pass.params.lookup_count.into();
        pass.loads_at.steps[0] = 1;
        if shape.across_pixels && axes[0].is_clipped() {
            pass.recipe.margins = [shape.load_lanes + WHOLE_MARGIN; 2];
        }
        // This doesn't change its text.
        pass.recipe.spacing = Spacing::Dense;
        (cells, 1)
    }

    fn sliced(&self, pass: &mut Pass, cells: [u32; 4], slicing: Slicing) -> Grid {
        let Stage { axes, shape, piece, .. } = self.stage;
        let patches = slices::patches(&axes, shape, slicing, piece).map(|count| count as u32);
        let (piece, group) = (with_channel(piece, 1), self.context.tuning.group_size);
        (pass.params.piece, pass.params.piece_count) = (Divider::new(piece), piece.iter().product());
        (pass.params.patches, pass.params.patch_count) = (Divider::new(patches), patches.iter().product());
        let outputs = pass.params.piece_count.div_ceil(group) * shape.store_lanes;
        let slices = slicing.reach.iter().product::<u32>() * 8 * self.context.element_size;
        pass.family = Family::Separable;
        pass.loads = (32 * pass.params.patch_count.div_ceil(group) + outputs * slices).into();
        pass.loads_at = Lattice::new(1, 1);
        // This doesn't change its text.
        pass.recipe.spacing = Spacing::Dense;
        ([0, 1, 2, 3].map(|axis| cells[axis].div_ceil(piece[axis])), group)
    }

    fn staged(&self, pass: &mut Pass, mut cells: [u32; 4], x: &Axis, staging: Staging) -> Grid {
        let (team, runners) = runs::team(self.context, staging, x);
        cells[0] = x.outputs.div_ceil(runners * staging.quads() * QUAD);
        (pass.params.team, pass.params.runners) = (team, runners);
        pass.family = Family::Separable;
        pass.loads_at = Lattice::new(1, 1);
        pass.recipe.group_size = runs::staged_group_size(self.context);
        pass.recipe.margins = [QUAD + WHOLE_MARGIN; 2];
        // These don't change its text.
        (pass.recipe.spacing, pass.recipe.repeats) = (Spacing::Dense, false);
        (cells, team)
    }
}

fn singly(pass: &mut Pass, cells: [u32; 4], order: Order, is_sorted: bool) -> Grid {
    let readings = if is_sorted { 1 } else { order::readings(order, pass.loads) };
    pass.family = if is_sorted { Family::Tiled } else { Family::General };
    pass.loads *= readings * u64::from(pass.recipe.shape.store_lanes);
    pass.loads_at = Lattice::new(1, 1);
    (cells, 1)
}

fn separable(
    pass: &mut Pass,
    mut cells: [u32; 4],
    axes: &[Axis; 3],
    along: usize,
    run: u32,
    team: u32,
) -> Grid {
    let (pitch, step) = axes[along].pitch_and_step();
    let mut pitches = [1; 4];
    pitches[along] = pitch;
    cells[along] = axes[along].outputs.div_ceil(pitch).div_ceil(run * team) * pitch;
    pass.loads = pass.loads / u64::from(team) + u64::from(run * step);
    pass.family = Family::Separable;
    pass.params.pitch = Divider::new(pitches);
    pass.params.run_step = step;
    (cells, team)
}
