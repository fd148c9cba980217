//! Writes the pictures that are encoded whole: all but TIFF.

use std::fs::File;
use std::io::{Cursor, Write};
use std::path::Path;

use anyhow::Result;
use image::codecs::jpeg::{JpegEncoder, PixelDensity, PixelDensityUnit};
use image::{ColorType, DynamicImage, ImageDecoder, ImageFormat, ImageReader};
use wgpu_pooling::DType;

use super::pixels;
use crate::array::Array;
use crate::messages::note_about;
use crate::meta::{Colour, Meta, Resolution};

/// Writes one page, and gives the names of what the format couldn't hold.
pub fn encode(
    (path, mut file): (&Path, File),
    format: ImageFormat,
    page: Array,
    meta: &Meta,
) -> Result<Vec<String>> {
    let (mut lost, mut bytes) = (meta.only_for_tiff(), Vec::new());
    let resolution = meta.resolution.and_then(Resolution::per_centimetre);
    let holds_resolution = resolution.is_some() && matches!(format, ImageFormat::Png | ImageFormat::Jpeg);
    lost.extend((meta.resolution.is_some() && !holds_resolution).then(|| "its resolution".into()));
    lost.extend(
        (meta.extra.len() > usize::from(meta.alpha().is_some()))
            .then(|| "its bands that are neither colour nor alpha".into()),
    );
    let size = [page.info.shape()[2].try_into()?, page.info.shape()[1].try_into()?];

    if let Colour::Palette(palette) = &meta.colour {
        if format == ImageFormat::Png && page.info.dtype() == DType::U8 && meta.extra.is_empty() {
            let mut encoder = png_encoder(&mut bytes, size, resolution);
            let high_bytes = |bands: std::ops::Range<usize>| {
                palette
                    .iter()
                    .flat_map(|entry| &entry[bands.clone()])
                    .map(|level| (level >> 8) as u8)
                    .collect::<Vec<_>>()
            };
            encoder.set_color(png::ColorType::Indexed);
            encoder.set_palette(high_bytes(0..3));
            if palette.iter().any(|entry| entry[3] < u16::MAX) {
                encoder.set_trns(high_bytes(3..4));
            }
            encoder.write_header()?.write_image_data(&page.bytes)?;
            file.write_all(&bytes)?;
            return Ok(lost);
        }
        lost.push("its palette, which is expanded to colours".into());
    }

    let image = pixels::to_image(page, meta)?;
    match format {
        ImageFormat::Png if depth(image.color()) <= 2 => {
            write_png(png_encoder(&mut bytes, size, resolution), &image)?
        }
        ImageFormat::Jpeg => {
            let mut encoder = JpegEncoder::new(&mut bytes);
            if let Some([x, y]) =
                resolution.map(|pixels| pixels.map(|pixels| (pixels * 2.54).round().max(1.0) as u16))
            {
                encoder.set_pixel_density(PixelDensity { density: (x, y), unit: PixelDensityUnit::Inches });
            }
            image.write_with_encoder(encoder)?;
        }
        // The other encoders convert for themselves.
        ImageFormat::Gif => image.to_rgba8().write_to(&mut Cursor::new(&mut bytes), format)?,
        _ => image.write_to(Cursor::new(&mut bytes), format)?,
    }
    let (had, has) =
        (image.color(), ImageReader::with_format(Cursor::new(&bytes), format).into_decoder()?.color_type());
    if depth(has) < depth(had) || (had.has_alpha() && !has.has_alpha()) {
        let keepers = if depth(had) > 2 { ".tif" } else { ".png or .tif" };
        note_about(path, &format!("holds {has:?} pixels, not {had:?}; a {keepers} would keep them"));
    }
    file.write_all(&bytes)?;
    Ok(lost)
}

/// The bytes of a sample.
fn depth(color: ColorType) -> u8 {
    color.bytes_per_pixel() / color.channel_count()
}

/// `image`'s own encoder takes neither a palette nor a resolution.
fn png_encoder(
    into: &mut Vec<u8>,
    [width, height]: [u32; 2],
    resolution: Option<[f64; 2]>,
) -> png::Encoder<'static, &mut Vec<u8>> {
    let mut encoder = png::Encoder::new(into, width, height);
    let per_metre = resolution.map(|pixels| pixels.map(|pixels| (100.0 * pixels).round() as u32));
    encoder.set_pixel_dims(per_metre.map(|[xppu, yppu]| png::PixelDimensions {
        xppu,
        yppu,
        unit: png::Unit::Meter,
    }));
    encoder.set_compression(png::Compression::Fast);
    encoder
}

fn write_png(mut encoder: png::Encoder<'static, &mut Vec<u8>>, image: &DynamicImage) -> Result<()> {
    use png::ColorType::{Grayscale, GrayscaleAlpha, Rgb, Rgba};

    encoder.set_color([Grayscale, GrayscaleAlpha, Rgb, Rgba][usize::from(image.color().channel_count()) - 1]);
    if depth(image.color()) == 1 {
        return Ok(encoder.write_header()?.write_image_data(image.as_bytes())?);
    }
    encoder.set_depth(png::BitDepth::Sixteen);
    let big_endian =
        image.as_bytes().as_chunks().0.iter().flat_map(|&pair| u16::from_ne_bytes(pair).to_be_bytes());
    Ok(encoder.write_header()?.write_image_data(&big_endian.collect::<Vec<_>>())?)
}
