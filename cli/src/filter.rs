//! `filter`: steps that keep the size, on any kind of file.

use std::path::Path;

use anyhow::{Context, Result};
use clap::Args;
use wgpu_pooling::DType;

use crate::axes::AxesFlag;
use crate::backend::BackendFlag;
use crate::batch::{Paths, Work};
use crate::common::Common;
use crate::format::Format;
use crate::image_command::Image;
use crate::options::one_of;
use crate::run::Run;
use crate::steps::Steps;

/// Filter pictures, TIFF stacks or .npy arrays, keeping their size.
///
/// Every step has a stride of 1, and a symmetric border unless --border names another.
#[derive(Args)]
#[command(mut_args = hide_unused)]
pub struct Filter {
    #[command(flatten)]
    paths: Paths,
    #[command(flatten)]
    steps: Steps,
    #[command(flatten)]
    axes: AxesFlag,
    /// Convert the result: f32 and f64 give real values, unrounded.
    #[arg(long, value_name = "TYPE", value_parser = one_of(DType::ALL), hide_possible_values = true)]
    output_type: Option<DType>,
    #[command(flatten)]
    backend: BackendFlag,
}

fn hide_unused(flag: clap::Arg) -> clap::Arg {
    let is_unused = ["stride", "padding", "argmax", "divisor"].contains(&flag.get_id().as_str());
    flag.hide(is_unused)
}

impl Filter {
    pub fn run(self) -> Result<()> {
        let Self { paths, mut steps, axes, output_type, backend } = self;
        steps.are_filters = true;
        steps.check(false)?;
        let takes_numbers = axes.is_given() || output_type.is_some();
        let image = Image::of(paths.clone(), steps.clone(), backend.clone());
        let run = Run::of(paths.clone(), steps, output_type, Common::of(axes, backend.clone()));
        let filter = |input: &Path, output: &Path| {
            let source = run.open(input)?;
            match Format::named(source.extension) {
                Some(Format::Picture(_)) if !takes_numbers => image.pool_source(source, input, Some(output)),
                _ => run.pool_source(source, output),
            }
        };
        match paths.work()? {
            Work::One(input, output) => filter(input, output.context("name the output after the input")?),
            Work::Many(batch) => backend.soonest().and_then(|_| batch.run(|_| true, filter)),
        }
    }
}
