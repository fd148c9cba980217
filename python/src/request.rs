//! What the caller asked for, in terms of their own array's axes.

use numpy::prelude::*;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde_json::{Value, json};
use wgpu_pooling::{DType, Error, Indices, Job, Layout, Pool, Quantization, TensorInfo};

use crate::arrangement::Arrangement;
use crate::errors::{exception, tuple, with_message};
use crate::keywords::{self, Keys};
use crate::memory::Array;

pub struct Request {
    /// The descriptor. Its lists have a value for each of `pooled`.
    pub keys: Keys,
    pub pooled: Vec<usize>,
    /// The shape of the whole array, of which the call may have been given a block.
    pub shape: Vec<usize>,
    /// Whether the caller named a layout, and so has a batch axis and a channel axis.
    pub has_layout: bool,
    /// The tensors that the request is checked on, whose pooled axes are in the caller's order.
    pub plain: Arrangement,
    dtype: DType,
    is_bool: bool,
    quantization: Option<Quantization>,
}

fn invalid(key: &str, reason: impl std::fmt::Display) -> PyErr {
    PyValueError::new_err(format!("invalid {key}: {reason}"))
}

impl Request {
    /// `keywords` has the descriptor's keys, and may have `axes` and `quantization`.
    pub fn new(array: &Array<'_>, shape: Vec<usize>, keywords: &Bound<'_, PyDict>) -> PyResult<Self> {
        let (mut keys, rank) = (keywords::descriptor(keywords)?, shape.len());
        let quantization = keys.remove("quantization").map(serde_json::from_value).transpose();
        let quantization = quantization
            .map_err(|error| PyValueError::new_err(keywords::in_snake_case(&error.to_string())))?;
        let layout = keys.get("layout").map(|name| name.as_str().unwrap_or_default().parse::<Layout>());
        let layout = layout.transpose().map_err(exception)?;
        let pooled = match (keys.remove("axes"), layout) {
            (Some(_), Some(_)) => {
                return Err(invalid("axes", "layout names them too, so give one or the other"));
            }
            (Some(axes), None) => read_axes(&axes, rank)?,
            (None, Some(Layout::ChannelsLast)) => (1..rank.saturating_sub(1)).collect(),
            (None, Some(_)) => (2..rank).collect(),
            (None, None) => (0..rank).collect(),
        };
        let plain = match layout {
            Some(layout) => Arrangement::given(layout, rank),
            None if (1..=3).contains(&pooled.len()) => Arrangement::one_by_one(&pooled, rank),
            None => {
                let (count, shape) = (pooled.len(), tuple(&shape));
                return Err(invalid(
                    "axes",
                    format!("name one to three axes of shape {shape} to pool, not {count}"),
                ));
            }
        };
        let (dtype, is_bool) = (array.elements.dtype, array.object.dtype().kind() == b'b');
        Ok(Self { keys, pooled, shape, has_layout: layout.is_some(), plain, dtype, is_bool, quantization })
    }

    /// The description of one of the tensors, with the caller's quantisation.
    pub fn quantized(&self, info: TensorInfo) -> TensorInfo {
        self.quantization.into_iter().fold(info, TensorInfo::with_quantization)
    }

    /// Checks a pooling, and gives its job on one of the plain tensors.
    pub fn plain_job(&self) -> PyResult<Job> {
        let input = self.quantized(TensorInfo::new(self.dtype, self.plain.shape(&self.shape)));
        let job = self
            .op(&self.keys)
            .and_then(|op| Job::forward(&op, &input))
            .map_err(|error| self.explain(error))?;
        match job.op().get_indices() {
            Some(name @ (Indices::Image | Indices::Tensor | Indices::TensorColumnMajor))
                if !self.has_layout =>
            {
                Err(invalid(
                    "indices",
                    format!("\"{name}\" counts a batch and channels, so it needs a layout"),
                ))
            }
            _ => Ok(job),
        }
    }

    /// The shape of the result of the plain `job`, with the caller's axes.
    pub fn output_shape(&self, job: &Job) -> Vec<usize> {
        let mut shape = self.shape.clone();
        for (group, &size) in self.plain.groups.iter().zip(job.output().shape()) {
            group.iter().for_each(|&axis| shape[axis] = size);
        }
        shape
    }

    /// The same pooling for tensors that have the pooled axes in this other order.
    pub fn op_along(&self, order: &[usize]) -> wgpu_pooling::Result<Pool> {
        let mut keys = self.keys.clone();
        for key in ["window", "stride", "dilation", "padding"] {
            let value = match keys.get_mut(key) {
                Some(Value::Object(window)) => window.get_mut("adaptive"),
                value => value,
            };
            if let Some(Value::Array(values)) = value {
                let place = |axis| self.pooled.iter().position(|pooled| pooled == axis);
                *values = order.iter().filter_map(place).map(|place| values[place].clone()).collect();
            }
        }
        self.op(&keys)
    }

    fn op(&self, keys: &Keys) -> wgpu_pooling::Result<Pool> {
        let op = Pool::from_json(&keywords::text(keys))?;
        // Any byte but 0 and 1 would be no boolean.
        let picks = ["max", "min", "median", "mode"].iter().any(|name| keys["reduce"] == json!(name));
        if self.is_bool
            && op.get_output_type().is_none()
            && !(picks && op.get_border().is_none() && op.get_clamp().is_none())
        {
            let (low, high) = op.get_clamp().unwrap_or((0.0, 1.0));
            return Ok(op.clamp(low.clamp(0.0, 1.0), high.clamp(0.0, 1.0)));
        }
        Ok(op)
    }

    /// The error of a job on the plain tensors, with the caller's axes and spellings in place of the crate's.
    pub fn explain(&self, error: Error) -> PyErr {
        let count = self.pooled.len();
        let names = if count == 1 { &["length"][..] } else { &["width", "height", "depth"] };
        let mut message = keywords::in_snake_case(&error.to_string())
            .replace(&format!("{:?}", self.plain.shape(&self.shape)), &tuple(&self.shape))
            .replace(
                &format!("the shape is {count}D after its batch and channel axes"),
                &format!("the pooled axes are {}", tuple(&self.pooled)),
            );
        if !self.has_layout {
            message = message.replace("of shape [1, 1, ", "whose pooled axes are [");
        }
        for (name, axis) in names.iter().zip(self.pooled.iter().rev()) {
            message = message
                .replace(&format!("along the {name}"), &format!("along axis {axis}"))
                .replace(&format!("the padded {name}"), &format!("axis {axis}'s padded size"))
                .replace(&format!("the {name} "), &format!("axis {axis}'s size "));
        }
        with_message(&error, message)
    }
}

/// One axis or several, of which the negative ones count from the end.
fn read_axes(given: &Value, rank: usize) -> PyResult<Vec<usize>> {
    let mut axes = Vec::new();
    for value in given.as_array().map_or(std::slice::from_ref(given), Vec::as_slice) {
        let inside = value.as_i64().filter(|axis| (-(rank as i64)..rank as i64).contains(axis));
        let axis = inside.ok_or_else(|| invalid("axes", format!("a {rank}D array has no axis {value}")))?;
        let axis = axis.rem_euclid(rank as i64) as usize;
        if axes.contains(&axis) {
            return Err(invalid("axes", format!("axis {axis} is given twice")));
        }
        axes.push(axis);
    }
    Ok(axes)
}
