//! `run`, `backward` and `unpool`: from `.npy` files to `.npy` files.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Args;
use wgpu_pooling::{Job, Output, Saved, Slot, TensorInfo};

use crate::array::Array;
use crate::files::Outputs;
use crate::npy;
use crate::options::{BackendFlag, Operation, Sizes, ViewFlags};

#[derive(Args)]
struct Common {
    #[command(flatten)]
    operation: Operation,
    #[command(flatten)]
    view: ViewFlags,
    /// Arrays of uint16 hold bfloat16 bits, going in and coming out.
    #[arg(long)]
    bf16: bool,
    #[command(flatten)]
    backend: BackendFlag,
}

impl Common {
    fn read(&self, path: &Path) -> Result<Array> {
        let array = npy::read(path, self.bf16)?;
        Ok(Array { info: self.view.apply(array.info)?, ..array })
    }
}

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
    #[command(flatten)]
    common: Common,
}

impl Run {
    pub fn run(self) -> Result<()> {
        let input = self.common.read(&self.input)?;
        let op = self.common.operation.pool(input.info.shape())?;
        let has_indices = Job::forward(&op, &input.info)?.buffer_size(Slot::Indices).is_some();
        ensure!(
            has_indices || self.indices_out.is_none(),
            "--indices-out needs a descriptor with indices, such as \"indices\":\"plane\""
        );
        let output = self.common.backend.open()?.run_blocking(&op, input.view()?)?;
        save(&output, &self.output, self.indices_out.as_deref())
    }
}

/// Turn the gradient of a pooled tensor into the gradient of its input.
#[derive(Args)]
pub struct Backward {
    /// The gradient of the pooled tensor.
    gradient: PathBuf,
    /// Where to write the gradient of the input.
    output: PathBuf,
    /// The forward input. max and min need it or --indices.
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
        let gradient = npy::read(&self.gradient, self.common.bf16)?;
        let input = self.input.map(|path| self.common.read(&path)).transpose()?;
        let indices = self.indices.map(|path| npy::read_indices(&path, gradient.info.shape())).transpose()?;
        let described =
            TensorInfo::new(gradient.info.dtype(), self.shape.map(|shape| shape.0).unwrap_or_default());
        let (info, mut saved) = match &input {
            Some(input) => (&input.info, Saved::input(input.view()?)),
            None => (&described, Saved::info(&described)),
        };
        if let Some(indices) = &indices {
            saved = saved.with_indices(indices);
        }
        let op = self.common.operation.pool(info.shape())?;
        save(
            &self.common.backend.open()?.backward_blocking(&op, gradient.view()?, saved)?,
            &self.output,
            None,
        )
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
        let values = self.common.read(&self.values)?;
        let indices = npy::read_indices(&self.indices, values.info.shape())?;
        let op = self.common.operation.pool(&self.shape.0)?;
        let output =
            self.common.backend.open()?.unpool_blocking(&op, values.view()?, &indices, &self.shape.0)?;
        save(&output, &self.output, None)
    }
}

fn save(output: &Output, path: &Path, indices_path: Option<&Path>) -> Result<()> {
    let values = &output.values;
    let mut files = Outputs::default();
    files.add(path, |file| npy::write(file, values.info(), values.as_bytes()))?;
    if let (Some(path), Some(indices)) = (indices_path, &output.indices) {
        files.add(path, |file| npy::write_as(file, values.shape(), indices))?;
    }
    files.commit()?;
    eprintln!("wrote {}: {} {:?}", path.display(), values.info().dtype(), values.shape());
    Ok(())
}
