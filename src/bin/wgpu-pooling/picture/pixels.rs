//! Images as `[1, height, width, channels]` tensors, with their depth and channels kept.

use anyhow::{Context, Result, bail};
use image::{ColorType, DynamicImage, ImageBuffer};
use wgpu_pooling::{DType, Element, Tensor, TensorInfo, TensorView};

pub fn without_alpha(image: DynamicImage) -> DynamicImage {
    match image.color() {
        ColorType::La8 => image.into_luma8().into(),
        ColorType::La16 => image.into_luma16().into(),
        ColorType::Rgba8 => image.into_rgb8().into(),
        ColorType::Rgba16 => image.into_rgb16().into(),
        ColorType::Rgba32F => image.into_rgb32f().into(),
        _ => image,
    }
}

pub fn as_tensor(image: &DynamicImage) -> Result<TensorView<'_>> {
    let color = image.color();
    let dtype = match color.bytes_per_pixel() / color.channel_count() {
        1 => DType::U8,
        2 => DType::U16,
        _ => DType::F32,
    };
    let shape = [1, image.height() as usize, image.width() as usize, color.channel_count().into()];
    Ok(TensorView::from_bytes(image.as_bytes(), TensorInfo::new(dtype, shape))?)
}

pub fn to_image(tensor: &Tensor) -> Result<DynamicImage> {
    Ok(match (tensor.info().dtype(), tensor.shape()[3]) {
        (DType::U8, 1) => DynamicImage::ImageLuma8(buffer(tensor)?),
        (DType::U8, 2) => DynamicImage::ImageLumaA8(buffer(tensor)?),
        (DType::U8, 3) => DynamicImage::ImageRgb8(buffer(tensor)?),
        (DType::U8, 4) => DynamicImage::ImageRgba8(buffer(tensor)?),
        (DType::U16, 1) => DynamicImage::ImageLuma16(buffer(tensor)?),
        (DType::U16, 2) => DynamicImage::ImageLumaA16(buffer(tensor)?),
        (DType::U16, 3) => DynamicImage::ImageRgb16(buffer(tensor)?),
        (DType::U16, 4) => DynamicImage::ImageRgba16(buffer(tensor)?),
        (DType::F32, 3) => DynamicImage::ImageRgb32F(buffer(tensor)?),
        (DType::F32, 4) => DynamicImage::ImageRgba32F(buffer(tensor)?),
        (dtype, _) => bail!("a picture can't hold {dtype}"),
    })
}

fn buffer<P: image::Pixel<Subpixel: Element>>(tensor: &Tensor) -> Result<ImageBuffer<P, Vec<P::Subpixel>>> {
    let (height, width) = (tensor.shape()[1].try_into()?, tensor.shape()[2].try_into()?);
    ImageBuffer::from_raw(width, height, tensor.as_slice()?.to_vec())
        .context("the result is too large for a picture")
}
