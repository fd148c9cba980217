//! The flags that name an array's axes, and how a file's axes are those of its tensor. The library chooses among them.

use anyhow::{anyhow, ensure};
use clap::Args;
use wgpu_pooling::{ErrorKind, Job, Layout, TensorInfo};

use crate::meta::Meta;
use crate::options::Sizes;

#[derive(Args, Default)]
pub struct AxesFlag {
    /// The one to three axes to pool, such as 0,1 for an array of RGB pixels. Negative ones count from the end.
    #[arg(long, allow_hyphen_values = true)]
    axes: Option<Sizes<isize>>,
}

impl AxesFlag {
    /// The axes that were named in the file, as they are numbered in its `tensor`. The library is first asked to
    /// `check` them on the file's own array, so that its messages have the user's numbers.
    pub fn of<T>(
        &self,
        (tensor, file): (&TensorInfo, FileAxes),
        meta: &Meta,
        check: impl FnOnce(Vec<isize>, &TensorInfo) -> wgpu_pooling::Result<T>,
    ) -> anyhow::Result<Option<Vec<isize>>> {
        let Some(axes) = self.given() else { return Ok(None) };
        let shape = file.of(tensor.shape());
        check(axes.clone(), &tensor.dense(shape))?;
        let moved: Vec<_> =
            axes.iter().map(|axis| axis.rem_euclid(shape.len() as isize) + file.added[0] as isize).collect();
        ensure!(
            !(moved.contains(&0) && meta.stack.sizes[..2].iter().all(|&size| size > 1)),
            "axis 0 of this stack has both its frames and its channels, which would be mixed; split the channels first"
        );
        Ok(Some(moved))
    }

    pub fn given(&self) -> Option<Vec<isize>> {
        self.axes.as_ref().map(|axes| axes.0.clone())
    }

    pub fn is_given(&self) -> bool {
        self.axes.is_some()
    }
}

/// The library's error, with the flag that it asks for.
pub fn explain(error: wgpu_pooling::Error) -> anyhow::Error {
    match error.kind() {
        ErrorKind::AmbiguousAxes => anyhow!("{error}; list them after --axes, with commas and no spaces"),
        _ => error.into(),
    }
}

/// What a tensor's axes are in a file.
#[derive(Clone, Copy)]
pub struct FileAxes {
    /// How many axes of one element the tensor has before the file's own, and how many after them.
    added: [usize; 2],
    /// In a picture, the axis of the bands. Of the other axes, this many of the last are spatial.
    pub bands: Option<usize>,
    pub spatial: usize,
}

impl FileAxes {
    /// Those of a tensor of this `rank` with a batch and channels, all of which the file has.
    pub fn tensor(layout: Layout, rank: usize) -> Self {
        let bands = if layout == Layout::ChannelsLast { rank.saturating_sub(1) } else { 1 };
        Self { added: [0; 2], bands: Some(bands), spatial: rank.saturating_sub(2) }
    }

    /// The same, of a file that may have no batch axis, or no channel axis.
    pub fn lacking(self, batch: bool, channels: bool) -> Self {
        let [batch, channels] = [batch, channels].map(usize::from);
        Self { added: if self.bands == Some(1) { [batch + channels, 0] } else { [batch, channels] }, ..self }
    }

    /// Those of a `.npy` file that holds a job's tensors as they are. A short last axis that is kept apart is the bands.
    pub fn of_job(job: &Job) -> Self {
        let (shape, rank) = (job.input().shape(), job.input().shape().len());
        let bands =
            Some(rank - 1).filter(|last| rank >= 3 && shape[*last] <= 4 && !job.axes().contains(last));
        let array = Self { added: [0; 2], bands, spatial: (rank - usize::from(bands.is_some())).min(3) };
        job.layout().map_or(array, |layout| Self::tensor(layout, rank))
    }

    /// A file's array, as its tensor.
    pub fn add(self, info: &TensorInfo) -> TensorInfo {
        let [before, after] = self.added;
        let shape = [&vec![1; before], info.shape(), &vec![1; after]].concat();
        let strides = [&vec![info.element_count(); before], info.strides(), &vec![1; after]].concat();
        info.dense(&shape).with_strides(strides).with_offset(info.offset())
    }

    /// Of a value for each of a tensor's axes, those that its file has.
    pub fn of<T>(self, values: &[T]) -> &[T] {
        &values[self.added[0]..values.len() - self.added[1]]
    }
}
