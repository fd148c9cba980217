//! The inner loops: rows folded into a row, and a line folded into one value.

use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::prelude::*;
use fearless_simd::{u8x64, u32x16};

use super::folds::{Fold, Vector};
use super::vectors::{AHEAD, Accumulator, LANES, prefetch, vectorized};

/// How many rows are folded at a time: about as many streams as a prefetcher follows.
pub const BATCH: usize = 8;
/// How many vectors are folded side by side, to hide each one's latency.
pub const WIDE: usize = 4;
/// A line is added up in blocks of this many elements.
const LINE_BLOCK: usize = 4096;

/// Where a row begins in its source, and the position of its first pixel.
#[derive(Clone, Copy, Default)]
pub struct Row {
    pub start: usize,
    pub position: u32,
}

impl Row {
    /// The row that is this many steps on. It wraps around, so that steps may be negative.
    #[inline(always)]
    pub fn moved(self, step: Self, steps: usize) -> Self {
        Self {
            start: self.start.wrapping_add(step.start.wrapping_mul(steps)),
            position: self.position.wrapping_add(step.position.wrapping_mul(steps as u32)),
        }
    }
}

/// Elements to fold. `columns` has each one's position in its row, if the fold wants positions.
#[derive(Clone, Copy)]
pub struct Source<'a, T> {
    pub elements: &'a [T],
    pub columns: &'a [u32],
    /// How many bytes ahead to prefetch, if at all.
    pub ahead: Option<usize>,
}

impl<'a, T> Source<'a, T> {
    #[inline(always)]
    pub fn plain(elements: &'a [T]) -> Self {
        Self { elements, columns: &[], ahead: None }
    }
}

/// The most additions that any one tap goes through when `rows` rows are folded. This bounds a sum's
/// rounding error.
pub fn rows_depth(rows: usize) -> usize {
    rows.min(BATCH) + rows.div_ceil(BATCH)
}

/// The most additions that any one tap goes through when a line is folded.
pub fn line_depth(length: usize) -> usize {
    length.min(LINE_BLOCK) / (WIDE * LANES) + 20 + length / LINE_BLOCK
}

/// Rows of accumulators, each `length` long and `pitch` after the one before, whose taps are a `step` further on.
#[derive(Clone, Copy)]
pub struct Repeat {
    pub count: usize,
    pub length: usize,
    pub pitch: usize,
    pub step: Row,
}

impl Repeat {
    pub fn once(length: usize) -> Self {
        Self { count: 1, length, pitch: 0, step: Row::default() }
    }
}

/// Folds up to a [`BATCH`] of `rows` into each row of `into`. If `adding`, they are combined with what it holds, and
/// otherwise they replace that.
#[inline(never)]
pub fn fold_batch<F: Fold>(
    fold: F,
    (into, repeat): (&mut [F::Acc], Repeat),
    source: &Source<'_, F::In>,
    first_rows: &[Row],
    adding: bool,
) {
    let mut batch = [Row::default(); BATCH];
    let rows = &mut batch[..first_rows.len()];
    let moved = |rows: &mut [Row], number: usize| {
        rows.iter_mut().zip(first_rows).for_each(|(row, first)| *row = first.moved(repeat.step, number));
    };
    if F::VECTORS && repeat.length >= LANES {
        return vectorized!(simd => for number in 0..repeat.count {
            moved(rows, number);
            fold_vectors(simd, fold, &mut into[number * repeat.pitch..][..repeat.length], *source, rows, adding);
        });
    }
    for number in 0..repeat.count {
        moved(rows, number);
        for (at, acc) in into[number * repeat.pitch..][..repeat.length].iter_mut().enumerate() {
            let column = if F::POSITIONS { source.columns[at] } else { 0 };
            let lifted = rows
                .iter()
                .map(|row| fold.lift(source.elements[row.start + at], row.position.wrapping_add(column)));
            let folded = lifted.fold(fold.empty(), |a, b| fold.combine(a, b));
            *acc = if adding { fold.combine(*acc, folded) } else { folded };
        }
    }
}

/// The maximum of rows of bytes, 128 at a time. It says how many it has made.
#[inline(always)]
fn fold_bytes<S: Simd, T: bytemuck::Pod>(
    simd: S,
    flips: u8,
    into: &mut [u8],
    source: Source<'_, T>,
    rows: &[Row],
    adding: bool,
) -> usize {
    let chunks = into.as_chunks_mut::<64>().0.as_chunks_mut::<2>().0;
    for (number, into) in chunks.iter_mut().enumerate() {
        let mut highest = [u8x64::splat(simd, 0); 2];
        if adding {
            highest = [u8x64::load_array_ref(simd, &into[0]), u8x64::load_array_ref(simd, &into[1])];
        }
        for row in rows {
            let chunk = &source.elements[row.start + 128 * number..][..128];
            if let Some(ahead) = source.ahead.filter(|_| std::ptr::eq(row, &rows[rows.len() - 1])) {
                prefetch(simd, chunk, ahead);
            }
            let (low, high) = cast_slice::<_, u8>(chunk).split_at(64);
            highest = [
                highest[0].max(u8x64::from_slice(simd, low) ^ flips),
                highest[1].max(u8x64::from_slice(simd, high) ^ flips),
            ];
        }
        *into = [highest[0].to_array(), highest[1].to_array()];
    }
    128 * chunks.len()
}

#[inline(always)]
fn fold_vectors<S: Simd, F: Fold>(
    simd: S,
    fold: F,
    into: &mut [F::Acc],
    source: Source<'_, F::In>,
    rows: &[Row],
    adding: bool,
) {
    // If the length isn't a whole number of vectors, the last vector overlaps the one before it. It is
    // computed first and stored last, so that the overlap doesn't have the rows added to it twice.
    let last = into.len() - LANES;
    let overlapping = if last.is_multiple_of(LANES) {
        None
    } else {
        let [mut vector] = fold_taps::<S, F, 1>(simd, fold, source, rows, last);
        if adding {
            vector = fold.combine_all(F::Acc::load(simd, chunk(into, last)), vector);
        }
        Some(vector)
    };
    let at = match fold.flips() {
        Some(flips) => fold_bytes(simd, flips, cast_slice_mut(into), source, rows, adding),
        // WebAssembly's registers are so short that one vector of wide accumulators is several chains already.
        None if const { cfg!(target_family = "wasm") && size_of::<F::Acc>() >= 4 } => 0,
        None => fold_chunks::<S, F, WIDE>(simd, fold, into, source, rows, adding, 0),
    };
    fold_chunks::<S, F, 1>(simd, fold, into, source, rows, adding, at);
    if let Some(vector) = overlapping {
        into[last..].copy_from_slice(&F::Acc::store(vector));
    }
}

/// Folds `V` vectors at a time from `at`, and says where that ends.
#[inline(always)]
fn fold_chunks<S: Simd, F: Fold, const V: usize>(
    simd: S,
    fold: F,
    into: &mut [F::Acc],
    source: Source<'_, F::In>,
    rows: &[Row],
    adding: bool,
    mut at: usize,
) -> usize {
    for into in into[at..].as_chunks_mut::<LANES>().0.as_chunks_mut::<V>().0 {
        let vectors = fold_taps::<S, F, V>(simd, fold, source, rows, at);
        for (into, vector) in into.iter_mut().zip(vectors) {
            *into = F::Acc::store(if adding {
                fold.combine_all(F::Acc::load(simd, into), vector)
            } else {
                vector
            });
        }
        at += V * LANES;
    }
    at
}

/// Folds the `V` vectors from `at` of each of `rows`, of which there is at least one.
#[inline(always)]
pub fn fold_taps<S: Simd, F: Fold, const V: usize>(
    simd: S,
    fold: F,
    source: Source<'_, F::In>,
    rows: &[Row],
    at: usize,
) -> [Vector<S, F>; V] {
    let mut vectors = lift_taps::<S, F, V>(simd, fold, source, rows[0], at);
    for &row in &rows[1..] {
        let lifted = lift_taps::<S, F, V>(simd, fold, source, row, at);
        for number in 0..V {
            vectors[number] = fold.combine_all(vectors[number], lifted[number]);
        }
    }
    vectors
}

#[inline(always)]
pub fn lift_taps<S: Simd, F: Fold, const V: usize>(
    simd: S,
    fold: F,
    source: Source<'_, F::In>,
    row: Row,
    at: usize,
) -> [Vector<S, F>; V] {
    let elements = &source.elements[row.start + at..row.start + at + V * LANES];
    if let Some(ahead) = source.ahead {
        prefetch(simd, elements, ahead);
    }
    let mut vectors = [F::Acc::load(simd, &[fold.empty(); LANES]); V];
    for (number, vector) in vectors.iter_mut().enumerate() {
        let columns = if F::POSITIONS { chunk(source.columns, at + number * LANES) } else { &[0; LANES] };
        *vector = fold
            .lift_all(chunk(elements, number * LANES), u32x16::load_array_ref(simd, columns) + row.position);
    }
    vectors
}

#[inline(always)]
pub fn chunk<T>(elements: &[T], start: usize) -> &[T; LANES] {
    elements[start..start + LANES].try_into().expect("it has that length")
}

/// Folds a line whose first element is at `position`.
#[inline(always)]
pub fn fold_line<S: Simd, F: Fold>(simd: S, fold: F, line: &[F::In], position: u32) -> F::Acc {
    if line.len() <= LINE_BLOCK {
        return fold_block::<S, F, true>(simd, fold, line, position);
    }
    let mut total = fold.empty();
    for (number, block) in line.chunks(LINE_BLOCK).enumerate() {
        total = fold.combine(
            total,
            fold_block::<S, F, false>(simd, fold, block, position.wrapping_add((number * LINE_BLOCK) as u32)),
        );
    }
    total
}

/// A `SHORT` line is prefetched here, because it ends before the processor's own prefetcher starts.
#[inline(always)]
fn fold_block<S: Simd, F: Fold, const SHORT: bool>(
    simd: S,
    fold: F,
    block: &[F::In],
    position: u32,
) -> F::Acc {
    let (vectors, rest) = if F::VECTORS { block.as_chunks::<LANES>() } else { (&[][..], block) };
    let mut total = fold.empty();
    if F::VECTORS && !vectors.is_empty() {
        let mut positions = u32x16::from_fn(simd, |lane| lane as u32) + position;
        let mut acc = F::Acc::load(simd, &[fold.empty(); LANES]);
        let (groups, singles) = vectors.as_chunks::<WIDE>();
        if !groups.is_empty() {
            let mut accs = [acc; WIDE];
            for group in groups {
                if SHORT {
                    prefetch(simd, group, AHEAD);
                }
                for (acc, elements) in accs.iter_mut().zip(group) {
                    *acc = fold.combine_all(*acc, fold.lift_all(elements, positions));
                    positions += LANES as u32;
                }
            }
            acc = fold.combine_all(fold.combine_all(accs[0], accs[1]), fold.combine_all(accs[2], accs[3]));
        }
        for elements in singles {
            prefetch(simd, elements, AHEAD);
            acc = fold.combine_all(acc, fold.lift_all(elements, positions));
            positions += LANES as u32;
        }
        total = fold.combine_lanes::<S>(acc);
    }
    for (offset, &element) in (block.len() - rest.len()..).zip(rest) {
        total = fold.combine(total, fold.lift(element, position.wrapping_add(offset as u32)));
    }
    total
}
