//! `pool`: of a whole array, or of one block of a larger one.

use std::ops::Range;

use numpy::prelude::*;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use wgpu_pooling::{Error, Job, Pool, TensorInfo};

use crate::arrays::Arrays;
use crate::backend;
use crate::memory::{Array, NumPy};
use crate::request::{Request, names_a_type};
use crate::strided::in_order;

/// The shape of a whole array, and the start and end on each axis of the part of its result to make.
type Part = (Vec<usize>, Vec<(usize, usize)>);

/// Gives the values, and the indices if there are any. With a `part`, `array` is the block that it needs.
/// The `weights` have its shape.
#[pyfunction]
pub fn pool<'py>(
    array: NumPy<'py>,
    weights: Option<NumPy<'py>>,
    keywords: &Bound<'py, PyDict>,
    out: Option<NumPy<'py>>,
    backend: Option<&str>,
    part: Option<Part>,
) -> PyResult<(NumPy<'py>, Option<NumPy<'py>>)> {
    let (py, backend, input) = (array.py(), backend::parse(backend)?, Array::new(array)?);
    let ((whole, part), weights) = (part.unzip(), weights.map(Array::new).transpose()?);
    let job =
        Request::new(&input, weights.as_ref(), whole.as_deref().unwrap_or(&input.elements.shape), keywords)?
            .job()?;
    let part: Option<Vec<_>> = part.map(|ranges| ranges.into_iter().map(|(start, end)| start..end).collect());
    let shape = match &part {
        Some(ranges) => ranges.iter().map(Range::len).collect(),
        None => job.output().shape().to_vec(),
    };

    let has_a_layout = job.layout().is_some() || job.ops()[1..].iter().any(|op| op.get_axes().is_none());
    let order = if has_a_layout { (0..shape.len()).collect() } else { input.elements.memory_order() };
    let descr = output_descr(&input, &job)?;
    let mut values = match out {
        Some(out) => checked(out, &descr, &shape)?,
        None => Array::empty(&descr, &shape, &order)?,
    };
    let indices = job.op().get_indices().map(|_| Array::empty(&numpy::dtype::<u32>(py), &shape, &order));
    let (mut indices, input) = (indices.transpose()?, input.apart_from(&values)?);
    let weights = weights.map(|weights| weights.apart_from(&values)).transpose()?;
    if !shape.contains(&0) {
        let arrays = Arrays {
            input: (input.elements.transposed(&order), input.bytes()),
            weights: weights.as_ref().map(|weights| (weights.elements.transposed(&order), weights.bytes())),
            values: (values.elements.transposed(&order), values.bytes_mut()),
            indices: indices
                .as_mut()
                .map(|indices| (indices.elements.transposed(&order), indices.bytes_mut())),
        };
        backend::without_the_gil(py, |progress| {
            let mut job = if order.is_sorted() { job } else { transposed(&job, &order)? };
            if let Some(part) = part {
                job = job.region(&in_order(&part, &order))?.job().clone();
            }
            arrays.pool(&backend::pooler(backend)?, &job, progress)
        })?;
    }
    Ok((values.object, indices.map(|indices| indices.object)))
}

/// The same job on the array with its axes in this `order`, which is the one that they have in memory.
fn transposed(job: &Job, order: &[usize]) -> Result<Job, Error> {
    let place = |axis: &isize| {
        let axis = axis.rem_euclid(order.len() as isize) as usize;
        order.iter().position(|&other| other == axis).map(|place| place as isize)
    };
    let first: Vec<_> = job.axes().iter().map(|&axis| axis as isize).collect();
    let moved = |op: &Pool| {
        let axes = op.get_axes().unwrap_or(&first);
        op.clone().axes(axes.iter().filter_map(place).collect::<Vec<_>>())
    };
    let ops: Vec<_> = job.ops().iter().map(moved).collect();
    let (input, shape) = (job.input(), in_order(job.input().shape(), order));
    let weights = input.weights().map(|weights| weights.dense(&shape));
    Job::chain(&ops, &weights.iter().try_fold(input.dense(&shape), TensorInfo::with_weights)?)
}

/// A result of the input's type keeps its byte order, and is of booleans if the input is and no type was named.
pub fn output_descr<'py>(input: &Array<'py>, job: &Job) -> PyResult<Bound<'py, numpy::PyArrayDescr>> {
    let (dtype, own) = (job.output().dtype(), input.object.dtype());
    if dtype == input.elements.dtype && !(own.kind() == b'b' && names_a_type(job)) {
        return Ok(own);
    }
    numpy::PyArrayDescr::new(own.py(), format!("{}{}", &dtype.name()[..1], dtype.size()))
}

fn checked<'py>(
    out: NumPy<'py>,
    descr: &Bound<'py, numpy::PyArrayDescr>,
    shape: &[usize],
) -> PyResult<Array<'py>> {
    let given = out.dtype();
    if (given.kind(), given.itemsize()) != (descr.kind(), descr.itemsize()) {
        return Err(PyTypeError::new_err(format!("invalid out: it is {given}, and the result is {descr}")));
    }
    if out.shape() != shape {
        let given = out.shape();
        return Err(PyValueError::new_err(format!(
            "invalid out: its shape is {given:?}, and the result's is {shape:?}"
        )));
    }
    Array::writable(out)
}
