//! `rois`: each of some boxes in a feature map, pooled to one size.

use numpy::prelude::*;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde_json::Value;
use wgpu_pooling::Rois;

use crate::errors::exception;
use crate::memory::{Array, NumPy};
use crate::strided::Strided;
use crate::{backend, keywords};

#[pyfunction]
pub fn rois<'py>(
    features: NumPy<'py>,
    boxes: NumPy<'py>,
    keywords: &Bound<'py, PyDict>,
    backend: Option<&str>,
) -> PyResult<NumPy<'py>> {
    let (py, backend, features, boxes) =
        (features.py(), backend::parse(backend)?, Array::new(features)?, Array::new(boxes)?);
    let rois = Rois::try_from(Value::from(keywords::descriptor(keywords)?)).map_err(exception)?;
    let [map, rows] = [&features, &boxes].map(|array| (array.elements.clone(), array.bytes()));
    let pooled = backend::without_the_gil(py, |progress| {
        let (mut room, mut other) = (Vec::new(), Vec::new());
        let (map, rows) = (map.0.view(map.1, &mut room)?, rows.0.view(rows.1, &mut other)?);
        backend::pooler(backend)?.with_progress(progress).rois_blocking(&rois, map, rows, None)
    })?;
    let mut output = Array::empty(&features.object.dtype(), pooled.shape(), &[0, 1, 2, 3])?;
    let place = output.elements.clone();
    if !pooled.shape().contains(&0) {
        Strided::dense(place.dtype, pooled.shape()).copy(pooled.as_bytes(), &place, output.bytes_mut());
    }
    Ok(output.object)
}
