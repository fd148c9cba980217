//! The formats of texels, and the elements that they stand for.

use super::DType;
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
        /// Three channels of `f32`. Only for inputs.
        Rg11b10Ufloat = "rg11b10ufloat",
        /// Three channels of `f32`. Only for inputs.
        Rgb9e5Ufloat = "rgb9e5ufloat",
        /// `f32` elements. Only for inputs.
        Rgb10a2Unorm = "rgb10a2unorm",
        /// `u16` elements. Only for inputs.
        Rgb10a2Uint = "rgb10a2uint",
        /// One channel of `f32`. Only for inputs.
        R8Snorm = "r8snorm",
        /// Two channels of `f32`. Only for inputs.
        Rg8Snorm = "rg8snorm",
        /// `f32` elements. Only for inputs.
        Rgba8Snorm = "rgba8snorm",
        /// One channel of `f32`. Only for inputs.
        R16Unorm = "r16unorm",
        /// Two channels of `f32`. Only for inputs.
        Rg16Unorm = "rg16unorm",
        /// `f32` elements. Only for inputs.
        Rgba16Unorm = "rgba16unorm",
        /// One channel of `f32`. Only for inputs.
        R16Snorm = "r16snorm",
        /// Two channels of `f32`. Only for inputs.
        Rg16Snorm = "rg16snorm",
        /// `f32` elements. Only for inputs.
        Rgba16Snorm = "rgba16snorm",
        /// One channel of `u8`. Only for inputs.
        R8Uint = "r8uint",
        /// Two channels of `u8`. Only for inputs.
        Rg8Uint = "rg8uint",
        /// `u8` elements.
        Rgba8Uint = "rgba8uint",
        /// One channel of `i8`. Only for inputs.
        R8Sint = "r8sint",
        /// Two channels of `i8`. Only for inputs.
        Rg8Sint = "rg8sint",
        /// `i8` elements.
        Rgba8Sint = "rgba8sint",
        /// One channel of `u16`. Only for inputs.
        R16Uint = "r16uint",
        /// Two channels of `u16`. Only for inputs.
        Rg16Uint = "rg16uint",
        /// `u16` elements.
        Rgba16Uint = "rgba16uint",
        /// One channel of `i16`. Only for inputs.
        R16Sint = "r16sint",
        /// Two channels of `i16`. Only for inputs.
        Rg16Sint = "rg16sint",
        /// `i16` elements.
        Rgba16Sint = "rgba16sint",
        /// One channel of `u32`.
        R32Uint = "r32uint",
        /// Two channels of `u32`.
        Rg32Uint = "rg32uint",
        /// `u32` elements.
        Rgba32Uint = "rgba32uint",
        /// One channel of `i32`.
        R32Sint = "r32sint",
        /// Two channels of `i32`.
        Rg32Sint = "rg32sint",
        /// `i32` elements.
        Rgba32Sint = "rgba32sint",
    }
}

/// What the bits of a format's channels mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Coding {
    Integer {
        signed: bool,
    },
    /// An integer that stands for a share of 1.
    Normalised {
        signed: bool,
    },
    Float,
    SharedExponent,
    Depth,
}

impl TexelFormat {
    pub(crate) fn coding(self) -> Coding {
        let has = |word| self.name().contains(word);
        match self {
            Self::Rgb9e5Ufloat => Coding::SharedExponent,
            _ if has("depth") => Coding::Depth,
            _ if has("int") => Coding::Integer { signed: has("sint") },
            _ if has("norm") => Coding::Normalised { signed: has("snorm") },
            _ => Coding::Float,
        }
    }

    /// The bits of red, green, blue and alpha, or of a shared exponent in the place of that.
    pub(crate) fn widths(self) -> [u32; 4] {
        match self {
            Self::Rg11b10Ufloat => [11, 11, 10, 0],
            Self::Rgb9e5Ufloat => [9, 9, 9, 5],
            Self::Rgb10a2Unorm | Self::Rgb10a2Uint => [10, 10, 10, 2],
            _ if self.coding() == Coding::Depth => [32, 0, 0, 0],
            _ => {
                let rest = self.name().trim_start_matches(['r', 'g', 'b', 'a']);
                let width = if rest.starts_with('8') {
                    8
                } else if rest.starts_with('1') {
                    16
                } else {
                    32
                };
                std::array::from_fn(
                    |channel| if channel + rest.len() < self.name().len() { width } else { 0 },
                )
            }
        }
    }

    pub(crate) fn channels(self) -> usize {
        let fields = self.widths().into_iter().filter(|&width| width > 0).count();
        fields - usize::from(self.coding() == Coding::SharedExponent)
    }

    pub(crate) fn is_srgb(self) -> bool {
        self.name().ends_with("srgb")
    }

    pub(crate) fn is_bgra(self) -> bool {
        self.name().starts_with("bgra")
    }

    /// Whether its elements are `u8`s with a scale of 1/255.
    pub(crate) fn is_bytes(self) -> bool {
        self.name().ends_with("8unorm")
    }

    pub(crate) fn is_integer(self) -> bool {
        matches!(self.coding(), Coding::Integer { .. })
    }

    pub(crate) fn dtype(self) -> DType {
        let [unsigned, signed] = match self.widths()[0] {
            ..=8 => [DType::U8, DType::I8],
            9..=16 => [DType::U16, DType::I16],
            _ => [DType::U32, DType::I32],
        };
        match self.coding() {
            Coding::Integer { signed: true } => signed,
            Coding::Integer { signed: false } => unsigned,
            Coding::Float if self.widths()[0] == 16 => DType::F16,
            _ if self.is_bytes() => DType::U8,
            _ => DType::F32,
        }
    }

    /// The WGSL type that a shader sees its channels as.
    pub(crate) fn scalar(self) -> &'static str {
        match self.coding() {
            Coding::Integer { signed: true } => "i32",
            Coding::Integer { signed: false } => "u32",
            _ => "f32",
        }
    }

    /// The format of the storage texture that holds such an output, if there is one.
    pub(crate) fn stored_as(self) -> Option<Self> {
        match (self, self.coding(), self.widths()) {
            (Self::Rgba8Unorm | Self::Rgba8UnormSrgb, ..) => Some(Self::Rgba8Unorm),
            (Self::Bgra8Unorm | Self::Bgra8UnormSrgb, ..) => Some(Self::Bgra8Unorm),
            (_, Coding::Float | Coding::Integer { .. }, [32, ..] | [.., 8 | 16]) => Some(self),
            _ => None,
        }
    }

    /// A format that any device can write, and that is at least as fine as this one.
    pub(crate) fn stand_in(self) -> Self {
        match (self.coding(), self.dtype()) {
            _ if self.stored_as().is_some() && !self.is_bgra() => self,
            _ if self.is_srgb() => Self::Rgba8UnormSrgb,
            _ if self.is_bytes() => Self::Rgba8Unorm,
            (Coding::Float | Coding::SharedExponent, _) => Self::Rgba16Float,
            (_, DType::U8) => Self::Rgba8Uint,
            (_, DType::I8) => Self::Rgba8Sint,
            (_, DType::U16) => Self::Rgba16Uint,
            (_, DType::I16) => Self::Rgba16Sint,
            _ => Self::Rgba32Float,
        }
    }
}
