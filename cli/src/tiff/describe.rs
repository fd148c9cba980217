//! Which directories of a file are its pages and their masks, and what their samples are.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use tiff_core::{ColorModel, ExtraSample, RasterLayout};
use tiff_reader::{Ifd, TiffFile};
use wgpu_pooling::{DType, TensorInfo};

use super::{entries, tags};
use crate::messages::note_about;
use crate::meta::{Colour, Meta, Stack};

pub const ADVICE: &str = "this TIFF can't be decoded; save it again with Deflate or LZW compression, as `gdal_translate -co COMPRESS=DEFLATE` and `tiffcp -c zip` do";

/// What the samples of a file are wanted as.
#[derive(Clone, Copy, PartialEq)]
pub enum Samples {
    /// Labels, or grey or RGB in which larger is brighter.
    Shown,
    /// The numbers that are stored.
    Stored,
}

/// The directory of a page, and that of its mask.
#[derive(Clone, Copy)]
pub struct Page {
    pub samples: usize,
    pub mask: Option<usize>,
}

pub struct Contents {
    pub pages: Vec<Page>,
    /// The rows, columns and bands of each page, as they are stored and as they are read.
    pub stored: TensorInfo,
    pub page: TensorInfo,
    /// Whether the library turns the samples into grey or RGB.
    pub decodes: bool,
}

pub fn describe(path: &Path, file: &TiffFile, samples: Samples) -> Result<(Contents, Meta)> {
    let pages = pages(file)?;
    let first = &file.ifds()[pages[0].samples];
    let is_half = tags::number(first, tiff_core::TAG_SAMPLE_FORMAT) == Some(3)
        && first.bits_per_sample().is_ok_and(|bits| bits.contains(&16));
    ensure!(!is_half, "its samples are 16-bit floats; save them as 32-bit ones, or as a .npy array");
    let (layout, model) = (first.raster_layout().context(ADVICE)?, first.color_model().context(ADVICE)?);
    let stored = page_info(&layout)?;
    for (number, ifd) in (1..).zip(pages.iter().map(|page| &file.ifds()[page.samples])) {
        let is_alike = page_info(&ifd.raster_layout().context(ADVICE)?)? == stored
            && ifd.bits_per_sample().ok() == first.bits_per_sample().ok()
            && ifd.color_model().ok().as_ref() == Some(&model);
        ensure!(
            is_alike,
            "its page {number} differs from the first in size, type or colours; save each by itself"
        );
    }
    ensure!(!matches!(model, ColorModel::CieLab { .. }), "its colours are CIELab; save it as RGB");
    // Writers disagree about how these are packed.
    let bits = layout.bits_per_sample;
    let is_mixed = bits < 8 && layout.samples_per_pixel > 1 && layout.planar_configuration == 1;
    ensure!(!is_mixed, "its bands have {bits} bits each; save them with 8");

    let (colour, decodes) = colour(first, &model, &layout, samples);
    let page =
        if decodes { page_info(&first.decoded_raster_layout().context(ADVICE)?)? } else { stored.clone() };
    let mut meta = tags::read(first, stored.dtype())?;
    let stack = stack(file, first, (&stored, pages.len()), &mut meta)?;
    // Writers put a resolution of one pixel to no unit where they have none.
    meta.resolution
        .take_if(|it| it.per_centimetre().is_none() && it.pixels == [1.0; 2] && !stack.has_voxel_size());
    if decodes && matches!(model, ColorModel::Cmyk { .. }) {
        note_about(path, "has its colours turned into RGB");
        meta.gdal.keep_bands(&(0..0));
    }
    if !bits.is_multiple_of(8) {
        note_about(
            path,
            &format!("has {bits}-bit samples, which become {}-bit ones", 8 * page.dtype().size()),
        );
        meta.bits = Some(bits).filter(|_| !decodes && !matches!(colour, Colour::Palette(_)));
    }
    let mut extra = first.extra_samples().context(ADVICE)?;
    extra.resize(page.shape()[2].saturating_sub(colour.bands()), ExtraSample::Unspecified);
    let has_mask = pages.iter().any(|page| page.mask.is_some());
    Ok((Contents { pages, stored, page, decodes }, Meta { colour, extra, stack, has_mask, ..meta }))
}

/// A mask is that of the page before it.
fn pages(file: &TiffFile) -> Result<Vec<Page>> {
    let mut pages: Vec<Page> = Vec::new();
    for (index, ifd) in file.ifds().iter().enumerate() {
        match (
            tags::number(ifd, tags::SUBFILE_TYPE).unwrap_or(0) & (tags::REDUCED | tags::MASK),
            pages.last_mut(),
        ) {
            (tags::MASK, Some(page)) => {
                let (masked, layout) = (&file.ifds()[page.samples], ifd.raster_layout().context(ADVICE)?);
                ensure!(
                    (ifd.width(), ifd.height(), layout.samples_per_pixel, layout.bytes_per_sample)
                        == (masked.width(), masked.height(), 1, 1),
                    "its mask isn't one bit or byte for each pixel; turn it into alpha, with `gdalwarp -dstalpha`"
                );
                page.mask = Some(index);
            }
            // A reduced copy that has been saved by itself is all that there is.
            (kind, _) if kind == 0 || file.ifd_count() == 1 => {
                pages.push(Page { samples: index, mask: None })
            }
            _ => {}
        }
    }
    ensure!(!pages.is_empty(), "it has no full-size picture");
    Ok(pages)
}

/// Reads the descriptions of a file that has this many pages. One may be of its stack, and one its user's own.
fn stack(
    file: &TiffFile,
    first: &Ifd,
    (page, count): (&TensorInfo, usize),
    meta: &mut Meta,
) -> Result<Stack> {
    let mut described = None;
    for text in [tags::DESCRIPTION, entries::SECOND_DESCRIPTION]
        .into_iter()
        .filter_map(|code| tags::text(first, code))
    {
        match Stack::read(&text, page.shape(), (first.tags(), file.byte_order()))? {
            Some(stack) => described = described.or(Some(stack)),
            None if text.starts_with("{\"shape\"") => {}
            None => meta.description = meta.description.take().or(Some(text)),
        }
    }
    // Pages may have been added since the first was described.
    let stack =
        described.filter(|stack| stack.planes() >= count || stack.sizes[..2] != [1, 1] || stack.is_ome());
    let stack = stack.unwrap_or_else(|| Stack::plain(count));
    let (planes, follow_on) = (stack.planes(), !stack.is_ome() && count == 1 && !meta.is_compressed);
    ensure!(
        planes == count
            || (follow_on && (planes as u64).saturating_mul(page.element_count()) <= file.source().len()),
        "its description has {planes} planes, and {count} are there; it is cut short, or one of several files"
    );
    Ok(stack)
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
fn colour(ifd: &Ifd, model: &ColorModel, layout: &RasterLayout, samples: Samples) -> (Colour, bool) {
    let converts = samples == Samples::Shown && layout.sample_format == 1;
    let is_packed = converts && layout.bits_per_sample < 8;
    // A program that adds a palette to a grey file may leave it marked as grey.
    let has_labels = matches!(model, ColorModel::Palette { .. } | ColorModel::Grayscale { .. })
        && layout.sample_format == 1
        && layout.bits_per_sample <= 16;
    if let Some(map) = ifd.color_map().ok().flatten().filter(|_| has_labels) {
        let entry = |label: usize| [map.red()[label], map.green()[label], map.blue()[label], u16::MAX];
        return (Colour::Palette((0..map.len()).map(entry).collect()), false);
    }
    match model {
        ColorModel::Grayscale { white_is_zero: true, .. } if converts => (Colour::Grey, true),
        ColorModel::Grayscale { white_is_zero: true, .. } => (Colour::WhiteIsZero, false),
        ColorModel::Rgb { .. } => (Colour::Rgb, is_packed),
        ColorModel::Cmyk { .. } if !converts => (Colour::Cmyk, false),
        ColorModel::Cmyk { .. } | ColorModel::CieLab { .. } | ColorModel::YCbCr { .. } => (Colour::Rgb, true),
        _ => (Colour::Grey, is_packed),
    }
}
