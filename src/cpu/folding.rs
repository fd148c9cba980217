//! A fold's loops, on bytes. The traversals call them for many rows at a time, so each traversal is
//! compiled once, and not once for every fold.

use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::Simd;

use super::folds::{Again, Fold};
use super::limits::Limits;
use super::loops::{BATCH, Repeat, Row, Run, Source, fold_batch, fold_line, fold_run};
use super::vectors::{AHEAD, Accumulator, LANES, elements, elements_mut, prefetch, vectorized};
use super::windows::{Side, Window};
use crate::geometry::Finish;

/// Narrow accumulators are finished this many at a time, in vectors that the compiler makes.
const NARROW: usize = 128;

/// Rows of accumulators, each `length` bytes long, and `pitch` bytes after the one before.
#[derive(Clone, Copy)]
pub struct Stack {
    pub rows: usize,
    pub length: usize,
    pub pitch: usize,
}

impl Stack {
    pub fn one(length: usize) -> Self {
        Self { rows: 1, length, pitch: length }
    }

    /// Where each row is, counted in `T`s.
    #[inline(always)]
    fn ranges<T>(self) -> impl Iterator<Item = std::ops::Range<usize>> {
        let (length, pitch) = (self.length / size_of::<T>(), self.pitch / size_of::<T>());
        (0..self.rows).map(move |row| row * pitch..row * pitch + length)
    }
}

/// Evenly spaced rows of the input, counted in elements.
pub struct Grid {
    /// The row at y = 0 in the first plane, and the step to the next y.
    pub first: Row,
    pub along_y: Row,
    /// The steps between taps along y and z, and the number of taps along z.
    pub taps: [Row; 2],
    pub planes: usize,
}

/// Neighbours that are folded into one accumulator.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Line {
    pub start: usize,
    pub length: usize,
}

/// Slices of accumulators are aligned for them. Where a method is `adding`, its result is combined with
/// what `into` holds, and otherwise it replaces that.
pub trait Loops: Send + Sync {
    fn fill_empty(&self, accs: &mut [u8], stack: Stack);
    /// Folds up to a [`BATCH`] of rows, which start at elements of `source`.
    fn fold_batch(&self, into: &mut [u8], source: &Source<'_, u8>, rows: &[Row], adding: bool);
    /// Folds the taps of each window along y into a row of the stack.
    fn fold_stack(
        &self,
        into: &mut [u8],
        stack: Stack,
        source: &Source<'_, u8>,
        taps: (&Grid, &[Side]),
        adding: bool,
    );
    /// Folds each window of a run into a row of the stack. It is only for a fold that [`runs`](Folding::runs).
    fn fold_run(&self, into: &mut [u8], stack: Stack, source: &Source<'_, u8>, run: &Run<'_>);
    /// Combines any number of rows of accumulators in one go. Their starts count [lanes](Folding::lane_size).
    fn combine_at(&self, into: &mut [u8], accs: &[u8], rows: &[Row], adding: bool);

    /// Folds lines of `length` elements that follow on from each other. Each one's first is at `position`.
    fn fold_lines(&self, into: &mut [u8], bytes: &[u8], length: usize, position: u32);
    fn combine_lines(&self, into: &mut [u8], accs: &[u8], lines: &[Line]);
    /// Turns accumulators into elements of the kind that the fold takes, whose rows are `pitch` of them apart.
    /// A row is shared equally among the `windows`, here and in `reals`.
    fn finish(
        &self,
        accs: &[u8],
        stack: Stack,
        windows: &[Window],
        limits: &Limits,
        elements_and_pitch: (&mut [u8], usize),
    );
    /// Gives each window's result in the input's steps, and whether all its taps were missing.
    fn reals(&self, accs: &[u8], windows: &[Window], reals: &mut [f64], missing: &mut [bool]);
    /// Gives the output's elements, if the fold [makes them itself](Fold::GIVES_BITS).
    fn bits(&self, accs: &[u8], windows: &[Window], finish: &Finish, bits: &mut [u64]);
    fn positions(&self, accs: &[u8], positions: &mut [u32]);
}

pub struct Folding {
    pub name: &'static str,
    /// The bytes of an element as the fold takes it, and of an accumulator.
    pub element_size: usize,
    pub acc_size: usize,
    /// The bytes of each of the parts of an accumulator that are combined alike.
    pub lane_size: usize,
    /// About how much longer it takes over an element than the cheapest folds do.
    pub effort: u64,
    pub has_positions: bool,
    pub counts_taps: bool,
    pub gives_bits: bool,
    /// Whether it has a loop for a whole [`Run`], which is worth its code only for the cheapest folds.
    pub runs: bool,
    loops: Box<dyn Loops>,
}

impl Folding {
    pub fn new<F: Fold>(fold: F) -> Self {
        Self {
            name: F::NAME,
            element_size: size_of::<F::In>(),
            acc_size: size_of::<F::Acc>(),
            lane_size: lane_size(fold.for_rows()),
            effort: if F::VECTORS { size_of::<F::Acc>().div_ceil(4) as u64 } else { 32 },
            has_positions: F::POSITIONS,
            gives_bits: F::GIVES_BITS,
            runs: has_runs::<F>(),
            counts_taps: fold.counts_taps(),
            loops: Box::new(Typed(fold)),
        }
    }

    /// Combines `count` rows of accumulators, which are `step` bytes apart from `first`.
    #[inline]
    pub fn combine_rows(&self, into: &mut [u8], accs: &[u8], [first, step, count]: [usize; 3], adding: bool) {
        let [first, step] = [first, step].map(|bytes| self.lanes(bytes));
        for done in (0..count).step_by(BATCH) {
            let rows: [_; BATCH] = std::array::from_fn(|row| Row {
                start: first.wrapping_add(step.wrapping_mul(done + row)),
                position: 0,
            });
            self.combine_at(into, accs, &rows[..BATCH.min(count - done)], adding || done > 0);
        }
        if count == 0 && !adding {
            self.fill_empty(into, Stack::one(into.len()));
        }
    }

    #[inline]
    pub fn lanes(&self, bytes: usize) -> usize {
        if self.lane_size.is_power_of_two() {
            bytes >> self.lane_size.trailing_zeros()
        } else {
            bytes / self.lane_size
        }
    }

    /// Folds any number of rows, which start at elements of `source`.
    #[inline]
    pub fn fold_rows(
        &self,
        into: &mut [u8],
        source: &Source<'_, u8>,
        rows: impl Iterator<Item = Row>,
        adding: bool,
    ) {
        if !in_batches(rows, adding, |batch, adding| self.fold_batch(into, source, batch, adding)) {
            self.fill_empty(into, Stack::one(into.len()));
        }
    }
}

impl std::ops::Deref for Folding {
    type Target = dyn Loops;

    #[inline]
    fn deref(&self) -> &Self::Target {
        &*self.loops
    }
}

/// Calls `fold` with each batch of `rows`, and says whether there is a result: it is `adding`, or there were some.
#[inline(always)]
fn in_batches(rows: impl Iterator<Item = Row>, mut adding: bool, mut fold: impl FnMut(&[Row], bool)) -> bool {
    let mut batch = [Row::default(); BATCH];
    let mut count = 0;
    rows.for_each(|row| {
        batch[count % BATCH] = row;
        count += 1;
        if count == BATCH {
            fold(&batch, adding);
            (count, adding) = (0, true);
        }
    });
    if count > 0 {
        fold(&batch[..count], adding);
    }
    adding || count > 0
}

fn lane_size<F: Fold>(_: F) -> usize {
    size_of::<F::In>()
}

const fn has_runs<F: Fold>() -> bool {
    cfg!(feature = "cpu") && F::VECTORS && !F::POSITIONS && size_of::<F::Acc>() <= 4
}

struct Typed<F>(F);

#[inline(always)]
fn fold_rows<F: Fold>(
    fold: F,
    (into, repeat): (&mut [F::Acc], Repeat),
    source: &Source<'_, F::In>,
    rows: impl Iterator<Item = Row>,
    adding: bool,
) {
    if !in_batches(rows, adding, |batch, adding| fold_batch(fold, (into, &repeat), source, batch, adding)) {
        (0..repeat.count)
            .for_each(|row| fill(&mut into[row * repeat.pitch..][..repeat.length], fold.empty()));
    }
}

fn combine_at<F: Fold>(fold: F, into: &mut [u8], accs: &[u8], rows: &[Row], adding: bool) {
    let into: &mut [F::Acc] = cast_slice_mut(into);
    let repeat = Repeat::once(into.len());
    fold_batch(fold, (into, &repeat), &Source::plain(elements(accs)), rows, adding);
}

/// How many of the `later` windows have as many taps as the `first`, and follow it at one spacing.
fn evenly_spaced(first: &Side, later: &[Side]) -> usize {
    let step = later.first().map_or(0, |next| next.first.saturating_sub(first.first));
    let follows = |(number, side): &(usize, &Side)| {
        side.count == first.count && side.first == first.first + step * number
    };
    (1..).zip(later).take_while(follows).count()
}

#[inline(never)]
fn fill<T: Copy>(accs: &mut [T], empty: T) {
    accs.fill(empty);
}

fn typed<'a, T: bytemuck::Pod>(source: &Source<'a, u8>) -> Source<'a, T> {
    Source { elements: elements(source.elements), columns: source.columns, ahead: source.ahead }
}

impl<F: Fold> Loops for Typed<F> {
    fn fill_empty(&self, accs: &mut [u8], stack: Stack) {
        if stack.length > 0 {
            let accs = elements_mut::<F::Acc>(accs);
            stack.ranges::<F::Acc>().for_each(|row| accs[row].fill(self.0.empty()));
        }
    }

    fn fold_batch(&self, into: &mut [u8], source: &Source<'_, u8>, rows: &[Row], adding: bool) {
        let repeat = Repeat::once(into.len() / size_of::<F::Acc>());
        fold_batch(self.0, (cast_slice_mut(into), &repeat), &typed(source), rows, adding);
    }

    fn fold_stack(
        &self,
        into: &mut [u8],
        stack: Stack,
        source: &Source<'_, u8>,
        (grid, talls): (&Grid, &[Side]),
        adding: bool,
    ) {
        let (into, source, [along_y, along_z]) = (elements_mut::<F::Acc>(into), typed(source), grid.taps);
        let (length, pitch, mut done) =
            (stack.length / size_of::<F::Acc>(), stack.pitch / size_of::<F::Acc>(), 0);
        while let [tall, later @ ..] = &talls[done..] {
            let count = 1 + evenly_spaced(tall, later);
            let step = Row::default()
                .moved(grid.along_y, later.first().map_or(0, |next| next.first.saturating_sub(tall.first)));
            let (mut plane, mut y) = (grid.first.moved(grid.along_y, tall.first), 0);
            let rows = (0..tall.count * grid.planes).map(|_| {
                if y == tall.count {
                    (plane, y) = (plane.moved(along_z, 1), 0);
                }
                y += 1;
                plane.moved(along_y, y - 1)
            });
            fold_rows(
                self.0,
                (&mut into[done * pitch..], Repeat { count, length, pitch, step }),
                &source,
                rows,
                adding,
            );
            done += count;
        }
    }

    fn fold_run(&self, into: &mut [u8], stack: Stack, source: &Source<'_, u8>, run: &Run<'_>) {
        if const { has_runs::<F>() } {
            let (fold, shape) =
                (self.0, [stack.length, stack.pitch].map(|bytes| bytes / size_of::<F::Acc>()));
            vectorized!(simd => fold_run(simd, fold, elements_mut(into), shape, typed(source), run));
        }
    }

    fn combine_at(&self, into: &mut [u8], accs: &[u8], rows: &[Row], adding: bool) {
        combine_at(self.0.for_rows(), into, accs, rows, adding);
    }

    fn fold_lines(&self, into: &mut [u8], bytes: &[u8], length: usize, position: u32) {
        let (fold, into, lines) =
            (self.0, cast_slice_mut::<_, F::Acc>(into), elements(bytes).chunks_exact(length));
        vectorized!(simd => {
            for (acc, line) in into.iter_mut().zip(lines) {
                *acc = fold_line(simd, fold, line, position);
            }
        });
    }

    fn combine_lines(&self, into: &mut [u8], accs: &[u8], lines: &[Line]) {
        let (fold, into, accs) = (Again(self.0), cast_slice_mut::<_, F::Acc>(into), elements(accs));
        vectorized!(simd => {
            // Windows that are wider than the input repeat.
            let mut last = (Line::default(), fold.empty());
            for (acc, &line) in into.iter_mut().zip(lines) {
                if line != last.0 {
                    last = (line, fold_line(simd, fold, &accs[line.start..line.start + line.length], 0));
                }
                *acc = last.1;
            }
        });
    }

    fn finish(
        &self,
        accs: &[u8],
        stack: Stack,
        windows: &[Window],
        limits: &Limits,
        (into, pitch): (&mut [u8], usize),
    ) {
        let (fold, accs, into) = (self.0, elements::<F::Acc>(accs), elements_mut::<F::In>(into));
        let rows = stack.ranges::<F::Acc>().enumerate();
        let length = stack.length / size_of::<F::Acc>();
        if let [window] = windows
            && F::VECTORS
            && length >= LANES
        {
            return vectorized!(simd => {
                for (number, row) in rows {
                    finish_row(simd, fold, &accs[row.clone()], *window, *limits, &mut into[number * pitch..][..row.len()]);
                }
            });
        }
        for (number, row) in rows {
            let into = &mut into[number * pitch..][..length];
            each_result(into, &accs[row], windows, |acc, window| fold.element(acc, window, *limits));
        }
    }

    fn reals(&self, accs: &[u8], windows: &[Window], reals: &mut [f64], missing: &mut [bool]) {
        let accs = cast_slice::<_, F::Acc>(accs);
        let fold = self.0;
        vectorized!(_ => {
            each_result(reals, accs, windows, #[inline(always)] |acc, window| fold.real(acc, window));
            missing.iter_mut().zip(accs).for_each(|(missing, &acc)| *missing = fold.is_missing(acc));
        });
    }

    fn bits(&self, accs: &[u8], windows: &[Window], finish: &Finish, bits: &mut [u64]) {
        if F::GIVES_BITS {
            each_result(bits, cast_slice(accs), windows, |acc, window| self.0.bits(acc, window, finish));
        }
    }

    fn positions(&self, accs: &[u8], positions: &mut [u32]) {
        if F::POSITIONS {
            let accs = cast_slice::<_, F::Acc>(accs);
            vectorized!(_ => positions.iter_mut().zip(accs).for_each(|(position, &acc)| *position = F::position(acc)));
        }
    }
}

#[inline(always)]
fn each_result<A: Copy, T>(into: &mut [T], accs: &[A], windows: &[Window], result: impl Fn(A, Window) -> T) {
    let share = if windows.len() > 1 { into.len() / windows.len() } else { into.len().max(1) };
    for ((into, accs), &window) in into.chunks_mut(share).zip(accs.chunks(share)).zip(windows) {
        into.iter_mut().zip(accs).for_each(|(into, &acc)| *into = result(acc, window));
    }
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
    let last = accs.len() - LANES;
    let (mut accs_from, mut elements_from) = (accs, &mut *elements);
    if const { size_of::<F::Acc>() < 4 } && accs.len() >= NARROW {
        for at in (0..accs.len()).step_by(NARROW).map(|at| at.min(accs.len() - NARROW)) {
            let (accs, elements) = (&accs[at..at + NARROW], &mut elements[at..at + NARROW]);
            prefetch(simd, elements, AHEAD);
            let mut made = [bytemuck::Zeroable::zeroed(); NARROW];
            for lane in 0..NARROW {
                made[lane] = fold.element(accs[lane], window, limits);
            }
            elements.copy_from_slice(&made);
        }
        return;
    }
    for is_last in [false, true] {
        for (into, accs) in elements_from.as_chunks_mut().0.iter_mut().zip(accs_from.as_chunks().0) {
            prefetch(simd, into, AHEAD);
            *into = fold.elements(F::Acc::load(simd, accs), window, limits);
        }
        if is_last || last.is_multiple_of(LANES) {
            break;
        }
        (accs_from, elements_from) = (&accs[last..], &mut elements[last..]);
    }
}
