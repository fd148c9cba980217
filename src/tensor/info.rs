//! A tensor's description, apart from its data.

use std::ops::Range;

use crate::{Convention, DType, Error, Quantization, Result};

/// A tensor's type and shape, and where its elements lie in their buffer.
///
/// By default the shape is `[N, C, ...]` or `[N, ..., C]`, with one to three spatial axes, and the operation's
/// [`Layout`](crate::Layout) says which. With [`Pool::axes`](crate::Pool::axes) or another [`Convention`], it may be any.
///
/// ```
/// use wgpu_pooling::{DType, TensorInfo};
///
/// let all = TensorInfo::new(DType::F32, [1, 8, 20, 20]);
/// let upper_channels = all.slice(1, 4..8)?;
/// assert_eq!(upper_channels.shape(), [1, 4, 20, 20]);
/// assert_eq!(upper_channels.offset(), 1600);
/// # Ok::<(), wgpu_pooling::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TensorInfo {
    dtype: DType,
    shape: Vec<usize>,
    strides: Vec<u64>,
    offset: u64,
    quantization: Option<Quantization>,
    convention: Convention,
    /// They have this tensor's shape, and a stride of 0 along an axis that shares them.
    pub(super) weights: Option<Box<Self>>,
}

/// Keeps byte counts, and sums of a few of them, inside 64 bits.
const MAX_ELEMENTS: u64 = 1 << 56;

impl TensorInfo {
    /// A dense, row-major tensor at the start of its buffer.
    pub fn new(dtype: DType, shape: impl Into<Vec<usize>>) -> Self {
        let shape = shape.into();
        Self {
            dtype,
            strides: dense_strides(&shape),
            shape,
            offset: 0,
            quantization: None,
            convention: Convention::Tensor,
            weights: None,
        }
    }

    /// Sets what the integers stand for.
    #[must_use]
    pub fn with_quantization(self, quantization: Quantization) -> Self {
        Self { quantization: Some(quantization), ..self }
    }

    /// Sets what the axes stand for. A result has its input's convention.
    #[must_use]
    pub fn with_convention(self, convention: Convention) -> Self {
        Self { convention, ..self }
    }

    /// Sets the distance in elements between neighbours on each axis, as for rows with a pitch.
    #[must_use]
    pub fn with_strides(self, strides: impl Into<Vec<u64>>) -> Self {
        Self { strides: strides.into(), ..self }
    }

    /// Sets how many elements of the buffer come before the first one of the tensor.
    #[must_use]
    pub fn with_offset(self, offset: u64) -> Self {
        Self { offset, ..self }
    }

    /// A view of part of one axis, in the same buffer: a channel slice or a crop.
    pub fn slice(&self, axis: usize, range: Range<usize>) -> Result<Self> {
        self.validate()?;
        if !self.shape.get(axis).is_some_and(|&size| range.start <= range.end && range.end <= size) {
            let reason = format!("{range:?} of axis {axis} is not inside shape {:?}", self.shape);
            return Err(Error::tensor("slice", reason));
        }
        let mut view = self.clone();
        view.change(&|info| {
            info.shape[axis] = range.len();
            info.offset = info.offset.saturating_add(info.strides[axis].saturating_mul(range.start as u64));
        });
        Ok(view)
    }

    /// The same bits as another type of their size.
    pub(crate) fn with_dtype(self, dtype: DType) -> Self {
        Self { dtype, ..self }
    }

    /// Makes the same change to the tensor and to its weights.
    fn change(&mut self, change: &dyn Fn(&mut Self)) {
        change(self);
        self.weights.iter_mut().for_each(|weights| change(weights));
    }

    /// A view of a box: a range for each axis, outermost first.
    pub fn crop(&self, region: &[Range<usize>]) -> Result<Self> {
        if region.len() != self.shape.len() {
            return Err(Error::tensor(
                "slice",
                format!("{region:?} must have a range for each axis of shape {:?}", self.shape),
            ));
        }
        region
            .iter()
            .enumerate()
            .try_fold(self.clone(), |view, (axis, range)| view.slice(axis, range.clone()))
    }

    /// Where the elements are in their buffer, in row-major order, as the longest runs of neighbours
    /// that whole axes make. A dense tensor is one run.
    pub fn runs(&self) -> impl Iterator<Item = Range<u64>> + use<> {
        let (mut outer, mut length): (Vec<_>, _) = (self.axes().filter(|&(size, _)| size > 1).collect(), 1);
        while let Some((size, _)) = outer.pop_if(|(_, stride)| *stride == length) {
            length = length.saturating_mul(size);
        }
        // It counts instead of dividing, because a run may be just one element long.
        let (mut next, mut counters) = (self.offset, vec![0; outer.len()]);
        (0..self.element_count() / length).map(move |_| {
            let start = next;
            for (at, &(size, stride)) in counters.iter_mut().zip(&outer).rev() {
                (*at, next) = (*at + 1, next.wrapping_add(stride));
                if *at < size {
                    break;
                }
                (*at, next) = (0, next.wrapping_sub(size.wrapping_mul(stride)));
            }
            start..start.saturating_add(length)
        })
    }

    /// The element type.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The size of each axis, outermost first.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The distance in elements between neighbours on each axis.
    pub fn strides(&self) -> &[u64] {
        &self.strides
    }

    /// How many elements of the buffer come before the first one of the tensor.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// What the integers stand for, if they aren't plain.
    pub fn quantization(&self) -> Option<Quantization> {
        self.quantization
    }

    /// What the axes stand for.
    pub fn convention(&self) -> &Convention {
        &self.convention
    }

    /// The number of elements.
    pub fn element_count(&self) -> u64 {
        self.shape.iter().fold(1, |count: u64, &size| count.saturating_mul(size as u64))
    }

    /// The size of the smallest GPU buffer that holds the tensor: a non-zero multiple of 4 bytes.
    pub fn buffer_size(&self) -> u64 {
        (self.buffer_len().min(MAX_ELEMENTS) * self.dtype.size() as u64).next_multiple_of(4).max(4)
    }

    /// How many elements a buffer needs, up to the tensor's last. A view needs more than it has.
    pub fn buffer_len(&self) -> u64 {
        if self.element_count() == 0 {
            return 0;
        }
        self.axes().fold(self.offset.saturating_add(1), |end, (size, stride)| {
            end.saturating_add(stride.saturating_mul(size - 1))
        })
    }

    /// Each axis's size and stride, outermost first.
    pub(crate) fn axes(&self) -> impl DoubleEndedIterator<Item = (u64, u64)> {
        self.shape.iter().zip(&self.strides).map(|(&size, &stride)| (size as u64, stride))
    }

    /// A dense tensor of this shape, with the same type, quantisation and convention. It has no weights.
    #[must_use]
    pub fn dense(&self, shape: &[usize]) -> Self {
        Self {
            quantization: self.quantization,
            convention: self.convention.clone(),
            ..Self::new(self.dtype, shape)
        }
    }

    /// A tensor that has these of its axes, and an axis of one element for each `None`. Those that are left out
    /// are at their first element.
    pub(crate) fn with_axes(&self, axes: &[Option<usize>]) -> Self {
        let shape: Vec<_> = axes.iter().map(|axis| axis.map_or(1, |axis| self.shape[axis])).collect();
        let (mut strides, mut span) = (vec![0; axes.len()], 1_u64);
        for place in (0..axes.len()).rev() {
            // The loops are best where even an axis of one element has the stride of a dense tensor.
            strides[place] = axes[place].map_or(span, |axis| self.strides[axis]);
            span = strides[place].saturating_mul(shape[place].max(1) as u64);
        }
        let weights = self.weights().map(|weights| weights.with_axes(axes).into());
        Self { shape, strides, convention: Convention::Tensor, weights, ..*self }
    }

    /// Whether the elements follow each other in row-major order, with no gaps.
    pub(crate) fn is_one_run(&self) -> bool {
        self.runs().nth(1).is_none()
    }

    /// The same elements, with the second axis moved to the end.
    pub(crate) fn with_channels_last(mut self) -> Self {
        self.change(&|info| {
            info.shape[1..].rotate_left(1);
            info.strides[1..].rotate_left(1);
        });
        self
    }

    /// Leaves out an axis that is one element long.
    #[cfg(feature = "cpu-everyday")]
    pub(crate) fn remove_axis(&mut self, axis: usize) {
        self.change(&|info| _ = (info.shape.remove(axis), info.strides.remove(axis)));
    }

    /// Whether addresses rise in row-major order, so that no two elements share one.
    pub(crate) fn is_ascending(&self) -> bool {
        let mut inner_span = 1;
        self.element_count() == 0
            || self.axes().rev().filter(|&(size, _)| size > 1).all(|(size, stride)| {
                let clear = stride >= inner_span;
                inner_span += stride * (size - 1);
                clear
            })
    }

    /// Checks that the strides and the quantisation suit the shape and the type. Whatever takes
    /// a description does this too.
    pub fn validate(&self) -> Result<()> {
        let Self { shape, strides, .. } = self;
        if strides.len() != shape.len() {
            let reason = format!("{strides:?} must have one value for each axis of shape {shape:?}");
            return Err(Error::tensor("strides", reason));
        }
        if let Convention::Named(names) = &self.convention
            && names.len() != shape.len()
        {
            let reason = format!("{names:?} must have one name for each axis of shape {shape:?}");
            return Err(Error::tensor("convention", reason));
        }
        if self.element_count() > MAX_ELEMENTS {
            return Err(Error::tensor("shape", format!("{shape:?} has more than 2^56 elements")));
        }
        if self.buffer_len() > MAX_ELEMENTS {
            let reason = format!("{strides:?} from offset {} reach past 2^56 elements", self.offset);
            return Err(Error::tensor("strides", reason));
        }
        match self.quantization {
            Some(quantization) => quantization.check(self.dtype, &|why| Error::tensor("quantization", why)),
            None => Ok(()),
        }
    }
}

fn dense_strides(shape: &[usize]) -> Vec<u64> {
    let mut strides = vec![1_u64; shape.len()];
    for axis in (1..shape.len()).rev() {
        strides[axis - 1] = strides[axis].saturating_mul(shape[axis].max(1) as u64);
    }
    strides
}
