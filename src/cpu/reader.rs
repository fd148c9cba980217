//! Folds rows of the input, straight from memory where it can and otherwise through a copy.

use super::folding::{Folding, Stack};
use super::loops::{BATCH, Row, Source};
use super::powers::raise;
use super::tensors::{Planes, Strided};
use super::vectors::{AHEAD_OF_ROWS, Aligned};
use super::weights::{Data, Weighed, Weights};
use crate::geometry::Pooling;
use crate::tensor::zeroed;
use crate::{DType, Result, Slot};

/// Rows are decoded a batch at a time, as far as they fit in this many bytes.
const STAGING_BYTES: usize = 16 << 10;

/// How a fold takes its elements.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// As they are stored, with zeros added to make this many bytes.
    Stored(usize),
    /// As `f32` or `f64`. Integers are counted from their zero point.
    Real(DType),
    /// As `f64`s, whose magnitudes have been raised to this power.
    Powers(f64),
    /// Each together with its weight.
    Weighed(Weighed),
}

#[derive(Clone, Copy)]
pub struct Reader {
    pub input: Strided,
    pub inner: usize,
    pub form: Form,
    /// What decodes a weighed form. `input` then only numbers the elements.
    pub weights: Option<Weights>,
    /// Whether the elements are what the fold takes, in rows without gaps.
    pub undecoded: bool,
}

impl Reader {
    pub fn new(job: &Pooling, form: Form) -> Self {
        let (input, inner) = (Strided::of(job, Slot::Input), Planes::of(job).inner);
        let weights = match form {
            Form::Weighed(form) if cfg!(feature = "cpu") => Some(Weights::new(job, form)),
            _ => None,
        };
        let input = weights.map_or(input, |weights| weights.numbering());
        let is_as_stored = [Form::Stored(input.dtype.size()), Form::Real(input.dtype)].contains(&form);
        Self { input, inner, form, weights, undecoded: is_as_stored && input.is_run(inner, usize::MAX) }
    }

    pub fn element_size(&self) -> usize {
        match self.form {
            Form::Stored(size) => size,
            Form::Real(dtype) => dtype.size(),
            Form::Powers(_) => size_of::<f64>(),
            Form::Weighed(form) => form.size(),
        }
    }

    /// Room to decode a row of this many elements, or several short ones.
    pub fn staging(&self, length: usize) -> Result<Aligned> {
        let row = length as u64 * self.element_size() as u64;
        Aligned::new(if self.undecoded { 0 } else { row.max((row * BATCH as u64).min(STAGING_BYTES as u64)) })
    }

    /// A row of `length` elements that all have these bits, in the form that the fold takes.
    pub fn constant_row(&self, bits: u64, length: usize) -> Result<Vec<u8>> {
        let (size, mut row) =
            (length * self.element_size(), Aligned::new((length * self.element_size()) as u64)?);
        Self { input: self.input.broadcast(), weights: self.weights.map(Weights::of_a_constant), ..*self }
            .decode(Data { elements: &bits.to_le_bytes(), weights: &[] }, 0, &mut row.get()[..size]);
        Ok(row.get()[..size].to_vec())
    }

    /// Each element's position in a row of this many pixels. It is empty if the fold uses no positions.
    pub fn columns(&self, has_positions: bool, pixels: usize, stride: u32) -> Result<Vec<u32>> {
        let mut columns = zeroed(if has_positions { (pixels * self.inner) as u64 } else { 0 })?;
        for (x, pixel) in (0_u32..).zip(columns.chunks_mut(self.inner)) {
            pixel.fill(x.wrapping_mul(stride));
        }
        Ok(columns)
    }

    /// Fills `into` with the row that begins at element `start`.
    pub fn decode(&self, data: Data<'_>, start: usize, into: &mut [u8]) {
        let bytes = data.elements;
        match self.form {
            Form::Weighed(_) => {
                if let Some(weights) = self.weights.as_ref().filter(|_| cfg!(feature = "cpu")) {
                    weights.decode(data, start, self.inner, into);
                }
            }
            Form::Stored(size) => self.input.gather(bytes, start, self.inner, into, size),
            Form::Real(DType::F32) => self.input.decode(bytes, start, self.inner, into.as_chunks_mut().0),
            Form::Real(_) => self.input.decode_doubles(bytes, start, self.inner, into.as_chunks_mut().0),
            Form::Powers(power) => {
                self.input.decode_doubles(bytes, start, self.inner, into.as_chunks_mut().0);
                raise(bytemuck::cast_slice_mut(into), power);
            }
        }
    }

    /// As [`Folding::fold_rows`], with rows that start at elements of the input.
    #[inline]
    pub fn fold(
        &self,
        fold: &Folding,
        into: &mut [u8],
        input: Input<'_>,
        rows: impl Iterator<Item = Row>,
        adding: bool,
    ) {
        let Input { data, columns, staging } = input;
        if self.undecoded {
            let source = Source { elements: data.elements, columns, ahead: Some(AHEAD_OF_ROWS) };
            return fold.fold_rows(into, &source, rows, adding);
        }
        let length = into.len() / fold.acc_size;
        let (row_size, mut rows, mut adding) = (length * fold.element_size, rows, adding);
        loop {
            let (mut batch, mut count) = ([Row::default(); BATCH], 0);
            while count < BATCH
                && let Some(room) = staging.get_mut(count * row_size..(count + 1) * row_size)
                && let Some(row) = rows.next()
            {
                self.decode(data, row.start, room);
                (batch[count], count) = (Row { start: count * length, ..row }, count + 1);
            }
            if count == 0 || length == 0 {
                break;
            }
            fold.fold_batch(
                into,
                &Source { elements: staging, columns, ahead: None },
                &batch[..count],
                adding,
            );
            adding = true;
        }
        if !adding {
            fold.fill_empty(into, Stack::one(into.len()));
        }
    }
}

/// The input's bytes, with what one thread needs to read them.
pub struct Input<'a> {
    pub data: Data<'a>,
    pub columns: &'a [u32],
    pub staging: &'a mut [u8],
}
