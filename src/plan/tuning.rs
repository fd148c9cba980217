//! The numbers that differ between classes of device.

use super::DeviceClass;
use super::kernel::ThreadShape;

pub struct Tuning {
    /// How many threads keep the device busy, unless its target says.
    pub width: u32,
    /// Threads in a workgroup.
    pub group_size: u32,
    /// Whether neighbouring threads must touch neighbouring addresses, in whole vectors, to be fast.
    pub coalesces: bool,
    /// The most taps along an axis of a tile at a stride of 1. Each size is a kernel of its own.
    pub tile_taps: u32,
    /// How many 32-bit outputs a tiled thread has in a row that it can't load as vectors.
    pub unaligned_strip: u32,
    /// A tiled thread makes this many rows for each turn that only fills its windows, and reads at
    /// least this many bytes.
    pub column: (u32, u32),
    /// Windows are pooled one axis at a time when an element is in at least this many.
    pub separable_overlap: f64,
    /// The most outputs that a separable thread makes.
    pub separable_run: u32,
    /// About the most instructions that a separable thread's run may take.
    pub run_instructions: u32,
    /// Windows with at least this many taps go to the reduce family.
    pub reduce_taps: u64,
    /// How many threads may share a window, most first.
    pub teams: &'static [u32],
    /// The most loads of one reduce thread: where they are neighbours in memory, and where not.
    pub reduce_loads: (u32, u32),
    /// The most loads in one turn of a loop, with one lane and with several.
    turn: (u32, u32),
    /// The most elements that one thread gathers, going back.
    pub gather_elements: u32,
    /// The most blocks that one thread searches for peaks.
    pub cell_blocks: u64,
    /// The most texels of a level from which one kernel makes several more.
    pub halved_together: u64,
    /// The most turns of all of a thread's loops. Mesa 22's lavapipe ends them in silence at 65,535.
    pub most_turns: u64,
}

/// The lengths of strips, columns and runs come from the counts of `benches/gpu-stats`, and the width and
/// the length of cells are estimates. The rest were compared with their neighbouring values on an NVIDIA H200, through Vulkan.
const HARDWARE: Tuning = Tuning {
    width: 1 << 15,
    group_size: 128,
    coalesces: true,
    tile_taps: 13,
    unaligned_strip: 2,
    column: (6, 192),
    separable_overlap: 3.5,
    separable_run: 16,
    run_instructions: 1100,
    reduce_taps: 32,
    teams: &[128, 32, 8, 4],
    reduce_loads: (32, 64),
    turn: (8, 4),
    gather_elements: 8,
    cell_blocks: 16,
    halved_together: u64::MAX,
    most_turns: u64::MAX,
};

/// Measured on lavapipe (Mesa 26, two cores). It gathers and scatters every element singly, so fewer
/// loads matter most, and its barriers are slow.
const SOFTWARE: Tuning = Tuning {
    width: 0,
    group_size: 128,
    coalesces: false,
    tile_taps: 7,
    unaligned_strip: 4,
    column: (4, 64),
    separable_overlap: 3.5,
    separable_run: 64,
    run_instructions: 2800,
    reduce_taps: 32,
    teams: &[],
    reduce_loads: (1024, 64),
    turn: (4, 4),
    gather_elements: 16,
    cell_blocks: 64,
    halved_together: 1 << 19,
    most_turns: 60_000,
};

impl Tuning {
    pub fn turn(&self, shape: ThreadShape) -> u32 {
        if shape.load_lanes > 1 { self.turn.1 } else { self.turn.0 }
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
