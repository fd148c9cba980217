//! A variance that keeps a small spread on a large mean. The taps are measured from one of their own, the *pivot*.
//!
//! No tap is further from the mean than the root of their squared deviations. So taking the mean out at the end
//! loses at most as many digits as the number of taps has, whatever their size.

use bytemuck::{Pod, Zeroable};

use crate::descriptor::Combine;
use crate::geometry::Pooling;

/// What some of a window's taps come to. With none, it is all zeros.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Spread {
    pub pivot: f64,
    /// The sums of their distances from the pivot, and of the squares of those.
    pub sum: f64,
    pub squares: f64,
    pub count: f64,
}

impl Spread {
    /// An infinity has no distance from itself, and so makes the result NaN.
    #[inline(always)]
    pub fn of(value: f64) -> Self {
        Self { pivot: value, sum: value * 0.0, squares: 0.0, count: 1.0 }
    }

    #[inline(always)]
    pub fn join(self, other: Self) -> Self {
        let pivot = if self.count > 0.0 { self.pivot } else { other.pivot };
        let gap = other.pivot - pivot;
        let moved = other.sum + other.count * gap;
        let squares = self.squares + other.squares + gap * (other.sum + moved);
        Self { pivot, sum: self.sum + moved, squares, count: self.count + other.count }
    }
}

/// How a job's sums become its variances or deviations.
#[derive(Clone, Copy)]
pub struct Spreading {
    root: bool,
    ddof: f64,
    /// A variance is in squared steps, and a result is in steps.
    scale: f64,
    /// What too few taps give. An integer can't be NaN.
    undefined: f64,
    /// A window with fewer taps is missing.
    #[cfg(feature = "cpu-everyday")]
    pub least: f64,
}

impl Spreading {
    pub fn of(job: &Pooling) -> Self {
        Self {
            root: matches!(job.op.reduce.combine(), Combine::Spread { root: true }),
            ddof: job.op.ddof.unwrap_or(0).into(),
            scale: job.unpooled.quantization().unwrap_or_default().scale().into(),
            undefined: if job.pooled.dtype().is_float() { f64::NAN } else { 0.0 },
            #[cfg(feature = "cpu-everyday")]
            least: job.op.min_count.unwrap_or(0).max(1).into(),
        }
    }

    /// The result in the input's steps. A difference below this share of the squares is taken for rounding.
    #[inline(always)]
    pub fn steps(self, Spread { sum, squares, count, .. }: Spread, noise: f64) -> f64 {
        let excess = count * squares - sum * sum;
        let variance =
            if excess <= noise * count * squares { 0.0 } else { excess } / (count * (count - self.ddof));
        let result = if self.root { variance.sqrt() } else { variance * self.scale };
        if count > self.ddof { result } else { self.undefined }
    }
}
