//! `pyramid`: every level of a picture or a volume, from one reading of it.
//!
//! Each level is pooled from the input itself, so integers are rounded once and a mode is of the original labels.

use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Args;
use wgpu_pooling::external::level_window;
use wgpu_pooling::{Job, Layout, Output, Pool, Reduce, Rounding, Scalar, TensorInfo};

use crate::array::Array;
use crate::backend::BackendFlag;
use crate::files::{Outputs, STANDARD, extension, resolve};
use crate::messages::progress;
use crate::npy::Reading;
use crate::options::Sizes;
use crate::picture;
use crate::sink::{Format, Sink};
use crate::slabs::Slabs;
use crate::source::Source;
use crate::steps::scalar;
use crate::tensors::{Axes, first_spatial_axis, report};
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
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=31))]
    levels: u32,
    /// How many times smaller each level is: 2, or one for each axis, such as 1x2x2 for depth, height and width.
    #[arg(long, default_value = "2")]
    factor: Sizes<u32>,
    /// How each window becomes one value. Use mode for labels.
    #[arg(long, default_value = "avg", value_parser = ["avg", "max", "min", "mode"])]
    reduce: String,
    /// A value that is left out of each window. The default is a TIFF's own.
    #[arg(long, value_name = "VALUE", value_parser = scalar, allow_hyphen_values = true)]
    nodata: Option<Scalar>,
    /// A .npy array of four or five axes is [N, ..., C].
    #[arg(long)]
    channels_last: bool,
    #[command(flatten)]
    backend: BackendFlag,
}

struct Level {
    path: PathBuf,
    job: Job,
    /// Its window on each of the tensor's axes.
    window: Vec<usize>,
    sink: Sink,
}

impl Pyramid {
    pub fn run(self) -> Result<()> {
        let (reduce, samples) = match self.reduce.as_str() {
            "avg" => (Reduce::Avg, Samples::Colours),
            "max" => (Reduce::Max, Samples::Labels),
            "min" => (Reduce::Min, Samples::Labels),
            _ => (Reduce::Mode, Samples::Labels),
        };
        let mut source = Source::open(&self.input, samples, Some(Reading { bf16: false, keeps_type: true }))?;
        let (tensor, axes) = self.tensor(&source);
        let (first, rank) = (first_spatial_axis(axes.layout), tensor.shape().len().saturating_sub(2));
        let factors = if let [all] = self.factor.0[..] { vec![all; rank] } else { self.factor.0.clone() };
        ensure!(
            factors.len() == rank,
            "--factor has {} numbers, and the input has {rank} axes to pool",
            factors.len()
        );
        ensure!(
            !factors.contains(&0) && factors.iter().any(|&factor| factor > 1),
            "--factor must be at least 1 on each axis, and more on one"
        );

        let (mut outputs, mut levels) = (Outputs::default(), Vec::new());
        for number in 1..=self.levels {
            let mut window = vec![1; tensor.shape().len()];
            for (axis, &factor) in (first..).zip(&factors) {
                window[axis] = level_window(factor, number, tensor.shape()[axis]) as usize;
            }
            let taps: Vec<_> = window[first..first + rank].iter().map(|&taps| taps as u32).collect();
            let op = Pool::new(reduce, taps).rounding(Rounding::Ceil).layout(axes.layout);
            let job =
                Job::forward(&source.meta.complete(self.nodata.into_iter().fold(op, Pool::nodata)), &tensor)?;
            let (path, mut meta) = (self.path(number, source.extension)?, source.meta.clone());
            let is_input =
                resolve(&path).is_ok_and(|level| resolve(&self.input).is_ok_and(|input| input == level));
            ensure!(
                !is_input,
                "level {number} would replace the input, {}; name another output",
                path.display()
            );
            meta.pool(&job);
            let sink = Sink::new(
                &mut outputs,
                (&path, Format::of(&path, source.extension)?),
                job.output(),
                axes,
                meta,
            )?;
            levels.push(Level { path, job, window, sink });
        }

        self.fill(&mut source, &tensor, &mut levels)?;
        drop(source);
        let mut written = Vec::new();
        for Level { path, job, sink, .. } in levels {
            sink.finish()?;
            written.push((path, job));
        }
        outputs.commit()?;
        written
            .iter()
            .for_each(|(path, job)| report(path, tensor.dtype(), axes.of_file(job.output().shape())));
        Ok(())
    }

    fn tensor(&self, source: &Source) -> (TensorInfo, Axes) {
        let Some(array) = source.array() else {
            return if self.factor.0.len() == 2 { source.pages() } else { source.volume() }
                .expect("it is a picture");
        };
        let layout = if self.channels_last { Layout::ChannelsLast } else { Layout::ChannelsFirst };
        let axes = if array.shape().len() <= 3 { Axes::bare(layout) } else { Axes::all(layout) };
        (axes.add(array), axes)
    }

    fn path(&self, level: u32, usual: &str) -> Result<PathBuf> {
        ensure!(
            self.output != Path::new(STANDARD),
            "a pyramid is several files, so it can't go to standard output"
        );
        if self.output.is_dir() || extension(&self.output).is_empty() {
            std::fs::create_dir_all(&self.output)?;
            return Ok(self.output.join(format!("{level}.{usual}")));
        }
        // Programs know an OME-TIFF by both of its endings.
        let name = self.output.file_name().unwrap_or_default().to_string_lossy();
        let (stem, ending) = name.split_at(name.rfind(".ome.").or(name.rfind('.')).unwrap_or(name.len()));
        Ok(self.output.with_file_name(format!("{stem}-{level}{ending}")))
    }

    /// Reads blocks that hold whole windows of every level. A level whose one window is too large for that
    /// reads the input again, in parts.
    fn fill(&self, source: &mut Source, tensor: &TensorInfo, levels: &mut [Level]) -> Result<()> {
        let bytes = |block: &[usize]| {
            block.iter().fold(tensor.dtype().size() as u64, |bytes, &size| bytes.saturating_mul(size as u64))
        };
        let (meta, shape) = (source.meta.clone(), tensor.shape());
        // An average of colours needs all of a pixel's bands.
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
                + apart.iter().map(|level| level.job.output().element_count()).sum::<u64>(),
        );
        let pooler = self.backend.for_light_work()?;

        if let Some(block) = &mut block {
            let mut order: Vec<_> = (0..shape.len()).collect();
            order.sort_by_key(|&axis| tensor.strides()[axis]);
            for (number, &axis) in order.iter().enumerate() {
                // A file is read in whole rows and pages much sooner than in parts of them.
                let is_inner = order[number + 1..].iter().any(|&outer| block[outer] > 1);
                let times =
                    if is_inner { LARGEST_BLOCK_BYTES / 2 } else { BLOCK_BYTES } / bytes(block).max(1);
                block[axis] = block[axis].saturating_mul(times.max(1) as usize).min(shape[axis].max(1));
            }
            for region in blocks(shape, block) {
                let read = source.read(&tensor.crop(&region)?)?;
                let is_dense =
                    read.info.strides() == TensorInfo::new(tensor.dtype(), read.info.shape()).strides();
                let input = if is_dense { read } else { Array::copy_of(&read.bytes, &read.info)? };
                for Level { job, window, sink, .. } in together.iter_mut() {
                    let pooled: Vec<_> = region
                        .iter()
                        .zip(&*window)
                        .map(|(range, taps)| range.start / taps..range.end.div_ceil(*taps))
                        .collect();
                    sink.write(
                        &pooled,
                        &picture::pool(&pooler, &clipped(job.op(), window, &region), &input, &meta, false)?
                            .bytes,
                    )?;
                }
                bar.inc(input.info.element_count());
            }
        }
        for Level { job, sink, .. } in apart {
            let is_weighted =
                job.op().get_reduce() == Reduce::Avg && matches!(meta.alpha(), Some((_, false)));
            ensure!(!is_weighted, "a level's window is too large to weigh by alpha; ask for fewer --levels");
            let mut read = |region: &[Range<usize>]| source.read(&tensor.crop(region)?);
            let mut write =
                |region: &[Range<usize>], output: Output| sink.write(region, output.values.as_bytes());
            pooler.stream_blocking(job, BLOCK_BYTES, &mut Slabs::new(&mut read, &mut write, &bar))?;
        }
        Ok(())
    }
}

/// The same pooling for a block, which at the input's edge may be smaller than the window.
fn clipped(op: &Pool, window: &[usize], region: &[Range<usize>]) -> Pool {
    let first = first_spatial_axis(op.get_layout());
    let taps = window.iter().zip(region).map(|(&taps, range)| taps.min(range.len()) as u32);
    let pool = Pool::new(op.get_reduce(), taps.skip(first).take(window.len() - 2).collect::<Vec<_>>());
    op.get_nodata().into_iter().fold(pool.rounding(Rounding::Ceil).layout(op.get_layout()), Pool::nodata)
}

/// The regions of this size that cover a shape, in row-major order.
fn blocks(shape: &[usize], block: &[usize]) -> Vec<Vec<Range<usize>>> {
    shape.iter().zip(block).fold(vec![Vec::new()], |regions, (&size, &step)| {
        let ranges = move || (0..size).step_by(step).map(move |start| start..size.min(start + step));
        regions
            .iter()
            .flat_map(|region| ranges().map(move |range| [&region[..], &[range]].concat()))
            .collect()
    })
}
