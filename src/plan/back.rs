//! The passes of backward and unpool: gathers, after a forward pass if one is needed.

use super::choice::overlap;
use super::forward::{self, Ending};
use super::kernel::{
    Divide, Family, Gathering, Quotient, Recipe, SHORT_SUM, Sink, Spacing, ThreadShape, Traversal, Weighing,
};
use super::operand::{Contiguous, Operand, Scratch};
use super::params::{Divider, Windows, with_channel};
use super::pass::{Lattice, Pass, grid_axes};
use super::reduction::{Reduction, Slope};
use super::{MAX_COUNT, Target, bands, sink};
use crate::descriptor::{Combine, Term};
use crate::geometry::{Axis, BATCH, CHANNEL, Pooling, Way};
use crate::{DType, Divisor, Error, Indices, Job, Padding, Pool, Result, Slot};

/// Mesa 22 silently leaves a thread's loops after 65,535 turns in all.
const MAX_TURNS: u64 = 60_000;
/// Gradients of sums go back one axis at a time when an element is in more windows than this.
const SEPARABLE_OVERLAP: f64 = 30.0;

/// The elements of a tile that is in that many windows.
const LARGE_TILE: u32 = 16;

/// One gather, from `values` in the pooled shape of `axes`.
#[derive(Clone, Copy)]
struct Gather {
    axes: [Axis; 3],
    values: Operand,
    /// Indices numbered as `indices` says, or each window's norm or its tally of taps.
    aux: Option<Operand>,
    indices: Option<Indices>,
    output: Operand,
}

pub fn passes(job: &Pooling, target: &Target, scratch: &mut Scratch) -> Result<Vec<Pass>> {
    let operand = |slot| Operand::of(job, slot).expect("the job has this slot");
    if let Some(mirror) = mirrored(job) {
        let output = [Some(operand(Slot::Output)), None];
        return forward::passes(&mirror, target, Slot::Gradient, Ending::Result, output, scratch);
    }
    let values = operand(if job.way == Way::Unpool { Slot::Input } else { Slot::Gradient });
    let aux = Operand::of(job, Slot::Indices);
    let mut gather =
        Gather { axes: job.axes, values, aux, indices: job.op.indices, output: operand(Slot::Output) };

    let mut passes = Vec::new();
    if job.reads_whole_windows_going_back() {
        let aux = Some(scratch.take(job.axes.map(|axis| axis.outputs.into()))?);
        gather.indices = job.op.reduce.selects().then(|| job.cheapest_indices());
        let (forward, ending, output) = match slope(job) {
            Slope::Even if job.op.reduce.selects() => {
                (job.forward_again(gather.indices), Ending::Result, [None, aux])
            }
            Slope::Even => (job.forward_again(gather.indices), Ending::Accumulators, [None, aux]),
            _ if job.divides_by_tally() => (job.norms(), Ending::TalliedNorm, [aux, None]),
            _ => (job.norms(), Ending::Result, [aux, None]),
        };
        passes = forward::passes(&forward, target, Slot::Input, ending, output, scratch)?;
        gather.aux = aux;
    }

    let separable = is_linear(job)
        && target.family.map_or(overlap(&job.axes) > SEPARABLE_OVERLAP, |family| family == Family::Separable);
    let mut family = if target.family == Some(Family::General) { Family::General } else { Family::Tiled };
    let pooled: Vec<_> = (0..3).filter(|&axis| !job.axes[axis].is_identity()).collect();
    if separable {
        family = Family::Separable;
        for &along in pooled.iter().skip(1) {
            let mut alone = gather.axes.map(|axis| Axis::identity(axis.outputs));
            alone[along] = gather.axes[along];
            let output = scratch.take(alone.map(|axis| axis.size.into()))?;
            passes.push(Gather { axes: alone, output, ..gather }.pass(job, target, family)?);
            gather.axes[along] = Axis::identity(alone[along].size);
            (gather.values, gather.aux) = (output, None);
        }
    }
    passes.push(gather.pass(job, target, family)?);
    Ok(passes)
}

fn slope(job: &Pooling) -> Slope {
    match job.op.reduce.combine() {
        Combine::Total(Term::Square) => Slope::Square,
        Combine::Total(Term::Power(_)) => Slope::Power,
        _ => Slope::Even,
    }
}

/// Whether every tap of a window gets the same share of its gradient.
fn is_linear(job: &Pooling) -> bool {
    matches!(job.op.reduce.combine(), Combine::Total(Term::Value))
}

/// At stride 1 and with one divisor, the gradient of a sum is the same sum over the gradient, with
/// the padding mirrored. Narrow outputs are left to the gathers, which share no words.
fn mirrored(job: &Pooling) -> Option<Pooling> {
    let (sink, params) = sink::forward(job);
    let plain = |axis: &Axis| !axis.adaptive && axis.stride == 1;
    let one_divisor = matches!(sink.divide, Divide::One | Divide::Fixed) && params.divisor < u32::MAX as f32;
    if !is_linear(job)
        || job.ignores_nan()
        || job.output.dtype() != DType::F32
        || !one_divisor
        || !job.axes.iter().all(plain)
    {
        return None;
    }
    let axes = || job.axes[..job.unpooled.shape().len() - 2].iter().rev();
    let mirror = |axis: &Axis| {
        Some([
            (axis.extent() - 1).checked_sub(axis.before)?,
            (axis.size + axis.before).checked_sub(axis.outputs)?,
        ])
    };
    let mut op = Pool::new(job.op.reduce, axes().map(|axis| axis.taps).collect::<Vec<_>>())
        .stride(1)
        .dilation(axes().map(|axis| axis.dilation).collect::<Vec<_>>())
        .padding(Padding::Explicit(axes().map(mirror).collect::<Option<Vec<_>>>()?.into()))
        .layout(job.layout);
    op.divisor = job.op.reduce.divides().then_some(Divisor::Fixed(params.divisor_low));
    Job::forward(&op, &job.pooled)
        .and_then(|mirror| mirror.with_output(&job.output))
        .ok()
        .map(Job::into_pooling)
}

impl Gather {
    fn pass(&self, job: &Pooling, target: &Target, family: Family) -> Result<Pass> {
        let overlaps = self.axes.iter().any(|axis| axis.extent() > axis.stride);
        let tuning = target.class.tuning();
        // Without vector loads, a tile spends its accumulators on pixels, which share windows, and
        // none on channels, which don't.
        let contiguous = match Contiguous::of(job) {
            Contiguous::Channels { .. } if overlaps && !tuning.coalesces && self.output.element_size == 4 => {
                Contiguous::Nothing
            }
            contiguous => contiguous,
        };
        let channels = contiguous.channels(4);
        // Neighbours along a dilated axis are taps of different windows.
        let grows = |axis: usize| family != Family::General && self.axes[axis].dilation == 1;
        let across_pixels = contiguous.spans_pixels() && grows(0);
        let mut tile = [if across_pixels { 4 } else { 1 }, 1, 1, channels];
        let most_elements =
            if overlap(&self.axes) > SEPARABLE_OVERLAP { LARGE_TILE } else { tuning.gather_elements };
        // Grow the tile along the axes whose neighbouring elements share windows.
        for axis in [0, 1, 0, 1] {
            let room = 2 * tile.iter().product::<u32>() <= most_elements;
            if grows(axis) && room && tile[axis] < 4 && self.axes[axis].taps > 1 {
                tile[axis] *= 2;
            }
        }
        let store_lanes = if across_pixels { tile[0] * channels } else { channels };
        let shape = ThreadShape { tile, load_lanes: channels, store_lanes, across_pixels, interleaved: 1 };
        let band = bands::choose(job, tuning, &self.axes, shape, self.output.sizes[CHANNEL]);
        let mut pass =
            self.shaped(job, target, family, shape, band.map_or(Gathering::Tiles, |_| Gathering::Bands))?;
        if let Some(band) = band {
            let [x, y, z, channels] = pass.params.grid.by;
            pass.params.piece = Divider::new([band.channels, band.width, y, 1]);
            pass.set_grid(
                [x.div_ceil(band.width), 1, z, channels.div_ceil(band.channels)],
                self.output.sizes[BATCH],
            );
            pass.threads *= u64::from(band.channels * band.width) * u64::from(y);
            Error::check_limit("the number of threads in a pass", pass.threads, MAX_COUNT)?;
        }
        // A word's elements are neighbours only where addresses rise.
        if self.output.element_size < 4 && job.output.is_ascending() {
            let single = ThreadShape::strip(1, 1);
            pass.by_words = Some(self.shaped(job, target, Family::General, single, Gathering::Words).into());
        }
        Ok(pass)
    }

    fn shaped(
        &self,
        job: &Pooling,
        target: &Target,
        family: Family,
        shape: ThreadShape,
        gathering: Gathering,
    ) -> Result<Pass> {
        let (is_first, is_last) = (self.values.slot != Slot::Scratch, self.output.slot != Slot::Scratch);
        let unpools = job.way == Way::Unpool;
        let per_word = if gathering == Gathering::Words { 4 / self.output.element_size } else { 1 };
        let [x, y, z] = [0, 1, 2].map(|axis| windows_over(&self.axes[axis], shape.tile[axis]));
        let gathers = 2 * per_word - 1;
        Error::check_limit(
            "going back, the number of windows that touch one element",
            x * y * z,
            MAX_TURNS / gathers,
        )?;

        let mut params = sink::whole(job, &self.axes);
        // Counted divisors are products over the axes, so each pass divides by its own factor.
        let divides_once = matches!(job.op.divisor, Some(Divisor::Fixed(_)));
        let divide = match sink::divide(job, &self.axes, &mut params) {
            // The norm that was found has the tally in it.
            Divide::Tally if slope(job) != Slope::Even => Divide::One,
            divide if !is_first && (divides_once || divide == Divide::Tally) => Divide::One,
            divide => divide,
        };
        let sink = Sink {
            output: if is_last { job.output.dtype() } else { DType::F32 },
            spacing: Spacing::of(&self.axes),
            divide,
            quotient: Quotient::LongSum,
            numbering: sink::numbering(job, self.indices, &mut params),
            converts: false,
            clamped: false,
            avoids_nodata: false,
            empty_by_tally: false,
            needs_count: false,
        };
        let sizes = self.output.sizes;
        params.written = with_channel(self.axes.map(|axis| axis.size), sizes[CHANNEL]);
        params.inverse = Windows::new(&self.axes.map(|axis| axis.inverse()), sizes[CHANNEL]);
        params.power = job.op.reduce.norm_power().map_or(1.0, |power| power.min(f32::MAX.into()) as f32);

        let ignore_nan = is_last && !unpools && job.ignores_nan();
        let mask = (ignore_nan || slope(job) != Slope::Even).then(|| Operand::of(job, Slot::Input)).flatten();
        let mut pass = Pass {
            family,
            recipe: Recipe {
                stencilled: false,
                traversal: Traversal::Gather(gathering),
                reduction: if unpools {
                    Reduction::Unpool
                } else {
                    Reduction::Gradient { slope: slope(job), ignore_nan }
                },
                shape,
                spacing: sink.spacing,
                split: false,
                clipped: false,
                repeats: false,
                margins: [0, shape.load_lanes - 1],
                blocked: !unpools && x * y * z > 2 * u64::from(SHORT_SUM),
                turn: 1,
                tapers: false,
                reads_ahead: false,
                group_size: target.class.tuning().group_size,
                channels_last: job.channels_last(),
                grid_axes: grid_axes(job, params.written),
                input: if is_first { job.pooled.dtype() } else { DType::F32 },
                from_scratch: false,
                framing: None,
                weighing: Weighing::default(),
                sink: Some(sink),
            },
            operands: [Some(self.values), self.aux, mask, Some(self.output), None, None],
            loads_at: Lattice::new(1, shape.tile[CHANNEL]),
            stores_at: Lattice::new(shape.store_lanes / shape.tile[CHANNEL], shape.tile[CHANNEL]),
            params,
            threads: 0,
            loads: gathers * x * y * z,
            by_words: None,
            table: Vec::new(),
        };
        pass.set_grid([0, 1, 2, 3].map(|axis| sizes[axis].div_ceil(shape.tile[axis])), sizes[BATCH]);
        pass.params.element_count = pass.threads as u32;
        pass.threads = pass.threads.div_ceil(per_word);
        Ok(pass)
    }
}

/// The most windows that touch `elements` neighbouring elements.
fn windows_over(axis: &Axis, elements: u32) -> u64 {
    let [elements, outputs] = [elements, axis.outputs].map(u64::from);
    let most = match axis.adaptive {
        true => (elements * u64::from(axis.shares().outputs)).div_ceil(axis.shares().size.into()) + 1,
        false => (u64::from(axis.extent()) + elements - 1).div_ceil(axis.stride.into()),
    };
    let on_the_lattice = if axis.dilation > 1 { u64::from(axis.taps) + 1 } else { most };
    most.min(outputs).min(on_the_lattice)
}
