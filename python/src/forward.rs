//! `pool`: of a whole array, or of one block of a larger one.

use std::ops::Range;

use numpy::prelude::*;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use wgpu_pooling::{
    Backend, CpuPrepared, Error, Job, Output, Pool, Pooler, Slices, Store, TensorInfo, TensorView, external,
};

use crate::arrangement::Arrangement;
use crate::backend;
use crate::errors::tuple;
use crate::memory::{Array, NumPy};
use crate::request::Request;
use crate::strided::Strided;

/// The most bytes that are copied at a time, for elements that can't be pooled where they lie.
const CPU_SLAB: u64 = 8 << 20;
const GPU_SLAB: u64 = 256 << 20;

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

/// The elements that a call reads and writes, each with the bytes that they lie in.
struct Arrays<'a> {
    input: (Strided, &'a [u8]),
    values: (Strided, &'a mut [u8]),
    indices: Option<(Strided, &'a mut [u8])>,
}

impl Arrays<'_> {
    fn pool(&mut self, pooler: &Pooler, job: &Job, arrangement: &Arrangement) -> Result<(), Error> {
        let (shape, mut prepared) = (self.input.0.shape.clone(), None);
        for position in arrangement.positions(&shape) {
            let tensor = |array| arrangement.tensor(array, &position);
            let mut tensors = Arrays {
                input: (tensor(&self.input.0), self.input.1),
                values: (tensor(&self.values.0), self.values.1),
                indices: self.indices.as_mut().map(|(array, bytes)| (tensor(array), &mut **bytes)),
            };
            // Every position has the same strides, so the first one's plan serves them all.
            if position.iter().all(|&at| at == 0) && pooler.backend() == Backend::Cpu {
                prepared = tensors.job_in_place(job).map(|job| CpuPrepared::new(&job)).transpose()?;
            }
            match &mut prepared {
                Some(prepared) => prepared.run(tensors.slices())?,
                None => {
                    let slab = if pooler.backend() == Backend::Gpu { GPU_SLAB } else { CPU_SLAB };
                    pooler.stream_blocking(job, slab, &mut Slabs { tensors, room: Vec::new() })?;
                }
            }
        }
        Ok(())
    }

    /// `job` on these tensors where they lie, counted from their first elements, if the crate's views can describe them.
    fn job_in_place(&self, job: &Job) -> Option<Job> {
        let view = |tensor: &Strided| Some(tensor.info()?.with_offset(0));
        let is_dense = |info: TensorInfo| info == TensorInfo::new(info.dtype(), info.shape());
        if self.indices.as_ref().is_some_and(|(indices, _)| !view(indices).is_some_and(is_dense)) {
            return None;
        }
        external::with_input(job, &view(&self.input.0)?).ok()?.with_output(&view(&self.values.0)?).ok()
    }

    fn slices(&mut self) -> Slices<'_> {
        let slices = Slices::new()
            .input(&self.input.1[self.input.0.offset as usize..])
            .output(&mut self.values.1[self.values.0.offset as usize..]);
        match &mut self.indices {
            Some((indices, bytes)) => {
                slices.indices_out(bytemuck::cast_slice_mut(&mut bytes[indices.offset as usize..]))
            }
            None => slices,
        }
    }
}

/// Tensors that go through a slab at a time.
struct Slabs<'a> {
    tensors: Arrays<'a>,
    room: Vec<u64>,
}

impl Store for Slabs<'_> {
    type Error = Error;

    fn read(&mut self, region: &[Range<usize>]) -> Result<TensorView<'_>, Error> {
        let (input, bytes) = &self.tensors.input;
        input.crop(region).view(bytes, &mut self.room)
    }

    fn write(&mut self, region: &[Range<usize>], output: Output) -> Result<(), Error> {
        let place = |made: &[u8], (tensor, bytes): &mut (Strided, &mut [u8])| {
            Strided::dense(tensor.dtype, output.values.shape()).copy(made, &tensor.crop(region), bytes);
        };
        place(output.values.as_bytes(), &mut self.tensors.values);
        if let Some((made, indices)) = output.indices.as_ref().zip(self.tensors.indices.as_mut()) {
            place(bytemuck::cast_slice(made), indices);
        }
        Ok(())
    }
}
