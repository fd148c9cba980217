//! What is benchmarked: each workload's data, and the check of its result.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use wgpu_pooling::half::{bf16, f16};
use wgpu_pooling::{Backend, DType, Job, Layout, Output, Pool, Pooler, Reduce, Saved, Slot, TensorInfo};
use wgpu_pooling_benches::{Call, Workload, parse};

use super::data::{self, random};
use crate::array::{Array, Tolerance, compare, compare_indices};
use crate::files::{Outputs, read_text};
use crate::npy;

/// The reference takes seconds over this many taps. Of a job with more, it checks only the two ends.
const MOST_CHECKED_TAPS: u64 = 1 << 27;
/// One type of each size.
pub const COMPARED_TYPES: [DType; 3] = [DType::F32, DType::F16, DType::U8];

/// The workloads in `files`, or in the `built_in` lists if there are no files. If `only` isn't empty,
/// it keeps just those whose names contain one of its texts.
pub fn load(files: &[PathBuf], built_in: &[&str], only: &[String]) -> Result<Vec<Workload>> {
    let read =
        |path: &PathBuf| parse(&read_text(path)?).with_context(|| format!("cannot read {}", path.display()));
    let lists: Result<Vec<_>> = match files {
        [] => built_in.iter().copied().map(parse).collect(),
        _ => files.iter().map(read).collect(),
    };
    let mut workloads = lists?.concat();
    workloads.retain(|workload| is_chosen(workload, only));
    ensure!(!workloads.is_empty(), "there are no workloads to run");
    Ok(workloads)
}

pub fn is_chosen(workload: &Workload, only: &[String]) -> bool {
    only.is_empty() || only.iter().any(|text| workload.name.contains(text))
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
    /// The batch is repeated until the input has at least `least_bytes`.
    pub fn new(workload: &Workload, layout: Layout, dtype: DType, least_bytes: u64) -> Result<Self> {
        let [forward, job] = workload.jobs(layout, dtype, least_bytes)?;
        let (op, info, pooled) = (forward.op().clone(), forward.input().clone(), forward.output().clone());
        let sums = matches!(op.get_reduce(), Reduce::Avg | Reduce::L2 | Reduce::Lp(_));
        Ok(Self { op, call: workload.call, job, sums, labels: workload.labels, info, pooled })
    }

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
        let (smallest, epsilon) = match self.job.output().dtype() {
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
