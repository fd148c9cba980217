//! `max` and `min`, with and without the winner's position.

use fearless_simd::prelude::*;
use fearless_simd::{i32x16, u32x16};

use super::{Fold, Ordered, Vector, words};
use crate::cpu::limits::Limits;
use crate::cpu::vectors::{Accumulator, LANES, Placed, Word, narrow, widen};
use crate::cpu::windows::Window;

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
        if b > a || b.is_nan() { b } else { a }
    }

    #[inline(always)]
    fn real(self, acc: f32, _: Window) -> f64 {
        f32::from_bits(acc.to_bits() ^ self.sign).into()
    }

    #[inline(always)]
    fn lift_all<S: Simd>(self, elements: &[Self::In; LANES], positions: u32x16<S>) -> Vector<S, Self> {
        (words(positions.simd, elements) ^ self.sign).bitcast()
    }

    #[inline(always)]
    fn combine_all<S: Simd>(self, a: Vector<S, Self>, b: Vector<S, Self>) -> Vector<S, Self> {
        (a.simd_eq(a) & b.simd_eq(b)).select(a.max(b), f32::NAN.simd_into(a.simd))
    }

    #[inline(always)]
    fn combine_lanes<S: Simd>(self, accs: Vector<S, Self>) -> f32 {
        if accs.is_nan().any_true() { f32::NAN } else { accs.reduce_max() }
    }

    #[inline(always)]
    fn elements<S: Simd>(self, accs: Vector<S, Self>, _: Window, limits: Limits) -> [Self::In; LANES] {
        limits.words((accs.bitcast::<u32x16<S>>() ^ self.sign).bitcast())
    }
}

/// `max` of bytes, or `min` as the `max` of inverted ones.
#[derive(Clone, Copy)]
pub struct ByteMax {
    pub bytes: Ordered,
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
    fn element(self, acc: u8, _: Window, limits: Limits) -> u8 {
        let [low, high] = limits.bytes;
        (acc ^ self.invert).max(low).min(high) ^ self.bytes.bias
    }

    #[inline(always)]
    fn lift_all<S: Simd>(self, elements: &[Self::In; LANES], positions: u32x16<S>) -> Vector<S, Self> {
        u8::load(positions.simd, elements) ^ (self.bytes.bias ^ self.invert)
    }

    #[inline(always)]
    fn combine_all<S: Simd>(self, a: Vector<S, Self>, b: Vector<S, Self>) -> Vector<S, Self> {
        a.max(b)
    }

    #[inline(always)]
    fn elements<S: Simd>(self, accs: Vector<S, Self>, _: Window, limits: Limits) -> [Self::In; LANES] {
        let [low, high] = limits.bytes;
        ((accs ^ self.invert).max(low).min(high) ^ self.bytes.bias).to_array()
    }
}

const NO_WINNER: Placed = Placed { rank: i32::MIN, position: 0 };

/// The higher rank wins, and of equal ranks the lower position does.
#[inline(always)]
fn better(a: Placed, b: Placed) -> Placed {
    if (b.rank, a.position) > (a.rank, b.position) { b } else { a }
}

#[inline(always)]
fn better_of_each<S: Simd>(a: (i32x16<S>, u32x16<S>), b: (i32x16<S>, u32x16<S>)) -> (i32x16<S>, u32x16<S>) {
    let wins = b.0.simd_gt(a.0) | (b.0.simd_eq(a.0) & b.1.simd_lt(a.1));
    (a.0.max(b.0), wins.select(b.1, a.1))
}

/// `max` or `min` with its position, and under either rule for NaN.
#[derive(Clone, Copy)]
pub struct FloatWinner {
    pub sign: u32,
    /// The rank of a NaN. It is above every number's if NaNs propagate, and below if they are ignored.
    pub nan_rank: i32,
}

impl Fold for FloatWinner {
    type In = Word;
    type Acc = Placed;
    const NAME: &'static str = "argmax";
    const POSITIONS: bool = true;

    #[inline(always)]
    fn empty(self) -> Placed {
        NO_WINNER
    }

    #[inline(always)]
    fn lift(self, element: Word, position: u32) -> Placed {
        let bits = (u32::from_le_bytes(element) ^ self.sign) as i32;
        let magnitude = bits & i32::MAX;
        let rank = if bits < 0 { -magnitude } else { magnitude };
        Placed {
            rank: if magnitude > f32::INFINITY.to_bits() as i32 { self.nan_rank } else { rank },
            position,
        }
    }

    #[inline(always)]
    fn combine(self, a: Placed, b: Placed) -> Placed {
        better(a, b)
    }

    /// A NaN needs no special case, because the magnitude of either `nan_rank` is a NaN's bit pattern.
    #[inline(always)]
    fn real(self, acc: Placed, _: Window) -> f64 {
        let rank = acc.rank;
        f32::from_bits((rank.unsigned_abs() | (rank & i32::MIN) as u32) ^ self.sign).into()
    }

    #[inline(always)]
    fn position(acc: Placed) -> u32 {
        acc.position
    }

    #[inline(always)]
    fn positions<S: Simd>(_: S, accs: Vector<S, Self>) -> u32x16<S> {
        accs.1
    }

    #[inline(always)]
    fn lift_all<S: Simd>(self, elements: &[Self::In; LANES], positions: u32x16<S>) -> Vector<S, Self> {
        let bits: i32x16<S> = (words(positions.simd, elements) ^ self.sign).bitcast();
        let magnitudes = bits & i32::MAX;
        let ranks = bits.simd_lt(0).select(-magnitudes, magnitudes);
        (
            magnitudes
                .simd_gt(f32::INFINITY.to_bits() as i32)
                .select(i32x16::splat(positions.simd, self.nan_rank), ranks),
            positions,
        )
    }

    #[inline(always)]
    fn combine_all<S: Simd>(self, a: Vector<S, Self>, b: Vector<S, Self>) -> Vector<S, Self> {
        better_of_each(a, b)
    }

    #[inline(always)]
    fn elements<S: Simd>(self, accs: Vector<S, Self>, _: Window, limits: Limits) -> [Self::In; LANES] {
        let (ranks, _) = accs;
        limits.words(((ranks.abs() | (ranks & i32::MIN)) ^ self.sign as i32).bitcast())
    }
}

/// `max` or `min` of bytes, with the winner's position.
#[derive(Clone, Copy)]
pub struct ByteWinner(pub ByteMax);

impl Fold for ByteWinner {
    type In = u8;
    type Acc = Placed;
    const NAME: &'static str = "argmax";
    const POSITIONS: bool = true;

    #[inline(always)]
    fn empty(self) -> Placed {
        NO_WINNER
    }

    #[inline(always)]
    fn lift(self, element: u8, position: u32) -> Placed {
        Placed { rank: self.0.lift(element, position).into(), position }
    }

    #[inline(always)]
    fn combine(self, a: Placed, b: Placed) -> Placed {
        better(a, b)
    }

    fn real(self, acc: Placed, window: Window) -> f64 {
        self.0.real(acc.rank as u8, window)
    }

    #[inline(always)]
    fn position(acc: Placed) -> u32 {
        acc.position
    }

    #[inline(always)]
    fn positions<S: Simd>(_: S, accs: Vector<S, Self>) -> u32x16<S> {
        accs.1
    }

    #[inline(always)]
    fn element(self, acc: Placed, window: Window, limits: Limits) -> u8 {
        self.0.element(acc.rank as u8, window, limits)
    }

    #[inline(always)]
    fn lift_all<S: Simd>(self, elements: &[Self::In; LANES], positions: u32x16<S>) -> Vector<S, Self> {
        (widen(self.0.lift_all(elements, positions)), positions)
    }

    #[inline(always)]
    fn combine_all<S: Simd>(self, a: Vector<S, Self>, b: Vector<S, Self>) -> Vector<S, Self> {
        better_of_each(a, b)
    }

    #[inline(always)]
    fn elements<S: Simd>(self, accs: Vector<S, Self>, window: Window, limits: Limits) -> [Self::In; LANES] {
        self.0.elements(narrow(accs.0), window, limits)
    }
}
