//! `image`: pools a picture.

mod pixels;
mod sheet;

use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use clap::Args;
use wgpu_pooling::{Divisor, Indices, Layout, Padding, PerAxis, Pool, Reduce, Rounding, Window};

use crate::files::Outputs;
use crate::npy;
use crate::options::{BackendFlag, Sizes, one_of};

/// Pool a PNG or JPEG. Each channel is pooled on its own.
#[derive(Args)]
pub struct Image {
    /// The picture to pool.
    input: PathBuf,
    /// Where to write the result, as .png or .jpg.
    #[arg(required_unless_present = "sheet")]
    output: Option<PathBuf>,
    #[command(flatten)]
    reduction: Reduction,
    /// How far the window moves: 2, or 2x3 for height and width. The default is the window.
    #[arg(long)]
    stride: Option<Sizes<u32>>,
    /// A border that is left out of each window: 1, 1x2, same, sameLower or valid.
    #[arg(long, value_parser = padding)]
    padding: Option<Padding>,
    /// The distance between the window's taps.
    #[arg(long)]
    dilation: Option<Sizes<u32>>,
    /// What happens to a partial window at the edge.
    #[arg(long, value_parser = one_of(Rounding::ALL))]
    rounding: Option<Rounding>,
    /// What an average divides by: valid, padded, full or a number.
    #[arg(long, value_parser = divisor)]
    divisor: Option<Divisor>,
    /// Also write a labelled sheet: the input, its max, min and average, and where the argmax fell.
    #[arg(long, value_name = "SHEET.png")]
    sheet: Option<PathBuf>,
    /// Where to write the winners' indices, y * width + x, as uint32 [1, height, width, channels].
    #[arg(long, value_name = "IDX.npy", conflicts_with = "avg")]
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
    /// A picture of the input's size, black but for each window's brightest value, where it was.
    #[arg(long, value_name = "WINDOW", value_parser = window)]
    argmax: Option<Window>,
}

impl Image {
    pub fn run(self) -> Result<()> {
        let Reduction { max, min, avg, argmax } = &self.reduction;
        let reduce = if avg.is_some() {
            Reduce::Avg
        } else if min.is_some() {
            Reduce::Min
        } else {
            Reduce::Max
        };
        ensure!(self.divisor.is_none() || avg.is_some() || self.sheet.is_some(), "--divisor is for --avg");
        let window = [max, min, avg, argmax].into_iter().flatten().next().expect("clap requires one");
        let pool = |reduce| self.pool(reduce, window.clone());
        let op = if argmax.is_some() || self.indices_out.is_some() {
            pool(reduce).indices(Indices::Plane)
        } else {
            pool(reduce)
        };

        let picture = pixels::read(&self.input)?;
        // Unpooled like a colour, alpha would hide nearly all of the colours' winners.
        let picture = if argmax.is_some() { pixels::without_alpha(picture) } else { picture };
        let input = pixels::as_tensor(&picture)?;
        op.output_shape(input.info().shape())?;
        let pooler = self.backend.open()?;
        let mut pooled = pooler.run_blocking(&op, &input)?;

        let mut files = Outputs::default();
        let mut written = Vec::new();
        if let (Some(path), Some(indices)) = (&self.indices_out, &pooled.indices) {
            files.add(path, |file| npy::write_as(file, pooled.values.shape(), indices))?;
        }
        if let (Some(_), Some(indices)) = (argmax, &pooled.indices) {
            pooled = pooler.unpool_blocking(&op, &pooled.values, indices, input.info().shape())?;
        }
        if let Some(path) = &self.output {
            written.push((path, pixels::to_image(&pooled.values)?));
        }
        if let Some(path) = &self.sheet {
            written.push((path, sheet::draw(&pooler, &picture, pool)?));
        }
        for (path, picture) in &written {
            files.add(path, |file| pixels::write(file, path, picture))?;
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
        let pool = self.padding.clone().into_iter().fold(pool, Pool::padding);
        let pool = self.rounding.into_iter().fold(pool, Pool::rounding);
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

fn divisor(text: &str) -> Result<Divisor> {
    Ok(match text {
        "valid" => Divisor::Valid,
        "padded" => Divisor::Padded,
        "full" => Divisor::Full,
        number => Divisor::Fixed(number.parse().context("expected valid, padded, full or a number")?),
    })
}
