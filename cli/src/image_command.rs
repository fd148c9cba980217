//! `image`: pools a picture, or a stack of them page by page.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use wgpu_pooling::{DType, Indices, Job, Layout, Pool, Pooler, Reduce, TensorInfo};

use crate::array::Array;
use crate::axes::FileAxes;
use crate::backend::BackendFlag;
use crate::batch::{Paths, Work};
use crate::files::Outputs;
use crate::format::Format;
use crate::messages::{progress, wrote};
use crate::meta::{Colour, Meta};
use crate::picture::{self, check_size, sheet};
use crate::rounding::{RoundingFlag, note_left_out};
use crate::sink::Sink;
use crate::source::Source;
use crate::steps::{Kind, Steps};
use crate::tiff::Samples;

/// Pool PNG, JPEG, TIFF, WebP, BMP or GIF pictures.
#[derive(Args)]
pub struct Image {
    #[command(flatten)]
    paths: Paths,
    #[command(flatten)]
    steps: Steps,
    #[command(flatten)]
    rounding: RoundingFlag,
    /// Average light instead of sRGB values, so that fine detail keeps its brightness.
    #[arg(long)]
    linear: bool,
    /// Pool the labels of a PNG or a TIFF that has a palette, and keep the palette. --mode does so by itself.
    #[arg(long, conflicts_with_all = ["avg", "sheet"])]
    labels: bool,
    /// Also write a labelled sheet: the input, its max, min and average, and where the argmax fell.
    #[arg(long, value_name = "SHEET.png", conflicts_with_all = ["border", "open", "close"])]
    sheet: Option<PathBuf>,
    /// Where to write the last step's winners, y * width + x, as uint32 [pages, height, width, channels].
    #[arg(long, value_name = "IDX.npy")]
    indices_out: Option<PathBuf>,
    #[command(flatten)]
    backend: BackendFlag,
}

/// One pooling of a page.
struct Step {
    job: Job,
    pooler: Pooler,
    /// Whether the winners are put back where they were found.
    unpools: bool,
}

impl Image {
    pub fn run(self) -> Result<()> {
        self.steps.check(self.sheet.is_some())?;
        ensure!(self.steps.has(Reduce::Avg) || self.sheet.is_some() || !self.linear, "--linear is for --avg");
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
        let has_labels = self.labels
            || (self.steps.has(Reduce::Mode) && !self.steps.has(Reduce::Avg) && self.sheet.is_none());
        let mut source =
            Source::open(input, if has_labels { Samples::Labels } else { Samples::Colours }, None)?;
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
        meta.extra.truncate(bands - meta.colour.bands());
        let (page_meta, kept) = (meta.clone(), page.slice(3, 0..bands)?);
        let steps = self.plan(&kept, &mut meta)?;

        let (mut files, last) = (Outputs::default(), steps.last().expect("there is a step"));
        let of_all_pages =
            |dtype, page: &TensorInfo| TensorInfo::new(dtype, [&[count], &page.shape()[1..]].concat());
        let result =
            of_all_pages(page.dtype(), if last.unpools { last.job.input() } else { last.job.output() });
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
            if bands < page.info.shape()[3] {
                page = Array::copy_of(&page.bytes, &kept)?;
            }
            if let Some(path) = &self.sheet {
                drawn = Some((path, self.draw_sheet(&mut files, path, &page, &page_meta)?));
            }
            let mut found = Vec::new();
            for step in &steps {
                page = self.apply(step, &page, &page_meta, &mut found)?;
            }
            for (sink, info, bytes) in [
                (&mut values, &result, &page.bytes[..]),
                (&mut indices, &winners, bytemuck::cast_slice(&found)),
            ] {
                let region: Vec<_> = std::iter::once(number..number + 1)
                    .chain(info.shape()[1..].iter().map(|&size| 0..size))
                    .collect();
                sink.iter_mut().try_for_each(|sink| sink.write(&region, bytes))?;
            }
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

    fn complete(&self, op: Pool, meta: &Meta) -> Pool {
        meta.complete(self.rounding.apply(op).layout(Layout::ChannelsLast))
    }

    /// Checks each step against what the one before it gives, and makes `meta` describe the last one's result.
    fn plan(&self, page: &TensorInfo, meta: &mut Meta) -> Result<Vec<Step>> {
        let (pools, mut steps, mut info) =
            (self.steps.pools(), Vec::new(), TensorInfo::new(page.dtype(), page.shape()));
        for (number, op) in (1..).zip(&pools) {
            let (unpools, op) = (op.get_indices().is_some(), self.complete(op.clone(), meta));
            let op = if number == pools.len() && self.indices_out.is_some() {
                op.indices(Indices::Plane)
            } else {
                op
            };
            let job = Job::forward(&op, &info)?;
            note_left_out(&job);
            if !unpools {
                meta.pool(&job)?;
                info = job.output().clone();
            }
            steps.push(Step { pooler: self.backend.for_job(&job)?, job, unpools });
        }
        Ok(steps)
    }

    fn apply(
        &self,
        Step { job, pooler, unpools }: &Step,
        page: &Array,
        meta: &Meta,
        found: &mut Vec<u32>,
    ) -> Result<Array> {
        let op = job.op();
        if op.get_indices().is_none() {
            return picture::pool(pooler, op, page, meta, self.linear);
        }
        let pooled = pooler.run_blocking(op, page.view()?)?;
        *found = pooled.indices.unwrap_or_default();
        if !unpools {
            return Ok(pooled.values.into());
        }
        Ok(pooler.unpool_blocking(op, &pooled.values, found, page.info.shape())?.values.into())
    }

    /// Gives its width and height.
    fn draw_sheet(&self, files: &mut Outputs, path: &Path, page: &Array, meta: &Meta) -> Result<[usize; 2]> {
        let picture = picture::to_image(Array::copy_of(&page.bytes, &page.info)?, meta)
            .context("cannot draw a sheet")?;
        let pool = |reduce| self.complete(self.steps.pool(reduce, &self.steps.given()[0].1), meta);
        let (sheet, _) =
            picture::from_image(sheet::draw(&self.backend.soonest()?, &picture, pool, self.linear)?);
        let (axes, meta) = (
            FileAxes::tensor(Layout::ChannelsLast, 4).lacking(true, false),
            Meta { colour: Colour::Rgb, ..Meta::default() },
        );
        let mut sink = Sink::new(files, (path, Format::of(path, "png")?), &sheet.info, axes, meta)?;
        sink.write(&sheet.info.shape().iter().map(|&size| 0..size).collect::<Vec<_>>(), &sheet.bytes)?;
        sink.finish()?;
        Ok([sheet.info.shape()[2], sheet.info.shape()[1]])
    }
}
