//! Backward and unpool for the PyTorch layer, whose arrays have a batch and channels, and whose indices are dense.

use numpy::PyReadonlyArrayDyn;
use numpy::prelude::*;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use wgpu_pooling::{CpuPrepared, Job, Pool, Slices, TensorInfo};

use crate::backend::without_the_gil;
use crate::errors::exception;
use crate::memory::{Array, NumPy};

type IndexArray<'py> = PyReadonlyArrayDyn<'py, u32>;

/// The gradient of `input`. Only its shape is read if the descriptor needs no more.
#[pyfunction]
pub fn backward<'py>(
    descriptor: &str,
    gradient: NumPy<'py>,
    input: NumPy<'py>,
    indices: Option<IndexArray<'py>>,
) -> PyResult<NumPy<'py>> {
    let (op, gradient, input) =
        (Pool::from_json(descriptor).map_err(exception)?, Array::new(gradient)?, Array::new(input)?);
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
    descriptor: &str,
    values: NumPy<'py>,
    indices: IndexArray<'py>,
    shape: Vec<usize>,
) -> PyResult<NumPy<'py>> {
    let (op, values) = (Pool::from_json(descriptor).map_err(exception)?, Array::new(values)?);
    let job = Job::unpool(&op, &info(&values)?, &shape).map_err(exception)?;
    let mut output = like(&values, &job)?;
    let slices = Slices::new().input(values.bytes()).indices(indices.as_slice()?);
    run(values.object.py(), &job, slices.output(output.bytes_mut()))?;
    Ok(output.object)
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
