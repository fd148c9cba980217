//! The kinds of accumulator, and which of them a job needs.

use crate::descriptor::{Combine, Term};
use crate::geometry::{Axis, Pooling};
use crate::{DType, TensorInfo};

/// Which elements are left out of their windows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Skips {
    pub nan: bool,
    pub nodata: bool,
    /// Whether taps have weights or shares of a window. Those of no weight are left out.
    pub weightless: bool,
}

impl Skips {
    pub fn of(job: &Pooling) -> Self {
        // Taps with a footprint are taken to have weights of 1 wherever they must be counted.
        let weightless = job.is_weighted()
            || job.hides_empty_windows()
            || (job.clips_stencil() && job.op.reduce.divides());
        Self { nan: job.ignores_nan(), nodata: job.op.nodata.is_some(), weightless }
    }

    pub fn any(self) -> bool {
        self.nan || self.nodata || self.weightless
    }
}

/// Each is a file of `shaders/accumulator/`, or of `shaders/back/` for the last two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reduction {
    /// Medians and modes rank their taps as a maximum does.
    Extreme {
        lowest: bool,
        positions: bool,
        skips: Skips,
    },
    /// The cheaper `max` or `min`, for when there are no positions, missing taps or empty windows.
    Key {
        lowest: bool,
    },
    FloatSum {
        squares: bool,
        skips: Skips,
    },
    /// Squares that may be out of the range of f32.
    ScaledSquares,
    /// `plain` integers are unsigned, and have a zero point of 0.
    IntegerSum {
        wide: bool,
        plain: bool,
        skips: Skips,
    },
    /// The weight of the taps that aren't skipped, for an accumulator that has no room for it. Unless it
    /// `adds_weights`, each tap counts for 1.
    Tally {
        skips: Skips,
        adds_weights: bool,
    },
    Norm {
        skips: Skips,
    },
    /// A variance, or its `root`.
    Spread {
        root: bool,
        skips: Skips,
    },
    /// The one tap that a difference has.
    Difference {
        reversed: bool,
        skips: Skips,
    },
    Gradient {
        slope: Slope,
        ignore_nan: bool,
    },
    Unpool,
}

/// How a window's gradient is shared among the taps that it chose.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Slope {
    Even,
    Square,
    Power,
}

impl Reduction {
    /// The accumulator of a forward job.
    pub fn of(job: &Pooling) -> Self {
        let (dtype, skips) = (job.unpooled.dtype(), Skips::of(job));
        let positions = job.op.indices.is_some();
        match (job.op.reduce.combine(), dtype.integer_range()) {
            (Combine::Extreme { lowest }, _) => {
                let is_usual = !positions && !skips.any() && !job.axes.iter().any(Axis::may_be_empty);
                if is_usual { Self::Key { lowest } } else { Self::Extreme { lowest, positions, skips } }
            }
            (Combine::Spread { root }, _) => Self::Spread { root, skips },
            (Combine::Difference { reversed }, _) => Self::Difference { reversed, skips },
            (Combine::Order(_), _) => Self::Extreme { lowest: false, positions: false, skips },
            (Combine::Total(Term::Value), Some((low, high))) if let Some(heaviest) = whole_weight(job) => {
                Self::IntegerSum {
                    wide: i128::from(job.most_taps()).saturating_mul(heaviest * (high - low))
                        > i32::MAX.into(),
                    plain: low == 0 && job.unpooled.quantization().unwrap_or_default().zero_point() == 0,
                    skips,
                }
            }
            (Combine::Total(Term::Value), _) => Self::FloatSum { squares: false, skips },
            // Missing taps take the accumulator's second word for a tally.
            (Combine::Total(Term::Square), _)
                if matches!(dtype, DType::F32 | DType::Bf16) && !skips.any() =>
            {
                Self::ScaledSquares
            }
            (Combine::Total(Term::Square), _) => Self::FloatSum { squares: true, skips },
            (Combine::Total(Term::Power(_)), _) => Self::Norm { skips },
        }
    }

    pub fn skips(self) -> Skips {
        match self {
            Self::Extreme { skips, .. } | Self::FloatSum { skips, .. } | Self::Norm { skips } => skips,
            Self::IntegerSum { skips, .. } | Self::Tally { skips, .. } => skips,
            Self::Spread { skips, .. } | Self::Difference { skips, .. } => skips,
            Self::Gradient { ignore_nan, .. } => Skips { nan: ignore_nan, ..Skips::default() },
            Self::Key { .. } | Self::ScaledSquares | Self::Unpool => Skips::default(),
        }
    }

    /// The tally that the last pass of `job` compares with its `minCount`. A variance has its own.
    pub fn count(self, job: &Pooling) -> Option<Self> {
        let is_needed = job.least_count().is_some() && !matches!(self, Self::Spread { .. });
        is_needed.then(|| Self::Tally { skips: self.skips(), adds_weights: false })
    }

    /// The [`Tally`](Self::Tally) of each window that it reads for any other purpose, if it reads one.
    pub fn tally(self, job: &Pooling) -> Option<Self> {
        // A window with no weight gives a zero. These can't tell it from one of ignored NaNs, or of the lowest integer.
        let is_blind = match self {
            Self::IntegerSum { wide: true, skips, .. } if skips.any() => {
                return Some(Self::Tally { skips, adds_weights: true });
            }
            Self::FloatSum { skips, .. } | Self::Norm { skips } => skips.nan,
            Self::Extreme { positions: false, .. } => job.unpooled.dtype().is_wide(),
            _ => false,
        };
        let skips = Skips { weightless: true, ..Skips::default() };
        (is_blind && job.hides_empty_windows() && job.op.nodata.is_none() && job.least_count().is_none())
            .then_some(Self::Tally { skips, adds_weights: false })
    }

    /// Whether a tap is multiplied by its weight. Other reductions see only whether it has any.
    pub fn adds_weights(self) -> bool {
        matches!(
            self,
            Self::FloatSum { squares: false, .. }
                | Self::IntegerSum { .. }
                | Self::Tally { adds_weights: true, .. }
        )
    }

    /// Whether combining rounds, so that the order and the number of terms matter.
    pub fn rounds(self) -> bool {
        match self {
            Self::FloatSum { .. }
            | Self::ScaledSquares
            | Self::Norm { .. }
            | Self::Spread { .. }
            | Self::Gradient { .. } => true,
            Self::Extreme { .. }
            | Self::Key { .. }
            | Self::IntegerSum { .. }
            | Self::Tally { .. }
            | Self::Difference { .. }
            | Self::Unpool => false,
        }
    }

    /// Whether one tap wins, so that it does no harm to meet a tap twice.
    pub fn selects(self) -> bool {
        match self {
            Self::Extreme { .. } | Self::Key { .. } => true,
            Self::FloatSum { .. } | Self::ScaledSquares | Self::IntegerSum { .. } | Self::Norm { .. } => {
                false
            }
            Self::Tally { .. }
            | Self::Spread { .. }
            | Self::Difference { .. }
            | Self::Gradient { .. }
            | Self::Unpool => false,
        }
    }

    /// Whether an accumulator's second word matters, and so goes through scratch too.
    pub fn has_aux(self) -> bool {
        match self {
            Self::Extreme { positions, .. } => positions,
            Self::FloatSum { skips, .. } => skips.any(),
            Self::IntegerSum { wide, skips, .. } => wide || skips.any(),
            Self::ScaledSquares | Self::Norm { .. } | Self::Spread { .. } => true,
            Self::Key { .. }
            | Self::Tally { .. }
            | Self::Difference { .. }
            | Self::Gradient { .. }
            | Self::Unpool => false,
        }
    }

    pub fn words(self) -> u32 {
        (1 + u32::from(self.has_aux())) * self.layers()
    }

    /// How many pairs of words it has. In scratch, each lies behind the one before along z.
    pub fn layers(self) -> u32 {
        1 + u32::from(matches!(self, Self::Spread { .. }))
    }

    /// How many bytes of scratch hold the first word of an accumulator of `taps` elements of `dtype`.
    pub fn stowed_size(self, dtype: DType, taps: u64) -> u64 {
        match self {
            Self::Key { .. } => dtype.size() as u64,
            Self::IntegerSum { wide: false, plain: true, skips }
                if !skips.any() && dtype == DType::U8 && taps * 255 <= 0xffff =>
            {
                2
            }
            _ => 4,
        }
    }

    /// Roughly how many instructions combine two accumulators.
    pub fn combine_cost(self) -> u32 {
        match self {
            Self::Extreme { positions: true, .. } => 7,
            Self::IntegerSum { wide: true, .. } => 4,
            Self::Norm { .. } => 24,
            Self::Spread { .. } => 32,
            other => other.words(),
        }
    }

    /// Roughly how many instructions load an element of `dtype` as an accumulator, and how many turn
    /// an accumulator into such an element.
    pub fn element_costs(self, dtype: DType) -> (u32, u32) {
        let (decode, encode) = match dtype {
            DType::F32 => (0, 1),
            DType::F16 => (5, 13),
            DType::Bf16 => (1, 7),
            DType::U8 | DType::I8 | DType::U16 | DType::I16 => (2, 8),
            DType::U32 | DType::I32 => (1, 4),
            DType::F64 | DType::U64 | DType::I64 => unreachable!("no kernel has a 64-bit type"),
        };
        let (lift, finish) = match self {
            Self::Key { .. } if dtype.is_float() => (4, 5),
            Self::Key { .. } => (1, 1),
            Self::IntegerSum { .. } if dtype.is_wide() => (2, 60),
            Self::IntegerSum { plain: true, .. } => (1, 4),
            Self::Extreme { .. } if dtype.is_float() => (9, 12),
            Self::Extreme { .. } => (3, 6),
            Self::ScaledSquares => (decode + 9, encode + 6),
            Self::Norm { .. } => (decode + 4, encode + 10),
            Self::Spread { .. } => (decode + 6, encode + 16),
            Self::Difference { .. } => (1, 2 * decode + encode + 14),
            Self::FloatSum { skips, .. } if skips.any() => (decode + 4, encode + 10),
            Self::FloatSum { .. }
            | Self::IntegerSum { .. }
            | Self::Tally { .. }
            | Self::Gradient { .. }
            | Self::Unpool => (decode + 1, encode + 1),
        };
        let (lift, finish) = if self.skips().nodata { (lift + 4, finish + 14) } else { (lift, finish) };
        if self.skips().weightless { (lift + 16, finish + 8) } else { (lift, finish) }
    }
}

/// The highest weight of a tap, if each is a whole number.
fn whole_weight(job: &Pooling) -> Option<i128> {
    match job.unpooled.weights().map(TensorInfo::dtype) {
        _ if job.area.is_some() => None,
        Some(DType::F32) => None,
        _ => Some(if job.has_weights() { u8::MAX.into() } else { 1 }),
    }
}
