//! Pools pixels. An average of colours is weighted by alpha, and is perhaps of light.

use anyhow::{Result, bail, ensure};
use wgpu_pooling::{Border, DType, Element, Pool, Pooler, Reduce, TensorView};

use crate::array::Array;
use crate::meta::Meta;

/// The array has any number of spatial axes, and its bands last.
pub fn pool(pooler: &Pooler, op: &Pool, array: &Array, meta: &Meta, linear: bool) -> Result<Array> {
    let pixels = Pixels { pooler, op, array, meta };
    // Colours that are multiplied by their alpha have their weights already.
    let is_plain = !linear && meta.alpha().is_none_or(|(_, is_multiplied)| is_multiplied);
    match array.info.dtype() {
        _ if is_plain || op.get_reduce() != Reduce::Avg => pixels.as_stored(),
        DType::U8 => pixels.average(255.0, linear, |value| value.round() as u8),
        DType::U16 => pixels.average(65535.0, linear, |value| value.round() as u16),
        // Floats stand for light already.
        DType::F32 => pixels.average(1.0, false, |value| value),
        other => bail!(
            "alpha and --linear are for samples of u8, u16 and f32, not {other}; `run` averages the stored values"
        ),
    }
}

struct Pixels<'a> {
    pooler: &'a Pooler,
    op: &'a Pool,
    array: &'a Array,
    meta: &'a Meta,
}

impl Pixels<'_> {
    fn as_stored(&self) -> Result<Array> {
        Ok(self.pooler.run_blocking(self.op, self.array.view()?)?.values.into())
    }

    fn average<T: Element + Into<f32>>(
        &self,
        white: f32,
        linear: bool,
        narrow: fn(f32) -> T,
    ) -> Result<Array> {
        let (shape, colours, alpha) = (self.array.info.shape(), self.meta.colour.bands(), self.meta.alpha());
        let (bands, elements) = (shape[shape.len() - 1], bytemuck::cast_slice::<u8, T>(&self.array.bytes));
        let opacity = |pixel: &[f32]| alpha.map_or(1.0, |(band, _)| pixel[band] / white);
        let multiplier =
            |opacity: f32| if alpha.is_some_and(|(_, is_multiplied)| is_multiplied) { opacity } else { 1.0 };
        let opaque = |pixel: &[T]| alpha.is_none_or(|(band, _)| pixel[band].into() == white);
        let constant = match self.op.get_border() {
            Some(Border::Constant(value)) => Some(vec![narrow(value.to_f64() as f32); bands]),
            _ => None,
        };
        let is_opaque = elements.chunks(bands).chain(constant.as_deref()).all(opaque);
        if !linear && is_opaque {
            return self.as_stored();
        }
        let nodata = self.op.get_nodata().map(|value| value.to_f64() as f32);
        ensure!(
            is_opaque || nodata.is_none(),
            "nodata can't be averaged with transparency, which marks gaps already; `run` averages the stored values"
        );

        let weigh = |elements: &[T]| {
            let mut weighted: Vec<f32> = elements.iter().map(|&element| element.into()).collect();
            for pixel in weighted.chunks_mut(bands) {
                let opacity = opacity(pixel);
                for (band, value) in pixel.iter_mut().enumerate() {
                    let straight = *value / multiplier(opacity).max(f32::MIN_POSITIVE);
                    *value = match band {
                        _ if Some(*value) == nodata && alpha.is_none_or(|(alpha, _)| band != alpha) => {
                            f32::NAN
                        }
                        _ if band >= colours => *value,
                        _ if opacity == 0.0 => 0.0,
                        _ => opacity * if linear { to_light(straight / white) } else { straight },
                    };
                }
            }
            weighted
        };
        let (weighted, constant) = (weigh(elements), constant.as_deref().map(weigh));
        let pool = |band: usize| {
            let op = nodata.iter().fold(self.op.clone(), |op, _| op.nodata(f32::NAN));
            let op = constant.iter().fold(op, |op, pixel| op.border(Border::Constant(pixel[band].into())));
            anyhow::Ok(self.pooler.run_blocking(&op, TensorView::new(&weighted, shape)?)?.values)
        };
        // Once it is weighted, a constant border has one value for the colours and another for the other bands.
        let pooled = pool(0)?;
        let others = (constant.is_some() && colours < bands).then(|| pool(colours)).transpose()?;
        let others = others.as_ref().unwrap_or(&pooled).as_slice::<f32>()?;

        let mut result = Vec::new();
        for (pixel, others) in pooled.as_slice::<f32>()?.chunks(bands).zip(others.chunks(bands)) {
            let colour = pixel[..colours].iter().map(|&value| match opacity(others) {
                opacity if opacity > 0.0 && linear => white * to_srgb(value / opacity) * multiplier(opacity),
                opacity if opacity > 0.0 => value / opacity * multiplier(opacity),
                _ => 0.0,
            });
            let values = colour.chain(others[colours..].iter().copied());
            result.extend(values.map(|value| narrow(nodata.filter(|_| value.is_nan()).unwrap_or(value))));
        }
        Ok(Array::new(&result, pooled.shape()))
    }
}

fn to_light(srgb: f32) -> f32 {
    if srgb <= 0.04045 { srgb / 12.92 } else { ((srgb + 0.055) / 1.055).powf(2.4) }
}

fn to_srgb(light: f32) -> f32 {
    if light <= 0.003_130_8 { light * 12.92 } else { 1.055 * light.powf(2.4_f32.recip()) - 0.055 }
}
