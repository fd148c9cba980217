//! Pools whole planes that lie in one piece. Each is cut into parts of a fixed size, so that
//! threads can share a large one and still give the same bits.

use super::engine::{Buffers, Engine};
use super::folding::{Folding, Stack};
use super::loops::{BATCH, Row, line_depth, rows_depth};
use super::reader::{Input, Reader};
use super::sink::{Destination, Sink};
use super::tensors::{Planes, Strided};
use super::threads::{Part, Team};
use super::vectors::Aligned;
use super::weights::Data;
use super::windows::{Window, Windows};
use crate::geometry::{Axis, CHANNEL, Pooling};
use crate::{Indices, Result, Slot};

/// About how many elements there are in a part.
const PART: usize = 1 << 17;
/// Pixels with few channels are folded side by side, in rows of about this many elements.
const ROW: usize = 768;
/// Smaller planes are as fast a row at a time.
const LEAST_PIXELS: usize = 16;

/// How a plane is cut up, in pixels.
#[derive(Clone, Copy)]
pub struct Cut {
    pixels: usize,
    part: usize,
    row: usize,
    inner: usize,
}

impl Cut {
    /// `None` unless the window is the whole plane, and its rows follow on from each other.
    pub fn of(job: &Pooling) -> Option<Self> {
        let (input, inner) = (Strided::of(job, Slot::Input), Planes::of(job).inner);
        let mut pixels = 1;
        for (along, axis) in job.axes.iter().enumerate() {
            let follows_on = axis.size == 1 || input.strides[along] == pixels * input.strides[0];
            if !follows_on || *axis != Axis::adaptive(axis.size, 1) {
                return None;
            }
            pixels = pixels.checked_mul(axis.size as usize)?;
        }
        // Column-major positions don't rise along a plane.
        let suits = pixels >= LEAST_PIXELS
            && job.op.indices != Some(Indices::WindowColumnMajor)
            && job.frame().is_none();
        let row = if inner > 1 && pixels >= 8 * ROW / inner { (ROW / inner).max(1) } else { 1 };
        let part = pixels.div_ceil(pixels.div_ceil((PART / inner).max(64))).next_multiple_of(row);
        suits.then_some(Self { pixels, part, row, inner })
    }

    fn parts(self) -> usize {
        self.pixels.div_ceil(self.part)
    }

    /// Whether a part is all of an item.
    fn is_by_items(self) -> bool {
        self.inner > 1 && self.parts() == 1
    }

    /// The most additions that any one tap goes through, which bounds a sum's rounding error.
    pub fn depth(self) -> usize {
        let in_part = if self.inner == 1 {
            line_depth(self.part)
        } else {
            rows_depth(self.part / self.row) + rows_depth(self.row)
        };
        in_part + rows_depth(self.parts())
    }
}

pub struct Global {
    fold: Folding,
    reader: Reader,
    sink: Sink,
    planes: Planes,
    cut: Cut,
    window: Window,
    planes_follow_on: bool,
    columns: Vec<u32>,
    /// The result of each part, ordered by plane, then by part, then by channel.
    partials: Aligned,
    team: Team<Workspace>,
}

struct Workspace {
    row: Aligned,
    staging: Aligned,
    /// One pixel of accumulators.
    total: Aligned,
}

impl Global {
    pub fn new(job: &Pooling, cut: Cut, fold: Folding, reader: Reader) -> Result<Self> {
        let (planes, windows) = (Planes::of(job), Windows::of(job));
        let (units, row) = (planes.count * cut.parts(), cut.row * cut.inner);
        let pixel = (cut.inner * fold.acc_size) as u64;
        let workspace = || {
            Ok(Workspace {
                row: Aligned::new((row * fold.acc_size) as u64)?,
                staging: reader.staging(if cut.inner == 1 { cut.part } else { row })?,
                total: Aligned::new(pixel)?,
            })
        };
        let team = Team::new(units, job.unpooled.element_count().saturating_mul(fold.effort), workspace)?;
        Ok(Self {
            reader,
            sink: Sink::new(job, reader.form),
            planes,
            cut,
            planes_follow_on: reader.input.strides[0] == 1
                && reader.input.strides[CHANNEL..] == [cut.pixels, cut.pixels * reader.input.sizes[CHANNEL]],
            window: Window::new([0, 1, 2].map(|along| windows.side(along, 0))),
            columns: reader.columns(fold.has_positions, cut.row, 1)?,
            partials: Aligned::new(if cut.is_by_items() { 0 } else { units as u64 * pixel })?,
            fold,
            team,
        })
    }

    /// Each unit's address in the input, its first pixel and its number of pixels, from `first` on.
    /// It counts instead of dividing, because a plane may be just a few vectors long.
    #[inline(always)]
    fn parts_from(&self, first: usize) -> impl Iterator<Item = (usize, usize, usize)> {
        let (Cut { pixels, part, .. }, input) = (self.cut, &self.reader.input);
        let (mut plane, mut pixel) = (first / self.cut.parts(), first % self.cut.parts() * part);
        let (mut start, mut left_in_item) = (0, 0);
        std::iter::repeat_with(
            #[inline(always)]
            move || {
                if left_in_item == 0 {
                    (start, left_in_item) =
                        (input.address(self.planes.row(plane, 0, 0)), self.planes.left_in_item(plane));
                }
                let unit = (start + pixel * input.strides[0], pixel, part.min(pixels - pixel));
                pixel += part;
                if pixel >= pixels {
                    (plane, pixel, start, left_in_item) =
                        (plane + 1, 0, start + input.strides[CHANNEL], left_in_item - 1);
                }
                unit
            },
        )
    }

    fn fold_lines(&self, data: Data<'_>, first: usize, partials: &mut [u8], staging: &mut [u8]) {
        let (fold, Cut { pixels, part, .. }) = (&self.fold, self.cut);
        let mut parts = self.parts_from(first).peekable();
        if part == pixels && self.planes_follow_on {
            let start = parts.peek().map_or(0, |(start, ..)| *start);
            if self.reader.undecoded {
                return fold.fold_lines(partials, &data.elements[start * fold.element_size..], pixels, 0);
            }
            let together = staging.len() / (pixels * fold.element_size);
            for (number, partials) in partials.chunks_mut(together * fold.acc_size).enumerate() {
                let lines = &mut staging[..partials.len() / fold.acc_size * pixels * fold.element_size];
                self.reader.decode(data, start + number * together * pixels, lines);
                fold.fold_lines(partials, lines, pixels, 0);
            }
            return;
        }
        for (partial, (start, pixel, count)) in partials.chunks_mut(fold.acc_size).zip(parts) {
            let line = if self.reader.undecoded {
                &data.elements[start * fold.element_size..]
            } else {
                self.reader.decode(data, start, &mut staging[..count * fold.element_size]);
                &*staging
            };
            fold.fold_lines(partial, line, count, pixel as u32);
        }
    }

    /// Folds one of the [parts](Self::parts_from) of a plane with several channels into one pixel.
    fn fold_pixels(
        &self,
        data: Data<'_>,
        (start, pixel, count): (usize, usize, usize),
        into: &mut [u8],
        row: &mut Aligned,
        staging: &mut Aligned,
    ) {
        let (width, pixel_size, staging) = (self.cut.row, into.len(), staging.get());
        // Each batch takes one row from each of several far-apart stretches of the part. The next
        // batch takes the rows after those, so that the prefetcher sees a few steady streams.
        let batches = count / width / BATCH;
        let spread = |n: usize| if n < batches * BATCH { n % BATCH * batches + n / BATCH } else { n };
        let nth = |n: usize| Row {
            start: start + n * width * self.reader.input.strides[0],
            position: (pixel + n * width) as u32,
        };
        let mut fold = |into: &mut [u8], rows: std::ops::Range<usize>, adding| {
            let input = Input { data, columns: &self.columns, staging };
            self.reader.fold(&self.fold, into, input, rows.map(spread).map(nth), adding);
        };
        if width == 1 {
            return fold(into, 0..count, false);
        }
        let row = &mut row.get()[..width * pixel_size];
        fold(row, 0..count / width, false);
        if !count.is_multiple_of(width) {
            fold(&mut row[..count % width * pixel_size], count / width..count / width + 1, true);
        }
        self.fold.combine_rows(into, row, [0, pixel_size, width], false);
    }

    /// Writes the results for every channel of an item.
    fn write(&self, batch: usize, accs: &[u8], into: &mut Destination<'_>) {
        let channels = self.sink.values.sizes[CHANNEL];
        let outputs = ([0, 0, 0, 0, batch], channels, channels);
        self.sink.write(&self.fold, (accs, Stack::one(accs.len())), outputs, &[self.window], into);
    }

    /// Where a unit is a whole item, the thread that folds it writes it too, while it is in that thread's cache.
    fn pool_items(&self, input: Data<'_>, into: Destination<'_>) {
        self.team.run(
            into,
            |into, batch| self.sink.split(into, [0, 0, 0, 0, batch]),
            |batches, mut into, Workspace { row, staging, total }| {
                let total = &mut total.get()[..self.cut.inner * self.fold.acc_size];
                for (batch, part) in batches.clone().zip(self.parts_from(batches.start)) {
                    self.fold_pixels(input, part, total, row, staging);
                    self.write(batch, total, &mut into);
                }
            },
        );
    }
}

impl Engine for Global {
    fn name(&self) -> String {
        format!("global_{}", self.fold.name)
    }

    fn run(&mut self, Buffers { input, weights, output, indices_out, .. }: Buffers<'_>) {
        let input = Data { elements: input, weights };
        let mut into = (Part::whole(output), Part::whole(indices_out));
        if self.cut.is_by_items() {
            return self.pool_items(input, into);
        }
        let (pixel, parts) = (self.cut.inner * self.fold.acc_size, self.cut.parts());
        let mut kept = std::mem::take(&mut self.partials);
        let partials = &mut kept.get()[..self.planes.count * parts * pixel];
        self.team.run(
            Part::whole(Some(&mut *partials)),
            |partials, unit| partials.split(unit * pixel),
            |units, mut partials, Workspace { row, staging, .. }| {
                let partials = partials.from(units.start * pixel).expect("there are always partials");
                if self.cut.inner == 1 {
                    return self.fold_lines(input, units.start, partials, staging.get());
                }
                for (partial, part) in partials.chunks_mut(pixel).zip(self.parts_from(units.start)) {
                    self.fold_pixels(input, part, partial, row, staging);
                }
            },
        );

        // Combine each plane's parts, and pack the totals at the front, as if planes had one part each.
        if parts > 1 {
            let mut workspace = self.team.workspace();
            let total = &mut workspace.total.get()[..pixel];
            for plane in 0..self.planes.count {
                self.fold.combine_rows(total, partials, [plane * parts * pixel, pixel, parts], false);
                partials[plane * pixel..][..pixel].copy_from_slice(total);
            }
        }
        let item = self.sink.values.sizes[CHANNEL] * self.fold.acc_size;
        for (batch, accs) in partials[..self.planes.count * pixel].chunks(item).enumerate() {
            self.write(batch, accs, &mut into);
        }
        self.partials = kept;
    }
}
