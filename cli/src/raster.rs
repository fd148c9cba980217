//! Samples together with the mask that says which of them are there.

use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use tempfile::SpooledTempFile;
use wgpu_pooling::{DType, TensorInfo, TensorView};

use crate::array::Array;
use crate::files::Raw;

pub struct Raster {
    pub values: Array,
    /// Its bytes lie as the values do. Each is 1 if its value is there, and otherwise 0.
    pub mask: Option<Vec<u8>>,
}

/// One of a raster's two parts.
#[derive(Clone, Copy, PartialEq)]
pub enum Layer {
    Values,
    Mask,
}

impl From<Array> for Raster {
    fn from(values: Array) -> Self {
        Self { values, mask: None }
    }
}

impl Raster {
    /// The values, which have the mask for their weights.
    pub fn view(&self) -> Result<TensorView<'_>> {
        Ok(self.mask_view()?.into_iter().try_fold(self.values.view()?, TensorView::with_weights)?)
    }

    pub fn mask_view(&self) -> Result<Option<TensorView<'_>>> {
        let view = |bytes| TensorView::from_bytes(bytes, mask_of(&self.values.info));
        Ok(self.mask.as_deref().map(view).transpose()?)
    }

    /// A dense copy of the elements of `view`, which is a view of the values' bytes.
    pub fn copy(&self, view: &TensorInfo) -> Result<Self> {
        let mask = self.mask.as_ref().map(|mask| Array::copy_of(mask, &mask_of(view))).transpose()?;
        Ok(Self { values: Array::copy_of(&self.values.bytes, view)?, mask: mask.map(|mask| mask.bytes) })
    }

    pub fn into_dense(self) -> Result<Self> {
        let info = &self.values.info;
        let is_dense = info.element_count() * info.dtype().size() as u64 == self.values.bytes.len() as u64
            && info.strides() == info.dense(info.shape()).strides();
        if is_dense { Ok(self) } else { self.copy(info) }
    }

    pub fn layers(&self) -> impl Iterator<Item = (Layer, &[u8])> {
        [(Layer::Values, &self.values.bytes[..])]
            .into_iter()
            .chain(self.mask.as_deref().map(|it| (Layer::Mask, it)))
    }
}

/// The view of a mask that goes with this view of the values.
pub fn mask_of(values: &TensorInfo) -> TensorInfo {
    TensorInfo::new(DType::U8, values.shape()).with_strides(values.strides()).with_offset(values.offset())
}

/// The tensor of a raster, with the weights that its mask stands for.
pub fn weighted(values: &TensorInfo, has_mask: bool) -> Result<TensorInfo> {
    Ok(has_mask.then(|| mask_of(values)).iter().try_fold(values.clone(), TensorInfo::with_weights)?)
}

/// The region that has all of this many bands, which are along its last axis.
pub fn with_all_bands(region: &[Range<usize>], bands: usize) -> Vec<Range<usize>> {
    region[..region.len() - 1].iter().cloned().chain(std::iter::once(0..bands)).collect()
}

/// A raster between two steps, in files that have no name.
pub struct Held {
    info: TensorInfo,
    values: Raw<SpooledTempFile>,
    mask: Option<Raw<SpooledTempFile>>,
}

impl Held {
    pub fn new(folder: &Path, info: &TensorInfo, has_mask: bool) -> Result<Self> {
        let mask = has_mask.then(|| Raw::unnamed(folder, &mask_of(info))).transpose()?;
        Ok(Self { info: info.clone(), values: Raw::unnamed(folder, info)?, mask })
    }

    pub fn read(&mut self, region: &[Range<usize>]) -> Result<Raster> {
        let view = self.info.crop(region)?;
        let mask = self.mask.as_mut().map(|mask| mask.read(&view)).transpose()?;
        Ok(Raster { values: Array::dense(&view, self.values.read(&view)?), mask })
    }

    pub fn write(&mut self, layer: Layer, region: &[Range<usize>], bytes: &[u8]) -> Result<()> {
        let raw = self.mask.as_mut().filter(|_| layer == Layer::Mask).unwrap_or(&mut self.values);
        Ok(raw.write(&self.info.crop(region)?, bytes)?)
    }
}
