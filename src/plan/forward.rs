//! The passes of a pooling: one for each stage, joined by scratch.

use super::kernel::Sink;
use super::operand::{Contiguous, Operand, Scratch};
use super::params::Params;
use super::pass::Pass;
use super::reduction::{Reduction, most_taps};
use super::stage::{Context, Stage};
use super::stage_pass::{Side, StagePass};
use super::{MAX_COUNT, Target, choice, sink};
use crate::geometry::{Axis, Block, Blocks};
use crate::{Error, Indices, Job, Result, Slot};

/// A separable thread loads four elements at a time, so rows of scratch begin at multiples of four.
const SCRATCH_ROW_ALIGNMENT: u64 = 4;

/// What the last pass writes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Result,
    Accumulators,
}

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
        builder.params.position_base = steps.map(|(&at, stride)| at as u32 * stride).sum();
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
    context: Context,
    params: Params,
}

impl<'a> Builder<'a> {
    fn new(job: &'a Job, target: &'a Target) -> (Self, Sink) {
        let ((sink, params), reduction) = (sink::forward(job), Reduction::of(job));
        let dtype = job.unpooled.dtype();
        let context = Context {
            tuning: target.class.tuning(),
            contiguous: Contiguous::of(job),
            reduction,
            element_size: dtype.size() as u32,
            lift_cost: reduction.element_costs(dtype).0,
            finish_cost: reduction.element_costs(dtype).1 + sink.extra_cost(),
            has_texels: job.textures.input.is_some() && Contiguous::of(job).channel_count() > 1,
            roomy_channel: target.max_binding_size / 16,
        };
        (Self { job, target, context, params }, sink)
    }

    /// Room for whole accumulators, with no gaps.
    fn take(&self, sizes: [u64; 3], scratch: &mut Scratch) -> Result<Side> {
        self.take_rows(sizes, 4, 1, scratch)
    }

    fn take_rows(&self, sizes: [u64; 3], size: u64, alignment: u64, scratch: &mut Scratch) -> Result<Side> {
        let first = scratch.take_rows(sizes, size, alignment)?;
        Ok([
            Some(first),
            self.context.reduction.has_aux().then(|| scratch.take_rows(sizes, 4, alignment)).transpose()?,
        ])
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
        let pass = |stage: Stage, source, output, sink| {
            StagePass { job: self.job, context: &self.context, stage, source, output, sink }
                .build(self.params)
        };
        let mut passes = Vec::new();
        let (mut stage, mut later_axes) = choice::first(&self.context, axes, self.target.family);
        // The most elements in one accumulator so far. Those of an earlier pass may have had any number.
        let mut taps = if source[0].is_some_and(|it| it.slot == Slot::Scratch) { u32::MAX.into() } else { 1 };
        while stage.remainder.is_some() || later_axes.is_some() {
            taps = (taps * most_taps(&stage.axes)).min(u32::MAX.into());
            let between = if stage.remainder.is_none() && stage.shape.store_lanes > 1 {
                let size = self.context.reduction.stowed_size(self.job.unpooled.dtype(), taps);
                self.take_rows(stage.output_sizes(), size, SCRATCH_ROW_ALIGNMENT, scratch)?
            } else {
                self.take(stage.output_sizes(), scratch)?
            };
            passes.push(pass(stage, source, between, None)?);
            source = between;
            match (stage.remainder, later_axes) {
                (Some(parts), _) => stage = choice::any_window(&self.context, parts),
                (None, axes) => {
                    (stage, later_axes) = choice::one_axis(&self.context, axes.expect("there is more to do"))
                }
            }
        }
        passes.push(pass(stage, source, output, sink)?);
        Ok(passes)
    }
}
