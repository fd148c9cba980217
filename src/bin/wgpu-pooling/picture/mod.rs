//! `image`: pools a picture.

mod average;
mod codecs;
mod pixels;
mod sheet;

use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use clap::Args;
use wgpu_pooling::{Border, Divisor, Indices, Job, Layout, Padding, PerAxis, Pool, Reduce, Window};

use crate::files::Outputs;
use crate::npy;
use crate::options::{BackendFlag, Sizes};
use crate::rounding::{RoundingFlag, note_left_out};

/// Pool a PNG, JPEG, TIFF, WebP, BMP or GIF.
#[derive(Args)]
pub struct Image {
    /// The picture to pool.
    input: PathBuf,
    /// Where to write the result, in the format that its name ends in.
    #[arg(required_unless_present = "sheet")]
    output: Option<PathBuf>,
    #[command(flatten)]
    reduction: Reduction,
    /// How far the window moves: 2, or 2x3 for height and width. The default is the window.
    #[arg(long)]
    stride: Option<Sizes<u32>>,
    /// A margin, which is left out of each window unless --border fills it: 1, 1x2, same, sameLower or valid.
    #[arg(long, value_parser = padding)]
    padding: Option<Padding>,
    /// What fills the padding: edge, reflect, symmetric or a number. With it, the padding is "same" by default.
    #[arg(long, value_parser = border, allow_negative_numbers = true, conflicts_with_all = ["argmax", "indices_out", "sheet"])]
    border: Option<Border>,
    /// A sample value that is left out of each window, in each channel by itself.
    #[arg(long, value_name = "VALUE", allow_negative_numbers = true)]
    nodata: Option<f64>,
    /// The distance between the window's taps.
    #[arg(long)]
    dilation: Option<Sizes<u32>>,
    #[command(flatten)]
    rounding: RoundingFlag,
    /// What an average divides by: valid, padded, full or a number.
    #[arg(long, value_parser = divisor)]
    divisor: Option<Divisor>,
    /// Average light instead of sRGB values, so that fine detail keeps its brightness.
    #[arg(long)]
    linear: bool,
    /// Also write a labelled sheet: the input, its max, min and average, and where the argmax fell.
    #[arg(long, value_name = "SHEET.png")]
    sheet: Option<PathBuf>,
    /// Where to write the winners' indices, y * width + x, as uint32 [1, height, width, channels].
    #[arg(long, value_name = "IDX.npy", conflicts_with_all = ["avg", "median", "mode"])]
    indices_out: Option<PathBuf>,
    #[command(flatten)]
    backend: BackendFlag,
}

/// Each takes a window: 3, 3x5 for height and width, or global.
#[derive(Args)]
#[group(required = true, multiple = false)]
struct Reduction {
    /// The brightest value in each window. A window is 3, 3x5 for height and width, or global.
    #[arg(long, value_name = "WINDOW", value_parser = window)]
    max: Option<Window>,
    /// The darkest value in each window.
    #[arg(long, value_name = "WINDOW", value_parser = window)]
    min: Option<Window>,
    /// The mean of each window.
    #[arg(long, value_name = "WINDOW", value_parser = window)]
    avg: Option<Window>,
    /// The middle value of each window, which removes specks and keeps edges.
    #[arg(long, value_name = "WINDOW", value_parser = window)]
    median: Option<Window>,
    /// The most frequent value in each window, for labels. Each channel is counted by itself.
    #[arg(long, value_name = "WINDOW", value_parser = window)]
    mode: Option<Window>,
    /// A picture of the input's size, black but for each window's brightest value, where it was.
    #[arg(long, value_name = "WINDOW", value_parser = window)]
    argmax: Option<Window>,
}

impl Image {
    pub fn run(self) -> Result<()> {
        let Reduction { max, min, avg, median, mode, argmax } = &self.reduction;
        let flags = [max, min, avg, median, mode, argmax];
        let reductions = [Reduce::Max, Reduce::Min, Reduce::Avg, Reduce::Median, Reduce::Mode, Reduce::Max];
        let given =
            flags.into_iter().zip(reductions).find_map(|(window, reduce)| Some((window.as_ref()?, reduce)));
        let (window, reduce) = given.expect("clap requires one");
        let averages = avg.is_some() || self.sheet.is_some();
        ensure!(averages || self.divisor.is_none(), "--divisor is for --avg");
        ensure!(averages || !self.linear, "--linear is for --avg");
        let pool = |reduce| self.pool(reduce, window.clone());
        let op = if argmax.is_some() || self.indices_out.is_some() {
            pool(reduce).indices(Indices::Plane)
        } else {
            pool(reduce)
        };

        let picture = codecs::read(&self.input)?;
        // Unpooled like a colour, alpha would hide nearly all of the colours' winners.
        let picture = if argmax.is_some() { pixels::without_alpha(picture) } else { picture };
        let input = pixels::as_tensor(&picture)?;
        note_left_out(&Job::forward(&op, input.info())?);
        let pooler = self.backend.open()?;

        let mut files = Outputs::default();
        let mut written = Vec::new();
        let result = if avg.is_some() {
            average::pool(&pooler, &op, &picture, self.linear)?
        } else {
            let mut pooled = pooler.run_blocking(&op, &input)?;
            if let (Some(path), Some(indices)) = (&self.indices_out, &pooled.indices) {
                npy::write_indices(&mut files, path, pooled.values.shape(), indices)?;
            }
            if let (Some(_), Some(indices)) = (argmax, &pooled.indices) {
                pooled = pooler.unpool_blocking(&op, &pooled.values, indices, input.info().shape())?;
            }
            pixels::to_image(&pooled.values)?
        };
        written.extend(self.output.as_ref().map(|path| (path, result)));
        if let Some(path) = &self.sheet {
            written.push((path, sheet::draw(&pooler, &picture, pool, self.linear)?));
        }
        for (path, picture) in &written {
            codecs::write(&mut files, path, picture)?;
        }
        files.commit()?;
        for (path, picture) in &written {
            eprintln!("wrote {}: {} x {}", path.display(), picture.width(), picture.height());
        }
        Ok(())
    }

    fn pool(&self, reduce: Reduce, window: Window) -> Pool {
        let pool = Pool::new(reduce, window).layout(Layout::ChannelsLast);
        let pool = self.stride.clone().map(per_axis).into_iter().fold(pool, Pool::stride);
        let pool = self.dilation.clone().map(per_axis).into_iter().fold(pool, Pool::dilation);
        // A border with no padding to fill would do nothing.
        let is_sliding = matches!(pool.get_window(), Window::Sliding(_));
        let padding = self.padding.clone().or((self.border.is_some() && is_sliding).then_some(Padding::Same));
        let pool = padding.into_iter().fold(pool, Pool::padding);
        let pool = self.border.into_iter().fold(pool, Pool::border);
        let pool = self.nodata.into_iter().fold(pool, Pool::nodata);
        let pool = self.rounding.apply(pool);
        self.divisor.filter(|_| reduce == Reduce::Avg).into_iter().fold(pool, Pool::divisor)
    }
}

fn per_axis(Sizes(sizes): Sizes<u32>) -> PerAxis {
    if let [all] = sizes[..] { all.into() } else { sizes.into() }
}

fn window(text: &str) -> Result<Window> {
    Ok(if text == "global" { Window::Global } else { per_axis(Sizes::from_str(text)?).into() })
}

fn padding(text: &str) -> Result<Padding> {
    Ok(match text {
        "same" => Padding::Same,
        "sameLower" => Padding::SameLower,
        "valid" => Padding::Valid,
        sizes => {
            per_axis(sizes.parse().context("expected a number, HEIGHTxWIDTH, same, sameLower or valid")?)
                .into()
        }
    })
}

fn border(text: &str) -> Result<Border> {
    Ok(match text {
        "edge" => Border::Edge,
        "reflect" => Border::Reflect,
        "symmetric" => Border::Symmetric,
        number => Border::Constant(
            number.parse::<f64>().context("expected edge, reflect, symmetric or a number")?.into(),
        ),
    })
}

fn divisor(text: &str) -> Result<Divisor> {
    Ok(match text {
        "valid" => Divisor::Valid,
        "padded" => Divisor::Padded,
        "full" => Divisor::Full,
        number => Divisor::Fixed(number.parse().context("expected valid, padded, full or a number")?),
    })
}
