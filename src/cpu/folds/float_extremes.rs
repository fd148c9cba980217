//! `max` and `min` of whatever is read as `f32`, with and without the winner's position.

use bytemuck::cast;
use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16, u32x16};

use super::{Fold, Skipped, Vector, words};
use crate::cpu::limits::Limits;
use crate::cpu::vectors::{LANES, Placed, Word};
use crate::cpu::windows::Window;
use crate::geometry::Pooling;

/// `max`, or `min` as the `max` of negated values.
#[derive(Clone, Copy)]
pub struct FloatMax {
    sign: u32,
}

impl FloatMax {
    pub fn new(lowest: bool) -> Self {
        Self { sign: u32::from(lowest) << 31 }
    }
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
        // All ones are a NaN.
        let nans =
            (a.is_nan() | b.is_nan()).select(u32x16::splat(a.simd, u32::MAX), u32x16::splat(a.simd, 0));
        (a.max(b).bitcast::<u32x16<S>>() | nans).bitcast()
    }

    #[inline(always)]
    fn combine_lanes<S: Simd>(self, accs: Vector<S, Self>) -> f32 {
        if accs.is_nan().any_true() { f32::NAN } else { accs.reduce_max() }
    }

    #[inline(always)]
    fn elements<S: Simd>(self, accs: Vector<S, Self>, _: Window, limits: Limits) -> [Self::In; LANES] {
        cast(limits.floats::<S>((accs.bitcast::<u32x16<S>>() ^ self.sign).bitcast()).to_array())
    }
}

/// The rank of what is missing, which is below every number's. As a float's magnitude it is a NaN.
const MISSING: i32 = -i32::MAX;

/// `max` or `min` on integers that are in the floats' order, which leave room for what is missing.
#[derive(Clone, Copy)]
pub struct FloatRank<const NODATA: bool> {
    sign: u32,
    /// The rank of a NaN. It is above every number's if NaNs propagate.
    nan_rank: i32,
    nodata: f32,
}

impl<const NODATA: bool> FloatRank<NODATA> {
    pub fn new(job: &Pooling, lowest: bool) -> Self {
        let Skipped { nan, nodata, .. } = Skipped::of(job);
        Self {
            sign: u32::from(lowest) << 31,
            nan_rank: if nan { MISSING } else { i32::MAX },
            nodata: nodata as f32,
        }
    }
}

impl<const NODATA: bool> Fold for FloatRank<NODATA> {
    type In = Word;
    type Acc = i32;
    const NAME: &'static str = "max";

    #[inline(always)]
    fn empty(self) -> i32 {
        i32::MIN
    }

    #[inline(always)]
    fn lift(self, element: Word, _: u32) -> i32 {
        let (value, bits) = (f32::from_le_bytes(element), (u32::from_le_bytes(element) ^ self.sign) as i32);
        match value {
            _ if value.is_nan() => self.nan_rank,
            _ if NODATA && value == self.nodata => MISSING,
            _ if bits < 0 => -(bits & i32::MAX),
            _ => bits,
        }
    }

    #[inline(always)]
    fn combine(self, a: i32, b: i32) -> i32 {
        a.max(b)
    }

    /// A NaN needs no special case, because the magnitude of either `nan_rank` is a NaN's bit pattern.
    #[inline(always)]
    fn real(self, rank: i32, _: Window) -> f64 {
        f32::from_bits((rank.unsigned_abs() | (rank & i32::MIN) as u32) ^ self.sign).into()
    }

    #[inline(always)]
    fn is_missing(self, rank: i32) -> bool {
        NODATA && rank == MISSING
    }

    #[inline(always)]
    fn lift_all<S: Simd>(self, elements: &[Self::In; LANES], positions: u32x16<S>) -> Vector<S, Self> {
        let (simd, words) = (positions.simd, words(positions.simd, elements));
        let bits: i32x16<S> = (words ^ self.sign).bitcast();
        let magnitudes = bits & i32::MAX;
        let ranks = bits.simd_lt(0).select(-magnitudes, magnitudes);
        let ranks = magnitudes
            .simd_gt(f32::INFINITY.to_bits() as i32)
            .select(i32x16::splat(simd, self.nan_rank), ranks);
        match NODATA {
            true => {
                words.bitcast::<f32x16<S>>().simd_eq(self.nodata).select(i32x16::splat(simd, MISSING), ranks)
            }
            false => ranks,
        }
    }

    #[inline(always)]
    fn combine_all<S: Simd>(self, a: Vector<S, Self>, b: Vector<S, Self>) -> Vector<S, Self> {
        a.max(b)
    }

    #[inline(always)]
    fn elements<S: Simd>(self, ranks: Vector<S, Self>, _: Window, limits: Limits) -> [Self::In; LANES] {
        let values = limits.floats::<S>(((ranks.abs() | (ranks & i32::MIN)) ^ self.sign as i32).bitcast());
        let missing = f32x16::splat(ranks.simd, f32::from_bits(limits.finish.missing as u32));
        cast(if NODATA { ranks.simd_eq(MISSING).select(missing, values) } else { values }.to_array())
    }
}

/// The same with the winner's position.
#[derive(Clone, Copy)]
pub struct FloatWinner<const NODATA: bool>(pub FloatRank<NODATA>);

impl<const NODATA: bool> Fold for FloatWinner<NODATA> {
    type In = Word;
    type Acc = Placed;
    const NAME: &'static str = "argmax";
    const POSITIONS: bool = true;

    #[inline(always)]
    fn empty(self) -> Placed {
        Placed::NONE
    }

    #[inline(always)]
    fn lift(self, element: Word, position: u32) -> Placed {
        Placed { rank: self.0.lift(element, position), position }
    }

    #[inline(always)]
    fn combine(self, a: Placed, b: Placed) -> Placed {
        a.better(b)
    }

    #[inline(always)]
    fn real(self, acc: Placed, window: Window) -> f64 {
        self.0.real(acc.rank, window)
    }

    #[inline(always)]
    fn is_missing(self, acc: Placed) -> bool {
        self.0.is_missing(acc.rank)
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
        (self.0.lift_all(elements, positions), positions)
    }

    #[inline(always)]
    fn combine_all<S: Simd>(self, a: Vector<S, Self>, b: Vector<S, Self>) -> Vector<S, Self> {
        Placed::better_of_each(a, b)
    }

    #[inline(always)]
    fn elements<S: Simd>(self, accs: Vector<S, Self>, window: Window, limits: Limits) -> [Self::In; LANES] {
        self.0.elements(accs.0, window, limits)
    }
}
