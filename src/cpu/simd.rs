//! The vector loops: rows folded into a row, and a line folded into one value.
//!
//! They are written once, over fixed-size chunks that stay in registers, and compiled for every
//! instruction set that `fearless_simd` can choose among at run time. The chunks are the same on
//! all of them, so results are too.

use fearless_simd::{Level, dispatch};

use super::folds::Fold;

/// How many rows are folded at a time: about as many streams as a prefetcher follows.
pub const BATCH: usize = 8;
/// A line is added up in blocks of this many elements.
const LINE_BLOCK: usize = 4096;

/// Runs `work` with the widest vectors here. It must be `#[inline(always)]` to get them.
#[inline(always)]
pub fn vectorized<T>(work: impl FnOnce() -> T) -> T {
    dispatch!(Level::new(), _ => work())
}

/// The name of the instruction set in use.
pub fn instruction_set() -> String {
    format!("{:?}", Level::new()).split(['(', ' ']).next().unwrap_or_default().to_owned()
}

/// Where a row begins in its source, and the position of its first pixel.
#[derive(Clone, Copy, Default)]
pub struct Row {
    pub start: usize,
    pub position: u32,
}

/// Elements to fold. `columns` has each one's position in its row, if the fold wants positions.
pub struct Source<'a, T> {
    pub elements: &'a [T],
    pub columns: &'a [u32],
}

impl<'a, T> Source<'a, T> {
    pub fn plain(elements: &'a [T]) -> Self {
        Self { elements, columns: &[] }
    }
}

/// How many terms a value passes through when `rows` rows are folded, which bounds its error.
pub fn rows_depth(rows: usize) -> usize {
    rows.min(BATCH) + rows.div_ceil(BATCH)
}

/// The same for a line.
pub fn line_depth(length: usize) -> usize {
    length.min(LINE_BLOCK) / 64 + 20 + length / LINE_BLOCK
}

/// Folds `rows` into `into`, which keeps what it had only if `adding`.
#[inline(always)]
pub fn fold_rows<F: Fold>(
    fold: F,
    into: &mut [F::Acc],
    source: &Source<'_, F::In>,
    rows: impl Iterator<Item = Row>,
    mut adding: bool,
) {
    let mut batch = [Row::default(); BATCH];
    let mut count = 0;
    for row in rows {
        batch[count] = row;
        count += 1;
        if count == BATCH {
            fold_batch(fold, into, source, &batch, adding);
            (count, adding) = (0, true);
        }
    }
    if count > 0 {
        fold_batch(fold, into, source, &batch[..count], adding);
    } else if !adding {
        into.fill(fold.empty());
    }
}

/// `count` rows, `step` apart.
pub fn spaced(first: usize, step: usize, count: usize) -> impl Iterator<Item = Row> {
    (0..count).map(move |row| Row { start: first + row * step, position: 0 })
}

#[inline(never)]
fn fold_batch<F: Fold>(fold: F, into: &mut [F::Acc], source: &Source<'_, F::In>, rows: &[Row], adding: bool) {
    vectorized(
        #[inline(always)]
        || {
            let mut at = 0;
            if size_of::<F::Acc>() <= 4 {
                at = fold_chunks::<F, 64>(fold, into, at, source, rows, adding);
            }
            at = fold_chunks::<F, 16>(fold, into, at, source, rows, adding);
            // Where nothing is added to, a last chunk can overlap the one before it.
            if !adding && at < into.len() && at >= 16 {
                at = fold_chunks::<F, 16>(fold, into, into.len() - 16, source, rows, adding);
            }
            at = fold_chunks::<F, 4>(fold, into, at, source, rows, adding);
            fold_chunks::<F, 1>(fold, into, at, source, rows, adding);
        },
    );
}

/// Folds whole chunks from `at`, and says where they end.
#[inline(always)]
fn fold_chunks<F: Fold, const N: usize>(
    fold: F,
    into: &mut [F::Acc],
    mut at: usize,
    source: &Source<'_, F::In>,
    rows: &[Row],
    adding: bool,
) -> usize {
    for into in into[at..].as_chunks_mut::<N>().0 {
        let columns = if F::POSITIONS { *chunk(source.columns, at) } else { [0; N] };
        let mut accs = [fold.empty(); N];
        for row in rows {
            let elements = chunk::<_, N>(source.elements, row.start + at);
            for lane in 0..N {
                accs[lane] = fold
                    .combine(accs[lane], fold.lift(elements[lane], row.position.wrapping_add(columns[lane])));
            }
        }
        if adding {
            for lane in 0..N {
                accs[lane] = fold.combine(into[lane], accs[lane]);
            }
        }
        *into = accs;
        at += N;
    }
    at
}

#[inline(always)]
fn chunk<T, const N: usize>(elements: &[T], start: usize) -> &[T; N] {
    elements[start..start + N].try_into().expect("it has that length")
}

/// Folds a line whose first element is at `position`. Call it inside [`vectorized`].
#[inline(always)]
pub fn fold_line<F: Fold>(fold: F, line: &[F::In], position: u32) -> F::Acc {
    let mut total = fold.empty();
    for (number, block) in line.chunks(LINE_BLOCK).enumerate() {
        total =
            fold.combine(total, fold_block(fold, block, position.wrapping_add((number * LINE_BLOCK) as u32)));
    }
    total
}

#[inline(always)]
fn fold_block<F: Fold>(fold: F, mut block: &[F::In], mut position: u32) -> F::Acc {
    let mut total = fold.empty();
    if block.len() >= 16 {
        let mut lanes = [fold.empty(); 16];
        if block.len() >= 128 {
            let mut wide = [fold.empty(); 64];
            fold_lanes(fold, &mut wide, &mut block, &mut position);
            lanes = halve::<F, 32, 16>(fold, halve::<F, 64, 32>(fold, wide));
        }
        fold_lanes(fold, &mut lanes, &mut block, &mut position);
        let [a, b, c, d] = halve::<F, 8, 4>(fold, halve::<F, 16, 8>(fold, lanes));
        total = fold.combine(fold.combine(a, c), fold.combine(b, d));
    }
    for (offset, &element) in (0..).zip(block) {
        total = fold.combine(total, fold.lift(element, position.wrapping_add(offset)));
    }
    total
}

/// Folds whole chunks into `lanes`, and moves past them.
#[inline(always)]
fn fold_lanes<F: Fold, const N: usize>(
    fold: F,
    lanes: &mut [F::Acc; N],
    line: &mut &[F::In],
    position: &mut u32,
) {
    let (chunks, rest) = line.as_chunks::<N>();
    for elements in chunks {
        for lane in 0..N {
            lanes[lane] =
                fold.combine(lanes[lane], fold.lift(elements[lane], position.wrapping_add(lane as u32)));
        }
        *position = position.wrapping_add(N as u32);
    }
    *line = rest;
}

#[inline(always)]
fn halve<F: Fold, const N: usize, const HALF: usize>(fold: F, lanes: [F::Acc; N]) -> [F::Acc; HALF] {
    let mut half = [fold.empty(); HALF];
    for lane in 0..HALF {
        half[lane] = fold.combine(lanes[lane], lanes[HALF + lane]);
    }
    half
}
