//! Turns elements of any type into `i32`s in the order of their ranks. Those of 64 bits may tie where their ranks don't.

use fearless_simd::i32x16;
use fearless_simd::prelude::*;

use crate::DType;
use crate::cpu::vectors::{AHEAD, LANES, prefetch};

/// The grade of a NaN, and of the lowest integer.
pub const LOWEST: i32 = i32::MIN;

#[derive(Clone, Copy)]
pub struct Grades {
    size: usize,
    /// A float's magnitude and its infinity, with the element in the high bits. An integer has 0 for both.
    magnitude: i32,
    infinity: i32,
    flip: i32,
}

impl Grades {
    pub fn new(dtype: DType, lowest: bool) -> Self {
        let (keys, size) = (dtype.keys(), dtype.size());
        Self {
            size,
            magnitude: if dtype.is_float() { i32::MAX } else { 0 },
            infinity: high_bits(keys.infinity, size),
            flip: (if keys.sign == 0 { i32::MIN } else { 0 }) ^ -i32::from(lowest),
        }
    }

    /// The grade of one number.
    pub fn of(self, bits: u64) -> i32 {
        let bits = high_bits(bits, self.size);
        let negative = (bits >> 31) & self.magnitude;
        let signed = (bits ^ negative).wrapping_add(negative & 1);
        signed ^ self.flip
    }

    /// Whether elements with the same grade have the same rank.
    pub fn are_exact(self) -> bool {
        self.size < 8
    }

    /// Visits each of `groups` with the grades of the next sixteen elements, which are `step` apart from `address`.
    /// Those past the end of `input` are any.
    #[inline(always)]
    pub fn each<S: Simd, T>(
        self,
        simd: S,
        input: &[u8],
        [address, step]: [usize; 2],
        mut groups: impl Iterator<Item = T>,
        mut visit: impl FnMut(T, i32x16<S>),
    ) {
        let (rest, mut done) = (input.get(address * self.size..).unwrap_or_default(), 0);
        // Each size has a loop of its own, with no call in it.
        macro_rules! whole_vectors {
            ($lane:ty) => {
                for (bytes, group) in
                    rest.as_chunks::<{ size_of::<$lane>() * LANES }>().0.iter().zip(&mut groups)
                {
                    prefetch(simd, bytes, AHEAD);
                    let (elements, mut bits) = (bytemuck::cast::<_, [$lane; LANES]>(*bytes), [0; LANES]);
                    for lane in 0..LANES {
                        bits[lane] = high_bits(elements[lane].into(), size_of::<$lane>());
                    }
                    visit(group, self.of_all(i32x16::load_array(simd, bits)));
                    done += LANES;
                }
            };
        }
        match (step, self.size) {
            (1, 1) => whole_vectors!(u8),
            (1, 2) => whole_vectors!(u16),
            (1, 4) => whole_vectors!(u32),
            (1, 8) => whole_vectors!(u64),
            _ => {}
        }
        for (group, lane) in groups.zip((done..).step_by(LANES)) {
            let bits = self.gather(rest.get(lane * step * self.size..).unwrap_or_default(), step);
            visit(group, self.of_all(i32x16::load_array(simd, bits)));
        }
    }

    #[inline(always)]
    fn of_all<S: Simd>(self, bits: i32x16<S>) -> i32x16<S> {
        let negative = (bits >> 31) & self.magnitude;
        let signed = (bits ^ negative) + (negative & 1);
        (bits & self.magnitude)
            .simd_gt(self.infinity)
            .select(i32x16::splat(bits.simd, LOWEST), signed ^ self.flip)
    }

    #[inline(never)]
    fn gather(self, input: &[u8], step: usize) -> [i32; LANES] {
        let element = |at: usize| match self.size {
            1 => input.get(at).map(|&byte| byte.into()),
            2 => input.as_chunks().0.get(at).map(|&bytes| u16::from_le_bytes(bytes).into()),
            4 => input.as_chunks().0.get(at).map(|&bytes| u32::from_le_bytes(bytes).into()),
            _ => input.as_chunks().0.get(at).map(|&bytes| u64::from_le_bytes(bytes)),
        };
        std::array::from_fn(|lane| high_bits(element(lane * step).unwrap_or(0), self.size))
    }
}

/// An element's highest 32 bits. The lowest of them is set if any bit below it is, which keeps a NaN one.
#[inline(always)]
fn high_bits(bits: u64, size: usize) -> i32 {
    let high = bits << (64 - 8 * size);
    (high >> 32) as i32 | i32::from(high as u32 != 0)
}
