//! What a tensor's axes stand for.

use crate::names::named_enum;

named_enum! {
    /// Where the channel axis is. Neither layout is transposed to run.
    #[derive(Default)]
    pub enum Layout for descriptor "layout" {
        /// `[N, C, ...]`.
        #[default]
        ChannelsFirst = "channelsFirst",
        /// `[N, ..., C]`.
        ChannelsLast = "channelsLast",
    }
}

/// What data says of its own axes. It chooses those to pool if a descriptor has neither `axes` nor a layout.
///
/// Where the choice is a guess, and would pool an axis of 2 to 4 elements beside a longer one with one number
/// for the window, an array of three or more axes is refused: that axis may be colours.
///
/// ```
/// use wgpu_pooling::{Convention, DType, Job, Pool, TensorInfo};
///
/// let pooled = |shape: [usize; 3], convention| {
///     let input = TensorInfo::new(DType::U8, shape).with_convention(convention);
///     Job::forward(&Pool::max(2), &input).map(|job| job.output().shape().to_vec())
/// };
/// assert_eq!(pooled([8, 8, 8], Convention::Tensor)?, [8, 8, 4]);
/// assert_eq!(pooled([8, 8, 8], Convention::Array)?, [4, 4, 4]);
/// assert_eq!(pooled([8, 8, 3], Convention::named(["y", "x", "c"]))?, [4, 4, 3]);
/// assert!(pooled([8, 8, 3], Convention::Array).is_err());
/// # Ok::<(), wgpu_pooling::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Convention {
    /// A batch, channels, and then one to three spatial axes, which are pooled.
    #[default]
    Tensor,
    /// No batch and no channels. Every axis is pooled, so there may be up to three.
    Array,
    /// A name for each axis. The spatial ones, such as `z`, `y`, `x`, `lat` and `lon`, are pooled, or the last
    /// of those if the window has fewer sizes. If none is known to be spatial, it is as for [`Array`](Self::Array).
    Named(Vec<String>),
    /// The axes are guessed to have the last letters of `tczyx` as their names, as in an OME image.
    Ome,
}

impl Convention {
    /// The convention of axes with these names.
    pub fn named(names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::Named(names.into_iter().map(Into::into).collect())
    }

    /// That of data with this many axes, which may be an array or a tensor: an array has up to three.
    pub fn unnamed(rank: usize) -> Self {
        if rank <= 3 { Self::Array } else { Self::Tensor }
    }
}
