//! Pools any window a few rows of outputs at a time: the input's rows are folded down into one for
//! each, and those are then pooled across.

use std::ops::Range;

use super::across::{self, Across};
use super::down::{Down, RunRoom, Under};
use super::engine::{Buffers, Engine};
use super::folding::{Folding, Stack};
use super::loops::{BATCH, rows_depth};
use super::reader::Reader;
use super::segment::Segment;
use super::sink::{AT_A_TIME, Destination, Sink};
use super::tensors::{Coordinates, Planes};
use super::threads::{Part, Team};
use super::vectors::{Aligned, LANES};
use super::weights::Data;
use super::windows::{Side, Window, Windows};
use crate::geometry::Pooling;
use crate::{Result, progress};

/// Neighbouring rows of outputs reuse each other's work if each input row is in this many windows.
const SHARED_OVERLAP: u32 = 6;
/// That takes several calls for each row, which pay only if they save folding this many vectors, or any decoding.
const SHARED_VECTORS: u64 = 64;
/// The most rows of outputs that are made from one core.
const LONGEST_RUN: u32 = 32;
/// The most bytes of decoded rows that are kept for a run.
const STAGED_BYTES: u64 = 512 << 10;
/// The most pixels with windows of their own that are written together.
const LONE_PIXELS: usize = 32;

pub struct Rows {
    fold: Folding,
    down: Down,
    across: Across,
    sink: Sink,
    planes: Planes,
    windows: Windows,
    segments: Vec<Segment>,
    /// If a result doesn't depend on how many taps it has, any number is as good as one.
    most_taps: usize,
    alike: Vec<(Range<usize>, Side)>,
    /// How many rows of outputs are made together, and how many of those are pooled across at a time.
    run: usize,
    stack: usize,
    /// Whether a run's windows are put together from a shared core of input rows, a suffix before
    /// it and a prefix after it (van Herk; Gil and Werman).
    has_core: bool,
    /// Whether the rows under a run are decoded before any is folded.
    stages: bool,
    team: Team<Workspace>,
}

struct Workspace {
    /// A padded row for each output row of a run.
    rows: Aligned,
    prefix: Aligned,
    run: RunRoom,
    across: across::Workspace,
    staging: Aligned,
    /// The windows along y of a run, and its first output.
    talls: Vec<Side>,
    listed: Option<usize>,
}

/// How many neighbouring rows of outputs are made from one core of input rows. It is 1 if their
/// windows overlap too little for that to pay.
fn run_length(job: &Pooling, undecoded: bool) -> usize {
    let [x, y, z] = job.axes;
    let overlap = y.taps_inside() / y.stride.max(1);
    let vectors = (u64::from(x.size) * Planes::of(job).inner as u64).div_ceil(LANES as u64);
    let saved = vectors.saturating_mul(u64::from(y.taps_inside()) * u64::from(z.taps_inside()));
    // One batch of rows that need no decoding is folded sooner than a core is put together.
    let is_one_batch = undecoded && y.taps_inside().saturating_mul(z.taps_inside()) as usize <= BATCH;
    let pays = overlap >= SHARED_OVERLAP && !is_one_batch && (saved >= SHARED_VECTORS || !undecoded);
    let has_core = !y.adaptive && y.dilation == 1 && pays;
    if has_core { y.outputs.div_ceil(y.outputs.div_ceil(overlap.min(LONGEST_RUN))) as usize } else { 1 }
}

/// The most additions that any one undecoded tap goes through, which bounds a sum's rounding error.
pub fn depth(job: &Pooling) -> usize {
    let [_, y, z] = job.axes.map(|axis| axis.taps_inside() as usize);
    let run = run_length(job, true);
    let in_run = if run > 1 { run * (z * job.axes[1].stride as usize).div_ceil(BATCH) } else { 0 };
    let in_registers = if run > 1 && y.saturating_mul(z) <= RunRoom::MOST_TAPS { y * z } else { 0 };
    (rows_depth(y.saturating_mul(z)) + in_run).max(in_registers) + Across::new(job).depth()
}

impl Rows {
    pub fn new(job: &Pooling, fold: Folding, reader: Reader) -> Result<Self> {
        let (planes, windows, has_core) =
            (Planes::of(job), Windows::of(job), run_length(job, reader.undecoded) > 1);
        let across = Across::new(job);
        let segments = across.segments(fold.acc_size, job.frame().as_ref());
        let most_taps = if fold.counts_taps { usize::MAX } else { 1 };

        let pixels =
            segments.iter().map(|segment| segment.span.max(segment.outputs.len())).max().unwrap_or(0);
        let stack = across.stack(pixels, fold.acc_size).min(job.axes[1].outputs as usize);
        let mut run = if has_core { run_length(job, reader.undecoded) } else { stack };
        let [_, y, z] = job.axes;
        let staged_bytes = |run: usize| {
            let rows = ((run as u64 - 1) * u64::from(y.stride + u32::from(y.adaptive))
                + u64::from(y.extent()))
            .min(y.size.into());
            (rows * u64::from(z.taps_inside()))
                .saturating_mul((pixels * planes.inner * reader.element_size()) as u64)
        };
        // Neighbouring runs both decode the rows that they share, so a run is several windows long.
        let longer =
            run.max((4 * (y.extent() / y.stride.max(1)).saturating_sub(1).min(8)).min(y.outputs) as usize);
        let can_stage = !reader.undecoded && job.frame().is_none() && y.taps >= y.stride;
        if can_stage && !has_core && staged_bytes(longer) <= STAGED_BYTES {
            run = longer;
        }
        let stages = can_stage && run > 1 && staged_bytes(run) <= STAGED_BYTES;
        let length = pixels as u64 * (planes.inner * fold.acc_size) as u64;
        let workspace = || {
            Ok(Workspace {
                rows: Aligned::new(length * run as u64)?,
                prefix: Aligned::new(if has_core { length } else { 0 })?,
                run: RunRoom::new(job, if has_core { run } else { 0 }),
                across: across.workspace(length * stack as u64, segments[0].outputs.len())?,
                staging: if stages {
                    Aligned::new(staged_bytes(run))
                } else {
                    reader.staging(pixels * planes.inner)
                }?,
                talls: Vec::with_capacity(run),
                listed: None,
            })
        };
        let [_, height, depth] = job.axes.map(|axis| axis.outputs as usize);
        let units = planes.count * depth * height.div_ceil(run) * if run > 1 { 1 } else { segments.len() };
        Ok(Self {
            team: Team::new(
                units,
                (job.unpooled.element_count() + job.pooled.element_count()).saturating_mul(fold.effort),
                workspace,
            )?,
            down: Down::new(job, &fold, reader, pixels)?,
            sink: Sink::new(job, reader.form),
            alike: windows.alike_along_x(most_taps),
            fold,
            across,
            planes,
            windows,
            segments,
            most_taps,
            run,
            stack,
            has_core,
            stages,
        })
    }

    /// Gives the first output and the segments of a unit of work. If rows are made one at a time, a
    /// unit is one segment of one row. Otherwise it is all the segments of a run of rows.
    #[inline]
    fn unit(&self, number: usize) -> (Coordinates, &[Segment]) {
        let (row, segments) = match self.segments.len() {
            count if self.run == 1 && count > 1 => (number / count, &self.segments[number % count..][..1]),
            _ => (number, &self.segments[..]),
        };
        let [_, height, depth] = self.windows.axes.map(|axis| axis.outputs as usize);
        let runs = height.div_ceil(self.run);
        let mut at = self.planes.row(row / runs / depth, row % runs * self.run, row / runs % depth);
        at[0] = segments[0].outputs.start;
        (at, segments)
    }

    /// Makes one segment of each row in the run that begins at `at`.
    #[inline]
    fn pool(
        &self,
        data: Data<'_>,
        at: Coordinates,
        segment: &Segment,
        workspace: &mut Workspace,
        into: &mut Destination<'_>,
    ) {
        let Workspace { rows, prefix, run, across, staging, talls, listed } = workspace;
        if listed.replace(at[1]) != Some(at[1]) {
            let outputs = at[1]..(at[1] + self.run).min(self.windows.axes[1].outputs as usize);
            talls.clear();
            talls.extend(outputs.map(|output| self.windows.side(1, output)));
        }
        let (fold, pixel, count) = (&self.fold, self.planes.inner * self.fold.acc_size, talls.len());
        let (rows, prefix, pitch) = (rows.get(), prefix.get(), segment.span * pixel);
        let (lead, length) = (segment.lead * pixel, segment.pixels.len() * pixel);
        let under = &mut Under {
            data,
            staging: staging.get(),
            segment,
            at,
            deep: self.windows.side(2, at[2]),
            staged: None,
        };
        if self.stages {
            self.down.stage(under, talls);
        }

        let between =
            |first: usize, end: usize| [Side { first, count: end.saturating_sub(first), counted: 0 }];
        let end = |number: usize| talls[number].first + talls[number].count;
        let row = |number: usize| number * pitch + lead..number * pitch + lead + length;
        let is_folded =
            self.has_core && self.down.fold_run(fold, &mut rows[lead..], pitch, under, talls, run);
        if self.has_core && !is_folded {
            // All the windows of a run contain the last input rows of its first window, which are the
            // core. The last output row folds the core alone. Each earlier output row starts from a
            // copy of the one after it, and adds the input rows that its own window has above that.
            // What a window has below the core is added in the next loop, as a growing prefix.
            self.down.fold(
                fold,
                &mut rows[row(count - 1)],
                pitch,
                under,
                &between(talls[count - 1].first, end(0)),
                false,
            );
            for number in (0..count - 1).rev() {
                rows.copy_within(row(number + 1), row(number).start);
                let above = between(talls[number].first, talls[number + 1].first);
                self.down.fold(fold, &mut rows[row(number)], pitch, under, &above, true);
            }
        }

        for first in (0..count).step_by(self.stack) {
            let numbers = first..count.min(first + self.stack);
            let stacked = &talls[numbers.clone()];
            if self.has_core {
                for number in numbers.clone().filter(|&number| number > 0 && !is_folded) {
                    self.down.fold(
                        fold,
                        prefix,
                        pitch,
                        under,
                        &between(end(number - 1), end(number)),
                        number > 1,
                    );
                    fold.combine_rows(&mut rows[row(number)], prefix, [0, 0, 1], true);
                }
            } else {
                self.down.fold(fold, &mut rows[row(first).start..], pitch, under, stacked, false);
            }
            let rows = &mut rows[first * pitch..numbers.end * pitch];
            self.down.complete(fold, rows, under, stacked);
            let pooled = self.across.pool(fold, segment, (rows, stacked.len()), across);
            self.write(pooled, under, (at[1] + first, stacked), into);
        }
    }

    /// Writes the rows from `y`, a block of outputs whose windows are alike at a time.
    #[inline]
    fn write(
        &self,
        (pooled, stack): (&[u8], Stack),
        under: &Under<'_>,
        (y, talls): (usize, &[Side]),
        into: &mut Destination<'_>,
    ) {
        let (Range { start, end }, inner) = (under.segment.outputs.clone(), self.planes.inner);
        let ([.., z, channel, batch], pixel) = (under.at, inner * self.fold.acc_size);
        let first = self.alike.partition_point(|(outputs, _)| outputs.end <= start);
        let mut row = 0;
        for talls in talls.chunk_by(|a, b| a.alike(self.most_taps) == b.alike(self.most_taps)) {
            let mut blocks = &self.alike[first..];
            while let Some((outputs, wide)) = blocks.first().filter(|(outputs, _)| outputs.start < end) {
                let (x, window) =
                    (outputs.start.max(start), |wide| Window::new([wide, talls[0], under.deep]));
                let mut write = |pixels: usize, windows: &[Window]| {
                    let block = Stack { rows: talls.len(), length: pixels * pixel, ..stack };
                    let accs = &pooled[row * stack.pitch + (x - start) * pixel..];
                    let outputs = ([x, y + row, z, channel, batch], pixels * inner, inner);
                    self.sink.write(&self.fold, (accs, block), outputs, windows, into);
                };
                // Near an edge each pixel may have another divisor. Those that fill no vector go together.
                let is_lone = |(outputs, wide): &&(Range<usize>, Side)| {
                    inner < LANES && outputs.len() == 1 && outputs.end <= end && wide.count > 0
                };
                let lone = blocks.iter().take(LONE_PIXELS.min(AT_A_TIME / inner)).take_while(is_lone).count();
                if lone > 1 {
                    let mut windows = [window(*wide); LONE_PIXELS];
                    windows.iter_mut().zip(&blocks[..lone]).for_each(|(own, (_, wide))| *own = window(*wide));
                    write(lone, &windows[..lone]);
                } else {
                    write(outputs.end.min(end) - x, &[window(*wide)]);
                }
                blocks = &blocks[lone.max(1)..];
            }
            row += talls.len();
        }
    }
}

impl Engine for Rows {
    fn name(&self) -> String {
        format!("{}_{}", if self.has_core { "separable" } else { "rows" }, self.fold.name)
    }

    fn run(&mut self, Buffers { input, weights, output, indices_out, .. }: Buffers<'_>) {
        self.team.run(
            (Part::whole(output), Part::whole(indices_out)),
            |into, unit| self.sink.split(into, self.unit(unit).0),
            |units, mut into, workspace| {
                for (at, segments) in units.map(|unit| self.unit(unit)) {
                    for segment in segments.iter().take_while(|_| !self.has_core || progress::goes_on()) {
                        self.pool(Data { elements: input, weights }, at, segment, workspace, &mut into);
                    }
                }
            },
        );
    }
}
