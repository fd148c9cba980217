//! An output of any format, as an array that is written a region at a time.

use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use image::ImageFormat;
use tempfile::SpooledTempFile;
use wgpu_pooling::{DType, TensorInfo};

use crate::array::Array;
use crate::axes::FileAxes;
use crate::files::{Outputs, Raw};
use crate::format::Format;
use crate::messages::note_about;
use crate::meta::{Colour, Meta};
use crate::{npy, picture, tiff};

pub struct Sink {
    path: PathBuf,
    /// Where each element of the tensor goes.
    info: TensorInfo,
    elements: Elements,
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
            if format == Format::Npy {
                let elements = Elements::Npy(npy::begin(file, dtype, axes.of(shape))?);
                return Ok(Self { path: path.into(), info: TensorInfo::new(dtype, shape), elements, meta });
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
            Ok(Self { path: path.into(), info, elements, meta })
        };
        create().with_context(|| format!("cannot write {}", path.display()))
    }

    /// Fills `region` with dense elements.
    pub fn write(&mut self, region: &[Range<usize>], bytes: &[u8]) -> Result<()> {
        let view = self.info.crop(region)?;
        let written = match &mut self.elements {
            Elements::Npy(raw) => raw.write(&view, bytes),
            Elements::Waiting { planes, .. } => planes.write(&view, bytes),
        };
        written.with_context(|| format!("cannot write {}", self.path.display()))
    }

    /// Completes the file, and notes what the input had that it doesn't.
    pub fn finish(self) -> Result<()> {
        let Self { path, elements, meta, .. } = self;
        let lost =
            encode(elements, &path, &meta).with_context(|| format!("cannot write {}", path.display()))?;
        if !meta.dropped.is_empty() {
            note_about(&path, &format!("lacks some of the input: {}", meta.dropped.join("; ")));
        }
        if !lost.is_empty() {
            note_about(&path, &format!("lacks what a .tif would keep of the input: {}", lost.join("; ")));
        }
        Ok(())
    }
}

/// Gives the names of what the format couldn't hold.
fn encode(elements: Elements, path: &Path, meta: &Meta) -> Result<Vec<String>> {
    match elements {
        Elements::Npy(_) => {
            let mut lost = meta.only_for_tiff();
            lost.extend(meta.resolution.map(|_| "its resolution".into()));
            lost.extend(matches!(meta.colour, Colour::Palette(_)).then(|| "its palette".into()));
            Ok(lost)
        }
        Elements::Waiting { mut planes, page, file, picture: Some(format) } => {
            let info = TensorInfo::new(page.dtype(), [&[1], page.shape()].concat());
            picture::encode((path, file), format, Array { bytes: planes.read(&info)?, info }, meta)
        }
        Elements::Waiting { mut planes, page, file, picture: None } => {
            tiff::write(file, &page, meta, &mut |plane, rows| {
                planes.read(&page.clone().with_offset(plane as u64 * page.element_count()).slice(0, rows)?)
            })?;
            Ok(Vec::new())
        }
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
