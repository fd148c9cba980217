//! What the caller asked for, as the crate's descriptors and tensors.

use numpy::prelude::*;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde_json::Value;
use wgpu_pooling::{Border, Convention, DType, Error, Job, Pool, Quantization, Scalar, TensorInfo};

use crate::errors::exception;
use crate::keywords::{self, Keys};
use crate::memory::Array;

pub struct Request {
    pub keys: Keys,
    /// The whole array, of which the call may have been given a block. It is dense.
    pub input: TensorInfo,
    is_bool: bool,
}

impl Request {
    /// `keywords` has a descriptor's keys, and may have `quantization`. Only the type of the `weights` matters.
    pub fn new(
        array: &Array<'_>,
        weights: Option<&Array<'_>>,
        shape: &[usize],
        keywords: &Bound<'_, PyDict>,
    ) -> PyResult<Self> {
        let mut keys = keywords::descriptor(keywords)?;
        let quantization =
            keys.remove("quantization").map(Quantization::try_from).transpose().map_err(exception)?;
        let input = TensorInfo::new(array.elements.dtype, shape).with_convention(Convention::Array);
        let input = quantization.into_iter().fold(input, TensorInfo::with_quantization);
        let weights = weights.map(|weights| TensorInfo::new(weights.elements.dtype, shape));
        let input = weights.iter().try_fold(input, TensorInfo::with_weights).map_err(exception)?;
        Ok(Self { keys, input, is_bool: array.object.dtype().kind() == b'b' })
    }

    pub fn descriptor<T: TryFrom<Value, Error = Error>>(&self) -> PyResult<T> {
        T::try_from(self.keys.clone().into()).map_err(exception)
    }

    /// Checks a pooling or a chain, and gives its job on the whole array.
    pub fn job(&self) -> PyResult<Job> {
        let mut ops = steps(self.keys.clone()).map_err(exception)?;
        let job = Job::chain(&ops, &self.input).map_err(exception)?;
        // Any byte but 0 and 1 would be no boolean.
        let picks = |op: &Pool| {
            let adds_a_value =
                matches!(op.get_border(), Some(Border::Constant(_))) || op.get_clamp().is_some();
            op.get_reduce().picks_a_tap() && !adds_a_value
        };
        if !self.is_bool || names_a_type(&job) || job.output().dtype() != DType::U8 || ops.iter().all(picks) {
            return Ok(job);
        }
        let (last, within) = (ops.len() - 1, |bound: Scalar| bound.to_f64().clamp(0.0, 1.0));
        let (low, high) = ops[last].get_clamp().map_or((0.0, 1.0), |(low, high)| (within(low), within(high)));
        ops[last] = ops[last].clone().clamp(low, high);
        Job::chain(&ops, &self.input).map_err(exception)
    }
}

pub fn names_a_type(job: &Job) -> bool {
    job.ops().iter().any(|op| op.get_output_type().is_some())
}

/// The step that has these keys, and then those that are `following` it. Each may be a `filter`.
fn steps(mut first: Keys) -> Result<Vec<Pool>, Error> {
    let following = first.remove("following").and_then(|steps| steps.as_array().cloned());
    let step = |mut keys: Value| {
        let is_filter = keys.as_object_mut().and_then(|keys| keys.remove("filter")) == Some(true.into());
        Pool::try_from(keys).and_then(|op| if is_filter { op.as_filter() } else { Ok(op) })
    };
    [first.into()].into_iter().chain(following.into_iter().flatten()).map(step).collect()
}

/// The JSON descriptors that pool a mask as these keywords pool its array.
#[pyfunction]
pub fn for_mask(keywords: &Bound<'_, PyDict>) -> PyResult<Vec<String>> {
    let mut keys = keywords::descriptor(keywords)?;
    keys.remove("quantization");
    Ok(steps(keys).map_err(exception)?.iter().map(|op| op.for_mask().to_json()).collect())
}
