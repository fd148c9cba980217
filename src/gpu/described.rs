//! A texture together with what its texels mean, which wgpu's own description can't always tell.

use super::scopes::checked;
use super::wgpu::{self, TextureUsages};
use super::{BLANK_TEXTURE, GpuPooler, Resource};
use crate::{Error, Job, Pool, Result, TextureInfo};

/// A wgpu texture and its description. It remembers that a storage texture holds sRGB, which wgpu reports as a
/// linear format, and that its alpha is straight.
///
/// `into` makes a [`TextureInfo`] or a [`Resource`] from a reference to one.
#[derive(Clone, Debug)]
pub struct Texture {
    texture: wgpu::Texture,
    info: TextureInfo,
}

impl Texture {
    /// Describes a texture of the caller's. Binding it checks that the two agree.
    pub fn new(texture: &wgpu::Texture, info: TextureInfo) -> Self {
        Self { texture: texture.clone(), info }
    }

    /// The description of its first mip level.
    pub fn info(&self) -> TextureInfo {
        self.info
    }

    /// The texture itself.
    pub fn raw(&self) -> &wgpu::Texture {
        &self.texture
    }
}

impl From<&Texture> for TextureInfo {
    fn from(texture: &Texture) -> Self {
        texture.info
    }
}

impl<'a> From<&'a Texture> for Resource<'a> {
    fn from(texture: &'a Texture) -> Self {
        texture.raw().into()
    }
}

impl GpuPooler {
    /// A texture that can be pooled into and from, copied, and in 2D rendered to, such as one for a job's
    /// [`output_texture`](Job::output_texture). It has this many mip `levels`, which is 1 unless it is a pyramid's.
    ///
    /// ```
    /// use wgpu_pooling::{GpuPooler, TexelFormat, TextureInfo};
    ///
    /// let info = TextureInfo::new(TexelFormat::Rgba8UnormSrgb, 640, 480);
    /// let texture = GpuPooler::new_blocking()?.create_texture(info, info.mip_level_count())?;
    /// assert_eq!(TextureInfo::from(&texture), info);
    /// # Ok::<(), wgpu_pooling::Error>(())
    /// ```
    pub fn create_texture(&self, info: TextureInfo, levels: u32) -> Result<Texture> {
        self.check(&Job::from_texture(&Pool::max(1), info)?.with_output_texture(info.format)?)?;
        let most = info.mip_level_count();
        if !(1..=most).contains(&levels) {
            return Err(Error::tensor("levels", format!("{info} has 1 to {most}, not {levels}")));
        }
        if info.samples > 1 || info.is_external {
            return Err(Error::tensor("texture", format!("{info} can only be an input")));
        }
        let format = wgpu::TextureFormat::from(info.format);
        let (dimension, drawn) = match info.depth {
            Some(_) => (wgpu::TextureDimension::D3, TextureUsages::empty()),
            None => (wgpu::TextureDimension::D2, TextureUsages::RENDER_ATTACHMENT),
        };
        let descriptor = wgpu::TextureDescriptor {
            label: Some("pooling"),
            size: wgpu::Extent3d {
                width: info.width,
                height: info.height,
                depth_or_array_layers: info.slices(),
            },
            dimension,
            mip_level_count: levels,
            // No storage texture is sRGB, so such a one is linear, and is viewed as sRGB.
            format: format.remove_srgb_suffix(),
            view_formats: &[format],
            usage: TextureUsages::STORAGE_BINDING
                | TextureUsages::TEXTURE_BINDING
                | drawn
                | TextureUsages::COPY_SRC
                | TextureUsages::COPY_DST,
            ..BLANK_TEXTURE
        };
        Ok(Texture { texture: checked(&self.device, || Ok(self.device.create_texture(&descriptor)))?, info })
    }
}
