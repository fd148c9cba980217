//! Averages of colours: weighted by alpha, and perhaps of light.

use anyhow::Result;
use image::DynamicImage;
use wgpu_pooling::{DType, Element, Pool, Pooler, TensorView};

use super::pixels::{as_tensor, to_image};

pub fn pool(pooler: &Pooler, op: &Pool, image: &DynamicImage, linear: bool) -> Result<DynamicImage> {
    let input = as_tensor(image)?;
    let pixels = Pixels { pooler, op, image, shape: input.info().shape() };
    match input.info().dtype() {
        DType::U8 => pixels.average(255.0, linear, |value| value.round() as u8),
        DType::U16 => pixels.average(65535.0, linear, |value| value.round() as u16),
        // Floats stand for light already.
        _ => pixels.average(1.0, false, |value| value),
    }
}

struct Pixels<'a> {
    pooler: &'a Pooler,
    op: &'a Pool,
    image: &'a DynamicImage,
    shape: &'a [usize],
}

impl Pixels<'_> {
    fn average<T: Element + Into<f32>>(
        &self,
        white: f32,
        linear: bool,
        narrow: fn(f32) -> T,
    ) -> Result<DynamicImage> {
        let (channels, elements) = (self.shape[3], bytemuck::cast_slice::<u8, T>(self.image.as_bytes()));
        let colours = channels - usize::from(self.image.color().has_alpha());
        let opacity = |pixel: &[f32]| pixel.get(colours).map_or(1.0, |alpha| alpha / white);
        let opaque = |pixel: &[T]| pixel.get(colours).is_none_or(|&alpha| alpha.into() == white);
        if !linear && elements.chunks(channels).all(opaque) {
            return to_image(&self.pooler.run_blocking(self.op, as_tensor(self.image)?)?.values);
        }

        let mut weighted: Vec<f32> = elements.iter().map(|&element| element.into()).collect();
        for pixel in weighted.chunks_mut(channels) {
            let opacity = opacity(pixel);
            for value in &mut pixel[..colours] {
                *value = opacity * if linear { to_light(*value / white) } else { *value };
            }
        }
        let pooled = self.pooler.run_blocking(self.op, TensorView::new(&weighted, self.shape)?)?.values;
        let mut result = Vec::new();
        for pixel in pooled.as_slice::<f32>()?.chunks(channels) {
            let colour = pixel[..colours]
                .iter()
                .map(|value| if opacity(pixel) > 0.0 { value / opacity(pixel) } else { 0.0 });
            let colour = colour.map(|value| if linear { white * to_srgb(value) } else { value });
            result.extend(colour.chain(pixel.get(colours).copied()).map(narrow));
        }
        to_image(&TensorView::new(&result, pooled.shape())?.to_tensor()?)
    }
}

fn to_light(srgb: f32) -> f32 {
    if srgb <= 0.04045 { srgb / 12.92 } else { ((srgb + 0.055) / 1.055).powf(2.4) }
}

fn to_srgb(light: f32) -> f32 {
    if light <= 0.003_130_8 { light * 12.92 } else { 1.055 * light.powf(2.4_f32.recip()) - 0.055 }
}
