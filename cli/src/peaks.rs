//! `peaks`: lists an array's best local maxima as CSV.

use std::io::{BufWriter, Write, stdout};
use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use wgpu_pooling::{Convention, DType, Job, Layout, Output, Peak, PeakLists, Scalar, TensorInfo};

use crate::axes::{AxesFlag, FileAxes, explain};
use crate::backend::BackendFlag;
use crate::messages::{note_about, progress};
use crate::meta::Meta;
use crate::npy::Reading;
use crate::options::{Sizes, ViewFlags, per_axis, scalar};
use crate::raster::{Raster, weighted, with_all_bands};
use crate::slabs::{SlabFlag, Slabs};
use crate::source::Source;
use crate::tiff::Samples;

/// Lists take memory for their whole limit. So they begin with room for this many peaks in all, and the search is
/// made again with this many times as much until none is full.
const FIRST_ROOM: u32 = 1 << 21;
const GROWTH: u32 = 8;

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
    /// The most peaks of each list. The default is all of them.
    #[arg(long)]
    limit: Option<u32>,
    /// A value that is never a peak, and hides none. The default is a TIFF's own.
    #[arg(long, value_name = "VALUE", value_parser = scalar, allow_hyphen_values = true)]
    nodata: Option<Scalar>,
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
    /// Give positions between the elements: the middle of a flat top, or else the top of a parabola along each axis.
    #[arg(long)]
    subpixel: bool,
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
        let meta = source.meta.clone();
        ensure!(
            !meta.gdal.has_negative_scale(),
            "its scale is negative, so its highest samples are its lowest values; apply the scale first, with `gdal_translate -unscale -ot Float32`"
        );
        if let Some(scaling) = meta.gdal.scaling() {
            note_about(
                &self.input,
                &format!("has a {scaling}; the threshold and the values are those of its stored samples"),
            );
        }
        let most = self.limit.unwrap_or(u32::MAX);
        let lists = self.job(&source, most.min(1))?.output().shape()[0];
        let mut room = most.min((FIRST_ROOM as usize / lists.max(1)).max(GROWTH as usize) as u32);
        let (job, found) = loop {
            let job = self.job(&source, room)?;
            let found = self.search(&mut source, &job)?;
            if room == most || found.lists().all(|list| list.len() < room as usize) {
                break (job, found);
            }
            room = most.min(room.saturating_mul(GROWTH));
        };

        let (view, mut csv) = (job.input(), BufWriter::new(stdout().lock()));
        let [frames, channels, slices] = meta.stack.sizes;
        // The library knows a stack's frames, channels and pages only as the items of one axis.
        let is_stacked = (channels > 1 || (frames > 1 && slices > 1)) && !job.axes().contains(&0);
        let absent = if is_stacked { usize::from(slices == 1) } else { 3 - job.axes().len() };
        writeln!(csv, "batch,channel,{},value", ["z", "y", "x"][absent..].join(","))?;
        for peak @ Peak { batch, channel, z, y, x, value, .. } in found.iter() {
            let place = if is_stacked {
                in_stack(&found.position(&peak), view, &meta)
            } else {
                [batch, channel, z, y, x]
            };
            write!(csv, "{},{},", place[0], place[1])?;
            for (&at, &offset) in place[2..].iter().zip(peak.offset.iter().rev()).skip(absent) {
                if self.subpixel {
                    write!(csv, "{:.4},", at as f64 + f64::from(offset))
                } else {
                    write!(csv, "{at},")
                }?;
            }
            // A float has the fewest digits that name it.
            match view.dtype() {
                DType::F32 | DType::F16 | DType::Bf16 => writeln!(csv, "{:?}", value.to_f64() as f32),
                DType::F64 => writeln!(csv, "{:?}", value.to_f64()),
                _ => writeln!(csv, "{value}"),
            }?;
        }
        Ok(csv.flush()?)
    }

    fn search(&self, source: &mut Source, job: &Job) -> Result<PeakLists> {
        let (view, alpha) = (job.input().clone().without_weights(), alpha_of(&source.meta, job.input()));
        let (mut found, bar, last) = (None, progress(view.element_count()), view.shape().len() - 1);
        let mut store = Slabs {
            read: &mut |region| {
                bar.inc(view.crop(region)?.element_count());
                let Some(alpha) = alpha else { return source.read(&view.crop(region)?) };
                let pixels = source.read(&view.crop(&with_all_bands(region, view.shape()[last]))?)?;
                let mut raster = masked_by(alpha, pixels.into_dense()?);
                raster.values.info = raster.values.info.slice(last, region[last].clone())?;
                Ok(raster)
            },
            view: &|raster, _| raster.view(),
            write: &mut |_: &[Range<usize>], output: Output| {
                found = Some(PeakLists::from_bytes(job, output.values.as_bytes())?);
                Ok(())
            },
            slab: None,
        };
        self.backend.for_job(job)?.stream_blocking(job, self.slab.bytes(), &mut store)?;
        Ok(found.expect("a search writes its lists"))
    }

    /// The search for up to this many peaks in each list.
    fn job(&self, source: &Source, limit: u32) -> Result<Job> {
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
        let search = self.descriptor(u64::from(limit).min(view.element_count().max(2)) as u32, &source.meta);
        let check = |axes, array: &_| Job::peaks(&search.clone().axes(axes), array);
        let search = match self.axes.of((&view, file), &source.meta, check)?.or(every_axis) {
            Some(axes) => search.axes(axes),
            None => layout.into_iter().fold(search, wgpu_pooling::Peaks::layout),
        };
        let is_masked = source.meta.has_mask || alpha_of(&source.meta, &view).is_some();
        Job::peaks(&search, &weighted(&view, is_masked)?).map_err(explain)
    }

    fn descriptor(&self, limit: u32, meta: &Meta) -> wgpu_pooling::Peaks {
        let mut search = wgpu_pooling::Peaks::new(per_axis(self.window.clone()), limit)
            .margin(per_axis(self.margin.clone()));
        if self.minima {
            search = search.minima();
        }
        if self.per_channel {
            search = search.per_channel();
        }
        if self.subpixel {
            search = search.subpixel();
        }
        let search = self.nodata.or(meta.nodata).into_iter().fold(search, wgpu_pooling::Peaks::nodata);
        self.threshold.into_iter().fold(search, wgpu_pooling::Peaks::threshold)
    }
}

/// The band that is alpha, if a view has all of a picture's bands.
fn alpha_of(meta: &Meta, view: &TensorInfo) -> Option<usize> {
    meta.alpha().map(|(band, _)| band).filter(|_| view.shape().last() == Some(&meta.band_count()))
}

/// Masks the clear pixels of a dense raster, and the alpha itself.
fn masked_by(alpha: usize, Raster { values, mask }: Raster) -> Raster {
    let (size, bands) = (values.info.dtype().size(), values.info.shape()[values.info.shape().len() - 1]);
    let mut mask = mask.unwrap_or_else(|| vec![1; values.bytes.len() / size]);
    for (bits, pixel) in mask.chunks_mut(bands).zip(values.bytes.chunks(bands * size)) {
        let is_clear = pixel[alpha * size..][..size].iter().all(|&byte| byte == 0);
        bits[if is_clear { 0..bands } else { alpha..alpha + 1 }].fill(0);
    }
    Raster { values, mask: Some(mask) }
}

/// The frame, channel, z, y and x of a position in a view of a stack, which is of volumes or of pages.
fn in_stack(at: &[usize], view: &TensorInfo, meta: &Meta) -> [usize; 5] {
    let ([_, channels, slices], first) =
        (meta.stack.sizes, (view.offset() / view.strides()[0]) as usize + at[0]);
    let (item, z, [y, x, band]) = match *at {
        [_, z, y, x, band] => (first, z, [y, x, band]),
        _ => (first / slices, first % slices, [at[1], at[2], at[3]]),
    };
    [item / channels, item % channels * meta.band_count() + band, z, y, x]
}
