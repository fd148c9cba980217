//! Accumulators sixteen at a time, in whatever registers the processor has.
//!
//! Code that handles them is written once, and compiled for every instruction set that
//! `fearless_simd` can choose among at run time. The width is the same on all, so results are too.

use std::ops::{BitAnd, BitOr, BitXor};

use bytemuck::{Pod, cast, cast_ref};
use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16, i64x8, u8x16, u16x16, u32x16};

use crate::Result;
use crate::spread::Spread;
use crate::tensor::zeroed;

pub const LANES: usize = 16;

/// An `f32` at any alignment.
pub type Word = [u8; 4];
/// An element of 64 bits at any alignment.
pub type Long = [u8; 8];

/// Evaluates `$work` with `$simd` as the instruction set in use. Whatever it calls must be
/// `#[inline(always)]` to be compiled for that.
macro_rules! vectorized {
    ($simd:pat => $work:expr) => {
        fearless_simd::dispatch!($crate::cpu::instructions::level(), $simd => $work)
    };
}

pub(super) use vectorized;

/// How far ahead of its loads and stores a sweep asks for memory, in bytes. Measured on Zen 4, whose
/// own prefetcher loses track of short rows that are read side by side.
pub const AHEAD: usize = 4096;
/// The same for a batch of rows, which are often whole pages apart. A whole page further on, all that is asked for
/// would fall in the cache's set that the rows themselves already fill.
pub const AHEAD_OF_ROWS: usize = AHEAD / 4 * 3;

/// Asks for the memory that is `ahead` bytes on from `elements`, which needn't exist. Only x86 has a
/// stable way to ask.
#[inline(always)]
pub fn prefetch<S: Simd, T>(simd: S, elements: &[T], ahead: usize) {
    #[cfg(target_arch = "x86_64")]
    if let Some(sse2) = simd.level().as_sse2() {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        fearless_simd::kernel!(
            #[inline(always)]
            fn line(sse2: Sse2, address: *const i8) {
                _mm_prefetch::<_MM_HINT_T0>(address)
            }
        );
        for offset in (0..size_of_val(elements)).step_by(64) {
            line(sse2, elements.as_ptr().cast::<i8>().wrapping_add(ahead + offset));
        }
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (simd, elements, ahead);
}

pub fn elements<T: bytemuck::Pod>(bytes: &[u8]) -> &[T] {
    bytemuck::cast_slice(&bytes[..bytes.len() / size_of::<T>() * size_of::<T>()])
}

pub fn elements_mut<T: bytemuck::Pod>(bytes: &mut [u8]) -> &mut [T] {
    let whole = bytes.len() / size_of::<T>() * size_of::<T>();
    bytemuck::cast_slice_mut(&mut bytes[..whole])
}

pub trait Accumulator: Pod + Send + Sync {
    type Vector<S: Simd>: Copy;

    fn load<S: Simd>(simd: S, lanes: &[Self; LANES]) -> Self::Vector<S>;
    fn store<S: Simd>(vector: Self::Vector<S>) -> [Self; LANES];
}

macro_rules! plain_vectors {
    ($($lane:ty => $vector:ident),+) => {$(
        impl Accumulator for $lane {
            type Vector<S: Simd> = $vector<S>;

            #[inline(always)]
            fn load<S: Simd>(simd: S, lanes: &[Self; LANES]) -> $vector<S> {
                $vector::load_array_ref(simd, lanes)
            }

            #[inline(always)]
            fn store<S: Simd>(vector: $vector<S>) -> [Self; LANES] {
                vector.to_array()
            }
        }
    )+};
}

plain_vectors!(f32 => f32x16, i32 => i32x16, u8 => u8x16, u16 => u16x16, u32 => u32x16);

/// A rank and its position.
#[derive(Clone, Copy, Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Placed {
    pub rank: i32,
    pub position: u32,
}

impl Placed {
    pub const NONE: Self = Self { rank: i32::MIN, position: 0 };

    /// The higher rank wins, and of equal ranks the lower position does.
    #[inline(always)]
    pub fn better(self, other: Self) -> Self {
        let packed = |it: Self| i64::from(it.rank) << 32 | i64::from(!it.position);
        let best = packed(self).max(packed(other));
        Self { rank: (best >> 32) as i32, position: !(best as u32) }
    }

    #[inline(always)]
    pub fn better_of_each<S: Simd>(
        a: (i32x16<S>, u32x16<S>),
        b: (i32x16<S>, u32x16<S>),
    ) -> (i32x16<S>, u32x16<S>) {
        let wins = b.0.simd_gt(a.0) | (b.0.simd_eq(a.0) & b.1.simd_lt(a.1));
        (a.0.max(b.0), wins.select(b.1, a.1))
    }
}

impl Accumulator for Placed {
    type Vector<S: Simd> = (i32x16<S>, u32x16<S>);

    #[inline(always)]
    fn load<S: Simd>(simd: S, lanes: &[Self; LANES]) -> Self::Vector<S> {
        let [low, high] = cast_ref::<_, [[i32; LANES]; 2]>(lanes);
        let (ranks, positions) = i32::load(simd, low).deinterleave(i32::load(simd, high));
        (ranks, positions.bitcast())
    }

    #[inline(always)]
    fn store<S: Simd>((ranks, positions): Self::Vector<S>) -> [Self; LANES] {
        let (low, high) = ranks.interleave(positions.bitcast::<i32x16<S>>());
        cast([low.to_array(), high.to_array()])
    }
}

impl Accumulator for i64 {
    type Vector<S: Simd> = [i64x8<S>; 2];

    #[inline(always)]
    fn load<S: Simd>(simd: S, lanes: &[Self; LANES]) -> [i64x8<S>; 2] {
        [i64x8::from_slice(simd, &lanes[..8]), i64x8::from_slice(simd, &lanes[8..])]
    }

    #[inline(always)]
    fn store<S: Simd>([low, high]: [i64x8<S>; 2]) -> [Self; LANES] {
        cast([low.to_array(), high.to_array()])
    }
}

/// A [`Placed`] of 64 bits.
#[derive(Clone, Copy, Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct LongPlaced {
    pub rank: i64,
    pub position: i64,
}

type LongsPlaced<S> = (i64x8<S>, i64x8<S>);

impl LongPlaced {
    /// It loses to any tap, even one of the lowest rank.
    pub const NONE: Self = Self { rank: i64::MIN, position: i64::MAX };

    #[inline(always)]
    pub fn better(self, other: Self) -> Self {
        if (other.rank, self.position) > (self.rank, other.position) { other } else { self }
    }

    #[inline(always)]
    pub fn better_of_each<S: Simd>(a: LongsPlaced<S>, b: LongsPlaced<S>) -> LongsPlaced<S> {
        let wins = b.0.simd_gt(a.0) | (b.0.simd_eq(a.0) & b.1.simd_lt(a.1));
        (wins.select(b.0, a.0), wins.select(b.1, a.1))
    }
}

impl Accumulator for LongPlaced {
    type Vector<S: Simd> = [LongsPlaced<S>; 2];

    #[inline(always)]
    fn load<S: Simd>(simd: S, lanes: &[Self; LANES]) -> Self::Vector<S> {
        let [low, high] = cast_ref::<_, [[i64; LANES]; 2]>(lanes);
        let ([a, b], [c, d]) = (i64::load(simd, low), i64::load(simd, high));
        [a.deinterleave(b), c.deinterleave(d)]
    }

    #[inline(always)]
    fn store<S: Simd>([low, high]: Self::Vector<S>) -> [Self; LANES] {
        cast([i64::store(low.0.interleave(low.1).into()), i64::store(high.0.interleave(high.1).into())])
    }
}

/// Sums and their tallies, which are side by side in memory and apart in registers.
impl Accumulator for [f32; 2] {
    type Vector<S: Simd> = [f32x16<S>; 2];

    #[inline(always)]
    fn load<S: Simd>(simd: S, lanes: &[Self; LANES]) -> [f32x16<S>; 2] {
        let [low, high] = cast_ref::<_, [[f32; LANES]; 2]>(lanes);
        f32::load(simd, low).deinterleave(f32::load(simd, high)).into()
    }

    #[inline(always)]
    fn store<S: Simd>([sums, tallies]: [f32x16<S>; 2]) -> [Self; LANES] {
        let (low, high) = sums.interleave(tallies);
        cast([low.to_array(), high.to_array()])
    }
}

/// Each of a spread's numbers has a row of lanes to itself in registers.
impl Accumulator for Spread {
    type Vector<S: Simd> = [[f64; LANES]; 4];

    #[inline(always)]
    fn load<S: Simd>(_: S, lanes: &[Self; LANES]) -> Self::Vector<S> {
        let mut rows = [[0.0; LANES]; 4];
        for (lane, &Self { pivot, sum, squares, count }) in lanes.iter().enumerate() {
            (rows[0][lane], rows[1][lane], rows[2][lane], rows[3][lane]) = (pivot, sum, squares, count);
        }
        rows
    }

    #[inline(always)]
    fn store<S: Simd>([pivots, sums, squares, counts]: Self::Vector<S>) -> [Self; LANES] {
        let mut lanes = [Self::default(); LANES];
        for (lane, spread) in lanes.iter_mut().enumerate() {
            *spread =
                Self { pivot: pivots[lane], sum: sums[lane], squares: squares[lane], count: counts[lane] };
        }
        lanes
    }
}

/// These are for the rare reductions, and are left to the compiler.
macro_rules! array_vectors {
    ($($lane:ty),+) => {$(
        impl Accumulator for $lane {
            type Vector<S: Simd> = [Self; LANES];

            #[inline(always)]
            fn load<S: Simd>(_: S, lanes: &[Self; LANES]) -> [Self; LANES] {
                *lanes
            }

            #[inline(always)]
            fn store<S: Simd>(vector: [Self; LANES]) -> [Self; LANES] {
                vector
            }
        }
    )+};
}

array_vectors!(f64, [f64; 2], [f64; 4], [i128; 2], u128, crate::total::Total);

/// An unsigned integer. Its `Native` vector is the widest that the processor has.
pub trait Unsigned:
    Pod
    + Ord
    + Send
    + Sync
    + fearless_simd::SimdIntElement
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
{
    fn low_bits(bits: u64) -> Self;
    /// It wraps around.
    fn minus(self, other: Self) -> Self;
}

macro_rules! unsigned {
    ($($lane:ty),+) => {$(
        impl Unsigned for $lane {
            #[inline(always)]
            fn low_bits(bits: u64) -> Self {
                bits as Self
            }

            #[inline(always)]
            fn minus(self, other: Self) -> Self {
                self.wrapping_sub(other)
            }
        }
    )+};
}

unsigned!(u8, u16, u32, u64);

#[inline(always)]
pub fn widen<S: Simd>(bytes: u8x16<S>) -> i32x16<S> {
    let (low, high) = bytes.widen();
    widen_halves(low.combine(high))
}

#[inline(always)]
pub fn widen_halves<S: Simd>(halves: u16x16<S>) -> i32x16<S> {
    let (low, high) = halves.widen();
    low.combine(high).bitcast()
}

/// The low half of each lane.
#[inline(always)]
pub fn narrow_halves<S: Simd>(words: i32x16<S>) -> u16x16<S> {
    let (low, high) = words.bitcast::<u32x16<S>>().split();
    low.narrow(high)
}

/// The low byte of each lane.
#[inline(always)]
pub fn narrow<S: Simd>(words: i32x16<S>) -> u8x16<S> {
    let (low, high) = narrow_halves(words).split();
    low.narrow(high)
}

/// Zeros that begin on a cache line, so that no vector of them straddles two, and any accumulator is aligned.
#[derive(Default)]
pub struct Aligned {
    bytes: Vec<u8>,
    skip: usize,
}

impl Aligned {
    pub fn new(size: u64) -> Result<Self> {
        let mut bytes: Vec<u8> = zeroed(size.saturating_add(128))?;
        let skip = bytes.as_ptr().addr().wrapping_neg() % 64;
        bytes.truncate(skip + (size as usize).next_multiple_of(64));
        Ok(Self { bytes, skip })
    }

    /// At least as many bytes as were asked for, in whole cache lines.
    #[inline]
    pub fn get(&mut self) -> &mut [u8] {
        &mut self.bytes[self.skip..]
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes[self.skip..]
    }

    #[inline]
    pub fn floats(&mut self) -> &mut [f64] {
        bytemuck::cast_slice_mut(self.get())
    }
}
