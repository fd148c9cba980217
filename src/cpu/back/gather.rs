//! Gives each element the sum of its windows' gradients, each over its divisor. For one row of the result,
//! the rows of gradients above it are added up, and that sum is spread along x.

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};

use super::pieces::{LONGEST_ROW, Piece, Pieces};
use crate::cpu::engine::{Buffers, Engine};
use crate::cpu::folding::Folding;
use crate::cpu::folds::LongSum;
use crate::cpu::tensors::{Planes, Strided, longs};
use crate::cpu::vectors::{Aligned, LANES, vectorized};
use crate::cpu::windows::{Side, Windows};
use crate::geometry::{Axis, Pooling};
use crate::{Result, Slot};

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
    adder: Folding,
    pieces: Pieces<Workspace>,
}

struct Workspace {
    decoded: Aligned,
    sums: Aligned,
    spaced: Aligned,
    spread: Aligned,
}

impl Gather {
    /// It reads the job's gradient as its input.
    pub fn new(job: &Pooling) -> Result<Self> {
        let (windows, planes, x) = (Windows::of(job), Planes::of(job), job.axes[0]);
        let sides = [0, 1, 2].map(|along| windows.sides(along));
        let weights: Vec<_> = windows.factors(planes.inner).into_iter().map(f64::recip).collect();
        let over = [job.axes[1], job.axes[2]]
            .map(|axis| (0..axis.size as usize).map(|at| axis.outputs_over(at..at + 1)).collect());
        let workspace = |[width, ..]: [usize; 3]| {
            let floats = |count: u64| Aligned::new(count * size_of::<f64>() as u64);
            let (row, inner) = (weights.len() as u64, planes.inner as u64);
            let spaced = if slides(x, planes.inner) { width as u64 + u64::from(x.extent()) } else { 0 };
            Ok(Workspace {
                decoded: floats(row)?,
                sums: floats(row)?,
                spaced: floats(spaced * inner)?,
                spread: floats(width as u64 * inner)?,
            })
        };
        // Rows that are under the same windows are made once, if they are in the same piece.
        let least = [
            (x.extent() as usize)
                .saturating_mul(LONGEST_ROW.div_ceil(planes.inner).div_ceil(x.extent() as usize)),
            job.axes[1].stride as usize,
            1,
        ];
        let pieces = Pieces::new(Strided::of(job, Slot::Output), planes, least, &workspace)?;
        let (gradient, repeats) = (Strided::of(job, Slot::Gradient), Vec::new());
        let gather = Self {
            windows,
            inner: planes.inner,
            gradient,
            sides,
            weights,
            over,
            repeats,
            adder: Folding::new(LongSum),
            pieces,
        };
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
        Workspace { decoded, sums, spaced, spread }: &mut Workspace,
    ) {
        let (output, inner, xs) = (&self.pieces.tensor, self.inner, piece.ranges[0].clone());
        let outputs = if xs.len() == output.sizes[0] {
            0..self.sides[0].len()
        } else {
            self.windows.axes[0].outputs_over(xs.clone())
        };
        let (count, length) = (outputs.len() * inner, xs.len() * inner);
        let (decoded, sums, spread) =
            (&mut decoded.floats()[..count], &mut sums.floats()[..count], &mut spread.floats()[..length]);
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
                match slides(x, inner) {
                    true => self.slide(sums, outputs.clone(), xs.clone(), spaced.floats(), spread),
                    false => self.spread(sums, outputs.clone(), xs.clone(), spread),
                }
                output.encode(&mut bytes[byte..], inner, spread);
            }
        }
    }

    /// Adds the `sums` of these `outputs` to each of their taps that is among `xs`, a window at a time.
    fn spread(&self, sums: &[f64], outputs: Range<usize>, xs: Range<usize>, into: &mut [f64]) {
        let (inner, dilation) = (self.inner, self.windows.axes[0].dilation);
        into.fill(0.0);
        vectorized!(_ => for (sums, side) in sums.chunks_exact(inner).zip(&self.sides[0][outputs]) {
            if inner == 1 && dilation == 1 {
                let [first, end] = [side.first, side.first + side.count].map(|at| at.clamp(xs.start, xs.end) - xs.start);
                into[first..end].iter_mut().for_each(|total| *total += sums[0]);
                continue;
            }
            for tap in self.windows.taps(0, *side).filter(|tap| xs.contains(tap)) {
                into[(tap - xs.start) * inner..].iter_mut().zip(sums).for_each(|(total, sum)| *total += sum);
            }
        });
    }

    /// The same as a sliding sum. Each window's sum is put at its last tap, in a row that is otherwise zeros.
    fn slide(
        &self,
        sums: &[f64],
        outputs: Range<usize>,
        xs: Range<usize>,
        spaced: &mut [f64],
        into: &mut [f64],
    ) {
        let (x, inner) = (self.windows.axes[0], self.inner);
        let (stride, reach) = (x.stride as usize, x.extent() as usize - 1);
        let spaced = &mut spaced[..(xs.len() + reach) * inner];
        spaced.fill(0.0);
        // The first windows may end before `xs` begins.
        let (start, end) = (xs.start + x.before as usize, outputs.start * stride + reach);
        let skipped = start.saturating_sub(end).div_ceil(stride);
        let places = spaced.get_mut((end + skipped * stride - start) * inner..).unwrap_or_default();
        let sums = sums.get(skipped * inner..).unwrap_or_default();
        if inner == 1 {
            sums.iter().zip(places.iter_mut().step_by(stride)).for_each(|(sum, place)| *place = *sum);
        } else {
            for (pixel, places) in sums.chunks_exact(inner).zip(places.chunks_mut(stride * inner)) {
                places[..inner].copy_from_slice(pixel);
            }
        }
        let rows = [0, x.dilation as usize * inner * size_of::<f64>(), x.taps as usize];
        self.adder.combine_rows(cast_slice_mut(into), cast_slice(spaced), rows, false);
    }
}

/// Whether a sliding sum, which adds the zeros between strides too, is quicker than going a window at a time.
fn slides(x: Axis, inner: usize) -> bool {
    let is_short = x.stride == 1 || (x.stride <= 4 && inner <= LANES && x.taps as usize <= LANES);
    !x.adaptive && x.extent() <= x.size && x.taps <= x.outputs && is_short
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
