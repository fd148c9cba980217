//! What the Python code needs to know to pool an array that it doesn't hold. Such an array is given as a
//! stand-in, which has its shape and type and no memory.

use numpy::PyArrayDescr;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use wgpu_pooling::{Convention, Error, Job, Pool, Pyramid, Span};

use crate::errors::exception;
use crate::forward::output_descr;
use crate::memory::{Array, NumPy};
use crate::request::Request;

/// What an array says of its axes: their names, or whether they are taken for an OME image's.
#[derive(FromPyObject)]
pub enum Names {
    AreOme(bool),
    Given(Vec<String>),
}

fn request(
    stand_in: &Array<'_>,
    weights: Option<NumPy<'_>>,
    keywords: &Bound<'_, PyDict>,
    names: Names,
) -> PyResult<Request> {
    let weights = weights.map(Array::new).transpose()?;
    let mut request = Request::new(stand_in, weights.as_ref(), &stand_in.elements.shape, keywords)?;
    request.input = match names {
        Names::AreOme(false) => request.input,
        Names::AreOme(true) => request.input.with_convention(Convention::Ome),
        Names::Given(names) => request.input.with_convention(Convention::Named(names)),
    };
    Ok(request)
}

/// The start and end of a run of outputs along one axis, and then of the inputs that it needs.
type Ends = [(usize, usize); 2];

/// Cuts the result along each axis, whose chunks begin at its `starts`. It also gives the result's type, and the
/// pooled axes unless a layout names them.
#[pyfunction]
#[expect(clippy::type_complexity, reason = "Python unpacks it")]
pub fn cut<'py>(
    stand_in: NumPy<'py>,
    weights: Option<NumPy<'py>>,
    keywords: &Bound<'py, PyDict>,
    names: Names,
    starts: Vec<Vec<usize>>,
) -> PyResult<(Vec<Vec<Ends>>, Bound<'py, PyArrayDescr>, Option<Vec<usize>>)> {
    let input = Array::new(stand_in)?;
    let job = request(&input, weights, keywords, names)?.job()?;
    let ends = |Span { output, input, .. }: Span| [output, input].map(|range| (range.start, range.end));
    let along =
        |(axis, starts): (usize, &Vec<_>)| Ok(job.spans(axis, starts)?.into_iter().map(ends).collect());
    let spans = starts.iter().enumerate().map(along).collect::<Result<_, _>>().map_err(exception)?;
    Ok((spans, output_descr(&input, &job)?, job.layout().is_none().then(|| job.axes().to_vec())))
}

/// What a pooling, a chain or a level of a pyramid would make.
#[pyclass(frozen, get_all)]
pub struct Plan {
    /// That of its first step, as JSON.
    descriptor: String,
    axes: Vec<usize>,
    shape: Vec<usize>,
    /// Whether each of its elements is one of the array's, as labels must be.
    picks_a_tap: bool,
    stays_in_range: bool,
    /// Along every axis, how many of the array's elements make one of its own, and where its first begins.
    steps: Vec<f64>,
    origins: Vec<f64>,
    /// The centre of that first element, if that of the array's element `i` is at `i`.
    centres: Vec<f64>,
}

impl Plan {
    fn of(job: Job) -> Result<Self, Error> {
        let sampling = job.sampling()?;
        Ok(Self {
            descriptor: job.op().to_json(),
            axes: job.axes().to_vec(),
            shape: job.output().shape().to_vec(),
            picks_a_tap: job.ops().iter().all(|op| op.get_reduce().picks_a_tap()),
            stays_in_range: job.ops().iter().all(Pool::stays_in_range),
            steps: sampling.iter().map(|axis| axis.step).collect(),
            origins: sampling.iter().map(|axis| axis.origin).collect(),
            centres: sampling.iter().map(|axis| axis.centre(0)).collect(),
        })
    }
}

#[pyfunction]
pub fn plan(stand_in: NumPy<'_>, keywords: &Bound<'_, PyDict>, names: Names) -> PyResult<Plan> {
    Plan::of(request(&Array::new(stand_in)?, None, keywords, names)?.job()?).map_err(exception)
}

/// `keywords` has a pyramid's keys.
#[pyfunction]
pub fn levels(stand_in: NumPy<'_>, keywords: &Bound<'_, PyDict>, names: Names) -> PyResult<Vec<Plan>> {
    let request = request(&Array::new(stand_in)?, None, keywords, names)?;
    let jobs = request.descriptor::<Pyramid>()?.jobs(&request.input);
    jobs.and_then(|jobs| jobs.into_iter().map(Plan::of).collect()).map_err(exception)
}
