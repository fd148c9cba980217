//! What is benchmarked: the workload file, and each row's operation and data.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use wgpu_pooling::half::{bf16, f16};
use wgpu_pooling::{
    Backend, DType, Divisor, Indices, Job, Layout, Output, Pool, Pooler, Reduce, Saved, Slot, TensorInfo,
    Window,
};

use super::data::{self, random};
use crate::array::{Array, Tolerance, compare, compare_indices};
use crate::files::{Outputs, read_text};
use crate::npy;

pub const MODELS: &str = include_str!("../../../../benches/workloads.json");
pub const IMAGING: &str = include_str!("../../../../benches/imaging.json");
pub const OPERATOR: &str = include_str!("../../../../benches/operator.json");
/// The reference takes seconds over this many taps. Of a job with more, it checks only the two ends.
const MOST_CHECKED_TAPS: u64 = 1 << 27;
/// One type of each size.
pub const COMPARED_TYPES: [DType; 3] = [DType::F32, DType::F16, DType::U8];

/// The workloads in `files`, or in the `built_in` lists if there are no files. If `only` isn't empty,
/// it keeps just those whose names contain one of its texts.
pub fn load(files: &[PathBuf], built_in: &[&str], only: &[String]) -> Result<Vec<Workload>> {
    let parse = |text: &str| anyhow::Ok(serde_json::from_str::<Vec<Workload>>(text)?);
    let read =
        |path: &PathBuf| parse(&read_text(path)?).with_context(|| format!("cannot read {}", path.display()));
    let lists: Result<Vec<_>> = match files {
        [] => built_in.iter().copied().map(parse).collect(),
        _ => files.iter().map(read).collect(),
    };
    let mut workloads = lists?.concat();
    workloads.retain(|workload| only.is_empty() || only.iter().any(|text| workload.name.contains(text)));
    ensure!(!workloads.is_empty(), "there are no workloads to run");
    Ok(workloads)
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Workload {
    #[serde(default = "unnamed")]
    pub name: String,
    #[serde(rename = "used_in")]
    _used_in: Option<String>,
    /// `max`, `min`, `avg`, `argmax`, `median`, `mode`, `l1`, `l2` or `l3`, perhaps after `global_` or `adaptive_`.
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
    #[serde(default)]
    pub call: Call,
    pub dtype: Option<String>,
    /// These two are spelt as in a descriptor. With `nodata`, one element in twenty has that value.
    border: Option<Value>,
    nodata: Option<Value>,
    /// The input is made of patches of this many different values, as a segmentation is.
    labels: Option<u32>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Call {
    #[default]
    Pool,
    /// With saved indices if `op` is `argmax`.
    Backward,
    Unpool,
}

fn unnamed() -> String {
    "unnamed".into()
}

impl Workload {
    fn pool(&self) -> Result<Pool> {
        let (window, reduce) = match self.op.split_once('_') {
            Some(("global", reduce)) => (Window::Global, reduce),
            Some(("adaptive", reduce)) => {
                (Window::adaptive(self.output.clone().context("it has no output size")?), reduce)
            }
            _ => (self.window.clone().context("it has no window")?.into(), self.op.as_str()),
        };
        let pool = match reduce {
            "max" => Pool::max(window),
            "min" => Pool::min(window),
            "argmax" => Pool::max(window).indices(Indices::Plane),
            "median" => Pool::median(window),
            "mode" => Pool::mode(window),
            "l1" => Pool::new(Reduce::Lp(1.0), window),
            "l2" => Pool::new(Reduce::L2, window),
            "l3" => Pool::new(Reduce::Lp(3.0), window),
            "avg" if self.count_include_pad => Pool::avg(window).divisor(Divisor::Padded),
            "avg" => Pool::new(Reduce::Avg, window),
            _ => {
                bail!(
                    "op \"{}\" is not max, min, avg, argmax, median, mode, l1, l2 or l3, perhaps after global_ or adaptive_",
                    self.op
                )
            }
        };
        let pool = self.stride.clone().into_iter().fold(pool, Pool::stride);
        let pool = self.dilation.clone().into_iter().fold(pool, Pool::dilation);
        let mut op = json!(self.pad.clone().into_iter().fold(pool, Pool::padding));
        (op["border"], op["nodata"]) = (json!(self.border), json!(self.nodata));
        Ok(serde_json::from_value(op)?)
    }

    /// The batch is repeated until the input has at least `least_bytes`.
    pub fn instance(&self, layout: Layout, dtype: DType, least_bytes: u64) -> Result<Instance> {
        let op = self.pool()?.layout(layout);
        let mut shape = self.shape.clone();
        if layout == Layout::ChannelsLast && shape.len() > 1 {
            shape[1..].rotate_left(1);
        }
        let bytes = TensorInfo::new(dtype, &shape[..]).buffer_size();
        if let Some(batch) = shape.first_mut() {
            *batch *= least_bytes.div_ceil(bytes.max(1)).max(1) as usize;
        }
        let info = TensorInfo::new(dtype, shape);
        let forward = Job::forward(&op, &info)?;
        let job = match self.call {
            Call::Pool => forward.clone(),
            Call::Backward if self.op.ends_with("argmax") => {
                Job::backward(&op, &info, forward.output())?.with_saved_indices()?
            }
            Call::Backward => Job::backward(&op, &info, forward.output())?,
            Call::Unpool => Job::unpool(&op, forward.output(), info.shape())?,
        };
        let sums = matches!(op.get_reduce(), Reduce::Avg | Reduce::L2 | Reduce::Lp(_));
        Ok(Instance {
            op,
            call: self.call,
            job,
            sums,
            labels: self.labels,
            info,
            pooled: forward.output().clone(),
        })
    }
}

/// The bytes of each slot that a job reads.
pub type Data = Vec<(Slot, Vec<u8>)>;

/// A workload in one layout and type.
pub struct Instance {
    op: Pool,
    call: Call,
    pub job: Job,
    sums: bool,
    labels: Option<u32>,
    info: TensorInfo,
    pooled: TensorInfo,
}

/// Random data for each tensor that an instance may read.
pub struct Sample {
    input: Array,
    pooled: Array,
    /// For going back, the indices that pooling `input` gives.
    indices: Option<Vec<u32>>,
}

impl Instance {
    /// Makes random data, checks `pooler`'s result on it, and gives the bytes of each slot that is
    /// read, and that result. The reference checks the CPU, and the CPU, being quicker, checks a GPU.
    pub fn checked_data(&self, pooler: &Pooler) -> Result<(Data, Output)> {
        let oracle = if pooler.backend() == Backend::Gpu { Backend::Cpu } else { Backend::Reference };
        let oracle = Pooler::with_backend_blocking(oracle)?;
        let sample = self.sample(&oracle)?;
        let got = self.run(&sample, pooler)?;
        let sides = self.job.window_at(&vec![0; self.info.shape().len() - 2])?;
        let taps =
            sides.iter().map(|side| u64::from(side.taps)).product::<u64>() * self.pooled.element_count();
        if oracle.backend() == Backend::Reference
            && self.job.buffer_size(Slot::Indices).is_none()
            && self.call == Call::Pool
            && taps > MOST_CHECKED_TAPS
        {
            self.compare_ends(&sample, &got, taps.div_ceil(MOST_CHECKED_TAPS / 2), &oracle)?;
        } else {
            self.compare(got.values.as_bytes(), got.indices.as_deref(), &self.run(&sample, &oracle)?)?;
        }
        Ok((self.data(sample), got))
    }

    /// Cuts the output's longest axis into this many `parts`, and checks the first and the last.
    fn compare_ends(&self, sample: &Sample, got: &Output, parts: u64, oracle: &Pooler) -> Result<()> {
        let shape = self.pooled.shape();
        let longest = (0..shape.len()).max_by_key(|&axis| shape[axis]).unwrap_or(0);
        let length = shape[longest].div_ceil(parts as usize);
        for start in [0, shape[longest] - length] {
            let mut ranges: Vec<_> = shape.iter().map(|&size| 0..size).collect();
            ranges[longest] = start..start + length;
            let region = self.job.region(&ranges)?;
            let want = oracle.run_region_blocking(&region, sample.input.view()?.crop(region.input())?)?;
            self.compare(got.values.view().crop(&ranges)?.to_tensor()?.as_bytes(), None, &want)?;
        }
        Ok(())
    }

    pub fn sample(&self, oracle: &Pooler) -> Result<Sample> {
        // Whatever is added up is positive, so that the error bound is relative to the result.
        let mut input = random(&self.info, if self.sums { 0.0 } else { -1.0 });
        if let Some(count) = self.labels {
            data::make_labels(&mut input, count);
        }
        if let Some(nodata) = self.op.get_nodata() {
            data::scatter_nodata(&mut input, nodata, oracle)?;
        }
        let indices = match self.job.buffer_size(Slot::Indices) {
            Some(_) if self.call != Call::Pool => oracle.run_blocking(&self.op, input.view()?)?.indices,
            _ => None,
        };
        Ok(Sample { input, pooled: random(&self.pooled, 0.0), indices })
    }

    pub fn run(&self, Sample { input, pooled, indices }: &Sample, pooler: &Pooler) -> Result<Output> {
        Ok(match self.call {
            Call::Pool => pooler.run_blocking(&self.op, input.view()?),
            Call::Backward => {
                let saved =
                    indices.as_deref().into_iter().fold(Saved::input(input.view()?), Saved::with_indices);
                pooler.backward_blocking(&self.op, pooled.view()?, saved)
            }
            Call::Unpool => {
                let indices = indices.as_deref().unwrap_or_default();
                pooler.unpool_blocking(&self.op, pooled.view()?, indices, self.info.shape())
            }
        }?)
    }

    /// Fails with the first of these values or indices that is too far from `want`'s.
    pub fn compare(&self, values: &[u8], indices: Option<&[u32]>, want: &Output) -> Result<()> {
        compare(values, want.values.as_bytes(), want.values.info(), self.tolerance())?;
        compare_indices(indices, want.indices.as_deref(), want.values.shape())
    }

    pub fn data(&self, Sample { input, pooled, indices }: Sample) -> Data {
        let mut data = match self.call {
            Call::Pool => vec![(Slot::Input, input.bytes)],
            Call::Backward => vec![(Slot::Input, input.bytes), (Slot::Gradient, pooled.bytes)],
            Call::Unpool => vec![(Slot::Input, pooled.bytes)],
        };
        data.extend(indices.map(|indices| (Slot::Indices, bytemuck::cast_slice(&indices).to_vec())));
        data
    }

    /// Writes `STEM.input.npy` and `STEM.output.npy`, and going backward `STEM.gradient.npy`.
    pub fn save(&self, stem: &Path, data: &Data, output: &Output) -> Result<()> {
        ensure!(self.call != Call::Unpool, "--save is for forward and backward workloads");
        let (mut files, result) =
            (Outputs::default(), ("output", self.job.output(), output.values.as_bytes()));
        let gradient = self.job.gradient().map(|info| ("gradient", info, &data[1].1[..]));
        for (name, info, bytes) in [("input", &self.info, &data[0].1[..]), result].into_iter().chain(gradient)
        {
            npy::write(
                &mut files,
                Path::new(&format!("{}.{name}.npy", stem.display())),
                info.dtype(),
                info.shape(),
                bytes,
            )?;
        }
        files.commit()
    }

    /// A float sum may be off by 1e-5 and one unit in the last place. All else is exact.
    fn tolerance(&self) -> Tolerance {
        let (smallest, epsilon) = match self.info.dtype() {
            _ if !self.sums && self.call != Call::Backward => return Tolerance::default(),
            DType::F32 => (0.0, f32::EPSILON.into()),
            DType::F16 => (f16::MIN_POSITIVE_SUBNORMAL.into(), f64::from(f16::EPSILON)),
            DType::Bf16 => (0.0, bf16::EPSILON.into()),
            DType::F64 => return Tolerance { abs: 0.0, rel: 1e-13 },
            _ => return Tolerance::default(),
        };
        Tolerance { abs: smallest, rel: 1e-5 + epsilon }
    }
}
