//! Variances and deviations.

use std::marker::PhantomData;

use bytemuck::{Pod, cast};
use fearless_simd::prelude::*;
use fearless_simd::{f32x16, u32x16};

use super::float_sums::Real;
use super::{Again, Fold, LongSum, Skipped, Vector, words};
use crate::cpu::vectors::{LANES, Long, Word};
use crate::cpu::windows::Window;
use crate::geometry::Pooling;
use crate::spread::{Spread, Spreading};

/// The sums of the taps and of their squares, in `f64`. It has the digits to spare for taps that fit an `f32`.
#[derive(Clone, Copy)]
pub struct Moments {
    spreading: Spreading,
    noise: f64,
}

impl Moments {
    /// The squares of this many 16-bit integers add up exactly.
    pub const MOST_INTEGERS: u64 = 1 << 20;
    /// Those of floats may go through this many additions. Their error is then below the last place of a tap.
    pub const DEEPEST: usize = 128;

    pub fn new(job: &Pooling) -> Self {
        let noise =
            if job.unpooled.dtype().is_float() { Self::DEEPEST as f64 * f64::EPSILON / 2.0 } else { 0.0 };
        Self { spreading: Spreading::of(job), noise }
    }
}

impl Fold for Moments {
    type In = Word;
    type Acc = [f64; 2];
    const NAME: &'static str = "moments";

    fn for_rows(self) -> impl Fold {
        Again(LongSum)
    }

    fn counts_taps(self) -> bool {
        true
    }

    #[inline(always)]
    fn empty(self) -> [f64; 2] {
        [0.0; 2]
    }

    #[inline(always)]
    fn lift(self, element: Word, _: u32) -> [f64; 2] {
        [element.value(), element.value() * element.value()]
    }

    #[inline(always)]
    fn combine(self, a: [f64; 2], b: [f64; 2]) -> [f64; 2] {
        [a[0] + b[0], a[1] + b[1]]
    }

    #[inline(always)]
    fn real(self, [sum, squares]: [f64; 2], window: Window) -> f64 {
        self.spreading.steps(Spread { pivot: 0.0, sum, squares, count: window.taps }, self.noise)
    }

    #[inline(always)]
    fn lift_all<S: Simd>(self, elements: &[Word; LANES], positions: u32x16<S>) -> Vector<S, Self> {
        let (low, high) = words(positions.simd, elements).bitcast::<f32x16<S>>().widen();
        let ((a, b), (c, d)) = (low.interleave(low * low), high.interleave(high * high));
        cast([a.to_array(), b.to_array(), c.to_array(), d.to_array()])
    }

    #[inline(always)]
    fn combine_all<S: Simd>(self, a: Vector<S, Self>, b: Vector<S, Self>) -> Vector<S, Self> {
        let (mut a, b): ([f64; 2 * LANES], [f64; 2 * LANES]) = (cast(a), cast(b));
        for lane in 0..2 * LANES {
            a[lane] += b[lane];
        }
        cast(a)
    }
}

/// An element that may not count.
pub trait Counted: Pod + Send + Sync {
    fn counted(self, skipped: Skipped) -> Option<f64>;
}

impl Counted for Long {
    #[inline(always)]
    fn counted(self, skipped: Skipped) -> Option<f64> {
        (!skipped.has(self.value())).then_some(self.value())
    }
}

/// As `Weighed::Counted` has it.
impl Counted for [u8; 16] {
    #[inline(always)]
    fn counted(self, _: Skipped) -> Option<f64> {
        let [value, count]: [f64; 2] = cast(self);
        (count > 0.0).then_some(value)
    }
}

/// The variance of any taps, in any number.
#[derive(Clone, Copy)]
pub struct Pivoted<T> {
    spreading: Spreading,
    skipped: Skipped,
    elements: PhantomData<T>,
}

impl<T> Pivoted<T> {
    pub fn new(job: &Pooling) -> Self {
        Self { spreading: Spreading::of(job), skipped: Skipped::of(job), elements: PhantomData }
    }
}

impl<T: Counted> Fold for Pivoted<T> {
    type In = T;
    type Acc = Spread;
    const NAME: &'static str = "spread";

    #[inline(always)]
    fn empty(self) -> Spread {
        Spread::default()
    }

    #[inline(always)]
    fn lift(self, element: T, _: u32) -> Spread {
        element.counted(self.skipped).map_or(Spread::default(), Spread::of)
    }

    #[inline(always)]
    fn combine(self, a: Spread, b: Spread) -> Spread {
        a.join(b)
    }

    #[inline(always)]
    fn real(self, spread: Spread, _: Window) -> f64 {
        self.spreading.steps(spread, 0.0)
    }

    #[inline(always)]
    fn is_missing(self, spread: Spread) -> bool {
        spread.count < self.spreading.least
    }

    #[inline(always)]
    fn combine_all<S: Simd>(self, mut a: Vector<S, Self>, b: Vector<S, Self>) -> Vector<S, Self> {
        let spread = |[pivots, sums, squares, counts]: &Vector<S, Self>, lane: usize| Spread {
            pivot: pivots[lane],
            sum: sums[lane],
            squares: squares[lane],
            count: counts[lane],
        };
        for lane in 0..LANES {
            let Spread { pivot, sum, squares, count } = spread(&a, lane).join(spread(&b, lane));
            (a[0][lane], a[1][lane], a[2][lane], a[3][lane]) = (pivot, sum, squares, count);
        }
        a
    }
}
