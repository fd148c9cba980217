//! The pooling of regions of interest, as a small value: a Rust builder with a JSON form.

use super::json::{FromObject, Object, json_readers};
use super::values::{Json, json_by_name};
use crate::names::named_enum;
use crate::{Layout, PerAxis, Result, Scalar};

const KEYS: &[&str] = &["method", "size", "spatialScale", "samplingRatio", "aligned", "layout"];

named_enum! {
    /// What each bin of a box gives.
    pub enum RoiMethod for descriptor "method" {
        /// The mean of a grid of bilinear samples, which is RoIAlign.
        Align = "align",
        /// The highest of those samples.
        AlignMax = "alignMax",
        /// The highest of the weighted corners that those samples add up. This is the `max` mode of ONNX's `RoiAlign`.
        AlignMaxCorner = "alignMaxCorner",
        /// The highest of its elements, once the box has been rounded to whole ones. This is RoIPool.
        Max = "max",
    }
}

json_by_name!(RoiMethod);

/// The pooling of each of some boxes in a feature map to one size, apart from any tensor or device.
///
/// ```
/// use wgpu_pooling::{Pooler, RoiMethod, Rois, TensorView};
///
/// let features = TensorView::new(&[1.0_f32, 2.0, 3.0, 4.0, 5.0, 6.0], [1, 1, 2, 3])?;
/// let boxes = TensorView::new(&[0.0_f32, 1.0, 0.0, 3.0, 2.0], [1, 5])?;
/// let pooled = Pooler::new_blocking()?.rois_blocking(&Rois::new(RoiMethod::Align, 1), features, boxes, None)?;
/// assert_eq!(pooled.as_slice::<f32>()?, [4.0]);
/// # Ok::<(), wgpu_pooling::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct Rois {
    pub(crate) method: RoiMethod,
    pub(crate) size: PerAxis,
    pub(crate) spatial_scale: Scalar,
    pub(crate) sampling_ratio: Option<u32>,
    pub(crate) aligned: Option<bool>,
    pub(crate) layout: Layout,
}

impl Rois {
    /// Cuts each box into this many bins, down and across.
    pub fn new(method: RoiMethod, size: impl Into<PerAxis>) -> Self {
        let (size, spatial_scale, layout) = (size.into(), 1.into(), Layout::default());
        Self { method, size, spatial_scale, sampling_ratio: None, aligned: None, layout }
    }

    /// What a box's corners are multiplied by to be in the map's elements. The default is 1.
    pub fn spatial_scale(self, scale: f32) -> Self {
        Self { spatial_scale: Scalar::as_written(scale), ..self }
    }

    /// How many samples a bin has along each axis. The default is 0, which is one for each element that it spans.
    pub fn sampling_ratio(self, samples: u32) -> Self {
        Self { sampling_ratio: Some(samples), ..self }
    }

    /// Whether element `i` covers `i` to `i + 1`, which is the default. If not, it is centred on `i`, and no box is
    /// smaller than one element. That is torchvision's default, and what older models were trained with.
    pub fn aligned(self, aligned: bool) -> Self {
        Self { aligned: Some(aligned), ..self }
    }

    /// Where the channel axis is, in the features and in the result. The default is first.
    pub fn layout(self, layout: Layout) -> Self {
        Self { layout, ..self }
    }

    /// Writes the JSON form.
    pub fn to_json(&self) -> String {
        let Self { method, size, spatial_scale, sampling_ratio, aligned, layout } = self;
        let values = [
            method.write(),
            size.write(),
            spatial_scale.write(),
            sampling_ratio.write(),
            aligned.write(),
            layout.write(),
        ];
        let entries = KEYS.iter().zip(values).filter(|(_, value)| !value.is_null());
        entries.map(|(&key, value)| (key, value)).collect::<serde_json::Value>().to_string()
    }
}

json_readers!(Rois, r#"{"method": "align", "size": 7, "spatialScale": 0.25}"#);

impl FromObject for Rois {
    fn from_object(object: &Object) -> Result<Self> {
        object.check_keys(KEYS)?;
        let rois = Self::new(object.required("method")?, object.required::<PerAxis>("size")?);
        Ok(Self {
            sampling_ratio: object.optional("samplingRatio")?,
            aligned: object.optional("aligned")?,
            layout: object.optional("layout")?.unwrap_or_default(),
            ..rois.spatial_scale(object.optional("spatialScale")?.unwrap_or(1.0))
        })
    }
}
