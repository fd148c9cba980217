//! `peaks`: lists an array's best local maxima as CSV.

use std::io::{BufWriter, Write, stdout};
use std::ops::Range;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use wgpu_pooling::{Convention, DType, Job, Layout, Output, Peak, PeakLists, Scalar, TensorInfo};

use crate::axes::{AxesFlag, FileAxes, explain};
use crate::backend::BackendFlag;
use crate::messages::progress;
use crate::npy::Reading;
use crate::options::{Sizes, ViewFlags, per_axis, scalar};
use crate::slabs::{SlabFlag, Slabs};
use crate::source::Source;
use crate::tiff::Samples;

/// List the best local maxima of a .npy tensor, a TIFF stack or a picture, as CSV.
///
/// An element is a peak if it wins the window that is centred on it, and ties go to the first. A .npy
/// array of up to three axes is a line, a picture or a volume. One with more is [N, C, ...], and each of its
/// N items has a list. With --axes, each position along the other axes has one.
#[derive(Args)]
pub struct Peaks {
    /// The file to search, or - for standard input.
    input: PathBuf,
    /// The size of the window, which is odd: 3, or one for each axis such as 1x5x5.
    #[arg(long, default_value = "3", value_name = "SIZE")]
    window: Sizes<u32>,
    /// The most peaks of each list.
    #[arg(long, default_value_t = 100)]
    limit: u32,
    /// List only the peaks above this value, or the minima below it.
    #[arg(long, allow_hyphen_values = true, value_parser = scalar)]
    threshold: Option<Scalar>,
    /// List only the peaks with this many elements between them and each edge.
    #[arg(long, default_value = "0", value_name = "SIZE")]
    margin: Sizes<u32>,
    /// List local minima, with the lowest first.
    #[arg(long)]
    minima: bool,
    /// Give each channel a list of its own.
    #[arg(long)]
    per_channel: bool,
    #[command(flatten)]
    axes: AxesFlag,
    /// A .npy file is [N, ..., C].
    #[arg(long, conflicts_with_all = ["bare", "axes"])]
    channels_last: bool,
    /// Search along every axis of a .npy file, even one that is short enough to be colours.
    #[arg(long, conflicts_with = "axes")]
    bare: bool,
    /// An array of uint16 holds bfloat16 bits.
    #[arg(long)]
    bf16: bool,
    #[command(flatten)]
    view: ViewFlags,
    #[command(flatten)]
    slab: SlabFlag,
    #[command(flatten)]
    backend: BackendFlag,
}

impl Peaks {
    pub fn run(self) -> Result<()> {
        let reading = Reading { bf16: self.bf16 };
        let mut source = Source::open(&self.input, Samples::Stored, Some(reading))?;
        let job = self.job(&source)?;
        let view = job.input();

        let (mut words, bar) = (None, progress(view.element_count()));
        let mut read = |region: &[Range<usize>]| {
            let part = view.crop(region)?;
            bar.inc(part.element_count());
            source.read(&part)
        };
        let mut write = |_: &[Range<usize>], output: Output| {
            words = Some(PeakLists::from_bytes(&job, output.values.as_bytes())?);
            Ok(())
        };
        let pooler = self.backend.for_job(&job)?;
        pooler.stream_blocking(
            &job,
            self.slab.bytes(),
            &mut Slabs::new(&mut read, &mut write, &indicatif::ProgressBar::hidden()),
        )?;
        bar.finish_and_clear();

        let (mut csv, absent) = (BufWriter::new(stdout().lock()), 3 - job.axes().len());
        writeln!(csv, "batch,channel,{},value", ["z", "y", "x"][absent..].join(","))?;
        for Peak { batch, channel, z, y, x, value, .. } in words.iter().flat_map(PeakLists::iter) {
            write!(csv, "{batch},{channel},")?;
            [z, y, x][absent..].iter().try_for_each(|at| write!(csv, "{at},"))?;
            // A float has the fewest digits that name it.
            match view.dtype() {
                DType::F32 | DType::F16 | DType::Bf16 => writeln!(csv, "{:?}", value.to_f64() as f32),
                DType::F64 => writeln!(csv, "{:?}", value.to_f64()),
                _ => writeln!(csv, "{value}"),
            }?;
        }
        Ok(csv.flush()?)
    }

    fn job(&self, source: &Source) -> Result<Job> {
        let window = per_axis(self.window.clone()).into();
        let picture = if self.axes.is_given() { source.volume() } else { source.picture_for(&window) };
        let (view, file, layout) = match (source.array(), picture) {
            (Some(array), _) => {
                let (rank, layout) =
                    (array.shape().len(), self.channels_last.then_some(Layout::ChannelsLast));
                let array = array.clone().with_convention(Convention::unnamed(rank));
                (array, FileAxes::tensor(layout.unwrap_or_default(), rank), layout)
            }
            (None, picture) => {
                let (whole, file) = picture.expect("it is a picture");
                (TensorInfo::new(whole.dtype(), file.of(whole.shape())), file, Some(Layout::ChannelsLast))
            }
        };
        let view = file.add(&self.view.apply(view)?);
        let every_axis = (self.bare && layout.is_none()).then(|| (0..view.shape().len() as isize).collect());
        let search = self.search(view.element_count());
        let check = |axes, array: &_| Job::peaks(&search.clone().axes(axes), array);
        let search = match self.axes.of((&view, file), &source.meta, check)?.or(every_axis) {
            Some(axes) => search.axes(axes),
            None => layout.into_iter().fold(search, wgpu_pooling::Peaks::layout),
        };
        Job::peaks(&search, &view).map_err(explain)
    }

    fn search(&self, elements: u64) -> wgpu_pooling::Peaks {
        // The lists take memory for their whole limit.
        let limit = u64::from(self.limit).min(elements.max(1)) as u32;
        let mut search = wgpu_pooling::Peaks::new(per_axis(self.window.clone()), limit)
            .margin(per_axis(self.margin.clone()));
        if self.minima {
            search = search.minima();
        }
        if self.per_channel {
            search = search.per_channel();
        }
        self.threshold.into_iter().fold(search, wgpu_pooling::Peaks::threshold)
    }
}
