//! Averages of light, where a picture's samples are on a curve.

use anyhow::{Result, bail};
use wgpu_pooling::{Bands, Border, DType, Element, Pool, Pooler};

use crate::array::Array;
use crate::meta::Meta;
use crate::raster::Raster;

pub struct Light {
    curve: Box<dyn Fn(f32) -> f32>,
    /// The highest sample, and the light that is half-way from each sample to the next.
    white: f32,
    midway: Vec<f32>,
    colours: usize,
    /// Its band, and whether the colours have been multiplied by it.
    alpha: Option<(usize, bool)>,
}

impl Light {
    /// `None` for floats, which stand for light already.
    pub fn of(meta: &Meta, dtype: DType) -> Result<Option<Self>> {
        match dtype {
            DType::U8 | DType::U16 => {}
            _ if dtype.is_float() => return Ok(None),
            _ => bail!("--linear is for samples of u8, u16 and floats, not {dtype}"),
        }
        let (curve, white) = (meta.space.curve(&meta.colour)?, meta.white(dtype));
        let midway = (0..white as u32).map(|sample| curve((sample as f32 + 0.5) / white)).collect();
        Ok(Some(Self { curve, white, midway, colours: meta.colour.bands(), alpha: meta.alpha() }))
    }

    /// The raster is dense.
    pub fn average(&self, pooler: &Pooler, op: &Pool, raster: &Raster) -> Result<Array> {
        match raster.values.info.dtype() {
            DType::U8 => self.average_as(pooler, op, raster, |value| value as u8),
            _ => self.average_as(pooler, op, raster, |value| value as u16),
        }
    }

    fn average_as<T: Element + Into<f32>>(
        &self,
        pooler: &Pooler,
        op: &Pool,
        raster: &Raster,
        narrow: fn(f32) -> T,
    ) -> Result<Array> {
        let (shape, nodata) =
            (raster.values.info.shape(), op.get_nodata().map(|value| value.to_f64() as f32));
        let bands = shape[shape.len() - 1];
        let (mut op, mut scale) = (nodata.iter().fold(op.clone(), |op, _| op.nodata(f32::NAN)), 1.0);
        if let Some(Border::Constant(value)) = op.get_border() {
            // A border is one number, so the other bands are scaled to make theirs the same as the colours'.
            let mut pixel = vec![narrow(value.to_f64().round() as f32).into(); bands];
            let sample = pixel[0];
            self.decode(&mut pixel, nodata, 1.0);
            scale = if pixel[0] > 0.0 { pixel[0] / sample } else { 1.0 };
            op = op.border(Border::Constant(pixel[0].into()));
        }
        let mut light: Vec<f32> =
            bytemuck::cast_slice::<u8, T>(&raster.values.bytes).iter().map(|&it| it.into()).collect();
        light.chunks_mut(bands).for_each(|pixel| self.decode(pixel, nodata, scale));
        let view = raster
            .mask_view()?
            .into_iter()
            .try_fold(wgpu_pooling::TensorView::new(&light, shape)?, |view, mask| view.with_weights(mask))?;
        let meaning =
            self.alpha.iter().fold(Bands::new(self.colours), |bands, (band, _)| bands.with_alpha(*band));
        let pooled = pooler.run_picture_blocking(&op, view, meaning)?.values;
        let (shape, mut light) = (pooled.shape().to_vec(), pooled.into_vec::<f32>()?);
        light.chunks_mut(bands).for_each(|pixel| self.encode(pixel, nodata, scale));
        Ok(Array::new(&light.into_iter().map(narrow).collect::<Vec<_>>(), &shape))
    }

    /// What the colours of a pixel have been multiplied by.
    fn multiplier(&self, pixel: &[f32]) -> f32 {
        self.alpha
            .filter(|(_, is_multiplied)| *is_multiplied)
            .map_or(1.0, |(band, _)| pixel[band] / self.white)
    }

    fn is_alpha(&self, band: usize) -> bool {
        self.alpha.is_some_and(|(alpha, _)| alpha == band)
    }

    /// Gives the colours' light, the other bands times `scale`, and NaN for what is missing.
    fn decode(&self, pixel: &mut [f32], nodata: Option<f32>, scale: f32) {
        let white = (self.white * self.multiplier(pixel)).max(f32::MIN_POSITIVE);
        for (band, value) in pixel.iter_mut().enumerate() {
            *value = match band {
                _ if Some(*value) == nodata && !self.is_alpha(band) => f32::NAN,
                _ if band < self.colours => (self.curve)((*value / white).min(1.0)),
                _ => *value * scale,
            };
        }
    }

    /// The reverse, in whole numbers. A mean never lands on `nodata`.
    fn encode(&self, pixel: &mut [f32], nodata: Option<f32>, scale: f32) {
        pixel[self.colours..].iter_mut().for_each(|value| *value /= scale);
        let multiplier = self.multiplier(pixel);
        for (band, value) in pixel.iter_mut().enumerate() {
            let sample = match band < self.colours {
                true => multiplier * self.midway.partition_point(|midway| midway <= value) as f32,
                false => *value,
            };
            *value = match sample.round() {
                _ if value.is_nan() => nodata.filter(|_| multiplier > 0.0).unwrap_or(0.0),
                sample if Some(sample) != nodata || self.is_alpha(band) => sample,
                sample => sample + if sample < self.white { 1.0 } else { -1.0 },
            };
        }
    }
}
