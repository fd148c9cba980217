//! Folds rows of the input, straight from memory where it can and otherwise through a decoded copy.

use super::folds::Fold;
use super::loops::{Row, Source, fold_rows};
use super::tensors::Strided;
use super::vectors::{AHEAD, Word};
use crate::Result;
use crate::tensor::zeroed;

#[derive(Clone, Copy)]
pub struct Reader {
    pub input: Strided,
    pub inner: usize,
    /// Whether the elements are what the fold takes, in rows without gaps.
    pub undecoded: bool,
    /// Whether rows are read in an order that the processor can't foresee.
    pub prefetches: bool,
}

impl Reader {
    /// Room to decode a row of this many elements.
    pub fn staging(&self, length: usize) -> Result<Vec<Word>> {
        zeroed(if self.undecoded { 0 } else { length as u64 })
    }

    /// Each element's position in a row of this many pixels. It is empty if the fold uses no positions.
    pub fn columns<F: Fold>(&self, pixels: usize, stride: u32) -> Result<Vec<u32>> {
        let mut columns = zeroed(if F::POSITIONS { (pixels * self.inner) as u64 } else { 0 })?;
        for (x, pixel) in (0_u32..).zip(columns.chunks_mut(self.inner)) {
            pixel.fill(x.wrapping_mul(stride));
        }
        Ok(columns)
    }

    /// As [`fold_rows`], with rows that start at addresses in the input.
    #[inline]
    pub fn fold<F: Fold>(
        &self,
        fold: F,
        into: &mut [F::Acc],
        input: Input<'_>,
        rows: impl Iterator<Item = Row>,
        adding: bool,
    ) {
        let Input { bytes, columns, staging } = input;
        if self.undecoded {
            return fold_rows(
                fold,
                into,
                &Source { elements: elements(bytes), columns, ahead: self.prefetches.then_some(AHEAD) },
                rows,
                adding,
            );
        }
        if !adding {
            into.fill(fold.empty());
        }
        for row in rows {
            self.input.decode(bytes, row.start, self.inner, &mut staging[..into.len()]);
            let source = Source { elements: bytemuck::cast_slice(staging), columns, ahead: None };
            fold_rows(fold, into, &source, std::iter::once(Row { start: 0, ..row }), true);
        }
    }
}

/// The input's bytes, with what one thread needs to read them.
pub struct Input<'a> {
    pub bytes: &'a [u8],
    pub columns: &'a [u32],
    pub staging: &'a mut [Word],
}

pub fn elements<T: bytemuck::Pod>(bytes: &[u8]) -> &[T] {
    bytemuck::cast_slice(&bytes[..bytes.len() / size_of::<T>() * size_of::<T>()])
}

pub fn elements_mut<T: bytemuck::Pod>(bytes: &mut [u8]) -> &mut [T] {
    let whole = bytes.len() / size_of::<T>() * size_of::<T>();
    bytemuck::cast_slice_mut(&mut bytes[..whole])
}
