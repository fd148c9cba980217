//! `run`: streams an array through poolings, so that it needn't fit in memory.

use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use wgpu_pooling::{Convention, DType, Indices, Job, Layout, Output, Pool, TensorInfo};

use crate::axes::FileAxes;
use crate::batch::{Paths, Work};
use crate::common::{Common, report};
use crate::files::Outputs;
use crate::format::Format;
use crate::messages::progress;
use crate::meta::Meta;
use crate::options::one_of;
use crate::raster::{Held, Layer};
use crate::rounding::note_left_out;
use crate::sink::Sink;
use crate::slabs::SlabFlag;
use crate::source::Source;
use crate::step::Step;
use crate::steps::Steps;
use crate::tiff::Samples;

/// Pool .npy tensors or TIFF stacks, of any size.
///
/// With --max and its like, a .npy array of up to three axes is a line, a picture or a volume. One with
/// more, or one that is given to a descriptor, is [N, C, ...] unless --axes names the axes to pool.
#[derive(Args)]
#[command(mut_group("Operation", |group| group.required(false)))]
pub struct Run {
    #[command(flatten)]
    paths: Paths,
    /// Where to write the last step's indices, as uint32. A descriptor must have "indices".
    #[arg(long, value_name = "IDX.npy", conflicts_with = "border")]
    indices_out: Option<PathBuf>,
    #[command(flatten)]
    slab: SlabFlag,
    #[command(flatten)]
    steps: Steps,
    /// With --max and its like: a .npy file is [N, ..., C].
    #[arg(long, conflicts_with_all = ["Operation", "bare", "axes"])]
    channels_last: bool,
    /// Convert the result: f32 and f64 give real values, unrounded. The default is the input's type, unless a sum or a
    /// norm would outgrow that.
    #[arg(long, value_name = "TYPE", value_parser = one_of(DType::ALL), hide_possible_values = true)]
    output_type: Option<DType>,
    #[command(flatten)]
    common: Common,
}

impl Run {
    /// It has no flags but these.
    pub fn of(paths: Paths, steps: Steps, output_type: Option<DType>, common: Common) -> Self {
        Self {
            paths,
            steps,
            output_type,
            common,
            indices_out: None,
            slab: SlabFlag::default(),
            channels_last: false,
        }
    }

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
                self.common.backend.soonest()?;
                batch.run(
                    |format| matches!(format, Format::Npy | Format::Tiff),
                    |input, output| self.pool_file(input, output),
                )
            }
        }
    }

    fn pool_file(&self, input: &Path, output: &Path) -> Result<()> {
        self.pool_source(self.open(input)?, output)
    }

    pub fn open(&self, input: &Path) -> Result<Source> {
        Source::open(input, Samples::Stored, Some(self.common.reading()))
    }

    pub fn pool_source(&self, mut source: Source, output: &Path) -> Result<()> {
        let (.., first) = self.view(&source, &mut source.meta.clone())?;
        if self.steps.makes_new_values() || !first.get_reduce().picks_a_tap() {
            source.expand_palette();
        }
        let mut meta = source.meta.clone();
        let (view, axes, first) = self.view(&source, &mut meta)?;
        let steps = self.plan(first, &view, &mut meta)?;
        let (last, has_mask) = (&steps.last().expect("there is a step").job, meta.has_mask);

        // An array needs no particular ending.
        let format_of = |path, usual| Format::of(path, usual).unwrap_or(Format::Npy);
        let format = format_of(output, self.paths.format.as_deref().unwrap_or(source.extension));
        let mut outputs = Outputs::default();
        let mut values = Sink::new(&mut outputs, (output, format), last.output(), axes, meta)?;
        let winners = TensorInfo::new(DType::U32, last.output().shape());
        let indices = self.indices_out.as_deref().map(|path| {
            Sink::new(&mut outputs, (path, format_of(path, "npy")), &winners, axes, Meta::default())
        });
        let mut indices = indices.transpose()?;

        let bar = progress(steps.iter().map(|step| step.job.output().element_count()).sum());
        let mut earlier: Option<Held> = None;
        for step in &steps {
            let is_last = std::ptr::eq(&step.job, last);
            let mut result =
                (!is_last).then(|| Held::new(&outputs.folder(), step.job.output(), has_mask)).transpose()?;
            let mut read = |region: &[Range<usize>]| match &mut earlier {
                Some(held) => held.read(region),
                None => source.read(&view.crop(region)?),
            };
            let mut write = |layer, region: &[Range<usize>], output: Output| match &mut result {
                Some(held) => held.write(layer, region, output.values.as_bytes()),
                None => {
                    let mut found = indices.iter_mut().zip(&output.indices);
                    found.try_for_each(|(sink, found)| {
                        sink.write(Layer::Values, region, bytemuck::cast_slice(found))
                    })?;
                    values.write(layer, region, output.values.as_bytes())
                }
            };
            step.stream((self.slab.bytes(), &bar), &mut read, &mut write)?;
            earlier = result;
        }
        // Windows can't replace a file that is open, and the output may be the input.
        drop((source, bar));
        [values].into_iter().chain(indices).try_for_each(Sink::finish)?;
        outputs.commit()?;
        report(output, last.output().dtype(), axes.of(last.output().shape()));
        Ok(())
    }

    /// The first pooling, for a tensor of this shape.
    fn first(&self, shape: &[usize]) -> Result<Pool> {
        let layout = self.channels_last.then_some(Layout::ChannelsLast);
        match self.steps.pools()?.into_iter().next() {
            Some(op) => Ok(layout.into_iter().fold(op, Pool::layout)),
            None => self.common.operation.pool(shape),
        }
    }

    /// The tensor that the flags make of the source, the axes that its file has, and its first pooling.
    fn view(&self, source: &Source, meta: &mut Meta) -> Result<(TensorInfo, FileAxes, Pool)> {
        if let Some(array) = source.array() {
            let mut view = self.common.view.apply(array.clone())?;
            if !self.common.operation.is_given() {
                view = view.with_convention(Convention::unnamed(array.shape().len()));
            }
            let (op, file) = self.common.suit(&view, |shape| self.first(shape))?;
            return Ok((file.add(&view), file, op));
        }
        let suit = |tensor: Option<(TensorInfo, FileAxes)>| {
            let (whole, file) = tensor.expect("it is a picture");
            let view =
                file.add(&self.common.view.apply(TensorInfo::new(whole.dtype(), file.of(whole.shape())))?);
            // A picture's axes are known, so a framework is shown them in its usual order.
            let mut shape = view.shape().to_vec();
            shape[1..].rotate_right(1);
            anyhow::Ok((whole, view, file, self.common.rounding.apply(self.first(&shape)?)))
        };
        let (whole, view, file, op) = match suit(source.volume()) {
            Ok(volume) if self.common.axes.is_given() => volume,
            Ok((.., op)) => suit(source.picture_for(op.get_window()))?,
            // A framework's operator may be for 2D alone.
            Err(error) => suit(source.pages()).map_err(|_| error)?,
        };
        ensure!(op.get_axes().is_none(), "name a picture's axes with --axes, and not in the descriptor");
        let check = |axes, array: &_| Job::forward(&op.clone().axes(axes), array);
        let op = match self.common.axes.of((&view, file), meta, check)? {
            Some(axes) => op.axes(axes),
            None => op.layout(Layout::ChannelsLast),
        };
        let range = |axis: usize| {
            let start = (view.offset() / whole.strides()[axis]) as usize % whole.shape()[axis];
            start..start + view.shape()[axis]
        };
        meta.crop(&(0..whole.shape().len()).map(range).collect::<Vec<_>>(), whole.shape());
        Ok((view, file, op))
    }

    /// Checks each step against what the one before it gives, and makes `meta` describe the last one's result.
    fn plan(&self, first: Pool, view: &TensorInfo, meta: &mut Meta) -> Result<Vec<Step>> {
        let job = Job::forward(&first, view)?;
        let on_the_same_axes = |op: Pool| match job.layout() {
            Some(layout) => op.layout(layout),
            None => op.axes(job.axes().iter().map(|&axis| axis as isize).collect::<Vec<_>>()),
        };
        let later = self
            .steps
            .pools()?
            .into_iter()
            .skip(1)
            .map(|op| on_the_same_axes(self.common.rounding.apply(op)));
        let mut pools: Vec<_> = [first].into_iter().chain(later).collect();
        let last = pools.last_mut().expect("there is a step");
        *last = self.output_type.into_iter().fold(last.clone(), Pool::output_type);
        if self.indices_out.is_some() && !self.common.operation.is_given() {
            *last = last.clone().indices(Indices::Plane);
        }
        ensure!(
            last.get_indices().is_some() || self.indices_out.is_none(),
            "--indices-out needs a descriptor with indices, such as \"indices\":\"plane\""
        );
        let mut steps: Vec<Step> = Vec::new();
        for op in pools {
            // A stream pools every band alike.
            if op.get_reduce().measures_contrast() {
                meta.forget_alpha();
            }
            let step = Step::new(
                op,
                steps.last().map_or(view, |step| step.job.output()),
                meta,
                &self.common.backend,
            )?;
            note_left_out(&step.job);
            let apart = match steps.last_mut() {
                Some(last) => last.join(step, &self.common.backend)?,
                None => Some(step),
            };
            steps.extend(apart);
        }
        Ok(steps)
    }
}
