//! Keeps results inside the clamp, and inside the range of an integer output.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16};

use super::numbers::{between, low_word, round};
use crate::geometry::{Finish, Pooling};

#[derive(Clone, Copy)]
pub struct Limits {
    pub finish: Finish,
    clamps: bool,
    floats: [f32; 2],
    doubles: [f64; 2],
    /// The bounds of an integer output, counted from its type's lowest value.
    pub keys: [u64; 2],
    /// The same as they are stored, and the zero point, if it has at most 16 bits.
    integers: [i32; 2],
    zero_point: i32,
}

impl Limits {
    pub fn new(job: &Pooling) -> Self {
        let finish = job.finish();
        let doubles = finish.bounds.map(|bits| finish.dtype.value(bits).to_f64());
        Self {
            finish,
            clamps: job.op.clamp.is_some(),
            floats: doubles.map(|bound| bound as f32),
            doubles,
            keys: finish.bounds.map(|bits| finish.dtype.keys().key(bits)),
            integers: doubles.map(|bound| bound as i32),
            zero_point: job.pooled.quantization().unwrap_or_default().zero_point(),
        }
    }

    #[inline(always)]
    pub fn float(self, value: f32) -> f32 {
        between(value, self.floats)
    }

    #[inline(always)]
    pub fn double(self, value: f64) -> f64 {
        between(value, self.doubles)
    }

    #[inline(always)]
    pub fn floats<S: Simd>(self, values: f32x16<S>) -> f32x16<S> {
        let (low, high) =
            (f32x16::splat(values.simd, self.floats[0]), f32x16::splat(values.simd, self.floats[1]));
        if !self.clamps {
            return values;
        }
        let raised = values.simd_lt(low).select(low, values);
        raised.simd_gt(high).select(high, raised)
    }

    #[inline(always)]
    pub fn integer(self, steps: f64) -> i32 {
        between(round(steps + f64::from(self.zero_point)) as i32, self.integers)
    }

    /// The same for vector loops, which a saturating cast would hold back.
    #[inline(always)]
    pub fn integer_in_a_lane(self, steps: f64) -> i32 {
        low_word(round(self.double(steps + f64::from(self.zero_point))).trunc()) as i32
    }

    #[inline(always)]
    pub fn integers<S: Simd>(self, steps: f32x16<S>) -> i32x16<S> {
        let shifted = steps + self.zero_point as f32;
        i32x16::truncate_from(shifted + f32x16::splat(steps.simd, 0.5).copysign(shifted))
            .max(self.integers[0])
            .min(self.integers[1])
    }
}
