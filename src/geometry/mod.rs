//! A descriptor and its tensors as one validated problem. Every rule about sizes, padding and
//! what makes no sense lives here, for all back ends.
//!
//! A [`Job`] speaks in the caller's axes. Its [`Kind`] is what the back ends run, and there axes are in one order
//! whatever the rank and layout: x, y, z, channel, batch.

mod area;
mod arrangement;
mod arrays;
mod axis;
mod bands;
mod block;
mod border;
mod chain;
mod cuts;
mod job;
mod kind;
mod level;
mod linking;
mod numbering;
mod places;
mod pooling;
mod positions;
mod pyramid;
mod region;
mod resolve;
mod result_type;
mod rois;
mod rules;
mod search;
mod slot;
mod stencil;
mod texture_jobs;
mod textures;
mod values;

pub(crate) use area::Coverage;
pub(crate) use arrangement::{Arrangement, has_channels_last};
pub use axis::WindowSide;
pub(crate) use axis::{Axis, Shares, most_taps};
pub use bands::Bands;
pub(crate) use block::Block;
pub(crate) use border::Frame;
pub(crate) use chain::{Chain, Feed, Link, Source};
pub(crate) use cuts::{Cuts, Piece, WindowParts};
pub use job::{Direction, Job};
pub(crate) use kind::Kind;
pub(crate) use level::{Level, Mapping, Textures};
pub(crate) use numbering::IndexStrides;
pub(crate) use places::Places;
pub(crate) use pooling::{Pooling, Way};
pub use positions::{Sampling, Span};
pub(crate) use region::Blocks;
pub use region::Region;
pub(crate) use rois::{FARTHEST, RoiPooling};
pub(crate) use rules::spatial_sizes;
#[cfg(feature = "cpu-everyday")]
pub(crate) use search::Ranks;
pub(crate) use search::{PLACE_WORDS, Search};
pub use slot::Slot;
pub(crate) use stencil::{Chord, Stencil};
#[cfg(feature = "cpu-everyday")]
pub(crate) use values::Place;
pub(crate) use values::{Finish, Missing, compared_bits};

use std::cmp::Reverse;

use crate::{Layout, TensorInfo};

/// The places of the channel and batch axes, after x, y and z.
pub(crate) const CHANNEL: usize = 3;
pub(crate) const BATCH: usize = 4;

/// For each axis of a shape of `rank` axes, outermost first, its place in the fixed order.
pub(crate) fn axis_places(layout: Layout, rank: usize) -> impl Iterator<Item = usize> + Clone {
    let channels = if layout == Layout::ChannelsLast { rank - 1 } else { 1 };
    (0..rank).map(move |axis| match axis {
        0 => BATCH,
        _ if axis == channels => CHANNEL,
        _ => rank - 1 - axis - usize::from(axis < channels),
    })
}

/// Puts a shape's per-axis values into the fixed order, with `missing` for absent axes.
pub(crate) fn normalize<T: Copy>(values: &[T], layout: Layout, missing: T) -> [T; 5] {
    let mut normal = [missing; 5];
    for (&value, place) in values.iter().zip(axis_places(layout, values.len())) {
        normal[place] = value;
    }
    normal
}

/// The five axes, from the one with the longest stride to the one with the shortest.
fn outermost_first(info: &TensorInfo, layout: Layout) -> [usize; 5] {
    let (strides, mut order) = (normalize(info.strides(), layout, 0), [0, 1, 2, 3, 4]);
    order.sort_unstable_by_key(|&axis| Reverse((strides[axis], axis)));
    order
}
