//! The folds of taps that have weights. `cpu/weights.rs` has joined each element with its weight already.

use bytemuck::cast;
use fearless_simd::prelude::*;
use fearless_simd::u32x16;

use super::{Fold, Vector};
use crate::cpu::vectors::LANES;
use crate::cpu::weights::NO_WEIGHT;
use crate::cpu::windows::Window;
use crate::descriptor::Term;
use crate::geometry::{Finish, Missing, Pooling};
use crate::total::{Adding, Total};
use crate::{DType, NO_INDEX};

/// A sum of products and the sum of their weights, in `f64`.
#[derive(Clone, Copy)]
pub struct ProductSum {
    squares: bool,
    divides: bool,
    /// The share of an element that is wholly in an area window.
    unit: f64,
    has_nodata: bool,
}

impl ProductSum {
    pub fn new(job: &Pooling, squares: bool) -> Self {
        let unit = job.area.iter().flatten().map(|coverage| f64::from(coverage.unit())).product();
        Self { squares, divides: job.op.reduce.divides(), unit, has_nodata: job.op.nodata.is_some() }
    }
}

impl Fold for ProductSum {
    type In = [u8; 16];
    type Acc = [f64; 2];
    const NAME: &'static str = "weighted_sum";

    #[inline(always)]
    fn empty(self) -> [f64; 2] {
        NO_WEIGHT
    }

    #[inline(always)]
    fn lift(self, product: [u8; 16], _: u32) -> [f64; 2] {
        cast(product)
    }

    #[inline(always)]
    fn combine(self, a: [f64; 2], b: [f64; 2]) -> [f64; 2] {
        [a[0] + b[0], a[1] + b[1]]
    }

    #[inline(always)]
    fn real(self, [sum, weight]: [f64; 2], _: Window) -> f64 {
        let mean = sum / if self.divides && weight > 0.0 { weight } else { self.unit };
        if self.squares { mean.sqrt() } else { mean }
    }

    #[inline(always)]
    fn is_missing(self, [_, weight]: [f64; 2]) -> bool {
        weight == 0.0 && (self.has_nodata || weight.is_sign_positive())
    }

    #[inline(always)]
    fn lift_all<S: Simd>(self, products: &[[u8; 16]; LANES], _: u32x16<S>) -> Vector<S, Self> {
        cast(*products)
    }

    #[inline(always)]
    fn combine_all<S: Simd>(self, mut a: Vector<S, Self>, b: Vector<S, Self>) -> Vector<S, Self> {
        for lane in 0..LANES {
            a[lane] = self.combine(a[lane], b[lane]);
        }
        a
    }
}

/// The sums and norms that an `f64` would round too much.
#[derive(Clone, Copy)]
pub struct PreciseSum(pub Adding);

impl PreciseSum {
    pub fn new(job: &Pooling, term: Term) -> Self {
        Self(Adding::new(job, term))
    }
}

impl Fold for PreciseSum {
    type In = Total;
    type Acc = Total;
    const NAME: &'static str = "precise_sum";
    const VECTORS: bool = false;
    const GIVES_BITS: bool = true;

    fn empty(self) -> Total {
        Total::default()
    }

    fn lift(self, total: Total, _: u32) -> Total {
        total
    }

    fn combine(self, a: Total, b: Total) -> Total {
        self.0.join(a, b)
    }

    fn bits(self, total: Total, _: Window, finish: &Finish) -> u64 {
        self.0.element(total, finish)
    }
}

/// The highest or the lowest of the taps that have any weight.
#[derive(Clone, Copy)]
pub struct PresentWinner {
    dtype: DType,
    missing: Missing,
    flip: u64,
}

/// Of the taps in a window, a NaN beats a number, which beats what is missing, which beats what has no weight.
const ABSENT: u128 = 0;
const MISSING: u128 = 1;
const NUMBER: u128 = 2;
const NAN: u128 = 3;

impl PresentWinner {
    pub fn new(job: &Pooling, lowest: bool) -> Self {
        let dtype = job.unpooled.dtype();
        Self { dtype, missing: job.missing(), flip: if lowest { dtype.ones() } else { 0 } }
    }
}

impl Fold for PresentWinner {
    type In = [u8; 16];
    /// Its standing, its key and its flipped position, from the high bits down.
    type Acc = u128;
    const NAME: &'static str = "weighted_winner";
    const POSITIONS: bool = true;
    const VECTORS: bool = false;
    const GIVES_BITS: bool = true;

    fn empty(self) -> u128 {
        ABSENT
    }

    #[inline(always)]
    fn lift(self, element: [u8; 16], position: u32) -> u128 {
        let ([bits, is_present], keys): ([u64; 2], _) = (cast(element), self.missing.keys);
        // The two zeros tie.
        let bits = if self.dtype.is_float() && bits == keys.sign { 0 } else { bits };
        let (standing, key) = match () {
            () if is_present == 0 => return ABSENT,
            () if self.missing.has(bits) => (MISSING, 0),
            () if keys.is_nan(bits) => (NAN, 0),
            () => (NUMBER, keys.key(bits) ^ self.flip),
        };
        standing << 96 | u128::from(key) << 32 | u128::from(!position)
    }

    #[inline(always)]
    fn combine(self, a: u128, b: u128) -> u128 {
        a.max(b)
    }

    fn position(acc: u128) -> u32 {
        if acc == ABSENT { NO_INDEX } else { !(acc as u32) }
    }

    fn bits(self, acc: u128, _: Window, finish: &Finish) -> u64 {
        match acc >> 96 {
            ABSENT => finish.empty,
            MISSING => finish.missing,
            NAN => finish.stored(f64::NAN.into()),
            _ => finish.stored(self.dtype.value(self.missing.keys.bits((acc >> 32) as u64 ^ self.flip))),
        }
    }
}
