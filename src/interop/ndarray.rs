//! `ndarray`'s arrays.

use std::borrow::Cow;

use ndarray::{Array, ArrayBase, Data, Dimension};

use crate::{Convention, Element, Error, Result, Tensor, TensorInfo, TensorView};

/// An array that fills its memory is borrowed, with its axes in any order. One with gaps or a
/// reversed axis is copied. It is a line, a picture or a volume if it has up to three axes, and otherwise a tensor.
impl<'a, T: Element, S: Data<Elem = T>, D: Dimension> From<&'a ArrayBase<S, D>> for TensorView<'a> {
    fn from(array: &'a ArrayBase<S, D>) -> Self {
        let dense =
            TensorInfo::new(T::DTYPE, array.shape()).with_convention(Convention::unnamed(array.ndim()));
        let strides: Option<Vec<u64>> = array.strides().iter().map(|&step| step.try_into().ok()).collect();
        match array.as_slice_memory_order().zip(strides) {
            Some((elements, strides)) => {
                Self::unchecked(Cow::Borrowed(bytemuck::cast_slice(elements)), dense.with_strides(strides))
            }
            None => Self::unchecked(array.iter().flat_map(bytemuck::bytes_of).copied().collect(), dense),
        }
    }
}

impl Tensor {
    /// The elements as an array, whose type and number of axes must be the tensor's. It needs the
    /// `ndarray` feature.
    ///
    /// ```
    /// use ndarray::{Array2, array};
    /// use wgpu_pooling::{Pool, Pooler};
    ///
    /// let picture = array![[1.0, 5.0, 3.0, 2.0], [4.0, 0.0, 1.0, 2.0]];
    /// let pooled: Array2<f64> = Pooler::new_blocking()?.run_blocking(&Pool::max(2), &picture)?.values.to_array()?;
    /// assert_eq!(pooled, array![[5.0, 3.0]]);
    /// # Ok::<(), wgpu_pooling::Error>(())
    /// ```
    pub fn to_array<T: Element, D: Dimension>(&self) -> Result<Array<T, D>> {
        let shape = self.shape();
        Array::from_shape_vec(shape, self.as_slice()?.to_vec()).and_then(Array::into_dimensionality).map_err(
            |_| {
                let axes = D::NDIM.unwrap_or(shape.len());
                Error::tensor("shape", format!("{shape:?} doesn't fit an array of {axes} axes"))
            },
        )
    }
}
