//! `backward` and `unpool`: from `.npy` files to a `.npy` file, all held in memory.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Args;
use wgpu_pooling::{Job, Saved, Tensor, TensorInfo};

use crate::array::Array;
use crate::axes::FileAxes;
use crate::common::{Common, report};
use crate::files::{Outputs, extension};
use crate::format::Format;
use crate::npy::{self, Reader};
use crate::options::Sizes;

/// Turn the gradient of a pooled tensor into the gradient of its input.
#[derive(Args)]
// Only floats have gradients.
#[command(mut_arg("scale", |flag| flag.hide(true)), mut_arg("zero_point", |flag| flag.hide(true)))]
pub struct Backward {
    /// The gradient of the pooled tensor.
    gradient: PathBuf,
    /// Where to write the gradient of the input.
    output: PathBuf,
    /// The forward input. The norms need it, and max and min need it or --indices.
    #[arg(long, value_name = "IN.npy", required_unless_present = "shape")]
    input: Option<PathBuf>,
    /// The forward input's shape, such as 1,3,8,8, in place of --input.
    #[arg(long, conflicts_with_all = ["input", "slice", "scale", "zero_point"])]
    shape: Option<Sizes<usize>>,
    /// The indices that the forward pass wrote.
    #[arg(long, value_name = "IDX.npy")]
    indices: Option<PathBuf>,
    #[command(flatten)]
    common: Common,
}

impl Backward {
    pub fn run(self) -> Result<()> {
        let gradient = self.common.open_whole(&self.gradient)?;
        let input = self.input.map(|path| self.common.open(&path)).transpose()?;
        let described =
            || TensorInfo::new(gradient.info.dtype(), self.shape.map(|shape| shape.0).unwrap_or_default());
        let info = input.as_ref().map_or_else(described, |(_, view)| view.clone());
        let (op, axes) = self.common.operation(&info)?;

        let indices = self.indices.map(|path| npy::read_indices(&path, gradient.info.shape())).transpose()?;
        let (input, whole) = (input.map(|input| load(input, axes)).transpose()?, gradient.info.clone());
        let saved = match &input {
            Some(input) => Saved::input(input.view()?),
            None => Saved::info(&axes.add(&info)),
        };
        let saved = indices.as_deref().into_iter().fold(saved, Saved::with_indices);
        let gradient = load((gradient, whole), axes)?;
        let pooler = self.common.backend.for_job(&Job::backward(&op, &axes.add(&info), &gradient.info)?)?;
        save(&pooler.backward_blocking(&op, gradient.view()?, saved)?.values, axes, &self.output)
    }
}

/// Put pooled values back where their indices say, with zeros between.
#[derive(Args)]
pub struct Unpool {
    /// The pooled values.
    values: PathBuf,
    /// Their indices.
    indices: PathBuf,
    /// Where to write the unpooled tensor.
    output: PathBuf,
    /// The shape that was pooled, such as 1,3,8,8.
    #[arg(long)]
    shape: Sizes<usize>,
    #[command(flatten)]
    common: Common,
}

impl Unpool {
    pub fn run(self) -> Result<()> {
        let values = self.common.open(&self.values)?;
        let whole = values.1.dense(&self.shape.0);
        let (op, axes) = self.common.operation(&whole)?;
        let indices = npy::read_indices(&self.indices, values.1.shape())?;
        let (whole, values) = (axes.add(&whole), load(values, axes)?);
        let pooler = self.common.backend.for_job(&Job::unpool(&op, &values.info, whole.shape())?)?;
        let output = pooler.unpool_blocking(&op, values.view()?, &indices, whole.shape())?;
        save(&output.values, axes, &self.output)
    }
}

fn load((mut reader, view): (Reader, TensorInfo), axes: FileAxes) -> Result<Array> {
    let array = reader.read(&view)?;
    Ok(Array { info: axes.add(&array.info), ..array })
}

fn save(values: &Tensor, axes: FileAxes, path: &Path) -> Result<()> {
    let is_npy = Format::named(&extension(path)).is_none_or(|format| format == Format::Npy);
    ensure!(is_npy, "cannot write {}: this command writes only .npy files", path.display());
    let (mut files, dtype, shape) = (Outputs::default(), values.info().dtype(), axes.of(values.shape()));
    npy::write(&mut files, path, dtype, shape, values.as_bytes())?;
    files.commit()?;
    report(path, dtype, shape);
    Ok(())
}
