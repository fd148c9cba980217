//! The reductions, as accumulators that vector loops can carry.
//!
//! `f32` and 8-bit elements are folded as they are. All other types are decoded a row at a time to
//! `f32`, which holds each of their values exactly; an integer is counted from its zero point.

mod extremes;
mod sums;

pub use extremes::{ByteMax, ByteWinner, FloatMax, FloatWinner};
pub use sums::{ByteSum, FloatSum, Norm, WideSum};

use bytemuck::{Pod, cast};
use fearless_simd::prelude::*;
use fearless_simd::{u8x64, u32x16};

use super::limits::Limits;
use super::vectors::{Accumulator, LANES, Word};
use super::windows::Window;

pub type Vector<S, F> = <<F as Fold>::Acc as Accumulator>::Vector<S>;

/// Each step is given for one element, and for a vector of them where the default would be slow.
pub trait Fold: Copy + Send + Sync + 'static {
    type In: Pod + Send + Sync;
    type Acc: Accumulator;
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

    #[inline(always)]
    fn positions<S: Simd>(simd: S, _accs: Vector<S, Self>) -> u32x16<S> {
        u32x16::splat(simd, 0)
    }

    /// The result as an element of the input's type and scale, for folds that read it undecoded.
    #[inline(always)]
    fn element(self, acc: Self::Acc, window: Window, limits: Limits) -> Self::In {
        let value = self.real(acc, window);
        match size_of::<Self::In>() {
            1 => cast(limits.byte(value)),
            _ => cast(limits.word(value as f32)),
        }
    }

    #[inline(always)]
    fn lift_all<S: Simd>(self, elements: &[Self::In; LANES], positions: u32x16<S>) -> Vector<S, Self> {
        let mut accs = [self.empty(); LANES];
        for lane in 0..LANES {
            accs[lane] = self.lift(elements[lane], positions[lane]);
        }
        Self::Acc::load(positions.simd, &accs)
    }

    fn combine_all<S: Simd>(self, a: Vector<S, Self>, b: Vector<S, Self>) -> Vector<S, Self>;

    #[inline(always)]
    fn combine_lanes<S: Simd>(self, accs: Vector<S, Self>) -> Self::Acc {
        let mut lanes = Self::Acc::store(accs);
        for half in [8, 4, 2, 1] {
            for lane in 0..half {
                lanes[lane] = self.combine(lanes[lane], lanes[half + lane]);
            }
        }
        lanes[0]
    }

    #[inline(always)]
    fn elements<S: Simd>(self, accs: Vector<S, Self>, window: Window, limits: Limits) -> [Self::In; LANES] {
        let (accs, mut elements) = (Self::Acc::store(accs), [bytemuck::Zeroable::zeroed(); LANES]);
        for lane in 0..LANES {
            elements[lane] = self.element(accs[lane], window, limits);
        }
        elements
    }
}

#[inline(always)]
fn words<S: Simd>(simd: S, elements: &[Word; LANES]) -> u32x16<S> {
    u8x64::from_slice(simd, elements.as_flattened()).bitcast()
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

    #[inline(always)]
    fn lift_all<S: Simd>(self, elements: &[Self::In; LANES], positions: u32x16<S>) -> Vector<S, Self> {
        F::Acc::load(positions.simd, elements)
    }

    #[inline(always)]
    fn combine_all<S: Simd>(self, a: Vector<S, Self>, b: Vector<S, Self>) -> Vector<S, Self> {
        self.0.combine_all::<S>(a, b)
    }

    #[inline(always)]
    fn combine_lanes<S: Simd>(self, accs: Vector<S, Self>) -> F::Acc {
        self.0.combine_lanes::<S>(accs)
    }
}

/// How to read an 8-bit element as a byte that orders as its value does.
#[derive(Clone, Copy)]
pub struct Ordered {
    /// Moves a signed type's lowest value to 0.
    pub bias: u8,
    /// The zero point, moved likewise.
    pub zero: u8,
}
