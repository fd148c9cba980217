//! The kinds of accumulator, and which of them a job needs.

use crate::descriptor::{Combine, Term};
use crate::geometry::Axis;
use crate::{DType, Job};

/// Each is a file of `shaders/accumulator/`, or of `shaders/back/` for the last two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reduction {
    Extreme {
        lowest: bool,
        positions: bool,
        ignore_nan: bool,
    },
    /// The cheaper `max` or `min`, for when there are no positions, ignored NaNs or empty windows.
    Key {
        lowest: bool,
    },
    FloatSum {
        squares: bool,
        ignore_nan: bool,
    },
    /// Squares that may be out of the range of f32.
    ScaledSquares,
    /// `plain` integers are unsigned, and have a zero point of 0.
    IntegerSum {
        wide: bool,
        plain: bool,
    },
    Norm {
        ignore_nan: bool,
    },
    Gradient,
    Unpool,
}

impl Reduction {
    /// The accumulator of a forward job.
    pub fn of(job: &Job) -> Self {
        let (dtype, ignore_nan) = (job.unpooled.dtype(), job.ignores_nan());
        let positions = job.op.indices.is_some();
        match (job.op.reduce.combine(), dtype.integer_range()) {
            (Combine::Extreme { lowest }, _) => {
                let is_usual = !positions && !ignore_nan && !job.axes.iter().any(Axis::may_be_empty);
                if is_usual { Self::Key { lowest } } else { Self::Extreme { lowest, positions, ignore_nan } }
            }
            (Combine::Total(Term::Value), Some((low, high))) => Self::IntegerSum {
                wide: most_taps(&job.axes) * u64::from(high.abs_diff(low)) > i32::MAX as u64,
                plain: low == 0 && job.unpooled.quantization().unwrap_or_default().zero_point() == 0,
            },
            (Combine::Total(Term::Value), None) => Self::FloatSum { squares: false, ignore_nan },
            // Ignoring NaNs takes the accumulator's second word for a tally.
            (Combine::Total(Term::Square), _) if matches!(dtype, DType::F32 | DType::Bf16) && !ignore_nan => {
                Self::ScaledSquares
            }
            (Combine::Total(Term::Square), _) => Self::FloatSum { squares: true, ignore_nan },
            (Combine::Total(Term::Power(_)), _) => Self::Norm { ignore_nan },
        }
    }

    /// Whether combining rounds, so that the order and the number of terms matter.
    pub fn rounds(self) -> bool {
        match self {
            Self::FloatSum { .. } | Self::ScaledSquares | Self::Norm { .. } | Self::Gradient => true,
            Self::Extreme { .. } | Self::Key { .. } | Self::IntegerSum { .. } | Self::Unpool => false,
        }
    }

    /// Whether one tap wins, so that it does no harm to meet a tap twice.
    pub fn selects(self) -> bool {
        match self {
            Self::Extreme { .. } | Self::Key { .. } => true,
            Self::FloatSum { .. } | Self::ScaledSquares | Self::IntegerSum { .. } | Self::Norm { .. } => {
                false
            }
            Self::Gradient | Self::Unpool => false,
        }
    }

    /// Whether an accumulator's second word matters, and so goes through scratch too.
    pub fn has_aux(self) -> bool {
        match self {
            Self::Extreme { positions, .. } => positions,
            Self::FloatSum { ignore_nan, .. } => ignore_nan,
            Self::IntegerSum { wide, .. } => wide,
            Self::ScaledSquares | Self::Norm { .. } => true,
            Self::Key { .. } | Self::Gradient | Self::Unpool => false,
        }
    }

    pub fn words(self) -> u32 {
        1 + u32::from(self.has_aux())
    }

    /// How many bytes of scratch hold the first word of an accumulator of `taps` elements of `dtype`.
    pub fn stowed_size(self, dtype: DType, taps: u64) -> u64 {
        match self {
            Self::Key { .. } => dtype.size() as u64,
            Self::IntegerSum { wide: false, plain: true } if dtype == DType::U8 && taps * 255 <= 0xffff => 2,
            _ => 4,
        }
    }

    /// Roughly how many instructions combine two accumulators.
    pub fn combine_cost(self) -> u32 {
        match self {
            Self::Extreme { positions: true, .. } => 7,
            Self::IntegerSum { wide: true, .. } => 4,
            Self::Norm { .. } => 24,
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
        };
        match self {
            Self::Key { .. } if dtype.is_float() => (4, 5),
            Self::Key { .. } => (1, 1),
            Self::IntegerSum { plain: true, .. } => (1, 4),
            Self::Extreme { .. } if dtype.is_float() => (9, 12),
            Self::Extreme { .. } => (3, 6),
            Self::ScaledSquares => (decode + 9, encode + 6),
            Self::Norm { .. } | Self::FloatSum { ignore_nan: true, .. } => (decode + 4, encode + 10),
            Self::FloatSum { .. } | Self::IntegerSum { .. } | Self::Gradient | Self::Unpool => {
                (decode + 1, encode + 1)
            }
        }
    }
}

/// The most taps that a window has inside the input.
pub fn most_taps(axes: &[Axis; 3]) -> u64 {
    axes.iter().map(|axis| u64::from(axis.taps_inside())).product()
}
