//! `pool`: of a whole array, or of one block of a larger one.

use std::ops::Range;

use numpy::prelude::*;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use wgpu_pooling::{Error, Job, Pool, TensorInfo};

use crate::arrangement::Arrangement;
use crate::arrays::Arrays;
use crate::backend;
use crate::errors::tuple;
use crate::memory::{Array, NumPy};
use crate::request::Request;
use crate::strided::Strided;

/// The shape of a whole array, and the start and end on each axis of the part of its result to make.
type Part = (Vec<usize>, Vec<(usize, usize)>);

/// Gives the values, and the indices if there are any. With a `part`, `array` is the block that it needs.
#[pyfunction]
pub fn pool<'py>(
    array: NumPy<'py>,
    keywords: &Bound<'py, PyDict>,
    out: Option<NumPy<'py>>,
    backend: Option<&str>,
    part: Option<Part>,
) -> PyResult<(NumPy<'py>, Option<NumPy<'py>>)> {
    let (py, backend, input) = (array.py(), backend::parse(backend)?, Array::new(array)?);
    let (whole, part) = part.unzip();
    let request = Request::new(&input, whole.unwrap_or_else(|| input.elements.shape.clone()), keywords)?;
    let plain = request.plain_job()?;
    let part: Option<Vec<_>> = part.map(|ranges| ranges.into_iter().map(|(start, end)| start..end).collect());
    let shape = match &part {
        Some(ranges) => ranges.iter().map(Range::len).collect(),
        None => request.output_shape(&plain),
    };

    let order = if request.has_layout { (0..shape.len()).collect() } else { input.elements.memory_order() };
    let descr = output_descr(&input, &plain);
    let mut values = match out {
        Some(out) => checked(out, &descr, &shape)?,
        None => Array::empty(&descr, &shape, &order)?,
    };
    let indices = plain.op().get_indices().map(|_| Array::empty(&numpy::dtype::<u32>(py), &shape, &order));
    let (mut indices, input) = (indices.transpose()?, input.apart_from(&values)?);
    if !shape.contains(&0) {
        let mut arrays = Arrays {
            input: (input.elements.clone(), input.bytes()),
            values: (values.elements.clone(), values.bytes_mut()),
            indices: indices.as_mut().map(|indices| (indices.elements.clone(), indices.bytes_mut())),
        };
        backend::without_the_gil(py, || {
            let explain = |error| request.explain(error);
            let (arrangement, op) = arrange(&request, plain.op(), &order, &arrays).map_err(explain)?;
            let job = job(&request, &arrangement, &op, &arrays.input.0, part.as_deref()).map_err(explain)?;
            arrays.pool(&backend::pooler(backend, Some(&job))?, &job, &arrangement).map_err(explain)
        })?;
    }
    Ok((values.object, indices.map(|indices| indices.object)))
}

pub fn output_descr<'py>(input: &Array<'py>, job: &Job) -> Bound<'py, numpy::PyArrayDescr> {
    match job.op().get_output_type() {
        Some(_) => numpy::dtype::<f32>(input.object.py()),
        None => input.object.dtype(),
    }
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
        let (given, shape) = (tuple(out.shape()), tuple(shape));
        return Err(PyValueError::new_err(format!(
            "invalid out: its shape is {given}, and the result's is {shape}"
        )));
    }
    Array::writable(out)
}

/// Pools the axes in the order that they have in memory, unless indices are numbered by the caller's order.
fn arrange(
    request: &Request,
    plain: &Pool,
    order: &[usize],
    arrays: &Arrays<'_>,
) -> Result<(Arrangement, Pool), Error> {
    if request.has_layout {
        return Ok((Arrangement::given(plain.get_layout(), order.len()), plain.clone()));
    }
    let stored: Vec<_> = order.iter().copied().filter(|axis| request.pooled.contains(axis)).collect();
    let (pooled, op) = match stored == request.pooled || arrays.indices.is_some() {
        true => (&request.pooled, plain.clone()),
        false => (&stored, request.op_along(&stored)?),
    };
    let mut all = vec![&arrays.input.0, &arrays.values.0];
    all.extend(arrays.indices.as_ref().map(|(indices, _)| indices));
    let arrangement = Arrangement::fitted(pooled, order, &all);
    let op = op.layout(arrangement.layout);
    Ok((arrangement, op))
}

/// The job on each of the arrangement's tensors.
fn job(
    request: &Request,
    arrangement: &Arrangement,
    op: &Pool,
    input: &Strided,
    part: Option<&[Range<usize>]>,
) -> Result<Job, Error> {
    let on = |shape: Vec<usize>| Job::forward(op, &request.quantized(TensorInfo::new(input.dtype, shape)));
    let block = arrangement.shape(&input.shape);
    let Some(part) = part else { return on(block) };
    // Axes that were joined aren't pooled, so it doesn't matter where along them the block lies.
    let place = |(group, size): (&Vec<usize>, usize)| match group[..] {
        [axis] => (request.shape[axis], part[axis].clone()),
        _ => (size, 0..size),
    };
    let (whole, ranges): (Vec<_>, Vec<_>) = arrangement.groups.iter().zip(block).map(place).unzip();
    Ok(on(whole)?.region(&ranges)?.job().clone())
}
