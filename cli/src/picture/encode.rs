//! Writes the pictures that are encoded whole: all but TIFF.

use std::fs::File;
use std::io::{Cursor, Write};
use std::path::Path;

use anyhow::Result;
use image::codecs::jpeg::{JpegEncoder, PixelDensity, PixelDensityUnit};
use image::codecs::webp::WebPEncoder;
use image::{ColorType, DynamicImage, ImageEncoder, ImageFormat, Rgba};
use wgpu_pooling::DType;

use super::pixels;
use crate::messages::note_about;
use crate::meta::{Colour, Meta, Resolution};
use crate::raster::Raster;

/// The bytes of a PNG's signature and first chunk.
const PNG_HEADER: usize = 33;

/// Writes one page, and gives the names of what the format couldn't hold.
pub fn encode(
    (path, mut file): (&Path, File),
    format: ImageFormat,
    page: Raster,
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
    let info = &page.values.info;
    let size = [info.shape()[2].try_into()?, info.shape()[1].try_into()?];

    if let Colour::Palette(palette) = &meta.colour {
        if format == ImageFormat::Png
            && info.dtype() == DType::U8
            && meta.extra.is_empty()
            && page.mask.is_none()
        {
            let mut header = png::Info::with_size(size[0], size[1]);
            let high_bytes = |bands: std::ops::Range<usize>| {
                palette
                    .0
                    .iter()
                    .flat_map(|entry| &entry[bands.clone()])
                    .map(|level| (level >> 8) as u8)
                    .collect()
            };
            (header.color_type, header.palette) = (png::ColorType::Indexed, Some(high_bytes(0..3)));
            header.trns = palette.has_alpha().then(|| high_bytes(3..4));
            write_png(&mut bytes, header, meta, &page.values.bytes)?;
            file.write_all(&bytes)?;
            return Ok(lost);
        }
        lost.push("its palette, which is expanded to colours".into());
    }

    let (image, space) = (pixels::to_image(page, meta)?, &meta.space);
    let had = image.color();
    match format {
        ImageFormat::Png => write_plain_png(&mut bytes, image, meta)?,
        ImageFormat::Jpeg => {
            let mut encoder = JpegEncoder::new(&mut bytes);
            if let Some([x, y]) =
                resolution.map(|pixels| pixels.map(|pixels| (pixels * 2.54).round().max(1.0) as u16))
            {
                encoder.set_pixel_density(PixelDensity { density: (x, y), unit: PixelDensityUnit::Inches });
            }
            space.as_icc(&meta.colour)?.map(|icc| encoder.set_icc_profile(icc)).transpose()?;
            on_white(path, image).write_with_encoder(encoder)?;
        }
        // It stores grey as RGB, which a grey profile doesn't suit.
        ImageFormat::WebP if had.has_color() => {
            let mut encoder = WebPEncoder::new_lossless(&mut bytes);
            space.as_icc(&meta.colour)?.map(|icc| encoder.set_icc_profile(icc)).transpose()?;
            image.write_with_encoder(encoder)?;
        }
        ImageFormat::Gif => {
            space.to_srgb(image, &meta.colour)?.to_rgba8().write_to(&mut Cursor::new(&mut bytes), format)?
        }
        // The other encoders convert for themselves. A BMP has alpha only beside RGB.
        _ if had.has_alpha() => {
            space.to_srgb(image, &meta.colour)?.to_rgba8().write_to(&mut Cursor::new(&mut bytes), format)?
        }
        _ => space.to_srgb(image, &meta.colour)?.write_to(Cursor::new(&mut bytes), format)?,
    }
    let kept = if format == ImageFormat::Png { 2 } else { 1 };
    if depth(had) > kept {
        let (bits, keepers) =
            ([kept, depth(had)].map(|bytes| 8 * bytes), if depth(had) > 2 { ".tif" } else { ".png or .tif" });
        note_about(
            path,
            &format!("has {}-bit samples, not {}-bit ones; a {keepers} would keep them", bits[0], bits[1]),
        );
    }
    file.write_all(&bytes)?;
    Ok(lost)
}

/// What a picture looks like on a white page.
fn on_white(path: &Path, image: DynamicImage) -> DynamicImage {
    if !image.color().has_alpha() {
        return image;
    }
    let (has_color, mut pixels) = (image.color().has_color(), image.into_rgba8());
    if pixels.pixels().any(|pixel| pixel[3] < u8::MAX) {
        note_about(path, "can't be transparent, so the picture is put on white; a .png would keep it clear");
    }
    for Rgba([colours @ .., alpha]) in pixels.pixels_mut() {
        *colours = colours.map(|level| !((u32::from(!level) * u32::from(*alpha) + 127) / 255) as u8);
    }
    let image = DynamicImage::from(pixels);
    if has_color { image.into_rgb8().into() } else { image.into_luma8().into() }
}

/// The bytes of a sample.
fn depth(color: ColorType) -> u8 {
    color.bytes_per_pixel() / color.channel_count()
}

fn write_plain_png(into: &mut Vec<u8>, image: DynamicImage, meta: &Meta) -> Result<()> {
    use png::ColorType::{Grayscale, GrayscaleAlpha, Rgb, Rgba};

    let image = match image.color() {
        ColorType::Rgb32F => image.into_rgb16().into(),
        ColorType::Rgba32F => image.into_rgba16().into(),
        _ => image,
    };
    let mut header = png::Info::with_size(image.width(), image.height());
    header.color_type =
        [Grayscale, GrayscaleAlpha, Rgb, Rgba][usize::from(image.color().channel_count()) - 1];
    if depth(image.color()) == 1 {
        return write_png(into, header, meta, image.as_bytes());
    }
    header.bit_depth = png::BitDepth::Sixteen;
    let big_endian =
        image.as_bytes().as_chunks().0.iter().flat_map(|&pair| u16::from_ne_bytes(pair).to_be_bytes());
    write_png(into, header, meta, &big_endian.collect::<Vec<_>>())
}

/// `image`'s own encoder takes neither a palette, nor a resolution, nor a gamma.
fn write_png<'a>(
    into: &mut Vec<u8>,
    mut header: png::Info<'a>,
    meta: &'a Meta,
    samples: &[u8],
) -> Result<()> {
    let (space, resolution) = (&meta.space, meta.resolution.and_then(Resolution::per_centimetre));
    let per_metre = resolution.map(|pixels| pixels.map(|pixels| (100.0 * pixels).round() as u32));
    header.pixel_dims =
        per_metre.map(|[xppu, yppu]| png::PixelDimensions { xppu, yppu, unit: png::Unit::Meter });
    header.icc_profile = space.own_icc(&meta.colour).map(Into::into);
    header.srgb = space.intent.filter(|_| header.icc_profile.is_none());
    (header.source_gamma, header.source_chromaticities) = (space.gamma, space.points);
    let mut encoder = png::Encoder::with_info(&mut *into, header)?;
    encoder.set_compression(png::Compression::Fast);
    encoder.write_header()?.write_image_data(samples)?;
    // The encoder doesn't write the code points, and takes no chunk before a palette, where they must be.
    let chunk = space.code_points.map(|codes| {
        let named = [png::chunk::cICP.0, codes].concat();
        [&4_u32.to_be_bytes()[..], &named, &crc32fast::hash(&named).to_be_bytes()].concat()
    });
    into.splice(PNG_HEADER..PNG_HEADER, chunk.into_iter().flatten());
    Ok(())
}
