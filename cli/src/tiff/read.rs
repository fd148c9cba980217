//! Reading, a region of each page at a time.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context, Result, bail, ensure};
use tiff_core::{ColorModel, RasterLayout};
use tiff_reader::source::{FileSource, TiffSource};
use tiff_reader::{Ifd, OpenOptions, ParseBudgets, TiffFile};
use wgpu_pooling::{DType, TensorInfo};

use super::{fax, tags};
use crate::array::Array;
use crate::files::Input;
use crate::messages::note_about;
use crate::meta::{Colour, Meta, Stack};
use crate::picture::{EXPANDED, MOST_BYTES};

const ADVICE: &str =
    "this TIFF can't be decoded; save it again with Deflate or LZW compression, or as a .npy array";
/// Decoded strips and tiles are kept up to this many bytes, or one of them if that is more.
const CACHE_BYTES: usize = 16 << 20;
/// The bits of a directory's subfile type that make it a reduced copy or a mask of a page.
const REDUCED: u64 = 1;
const MASK: u64 = 4;

/// What the samples of a file are wanted as.
#[derive(Clone, Copy, PartialEq)]
pub enum Samples {
    /// Grey or RGB, in which larger is brighter.
    Colours,
    /// The same, except that a palette's labels stay labels.
    Labels,
    /// The numbers that are stored.
    Stored,
}

/// ImageJ and tifffile may give a large stack one directory, and its other pages follow the first. So each of those is the
/// first page of a file whose samples are further on.
struct Shifted(FileSource, AtomicU64);

impl TiffSource for Shifted {
    fn len(&self) -> u64 {
        self.0.len()
    }

    fn read_exact_at(&self, offset: u64, length: usize) -> tiff_reader::error::Result<Vec<u8>> {
        self.0.read_exact_at(offset.saturating_add(self.1.load(Ordering::Relaxed)), length)
    }
}

pub struct Reader {
    input: Input,
    file: TiffFile,
    /// How many bytes further on `file` finds its samples.
    shift: u64,
    /// The directories that are pages.
    pages: Vec<usize>,
    stack: Stack,
    /// Whether the library turns the samples into grey or RGB.
    decodes: bool,
    samples: Samples,
    /// The rows, columns and bands of each page.
    pub page: TensorInfo,
}

impl Reader {
    pub fn open(path: &Path, input: Input, samples: Samples) -> Result<(Self, Meta)> {
        let file = open(&input.path, 0)?;
        let is_page = |ifd: &Ifd| tags::number(ifd, tags::SUBFILE_TYPE).unwrap_or(0) & (REDUCED | MASK) == 0;
        let mut pages: Vec<_> = (0..file.ifd_count()).filter(|&index| is_page(&file.ifds()[index])).collect();
        // A reduced copy that has been saved by itself is all that there is.
        if pages.is_empty() && file.ifd_count() == 1 {
            pages.push(0);
        }
        let first = &file.ifds()[*pages.first().context("it has no full-size picture")?];
        let (stored, model) = (first.raster_layout().context(ADVICE)?, first.color_model().context(ADVICE)?);
        for (number, ifd) in (1..).zip(pages.iter().map(|&index| &file.ifds()[index])) {
            let is_alike = page_info(&ifd.raster_layout().context(ADVICE)?)? == page_info(&stored)?
                && ifd.bits_per_sample().ok() == first.bits_per_sample().ok()
                && ifd.color_model().ok().as_ref() == Some(&model);
            ensure!(
                is_alike,
                "its page {number} differs from the first in size, type or colours; save each by itself"
            );
        }

        ensure!(!matches!(model, ColorModel::CieLab { .. }), "its colours are CIELab; save it as RGB");
        // Writers disagree about how these are packed.
        let is_mixed =
            stored.bits_per_sample < 8 && stored.samples_per_pixel > 1 && stored.planar_configuration == 1;
        ensure!(!is_mixed, "its bands have {} bits each; save them with 8", stored.bits_per_sample);
        let (colour, decodes) = colour(&model, &stored, samples);
        let page = page_info(&if decodes { first.decoded_raster_layout().context(ADVICE)? } else { stored })?;
        let description = tags::text(first, tags::DESCRIPTION).unwrap_or_default();
        let shaped = || Stack::from_shape(description, page_info(&stored).ok()?.element_count());
        let described = Stack::read(description, stored.samples_per_pixel)?.or_else(shaped);
        let mut meta =
            tags::read(first, page.dtype(), described.is_some() || description.starts_with("{\"shape\""));
        // Pages may have been added since the first was described.
        let stack = described
            .filter(|stack| stack.planes() >= pages.len() || stack.sizes[..2] != [1, 1] || stack.is_ome());
        let stack = stack.unwrap_or_else(|| Stack::plain(pages.len()));
        let follow_on = !stack.is_ome() && pages.len() == 1 && !meta.is_compressed;
        let (planes, count) = (stack.planes(), pages.len());
        ensure!(
            planes == count
                || (follow_on && (planes as u64).saturating_mul(page.element_count()) <= file.source().len()),
            "its description has {planes} planes, and {count} are there; it is cut short, or one of several files"
        );

        if stack.is_ome() {
            meta.dropped.push("all of its OME metadata but the sizes".into());
        }
        if description.starts_with("ImageJ=") && description.contains("origin=") {
            meta.dropped.push("its ImageJ origin".into());
        }
        if file.ifds().iter().any(|ifd| tags::number(ifd, tags::SUBFILE_TYPE).unwrap_or(0) & MASK != 0) {
            note_about(path, "has a mask, which is neither used nor kept; mark the gaps with a nodata value");
        }
        // Writers put a resolution of one pixel to no unit where they have none.
        meta.resolution
            .take_if(|it| it.per_centimetre().is_none() && it.pixels == [1.0; 2] && !stack.has_voxel_size());
        match model {
            _ if !decodes => {}
            ColorModel::Palette { .. } => note_about(path, EXPANDED),
            ColorModel::Cmyk { .. } => {
                note_about(path, "has its colours turned into RGB");
                meta.tags.retain(|tag| tag.code != tags::COLOUR_PROFILE);
            }
            _ => {}
        }
        if decodes && !matches!(model, ColorModel::YCbCr { .. }) && meta.nodata.take().is_some() {
            note_about(
                path,
                "has a nodata that its colours don't, so it isn't used; `run` pools the stored values",
            );
        }
        let colour = if first.compression() == fax::GROUP_4 { Colour::Grey } else { colour };
        if !stored.bits_per_sample.is_multiple_of(8) {
            let bits = [stored.bits_per_sample as usize, 8 * page.dtype().size()];
            note_about(path, &format!("has {}-bit samples, which become {}-bit ones", bits[0], bits[1]));
        }
        let mut extra = first.extra_samples().context(ADVICE)?;
        extra.resize(page.shape()[2].saturating_sub(colour.bands()), tiff_core::ExtraSample::Unspecified);
        let meta = Meta { colour, extra, stack: stack.clone(), ..meta };
        Ok((Self { input, file, shift: 0, pages, stack, decodes, samples, page }, meta))
    }

    /// Reads a view of the dense array of all the planes. Its last axes are a page's.
    pub fn read(&mut self, view: &TensorInfo) -> Result<Array> {
        let (outer, plane) = (view.shape().len() - 3, self.page.element_count());
        let strides: Vec<_> = view.strides()[..outer].iter().map(|stride| stride / plane).collect();
        let planes = TensorInfo::new(DType::U8, &view.shape()[..outer])
            .with_strides(strides)
            .with_offset(view.offset() / plane);
        let [rows, columns, bands] = [0, 1, 2].map(|axis| {
            let start = (view.offset() / self.page.strides()[axis]) as usize % self.page.shape()[axis];
            start..start + view.shape()[outer + axis]
        });
        let mut bytes = Vec::new();
        for plane in planes.runs().flatten() {
            let window = self.window(self.stack.page(plane as usize), &rows, &columns).context(ADVICE)?;
            if bytes.is_empty() {
                bytes = window;
                bytes.try_reserve_exact(bytes.len() * (planes.element_count() as usize - 1))?;
            } else {
                bytes.extend(window);
            }
        }
        let shape = [&view.shape()[..outer + 2], &self.page.shape()[2..]].concat();
        let info = TensorInfo::new(view.dtype(), shape).slice(outer + 2, bands)?;
        Ok(Array { info: view.dense(view.shape()).with_strides(info.strides()), bytes })
    }

    fn window(&mut self, page: usize, rows: &Range<usize>, columns: &Range<usize>) -> Result<Vec<u8>> {
        let (index, shift) = match self.pages[..] {
            [only] => (only, page as u64 * self.page.element_count() * self.page.dtype().size() as u64),
            _ => (self.pages[page], 0),
        };
        if shift != self.shift {
            (self.file, self.shift) = (open(&self.input.path, shift)?, shift);
        }
        let ifd = self.file.ifd(index)?;
        if ifd.compression() == fax::GROUP_4 {
            let (pixels, width) = (fax::read(&self.input.path, ifd)?, self.page.shape()[1]);
            let white = if self.samples == Samples::Stored { 1 } else { u8::MAX };
            let window = rows.clone().flat_map(|row| &pixels[row * width..][columns.clone()]);
            return Ok(window.map(|pixel| pixel * white).collect());
        }
        let read =
            if self.decodes { TiffFile::read_decoded_window_bytes } else { TiffFile::read_window_bytes };
        Ok(read(&self.file, index, rows.start, columns.start, rows.len(), columns.len())?)
    }
}

fn open(path: &Path, shift: u64) -> Result<TiffFile> {
    let source = Arc::new(Shifted(FileSource::open(path)?, AtomicU64::new(0)));
    let open = |block_cache_bytes| {
        let parse_budgets = ParseBudgets { max_ifds: 1 << 20, ..ParseBudgets::default() };
        let options = OpenOptions {
            block_cache_bytes,
            parse_budgets,
            decode_output_bytes: MOST_BYTES as usize,
            ..OpenOptions::default()
        };
        TiffFile::from_source_with_options(source.clone(), options).context("it is a damaged TIFF")
    };
    let mut file = open(CACHE_BYTES)?;
    // A whole page may be one strip, which would otherwise be decoded again for each of its regions.
    let strip = file.ifds().first().filter(|ifd| !ifd.is_tiled()).and_then(|ifd| {
        let row = ifd.raster_layout().ok()?.checked_row_bytes().ok()?;
        row.checked_mul(ifd.rows_per_strip().min(ifd.height()) as usize)
    });
    if let Some(bytes) = strip.filter(|&bytes| bytes > CACHE_BYTES) {
        file = open(bytes)?;
    }
    source.1.store(shift, Ordering::Relaxed);
    Ok(file)
}

fn page_info(layout: &RasterLayout) -> Result<TensorInfo> {
    let dtype = match (layout.sample_format, layout.bits_per_sample) {
        (1, 1..=8) => DType::U8,
        (1, 9..=16) => DType::U16,
        (1, 32) => DType::U32,
        (1, 64) => DType::U64,
        (2, 8) => DType::I8,
        (2, 16) => DType::I16,
        (2, 32) => DType::I32,
        (2, 64) => DType::I64,
        (3, 32) => DType::F32,
        (3, 64) => DType::F64,
        (format, bits) => bail!(
            "its samples have {bits} bits and the format {format}; save them as integers of 8, 16, 32 or 64 bits, or as floats of 32 or 64"
        ),
    };
    let info = TensorInfo::new(dtype, [layout.height, layout.width, layout.samples_per_pixel]);
    ensure!(info.element_count() > 0, "it has no pixels");
    Ok(info)
}

/// What the samples are read as, and whether the library has to convert them for that.
fn colour(model: &ColorModel, layout: &RasterLayout, samples: Samples) -> (Colour, bool) {
    let converts = samples != Samples::Stored && layout.sample_format == 1;
    let is_packed = converts && layout.bits_per_sample < 8;
    match model {
        ColorModel::Grayscale { white_is_zero: true, .. } if converts => (Colour::Grey, true),
        ColorModel::Grayscale { white_is_zero: true, .. } => (Colour::WhiteIsZero, false),
        ColorModel::Grayscale { .. } | ColorModel::TransparencyMask | ColorModel::Separated { .. } => {
            (Colour::Grey, is_packed)
        }
        ColorModel::Rgb { .. } => (Colour::Rgb, is_packed),
        ColorModel::Palette { .. } if samples == Samples::Colours => (Colour::Rgb, true),
        ColorModel::Palette { color_map: map, .. } => {
            let entry = |label: usize| [map.red()[label], map.green()[label], map.blue()[label], u16::MAX];
            (Colour::Palette((0..map.len()).map(entry).collect()), false)
        }
        ColorModel::Cmyk { .. } if !converts => (Colour::Cmyk, false),
        ColorModel::Cmyk { .. } | ColorModel::CieLab { .. } | ColorModel::YCbCr { .. } => (Colour::Rgb, true),
    }
}
