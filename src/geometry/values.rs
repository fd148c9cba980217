//! The descriptor's numbers as elements of a job's tensors: what is missing, and what bounds a result.

use super::Pooling;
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
    pub fn any(self) -> bool {
        self.nan || self.nodata.is_some()
    }

    #[inline]
    pub fn has(self, bits: u64) -> bool {
        (self.nan && self.keys.is_nan(bits))
            || self.nodata.is_some_and(|nodata| (bits ^ nodata) & self.compared == 0)
    }
}

/// Turns one window's result into an element of the output.
#[derive(Clone, Copy)]
pub(crate) struct Finish {
    pub dtype: DType,
    /// Whether the output's type or quantisation differs from the input's.
    pub converts: bool,
    /// The output's steps in one of the input's.
    pub scale: f64,
    input_zero: i32,
    output_zero: i32,
    /// The elements that a result is clamped to.
    pub bounds: [u64; 2],
    /// The element for a window with no tap inside the input, and for one whose taps are all missing.
    pub empty: u64,
    pub missing: u64,
}

impl Finish {
    /// From a result in the input's steps, counted from its zero point.
    pub fn steps(&self, steps: f64) -> u64 {
        self.clamped((steps * self.scale + f64::from(self.output_zero)).into())
    }

    /// From a number as the input would store it.
    pub fn stored(&self, value: Scalar) -> u64 {
        if self.converts {
            self.steps(value.to_f64() - f64::from(self.input_zero))
        } else {
            self.clamped(value)
        }
    }

    /// From an integer sum of steps, which is divided exactly. Halves round away from a stored zero.
    pub fn quotient(&self, sum: i128, divisor: i128) -> u64 {
        if self.converts {
            return self.steps(sum as f64 / divisor as f64);
        }
        let stored = sum + divisor * i128::from(self.output_zero);
        self.clamped(Scalar::whole((stored + stored.signum() * (divisor / 2)) / divisor))
    }

    /// Rounding keeps order, so clamping to rounded bounds equals rounding the clamped value.
    fn clamped(&self, value: Scalar) -> u64 {
        self.dtype.nearest(value.clamp(self.bounds.map(|bits| self.dtype.value(bits))))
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
    /// A nodata value of NaN stands for every NaN.
    pub(crate) fn ignores_nan(&self) -> bool {
        let is_asked = self.op.nan == Nan::Ignore || self.op.nodata.is_some_and(Scalar::is_nan);
        is_asked && self.unpooled.dtype().is_float()
    }

    pub(crate) fn missing(&self) -> Missing {
        let dtype = self.unpooled.dtype();
        let (keys, nodata) = (dtype.keys(), self.op.nodata.map(|value| dtype.nearest(value)));
        let compared = if dtype.is_float() && nodata == Some(0) { keys.magnitude } else { dtype.ones() };
        Missing { keys, nan: self.ignores_nan(), nodata, compared }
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
        let mut finish = Finish {
            dtype,
            converts: dtype != self.unpooled.dtype() || from != to,
            scale: f64::from(from.scale()) / f64::from(to.scale()),
            input_zero: from.zero_point(),
            output_zero: to.zero_point(),
            bounds: self.clamp().map(|bound| self.pooled.nearest(bound)),
            empty: 0,
            missing: nodata.unwrap_or(dtype.nearest(f64::NAN)),
        };
        finish.empty = nodata.unwrap_or(finish.steps(0.0));
        finish
    }
}
