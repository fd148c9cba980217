//! `peaks`: the positions of an array's best local maxima.

use numpy::prelude::*;
use numpy::{PyArray1, PyArray2};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use wgpu_pooling::{Job, Layout, Peak, Peaks, TensorInfo};

use crate::memory::{Array, NumPy};
use crate::request::Request;
use crate::{backend, keywords};

/// Gives a row for each peak, with its place along each of the array's axes.
#[pyfunction]
pub fn peaks<'py>(
    array: NumPy<'py>,
    keywords: &Bound<'py, PyDict>,
    backend: Option<&str>,
) -> PyResult<Bound<'py, PyArray2<isize>>> {
    let (py, backend, input) = (array.py(), backend::parse(backend)?, Array::new(array)?);
    let mut request = Request::new(&input, input.elements.shape.clone(), keywords)?;
    request.keys.entry("limit").or_insert(u32::MAX.into());
    let (elements, bytes, explain) = (&input.elements, input.bytes(), |error| request.explain(error));
    let search = Peaks::from_json(&keywords::text(&request.keys)).map_err(explain)?;
    let info = request.quantized(TensorInfo::new(elements.dtype, request.plain.shape(&request.shape)));
    Job::peaks(&search, &info).map_err(explain)?;

    let places = backend::without_the_gil(py, || {
        let (pooler, mut places, mut room) = (backend::pooler(backend, None)?, Vec::new(), Vec::new());
        for mut position in request.plain.positions(&request.shape) {
            let view = request.plain.tensor(elements, &position).view(bytes, &mut room).map_err(explain)?;
            let view =
                info.quantization().into_iter().fold(view, |view, scale| view.with_quantization(scale));
            for peak in pooler.peaks_blocking(&search, view).map_err(explain)?.iter() {
                for (group, at) in request.plain.groups.iter().zip(coordinates(peak, &request)) {
                    group.iter().for_each(|&axis| position[axis] = at);
                }
                places.extend(position.iter().map(|&at| at as isize));
            }
        }
        Ok(places)
    })?;
    let shape = [places.len() / request.shape.len(), request.shape.len()];
    PyArray1::from_vec(py, places).reshape(shape)
}

/// The peak's place along each axis of its tensor.
fn coordinates(peak: Peak, request: &Request) -> Vec<usize> {
    let mut places = [peak.z, peak.y, peak.x][3 - request.pooled.len()..].to_vec();
    places.insert(if request.plain.layout == Layout::ChannelsLast { places.len() } else { 0 }, peak.channel);
    places.insert(0, peak.batch);
    places
}
