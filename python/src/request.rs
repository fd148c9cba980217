//! What the caller asked for, as the crate's descriptors and tensors.

use numpy::prelude::*;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde_json::Value;
use wgpu_pooling::{Convention, DType, Error, Job, Pool, Quantization, Scalar, TensorInfo};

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

    /// Checks a pooling, and gives its job on the whole array.
    pub fn job(&self) -> PyResult<Job> {
        let op: Pool = self.descriptor()?;
        let job = Job::forward(&op, &self.input).map_err(exception)?;
        // Any byte but 0 and 1 would be no boolean.
        let picks = op.get_reduce().picks_a_tap() && op.get_border().is_none() && op.get_clamp().is_none();
        if !self.is_bool || op.get_output_type().is_some() || job.output().dtype() != DType::U8 || picks {
            return Ok(job);
        }
        let within = |bound: Scalar| bound.to_f64().clamp(0.0, 1.0);
        let (low, high) = op.get_clamp().map_or((0.0, 1.0), |(low, high)| (within(low), within(high)));
        Job::forward(&op.clamp(low, high), &self.input).map_err(exception)
    }
}

/// The JSON descriptor that pools a mask as these keywords pool its array.
#[pyfunction]
pub fn for_mask(keywords: &Bound<'_, PyDict>) -> PyResult<String> {
    let mut keys = keywords::descriptor(keywords)?;
    keys.remove("quantization");
    Ok(Pool::try_from(Value::from(keys)).map_err(exception)?.for_mask().to_json())
}
