//! Exact sums of integers as they are stored.

use std::marker::PhantomData;

use bytemuck::cast;
use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16, u8x16, u8x32, u8x64, u16x16, u32x16};

use super::{Again, Fold, LongSum, Vector};
use crate::cpu::limits::Limits;
use crate::cpu::numbers::low_word;
use crate::cpu::vectors::{LANES, Long, narrow, narrow_halves, widen, widen_halves};
use crate::cpu::windows::Window;
use crate::geometry::{Finish, Missing, Pooling};

/// A sum of 8-bit or 16-bit integers that fits in an `i32`. Under nodata, the bits above the sum count its terms.
#[derive(Clone, Copy)]
pub struct ShortSum<T, const NODATA: bool> {
    /// Moves a signed type's lowest value to 0. The zero point and nodata are moved likewise.
    bias: i32,
    zero: i32,
    nodata: i32,
    tally_shift: u32,
    most_taps: f64,
    divides_by_tally: bool,
    lanes: PhantomData<T>,
}

impl<T, const NODATA: bool> ShortSum<T, NODATA> {
    pub fn new(job: &Pooling) -> Self {
        let dtype = job.unpooled.dtype();
        let bias = dtype.keys().sign;
        Self {
            bias: bias as i32,
            zero: (job.unpooled.nearest(0.into()) ^ bias) as i32,
            nodata: (job.missing().nodata.unwrap_or(0) ^ bias) as i32,
            tally_shift: (job.most_taps() * dtype.ones() + 1).next_power_of_two().ilog2(),
            most_taps: job.most_taps() as f64,
            divides_by_tally: job.divides_by_tally(),
            lanes: PhantomData,
        }
    }
}

/// If both the number of taps and the divisor are at most `$exact`, a mean can be found in `f32`. It is then
/// never so close to a half that rounding could carry it to the other side.
macro_rules! short_sum {
    ($lane:ty, $vector:ident, $bytes:ident, $widen:ident, $narrow:ident, $exact:literal) => {
        impl<const NODATA: bool> Fold for ShortSum<$lane, NODATA> {
            type In = [u8; size_of::<$lane>()];
            type Acc = i32;
            const NAME: &'static str = "sum";

            #[inline(always)]
            fn empty(self) -> i32 {
                0
            }

            fn for_rows(self) -> impl Fold {
                let Self { bias, zero, nodata, tally_shift, most_taps, divides_by_tally, .. } = self;
                let lanes = PhantomData;
                Again(ShortSum::<u16, false> {
                    bias,
                    zero,
                    nodata,
                    tally_shift,
                    most_taps,
                    divides_by_tally,
                    lanes,
                })
            }

            fn counts_taps(self) -> bool {
                !NODATA && self.zero != 0
            }

            #[inline(always)]
            fn lift(self, element: Self::In, _: u32) -> i32 {
                let term = i32::from(<$lane>::from_le_bytes(element)) ^ self.bias;
                match NODATA {
                    true if term == self.nodata => 0,
                    true => term | 1 << self.tally_shift,
                    false => term,
                }
            }

            #[inline(always)]
            fn combine(self, a: i32, b: i32) -> i32 {
                a.wrapping_add(b)
            }

            #[inline(always)]
            fn real(self, acc: i32, window: Window) -> f64 {
                let (sum, terms) = match NODATA {
                    true => (acc & ((1 << self.tally_shift) - 1), f64::from(acc >> self.tally_shift)),
                    false => (acc, window.taps),
                };
                let divisor = if NODATA && self.divides_by_tally { terms } else { window.divisor };
                (f64::from(sum) - terms * f64::from(self.zero)) / divisor
            }

            #[inline(always)]
            fn is_missing(self, acc: i32) -> bool {
                NODATA && acc == 0
            }

            #[inline(always)]
            fn element(self, acc: i32, window: Window, limits: Limits) -> Self::In {
                let bits = limits.integer(self.real(acc, window)) as $lane;
                if self.is_missing(acc) { limits.finish.missing as $lane } else { bits }.to_le_bytes()
            }

            #[inline(always)]
            fn lift_all<S: Simd>(
                self,
                elements: &[Self::In; LANES],
                positions: u32x16<S>,
            ) -> Vector<S, Self> {
                let simd = positions.simd;
                let stored = $bytes::from_slice(simd, elements.as_flattened()).bitcast::<$vector<S>>();
                if !NODATA {
                    return $widen(stored ^ self.bias as $lane);
                }
                let stored = $widen(stored);
                let terms = stored ^ (self.bias | 1 << self.tally_shift);
                stored.simd_eq(self.nodata ^ self.bias).select(i32x16::splat(simd, 0), terms)
            }

            #[inline(always)]
            fn combine_all<S: Simd>(self, a: Vector<S, Self>, b: Vector<S, Self>) -> Vector<S, Self> {
                a + b
            }

            #[inline(always)]
            fn elements<S: Simd>(
                self,
                accs: Vector<S, Self>,
                window: Window,
                limits: Limits,
            ) -> [Self::In; LANES] {
                if !NODATA && self.zero == 0 && window.divisor < f64::from(1 << 24) {
                    // Nothing is negative. The product gives the rounded mean or one more, or else one that saturates.
                    let divisor = window.factor as i32;
                    let means = (f32x16::float_from(accs) * window.weight + 1.0).min(65_537.0);
                    let means = i32x16::truncate_from(means);
                    let means = means + ((accs + divisor / 2 - means * divisor) >> 31);
                    return cast(
                        $narrow(means.max(limits.keys[0] as i32).min(limits.keys[1] as i32)).to_array(),
                    );
                }
                if self.most_taps.max(window.divisor) > $exact {
                    let mut means = accs.to_array();
                    for mean in &mut means {
                        let bits = limits.integer_in_a_lane(self.real(*mean, window));
                        *mean = if self.is_missing(*mean) { limits.finish.missing as i32 } else { bits };
                    }
                    return cast($narrow(i32x16::load_array(accs.simd, means)).to_array());
                }
                let divisor = f32x16::splat(accs.simd, window.divisor as f32);
                if !NODATA {
                    let steps = f32x16::float_from(accs) - (window.taps * f64::from(self.zero)) as f32;
                    return cast($narrow(limits.integers(steps / divisor)).to_array());
                }
                let terms = f32x16::float_from(accs >> self.tally_shift);
                let steps =
                    f32x16::float_from(accs & ((1 << self.tally_shift) - 1)) - terms * self.zero as f32;
                let means = limits.integers(steps / if self.divides_by_tally { terms } else { divisor });
                let missing = i32x16::splat(accs.simd, limits.finish.missing as i32);
                cast($narrow(accs.simd_eq(0).select(missing, means)).to_array())
            }
        }
    };
}

short_sum!(u8, u8x16, u8x16, widen, narrow, 4096.0);
short_sum!(u16, u16x16, u8x32, widen_halves, narrow_halves, 32.0);

/// A sum of plain bytes in 16 bits, which is divided by multiplying.
#[derive(Clone, Copy)]
pub struct ByteSum;

impl ByteSum {
    /// With no more taps than this and no larger divisor, a sum and half the divisor fit in 16 bits.
    pub const MOST: u64 = 256;
}

impl Fold for ByteSum {
    type In = [u8; 1];
    type Acc = u16;
    const NAME: &'static str = "sum";

    #[inline(always)]
    fn empty(self) -> u16 {
        0
    }

    #[inline(always)]
    fn lift(self, [element]: [u8; 1], _: u32) -> u16 {
        element.into()
    }

    #[inline(always)]
    fn combine(self, a: u16, b: u16) -> u16 {
        a.wrapping_add(b)
    }

    #[inline(always)]
    fn real(self, sum: u16, window: Window) -> f64 {
        f64::from(sum) / window.divisor
    }

    #[inline(always)]
    fn element(self, sum: u16, window: Window, limits: Limits) -> [u8; 1] {
        let (divisor, dividend) = (window.factor as u16, sum.wrapping_add(window.factor as u16 / 2));
        // The product is the quotient or one less.
        let mean = ((u32::from(dividend) * u32::from(window.share)) >> 16) as u16;
        let mean = mean.wrapping_add((dividend.wrapping_sub(mean.wrapping_mul(divisor)) >= divisor).into());
        [mean.max(limits.keys[0] as u16).min(limits.keys[1] as u16) as u8]
    }

    #[inline(always)]
    fn lift_all<S: Simd>(self, elements: &[[u8; 1]; LANES], positions: u32x16<S>) -> u16x16<S> {
        u16x16::load_array(positions.simd, elements.map(|[byte]| byte.into()))
    }

    #[inline(always)]
    fn combine_all<S: Simd>(self, a: u16x16<S>, b: u16x16<S>) -> u16x16<S> {
        a + b
    }
}

/// A sum of 64-bit integers that are never missing. Their low and high words are added up apart, each exactly in an `f64`.
#[derive(Clone, Copy)]
pub struct SplitSum {
    /// The sign bit of the high word, if the type has one.
    sign: u32,
}

/// The worth of a high word's 1.
const WORD: f64 = (1_u64 << 32) as f64;

impl SplitSum {
    /// With no more taps than this and no larger divisor, every step of the long division is exact.
    pub const MOST: u64 = 1 << 18;

    pub fn new(job: &Pooling) -> Self {
        Self { sign: (job.unpooled.dtype().keys().sign >> 32) as u32 }
    }
}

impl Fold for SplitSum {
    type In = Long;
    type Acc = [f64; 2];
    const NAME: &'static str = "split_sum";

    fn for_rows(self) -> impl Fold {
        Again(LongSum)
    }

    #[inline(always)]
    fn empty(self) -> [f64; 2] {
        [0.0; 2]
    }

    #[inline(always)]
    fn lift(self, element: Long, _: u32) -> [f64; 2] {
        // Only signed words are converted in one step on every processor, so unsigned ones are moved down and back.
        let value = |word: u32, moved: u32| f64::from((word ^ moved) as i32) + f64::from(moved);
        let bits = u64::from_le_bytes(element);
        [value(bits as u32, 1 << 31), value((bits >> 32) as u32, self.sign ^ 1 << 31)]
    }

    #[inline(always)]
    fn combine(self, a: [f64; 2], b: [f64; 2]) -> [f64; 2] {
        [a[0] + b[0], a[1] + b[1]]
    }

    #[inline(always)]
    fn real(self, [low, high]: [f64; 2], window: Window) -> f64 {
        (high * WORD + low) / window.divisor
    }

    /// A long division in two steps, whose halves round away from zero.
    #[inline(always)]
    fn element(self, [low, high]: [f64; 2], Window { divisor, .. }: Window, limits: Limits) -> Long {
        let half = (divisor - if high * WORD + low < 0.0 { 0.5 } else { 0.0 }) * 0.5;
        let upper = (high / divisor).floor();
        let lower = (((high - upper * divisor) * WORD + low + half.floor()) / divisor).floor();
        let upper = upper + (lower / WORD).floor() + f64::from(self.sign);
        let key = u64::from(low_word(upper)) << 32 | u64::from(low_word(lower));
        let saturated = if upper < 0.0 { 0 } else { key } | if upper < WORD { 0 } else { u64::MAX };
        (saturated.max(limits.keys[0]).min(limits.keys[1]) ^ u64::from(self.sign) << 32).to_le_bytes()
    }

    #[inline(always)]
    fn lift_all<S: Simd>(self, elements: &[Long; LANES], positions: u32x16<S>) -> Vector<S, Self> {
        let simd = positions.simd;
        let moved = u32x16::from_fn(simd, |lane| 1 << 31 ^ if lane % 2 == 0 { 0 } else { self.sign });
        let mut sums = [[0.0; LANES]; 2];
        for (sums, words) in sums.iter_mut().zip(elements.as_flattened().chunks_exact(64)) {
            let signed: i32x16<S> = (u8x64::from_slice(simd, words).bitcast::<u32x16<S>>() ^ moved).bitcast();
            for lane in 0..LANES {
                sums[lane] = f64::from(signed[lane]) + f64::from(moved[lane]);
            }
        }
        cast(sums)
    }

    #[inline(always)]
    fn combine_all<S: Simd>(self, mut a: Vector<S, Self>, b: Vector<S, Self>) -> Vector<S, Self> {
        for lane in 0..LANES {
            a[lane] = self.combine(a[lane], b[lane]);
        }
        a
    }
}

/// A sum of any integers in 128 bits, and a tally of its terms.
#[derive(Clone, Copy)]
pub struct ExactSum {
    missing: Missing,
    /// The zero point, counted from the type's lowest value.
    zero: u64,
    divides_by_tally: bool,
}

impl ExactSum {
    pub fn new(job: &Pooling) -> Self {
        let missing = job.missing();
        Self {
            missing,
            zero: missing.keys.key(job.unpooled.nearest(0.into())),
            divides_by_tally: job.divides_by_tally(),
        }
    }

    fn divisor(self, tally: i128, window: Window) -> i128 {
        if self.divides_by_tally { tally } else { window.factors.into_iter().map(i128::from).product() }
    }
}

impl Fold for ExactSum {
    type In = Long;
    type Acc = [i128; 2];
    const NAME: &'static str = "exact_sum";
    const GIVES_BITS: bool = true;
    const VECTORS: bool = false;

    fn empty(self) -> [i128; 2] {
        [0; 2]
    }

    #[inline(always)]
    fn lift(self, element: Long, _: u32) -> [i128; 2] {
        let bits = u64::from_le_bytes(element);
        let steps = i128::from(bits ^ self.missing.keys.sign) - i128::from(self.zero);
        if self.missing.has(bits) { [0; 2] } else { [steps, 1] }
    }

    #[inline(always)]
    fn combine(self, a: [i128; 2], b: [i128; 2]) -> [i128; 2] {
        [a[0] + b[0], a[1] + b[1]]
    }

    fn bits(self, [sum, tally]: [i128; 2], window: Window, finish: &Finish) -> u64 {
        if tally == 0 { finish.missing } else { finish.quotient(sum, self.divisor(tally, window)) }
    }
}
