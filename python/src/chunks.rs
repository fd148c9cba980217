//! What the Python code needs to know to pool an array that it doesn't hold. Such an array is given as a
//! stand-in, which has its shape and type and no memory.

use std::ops::Range;

use numpy::PyArrayDescr;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use wgpu_pooling::{Error, Job, Layout, Padding, Pool, TensorInfo, external};

use crate::forward::output_descr;
use crate::memory::{Array, NumPy};
use crate::request::Request;

/// The start and end of a run of outputs along one axis, and then of the inputs that it needs.
type Span = [(usize, usize); 2];

/// Cuts the result along each axis. An output goes with the chunk in which its window begins, and the chunks
/// of each axis begin at its `starts`. The second value is the result's type.
#[pyfunction]
pub fn cut<'py>(
    stand_in: NumPy<'py>,
    keywords: &Bound<'py, PyDict>,
    starts: Vec<Vec<usize>>,
) -> PyResult<(Vec<Vec<Span>>, Bound<'py, PyArrayDescr>)> {
    let input = Array::new(stand_in)?;
    let request = Request::new(&input, input.elements.shape.clone(), keywords)?;
    let job = request.plain_job()?;
    let (shape, mut spans) = (request.output_shape(&job), Vec::new());
    for (axis, starts) in starts.iter().enumerate() {
        let along = request.pooled.iter().position(|&pooled| pooled == axis).filter(|_| !shape.contains(&0));
        let first = |&start: &usize| along.map_or(start, |along| first_window_from(&job, along, start));
        let mut edges: Vec<_> =
            [0].into_iter().chain(starts.iter().filter(|&&start| start > 0).map(first)).collect();
        edges.retain(|&edge| edge == 0 || edge < shape[axis]);
        edges.dedup();
        edges.push(shape[axis]);
        let span = |edges: &[usize]| {
            let outputs = edges[0]..edges[1];
            let inputs =
                along.map_or(Ok(outputs.clone()), |along| inputs_under(&job, along, outputs.clone()))?;
            Ok([outputs, inputs].map(|range| (range.start, range.end)))
        };
        spans.push(
            edges.windows(2).map(span).collect::<Result<_, _>>().map_err(|error| request.explain(error))?,
        );
    }
    Ok((spans, output_descr(&input, &job)))
}

/// The axis of the job's tensors that is pooled axis number `along`.
fn tensor_axis(job: &Job, along: usize) -> usize {
    along + if job.op().get_layout() == Layout::ChannelsLast { 1 } else { 2 }
}

/// How many windows begin before the element at `start`.
fn first_window_from(job: &Job, along: usize, start: usize) -> usize {
    let shape = job.output().shape();
    let (mut unknown, mut position) = (0..shape[tensor_axis(job, along)], vec![0; shape.len() - 2]);
    while !unknown.is_empty() {
        position[along] = unknown.start.midpoint(unknown.end);
        match job.window_at(&position).is_ok_and(|sides| sides[along].start < start as i64) {
            true => unknown.start = position[along] + 1,
            false => unknown.end = position[along],
        }
    }
    unknown.start
}

fn inputs_under(job: &Job, along: usize, outputs: Range<usize>) -> Result<Range<usize>, Error> {
    let (axis, mut region) = (tensor_axis(job, along), vec![0..1; job.output().shape().len()]);
    region[axis] = outputs;
    Ok(job.region(&region)?.input()[axis].clone())
}

/// The pooled axes, and each level's window along them. The factor is given as the `window` of `keywords`.
#[pyfunction]
pub fn level_windows(
    stand_in: NumPy<'_>,
    keywords: &Bound<'_, PyDict>,
    levels: i64,
) -> PyResult<(Vec<usize>, Vec<Vec<u32>>)> {
    if !(1..=31).contains(&levels) {
        return Err(PyValueError::new_err(format!("invalid levels: {levels} must be from 1 to 31")));
    }
    let input = Array::new(stand_in)?;
    let request = Request::new(&input, input.elements.shape.clone(), keywords)?;
    let as_factor = |error| {
        let message = request.explain(error).value(keywords.py()).to_string();
        PyValueError::new_err(message.replace("invalid window", "invalid factor"))
    };
    let op = Pool::from_json(&crate::keywords::text(&request.keys)).map_err(as_factor)?;
    // Padding lets a factor be larger than its axis, so that only its own faults are found.
    let padded = Pool::max(op.get_window().clone()).padding(Padding::Same).layout(op.get_layout());
    let job =
        Job::forward(&padded, &TensorInfo::new(input.elements.dtype, request.plain.shape(&request.shape)));
    let sides = job.and_then(|job| job.window_at(&vec![0; request.pooled.len()])).map_err(as_factor)?;
    if sides.iter().all(|side| side.taps == 1) {
        return Err(PyValueError::new_err("invalid factor: it must be more than 1 along some axis"));
    }
    let window = |level| {
        let along = sides.iter().zip(&request.pooled);
        along.map(|(side, &axis)| external::level_window(side.taps, level, request.shape[axis])).collect()
    };
    let windows = (1..=levels as u32).map(window).collect();
    Ok((request.pooled, windows))
}
