//! A texture's description, and the tensor that it stands for.

use super::{DType, Layout, Quantization, TensorInfo};
use crate::names::named_enum;

named_enum! {
    /// The texture formats that can be pooled. Channels are in the order that a shader sees them,
    /// so BGRA gives red first.
    pub enum TexelFormat for tensor "format" {
        /// `u8` elements with a scale of 1/255.
        Rgba8Unorm = "rgba8unorm",
        /// `f32` elements in linear light. No storage texture has this format, so an output is an
        /// `rgba8unorm` texture that the kernel writes sRGB values to.
        Rgba8UnormSrgb = "rgba8unorm-srgb",
        /// `u8` elements with a scale of 1/255. As an output, it needs the device's `bgra8unorm-storage` feature.
        Bgra8Unorm = "bgra8unorm",
        /// `f32` elements in linear light. An output is a `bgra8unorm` texture that the kernel writes sRGB values to.
        Bgra8UnormSrgb = "bgra8unorm-srgb",
        /// `f16` elements.
        Rgba16Float = "rgba16float",
        /// `f32` elements.
        Rgba32Float = "rgba32float",
        /// One channel of `f32`.
        R32Float = "r32float",
        /// One channel of `f32`. Only for inputs, as are the other depth formats.
        Depth16Unorm = "depth16unorm",
        /// One channel of `f32`.
        Depth24Plus = "depth24plus",
        /// One channel of `f32`: the depth.
        Depth24PlusStencil8 = "depth24plus-stencil8",
        /// One channel of `f32`.
        Depth32Float = "depth32float",
        /// One channel of `f32`: the depth.
        Depth32FloatStencil8 = "depth32float-stencil8",
        /// One channel of `u8`, with a scale of 1/255. Only for inputs.
        R8Unorm = "r8unorm",
        /// One channel of `f16`. Only for inputs.
        R16Float = "r16float",
        /// Two channels of `u8`, with a scale of 1/255. Only for inputs.
        Rg8Unorm = "rg8unorm",
        /// Two channels of `f16`. Only for inputs.
        Rg16Float = "rg16float",
        /// Two channels of `f32`.
        Rg32Float = "rg32float",
    }
}

named_enum! {
    /// How one channel fills the four of a colour texture.
    pub enum Paint for tensor "paint" {
        /// It is the red, the green and the blue, and the texels are opaque.
        Grey = "grey",
        /// It is the alpha, and the texels are black.
        Alpha = "alpha",
    }
}

impl TexelFormat {
    pub(crate) fn channels(self) -> usize {
        let letters = self.name().bytes().take_while(|letter| b"rgba".contains(letter));
        letters.count().max(1)
    }

    pub(crate) fn is_srgb(self) -> bool {
        self.name().ends_with("srgb")
    }

    /// Whether its elements are `u8`s, and not floats.
    pub(crate) fn is_bytes(self) -> bool {
        self.name().ends_with("8unorm")
    }

    /// The format of the storage texture that holds such an output, if there is one.
    pub(crate) fn stored_as(self) -> Option<Self> {
        match self {
            Self::Rgba8Unorm | Self::Rgba8UnormSrgb => Some(Self::Rgba8Unorm),
            Self::Bgra8Unorm | Self::Bgra8UnormSrgb => Some(Self::Bgra8Unorm),
            Self::Rgba16Float | Self::Rgba32Float | Self::R32Float | Self::Rg32Float => Some(self),
            _ => None,
        }
    }
}

/// The format and size of a 2D texture, or of one of its mip levels.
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
    pub(crate) layers: u32,
    pub(crate) straight_alpha: bool,
}

impl TextureInfo {
    /// A texture of this format and size.
    pub fn new(format: TexelFormat, width: u32, height: u32) -> Self {
        Self { format, width, height, layers: 1, straight_alpha: false }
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

    /// The mip level that is `level` below this one.
    #[must_use]
    pub fn mip_level(self, level: u32) -> Self {
        let [width, height] = [self.width, self.height].map(|size| size.unbounded_shr(level).max(1));
        Self { width, height, ..self }
    }

    /// How many levels there are from this one down to 1x1, both included.
    pub fn mip_level_count(self) -> u32 {
        self.width.max(self.height).max(1).ilog2() + 1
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
        (self.width, self.height, self.layers) == (other.width, other.height, other.layers)
    }

    /// The dense tensor with the same values, if each texel stood for this many channels.
    pub(crate) fn tensor(self, layout: Layout, channels: usize) -> TensorInfo {
        let [layers, height, width] = [self.layers, self.height, self.width].map(|size| size as usize);
        let shape = match layout {
            Layout::ChannelsFirst => [layers, channels, height, width],
            Layout::ChannelsLast => [layers, height, width, channels],
        };
        match self.format {
            format if format.is_bytes() => {
                TensorInfo::new(DType::U8, shape).with_quantization(Quantization::new(1.0 / 255.0, 0))
            }
            format if format.name().ends_with("16float") => TensorInfo::new(DType::F16, shape),
            _ => TensorInfo::new(DType::F32, shape),
        }
    }
}

impl std::fmt::Display for TextureInfo {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}x{} {}", self.width, self.height, self.format)?;
        if self.layers == 1 { Ok(()) } else { write!(f, " in {} layers", self.layers) }
    }
}
