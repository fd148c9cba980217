//! What a picture's bands mean, and how a reduction has to take them for that.

use crate::tensor::zeroed;
use crate::{
    Border, DType, Divisor, Error, Job, Pool, Reduce, Result, Rounding, Scalar, Tensor, TensorInfo,
    TensorView,
};

/// How much more a pixel weighs than a border that is clear, which is as good as leaving the border out.
const OVER_A_CLEAR_BORDER: f64 = (1_u64 << 40) as f64;

/// The bands of a picture, which lie along its last axis: its colours, and perhaps an alpha.
///
/// An average weights the other bands by the alpha, so that the colour of a clear pixel counts for nothing. A mode
/// counts whole colours, so that it never makes up a new one. Every other reduction pools each band by itself. A
/// measure of [contrast](Reduce::measures_contrast) would leave an even alpha clear, so there
/// [`Pooler::run_picture`](crate::Pooler::run_picture) gives the highest alpha of each window.
///
/// [`Pooler::run_picture`](crate::Pooler::run_picture) does all of that. To stream a picture instead, run its
/// [`job`](Self::job) on regions that you [`prepare`](Self::prepare), and [`restore`](Self::restore) the results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Bands {
    colours: usize,
    alpha: Option<usize>,
}

impl Bands {
    /// The first bands are this many colours: 1 for grey, or 3 for RGB.
    pub fn new(colours: usize) -> Self {
        Self { colours, alpha: None }
    }

    /// This band, counted from 0, is *straight* alpha: one that the colours haven't been multiplied by.
    #[must_use]
    pub fn with_alpha(self, band: usize) -> Self {
        Self { alpha: Some(band), ..self }
    }

    /// The band that is straight alpha, if one is.
    pub fn alpha(self) -> Option<usize> {
        self.alpha
    }

    /// The job that pools the prepared form of `picture`. Its last axis has one element if it counts whole colours.
    pub fn job(self, op: &Pool, picture: &TensorInfo) -> Result<Job> {
        let (plain, shape) = (Job::forward(op, picture)?, picture.shape());
        if self.weighing(op).is_none() && !self.packs(op) {
            return Ok(plain);
        }
        let last = shape.len() - 1;
        if self.alpha.map_or(self.colours, |band| band + 1) > shape[last] || plain.axes().contains(&last) {
            return Err(Error::tensor(
                "shape",
                "a picture's last axis must have its bands, and isn't pooled",
            ));
        }
        if !self.packs(op) {
            let weights = TensorInfo::new(weight_type(op, picture), shape);
            return Job::forward(&filled(op), &picture.clone().with_weights(&weights)?);
        }
        if op.clamp.is_some() || plain.output() != &picture.dense(plain.output().shape()) {
            return Err(Error::descriptor("reduce", "a mode of whole colours can't convert or clamp them"));
        }
        let whole = |value| Scalar::from(repeated(picture, value));
        let border = op
            .border
            .map(|it| if let Border::Constant(value) = it { Border::Constant(whole(value)) } else { it });
        Job::forward(
            &Pool { border, nodata: op.nodata.map(whole), output_type: None, ..op.clone() },
            &packed(picture)?,
        )
    }

    /// Turns any region of a picture that has all the bands into what the job reads. Weights that it has are a mask.
    pub fn prepare<'a>(self, op: &Pool, region: TensorView<'a>) -> Result<TensorView<'a>> {
        match self.weighing(op) {
            Some(alpha) => weigh(alpha, op, region),
            None if self.packs(op) => self.pack(op, region),
            None => Ok(region),
        }
    }

    /// Turns any region of the job's result into pixels with the bands of `picture`.
    pub fn restore(self, op: &Pool, picture: &TensorInfo, pooled: Tensor) -> Result<Tensor> {
        if !self.packs(op) {
            return Ok(pooled);
        }
        let (dtype, bands, mut shape) = (picture.dtype(), band_count(picture), pooled.shape().to_vec());
        shape.last_mut().into_iter().for_each(|last| *last = bands);
        let mut pixels = Tensor::zeroed(&picture.dense(&shape))?;
        for (number, pixel) in pixels.bytes_mut().chunks_exact_mut(bands * dtype.size()).enumerate() {
            let colour = pooled.info().dtype().load(pooled.as_bytes(), number);
            (0..bands)
                .for_each(|band| dtype.store(pixel, band, colour >> (8 * dtype.size() * (bands - 1 - band))));
        }
        Ok(pixels)
    }

    /// The same bands, less an alpha that would weigh every pixel of this whole picture alike.
    pub(crate) fn of_whole(self, op: &Pool, picture: &TensorView<'_>) -> Self {
        let Some(alpha) = self.weighing(op).filter(|&band| band < band_count(picture.info())) else {
            return self;
        };
        let border = constant(op).map(|value| picture.info().nearest(value));
        let mut all = band(picture, alpha).chain(border);
        let is_even = all.next().is_none_or(|first| first != 0 && all.all(|other| other == first));
        Self { alpha: self.alpha.filter(|_| !is_even), ..self }
    }

    /// The band of an alpha that `op` would make clear, and the pooling that it gets instead.
    pub(crate) fn kept_alpha(self, op: &Pool, dtype: DType) -> Option<(usize, Pool)> {
        let band = self.alpha.filter(|_| op.reduce.measures_contrast())?;
        Some((band, Pool { min_count: None, nodata: None, ..op.for_mask() }.output_type(dtype)))
    }

    fn weighing(self, op: &Pool) -> Option<usize> {
        self.alpha.filter(|_| op.reduce == Reduce::Avg)
    }

    fn packs(self, op: &Pool) -> bool {
        op.reduce == Reduce::Mode && (self.colours > 1 || self.alpha.is_some())
    }

    /// Makes each pixel one integer. All clear pixels are one colour, and one is missing if all its colours are.
    fn pack<'a>(self, op: &Pool, region: TensorView<'a>) -> Result<TensorView<'a>> {
        let (info, bytes) = region.trimmed();
        let (dtype, bands, made) = (info.dtype(), band_count(&info), packed(&info)?.without_weights());
        let missing = op.nodata.map(|value| (info.nearest(value), repeated(&info, value)));
        let mut colours = zeroed::<u8>(made.buffer_size())?;
        for (number, first) in info.slice(info.shape().len() - 1, 0..1)?.runs().flatten().enumerate() {
            let sample = |band| {
                dtype.load(bytes, first as usize + band * info.strides()[info.shape().len() - 1] as usize)
            };
            let colour = match missing {
                Some((nodata, whole)) if (0..self.colours).all(|band| sample(band) == nodata) => whole,
                _ if self.alpha.is_some_and(|band| sample(band) == 0) => 0,
                _ => joined(dtype, bands, &sample),
            };
            made.dtype().store(&mut colours, number, colour);
        }
        region.with_elements(colours, packed)
    }
}

/// Gives each colour its pixel's alpha for a weight, and the alpha itself a weight of 1.
fn weigh<'a>(alpha: usize, op: &Pool, region: TensorView<'a>) -> Result<TensorView<'a>> {
    let (info, made) =
        (region.info(), TensorInfo::new(weight_type(op, region.info()), region.info().shape()));
    let (dtype, bands) = (made.dtype(), band_count(info));
    // A tap in a constant border weighs 1, and has the constant for its alpha.
    let scale = constant(op).map_or(1.0, |value| match info.dtype().value(info.nearest(value)).to_f64() {
        value if value > 0.0 => value.recip(),
        _ => OVER_A_CLEAR_BORDER,
    });
    // Leaving out the clear pixels' alpha makes them gaps, which they are. Leaving out any other would be wrong.
    let nodata = op.nodata.map(|value| info.nearest(value)).filter(|&bits| bits != 0);
    if nodata
        .is_some_and(|bits| [true, false].iter().all(|&is| band(&region, alpha).any(|it| (it == bits) == is)))
    {
        return Err(Error::descriptor(
            "nodata",
            "it is also the alpha of some pixels; leave the gaps to the alpha",
        ));
    }
    let (mut weights, one, mask) = (zeroed::<u8>(made.buffer_size())?, dtype.nearest(1), region.weights());
    let mut masks = mask.as_ref().map(|mask| band(mask, alpha));
    for (pixel, bits) in weights.chunks_exact_mut(bands * dtype.size()).zip(band(&region, alpha)) {
        let weight = match dtype {
            DType::U8 => bits,
            _ => dtype.nearest((info.dtype().value(bits).to_f64() * scale).max(0.0).min(f32::MAX.into())),
        };
        if masks.as_mut().is_none_or(|masks| masks.next() != Some(0)) {
            (0..bands).for_each(|band| dtype.store(pixel, band, if band == alpha { one } else { weight }));
        }
    }
    drop(masks);
    region.with_weights(TensorView::unchecked(weights.into(), made))
}

fn weight_type(op: &Pool, picture: &TensorInfo) -> DType {
    if picture.dtype() == DType::U8 && constant(op).is_none() { DType::U8 } else { DType::F32 }
}

/// Weights take no divisor but `valid`. Padding that is counted is the same as a clear border.
fn filled(op: &Pool) -> Pool {
    let counts_padding = match op.divisor {
        Some(Divisor::Full) => op.rounding.is_none_or(|rounding| rounding == Rounding::Floor),
        divisor => divisor == Some(Divisor::Padded),
    };
    let border = op.border.or((counts_padding && op.padding.is_some()).then_some(Border::Constant(0.into())));
    Pool { border, divisor: op.divisor.filter(|_| !counts_padding), ..op.clone() }
}

fn constant(op: &Pool) -> Option<Scalar> {
    if let Some(Border::Constant(value)) = filled(op).border { Some(value) } else { None }
}

fn band_count(picture: &TensorInfo) -> usize {
    picture.shape().last().copied().unwrap_or(0)
}

/// The bits that each pixel has in one band.
fn band<'a>(picture: &'a TensorView<'_>, number: usize) -> impl Iterator<Item = u64> + 'a {
    let (info, bytes) = picture.trimmed();
    let runs = info.slice(info.shape().len() - 1, number..number + 1).map(|band| band.runs());
    runs.into_iter().flatten().flatten().map(move |at| info.dtype().load(bytes, at as usize))
}

/// The dense tensor that has one integer for each pixel of `picture`, and the weights of its first band.
fn packed(picture: &TensorInfo) -> Result<TensorInfo> {
    let bits = 8 * (band_count(picture) * picture.dtype().size()) as u64;
    Error::check_limit("for a mode of whole colours, the number of bits in a pixel", bits, 64)?;
    let first = picture.slice(picture.shape().len() - 1, 0..1)?;
    let whole = TensorInfo::new(if bits > 32 { DType::U64 } else { DType::U32 }, first.shape());
    first
        .weights()
        .into_iter()
        .try_fold(whole.with_convention(picture.convention().clone()), TensorInfo::with_weights)
}

/// The first band is the highest, so a tie goes to the colour that is lowest in that.
fn joined(dtype: DType, bands: usize, sample: &dyn Fn(usize) -> u64) -> u64 {
    (0..bands).fold(0, |colour, band| colour.unbounded_shl(8 * dtype.size() as u32) | sample(band))
}

/// The whole colour that has this value in every band.
fn repeated(picture: &TensorInfo, value: Scalar) -> u64 {
    joined(picture.dtype(), band_count(picture), &|_| picture.nearest(value))
}
