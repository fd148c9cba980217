//! The order of a gather's threads. A workgroup reads every window that touches any of its tiles, so tiles in the order
//! of memory, which lie in one row or even in one pixel, would have it read many times its share.

use super::kernel::ThreadShape;
use super::tuning::Tuning;
use crate::geometry::{Axis, Pooling};

/// A workgroup may read this many times its share of the windows, if that keeps its loads longer.
const HARMLESS: f64 = 3.0;

/// Threads go through so many tiles of channels, across so many of pixels, and then down the whole plane.
#[derive(Clone, Copy)]
pub struct Band {
    pub channels: u32,
    pub width: u32,
}

/// The widest band that reads little more than its share. There is none if the order of memory does that.
pub fn choose(
    job: &Pooling,
    tuning: &Tuning,
    axes: &[Axis; 3],
    shape: ThreadShape,
    channels: u32,
) -> Option<Band> {
    let across = axes[0].size.div_ceil(shape.tile[0]);
    let whole = Band {
        channels: if job.channels_last() { channels.div_ceil(shape.tile[3]) } else { 1 },
        width: across,
    };
    let rereads = |band: &Band| {
        let pixels = (tuning.group_size / band.channels).max(1);
        let tiles = [pixels.min(band.width), (pixels / band.width).max(1)];
        let along = |axis: usize| {
            let Axis { size, stride, .. } = axes[axis];
            let own = f64::from((tiles[axis] * shape.tile[axis]).min(size));
            (own + f64::from(axes[axis].extent().saturating_sub(stride))).min(size.into()) / own
        };
        along(0) * along(1)
    };
    if !tuning.coalesces || rereads(&whole) <= HARMLESS {
        return None;
    }
    // Two tiles of channels fill a sector.
    let bands = [32, 16, 8, 4, 2].into_iter().flat_map(|channels| {
        let band = move |width| Band {
            channels: whole.channels.min(channels),
            width: across.div_ceil(across.div_ceil(width)),
        };
        [64, 32, 16, 8, 4, 2].map(band)
    });
    bands.min_by_key(|band| rereads(band).max(HARMLESS).to_bits())
}
