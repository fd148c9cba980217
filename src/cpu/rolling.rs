//! Variances along lines, at a cost that doesn't depend on the window (van Herk; Gil and Werman).
//!
//! A line is cut into blocks of one window's taps, so each window is the end of one block and the start of the next.
//! All the ends of a block share a pivot, and so do all its starts. That makes each of them a plain running sum.

use bytemuck::{cast_slice, cast_slice_mut};

use super::down::{Down, Under};
use super::engine::{Buffers, Engine};
use super::folding::{Folding, Stack};
use super::folds::{LongSum, Pivoted, Skipped};
use super::reader::{Form, Reader};
use super::segment::Segment;
use super::sink::{Destination, Sink};
use super::tensors::{Coordinates, Planes};
use super::threads::{Part, Team};
use super::vectors::{Aligned, Long, vectorized};
use super::weights::Data;
use super::windows::{Side, Window};
use crate::geometry::{Axis, Pooling};
use crate::spread::Spread;
use crate::{DType, Result};

/// Shorter windows are sooner folded a tap at a time.
const LEAST_TAPS: u32 = 8;
/// About how many outputs a segment has.
const SEGMENT: usize = 2048;
/// At least this many results are written at a time.
const WRITTEN: usize = 256;

pub struct Rolling {
    /// It copies a line's elements as they are.
    copy: Folding,
    fold: Folding,
    down: Down,
    sink: Sink,
    skipped: Skipped,
    planes: Planes,
    axes: [Axis; 3],
    segments: Vec<Segment>,
    team: Team<[Aligned; 3]>,
}

pub fn suits(job: &Pooling) -> bool {
    let [x, y, z] = job.axes;
    (x.stride, x.dilation, x.adaptive) == (1, 1, false)
        && (LEAST_TAPS..=x.size).contains(&x.taps)
        && y.is_identity()
        && z.is_identity()
        && Planes::of(job).inner == 1
        && !job.has_weights()
        && job.stencil.is_none()
}

impl Rolling {
    pub fn new(job: &Pooling) -> Result<Self> {
        let (planes, [x, y, z], form) = (Planes::of(job), job.axes, Form::Real(DType::F64));
        let (copy, reader, taps) = (Folding::new(LongSum), Reader::new(job, form), x.taps as usize);
        let segments = Segment::cut(&x, SEGMENT.max(4 * taps), true, job.frame().as_ref());
        let pixels = segments.iter().map(|segment| segment.span).max().unwrap_or(0);
        let workspace = || {
            let spreads = Aligned::new((WRITTEN + taps) as u64 * size_of::<Spread>() as u64)?;
            Ok([Aligned::new(pixels as u64 * size_of::<Long>() as u64)?, spreads, reader.staging(pixels)?])
        };
        let units = planes.count * y.outputs as usize * z.outputs as usize * segments.len();
        Ok(Self {
            team: Team::new(units, job.pooled.element_count().saturating_mul(8), workspace)?,
            down: Down::new(job, &copy, reader, pixels)?,
            fold: Folding::new(Pivoted::<Long>::new(job)),
            sink: Sink::new(job, form),
            skipped: Skipped::of(job),
            axes: job.axes,
            copy,
            planes,
            segments,
        })
    }

    fn unit(&self, number: usize) -> (Coordinates, &Segment) {
        let (row, segment) = (number / self.segments.len(), &self.segments[number % self.segments.len()]);
        let [_, height, depth] = self.axes.map(|axis| axis.outputs as usize);
        let mut at = self.planes.row(row / height / depth, row % height, row / height % depth);
        at[0] = segment.outputs.start;
        (at, segment)
    }

    fn pool(&self, data: Data<'_>, unit: usize, rooms: &mut [Aligned; 3], into: &mut Destination<'_>) {
        let ((mut at, segment), [line, spreads, staging]) =
            (self.unit(unit), rooms.each_mut().map(Aligned::get));
        let (line, tall) = (&mut line[..segment.span * size_of::<Long>()], [Side::one(at[1])]);
        let mut under = Under { data, staging, segment, at, deep: Side::one(at[2]), staged: None };
        let (lead, length) = (segment.lead * size_of::<Long>(), line.len());
        self.down.fold(&self.copy, &mut line[lead..], length, &mut under, &tall, false);
        self.down.complete(&self.copy, line, &under, &tall);

        let (values, inside) =
            (cast_slice::<_, f64>(line), segment.lead..segment.lead + segment.pixels.len());
        let (taps, count, skipped) = (self.axes[0].taps as usize, segment.outputs.len(), self.skipped);
        let (spreads, mut made) = (cast_slice_mut::<_, Spread>(spreads), 0);
        for first in (0..count).step_by(taps) {
            let windows = &mut spreads[made..][..taps.min(count - first)];
            let under = &values[first..][..taps + windows.len() - 1];
            let is_inside = inside.start <= first && first + under.len() <= inside.end;
            vectorized!(_ => match is_inside && !under.iter().fold(false, |any, &value| any | skipped.has(value)) {
                true => all_count(under, taps, windows),
                false => some_count(under, taps, windows, |at| inside.contains(&(first + at)) && !skipped.has(under[at])),
            });
            made += windows.len();
            if made >= WRITTEN || first + taps >= count {
                let accs: &[u8] = cast_slice(&spreads[..made]);
                let window = Window::new([Side::one(0); 3]);
                self.sink.write(&self.fold, (accs, Stack::one(accs.len())), (at, made, 1), &[window], into);
                at[0] += std::mem::take(&mut made);
            }
        }
    }
}

/// The `windows` that begin in the first block of `values`. All of them have its last element.
#[inline(always)]
fn all_count(values: &[f64], taps: usize, windows: &mut [Spread]) {
    let (block, after) = values.split_at(taps);
    let pivot = block[taps - 1];
    let step = |[sum, squares]: [f64; 2], value: f64| {
        [sum + (value - pivot), squares + (value - pivot) * (value - pivot)]
    };
    let mut end = block[windows.len()..].iter().fold([0.0; 2], |sums, &value| step(sums, value));
    for (window, &value) in windows.iter_mut().zip(block).rev() {
        end = step(end, value);
        *window = Spread { pivot, sum: end[0], squares: end[1], count: taps as f64 };
    }
    let mut start = [0.0; 2];
    for (window, &value) in windows[1..].iter_mut().zip(after) {
        start = step(start, value);
        (window.sum, window.squares) = (window.sum + start[0], window.squares + start[1]);
    }
}

/// The same where only some of the values count.
#[inline(always)]
fn some_count(values: &[f64], taps: usize, windows: &mut [Spread], counts: impl Fn(usize) -> bool) {
    let from =
        |pivot: Option<usize>| Spread { pivot: pivot.map_or(0.0, |at| values[at]), ..Spread::default() };
    let step = |Spread { pivot, sum, squares, count }, at: usize| {
        let (distance, one) = if counts(at) { (values[at] - pivot, 1.0) } else { (0.0, 0.0) };
        Spread { pivot, sum: sum + distance, squares: squares + distance * distance, count: count + one }
    };
    // A pivot is no part of a window that hasn't reached it.
    let known = |spread: Spread| if spread.count > 0.0 { spread } else { Spread::default() };
    let mut end = (windows.len()..taps).fold(from((0..taps).rfind(|&at| counts(at))), step);
    for (at, window) in windows.iter_mut().enumerate().rev() {
        end = step(end, at);
        *window = known(end);
    }
    let mut start = from((taps..values.len()).find(|&at| counts(at)));
    for (at, window) in (taps..).zip(&mut windows[1..]) {
        start = step(start, at);
        *window = window.join(known(start));
    }
}

impl Engine for Rolling {
    fn name(&self) -> String {
        format!("rolling_{}", self.fold.name)
    }

    fn run(&mut self, Buffers { input, weights, output, .. }: Buffers<'_>) {
        self.team.run(
            (Part::whole(output), Part::whole(None)),
            |into, unit| self.sink.split(into, self.unit(unit).0),
            |units, mut into, rooms| {
                units.for_each(|unit| self.pool(Data { elements: input, weights }, unit, rooms, &mut into))
            },
        );
    }
}
