//! Halves plain bytes of a few channels by their means. A shuffle puts the two taps of each output side by
//! side, as the halves of one 16-bit lane.

use fearless_simd::prelude::*;
use fearless_simd::{u8x16, u8x32, u16x16};

use super::{Method, Rows};
use crate::cpu::tensors::Planes;
use crate::cpu::vectors::{AHEAD, prefetch, vectorized};
use crate::geometry::Pooling;
use crate::{DType, Divisor, Reduce};

/// The bytes that one shuffle reaches over.
const BLOCK: usize = 16;

pub struct ByteMeans {
    inner: usize,
    /// How many outputs come from one block, which holds whole pairs of pixels.
    per_block: usize,
    /// The shuffle that pairs the taps, and the one that closes the gap between two blocks' outputs.
    shuffles: [[u8; 2 * BLOCK]; 2],
}

impl ByteMeans {
    pub fn new(job: &Pooling) -> Option<Self> {
        let inner = Planes::of(job).inner;
        let suits = (job.op.reduce, job.unpooled.dtype(), job.unpooled.nearest(0.into()))
            == (Reduce::Avg, DType::U8, 0)
            && !matches!(job.op.divisor, Some(Divisor::Fixed(_)))
            && job.op.clamp.is_none()
            && !job.missing().any()
            && 2 * inner <= BLOCK
            && job.axes[0].outputs as usize * inner >= 4 * BLOCK;
        let per_block = BLOCK / 2 / inner * inner;
        let pair = |at: usize| (at / 2 / inner * 2 + at % 2) * inner + at / 2 % inner;
        let close = |at: usize| at / per_block * BLOCK / 2 + at % per_block;
        let shuffle =
            |from: &dyn Fn(usize) -> usize| std::array::from_fn(|at| (from(at % BLOCK) % BLOCK) as u8);
        suits.then(|| Self { inner, per_block, shuffles: [shuffle(&pair), shuffle(&close)] })
    }

    /// Makes four blocks' outputs at a time, and the last few singly.
    #[inline(always)]
    fn row<S: Simd, const ROWS: usize>(&self, simd: S, rows: [&[u8]; ROWS], into: &mut [u8]) {
        let (pair, close) =
            (u8x32::load_array(simd, self.shuffles[0]), u8x32::load_array(simd, self.shuffles[1]));
        let (count, shift, mut at) = (self.per_block.min(BLOCK / 2), (2 * ROWS).ilog2(), 0);
        while at + 2 * BLOCK <= into.len() {
            let mut sums = [u16x16::splat(simd, ROWS as u16); 2];
            for row in rows {
                let taps = &row[2 * at..][..4 * BLOCK];
                prefetch(simd, taps, AHEAD);
                for (half, sums) in sums.iter_mut().enumerate() {
                    let low = u8x16::from_slice(simd, &taps[4 * half * count..][..BLOCK]);
                    let high = u8x16::from_slice(simd, &taps[(4 * half + 2) * count..][..BLOCK]);
                    let pairs: u16x16<S> = low.combine(high).swizzle_dyn_within_blocks(pair).bitcast();
                    *sums += (pairs & 0xff) + (pairs >> 8);
                }
            }
            let (low, high) =
                (sums[0] >> shift).narrow(sums[1] >> shift).swizzle_dyn_within_blocks(close).split();
            let means = &mut into[at..][..2 * BLOCK];
            prefetch(simd, means, AHEAD);
            low.store_slice(&mut means[..BLOCK]);
            high.store_slice(&mut means[2 * count..][..BLOCK]);
            at += 4 * count;
        }
        for pixel in (at..into.len()).step_by(self.inner) {
            for (at, mean) in (2 * pixel..).zip(&mut into[pixel..pixel + self.inner]) {
                let sum: usize =
                    rows.iter().map(|row| usize::from(row[at]) + usize::from(row[at + self.inner])).sum();
                *mean = ((sum + ROWS) >> shift) as u8;
            }
        }
    }
}

impl Method for ByteMeans {
    fn name(&self) -> String {
        "sum".into()
    }

    fn sweep(&self, input: &[u8], &Rows { count, length, starts, taps, steps }: &Rows, output: &mut [u8]) {
        vectorized!(simd => for number in 0..count {
            let row = |tap: usize| &input[starts[tap] + number * steps[0]..][..2 * length];
            let into = &mut output[number * steps[1]..][..length];
            // A row that is taken twice gives the same mean.
            match taps {
                4 => self.row(simd, [row(0), row(1), row(2), row(3)], into),
                _ => self.row(simd, [row(0), row(1)], into),
            }
        });
    }
}
