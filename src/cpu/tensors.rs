//! Tensors as planes of rows, and their elements decoded and encoded.

use half::{bf16, f16};

use super::vectors::{Word, vectorized};
use crate::geometry::{Arrangement, BATCH, CHANNEL};
use crate::{DType, Job, Slot};

/// A place in a tensor: x, y, z, channel, batch.
pub type Coordinates = [usize; 5];

/// A plane is what is pooled together: one channel of an item, or all of them if they come last.
#[derive(Clone, Copy)]
pub struct Planes {
    pub count: usize,
    /// The channels of one plane, which are neighbours in a row.
    pub inner: usize,
    per_item: usize,
}

impl Planes {
    pub fn of(job: &Job) -> Self {
        let sizes = Strided::of(job, Slot::Output).sizes;
        let (inner, per_item) = if job.channels_last() { (sizes[CHANNEL], 1) } else { (1, sizes[CHANNEL]) };
        Self { count: sizes[BATCH] * per_item, inner, per_item }
    }

    /// The first element of a row of a plane.
    #[inline]
    pub fn row(self, plane: usize, y: usize, z: usize) -> Coordinates {
        [0, y, z, plane % self.per_item, plane / self.per_item]
    }

    /// How many planes there are from this one to the end of its item.
    pub fn left_in_item(self, plane: usize) -> usize {
        self.per_item - plane % self.per_item
    }
}

/// Where a slot's elements are, and what they are.
#[derive(Clone, Copy)]
pub struct Strided {
    pub dtype: DType,
    pub zero_point: i32,
    pub sizes: [usize; 5],
    pub strides: [usize; 5],
    offset: usize,
}

impl Strided {
    pub fn of(job: &Job, slot: Slot) -> Self {
        let (info, Arrangement { offset, sizes, strides }) =
            job.tensor(slot).zip(Arrangement::of(job, slot)).expect("the job has this slot");
        Self {
            dtype: info.dtype(),
            zero_point: info.quantization().unwrap_or_default().zero_point(),
            sizes: sizes.map(|size| size as usize),
            strides: strides.map(|stride| stride as usize),
            offset: offset as usize,
        }
    }

    /// Where the element at `at` is, counted in elements from the start of the slot's memory.
    #[inline]
    pub fn address(&self, at: Coordinates) -> usize {
        (0..5).fold(self.offset, |address, axis| address + at[axis] * self.strides[axis])
    }

    /// Whether `length` elements, `inner` channels to a pixel, are neighbours in memory.
    #[inline]
    pub fn is_run(&self, inner: usize, length: usize) -> bool {
        (inner == 1 || self.strides[CHANNEL] == 1) && (length == inner || self.strides[0] == inner)
    }

    /// Calls `visit` with each run of neighbours in such a row, and where it is from the row's start.
    #[inline(always)]
    fn runs(&self, inner: usize, length: usize, mut visit: impl FnMut(std::ops::Range<usize>, usize)) {
        let run =
            [length, inner, 1].into_iter().find(|&run| run == 1 || self.is_run(inner, run)).unwrap_or(1);
        for first in (0..length).step_by(run) {
            visit(
                first..first + run,
                first / inner * self.strides[0] + first % inner * self.strides[CHANNEL],
            );
        }
    }

    /// Reads the row at element `start` as `f32`s. Integers are counted from their zero point.
    pub fn decode(&self, bytes: &[u8], start: usize, inner: usize, into: &mut [Word]) {
        let steps = |integer: i32| (integer - self.zero_point) as f32;
        match self.dtype {
            DType::F32 => self.decode_with(bytes, start, inner, into, f32::from_le_bytes),
            DType::F16 => self.decode_with(bytes, start, inner, into, widen_half),
            DType::Bf16 => self
                .decode_with(bytes, start, inner, into, |[low, high]| f32::from_le_bytes([0, 0, low, high])),
            DType::U8 => self.decode_with(bytes, start, inner, into, |[byte]| steps(byte.into())),
            DType::I8 => self.decode_with(bytes, start, inner, into, |[byte]| steps((byte as i8).into())),
            DType::U16 => {
                self.decode_with(bytes, start, inner, into, |pair| steps(u16::from_le_bytes(pair).into()))
            }
            DType::I16 => {
                self.decode_with(bytes, start, inner, into, |pair| steps(i16::from_le_bytes(pair).into()))
            }
        }
    }

    fn decode_with<const N: usize>(
        &self,
        bytes: &[u8],
        start: usize,
        inner: usize,
        into: &mut [Word],
        decode: impl Fn([u8; N]) -> f32,
    ) {
        let elements = &bytes.as_chunks::<N>().0[start..];
        self.runs(inner, into.len(), |run, offset| {
            vectorized!(_ => {
                into[run]
                    .iter_mut()
                    .zip(&elements[offset..])
                    .for_each(|(word, &element)| *word = decode(element).to_le_bytes())
            });
        });
    }

    /// Writes `values` as the row at the start of `bytes`. Integers are counted from their zero
    /// point, round halves away from zero, and saturate.
    pub fn encode(&self, bytes: &mut [u8], inner: usize, values: &[f64]) {
        let integer = |value: f64| round(value + f64::from(self.zero_point));
        match self.dtype {
            DType::F32 => self.encode_with(bytes, inner, values, |value| (value as f32).to_le_bytes()),
            DType::F16 => {
                self.encode_with(bytes, inner, values, |value| f16::from_f32(value as f32).to_le_bytes())
            }
            DType::Bf16 => {
                self.encode_with(bytes, inner, values, |value| bf16::from_f32(value as f32).to_le_bytes())
            }
            DType::U8 => self.encode_with(bytes, inner, values, |value| (integer(value) as u8).to_le_bytes()),
            DType::I8 => self.encode_with(bytes, inner, values, |value| (integer(value) as i8).to_le_bytes()),
            DType::U16 => {
                self.encode_with(bytes, inner, values, |value| (integer(value) as u16).to_le_bytes())
            }
            DType::I16 => {
                self.encode_with(bytes, inner, values, |value| (integer(value) as i16).to_le_bytes())
            }
        }
    }

    fn encode_with<const N: usize>(
        &self,
        bytes: &mut [u8],
        inner: usize,
        values: &[f64],
        encode: impl Fn(f64) -> [u8; N],
    ) {
        let elements = bytes.as_chunks_mut::<N>().0;
        self.runs(inner, values.len(), |run, offset| {
            vectorized!(_ => {
                elements[offset..]
                    .iter_mut()
                    .zip(&values[run])
                    .for_each(|(element, &value)| *element = encode(value))
            });
        });
    }
}

/// Adds a half away from zero, so that truncating the result rounds halves away from zero.
#[inline(always)]
pub fn round(value: f64) -> f64 {
    value + 0.5_f64.copysign(value)
}

/// Converts an `f16`. Unlike the `half` crate's conversion it has no branch, so a row is vectorised.
#[inline(always)]
fn widen_half(pair: [u8; 2]) -> f32 {
    const REBIAS: u32 = 112 << 23;
    let bits = u32::from(u16::from_le_bytes(pair));
    let magnitude = bits & 0x7fff;
    let normal = (magnitude << 13) + if magnitude >= 0x7c00 { 2 * REBIAS } else { REBIAS };
    let subnormal = (magnitude as i32 as f32 * f16::MIN_POSITIVE_SUBNORMAL.to_f32_const()).to_bits();
    f32::from_bits(if magnitude < 0x400 { subnormal } else { normal } | (bits & 0x8000) << 16)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_half_widens_as_the_half_crate_has_it() {
        for bits in 0..=u16::MAX {
            let (got, want) = (widen_half(bits.to_le_bytes()), f16::from_bits(bits).to_f32());
            assert!(got.to_bits() == want.to_bits() || (got.is_nan() && want.is_nan()), "{bits:#x}");
        }
    }
}
