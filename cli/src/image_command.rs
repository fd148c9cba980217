//! `image`: pools a picture, or a stack of them page by page.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use wgpu_pooling::{DType, Indices, Layout, Pool, Reduce, TensorInfo, Window};

use crate::axes::FileAxes;
use crate::backend::BackendFlag;
use crate::batch::{Paths, Work};
use crate::files::Outputs;
use crate::format::Format;
use crate::messages::{progress, wrote};
use crate::meta::{Colour, Meta};
use crate::options::Sizes;
use crate::picture::{self, Light, check_size, sheet};
use crate::raster::{Layer, Raster};
use crate::rounding::{RoundingFlag, note_left_out};
use crate::sink::Sink;
use crate::source::Source;
use crate::step::Step;
use crate::steps::{Kind, Steps};
use crate::tiff::Samples;

/// Pool PNG, JPEG, TIFF, WebP, BMP or GIF pictures.
#[derive(Args)]
pub struct Image {
    #[command(flatten)]
    paths: Paths,
    #[command(flatten)]
    steps: Steps,
    /// End with a thumbnail of this size: 640x480 for a width and a height, or 640 for the longer side. Each pixel is
    /// the mean of the area that it covers, or the most frequent label there.
    #[arg(long, value_name = "WIDTHxHEIGHT", conflicts_with_all = ["sheet", "indices_out"])]
    size: Option<Sizes<u32>>,
    #[command(flatten)]
    rounding: RoundingFlag,
    /// Average light instead of stored values, so that fine detail keeps its brightness.
    #[arg(long)]
    linear: bool,
    /// Pool the labels of a PNG or a TIFF that has a palette, and keep the palette. --mode and --size do so by themselves.
    #[arg(long, conflicts_with_all = ["sheet", "linear"])]
    labels: bool,
    /// Also write a labelled sheet: the input, its max, min and average, and where the argmax fell.
    #[arg(long, value_name = "SHEET.png", conflicts_with_all = ["border", "footprint", "open", "close", "gradient", "tophat", "blackhat"])]
    sheet: Option<PathBuf>,
    /// Where to write the last step's winners, y * width + x, as uint32 [pages, height, width, channels].
    #[arg(long, value_name = "IDX.npy", conflicts_with = "border")]
    indices_out: Option<PathBuf>,
    #[command(flatten)]
    backend: BackendFlag,
}

/// One pooling of a page, and whether its winners are put back where they were found.
type Pooling = (Step, bool);

impl Image {
    /// It has no flags but these.
    pub fn of(paths: Paths, steps: Steps, backend: BackendFlag) -> Self {
        let (size, rounding, sheet, indices_out) = Default::default();
        Self { paths, steps, backend, size, rounding, sheet, indices_out, linear: false, labels: false }
    }

    pub fn run(self) -> Result<()> {
        if self.size.is_none() || self.steps.has_windows() {
            self.steps.check(self.sheet.is_some())?;
        }
        let averages = self.steps.has(Reduce::Avg) || self.sheet.is_some() || self.size.is_some();
        ensure!(averages || !self.linear, "--linear is for --avg and --size");
        ensure!(
            !(self.labels && self.steps.makes_new_values()),
            "--labels cannot be used with --avg, or another step that makes new values"
        );
        ensure!(self.sheet.is_none() || self.steps.given().len() == 1, "--sheet shows one step");
        let selects =
            matches!(self.steps.given(), [.., (Kind::Argmax | Kind::Plain(Reduce::Max | Reduce::Min), _)]);
        ensure!(
            selects || self.indices_out.is_none(),
            "--indices-out needs --max, --min or --argmax as the last step"
        );
        match self.paths.work()? {
            Work::One(input, output) => {
                ensure!(output.is_some() || self.sheet.is_some(), "name the output after the input");
                self.pool_file(input, output)
            }
            Work::Many(batch) => {
                ensure!(
                    self.sheet.is_none() && self.indices_out.is_none(),
                    "--sheet and --indices-out are for one input"
                );
                self.backend.soonest()?;
                batch.run(|format| format != Format::Npy, |input, output| self.pool_file(input, Some(output)))
            }
        }
    }

    fn pool_file(&self, input: &Path, output: Option<&Path>) -> Result<()> {
        self.pool_source(Source::open(input, Samples::Shown, None)?, input, output)
    }

    pub fn pool_source(&self, mut source: Source, input: &Path, output: Option<&Path>) -> Result<()> {
        let averages = self.steps.makes_new_values() || self.sheet.is_some() || self.linear;
        let keeps_labels =
            self.labels || (!averages && (self.steps.has(Reduce::Mode) || self.size.is_some()));
        let has_labels = self.labels || (keeps_labels && source.meta.has_labels());
        if !keeps_labels {
            source.expand_palette();
        }
        let mut source = source.upright()?;
        let (pages, axes) = source.pages().expect("it is a picture");
        let (count, mut meta) = (pages.shape()[0], source.meta.clone());
        let page = TensorInfo::new(pages.dtype(), [&[1], &pages.shape()[1..]].concat());
        check_size(&page).with_context(|| format!("cannot read {}", input.display()))?;
        ensure!(
            self.sheet.is_none() || count == 1,
            "--sheet shows one picture, and {} has {count}",
            input.display()
        );

        // Unpooled like a colour, alpha would hide nearly all of the colours' winners.
        let has_argmax = self.steps.given().iter().any(|(kind, _)| *kind == Kind::Argmax);
        let bands = meta.alpha().filter(|_| has_argmax).map_or(page.shape()[3], |(band, _)| band);
        meta.keep_bands(&(0..bands));
        let (page_meta, kept) = (meta.clone(), page.slice(3, 0..bands)?);
        let light = if self.linear { Light::of(&meta, page.dtype())? } else { None };
        let steps = self.plan(&kept, &mut meta, has_labels)?;

        let (mut files, (last, unpools)) = (Outputs::default(), steps.last().expect("there is a step"));
        let of_all_pages =
            |dtype, page: &TensorInfo| TensorInfo::new(dtype, [&[count], &page.shape()[1..]].concat());
        let result = if *unpools { last.job.input() } else { last.job.output() };
        let result = of_all_pages(result.dtype(), result);
        let usual = self.paths.format.as_deref().unwrap_or(source.extension);
        let mut values = output
            .map(|path| Sink::new(&mut files, (path, Format::of(path, usual)?), &result, axes, meta))
            .transpose()?;
        let (winners, all) =
            (of_all_pages(DType::U32, last.job.output()), FileAxes::tensor(Layout::ChannelsLast, 4));
        let indices = self
            .indices_out
            .as_deref()
            .map(|path| Sink::new(&mut files, (path, Format::Npy), &winners, all, Meta::default()));
        let (mut indices, mut drawn) = (indices.transpose()?, None);

        let bar = progress(count as u64);
        for number in 0..count {
            let mut page = source.take_page(&pages, number)?;
            if bands < page.values.info.shape()[3] {
                page = page.copy(&kept)?;
            }
            if let Some(path) = &self.sheet {
                drawn = Some((path, self.draw_sheet(&mut files, path, &page, (&page_meta, light.as_ref()))?));
            }
            let mut found = Vec::new();
            for step in &steps {
                page = apply(step, page, light.as_ref(), &mut found)?;
            }
            let region = |info: &TensorInfo| -> Vec<_> {
                std::iter::once(number..number + 1)
                    .chain(info.shape()[1..].iter().map(|&size| 0..size))
                    .collect()
            };
            if let Some(sink) = &mut values {
                page.layers().try_for_each(|(layer, bytes)| sink.write(layer, &region(&result), bytes))?;
            }
            indices.iter_mut().try_for_each(|sink| {
                sink.write(Layer::Values, &region(&winners), bytemuck::cast_slice(&found))
            })?;
            bar.inc(1);
        }
        // Windows can't replace a file that is open, and the output may be the input.
        drop((bar, source));
        values.into_iter().chain(indices).try_for_each(Sink::finish)?;
        files.commit()?;
        let pages = if count > 1 { format!(", {count} pages") } else { String::new() };
        output.inspect(|path| {
            wrote(path, format_args!("{} x {}{pages}", result.shape()[2], result.shape()[1]))
        });
        drawn.inspect(|(path, [width, height])| wrote(path, format_args!("{width} x {height}")));
        Ok(())
    }

    fn complete(&self, op: Pool) -> Pool {
        self.rounding.apply(op).layout(Layout::ChannelsLast)
    }

    /// Checks each step against what the one before it gives, and makes `meta` describe the last one's result.
    fn plan(&self, page: &TensorInfo, meta: &mut Meta, has_labels: bool) -> Result<Vec<Pooling>> {
        let (pools, mut steps, mut info) =
            (self.steps.pools()?, Vec::<Pooling>::new(), TensorInfo::new(page.dtype(), page.shape()));
        for (number, op) in (1..).zip(&pools) {
            let (unpools, op) = (op.get_indices().is_some(), self.complete(op.clone()));
            let op = if number == pools.len() && self.indices_out.is_some() {
                op.indices(Indices::Plane)
            } else {
                op
            };
            // A deviation is within the samples' range, so the result can be a picture like this one.
            let op = if op.get_reduce() == Reduce::Std { op.output_type(info.dtype()) } else { op };
            let mut pooled = meta.clone();
            let step = Step::new(op, &info, &mut pooled, &self.backend)?;
            note_left_out(&step.job);
            if !unpools {
                (info, *meta) = (step.job.output().clone(), pooled);
            }
            let apart = match steps.last_mut() {
                Some((last, false)) if !unpools && !self.linear => last.join(step, &self.backend)?,
                _ => Some(step),
            };
            steps.extend(apart.map(|step| (step, unpools)));
        }
        if let Some(Sizes(size)) = &self.size {
            let op = Pool::new(if has_labels { Reduce::Mode } else { Reduce::Avg }, thumbnail(size, &info)?);
            let op = self.steps.nodata.into_iter().fold(op.layout(Layout::ChannelsLast), Pool::nodata);
            steps.push((Step::new(op, &info, meta, &self.backend)?, false));
        }
        Ok(steps)
    }

    /// Gives its width and height.
    fn draw_sheet(
        &self,
        files: &mut Outputs,
        path: &Path,
        page: &Raster,
        (meta, light): (&Meta, Option<&Light>),
    ) -> Result<[usize; 2]> {
        let shown = |page| {
            let image = picture::to_image(page, meta).context("cannot draw a sheet")?;
            meta.space.to_srgb(image, &meta.colour)
        };
        let (info, op) =
            (&page.values.info, |reduce| self.complete(self.steps.pool(reduce, &self.steps.given()[0].1)));
        let pool = |reduce| {
            shown(Step::new(op(reduce), info, &mut meta.clone(), &self.backend)?.pool(page, light)?.0)
        };
        let sheet = sheet::draw(&self.backend.soonest()?, &shown(page.copy(info)?)?, op(Reduce::Max), pool)?;
        let (sheet, _) = picture::from_image(sheet);
        let (axes, meta) = (
            FileAxes::tensor(Layout::ChannelsLast, 4).lacking(true, false),
            Meta { colour: Colour::Rgb, ..Meta::default() },
        );
        let mut sink = Sink::new(files, (path, Format::of(path, "png")?), &sheet.info, axes, meta)?;
        sink.write(
            Layer::Values,
            &sheet.info.shape().iter().map(|&size| 0..size).collect::<Vec<_>>(),
            &sheet.bytes,
        )?;
        sink.finish()?;
        Ok([sheet.info.shape()[2], sheet.info.shape()[1]])
    }
}

fn apply(
    (step, unpools): &Pooling,
    page: Raster,
    light: Option<&Light>,
    found: &mut Vec<u32>,
) -> Result<Raster> {
    let (pooled, indices) = step.pool(&page, light)?;
    *found = indices.unwrap_or_default();
    if !unpools {
        return Ok(pooled);
    }
    let placed = step.pooler().unpool_blocking(
        step.job.op(),
        pooled.values.view()?,
        found,
        page.values.info.shape(),
    )?;
    Ok(Raster { values: placed.values.into(), ..page })
}

/// The windows that give a page this width and height, or this longer side.
fn thumbnail(size: &[u32], page: &TensorInfo) -> Result<Window> {
    let (height, width) = (page.shape()[1] as f64, page.shape()[2] as f64);
    Ok(Window::area(match *size {
        [width, height] if width > 0 && height > 0 => [height, width],
        [longer] if longer > 0 => {
            [height, width].map(|side| (side * f64::from(longer) / height.max(width)).round().max(1.0) as u32)
        }
        _ => bail!("--size is a width and a height such as 640x480, or the longer side, and none may be 0"),
    }))
}
