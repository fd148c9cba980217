//! The store that a job is streamed through, and the flag that says how much of it is held.

use std::ops::Range;

use anyhow::Result;
use clap::Args;
use indicatif::ProgressBar;
use wgpu_pooling::{Output, Store, TensorView};

use crate::array::Array;

#[derive(Args)]
pub struct SlabFlag {
    /// How much of the input and output to hold at a time.
    #[arg(long, default_value_t = 32, value_name = "MIB", value_parser = clap::value_parser!(u32).range(1..))]
    slab_mib: u32,
}

impl SlabFlag {
    pub fn bytes(&self) -> u64 {
        u64::from(self.slab_mib) << 20
    }
}

type Read<'a> = &'a mut dyn FnMut(&[Range<usize>]) -> Result<Array>;
type Write<'a> = &'a mut dyn FnMut(&[Range<usize>], Output) -> Result<()>;

/// A store that holds one slab at a time, and counts the outputs on a bar.
pub struct Slabs<'a> {
    read: Read<'a>,
    write: Write<'a>,
    bar: &'a ProgressBar,
    slab: Option<Array>,
}

impl<'a> Slabs<'a> {
    pub fn new(read: Read<'a>, write: Write<'a>, bar: &'a ProgressBar) -> Self {
        Self { read, write, bar, slab: None }
    }
}

impl Store for Slabs<'_> {
    type Error = anyhow::Error;

    fn read(&mut self, region: &[Range<usize>]) -> Result<TensorView<'_>> {
        // The last slab goes first, so that two are never held.
        self.slab = None;
        self.slab.insert((self.read)(region)?).view()
    }

    fn write(&mut self, region: &[Range<usize>], output: Output) -> Result<()> {
        self.bar.inc(output.values.info().element_count());
        (self.write)(region, output)
    }
}
