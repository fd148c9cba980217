//! What the commands on arrays share: their flags, and arrays with no batch or channel axis.

use std::path::Path;

use anyhow::{Result, anyhow};
use clap::Args;
use wgpu_pooling::{DType, Layout, Pool, TensorInfo};

use crate::array::quantized_as;
use crate::backend::BackendFlag;
use crate::messages::wrote;
use crate::npy::{Reader, Reading};
use crate::options::{Operation, ViewFlags};
use crate::rounding::RoundingFlag;

#[derive(Args)]
pub struct Common {
    #[command(flatten)]
    pub operation: Operation,
    #[command(flatten)]
    pub rounding: RoundingFlag,
    #[command(flatten)]
    pub view: ViewFlags,
    /// The arrays have no batch or channel axis: each is one line, picture or volume.
    #[arg(long)]
    bare: bool,
    /// Arrays of uint16 hold bfloat16 bits, going in and coming out.
    #[arg(long)]
    bf16: bool,
    /// Keep float64 and integers of 32 and 64 bits as they are. Otherwise they are read as float32,
    /// except for a median or a mode. The 64-bit types run on the CPU.
    #[arg(long)]
    keep_type: bool,
    #[command(flatten)]
    pub backend: BackendFlag,
}

impl Common {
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
        Reading { bf16: self.bf16, keeps_type: self.keep_type || self.operation.picks_a_tap() }
    }

    /// The descriptor for a file that has this shape before it is pooled.
    pub fn operation(&self, shape: &[usize]) -> Result<(Pool, Axes)> {
        self.suit(shape, |shape| self.operation.pool(shape))
    }

    /// The same, with the descriptor that `pool` gives for a tensor's shape.
    pub fn suit(&self, shape: &[usize], pool: impl Fn(&[usize]) -> Result<Pool>) -> Result<(Pool, Axes)> {
        let suit = |axes: Axes| {
            let shape = axes.add(&TensorInfo::new(DType::U8, shape)).shape().to_vec();
            let op = self.rounding.apply(pool(&shape)?);
            op.output_shape(&shape)?;
            let layout = op.get_layout();
            anyhow::Ok((op, Axes { layout, ..axes }))
        };
        let bare = || {
            let last = suit(Axes::bare(Layout::ChannelsLast)).ok();
            let last = last.filter(|(op, _)| op.get_layout() == Layout::ChannelsLast);
            last.map_or_else(|| suit(Axes::bare(Layout::ChannelsFirst)), Ok)
        };
        if self.bare {
            return bare();
        }
        suit(Axes::all(Layout::ChannelsFirst)).map_err(|error| {
            match matches!(shape.len(), 1 | 2) || bare().is_ok() {
                true => anyhow!("{error:#}; if the array has no batch or channel axis, pass --bare"),
                false => error,
            }
        })
    }
}

/// Where a tensor's spatial axes begin, after its batch and perhaps its channels.
pub fn first_spatial_axis(layout: Layout) -> usize {
    if layout == Layout::ChannelsLast { 1 } else { 2 }
}

/// Which of a tensor's axes its file has.
#[derive(Clone, Copy)]
pub struct Axes {
    pub layout: Layout,
    pub has_batch: bool,
    pub has_channels: bool,
}

impl Axes {
    pub fn all(layout: Layout) -> Self {
        Self { layout, has_batch: true, has_channels: true }
    }

    pub fn bare(layout: Layout) -> Self {
        Self { layout, has_batch: false, has_channels: false }
    }

    /// A file's tensor, with all the axes that the library wants.
    pub fn add(self, info: &TensorInfo) -> TensorInfo {
        let (mut shape, mut strides) = (info.shape().to_vec(), info.strides().to_vec());
        let channel =
            if self.layout == Layout::ChannelsLast { (shape.len(), 1) } else { (0, info.element_count()) };
        for (has, (place, stride)) in
            [(self.has_channels, channel), (self.has_batch, (0, info.element_count()))]
        {
            if !has {
                shape.insert(place, 1);
                strides.insert(place, stride);
            }
        }
        let full = TensorInfo::new(info.dtype(), shape).with_strides(strides).with_offset(info.offset());
        quantized_as(full, info)
    }

    /// Of a value for each of a tensor's axes, those that its file has. With its channels first, a
    /// file has both a batch and channels, or neither.
    pub fn of_file<T>(self, values: &[T]) -> &[T] {
        let [batch, channels] = [self.has_batch, self.has_channels].map(|has| usize::from(!has));
        match self.layout {
            Layout::ChannelsLast => &values[batch..values.len() - channels],
            _ => &values[batch + channels..],
        }
    }
}

pub fn report(path: &Path, dtype: DType, shape: &[usize]) {
    wrote(path, format_args!("{dtype} {shape:?}"));
}
