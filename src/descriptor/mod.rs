//! The operation as a small value: a Rust builder with a JSON form.

mod footprint;
pub(crate) mod json;
mod options;
mod peaks;
mod pyramid;
mod reduce;
mod rois;
pub(crate) mod values;

pub use footprint::Footprint;
pub(crate) use footprint::LONGEST_SIDE;
pub(crate) use options::Clamp;
pub use options::{Border, ClampBound, Divisor, Indices, Nan, Padding, PerAxis, Rounding, Window};
pub use peaks::Peaks;
pub use pyramid::Pyramid;
pub use reduce::Reduce;
pub(crate) use reduce::{Combine, Order, Term};
pub use rois::{RoiMethod, Rois};

use crate::{DType, Error, Layout, Quantization, Result, Scalar};

/// The index of a window with no tap inside the input.
pub const NO_INDEX: u32 = u32::MAX;

/// A pooling operation, apart from any tensor or device.
///
/// Building one never fails. It is checked against a tensor when it is used, or by
/// [`output_shape`](Self::output_shape).
///
/// ```
/// use wgpu_pooling::Pool;
///
/// let op = Pool::max([3, 3]).stride(2).padding(1);
/// assert_eq!(op.output_shape(&[8, 64, 112, 112])?, [8, 64, 56, 56]);
///
/// let json = r#"{"reduce":"max","window":[3,3],"stride":2,"padding":1}"#;
/// assert_eq!(op.to_json(), json);
/// assert_eq!(Pool::from_json(json)?, op);
/// # Ok::<(), wgpu_pooling::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct Pool {
    pub(crate) reduce: Reduce,
    pub(crate) window: Window,
    pub(crate) stride: Option<PerAxis>,
    pub(crate) dilation: Option<PerAxis>,
    pub(crate) padding: Option<Padding>,
    pub(crate) rounding: Option<Rounding>,
    pub(crate) divisor: Option<Divisor>,
    pub(crate) layout: Option<Layout>,
    pub(crate) axes: Option<Vec<isize>>,
    pub(crate) indices: Option<Indices>,
    pub(crate) nan: Nan,
    pub(crate) clamp: Option<Clamp>,
    pub(crate) output_quantization: Option<Quantization>,
    pub(crate) output_type: Option<DType>,
    pub(crate) border: Option<Border>,
    pub(crate) nodata: Option<Scalar>,
    pub(crate) footprint: Option<Footprint>,
    pub(crate) ddof: Option<u32>,
    pub(crate) min_count: Option<u32>,
}

impl Pool {
    /// Any reduction over any window, with every option at its default.
    pub fn new(reduce: Reduce, window: impl Into<Window>) -> Self {
        Self {
            reduce,
            window: window.into(),
            stride: None,
            dilation: None,
            padding: None,
            rounding: None,
            divisor: None,
            layout: None,
            axes: None,
            indices: None,
            nan: Nan::default(),
            clamp: None,
            output_quantization: None,
            output_type: None,
            border: None,
            nodata: None,
            footprint: None,
            ddof: None,
            min_count: None,
        }
    }

    /// The highest tap of each window.
    pub fn max(window: impl Into<Window>) -> Self {
        Self::new(Reduce::Max, window)
    }

    /// The lowest tap of each window.
    pub fn min(window: impl Into<Window>) -> Self {
        Self::new(Reduce::Min, window)
    }

    /// The mean of each window.
    pub fn avg(window: impl Into<Window>) -> Self {
        Self::new(Reduce::Avg, window)
    }

    /// The middle tap of each window, or the higher of the two in the middle.
    pub fn median(window: impl Into<Window>) -> Self {
        Self::new(Reduce::Median, window)
    }

    /// The most frequent tap of each window of integers, or the lowest of those that tie.
    pub fn mode(window: impl Into<Window>) -> Self {
        Self::new(Reduce::Mode, window)
    }

    /// The standard deviation of each window.
    pub fn std(window: impl Into<Window>) -> Self {
        Self::new(Reduce::Std, window)
    }

    /// The value that this share of each window's taps, from 0 to 1, lie below.
    pub fn quantile(share: f64, window: impl Into<Window>) -> Self {
        Self::new(Reduce::Quantile(share), window)
    }

    /// The highest tap of each window, and its [`Indices::Plane`] index.
    pub fn argmax(window: impl Into<Window>) -> Self {
        Self::max(window).indices(Indices::Plane)
    }

    /// The lowest tap of each window, and its [`Indices::Plane`] index.
    pub fn argmin(window: impl Into<Window>) -> Self {
        Self::min(window).indices(Indices::Plane)
    }

    /// How far a sliding window moves. The default is the window's number of taps.
    pub fn stride(self, stride: impl Into<PerAxis>) -> Self {
        Self { stride: Some(stride.into()), ..self }
    }

    /// The distance between a sliding window's taps. The default is 1.
    pub fn dilation(self, dilation: impl Into<PerAxis>) -> Self {
        Self { dilation: Some(dilation.into()), ..self }
    }

    /// A margin around the input, whose taps are left out unless it has a [`border`](Self::border). The
    /// default is none.
    pub fn padding(self, padding: impl Into<Padding>) -> Self {
        Self { padding: Some(padding.into()), ..self }
    }

    /// Which of a sliding window's taps count. The default is all of them.
    pub fn footprint(self, footprint: Footprint) -> Self {
        Self { footprint: Some(footprint), ..self }
    }

    /// What `var` and `std` take from the number of taps before they divide by it: 0, the default, or 1 for a sample.
    pub fn ddof(self, ddof: u32) -> Self {
        Self { ddof: Some(ddof), ..self }
    }

    /// A window with fewer taps than this that aren't missing gives [`nodata`](Self::nodata), or else NaN.
    pub fn min_count(self, taps: u32) -> Self {
        Self { min_count: Some(taps), ..self }
    }

    /// What fills the padding. The default is nothing.
    pub fn border(self, border: Border) -> Self {
        Self { border: Some(border), ..self }
    }

    /// How the number of sliding windows is rounded. The default is down.
    pub fn rounding(self, rounding: Rounding) -> Self {
        Self { rounding: Some(rounding), ..self }
    }

    /// What `avg` and `rms` divide by. The default is the taps inside the input.
    pub fn divisor(self, divisor: Divisor) -> Self {
        Self { divisor: Some(divisor), ..self }
    }

    /// Where the channel axis is, in the input and the output. A tensor's default is first.
    pub fn layout(self, layout: Layout) -> Self {
        Self { layout: Some(layout), ..self }
    }

    /// The one to three axes to pool, of an input of any rank, in place of a layout. Negative ones count from the
    /// end. Per-axis values and [`Indices::Plane`] follow their order, and the other axes are kept apart.
    ///
    /// ```
    /// use wgpu_pooling::{Pool, Window};
    ///
    /// assert_eq!(Pool::avg(2).axes([0, 1]).output_shape(&[480, 640, 3])?, [240, 320, 3]);
    /// assert_eq!(Pool::argmax(Window::Global).axes([1]).output_shape(&[8, 21, 64, 64])?, [8, 1, 64, 64]);
    /// # Ok::<(), wgpu_pooling::Error>(())
    /// ```
    pub fn axes(self, axes: impl Into<Vec<isize>>) -> Self {
        Self { axes: Some(axes.into()), ..self }
    }

    /// Also gives the index of each winning tap of a `max` or `min`.
    pub fn indices(self, indices: Indices) -> Self {
        Self { indices: Some(indices), ..self }
    }

    /// What a NaN in a window does. The default is to make the output NaN.
    pub fn nan(self, nan: Nan) -> Self {
        Self { nan, ..self }
    }

    /// A stored value that is left out of each window. A window with nothing else in it gives this value.
    pub fn nodata(self, value: impl Into<Scalar>) -> Self {
        Self { nodata: Some(value.into()), ..self }
    }

    /// Bounds the result, in real values, as the last step. `clamp(0.0, None)` is a fused ReLU.
    pub fn clamp(self, low: impl Into<ClampBound>, high: impl Into<ClampBound>) -> Self {
        let low = low.into().0.unwrap_or(f64::NEG_INFINITY.into());
        let high = high.into().0.unwrap_or(f64::INFINITY.into());
        Self { clamp: Some(Clamp([low, high])), ..self }
    }

    /// Requantises an integer result. The default is the input's quantisation.
    pub fn output_quantization(self, quantization: Quantization) -> Self {
        Self { output_quantization: Some(quantization), ..self }
    }

    /// The result's type. `f32` and `f64` give real values, dequantised and unrounded, from any input. The input's
    /// own type, or a wider integer of its sign, saturates.
    ///
    /// The default is the input's type, unless plain integers would outgrow that. Their `sum` has 32 bits, or 64
    /// if it might need them, their `l2`, `lp`, `var` and `std` are floats, and a difference is unsigned.
    pub fn output_type(self, dtype: DType) -> Self {
        Self { output_type: Some(dtype), ..self }
    }

    /// The same as a filter, whose result has the size of its input. The stride is 1, and the window is centred as
    /// SciPy's is. Unless it has another border, it gets [`Border::Symmetric`], which is SciPy's default too.
    ///
    /// ```
    /// use wgpu_pooling::Pool;
    ///
    /// assert_eq!(Pool::median(3).as_filter()?.output_shape(&[1, 3, 480, 640])?, [1, 3, 480, 640]);
    /// # Ok::<(), wgpu_pooling::Error>(())
    /// ```
    pub fn as_filter(&self) -> Result<Self> {
        self.check_keeps_size("a filter")?;
        let (padding, border) = (self.padding.clone(), self.border.unwrap_or(Border::Symmetric));
        Ok(self.clone().stride(1).padding(padding.unwrap_or(Padding::SameLower)).border(border))
    }

    /// Refuses the keys that would give `what` a result of another size.
    pub(crate) fn check_keeps_size(&self, what: impl std::fmt::Display) -> Result<()> {
        let (key, rule) = match self {
            Self { window, .. } if !matches!(window, Window::Sliding(_)) => ("window", "a sliding one"),
            Self { stride: Some(stride), .. } if stride.values().iter().any(|&step| step != 1) => {
                ("stride", "1")
            }
            Self { padding: Some(Padding::Explicit(_) | Padding::Valid), .. } => ("padding", "\"same\""),
            _ => return Ok(()),
        };
        Err(Error::descriptor(key, format!("{what} keeps the size, so it can only be {rule}")))
    }

    /// The descriptor that pools a mask of `u8`, which is 1 where an element is there, into the mask of this one's
    /// result. It is a maximum with the same windows, and a constant border is there. Morphology keeps a mask as it is.
    pub fn for_mask(&self) -> Self {
        let Self {
            window,
            stride,
            dilation,
            padding,
            border,
            rounding,
            layout,
            axes,
            footprint,
            min_count,
            ..
        } = self.clone();
        if let Some(taps) = window.sizes().filter(|_| self.reduce.is_morphology()) {
            return Self { layout, axes, ..Self::max(taps.map(|_| 1)) };
        }
        let border =
            border.map(|it| if let Border::Constant(_) = it { Border::Constant(1.into()) } else { it });
        let nodata = min_count.map(|_| 0.into());
        Self {
            stride,
            dilation,
            padding,
            border,
            rounding,
            layout,
            axes,
            footprint,
            min_count,
            nodata,
            ..Self::max(window)
        }
    }

    /// Whether each result lies between the least and the greatest of its taps. A positive scale and an offset that
    /// are true of the input are then true of the results too.
    pub fn stays_in_range(&self) -> bool {
        match self.reduce {
            Reduce::Avg => !matches!(self.divisor, Some(Divisor::Fixed(_))),
            Reduce::Quantile(_) => true,
            reduce => reduce.picks_a_tap(),
        }
    }

    /// The reduction.
    pub fn get_reduce(&self) -> Reduce {
        self.reduce
    }

    /// Which elements each output covers.
    pub fn get_window(&self) -> &Window {
        &self.window
    }

    /// The stride, if one was set.
    pub fn get_stride(&self) -> Option<&PerAxis> {
        self.stride.as_ref()
    }

    /// The dilation, if one was set.
    pub fn get_dilation(&self) -> Option<&PerAxis> {
        self.dilation.as_ref()
    }

    /// The padding, if any was set.
    pub fn get_padding(&self) -> Option<&Padding> {
        self.padding.as_ref()
    }

    /// The rounding, if one was set.
    pub fn get_rounding(&self) -> Option<Rounding> {
        self.rounding
    }

    /// The divisor, if one was set.
    pub fn get_divisor(&self) -> Option<Divisor> {
        self.divisor
    }

    /// Where a tensor's channel axis is.
    pub fn get_layout(&self) -> Layout {
        self.layout.unwrap_or_default()
    }

    /// The axes to pool, if they were named.
    pub fn get_axes(&self) -> Option<&[isize]> {
        self.axes.as_deref()
    }

    /// How the winners are numbered, if they are given.
    pub fn get_indices(&self) -> Option<Indices> {
        self.indices
    }

    /// What a NaN in a window does.
    pub fn get_nan(&self) -> Nan {
        self.nan
    }

    /// The low and high bounds of the clamp, if one was set. A bound that was left out is an infinity.
    pub fn get_clamp(&self) -> Option<(Scalar, Scalar)> {
        self.clamp.map(|clamp| clamp.0.into())
    }

    /// What fills the padding, if anything does.
    pub fn get_border(&self) -> Option<Border> {
        self.border
    }

    /// The footprint, if one was set.
    pub fn get_footprint(&self) -> Option<&Footprint> {
        self.footprint.as_ref()
    }

    /// What is taken from a variance's number of taps, if that was set.
    pub fn get_ddof(&self) -> Option<u32> {
        self.ddof
    }

    /// The fewest taps of a window that gives a result, if that was set.
    pub fn get_min_count(&self) -> Option<u32> {
        self.min_count
    }

    /// The value that is left out, if one was set.
    pub fn get_nodata(&self) -> Option<Scalar> {
        self.nodata
    }

    /// The output's quantisation, if one was set.
    pub fn get_output_quantization(&self) -> Option<Quantization> {
        self.output_quantization
    }

    /// The output's type, if one was set.
    pub fn get_output_type(&self) -> Option<DType> {
        self.output_type
    }
}
