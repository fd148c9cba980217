//! The caller's buffers, by slot.

use crate::plan::Plan;
use crate::{Error, Placement, Result, Slot};

/// A whole buffer or a slice of one. Made with `into` from `&wgpu::Buffer` or `wgpu::BufferSlice`.
#[derive(Clone, Copy, Debug)]
pub struct BufferRange<'a> {
    pub(super) buffer: &'a wgpu::Buffer,
    offset: u64,
    size: u64,
}

impl<'a> From<&'a wgpu::Buffer> for BufferRange<'a> {
    fn from(buffer: &'a wgpu::Buffer) -> Self {
        Self { buffer, offset: 0, size: buffer.size() }
    }
}

impl<'a> From<wgpu::BufferSlice<'a>> for BufferRange<'a> {
    fn from(slice: wgpu::BufferSlice<'a>) -> Self {
        Self { buffer: slice.buffer(), offset: slice.offset(), size: slice.size() }
    }
}

/// The buffers of a job. Each needs `STORAGE` usage.
///
/// A slice may begin at any multiple of its element size; multiples of 16 bytes are fastest.
/// Several slots may be in one buffer, even interleaved, as long as no element that is written
/// belongs to two of them.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Bindings<'a>([Option<BufferRange<'a>>; Slot::ALL.len()]);

impl<'a> Bindings<'a> {
    /// No buffers yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Binds [`Slot::Input`].
    pub fn input(self, range: impl Into<BufferRange<'a>>) -> Self {
        self.with(Slot::Input, range)
    }

    /// Binds [`Slot::Gradient`].
    pub fn gradient(self, range: impl Into<BufferRange<'a>>) -> Self {
        self.with(Slot::Gradient, range)
    }

    /// Binds [`Slot::Indices`].
    pub fn indices(self, range: impl Into<BufferRange<'a>>) -> Self {
        self.with(Slot::Indices, range)
    }

    /// Binds [`Slot::Output`]. Without it, a job with indices gives indices only.
    pub fn output(self, range: impl Into<BufferRange<'a>>) -> Self {
        self.with(Slot::Output, range)
    }

    /// Binds [`Slot::Scratch`], which many jobs can share. Without it, a job that needs scratch
    /// gets its own.
    pub fn scratch(self, range: impl Into<BufferRange<'a>>) -> Self {
        self.with(Slot::Scratch, range)
    }

    /// Binds a slot that is chosen at run time.
    pub fn with(mut self, slot: Slot, range: impl Into<BufferRange<'a>>) -> Self {
        self.0[slot as usize] = Some(range.into());
        self
    }

    pub(super) fn get(&self, slot: Slot) -> Option<BufferRange<'a>> {
        self.0[slot as usize]
    }

    /// Checks what only wgpu's side knows about the buffers, and numbers them for the planner.
    pub(super) fn placements(&self, plan: &Plan) -> Result<Vec<Placement>> {
        let mut placements = Vec::new();
        for &slot in Slot::ALL {
            let Some(BufferRange { buffer, offset, size }) = self.get(slot) else { continue };
            if !buffer.usage().contains(wgpu::BufferUsages::STORAGE) {
                return Err(Error::binding(slot, "its buffer lacks STORAGE usage"));
            }
            let needed = plan.tensor(slot).map_or(0, |info| info.buffer_len() * info.dtype().size() as u64);
            if size < needed {
                return Err(Error::binding(slot, format!("it needs {needed} bytes, and has {size}")));
            }
            let number = self.0.iter().position(|other| other.is_some_and(|other| other.buffer == buffer));
            placements.push(
                Placement::new(slot, number.unwrap_or(0) as u64, buffer.size()).with_byte_offset(offset),
            );
        }
        Ok(placements)
    }
}
