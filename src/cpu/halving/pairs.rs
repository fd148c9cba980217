//! Halves one channel with any fold: a vector of first taps and one of second taps are taken from each row.

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use fearless_simd::prelude::*;
use fearless_simd::{u8x16, u8x32, u8x64, u16x16, u32x16};

use super::{Method, Rows};
use crate::cpu::folds::{Fold, Vector};
use crate::cpu::limits::Limits;
use crate::cpu::sink::holds;
use crate::cpu::tensors::Planes;
use crate::cpu::vectors::{AHEAD, Accumulator, LANES, elements, elements_mut, prefetch, vectorized};
use crate::cpu::windows::{Window, Windows};
use crate::geometry::Pooling;

pub struct Pairs<F> {
    fold: F,
    window: Window,
    limits: Limits,
}

impl<F: Fold> Pairs<F> {
    pub fn new(job: &Pooling, fold: F) -> Option<Self> {
        let is_as_stored = size_of::<F::In>() == job.unpooled.dtype().size();
        (is_as_stored && Planes::of(job).inner == 1 && job.axes[0].outputs as usize >= LANES).then(|| {
            let window = Window::new([0, 1, 2].map(|along| Windows::of(job).side(along, 0)));
            Self { fold, window, limits: Limits::new(job) }
        })
    }

    /// Moves the results of real taps that have come out as nodata.
    #[inline(never)]
    fn avoid_nodata(&self, accs: &[F::Acc; LANES], bytes: &mut [u8]) {
        let finish = &self.limits.finish;
        for (lane, &acc) in accs.iter().enumerate().filter(|(_, acc)| !self.fold.is_missing(**acc)) {
            if finish.is_nodata(finish.dtype.load(bytes, lane)) {
                finish.dtype.store(bytes, lane, finish.instead_of_nodata(self.fold.real(acc, self.window)));
            }
        }
    }

    #[inline(always)]
    fn pairs<S: Simd>(&self, simd: S, taps: &[F::In]) -> Vector<S, F> {
        prefetch(simd, taps, AHEAD);
        let (halves, nowhere) = (unzip(simd, taps), u32x16::splat(simd, 0));
        self.fold
            .combine_all(self.fold.lift_all(&halves[0], nowhere), self.fold.lift_all(&halves[1], nowhere))
    }
}

impl<F: Fold> Method for Pairs<F> {
    fn name(&self) -> String {
        F::NAME.into()
    }

    fn sweep(&self, input: &[u8], &Rows { count, length, starts, taps, steps }: &Rows, output: &mut [u8]) {
        let (input, output) = (elements::<F::In>(input), elements_mut::<F::In>(output));
        let (window, limits) = (self.window, self.limits);
        vectorized!(simd => for row in 0..count {
            // The last vector overlaps the one before it.
            for at in (0..length.div_ceil(LANES)).map(|number| (number * LANES).min(length - LANES)) {
                let input = &input[row * steps[0] + 2 * at..];
                let mut accs = self.pairs(simd, &input[starts[0]..][..2 * LANES]);
                for &start in &starts[1..taps] {
                    accs = self.fold.combine_all(accs, self.pairs(simd, &input[start..][..2 * LANES]));
                }
                let into = &mut output[row * steps[1] + at..][..LANES];
                prefetch(simd, into, AHEAD);
                into.copy_from_slice(&self.fold.elements(accs, window, limits));
                if limits.finish.avoids_nodata && holds(&limits.finish, size_of::<F::In>(), cast_slice(into)) {
                    self.avoid_nodata(&F::Acc::store(accs), cast_slice_mut(into));
                }
            }
        });
    }
}

/// The even and the odd ones of two vectors' elements, which have 1, 2 or 4 bytes.
#[inline(always)]
fn unzip<S: Simd, T: Pod>(simd: S, elements: &[T]) -> [[T; LANES]; 2] {
    #[inline(always)]
    fn of<S: Simd, V: SimdBase<S, ByteVector = B>, B: SimdBase<S, Element = u8, ByteVector = B>>(
        simd: S,
        from: &[u8],
        into: &mut [u8],
    ) {
        let (evens, odds) = V::from_bytes(B::from_slice(simd, &from[..B::LEN]))
            .deinterleave(V::from_bytes(B::from_slice(simd, &from[B::LEN..])));
        evens.to_bytes().store_slice(&mut into[..B::LEN]);
        odds.to_bytes().store_slice(&mut into[B::LEN..]);
    }
    let mut halves = <[[T; LANES]; 2]>::zeroed();
    let (from, into) = (cast_slice(elements), cast_slice_mut(&mut halves));
    match size_of::<T>() {
        1 => of::<_, u8x16<_>, u8x16<_>>(simd, from, into),
        2 => of::<_, u16x16<_>, u8x32<_>>(simd, from, into),
        _ => of::<_, u32x16<_>, u8x64<_>>(simd, from, into),
    }
    halves
}
