//! The texture that stands in for one of a job's buffers.

use super::Slot;
use crate::{Paint, TextureInfo};

/// A mip level of the texture in a slot, counted from the level that is bound there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Level {
    pub slot: Slot,
    pub number: u32,
    pub info: TextureInfo,
    /// Whether it is a level that a pyramid writes, which may be pooled from the same texture.
    pub is_in_pyramid: bool,
    /// The channels of the tensor that it stands for, and how they are those of its texels.
    pub channels: usize,
    pub mapping: Mapping,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Mapping {
    /// They are the same, in order. Three channels leave a colour texel opaque.
    Plain,
    Painted(Paint),
    /// The first is a texel's minimum, negated so that one `max` finds both. The second is its maximum.
    /// A texel with one channel is both.
    Range,
}

/// What stands in for a job's input and output buffers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Textures {
    pub input: Option<Level>,
    pub output: Option<Level>,
}
