//! The kinds of job, as the back ends see them.

use super::{Level, Pooling, Search, Slot};
use crate::TensorInfo;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Pooling(Pooling),
    /// A pooling from one texture into another, and then one into each mip level below that.
    Pyramid {
        first: Pooling,
        levels: u32,
    },
    Search(Search),
}

impl Kind {
    /// The only pooling, or the first.
    pub fn pooling(&self) -> Option<&Pooling> {
        match self {
            Self::Pooling(pooling) | Self::Pyramid { first: pooling, .. } => Some(pooling),
            Self::Search(_) => None,
        }
    }

    /// The inner tensor in `slot`.
    pub fn tensor(&self, slot: Slot) -> Option<&TensorInfo> {
        match self {
            Self::Pooling(pooling) | Self::Pyramid { first: pooling, .. } => pooling.tensor(slot),
            Self::Search(search) => search.tensor(slot),
        }
    }

    /// The same, unless a texture stands for it.
    pub fn buffer(&self, slot: Slot) -> Option<&TensorInfo> {
        self.tensor(slot).filter(|_| self.texture(slot).is_none())
    }

    pub fn texture(&self, slot: Slot) -> Option<Level> {
        self.pooling()?.texture(slot)
    }

    /// How many mip levels an output texture gets.
    #[cfg(feature = "_gpu")]
    pub fn levels(&self) -> u32 {
        if let Self::Pyramid { levels, .. } = self { *levels } else { 1 }
    }

    pub fn gives_indices(&self) -> bool {
        self.pooling().is_some_and(Pooling::gives_indices)
    }

    pub fn writes(&self, slot: Slot) -> bool {
        match slot {
            Slot::Input | Slot::Gradient | Slot::Weights => false,
            Slot::Indices => self.gives_indices(),
            Slot::Output | Slot::Scratch => true,
        }
    }
}
