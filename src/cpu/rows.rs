//! Pools any window a row of outputs at a time: the input's rows are folded down into one, which
//! is then pooled across.

use std::ops::Range;

use super::across::Across;
use super::engine::{Buffers, Engine};
use super::folding::Folding;
use super::loops::{Row, Source, rows_depth};
use super::reader::{Input, Reader};
use super::segment::Segment;
use super::sink::{Destination, Sink};
use super::tensors::{Coordinates, Planes};
use super::threads::{Part, Team};
use super::vectors::Aligned;
use super::windows::{Numbering, Side, Window, Windows};
use crate::geometry::Frame;
use crate::{Border, Indices, Job, Result};

/// Neighbouring rows of outputs reuse each other's work if each input row is in this many windows.
const SHARED_OVERLAP: u32 = 6;
/// The most rows of outputs that are made together.
const LONGEST_RUN: u32 = 32;

pub struct Rows {
    fold: Folding,
    reader: Reader,
    frame: Option<Frame>,
    /// A row of a constant border's elements.
    constants: Vec<u8>,
    sink: Sink,
    planes: Planes,
    windows: Windows,
    across: Across,
    segments: Vec<Segment>,
    alike: Vec<(Range<usize>, Side)>,
    /// The first few thousand windows along y. Any later ones are worked out when they are needed.
    talls: Vec<Side>,
    /// How many rows of outputs are made together, and how many of those are pooled across at a time.
    run: usize,
    stack: usize,
    /// Whether a run's windows are put together from a shared core of input rows, a suffix before
    /// it and a prefix after it (van Herk; Gil and Werman).
    has_core: bool,
    position_strides: [u32; 3],
    columns: Vec<u32>,
    team: Team<Workspace>,
}

struct Workspace {
    /// A padded row for each output row of a run.
    rows: Aligned,
    prefix: Aligned,
    across: [Aligned; 2],
    staging: Vec<u8>,
}

/// How many neighbouring rows of outputs are made from one core of input rows. It is 1 if their
/// windows overlap too little for that to pay.
fn run_length(job: &Job) -> usize {
    let y = job.axes[1];
    let overlap = y.taps_inside() / y.stride.max(1);
    let has_core = !y.adaptive && y.dilation == 1 && overlap >= SHARED_OVERLAP;
    if has_core { y.outputs.div_ceil(y.outputs.div_ceil(overlap.min(LONGEST_RUN))) as usize } else { 1 }
}

/// The most additions that any one tap goes through, which bounds a sum's rounding error.
pub fn depth(job: &Job) -> usize {
    let [_, y, z] = job.axes.map(|axis| axis.taps_inside() as usize);
    let run = run_length(job);
    let in_run =
        if run > 1 { run * (z * job.axes[1].stride as usize).div_ceil(super::loops::BATCH) } else { 0 };
    rows_depth(y.saturating_mul(z)) + in_run + Across::new(Windows::of(job), Planes::of(job).inner).depth()
}

impl Rows {
    pub fn new(job: &Job, fold: Folding, reader: Reader) -> Result<Self> {
        let (planes, windows, has_core) = (Planes::of(job), Windows::of(job), run_length(job) > 1);
        let across = Across::new(windows, planes.inner);
        let frame = job.frame();
        let segments = across.segments(fold.acc_size, frame.as_ref());
        // Only a sum's result depends on how many taps it has.
        let alike = windows.alike_along_x(if job.op.reduce.selects() { 1 } else { usize::MAX });

        let pixels =
            segments.iter().map(|segment| segment.span.max(segment.outputs.len())).max().unwrap_or(0);
        let stack = across.stack(pixels, fold.acc_size).min(job.axes[1].outputs as usize);
        let run = if has_core { run_length(job) } else { stack };
        let (elements, length) =
            (pixels * planes.inner, pixels as u64 * (planes.inner * fold.acc_size) as u64);
        let workspace = || {
            Ok(Workspace {
                rows: Aligned::new(length * run as u64)?,
                prefix: Aligned::new(if has_core { length } else { 0 })?,
                across: [Aligned::new(length * stack as u64)?, Aligned::new(length * stack as u64)?],
                staging: reader.staging(elements)?,
            })
        };
        let [_, height, depth] = job.axes.map(|axis| axis.outputs as usize);
        let units = planes.count * depth * height.div_ceil(run) * if run > 1 { 1 } else { segments.len() };
        let team = Team::new(units, job.unpooled.element_count() + job.pooled.element_count(), workspace)?;
        let position_strides = Numbering::new(job, job.op.indices.unwrap_or(Indices::Plane)).position_strides;
        let columns = reader.columns(fold.has_positions, pixels, position_strides[0])?;
        let talls = (0..height.min(4096)).map(|output| windows.side(1, output)).collect();
        let sink = Sink::new(job, reader.form);
        let constant = frame.filter(|frame| matches!(frame.border, Border::Constant(_)));
        let constants =
            constant.map_or(Ok(Vec::new()), |frame| reader.constant_row(frame.constant, elements))?;
        Ok(Self {
            fold,
            reader,
            frame,
            constants,
            sink,
            planes,
            windows,
            across,
            segments,
            alike,
            talls,
            run,
            stack,
            has_core,
            position_strides,
            columns,
            team,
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

    /// Folds the input's rows at these taps along y and z into the segment's pixels. The rest of its border
    /// is left to [`complete`](Self::complete).
    #[inline]
    fn fold_down(
        &self,
        into: &mut [u8],
        input: Input<'_>,
        (segment, at): (&Segment, Coordinates),
        [tall, deep]: [Side; 2],
        adding: bool,
    ) {
        let (fold, pixel) = (&self.fold, self.planes.inner * self.fold.acc_size);
        let Input { bytes, columns, staging } = input;
        let [_, y_stride, z_stride, ..] = self.reader.input.strides;
        let [x_step, y_step, z_step] = self.position_strides;
        let has_constants = !self.constants.is_empty();
        for (places, x) in &segment.reads {
            let corner = self.reader.input.address([*x, 0, 0, at[3], at[4]]);
            let row = move |y: usize, z: usize| {
                let (y, z) = match &self.frame {
                    Some(frame) => (frame.source(1, y)?, frame.source(2, z)?),
                    None => (y, z),
                };
                let steps = [(*x, x_step), (y, y_step), (z, z_step)];
                let position = steps
                    .into_iter()
                    .fold(0_u32, |sum, (at, step)| sum.wrapping_add((at as u32).wrapping_mul(step)));
                Some(Row { start: corner + y * y_stride + z * z_stride, position })
            };
            let into = &mut into[places.start * pixel..places.end * pixel];
            let (input, ys) = (Input { bytes, columns, staging }, self.windows.taps(1, tall));
            let rows = || self.windows.taps(2, deep).flat_map(|z| ys.clone().filter_map(move |y| row(y, z)));
            match deep.count {
                1 => {
                    self.reader.fold(fold, into, input, ys.clone().filter_map(|y| row(y, deep.first)), adding)
                }
                _ => self.reader.fold(fold, into, input, rows(), adding),
            }
            if has_constants {
                self.fold_constants(into, tall.count * deep.count - rows().count(), true);
            }
        }
    }

    fn fold_constants(&self, into: &mut [u8], rows: usize, adding: bool) {
        let source = Source { elements: &self.constants, columns: &self.columns, ahead: None };
        self.fold.fold_rows(into, &source, std::iter::repeat_n(Row::default(), rows), adding);
    }

    /// Fills in the border and the padding of a segment's row, each of whose pixels has this many taps.
    #[inline]
    fn complete(&self, row: &mut [u8], segment: &Segment, taps: usize) {
        let pixel = self.planes.inner * self.fold.acc_size;
        let (before, rest) = row.split_at_mut(segment.lead * pixel);
        let (inside, after) = rest.split_at_mut(segment.pixels.len() * pixel);
        for &[to, from] in &segment.repeats {
            inside.copy_within(from * pixel..(from + 1) * pixel, to * pixel);
        }
        for places in &segment.constants {
            let border = &mut inside[places.start * pixel..places.end * pixel];
            self.fold_constants(&mut border[..pixel], taps, false);
            (1..places.len()).for_each(|place| border.copy_within(..pixel, place * pixel));
        }
        self.fold.fill_empty(before);
        self.fold.fill_empty(after);
    }

    /// Makes one segment of each row in the run that begins at `at`.
    #[inline]
    fn pool(
        &self,
        bytes: &[u8],
        at: Coordinates,
        segment: &Segment,
        workspace: &mut Workspace,
        into: &mut Destination<'_>,
    ) {
        let Workspace { rows, prefix, across, staging } = workspace;
        let (fold, pixel, [_, first_y, z, channel, batch]) =
            (&self.fold, self.planes.inner * self.fold.acc_size, at);
        let (rows, prefix, length) = (rows.get(), prefix.get(), segment.span * pixel);
        let inside = segment.lead * pixel..(segment.lead + segment.pixels.len()) * pixel;
        let deep = self.windows.side(2, z);

        let mut fold_down = |into: &mut [u8], tall: Side, adding: bool| {
            self.fold_down(
                into,
                Input { bytes, columns: &self.columns, staging },
                (segment, at),
                [tall, deep],
                adding,
            );
        };
        let between = |first: usize, end: usize| Side { first, count: end.saturating_sub(first), counted: 0 };
        let tall = |number: usize| {
            self.talls
                .get(first_y + number)
                .copied()
                .unwrap_or_else(|| self.windows.side(1, first_y + number))
        };
        let end = |number: usize| tall(number).first + tall(number).count;

        let count = self.run.min(self.windows.axes[1].outputs as usize - first_y);
        let row = |number: usize| number * length + inside.start..number * length + inside.end;
        if self.has_core {
            // All the windows of a run contain the last input rows of its first window, which are the
            // core. The last output row folds the core alone. Each earlier output row starts from a
            // copy of the one after it, and adds the input rows that its own window has above that.
            // What a window has below the core is added in the next loop, as a growing prefix.
            fold_down(&mut rows[row(count - 1)], between(tall(count - 1).first, end(0)), false);
            for number in (0..count - 1).rev() {
                rows.copy_within(row(number + 1), row(number).start);
                fold_down(&mut rows[row(number)], between(tall(number).first, tall(number + 1).first), true);
            }
        }

        for first in (0..count).step_by(self.stack) {
            let stack = first..count.min(first + self.stack);
            for number in stack.clone() {
                if !self.has_core {
                    fold_down(&mut rows[row(number)], tall(number), false);
                } else if number > 0 {
                    let prefix = &mut prefix[..inside.len()];
                    fold_down(prefix, between(end(number - 1), end(number)), number > 1);
                    fold.combine_rows(&mut rows[row(number)], prefix, [0, 0, 1], true);
                }
                self.complete(
                    &mut rows[number * length..][..length],
                    segment,
                    tall(number).count * deep.count,
                );
            }
            self.across.pool(
                fold,
                segment,
                &mut rows[first * length..stack.end * length],
                across,
                |number, pooled| {
                    self.write(
                        pooled,
                        segment,
                        [0, first_y + first + number, z, channel, batch],
                        [tall(first + number), deep],
                        into,
                    );
                },
            );
        }
    }

    #[inline]
    fn write(
        &self,
        pooled: &[u8],
        segment: &Segment,
        mut at: Coordinates,
        [tall, deep]: [Side; 2],
        into: &mut Destination<'_>,
    ) {
        let (Range { start, end }, inner) = (segment.outputs.clone(), self.planes.inner);
        let first = self.alike.partition_point(|(outputs, _)| outputs.end <= start);
        for (outputs, wide) in self.alike[first..].iter().take_while(|(outputs, _)| outputs.start < end) {
            at[0] = outputs.start.max(start);
            let count = (outputs.end.min(end) - at[0]) * inner;
            let accs = &pooled[(at[0] - start) * inner * self.fold.acc_size..][..count * self.fold.acc_size];
            self.sink.write(&self.fold, accs, (at, count, inner), Window::new([*wide, tall, deep]), into);
        }
    }
}

impl Engine for Rows {
    fn name(&self) -> String {
        format!("{}_{}", if self.has_core { "separable" } else { "rows" }, self.fold.name)
    }

    fn run(&mut self, Buffers { input, output, indices_out, .. }: Buffers<'_>) {
        self.team.run(
            (Part::whole(output), Part::whole(indices_out)),
            |into, unit| self.sink.split(into, self.unit(unit).0),
            |units, mut into, workspace| {
                for (at, segments) in units.map(|unit| self.unit(unit)) {
                    for segment in segments {
                        self.pool(input, at, segment, workspace, &mut into);
                    }
                }
            },
        );
    }
}
