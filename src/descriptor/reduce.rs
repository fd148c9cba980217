//! The reductions, and the one table of what each of them does.
//!
//! The back ends match on a reduction's [`Combine`], with no catch-all arm. So a new kind of
//! reduction doesn't compile until every one of them says what to do with it.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::mem::discriminant;
use std::str::FromStr;

use crate::{Error, Result, names};

/// How the taps of a window become one value.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Reduce {
    /// The highest tap, exactly.
    Max,
    /// The lowest tap, exactly.
    Min,
    /// The sum over the [`Divisor`](crate::Divisor).
    Avg,
    /// The sum.
    Sum,
    /// The root of the sum of squares: ONNX's and WebNN's L2.
    L2,
    /// The root of the mean of squares: what Arm and TFLite call L2.
    Rms,
    /// `(sum |x|^p)^(1/p)`, for `p >= 1`.
    Lp(f64),
    /// The tap at position `floor(count / 2)` of the sorted taps, counted from 0, as in SciPy.
    Median,
    /// The most frequent tap, or the lowest of those that tie. It is for integers.
    Mode,
    /// The mean of the squared distances from the taps' mean. See [`Pool::ddof`](crate::Pool::ddof).
    Var,
    /// The root of that.
    Std,
    /// The value at this share, from 0 to 1, of the way through the sorted taps. It lies between the two nearest, as
    /// `numpy.quantile`'s does.
    Quantile(f64),
    /// A minimum and then a maximum, which removes bright details that the window doesn't fit in.
    ///
    /// This and the next four are *morphology*. They keep the size, and the maximum's window is mirrored, as in SciPy.
    Open,
    /// A maximum and then a minimum, which fills dark details.
    Close,
    /// The maximum less the minimum, which outlines edges.
    Gradient,
    /// The input less its opening, which leaves the bright details.
    Tophat,
    /// The closing less the input, which leaves the dark details.
    Blackhat,
}

/// What a reduction does with the taps of a window.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Combine {
    /// One tap wins: the highest, or the lowest.
    Extreme { lowest: bool },
    /// A term for each tap is added up. The total is divided if the reduction
    /// [`divides`](Reduce::divides), and then the root that undoes the term is taken.
    Total(Term),
    /// The taps' variance, or its root.
    Spread { root: bool },
    /// A tap or two are picked from the sorted taps. No summary of some of the taps is enough for that.
    Order(Order),
    /// Each element less that of a second tensor, or the reverse. That tensor is in the slot of the weights.
    Difference { reversed: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Order {
    Median,
    Mode,
    Quantile,
}

/// What one tap adds to a total.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Term {
    Value,
    Square,
    /// The tap's magnitude to this power.
    Power(f64),
}

struct Properties {
    name: &'static str,
    combine: Combine,
    divides: bool,
}

impl Reduce {
    /// The reductions that take no parameter, which are spelt by name alone.
    pub const PLAIN: &'static [Self] = &[
        Self::Max,
        Self::Min,
        Self::Avg,
        Self::Sum,
        Self::L2,
        Self::Rms,
        Self::Median,
        Self::Mode,
        Self::Var,
        Self::Std,
        Self::Open,
        Self::Close,
        Self::Gradient,
        Self::Tophat,
        Self::Blackhat,
    ];

    fn properties(self) -> Properties {
        let (name, combine, divides) = match self {
            Self::Max => ("max", Combine::Extreme { lowest: false }, false),
            Self::Min => ("min", Combine::Extreme { lowest: true }, false),
            Self::Avg => ("avg", Combine::Total(Term::Value), true),
            Self::Sum => ("sum", Combine::Total(Term::Value), false),
            Self::L2 => ("l2", Combine::Total(Term::Square), false),
            Self::Rms => ("rms", Combine::Total(Term::Square), true),
            Self::Lp(power) => ("lp", Combine::Total(Term::Power(power)), false),
            Self::Median => ("median", Combine::Order(Order::Median), false),
            Self::Mode => ("mode", Combine::Order(Order::Mode), false),
            Self::Var => ("var", Combine::Spread { root: false }, false),
            Self::Std => ("std", Combine::Spread { root: true }, false),
            Self::Quantile(_) => ("quantile", Combine::Order(Order::Quantile), false),
            // Morphology is a chain, and these are what its last link does.
            Self::Open => ("open", Combine::Extreme { lowest: false }, false),
            Self::Close => ("close", Combine::Extreme { lowest: true }, false),
            Self::Gradient => ("gradient", Combine::Difference { reversed: false }, false),
            Self::Tophat => ("tophat", Combine::Difference { reversed: false }, false),
            Self::Blackhat => ("blackhat", Combine::Difference { reversed: true }, false),
        };
        Properties { name, combine, divides }
    }

    /// Whether the result is always one of the window's taps, so that labels stay labels.
    pub fn picks_a_tap(self) -> bool {
        match self.combine() {
            Combine::Extreme { .. } | Combine::Order(Order::Median | Order::Mode) => true,
            Combine::Total(_)
            | Combine::Spread { .. }
            | Combine::Order(Order::Quantile)
            | Combine::Difference { .. } => false,
        }
    }

    /// Whether it says how much the taps differ, so that it is 0 wherever they are all alike.
    pub fn measures_contrast(self) -> bool {
        matches!(self.combine(), Combine::Spread { .. } | Combine::Difference { .. })
    }

    /// Whether it is `open`, `close`, `gradient`, `tophat` or `blackhat`.
    pub fn is_morphology(self) -> bool {
        matches!(self, Self::Open | Self::Close | Self::Gradient | Self::Tophat | Self::Blackhat)
    }

    /// Whether an area window gives its taps shares. To the others, it is an adaptive one.
    pub(crate) fn takes_shares(self) -> bool {
        matches!(self.combine(), Combine::Total(_))
    }

    pub(crate) fn combine(self) -> Combine {
        self.properties().combine
    }

    /// Whether the total is divided by the [`Divisor`](crate::Divisor).
    pub(crate) fn divides(self) -> bool {
        self.properties().divides
    }

    /// Whether one tap wins, so that there is an index to report.
    pub(crate) fn selects(self) -> bool {
        match self.combine() {
            Combine::Extreme { .. } => !self.is_morphology(),
            Combine::Total(_) | Combine::Spread { .. } | Combine::Order(_) | Combine::Difference { .. } => {
                false
            }
        }
    }

    /// Whether there is a backward pass. It sends a window's gradient to the winner if the reduction
    /// [`selects`](Self::selects), and otherwise spreads it over the taps.
    pub(crate) fn has_backward(self) -> bool {
        match self.combine() {
            Combine::Extreme { .. } | Combine::Total(_) => !self.is_morphology(),
            Combine::Spread { .. } | Combine::Order(_) | Combine::Difference { .. } => false,
        }
    }

    /// The `p` of a norm.
    pub(crate) fn norm_power(self) -> Option<f64> {
        match self.combine() {
            Combine::Total(Term::Square) => Some(2.0),
            Combine::Total(Term::Power(power)) => Some(power),
            _ => None,
        }
    }

    /// The parameter of one that has any.
    pub(crate) fn parameter(self) -> Option<f64> {
        match self {
            Self::Lp(parameter) | Self::Quantile(parameter) => Some(parameter),
            _ => None,
        }
    }

    fn identity(&self) -> impl Eq + Hash + use<> {
        (discriminant(self), self.parameter().map(f64::to_bits))
    }
}

impl PartialEq for Reduce {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Reduce {}

impl Hash for Reduce {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

impl fmt::Display for Reduce {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.properties().name)
    }
}

/// Reads the name of one of the [`PLAIN`](Self::PLAIN) reductions.
impl FromStr for Reduce {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let known: Vec<_> = Self::PLAIN.iter().map(|reduce| reduce.properties().name).collect();
        names::position(text, &known)
            .map(|at| Self::PLAIN[at])
            .map_err(|reason| Error::descriptor("reduce", reason))
    }
}
