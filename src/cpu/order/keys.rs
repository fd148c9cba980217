//! The vector loops over keys, for each size of key. They take bytes, so that their callers are compiled once.

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::prelude::*;

use super::network::{self, Exchange, Mode};
use crate::cpu::vectors::{Unsigned, vectorized};
use crate::descriptor::Order;
use crate::geometry::Pooling;

/// The loops work in whole vectors, so they may run this many bytes past the end of a row.
pub const SLACK: usize = 64;

/// Windows side by side, one in each lane.
pub struct Lanes<'a> {
    pub keys: &'a [u8],
    /// For each tap, the number of the key that is the first window's.
    pub taps: &'a [usize],
    pub count: usize,
}

/// What [`KeyLoops::fill_absent`] learns of each window, as keys.
pub struct Survey<'a> {
    /// How many of its taps count.
    pub counts: &'a mut [u8],
    /// All ones if a NaN is among those, which is a NaN's key too.
    pub nans: &'a mut [u8],
}

pub trait KeyLoops: Send + Sync {
    /// Turns elements into keys, and says whether any of them is a NaN or is missing.
    fn to_keys(&self, elements: &mut [u8]) -> bool;
    /// Turns keys into clamped elements.
    fn to_elements(&self, keys: &mut [u8]);
    fn has_zero(&self, keys: &[u8]) -> bool;

    /// Copies each tap's keys to a row of `into`, `pitch` keys apart. A key that is missing, or is outside its tap's
    /// range of `inside` lanes, is replaced by one at an end of the order. For a mode it is the high end. For a
    /// median the ends take turns, which keeps the middle of the other taps in the middle.
    fn fill_absent(
        &self,
        order: Order,
        lanes: &Lanes<'_>,
        inside: &[Range<usize>],
        into: (&mut [u8], usize),
        survey: Survey<'_>,
    );

    /// Finds each window's key. Without `counts`, all of its taps count. `spare` has a vector for each tap.
    fn pick(
        &self,
        sorting: (Order, &[Exchange]),
        lanes: &Lanes<'_>,
        counts: Option<&[u8]>,
        spare: &mut [u8],
        into: &mut [u8],
    );
}

pub fn loops(job: &Pooling) -> Box<dyn KeyLoops> {
    match job.unpooled.dtype().size() {
        1 => Box::new(Keyed::<u8>::of(job)),
        2 => Box::new(Keyed::<u16>::of(job)),
        4 => Box::new(Keyed::<u32>::of(job)),
        _ => Box::new(Keyed::<u64>::of(job)),
    }
}

#[derive(Clone, Copy)]
struct Keyed<T> {
    /// As in [`Keys`](crate::tensor::Keys).
    sign: T,
    magnitude: T,
    /// The lowest and the highest key that isn't a NaN's.
    numbers: [T; 2],
    ignores_nan: bool,
    /// The first key that is nodata, and how many are: none, one, or both zeros.
    nodata: [T; 2],
    bounds: [T; 2],
}

impl<T: Unsigned> Keyed<T> {
    fn of(job: &Pooling) -> Self {
        let (dtype, missing) = (job.unpooled.dtype(), job.missing());
        let keys = missing.keys;
        let numbers = [f64::NEG_INFINITY, f64::INFINITY].map(|end| keys.key(dtype.nearest(end)));
        let nodata = match missing.nodata {
            Some(0) if dtype.is_float() => [keys.key(keys.sign), 2],
            Some(bits) => [keys.key(bits), 1],
            None => [0; 2],
        };
        let bounds = job.finish().bounds.map(|bits| keys.key(bits));
        let [[sign, magnitude], numbers, nodata, bounds] =
            [[keys.sign, keys.magnitude], numbers, nodata, bounds].map(|pair| pair.map(T::low_bits));
        Self { sign, magnitude, numbers, ignores_nan: missing.nan, nodata, bounds }
    }

    /// All ones if the top bit is set. A choice between fields would have the compiler gather from their addresses.
    #[inline(always)]
    fn top(bits: T) -> T {
        T::low_bits(0).minus(T::low_bits((bits > T::low_bits(u64::MAX >> (65 - 8 * size_of::<T>()))).into()))
    }

    #[inline(always)]
    fn encode(self, elements: &mut [T]) -> bool {
        let (Self { sign, magnitude, numbers: [lowest, highest], nodata: [first, count], .. }, zero) =
            (self, T::low_bits(0));
        let mut odd = zero;
        for element in elements {
            let key = *element ^ sign ^ Self::top(*element) & magnitude;
            let is_odd = (key < lowest) | (key > highest) | (key.minus(first) < count);
            (*element, odd) = (key, odd | T::low_bits(is_odd.into()));
        }
        odd != zero
    }

    #[inline(always)]
    fn decode(self, keys: &mut [T]) {
        let Self { sign, magnitude, numbers: [lowest, highest], bounds: [low, high], .. } = self;
        for key in keys {
            let is_number = T::low_bits(0).minus(T::low_bits(((*key >= lowest) & (*key <= highest)).into()));
            let clamped = *key ^ (*key ^ (*key).max(low).min(high)) & is_number;
            *key = clamped ^ sign ^ Self::top(clamped ^ sign) & magnitude;
        }
    }

    #[inline(always)]
    fn fill<S: Simd>(
        self,
        simd: S,
        order: Order,
        lanes: &Lanes<'_>,
        inside: &[Range<usize>],
        (into, pitch): (&mut [T], usize),
        survey: Survey<'_>,
    ) {
        let (keys, width) = (cast_slice::<_, T>(lanes.keys), T::Native::<S>::LEN);
        let (zero, one) = (splat::<S, T>(simd, 0), splat::<S, T>(simd, 1));
        let numbers = T::Native::<S>::from_fn(simd, |lane| T::low_bits(lane as u64));
        let ignored = if self.ignores_nan { !zero } else { zero };
        let turn = if order == Order::Median { !zero } else { zero };
        for at in (0..lanes.count).step_by(width) {
            let mut filler = if lanes.taps.len().is_multiple_of(2) { !turn } else { !zero };
            let (mut counts, mut nans) = (splat::<S, T>(simd, lanes.taps.len()), zero);
            for (number, (&first, inside)) in lanes.taps.iter().zip(inside).enumerate() {
                let key = T::Native::<S>::from_slice(simd, &keys[first + at..][..width]);
                let is_nan =
                    (key.simd_lt(self.numbers[0]) | key.simd_gt(self.numbers[1])).select(!zero, zero);
                let mut absent =
                    (key - self.nodata[0]).simd_lt(self.nodata[1]).select(!zero, is_nan & ignored);
                if at < inside.start || at + width > inside.end {
                    let (start, end) = (
                        inside.start.saturating_sub(at).min(width),
                        inside.end.saturating_sub(at).min(width),
                    );
                    absent = (numbers.simd_lt(splat::<S, T>(simd, start))
                        | numbers.simd_ge(splat::<S, T>(simd, end)))
                    .select(!zero, absent);
                }
                ((key & !absent) | (filler & absent)).store_slice(&mut into[number * pitch + at..][..width]);
                (filler, counts, nans) =
                    (filler ^ (absent & turn), counts - (absent & one), nans | (is_nan & !absent));
            }
            counts.store_slice(&mut cast_slice_mut(survey.counts)[at..at + width]);
            nans.store_slice(&mut cast_slice_mut(survey.nans)[at..at + width]);
        }
    }
}

#[inline(always)]
fn splat<S: Simd, T: Unsigned>(simd: S, value: usize) -> T::Native<S> {
    T::Native::<S>::splat(simd, T::low_bits(value as u64))
}

impl<T: Unsigned> KeyLoops for Keyed<T> {
    fn to_keys(&self, elements: &mut [u8]) -> bool {
        let is_key = self.sign == T::low_bits(0) && self.nodata[1] == T::low_bits(0);
        !is_key && vectorized!(_ => self.encode(cast_slice_mut(elements)))
    }

    fn to_elements(&self, keys: &mut [u8]) {
        if self.sign != T::low_bits(0) || self.bounds != self.numbers {
            vectorized!(_ => self.decode(cast_slice_mut(keys)));
        }
    }

    fn has_zero(&self, keys: &[u8]) -> bool {
        cast_slice::<_, T>(keys).iter().fold(false, |has, &key| has | (key == T::low_bits(0)))
    }

    fn fill_absent(
        &self,
        order: Order,
        lanes: &Lanes<'_>,
        inside: &[Range<usize>],
        (into, pitch): (&mut [u8], usize),
        survey: Survey<'_>,
    ) {
        vectorized!(simd => self.fill(simd, order, lanes, inside, (cast_slice_mut(into), pitch), survey));
    }

    fn pick(
        &self,
        (order, exchanges): (Order, &[Exchange]),
        lanes: &Lanes<'_>,
        counts: Option<&[u8]>,
        spare: &mut [u8],
        into: &mut [u8],
    ) {
        let (counts, into) = (counts.map(cast_slice::<_, T>), cast_slice_mut::<_, T>(into));
        // The commonest windows have straight-line code. Few processors compare 64-bit lanes well enough to gain by it.
        match (order, lanes.taps.len()) {
            (Order::Median, 9) if const { size_of::<T>() < 8 } => {
                vectorized!(simd => in_registers::<_, T, 9, true>(simd, lanes, counts, into))
            }
            (Order::Median, 25) if const { size_of::<T>() < 8 } => {
                vectorized!(simd => in_registers::<_, T, 25, true>(simd, lanes, counts, into))
            }
            (Order::Mode, 4) => {
                vectorized!(simd => in_registers::<_, T, 4, false>(simd, lanes, counts, into))
            }
            (Order::Mode, 8) => {
                vectorized!(simd => in_registers::<_, T, 8, false>(simd, lanes, counts, into))
            }
            _ => {
                vectorized!(simd => in_memory(simd, (order, exchanges), lanes, counts, cast_slice_mut(spare), into))
            }
        }
    }
}

#[inline(always)]
fn counts_at<S: Simd, T: Unsigned>(simd: S, counts: Option<&[T]>, at: usize, taps: usize) -> T::Native<S> {
    match counts {
        Some(counts) => T::Native::<S>::from_slice(simd, &counts[at..][..T::Native::<S>::LEN]),
        None => splat::<S, T>(simd, taps),
    }
}

#[inline(always)]
fn in_registers<S: Simd, T: Unsigned, const N: usize, const MEDIAN: bool>(
    simd: S,
    lanes: &Lanes<'_>,
    counts: Option<&[T]>,
    into: &mut [T],
) {
    let (keys, width) = (cast_slice::<_, T>(lanes.keys), T::Native::<S>::LEN);
    let into = &mut into[..lanes.count.next_multiple_of(width)];
    let rows: [&[T]; N] = std::array::from_fn(|tap| &keys[lanes.taps[tap]..][..into.len()]);
    for (number, into) in into.chunks_exact_mut(width).enumerate() {
        let (at, mut taps) = (number * width, [splat::<S, T>(simd, 0); N]);
        for tap in 0..N {
            taps[tap] = T::Native::<S>::from_slice(simd, &rows[tap][at..at + width]);
        }
        network::sort(&mut taps);
        match MEDIAN {
            true => taps[N / 2].store_slice(into),
            false => {
                let mut mode = Mode::new(taps[0], counts_at(simd, counts, at, N), splat::<S, T>(simd, 1));
                for &key in &taps[1..] {
                    mode.meet(key);
                }
                mode.best.store_slice(into);
            }
        }
    }
}

#[inline(always)]
fn in_memory<S: Simd, T: Unsigned>(
    simd: S,
    (order, exchanges): (Order, &[Exchange]),
    lanes: &Lanes<'_>,
    counts: Option<&[T]>,
    spare: &mut [T],
    into: &mut [T],
) {
    let (keys, width, taps) = (cast_slice::<_, T>(lanes.keys), T::Native::<S>::LEN, lanes.taps.len());
    macro_rules! vector {
        ($keys:expr, $at:expr) => {
            T::Native::<S>::from_slice(simd, &$keys[$at..][..width])
        };
    }
    for at in (0..lanes.count).step_by(width) {
        for (into, &first) in spare.chunks_exact_mut(width).zip(lanes.taps) {
            vector!(keys, first + at).store_slice(into);
        }
        for places in exchanges {
            let (low, high) = (usize::from(places[0]) * width, usize::from(places[1]) * width);
            let (a, b) = (vector!(spare, low), vector!(spare, high));
            a.min(b).store_slice(&mut spare[low..][..width]);
            a.max(b).store_slice(&mut spare[high..][..width]);
        }
        let picked = match order {
            Order::Median => vector!(spare, taps / 2 * width),
            Order::Quantile => unreachable!("its taps are gathered"),
            Order::Mode => {
                let mut mode =
                    Mode::new(vector!(spare, 0), counts_at(simd, counts, at, taps), splat::<S, T>(simd, 1));
                for tap in 1..taps {
                    mode.meet(vector!(spare, tap * width));
                }
                mode.best
            }
        };
        picked.store_slice(&mut into[at..at + width]);
    }
}
