//! The kernel key: everything that changes a shader's text, and nothing that doesn't.

use std::fmt;

use crate::geometry::Axis;
use crate::names::named_enum;
use crate::{DType, TexelFormat};

/// A sum of more terms than this is added up in blocks of this many, and blocks of blocks, so that
/// its rounding error grows slowly.
pub const SHORT_SUM: u32 = 32;

named_enum! {
    /// A way of walking the windows. The planner chooses one from the job and the device.
    pub enum Family for descriptor "family" {
        /// One output a thread, for any window.
        General = "general",
        /// Several outputs a thread in straight-line code, for small windows.
        Tiled = "tiled",
        /// One axis at a time, for large overlapping windows.
        Separable = "separable",
        /// Many threads to a window, for global and large disjoint windows.
        Reduce = "reduce",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Kernel {
    pub recipe: Recipe,
    /// By [`Port`].
    pub ports: [Option<PortAccess>; 5],
    /// The storage bindings, from index 1.
    pub bindings: Vec<Storage>,
    /// The textures that stand in for the buffers of [`Port::TEXTURES`].
    pub textures: [Option<TexelFormat>; 2],
}

impl Kernel {
    /// Each port that has a texture, with the index of its binding and its format.
    pub fn texture_bindings(&self) -> impl Iterator<Item = (Port, u32, TexelFormat)> {
        let indices = 1 + self.bindings.len() as u32..;
        let all = Port::TEXTURES.into_iter().zip(indices).zip(self.textures);
        all.filter_map(|((port, index), format)| Some((port, index, format?)))
    }
}

/// The part of the key that doesn't depend on the buffers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Recipe {
    pub traversal: Traversal,
    pub reduction: Reduction,
    pub shape: ThreadShape,
    /// Of the windows that this pass walks.
    pub spacing: Spacing,
    /// Whether they are cut into parts for a later pass.
    pub split: bool,
    /// Whether a line of taps is added up in blocks, to keep rounding errors small.
    pub blocked: bool,
    /// How many loads one turn of a loop makes. A GPU needs several under way to hide their delay.
    pub turn: u32,
    /// Whether threads touch the input's cache lines in order, ahead of their loads.
    pub reads_ahead: bool,
    pub group_size: u32,
    pub channels_last: bool,
    pub input: DType,
    /// Whether the input holds an earlier pass's accumulators.
    pub from_scratch: bool,
    /// `None` leaves accumulators for a later pass.
    pub sink: Option<Sink>,
}

/// What one thread makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ThreadShape {
    /// Its outputs along x, y, z and the channels.
    pub tile: [u32; 4],
    /// How many neighbours in memory it loads at a time, and how many it stores.
    pub load_lanes: u32,
    pub store_lanes: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Traversal {
    General,
    /// Aligned loads begin `phase` elements before a row's first tap.
    Tiled {
        taps: [u32; 3],
        stride: [u32; 3],
        dilation: [u32; 3],
        phase: u32,
    },
    /// With the axis known, a tap's other coordinates cost nothing to bound or to address.
    Separable {
        along: usize,
        run: u32,
        strided: bool,
    },
    /// Runs along x, through workgroup memory. Each of a team's threads copies in `loads` taps.
    Staged {
        run: u32,
        team: u32,
        loads: u32,
    },
    /// A `flat` window is one line along x.
    Reduce {
        team: u32,
        flat: bool,
    },
    /// A gather `by_words` owns whole words of a narrow output.
    Gather {
        by_words: bool,
    },
}

/// How much arithmetic it takes to find a window's taps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Spacing {
    Dense,
    Dilated,
    Adaptive,
}

impl Spacing {
    pub fn of(axes: &[Axis; 3]) -> Self {
        if axes.iter().any(|axis| axis.adaptive) {
            Self::Adaptive
        } else if axes.iter().any(|axis| axis.dilation > 1) {
            Self::Dilated
        } else {
            Self::Dense
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reduction {
    Extreme { lowest: bool, positions: bool, ignore_nan: bool },
    FloatExtreme { lowest: bool },
    FloatSum { squares: bool, ignore_nan: bool },
    IntegerSum { wide: bool },
    Norm { ignore_nan: bool },
    Gradient,
    Unpool,
}

impl Reduction {
    /// Whether combining rounds, so that the order and the number of terms matter.
    pub fn rounds(self) -> bool {
        matches!(self, Self::FloatSum { .. } | Self::Norm { .. } | Self::Gradient)
    }

    /// Whether an accumulator's second word matters, and so goes through scratch too.
    pub fn has_aux(self) -> bool {
        match self {
            Self::Extreme { positions, .. } => positions,
            Self::FloatSum { ignore_nan, .. } => ignore_nan,
            Self::IntegerSum { wide } => wide,
            Self::Norm { .. } => true,
            Self::FloatExtreme { .. } | Self::Gradient | Self::Unpool => false,
        }
    }

    pub fn words(self) -> u32 {
        1 + u32::from(self.has_aux())
    }
}

/// How accumulators become elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sink {
    pub output: DType,
    pub spacing: Spacing,
    pub divide: Divide,
    pub numbering: Numbering,
    /// Whether the type or the quantisation changes.
    pub converts: bool,
    pub clamped: bool,
}

/// Where the divisor comes from: nowhere, the uniform, the window's place, or the accumulator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Divide {
    One,
    Fixed,
    Counted,
    Tally,
}

/// The index conventions, less what differs only in the uniform.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Numbering {
    Unnumbered,
    Linear,
    Strided,
    TapsRowMajor,
    TapsColumnMajor,
}

/// A tensor as a kernel sees it. An `Aux` port has indices, or accumulators' second words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Port {
    Input,
    InputAux,
    /// The forward input, whose NaNs get no gradient.
    Mask,
    Output,
    OutputAux,
}

impl Port {
    pub const ALL: [Self; 5] = [Self::Input, Self::InputAux, Self::Mask, Self::Output, Self::OutputAux];
    pub const TEXTURES: [Self; 2] = [Self::Input, Self::Output];

    pub fn is_written(self) -> bool {
        matches!(self, Self::Output | Self::OutputAux)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PortAccess {
    /// Which of the kernel's bindings it is in.
    pub binding: usize,
    pub bits: u32,
    /// Whether four elements move as one of the binding's blocks.
    pub aligned: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Storage {
    /// The words in one element of the binding's array: 1, 2 or 4.
    pub block_words: u32,
    pub writable: bool,
    pub atomic: bool,
}

impl Recipe {
    /// How many neighbouring elements go through `port` at a time.
    pub fn lanes(&self, port: Port) -> u32 {
        match port {
            Port::Input | Port::InputAux => self.shape.load_lanes,
            Port::Mask => 1,
            Port::Output | Port::OutputAux => self.shape.store_lanes,
        }
    }
}

/// A name such as `tiled_argmax_f32_k1x3x3_t1x4x4`, for pipeline labels and benchmarks.
impl fmt::Display for Recipe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reduction = match self.reduction {
            Reduction::Extreme { lowest, positions, .. } => {
                [["max", "argmax"], ["min", "argmin"]][usize::from(lowest)][usize::from(positions)]
            }
            Reduction::FloatExtreme { lowest } => ["max", "min"][usize::from(lowest)],
            Reduction::FloatSum { squares: true, .. } => "squares",
            Reduction::FloatSum { .. } | Reduction::IntegerSum { .. } => "sum",
            Reduction::Norm { .. } => "lp",
            Reduction::Gradient => "gradient",
            Reduction::Unpool => "unpool",
        };
        let what = format_args!("{reduction}_{}", self.input);
        match self.traversal {
            Traversal::General => write!(f, "general_{what}"),
            Traversal::Tiled { taps: [x, y, z], .. } => write!(f, "tiled_{what}_k{z}x{y}x{x}"),
            Traversal::Separable { run, .. } => write!(f, "separable_{what}_run{run}"),
            Traversal::Staged { run, team, .. } => write!(f, "staged_{what}_run{run}_team{team}"),
            Traversal::Reduce { team, .. } => write!(f, "reduce_{what}_team{team}"),
            Traversal::Gather { by_words: false } => write!(f, "gather_{what}"),
            Traversal::Gather { by_words: true } => write!(f, "gather_{what}_words"),
        }?;
        match self.shape.tile {
            [1, 1, 1, 1] => Ok(()),
            [1, 1, 1, channels] => write!(f, "_c{channels}"),
            [x, y, z, 1] => write!(f, "_t{z}x{y}x{x}"),
            [x, y, z, channels] => write!(f, "_t{z}x{y}x{x}_c{channels}"),
        }
    }
}
