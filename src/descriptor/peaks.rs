//! A search for the best local maxima, as a small value: a Rust builder with a JSON form.

use super::json::{FromObject, Object, json_readers};
use crate::{Layout, PerAxis, Result, Scalar};

const KEYS: &[&str] = &[
    "window",
    "limit",
    "threshold",
    "margin",
    "minima",
    "perChannel",
    "layout",
    "axes",
    "nodata",
    "subpixel",
];

/// A search for peaks, apart from any tensor or device.
///
/// An element is a peak if it wins the window that is centred on it. Ties go to the first tap in
/// row-major order, and NaNs and elements of no weight are left out. Each batch item gives a list of its best peaks, ordered
/// by falling value, then by channel, then by position.
///
/// ```
/// use wgpu_pooling::{Peaks, Pooler, TensorView};
///
/// let heat = TensorView::new(&[0.1_f32, 0.7, 0.2, 0.2, 0.9, 0.9], [1, 1, 6])?;
/// let found = Pooler::new_blocking()?.peaks_blocking(&Peaks::new(3, 100).threshold(0.3), heat)?;
/// assert_eq!(found.iter().map(|peak| peak.x).collect::<Vec<_>>(), [4, 1]);
/// # Ok::<(), wgpu_pooling::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct Peaks {
    pub(crate) window: PerAxis,
    pub(crate) limit: u32,
    pub(crate) threshold: Option<Scalar>,
    pub(crate) margin: PerAxis,
    pub(crate) minima: bool,
    pub(crate) per_channel: bool,
    pub(crate) layout: Option<Layout>,
    pub(crate) axes: Option<Vec<isize>>,
    pub(crate) nodata: Option<Scalar>,
    pub(crate) subpixel: bool,
}

impl Peaks {
    /// The best `limit` peaks of windows of this size, which is odd along every axis.
    pub fn new(window: impl Into<PerAxis>, limit: u32) -> Self {
        let (window, margin) = (window.into(), 0.into());
        Self {
            window,
            limit,
            threshold: None,
            margin,
            minima: false,
            per_channel: false,
            layout: None,
            axes: None,
            nodata: None,
            subpixel: false,
        }
    }

    /// Keeps only the peaks that are above this real value, or the minima that are below it. It is
    /// rounded as a float tensor's elements are, so an `f32` of 0.3 is not above 0.3.
    pub fn threshold(self, value: impl Into<Scalar>) -> Self {
        Self { threshold: Some(value.into()), ..self }
    }

    /// Keeps only the peaks that have this many elements between them and each spatial edge.
    pub fn margin(self, margin: impl Into<PerAxis>) -> Self {
        Self { margin: margin.into(), ..self }
    }

    /// Looks for local minima instead, and lists the lowest first.
    pub fn minima(self) -> Self {
        Self { minima: true, ..self }
    }

    /// Gives each channel a list of its own.
    pub fn per_channel(self) -> Self {
        Self { per_channel: true, ..self }
    }

    /// Gives each peak an [`offset`](crate::Peak::offset) from its element: to the middle of the taps that equal it, or
    /// else to the top of a parabola along each axis.
    pub fn subpixel(self) -> Self {
        Self { subpixel: true, ..self }
    }

    /// A stored value that is left out, as a NaN is.
    pub fn nodata(self, value: impl Into<Scalar>) -> Self {
        Self { nodata: Some(value.into()), ..self }
    }

    /// Where the input's channel axis is. A tensor's default is first.
    pub fn layout(self, layout: Layout) -> Self {
        Self { layout: Some(layout), ..self }
    }

    /// The one to three axes to search along, as for [`Pool::axes`](crate::Pool::axes). Each position along the
    /// other axes has a list of its own.
    pub fn axes(self, axes: impl Into<Vec<isize>>) -> Self {
        Self { axes: Some(axes.into()), ..self }
    }

    /// Where the input's channel axis is.
    pub fn get_layout(&self) -> Layout {
        self.layout.unwrap_or_default()
    }

    /// The axes to search along, if they were named.
    pub fn get_axes(&self) -> Option<&[isize]> {
        self.axes.as_deref()
    }
}

json_readers!(Peaks, r#"{"window": 3, "limit": 100}"#);

impl FromObject for Peaks {
    fn from_object(object: &Object) -> Result<Self> {
        object.check_keys(KEYS)?;
        Ok(Self {
            window: object.required("window")?,
            limit: object.required("limit")?,
            threshold: object.optional("threshold")?,
            margin: object.optional("margin")?.unwrap_or(0.into()),
            minima: object.optional("minima")?.unwrap_or_default(),
            per_channel: object.optional("perChannel")?.unwrap_or_default(),
            layout: object.optional("layout")?,
            axes: object.axes()?,
            nodata: object.optional("nodata")?,
            subpixel: object.optional("subpixel")?.unwrap_or_default(),
        })
    }
}
