//! The kernel key: everything that changes a shader's text, and nothing that doesn't.

use std::fmt;

use super::reduction::Reduction;
use crate::descriptor::Order;
use crate::geometry::{Axis, Mapping, Pooling};
use crate::names::named_enum;
use crate::tensor::Form;
use crate::{Border, DType, Reduce, RoiMethod, TexelFormat};

/// A sum of more terms than this is added up in blocks of this many, and blocks of blocks, so that
/// its rounding error grows slowly.
pub const SHORT_SUM: u32 = 32;
/// A margin that is this much longer than a load covers every packet that the load can touch.
pub const WHOLE_MARGIN: u32 = 16;
/// How many elements a staged thread copies at a time.
pub const QUAD: u32 = 4;

named_enum! {
    /// A way of walking the windows. The planner chooses one from the job and the device.
    pub enum Family for descriptor "family" {
        /// One output a thread, for any window.
        General = "general",
        /// A strip of outputs a thread, row after row, for small windows.
        Tiled = "tiled",
        /// One axis at a time, for large overlapping windows. Their medians are found one bit at a time.
        Separable = "separable",
        /// Many threads to a window, for global and large disjoint windows.
        Reduce = "reduce",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Kernel {
    pub recipe: Recipe,
    /// By [`Port`].
    pub ports: [Option<PortAccess>; Port::ALL.len()],
    /// The storage bindings, from index 1.
    pub bindings: Vec<Storage>,
    /// The textures that stand in for the buffers of [`Port::TEXTURES`].
    pub textures: [Option<TextureAccess>; 2],
    /// The size of the table at the end of the uniform.
    pub table_vectors: u32,
}

impl Kernel {
    /// The port and the index of each texture binding. A pyramid's output has one for each level.
    pub fn texture_bindings(&self) -> impl Iterator<Item = (Port, u32, TextureAccess)> {
        let ports = std::iter::once(Port::Input).chain((0..self.recipe.levels()).map(|_| Port::Output));
        let all = ports.zip(1 + self.bindings.len() as u32..);
        all.filter_map(|(port, index)| Some((port, index, self.textures[usize::from(port.is_written())]?)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TextureAccess {
    pub format: TexelFormat,
    pub form: Form,
    pub mapping: Mapping,
    /// Those of the tensor that it stands for.
    pub channels: u32,
    /// The samples of a texel, and what reduces them if there are several.
    pub samples: (u32, Option<Reduce>),
    pub has_painted_range: bool,
}

/// The part of the key that doesn't depend on the buffers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Recipe {
    pub traversal: Traversal,
    pub reduction: Reduction,
    pub shape: ThreadShape,
    /// Of the windows that this pass walks.
    pub spacing: Spacing,
    /// Whether a median's kernel is told which of their taps are kept.
    pub stencilled: bool,
    /// Whether they are cut into parts for a later pass.
    pub split: bool,
    /// Whether a loop's window may reach outside the input.
    pub clipped: bool,
    /// Whether a tap in the padding may be replaced by the nearest one inside, which is in the same
    /// window and can't change its `max` or `min`.
    pub repeats: bool,
    /// How many lanes at the start and at the end of a load may be outside the input.
    pub margins: [u32; 2],
    /// Whether a line of taps is added up in blocks, to keep rounding errors small.
    pub blocked: bool,
    /// How many loads one turn of a loop makes. A GPU needs several under way to hide their delay.
    pub turn: u32,
    /// Whether a line ends with ever shorter turns. A software driver would run them all, wanted or not.
    pub tapers: bool,
    /// Whether threads touch the input's cache lines in order, ahead of their loads.
    pub reads_ahead: bool,
    pub group_size: u32,
    pub channels_last: bool,
    /// Whether the grid may have several cells along x, y, z and the channels.
    pub grid_axes: [bool; 4],
    pub input: DType,
    /// Whether the input holds an earlier pass's accumulators.
    pub from_scratch: bool,
    /// The input's border, if this pass reads one.
    pub framing: Option<Framing>,
    /// What weighs the taps, if this pass reads the input.
    pub weighing: Weighing,
    /// `None` leaves accumulators for a later pass.
    pub sink: Option<Sink>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Framing {
    /// A constant's value is in the uniform, and is always zero here.
    pub border: Border,
    /// Whether the border is so wide that it has several mirrored copies of the input.
    pub folds: bool,
    /// How many lanes at the start and at the end of a load that spans pixels may be in the border.
    pub strays: [u32; 2],
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Weighing {
    pub weights: Option<Weights>,
    /// Whether a tap has a share of an area window.
    pub shares: bool,
}

/// Where a tap's weight is. Each is a file of `shaders/weights/`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Weights {
    Tensor,
    Alpha,
}

impl Weighing {
    pub fn of(job: &Pooling) -> Self {
        let weights = if job.weighs_by_alpha() { Weights::Alpha } else { Weights::Tensor };
        Self { weights: job.has_weights().then_some(weights), shares: job.area.is_some() }
    }
}

/// What one thread makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ThreadShape {
    /// Its outputs along x, y, z and the channels.
    pub tile: [u32; 4],
    /// How many neighbours in memory it loads at a time, and how many it stores.
    pub load_lanes: u32,
    pub store_lanes: u32,
    /// Whether those lanes run on from one pixel to the next.
    pub across_pixels: bool,
    /// If this is above 1, rows of this many channels are taken as signals of one channel.
    pub interleaved: u32,
}

impl ThreadShape {
    /// Whole pixels that follow on from each other, or some channels of one pixel.
    pub fn strip(pixels: u32, channels: u32) -> Self {
        Self { across_pixels: pixels > 1, ..Self::pixel_by_pixel(1, 1) }.with_tile(pixels, channels)
    }

    /// Some channels of each of several pixels, which are loaded and stored a pixel at a time.
    pub fn pixel_by_pixel(pixels: u32, channels: u32) -> Self {
        let tile = [pixels, 1, 1, channels];
        Self { tile, load_lanes: channels, store_lanes: channels, across_pixels: false, interleaved: 1 }
    }

    pub fn loads_span_pixels(self) -> bool {
        self.load_lanes > self.tile[3] || self.interleaved > 1
    }

    pub fn with_tile(self, pixels: u32, channels: u32) -> Self {
        let lanes = if self.across_pixels { pixels * channels } else { channels };
        Self { tile: [pixels, 1, 1, channels], load_lanes: lanes, store_lanes: lanes, ..self }
    }
}

/// The windows that a tiled kernel is compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tile {
    pub taps: [u32; 3],
    pub stride: [u32; 3],
    pub dilation: [u32; 3],
    /// Whether any window reaches outside the input along each axis.
    pub padded: [bool; 3],
    /// How many pixels at each end of a strip's taps may be outside the row.
    pub margins: [u32; 2],
}

impl Tile {
    pub fn new(axes: &[Axis; 3], shape: ThreadShape) -> Self {
        let tile = Self {
            taps: axes.map(|axis| axis.taps),
            stride: axes.map(|axis| axis.stride),
            dilation: axes.map(|axis| axis.dilation),
            padded: axes.map(|axis| axis.is_clipped()),
            margins: [0; 2],
        };
        // The padding after the row counts even if no window reaches it, so that the row's length doesn't matter.
        let margins = [axes[0].before.into(), axes[0].overhang().max(axes[0].after.into())];
        Self {
            margins: margins.map(|pixels| pixels.min((tile.span(shape) + WHOLE_MARGIN).into()) as u32),
            ..tile
        }
    }

    /// How many pixels a strip's windows reach over.
    pub fn span(&self, shape: ThreadShape) -> u32 {
        (shape.tile[0] - 1) * self.stride[0] + (self.taps[0] - 1) * self.dilation[0] + 1
    }

    /// How many rows of windows have begun above a row that is being finished.
    pub fn waiting_rows(&self) -> u32 {
        (self.taps[1] - 1) * self.dilation[1] / self.stride[1]
    }

    /// Whether a strip's windows have enough taps in common to be built from blocks.
    pub fn shares_blocks(&self, shape: ThreadShape) -> bool {
        self.taps[0] >= 5 && self.stride[0] == 1 && shape.tile[0] >= 4 * self.dilation[0]
    }
}

/// The threads that work together on one window, or on the core of many.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Team {
    pub size: u32,
    /// Whether neighbouring threads are in different teams, because it is those that read neighbouring addresses.
    pub abreast: bool,
}

impl Team {
    pub fn new(size: u32, abreast: bool) -> Self {
        Self { size, abreast: abreast && size > 1 }
    }
}

/// Medians from bit slices. A slice is a word with the same bit of each element of a patch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Slicing {
    /// The width of a patch, which has 32 elements, and how many columns apart the patches of a row begin.
    pub columns: u32,
    pub step: u32,
    /// How many patches a window can reach over along each axis.
    pub reach: [u32; 3],
    /// How many patches there is room for in workgroup memory.
    pub room: u32,
}

impl Slicing {
    pub fn rows(self) -> u32 {
        u32::BITS / self.columns
    }
}

/// Runs along x, through workgroup memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Staging {
    pub run: u32,
    /// How many elements apart a window's taps are. A thread has a run for each of them.
    pub lanes: u32,
    /// Whether the core is made of the totals of whole runs.
    pub coarse: bool,
}

impl Staging {
    /// How many quads of elements a thread's runs have.
    pub fn quads(self) -> u32 {
        self.run / QUAD * self.lanes
    }

    /// How many quads a thread copies in. Those beyond its own are for the windows at the end of the piece.
    pub fn loads(self) -> u32 {
        self.quads() + 1 + u32::from(self.coarse)
    }
}

/// The `levels` of a pyramid that a workgroup makes, down to a `tile` of the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Halving {
    pub levels: u32,
    pub tile: [u32; 2],
    /// Whether the input has an odd side, and whether any of the levels that are kept has.
    pub odd: [bool; 2],
}

impl Halving {
    /// The most texels of a level, counted from 1, that are kept for the next. They include a rim at odd sizes.
    pub fn texels(self, level: u32) -> u32 {
        let side = |side: u32| ((side + 1) << (self.levels - level)) - 1;
        if level < self.levels { side(self.tile[0]) * side(self.tile[1]) } else { 0 }
    }

    /// Only two levels are kept at a time.
    pub fn kept_texels(self) -> u32 {
        self.texels(1) + self.texels(2)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Traversal {
    General,
    Tiled(Tile),
    /// The same strips, for medians. Neighbouring windows share their sorted columns.
    Sorting(Tile),
    Sliced(Order, Slicing),
    /// The lookups of a footprint, which are in tables or in the input itself.
    Chords {
        tabled: bool,
    },
    /// With the axis known, a tap's other coordinates cost nothing to bound or to address.
    Separable {
        along: usize,
        run: u32,
        strided: bool,
        team: Team,
    },
    Staged(Staging),
    Pyramid(Halving),
    /// A `flat` window is one line along x.
    Reduce {
        team: Team,
        flat: bool,
    },
    /// A median, a quantile or a mode. Its taps are `sorted` if there are this few of them, and otherwise counted.
    Singly {
        order: Order,
        sorted: Option<[u32; 3]>,
    },
    Gather(Gathering),
    /// A step of a search for peaks. It knows the `window` if that is small enough for straight-line code.
    Peaks {
        finding: Finding,
        window: Option<[u32; 3]>,
    },
    Rois(RoiKernel),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RoiKernel {
    pub method: RoiMethod,
    pub boxes: DType,
    /// The words of a batch index.
    pub item_words: u32,
}

impl Traversal {
    pub fn order(self) -> Option<Order> {
        match self {
            Self::Singly { order, .. } | Self::Sliced(order, _) => Some(order),
            Self::Sorting(_) => Some(Order::Median),
            _ => None,
        }
    }
}

/// Which elements the threads of a gather have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Gathering {
    /// Tiles, in the order of memory.
    Tiles,
    /// Tiles, in narrow bands. Those of a workgroup are then near each other, and share most of their windows.
    Bands,
    /// Whole words of a narrow output.
    Words,
}

/// The steps of a search for peaks. Each is a file of `shaders/peaks/`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Finding {
    Cells,
    Select,
    Blocks,
    List,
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
            let is_shares = |axis: &Axis| axis.adaptive || (axis.taps == axis.stride && axis.dilation == 1);
            debug_assert!(axes.iter().all(is_shares), "adaptive kernels can't walk {axes:?}");
            Self::Adaptive
        } else if axes.iter().any(|axis| axis.dilation > 1) {
            Self::Dilated
        } else {
            Self::Dense
        }
    }
}

/// How accumulators become elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sink {
    pub output: DType,
    pub spacing: Spacing,
    pub divide: Divide,
    pub quotient: Quotient,
    pub numbering: Numbering,
    /// Whether the type or the quantisation changes. An integer sum that only widens doesn't count.
    pub converts: bool,
    pub clamped: bool,
    /// Whether a result of real taps may equal nodata, and must then be moved off it.
    pub avoids_nodata: bool,
    /// Whether a window's tally says if it is empty, and not its place.
    pub empty_by_tally: bool,
    /// Whether a window's count may be too low for it to have a result.
    pub needs_count: bool,
}

impl Sink {
    /// Roughly how many instructions its options add to each output.
    pub fn extra_cost(&self) -> u32 {
        let options = [
            (self.divide == Divide::Counted, 10),
            (self.quotient == Quotient::ShortSum, 4),
            (self.quotient == Quotient::LongSum && !self.output.is_float() && self.divide != Divide::One, 16),
            (!matches!(self.numbering, Numbering::Unnumbered | Numbering::Linear), 30),
            (self.converts, 12),
            (self.clamped, 8),
            (self.needs_count, 10),
        ];
        options.into_iter().filter_map(|(applies, cost)| applies.then_some(cost)).sum()
    }
}

/// Where the divisor comes from: nowhere, the uniform, the window's place, or the accumulator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Divide {
    One,
    Fixed,
    Counted,
    Tally,
    /// It multiplies by the tally, which is what going back through an `rms` needs.
    InverseTally,
}

/// The cheapest way to divide an integer sum that is exact for every sum that the job can have.
/// Each is a file of `shaders/sink/`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Quotient {
    PlainMean,
    ShortSum,
    LongSum,
    WordSum,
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
    /// Going back, the forward input. Going forward, each window's tallies, or the boxes of regions of interest.
    Mask,
    Output,
    OutputAux,
    Weights,
}

impl Port {
    pub const ALL: [Self; 6] =
        [Self::Input, Self::InputAux, Self::Mask, Self::Output, Self::OutputAux, Self::Weights];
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
    pub alignment: Alignment,
}

/// Where in one of its binding's packets a port's first lane lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Alignment {
    /// Always this many elements in.
    Phase(u32),
    Anywhere,
    /// Anywhere, and so does each other lane.
    Apart,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Storage {
    /// The words in one element of the binding's array: 1, 2 or 4.
    pub packet_words: u32,
    pub writable: bool,
    pub atomic: bool,
}

impl Recipe {
    /// A kernel that has none of the options of a pooling's stages.
    pub fn plain(
        traversal: Traversal,
        reduction: Reduction,
        shape: ThreadShape,
        input: DType,
        group_size: u32,
    ) -> Self {
        Self {
            traversal,
            reduction,
            shape,
            spacing: Spacing::Dense,
            stencilled: false,
            split: false,
            clipped: false,
            repeats: false,
            margins: [0; 2],
            blocked: false,
            turn: 1,
            tapers: false,
            reads_ahead: false,
            group_size,
            channels_last: false,
            grid_axes: [true; 4],
            input,
            from_scratch: false,
            framing: None,
            weighing: Weighing::default(),
            sink: None,
        }
    }

    /// How many mip levels it writes, if its output is a texture.
    pub fn levels(&self) -> u32 {
        if let Traversal::Pyramid(halving) = self.traversal { halving.levels } else { 1 }
    }

    /// Whether no store is ever partial. A tile's last strip overlaps the one before it, and both store
    /// the overlap if nothing in it has been rounded.
    pub fn stores_every_lane(&self) -> bool {
        let is_exact = !self.reduction.rounds() && self.sink.is_none_or(|sink| !sink.converts);
        is_exact && matches!(self.traversal, Traversal::Tiled(_) | Traversal::Sorting(_))
    }

    /// How many neighbouring elements go through `port` at a time.
    pub fn lanes(&self, port: Port) -> u32 {
        match port {
            Port::InputAux if matches!(self.traversal, Traversal::Rois(_)) => 1,
            Port::Input | Port::InputAux => self.shape.load_lanes,
            Port::Mask | Port::Weights => 1,
            Port::Output | Port::OutputAux => self.shape.store_lanes,
        }
    }
}

/// A name such as `tiled_argmax_f32_k1x3x3_t1x1x4`, for pipeline labels and benchmarks.
impl fmt::Display for Recipe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reduction = match self.reduction {
            _ if self.traversal.order() == Some(Order::Median) => "median",
            _ if self.traversal.order() == Some(Order::Mode) => "mode",
            _ if self.traversal.order() == Some(Order::Quantile) => "quantile",
            Reduction::Spread { .. } => "spread",
            Reduction::Difference { .. } => "difference",
            Reduction::Tally { .. } => "tally",
            Reduction::Extreme { lowest, positions, .. } => {
                [["max", "argmax"], ["min", "argmin"]][usize::from(lowest)][usize::from(positions)]
            }
            Reduction::Key { lowest } => ["max", "min"][usize::from(lowest)],
            Reduction::FloatSum { squares: true, .. } | Reduction::ScaledSquares => "squares",
            Reduction::FloatSum { .. } | Reduction::IntegerSum { .. } => "sum",
            Reduction::Norm { .. } => "lp",
            Reduction::Gradient { .. } => "gradient",
            Reduction::Unpool => "unpool",
        };
        let what = format_args!("{reduction}_{}", self.input);
        match self.traversal {
            Traversal::General | Traversal::Singly { sorted: None, .. } => write!(f, "general_{what}"),
            Traversal::Sliced(..) => write!(f, "sliced_{what}"),
            Traversal::Chords { .. } => write!(f, "chords_{what}"),
            Traversal::Tiled(Tile { taps: [x, y, z], .. })
            | Traversal::Sorting(Tile { taps: [x, y, z], .. })
            | Traversal::Singly { sorted: Some([x, y, z]), .. } => write!(f, "tiled_{what}_k{z}x{y}x{x}"),
            Traversal::Separable { run, team: Team { size: 1, .. }, .. } => {
                write!(f, "separable_{what}_run{run}")
            }
            Traversal::Separable { run, team, .. } => {
                write!(f, "separable_{what}_run{run}_team{}", team.size)
            }
            Traversal::Staged(Staging { run, .. }) => return write!(f, "staged_{what}_run{run}"),
            Traversal::Pyramid(Halving { levels, .. }) => write!(f, "pyramid_{what}_levels{levels}"),
            Traversal::Reduce { team, .. } => write!(f, "reduce_{what}_team{}", team.size),
            Traversal::Gather(Gathering::Tiles | Gathering::Bands) => write!(f, "gather_{what}"),
            Traversal::Gather(Gathering::Words) => write!(f, "gather_{what}_words"),
            Traversal::Rois(kernel) => write!(f, "rois_{}_{}", kernel.method, self.input),
            Traversal::Peaks { finding, window } => {
                write!(
                    f,
                    "peaks_{}_{}",
                    ["cells", "select", "blocks", "list"][finding as usize],
                    self.input
                )?;
                window.map_or(Ok(()), |[x, y, z]| write!(f, "_k{z}x{y}x{x}"))
            }
        }?;
        match self.shape.tile {
            [1, 1, 1, 1] => Ok(()),
            [1, 1, 1, channels] => write!(f, "_c{channels}"),
            [x, y, z, 1] => write!(f, "_t{z}x{y}x{x}"),
            [x, y, z, channels] => write!(f, "_t{z}x{y}x{x}_c{channels}"),
        }
    }
}
