//! Where slabs come from and go to.

use std::ops::Range;

use crate::{Error, Output, Result, TensorView};

/// A tensor that is read and written a region at a time, such as a file or a chunked array. See
/// [`Pooler::stream`](crate::Pooler::stream).
///
/// A region is a range for each axis of the shape. Reading and writing block; for a store that is
/// awaited, make the pieces with [`Job::region`](crate::Job::region).
pub trait Store {
    /// What reading and writing fail with.
    type Error: From<Error>;

    /// Gives this region of the input, with any strides, and with its weights if the job has them. Regions overlap where windows do.
    fn read(&mut self, region: &[Range<usize>]) -> Result<TensorView<'_>, Self::Error>;

    /// Takes this region of the output. Each element is written once.
    fn write(&mut self, region: &[Range<usize>], output: Output) -> Result<(), Self::Error>;
}
