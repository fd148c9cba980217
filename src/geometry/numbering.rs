//! The index conventions, as strides.

use super::{BATCH, CHANNEL, Pooling};
use crate::{Indices, Layout};

/// How a job's winners are ordered for ties, and numbered for the caller. All of it wraps around,
/// and a valid job's indices come out right even so.
#[derive(Clone, Copy, Debug)]
pub(crate) struct IndexStrides {
    /// Along x, y and z, of positions in the job's own input. They rise in the order of ties.
    pub positions: [u32; 3],
    /// Of indices, on all five axes. They are 0 along an axis that is kept apart, and unused where a window's taps are numbered.
    pub strides: [u32; 5],
    /// The index of the input's first element, which isn't 0 in a region.
    pub base: u32,
    /// Whether a position can stand in for x, y and z: as an x that runs on through the plane.
    pub linear: bool,
}

impl IndexStrides {
    pub fn new(job: &Pooling, indices: Indices) -> Self {
        let row_major = |[width, height, _]: [u32; 3]| [1, width, width.wrapping_mul(height)];
        let column_major = |[_, height, depth]: [u32; 3]| [height.wrapping_mul(depth), depth, 1];
        let own = job.axes.map(|axis| axis.size);
        let mut sizes = job.whole.map(|size| size as u32);
        let apart = || (0..3).filter(|&along| job.kept_apart[along]);
        apart().for_each(|along| sizes[along] = 1);
        let [width, height, depth, channels, _] = sizes;
        let (whole, area) = ([width, height, depth], width.wrapping_mul(height).wrapping_mul(depth));
        let in_image = match job.layout {
            Layout::ChannelsFirst => (row_major(whole), area),
            Layout::ChannelsLast => (row_major(whole).map(|stride| stride.wrapping_mul(channels)), 1),
        };
        let item = area.wrapping_mul(channels);
        let (([x, y, z], channel), batch) = match indices {
            Indices::Image => (in_image, 0),
            Indices::Tensor => (in_image, item),
            Indices::TensorColumnMajor => ((column_major(whole), area), item),
            Indices::Plane | Indices::Window | Indices::WindowColumnMajor => ((row_major(whole), 0), 0),
        };
        let mut strides = [x, y, z, 0, 0];
        (strides[CHANNEL], strides[BATCH]) = (channel, batch);
        apart().for_each(|along| strides[along] = 0);
        let steps = job.origin.iter().zip(strides).map(|(&at, stride)| (at as u32).wrapping_mul(stride));
        Self {
            positions: if indices == Indices::WindowColumnMajor { column_major(own) } else { row_major(own) },
            strides,
            base: steps.fold(0, u32::wrapping_add),
            linear: matches!(indices, Indices::Plane | Indices::Image | Indices::Tensor)
                && apart().next().is_none()
                && (1..3).all(|axis| own[axis] == 1 || row_major(own)[axis] == row_major(whole)[axis]),
        }
    }
}
