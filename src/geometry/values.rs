//! The descriptor's numbers as elements of a job's tensors: what is missing, and what bounds a result.

use super::Pooling;
use crate::descriptor::Combine;
use crate::tensor::Keys;
use crate::{DType, Nan, Scalar, TensorInfo};

/// The elements that are left out of their windows.
#[derive(Clone, Copy)]
pub(crate) struct Missing {
    pub keys: Keys,
    pub nan: bool,
    /// The bits of the nodata value.
    pub nodata: Option<u64>,
    /// The bits that an element must share with those. The sign of a zero isn't one of them.
    pub compared: u64,
}

impl Missing {
    pub(super) fn new(dtype: DType, nan: bool, nodata: Option<Scalar>) -> Self {
        let nodata = nodata.map(|value| dtype.nearest(value));
        Self { keys: dtype.keys(), nan, nodata, compared: compared_bits(dtype, nodata.unwrap_or(1)) }
    }

    pub fn any(self) -> bool {
        self.nan || self.nodata.is_some()
    }

    #[inline]
    pub fn has(self, bits: u64) -> bool {
        (self.nan && self.keys.is_nan(bits))
            || self.nodata.is_some_and(|nodata| (bits ^ nodata) & self.compared == 0)
    }
}

/// Where a median or a quantile is among sorted taps.
#[derive(Clone, Copy)]
pub(crate) struct Place(Option<f64>);

impl Place {
    /// Which of `count` taps is at or below it, and the share of the way from there to the next.
    pub fn among(self, count: u64) -> (u64, f64) {
        let Some(share) = self.0 else { return (count / 2, 0.0) };
        let place = share * count.saturating_sub(1) as f64;
        // A product such as 0.7 times 10 is meant to be whole.
        let place = if (place - place.round()).abs() <= place * f64::EPSILON { place.round() } else { place };
        (place as u64, place.fract())
    }
}

/// Turns one window's result into an element of the output.
#[derive(Clone, Copy)]
pub(crate) struct Finish {
    pub dtype: DType,
    /// Whether the output's type or quantisation differs from the input's.
    pub converts: bool,
    /// Whether it is more than a wider integer with the same steps, so that a result is made in floats.
    pub rescales: bool,
    /// The output's steps in one of the input's.
    pub scale: f64,
    input_zero: i32,
    output_zero: i32,
    /// The elements that a result is clamped to.
    pub bounds: [u64; 2],
    /// The element for a window with no tap inside the input, and for one whose taps are all missing.
    pub empty: u64,
    pub missing: u64,
    /// Whether that is a nodata which a result of real taps could equal.
    pub avoids_nodata: bool,
}

impl Finish {
    /// From a result in the input's steps, counted from its zero point.
    pub fn steps(&self, steps: f64) -> u64 {
        self.clamped((steps * self.scale + f64::from(self.output_zero)).into())
    }

    /// From a number as the input would store it.
    pub fn stored(&self, value: Scalar) -> u64 {
        if self.rescales {
            self.steps(value.to_f64() - f64::from(self.input_zero))
        } else {
            self.clamped(value)
        }
    }

    /// From an integer sum of steps, which is divided exactly. Halves round away from a stored zero.
    pub fn quotient(&self, sum: i128, divisor: i128) -> u64 {
        if self.rescales {
            return self.steps(sum as f64 / divisor as f64);
        }
        let stored = sum + divisor * i128::from(self.output_zero);
        let rounded = (stored + stored.signum() * (divisor / 2)) / divisor;
        self.off_nodata(self.nearest(Scalar::whole(rounded)), stored < rounded * divisor)
    }

    /// From two numbers as the input would store them, and the share of the way from the first to the second.
    pub fn between(&self, [low, high]: [Scalar; 2], share: f64) -> u64 {
        const ONE: i128 = 1 << 62;
        match (low.to_integer(), high.to_integer()) {
            _ if share == 0.0 || low == high => self.stored(low),
            (Some(low), Some(high)) if !self.dtype.is_float() => self.quotient(
                (low - i128::from(self.input_zero)) * ONE + (high - low) * (share * ONE as f64) as i128,
                ONE,
            ),
            _ => self.stored((low.to_f64() * (1.0 - share) + high.to_f64() * share).into()),
        }
    }

    fn clamped(&self, value: Scalar) -> u64 {
        let bits = self.nearest(value);
        self.off_nodata(bits, self.avoids_nodata && value.compare(self.dtype.value(bits)).is_lt())
    }

    /// Rounding keeps order, so clamping to rounded bounds equals rounding the clamped value.
    fn nearest(&self, value: Scalar) -> u64 {
        self.dtype.nearest(value.clamp(self.bounds.map(|bits| self.dtype.value(bits))))
    }

    /// The bits of the element that a result gets instead of nodata: the next below it, and the next above. At a
    /// bound, both are the one that is within the bounds.
    pub fn beside_nodata(&self) -> [u64; 2] {
        let (dtype, keys) = (self.dtype, self.dtype.keys());
        let (nodata, key) = (dtype.value(self.missing), keys.key(self.missing));
        // A float has two zeros.
        let beside = |step: i64| {
            let mut others =
                (1..3).map(|steps| keys.bits(key.wrapping_add_signed(steps * step) & dtype.ones()));
            others.find(|&bits| dtype.value(bits) != nodata).unwrap_or(self.missing)
        };
        let is_at = |bounds: [u64; 2]| bounds.map(|bits| dtype.value(bits) == nodata);
        match is_at(self.bounds) {
            [true, true] if nodata == dtype.value(dtype.nearest(f64::INFINITY)) => [beside(-1); 2],
            [true, _] => [beside(1); 2],
            [_, true] => [beside(-1); 2],
            _ => [beside(-1), beside(1)],
        }
    }

    pub fn is_nodata(&self, bits: u64) -> bool {
        (bits ^ self.missing) & compared_bits(self.dtype, self.missing) == 0
    }

    /// Moves a result of real taps that equals nodata, towards what it was before it was rounded.
    pub fn off_nodata(&self, bits: u64, was_lower: bool) -> u64 {
        if self.avoids_nodata && self.is_nodata(bits) {
            self.beside_nodata()[usize::from(!was_lower)]
        } else {
            bits
        }
    }

    /// The same, for a result in the input's steps that has come out as nodata.
    #[cfg(feature = "cpu-everyday")]
    pub fn instead_of_nodata(&self, steps: f64) -> u64 {
        let stored = steps * self.scale + f64::from(self.output_zero);
        self.off_nodata(self.missing, stored < self.dtype.value(self.missing).to_f64())
    }
}

/// The bits that an element must share with `nodata` to equal it. The sign of a zero isn't one of them.
pub(crate) fn compared_bits(dtype: DType, nodata: u64) -> u64 {
    if dtype.is_float() && nodata & dtype.keys().magnitude == 0 {
        dtype.keys().magnitude
    } else {
        dtype.ones()
    }
}

impl TensorInfo {
    /// The element that is nearest to a real value.
    pub(crate) fn nearest(&self, real: Scalar) -> u64 {
        let Some(quantization) = self.quantization() else { return self.dtype().nearest(real) };
        let steps = real.to_f64() / f64::from(quantization.scale());
        self.dtype().nearest(steps + f64::from(quantization.zero_point()))
    }
}

impl Pooling {
    pub(crate) fn place(&self) -> Place {
        Place(self.op.reduce.parameter())
    }

    /// A nodata value of NaN stands for every NaN.
    pub(crate) fn ignores_nan(&self) -> bool {
        let is_asked = self.op.nan == Nan::Ignore || self.op.nodata.is_some_and(Scalar::is_nan);
        is_asked && self.unpooled.dtype().is_float()
    }

    pub(crate) fn missing(&self) -> Missing {
        Missing::new(self.unpooled.dtype(), self.ignores_nan(), self.op.nodata)
    }

    /// The clamp's bounds in real values. They are rounded to `f32` unless the input's type holds more.
    pub(crate) fn clamp(&self) -> [Scalar; 2] {
        let bounds = self.op.clamp.map_or([f64::NEG_INFINITY.into(), f64::INFINITY.into()], |clamp| clamp.0);
        let is_wide = self.unpooled.dtype().is_wide();
        bounds.map(|bound| if is_wide { bound } else { (bound.to_f64() as f32).into() })
    }

    pub(crate) fn finish(&self) -> Finish {
        let [from, to] = [&self.unpooled, &self.pooled].map(|info| info.quantization().unwrap_or_default());
        let dtype = self.pooled.dtype();
        let nodata = self.op.nodata.map(|value| dtype.nearest(value));
        let converts = dtype != self.unpooled.dtype() || from != to;
        let is_new = !self.op.reduce.picks_a_tap() || converts || self.op.clamp.is_some();
        let mut finish = Finish {
            dtype,
            converts,
            rescales: converts && (from != to || dtype.is_float() || self.unpooled.dtype().is_float()),
            avoids_nodata: is_new && self.op.nodata.is_some_and(|value| !value.is_nan()),
            scale: f64::from(from.scale()) / f64::from(to.scale()),
            input_zero: from.zero_point(),
            output_zero: to.zero_point(),
            bounds: self.clamp().map(|bound| self.pooled.nearest(bound)),
            empty: 0,
            missing: nodata.unwrap_or(dtype.nearest(f64::NAN)),
        };
        // No taps at all are too few for a variance, and for any `minCount`.
        let needs_taps =
            matches!(self.op.reduce.combine(), Combine::Spread { .. }) || self.op.min_count > Some(0);
        finish.empty = match nodata {
            None if !(needs_taps && dtype.is_float()) => finish.steps(0.0),
            _ => finish.missing,
        };
        if needs_taps {
            finish.missing = finish.empty;
        }
        finish
    }
}
