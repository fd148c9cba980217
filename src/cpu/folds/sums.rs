//! Sums and norms.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, u32x16};

use super::{Fold, Ordered, Vector, words};
use crate::cpu::limits::Limits;
use crate::cpu::vectors::{Accumulator, LANES, Word, widen};
use crate::cpu::windows::Window;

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
        limits.words(accs * window.weight)
    }
}

/// If both the number of taps and the divisor are at most this, a mean of bytes can be found in `f32`.
/// It is then never so close to a half that the division's rounding could carry it to the other side.
const EXACT_IN_F32: f64 = 4096.0;

/// An exact sum of bytes, for windows whose sums fit.
#[derive(Clone, Copy)]
pub struct ByteSum(pub Ordered);

impl Fold for ByteSum {
    type In = u8;
    type Acc = i32;
    const NAME: &'static str = "sum";

    #[inline(always)]
    fn empty(self) -> i32 {
        0
    }

    #[inline(always)]
    fn lift(self, element: u8, _: u32) -> i32 {
        (element ^ self.0.bias).into()
    }

    #[inline(always)]
    fn combine(self, a: i32, b: i32) -> i32 {
        a.wrapping_add(b)
    }

    #[inline(always)]
    fn real(self, acc: i32, window: Window) -> f64 {
        (f64::from(acc) - window.taps * f64::from(self.0.zero)) / window.divisor
    }

    #[inline(always)]
    fn lift_all<S: Simd>(self, elements: &[Self::In; LANES], positions: u32x16<S>) -> Vector<S, Self> {
        widen(u8::load(positions.simd, elements) ^ self.0.bias)
    }

    #[inline(always)]
    fn combine_all<S: Simd>(self, a: Vector<S, Self>, b: Vector<S, Self>) -> Vector<S, Self> {
        a + b
    }

    #[inline(always)]
    fn elements<S: Simd>(self, accs: Vector<S, Self>, window: Window, limits: Limits) -> [Self::In; LANES] {
        if window.taps.max(window.divisor) > EXACT_IN_F32 {
            return accs.to_array().map(|acc| self.element(acc, window, limits));
        }
        let steps = f32x16::float_from(accs) - (window.taps * f64::from(self.0.zero)) as f32;
        limits.bytes_of(steps / window.divisor as f32).to_array()
    }
}

/// A sum of values or of squares in `f64`, which is exact for integers, and a tally of its terms.
#[derive(Clone, Copy)]
pub struct WideSum {
    pub squares: bool,
    pub ignores_nan: bool,
    pub divides_by_tally: bool,
}

impl Fold for WideSum {
    type In = Word;
    type Acc = [f64; 2];
    const NAME: &'static str = "wide_sum";

    #[inline(always)]
    fn empty(self) -> [f64; 2] {
        [0.0; 2]
    }

    #[inline(always)]
    fn lift(self, element: Word, _: u32) -> [f64; 2] {
        let value = f64::from(f32::from_le_bytes(element));
        let term = if self.squares { value * value } else { value };
        if self.ignores_nan & value.is_nan() { [0.0; 2] } else { [term, 1.0] }
    }

    #[inline(always)]
    fn combine(self, a: [f64; 2], b: [f64; 2]) -> [f64; 2] {
        [a[0] + b[0], a[1] + b[1]]
    }

    #[inline(always)]
    fn real(self, [sum, tally]: [f64; 2], window: Window) -> f64 {
        let mean = if tally == 0.0 {
            f64::NAN
        } else {
            sum / if self.divides_by_tally { tally } else { window.divisor }
        };
        if self.squares { mean.sqrt() } else { mean }
    }

    #[inline(always)]
    fn combine_all<S: Simd>(self, a: Vector<S, Self>, b: Vector<S, Self>) -> Vector<S, Self> {
        combine_each(self, a, b)
    }
}

/// `lp`: the largest magnitude, and the sum of powers measured against it, so that none overflows.
#[derive(Clone, Copy)]
pub struct Norm {
    pub power: f64,
    pub ignores_nan: bool,
}

impl Fold for Norm {
    type In = Word;
    type Acc = [f64; 2];
    const NAME: &'static str = "lp";

    fn empty(self) -> [f64; 2] {
        [0.0; 2]
    }

    fn lift(self, element: Word, _: u32) -> [f64; 2] {
        let magnitude = f64::from(f32::from_le_bytes(element)).abs();
        if self.ignores_nan && magnitude.is_nan() { [0.0; 2] } else { [magnitude, 1.0] }
    }

    #[inline(never)]
    fn combine(self, a: [f64; 2], b: [f64; 2]) -> [f64; 2] {
        // By their bits, a NaN is the highest peak and so reaches the result.
        let (high, low) = if b[0].to_bits() > a[0].to_bits() { (b, a) } else { (a, b) };
        let weight =
            if low[0] == high[0] || low[1] == 0.0 { 1.0 } else { (low[0] / high[0]).powf(self.power) };
        [high[0], high[1] + low[1] * weight]
    }

    fn real(self, [peak, sum]: [f64; 2], _: Window) -> f64 {
        if sum == 0.0 { f64::NAN } else { peak * sum.powf(self.power.recip()) }
    }

    #[inline(always)]
    fn combine_all<S: Simd>(self, a: Vector<S, Self>, b: Vector<S, Self>) -> Vector<S, Self> {
        combine_each(self, a, b)
    }
}

#[inline(always)]
fn combine_each<F: Fold>(fold: F, mut a: [F::Acc; LANES], b: [F::Acc; LANES]) -> [F::Acc; LANES] {
    for lane in 0..LANES {
        a[lane] = fold.combine(a[lane], b[lane]);
    }
    a
}
