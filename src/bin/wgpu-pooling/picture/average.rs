//! Averages of colours: weighted by alpha, and perhaps of light.

use anyhow::{Result, ensure};
use image::DynamicImage;
use wgpu_pooling::{Border, DType, Element, Pool, Pooler, TensorView};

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
        let constant = match self.op.get_border() {
            Some(Border::Constant(value)) => Some(vec![narrow(value.to_f64() as f32); channels]),
            _ => None,
        };
        let is_opaque = elements.chunks(channels).chain(constant.as_deref()).all(opaque);
        if !linear && is_opaque {
            return to_image(&self.pooler.run_blocking(self.op, as_tensor(self.image)?)?.values);
        }
        let nodata = self.op.get_nodata().map(|value| value.to_f64() as f32);
        ensure!(
            is_opaque || nodata.is_none(),
            "--nodata can't be averaged with transparency, which marks gaps already"
        );

        let weigh = |elements: &[T]| {
            let mut weighted: Vec<f32> = elements.iter().map(|&element| element.into()).collect();
            for pixel in weighted.chunks_mut(channels) {
                let opacity = opacity(pixel);
                for value in &mut pixel[..colours] {
                    *value = match Some(*value) == nodata {
                        true => f32::NAN,
                        false => opacity * if linear { to_light(*value / white) } else { *value },
                    };
                }
            }
            weighted
        };
        let (weighted, constant) = (weigh(elements), constant.as_deref().map(weigh));
        let pool = |channel: usize| {
            let op = nodata.iter().fold(self.op.clone(), |op, _| op.nodata(f32::NAN));
            let op = constant.iter().fold(op, |op, pixel| op.border(Border::Constant(pixel[channel].into())));
            anyhow::Ok(self.pooler.run_blocking(&op, TensorView::new(&weighted, self.shape)?)?.values)
        };
        // Once it is weighted, a constant border has one value for the colours and another for alpha.
        let pooled = pool(0)?;
        let alphas = (constant.is_some() && colours < channels).then(|| pool(colours)).transpose()?;
        let alphas = alphas.as_ref().unwrap_or(&pooled).as_slice::<f32>()?;

        let mut result = Vec::new();
        for (pixel, alpha) in pooled.as_slice::<f32>()?.chunks(channels).zip(alphas.chunks(channels)) {
            let colour = pixel[..colours].iter().map(|&value| match (nodata, opacity(alpha)) {
                (Some(nodata), _) if value.is_nan() => nodata,
                (_, opacity) if opacity > 0.0 && linear => white * to_srgb(value / opacity),
                (_, opacity) if opacity > 0.0 => value / opacity,
                _ => 0.0,
            });
            result.extend(colour.chain(alpha.get(colours).copied()).map(narrow));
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
