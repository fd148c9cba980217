//! The weights that go with a tensor's elements.

use crate::{DType, Error, Result, TensorInfo, TensorView};

impl TensorInfo {
    /// Gives each element a weight, which is `u8` or `f32`. An element of weight 0 is left out of its windows,
    /// and `avg` and `sum` multiply the others by theirs. A job on this tensor has a [`Slot::Weights`](crate::Slot).
    ///
    /// `weights` has as many axes as this tensor, and each has the same size or is 1. A slice or a crop of the
    /// tensor takes the same part of them.
    ///
    /// ```
    /// use wgpu_pooling::{DType, Job, Pool, Slot, TensorInfo, Window};
    ///
    /// let mask = TensorInfo::new(DType::U8, [8, 512, 1]);
    /// let tokens = TensorInfo::new(DType::F32, [8, 512, 768]).with_weights(&mask)?;
    /// let job = Job::forward(&Pool::avg(Window::Global).axes([1]), &tokens)?;
    /// assert_eq!(job.buffer_size(Slot::Weights), Some(8 * 512));
    /// # Ok::<(), wgpu_pooling::Error>(())
    /// ```
    pub fn with_weights(mut self, weights: &Self) -> Result<Self> {
        weights.validate()?;
        let (shape, given, dtype) = (self.shape(), weights.shape(), weights.dtype());
        if !matches!(dtype, DType::U8 | DType::F32) || weights.quantization().is_some() {
            return Err(Error::tensor("weights", format!("they are {dtype}, and must be plain u8 or f32")));
        }
        if given.len() != shape.len() || given.iter().zip(shape).any(|(&own, &size)| own != size && own != 1)
        {
            let reason = format!("their shape {given:?} must have each size of the input's {shape:?}, or 1");
            return Err(Error::tensor("weights", reason));
        }
        self.weights = Some(weights.spread(shape).into());
        Ok(self)
    }

    /// Puts any tensor of its shape in the place of its weights, to be sliced, cut and streamed along with it.
    pub(crate) fn with_companion(mut self, companion: Option<Self>) -> Self {
        self.weights = companion.map(|info| info.without_weights().into());
        self
    }

    /// The weights, as a view of this tensor's shape. Along an axis that shares them, their stride is 0.
    pub fn weights(&self) -> Option<&Self> {
        self.weights.as_deref()
    }

    /// The same elements, repeated along each axis that `shape` makes longer.
    fn spread(&self, shape: &[usize]) -> Self {
        let stride = |((own, stride), &size)| if own == size as u64 { stride } else { 0 };
        let strides: Vec<_> = self.axes().zip(shape).map(stride).collect();
        Self::new(self.dtype(), shape).with_strides(strides).with_offset(self.offset())
    }

    /// The same view, with one element along each axis that only repeats it.
    pub(crate) fn unrepeated(&self) -> Self {
        let size = |(size, stride): (u64, u64)| if stride == 0 { size.min(1) } else { size } as usize;
        let shape: Vec<_> = self.axes().map(size).collect();
        Self::new(self.dtype(), shape).with_strides(self.strides()).with_offset(self.offset())
    }

    /// The description of a dense copy of the tensor and of its weights.
    pub(crate) fn packed(&self) -> Self {
        let pack =
            |weights: &Self| weights.dense(weights.unrepeated().shape()).spread(weights.shape()).into();
        let mut packed = self.dense(self.shape());
        packed.weights = self.weights().map(pack);
        packed
    }

    /// The same tensor with no weights.
    #[must_use]
    pub fn without_weights(mut self) -> Self {
        self.weights = None;
        self
    }
}

impl<'a> TensorView<'a> {
    /// Gives each element a weight, as [`TensorInfo::with_weights`] does. Each must be finite and not negative.
    ///
    /// ```
    /// use wgpu_pooling::{Pool, Pooler, TensorView};
    ///
    /// let mask = TensorView::new(&[1_u8, 0, 3, 1], [1, 1, 4])?;
    /// let line = TensorView::new(&[10_u8, 99, 20, 40], [1, 1, 4])?.with_weights(mask)?;
    /// assert_eq!(Pooler::new_blocking()?.run_blocking(&Pool::avg(2), line)?.values.as_slice::<u8>()?, [10, 25]);
    /// # Ok::<(), wgpu_pooling::Error>(())
    /// ```
    pub fn with_weights(self, weights: impl Into<TensorView<'a>>) -> Result<Self> {
        let weights = weights.into();
        let info = self.info.with_weights(&weights.info)?;
        if weights.info.dtype() == DType::F32 {
            let words = weights.bytes.as_chunks().0;
            let mut all =
                weights.info.unrepeated().runs().flatten().map(|at| f32::from_le_bytes(words[at as usize]));
            if let Some(weight) = all.find(|weight| !(0.0..=f32::MAX).contains(weight)) {
                return Err(Error::tensor(
                    "weights",
                    format!("one is {weight}, and each must be finite and not negative"),
                ));
            }
        }
        Ok(Self { info, weights: weights.bytes, ..self })
    }

    /// As [`TensorInfo::with_companion`].
    #[cfg(not(target_family = "wasm"))]
    pub(crate) fn with_companion(self, companion: Self) -> Self {
        Self { info: self.info.with_companion(Some(companion.info)), weights: companion.bytes, ..self }
    }

    /// The weights, as a view of this tensor's shape.
    pub fn weights(&self) -> Option<TensorView<'_>> {
        Some(TensorView::unchecked((&*self.weights).into(), self.info.weights()?.clone()))
    }
}
