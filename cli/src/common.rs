//! The flags that the commands on arrays share.

use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use clap::Args;
use wgpu_pooling::{DType, Job, Layout, Pool, TensorInfo};

use crate::axes::{AxesFlag, FileAxes, explain};
use crate::backend::BackendFlag;
use crate::npy::{Reader, Reading};
use crate::options::{Operation, ViewFlags};
use crate::rounding::RoundingFlag;

#[derive(Args, Default)]
pub struct Common {
    #[command(flatten)]
    pub operation: Operation,
    #[command(flatten)]
    pub rounding: RoundingFlag,
    #[command(flatten)]
    pub view: ViewFlags,
    #[command(flatten)]
    pub axes: AxesFlag,
    /// Pool every axis: the arrays have no batch or channel axis, and each is one line, picture or volume.
    #[arg(long, conflicts_with = "axes")]
    pub bare: bool,
    /// Arrays of uint16 hold bfloat16 bits, going in and coming out.
    #[arg(long)]
    bf16: bool,
    #[command(flatten)]
    pub backend: BackendFlag,
}

impl Common {
    /// It has no flags but these.
    pub fn of(axes: AxesFlag, backend: BackendFlag) -> Self {
        Self { axes, backend, ..Self::default() }
    }

    /// An input file, and the view of it that the flags ask for.
    pub fn open(&self, path: &Path) -> Result<(Reader, TensorInfo)> {
        let reader = self.open_whole(path)?;
        let view = self.view.apply(reader.info.clone())?;
        Ok((reader, view))
    }

    pub fn open_whole(&self, path: &Path) -> Result<Reader> {
        Reader::open(path, self.reading())
    }

    pub fn reading(&self) -> Reading {
        Reading { bf16: self.bf16 }
    }

    /// The descriptor for a file that holds `array` before it is pooled.
    pub fn operation(&self, array: &TensorInfo) -> Result<(Pool, FileAxes)> {
        self.suit(array, |shape| self.operation.pool(shape))
    }

    /// The same, with the descriptor that `pool` gives for a tensor's shape.
    pub fn suit(
        &self,
        array: &TensorInfo,
        pool: impl Fn(&[usize]) -> Result<Pool>,
    ) -> Result<(Pool, FileAxes)> {
        let rank = array.shape().len();
        // A framework's parameters are for a tensor, so a bare array is given a batch and channels.
        let bare = |layout| {
            let file = FileAxes::tensor(layout, rank + 2).lacking(true, true);
            let shape = file.add(array).shape().to_vec();
            let op = self.rounding.apply(pool(&shape)?);
            ensure!(op.get_axes().is_none(), "--bare pools every axis, so the descriptor can't name any");
            op.output_shape(&shape)?;
            Ok((op.clone().layout(op.get_layout()), file))
        };
        let bare = || match bare(Layout::ChannelsLast) {
            Ok((op, file)) if op.get_layout() == Layout::ChannelsLast => Ok((op, file)),
            _ => bare(Layout::ChannelsFirst),
        };
        if self.bare {
            return bare();
        }
        let as_it_is = || {
            let op =
                self.axes.given().into_iter().fold(self.rounding.apply(pool(array.shape())?), Pool::axes);
            let file = FileAxes::of_job(&Job::forward(&op, array).map_err(explain)?);
            Ok((op, file))
        };
        as_it_is().map_err(|error: anyhow::Error| {
            match self.operation.is_given()
                && !self.axes.is_given()
                && bare().is_ok_and(|(op, file)| Job::forward(&op, &file.add(array)).is_ok())
            {
                true => anyhow!("{error:#}; if the array has no batch or channel axis, pass --bare"),
                false => error,
            }
        })
    }
}

pub fn report(path: &Path, dtype: DType, shape: &[usize]) {
    crate::messages::wrote(path, format_args!("{dtype} {shape:?}"));
}
