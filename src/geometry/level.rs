//! The texture that stands in for one of a job's buffers.

use super::Slot;
use crate::{DType, Layout, Paint, Reduce, TensorInfo, TextureInfo};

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
    /// The bits of the `f32`s that are written as 0 and as 1, if the job names them.
    pub painted: Option<[u32; 2]>,
    /// What reduces the samples of a texel, if it has several.
    pub resolved_by: Option<Reduce>,
}

impl Level {
    pub fn new(slot: Slot, info: TextureInfo, channels: usize, mapping: Mapping) -> Self {
        Self {
            slot,
            number: 0,
            info,
            is_in_pyramid: false,
            channels,
            mapping,
            painted: None,
            resolved_by: None,
        }
    }

    /// The tensor that it stands for. Elements that are negated or stretched on their way are real values.
    pub fn tensor(self, layout: Layout) -> TensorInfo {
        let own = self.info.tensor(layout, self.channels);
        let is_real = self.mapping == Mapping::Range || self.painted.is_some();
        if is_real { TensorInfo::new(DType::F32, own.shape()) } else { own }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Mapping {
    /// They are the same, in order. Fewer than four leave a colour texel opaque.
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
