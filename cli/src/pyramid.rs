//! `pyramid`: every level of a picture or a volume, from one reading of it.

use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Args;
use wgpu_pooling::{Convention, Job, Layout, Output, Pool, Reduce, Scalar, TensorInfo};

use crate::axes::{AxesFlag, FileAxes, explain};
use crate::backend::BackendFlag;
use crate::common::report;
use crate::files::{Folders, Outputs, STANDARD, extension, resolve};
use crate::format::Format;
use crate::messages::progress;
use crate::npy::Reading;
use crate::options::{Sizes, one_of, per_axis, scalar};
use crate::sink::Sink;
use crate::source::Source;
use crate::step::Step;
use crate::tiff::Samples;

/// Blocks of the input are grown to about the first size. One window of a level may take up to the second.
const BLOCK_BYTES: u64 = 32 << 20;
const LARGEST_BLOCK_BYTES: u64 = 256 << 20;

/// Write ever smaller copies of a picture, a TIFF stack or a .npy array.
#[derive(Args)]
pub struct Pyramid {
    /// A .npy array of up to three axes is a line, a picture or a volume. One with more is [N, C, ...].
    input: PathBuf,
    /// small.tif gives small-1.tif, small-2.tif and so on. A folder gets 1.tif, 2.tif and so on, in the input's format.
    output: PathBuf,
    /// How many levels to write. The input itself isn't one of them.
    #[arg(long, value_name = "N")]
    levels: u32,
    /// How many times smaller each level is: 2, or one for each axis, such as 1x2x2 for depth, height and width.
    #[arg(long, default_value = "2")]
    factor: Sizes<u32>,
    /// How each window becomes one value. The default is avg, or mode for a picture that has a palette.
    #[arg(long, value_parser = one_of(Reduce::PLAIN.iter().filter(|reduce| !reduce.is_morphology())))]
    reduce: Option<Reduce>,
    /// A value that is left out of each window. The default is a TIFF's own.
    #[arg(long, value_name = "VALUE", value_parser = scalar, allow_hyphen_values = true)]
    nodata: Option<Scalar>,
    #[command(flatten)]
    axes: AxesFlag,
    /// A .npy array is [N, ..., C].
    #[arg(long, conflicts_with = "axes")]
    channels_last: bool,
    #[command(flatten)]
    backend: BackendFlag,
}

struct Level {
    path: PathBuf,
    step: Step,
    /// Its window on each of the tensor's axes.
    window: Vec<usize>,
    sink: Sink,
}

impl Level {
    /// Levels are all the same once they have come to one element.
    fn is_like(&self, other: &Self) -> bool {
        self.step.job == other.step.job
    }
}

impl Pyramid {
    pub fn run(self) -> Result<()> {
        let mut source = Source::open(&self.input, Samples::Shown, Some(Reading { bf16: false }))?;
        let reduce = self.reduce.unwrap_or(if source.meta.has_labels() { Reduce::Mode } else { Reduce::Avg });
        if !reduce.picks_a_tap() {
            source.expand_palette();
        }
        let mut source = source.upright()?;
        let (jobs, axes) = self.jobs(&source, reduce)?;
        let tensor = jobs[0].input().clone();

        let _made = self.has_a_folder().then(|| Folders::make(&self.output)).transpose()?;
        let (mut outputs, mut levels) = (Outputs::default(), Vec::new());
        for (number, job) in (1..).zip(jobs) {
            let (path, mut meta) = (self.path(number, source.extension)?, source.meta.clone());
            let is_input =
                resolve(&path).is_ok_and(|level| resolve(&self.input).is_ok_and(|input| input == level));
            ensure!(
                !is_input,
                "level {number} would replace the input, {}; name another output",
                path.display()
            );
            let step = Step::new(job.op().clone(), &tensor, &mut meta, &self.backend)?;
            let sink = Sink::new(
                &mut outputs,
                (&path, Format::of(&path, source.extension)?),
                step.job.output(),
                axes,
                meta,
            )?;
            let window = job.sampling()?.iter().map(|axis| axis.step as usize).collect();
            levels.push(Level { path, step, window, sink });
        }

        fill(&mut source, &tensor, &mut levels)?;
        drop(source);
        let mut written = Vec::new();
        for Level { path, step, sink, .. } in levels {
            sink.finish()?;
            written.push((path, step.job.output().clone()));
        }
        outputs.commit()?;
        written.iter().for_each(|(path, level)| report(path, level.dtype(), axes.of(level.shape())));
        Ok(())
    }

    /// The job of each level, and the axes that the files have.
    fn jobs(&self, source: &Source, reduce: Reduce) -> Result<(Vec<Job>, FileAxes)> {
        let first = Pool::new(reduce, per_axis(self.factor.clone()));
        let first = source.meta.complete(self.nodata.into_iter().fold(first, Pool::nodata));
        let picture =
            if self.axes.is_given() { source.volume() } else { source.picture_for(first.get_window()) };
        let (tensor, file, layout) = match (source.array(), &picture) {
            (Some(array), _) => {
                let (rank, layout) =
                    (array.shape().len(), self.channels_last.then_some(Layout::ChannelsLast));
                let array = array.clone().with_convention(Convention::unnamed(rank));
                (array, FileAxes::tensor(layout.unwrap_or_default(), rank), layout)
            }
            (None, picture) => {
                let (tensor, file) = picture.clone().expect("it is a picture");
                (tensor, file, Some(Layout::ChannelsLast))
            }
        };
        let jobs = |first, input: &_| wgpu_pooling::Pyramid::new(first, self.levels).jobs(input);
        let check = |axes, array: &_| jobs(first.clone().axes(axes), array);
        let first = match self.axes.of((&tensor, file), &source.meta, check)? {
            Some(axes) => first.axes(axes),
            None => layout.into_iter().fold(first, Pool::layout),
        };
        let jobs = jobs(first, &tensor).map_err(explain)?;
        let file = if picture.is_some() { file } else { FileAxes::of_job(&jobs[0]) };
        Ok((jobs, file))
    }

    fn has_a_folder(&self) -> bool {
        self.output != Path::new(STANDARD) && (self.output.is_dir() || extension(&self.output).is_empty())
    }

    fn path(&self, level: u32, usual: &str) -> Result<PathBuf> {
        ensure!(
            self.output != Path::new(STANDARD),
            "a pyramid is several files, so it can't go to standard output"
        );
        if self.has_a_folder() {
            return Ok(self.output.join(format!("{level}.{usual}")));
        }
        // Programs know an OME-TIFF by both of its endings.
        let name = self.output.file_name().unwrap_or_default().to_string_lossy();
        let (stem, ending) = name.split_at(name.rfind(".ome.").or(name.rfind('.')).unwrap_or(name.len()));
        Ok(self.output.with_file_name(format!("{stem}-{level}{ending}")))
    }
}

/// Reads blocks that hold whole windows of every level. A level whose one window is too large for that
/// reads the input again, in parts.
fn fill(source: &mut Source, tensor: &TensorInfo, levels: &mut [Level]) -> Result<()> {
    let bytes = |block: &[usize]| {
        block.iter().fold(tensor.dtype().size() as u64, |bytes, &size| bytes.saturating_mul(size as u64))
    };
    let shape = tensor.shape();
    // An average or a mode of colours needs all of a pixel's bands.
    let whole_pixels = |window: &[usize]| {
        let mut block = window.to_vec();
        if source.array().is_none() {
            block[shape.len() - 1] = shape[shape.len() - 1];
        }
        block
    };
    let (together, apart) = levels.split_at_mut(
        levels.partition_point(|level| bytes(&whole_pixels(&level.window)) <= LARGEST_BLOCK_BYTES),
    );
    let mut block = together.last().map(|level| whole_pixels(&level.window));
    let bar = progress(
        tensor.element_count()
            + apart.iter().map(|level| level.step.job.output().element_count()).sum::<u64>(),
    );

    if let Some(block) = &mut block {
        let mut order: Vec<_> = (0..shape.len()).collect();
        order.sort_by_key(|&axis| tensor.strides()[axis]);
        for (number, &axis) in order.iter().enumerate() {
            // A file is read in whole rows and pages much sooner than in parts of them.
            let is_inner = order[number + 1..].iter().any(|&outer| block[outer] > 1);
            let times = if is_inner { LARGEST_BLOCK_BYTES / 2 } else { BLOCK_BYTES } / bytes(block).max(1);
            block[axis] = block[axis].saturating_mul(times.max(1) as usize).min(shape[axis].max(1));
        }
        let starts: Vec<Vec<_>> =
            shape.iter().zip(&*block).map(|(&size, &step)| (0..size).step_by(step).collect()).collect();
        let spans = |level: &Level| {
            (0..).zip(&starts).map(|(axis, starts)| level.step.job.spans(axis, starts)).collect()
        };
        let spans: Vec<Vec<_>> = together.iter().map(spans).collect::<Result<_, _>>()?;
        for numbers in places(&starts) {
            let region: Vec<_> =
                spans[0].iter().zip(&numbers).map(|(along, &at)| along[at].input.clone()).collect();
            let input = source.read(&tensor.crop(&region)?)?.into_dense()?;
            let mut spans = spans.iter();
            for same in together.chunk_by_mut(Level::is_like) {
                let made = same[0].step.pool(&input, None)?.0;
                for (Level { sink, .. }, spans) in same.iter_mut().zip(&mut spans) {
                    let pooled: Vec<_> =
                        spans.iter().zip(&numbers).map(|(along, &at)| along[at].output.clone()).collect();
                    made.layers().try_for_each(|(layer, bytes)| sink.write(layer, &pooled, bytes))?;
                }
            }
            bar.inc(input.values.info.element_count());
        }
    }
    for same in apart.chunk_by_mut(Level::is_like) {
        let (steps, mut sinks): (Vec<_>, Vec<_>) =
            same.iter_mut().map(|level| (&level.step, &mut level.sink)).unzip();
        let mut read = |region: &[Range<usize>]| source.read(&tensor.crop(region)?);
        let mut write = |layer, region: &[Range<usize>], output: Output| {
            sinks.iter_mut().try_for_each(|sink| sink.write(layer, region, output.values.as_bytes()))
        };
        steps[0].stream((BLOCK_BYTES, &bar), &mut read, &mut write)?;
    }
    Ok(())
}

/// Each way of taking one of the `starts` of every axis, by their numbers and in row-major order.
fn places(starts: &[Vec<usize>]) -> Vec<Vec<usize>> {
    starts.iter().fold(vec![Vec::new()], |places, starts| {
        places
            .iter()
            .flat_map(|place| (0..starts.len()).map(move |at| [&place[..], &[at]].concat()))
            .collect()
    })
}
