//! NumPy's arrays: describing them, making them, and borrowing their bytes.
#![allow(unsafe_code)]

use std::ops::Range;

use numpy::prelude::*;
use numpy::{PyArrayDescr, PyUntypedArray, npyffi};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use wgpu_pooling::DType;

use crate::strided::{Strided, in_order};

pub type NumPy<'py> = Bound<'py, PyUntypedArray>;

/// An array, and where its elements lie among its bytes.
pub struct Array<'py> {
    pub object: NumPy<'py>,
    pub elements: Strided,
    /// From the lowest byte of any element to the highest.
    addresses: Range<usize>,
}

impl<'py> Array<'py> {
    pub fn new(object: NumPy<'py>) -> PyResult<Self> {
        let descr = object.dtype();
        let (dtype, shape, strides) = (dtype_of(&descr)?, object.shape().to_vec(), object.strides().to_vec());
        let (mut before, mut length) = (0, 0);
        if !shape.contains(&0) {
            let reaches = || shape.iter().zip(&strides).map(|(&size, stride)| (size as isize - 1) * stride);
            before = reaches().map(|reach| (-reach).max(0)).sum();
            length = reaches().map(isize::unsigned_abs).sum::<usize>() + dtype.size();
        }
        // SAFETY: `object` is a live array.
        let first = unsafe { (*object.as_array_ptr()).fields.data }.expose_provenance();
        let start = first - before as usize;
        let is_foreign = descr.is_native_byteorder() == Some(false);
        let is_aligned = start.is_multiple_of(dtype.size());
        let elements = Strided { dtype, is_foreign, is_aligned, offset: before, shape, strides };
        Ok(Self { object, elements, addresses: start..start + length })
    }

    /// A new array whose axes lie in memory in this order, outermost first.
    pub fn empty(descr: &Bound<'py, PyArrayDescr>, shape: &[usize], order: &[usize]) -> PyResult<Self> {
        static EMPTY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let stored = in_order(shape, order);
        let mut object = EMPTY.import(descr.py(), "numpy", "empty")?.call1((stored, descr))?;
        if !order.is_sorted() {
            let mut places: Vec<_> = (0..order.len()).collect();
            places.sort_by_key(|&place| order[place]);
            object = object.call_method1("transpose", (places,))?;
        }
        Self::new(object.cast_into()?)
    }

    /// The caller's `out`, if it may be written.
    pub fn writable(object: NumPy<'py>) -> PyResult<Self> {
        // SAFETY: `object` is a live array.
        match unsafe { (*object.as_array_ptr()).fields.flags } & npyffi::NPY_ARRAY_WRITEABLE {
            0 => Err(PyValueError::new_err("invalid out: it is read-only")),
            _ => Self::new(object),
        }
    }

    /// This array, or a copy of it if its bytes lie among those of `written`.
    pub fn apart_from(self, written: &Self) -> PyResult<Self> {
        if self.addresses.start < written.addresses.end && written.addresses.start < self.addresses.end {
            return Self::new(self.object.call_method1("copy", ("K",))?.cast_into()?);
        }
        Ok(self)
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: NumPy keeps these bytes while `self.object` lives. As with NumPy's own functions, it is
        // for the caller not to write them from another thread meanwhile.
        unsafe { std::slice::from_raw_parts(self.start(), self.addresses.len()) }
    }

    /// Only for an array that is [`empty`](Self::empty), or is [`writable`](Self::writable) and has had the
    /// input kept [`apart_from`](Self::apart_from) it.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: as for `bytes`, and no other array of the call has any of these bytes.
        unsafe { std::slice::from_raw_parts_mut(self.start(), self.addresses.len()) }
    }

    fn start(&self) -> *mut u8 {
        match self.addresses.is_empty() {
            true => std::ptr::dangling_mut::<u64>().cast(),
            false => std::ptr::with_exposed_provenance_mut(self.addresses.start),
        }
    }
}

/// Booleans are pooled as bytes. NumPy has no `bfloat16`, so that is known by name: it is ml_dtypes' type,
/// or the one field of a record.
pub fn dtype_of(descr: &Bound<'_, PyArrayDescr>) -> PyResult<DType> {
    Ok(match (descr.kind(), descr.itemsize()) {
        (b'b' | b'u', 1) => DType::U8,
        (b'u', 2) => DType::U16,
        (b'u', 4) => DType::U32,
        (b'u', 8) => DType::U64,
        (b'i', 1) => DType::I8,
        (b'i', 2) => DType::I16,
        (b'i', 4) => DType::I32,
        (b'i', 8) => DType::I64,
        (b'f', 2) => DType::F16,
        (b'f', 4) => DType::F32,
        (b'f', 8) => DType::F64,
        (b'V', 2) if descr.to_string().contains("bfloat16") => DType::Bf16,
        _ => {
            let reason = "the elements must be booleans, integers, or floats of at most 64 bits";
            return Err(PyTypeError::new_err(format!("invalid dtype: {reason}, and not {descr}")));
        }
    })
}
