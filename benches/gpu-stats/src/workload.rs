//! The workload files of `benches/`, and the shapes near each workload.

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_json::{Value, json};
use wgpu_pooling::{DType, Divisor, Job, Layout, Pool, TensorInfo, Window};

#[derive(Clone, Deserialize)]
pub struct Workload {
    pub name: String,
    pub dtype: Option<String>,
    op: String,
    /// Channels first.
    shape: Vec<usize>,
    window: Option<Vec<u32>>,
    stride: Option<Vec<u32>>,
    pad: Option<Vec<u32>>,
    dilation: Option<Vec<u32>>,
    output: Option<Vec<u32>>,
    #[serde(default)]
    count_include_pad: bool,
    call: Option<String>,
    border: Option<Value>,
    nodata: Option<Value>,
}

impl Workload {
    /// Whether its window is global, or has at most five taps along every axis.
    pub fn is_small(&self) -> bool {
        self.op.starts_with("global")
            || self.window.as_ref().is_some_and(|taps| taps.iter().all(|&taps| taps <= 5))
    }

    /// The same workload at an odd width, with 3 and 17 channels, and with windows of 4 and 7.
    pub fn neighbours(&self) -> Vec<Self> {
        let named = |what: &str| Self { name: format!("{}/{what}", self.name), ..self.clone() };
        let mut all = Vec::new();
        if self.shape.last().is_some_and(|width| width % 2 == 0) {
            let mut odd = named("odd");
            odd.shape[self.shape.len() - 1] += 1;
            all.push(odd);
        }
        for channels in [3, 17].into_iter().filter(|&channels| channels != self.shape[1]) {
            // The batch makes up for fewer channels, so that the job still fills a device.
            let mut other = named(&format!("c{channels}"));
            (other.shape[0], other.shape[1]) = ((self.shape[0] * self.shape[1]).div_ceil(channels), channels);
            all.push(other);
        }
        let Some(window) = &self.window else { return all };
        for taps in [4, 7].into_iter().filter(|taps| !window.contains(taps)) {
            let mut other = named(&format!("k{taps}"));
            let resized = |values: &[u32], to: u32| {
                window.iter().zip(values).map(|(&old, &value)| if old == 1 { value } else { to }).collect()
            };
            other.window = Some(resized(window, taps));
            // Windows that lay side by side still do, and padded ones stay centred.
            other.stride = self
                .stride
                .as_ref()
                .map(|stride| if stride == window { resized(stride, taps) } else { stride.clone() });
            other.pad = self
                .pad
                .as_ref()
                .map(|pad| resized(pad, if pad.iter().any(|&pad| pad > 0) { taps / 2 } else { 0 }));
            all.push(other);
        }
        all
    }

    pub fn job(&self, layout: Layout, dtype: DType) -> Result<Job> {
        let (window, reduce) = match self.op.split_once('_') {
            Some(("global", reduce)) => (Window::Global, reduce),
            Some(("adaptive", reduce)) => {
                (Window::adaptive(self.output.clone().context("it has no output size")?), reduce)
            }
            _ => (self.window.clone().context("it has no window")?.into(), self.op.as_str()),
        };
        let op = match reduce {
            "max" => Pool::max(window),
            "min" => Pool::min(window),
            "argmax" => Pool::argmax(window),
            "avg" if self.count_include_pad => Pool::avg(window).divisor(Divisor::Padded),
            "avg" => Pool::avg(window),
            "median" => Pool::median(window),
            "mode" => Pool::mode(window),
            other => bail!("\"{other}\" is not max, min, avg, argmax, median or mode"),
        };
        let op = self.stride.clone().into_iter().fold(op.layout(layout), Pool::stride);
        let op = self.dilation.clone().into_iter().fold(op, Pool::dilation);
        let op = self.pad.clone().into_iter().fold(op, Pool::padding);
        let mut op = json!(op);
        (op["border"], op["nodata"]) = (json!(self.border), json!(self.nodata));
        let op: Pool = serde_json::from_value(op)?;

        let mut shape = self.shape.clone();
        if layout == Layout::ChannelsLast {
            shape[1..].rotate_left(1);
        }
        let input = TensorInfo::new(dtype, shape);
        let forward = Job::forward(&op, &input)?;
        Ok(match self.call.as_deref() {
            None | Some("pool") => forward,
            Some("backward") if reduce == "argmax" => {
                Job::backward(&op, &input, forward.output())?.with_saved_indices()?
            }
            Some("backward") => Job::backward(&op, &input, forward.output())?,
            Some("unpool") => Job::unpool(&op, forward.output(), input.shape())?,
            Some(other) => bail!("\"{other}\" is not pool, backward or unpool"),
        })
    }
}
