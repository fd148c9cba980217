//! Turns accumulators into elements and indices.

use super::folds::{Fold, Word};
use super::simd::vectorized;
use super::tensors::{Coordinates, Strided, round};
use super::threads::Part;
use super::windows::{Numbering, Side};
use crate::geometry::CHANNEL;
use crate::{DType, Indices, Job, Slot};

/// What the outputs that are written together have in common.
#[derive(Clone, Copy)]
pub struct Window {
    /// How many taps are inside the input.
    pub taps: f64,
    pub divisor: f64,
}

impl Window {
    #[inline]
    pub fn new([x, y, z]: [Side; 3]) -> Self {
        let divisor = f64::from(x.counted) * f64::from(y.counted) * f64::from(z.counted);
        Self { taps: (x.count * y.count * z.count) as f64, divisor }
    }
}

/// One thread's share of the output and of the indices. Either may be absent.
pub type Destination<'a> = (Part<'a, u8>, Part<'a, u32>);

pub struct Sink {
    pub values: Strided,
    indices: Option<(Strided, Numbering)>,
    /// Whether the fold reads the output's type and scale, undecoded.
    alike: bool,
    /// The output's steps in one of the input's.
    scale: f64,
    /// In the output's steps.
    bounds: [f64; 2],
    /// The same for an 8-bit output, with its lowest value as 0.
    pub byte_bounds: [u8; 2],
    lowest: f64,
}

impl Sink {
    pub fn new(job: &Job, undecoded: bool) -> Self {
        let values = Strided::of(job, Slot::Output);
        let [from, to] = [&job.unpooled, &job.pooled].map(|info| info.quantization().unwrap_or_default());
        let clamp = job.op.clamp.map_or([f32::NEG_INFINITY, f32::INFINITY], |clamp| [clamp.low, clamp.high]);
        let bounds = clamp.map(|bound| f64::from(bound) / f64::from(to.scale()));
        let lowest = if values.dtype == DType::I8 { -128.0 } else { 0.0 };
        let indices =
            |indices| (Strided::of(job, Slot::Indices), Numbering::new(job, indices, values.sizes[CHANNEL]));
        Self {
            values,
            indices: job.op.indices.map(indices),
            alike: undecoded && from == to && job.unpooled.dtype() == values.dtype,
            scale: f64::from(from.scale()) / f64::from(to.scale()),
            bounds,
            byte_bounds: bounds
                .map(|bound| (round(bound + f64::from(to.zero_point())).trunc() - lowest) as u8),
            lowest,
        }
    }

    /// Where the outputs from `at` begin, in bytes of values and in indices.
    #[inline]
    pub fn addresses(&self, at: Coordinates) -> (usize, usize) {
        (
            self.values.address(at) * self.values.dtype.size(),
            self.indices.as_ref().map_or(0, |(indices, _)| indices.address(at)),
        )
    }

    #[inline(always)]
    pub fn word(&self, value: f32) -> Word {
        let [low, high] = self.bounds.map(|bound| bound as f32);
        let raised = if value < low { low } else { value };
        (if raised > high { high } else { raised }).to_le_bytes()
    }

    #[inline(always)]
    pub fn byte(&self, steps: f64) -> u8 {
        let [low, high] = self.byte_bounds.map(|bound| f64::from(bound) + self.lowest);
        let integer = round(steps + f64::from(self.values.zero_point)).trunc().max(low).min(high);
        // Adding this leaves a small integer in the low bits, and vectorises where a cast doesn't.
        (integer + 1.5 * (1_u64 << 52) as f64).to_bits() as u8
    }

    /// Writes the row from `at`, which has `inner` channels to a pixel.
    #[inline]
    pub fn write<F: Fold>(
        &self,
        fold: F,
        accs: &[F::Acc],
        at: Coordinates,
        inner: usize,
        window: Window,
        (values, indices): &mut Destination<'_>,
    ) {
        let (value_address, index_address) = self.addresses(at);
        if let Some(bytes) = values.from(value_address) {
            if self.alike && window.taps > 0.0 && self.values.is_run(inner, accs.len()) {
                self.write_alike(
                    fold,
                    accs,
                    window,
                    bytemuck::cast_slice_mut(&mut bytes[..accs.len() * size_of::<F::In>()]),
                );
            } else {
                self.write_converted(fold, accs, inner, window, bytes);
            }
        }
        if let (true, Some((_, numbering)), Some(indices)) =
            (F::POSITIONS, &self.indices, indices.from(index_address))
        {
            write_indices::<F>(numbering, accs, at, inner, window, &mut indices[..accs.len()]);
        }
    }

    #[inline(never)]
    fn write_alike<F: Fold>(&self, fold: F, accs: &[F::Acc], window: Window, elements: &mut [F::In]) {
        // A copy on the stack can't be what `elements` points at, so its fields stay in registers.
        let sink = Self { indices: None, ..*self };
        vectorized(
            #[inline(always)]
            move || {
                elements
                    .iter_mut()
                    .zip(accs)
                    .for_each(|(element, &acc)| *element = fold.element(acc, window, &sink))
            },
        );
    }

    fn write_converted<F: Fold>(
        &self,
        fold: F,
        accs: &[F::Acc],
        inner: usize,
        window: Window,
        bytes: &mut [u8],
    ) {
        const AT_A_TIME: usize = 256;
        let mut reals = [0.0; AT_A_TIME];
        let [low, high] = self.bounds;
        // Whole pixels at a time, or else parts of one.
        let span = if inner <= AT_A_TIME { accs.len() } else { inner };
        let step = if inner <= AT_A_TIME { AT_A_TIME / inner * inner } else { AT_A_TIME };
        for first in (0..accs.len()).step_by(span).flat_map(|start| (start..start + span).step_by(step)) {
            let accs = &accs[first..(first + step).min((first / span + 1) * span)];
            for (real, &acc) in reals.iter_mut().zip(accs) {
                *real = (if window.taps > 0.0 { fold.real(acc, window) * self.scale } else { 0.0 })
                    .clamp(low, high);
            }
            let offset =
                first / inner * self.values.strides[0] + first % inner * self.values.strides[CHANNEL];
            self.values.encode(
                &mut bytes[offset * self.values.dtype.size()..],
                inner.min(accs.len()),
                &reals[..accs.len()],
            );
        }
    }
}

fn write_indices<F: Fold>(
    numbering: &Numbering,
    accs: &[F::Acc],
    at: Coordinates,
    inner: usize,
    window: Window,
    indices: &mut [u32],
) {
    if window.taps == 0.0 {
        return indices.fill(Indices::NONE);
    }
    if !numbering.is_linear() {
        for (number, (index, &acc)) in indices.iter_mut().zip(accs).enumerate() {
            let [x, y, z, channel, batch] = at;
            *index = numbering
                .index(F::position(acc), [x + number / inner, y, z, channel + number % inner, batch]);
        }
        return;
    }
    let (base, scale) = (numbering.base(at), numbering.strides[0]);
    let per_channel = if inner == 1 { 0 } else { numbering.strides[CHANNEL] };
    let run = if per_channel == 0 { accs.len() } else { inner };
    vectorized(
        #[inline(always)]
        || {
            for (indices, accs) in indices.chunks_mut(run).zip(accs.chunks(run)) {
                for (channel, (index, &acc)) in indices.iter_mut().zip(accs).enumerate() {
                    *index = F::position(acc)
                        .wrapping_mul(scale)
                        .wrapping_add(base)
                        .wrapping_add((channel as u32).wrapping_mul(per_channel));
                }
            }
        },
    );
}
