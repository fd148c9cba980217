//! The reductions, as accumulators that vector loops can carry.
//!
//! `f32` and 8-bit elements are folded as they are. All other types are decoded a row at a time to
//! `f32`, which holds each of their values exactly; an integer is counted from its zero point.

use bytemuck::Pod;

use super::sink::{Sink, Window};

/// An `f32` at any alignment.
pub type Word = [u8; 4];

pub trait Fold: Copy + Send + Sync + 'static {
    type In: Pod + Send + Sync;
    type Acc: Pod + Send + Sync;
    const NAME: &'static str;
    /// Whether `lift` uses its position.
    const POSITIONS: bool = false;

    fn empty(self) -> Self::Acc;
    fn lift(self, element: Self::In, position: u32) -> Self::Acc;
    /// Commutative, so that ties don't depend on the order in which taps are met.
    fn combine(self, a: Self::Acc, b: Self::Acc) -> Self::Acc;
    /// The result of a window that has taps, in the input's steps.
    fn real(self, acc: Self::Acc, window: Window) -> f64;

    fn position(_acc: Self::Acc) -> u32 {
        0
    }

    /// The result as an element of the input's type and scale, for folds that read it undecoded.
    #[inline(always)]
    fn element(self, acc: Self::Acc, window: Window, sink: &Sink) -> Self::In {
        let value = self.real(acc, window);
        match size_of::<Self::In>() {
            1 => bytemuck::cast(sink.byte(value)),
            _ => bytemuck::cast(sink.word(value as f32)),
        }
    }
}

/// Folds another fold's accumulators.
#[derive(Clone, Copy)]
pub struct Again<F>(pub F);

impl<F: Fold> Fold for Again<F> {
    type In = F::Acc;
    type Acc = F::Acc;
    const NAME: &'static str = F::NAME;

    #[inline(always)]
    fn empty(self) -> F::Acc {
        self.0.empty()
    }

    #[inline(always)]
    fn lift(self, acc: F::Acc, _: u32) -> F::Acc {
        acc
    }

    #[inline(always)]
    fn combine(self, a: F::Acc, b: F::Acc) -> F::Acc {
        self.0.combine(a, b)
    }

    fn real(self, acc: F::Acc, window: Window) -> f64 {
        self.0.real(acc, window)
    }
}

/// `max`, or `min` as the `max` of negated values.
#[derive(Clone, Copy)]
pub struct FloatMax {
    pub sign: u32,
}

impl Fold for FloatMax {
    type In = Word;
    type Acc = f32;
    const NAME: &'static str = "max";

    #[inline(always)]
    fn empty(self) -> f32 {
        f32::NEG_INFINITY
    }

    #[inline(always)]
    fn lift(self, element: Word, _: u32) -> f32 {
        f32::from_bits(u32::from_le_bytes(element) ^ self.sign)
    }

    #[inline(always)]
    fn combine(self, a: f32, b: f32) -> f32 {
        let higher = if b > a { b } else { a };
        if b.is_nan() { b } else { higher }
    }

    #[inline(always)]
    fn real(self, acc: f32, _: Window) -> f64 {
        f32::from_bits(acc.to_bits() ^ self.sign).into()
    }
}

/// A sum in `f32`, for windows whose sums are shallow enough to meet the error bound.
#[derive(Clone, Copy)]
pub struct FloatSum;

impl Fold for FloatSum {
    type In = Word;
    type Acc = f32;
    const NAME: &'static str = "sum";

    /// The zero that adding changes nothing by, so that the compiler can drop the addition.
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
        (acc * window.divisor.recip() as f32).into()
    }
}

/// How to read an 8-bit element as a byte that orders as its value does.
#[derive(Clone, Copy)]
pub struct Bytes {
    /// Moves a signed type's lowest value to 0.
    pub bias: u8,
    /// The zero point, moved likewise.
    pub zero: u8,
}

/// `max` of bytes, or `min` as the `max` of inverted ones.
#[derive(Clone, Copy)]
pub struct ByteMax {
    pub bytes: Bytes,
    pub invert: u8,
}

impl Fold for ByteMax {
    type In = u8;
    type Acc = u8;
    const NAME: &'static str = "max";

    #[inline(always)]
    fn empty(self) -> u8 {
        0
    }

    #[inline(always)]
    fn lift(self, element: u8, _: u32) -> u8 {
        element ^ (self.bytes.bias ^ self.invert)
    }

    #[inline(always)]
    fn combine(self, a: u8, b: u8) -> u8 {
        a.max(b)
    }

    #[inline(always)]
    fn real(self, acc: u8, _: Window) -> f64 {
        f64::from(acc ^ self.invert) - f64::from(self.bytes.zero)
    }

    #[inline(always)]
    fn element(self, acc: u8, _: Window, sink: &Sink) -> u8 {
        let [low, high] = sink.byte_bounds;
        (acc ^ self.invert).max(low).min(high) ^ self.bytes.bias
    }
}

/// An exact sum of bytes, for windows whose sums fit.
#[derive(Clone, Copy)]
pub struct ByteSum(pub Bytes);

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
}

/// A rank and a position in one number: the highest is the highest rank at the lowest position.
#[inline(always)]
fn placed(rank: i32, position: u32) -> i64 {
    i64::from(rank) << 32 | i64::from(!position)
}

/// `max` or `min` with its position, and under either rule for NaN.
#[derive(Clone, Copy)]
pub struct FloatWinner {
    pub sign: u32,
    /// Above every number, or below them all.
    pub nan_rank: i32,
}

impl Fold for FloatWinner {
    type In = Word;
    type Acc = i64;
    const NAME: &'static str = "argmax";
    const POSITIONS: bool = true;

    #[inline(always)]
    fn empty(self) -> i64 {
        i64::MIN
    }

    #[inline(always)]
    fn lift(self, element: Word, position: u32) -> i64 {
        let bits = (u32::from_le_bytes(element) ^ self.sign) as i32;
        let magnitude = bits & i32::MAX;
        let rank = if bits < 0 { -magnitude } else { magnitude };
        placed(if magnitude > f32::INFINITY.to_bits() as i32 { self.nan_rank } else { rank }, position)
    }

    #[inline(always)]
    fn combine(self, a: i64, b: i64) -> i64 {
        a.max(b)
    }

    /// Either rank of a NaN has the magnitude of one.
    #[inline(always)]
    fn real(self, acc: i64, _: Window) -> f64 {
        let rank = (acc >> 32) as i32;
        f32::from_bits((rank.unsigned_abs() | (rank & i32::MIN) as u32) ^ self.sign).into()
    }

    #[inline(always)]
    fn position(acc: i64) -> u32 {
        !acc as u32
    }
}

/// The same for bytes.
#[derive(Clone, Copy)]
pub struct ByteWinner(pub ByteMax);

impl Fold for ByteWinner {
    type In = u8;
    type Acc = i64;
    const NAME: &'static str = "argmax";
    const POSITIONS: bool = true;

    #[inline(always)]
    fn empty(self) -> i64 {
        i64::MIN
    }

    #[inline(always)]
    fn lift(self, element: u8, position: u32) -> i64 {
        placed(self.0.lift(element, position).into(), position)
    }

    #[inline(always)]
    fn combine(self, a: i64, b: i64) -> i64 {
        a.max(b)
    }

    fn real(self, acc: i64, window: Window) -> f64 {
        self.0.real((acc >> 32) as u8, window)
    }

    #[inline(always)]
    fn position(acc: i64) -> u32 {
        !acc as u32
    }

    #[inline(always)]
    fn element(self, acc: i64, window: Window, sink: &Sink) -> u8 {
        self.0.element((acc >> 32) as u8, window, sink)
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
}
