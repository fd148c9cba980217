//! Accumulators sixteen at a time, in whatever registers the processor has.
//!
//! Code that handles them is written once, and compiled for every instruction set that
//! `fearless_simd` can choose among at run time. The width is the same on all, so results are too.

use bytemuck::{Pod, cast, cast_ref};
use fearless_simd::prelude::*;
use fearless_simd::{Level, f32x16, i32x16, u8x16, u32x16};

use crate::Result;
use crate::tensor::zeroed;

pub const LANES: usize = 16;

/// An `f32` at any alignment.
pub type Word = [u8; 4];

/// Evaluates `$work` with `$simd` as the widest instruction set here. Whatever it calls must be
/// `#[inline(always)]` to be compiled for that.
macro_rules! vectorized {
    ($simd:pat => $work:expr) => {
        fearless_simd::dispatch!(fearless_simd::Level::new(), $simd => $work)
    };
}

pub(super) use vectorized;

/// The name of the instruction set in use.
pub fn instruction_set() -> String {
    format!("{:?}", Level::new()).split(['(', ' ']).next().unwrap_or_default().to_owned()
}

/// How far ahead of its loads and stores a sweep asks for memory, in bytes. Measured on Zen 4, whose
/// own prefetcher loses track of short rows that are read side by side.
pub const AHEAD: usize = 4096;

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

pub trait Accumulator: Pod + Send + Sync {
    type Vector<S: Simd>: Copy;

    fn load<S: Simd>(simd: S, lanes: &[Self; LANES]) -> Self::Vector<S>;
    fn store<S: Simd>(vector: Self::Vector<S>) -> [Self; LANES];
    /// Every other lane of two vectors, from the first.
    fn evens<S: Simd>(low: Self::Vector<S>, high: Self::Vector<S>) -> Self::Vector<S>;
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

            #[inline(always)]
            fn evens<S: Simd>(low: $vector<S>, high: $vector<S>) -> $vector<S> {
                low.unzip_low(high)
            }
        }
    )+};
}

plain_vectors!(f32 => f32x16, i32 => i32x16, u8 => u8x16);

/// A rank and its position.
#[derive(Clone, Copy, Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Placed {
    pub rank: i32,
    pub position: u32,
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

    #[inline(always)]
    fn evens<S: Simd>(low: Self::Vector<S>, high: Self::Vector<S>) -> Self::Vector<S> {
        (low.0.unzip_low(high.0), low.1.unzip_low(high.1))
    }
}

/// Pairs of doubles are for the rare reductions, and are left to the compiler.
impl Accumulator for [f64; 2] {
    type Vector<S: Simd> = [Self; LANES];

    #[inline(always)]
    fn load<S: Simd>(_: S, lanes: &[Self; LANES]) -> [Self; LANES] {
        *lanes
    }

    #[inline(always)]
    fn store<S: Simd>(vector: [Self; LANES]) -> [Self; LANES] {
        vector
    }

    fn evens<S: Simd>(low: [Self; LANES], high: [Self; LANES]) -> [Self; LANES] {
        std::array::from_fn(|lane| [&low, &high][2 * lane / LANES][2 * lane % LANES])
    }
}

#[inline(always)]
pub fn widen<S: Simd>(bytes: u8x16<S>) -> i32x16<S> {
    let (low, high) = bytes.widen();
    let (low, high) = low.combine(high).widen();
    low.combine(high).bitcast()
}

/// The low byte of each lane.
#[inline(always)]
pub fn narrow<S: Simd>(words: i32x16<S>) -> u8x16<S> {
    let (low, high) = words.bitcast::<u32x16<S>>().split();
    let (low, high) = low.narrow(high).split();
    low.narrow(high)
}

/// Zeros that begin on a cache line, so that no vector of them straddles two.
pub struct Aligned<T>(Vec<T>);

impl<T: Pod> Aligned<T> {
    pub fn new(length: u64) -> Result<Self> {
        zeroed(length + 64).map(Self)
    }

    /// At least as many elements as were asked for.
    #[inline]
    pub fn get(&mut self) -> &mut [T] {
        let skip = self.0.as_ptr().addr().wrapping_neg() % 64 / size_of::<T>();
        &mut self.0[skip..]
    }
}
