//! `max` and `min` of integers of up to 32 bits, as they are stored.

use bytemuck::cast;
use fearless_simd::prelude::*;
use fearless_simd::{u8x16, u8x32, u8x64, u16x16, u32x16};

use super::{Again, Fold, Vector};
use crate::cpu::limits::Limits;
use crate::cpu::vectors::{LANES, Placed, Unsigned, narrow, widen};
use crate::cpu::windows::Window;
use crate::geometry::Pooling;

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
    pub fn new(job: &Pooling, lowest: bool) -> Self {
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

            fn for_rows(self) -> impl Fold {
                let Self { bias, invert, zero, nodata } = self;
                Again(KeyMax::<$lane, false> { bias, invert, zero, nodata })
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
