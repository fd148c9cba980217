//! `peaks`: lists an array's best local maxima as CSV.

use std::io::{BufWriter, Write, stdout};
use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;
use wgpu_pooling::{DType, Job, Layout, Output, Peak, PeakLists, PerAxis, Scalar, TensorInfo};

use crate::backend::BackendFlag;
use crate::messages::progress;
use crate::npy::Reading;
use crate::options::{Sizes, ViewFlags};
use crate::slabs::{SlabFlag, Slabs};
use crate::source::Source;
use crate::tensors::Axes;
use crate::tiff::Samples;

/// List the best local maxima of a .npy tensor, a TIFF stack or a picture, as CSV.
///
/// An element is a peak if it wins the window that is centred on it, and ties go to the first. A .npy
/// file is [N, C, ...] with 1 to 3 spatial axes, and each of its N items has a list.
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
    #[arg(long, allow_hyphen_values = true, value_parser = number)]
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
    /// The channels of a .npy file come last.
    #[arg(long, conflicts_with = "bare")]
    channels_last: bool,
    /// A .npy file has no batch or channel axis: it is one line, picture or volume.
    #[arg(long)]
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

/// A long integer keeps all of its digits.
fn number(text: &str) -> Result<Scalar, std::num::ParseFloatError> {
    let whole = text.parse::<i64>().map(Scalar::from).or(text.parse::<u64>().map(Scalar::from));
    whole.or_else(|_| text.parse::<f64>().map(Scalar::from))
}

impl Peaks {
    pub fn run(self) -> Result<()> {
        let reading = Reading { bf16: self.bf16, keeps_type: true };
        let mut source = Source::open(&self.input, Samples::Stored, Some(reading))?;
        let (view, layout) = self.view(&source)?;
        let job = Job::peaks(&self.search(layout, view.element_count()), &view)?;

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
        let pooler = self.backend.for_light_work()?;
        pooler.stream_blocking(
            &job,
            self.slab.bytes(),
            &mut Slabs::new(&mut read, &mut write, &indicatif::ProgressBar::hidden()),
        )?;
        bar.finish_and_clear();

        let (mut csv, absent) = (BufWriter::new(stdout().lock()), 5 - view.shape().len());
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

    fn view(&self, source: &Source) -> Result<(TensorInfo, Layout)> {
        let layout = if self.channels_last { Layout::ChannelsLast } else { Layout::ChannelsFirst };
        let (file, axes) = match (source.array(), source.volume()) {
            (Some(array), _) if self.bare => (array.clone(), Axes::bare(layout)),
            (Some(array), _) if array.shape().len() < 3 => {
                bail!(
                    "the array has shape {:?}; if it has no batch or channel axis, pass --bare",
                    array.shape()
                )
            }
            (Some(array), _) => (array.clone(), Axes::all(layout)),
            (None, volume) => {
                let (whole, axes) = volume.expect("it is a picture");
                (TensorInfo::new(whole.dtype(), axes.of_file(whole.shape())), axes)
            }
        };
        Ok((axes.add(&self.view.apply(file)?), axes.layout))
    }

    fn search(&self, layout: Layout, elements: u64) -> wgpu_pooling::Peaks {
        let each = |Sizes(sizes): &Sizes<u32>| {
            if let [all] = sizes[..] { all.into() } else { PerAxis::from(&sizes[..]) }
        };
        // The lists take memory for their whole limit.
        let limit = u64::from(self.limit).min(elements.max(1)) as u32;
        let mut search =
            wgpu_pooling::Peaks::new(each(&self.window), limit).margin(each(&self.margin)).layout(layout);
        if self.minima {
            search = search.minima();
        }
        if self.per_channel {
            search = search.per_channel();
        }
        self.threshold.into_iter().fold(search, wgpu_pooling::Peaks::threshold)
    }
}
