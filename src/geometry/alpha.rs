//! The weights that a picture's alpha stands for.

use crate::tensor::zeroed;
use crate::{Border, DType, Error, Pool, Reduce, Result, TensorInfo, TensorView};

/// How much more a pixel weighs than a border that is clear, which is as good as leaving the border out.
const OVER_A_CLEAR_BORDER: f64 = (1_u64 << 40) as f64;

/// The band of a picture that is *straight* alpha: one that the colours haven't been multiplied by. The bands are
/// along the last axis.
///
/// An average weights the other bands by it, so that the colour of a clear pixel counts for nothing, and averages
/// the alpha itself plainly. Every other reduction pools the bands independently.
///
/// ```
/// use wgpu_pooling::{Alpha, Pool, Pooler, TensorView};
///
/// let (op, green_and_clear) = (Pool::avg(2).axes([0]), TensorView::new(&[0_u8, 255, 0, 255, 9, 9, 9, 0], [2, 4])?);
/// let mean = Pooler::new_blocking()?.run_blocking(&op, Alpha::new(3).weigh(&op, green_and_clear)?)?;
/// assert_eq!(mean.values.as_slice::<u8>()?, [0, 255, 0, 128]);
/// # Ok::<(), wgpu_pooling::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Alpha {
    band: usize,
}

impl Alpha {
    /// The alpha is this band, counted from 0.
    pub fn new(band: usize) -> Self {
        Self { band }
    }

    /// Describes a picture with the weights that [`weigh`](Self::weigh) will give each of its regions.
    pub fn describe(self, op: &Pool, picture: &TensorInfo) -> Result<TensorInfo> {
        if op.reduce != Reduce::Avg {
            return Ok(picture.clone());
        }
        if picture.shape().last().is_none_or(|&bands| self.band >= bands) {
            return Err(Error::tensor(
                "alpha",
                format!("shape {:?} has no band {}", picture.shape(), self.band),
            ));
        }
        if picture.weights().is_some() {
            return Err(Error::tensor(
                "weights",
                "a picture is weighted by its alpha; clear that where it is masked",
            ));
        }
        let is_bytes = picture.dtype() == DType::U8 && !matches!(op.border, Some(Border::Constant(_)));
        picture
            .clone()
            .with_weights(&TensorInfo::new(if is_bytes { DType::U8 } else { DType::F32 }, picture.shape()))
    }

    /// Gives a picture, or any region of it that has all the bands, the weights that `op` needs.
    pub fn weigh<'a>(self, op: &Pool, picture: TensorView<'a>) -> Result<TensorView<'a>> {
        let info = self.describe(op, picture.info())?;
        let Some(made) = info.weights().filter(|_| op.reduce == Reduce::Avg) else { return Ok(picture) };
        let (dtype, bands) = (made.dtype(), made.shape()[made.shape().len() - 1]);
        // A tap in a constant border weighs 1, and has the constant for its alpha.
        let scale = match op.border {
            Some(Border::Constant(alpha)) => {
                let alpha = info.dtype().value(info.nearest(alpha)).to_f64();
                if alpha > 0.0 { alpha.recip() } else { OVER_A_CLEAR_BORDER }
            }
            _ => 1.0,
        };
        let weight = |bits| match dtype {
            DType::U8 => bits,
            _ => dtype.nearest((info.dtype().value(bits).to_f64() * scale).max(0.0).min(f32::MAX.into())),
        };
        let (mut weights, one) = (zeroed::<u8>(made.buffer_size())?, dtype.nearest(1));
        for (pixel, alpha) in weights.chunks_exact_mut(bands * dtype.size()).zip(self.values(&picture)?) {
            let weight = weight(alpha);
            (0..bands)
                .for_each(|band| dtype.store(pixel, band, if band == self.band { one } else { weight }));
        }
        picture.with_weights(TensorView::unchecked(weights.into(), made.clone()))
    }

    /// The same for a whole picture. If every pixel is as opaque as the next, it needs no weights and gets none.
    pub fn weigh_whole<'a>(self, op: &Pool, picture: TensorView<'a>) -> Result<TensorView<'a>> {
        let is_even = op.reduce != Reduce::Avg || {
            let border = match op.border {
                Some(Border::Constant(alpha)) => Some(picture.info().nearest(alpha)),
                _ => None,
            };
            let mut all = self.values(&picture)?.chain(border);
            all.next().is_none_or(|first| first != 0 && all.all(|alpha| alpha == first))
        };
        if is_even { Ok(picture) } else { self.weigh(op, picture) }
    }

    /// The bits of each pixel's alpha.
    fn values<'a>(self, picture: &'a TensorView<'_>) -> Result<impl Iterator<Item = u64> + 'a> {
        let (info, bytes) = picture.trimmed();
        let alphas = info.slice(info.shape().len().saturating_sub(1), self.band..self.band + 1)?;
        Ok(alphas.runs().flatten().map(move |at| info.dtype().load(bytes, at as usize)))
    }
}
