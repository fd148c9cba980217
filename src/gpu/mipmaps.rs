//! A texture's mip levels in one call.

use super::scopes::checked;
use super::wgpu::{self, TextureUsages};
use super::{BLANK_TEXTURE, Bindings, GpuPooler, Resource};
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
        let base = TextureInfo::try_from(texture)?.with_layers(texture.depth_or_array_layers());
        let (first, levels) = (base.mip_level(1), texture.mip_level_count() - 1);
        if levels == 0 {
            return Ok(());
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
        let descriptor = wgpu::TextureDescriptor {
            label: Some("mipmaps"),
            size,
            mip_level_count: levels,
            format: texture.format().remove_srgb_suffix(),
            usage: TextureUsages::STORAGE_BINDING | TextureUsages::TEXTURE_BINDING | TextureUsages::COPY_SRC,
            view_formats: &[texture.format()],
            ..BLANK_TEXTURE
        };
        let made = checked(&self.device, || Ok(self.device.create_texture(&descriptor)))?;
        prepared.bind(bindings.output(&made))?.record(encoder);
        for level in 0..levels {
            encoder.copy_texture_to_texture(
                wgpu::TexelCopyTextureInfo { mip_level: level, ..made.as_image_copy() },
                wgpu::TexelCopyTextureInfo { mip_level: level + 1, ..texture.as_image_copy() },
                size.mip_level_size(level, wgpu::TextureDimension::D2),
            );
        }
        Ok(())
    }
}
