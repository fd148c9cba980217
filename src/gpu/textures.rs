//! The caller's textures: their formats, whether they suit a job, and views of their levels.

use super::scopes::checked;
use super::wgpu::{self, TextureFormat, TextureUsages};
use crate::geometry::Level;
use crate::tensor::Form;
use crate::{Error, Job, Result, Slot, TexelFormat, TextureBinding, TextureInfo};

macro_rules! same_formats {
    ($($name:ident)+) => {
        impl From<TexelFormat> for TextureFormat {
            fn from(format: TexelFormat) -> Self {
                match format {
                    $(TexelFormat::$name => Self::$name,)+
                }
            }
        }
    };
}

same_formats!(
    Rgba8Unorm Rgba8UnormSrgb Bgra8Unorm Bgra8UnormSrgb Rgba16Float Rgba32Float R32Float
    Depth16Unorm Depth24Plus Depth24PlusStencil8 Depth32Float Depth32FloatStencil8
    R8Unorm R16Float Rg8Unorm Rg16Float Rg32Float Rg11b10Ufloat Rgb9e5Ufloat Rgb10a2Unorm Rgb10a2Uint
    R8Snorm Rg8Snorm Rgba8Snorm R16Unorm Rg16Unorm Rgba16Unorm R16Snorm Rg16Snorm Rgba16Snorm
    R8Uint Rg8Uint Rgba8Uint R8Sint Rg8Sint Rgba8Sint R16Uint Rg16Uint Rgba16Uint
    R16Sint Rg16Sint Rgba16Sint R32Uint Rg32Uint Rgba32Uint R32Sint Rg32Sint Rgba32Sint
);

impl TryFrom<TextureFormat> for TexelFormat {
    type Error = Error;

    fn try_from(format: TextureFormat) -> Result<Self> {
        Self::ALL.iter().copied().find(|&known| TextureFormat::from(known) == format).ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|known| known.name()).collect();
            Error::tensor("format", format!("{format:?} is not one of {}", names.join(", ")))
        })
    }
}

/// Describes one layer of the texture's first mip level, with all of its depth and its samples.
impl TryFrom<&wgpu::Texture> for TextureInfo {
    type Error = Error;

    fn try_from(texture: &wgpu::Texture) -> Result<Self> {
        let info = Self::new(texture.format().try_into()?, texture.width(), texture.height());
        match texture.dimension() {
            wgpu::TextureDimension::D1 => Err(Error::tensor("texture", "it must be 2D or 3D")),
            wgpu::TextureDimension::D2 => Ok(info.with_samples(texture.sample_count())),
            wgpu::TextureDimension::D3 => Ok(info.with_depth(texture.depth_or_array_layers())),
        }
    }
}

/// The same, with all of its layers.
pub fn whole(texture: &wgpu::Texture) -> Result<TextureInfo> {
    let info = TextureInfo::try_from(texture)?;
    Ok(if info.depth.is_some() { info } else { info.with_layers(texture.depth_or_array_layers()) })
}

#[derive(Clone, Copy, Debug)]
pub enum Texels<'a> {
    Level(&'a wgpu::Texture, u32),
    /// wgpu doesn't tell which level, layer or format a view has.
    View(&'a wgpu::TextureView),
}

impl<'a> Texels<'a> {
    pub fn texture(self) -> &'a wgpu::Texture {
        match self {
            Self::Level(texture, _) => texture,
            Self::View(view) => view.texture(),
        }
    }

    /// Checks that these suit the `wanted` level of `job`, and says which of their texture's they are.
    fn check(self, job: &Job, wanted: Level) -> Result<u32> {
        let (texture, Level { slot, info, .. }) = (self.texture(), wanted);
        let refuse = |reason: String| Err(Error::binding(slot, reason));
        let base = whole(texture).map_err(|error| Error::binding(slot, error.to_string()))?;
        let stored = info.format.stored_as().filter(|_| slot == Slot::Output);
        let format_suits = match stored {
            Some(stored) => base.format == stored,
            None => texture.format().add_srgb_suffix() == TextureFormat::from(info.format).add_srgb_suffix(),
        };
        let layers = base.layers;
        // A view may have only some of its texture's layers.
        let base =
            base.with_layers(if matches!(self, Self::View(_)) { layers.min(info.layers) } else { layers });
        let has_size = |&level: &u32| base.mip_level(level).has_size_of(info);
        let level = match self {
            Self::Level(_, level) if level >= texture.mip_level_count() => {
                return refuse(format!("its texture has no mip level {level}"));
            }
            Self::Level(..) if layers > 1 && info.layers == 1 => {
                return refuse(
                    "its texture has several layers; bind a view of one, or describe them all".into(),
                );
            }
            Self::Level(_, level) => level,
            Self::View(_) => (0..texture.mip_level_count()).find(has_size).unwrap_or(0),
        };
        if !format_suits || !has_size(&level) {
            let (wanted, given) = (info.with_format(stored.unwrap_or(info.format)), base.mip_level(level));
            return refuse(format!("the job is for {wanted}, but the texture is {given}"));
        }

        let pyramid = job.is_pyramid() && slot == Slot::Output;
        let needs = [
            (slot == Slot::Output, TextureUsages::STORAGE_BINDING, "STORAGE_BINDING"),
            (slot == Slot::Input || pyramid, TextureUsages::TEXTURE_BINDING, "TEXTURE_BINDING"),
        ];
        for (needed, usage, name) in needs {
            if needed && !texture.usage().contains(usage) {
                return refuse(format!("its texture lacks {name} usage"));
            }
        }
        let (levels, has) = (level + job.kind.levels(), texture.mip_level_count());
        match self {
            Self::View(_) if pyramid => refuse("a pyramid needs a texture, and not a view of one".into()),
            _ if pyramid && has < levels => {
                let last = info.mip_level(job.kind.levels() - 1);
                refuse(format!(
                    "its texture needs {levels} mip levels to reach {}x{}, and has {has}",
                    last.width, last.height
                ))
            }
            _ => Ok(level),
        }
    }

    pub fn view(self, device: &wgpu::Device, binding: TextureBinding) -> Result<wgpu::TextureView> {
        // wgpu narrows a GL texture to the levels that were last read, and writes to others are lost.
        let is_mipmapped_output = binding.writable && self.texture().mip_level_count() > 1;
        if is_mipmapped_output && device.adapter_info().backend == wgpu::Backend::Gl {
            let reason = "on wgpu's GL back end, its texture must have only one mip level";
            return Err(Error::binding(binding.slot, reason));
        }
        let (texture, first) = match self {
            Self::Level(texture, first) => (texture, first),
            Self::View(view) => return Ok(view.clone()),
        };
        let is_depth = texture.format().has_depth_aspect();
        let descriptor = wgpu::TextureViewDescriptor {
            format: (!is_depth).then(|| binding.info.format.into()),
            usage: Some(match binding.writable {
                true => TextureUsages::STORAGE_BINDING,
                false => TextureUsages::TEXTURE_BINDING,
            }),
            aspect: if is_depth { wgpu::TextureAspect::DepthOnly } else { wgpu::TextureAspect::All },
            dimension: Some(view_dimension(binding.info.form())),
            base_mip_level: first + binding.mip_level,
            mip_level_count: Some(1),
            ..Default::default()
        };
        let view = checked(device, || Ok(texture.create_view(&descriptor)));
        // wgpu doesn't tell a texture's `view_formats`, so only trying finds this out.
        if view.is_err() && descriptor.format.is_some_and(|format| format != texture.format()) {
            let reason = format!("its texture's view_formats must list {}", binding.info.format);
            return Err(Error::binding(binding.slot, reason));
        }
        view
    }
}

pub fn view_dimension(form: Form) -> wgpu::TextureViewDimension {
    match form {
        Form::Layered => wgpu::TextureViewDimension::D2Array,
        Form::Volume => wgpu::TextureViewDimension::D3,
        Form::Flat | Form::Multisampled | Form::External => wgpu::TextureViewDimension::D2,
    }
}

/// The texture and the mip level that are bound as the input, and as the output.
#[derive(Clone, Debug, Default)]
pub struct Places([Option<(wgpu::Texture, u32)>; 2]);

impl Places {
    /// Checks that `texels` suit their slot, and that nothing is both read and written.
    pub fn set(&mut self, job: &Job, slot: Slot, texels: Texels<'_>) -> Result<()> {
        let wanted =
            job.kind.texture(slot).ok_or_else(|| Error::binding(slot, "this job takes no texture for it"))?;
        self.0[usize::from(slot == Slot::Output)] =
            Some((texels.texture().clone(), texels.check(job, wanted)?));
        match &self.0 {
            [Some((input, read)), Some((output, written))]
                if input == output
                    && whole(input)?.layers == wanted.info.layers
                    && (*written..written + job.kind.levels()).contains(read) =>
            {
                Err(Error::binding(Slot::Output, format!("it overlaps the input, at mip level {read}")))
            }
            _ => Ok(()),
        }
    }

    pub fn share_a_texture(&self) -> bool {
        matches!(&self.0, [Some((input, _)), Some((output, _))] if input == output)
    }
}
