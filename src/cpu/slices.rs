//! The caller's memory, by slot.

use super::engine::Buffers;
use crate::geometry::Kind;
use crate::{DType, Element, Error, Result, Slot};

/// The memory of a job on the CPU. Each slice holds its tensor's type, or is `u8` for its raw bytes.
#[derive(Default)]
#[must_use]
pub struct Slices<'a> {
    buffers: Buffers<'a>,
    /// The type of each slot that has been given.
    given: [Option<DType>; Slot::ALL.len()],
}

impl<'a> Slices<'a> {
    /// No slices yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets [`Slot::Input`].
    pub fn input<T: Element>(mut self, elements: &'a [T]) -> Self {
        self.buffers.input = bytemuck::cast_slice(elements);
        self.typed(Slot::Input, T::DTYPE)
    }

    /// Sets [`Slot::Weights`].
    pub fn weights<T: Element>(mut self, elements: &'a [T]) -> Self {
        self.buffers.weights = bytemuck::cast_slice(elements);
        self.typed(Slot::Weights, T::DTYPE)
    }

    /// Sets [`Slot::Gradient`].
    pub fn gradient<T: Element>(mut self, elements: &'a [T]) -> Self {
        self.buffers.gradient = bytemuck::cast_slice(elements);
        self.typed(Slot::Gradient, T::DTYPE)
    }

    /// Sets [`Slot::Boxes`].
    pub fn boxes<T: Element>(mut self, elements: &'a [T]) -> Self {
        self.buffers.boxes = bytemuck::cast_slice(elements);
        self.typed(Slot::Boxes, T::DTYPE)
    }

    /// Sets the [`Slot::Indices`] that backward, unpool or regions of interest read. One of 64 bits is two words.
    pub fn indices(mut self, indices: &'a [u32]) -> Self {
        self.buffers.indices = indices;
        self.typed(Slot::Indices, DType::U8)
    }

    /// Sets the [`Slot::Indices`] that pooling writes.
    pub fn indices_out(mut self, indices: &'a mut [u32]) -> Self {
        self.buffers.indices_out = Some(indices);
        self.typed(Slot::Indices, DType::U8)
    }

    /// Sets [`Slot::Output`]. Without it, a job with indices gives indices only.
    pub fn output<T: Element>(mut self, elements: &'a mut [T]) -> Self {
        self.buffers.output = Some(bytemuck::cast_slice_mut(elements));
        self.typed(Slot::Output, T::DTYPE)
    }

    fn typed(mut self, slot: Slot, dtype: DType) -> Self {
        self.given[slot as usize] = Some(dtype);
        self
    }

    pub(super) fn checked(self, needs: &Needs) -> Result<Buffers<'a>> {
        let Buffers { input, weights, gradient, boxes, indices, output, indices_out } = &self.buffers;
        for &slot in Slot::ALL {
            let length = match slot {
                Slot::Input => input.len(),
                Slot::Weights => weights.len(),
                Slot::Gradient => gradient.len(),
                Slot::Boxes => boxes.len(),
                Slot::Indices if needs.writes_indices => {
                    indices_out.as_ref().map_or(0, |indices| 4 * indices.len())
                }
                Slot::Indices => 4 * indices.len(),
                Slot::Output | Slot::Scratch => output.as_ref().map_or(0, |output| output.len()),
            };
            let reason = match (needs.slots[slot as usize], self.given[slot as usize]) {
                (Some(_), None) if slot == Slot::Output && needs.writes_indices => continue,
                (Some(_), None) => "this job needs a slice for it".into(),
                (None, Some(_)) if slot != Slot::Input => "this job has no use for it".into(),
                (Some((wanted, _)), Some(given)) if given != wanted && given != DType::U8 => {
                    format!("it is {given}, but the job's is {wanted}")
                }
                (Some((_, bytes)), Some(_)) if bytes > length as u64 => {
                    format!("it needs {bytes} bytes, and has {length}")
                }
                _ => continue,
            };
            return Err(Error::binding(slot, reason));
        }
        Ok(self.buffers)
    }
}

impl std::fmt::Debug for Slices<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Slices").finish_non_exhaustive()
    }
}

/// Each slot's type and size in bytes, worked out once so that checking allocates nothing.
pub(super) struct Needs {
    slots: [Option<(DType, u64)>; Slot::ALL.len()],
    writes_indices: bool,
}

impl Needs {
    pub fn of(job: &Kind) -> Self {
        let need = |slot: usize| {
            job.tensor(Slot::ALL[slot])
                .map(|info| (info.dtype(), info.buffer_len() * info.dtype().size() as u64))
        };
        Self { slots: std::array::from_fn(need), writes_indices: job.gives_indices() }
    }
}
