//! Pools a row of accumulators along x.

use std::ops::Range;

use fearless_simd::Simd;

use super::folds::{Again, Fold};
use super::loops::{BATCH, Source, chunk, fold_line, fold_rows, line_depth, rows_depth, spaced};
use super::vectors::{Accumulator, Aligned, LANES, vectorized};
use super::windows::Windows;

/// A segment's row takes about this many bytes, so that it stays in the nearest cache.
const SEGMENT_BYTES: usize = 12 << 10;

/// A stretch of outputs along x, and the pixels that it reads.
pub struct Segment {
    pub outputs: Range<usize>,
    /// The pixels that it reads inside the input.
    pub pixels: Range<usize>,
    /// How many pixels of padding come before those.
    pub lead: usize,
    /// The length of the segment's row in pixels, with the padding on both sides.
    pub span: usize,
}

#[derive(Clone, Copy)]
pub struct Across {
    windows: Windows,
    inner: usize,
    /// Whether the padded row is pooled whole at stride 1, as vectors along it, and then thinned
    /// out. Otherwise each window is folded alone, as vectors along the channels.
    whole_row: bool,
}

impl Across {
    pub fn new(windows: Windows, inner: usize) -> Self {
        let x = windows.axes[0];
        let modest_padding = u64::from(x.extent()) <= 4 * u64::from(x.size) + 64;
        let is_worthwhile = x.stride == 1 || (inner < 8 && x.stride <= 4) || x.taps / 8 > x.stride;
        Self { windows, inner, whole_row: !x.adaptive && modest_padding && is_worthwhile }
    }

    /// The most additions that any one tap goes through, which bounds a sum's rounding error.
    pub fn depth(&self) -> usize {
        let taps = self.windows.axes[0].taps_inside() as usize;
        match self.whole_row {
            true => BATCH + 1 + 5 * self.windows.axes[0].taps.ilog2().div_ceil(2) as usize,
            false => rows_depth(taps).max(line_depth(taps)),
        }
    }

    pub fn segments(&self, accumulator_size: usize) -> Vec<Segment> {
        let x = self.windows.axes[0];
        let (stride, extent, count) = (x.stride.max(1) as usize, x.extent() as usize, x.outputs as usize);
        // Neighbouring segments read their overlap twice, so they are a few times wider than it.
        let most = (SEGMENT_BYTES / accumulator_size / self.inner)
            .max(extent.saturating_sub(stride).saturating_mul(6))
            / stride;
        let length = count.div_ceil(count.div_ceil(most.max(1)));
        let segment = |first: usize| {
            let outputs = first..count.min(first + length);
            let last = x.window(outputs.end as u32 - 1);
            let (start, end) = (
                x.window(first as u32).start,
                last.start + i64::from(last.taps - 1) * i64::from(last.dilation) + 1,
            );
            let [from, to] = [start, end].map(|at| at.clamp(0, x.size.into()) as usize);
            let (lead, span) = match self.whole_row {
                true => ((-start).clamp(0, end - start) as usize, (end - start) as usize),
                false => (0, to - from),
            };
            Segment { outputs, pixels: from..to, lead, span }
        };
        (0..count).step_by(length).map(segment).collect()
    }

    /// How many rows of a segment to pool at a time. Short ones are stacked, to share the overhead.
    pub fn stack(&self, span: usize, accumulator_size: usize) -> usize {
        if self.whole_row { (SEGMENT_BYTES / 2 / accumulator_size / (span * self.inner)).max(1) } else { 1 }
    }

    /// Pools a [`stack`](Self::stack) of rows, and calls `write` with each row's number and outputs.
    /// The rows' padding must hold the fold's empty value. The rows may be overwritten.
    #[inline]
    pub fn pool<F: Fold>(
        &self,
        fold: F,
        segment: &Segment,
        rows: &mut [F::Acc],
        [result, spare]: &mut [Aligned<F::Acc>; 2],
        mut write: impl FnMut(usize, &[F::Acc]),
    ) {
        let (x, inner) = (self.windows.axes[0], self.inner);
        let (result, spare) = (result.get(), spare.get());
        let (length, outputs) = (segment.span * inner, segment.outputs.len() * inner);
        if !self.whole_row {
            self.each_window(Again(fold), segment, rows, &mut result[..outputs]);
            return write(0, &result[..outputs]);
        }
        // The windows that run on from one row into the next are made too, and never used.
        let overhang = (x.extent() as usize - 1) * inner;
        let result = &mut result[..rows.len() - overhang];
        slide(Again(fold), rows, x.taps as usize, x.dilation as usize * inner, result, spare);
        let thins = x.stride > 1 && segment.outputs.len() > 1;
        if thins {
            for (thin, dense) in rows.chunks_mut(length).zip(result.chunks(length)) {
                thin_out(&dense[..length - overhang], inner, x.stride as usize, &mut thin[..outputs]);
            }
        }
        for (number, row) in if thins { rows } else { result }.chunks(length).enumerate() {
            write(number, &row[..outputs]);
        }
    }

    fn each_window<F: Fold>(&self, fold: F, segment: &Segment, row: &[F::In], result: &mut [F::Acc]) {
        let (inner, dilation) = (self.inner, self.windows.axes[0].dilation as usize);
        let taps = segment.outputs.clone().map(|output| self.windows.side(0, output));
        let taps = taps
            .map(|side| (if side.count == 0 { 0 } else { side.first - segment.pixels.start }, side.count));
        if inner == 1 && dilation == 1 {
            return vectorized!(simd => {
                // Windows that are wider than the input repeat.
                let mut last = ((0, 0), fold.empty());
                for (acc, (first, count)) in result.iter_mut().zip(taps) {
                    if last.0 != (first, count) {
                        last = ((first, count), fold_line(simd, fold, &row[first..first + count], 0));
                    }
                    *acc = last.1;
                }
            });
        }
        for (pixel, (first, count)) in result.chunks_mut(inner).zip(taps) {
            fold_rows(
                fold,
                pixel,
                &Source::plain(row),
                spaced(first * inner, dilation * inner, count),
                false,
            );
        }
    }
}

/// Folds the window that begins at each element of `row`. It has `taps` taps, `step` elements apart.
///
/// A long window is put together from windows of 1, 4, 16 and more taps, taking as many of each as
/// that digit of `taps` says in base 4. So the cost grows with the logarithm of `taps`.
#[inline]
fn slide<'a, F: Fold<In = <F as Fold>::Acc>>(
    fold: F,
    mut row: &'a mut [F::Acc],
    mut taps: usize,
    mut step: usize,
    result: &mut [F::Acc],
    mut spare: &'a mut [F::Acc],
) {
    let mut covered = 0;
    while taps > BATCH {
        if !taps.is_multiple_of(4) {
            fold_rows(fold, result, &Source::plain(row), spaced(covered, step, taps % 4), covered > 0);
            covered += taps % 4 * step;
        }
        let fours = &mut spare[..row.len() - 3 * step];
        fold_rows(fold, fours, &Source::plain(row), spaced(0, step, 4), false);
        (row, spare, taps, step) = (fours, row, taps / 4, step * 4);
    }
    fold_rows(fold, result, &Source::plain(row), spaced(covered, step, taps), covered > 0);
}

/// Copies every other element. `from` ends on an element that is kept, one short of a whole pair, so
/// that element is copied by itself.
#[inline(always)]
fn keep_evens<S: Simd, T: Accumulator>(simd: S, from: &[T], into: &mut [T]) {
    let last = into.len() - 1;
    for number in 0..last.div_ceil(LANES) {
        let at = (number * LANES).min(last - LANES);
        let (low, high) = (T::load(simd, chunk(from, 2 * at)), T::load(simd, chunk(from, 2 * at + LANES)));
        into[at..at + LANES].copy_from_slice(&T::store(T::evens::<S>(low, high)));
    }
    into[last] = from[2 * last];
}

/// Keeps every `stride`th pixel.
fn thin_out<T: Accumulator>(from: &[T], inner: usize, stride: usize, into: &mut [T]) {
    // With constant sizes the copies become shuffles. The last pixel has no whole stride after it.
    #[inline(always)]
    fn copy<T: Copy>(from: &[T], inner: usize, stride: usize, into: &mut [T]) {
        let (most, last) = into.split_at_mut(into.len() - inner);
        for (pixel, strided) in most.chunks_exact_mut(inner).zip(from.chunks_exact(inner * stride)) {
            pixel.copy_from_slice(&strided[..inner]);
        }
        last.copy_from_slice(&from[from.len() - inner..]);
    }
    if (inner, stride) == (1, 2) && into.len() > LANES {
        return vectorized!(simd => keep_evens(simd, from, into));
    }
    vectorized!(_ => match (inner, stride) {

        (1, _) => copy(from, 1, stride, into),
        (3, _) => copy(from, 3, stride, into),
        (4, _) => copy(from, 4, stride, into),
        _ => copy(from, inner, stride, into),
    });
}
