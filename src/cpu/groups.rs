//! The accumulators that a loop holds in registers at one time.

use fearless_simd::prelude::*;

use super::folds::{Fold, Vector};
use super::loops::{Row, Source, lift_taps};
use super::vectors::{Accumulator, LANES, prefetch};

pub trait Grouping<S: Simd, F: Fold> {
    type Group: Copy;
    const LEN: usize;

    /// The elements from `at` in a row.
    fn lift(simd: S, fold: F, source: Source<'_, F::In>, row: Row, at: usize) -> Self::Group;
    fn combine(fold: F, a: Self::Group, b: Self::Group) -> Self::Group;
    fn load(simd: S, accs: &[F::Acc]) -> Self::Group;
    fn store(group: Self::Group, into: &mut [F::Acc]);

    /// Folds the elements from `at` in each of `rows`, of which there is at least one.
    #[inline(always)]
    fn fold(simd: S, fold: F, source: Source<'_, F::In>, rows: &[Row], at: usize) -> Self::Group {
        let mut group = Self::lift(simd, fold, source, rows[0], at);
        for &row in &rows[1..] {
            group = Self::combine(fold, group, Self::lift(simd, fold, source, row, at));
        }
        group
    }
}

/// This many of the fold's own vectors.
pub struct Vectors<const V: usize>;

impl<S: Simd, F: Fold, const V: usize> Grouping<S, F> for Vectors<V> {
    type Group = [Vector<S, F>; V];
    const LEN: usize = V * LANES;

    #[inline(always)]
    fn lift(simd: S, fold: F, source: Source<'_, F::In>, row: Row, at: usize) -> Self::Group {
        lift_taps::<S, F, V>(simd, fold, source, row, at)
    }

    #[inline(always)]
    fn combine(fold: F, mut a: Self::Group, b: Self::Group) -> Self::Group {
        for number in 0..V {
            a[number] = fold.combine_all(a[number], b[number]);
        }
        a
    }

    #[inline(always)]
    fn load(simd: S, accs: &[F::Acc]) -> Self::Group {
        let accs = &accs.as_chunks().0[..V];
        let mut group = [F::Acc::load(simd, &accs[0]); V];
        for number in 1..V {
            group[number] = F::Acc::load(simd, &accs[number]);
        }
        group
    }

    #[inline(always)]
    fn store(group: Self::Group, into: &mut [F::Acc]) {
        let into = &mut into.as_chunks_mut().0[..V];
        for number in 0..V {
            into[number] = F::Acc::store(group[number]);
        }
    }
}

/// This many accumulators, of a kind so narrow that the fold's vectors wouldn't fill a register. The compiler makes
/// vectors of the steps for one element.
pub struct Narrow<const N: usize>;

impl<S: Simd, F: Fold, const N: usize> Grouping<S, F> for Narrow<N> {
    type Group = [F::Acc; N];
    const LEN: usize = N;

    #[inline(always)]
    fn lift(simd: S, fold: F, source: Source<'_, F::In>, row: Row, at: usize) -> Self::Group {
        let (elements, mut group) = (&source.elements[row.start + at..row.start + at + N], [fold.empty(); N]);
        if let Some(ahead) = source.ahead {
            prefetch(simd, elements, ahead);
        }
        for lane in 0..N {
            group[lane] = fold.lift(elements[lane], 0);
        }
        group
    }

    #[inline(always)]
    fn combine(fold: F, mut a: Self::Group, b: Self::Group) -> Self::Group {
        for lane in 0..N {
            a[lane] = fold.combine(a[lane], b[lane]);
        }
        a
    }

    #[inline(always)]
    fn load(_: S, accs: &[F::Acc]) -> Self::Group {
        accs[..N].try_into().expect("it has that length")
    }

    #[inline(always)]
    fn store(group: Self::Group, into: &mut [F::Acc]) {
        into[..N].copy_from_slice(&group);
    }
}

/// How many of a fold's accumulators fill a register, if it has [`Narrow`] ones, and otherwise 0.
pub const fn narrow_lanes<S: Simd, F: Fold>() -> usize {
    if size_of::<F::Acc>() < 4 {
        <u8 as fearless_simd::SimdIntElement>::Native::<S>::LEN / size_of::<F::Acc>()
    } else {
        0
    }
}

/// Evaluates `$work` with two groupings for the fold `$F`: a `$Wide` one, of several chains side by side to hide each
/// one's latency, and a `$Single` one.
macro_rules! grouped {
    ($S:ty, $F:ty, |$Wide:ident, $Single:ident| $work:expr) => {
        $crate::cpu::groups::grouped!($S, $F, |$Wide, $Single| $work; 8 16 32 64)
    };
    ($S:ty, $F:ty, |$Wide:ident, $Single:ident| $work:expr; $($lanes:literal)+) => {
        $(if const { $crate::cpu::groups::narrow_lanes::<$S, $F>() == $lanes } {
            type $Wide = $crate::cpu::groups::Narrow<{ 4 * $lanes }>;
            type $Single = $crate::cpu::groups::Narrow<$lanes>;
            $work
        } else)+ {
            type $Single = $crate::cpu::groups::Vectors<1>;
            // A vector of large accumulators is several chains already, as any is in WebAssembly's short registers.
            if const { size_of::<<$F as Fold>::Acc>() > 8 || cfg!(target_family = "wasm") } {
                type $Wide = $Single;
                $work
            } else if const { size_of::<<$F as Fold>::Acc>() == 8 } {
                type $Wide = $crate::cpu::groups::Vectors<2>;
                $work
            } else {
                type $Wide = $crate::cpu::groups::Vectors<4>;
                $work
            }
        }
    };
}

pub(super) use grouped;
