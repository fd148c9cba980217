//! `peaks`: the positions of an array's best local maxima.

use numpy::prelude::*;
use numpy::{PyArray1, PyArray2};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use wgpu_pooling::{Job, Peaks};

use crate::errors::exception;
use crate::memory::{Array, NumPy};
use crate::request::Request;
use crate::{arrays, backend};

/// Gives a row for each peak, with its place along each of the array's axes. No array is so long that one is rounded.
#[pyfunction]
pub fn peaks<'py>(
    array: NumPy<'py>,
    weights: Option<NumPy<'py>>,
    keywords: &Bound<'py, PyDict>,
    backend: Option<&str>,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let (py, backend, input) = (array.py(), backend::parse(backend)?, Array::new(array)?);
    let weights = weights.map(Array::new).transpose()?;
    let mut request = Request::new(&input, weights.as_ref(), &input.elements.shape, keywords)?;
    request.keys.entry("limit").or_insert(u32::MAX.into());
    let (search, info) = (request.descriptor::<Peaks>()?, &request.input);
    Job::peaks(&search, info).map_err(exception)?;

    let (elements, bytes) = (&input.elements, input.bytes());
    let weights = weights.as_ref().map(|weights| (weights.elements.clone(), weights.bytes()));
    let places: Vec<_> = backend::without_the_gil(py, |progress| {
        let mut rooms = Default::default();
        let view = arrays::view((elements.clone(), bytes), weights, &mut rooms)?
            .with_convention(info.convention().clone());
        let view = info.quantization().into_iter().fold(view, |view, scale| view.with_quantization(scale));
        let found = backend::pooler(backend)?.with_progress(progress).peaks_blocking(&search, view)?;
        Ok(found.iter().flat_map(|peak| found.subpixel_position(&peak)).collect())
    })?;
    let shape = [places.len() / elements.shape.len(), elements.shape.len()];
    PyArray1::from_vec(py, places).reshape(shape)
}
