//! Pages as `[1, height, width, bands]` arrays, to and from `image`'s own types.

use anyhow::{Context, Result, bail, ensure};
use bytemuck::Pod;
use image::{DynamicImage, ImageBuffer};
use tiff_core::ExtraSample;
use wgpu_pooling::{DType, TensorInfo};

use crate::array::Array;
use crate::meta::{Colour, Meta};
use crate::raster::Raster;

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
pub fn turn(pages: &Raster, orientation: u16, meta: &mut Meta) -> Raster {
    let [count, height, width, bands] = [0, 1, 2, 3].map(|axis| pages.values.info.shape()[axis]);
    let (transposes, from_right, from_bottom) =
        (orientation >= 5, matches!(orientation, 2 | 3 | 7 | 8), matches!(orientation, 3 | 4 | 6 | 7));
    let (rows, columns) = if transposes { (width, height) } else { (height, width) };
    let turned = |stored: &[u8]| {
        let (pixel, mut bytes) = (stored.len() / (count * height * width), Vec::with_capacity(stored.len()));
        for page in stored.chunks(height * width * pixel) {
            for (row, column) in (0..rows).flat_map(|row| (0..columns).map(move |column| (row, column))) {
                let (y, x) = if transposes { (column, row) } else { (row, column) };
                let (y, x) = (
                    if from_bottom { height - 1 - y } else { y },
                    if from_right { width - 1 - x } else { x },
                );
                bytes.extend(&page[(y * width + x) * pixel..][..pixel]);
            }
        }
        bytes
    };
    meta.resolution.iter_mut().filter(|_| transposes).for_each(|resolution| resolution.pixels.reverse());
    if !std::mem::take(&mut meta.georeferencing).is_empty() {
        meta.dropped.push("its georeferencing, because the picture has been turned".into());
    }
    let info = TensorInfo::new(pages.values.info.dtype(), [count, rows, columns, bands]);
    Raster {
        values: Array { info, bytes: turned(&pages.values.bytes) },
        mask: pages.mask.as_deref().map(turned),
    }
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

/// Grey or RGB, and perhaps an alpha that the colours aren't multiplied by. What is masked is clear, and the highest
/// sample is white. Other bands are left out.
pub fn to_image(mut page: Raster, meta: &Meta) -> Result<DynamicImage> {
    let (info, mut meta) = (page.values.info.clone(), meta.clone());
    let (dtype, size) = (info.dtype(), [info.shape()[2].try_into()?, info.shape()[1].try_into()?]);
    if let Some(palette) = meta.take_palette() {
        page.values =
            Array { info: palette.expanded(&info), bytes: palette.expand(&page.values.bytes, &info) };
    }
    let bands = meta.colour.bands() + usize::from(meta.alpha().is_some() || page.mask.is_some());
    let bytes = || shown::<u8>(&page, &meta, [meta.white(dtype), 255.0], |value| value.round() as u8);
    let words = || shown::<u16>(&page, &meta, [meta.white(dtype), 65535.0], |value| value.round() as u16);
    let floats = || shown::<f32>(&page, &meta, [1.0; 2], |value| value);
    let colour = if meta.colour == Colour::WhiteIsZero { &Colour::Grey } else { &meta.colour };
    Ok(match (colour, dtype, bands) {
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

/// The highest sample is the first of `white` as it is stored, and the second as it is shown.
fn shown<T: Pod + Into<f32>>(page: &Raster, meta: &Meta, white: [f32; 2], narrow: fn(f32) -> T) -> Vec<T> {
    let (samples, bands, colours): (Vec<T>, _, _) =
        (bytemuck::pod_collect_to_vec(&page.values.bytes), page.values.info.shape()[3], meta.colour.bands());
    let is_plain = page.mask.is_none() && white[0] == white[1] && meta.colour != Colour::WhiteIsZero;
    if is_plain && (bands == colours || (bands == colours + 1 && meta.alpha() == Some((colours, false)))) {
        return samples;
    }
    let (mut shown, pixels) = (Vec::new(), samples.len() / bands);
    for (number, pixel) in samples.chunks(bands).enumerate() {
        let alpha = meta.alpha().map(|(band, _)| pixel[band].into());
        let highest =
            alpha.filter(|&alpha| alpha > 0.0 && meta.alpha().is_some_and(|it| it.1)).unwrap_or(white[0]);
        let level = |value: f32| if meta.colour == Colour::WhiteIsZero { highest - value } else { value };
        shown.extend(pixel[..colours].iter().map(|&value| narrow(level(value.into()) * white[1] / highest)));
        let is_there = page.mask.as_ref().map(|mask| f32::from(mask[number * (mask.len() / pixels)]));
        let opacity = alpha.map(|alpha| alpha / white[0] * is_there.unwrap_or(1.0)).or(is_there);
        shown.extend(opacity.map(|opacity| narrow(opacity * white[1])));
    }
    shown
}

fn buffer<P: image::Pixel>(
    [width, height]: [u32; 2],
    samples: Vec<P::Subpixel>,
) -> Result<ImageBuffer<P, Vec<P::Subpixel>>> {
    ImageBuffer::from_raw(width, height, samples).context("the result is too large for a picture")
}
