//! Sums and norms of whatever is read as floats.

use std::marker::PhantomData;

use bytemuck::{Pod, cast};
use fearless_simd::prelude::*;
use fearless_simd::{f32x16, u32x16};

use super::{Again, Fold, Skipped, Vector, words};
use crate::cpu::limits::Limits;
use crate::cpu::vectors::{LANES, Long, Word};
use crate::cpu::windows::Window;
use crate::geometry::Pooling;

/// A sum in `f32`, for windows whose sums are shallow enough to meet the error bound.
#[derive(Clone, Copy)]
pub struct FloatSum;

impl Fold for FloatSum {
    type In = Word;
    type Acc = f32;
    const NAME: &'static str = "sum";

    /// Adding -0 changes no value, not even -0, so the compiler can leave that addition out.
    #[inline(always)]
    fn empty(self) -> f32 {
        -0.0
    }

    #[inline(always)]
    fn lift(self, element: Word, _: u32) -> f32 {
        f32::from_le_bytes(element)
    }

    #[inline(always)]
    fn combine(self, a: f32, b: f32) -> f32 {
        a + b
    }

    #[inline(always)]
    fn real(self, acc: f32, window: Window) -> f64 {
        (acc * window.weight).into()
    }

    #[inline(always)]
    fn lift_all<S: Simd>(self, elements: &[Self::In; LANES], positions: u32x16<S>) -> Vector<S, Self> {
        words(positions.simd, elements).bitcast()
    }

    #[inline(always)]
    fn combine_all<S: Simd>(self, a: Vector<S, Self>, b: Vector<S, Self>) -> Vector<S, Self> {
        a + b
    }

    #[inline(always)]
    fn combine_lanes<S: Simd>(self, accs: f32x16<S>) -> f32 {
        let (low, high) = accs.split();
        let (low, high) = (low + high).split();
        let [a, b, c, d] = (low + high).to_array();
        (a + c) + (b + d)
    }

    #[inline(always)]
    fn elements<S: Simd>(self, accs: Vector<S, Self>, window: Window, limits: Limits) -> [Self::In; LANES] {
        cast(limits.floats(accs * window.weight).to_array())
    }
}

/// The same, with a tally of the taps that aren't missing.
#[derive(Clone, Copy)]
pub struct TalliedSum(pub Skipped);

impl Fold for TalliedSum {
    type In = Word;
    type Acc = [f32; 2];
    const NAME: &'static str = "tallied_sum";

    /// Adding treats sums and tallies alike, so whole rows of them needn't be taken apart.
    fn for_rows(self) -> impl Fold {
        Again(FloatSum)
    }

    #[inline(always)]
    fn empty(self) -> [f32; 2] {
        [0.0; 2]
    }

    #[inline(always)]
    fn lift(self, element: Word, _: u32) -> [f32; 2] {
        let value = f32::from_le_bytes(element);
        if self.0.has(value.into()) { [0.0; 2] } else { [value, 1.0] }
    }

    #[inline(always)]
    fn combine(self, a: [f32; 2], b: [f32; 2]) -> [f32; 2] {
        [a[0] + b[0], a[1] + b[1]]
    }

    #[inline(always)]
    fn real(self, [sum, tally]: [f32; 2], window: Window) -> f64 {
        if self.0.divides_by_tally { sum / tally } else { sum * window.weight }.into()
    }

    #[inline(always)]
    fn is_missing(self, [_, tally]: [f32; 2]) -> bool {
        tally == 0.0
    }

    #[inline(always)]
    fn lift_all<S: Simd>(self, elements: &[Self::In; LANES], positions: u32x16<S>) -> Vector<S, Self> {
        let simd = positions.simd;
        let values: f32x16<S> = words(simd, elements).bitcast();
        let is_nodata = values.simd_eq(self.0.nodata as f32);
        let is_missing = if self.0.nan { is_nodata | values.is_nan() } else { is_nodata };
        let (zero, one) = (f32x16::splat(simd, 0.0), f32x16::splat(simd, 1.0));
        [is_missing.select(zero, values), is_missing.select(zero, one)]
    }

    #[inline(always)]
    fn combine_all<S: Simd>(self, a: Vector<S, Self>, b: Vector<S, Self>) -> Vector<S, Self> {
        [a[0] + b[0], a[1] + b[1]]
    }

    #[inline(always)]
    fn elements<S: Simd>(
        self,
        [sums, tallies]: Vector<S, Self>,
        window: Window,
        limits: Limits,
    ) -> [Self::In; LANES] {
        let values =
            limits.floats(if self.0.divides_by_tally { sums / tallies } else { sums * window.weight });
        let missing = f32x16::splat(sums.simd, f32::from_bits(limits.finish.missing as u32));
        cast(tallies.simd_eq(0.0).select(missing, values).to_array())
    }
}

/// A sum in `f64` of taps that are never missing.
#[derive(Clone, Copy)]
pub struct LongSum;

impl Fold for LongSum {
    type In = Long;
    type Acc = f64;
    const NAME: &'static str = "long_sum";

    #[inline(always)]
    fn empty(self) -> f64 {
        -0.0
    }

    #[inline(always)]
    fn lift(self, element: Long, _: u32) -> f64 {
        element.value()
    }

    #[inline(always)]
    fn combine(self, a: f64, b: f64) -> f64 {
        a + b
    }

    /// Dividing by a power of two is multiplying by its exact reciprocal, which is far quicker.
    #[inline(always)]
    fn real(self, sum: f64, window: Window) -> f64 {
        let is_power_of_two = window.divisor.to_bits() << 12 == 0;
        if is_power_of_two { sum * window.divisor.recip() } else { sum / window.divisor }
    }

    #[inline(always)]
    fn combine_all<S: Simd>(self, a: Vector<S, Self>, b: Vector<S, Self>) -> Vector<S, Self> {
        std::array::from_fn(
            #[inline(always)]
            |lane| a[lane] + b[lane],
        )
    }
}

/// An `f32` or an `f64`, at any alignment.
pub trait Real: Pod + Send + Sync {
    fn value(self) -> f64;
}

impl Real for Word {
    #[inline(always)]
    fn value(self) -> f64 {
        f32::from_le_bytes(self).into()
    }
}

impl Real for Long {
    #[inline(always)]
    fn value(self) -> f64 {
        f64::from_le_bytes(self)
    }
}

/// A sum of values or of squares in `f64`, and a tally of its terms.
#[derive(Clone, Copy)]
pub struct WideSum<T> {
    squares: bool,
    skipped: Skipped,
    elements: PhantomData<T>,
}

impl<T> WideSum<T> {
    pub fn new(job: &Pooling, squares: bool) -> Self {
        Self { squares, skipped: Skipped::of(job), elements: PhantomData }
    }
}

impl<T: Real> Fold for WideSum<T> {
    type In = T;
    type Acc = [f64; 2];
    const NAME: &'static str = "wide_sum";

    #[inline(always)]
    fn empty(self) -> [f64; 2] {
        [0.0; 2]
    }

    #[inline(always)]
    fn lift(self, element: T, _: u32) -> [f64; 2] {
        let value = element.value();
        let term = if self.squares { value * value } else { value };
        if self.skipped.has(value) { [0.0; 2] } else { [term, 1.0] }
    }

    #[inline(always)]
    fn combine(self, a: [f64; 2], b: [f64; 2]) -> [f64; 2] {
        [a[0] + b[0], a[1] + b[1]]
    }

    #[inline(always)]
    fn real(self, [sum, tally]: [f64; 2], window: Window) -> f64 {
        let mean = sum / if self.skipped.divides_by_tally { tally } else { window.divisor };
        if self.squares { mean.sqrt() } else { mean }
    }

    #[inline(always)]
    fn is_missing(self, [_, tally]: [f64; 2]) -> bool {
        tally == 0.0
    }

    #[inline(always)]
    fn lift_all<S: Simd>(self, elements: &[T; LANES], _: u32x16<S>) -> Vector<S, Self> {
        let mut accs = [[0.0, 1.0]; LANES];
        // Most jobs skip nothing, and shouldn't pay for the test.
        if self.skipped.nan || !self.skipped.nodata.is_nan() {
            accs.iter_mut().zip(elements).for_each(|(acc, &element)| *acc = self.lift(element, 0));
        } else if self.squares {
            accs.iter_mut()
                .zip(elements)
                .for_each(|(acc, element)| acc[0] = element.value() * element.value());
        } else {
            accs.iter_mut().zip(elements).for_each(|(acc, element)| acc[0] = element.value());
        }
        accs
    }

    #[inline(always)]
    fn combine_all<S: Simd>(self, mut a: Vector<S, Self>, b: Vector<S, Self>) -> Vector<S, Self> {
        for lane in 0..LANES {
            a[lane] = self.combine(a[lane], b[lane]);
        }
        a
    }
}

/// The same for `f64`s in any number. It keeps what each addition rounds away (Knuth's two-sum).
#[derive(Clone, Copy)]
pub struct DeepSum(pub WideSum<Long>);

impl Fold for DeepSum {
    type In = Long;
    /// The sum, its tally and its error. The last number only makes its size a power of two.
    type Acc = [f64; 4];
    const NAME: &'static str = "deep_sum";
    const VECTORS: bool = false;

    fn empty(self) -> [f64; 4] {
        [0.0; 4]
    }

    #[inline(always)]
    fn lift(self, element: Long, position: u32) -> [f64; 4] {
        let [term, tally] = self.0.lift(element, position);
        [term, tally, 0.0, 0.0]
    }

    #[inline(always)]
    fn combine(self, a: [f64; 4], b: [f64; 4]) -> [f64; 4] {
        let sum = a[0] + b[0];
        let from_b = sum - a[0];
        [sum, a[1] + b[1], a[2] + b[2] + ((a[0] - (sum - from_b)) + (b[0] - from_b)), 0.0]
    }

    fn real(self, [sum, tally, error, _]: [f64; 4], window: Window) -> f64 {
        self.0.real([if sum.is_finite() { sum + error } else { sum }, tally], window)
    }

    fn is_missing(self, [_, tally, ..]: [f64; 4]) -> bool {
        tally == 0.0
    }
}

/// A norm: the largest magnitude, the sum of powers measured against it so that none overflows, and a tally.
#[derive(Clone, Copy)]
pub struct Norm<T> {
    power: f64,
    skipped: Skipped,
    elements: PhantomData<T>,
}

impl<T> Norm<T> {
    pub fn new(job: &Pooling, power: f64) -> Self {
        Self { power, skipped: Skipped::of(job), elements: PhantomData }
    }
}

impl<T: Real> Fold for Norm<T> {
    type In = T;
    /// The last number only makes its size a power of two.
    type Acc = [f64; 4];
    const NAME: &'static str = "lp";
    const VECTORS: bool = false;

    fn empty(self) -> [f64; 4] {
        [0.0; 4]
    }

    fn lift(self, element: T, _: u32) -> [f64; 4] {
        if self.skipped.has(element.value()) { [0.0; 4] } else { [element.value().abs(), 1.0, 1.0, 0.0] }
    }

    #[inline(never)]
    fn combine(self, a: [f64; 4], b: [f64; 4]) -> [f64; 4] {
        // By their bits, a NaN is the highest peak and so reaches the result.
        let (high, low) = if b[0].to_bits() > a[0].to_bits() { (b, a) } else { (a, b) };
        let weight =
            if low[0] == high[0] || low[1] == 0.0 { 1.0 } else { (low[0] / high[0]).powf(self.power) };
        [high[0], high[1] + low[1] * weight, a[2] + b[2], 0.0]
    }

    fn real(self, [peak, sum, tally, _]: [f64; 4], window: Window) -> f64 {
        let divisor = if self.skipped.divides_by_tally { tally } else { window.divisor };
        peak * (sum / divisor).powf(self.power.recip())
    }

    fn is_missing(self, [_, _, tally, _]: [f64; 4]) -> bool {
        tally == 0.0
    }
}
