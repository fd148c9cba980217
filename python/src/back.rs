//! Backward and unpool, on the CPU. The arrays are read where they lie, and the indices are dense.

use numpy::PyReadonlyArrayDyn;
use numpy::prelude::*;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use wgpu_pooling::{CpuPrepared, Job, Pool, Slices, TensorInfo};

use crate::backend::without_the_gil;
use crate::errors::exception;
use crate::memory::{Array, NumPy};
use crate::request::Request;

type IndexArray<'py> = PyReadonlyArrayDyn<'py, u32>;

/// The gradient of `input`. Only its shape is read if the descriptor needs no more.
#[pyfunction]
pub fn backward<'py>(
    gradient: NumPy<'py>,
    input: NumPy<'py>,
    indices: Option<IndexArray<'py>>,
    keywords: &Bound<'py, PyDict>,
) -> PyResult<NumPy<'py>> {
    let (gradient, input) = (Array::new(gradient)?, Array::new(input)?);
    let op = pooling(&input, &input.elements.shape, keywords)?;
    let mut job = Job::backward(&op, &info(&input)?, &info(&gradient)?).map_err(exception)?;
    let mut slices = Slices::new().gradient(gradient.bytes()).input(input.bytes());
    if let Some(indices) = &indices {
        (job, slices) = (job.with_saved_indices().map_err(exception)?, slices.indices(indices.as_slice()?));
    }
    let mut output = like(&gradient, &job)?;
    run(gradient.object.py(), &job, slices.output(output.bytes_mut()))?;
    Ok(output.object)
}

/// Zeros of this shape, with each value at its index.
#[pyfunction]
pub fn unpool<'py>(
    values: NumPy<'py>,
    indices: IndexArray<'py>,
    shape: Vec<usize>,
    keywords: &Bound<'py, PyDict>,
) -> PyResult<NumPy<'py>> {
    let values = Array::new(values)?;
    let job =
        Job::unpool(&pooling(&values, &shape, keywords)?, &info(&values)?, &shape).map_err(exception)?;
    let mut output = like(&values, &job)?;
    let slices = Slices::new().input(values.bytes()).indices(indices.as_slice()?);
    run(values.object.py(), &job, slices.output(output.bytes_mut()))?;
    Ok(output.object)
}

/// The descriptor that pooled an array of this type and `shape`, with the axes that were chosen for it.
fn pooling(like: &Array<'_>, shape: &[usize], keywords: &Bound<'_, PyDict>) -> PyResult<Pool> {
    let request = Request::new(like, None, shape, keywords)?;
    let op: Pool = request.descriptor()?;
    let job = Job::forward(&op, &request.input).map_err(exception)?;
    let axes = job.layout().is_none().then(|| Vec::from_iter(job.axes().iter().map(|&axis| axis as isize)));
    Ok(axes.into_iter().fold(op, Pool::axes))
}

fn info(array: &Array<'_>) -> PyResult<TensorInfo> {
    array.elements.info().ok_or_else(|| {
        PyValueError::new_err("invalid strides: they must be whole elements, and not negative")
    })
}

/// Room for the job's result, in the type of `array`.
fn like<'py>(array: &Array<'py>, job: &Job) -> PyResult<Array<'py>> {
    let shape = job.output().shape();
    Array::empty(&array.object.dtype(), shape, &Vec::from_iter(0..shape.len()))
}

fn run(py: Python<'_>, job: &Job, slices: Slices<'_>) -> PyResult<()> {
    without_the_gil(py, |progress| CpuPrepared::new(job)?.with_progress(progress).run(slices))
}
