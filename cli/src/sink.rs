//! An output of any format, as an array that is written a region at a time.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use image::ImageFormat;
use tempfile::SpooledTempFile;
use wgpu_pooling::{DType, TensorInfo};

use crate::array::{Array, element};
use crate::axes::FileAxes;
use crate::files::{Outputs, Raw};
use crate::format::Format;
use crate::messages::note_about;
use crate::meta::{Colour, Meta, beside};
use crate::raster::{Layer, Raster, mask_of};
use crate::{npy, picture, tiff};

/// How many elements are looked at together, to fill those that are masked.
const FILLED_AT_ONCE: usize = 1 << 20;

pub struct Sink {
    path: PathBuf,
    /// Where each element of the tensor goes.
    info: TensorInfo,
    elements: Elements,
    /// Its bytes lie as the elements do.
    mask: Option<Raw<SpooledTempFile>>,
    meta: Meta,
}

enum Elements {
    Npy(Raw<File>),
    /// An encoder needs its rows in order, so the planes wait for it. Each has the rows, columns and bands of `page`.
    Waiting {
        planes: Raw<SpooledTempFile>,
        page: TensorInfo,
        file: File,
        picture: Option<ImageFormat>,
    },
}

impl Sink {
    /// For a dense `tensor`, of which a `.npy` file gets these `axes`.
    pub fn new(
        outputs: &mut Outputs,
        (path, format): (&Path, Format),
        tensor: &TensorInfo,
        axes: FileAxes,
        meta: Meta,
    ) -> Result<Self> {
        let (file, dtype, shape) = (outputs.create(path)?, tensor.dtype(), tensor.shape());
        let create = || {
            if let Some(side) = &meta.placed_by {
                return Err(beside::refusal(side, "place on the map"));
            }
            let mask =
                meta.has_mask.then(|| Raw::unnamed(&outputs.folder(), &mask_of(tensor))).transpose()?;
            if format == Format::Npy {
                let elements = Elements::Npy(npy::begin(file, dtype, axes.of(shape))?);
                return Ok(Self {
                    path: path.into(),
                    info: TensorInfo::new(dtype, shape),
                    elements,
                    mask,
                    meta,
                });
            }
            let (info, [items, slices, height, width, bands]) = as_planes(dtype, shape, axes);
            ensure!(info.element_count() > 0, "a picture can't be empty; write a .npy file");
            let picture = if let Format::Picture(format) = format { Some(format) } else { None };
            let mut meta =
                if picture.is_some() { meta.with_picture_bands(bands) } else { meta.with_bands(bands) };
            let [frames, channels, depth] = meta.stack.sizes;
            meta.stack = meta.stack.with_sizes(match items {
                _ if items == frames * channels => [frames, channels, slices],
                _ if slices == 1 && items == frames * channels * depth => [frames, channels, depth],
                // Some of the planes have been left out. Those that were kept apart stay so.
                _ if channels > 1 => [1, items, slices],
                _ if frames == 1 && slices == 1 => [1, 1, items],
                _ => [items, 1, slices],
            });
            let has_labels = matches!(meta.colour, Colour::Palette(_));
            if has_labels && !matches!(dtype, DType::U8 | DType::U16) {
                meta.colour = Colour::Grey;
                meta.dropped.push(format!("its palette, which labels of {dtype} can't have"));
                meta.gdal.forget(&["colorinterp"]);
            }
            let count = items * slices;
            ensure!(
                picture.is_none() || count == 1,
                "it would have {count} pages; write a .tif or a .npy file"
            );
            let planes = Raw::unnamed(&outputs.folder(), &info)?;
            let elements = Elements::Waiting {
                planes,
                page: TensorInfo::new(dtype, [height, width, bands]),
                file,
                picture,
            };
            Ok(Self { path: path.into(), info, elements, mask, meta })
        };
        create().with_context(|| format!("cannot write {}", path.display()))
    }

    /// Fills `region` with dense elements.
    pub fn write(&mut self, layer: Layer, region: &[Range<usize>], bytes: &[u8]) -> Result<()> {
        let view = self.info.crop(region)?;
        let written = match (self.mask.as_mut().filter(|_| layer == Layer::Mask), &mut self.elements) {
            (Some(raw), _) | (None, Elements::Waiting { planes: raw, .. }) => raw.write(&view, bytes),
            (None, Elements::Npy(raw)) => raw.write(&view, bytes),
        };
        written.with_context(|| format!("cannot write {}", self.path.display()))
    }

    /// Completes the file, and notes what the input had that it doesn't.
    pub fn finish(self) -> Result<()> {
        let path = self.path.clone();
        let [dropped, lost] = self.encode().with_context(|| format!("cannot write {}", path.display()))?;
        for (mut names, what) in [(dropped, "some"), (lost, "what a .tif would keep")] {
            names.sort();
            names.dedup();
            if !names.is_empty() {
                note_about(&path, &format!("lacks {what} of the input: {}", names.join("; ")));
            }
        }
        Ok(())
    }

    /// Gives the names of what no format could hold, and of what this one couldn't.
    fn encode(self) -> Result<[Vec<String>; 2]> {
        let Self { path, info, elements, mut mask, mut meta } = self;
        let (dtype, mut dropped) = (info.dtype(), std::mem::take(&mut meta.dropped));
        let gap = meta.nodata.or(dtype.is_float().then_some(f64::NAN.into()));
        let gaps =
            Gaps { count: info.element_count() as usize, element: element(dtype, gap.unwrap_or(0.into())) };
        let lost = match elements {
            Elements::Npy(mut raw) => {
                ensure!(
                    !gaps.fill(&mut raw, mask.as_mut())? || gap.is_some(),
                    "some of the result is masked, and a .npy file has no mask; name a value for the gaps with --nodata, or write a .tif"
                );
                let mut lost = meta.only_for_tiff();
                lost.extend(meta.resolution.map(|_| "its resolution".into()));
                lost.extend(meta.space.own_icc(&meta.colour).map(|_| "its colour profile".into()));
                lost.extend(matches!(meta.colour, Colour::Palette(_)).then(|| "its palette".into()));
                lost
            }
            Elements::Waiting { mut planes, page, file, picture: Some(format) } => {
                let has_gaps = gaps.fill(&mut planes, mask.as_mut())?;
                let info = TensorInfo::new(dtype, [&[1], page.shape()].concat());
                let mask = mask.filter(|_| has_gaps).map(|mut mask| mask.read(&info)).transpose()?;
                let mut page = Raster { values: Array { bytes: planes.read(&info)?, info }, mask };
                if let Some(orientation) = tiff::take_orientation(&mut meta) {
                    page = picture::turn(&page, orientation, &mut meta);
                    dropped.append(&mut meta.dropped);
                }
                picture::encode((&path, file), format, page, &meta)?
            }
            Elements::Waiting { mut planes, page, file, picture: None } => {
                gaps.fill(&mut planes, mask.as_mut())?;
                dropped.extend(tiff::write(file, &page, &meta, &mut |layer, plane, rows| {
                    let raw = mask.as_mut().filter(|_| layer == Layer::Mask).unwrap_or(&mut planes);
                    raw.read(&page.clone().with_offset(plane as u64 * page.element_count()).slice(0, rows)?)
                })?);
                Vec::new()
            }
        };
        Ok([dropped, lost])
    }
}

/// What stands in the place of those of this many results that are masked.
struct Gaps {
    count: usize,
    element: Vec<u8>,
}

impl Gaps {
    /// Tells whether there were any.
    fn fill(
        &self,
        values: &mut Raw<impl Read + Seek + Write>,
        mask: Option<&mut Raw<SpooledTempFile>>,
    ) -> Result<bool> {
        let (Some(mask), mut has_gaps) = (mask, false) else { return Ok(false) };
        for start in (0..self.count).step_by(FILLED_AT_ONCE) {
            let run = TensorInfo::new(DType::U8, [self.count])
                .slice(0, start..self.count.min(start + FILLED_AT_ONCE))?;
            let bits = mask.read(&run)?;
            if bits.contains(&0) {
                let mut bytes = values.read(&run)?;
                let masked = bytes.chunks_mut(self.element.len()).zip(bits).filter(|(_, bit)| *bit == 0);
                masked.for_each(|(value, _)| value.copy_from_slice(&self.element));
                values.write(&run, &bytes)?;
                has_gaps = true;
            }
        }
        Ok(has_gaps)
    }
}

/// A tensor as a view of planes whose channels come last, and its items, slices, rows, columns and channels.
fn as_planes(
    dtype: DType,
    shape: &[usize],
    FileAxes { bands, spatial, .. }: FileAxes,
) -> (TensorInfo, [usize; 5]) {
    let others: Vec<_> = (0..shape.len()).filter(|&axis| Some(axis) != bands).collect();
    let (mut strides, mut count) = (vec![0; shape.len()], 1);
    for &axis in others.iter().chain(&bands).rev() {
        (strides[axis], count) = (count, count * shape[axis].max(1) as u64);
    }
    let (items, spatial) = others.split_at(others.len() - spatial);
    let mut sizes =
        [items.iter().map(|&axis| shape[axis]).product(), 1, 1, 1, bands.map_or(1, |axis| shape[axis])];
    sizes[4 - spatial.len()..].iter_mut().zip(spatial).for_each(|(size, &axis)| *size = shape[axis]);
    (TensorInfo::new(dtype, shape).with_strides(strides), sizes)
}
