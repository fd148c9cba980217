//! A texture's mip levels in one call.

use super::wgpu::{self, TextureUsages};
use super::{Bindings, GpuPooler, Resource, Texture};
use crate::{Error, Job, Reduce, Result, Slot, TextureInfo};

impl GpuPooler {
    /// Records the averaging of a texture's first mip level into all of its others, in every layer.
    /// An sRGB texture is averaged in linear light.
    ///
    /// The texture needs `TEXTURE_BINDING` usage, and `STORAGE_BINDING` or `COPY_DST`. With only the second,
    /// as for any sRGB texture, the levels are made in a temporary texture. For every frame, or for another
    /// reduction, bind a [`Job::pyramid`] once instead.
    pub fn generate_mipmaps(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        texture: &wgpu::Texture,
    ) -> Result<()> {
        let info = TextureInfo::try_from(texture)?.with_layers(texture.depth_or_array_layers());
        self.generate_mipmaps_of(encoder, &Texture::new(texture, info))
    }

    /// The same for a texture with a description: one from [`create_texture`](Self::create_texture), or one
    /// [`with_straight_alpha`](TextureInfo::with_straight_alpha).
    pub fn generate_mipmaps_of(&self, encoder: &mut wgpu::CommandEncoder, texture: &Texture) -> Result<()> {
        let (base, texture) = (texture.info(), texture.raw());
        let (first, levels) = (base.mip_level(1), texture.mip_level_count() - 1);
        if levels == 0 && base.mip_level_count() == 1 {
            return Ok(());
        }
        if levels == 0 {
            let reason = format!("the texture has only one; create it with up to {}", base.mip_level_count());
            return Err(Error::tensor("levels", reason));
        }
        let prepared = self.prepare(&Job::pyramid(Reduce::Avg, base, first)?.with_level_count(levels)?)?;
        let bindings = Bindings::new().input(texture);
        if texture.usage().contains(TextureUsages::STORAGE_BINDING) {
            prepared.bind(bindings.output(Resource::mip_level(texture, 1)))?.record(encoder);
            return Ok(());
        }
        if !texture.usage().contains(TextureUsages::COPY_DST) {
            return Err(Error::binding(
                Slot::Output,
                "its texture lacks both STORAGE_BINDING and COPY_DST usage",
            ));
        }
        let size = texture.size().mip_level_size(1, wgpu::TextureDimension::D2);
        let made = self.create_texture(first, levels)?;
        prepared.bind(bindings.output(&made))?.record(encoder);
        for level in 0..levels {
            encoder.copy_texture_to_texture(
                wgpu::TexelCopyTextureInfo { mip_level: level, ..made.raw().as_image_copy() },
                wgpu::TexelCopyTextureInfo { mip_level: level + 1, ..texture.as_image_copy() },
                size.mip_level_size(level, wgpu::TextureDimension::D2),
            );
        }
        Ok(())
    }
}
