//! `run`: streams a `.npy` file through a pooling, so that it needn't fit in memory.

use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use wgpu_pooling::{DType, Job, Output, Store, TensorInfo, TensorView};

use crate::array::Array;
use crate::files::Outputs;
use crate::npy::{Reader, Writer};
use crate::rounding::note_left_out;
use crate::tensors::{Axes, Common, report};

/// Pool a .npy tensor.
#[derive(Args)]
pub struct Run {
    /// [N, C, ...] or, with "layout":"channelsLast", [N, ..., C], with 1 to 3 spatial axes.
    input: PathBuf,
    /// Where to write the pooled tensor.
    output: PathBuf,
    /// Where to write the indices, as uint32. The descriptor must have "indices".
    #[arg(long, value_name = "IDX.npy")]
    indices_out: Option<PathBuf>,
    /// How much of the input and output to hold at a time.
    #[arg(long, default_value_t = 32, value_name = "MIB", value_parser = clap::value_parser!(u32).range(1..))]
    slab_mib: u32,
    #[command(flatten)]
    common: Common,
}

impl Run {
    pub fn run(self) -> Result<()> {
        let (reader, view) = self.common.open(&self.input)?;
        let (op, axes) = self.common.operation(view.shape())?;
        let input = axes.add(&view);
        let job = Job::forward(&op, &input)?;
        ensure!(
            op.get_indices().is_some() || self.indices_out.is_none(),
            "--indices-out needs a descriptor with indices, such as \"indices\":\"plane\""
        );
        note_left_out(&job);
        let pooler = self.common.backend.open()?;

        let (mut outputs, dtype, shape) =
            (Outputs::default(), job.output().dtype(), axes.of_file(job.output().shape()));
        let values = Writer::new(&mut outputs, &self.output, dtype, shape)?;
        let indices =
            self.indices_out.map(|path| Writer::new(&mut outputs, &path, DType::U32, shape)).transpose()?;
        let progress = ProgressBar::new(view.element_count())
            .with_style(ProgressStyle::with_template("{wide_bar} {percent:>3}%, {eta} left")?)
            .with_finish(ProgressFinish::AndClear);
        let mut files = Files { reader, view, axes, slab: None, values, indices, progress };
        pooler.stream_blocking(&job, u64::from(self.slab_mib) << 20, &mut files)?;
        // Windows can't replace a file that is open, and the output may be the input.
        drop(files);
        outputs.commit()?;
        report(&self.output, dtype, shape);
        Ok(())
    }
}

struct Files {
    reader: Reader,
    /// The part of the input file that is pooled.
    view: TensorInfo,
    axes: Axes,
    slab: Option<Array>,
    values: Writer,
    indices: Option<Writer>,
    progress: ProgressBar,
}

impl Store for Files {
    type Error = anyhow::Error;

    fn read(&mut self, region: &[Range<usize>]) -> Result<TensorView<'_>> {
        // The last slab goes first, so that two are never held.
        self.progress.inc(self.slab.take().map_or(0, |slab| slab.info.element_count()));
        let slab = self.reader.read(&self.view.crop(self.axes.of_file(region))?)?;
        self.slab.insert(Array { info: self.axes.add(&slab.info), ..slab }).view()
    }

    fn write(&mut self, region: &[Range<usize>], output: Output) -> Result<()> {
        let region = self.axes.of_file(region);
        if let (Some(file), Some(indices)) = (&mut self.indices, &output.indices) {
            file.write(region, bytemuck::cast_slice(indices))?;
        }
        self.values.write(region, output.values.as_bytes())
    }
}
