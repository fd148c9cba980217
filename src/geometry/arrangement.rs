//! Where a tensor's elements lie, in the one order of axes that every back end works in.

use super::{CHANNEL, Pooling, normalize};
use crate::{Layout, TensorInfo};

/// Five sizes and five strides, in the order x, y, z, channel, batch. An axis that the tensor
/// doesn't have is of size 1. The offset and the strides count elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Arrangement {
    pub offset: u64,
    pub sizes: [u32; 5],
    pub strides: [u64; 5],
}

impl Arrangement {
    /// The caller has checked that the batch and channel counts fit in 32 bits.
    pub fn new(info: &TensorInfo, layout: Layout) -> Self {
        let sizes = normalize(info.shape(), layout, 1).map(|size| size as u32);
        let mut strides = normalize(info.strides(), layout, 0);
        // A row of one pixel may have any stride along x. It is given a dense row's, because vector
        // loads use that stride to step into the padding on either side of the pixel.
        if sizes[0] == 1 {
            strides[0] = if has_channels_last(info, layout) { sizes[CHANNEL].into() } else { 1 };
        }
        Self { offset: info.offset(), sizes, strides }
    }
}

/// Whether a pixel has several channels that lie next to each other. With one channel the two
/// layouts are the same, and count as channels first.
pub(crate) fn has_channels_last(info: &TensorInfo, layout: Layout) -> bool {
    layout == Layout::ChannelsLast && info.shape().last() != Some(&1)
}

impl Pooling {
    pub(crate) fn channels_last(&self) -> bool {
        has_channels_last(&self.unpooled, self.layout)
    }
}

#[cfg(feature = "cpu-everyday")]
impl Pooling {
    /// The same job on the same memory, with no innermost axes that are one element long and not pooled.
    pub(crate) fn without_thin_axes(mut self) -> Self {
        // A border makes an axis longer than its elements, or moves it off them.
        let is_thin = |job: &Self| {
            (job.whole[0], job.axes[0].size, job.corner[0]) == (1, 1, 0) && job.axes[0].is_identity()
        };
        while self.unpooled.shape().len() > 3 && is_thin(&self) && self.stencil.is_none() {
            let axis = self.unpooled.shape().len() - 1 - usize::from(self.layout == Layout::ChannelsLast);
            for info in [&mut self.unpooled, &mut self.pooled, &mut self.indices, &mut self.output] {
                info.remove_axis(axis);
            }
            self.axes.rotate_left(1);
            self.area.iter_mut().for_each(|area| area.rotate_left(1));
            self.kept_apart.rotate_left(1);
            self.corner.rotate_left(1);
            self.origin[..CHANNEL].rotate_left(1);
            self.whole[..CHANNEL].rotate_left(1);
        }
        self
    }
}
