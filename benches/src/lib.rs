//! The workload files of this folder, as jobs. The command's `bench` and `trial` read them, and so does gpu-stats.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use wgpu_pooling::{DType, Divisor, Job, Layout, Pool, Reduce, TensorInfo, Window};

/// Poolings from real models.
pub const MODELS: &str = include_str!("../workloads.json");
/// Poolings of images and volumes.
pub const IMAGING: &str = include_str!("../imaging.json");
/// Jobs at the sizes that an application or a page has, with no batch to fill a device.
pub const ONE_ITEM: &str = include_str!("../one-item.json");
/// Medians of a picture.
pub const MEDIANS: &str = include_str!("../medians.json");
/// Argmax, adaptive windows, backward and unpool.
pub const OPERATOR: &str = include_str!("../operator.json");
/// The Python script that times workloads in PyTorch.
pub const PYTORCH_SCRIPT: &str = include_str!("../peers/torch_pools.py");

/// Reads a workload file.
pub fn parse(json: &str) -> Result<Vec<Workload>> {
    Ok(serde_json::from_str(json)?)
}

/// One row of a workload file, apart from its layout.
#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Workload {
    /// What the row is called.
    #[serde(default = "unnamed")]
    pub name: String,
    used_in: Option<String>,
    /// A reduction's name, `argmax`, `l1`, `l3` or `decile`, perhaps after `global_` or `adaptive_`.
    pub op: String,
    /// The input's shape, with its channels first.
    pub shape: Vec<usize>,
    /// A sliding window's taps.
    pub window: Option<Vec<u32>>,
    /// How far it moves.
    pub stride: Option<Vec<u32>>,
    /// The padding on both sides.
    pub pad: Option<Vec<u32>>,
    dilation: Option<Vec<u32>>,
    output: Option<Vec<u32>>,
    #[serde(default)]
    count_include_pad: bool,
    /// Which way it goes.
    #[serde(default)]
    pub call: Call,
    /// The one type to run it in.
    pub dtype: Option<String>,
    /// These three are spelt as in a descriptor. With `nodata`, one element in twenty has that value.
    footprint: Option<Value>,
    border: Option<Value>,
    nodata: Option<Value>,
    /// The input is made of patches of this many different values, as a segmentation is.
    pub labels: Option<u32>,
}

/// Which way a workload goes.
#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Call {
    /// Forward.
    #[default]
    Pool,
    /// Backward, with saved indices if `op` is `argmax`.
    Backward,
    /// Back to where the indices say.
    Unpool,
}

fn unnamed() -> String {
    "unnamed".into()
}

impl Workload {
    /// Its forward job, and the job of its call. The batch is repeated until the input has at least `least_bytes`.
    pub fn jobs(&self, layout: Layout, dtype: DType, least_bytes: u64) -> Result<[Job; 2]> {
        let (op, mut shape) = (self.pool()?.layout(layout), self.shape.clone());
        if layout == Layout::ChannelsLast && shape.len() > 1 {
            shape[1..].rotate_left(1);
        }
        let bytes = TensorInfo::new(dtype, &shape[..]).buffer_size();
        if let Some(batch) = shape.first_mut() {
            *batch *= least_bytes.div_ceil(bytes.max(1)).max(1) as usize;
        }
        let input = TensorInfo::new(dtype, shape);
        let forward = Job::forward(&op, &input)?;
        let job = match self.call {
            Call::Pool => forward.clone(),
            Call::Backward if op.get_indices().is_some() => {
                Job::backward(&op, &input, forward.output())?.with_saved_indices()?
            }
            Call::Backward => Job::backward(&op, &input, forward.output())?,
            Call::Unpool => Job::unpool(&op, forward.output(), input.shape())?,
        };
        Ok([forward, job])
    }

    fn pool(&self) -> Result<Pool> {
        let (window, reduce) = match self.op.split_once('_') {
            Some(("global", reduce)) => (Window::Global, reduce),
            Some(("adaptive", reduce)) => {
                (Window::adaptive(self.output.clone().context("it has no output size")?), reduce)
            }
            _ => (self.window.clone().context("it has no window")?.into(), self.op.as_str()),
        };
        let pool = match reduce {
            "argmax" => Pool::argmax(window),
            "l1" => Pool::new(Reduce::Lp(1.0), window),
            "l3" => Pool::new(Reduce::Lp(3.0), window),
            "decile" => Pool::quantile(0.9, window),
            "avg" if self.count_include_pad => Pool::avg(window).divisor(Divisor::Padded),
            name => Pool::new(
                name.parse().with_context(|| format!("op \"{}\" is not a workload's", self.op))?,
                window,
            ),
        };
        let pool = self.stride.clone().into_iter().fold(pool, Pool::stride);
        let pool = self.dilation.clone().into_iter().fold(pool, Pool::dilation);
        let mut op = json!(self.pad.clone().into_iter().fold(pool, Pool::padding));
        op["footprint"] = json!(self.footprint);
        (op["border"], op["nodata"]) = (json!(self.border), json!(self.nodata));
        Ok(serde_json::from_value(op)?)
    }
}
