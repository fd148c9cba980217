//! An input of any format, as an array that is read a view at a time.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use wgpu_pooling::{Convention, Layout, TensorInfo, Window};

use crate::array::Array;
use crate::axes::FileAxes;
use crate::files::Input;
use crate::messages::note_about;
use crate::meta::{Meta, Stack, beside, geo};
use crate::npy::{self, Reading};
use crate::panics::decoding;
use crate::picture;
use crate::raster::Raster;
use crate::tiff::{self, Samples};

pub struct Source {
    path: PathBuf,
    elements: Elements,
    pub meta: Meta,
    /// What its format's names usually end in.
    pub extension: &'static str,
}

enum Elements {
    Npy(Box<npy::Reader>),
    Tiff(Box<tiff::Reader>),
    /// Planes, rows, columns and bands.
    Decoded(Raster),
}

impl Source {
    /// Tells the format by the content, whatever the file is called. Without a `reading`, it must be a picture.
    pub fn open(path: &Path, samples: Samples, reading: Option<Reading>) -> Result<Self> {
        let open = || {
            let input = Input::open(path)?;
            let is_picture = input.is_tiff() || picture::format(&input).is_some();
            let (elements, mut meta, extension) = match reading {
                Some(reading) if !is_picture => {
                    let meta = Meta { is_array: true, ..Meta::default() };
                    (Elements::Npy(npy::Reader::of(path, input, reading)?.into()), meta, "npy")
                }
                Some(Reading { bf16: true }) => bail!("--bf16 is for .npy files"),
                _ if input.is_tiff() => {
                    let (reader, meta) = tiff::Reader::open(path, input, samples)?;
                    (Elements::Tiff(reader.into()), meta, "tif")
                }
                _ => {
                    let format =
                        picture::format(&input).context("it is not a PNG, JPEG, TIFF, WebP, BMP or GIF")?;
                    let (array, meta) = picture::decode(path, &input, format)?;
                    (
                        Elements::Decoded(array),
                        Meta { stack: Stack::plain(1), ..meta },
                        format.extensions_str()[0],
                    )
                }
            };
            if !meta.is_array {
                meta.placed_by = beside::check(path, geo::has_place(&meta.georeferencing))?;
            }
            Ok(Self { path: path.into(), elements, meta, extension })
        };
        decoding(open).with_context(|| format!("cannot read {}", path.display()))
    }

    /// Turns a TIFF as its orientation says. Other pictures have been turned already. A palette is expanded before this.
    pub fn upright(mut self) -> Result<Self> {
        let Some(orientation) = tiff::take_orientation(&mut self.meta) else { return Ok(self) };
        let (pages, _) = self.pages().expect("it is a TIFF");
        picture::check_size(&pages).with_context(|| format!("cannot turn {}", self.path.display()))?;
        let array = picture::turn(&self.read(&pages)?, orientation, &mut self.meta);
        Ok(Self { elements: Elements::Decoded(array), ..self })
    }

    /// From now on, the labels of a picture that has a palette are read as their colours.
    pub fn expand_palette(&mut self) {
        let Some(palette) = self.meta.take_palette() else { return };
        note_about(&self.path, picture::EXPANDED);
        match &mut self.elements {
            Elements::Tiff(reader) => reader.expand(palette, &mut self.meta),
            Elements::Decoded(Raster { values, .. }) => {
                *values = Array {
                    info: palette.expanded(&values.info),
                    bytes: palette.expand(&values.bytes, &values.info),
                };
            }
            Elements::Npy(_) => {}
        }
    }

    /// A `.npy` file's array.
    pub fn array(&self) -> Option<&TensorInfo> {
        if let Elements::Npy(reader) = &self.elements { Some(&reader.info) } else { None }
    }

    /// A picture as a batch of pages whose channels come last, and the axes that its file has.
    pub fn pages(&self) -> Option<(TensorInfo, FileAxes)> {
        self.with_planes(&[self.meta.stack.planes()])
    }

    /// The same with slices as a spatial axis, if there are several.
    pub fn volume(&self) -> Option<(TensorInfo, FileAxes)> {
        match self.meta.stack.sizes {
            [_, _, ..2] => self.pages(),
            [frames, channels, slices] => self.with_planes(&[frames * channels, slices]),
        }
    }

    /// Whichever of those two the library would pool with this window, given the names of a stack's axes.
    pub fn picture_for(&self, window: &Window) -> Option<(TensorInfo, FileAxes)> {
        let volume = self.volume()?;
        let named = volume.0.clone().with_convention(Convention::named(["t", "z", "y", "x", "c"]));
        if named.axes_for(window).is_ok_and(|axes| axes.len() < 3) { self.pages() } else { Some(volume) }
    }

    fn with_planes(&self, planes: &[usize]) -> Option<(TensorInfo, FileAxes)> {
        let (dtype, page) = match &self.elements {
            Elements::Npy(_) => return None,
            Elements::Tiff(reader) => (reader.page().dtype(), reader.page().shape()),
            Elements::Decoded(Raster { values, .. }) => (values.info.dtype(), &values.info.shape()[1..]),
        };
        let axes =
            FileAxes::tensor(Layout::ChannelsLast, planes.len() + 3).lacking(planes[0] <= 1, page[2] <= 1);
        Some((TensorInfo::new(dtype, [planes, page].concat()), axes))
    }

    /// Reads a view of one of the tensors above, and keeps its quantisation.
    pub fn read(&mut self, view: &TensorInfo) -> Result<Raster> {
        let array = match &mut self.elements {
            Elements::Npy(reader) => return reader.read(view).map(Raster::from),
            Elements::Tiff(reader) => decoding(|| reader.read(view)),
            Elements::Decoded(raster) => raster.copy(view),
        };
        array.with_context(|| format!("cannot read {}", self.path.display()))
    }

    /// Reads one of [`pages`](Self::pages), for the only time.
    pub fn take_page(&mut self, pages: &TensorInfo, page: usize) -> Result<Raster> {
        match &mut self.elements {
            Elements::Decoded(Raster { values, mask }) if pages.shape()[0] == 1 => {
                let values = Array { info: pages.clone(), bytes: std::mem::take(&mut values.bytes) };
                Ok(Raster { values, mask: mask.take() })
            }
            _ => self.read(&pages.slice(0, page..page + 1)?),
        }
    }
}
