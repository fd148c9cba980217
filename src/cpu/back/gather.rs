//! Gives each element the sum of its windows' gradients, each over its divisor. For one row of the result,
//! the rows of gradients above it are added up, and that sum is spread along x.

use std::ops::Range;

use super::pieces::{LONGEST_ROW, Piece, Pieces};
use crate::cpu::engine::{Buffers, Engine};
use crate::cpu::tensors::{Planes, Strided, longs};
use crate::cpu::vectors::vectorized;
use crate::cpu::windows::{Side, Windows};
use crate::tensor::zeroed;
use crate::{Job, Result, Slot};

/// Runs of at least this many neighbours are worth a vector loop of their own.
const VECTOR_RUN: usize = 8;

pub struct Gather {
    windows: Windows,
    inner: usize,
    gradient: Strided,
    /// The taps of each output along x, y and z.
    sides: [Vec<Side>; 3],
    /// One over the divisor's factor along x, for each element of a row of gradients.
    weights: Vec<f64>,
    /// The outputs whose windows reach over each y and each z.
    over: [Vec<Range<usize>>; 2],
    /// Whether each y is in just the same windows as the one before it.
    repeats: Vec<bool>,
    pieces: Pieces<Workspace>,
}

struct Workspace {
    decoded: Vec<f64>,
    sums: Vec<f64>,
    spread: Vec<f64>,
}

impl Gather {
    /// It reads the job's gradient as its input.
    pub fn new(job: &Job) -> Result<Self> {
        let (windows, planes) = (Windows::of(job), Planes::of(job));
        let sides = [0, 1, 2].map(|along| windows.sides(along));
        let weights: Vec<_> = windows.factors(planes.inner).into_iter().map(f64::recip).collect();
        let over = [job.axes[1], job.axes[2]]
            .map(|axis| (0..axis.size as usize).map(|at| axis.outputs_over(at..at + 1)).collect());
        let workspace = |[width, ..]: [usize; 3]| {
            let (row, spread) = (weights.len() as u64, zeroed((width * planes.inner) as u64)?);
            Ok(Workspace { decoded: zeroed(row)?, sums: zeroed(row)?, spread })
        };
        // Rows that are under the same windows are made once, if they are in the same piece.
        let least = [
            (job.axes[0].extent() as usize)
                .saturating_mul(LONGEST_ROW.div_ceil(planes.inner).div_ceil(job.axes[0].extent() as usize)),
            job.axes[1].stride as usize,
            1,
        ];
        let pieces = Pieces::new(Strided::of(job, Slot::Output), planes, least, &workspace)?;
        let (gradient, repeats) = (Strided::of(job, Slot::Gradient), Vec::new());
        let gather = Self { windows, inner: planes.inner, gradient, sides, weights, over, repeats, pieces };
        let repeats = (0..job.axes[1].size as usize)
            .map(|y| y > 0 && gather.outputs_at(1, y).eq(gather.outputs_at(1, y - 1)));
        Ok(Self { repeats: repeats.collect(), ..gather })
    }

    /// The outputs along y or z that have a tap at this place.
    fn outputs_at(&self, along: usize, at: usize) -> impl Iterator<Item = usize> {
        self.over[along - 1][at]
            .clone()
            .filter(move |&output| self.windows.has_tap(along, self.sides[along][output], at))
    }

    fn fill(
        &self,
        piece: &Piece,
        gradient: &[u8],
        bytes: &mut [u8],
        Workspace { decoded, sums, spread }: &mut Workspace,
    ) {
        let (output, inner, xs) = (&self.pieces.tensor, self.inner, piece.ranges[0].clone());
        let outputs = if xs.len() == output.sizes[0] {
            0..self.sides[0].len()
        } else {
            self.windows.axes[0].outputs_over(xs.clone())
        };
        let (count, length) = (outputs.len() * inner, xs.len() * inner);
        let (decoded, sums, spread) = (&mut decoded[..count], &mut sums[..count], &mut spread[..length]);
        let weights = &self.weights[outputs.start * inner..][..count];
        let (x, size) = (self.windows.axes[0], output.dtype.size());
        let (is_run, bytes_in_a_row) = (output.is_run(inner, length), length * size);
        let tiles = x.taps == x.stride && x.dilation == 1 && !x.adaptive && x.before == 0;
        for at @ [_, y, z, channel, batch] in piece.rows() {
            let byte = self.pieces.byte_in(piece, at);
            if is_run && y > piece.at[1] && self.repeats[y] {
                let above = byte - output.strides[1] * size;
                bytes.copy_within(above..above + bytes_in_a_row, byte);
                continue;
            }
            let mut kept = 0;
            for deep in self.outputs_at(2, z).filter(|_| count > 0) {
                for tall in self.outputs_at(1, y) {
                    let start = self.gradient.address([outputs.start, tall, deep, channel, batch]);
                    self.gradient.decode_doubles(gradient, start, inner, longs(decoded));
                    let divisor =
                        f64::from(self.sides[1][tall].counted) * f64::from(self.sides[2][deep].counted);
                    let share = divisor.recip();
                    vectorized!(_ => for ((sum, value), weight) in sums.iter_mut().zip(&*decoded).zip(weights) {
                        *sum = f64::from_bits(sum.to_bits() & kept) + value * (weight * share);
                    });
                    kept = u64::MAX;
                }
            }
            if kept == 0 {
                sums.fill(0.0);
            }
            if is_run && tiles && xs.start.is_multiple_of(x.taps as usize) {
                // Each element has one window along x, so it is a copy of that window's own.
                let (encoded, first) =
                    (longs(decoded).as_flattened_mut(), (xs.start / x.taps as usize - outputs.start) * inner);
                output.encode(encoded, inner, sums);
                let pixels = &encoded[first.min(count) * size..count * size];
                repeat(pixels, inner * size, x.taps as usize, &mut bytes[byte..][..bytes_in_a_row]);
            } else {
                self.spread(sums, outputs.clone(), xs.clone(), spread);
                output.encode(&mut bytes[byte..], inner, spread);
            }
        }
    }

    /// Adds the `sums` of these `outputs` to each of their taps that is among `xs`.
    fn spread(&self, sums: &[f64], outputs: Range<usize>, xs: Range<usize>, into: &mut [f64]) {
        let (x, inner) = (self.windows.axes[0], self.inner);
        let (stride, dilation) = (x.stride as usize, x.dilation as usize);
        let is_wide = inner >= VECTOR_RUN || x.taps as usize >= VECTOR_RUN.min(outputs.len());
        into.fill(0.0);
        vectorized!(_ => if x.adaptive || (is_wide && (stride > 1 || x.taps > x.outputs)) {
            for (sums, side) in sums.chunks_exact(inner).zip(&self.sides[0][outputs]) {
                if inner == 1 && dilation == 1 {
                    let [first, end] = [side.first, side.first + side.count].map(|at| at.clamp(xs.start, xs.end) - xs.start);
                    into[first..end].iter_mut().for_each(|total| *total += sums[0]);
                    continue;
                }
                for tap in self.windows.taps(0, *side).filter(|tap| xs.contains(tap)) {
                    into[(tap - xs.start) * inner..].iter_mut().zip(sums).for_each(|(total, sum)| *total += sum);
                }
            }
        } else {
            // One tap of every window at a time.
            for tap in 0..x.taps as usize {
                let first = (outputs.start * stride + tap * dilation) as i64 - i64::from(x.before) - xs.start as i64;
                let skipped = ((-first).max(0) as usize).div_ceil(stride);
                let start = (first + (skipped * stride) as i64) as usize * inner;
                let (Some(sums), Some(into)) = (sums.get(skipped * inner..), into.get_mut(start..)) else { continue };
                if stride == 1 {
                    into.iter_mut().zip(sums).for_each(|(total, sum)| *total += sum);
                    continue;
                }
                for channel in 0..inner.min(sums.len()).min(into.len()) {
                    let totals = into[channel..].iter_mut().step_by(stride * inner);
                    totals.zip(sums[channel..].iter().step_by(inner)).for_each(|(total, sum)| *total += sum);
                }
            }
        });
    }
}

/// Fills `into` with each pixel of this many bytes so many `times`, and then with zeros.
fn repeat(pixels: &[u8], pixel: usize, times: usize, into: &mut [u8]) {
    #[inline(always)]
    fn copy(pixels: &[u8], pixel: usize, times: usize, into: &mut [u8]) {
        for (copies, from) in into.chunks_exact_mut(pixel * times).zip(pixels.chunks_exact(pixel)) {
            copies.chunks_exact_mut(pixel).for_each(|copy| copy.copy_from_slice(from));
        }
    }
    vectorized!(_ => match (pixel, times) {
        (4, 2) => copy(pixels, 4, 2, into),
        (2, _) => copy(pixels, 2, times, into),
        (4, _) => copy(pixels, 4, times, into),
        _ => copy(pixels, pixel, times, into),
    });
    // The last window may reach past the end, and the last elements may be in no window.
    let whole = (into.len() / (pixel * times)).min(pixels.len() / pixel);
    for copy in into[whole * pixel * times..].chunks_exact_mut(pixel) {
        match pixels.get(whole * pixel..(whole + 1) * pixel) {
            Some(last) => copy.copy_from_slice(last),
            None => copy.fill(0),
        }
    }
}

impl Engine for Gather {
    fn name(&self) -> String {
        "gather_gradient".into()
    }

    fn run(&mut self, Buffers { input, output, .. }: Buffers<'_>) {
        self.pieces.write(output, &|piece, bytes, workspace| self.fill(piece, input, bytes, workspace));
    }
}
