//! The values that a descriptor's keys take.

use half::{bf16, f16};

use crate::Scalar;
use crate::names::named_enum;

/// One value for every pooled axis, or one for each: in the order of [`Pool::axes`](crate::Pool::axes), or
/// else outermost first (depth, height, width).
///
/// Made with `into` from a number, an array, a slice or a vector.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PerAxis<T = u32> {
    /// The same on every axis.
    All(T),
    /// As many values as there are pooled axes.
    Each(Vec<T>),
}

impl<T: Copy> PerAxis<T> {
    pub(crate) fn values(&self) -> &[T] {
        match self {
            Self::All(value) => std::slice::from_ref(value),
            Self::Each(values) => values,
        }
    }

    pub(crate) fn map<U>(&self, convert: impl Fn(T) -> U) -> PerAxis<U> {
        match self {
            Self::All(value) => PerAxis::All(convert(*value)),
            Self::Each(values) => PerAxis::Each(values.iter().copied().map(convert).collect()),
        }
    }
}

impl From<u32> for PerAxis {
    fn from(value: u32) -> Self {
        Self::All(value)
    }
}

impl<T, const N: usize> From<[T; N]> for PerAxis<T> {
    fn from(values: [T; N]) -> Self {
        Self::Each(values.into())
    }
}

impl<T: Copy> From<&[T]> for PerAxis<T> {
    fn from(values: &[T]) -> Self {
        Self::Each(values.into())
    }
}

impl<T> From<Vec<T>> for PerAxis<T> {
    fn from(values: Vec<T>) -> Self {
        Self::Each(values)
    }
}

/// Which elements each output covers. A number or an array converts to a sliding window.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Window {
    /// This many taps on each axis, moved by the stride.
    Sliding(PerAxis),
    /// The whole of every spatial axis.
    Global,
    /// As many windows as it takes to give an output of this size.
    Adaptive(PerAxis),
    /// The same, but a sum or a mean takes only as much of an element as lies in each window. So the
    /// whole keeps its total and its mean, as a thumbnail or a mip level should.
    Area(PerAxis),
}

impl Window {
    /// Windows that give an output of this size, whatever the input's.
    pub fn adaptive(output_size: impl Into<PerAxis>) -> Self {
        Self::Adaptive(output_size.into())
    }

    /// Windows that share the input out exactly among an output of this size.
    pub fn area(output_size: impl Into<PerAxis>) -> Self {
        Self::Area(output_size.into())
    }

    /// Its taps or its outputs, unless it is global.
    pub(crate) fn sizes(&self) -> Option<&PerAxis> {
        match self {
            Self::Sliding(sizes) | Self::Adaptive(sizes) | Self::Area(sizes) => Some(sizes),
            Self::Global => None,
        }
    }
}

impl<T: Into<PerAxis>> From<T> for Window {
    fn from(taps: T) -> Self {
        Self::Sliding(taps.into())
    }
}

/// The margin around the input. A number or an array of numbers converts to even padding, and an
/// array of `[before, after]` pairs to uneven padding.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Padding {
    /// `[before, after]` on each axis. It may be wider than the window.
    Explicit(PerAxis<[u32; 2]>),
    /// None, and only whole windows, whatever the rounding.
    Valid,
    /// Enough for `ceil(size / stride)` outputs. An odd element goes after.
    Same,
    /// Enough for `ceil(size / stride)` outputs. An odd element goes before.
    SameLower,
}

impl<T: Into<PerAxis>> From<T> for Padding {
    fn from(both_sides: T) -> Self {
        Self::Explicit(both_sides.into().map(|pad| [pad, pad]))
    }
}

impl<const N: usize> From<[[u32; 2]; N]> for Padding {
    fn from(pairs: [[u32; 2]; N]) -> Self {
        Self::Explicit(pairs.into())
    }
}

named_enum! {
    /// What happens when the windows don't fit the padded input evenly.
    #[derive(Default)]
    pub enum Rounding for descriptor "rounding" {
        /// Only whole windows: everyone's default.
        #[default]
        Floor = "floor",
        /// A partial window too, but not a last one that starts past the input: PyTorch and ONNX.
        Ceil = "ceil",
        /// A partial window too, wherever it starts: WebNN.
        CeilKeepLast = "ceilKeepLast",
        /// Only whole windows, but not a last one that starts past the input: Arm NN.
        FloorDropLast = "floorDropLast",
    }
}

/// What `avg` and `rms` divide by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Divisor {
    /// The taps inside the input: TensorFlow, WebNN, and ONNX's default.
    #[default]
    Valid,
    /// The taps inside the input or its padding: PyTorch's default.
    Padded,
    /// All of the window's taps.
    Full,
    /// This number.
    Fixed(u32),
}

named_enum! {
    /// How the winning tap of a `max` or `min` is numbered. Ties go to the first tap, and a window
    /// with no tap inside the input gets [`NO_INDEX`](crate::NO_INDEX).
    pub enum Indices for descriptor "indices" {
        /// Its row-major position in its own channel: PyTorch.
        Plane = "plane",
        /// Its offset in its batch item, in the tensor's layout: TensorFlow.
        Image = "image",
        /// Its offset in the whole tensor, in the tensor's layout: ONNX.
        Tensor = "tensor",
        /// The planes before it, plus its column-major position: ONNX with `storage_order=1`.
        TensorColumnMajor = "tensorColumnMajor",
        /// Its row-major number among the window's taps: Arm's kernel indices.
        Window = "window",
        /// Its column-major number among the window's taps, with ties in that order: XNNPACK.
        WindowColumnMajor = "windowColumnMajor",
    }
}

named_enum! {
    /// What a NaN in a window does.
    #[derive(Default)]
    pub enum Nan for descriptor "nan" {
        /// It makes the output NaN.
        #[default]
        Propagate = "propagate",
        /// It is left out, and out of the `valid` divisor. A window of nothing else gives NaN.
        Ignore = "ignore",
    }
}

/// What fills the padding, whose taps then count as taps inside the input. The names are `numpy.pad`'s,
/// and the examples pad `a b c` by two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Border {
    /// `a a | a b c | c c`: SciPy's `nearest`, and OpenCV's `REPLICATE`.
    Edge,
    /// `c b | a b c | b a`: SciPy's `mirror`, and OpenCV's `REFLECT_101`.
    Reflect,
    /// `b a | a b c | c b`: SciPy's `reflect`, and OpenCV's `REFLECT`.
    Symmetric,
    /// The element that is nearest to this real value.
    Constant(Scalar),
}

/// The low and high bounds of a fused clamp. A missing bound is an infinity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Clamp(pub [Scalar; 2]);

/// One side of a [`Pool::clamp`](crate::Pool::clamp). `into` makes one from any number, exactly, or from `None`,
/// which leaves that side open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ClampBound(pub(crate) Option<Scalar>);

// With a second kind of `Option` here, a bare `None` would need its type written out.
impl From<Option<f64>> for ClampBound {
    fn from(bound: Option<f64>) -> Self {
        Self(bound.map(Scalar::from))
    }
}

macro_rules! bounds {
    ($($type:ty),+) => {$(
        impl From<$type> for ClampBound {
            fn from(bound: $type) -> Self {
                Self(Some(bound.into()))
            }
        }
    )+};
}

bounds!(Scalar, f64, f32, f16, bf16, u8, i8, u16, i16, u32, i32, u64, i64);
