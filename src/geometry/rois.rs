//! Regions of interest: which features and boxes make sense, and the shape that they pool to.

use super::{BATCH, CHANNEL, Kind, Places, Slot, axis_places, normalize};
use crate::{DType, Error, Job, Layout, Result, RoiMethod, Rois, TensorInfo};

/// The longest side of a map or of a box's grid of samples, and the farthest that a box's corner may be from 0. Up to
/// here, an `f32` can tell a box's samples apart.
pub(crate) const FARTHEST: u32 = 1 << 20;
const HIGHEST_RATIO: u64 = 2048;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct RoiPooling {
    pub op: Rois,
    /// The bins along x and y.
    pub bins: [u32; 2],
    pub input: TensorInfo,
    /// A row for each box, which begins with its batch item if it has five elements.
    pub boxes: TensorInfo,
    /// Otherwise these are the items, unless there is just one.
    pub items: Option<TensorInfo>,
    pub output: TensorInfo,
}

impl Job {
    /// Pools each of `boxes` in the 2D `features`. The result has an item for each box.
    ///
    /// The boxes are `f32` or `f16`, with a row for each: its batch item, and then `x1, y1, x2, y2`. Rows of just the
    /// corners take their items from `batch_indices`, which are integers of 32 or 64 bits in [`Slot::Indices`]. A batch
    /// of one needs none. No kernel depends on what the boxes are, or on how many there are.
    ///
    /// ```
    /// use wgpu_pooling::{DType, Job, RoiMethod, Rois, TensorInfo};
    ///
    /// let (features, boxes) = (TensorInfo::new(DType::F16, [2, 256, 50, 68]), TensorInfo::new(DType::F32, [100, 5]));
    /// let job = Job::rois(&Rois::new(RoiMethod::Align, 7).spatial_scale(0.0625), &features, &boxes, None)?;
    /// assert_eq!(job.output().shape(), [100, 256, 7, 7]);
    /// # Ok::<(), wgpu_pooling::Error>(())
    /// ```
    pub fn rois(
        rois: &Rois,
        features: &TensorInfo,
        boxes: &TensorInfo,
        batch_indices: Option<&TensorInfo>,
    ) -> Result<Self> {
        let (bins, sizes) = (check_options(rois)?, check_features(features, rois.layout)?);
        let count = check_boxes(boxes, batch_indices, sizes[BATCH])?;
        let pooled = [bins[0] as usize, bins[1] as usize, 1, sizes[CHANNEL], count];
        let output =
            features.dense(&axis_places(rois.layout, 4).map(|place| pooled[place]).collect::<Vec<_>>());
        output.validate()?;
        let (input, items) = (features.clone(), batch_indices.cloned());
        let job =
            RoiPooling { op: rois.clone(), bins, input, boxes: boxes.clone(), items, output: output.clone() };
        let places = Places::own(rois.layout, 4);
        Ok(Self {
            kind: Kind::Rois(job),
            places,
            unpooled: features.clone(),
            pooled: output.clone(),
            output,
            given: None,
        })
    }
}

/// Gives the bins along x and y.
fn check_options(op: &Rois) -> Result<[u32; 2]> {
    let bins = match *op.size.values() {
        [side] if side > 0 => [side; 2],
        [height, width] if height.min(width) > 0 => [width, height],
        _ => {
            return Err(Error::descriptor(
                "size",
                "it is one number or a height and a width, each of at least 1",
            ));
        }
    };
    if !(op.spatial_scale.to_f64() > 0.0 && (op.spatial_scale.to_f64() as f32).is_normal()) {
        return Err(Error::descriptor("spatialScale", "it must be finite, and above 0"));
    }
    if op.method == RoiMethod::Max && (op.sampling_ratio.is_some() || op.aligned.is_some()) {
        let key = if op.aligned.is_some() { "aligned" } else { "samplingRatio" };
        return Err(Error::descriptor(key, "max pools whole elements, and takes no samples"));
    }
    let ratio = u64::from(op.sampling_ratio.unwrap_or(0).max(1));
    Error::check_limit("the sampling ratio", ratio, HIGHEST_RATIO)?;
    let longest = ratio * u64::from(bins[0].max(bins[1]));
    Error::check_limit("the number of samples along a side of a box", longest, FARTHEST.into()).map(|()| bins)
}

fn check_features(features: &TensorInfo, layout: Layout) -> Result<[usize; 5]> {
    features.validate()?;
    let (dtype, shape) = (features.dtype(), features.shape());
    if !matches!(dtype, DType::F32 | DType::F16 | DType::Bf16) {
        return Err(Error::tensor(
            "dtype",
            format!("the features are {dtype}, but must be f32, f16 or bf16"),
        ));
    }
    if features.weights().is_some() {
        return Err(Error::tensor("weights", "regions of interest take none"));
    }
    if shape.len() != 4 {
        return Err(Error::tensor(
            "shape",
            format!("{shape:?} must have a batch, channels and two spatial axes"),
        ));
    }
    Places::own(layout, 4).spatial_sizes(shape)?;
    let longest = shape.iter().max().map_or(0, |&size| size as u64);
    Error::check_limit("the length of an axis of the features", longest, FARTHEST.into())?;
    Ok(normalize(shape, layout, 1))
}

/// Gives their number.
fn check_boxes(boxes: &TensorInfo, items: Option<&TensorInfo>, batch: usize) -> Result<usize> {
    [boxes].into_iter().chain(items).try_for_each(TensorInfo::validate)?;
    let (dtype, shape) = (boxes.dtype(), boxes.shape());
    let (field, reason) = match (shape, items) {
        _ if !matches!(dtype, DType::F32 | DType::F16) => {
            ("boxes", format!("they are {dtype}, but must be f32 or f16"))
        }
        (&[count, _], _) if batch == 0 && count > 0 => {
            ("boxes", "the features have no batch item for them to be in".into())
        }
        (&[count, 5], None) => return Ok(count),
        (&[count, 4], None) if batch <= 1 => return Ok(count),
        ([_, 4], None) => {
            ("boxes", format!("in a batch of {batch}, they need a column or a tensor of batch indices"))
        }
        (&[count, 4], Some(items)) => match (items.dtype(), items.shape()) {
            (DType::U32 | DType::I32 | DType::U64 | DType::I64, shape) if shape == [count] => {
                return Ok(count);
            }
            (dtype, shape) => (
                "indices",
                format!("they are {dtype} {shape:?}, but must be {count} integers of 32 or 64 bits"),
            ),
        },
        ([_, 5], Some(_)) => ("indices", "the boxes have a column of them already".into()),
        _ => ("boxes", format!("their shape is {shape:?}, but they must be rows of 4 or 5")),
    };
    Err(Error::tensor(field, reason))
}

impl RoiPooling {
    pub fn tensor(&self, slot: Slot) -> Option<&TensorInfo> {
        match slot {
            Slot::Input => Some(&self.input),
            Slot::Boxes => Some(&self.boxes),
            Slot::Indices => self.items.as_ref(),
            Slot::Output => Some(&self.output),
            Slot::Gradient | Slot::Scratch | Slot::Weights => None,
        }
    }

    pub fn sizes(&self) -> [usize; 5] {
        normalize(self.input.shape(), self.op.layout, 1)
    }

    pub fn scale(&self) -> f32 {
        self.op.spatial_scale.to_f64() as f32
    }

    /// What is taken from a scaled corner, and the least length of a box.
    pub fn shift_and_least_length(&self) -> [f32; 2] {
        match (self.op.method, self.op.aligned) {
            (RoiMethod::Max, _) | (_, Some(false)) => [0.0, 1.0],
            _ => [0.5, f32::MIN],
        }
    }

    /// A bin's samples along each axis, unless that depends on the box.
    pub fn ratio(&self) -> Option<u32> {
        self.op.sampling_ratio.filter(|&ratio| ratio > 0)
    }

    /// About how many elements are read for one result. Where the boxes decide, each is taken to cover a sixteenth of the map.
    pub fn loads(&self) -> u64 {
        let [width, height, ..] = self.sizes().map(|size| size as u64);
        let usual = (width * height / 16 / u64::from(self.bins[0]) / u64::from(self.bins[1])).max(4);
        let samples = self.ratio().map_or(usual, |ratio| u64::from(ratio).pow(2));
        samples * if self.op.method == RoiMethod::Max { 1 } else { 4 }
    }

    /// The batch item of a box and its corners as they are stored, unless the features have no such item.
    pub fn read(&self, boxes: &[u8], items: &[u8], number: usize) -> Option<(usize, [f32; 4])> {
        let first = self.boxes.shape()[1] - 4;
        let item = match &self.items {
            Some(info) => info.number(items, &[number]),
            None if first == 1 => self.boxes.number(boxes, &[number, 0]),
            None => 0.0,
        };
        let corners =
            std::array::from_fn(|corner| self.boxes.number(boxes, &[number, first + corner]) as f32);
        (item.fract() == 0.0 && (0.0..self.sizes()[BATCH] as f64).contains(&item))
            .then_some((item as usize, corners))
    }
}

impl TensorInfo {
    /// The element at this place, as it is stored.
    pub(crate) fn number(&self, bytes: &[u8], at: &[usize]) -> f64 {
        let offset = self.offset()
            + at.iter().zip(self.strides()).map(|(&at, stride)| at as u64 * stride).sum::<u64>();
        self.dtype().value(self.dtype().load(bytes, offset as usize)).to_f64()
    }
}
