//! The inner loops: rows folded into a row, and a line folded into one value.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::u32x16;

use super::folds::{Fold, Vector};
use super::groups::{Grouping, Vectors, grouped, narrow_lanes};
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

    /// The taps of one of its rows, given those of the first. Only positions need a `room` to be changed in.
    #[inline(always)]
    fn taps<'a, 'b, F: Fold>(
        &self,
        number: usize,
        source: &Source<'a, F::In>,
        first: &'b [Row],
        room: &'b mut [Row; BATCH],
    ) -> (Source<'a, F::In>, &'b [Row]) {
        let moved = Row::default().moved(self.step, number);
        let source = Source { elements: &source.elements[moved.start..], ..*source };
        if !F::POSITIONS {
            return (source, first);
        }
        room.iter_mut().zip(first).for_each(|(row, first)| *row = first.moved(Row { start: 0, ..moved }, 1));
        (source, &room[..first.len()])
    }
}

/// Folds `rows` into each row of `into`. If `adding`, they are combined with what it holds, and otherwise they replace
/// that. A fold with positions takes up to a [`BATCH`] of them.
#[inline(never)]
pub fn fold_batch<F: Fold>(
    fold: F,
    (into, repeat): (&mut [F::Acc], &Repeat),
    source: &Source<'_, F::In>,
    rows: &[Row],
    adding: bool,
) {
    let mut batch = [Row::default(); BATCH];
    if F::VECTORS && repeat.length >= LANES {
        return vectorized!(simd => for number in 0..repeat.count {
            let (source, rows) = repeat.taps::<F>(number, source, rows, &mut batch);
            fold_row(simd, fold, &mut into[number * repeat.pitch..][..repeat.length], source, rows, adding);
        });
    }
    for number in 0..repeat.count {
        let (source, rows) = repeat.taps::<F>(number, source, rows, &mut batch);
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

#[inline(always)]
fn fold_row<S: Simd, F: Fold>(
    simd: S,
    fold: F,
    into: &mut [F::Acc],
    source: Source<'_, F::In>,
    rows: &[Row],
    adding: bool,
) {
    if const { narrow_lanes::<S, F>() > LANES } && into.len() < narrow_lanes::<S, F>() {
        return fold_groups::<S, F, Vectors<1>, Vectors<1>>(simd, fold, into, source, rows, adding);
    }
    grouped!(S, F, |Wide, Single| fold_groups::<S, F, Wide, Single>(simd, fold, into, source, rows, adding))
}

#[inline(always)]
fn fold_groups<S: Simd, F: Fold, Wide: Grouping<S, F>, Single: Grouping<S, F>>(
    simd: S,
    fold: F,
    into: &mut [F::Acc],
    source: Source<'_, F::In>,
    rows: &[Row],
    adding: bool,
) {
    // If the length isn't a whole number of groups, the last overlaps the one before it. It is
    // computed first and stored last, so that the overlap doesn't have the rows added to it twice.
    let last = into.len() - Single::LEN;
    let overlapping = match last.is_multiple_of(Single::LEN) {
        true => None,
        false => Some(fold_group::<S, F, Single>(simd, fold, &into[last..], source, rows, last, adding)),
    };
    let mut at = 0;
    if const { Wide::LEN > Single::LEN } {
        for into in into.chunks_exact_mut(Wide::LEN) {
            Wide::store(fold_group::<S, F, Wide>(simd, fold, into, source, rows, at, adding), into);
            at += Wide::LEN;
        }
    }
    for into in into[at..].chunks_exact_mut(Single::LEN) {
        Single::store(fold_group::<S, F, Single>(simd, fold, into, source, rows, at, adding), into);
        at += Single::LEN;
    }
    if let Some(group) = overlapping {
        Single::store(group, &mut into[last..]);
    }
}

#[inline(always)]
fn fold_group<S: Simd, F: Fold, G: Grouping<S, F>>(
    simd: S,
    fold: F,
    held: &[F::Acc],
    source: Source<'_, F::In>,
    rows: &[Row],
    at: usize,
    adding: bool,
) -> G::Group {
    let group = G::fold(simd, fold, source, rows, at);
    if adding { G::combine(fold, G::load(simd, held), group) } else { group }
}

/// The windows of a run along y, which all have a core of rows in common (van Herk; Gil and Werman).
pub struct Run<'a> {
    /// Every row under them, from the top.
    pub rows: &'a [Row],
    /// Each window's rows among those. Neither end ever goes back.
    pub windows: &'a [Range<usize>],
}

/// A row that a [`Run`] is folded into has at least this many bytes, and as many elements as a wide group of vectors.
pub const RUN_BYTES: usize = 256;

/// Folds each window of a run into a row of `into`, a group of columns at a time, which stays in registers.
#[inline(always)]
pub fn fold_run<S: Simd, F: Fold>(
    simd: S,
    fold: F,
    into: &mut [F::Acc],
    shape: [usize; 2],
    source: Source<'_, F::In>,
    run: &Run<'_>,
) {
    grouped!(S, F, |Wide, _Single| fold_columns::<S, F, Wide>(simd, fold, into, shape, source, run))
}

#[inline(always)]
fn fold_columns<S: Simd, F: Fold, G: Grouping<S, F>>(
    simd: S,
    fold: F,
    into: &mut [F::Acc],
    [length, pitch]: [usize; 2],
    source: Source<'_, F::In>,
    &Run { rows, windows }: &Run<'_>,
) {
    let (core_end, empty) = (windows[0].end, [fold.empty(); RUN_BYTES]);
    for at in (0..length).step_by(G::LEN).map(|at| at.min(length - G::LEN)) {
        // Going up from the end of the core gives all that each window has above there.
        let (mut group, mut next) = (G::load(simd, &empty), core_end);
        for (number, window) in windows.iter().enumerate().rev() {
            while next > window.start {
                next -= 1;
                group = G::combine(fold, group, G::lift(simd, fold, source, rows[next], at));
            }
            G::store(group, &mut into[number * pitch + at..]);
        }
        (group, next) = (G::load(simd, &empty), core_end);
        for (number, window) in windows.iter().enumerate().skip(1) {
            while next < window.end {
                group = G::combine(fold, group, G::lift(simd, fold, source, rows[next], at));
                next += 1;
            }
            let into = &mut into[number * pitch + at..];
            G::store(G::combine(fold, G::load(simd, into), group), into);
        }
    }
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
    let (mut total, is_short) = (fold.empty(), line.len() <= LINE_BLOCK);
    for (number, block) in line.chunks(LINE_BLOCK).enumerate() {
        let folded =
            fold_block(simd, fold, block, position.wrapping_add((number * LINE_BLOCK) as u32), is_short);
        total = if is_short { folded } else { fold.combine(total, folded) };
    }
    total
}

/// A short line is prefetched here, because it ends before the processor's own prefetcher starts.
#[inline(always)]
fn fold_block<S: Simd, F: Fold>(simd: S, fold: F, block: &[F::In], position: u32, is_short: bool) -> F::Acc {
    let (vectors, rest) = if F::VECTORS { block.as_chunks::<LANES>() } else { (&[][..], block) };
    let mut total = fold.empty();
    if F::VECTORS && !vectors.is_empty() {
        let mut positions = u32x16::from_fn(simd, |lane| lane as u32) + position;
        let mut acc = F::Acc::load(simd, &[fold.empty(); LANES]);
        let (groups, singles) = vectors.as_chunks::<WIDE>();
        if !groups.is_empty() {
            let mut accs = [acc; WIDE];
            for group in groups {
                if is_short {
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
