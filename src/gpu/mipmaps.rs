//! A texture's mip levels in one call.

use super::relay::Relay;
use super::scopes::checked;
use super::textures::whole;
use super::{Bindings, GpuPooler, Resource, Texture, wgpu};
use crate::{Mipmaps, Reduce, Result, Route};

impl GpuPooler {
    /// Records the averaging of a texture's first mip level into all of its others, in every layer.
    /// An sRGB texture is averaged in linear light. One of integers is refused, since they may be labels.
    ///
    /// The texture needs `TEXTURE_BINDING` usage, and `STORAGE_BINDING`, `RENDER_ATTACHMENT` or `COPY_DST`. Without the
    /// first of those, the levels are made in a temporary texture. For every frame, bind a
    /// [`Job::pyramid`](crate::Job::pyramid) once instead.
    pub fn generate_mipmaps(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        texture: &wgpu::Texture,
    ) -> Result<()> {
        self.fill_levels(encoder, &Texture::new(texture, whole(texture)?), None)
    }

    /// The same with any reduction, for a texture with a description: one from
    /// [`create_texture`](Self::create_texture), or one [`with_straight_alpha`](crate::TextureInfo::with_straight_alpha).
    pub fn generate_mipmaps_of(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        texture: &Texture,
        reduce: Reduce,
    ) -> Result<()> {
        self.fill_levels(encoder, texture, Some(reduce))
    }

    fn fill_levels(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        texture: &Texture,
        reduce: Option<Reduce>,
    ) -> Result<()> {
        let (raw, levels) = (texture.raw(), texture.raw().mip_level_count());
        let Some(mipmaps) = Mipmaps::new(texture.info(), levels, raw.usage().bits(), reduce)? else {
            return Ok(());
        };
        let (prepared, bindings) = (self.prepare(mipmaps.job())?, Bindings::new().input(raw));
        if mipmaps.route() == Route::Stored {
            prepared.bind(bindings.output(Resource::mip_level(raw, 1)))?.record(encoder);
            return Ok(());
        }
        let stand_in =
            self.create_texture(mipmaps.job().output_texture().expect("it is a pyramid"), levels - 1)?;
        prepared.bind(bindings.output(&stand_in))?.record(encoder);
        checked(&self.device, || Relay { gpu: self, mipmaps, from: &stand_in, to: texture }.record(encoder))
    }
}
