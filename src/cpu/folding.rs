//! A fold's loops, on bytes. The traversals call them a row at a time, so each traversal is compiled
//! once, and not once for every fold.

use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::Simd;

use super::folds::{Again, Fold};
use super::limits::Limits;
use super::loops::{BATCH, Row, Source, chunk, fold_batch, fold_line};
use super::reader::elements;
use super::vectors::{Accumulator, LANES, vectorized};
use super::windows::Window;

/// Lines of elements that are each folded into one accumulator. Places and lengths count elements.
pub enum Lines<'a> {
    /// They have this length, and follow on from each other. Positions begin again in each.
    Even(usize),
    Listed(&'a [Line]),
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Line {
    pub start: usize,
    pub length: usize,
    pub position: u32,
}

/// Slices of accumulators are aligned for them, and rows start at a number of bytes.
trait Loops: Send + Sync {
    fn fill_empty(&self, accs: &mut [u8]);
    fn fold_batch(&self, into: &mut [u8], source: &Source<'_, u8>, rows: &[Row], adding: bool);
    fn combine_batch(&self, into: &mut [u8], source: &Source<'_, u8>, rows: &[Row], adding: bool);
    fn fold_lines(&self, into: &mut [u8], bytes: &[u8], lines: Lines<'_>);
    fn combine_lines(&self, into: &mut [u8], accs: &[u8], lines: Lines<'_>);
    fn finish(&self, accs: &[u8], window: Window, limits: &Limits, elements: &mut [u8]);
    fn reals(&self, accs: &[u8], window: Window, reals: &mut [f64], missing: &mut [bool]);
    fn positions(&self, accs: &[u8], positions: &mut [u32]);
}

pub struct Folding {
    pub name: &'static str,
    /// The bytes of an element as the fold takes it, and of an accumulator.
    pub element_size: usize,
    pub acc_size: usize,
    pub has_positions: bool,
    loops: Box<dyn Loops>,
}

impl Folding {
    pub fn new<F: Fold>(fold: F) -> Self {
        Self {
            name: F::NAME,
            element_size: size_of::<F::In>(),
            acc_size: size_of::<F::Acc>(),
            has_positions: F::POSITIONS,
            loops: Box::new(fold),
        }
    }

    #[inline]
    pub fn fill_empty(&self, accs: &mut [u8]) {
        if !accs.is_empty() {
            self.loops.fill_empty(accs);
        }
    }

    /// Folds `rows` of elements into `into`. If `adding`, they are combined with what it holds, and
    /// otherwise they replace that.
    #[inline(always)]
    pub fn fold_rows(
        &self,
        into: &mut [u8],
        source: &Source<'_, u8>,
        rows: impl Iterator<Item = Row>,
        adding: bool,
    ) {
        self.in_batches(into, rows, adding, |into, batch, adding| {
            self.loops.fold_batch(into, source, batch, adding)
        });
    }

    /// The same for `count` rows of accumulators, which are `step` bytes apart from `first`.
    #[inline]
    pub fn combine_rows(&self, into: &mut [u8], accs: &[u8], [first, step, count]: [usize; 3], adding: bool) {
        let (source, rows) =
            (Source::plain(accs), (0..count).map(|row| Row { start: first + row * step, position: 0 }));
        self.in_batches(into, rows, adding, |into, batch, adding| {
            self.loops.combine_batch(into, &source, batch, adding)
        });
    }

    #[inline(always)]
    fn in_batches(
        &self,
        into: &mut [u8],
        rows: impl Iterator<Item = Row>,
        mut adding: bool,
        fold: impl Fn(&mut [u8], &[Row], bool),
    ) {
        let mut batch = [Row::default(); BATCH];
        let mut count = 0;
        for row in rows {
            batch[count] = row;
            count += 1;
            if count == BATCH {
                fold(into, &batch, adding);
                (count, adding) = (0, true);
            }
        }
        if count > 0 {
            fold(into, &batch[..count], adding);
        } else if !adding {
            self.fill_empty(into);
        }
    }

    pub fn fold_lines(&self, into: &mut [u8], bytes: &[u8], lines: Lines<'_>) {
        self.loops.fold_lines(into, bytes, lines);
    }

    pub fn combine_lines(&self, into: &mut [u8], accs: &[u8], lines: Lines<'_>) {
        self.loops.combine_lines(into, accs, lines);
    }

    /// Turns accumulators into elements of the kind that the fold takes.
    #[inline]
    pub fn finish(&self, accs: &[u8], window: Window, limits: &Limits, elements: &mut [u8]) {
        self.loops.finish(accs, window, limits, elements);
    }

    /// Gives each window's result in the input's steps, and whether all its taps were missing.
    pub fn reals(&self, accs: &[u8], window: Window, reals: &mut [f64], missing: &mut [bool]) {
        self.loops.reals(accs, window, reals, missing);
    }

    pub fn positions(&self, accs: &[u8], positions: &mut [u32]) {
        self.loops.positions(accs, positions);
    }
}

impl<F: Fold> Loops for F {
    fn fill_empty(&self, accs: &mut [u8]) {
        cast_slice_mut(accs).fill(self.empty());
    }

    fn fold_batch(&self, into: &mut [u8], source: &Source<'_, u8>, rows: &[Row], adding: bool) {
        batch(*self, into, source, rows, adding);
    }

    fn combine_batch(&self, into: &mut [u8], source: &Source<'_, u8>, rows: &[Row], adding: bool) {
        batch(Again(*self), into, source, rows, adding);
    }

    fn fold_lines(&self, into: &mut [u8], bytes: &[u8], lines: Lines<'_>) {
        each_line(*self, cast_slice_mut(into), elements(bytes), lines);
    }

    fn combine_lines(&self, into: &mut [u8], accs: &[u8], lines: Lines<'_>) {
        each_line(Again(*self), cast_slice_mut(into), elements(accs), lines);
    }

    fn finish(&self, accs: &[u8], window: Window, limits: &Limits, elements: &mut [u8]) {
        let (fold, accs, elements) =
            (*self, cast_slice::<_, F::Acc>(accs), cast_slice_mut::<_, F::In>(elements));
        if F::VECTORS && accs.len() >= LANES {
            return vectorized!(simd => finish_row(simd, fold, accs, window, *limits, elements));
        }
        elements
            .iter_mut()
            .zip(accs)
            .for_each(|(element, &acc)| *element = fold.element(acc, window, *limits));
    }

    fn reals(&self, accs: &[u8], window: Window, reals: &mut [f64], missing: &mut [bool]) {
        let accs = cast_slice::<_, F::Acc>(accs);
        reals.iter_mut().zip(accs).for_each(|(real, &acc)| *real = self.real(acc, window));
        missing.iter_mut().zip(accs).for_each(|(missing, &acc)| *missing = self.is_missing(acc));
    }

    fn positions(&self, accs: &[u8], positions: &mut [u32]) {
        if F::POSITIONS {
            let accs = cast_slice::<_, F::Acc>(accs);
            vectorized!(_ => positions.iter_mut().zip(accs).for_each(|(position, &acc)| *position = F::position(acc)));
        }
    }
}

#[inline(always)]
fn batch<F: Fold>(fold: F, into: &mut [u8], source: &Source<'_, u8>, rows: &[Row], adding: bool) {
    let mut counted = [Row::default(); BATCH];
    for (counted, row) in counted.iter_mut().zip(rows) {
        *counted = Row { start: row.start / size_of::<F::In>(), ..*row };
    }
    let source = Source { elements: elements(source.elements), columns: source.columns, ahead: source.ahead };
    fold_batch(fold, cast_slice_mut(into), &source, &counted[..rows.len()], adding);
}

fn each_line<F: Fold>(fold: F, into: &mut [F::Acc], elements: &[F::In], lines: Lines<'_>) {
    vectorized!(simd => {
        // Windows that are wider than the input repeat.
        let mut last = (Line::default(), fold.empty());
        for (number, acc) in into.iter_mut().enumerate() {
            let line = match lines {
                Lines::Even(length) => Line { start: number * length, length, position: 0 },
                Lines::Listed(lines) => lines[number],
            };
            if line != last.0 {
                last = (line, fold_line(simd, fold, &elements[line.start..][..line.length], line.position));
            }
            *acc = last.1;
        }
    });
}

/// If the row isn't a whole number of vectors, the last vector overlaps the one before it.
#[inline(always)]
fn finish_row<S: Simd, F: Fold>(
    simd: S,
    fold: F,
    accs: &[F::Acc],
    window: Window,
    limits: Limits,
    elements: &mut [F::In],
) {
    for number in 0..accs.len().div_ceil(LANES) {
        let at = (number * LANES).min(accs.len() - LANES);
        elements[at..at + LANES].copy_from_slice(&fold.elements(
            F::Acc::load(simd, chunk(accs, at)),
            window,
            limits,
        ));
    }
}
