//! The store that a job is streamed through, and the flag that says how much of it is held.

use std::ops::Range;

use anyhow::Result;
use clap::Args;
use wgpu_pooling::{Output, Store, TensorView};

use crate::raster::Raster;

#[derive(Args)]
pub struct SlabFlag {
    /// How much of the input and output to hold at a time.
    #[arg(long, default_value_t = Self::default().slab_mib, value_name = "MIB", value_parser = clap::value_parser!(u32).range(1..))]
    slab_mib: u32,
}

impl Default for SlabFlag {
    fn default() -> Self {
        Self { slab_mib: 32 }
    }
}

impl SlabFlag {
    pub fn bytes(&self) -> u64 {
        u64::from(self.slab_mib) << 20
    }
}

pub type Read<'a> = &'a mut dyn FnMut(&[Range<usize>]) -> Result<Raster>;
type View<'a> = &'a dyn for<'r> Fn(&'r Raster, &[Range<usize>]) -> Result<TensorView<'r>>;
type Write<'a> = &'a mut dyn FnMut(&[Range<usize>], Output) -> Result<()>;

/// A store that holds one slab at a time. It reads a region, and then takes the view of that which the job wants.
pub struct Slabs<'a, 'b> {
    pub read: Read<'b>,
    pub view: View<'a>,
    pub write: Write<'a>,
    pub slab: Option<Raster>,
}

impl Store for Slabs<'_, '_> {
    type Error = anyhow::Error;

    fn read(&mut self, region: &[Range<usize>]) -> Result<TensorView<'_>> {
        // The last slab goes first, so that two are never held.
        self.slab = None;
        (self.view)(self.slab.insert((self.read)(region)?), region)
    }

    fn write(&mut self, region: &[Range<usize>], output: Output) -> Result<()> {
        (self.write)(region, output)
    }
}
