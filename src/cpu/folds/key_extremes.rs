//! `max` and `min` of elements as they are stored: integers, and every 64-bit type.

use bytemuck::cast;
use fearless_simd::prelude::*;
use fearless_simd::{u8x16, u8x32, u8x64, u16x16, u32x16};

use super::{Fold, Vector};
use crate::cpu::limits::Limits;
use crate::cpu::vectors::{LANES, Long, Placed, Unsigned, narrow, widen};
use crate::cpu::windows::Window;
use crate::geometry::Missing;
use crate::{DType, Job};

/// `max` of integers in their own lanes, or `min` as the `max` of inverted ones.
///
/// Every key is some integer's, so nodata frees one: it takes 0, and the keys below its own move up by one.
#[derive(Clone, Copy)]
pub struct KeyMax<T, const NODATA: bool> {
    /// Moves a signed type's lowest value to 0.
    bias: T,
    invert: T,
    /// The zero point, counted from the lowest value, and the key that nodata would have.
    zero: T,
    nodata: T,
}

impl<T: Unsigned, const NODATA: bool> KeyMax<T, NODATA> {
    pub fn new(job: &Job, lowest: bool) -> Self {
        let (bias, invert) = (job.unpooled.dtype().keys().sign, if lowest { u64::MAX } else { 0 });
        let zero = job.unpooled.nearest(0.into()) ^ bias;
        let nodata = job.missing().nodata.unwrap_or(0) ^ bias ^ invert;
        let [bias, invert, zero, nodata] = [bias, invert, zero, nodata].map(T::low_bits);
        Self { bias, invert, zero, nodata }
    }
}

macro_rules! key_max {
    ($lane:ty, $vector:ident, $bytes:ident) => {
        impl<const NODATA: bool> KeyMax<$lane, NODATA> {
            /// The winner, counted from its type's lowest value.
            #[inline(always)]
            fn winner(self, acc: $lane) -> $lane {
                acc.wrapping_sub((NODATA && acc <= self.nodata).into()) ^ self.invert
            }
        }

        impl<const NODATA: bool> Fold for KeyMax<$lane, NODATA> {
            type In = [u8; size_of::<$lane>()];
            type Acc = $lane;
            const NAME: &'static str = "max";

            #[inline(always)]
            fn empty(self) -> $lane {
                0
            }

            #[inline(always)]
            fn flips(self) -> Option<u8> {
                (size_of::<$lane>() == 1 && !NODATA).then_some((self.bias ^ self.invert) as u8)
            }

            #[inline(always)]
            fn lift(self, element: Self::In, _: u32) -> $lane {
                let key = <$lane>::from_le_bytes(element) ^ (self.bias ^ self.invert);
                if NODATA && key == self.nodata {
                    0
                } else {
                    key + <$lane>::from(NODATA && key < self.nodata)
                }
            }

            #[inline(always)]
            fn combine(self, a: $lane, b: $lane) -> $lane {
                a.max(b)
            }

            #[inline(always)]
            fn real(self, acc: $lane, _: Window) -> f64 {
                f64::from(self.winner(acc)) - f64::from(self.zero)
            }

            #[inline(always)]
            fn is_missing(self, acc: $lane) -> bool {
                NODATA && acc == 0
            }

            #[inline(always)]
            fn element(self, acc: $lane, _: Window, limits: Limits) -> Self::In {
                let [low, high] = limits.keys.map(|bound| bound as $lane);
                let bits = self.winner(acc).max(low).min(high) ^ self.bias;
                if self.is_missing(acc) { limits.finish.missing as $lane } else { bits }.to_le_bytes()
            }

            #[inline(always)]
            fn lift_all<S: Simd>(
                self,
                elements: &[Self::In; LANES],
                positions: u32x16<S>,
            ) -> Vector<S, Self> {
                let simd = positions.simd;
                let keys = $bytes::from_slice(simd, elements.as_flattened()).bitcast::<$vector<S>>()
                    ^ (self.bias ^ self.invert);
                if !NODATA {
                    return keys;
                }
                let moved = keys.max((keys + 1).min(self.nodata));
                keys.simd_eq(self.nodata).select($vector::splat(simd, 0), moved)
            }

            #[inline(always)]
            fn combine_all<S: Simd>(self, a: Vector<S, Self>, b: Vector<S, Self>) -> Vector<S, Self> {
                a.max(b)
            }

            #[inline(always)]
            fn combine_lanes<S: Simd>(self, accs: Vector<S, Self>) -> $lane {
                accs.reduce_max()
            }

            #[inline(always)]
            fn elements<S: Simd>(
                self,
                accs: Vector<S, Self>,
                _: Window,
                limits: Limits,
            ) -> [Self::In; LANES] {
                let [low, high] = limits.keys.map(|bound| bound as $lane);
                let keys = if NODATA { accs.simd_le(self.nodata).select(accs - 1, accs) } else { accs };
                let bits = (keys ^ self.invert).max(low).min(high) ^ self.bias;
                let missing = $vector::splat(accs.simd, limits.finish.missing as $lane);
                cast(if NODATA { accs.simd_eq(0).select(missing, bits) } else { bits }.to_array())
            }
        }
    };
}

key_max!(u8, u8x16, u8x16);
key_max!(u16, u16x16, u8x32);
key_max!(u32, u32x16, u8x64);

/// `max` or `min` of bytes, with the winner's position.
#[derive(Clone, Copy)]
pub struct ByteWinner(pub KeyMax<u8, false>);

impl Fold for ByteWinner {
    type In = [u8; 1];
    type Acc = Placed;
    const NAME: &'static str = "argmax";
    const POSITIONS: bool = true;

    #[inline(always)]
    fn empty(self) -> Placed {
        Placed::NONE
    }

    #[inline(always)]
    fn lift(self, element: Self::In, position: u32) -> Placed {
        Placed { rank: self.0.lift(element, position).into(), position }
    }

    #[inline(always)]
    fn combine(self, a: Placed, b: Placed) -> Placed {
        a.better(b)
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
    fn element(self, acc: Placed, window: Window, limits: Limits) -> Self::In {
        self.0.element(acc.rank as u8, window, limits)
    }

    #[inline(always)]
    fn lift_all<S: Simd>(self, elements: &[Self::In; LANES], positions: u32x16<S>) -> Vector<S, Self> {
        (widen(self.0.lift_all(elements, positions)), positions)
    }

    #[inline(always)]
    fn combine_all<S: Simd>(self, a: Vector<S, Self>, b: Vector<S, Self>) -> Vector<S, Self> {
        Placed::better_of_each(a, b)
    }

    #[inline(always)]
    fn elements<S: Simd>(self, accs: Vector<S, Self>, window: Window, limits: Limits) -> [Self::In; LANES] {
        self.0.elements(narrow(accs.0), window, limits)
    }
}

/// `max` or `min` of any type, with every option. From its highest bits down, an accumulator has the
/// tap's standing, its key and its inverted position, so the largest one wins.
#[derive(Clone, Copy)]
pub struct LongWinner {
    dtype: DType,
    missing: Missing,
    invert: u64,
}

/// The standings of taps. An empty accumulator has 0.
const MISSING: u128 = 1 << 96;
const NUMBER: u128 = 2 << 96;
const NAN: u128 = 3 << 96;

impl LongWinner {
    pub fn new(job: &Job, lowest: bool) -> Self {
        Self {
            dtype: job.unpooled.dtype(),
            missing: job.missing(),
            invert: if lowest { u64::MAX } else { 0 },
        }
    }

    fn bits(self, acc: u128) -> u64 {
        let keys = self.missing.keys;
        if acc >= NAN { keys.magnitude } else { keys.bits((acc >> 32) as u64 ^ self.invert) }
    }
}

impl Fold for LongWinner {
    type In = Long;
    type Acc = u128;
    const NAME: &'static str = "long_argmax";
    const POSITIONS: bool = true;
    const VECTORS: bool = false;

    fn empty(self) -> u128 {
        0
    }

    #[inline(always)]
    fn lift(self, element: Long, position: u32) -> u128 {
        let (bits, keys) = (u64::from_le_bytes(element), self.missing.keys);
        // The two zeros of a float tie.
        let bits = if keys.magnitude != 0 && bits == keys.sign { 0 } else { bits };
        let rank = match bits {
            _ if self.missing.has(bits) => MISSING,
            _ if keys.is_nan(bits) => NAN,
            _ => NUMBER | u128::from(keys.key(bits) ^ self.invert) << 32,
        };
        rank | u128::from(!position)
    }

    #[inline(always)]
    fn combine(self, a: u128, b: u128) -> u128 {
        a.max(b)
    }

    fn real(self, acc: u128, _: Window) -> f64 {
        self.dtype.value(self.bits(acc) & self.dtype.ones()).to_f64()
    }

    fn is_missing(self, acc: u128) -> bool {
        acc < NUMBER
    }

    fn position(acc: u128) -> u32 {
        !(acc as u32)
    }

    #[inline]
    fn element(self, acc: u128, _: Window, limits: Limits) -> Long {
        let (bits, keys, [low, high]) = (self.bits(acc), self.missing.keys, limits.keys);
        match acc {
            ..NUMBER => limits.finish.missing,
            NAN.. => bits,
            _ => keys.bits(keys.key(bits).max(low).min(high)),
        }
        .to_le_bytes()
    }
}
