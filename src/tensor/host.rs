//! Tensors in host memory: borrowed going in, owned coming out.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use crate::{Convention, Element, Error, Quantization, Result, TensorInfo};

/// A tensor in host memory that the caller keeps. With the `ndarray` feature, `into` makes one
/// from a reference to an array, whose convention is [`Convention::unnamed`].
///
/// ```
/// use wgpu_pooling::TensorView;
///
/// let pixels = TensorView::new(&[1_u8, 2, 3, 4, 5, 6], [1, 1, 2, 3])?;
/// let right = pixels.slice(3, 1..3)?;
/// assert_eq!(right.to_tensor()?.as_slice::<u8>()?, [2, 3, 5, 6]);
/// # Ok::<(), wgpu_pooling::Error>(())
/// ```
#[derive(Clone)]
pub struct TensorView<'a> {
    pub(super) info: TensorInfo,
    pub(super) bytes: Cow<'a, [u8]>,
    /// They are empty unless `info` has weights.
    pub(super) weights: Cow<'a, [u8]>,
}

impl<'a> TensorView<'a> {
    /// A dense, row-major tensor. `data` must have exactly as many elements as `shape`.
    pub fn new<T: Element>(data: &'a [T], shape: impl Into<Vec<usize>>) -> Result<Self> {
        let info = TensorInfo::new(T::DTYPE, shape);
        let (shape, count) = (info.shape(), info.element_count());
        if count != data.len() as u64 {
            let reason = format!("{shape:?} has {count} elements, but the data has {}", data.len());
            return Err(Error::tensor("shape", reason));
        }
        Self::from_bytes(bytemuck::cast_slice(data), info)
    }

    /// Any tensor that `info` describes, in little-endian `bytes` of any alignment. Weights have bytes of their
    /// own, so they are given [afterwards](Self::with_weights).
    pub fn from_bytes(bytes: &'a [u8], info: TensorInfo) -> Result<Self> {
        if info.weights().is_some() {
            return Err(Error::tensor(
                "weights",
                "they are described, but have no data; give them to the view",
            ));
        }
        info.validate()?;
        let needed = info.buffer_len() * info.dtype().size() as u64;
        if needed > bytes.len() as u64 {
            let (shape, dtype, given) = (info.shape(), info.dtype(), bytes.len());
            let reason = format!("{shape:?} of {dtype} needs {needed} bytes, but the data has {given}");
            return Err(Error::tensor("shape", reason));
        }
        Ok(Self::unchecked(bytes.into(), info))
    }

    /// For `bytes` that are known to hold every element of `info`.
    pub(crate) fn unchecked(bytes: Cow<'a, [u8]>, info: TensorInfo) -> Self {
        Self { info, bytes, weights: Cow::default() }
    }

    /// Sets what the integers stand for.
    #[must_use]
    pub fn with_quantization(self, quantization: Quantization) -> Self {
        Self { info: self.info.with_quantization(quantization), ..self }
    }

    /// Sets what the axes stand for.
    #[must_use]
    pub fn with_convention(self, convention: Convention) -> Self {
        Self { info: self.info.with_convention(convention), ..self }
    }

    /// Another view of the same elements.
    pub(crate) fn with_info(self, info: TensorInfo) -> Self {
        Self { info, ..self }
    }

    /// Other elements with the same weights, both described by what `change` makes of this view's description.
    pub(crate) fn with_elements(
        self,
        bytes: Vec<u8>,
        change: fn(&TensorInfo) -> Result<TensorInfo>,
    ) -> Result<Self> {
        Ok(Self { info: change(&self.info)?, bytes: bytes.into(), ..self })
    }

    /// A view of part of one axis: a channel slice or a crop.
    pub fn slice(&self, axis: usize, range: Range<usize>) -> Result<Self> {
        Ok(Self { info: self.info.slice(axis, range)?, ..self.clone() })
    }

    /// A view of a box: a range for each axis, outermost first.
    pub fn crop(&self, region: &[Range<usize>]) -> Result<Self> {
        Ok(Self { info: self.info.crop(region)?, ..self.clone() })
    }

    /// A dense copy of the elements.
    pub fn to_tensor(&self) -> Result<Tensor> {
        let (mut tensor, size) =
            (Tensor::zeroed(&self.info.dense(self.info.shape()))?, self.info.dtype().size());
        let mut rest = tensor.bytes_mut();
        for run in self.info.runs() {
            let run = &self.bytes[run.start as usize * size..run.end as usize * size];
            rest.split_off_mut(..run.len()).expect("the runs add up to the tensor").copy_from_slice(run);
        }
        Ok(tensor)
    }

    /// The type, shape and strides.
    pub fn info(&self) -> &TensorInfo {
        &self.info
    }

    /// The same tensor with no bytes before its first element or after its last. Its weights are
    /// [trimmed](Self::trimmed_weights) too.
    pub(crate) fn trimmed(&self) -> (TensorInfo, &[u8]) {
        let mut info = self.info.clone().with_offset(0);
        info.weights = info.weights.map(|weights| weights.with_offset(0).into());
        (info, trim(&self.bytes, &self.info))
    }

    pub(crate) fn trimmed_weights(&self) -> Option<&[u8]> {
        Some(trim(&self.weights, self.info.weights()?))
    }
}

fn trim<'a>(bytes: &'a [u8], info: &TensorInfo) -> &'a [u8] {
    let (size, end) = (info.dtype().size(), info.buffer_len() as usize);
    &bytes[end.min(info.offset() as usize) * size..end * size]
}

impl fmt::Debug for TensorView<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TensorView").field("info", &self.info).finish_non_exhaustive()
    }
}

impl<'a> From<&'a TensorView<'_>> for TensorView<'a> {
    fn from(view: &'a TensorView<'_>) -> Self {
        Self {
            info: view.info.clone(),
            bytes: Cow::Borrowed(&view.bytes),
            weights: Cow::Borrowed(&view.weights),
        }
    }
}

impl<'a> From<&'a Tensor> for TensorView<'a> {
    fn from(tensor: &'a Tensor) -> Self {
        tensor.view()
    }
}

/// A dense, row-major tensor that owns its data: what a call returns. Equality is bit for bit.
#[derive(Clone, PartialEq, Eq)]
pub struct Tensor {
    info: TensorInfo,
    elements: Elements,
}

/// Integers of the elements' size, whose allocation a vector of the elements can take over.
#[derive(Clone, PartialEq, Eq)]
enum Elements {
    Bytes(Vec<u8>),
    Halves(Vec<u16>),
    Words(Vec<u32>),
    Longs(Vec<u64>),
}

/// Evaluates `$work` with `$vector` as the vector in `$elements`.
macro_rules! with_vector {
    ($elements:expr, $vector:ident => $work:expr) => {
        match $elements {
            Elements::Bytes($vector) => $work,
            Elements::Halves($vector) => $work,
            Elements::Words($vector) => $work,
            Elements::Longs($vector) => $work,
        }
    };
}

impl Tensor {
    /// `info` must be dense.
    pub(crate) fn zeroed(info: &TensorInfo) -> Result<Self> {
        let count = info.element_count();
        let elements = match info.dtype().size() {
            1 => Elements::Bytes(zeroed(count)?),
            2 => Elements::Halves(zeroed(count)?),
            4 => Elements::Words(zeroed(count)?),
            _ => Elements::Longs(zeroed(count)?),
        };
        Ok(Self { info: info.clone(), elements })
    }

    /// The type, shape and quantisation.
    pub fn info(&self) -> &TensorInfo {
        &self.info
    }

    /// The size of each axis, outermost first.
    pub fn shape(&self) -> &[usize] {
        self.info.shape()
    }

    /// The elements. `T` must be the tensor's type.
    pub fn as_slice<T: Element>(&self) -> Result<&[T]> {
        self.check_holds::<T>()?;
        Ok(bytemuck::cast_slice(self.as_bytes()))
    }

    /// Takes the elements, without copying them. `T` must be the tensor's type.
    pub fn into_vec<T: Element>(self) -> Result<Vec<T>> {
        self.check_holds::<T>()?;
        Ok(with_vector!(self.elements, vector => bytemuck::cast_vec(vector)))
    }

    fn check_holds<T: Element>(&self) -> Result<()> {
        if T::DTYPE != self.info.dtype() {
            let reason = format!("the tensor holds {}, not {}", self.info.dtype(), T::DTYPE);
            return Err(Error::tensor("dtype", reason));
        }
        Ok(())
    }

    /// The elements as little-endian bytes.
    pub fn as_bytes(&self) -> &[u8] {
        with_vector!(&self.elements, vector => bytemuck::cast_slice(vector))
    }

    /// Borrows the tensor, to slice it or to pass it to another call.
    pub fn view(&self) -> TensorView<'_> {
        TensorView::unchecked(self.as_bytes().into(), self.info.clone())
    }

    /// The same elements under another dense description.
    pub(crate) fn with_info(self, info: TensorInfo) -> Self {
        Self { info, ..self }
    }

    pub(crate) fn bytes_mut(&mut self) -> &mut [u8] {
        with_vector!(&mut self.elements, vector => bytemuck::cast_slice_mut(vector))
    }
}

impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tensor").field("info", &self.info).finish_non_exhaustive()
    }
}

/// `count` zeros, or an error where `vec!` would abort the process.
pub(crate) fn zeroed<T: bytemuck::Zeroable>(count: u64) -> Result<Vec<T>> {
    usize::try_from(count)
        .ok()
        .and_then(|count| bytemuck::allocation::try_zeroed_vec(count).ok())
        .ok_or(Error::OutOfMemory { bytes: count.saturating_mul(size_of::<T>() as u64) })
}
