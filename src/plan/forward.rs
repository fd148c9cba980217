//! The passes of a pooling: one for each stage, joined by scratch.

use super::kernel::{Family, Recipe, Reduction, SHORT_SUM, Sink, Spacing, Traversal};
use super::operand::{Contiguous, Operand, Scratch, channels_last};
use super::params::{Divider, Params, Windows, with_channel};
use super::pass::Pass;
use super::stages::{Chooser, Stage};
use super::{MAX_COUNT, Target, sink};
use crate::geometry::{Axis, Block, Blocks, CHANNEL};
use crate::{Error, Indices, Job, Reduce, Result, Slot};

/// What the last pass writes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Result,
    Accumulators,
}

/// The main and auxiliary operands on one side of a pass.
pub type Side = [Option<Operand>; 2];

/// The passes of a forward `job`, whose input is in the slot `from`.
pub fn passes(
    job: &Job,
    target: &Target,
    from: Slot,
    ending: Ending,
    output: Side,
    scratch: &mut Scratch,
) -> Result<Vec<Pass>> {
    let input = Operand { slot: from, ..Operand::of(job, Slot::Input).expect("pooling has an input") };
    let (axes, input) = fold_whole_axes(job, input);
    let (builder, sink) = Builder::new(job, target);
    builder.passes(axes, [Some(input), None], output, (ending == Ending::Result).then_some(sink), scratch)
}

/// The passes of a forward `job` with one window to a channel, which is too large to be bound
/// whole. Each of its `parts` leaves an accumulator, and a last pass combines those.
pub fn in_parts(job: &Job, target: &Target, parts: &[Blocks], scratch: &mut Scratch) -> Result<Vec<Pass>> {
    let output = [Slot::Output, Slot::Indices].map(|slot| Operand::of(job, slot));
    if job.op.indices.is_some() {
        let plane = job.axes.iter().map(|axis| u64::from(axis.size)).product();
        Error::check_limit("with indices, the number of elements under one window", plane, MAX_COUNT)?;
    }
    let (builder, sink) = Builder::new(job, target);
    // A window with no taps has no parts, and any one element gives its empty accumulator.
    let nothing =
        [Blocks { unpooled: Block { end: job.written().end, start: [0; 5] }, pooled: job.written() }];
    let parts = if parts.is_empty() { &nothing } else { parts };
    let totals = builder.take([parts.len() as u64, 1, 1], scratch)?;
    let mut passes = Vec::new();
    for (number, &blocks) in (0..).zip(parts) {
        let (part, mut builder) = (job.part(blocks), builder.clone());
        let steps = blocks.unpooled.start.iter().zip(builder.params.position_stride).take(3);
        builder.params.position_stride[CHANNEL] = steps.map(|(&at, stride)| at as u32 * stride).sum();
        let total = totals.map(|total| total.map(|total| total.column(number)));
        passes.extend(builder.passes(
            part.axes,
            [Operand::of(&part, Slot::Input), None],
            total,
            None,
            scratch,
        )?);
    }
    let axes = [parts.len() as u32, 1, 1].map(|size| Axis::adaptive(size, 1));
    passes.extend(builder.passes(axes, totals, output, Some(sink), scratch)?);
    Ok(passes)
}

fn reduction(job: &Job) -> Reduction {
    let ignore_nan = job.ignores_nan();
    match (job.op.reduce, job.unpooled.dtype().integer_range()) {
        (reduce @ (Reduce::Max | Reduce::Min), None)
            if job.op.indices.is_none() && !ignore_nan && !job.axes.iter().any(Axis::may_be_empty) =>
        {
            Reduction::FloatExtreme { lowest: reduce == Reduce::Min }
        }
        (reduce @ (Reduce::Max | Reduce::Min), _) => Reduction::Extreme {
            lowest: reduce == Reduce::Min,
            positions: job.op.indices.is_some(),
            ignore_nan,
        },
        (Reduce::Avg | Reduce::Sum, Some((low, high))) => {
            let taps: u64 = job.axes.iter().map(|axis| u64::from(axis.taps_inside())).product();
            Reduction::IntegerSum { wide: taps * u64::from(high.abs_diff(low)) > i32::MAX as u64 }
        }
        (Reduce::Avg | Reduce::Sum, None) => Reduction::FloatSum { squares: false, ignore_nan },
        (Reduce::L2 | Reduce::Rms, _) => Reduction::FloatSum { squares: true, ignore_nan },
        (Reduce::Lp(_), _) => Reduction::Norm { ignore_nan },
    }
}

/// Where one window covers whole rows that follow on from each other, makes them one long row.
fn fold_whole_axes(job: &Job, mut input: Operand) -> ([Axis; 3], Operand) {
    let mut axes = job.axes;
    let is_whole = |axis: &Axis| *axis == Axis::adaptive(axis.size, 1);
    // Column-major positions don't rise along a long row.
    let row_major = job.op.indices != Some(Indices::WindowColumnMajor);
    for outer in 1..3 {
        let follows_on =
            input.sizes[outer] == 1 || input.strides[outer] == u64::from(axes[0].size) * input.strides[0];
        if !(row_major && follows_on && is_whole(&axes[0]) && is_whole(&axes[outer]))
            || input.texture.is_some()
        {
            break;
        }
        axes[0] = Axis::adaptive(axes[0].size * axes[outer].size, 1);
        axes[outer] = Axis::identity(1);
        (input.sizes[0], input.sizes[outer]) = (axes[0].size, 1);
    }
    (axes, input)
}

#[derive(Clone)]
struct Builder<'a> {
    job: &'a Job,
    target: &'a Target,
    reduction: Reduction,
    params: Params,
}

impl<'a> Builder<'a> {
    fn new(job: &'a Job, target: &'a Target) -> (Self, Sink) {
        let (sink, params) = sink::forward(job);
        (Self { job, target, reduction: reduction(job), params }, sink)
    }

    /// Room for accumulators.
    fn take(&self, sizes: [u64; 3], scratch: &mut Scratch) -> Result<Side> {
        Ok([Some(scratch.take(sizes)?), self.reduction.has_aux().then(|| scratch.take(sizes)).transpose()?])
    }

    /// The passes that pool `source` along `axes`. With no `sink`, they leave accumulators.
    fn passes(
        &self,
        axes: [Axis; 3],
        mut source: Side,
        output: Side,
        sink: Option<Sink>,
        scratch: &mut Scratch,
    ) -> Result<Vec<Pass>> {
        let tuning = self.target.class.tuning();
        let chooser = Chooser {
            tuning,
            contiguous: Contiguous::of(self.job),
            wide: tuning.wide(self.job),
            acc_words: self.reduction.words(),
        };
        let mut passes = Vec::new();
        let (mut stage, mut later_axes) = chooser.next(axes, self.target.family);
        while stage.parts() != [1; 3] || later_axes.is_some() {
            let between = self.take(stage.output_sizes(), scratch)?;
            passes.push(self.pass(&stage, source, between, None)?);
            source = between;
            match (stage.remainder(), later_axes) {
                (Some(parts), _) => stage = chooser.any_window(parts),
                (None, axes) => (stage, later_axes) = chooser.first_axis(axes.expect("there is more to do")),
            }
        }
        passes.push(self.pass(&stage, source, output, sink)?);
        Ok(passes)
    }

    fn pass(&self, stage: &Stage, source: Side, output: Side, sink: Option<Sink>) -> Result<Pass> {
        let Stage { axes, traversal, shape, chunk, turn } = *stage;
        let [.., channels, batch] = source[0].expect("a pass has an input").sizes;
        let written = with_channel(stage.output_sizes().map(|size| size as u32), channels);
        let mut pass = Pass {
            family: Family::General,
            recipe: Recipe {
                traversal,
                reduction: self.reduction,
                shape,
                // One separable kernel serves with and without dilation.
                spacing: match traversal {
                    Traversal::Separable { .. } => Spacing::Dilated,
                    _ => Spacing::of(&axes),
                },
                split: stage.parts() != [1; 3],
                blocked: self.reduction.rounds()
                    && match traversal {
                        Traversal::General => chunk[0] > SHORT_SUM,
                        other => matches!(other, Traversal::Separable { .. } | Traversal::Staged { .. }),
                    },
                turn,
                reads_ahead: false,
                group_size: self.target.class.tuning().group_size,
                channels_last: channels_last(self.job),
                input: self.job.unpooled.dtype(),
                from_scratch: source[0].is_some_and(|operand| operand.slot == Slot::Scratch),
                sink,
            },
            operands: [source[0], source[1], None, output[0], output[1]],
            loads_on_fours: true,
            params: Params {
                written,
                walk: Windows::new(&axes, channels),
                parts: Divider::new(with_channel(stage.parts(), 1)),
                chunk: with_channel(chunk, 1),
                ..self.params
            },
            threads: 0,
            loads: chunk.iter().map(|&taps| u64::from(taps)).product(),
            by_words: None,
        };

        let mut cells = [0, 1, 2, 3].map(|axis| written[axis].div_ceil(shape.tile[axis]));
        let mut threads_per_cell = 1;
        match traversal {
            Traversal::General | Traversal::Gather { .. } => {}
            Traversal::Tiled { .. } => pass.family = Family::Tiled,
            Traversal::Separable { along, run, .. } => {
                let (pitch, step) = axes[along].pitch_and_step();
                let mut pitches = [1; 4];
                pitches[along] = pitch;
                cells[along] = written[along].div_ceil(pitch).div_ceil(run) * pitch;
                pass.family = Family::Separable;
                pass.params.pitch = Divider::new(pitches);
                pass.params.step = [step; 4];
            }
            Traversal::Staged { run, team, .. } => {
                cells[0] = written[0].div_ceil(team * run);
                threads_per_cell = team.into();
                pass.family = Family::Separable;
            }
            Traversal::Reduce { team, .. } => {
                let taps_per_load = shape.load_lanes / shape.store_lanes;
                let row = chunk[0] / taps_per_load;
                pass.params.step = [team % row, team / row % chunk[1], team / row / chunk[1], 0];
                threads_per_cell = team.into();
                pass.family = Family::Reduce;
                pass.loads_on_fours = taps_per_load == 1 || axes[0].starts_on_fours();
                pass.loads = pass.loads.div_ceil(team.into());
                pass.params.items = Divider::new([row, chunk[1], i32::MAX as u32, 1]);
                pass.params.item_count = row * chunk[1] * chunk[2];
            }
        }
        pass.set_grid(cells, batch);
        pass.threads *= threads_per_cell;
        Error::check_limit("the number of threads in a pass", pass.threads, MAX_COUNT)?;
        if !self.target.class.tuning().coalesces && Contiguous::of(self.job).spans_pixels() {
            pass.read_ahead();
        }
        Ok(pass)
    }
}
