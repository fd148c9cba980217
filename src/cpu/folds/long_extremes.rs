//! `max` and `min` in lanes of 64 bits, for the 64-bit types and for what no narrower fold takes.

use fearless_simd::prelude::*;
use fearless_simd::{i64x8, u8x64, u32x16};

use super::{Fold, Vector};
use crate::DType;
use crate::cpu::limits::Limits;
use crate::cpu::vectors::{LANES, Long, LongPlaced};
use crate::cpu::windows::Window;
use crate::geometry::Pooling;

/// The rank of what is missing, and of an empty accumulator.
const MISSING: i64 = i64::MIN;

/// The highest of signed ranks that are in the elements' order, or in the reverse of it for `min`.
///
/// Every rank is some integer's, so nodata frees one: it takes [`MISSING`], and the ranks below its own move up by one.
#[derive(Clone, Copy)]
pub struct LongMax {
    dtype: DType,
    /// Turns an integer's bits into a signed number of the same order.
    bias: i64,
    /// A float's bits other than its sign, and those of its infinity. An integer has 0 for both.
    magnitude: i64,
    infinity: i64,
    invert: i64,
    nan_rank: i64,
    /// Whether anything is missing, and the rank that nodata would have. That is [`MISSING`] if there is none.
    skips: bool,
    nodata: i64,
    /// The clamp's bounds, in order.
    bounds: [i64; 2],
}

impl LongMax {
    pub fn new(job: &Pooling, lowest: bool) -> Self {
        let (dtype, missing) = (job.unpooled.dtype(), job.missing());
        let fold = Self {
            dtype,
            bias: missing.keys.sign as i64 ^ i64::MIN,
            magnitude: missing.keys.magnitude as i64,
            infinity: missing.keys.infinity as i64,
            invert: -i64::from(lowest),
            nan_rank: if missing.nan { MISSING } else { i64::MAX },
            skips: missing.any(),
            nodata: MISSING,
            bounds: [0; 2],
        };
        let nodata = missing.nodata.filter(|&bits| !missing.keys.is_nan(bits));
        Self {
            nodata: nodata.map_or(MISSING, |bits| fold.order(bits as i64) ^ fold.invert),
            bounds: job.finish().bounds.map(|bits| fold.order(bits as i64)),
            ..fold
        }
    }

    /// A negative float gives its magnitude negated, so the two zeros tie.
    #[inline(always)]
    fn order(self, bits: i64) -> i64 {
        let negative = bits >> 63 & self.magnitude;
        (bits ^ self.bias ^ negative).wrapping_add(negative & 1)
    }

    #[inline(always)]
    fn bits(self, order: i64) -> i64 {
        let negative = order >> 63 & self.magnitude;
        order.wrapping_sub(negative & 1) ^ negative ^ self.bias
    }

    /// The winner's bits, kept between these bounds unless it is a NaN.
    #[inline(always)]
    fn winner(self, rank: i64, [low, high]: [i64; 2]) -> i64 {
        let order = rank.wrapping_sub((self.skips & (rank <= self.nodata)).into()) ^ self.invert;
        let is_nan = (self.magnitude != 0) & (rank == i64::MAX);
        if is_nan { self.magnitude } else { self.bits(order.max(low).min(high)) }
    }

    #[inline(always)]
    fn ranks<S: Simd>(self, simd: S, elements: &[Long]) -> i64x8<S> {
        let bits: i64x8<S> = u8x64::from_slice(simd, elements.as_flattened()).bitcast();
        let mut ranks = bits ^ (self.bias ^ self.invert);
        let magnitudes = bits & self.magnitude;
        if self.magnitude != 0 {
            ranks = bits.simd_lt(0).select(-magnitudes, magnitudes) ^ self.invert;
        }
        if self.nodata != MISSING {
            let moved = ranks.simd_lt(self.nodata).select(ranks + 1, ranks);
            ranks = ranks.simd_eq(self.nodata).select(i64x8::splat(simd, MISSING), moved);
        }
        if self.magnitude != 0 {
            ranks = magnitudes.simd_gt(self.infinity).select(i64x8::splat(simd, self.nan_rank), ranks);
        }
        ranks
    }
}

impl Fold for LongMax {
    type In = Long;
    type Acc = i64;
    const NAME: &'static str = "long_max";

    #[inline(always)]
    fn empty(self) -> i64 {
        MISSING
    }

    #[inline(always)]
    fn lift(self, element: Long, _: u32) -> i64 {
        let bits = i64::from_le_bytes(element);
        match self.order(bits) ^ self.invert {
            _ if bits & self.magnitude > self.infinity => self.nan_rank,
            rank if rank == self.nodata => MISSING,
            rank => rank + i64::from(rank < self.nodata),
        }
    }

    #[inline(always)]
    fn combine(self, a: i64, b: i64) -> i64 {
        a.max(b)
    }

    fn real(self, rank: i64, _: Window) -> f64 {
        self.dtype.value(self.winner(rank, [i64::MIN, i64::MAX]) as u64 & self.dtype.ones()).to_f64()
    }

    #[inline(always)]
    fn is_missing(self, rank: i64) -> bool {
        self.skips & (rank == MISSING)
    }

    #[inline(always)]
    fn element(self, rank: i64, _: Window, limits: Limits) -> Long {
        let bits = self.winner(rank, self.bounds) as u64;
        if self.is_missing(rank) { limits.finish.missing } else { bits }.to_le_bytes()
    }

    #[inline(always)]
    fn lift_all<S: Simd>(self, elements: &[Long; LANES], positions: u32x16<S>) -> Vector<S, Self> {
        [self.ranks(positions.simd, &elements[..8]), self.ranks(positions.simd, &elements[8..])]
    }

    #[inline(always)]
    fn combine_all<S: Simd>(self, a: Vector<S, Self>, b: Vector<S, Self>) -> Vector<S, Self> {
        [a[0].max(b[0]), a[1].max(b[1])]
    }
}

/// The same with the winner's position.
#[derive(Clone, Copy)]
pub struct LongWinner(pub LongMax);

impl Fold for LongWinner {
    type In = Long;
    type Acc = LongPlaced;
    const NAME: &'static str = "long_argmax";
    const POSITIONS: bool = true;

    #[inline(always)]
    fn empty(self) -> LongPlaced {
        LongPlaced::NONE
    }

    #[inline(always)]
    fn lift(self, element: Long, position: u32) -> LongPlaced {
        LongPlaced { rank: self.0.lift(element, position), position: position.into() }
    }

    #[inline(always)]
    fn combine(self, a: LongPlaced, b: LongPlaced) -> LongPlaced {
        a.better(b)
    }

    fn real(self, acc: LongPlaced, window: Window) -> f64 {
        self.0.real(acc.rank, window)
    }

    #[inline(always)]
    fn is_missing(self, acc: LongPlaced) -> bool {
        self.0.is_missing(acc.rank)
    }

    #[inline(always)]
    fn position(acc: LongPlaced) -> u32 {
        acc.position as u32
    }

    #[inline(always)]
    fn element(self, acc: LongPlaced, window: Window, limits: Limits) -> Long {
        self.0.element(acc.rank, window, limits)
    }

    #[inline(always)]
    fn lift_all<S: Simd>(self, elements: &[Long; LANES], positions: u32x16<S>) -> Vector<S, Self> {
        let ([low, high], (first, second)) = (self.0.lift_all(elements, positions), positions.widen());
        [(low, first.bitcast()), (high, second.bitcast())]
    }

    #[inline(always)]
    fn combine_all<S: Simd>(self, a: Vector<S, Self>, b: Vector<S, Self>) -> Vector<S, Self> {
        [LongPlaced::better_of_each(a[0], b[0]), LongPlaced::better_of_each(a[1], b[1])]
    }

    #[inline(always)]
    fn elements<S: Simd>(self, accs: Vector<S, Self>, window: Window, limits: Limits) -> [Long; LANES] {
        self.0.elements([accs[0].0, accs[1].0], window, limits)
    }
}
