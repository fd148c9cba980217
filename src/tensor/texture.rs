//! A texture's description, and the tensor that it stands for.

use super::{DType, Layout, Quantization, TensorInfo, TexelFormat};
use crate::names::named_enum;
use crate::{Error, Result};

named_enum! {
    /// How one channel fills the four of a colour texture.
    pub enum Paint for tensor "paint" {
        /// It is the red, the green and the blue, and the texels are opaque.
        Grey = "grey",
        /// It is the alpha, and the texels are black.
        Alpha = "alpha",
    }
}

/// How a shader declares a texture. Each is a file of `shaders/texture/`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Form {
    Flat,
    Layered,
    Volume,
    Multisampled,
    External,
}

/// The format and size of a 2D or 3D texture, or of one of its mip levels.
///
/// With the `wgpu` feature, `try_from` makes one from a `&wgpu::Texture`.
///
/// ```
/// use wgpu_pooling::{TexelFormat, TextureInfo};
///
/// let frame = TextureInfo::new(TexelFormat::Rgba8Unorm, 1920, 1080);
/// assert_eq!(frame.mip_level(4), TextureInfo::new(TexelFormat::Rgba8Unorm, 120, 67));
/// assert_eq!(frame.mip_level_count(), 11);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TextureInfo {
    pub(crate) format: TexelFormat,
    pub(crate) width: u32,
    pub(crate) height: u32,
    /// Only a 3D texture has one.
    pub(crate) depth: Option<u32>,
    pub(crate) layers: u32,
    pub(crate) samples: u32,
    pub(crate) is_external: bool,
    pub(crate) straight_alpha: bool,
}

impl TextureInfo {
    /// A texture of this format and size.
    pub fn new(format: TexelFormat, width: u32, height: u32) -> Self {
        let (depth, layers, samples) = (None, 1, 1);
        Self { format, width, height, depth, layers, samples, is_external: false, straight_alpha: false }
    }

    /// WebGPU's external texture, which is a video's frame where it lies. It is read as `rgba8unorm`. The npm package
    /// binds one, and so can whatever runs a [`Program`](crate::Program).
    pub fn external(width: u32, height: u32) -> Self {
        Self { is_external: true, ..Self::new(TexelFormat::Rgba8Unorm, width, height) }
    }

    /// A 3D texture, which is pooled along its depth too.
    #[must_use]
    pub fn with_depth(self, depth: u32) -> Self {
        Self { depth: Some(depth), ..self }
    }

    /// A multisampled texture. Its `max`, `min`, `avg` or `sum` is over the samples of each texel too.
    #[must_use]
    pub fn with_samples(self, samples: u32) -> Self {
        Self { samples, ..self }
    }

    /// An array texture, whose layers are pooled as a batch. A cube has six.
    #[must_use]
    pub fn with_layers(self, layers: u32) -> Self {
        Self { layers, ..self }
    }

    /// Says that the colours haven't been multiplied by their alpha. An average then weights them by it, so that
    /// the colour of a clear texel counts for nothing. A pyramid's levels have straight alpha too.
    #[must_use]
    pub fn with_straight_alpha(self) -> Self {
        Self { straight_alpha: true, ..self }
    }

    /// The same size in another format.
    #[must_use]
    pub fn with_format(self, format: TexelFormat) -> Self {
        Self { format, ..self }
    }

    /// The mip level that is `level` below this one. Those of a multisampled or an external texture are of an ordinary one.
    #[must_use]
    pub fn mip_level(self, level: u32) -> Self {
        let shrunk = |size: u32| size.unbounded_shr(level).max(1);
        let like = if level > 0 { Self { samples: 1, is_external: false, ..self } } else { self };
        Self { width: shrunk(self.width), height: shrunk(self.height), depth: self.depth.map(shrunk), ..like }
    }

    /// How many levels there are from this one down to 1x1, both included.
    pub fn mip_level_count(self) -> u32 {
        self.width.max(self.height).max(self.depth.unwrap_or(0)).max(1).ilog2() + 1
    }

    /// The format.
    pub fn format(self) -> TexelFormat {
        self.format
    }

    /// The width in texels.
    pub fn width(self) -> u32 {
        self.width
    }

    /// The height in texels.
    pub fn height(self) -> u32 {
        self.height
    }

    /// The depth in texels, if it is a 3D texture.
    pub fn depth(self) -> Option<u32> {
        self.depth
    }

    /// The number of samples in a texel.
    pub fn samples(self) -> u32 {
        self.samples
    }

    /// Whether it is an [`external`](Self::external) texture.
    pub fn is_external(self) -> bool {
        self.is_external
    }

    /// The number of layers.
    pub fn layers(self) -> u32 {
        self.layers
    }

    /// Whether it was described [`with_straight_alpha`](Self::with_straight_alpha).
    pub fn has_straight_alpha(self) -> bool {
        self.straight_alpha
    }

    /// Whether it has the same texels as `other`, whatever their format and their alpha.
    pub(crate) fn has_size_of(self, other: Self) -> bool {
        other == Self { format: other.format, straight_alpha: other.straight_alpha, ..self }
    }

    /// Its sizes along the axes that are pooled, outermost first.
    pub(crate) fn sides(self) -> Vec<u32> {
        self.depth.into_iter().chain([self.height, self.width]).collect()
    }

    /// Its depth, or its layers.
    pub(crate) fn slices(self) -> u32 {
        self.depth.unwrap_or(self.layers)
    }

    pub(crate) fn form(self) -> Form {
        match self {
            Self { is_external: true, .. } => Form::External,
            Self { samples: 2.., .. } => Form::Multisampled,
            Self { depth: Some(_), .. } => Form::Volume,
            Self { layers: 2.., .. } => Form::Layered,
            _ => Form::Flat,
        }
    }

    pub(crate) fn validate(self) -> Result<()> {
        let forms = [self.is_external, self.samples > 1, self.depth.is_some(), self.layers > 1];
        let (field, reason) = match self.format {
            _ if forms.into_iter().filter(|&is| is).count() > 1 => {
                ("texture", "it can be only one of layered, 3D, multisampled and external")
            }
            _ if !(1..=16).contains(&self.samples) => ("samples", "a texel has 1 to 16"),
            format if self.is_external && format != TexelFormat::Rgba8Unorm => {
                ("format", "an external texture is read as rgba8unorm")
            }
            format if format.is_integer() && (self.samples > 1 || self.straight_alpha) => {
                ("format", "a texture of integers is pooled with one sample, and with no alpha")
            }
            _ => return Ok(()),
        };
        Err(Error::tensor(field, reason))
    }

    /// The dense tensor with the same values, if each texel stood for this many channels.
    pub(crate) fn tensor(self, layout: Layout, channels: usize) -> TensorInfo {
        let mut shape: Vec<_> =
            [self.layers].into_iter().chain(self.sides()).map(|size| size as usize).collect();
        shape.insert(if layout == Layout::ChannelsLast { shape.len() } else { 1 }, channels);
        match TensorInfo::new(self.format.dtype(), shape) {
            // The mean of a texel's samples is no byte.
            tensor if self.samples > 1 => tensor.with_dtype(DType::F32),
            tensor if self.format.is_bytes() => tensor.with_quantization(Quantization::new(1.0 / 255.0, 0)),
            tensor => tensor,
        }
    }
}

impl std::fmt::Display for TextureInfo {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}x{}", self.width, self.height)?;
        self.depth.iter().try_for_each(|depth| write!(f, "x{depth}"))?;
        match self.form() {
            Form::Flat | Form::Volume => write!(f, " {}", self.format),
            Form::Layered => write!(f, " {} in {} layers", self.format, self.layers),
            Form::Multisampled => write!(f, " {} with {} samples", self.format, self.samples),
            Form::External => write!(f, " external"),
        }
    }
}
