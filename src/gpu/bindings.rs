//! The caller's buffers and textures, by slot.

use super::bound::Range;
use super::textures::{Places, Texels};
use super::wgpu;
use crate::plan::Plan;
use crate::{Dispatch, Error, Job, Placement, Program, Result, Slot};

/// What a slot is bound to. `into` makes one from a `&wgpu::Buffer`, a `wgpu::BufferSlice`, a
/// `&wgpu::Texture` (its first mip level) or a `&wgpu::TextureView`.
///
/// A view must have one mip level, and the job's size, layers and format. wgpu doesn't tell those,
/// so only its texture is checked.
#[derive(Clone, Copy, Debug)]
pub struct Resource<'a>(Kind<'a>);

#[derive(Clone, Copy, Debug)]
enum Kind<'a> {
    Buffer { buffer: &'a wgpu::Buffer, offset: u64, size: u64 },
    Texels(Texels<'a>),
}

impl<'a> Resource<'a> {
    /// One mip level of a texture, or the first of those that a pyramid fills.
    pub fn mip_level(texture: &'a wgpu::Texture, level: u32) -> Self {
        Self(Kind::Texels(Texels::Level(texture, level)))
    }

    pub(super) fn texels(self) -> Option<Texels<'a>> {
        if let Kind::Texels(texels) = self.0 { Some(texels) } else { None }
    }

    pub(super) fn range(self) -> Option<Range> {
        if let Kind::Buffer { buffer, offset, size } = self.0 {
            Some((buffer.clone(), offset, size))
        } else {
            None
        }
    }
}

impl<'a> From<&'a wgpu::Buffer> for Resource<'a> {
    fn from(buffer: &'a wgpu::Buffer) -> Self {
        Self(Kind::Buffer { buffer, offset: 0, size: buffer.size() })
    }
}

impl<'a> From<wgpu::BufferSlice<'a>> for Resource<'a> {
    fn from(slice: wgpu::BufferSlice<'a>) -> Self {
        Self(Kind::Buffer { buffer: slice.buffer(), offset: slice.offset(), size: slice.size() })
    }
}

impl<'a> From<&'a wgpu::Texture> for Resource<'a> {
    fn from(texture: &'a wgpu::Texture) -> Self {
        Self::mip_level(texture, 0)
    }
}

impl<'a> From<&'a wgpu::TextureView> for Resource<'a> {
    fn from(view: &'a wgpu::TextureView) -> Self {
        Self(Kind::Texels(Texels::View(view)))
    }
}

/// The buffers and textures of a job. A buffer needs `STORAGE` usage, an input texture
/// `TEXTURE_BINDING`, an output texture `STORAGE_BINDING`, and a pyramid both.
///
/// A slice may begin at any multiple of its element size; multiples of 16 bytes are fastest.
/// Several slots may be in one buffer, even interleaved, as long as no element that is written
/// belongs to two of them.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Bindings<'a>([Option<Resource<'a>>; Slot::ALL.len()]);

impl<'a> Bindings<'a> {
    /// Nothing bound yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Binds [`Slot::Input`].
    pub fn input(self, resource: impl Into<Resource<'a>>) -> Self {
        self.with(Slot::Input, resource)
    }

    /// Binds [`Slot::Weights`].
    pub fn weights(self, resource: impl Into<Resource<'a>>) -> Self {
        self.with(Slot::Weights, resource)
    }

    /// Binds [`Slot::Boxes`].
    pub fn boxes(self, resource: impl Into<Resource<'a>>) -> Self {
        self.with(Slot::Boxes, resource)
    }

    /// Binds [`Slot::Gradient`].
    pub fn gradient(self, resource: impl Into<Resource<'a>>) -> Self {
        self.with(Slot::Gradient, resource)
    }

    /// Binds [`Slot::Indices`].
    pub fn indices(self, resource: impl Into<Resource<'a>>) -> Self {
        self.with(Slot::Indices, resource)
    }

    /// Binds [`Slot::Output`]. Without it, a job with indices gives indices only.
    pub fn output(self, resource: impl Into<Resource<'a>>) -> Self {
        self.with(Slot::Output, resource)
    }

    /// Binds [`Slot::Scratch`], which many jobs can share. Without it, a job that needs scratch
    /// gets its own.
    pub fn scratch(self, resource: impl Into<Resource<'a>>) -> Self {
        self.with(Slot::Scratch, resource)
    }

    /// Binds a slot that is chosen at run time.
    pub fn with(mut self, slot: Slot, resource: impl Into<Resource<'a>>) -> Self {
        self.0[slot as usize] = Some(resource.into());
        self
    }

    pub(super) fn has(&self, slot: Slot) -> bool {
        self.0[slot as usize].is_some()
    }

    pub(super) fn buffers(&self) -> Buffers {
        Buffers(self.0.map(|resource| resource?.range()))
    }

    pub(super) fn texels(&self, slot: Slot) -> Option<Texels<'a>> {
        self.0[slot as usize]?.texels()
    }

    /// Checks the textures.
    pub(super) fn places(&self, job: &Job) -> Result<Places> {
        let mut places = Places::default();
        for &slot in Slot::ALL {
            match self.texels(slot) {
                Some(texels) => places.set(job, slot, texels)?,
                None if job.kind.texture(slot).is_some() => {
                    return Err(Error::binding(slot, "this job needs a texture for it"));
                }
                None => {}
            }
        }
        Ok(places)
    }
}

/// The range of a buffer that each slot has, if it has one.
#[derive(Clone, Debug)]
pub struct Buffers(pub [Option<Range>; Slot::ALL.len()]);

impl Buffers {
    fn buffer(&self, slot: Slot) -> Option<&wgpu::Buffer> {
        self.0[slot as usize].as_ref().map(|(buffer, ..)| buffer)
    }

    /// Checks what only wgpu's side knows about the buffers, and fits the plan to them.
    pub fn program(&self, plan: &Plan) -> Result<Program> {
        let mut placements = Vec::new();
        for &slot in Slot::ALL {
            let Some((ref buffer, offset, size)) = self.0[slot as usize] else { continue };
            if !buffer.usage().contains(wgpu::BufferUsages::STORAGE) {
                return Err(Error::binding(slot, "its buffer lacks STORAGE usage"));
            }
            let needed = plan.tensor(slot).map_or(0, |info| info.buffer_len() * info.dtype().size() as u64);
            if size < needed {
                return Err(Error::binding(slot, format!("it needs {needed} bytes, and has {size}")));
            }
            let number = Slot::ALL.iter().position(|&other| self.buffer(other) == Some(buffer));
            placements.push(
                Placement::new(slot, number.unwrap_or(0) as u64, buffer.size()).with_byte_offset(offset),
            );
        }
        Program::from_plan(plan, &placements)
    }

    /// What a dispatch of that program binds as storage.
    pub fn ranges(&self, dispatch: &Dispatch) -> impl Iterator<Item = Range> {
        dispatch.buffers().into_iter().map(|storage| {
            let buffer = self.buffer(storage.slot).expect("the program was placed in these buffers");
            (buffer.clone(), storage.offset, storage.size)
        })
    }
}
