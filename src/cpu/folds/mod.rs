//! The reductions, as accumulators that vector loops can carry.
//!
//! A fold takes its elements as they are stored, or decoded a row at a time to a float type that holds
//! each of their values exactly. `forward.rs` says which.

mod float_extremes;
mod float_sums;
mod integer_sums;
mod key_extremes;
mod long_extremes;
mod spreads;
mod weighted;

pub use float_extremes::{FloatMax, FloatRank, FloatWinner};
pub use float_sums::{DeepSum, FloatSum, LongSum, Norm, TalliedSum, WideSum};
pub use integer_sums::{ByteSum, ExactSum, ShortSum, SplitSum};
pub use key_extremes::{ByteWinner, KeyMax};
pub use long_extremes::{LongMax, LongWinner};
pub use spreads::{Moments, Pivoted};
pub use weighted::{PreciseSum, PresentWinner, ProductSum};

use bytemuck::{Pod, cast};
use fearless_simd::prelude::*;
use fearless_simd::{u8x64, u32x16};

use super::limits::Limits;
use super::vectors::{Accumulator, LANES, Word};
use super::windows::Window;
use crate::geometry::{Finish, Pooling};

pub type Vector<S, F> = <<F as Fold>::Acc as Accumulator>::Vector<S>;

/// Each step is given for one element, and for a vector of them where the default would be slow.
pub trait Fold: Copy + Send + Sync + 'static {
    type In: Pod + Send + Sync;
    type Acc: Accumulator;
    const NAME: &'static str;
    /// Whether `lift` uses its position.
    const POSITIONS: bool = false;
    /// Whether vectors are worth their code. If not, it is only ever given one element at a time.
    const VECTORS: bool = true;
    /// Whether it makes the output's elements itself, with `bits`. If not, it has `real` and `element`.
    const GIVES_BITS: bool = false;

    fn empty(self) -> Self::Acc;
    fn lift(self, element: Self::In, position: u32) -> Self::Acc;
    /// Commutative, so that ties don't depend on the order in which taps are met.
    fn combine(self, a: Self::Acc, b: Self::Acc) -> Self::Acc;
    /// The result of a window that has taps, in the input's steps.
    fn real(self, _acc: Self::Acc, _window: Window) -> f64 {
        unreachable!("a fold that gives no bits has real results")
    }

    /// The same as the output's element, whatever its type.
    fn bits(self, _acc: Self::Acc, _window: Window, _finish: &Finish) -> u64 {
        unreachable!("it isn't a fold that gives bits")
    }

    /// Whether a result depends on how many of its taps are inside the input, other than through its divisor.
    fn counts_taps(self) -> bool {
        false
    }

    /// The fold that combines rows of these accumulators, lane by lane.
    fn for_rows(self) -> impl Fold {
        Again(self)
    }

    /// Whether all of a window's taps were missing.
    #[inline(always)]
    fn is_missing(self, _acc: Self::Acc) -> bool {
        false
    }

    fn position(_acc: Self::Acc) -> u32 {
        0
    }

    #[inline(always)]
    fn positions<S: Simd>(simd: S, _accs: Vector<S, Self>) -> u32x16<S> {
        u32x16::splat(simd, 0)
    }

    /// The result as an element of the input's type and scale, where that is what the fold takes. The
    /// default is for floats.
    #[inline(always)]
    fn element(self, acc: Self::Acc, window: Window, limits: Limits) -> Self::In {
        let (value, missing) =
            (self.real(acc, window), self.is_missing(acc).then_some(limits.finish.missing));
        match size_of::<Self::In>() {
            4 => cast(missing.map_or(limits.float(value as f32).to_bits(), |bits| bits as u32)),
            _ => cast(missing.unwrap_or(limits.double(value).to_bits())),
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

    fn combine_all<S: Simd>(self, _: Vector<S, Self>, _: Vector<S, Self>) -> Vector<S, Self> {
        unreachable!("a fold that is given vectors combines them")
    }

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
    const VECTORS: bool = F::VECTORS;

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

/// What is missing among elements that have been decoded to floats.
#[derive(Clone, Copy)]
pub struct Skipped {
    nan: bool,
    /// It is a NaN, which equals nothing, if there is no nodata.
    nodata: f64,
    divides_by_tally: bool,
}

impl Skipped {
    pub fn of(job: &Pooling) -> Self {
        let (dtype, missing) = (job.unpooled.dtype(), job.missing());
        let zero = job.unpooled.quantization().unwrap_or_default().zero_point();
        // Several 64-bit integers decode to one float, so for those the decoder turns nodata into NaN.
        let is_marked = dtype.size() == 8 && !dtype.is_float();
        let nodata =
            missing.nodata.filter(|_| !is_marked).map(|bits| dtype.value(bits).to_f64() - f64::from(zero));
        Self {
            nan: missing.nan || is_marked,
            nodata: nodata.unwrap_or(f64::NAN),
            divides_by_tally: job.divides_by_tally(),
        }
    }

    #[inline(always)]
    pub fn has(self, value: f64) -> bool {
        (self.nan & value.is_nan()) | (value == self.nodata)
    }
}
