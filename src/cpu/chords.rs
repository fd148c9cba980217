//! Pools windows that have a footprint. Each row of the input is pooled once into a few tables, which stay in a ring
//! while any window needs them. A row of outputs is then the combination of the stencil's lookups, as whole rows.

use std::collections::BTreeSet;
use std::ops::Range;

use super::across::thin_out;
use super::down::{Down, Under};
use super::engine::{Buffers, Engine};
use super::folding::{Folding, Stack};
use super::loops::{BATCH, Row, rows_depth};
use super::reader::Reader;
use super::segment::Segment;
use super::sink::{Destination, Sink};
use super::tensors::{Coordinates, Planes};
use super::threads::{Part, Team};
use super::vectors::Aligned;
use super::weights::Data;
use super::windows::{Side, Window};
use crate::Result;
use crate::geometry::{Axis, Chord, Pooling, Stencil};

/// A segment's row takes about this many bytes, so that the ring stays in a near cache.
const SEGMENT_BYTES: usize = 4096;
/// A table is made from at most this many runs of the one before it.
const WIDEST_STEP: u32 = 7;
/// If a maximum's chords have no more lengths than this, each has a table, and a chord is one lookup.
const MOST_LENGTHS: usize = 8;

pub struct Chords {
    fold: Folding,
    down: Down,
    sink: Sink,
    planes: Planes,
    axes: [Axis; 3],
    stencil: Stencil,
    /// The length of each table's runs, from 1 upwards.
    lengths: Vec<u32>,
    /// For each row of the window that has taps: its y and z, and where each of its lookups is among a row's tables.
    lookups: Vec<([u32; 2], Vec<usize>)>,
    segments: Vec<Segment>,
    /// The bytes from one table to the next, and the rows of a plane that the ring holds.
    pitch: usize,
    ring_rows: usize,
    /// Whether a result depends on how many of the taps are inside the input.
    counts_taps: bool,
    divides: bool,
    /// How many lookups are combined in one go. A sum takes few, so that no tap goes through many additions.
    batch: usize,
    team: Team<Workspace>,
}

struct Workspace {
    ring: Aligned,
    /// The y of the row at each place in the ring.
    held: Vec<Option<usize>>,
    /// The lane of the ring at which each lookup of a row of outputs begins.
    found: Vec<Row>,
    /// A row of outputs at a stride of 1, and the same thinned out.
    rows: [Aligned; 2],
    staging: Aligned,
    /// Runs of outputs that have as many taps, and the taps along y and z that they were counted for.
    alike: Vec<(Range<usize>, usize)>,
    counted: Option<[Range<u32>; 2]>,
}

/// The most additions that any one tap goes through, which bounds a sum's rounding error.
pub fn depth(stencil: &Stencil) -> usize {
    rows_depth(stencil.lookups(false).len()) + 2 * stencil.taps[0].ilog2() as usize + 1
}

/// The runs that cover the chords, and the length of each table's. A table is made from the one before it.
fn tables(stencil: &Stencil, may_overlap: bool) -> (Vec<Chord>, Vec<u32>) {
    let distinct = |runs: &[Chord]| BTreeSet::from_iter(runs.iter().map(|run| run.length));
    let is_few = may_overlap && distinct(&stencil.chords).len() <= MOST_LENGTHS;
    let (runs, mut lengths) =
        (if is_few { stencil.chords.to_vec() } else { stencil.lookups(may_overlap) }, vec![1]);
    for length in distinct(&runs) {
        while let Some(&last) = lengths.last().filter(|&&last| last < length) {
            lengths.push(if length <= WIDEST_STEP * last { length } else { 4 * last });
        }
    }
    (runs, lengths)
}

impl Chords {
    pub fn new(job: &Pooling, stencil: &Stencil, fold: Folding, reader: Reader) -> Result<Self> {
        let (planes, axes @ [x, y, z]) = (Planes::of(job), job.axes);
        let (runs, lengths) = tables(stencil, job.op.reduce.selects());
        let pixel = planes.inner * fold.acc_size;
        let most = (SEGMENT_BYTES / pixel).max(2 * x.extent() as usize) / x.stride as usize;
        let segments = Segment::cut(&x, most, true, job.frame().as_ref());
        let pixels = segments.iter().map(|segment| segment.span).max().unwrap_or(0);
        // With an odd number of cache lines to a table, the tables don't all fall in the same few sets of a cache.
        let unit = 64 * (fold.acc_size >> fold.acc_size.trailing_zeros());
        let pitch = ((pixels * pixel).div_ceil(unit) | 1) * unit;
        let place = |run: &Chord| {
            let table = lengths.partition_point(|&length| length < run.length);
            fold.lanes(table * pitch + (run.at[0] * x.dilation) as usize * pixel)
        };
        let lookups = |row: &[Chord]| ([row[0].at[1], row[0].at[2]], row.iter().map(place).collect());
        let ring_rows = y.extent().min(y.size) as usize;
        let places = ring_rows * z.taps as usize;
        let workspace = || {
            Ok(Workspace {
                ring: Aligned::new((places * lengths.len()) as u64 * pitch as u64)?,
                held: vec![None; places],
                found: Vec::with_capacity(runs.len()),
                rows: [Aligned::new(pitch as u64)?, Aligned::new(pitch as u64)?],
                staging: reader.staging(pixels * planes.inner)?,
                alike: Vec::with_capacity(segments[0].outputs.len()),
                counted: None,
            })
        };
        let units = planes.count
            * z.outputs as usize
            * if y.outputs > 1 { y.outputs as usize } else { segments.len() };
        let work = job.pooled.element_count().saturating_mul(runs.len().div_ceil(4) as u64 * fold.effort);
        let divides = job.op.reduce.divides();
        Ok(Self {
            team: Team::new(units, work.saturating_add(job.unpooled.element_count()), workspace)?,
            down: Down::new(job, &fold, reader, pixels)?,
            sink: Sink::new(job, reader.form),
            counts_taps: job.clips_stencil() && (divides || fold.counts_taps || job.hides_empty_windows()),
            lookups: runs.chunk_by(|a, b| a.at[1..] == b.at[1..]).map(lookups).collect(),
            stencil: stencil.clone(),
            fold,
            planes,
            axes,
            lengths,
            segments,
            pitch,
            ring_rows,
            divides,
            batch: if job.op.reduce.selects() { usize::MAX } else { BATCH },
        })
    }

    /// The first output and the segments of a unit of work: a row, or a segment of a plane's only row.
    fn unit(&self, number: usize) -> (Coordinates, &[Segment]) {
        let [_, height, depth] = self.axes.map(|axis| axis.outputs as usize);
        let (row, segments) = match self.segments.len() {
            count if height == 1 => (number / count, &self.segments[number % count..][..1]),
            _ => (number, &self.segments[..]),
        };
        let mut at = self.planes.row(row / height / depth, row % height, row / height % depth);
        at[0] = segments[0].outputs.start;
        (at, segments)
    }

    /// Makes the `tables` of the input's row at `y`.
    fn tabulate(&self, under: &mut Under<'_>, y: usize, tables: &mut [u8]) {
        let (fold, pixel, tall) = (&self.fold, self.planes.inner * self.fold.acc_size, [Side::one(y)]);
        let (lead, mut length) = (under.segment.lead * pixel, under.segment.span * pixel);
        self.down.lift(fold, &mut tables[lead..length], under, y);
        self.down.complete(fold, &mut tables[..length], under, &tall);
        for (number, pair) in self.lengths.windows(2).enumerate() {
            let (shorter, longer) = tables[number * self.pitch..].split_at_mut(self.pitch);
            let (step, last) = (self.axes[0].dilation as usize * pixel, pair[1] - pair[0]);
            let row = |run: usize| Row {
                start: fold.lanes((run as u32 * pair[0]).min(last) as usize * step),
                position: 0,
            };
            let rows: [_; WIDEST_STEP as usize] = std::array::from_fn(row);
            length -= last as usize * step;
            fold.combine_at(
                &mut longer[..length],
                shorter,
                &rows[..pair[1].div_ceil(pair[0]) as usize],
                false,
            );
        }
    }

    /// Makes one segment of the row of outputs from `at`.
    fn pool(
        &self,
        data: Data<'_>,
        at: Coordinates,
        segment: &Segment,
        workspace: &mut Workspace,
        into: &mut Destination<'_>,
    ) {
        let Workspace { ring, held, found, rows: [pooled, thinned], staging, alike, counted } = workspace;
        let (x, ring, pixel) = (self.axes[0], ring.get(), self.planes.inner * self.fold.acc_size);
        let windows = [1, 2].map(|along| self.axes[along].window(at[along] as u32));
        let inside = [0, 1].map(|side| {
            windows[side].taps_before(0)..windows[side].taps_before(self.axes[side + 1].size.into())
        });
        let position =
            |side: usize, tap: u32| (windows[side].start + i64::from(tap * windows[side].dilation)) as usize;
        let mut under = Under { data, staging: staging.get(), segment, at, deep: Side::one(0), staged: None };
        let (first_place, size) =
            (position(0, inside[0].start) % self.ring_rows, self.lengths.len() * self.pitch);
        let lanes = self.fold.lanes(size);
        found.clear();
        for &([y, z], ref lookups) in &self.lookups {
            if !(inside[0].contains(&y) && inside[1].contains(&z)) {
                continue;
            }
            let turn = first_place + ((y - inside[0].start) * windows[0].dilation) as usize;
            let place = z as usize * self.ring_rows + turn.checked_sub(self.ring_rows).unwrap_or(turn);
            if held[place].replace(position(0, y)) != Some(position(0, y)) {
                under.deep = Side::one(position(1, z));
                self.tabulate(&mut under, position(0, y), &mut ring[place * size..][..size]);
            }
            found.extend(lookups.iter().map(|lookup| Row { start: place * lanes + lookup, position: 0 }));
        }
        let (count, stride) = (segment.outputs.len(), x.stride as usize);
        let mut row = &mut pooled.get()[..((count - 1) * stride + 1) * pixel];
        for (number, rows) in found.chunks(self.batch).enumerate() {
            self.fold.combine_at(row, ring, rows, number > 0);
        }
        if found.is_empty() {
            self.fold.fill_empty(row, Stack::one(row.len()));
        }
        if stride > 1 {
            let kept = &mut thinned.get()[..count * pixel];
            thin_out(row, pixel, stride, kept);
            row = kept;
        }
        if counted.is_none() || (self.counts_taps && counted.as_ref() != Some(&inside)) {
            self.count(segment, counted.insert(inside), alike);
        }
        for (outputs, count) in alike.iter().cloned() {
            let counted = if self.divides { count as u32 } else { 1 };
            let window = Window::new([Side { first: 0, count, counted }, Side::one(0), Side::one(0)]);
            let accs = &row[(outputs.start - segment.outputs.start) * pixel..][..outputs.len() * pixel];
            let (inner, [_, y, z, channel, batch]) = (self.planes.inner, at);
            let outputs = ([outputs.start, y, z, channel, batch], outputs.len() * inner, inner);
            self.sink.write(&self.fold, (accs, Stack::one(accs.len())), outputs, &[window], into);
        }
    }

    /// Groups a segment's outputs by how many of their taps are inside the input, given those along y and z that are.
    fn count(&self, segment: &Segment, [ys, zs]: &[Range<u32>; 2], alike: &mut Vec<(Range<usize>, usize)>) {
        alike.clear();
        if !self.counts_taps {
            return alike.push((segment.outputs.clone(), self.stencil.count as usize));
        }
        let mut last = (None, 0);
        for output in segment.outputs.clone() {
            let window = self.axes[0].window(output as u32);
            let [first, end] = [0, self.axes[0].size.into()].map(|edge| window.taps_before(edge));
            if last.0 != Some([first, end]) {
                let chords =
                    self.stencil.chords.iter().filter(|it| ys.contains(&it.at[1]) && zs.contains(&it.at[2]));
                let taps = chords
                    .map(|it| (it.at[0] + it.length).min(end).saturating_sub(it.at[0].max(first)) as usize);
                last = (Some([first, end]), taps.sum());
            }
            match alike.last_mut() {
                Some((outputs, count)) if *count == last.1 => outputs.end += 1,
                _ => alike.push((output..output + 1, last.1)),
            }
        }
    }
}

impl Engine for Chords {
    fn name(&self) -> String {
        format!("chords_{}", self.fold.name)
    }

    fn run(&mut self, Buffers { input, weights, output, .. }: Buffers<'_>) {
        let (data, height) = (Data { elements: input, weights }, self.axes[1].outputs as usize);
        self.team.run(
            (Part::whole(output), Part::whole(None)),
            |into, unit| self.sink.split(into, self.unit(unit).0),
            |mut units, mut into, workspace| {
                // Each segment goes down as many rows of a plane as there are, and so keeps its ring.
                while !units.is_empty() {
                    let ([x, top, z, channel, batch], segments) = self.unit(units.start);
                    let rows = top..height.min(top + units.len());
                    for segment in segments {
                        workspace.held.fill(None);
                        workspace.counted = None;
                        rows.clone().for_each(|y| {
                            self.pool(data, [x, y, z, channel, batch], segment, workspace, &mut into)
                        });
                    }
                    units.start += rows.len();
                }
            },
        );
    }
}
