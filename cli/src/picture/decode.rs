//! Reads the pictures that are decoded whole: all but TIFF.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use image::codecs::{bmp::BmpDecoder, webp::WebPDecoder};
use image::metadata::Orientation;
use image::{
    DynamicImage, ExtendedColorType, GrayImage, ImageDecoder, ImageFormat, ImageReader, Limits, RgbImage,
};
use wgpu_pooling::{DType, TensorInfo};
use zune_jpeg::zune_core::{bytestream::ZCursor, colorspace::ColorSpace, options::DecoderOptions};

use super::pixels::{self, MOST_BYTES, check_size, turn, unpack};
use crate::array::Array;
use crate::files::Input;
use crate::format::PICTURES;
use crate::messages::note_about;
use crate::meta::{Colour, Meta, Resolution, Space};
use crate::raster::Raster;

pub const EXPANDED: &str = "has a palette, which is expanded to colours; `image --labels` and a mode pool the labels of a PNG or a TIFF";
/// A GIF's compression puts fewer pixels than this in a byte. Its canvas may be larger than its picture, but not vastly.
const GIF_PIXELS_IN_A_BYTE: u64 = 1 << 14;

pub fn format(input: &Input) -> Option<ImageFormat> {
    image::guess_format(&input.start).ok().filter(|format| PICTURES.contains(format))
}

/// Gives one page, turned as its EXIF data says. The labels of a PNG that has a palette are kept.
pub fn decode(path: &Path, input: &Input, format: ImageFormat) -> Result<(Raster, Meta)> {
    let file = || File::open(&input.path).map(BufReader::new);
    let (mut reader, mut limits) = (ImageReader::with_format(file()?, format), Limits::default());
    limits.max_alloc = Some(2 * MOST_BYTES);
    reader.limits(limits);
    let mut decoder = reader.into_decoder()?;
    let (width, height) = decoder.dimensions();
    check_size(&TensorInfo::new(
        DType::U8,
        [1, height as usize, width as usize, decoder.color_type().bytes_per_pixel().into()],
    ))?;

    let mut meta = Meta { is_compressed: format != ImageFormat::Bmp, ..Meta::default() };
    let exif = decoder.exif_metadata()?;
    meta.space.icc = decoder.icc_profile()?;
    meta.dropped.extend(exif.as_ref().map(|_| "its EXIF data".into()));
    // Some writers begin the data with the mark that it has in a JPEG.
    let orientation =
        exif.and_then(|exif| Orientation::from_exif_chunk(exif.strip_prefix(b"Exif\0\0").unwrap_or(&exif)));

    let mut labels = None;
    // The decoders would give the first frame, and say nothing of the rest.
    let (is_animated, has_palette) = match format {
        ImageFormat::Png => {
            let png = png::Decoder::new(file()?).read_info()?;
            let info = png.info();
            meta.space = Space::of_png(info);
            let metres = info.pixel_dims.filter(|dims| dims.unit == png::Unit::Meter);
            meta.resolution = metres.map(|dims| Resolution {
                pixels: [dims.xppu, dims.yppu].map(|pixels| f64::from(pixels) / 100.0),
                unit: Resolution::CENTIMETRE,
            });
            let found = (info.animation_control.is_some(), info.color_type == png::ColorType::Indexed);
            labels = found.1.then(|| png_labels(png)).transpose()?;
            found
        }
        ImageFormat::Gif => (gif_is_animated(file()?, u64::from(width) * u64::from(height))?, true),
        ImageFormat::WebP => (WebPDecoder::new(file()?)?.has_animation(), false),
        ImageFormat::Bmp => (false, BmpDecoder::new(file()?)?.get_palette().is_some()),
        _ => {
            meta.resolution = jfif_resolution(&input.start);
            (false, false)
        }
    };
    let name =
        if format == ImageFormat::WebP { "WebP".into() } else { format.extensions_str()[0].to_uppercase() };
    ensure!(!is_animated, "it is an animated {name}; save one picture of it, or save it as a TIFF stack");
    if has_palette && labels.is_none() {
        note_about(path, EXPANDED);
    }
    if decoder.original_color_type() == ExtendedColorType::Cmyk8 {
        note_about(path, "has its colours turned into RGB");
    }

    let (array, kinds) = match labels {
        Some(labels) => labels,
        None if format == ImageFormat::Jpeg => pixels::from_image(whole_jpeg(file()?, &decoder)?),
        None => pixels::from_image(DynamicImage::from_decoder(decoder)?),
    };
    let mut meta = Meta {
        colour: kinds.colour,
        extra: kinds.extra,
        had_palette: has_palette,
        has_predictor: !has_palette,
        ..meta
    };
    let array = array.into();
    match orientation.map(Orientation::to_exif) {
        Some(value @ 2..) => Ok((turn(&array, value.into(), &mut meta), meta)),
        _ => Ok((array, meta)),
    }
}

/// Left to itself, the decoder paints grey over whatever a file lacks.
fn whole_jpeg(mut file: BufReader<File>, header: &impl ImageDecoder) -> Result<DynamicImage> {
    let (mut bytes, (width, height), is_grey) =
        (Vec::new(), header.dimensions(), !header.color_type().has_color());
    file.read_to_end(&mut bytes)?;
    let options =
        DecoderOptions::default().set_strict_mode(false).set_max_width(usize::MAX).set_max_height(usize::MAX);
    let options = options.jpeg_set_out_colorspace(if is_grey { ColorSpace::Luma } else { ColorSpace::RGB });
    let mut decoder = zune_jpeg::JpegDecoder::new_with_options(ZCursor::new(bytes), options);
    decoder.set_incremental_mode(true);
    let samples = decoder.decode().map_err(|error| match error.is_recoverable_eof() {
        true => anyhow!("it is cut short; copy it again"),
        false => anyhow!(error),
    })?;
    let image = match is_grey {
        true => GrayImage::from_raw(width, height, samples).map(DynamicImage::from),
        false => RgbImage::from_raw(width, height, samples).map(DynamicImage::from),
    };
    image.context("it has fewer pixels than its header says")
}

fn png_labels(mut png: png::Reader<BufReader<File>>) -> Result<(Array, Meta)> {
    let mut packed = vec![0; png.output_buffer_size().context("it is too large")?];
    let frame = png.next_frame(&mut packed)?;
    let (colours, alphas) =
        (png.info().palette.as_deref().unwrap_or_default(), png.info().trns.as_deref().unwrap_or_default());
    let entry = |(label, &[red, green, blue]): (usize, &[u8; 3])| {
        [red, green, blue, alphas.get(label).copied().unwrap_or(u8::MAX)].map(|level| u16::from(level) * 257)
    };
    let palette = colours.as_chunks::<3>().0.iter().enumerate().map(entry).collect();
    let info = TensorInfo::new(DType::U8, [1, frame.height as usize, frame.width as usize, 1]);
    let array = Array { info, bytes: unpack(&packed, frame.bit_depth as usize, frame.width as usize) };
    Ok((array, Meta { colour: Colour::Palette(palette), ..Meta::default() }))
}

fn gif_is_animated(file: BufReader<File>, pixels: u64) -> Result<bool> {
    let bytes = file.get_ref().metadata()?.len();
    ensure!(
        pixels <= (bytes * GIF_PIXELS_IN_A_BYTE).max(1 << 24),
        "its canvas of {pixels} pixels is far more than its {bytes} bytes can fill"
    );
    let mut options = gif::DecodeOptions::new();
    options.skip_frame_decoding(true);
    let mut frames = options.read_info(file)?;
    frames.read_next_frame()?;
    Ok(matches!(frames.next_frame_info(), Ok(Some(_))))
}

/// The JPEG decoder doesn't tell the resolution, which has a fixed place in the file's first segment.
fn jfif_resolution(start: &[u8]) -> Option<Resolution> {
    let &[b'J', b'F', b'I', b'F', 0, _, _, unit @ (1 | 2), a, b, c, d] = start.get(6..18)? else {
        return None;
    };
    let pixels = [[a, b], [c, d]].map(|pair| f64::from(u16::from_be_bytes(pair)));
    Some(Resolution { pixels, unit: if unit == 1 { Resolution::INCH } else { Resolution::CENTIMETRE } })
}
