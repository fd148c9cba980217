//! The numbers that differ between classes of device.

use super::DeviceClass;
use super::operand::Contiguous;
use crate::Job;

/// A tile's pixels along x, y and z, by how the windows lie along that axis.
pub struct Tiles {
    /// At stride 1.
    pub dense: [u32; 3],
    /// Overlapping, at a longer stride.
    pub strided: [u32; 3],
    pub disjoint: [u32; 3],
}

pub struct Tuning {
    /// Threads in a workgroup.
    pub group_size: u32,
    /// The most taps on one axis, and in all, that the tiled family takes.
    pub tiled_taps: (u32, u32),
    /// The largest tiles, where neighbours in memory are pixels and where they are channels.
    pub pixel_tiles: Tiles,
    pub channel_tiles: Tiles,
    /// The most rows that a thread reads at a stride, where little is shared to make up for them.
    pub strided_rows: u32,
    /// The most elements that a tiled thread's windows span. Tiles shrink to fit.
    pub tile_loads: u32,
    /// Windows are pooled one axis at a time when an element is in at least this many.
    pub separable_overlap: f64,
    /// The most outputs that a separable thread makes, with one lane and with several.
    pub separable_run: (u32, u32),
    /// Whether 16-byte loads are worth four times the accumulators in a tile or a run.
    vector_loads: bool,
    /// Windows with at least this many taps go to the reduce family.
    pub reduce_taps: u64,
    /// How many threads may share a window, most first.
    pub teams: &'static [u32],
    /// The most loads of one reduce thread: where they are neighbours in memory, and where not.
    pub reduce_loads: (u32, u32),
    /// The most loads in one turn of a loop, with one lane and with several.
    pub turn: (u32, u32),
    /// Whether neighbouring threads must touch neighbouring addresses to be fast.
    pub coalesces: bool,
    /// The most elements that one thread gathers, going back.
    pub gather_elements: u32,
}

/// Compared with their neighbouring values on an NVIDIA H200, through Vulkan. Larger tiles gain
/// little there, and take seconds to compile.
const HARDWARE: Tuning = Tuning {
    group_size: 128,
    tiled_taps: (5, 64),
    pixel_tiles: Tiles { dense: [4, 4, 2], strided: [4, 2, 1], disjoint: [1, 1, 1] },
    channel_tiles: Tiles { dense: [4, 4, 2], strided: [2, 2, 1], disjoint: [1, 1, 1] },
    strided_rows: u32::MAX,
    tile_loads: 112,
    separable_overlap: 3.5,
    separable_run: (16, 8),
    vector_loads: true,
    reduce_taps: 32,
    teams: &[128, 32, 8, 4],
    reduce_loads: (32, 64),
    turn: (8, 4),
    coalesces: true,
    gather_elements: 8,
};

/// Measured on lavapipe (Mesa 26, two EPYC cores). It gathers and scatters every element singly,
/// so fewer loads matter most, and its barriers are slow.
const SOFTWARE: Tuning = Tuning {
    group_size: 128,
    tiled_taps: (5, 64),
    pixel_tiles: Tiles { dense: [4, 4, 2], strided: [8, 2, 1], disjoint: [8, 1, 1] },
    channel_tiles: Tiles { dense: [4, 4, 2], strided: [2, 4, 1], disjoint: [1, 4, 1] },
    strided_rows: 9,
    tile_loads: 160,
    separable_overlap: 3.5,
    separable_run: (64, 16),
    vector_loads: false,
    reduce_taps: 32,
    teams: &[],
    reduce_loads: (1024, 16),
    turn: (4, 4),
    coalesces: false,
    gather_elements: 16,
};

impl Tuning {
    /// Whether tiles and runs move four elements at a time. Narrow ones must, to fill their words,
    /// and a texel's channels can't be parted.
    pub fn wide(&self, job: &Job) -> bool {
        if let Some(texture) = job.textures.input {
            return texture.info.format.channels() > 1;
        }
        self.vector_loads && Contiguous::comes_in_fours(job) || job.unpooled.dtype().size() < 4
    }
}

impl DeviceClass {
    pub(super) fn tuning(self) -> &'static Tuning {
        match self {
            Self::Hardware => &HARDWARE,
            Self::Software => &SOFTWARE,
        }
    }
}
