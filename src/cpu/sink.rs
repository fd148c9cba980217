//! Turns accumulators into elements and indices.

use fearless_simd::Simd;

use super::folds::Fold;
use super::limits::Limits;
use super::loops::chunk;
use super::tensors::{Coordinates, Strided};
use super::threads::Part;
use super::vectors::{Accumulator, LANES, vectorized};
use super::windows::{Numbering, Window};
use crate::geometry::CHANNEL;
use crate::{Job, NO_INDEX, Slot};

/// One thread's stretch of the output and of the indices. Either may be absent.
pub type Destination<'a> = (Part<'a, u8>, Part<'a, u32>);

pub struct Sink {
    pub values: Strided,
    pub indices: Option<(Strided, Numbering)>,
    /// Whether the fold reads undecoded elements that already have the output's type and scale.
    pub alike: bool,
    /// The input's quantisation scale divided by the output's.
    scale: f64,
    /// The clamp's bounds, divided by the output's scale.
    bounds: [f64; 2],
    pub limits: Limits,
}

impl Sink {
    pub fn new(job: &Job, undecoded: bool) -> Self {
        let values = Strided::of(job, Slot::Output);
        let [from, to] = [&job.unpooled, &job.pooled].map(|info| info.quantization().unwrap_or_default());
        let clamp = job.op.clamp.map_or([f32::NEG_INFINITY, f32::INFINITY], |clamp| [clamp.low, clamp.high]);
        let bounds = clamp.map(|bound| f64::from(bound) / f64::from(to.scale()));
        let indices = |indices| (Strided::of(job, Slot::Indices), Numbering::new(job, indices));
        Self {
            values,
            indices: job.op.indices.map(indices),
            alike: undecoded && from == to && job.unpooled.dtype() == values.dtype,
            scale: f64::from(from.scale()) / f64::from(to.scale()),
            bounds,
            limits: Limits::new(clamp, values.dtype, to),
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

    /// Cuts a destination where the outputs from `at` begin.
    pub fn split<'a>(
        &self,
        (values, indices): Destination<'a>,
        at: Coordinates,
    ) -> (Destination<'a>, Destination<'a>) {
        let (value_address, index_address) = self.addresses(at);
        let (values, indices) = (values.split(value_address), indices.split(index_address));
        ((values.0, indices.0), (values.1, indices.1))
    }

    /// Writes the row from `at`, which has `inner` channels to a pixel.
    #[inline(always)]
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

    #[inline]
    fn write_alike<F: Fold>(&self, fold: F, accs: &[F::Acc], window: Window, elements: &mut [F::In]) {
        let limits = self.limits;
        if accs.len() < LANES {
            return elements
                .iter_mut()
                .zip(accs)
                .for_each(|(element, &acc)| *element = fold.element(acc, window, limits));
        }
        vectorized!(simd => finish_row(simd, fold, accs, window, limits, elements));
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

/// Turns a row of accumulators into elements, a vector at a time. If the length isn't a whole number
/// of vectors, the last vector overlaps the one before it.
#[inline(always)]
fn finish_row<S: Simd, F: Fold>(
    simd: S,
    fold: F,
    accs: &[F::Acc],
    window: Window,
    limits: Limits,
    elements: &mut [F::In],
) {
    for number in 0..accs.len().div_ceil(LANES) {
        let at = (number * LANES).min(accs.len() - LANES);
        elements[at..at + LANES].copy_from_slice(&fold.elements(
            F::Acc::load(simd, chunk(accs, at)),
            window,
            limits,
        ));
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
        return indices.fill(NO_INDEX);
    }
    if !numbering.linear {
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
    vectorized!(_ => {
        for (indices, accs) in indices.chunks_mut(run).zip(accs.chunks(run)) {
            for (channel, (index, &acc)) in indices.iter_mut().zip(accs).enumerate() {
                *index = F::position(acc)
                    .wrapping_mul(scale)
                    .wrapping_add(base)
                    .wrapping_add((channel as u32).wrapping_mul(per_channel));
            }
        }
    });
}
