//! The kinds of job, as the back ends see them.

use super::{Chain, Level, Pooling, RoiPooling, Search, Slot};
use crate::TensorInfo;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Pooling(Pooling),
    /// A pooling from one texture into another, and then one into each mip level below that.
    Pyramid {
        first: Pooling,
        levels: u32,
    },
    Chain(Chain),
    Search(Search),
    Rois(RoiPooling),
}

impl Kind {
    /// The only pooling, or a pyramid's first.
    pub fn pooling(&self) -> Option<&Pooling> {
        match self {
            Self::Pooling(pooling) | Self::Pyramid { first: pooling, .. } => Some(pooling),
            Self::Chain(_) | Self::Search(_) | Self::Rois(_) => None,
        }
    }

    /// That one, or each of a chain's.
    pub fn poolings(&self) -> impl Iterator<Item = &Pooling> {
        let links = if let Self::Chain(chain) = self { &chain.links[..] } else { &[] };
        self.pooling().into_iter().chain(links.iter().filter_map(|link| link.job.kind.pooling()))
    }

    fn last_pooling(&self) -> Option<&Pooling> {
        self.poolings().last()
    }

    /// The inner tensor in `slot`. A chain has only the caller's.
    pub fn tensor(&self, slot: Slot) -> Option<&TensorInfo> {
        match self {
            Self::Pooling(pooling) | Self::Pyramid { first: pooling, .. } => pooling.tensor(slot),
            Self::Chain(chain) => chain.tensor(slot),
            Self::Search(search) => search.tensor(slot),
            Self::Rois(job) => job.tensor(slot),
        }
    }

    /// The same, unless a texture stands for it.
    pub fn buffer(&self, slot: Slot) -> Option<&TensorInfo> {
        self.tensor(slot).filter(|_| self.texture(slot).is_none())
    }

    pub fn texture(&self, slot: Slot) -> Option<Level> {
        match self {
            Self::Chain(chain) if slot == Slot::Input => chain.links[0].job.kind.texture(slot),
            _ => self.last_pooling()?.texture(slot),
        }
    }

    /// How many mip levels an output texture gets.
    #[cfg(feature = "_gpu")]
    pub fn levels(&self) -> u32 {
        if let Self::Pyramid { levels, .. } = self { *levels } else { 1 }
    }

    pub fn gives_indices(&self) -> bool {
        self.last_pooling().is_some_and(Pooling::gives_indices)
    }

    pub fn writes(&self, slot: Slot) -> bool {
        match slot {
            Slot::Input | Slot::Gradient | Slot::Weights | Slot::Boxes => false,
            Slot::Indices => self.gives_indices(),
            Slot::Output | Slot::Scratch => true,
        }
    }
}
