//! `run`: streams an array through poolings, so that it needn't fit in memory.

use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use wgpu_pooling::{DType, Indices, Job, Layout, Output, Pool, Reduce, TensorInfo};

use crate::array::Array;
use crate::batch::{Paths, Work};
use crate::files::{Outputs, Raw};
use crate::messages::{note_about, progress};
use crate::meta::{Colour, Meta, Sampling};
use crate::npy::Reading;
use crate::rounding::note_left_out;
use crate::sink::{Format, Sink};
use crate::slabs::{SlabFlag, Slabs};
use crate::source::Source;
use crate::steps::Steps;
use crate::tensors::{Axes, Common, report};
use crate::tiff::Samples;

/// Pool .npy tensors or TIFF stacks, of any size.
///
/// A .npy file is [N, C, ...], or [N, ..., C] if its channels come last, with 1 to 3 spatial axes.
#[derive(Args)]
#[command(mut_group("Operation", |group| group.required(false)))]
pub struct Run {
    #[command(flatten)]
    paths: Paths,
    /// Where to write the last step's indices, as uint32. A descriptor must have "indices".
    #[arg(long, value_name = "IDX.npy")]
    indices_out: Option<PathBuf>,
    #[command(flatten)]
    slab: SlabFlag,
    #[command(flatten)]
    steps: Steps,
    /// With --max and its like: the channels of a .npy file come last.
    #[arg(long, conflicts_with_all = ["Operation", "bare"])]
    channels_last: bool,
    #[command(flatten)]
    common: Common,
}

impl Run {
    pub fn run(self) -> Result<()> {
        if self.common.operation.is_given() {
            ensure!(
                !self.steps.is_given(),
                "a descriptor says all of how to pool, so it takes none of the short flags"
            );
        } else {
            ensure!(
                !self.steps.given().is_empty(),
                "{}, or with --op, --pytorch, --onnx or --webnn",
                Steps::NEEDED
            );
            self.steps.check(false)?;
        }
        match self.paths.work()? {
            Work::One(input, output) => {
                self.pool_file(input, output.context("name the output after the input")?)
            }
            Work::Many(batch) => {
                ensure!(self.indices_out.is_none(), "--indices-out is for one input");
                self.common.backend.for_light_work()?;
                batch.run(
                    |format| matches!(format, Format::Npy | Format::Tiff),
                    |input, output| self.pool_file(input, output),
                )
            }
        }
    }

    fn pool_file(&self, input: &Path, output: &Path) -> Result<()> {
        let (reading, picks_a_tap) =
            (self.common.reading(), self.steps.has(Reduce::Median) || self.steps.has(Reduce::Mode));
        let reading = Reading { keeps_type: reading.keeps_type || picks_a_tap, ..reading };
        let mut source = Source::open(input, Samples::Stored, Some(reading))?;
        let mut meta = source.meta.clone();
        let (view, axes, first) = self.view(&source, &mut meta)?;
        let jobs = self.plan(first, &view, &mut meta)?;
        let last = jobs.last().expect("there is a step");
        if matches!(meta.colour, Colour::Palette(_)) && !jobs.iter().all(|job| picks_an_element(job.op())) {
            note_about(input, "has a palette, which no longer suits the values, and is dropped");
            meta.colour = Colour::Grey;
        }

        // Any other name has always been given a .npy file.
        let format = |path| {
            Format::of(path, self.paths.format.as_deref().unwrap_or(source.extension)).unwrap_or(Format::Npy)
        };
        let mut outputs = Outputs::default();
        let mut values = Sink::new(&mut outputs, (output, format(output)), last.output(), axes, meta)?;
        let winners = TensorInfo::new(DType::U32, last.output().shape());
        let indices = self.indices_out.as_deref().map(|path| {
            Sink::new(
                &mut outputs,
                (path, Format::of(path, "npy").unwrap_or(Format::Npy)),
                &winners,
                axes,
                Meta::default(),
            )
        });
        let mut indices = indices.transpose()?;

        let bar = progress(jobs.iter().map(|job| job.output().element_count()).sum());
        let mut earlier: Option<Raw<_>> = None;
        for job in &jobs {
            // Each step but the last writes a file with no name, which the next one reads.
            let mut result = (!std::ptr::eq(job, last))
                .then(|| Raw::unnamed(&outputs.folder(), job.output()))
                .transpose()?;
            let mut read = |region: &[Range<usize>]| match &mut earlier {
                Some(raw) => {
                    Ok(Array::dense(&job.input().crop(region)?, raw.read(&job.input().crop(region)?)?))
                }
                None => source.read(&view.crop(region)?),
            };
            let mut write = |region: &[Range<usize>], output: Output| match &mut result {
                Some(raw) => Ok(raw.write(&job.output().crop(region)?, output.values.as_bytes())?),
                None => {
                    let mut found = indices.iter_mut().zip(&output.indices);
                    found.try_for_each(|(sink, found)| sink.write(region, bytemuck::cast_slice(found)))?;
                    values.write(region, output.values.as_bytes())
                }
            };
            let mut store = Slabs::new(&mut read, &mut write, &bar);
            self.common.backend.for_job(job)?.stream_blocking(job, self.slab.bytes(), &mut store)?;
            earlier = result;
        }
        // Windows can't replace a file that is open, and the output may be the input.
        drop((source, bar));
        [values].into_iter().chain(indices).try_for_each(Sink::finish)?;
        outputs.commit()?;
        report(output, last.output().dtype(), axes.of_file(last.output().shape()));
        Ok(())
    }

    /// The first pooling, for a tensor of this shape.
    fn first(&self, shape: &[usize]) -> Result<Pool> {
        let layout = if self.channels_last { Layout::ChannelsLast } else { Layout::ChannelsFirst };
        self.steps
            .pools()
            .into_iter()
            .next()
            .map_or_else(|| self.common.operation.pool(shape), |op| Ok(op.layout(layout)))
    }

    /// The tensor that the flags make of the source, the axes that its file has, and its first pooling.
    fn view(&self, source: &Source, meta: &mut Meta) -> Result<(TensorInfo, Axes, Pool)> {
        if let Some(array) = source.array() {
            let view = self.common.view.apply(array.clone())?;
            let (op, axes) = self.common.suit(view.shape(), |shape| self.first(shape))?;
            return Ok((axes.add(&view), axes, op));
        }
        let suit = |tensor: Option<(TensorInfo, Axes)>| {
            let (whole, axes) = tensor.expect("it is a picture");
            let view = axes
                .add(&self.common.view.apply(TensorInfo::new(whole.dtype(), axes.of_file(whole.shape())))?);
            // A picture's axes are known, so a framework is shown them in its usual order.
            let mut shape = view.shape().to_vec();
            shape[1..].rotate_right(1);
            let op = self.common.rounding.apply(self.first(&shape)?).layout(Layout::ChannelsLast);
            op.output_shape(view.shape())?;
            anyhow::Ok((whole, view, axes, op))
        };
        // A pooling that suits no volume, however deep, is for each page.
        let is_for_volumes = || {
            let mut shape = source.volume().expect("it is a picture").0.shape().to_vec();
            shape[1..].rotate_right(1);
            shape[2] = 1 << 16;
            self.first(&shape).is_ok_and(|op| op.layout(Layout::ChannelsFirst).output_shape(&shape).is_ok())
        };
        let (whole, view, axes, op) = match suit(source.volume()) {
            Err(error) if !is_for_volumes() => suit(source.pages()).map_err(|_| error)?,
            suited => suited?,
        };
        let start = |axis: usize| (view.offset() / whole.strides()[axis]) % whole.shape()[axis] as u64;
        let spatial = (1..whole.shape().len() - 1).rev();
        meta.resample(
            &spatial.map(|axis| Sampling { origin: start(axis) as f64, step: 1.0 }).collect::<Vec<_>>(),
        );
        Ok((view, axes, op))
    }

    /// Checks each step against what the one before it gives, and makes `meta` describe the last one's result.
    fn plan(&self, first: Pool, view: &TensorInfo, meta: &mut Meta) -> Result<Vec<Job>> {
        let later = self
            .steps
            .pools()
            .into_iter()
            .skip(1)
            .map(|op| self.common.rounding.apply(op).layout(first.get_layout()));
        let mut pools: Vec<_> = [first.clone()].into_iter().chain(later).collect();
        let last = pools.last_mut().expect("there is a step");
        if self.indices_out.is_some() && !self.common.operation.is_given() {
            *last = last.clone().indices(Indices::Plane);
        }
        ensure!(
            last.get_indices().is_some() || self.indices_out.is_none(),
            "--indices-out needs a descriptor with indices, such as \"indices\":\"plane\""
        );
        let mut jobs: Vec<Job> = Vec::new();
        for op in pools {
            let job = Job::forward(&meta.complete(op), jobs.last().map_or(view, Job::output))?;
            note_left_out(&job);
            meta.pool(&job);
            jobs.push(job);
        }
        Ok(jobs)
    }
}

fn picks_an_element(op: &Pool) -> bool {
    matches!(op.get_reduce(), Reduce::Max | Reduce::Min | Reduce::Median | Reduce::Mode)
}
