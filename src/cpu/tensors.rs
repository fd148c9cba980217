//! Tensors as planes of rows, and their elements decoded and encoded.

use super::numbers::{between, low_word, narrow_bfloat, narrow_half, round, widen_bfloat, widen_half};
use super::vectors::{Long, Word, vectorized};
use crate::geometry::{Arrangement, BATCH, CHANNEL, Pooling};
use crate::{DType, Slot};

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
    pub fn of(job: &Pooling) -> Self {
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
    nodata: Option<u64>,
}

impl Strided {
    pub fn of(job: &Pooling, slot: Slot) -> Self {
        let info = job.tensor(slot).expect("the job has this slot");
        let Arrangement { offset, sizes, strides } = Arrangement::new(info, job.layout);
        Self {
            dtype: info.dtype(),
            zero_point: info.quantization().unwrap_or_default().zero_point(),
            sizes: sizes.map(|size| size as usize),
            strides: strides.map(|stride| stride as usize),
            offset: offset as usize,
            nodata: job.missing().nodata,
        }
    }

    /// Where the element at `at` is, counted in elements from the start of the slot's memory.
    #[inline]
    pub fn address(&self, at: Coordinates) -> usize {
        (0..5).fold(self.offset, |address, axis| address + at[axis] * self.strides[axis])
    }

    /// One element of this type, at every place.
    pub fn broadcast(self) -> Self {
        Self { strides: [0; 5], offset: 0, ..self }
    }

    /// Where element `number` of a row is from the row's start, with `inner` channels to a pixel.
    #[inline]
    pub fn offset(&self, number: usize, inner: usize) -> usize {
        number / inner * self.strides[0] + number % inner * self.strides[CHANNEL]
    }

    /// Whether `length` elements, `inner` channels to a pixel, are neighbours in memory.
    #[inline]
    pub fn is_run(&self, inner: usize, length: usize) -> bool {
        (inner == 1 || self.strides[CHANNEL] == 1) && (length == inner || self.strides[0] == inner)
    }

    /// Calls `visit` with each run of neighbours in such a row, and where it is from the row's start.
    #[inline(always)]
    fn runs(&self, inner: usize, length: usize, mut visit: impl FnMut(std::ops::Range<usize>, usize)) {
        if self.is_run(inner, length) {
            return visit(0..length, 0);
        }
        let run = if self.is_run(inner, inner) { inner } else { 1 };
        for first in (0..length).step_by(run) {
            visit(first..first + run, self.offset(first, inner));
        }
    }

    /// Calls `visit` with the number of each element of such a row, and where it is from the row's start.
    #[inline(always)]
    pub fn each(&self, inner: usize, length: usize, mut visit: impl FnMut(usize, usize)) {
        let (mut pixel, mut channel) = (0, 0);
        for number in 0..length {
            visit(number, pixel + channel * self.strides[CHANNEL]);
            (pixel, channel) =
                if channel + 1 == inner { (pixel + self.strides[0], 0) } else { (pixel, channel + 1) };
        }
    }

    /// Copies the row at element `start` as it is stored, into elements of `size` bytes: its own, or 8.
    pub fn gather(&self, bytes: &[u8], start: usize, inner: usize, into: &mut [u8], size: usize) {
        let (dtype, length) = (self.dtype, into.len() >> size.trailing_zeros());
        let row = &bytes[start * dtype.size()..];
        match size {
            _ if size == dtype.size() && self.is_run(inner, length) => {
                into.copy_from_slice(&row[..into.len()])
            }
            1 => self.each(inner, length, |number, offset| into[number] = row[offset]),
            2 => self.each(inner, length, |number, offset| copy::<2>(row, offset, into, number)),
            4 => self.each(inner, length, |number, offset| copy::<4>(row, offset, into, number)),
            _ if dtype.size() == 4 => {
                let widen = |word| u64::from(u32::from_le_bytes(word));
                self.decode_with::<_, Long, _>(bytes, start, inner, into.as_chunks_mut().0, widen)
            }
            _ => self.each(inner, length, |number, offset| {
                DType::U64.store(into, number, dtype.load(row, offset))
            }),
        }
    }

    /// The reverse, for the row at the start of `bytes`.
    pub fn scatter(&self, bytes: &mut [u8], inner: usize, from: &[u8], size: usize) {
        let (dtype, length) = (self.dtype, from.len() >> size.trailing_zeros());
        match size {
            _ if size == dtype.size() && self.is_run(inner, length) => {
                bytes[..from.len()].copy_from_slice(from)
            }
            1 => self.each(inner, length, |number, offset| bytes[offset] = from[number]),
            2 => self.each(inner, length, |number, offset| copy::<2>(from, number, bytes, offset)),
            4 => self.each(inner, length, |number, offset| copy::<4>(from, number, bytes, offset)),
            _ if dtype.size() == 4 => self.encode_with(bytes, inner, from.as_chunks().0, |long| {
                (u64::from_le_bytes(long) as u32).to_le_bytes()
            }),
            _ => self.each(inner, length, |number, offset| {
                dtype.store(bytes, offset, DType::U64.load(from, number))
            }),
        }
    }

    /// Gives these bits to `length` elements of the row at the start of `bytes`.
    pub fn fill(&self, bytes: &mut [u8], inner: usize, length: usize, bits: u64) {
        if bits == 0 && self.is_run(inner, length) {
            return bytes[..length * self.dtype.size()].fill(0);
        }
        self.each(inner, length, |_, offset| self.dtype.store(bytes, offset, bits));
    }

    /// Reads the row at element `start` as `f32`s. Integers are counted from their zero point.
    pub fn decode(&self, bytes: &[u8], start: usize, inner: usize, into: &mut [Word]) {
        let steps = |integer: i32| (integer - self.zero_point) as f32;
        match self.dtype {
            DType::F32 => self.decode_with(bytes, start, inner, into, f32::from_le_bytes),
            DType::F16 => self.decode_with(bytes, start, inner, into, widen_half),
            DType::Bf16 => self.decode_with(bytes, start, inner, into, widen_bfloat),
            DType::U8 => self.decode_with(bytes, start, inner, into, |[byte]| steps(byte.into())),
            DType::I8 => self.decode_with(bytes, start, inner, into, |[byte]| steps((byte as i8).into())),
            DType::U16 => {
                self.decode_with(bytes, start, inner, into, |pair| steps(u16::from_le_bytes(pair).into()))
            }
            DType::I16 => {
                self.decode_with(bytes, start, inner, into, |pair| steps(i16::from_le_bytes(pair).into()))
            }
            DType::U32 | DType::I32 | DType::F64 | DType::U64 | DType::I64 => {
                unreachable!("wide types are read as f64")
            }
        }
    }

    /// Reads the row as `f64`s. Several 64-bit integers give the same one, so their nodata gives NaN.
    pub fn decode_doubles(&self, bytes: &[u8], start: usize, inner: usize, into: &mut [Long]) {
        let marked = |long: Long, value: f64| {
            if Some(u64::from_le_bytes(long)) == self.nodata { f64::NAN } else { value }
        };
        let sign = self.dtype.keys().sign as i32;
        let steps = |bits: i32| f64::from((bits ^ sign) - (sign + self.zero_point));
        match self.dtype {
            DType::F64 => self.gather(bytes, start, inner, into.as_flattened_mut(), 8),
            DType::U32 => {
                self.decode_with(bytes, start, inner, into, |word| f64::from(u32::from_le_bytes(word)))
            }
            DType::I32 => {
                self.decode_with(bytes, start, inner, into, |word| f64::from(i32::from_le_bytes(word)))
            }
            DType::U64 => self
                .decode_with(bytes, start, inner, into, |long| marked(long, u64::from_le_bytes(long) as f64)),
            DType::I64 => self
                .decode_with(bytes, start, inner, into, |long| marked(long, i64::from_le_bytes(long) as f64)),
            DType::F32 => {
                self.decode_with(bytes, start, inner, into, |word| f64::from(f32::from_le_bytes(word)))
            }
            DType::F16 => self.decode_with(bytes, start, inner, into, |pair| f64::from(widen_half(pair))),
            DType::Bf16 => self.decode_with(bytes, start, inner, into, |pair| f64::from(widen_bfloat(pair))),
            DType::U8 | DType::I8 => self.decode_with(bytes, start, inner, into, |[byte]| steps(byte.into())),
            DType::U16 | DType::I16 => {
                self.decode_with(bytes, start, inner, into, |pair| steps(u16::from_le_bytes(pair).into()))
            }
        }
    }

    fn decode_with<const N: usize, W: bytemuck::Pod, T: bytemuck::Pod>(
        &self,
        bytes: &[u8],
        start: usize,
        inner: usize,
        into: &mut [W],
        decode: impl Fn([u8; N]) -> T,
    ) {
        let elements = &bytes.as_chunks::<N>().0[start..];
        self.runs(inner, into.len(), |run, offset| {
            vectorized!(_ => {
                into[run]
                    .iter_mut()
                    .zip(&elements[offset..])
                    .for_each(|(word, &element)| *word = bytemuck::cast(decode(element)))
            });
        });
    }

    /// Writes `values` as the row at the start of `bytes`. Integers are counted from their zero
    /// point, round halves away from zero, and saturate.
    pub fn encode(&self, bytes: &mut [u8], inner: usize, values: &[f64]) {
        let lowest = -(self.dtype.keys().sign as f64);
        let (zero, range) = (f64::from(self.zero_point), [lowest, lowest + self.dtype.ones() as f64]);
        let integer = move |value: f64| low_word(round(between(value + zero, range)).trunc());
        match self.dtype {
            DType::F32 => self.encode_with(bytes, inner, values, |value| (value as f32).to_le_bytes()),
            DType::F16 => self.encode_with(bytes, inner, values, |value| narrow_half(value as f32)),
            DType::Bf16 => self.encode_with(bytes, inner, values, |value| narrow_bfloat(value as f32)),
            DType::U8 | DType::I8 => self.encode_with(bytes, inner, values, |value| [integer(value) as u8]),
            DType::U16 | DType::I16 => {
                self.encode_with(bytes, inner, values, |value| (integer(value) as u16).to_le_bytes())
            }
            DType::U32 | DType::I32 => {
                self.encode_with(bytes, inner, values, |value| integer(value).to_le_bytes())
            }
            DType::F64 => self.encode_with(bytes, inner, values, f64::to_le_bytes),
            DType::U64 => {
                self.encode_with(bytes, inner, values, |value| (value.round() as u64).to_le_bytes())
            }
            DType::I64 => {
                self.encode_with(bytes, inner, values, |value| (value.round() as i64).to_le_bytes())
            }
        }
    }

    /// The same from `f32`s, for the 16-bit floats.
    pub fn narrow(&self, bytes: &mut [u8], inner: usize, values: &[Word]) {
        match self.dtype {
            DType::F16 => {
                self.encode_with(bytes, inner, values, |word| narrow_half(f32::from_le_bytes(word)))
            }
            _ => self.encode_with(bytes, inner, values, |word| narrow_bfloat(f32::from_le_bytes(word))),
        }
    }

    fn encode_with<const N: usize, T: Copy>(
        &self,
        bytes: &mut [u8],
        inner: usize,
        values: &[T],
        encode: impl Fn(T) -> [u8; N],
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

pub fn longs(values: &mut [f64]) -> &mut [Long] {
    bytemuck::cast_slice_mut(values)
}

#[inline(always)]
fn copy<const N: usize>(from: &[u8], source: usize, into: &mut [u8], place: usize) {
    into.as_chunks_mut::<N>().0[place] = from.as_chunks::<N>().0[source];
}
