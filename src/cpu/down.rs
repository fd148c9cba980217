//! Folds the input's rows down into one row of accumulators for each row of outputs.

use std::ops::Range;

use super::folding::{Folding, Grid, Stack};
use super::loops::{RUN_BYTES, Row, Run, Source};
use super::reader::{Input, Reader};
use super::segment::Segment;
use super::tensors::Coordinates;
use super::vectors::{AHEAD, AHEAD_OF_ROWS};
use super::weights::Data;
use super::windows::{Numbering, Side, Windows};
use crate::geometry::{Frame, Pooling};
use crate::{Border, Indices, Result};

pub struct Down {
    reader: Reader,
    windows: Windows,
    frame: Option<Frame>,
    /// A row of a constant border's elements.
    constants: Vec<u8>,
    position_strides: [u32; 3],
    columns: Vec<u32>,
}

/// The part of the input that some rows of outputs are made from, and room to decode its rows.
pub struct Under<'a> {
    pub data: Data<'a>,
    pub staging: &'a mut [u8],
    pub segment: &'a Segment,
    /// The first of the outputs, and their taps along z.
    pub at: Coordinates,
    pub deep: Side,
    /// The y of the rows that have been [staged](Down::stage), if any have.
    pub staged: Option<Range<usize>>,
}

/// Room to list the rows and the windows of a [`Run`].
pub struct RunRoom(Vec<Row>, Vec<Range<usize>>);

impl RunRoom {
    /// A run adds up the rows of a window one after another, so it is only for windows with this many at most.
    pub const MOST_TAPS: usize = 100;

    pub fn new(job: &Pooling, windows: usize) -> Self {
        let [_, y, z] = job.axes.map(|axis| axis.taps_inside() as usize);
        let windows = if y.saturating_mul(z) <= Self::MOST_TAPS { windows } else { 0 };
        Self(Vec::with_capacity(2 * Self::MOST_TAPS * windows.min(1)), Vec::with_capacity(windows))
    }
}

impl Down {
    /// Its rows have at most this many pixels.
    pub fn new(job: &Pooling, fold: &Folding, reader: Reader, pixels: usize) -> Result<Self> {
        let frame = job.frame();
        let position_strides = Numbering::new(job, job.op.indices.unwrap_or(Indices::Plane)).position_strides;
        let constants = match frame {
            Some(Frame { border: Border::Constant(_), constant, .. }) => {
                reader.constant_row(constant, pixels * reader.inner)?
            }
            _ => Vec::new(),
        };
        let columns = reader.columns(fold.has_positions, pixels, position_strides[0])?;
        Ok(Self { reader, windows: Windows::of(job), frame, constants, position_strides, columns })
    }

    /// Decodes all the rows under these windows, so that none is decoded again for each window that it is in.
    pub fn stage(&self, under: &mut Under<'_>, talls: &[Side]) {
        let (dilation, pixels) = (self.windows.axes[1].dilation as usize, under.segment.pixels.clone());
        let with_taps = talls.iter().filter(|tall| tall.count > 0);
        let Some(first) = with_taps.clone().map(|tall| tall.first).min() else { return };
        let end = with_taps.map(|tall| tall.first + (tall.count - 1) * dilation + 1).fold(0, usize::max);
        let (input, row) =
            (&self.reader.input, pixels.len() * self.reader.inner * self.reader.element_size());
        let together = if input.strides[1] == pixels.len() * input.strides[0] { end - first } else { 1 };
        let starts = self
            .windows
            .taps(2, under.deep)
            .flat_map(|z| (first..end).step_by(together).map(move |y| [pixels.start, y, z]));
        for (number, start) in starts.enumerate().filter(|_| row > 0) {
            self.reader.decode(
                under.data,
                self.row(under.at, start).start,
                &mut under.staging[number * together * row..][..together * row],
            );
        }
        under.staged = Some(first..end);
    }

    /// Folds each of `talls` into the segment's pixels in a row of `into`. Those rows are `pitch` bytes apart,
    /// and the rest of their border is left to [`complete`](Self::complete).
    #[inline]
    pub fn fold(
        &self,
        fold: &Folding,
        into: &mut [u8],
        pitch: usize,
        under: &mut Under<'_>,
        talls: &[Side],
        adding: bool,
    ) {
        let pixel = self.reader.inner * fold.acc_size;
        let grid = (self.reader.undecoded || under.staged.is_some())
            .then(|| self.shifts(talls, under.deep))
            .flatten();
        for (places, x) in &under.segment.reads {
            let (into, length) = (&mut into[places.start * pixel..], places.len() * pixel);
            let Some([y, z]) = grid else {
                for (into, &tall) in into.chunks_mut(pitch).zip(talls) {
                    self.fold_row_by_row(fold, &mut into[..length], (under, *x), tall, adding);
                }
                continue;
            };
            // Where the padded tensor's first row would be, which may be before the input.
            let [_, y_stride, z_stride, ..] = self.reader.input.strides;
            let [_, y_step, z_step] = self.position_strides;
            let along_y = Row { start: y_stride, position: y_step };
            let along_z = Row { start: z_stride, position: z_step };
            let [_, y_dilation, z_dilation] = self.windows.axes.map(|axis| axis.dilation as usize);
            let mut grid = Grid {
                first: self
                    .row(under.at, [*x, 0, 0])
                    .moved(along_y, y)
                    .moved(along_z, under.deep.first.wrapping_add(z)),
                along_y,
                taps: [Row::default().moved(along_y, y_dilation), Row::default().moved(along_z, z_dilation)],
                planes: under.deep.count,
            };
            // The processor foresees one long new row for each row of outputs.
            let is_foreseen =
                self.windows.axes[1].stride == 1 && under.deep.count == 1 && length >= AHEAD / 4;
            let ahead = (!is_foreseen).then_some(AHEAD_OF_ROWS);
            let mut source = Source { elements: under.data.elements, columns: &self.columns, ahead };
            if let Some(staged) = &under.staged {
                let row = places.len() * self.reader.inner;
                (grid.first.start, grid.along_y.start) = ((staged.start * row).wrapping_neg(), row);
                (grid.taps[0].start, grid.taps[1].start) = (row * y_dilation, row * staged.len());
                (source.elements, source.ahead) = (&*under.staging, None);
            }
            fold.fold_stack(
                into,
                Stack { rows: talls.len(), length, pitch },
                &source,
                (&grid, talls),
                adding,
            );
        }
    }

    /// The same for one row of one plane.
    #[inline]
    pub fn lift(&self, fold: &Folding, into: &mut [u8], under: &mut Under<'_>, y: usize) {
        let source =
            |along: usize, at: usize| self.frame.as_ref().map_or(Some(at), |frame| frame.source(along, at));
        match (&under.segment.reads[..], source(1, y).zip(source(2, under.deep.first))) {
            ([(places, x)], Some((y, z))) if self.reader.undecoded => {
                let pixel = self.reader.inner * fold.acc_size;
                let source = Source { elements: under.data.elements, columns: &self.columns, ahead: None };
                fold.fold_batch(
                    &mut into[places.start * pixel..places.end * pixel],
                    &source,
                    &[self.row(under.at, [*x, y, z])],
                    false,
                );
            }
            _ => self.fold(fold, into, into.len().max(1), under, &[Side::one(y)], false),
        }
    }

    /// Does the same for `talls` that have a core in common, all at once. It says whether that could be done.
    pub fn fold_run(
        &self,
        fold: &Folding,
        into: &mut [u8],
        pitch: usize,
        under: &Under<'_>,
        talls: &[Side],
        RunRoom(rows, windows): &mut RunRoom,
    ) -> bool {
        let (pixel, top, bottom) = (self.reader.inner * fold.acc_size, talls[0], talls[talls.len() - 1]);
        let [(places, x)] = &under.segment.reads[..] else { return false };
        let stack = Stack { rows: talls.len(), length: places.len() * pixel, pitch };
        let has_core = bottom.first < top.first + top.count && talls.len() <= windows.capacity();
        if !(fold.runs
            && self.reader.undecoded
            && self.constants.is_empty()
            && has_core
            && stack.length >= RUN_BYTES)
        {
            return false;
        }
        let source =
            |along: usize, at: usize| self.frame.and_then(|frame| frame.source(along, at)).unwrap_or(at);
        let planes = self.windows.taps(2, under.deep);
        let row = |y, z| self.row(under.at, [*x, source(1, y), source(2, z)]);
        rows.clear();
        rows.extend(
            (top.first..bottom.first + bottom.count).flat_map(|y| planes.clone().map(move |z| row(y, z))),
        );
        let number = |y: usize| (y - top.first) * under.deep.count;
        windows.clear();
        windows.extend(talls.iter().map(|tall| number(tall.first)..number(tall.first + tall.count)));
        let source = Source { elements: under.data.elements, columns: &[], ahead: Some(2 * RUN_BYTES) };
        fold.fold_run(&mut into[places.start * pixel..], stack, &source, &Run { rows, windows });
        true
    }

    /// What takes the y and the z of these taps to where they are stored, unless some are in a border.
    #[inline]
    fn shifts(&self, talls: &[Side], deep: Side) -> Option<[usize; 2]> {
        let Some(frame) = &self.frame else { return Some([0; 2]) };
        let is_inside = |along: usize, side: &Side| {
            let taps = side.first
                ..side.first + side.count.saturating_sub(1) * self.windows.axes[along].dilation as usize + 1;
            frame.inside(along, taps.clone()) == taps
        };
        let shift = |along: usize| (frame.corner[along] - frame.origin[along]) as usize;
        (talls.iter().all(|tall| is_inside(1, tall)) && is_inside(2, &deep)).then(|| [shift(1), shift(2)])
    }

    /// The stored row of the plane of `at` that begins at this place.
    #[inline]
    fn row(&self, at: Coordinates, [x, y, z]: [usize; 3]) -> Row {
        let steps = [x, y, z].into_iter().zip(self.position_strides);
        let position = steps.fold(0_u32, |sum, (at, step)| sum.wrapping_add((at as u32).wrapping_mul(step)));
        Row { start: self.reader.input.address([x, y, z, at[3], at[4]]), position }
    }

    /// For rows that have to be decoded, or that aren't evenly spaced.
    #[inline(never)]
    fn fold_row_by_row(
        &self,
        fold: &Folding,
        into: &mut [u8],
        (under, x): (&mut Under<'_>, usize),
        tall: Side,
        adding: bool,
    ) {
        let source =
            |along: usize, at: usize| self.frame.as_ref().map_or(Some(at), |frame| frame.source(along, at));
        let (at, deep) = (under.at, under.deep);
        let rows = || {
            let planes = self.windows.taps(2, deep).filter_map(|z| source(2, z));
            planes.flat_map(move |z| {
                self.windows.taps(1, tall).filter_map(move |y| Some(self.row(at, [x, source(1, y)?, z])))
            })
        };
        let input = Input { data: under.data, columns: &self.columns, staging: under.staging };
        self.reader.fold(fold, into, input, rows(), adding);
        if !self.constants.is_empty() {
            self.fold_constants(fold, into, tall.count * deep.count - rows().count(), true);
        }
    }

    fn fold_constants(&self, fold: &Folding, into: &mut [u8], rows: usize, adding: bool) {
        let source = Source { elements: &self.constants, columns: &self.columns, ahead: None };
        fold.fold_rows(into, &source, std::iter::repeat_n(Row::default(), rows), adding);
    }

    /// Fills in the border and the padding of whole rows of a segment, which are of these taps.
    #[inline]
    pub fn complete(&self, fold: &Folding, rows: &mut [u8], under: &Under<'_>, talls: &[Side]) {
        let (segment, pixel) = (under.segment, self.reader.inner * fold.acc_size);
        let (pitch, end) = (segment.span * pixel, (segment.lead + segment.pixels.len()) * pixel);
        if self.frame.is_some() && pitch > 0 {
            for (row, tall) in rows.chunks_mut(pitch).zip(talls) {
                let inside = &mut row[segment.lead * pixel..];
                repeat(inside, pixel, &segment.repeats);
                for places in &segment.constants {
                    let border = &mut inside[places.start * pixel..places.end * pixel];
                    self.fold_constants(fold, &mut border[..pixel], tall.count * under.deep.count, false);
                    (1..places.len()).for_each(|place| border.copy_within(..pixel, place * pixel));
                }
            }
        }
        fold.fill_empty(rows, Stack { rows: talls.len(), length: segment.lead * pixel, pitch });
        fold.fill_empty(&mut rows[end..], Stack { rows: talls.len(), length: pitch - end, pitch });
    }
}

/// Copies pixels within a row. The usual sizes of pixel take one move each.
#[inline]
fn repeat(row: &mut [u8], pixel: usize, repeats: &[[usize; 2]]) {
    #[inline(always)]
    fn copy(row: &mut [u8], pixel: usize, repeats: &[[usize; 2]]) {
        repeats.iter().for_each(|&[to, from]| row.copy_within(from * pixel..(from + 1) * pixel, to * pixel));
    }
    match pixel {
        1 => copy(row, 1, repeats),
        2 => copy(row, 2, repeats),
        3 => copy(row, 3, repeats),
        4 => copy(row, 4, repeats),
        _ => copy(row, pixel, repeats),
    }
}
