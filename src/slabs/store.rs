//! Where slabs come from and go to.

use std::ops::Range;

use crate::call::OutputMut;
use crate::{Error, Output, Result, TensorInfo, TensorView};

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

/// Copies a dense `part` to its `place` in a whole output.
pub(crate) fn paste(whole: &mut OutputMut<'_>, place: &TensorInfo, part: &Output) {
    fn scatter<T: Copy>(into: &mut [T], place: &TensorInfo, size: usize, mut from: &[T]) {
        for run in place.runs() {
            let into = &mut into[run.start as usize * size..run.end as usize * size];
            into.copy_from_slice(from.split_off(..into.len()).expect("the part fills its region"));
        }
    }
    scatter(whole.values, place, place.dtype().size(), part.values.as_bytes());
    if let (Some(into), Some(from)) = (&mut whole.indices, &part.indices) {
        scatter(into, place, 1, from);
    }
}
