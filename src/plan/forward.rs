//! The passes of a pooling: one for each stage, joined by scratch.

use super::kernel::{Divide, Sink};
use super::operand::{Contiguous, Operand, Scratch};
use super::params::{Area, Frame, Params};
use super::pass::Pass;
use super::reduction::Reduction;
use super::stage::{Context, Stage};
use super::stage_pass::{Side, StagePass};
use super::{MAX_COUNT, Target, choice, chords, sink};
use crate::descriptor::Combine;
use crate::geometry::{Axis, Block, Blocks, Pooling, most_taps, normalize};
use crate::{Error, Indices, Result, Slot};

/// A separable thread loads four elements at a time, so rows of scratch begin at multiples of four.
const SCRATCH_ROW_ALIGNMENT: u64 = 4;

/// What the last pass writes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Result,
    /// The root of a sum of squares times its tally.
    TalliedNorm,
    Accumulators,
}

/// The passes of a forward `job`, whose input is in the slot `from`.
pub fn passes(
    job: &Pooling,
    target: &Target,
    from: Slot,
    ending: Ending,
    output: Side,
    scratch: &mut Scratch,
) -> Result<Vec<Pass>> {
    let input = Operand { slot: from, ..Operand::of(job, Slot::Input).expect("pooling has an input") };
    let (axes, input) = fold_whole_axes(job, input);
    with_tallies(job, target, ending, output, scratch, &|builder, output, sink, scratch| {
        builder.windows(axes, Some(input), output, sink, scratch)
    })
}

/// The passes of a forward `job` with one window to a channel, which is too large to be bound
/// whole. Each of its `parts` leaves an accumulator, and a last pass combines those.
pub fn in_parts(
    job: &Pooling,
    target: &Target,
    parts: &[Blocks],
    scratch: &mut Scratch,
) -> Result<Vec<Pass>> {
    let output = [Slot::Output, Slot::Indices].map(|slot| Operand::of(job, slot));
    if job.op.indices.is_some() {
        let plane = job.axes.iter().map(|axis| u64::from(axis.size)).product();
        Error::check_limit("with indices, the number of elements under one window", plane, MAX_COUNT)?;
    }
    // A window with no taps has no parts, and any one element gives its empty accumulator.
    let nothing =
        [Blocks { unpooled: Block { end: job.written().end, start: [0; 5] }, pooled: job.written() }];
    let parts = if parts.is_empty() { &nothing } else { parts };
    with_tallies(job, target, Ending::Result, output, scratch, &|builder, output, sink, scratch| {
        let totals = builder.take([parts.len() as u64, 1, 1], scratch)?;
        let mut passes = Vec::new();
        for (number, &blocks) in (0..).zip(parts) {
            let part = job.part(blocks);
            let mut builder = Builder { job: &part, ..builder.clone() };
            let steps = blocks.unpooled.start.iter().zip(builder.params.position_stride).take(3);
            builder.params.position_base = steps.map(|(&at, stride)| at as u32 * stride).sum();
            builder.params.frame = Frame::of(&part).unwrap_or_default();
            builder.params.area = Area::of(&part).unwrap_or_default();
            let total = totals.map(|total| total.map(|total| total.column(number)));
            passes.extend(builder.windows(
                part.axes,
                Operand::of(&part, Slot::Input),
                total,
                None,
                scratch,
            )?);
        }
        let axes = [parts.len() as u32, 1, 1].map(|size| Axis::adaptive(size, 1));
        passes.extend(builder.passes(axes, totals, output, sink, scratch)?);
        Ok(passes)
    })
}

/// Makes the passes that take one reduction over a job's windows to an output.
type Chain<'a> = dyn Fn(&Builder<'_>, Side, Option<Sink>, &mut Scratch) -> Result<Vec<Pass>> + 'a;

/// The chain of the job's reduction, after any that count its windows' taps.
fn with_tallies(
    job: &Pooling,
    target: &Target,
    ending: Ending,
    output: Side,
    scratch: &mut Scratch,
    chain: &Chain<'_>,
) -> Result<Vec<Pass>> {
    let (mut builder, sink) = Builder::new(job, target, Reduction::of(job));
    let mut passes = Vec::new();
    let (reduction, [width, height, depth]) = (builder.context.reduction, job.axes.map(|axis| axis.outputs));
    let tallies = Vec::from_iter(reduction.tally(job).into_iter().chain(reduction.count(job)));
    if let Some(last) = (tallies.len() as u32).checked_sub(1) {
        let all = scratch.take([width.into(), height.into(), u64::from(depth) * u64::from(last + 1)])?;
        (builder.tallies, builder.params.count_layer) = (Some(all), last * depth);
        for (layer, tally) in (0..).zip(tallies) {
            let own = [Some(all.layer(layer, depth)), None];
            passes.extend(chain(&Builder::new(job, target, tally).0, own, None, scratch)?);
        }
    }
    let sink = match ending {
        Ending::Result => Some(sink),
        Ending::TalliedNorm => Some(Sink { divide: Divide::InverseTally, ..sink }),
        Ending::Accumulators => None,
    };
    passes.extend(chain(&builder, output, sink, scratch)?);
    Ok(passes)
}

/// Where one window covers whole rows that follow on from each other, makes them one long row.
fn fold_whole_axes(job: &Pooling, mut input: Operand) -> ([Axis; 3], Operand) {
    let mut axes = job.axes;
    let is_whole = |axis: &Axis| *axis == Axis::adaptive(axis.size, 1);
    // Column-major positions don't rise along a long row.
    let row_major = job.op.indices != Some(Indices::WindowColumnMajor);
    for outer in 1..3 {
        let follows_on =
            input.sizes[outer] == 1 || input.strides[outer] == u64::from(axes[0].size) * input.strides[0];
        if !(row_major && follows_on && is_whole(&axes[0]) && is_whole(&axes[outer]))
            || input.texture.is_some()
            || job.frame().is_some()
            || job.is_weighted()
            || job.stencil.is_some()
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
    job: &'a Pooling,
    target: &'a Target,
    context: Context,
    params: Params,
    tallies: Option<Operand>,
}

impl<'a> Builder<'a> {
    fn new(job: &'a Pooling, target: &'a Target, reduction: Reduction) -> (Self, Sink) {
        let (sink, params) = sink::forward(job);
        let dtype = job.unpooled.dtype();
        let [.., channels, batch] = normalize(job.unpooled.shape(), job.layout, 1);
        let context = Context {
            tuning: target.class.tuning(),
            contiguous: Contiguous::of(job),
            reduction,
            order: match (job.op.reduce.combine(), reduction) {
                (Combine::Order(order), Reduction::Extreme { .. }) => Some(order),
                _ => None,
            },
            has_stencil: job.stencil.is_some(),
            has_shares: job.area.is_some(),
            element_size: dtype.size() as u32,
            output_size: job.pooled.dtype().size() as u32,
            border: job
                .frame()
                .map_or(0, |frame| frame.widths(0, job.axes[0].size).iter().sum::<u64>() as u32),
            has_idle_border: job.has_border_along(0) && job.axes[0].is_identity(),
            lift_cost: reduction.element_costs(dtype).0,
            finish_cost: reduction.element_costs(dtype).1 + sink.extra_cost(),
            has_texels: job.has_textures() && Contiguous::of(job).channel_count() > 1,
            roomy_channel: target.max_binding_size / 16,
            width: target.width.into(),
            channels: channels as u32,
            batch: batch as u32,
        };
        (Self { job, target, context, params, tallies: None }, sink)
    }

    /// Room for whole accumulators, with no gaps.
    fn take(&self, sizes: [u64; 3], scratch: &mut Scratch) -> Result<Side> {
        self.take_rows(sizes, 4, 1, scratch)
    }

    fn take_rows(&self, sizes: [u64; 3], size: u64, alignment: u64, scratch: &mut Scratch) -> Result<Side> {
        let sizes = [sizes[0], sizes[1], sizes[2] * u64::from(self.context.reduction.layers())];
        let first = scratch.take_rows(sizes, size, alignment)?;
        Ok([
            Some(first),
            self.context.reduction.has_aux().then(|| scratch.take_rows(sizes, 4, alignment)).transpose()?,
        ])
    }

    /// The passes that pool the job's own windows, which are along `axes` and may have a footprint.
    fn windows(
        &self,
        axes: [Axis; 3],
        input: Option<Operand>,
        output: Side,
        sink: Option<Sink>,
        scratch: &mut Scratch,
    ) -> Result<Vec<Pass>> {
        let (context, mut source) = (&self.context, [input, None]);
        let Some(stencil) = self.job.stencil.as_ref().filter(|_| context.order.is_none()) else {
            return self.passes(axes, source, output, sink, scratch);
        };
        let (lengths, mut passes) = (chords::tables(context, &axes, stencil, self.target.family), Vec::new());
        let [mut x, y, z] = axes;
        if let Some(lengths) = &lengths {
            let longest = lengths[lengths.len() - 1];
            let over = chords::through_a_table(x, longest)[1];
            let sizes = [over.size.into(), y.size.into(), u64::from(z.size) * lengths.len() as u64];
            let size = context.reduction.stowed_size(self.job.unpooled.dtype(), longest.into());
            let tables = self.take_rows(sizes, size, SCRATCH_ROW_ALIGNMENT, scratch)?;
            for (layer, &length) in (0..).zip(lengths) {
                let runs =
                    [chords::through_a_table(x, length)[0], Axis::identity(y.size), Axis::identity(z.size)];
                let table = tables.map(|it| Some(it?.layer(layer, z.size * context.reduction.layers())));
                passes.extend(self.passes(runs, source, table, None, scratch)?);
            }
            (x, source) = (over, tables);
        }
        passes.push(self.pass(chords::stage(context, [x, y, z], lengths.is_some()), source, output, sink)?);
        Ok(passes)
    }

    fn pass(&self, stage: Stage, source: Side, output: Side, sink: Option<Sink>) -> Result<Pass> {
        let tallies = sink.and(self.tallies);
        StagePass { job: self.job, context: &self.context, stage, source, output, sink, tallies }
            .build(self.params)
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
        let mut passes = Vec::new();
        let (mut stage, mut later_axes) = choice::first(&self.context, axes, self.target.family);
        // Such a device can't read one level of a texture and write another in the same dispatch.
        let is_mip_level = output[0].and_then(|it| it.texture).is_some_and(|level| level.is_in_pyramid);
        if self.target.is_compatibility && is_mip_level && stage.remainder.is_none() {
            later_axes = later_axes.or(Some(axes.map(|axis| Axis::identity(axis.outputs))));
        }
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
            passes.push(self.pass(stage, source, between, None)?);
            source = between;
            match (stage.remainder, later_axes) {
                (Some(parts), _) => stage = choice::any_window(&self.context, parts),
                (None, axes) => {
                    (stage, later_axes) = choice::one_axis(&self.context, axes.expect("there is more to do"))
                }
            }
        }
        passes.push(self.pass(stage, source, output, sink)?);
        Ok(passes)
    }
}
