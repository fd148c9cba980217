//! Pools a row of accumulators along x.

use fearless_simd::prelude::*;

use super::folding::{Folding, Line, Stack};
use super::ladder::Ladder;
use super::loops::{line_depth, rows_depth};
use super::segment::Segment;
use super::tensors::Planes;
use super::vectors::{Aligned, vectorized};
use super::windows::Windows;
use crate::Result;
use crate::descriptor::Combine;
use crate::geometry::{Frame, Pooling};

/// A segment's row takes about this many bytes, so that it stays in the nearest cache.
const SEGMENT_BYTES: usize = 12 << 10;

#[derive(Clone, Copy)]
pub struct Across {
    windows: Windows,
    inner: usize,
    /// Whether the padded row is pooled whole at stride 1, as vectors along it, and then thinned
    /// out. Otherwise each window is folded alone, as vectors along the channels.
    whole_row: bool,
    ladder: Ladder,
}

impl Across {
    pub fn new(job: &Pooling) -> Self {
        let (windows, inner, x) = (Windows::of(job), Planes::of(job).inner, job.axes[0]);
        let modest_padding = u64::from(x.extent()) <= 4 * u64::from(x.size) + 64;
        let is_worthwhile = x.stride == 1 || (inner < 8 && x.stride <= 4) || x.taps / 8 > x.stride;
        let whole_row = !x.adaptive && modest_padding && is_worthwhile;
        let may_overlap = matches!(job.op.reduce.combine(), Combine::Extreme { .. });
        Self {
            windows,
            inner,
            whole_row,
            ladder: Ladder::new(if whole_row { x.taps } else { 1 }, may_overlap),
        }
    }

    /// The most additions that any one tap goes through, which bounds a sum's rounding error.
    pub fn depth(&self) -> usize {
        let taps = self.windows.axes[0].taps_inside() as usize;
        match self.whole_row {
            true => self.ladder.depth(),
            false => rows_depth(taps).max(line_depth(taps)),
        }
    }

    pub fn segments(&self, accumulator_size: usize, frame: Option<&Frame>) -> Vec<Segment> {
        let x = self.windows.axes[0];
        let (stride, extent) = (x.stride.max(1) as usize, x.extent() as usize);
        // Neighbouring segments read their overlap twice, so they are a few times wider than it.
        let most = (SEGMENT_BYTES / accumulator_size / self.inner)
            .max(extent.saturating_sub(stride).saturating_mul(6))
            / stride;
        Segment::cut(&x, most, self.whole_row, frame)
    }

    /// How many rows of a segment to pool at a time. Short ones are stacked, to share the overhead.
    pub fn stack(&self, span: usize, accumulator_size: usize) -> usize {
        (SEGMENT_BYTES / 2 / accumulator_size / (span * self.inner)).max(1)
    }

    /// Pools a [`stack`](Self::stack) of `count` rows, and gives the rows of outputs. The rows' padding must hold
    /// the fold's empty value. They may be overwritten.
    #[inline]
    pub fn pool<'a>(
        &self,
        fold: &Folding,
        segment: &Segment,
        (rows, count): (&'a mut [u8], usize),
        workspace: &'a mut Workspace,
    ) -> (&'a [u8], Stack) {
        let (x, pixel) = (self.windows.axes[0], self.inner * fold.acc_size);
        let (pitch, length) = (segment.span * pixel, segment.outputs.len() * pixel);
        let stack = |pitch| Stack { rows: count, length, pitch };
        if !self.whole_row {
            self.list_windows(segment, workspace);
            let result = &mut workspace.result.get()[..count * length];
            for (number, result) in result.chunks_mut(length).enumerate() {
                self.each_window(fold, &rows[number * pitch..], &workspace.lines, result);
            }
            return (result, stack(length));
        }
        // The windows that run on from one row into the next are made too, and never used.
        let result = self.ladder.climb(
            fold,
            rows,
            x.dilation as usize * pixel,
            [workspace.result.get(), workspace.spare.get()],
        );
        if x.stride == 1 || segment.outputs.len() == 1 {
            return (result, stack(pitch));
        }
        // A row is a whole number of strides long, so the stack is thinned out as one.
        let (stride, kept) = (x.stride as usize, (count - 1) * (pitch / x.stride as usize) + length);
        thin_out(&result[..(kept - pixel) * stride + pixel], pixel, stride, &mut rows[..kept]);
        (rows, stack(pitch / stride))
    }

    fn list_windows(&self, segment: &Segment, Workspace { lines, listed, .. }: &mut Workspace) {
        if listed.replace(segment.outputs.start) == Some(segment.outputs.start) {
            return;
        }
        lines.clear();
        lines.extend(segment.outputs.clone().map(|output| self.windows.side(0, output)).map(|side| Line {
            start: if side.count == 0 { 0 } else { side.first - segment.pixels.start },
            length: side.count,
        }));
    }

    fn each_window(&self, fold: &Folding, row: &[u8], lines: &[Line], result: &mut [u8]) {
        let (pixel, dilation) = (self.inner * fold.acc_size, self.windows.axes[0].dilation as usize);
        if self.inner == 1 && dilation == 1 {
            return fold.combine_lines(result, row, lines);
        }
        for (accs, line) in result.chunks_mut(pixel).zip(lines) {
            fold.combine_rows(accs, row, [line.start * pixel, dilation * pixel, line.length], false);
        }
    }

    /// Room for stacks of this many bytes, whose rows have at most this many outputs.
    pub fn workspace(&self, bytes: u64, outputs: usize) -> Result<Workspace> {
        let lines = Vec::with_capacity(if self.whole_row { 0 } else { outputs });
        Ok(Workspace { result: Aligned::new(bytes)?, spare: Aligned::new(bytes)?, lines, listed: None })
    }
}

pub struct Workspace {
    result: Aligned,
    spare: Aligned,
    /// Where each window of a segment is in its row, and that segment's first output.
    lines: Vec<Line>,
    listed: Option<usize>,
}

/// Copies every other pixel, where a pixel is one lane of `V`. `from` ends on one that is kept, one short
/// of a whole pair, so that pixel is copied by itself.
#[inline(always)]
fn keep_evens<S: Simd, V: SimdBase<S, ByteVector = B>, B: SimdBase<S, Element = u8, ByteVector = B>>(
    simd: S,
    from: &[u8],
    into: &mut [u8],
) {
    let (width, last) = (B::LEN, into.len() - B::LEN / V::LEN);
    for number in 0..last.div_ceil(width) {
        let at = (number * width).min(last - width);
        let (low, high) = from[2 * at..][..2 * width].split_at(width);
        let evens =
            V::from_bytes(B::from_slice(simd, low)).unzip_low(V::from_bytes(B::from_slice(simd, high)));
        evens.to_bytes().store_slice(&mut into[at..at + width]);
    }
    into[last..].copy_from_slice(&from[2 * last..][..B::LEN / V::LEN]);
}

/// Keeps every `stride`th pixel, of this many bytes. `from` ends on one that is kept.
pub fn thin_out(from: &[u8], pixel: usize, stride: usize, into: &mut [u8]) {
    use fearless_simd::{u8x16, u8x32, u8x64, u16x16, u32x16, u64x8};

    // Each copy is one move, of the next power of two. The next copy overwrites what was too much.
    #[inline(always)]
    fn copy(from: &[u8], [pixel, moved]: [usize; 2], stride: usize, into: &mut [u8]) {
        let whole = (into.len() / pixel).saturating_sub(moved.div_ceil(pixel));
        for (number, strided) in from.chunks_exact(pixel * stride).take(whole).enumerate() {
            into[number * pixel..][..moved].copy_from_slice(&strided[..moved]);
        }
        for (kept, strided) in into.chunks_exact_mut(pixel).zip(from.chunks(pixel * stride)).skip(whole) {
            kept.copy_from_slice(&strided[..pixel]);
        }
    }
    match (pixel, stride == 2 && into.len() > 16 * pixel) {
        (1, true) => vectorized!(simd => keep_evens::<_, u8x16<_>, u8x16<_>>(simd, from, into)),
        (2, true) => vectorized!(simd => keep_evens::<_, u16x16<_>, u8x32<_>>(simd, from, into)),
        (4, true) => vectorized!(simd => keep_evens::<_, u32x16<_>, u8x64<_>>(simd, from, into)),
        (8, true) => vectorized!(simd => keep_evens::<_, u64x8<_>, u8x64<_>>(simd, from, into)),
        _ if stride == 1 => into.copy_from_slice(from),
        (1, _) => copy(from, [1, 1], stride, into),
        (2, _) => copy(from, [2, 2], stride, into),
        (..=4, _) => copy(from, [pixel, 4], stride, into),
        (..=8, _) => copy(from, [pixel, 8], stride, into),
        (..=16, _) => copy(from, [pixel, 16], stride, into),
        (..=32, _) => copy(from, [pixel, 32], stride, into),
        _ => copy(from, [pixel, pixel], stride, into),
    }
}
