//! Pages as `[1, height, width, bands]` arrays, to and from `image`'s own types.

use anyhow::{Context, Result, bail, ensure};
use bytemuck::Pod;
use image::{DynamicImage, ImageBuffer};
use tiff_core::ExtraSample;
use wgpu_pooling::{DType, TensorInfo};

use crate::array::Array;
use crate::meta::{Colour, Meta};

/// The most bytes of a picture that is decoded whole: 700 million pixels, in 8-bit RGB.
pub const MOST_BYTES: u64 = 2 << 30;

pub fn check_size(pages: &TensorInfo) -> Result<()> {
    let (height, width) = (pages.shape()[1], pages.shape()[2]);
    let bytes = pages.element_count().saturating_mul(pages.dtype().size() as u64);
    ensure!(
        bytes <= MOST_BYTES,
        "its {width} x {height} pixels take {bytes} bytes, over the limit of {MOST_BYTES}; `run` streams a TIFF of any size"
    );
    Ok(())
}

/// Gives a byte to each sample of this many bits. Each row begins on a byte.
pub fn unpack(packed: &[u8], bits: usize, width: usize) -> Vec<u8> {
    let sample = move |row: &[u8], x: usize| row[x * bits / 8] << (x * bits % 8) >> (8 - bits);
    packed
        .chunks((width * bits).div_ceil(8))
        .flat_map(|row| (0..width).map(move |x| sample(row, x)))
        .collect()
}

/// Turns dense pages upright, from one of the orientations that TIFF and EXIF number.
pub fn turn(pages: &Array, orientation: u16, meta: &mut Meta) -> Array {
    let [count, height, width, bands] = [0, 1, 2, 3].map(|axis| pages.info.shape()[axis]);
    let (transposes, from_right, from_bottom) =
        (orientation >= 5, matches!(orientation, 2 | 3 | 7 | 8), matches!(orientation, 3 | 4 | 6 | 7));
    let (rows, columns) = if transposes { (width, height) } else { (height, width) };
    let (pixel, mut bytes) = (bands * pages.info.dtype().size(), Vec::with_capacity(pages.bytes.len()));
    for page in pages.bytes.chunks(height * width * pixel) {
        for (row, column) in (0..rows).flat_map(|row| (0..columns).map(move |column| (row, column))) {
            let (y, x) = if transposes { (column, row) } else { (row, column) };
            let (y, x) =
                (if from_bottom { height - 1 - y } else { y }, if from_right { width - 1 - x } else { x });
            bytes.extend(&page[(y * width + x) * pixel..][..pixel]);
        }
    }
    meta.resolution.iter_mut().filter(|_| transposes).for_each(|resolution| resolution.pixels.reverse());
    if !std::mem::take(&mut meta.georeferencing).is_empty() {
        meta.dropped.push("its georeferencing, because the picture has been turned".into());
    }
    Array { info: TensorInfo::new(pages.info.dtype(), [count, rows, columns, bands]), bytes }
}

pub fn from_image(image: DynamicImage) -> (Array, Meta) {
    let color = image.color();
    let dtype = match color.bytes_per_pixel() / color.channel_count() {
        1 => DType::U8,
        2 => DType::U16,
        _ => DType::F32,
    };
    let info = TensorInfo::new(
        dtype,
        [1, image.height() as usize, image.width() as usize, color.channel_count().into()],
    );
    let colour = if color.has_color() { Colour::Rgb } else { Colour::Grey };
    let extra = color.has_alpha().then_some(ExtraSample::UnassociatedAlpha).into_iter().collect();
    (Array { info, bytes: image.into_bytes() }, Meta { colour, extra, ..Meta::default() })
}

/// Grey or RGB, and perhaps an alpha that the colours aren't multiplied by. Other bands are left out.
pub fn to_image(page: Array, meta: &Meta) -> Result<DynamicImage> {
    let (dtype, size) =
        (page.info.dtype(), [page.info.shape()[2].try_into()?, page.info.shape()[1].try_into()?]);
    let bands = meta.colour.bands() + usize::from(meta.alpha().is_some());
    let bytes = || shown::<u8>(&page, meta, 255.0, |value| value.round() as u8);
    let words = || shown::<u16>(&page, meta, 65535.0, |value| value.round() as u16);
    let floats = || shown::<f32>(&page, meta, 1.0, |value| value);
    Ok(match (&meta.colour, dtype, bands) {
        (Colour::Palette(palette), DType::U8, 1) => {
            expand(bytes().into_iter().map(usize::from), palette, size)?
        }
        (Colour::Palette(palette), DType::U16, 1) => {
            expand(words().into_iter().map(usize::from), palette, size)?
        }
        (Colour::Grey, DType::U8, 1) => DynamicImage::ImageLuma8(buffer(size, bytes())?),
        (Colour::Grey, DType::U8, 2) => DynamicImage::ImageLumaA8(buffer(size, bytes())?),
        (Colour::Rgb, DType::U8, 3) => DynamicImage::ImageRgb8(buffer(size, bytes())?),
        (Colour::Rgb, DType::U8, 4) => DynamicImage::ImageRgba8(buffer(size, bytes())?),
        (Colour::Grey, DType::U16, 1) => DynamicImage::ImageLuma16(buffer(size, words())?),
        (Colour::Grey, DType::U16, 2) => DynamicImage::ImageLumaA16(buffer(size, words())?),
        (Colour::Rgb, DType::U16, 3) => DynamicImage::ImageRgb16(buffer(size, words())?),
        (Colour::Rgb, DType::U16, 4) => DynamicImage::ImageRgba16(buffer(size, words())?),
        (Colour::Rgb, DType::F32, 3) => DynamicImage::ImageRgb32F(buffer(size, floats())?),
        (Colour::Rgb, DType::F32, 4) => DynamicImage::ImageRgba32F(buffer(size, floats())?),
        (_, DType::U8 | DType::U16, _) => bail!("only a .tif or a .npy file can hold these kinds of band"),
        _ => bail!("only a .tif or a .npy file can hold samples of {dtype}"),
    })
}

fn shown<T: Pod + Into<f32>>(page: &Array, meta: &Meta, white: f32, narrow: fn(f32) -> T) -> Vec<T> {
    let (samples, bands, colours): (Vec<T>, _, _) =
        (bytemuck::pod_collect_to_vec(&page.bytes), page.info.shape()[3], meta.colour.bands());
    if bands == colours || (bands == colours + 1 && meta.alpha() == Some((colours, false))) {
        return samples;
    }
    let mut shown = Vec::new();
    for pixel in samples.chunks(bands) {
        match meta.alpha() {
            Some((band, true)) if pixel[band].into() > 0.0 => {
                shown.extend(
                    pixel[..colours].iter().map(|&value| narrow(value.into() * white / pixel[band].into())),
                );
            }
            _ => shown.extend(&pixel[..colours]),
        }
        shown.extend(meta.alpha().map(|(band, _)| pixel[band]));
    }
    shown
}

fn expand(labels: impl Iterator<Item = usize>, palette: &[[u16; 4]], size: [u32; 2]) -> Result<DynamicImage> {
    let levels = labels.flat_map(|label| palette.get(label).copied().unwrap_or([0, 0, 0, u16::MAX]));
    let image = DynamicImage::ImageRgba8(buffer(size, levels.map(|level| (level >> 8) as u8).collect())?);
    Ok(if palette.iter().all(|entry| entry[3] == u16::MAX) { image.into_rgb8().into() } else { image })
}

fn buffer<P: image::Pixel>(
    [width, height]: [u32; 2],
    samples: Vec<P::Subpixel>,
) -> Result<ImageBuffer<P, Vec<P::Subpixel>>> {
    ImageBuffer::from_raw(width, height, samples).context("the result is too large for a picture")
}
