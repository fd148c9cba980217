//! Which of a sliding window's taps are kept.

use std::sync::Arc;

use serde_json::Value;

use super::values::Json;
use crate::{Error, Result};

/// No side of a window with a footprint spans more elements than this, and it has no more rows.
pub(crate) const LONGEST_SIDE: u64 = u16::MAX as u64;

/// The taps of a sliding window that count. The others are left out, as if they were missing.
///
/// The named shapes are for odd windows. With `u` the distance from the centre on each axis, over that axis's radius:
///
/// ```
/// use wgpu_pooling::Footprint;
///
/// let plus = [false, true, false, true, true, true, false, true, false];
/// assert_eq!(Footprint::Disc.kept(&[3, 3])?, plus);
/// assert_eq!(Footprint::from_taps([3, 3], plus)?.kept(&[3, 3])?, plus);
/// # Ok::<(), wgpu_pooling::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Footprint {
    /// Those with `sum(u^2) <= 1`: scikit-image's `disk` and `ball`.
    Disc,
    /// Those with `sum(u) <= 1`.
    Diamond,
    /// The lines through the centre.
    Cross,
    /// Any taps, from [`from_taps`](Self::from_taps).
    #[non_exhaustive]
    Taps {
        /// The window's taps along each pooled axis.
        shape: Vec<u32>,
        /// Whether each is kept, in row-major order.
        kept: Arc<[bool]>,
    },
}

impl Footprint {
    /// The taps that are `kept` of a window of this `shape`, in row-major order. They are never mirrored.
    pub fn from_taps(shape: impl Into<Vec<u32>>, kept: impl IntoIterator<Item = bool>) -> Result<Self> {
        let (shape, kept): (_, Arc<[_]>) = (shape.into(), kept.into_iter().collect());
        let count = shape.iter().fold(1_u64, |count, &taps| count.saturating_mul(taps.into()));
        if count != kept.len() as u64 {
            return Err(refusal(format!("shape {shape:?} has {count} taps, but {} are given", kept.len())));
        }
        Ok(Self::Taps { shape, kept })
    }

    /// Whether each tap of a window with these sides is kept, in row-major order.
    pub fn kept(&self, window: &[u32]) -> Result<Vec<bool>> {
        self.check(window)?;
        let mut kept = crate::tensor::zeroed(window.iter().map(|&taps| u64::from(taps)).product())?;
        let mut tap = vec![0; window.len()];
        for is_kept in &mut kept {
            *is_kept = self.keeps(window, &tap);
            for (at, &taps) in tap.iter_mut().zip(window).rev() {
                *at = (*at + 1) % taps;
                if *at > 0 {
                    break;
                }
            }
        }
        Ok(kept)
    }

    /// Refuses a `window` that it doesn't suit.
    pub(crate) fn check(&self, window: &[u32]) -> Result<()> {
        let longest = window.iter().copied().max().map_or(0, u64::from);
        let rows = window.iter().fold(1_u64, |all, &taps| all.saturating_mul(taps.into())) / longest.max(1);
        let reason = match self {
            _ if !(1..=3).contains(&window.len()) => format!("it is for one to three axes, not {window:?}"),
            _ if longest.max(rows) > LONGEST_SIDE => {
                format!(
                    "a window of {window:?} is over the limit of {LONGEST_SIDE} taps a side, or as many rows"
                )
            }
            Self::Taps { shape, .. } if shape != window => {
                format!("its shape is {shape:?}, but the window is {window:?}")
            }
            Self::Taps { kept, .. } if !kept.contains(&true) => "it keeps no tap".into(),
            Self::Disc | Self::Diamond | Self::Cross if window.iter().any(|taps| taps.is_multiple_of(2)) => {
                format!("{} has a centre, so the window {window:?} must be odd", self.write())
            }
            _ => return Ok(()),
        };
        Err(refusal(reason))
    }

    /// Whether a `tap` of a `window` that it suits is kept.
    pub(crate) fn keeps(&self, window: &[u32], tap: &[u32]) -> bool {
        let radii = window.iter().map(|taps| u64::from(taps / 2).max(1));
        let distances = tap.iter().zip(window).map(|(at, taps)| u64::from(at.abs_diff(taps / 2)));
        // In units of one over the product of the radii, each `u` is whole.
        let one: u64 = radii.clone().product();
        let us = distances.zip(radii).map(|(distance, radius)| distance * (one / radius));
        match self {
            Self::Disc => us.map(|u| u * u).sum::<u64>() <= one * one,
            Self::Diamond => us.sum::<u64>() <= one,
            Self::Cross => us.filter(|&u| u > 0).count() <= 1,
            Self::Taps { kept, .. } => {
                kept[tap.iter().zip(window).fold(0, |row, (&at, &taps)| row * taps as usize + at as usize)]
            }
        }
    }

    /// The same, turned through its centre along every axis.
    pub(crate) fn mirrored(&self) -> Self {
        match self {
            Self::Taps { shape, kept } => {
                Self::Taps { shape: shape.clone(), kept: kept.iter().rev().copied().collect() }
            }
            symmetric => symmetric.clone(),
        }
    }
}

fn refusal(reason: String) -> Error {
    Error::descriptor("footprint", reason)
}

impl Json for Footprint {
    fn expected() -> String {
        r#""disc", "diamond", "cross", or nested arrays of 0 and 1 in the window's shape"#.into()
    }

    fn read(value: &Value) -> Option<Self> {
        fn flatten(value: &Value, shape: &[u32], kept: &mut Vec<bool>) -> Option<()> {
            let Some((&length, inner)) = shape.split_first() else {
                return bool::read(value).map(|is_kept| kept.push(is_kept));
            };
            let rows = value.as_array().filter(|rows| rows.len() == length as usize)?;
            rows.iter().try_for_each(|row| flatten(row, inner, kept))
        }
        if value.is_string() {
            return [Self::Disc, Self::Diamond, Self::Cross].into_iter().find(|name| name.write() == *value);
        }
        let firsts = std::iter::successors(Some(value.as_array()?), |rows| rows.first()?.as_array());
        let (shape, mut kept) = (firsts.map(|rows| rows.len() as u32).collect::<Vec<_>>(), Vec::new());
        flatten(value, &shape, &mut kept)?;
        Self::from_taps(shape, kept).ok()
    }

    fn write(&self) -> Value {
        fn nested(shape: &[u32], kept: &[bool]) -> Value {
            let Some((&length, inner)) = shape.split_first() else { return u8::from(kept[0]).into() };
            kept.chunks((kept.len() / length.max(1) as usize).max(1)).map(|row| nested(inner, row)).collect()
        }
        match self {
            Self::Disc => "disc".into(),
            Self::Diamond => "diamond".into(),
            Self::Cross => "cross".into(),
            Self::Taps { shape, kept } => nested(shape, kept),
        }
    }
}

impl TryFrom<Value> for Footprint {
    type Error = Error;

    fn try_from(json: Value) -> Result<Self> {
        super::json::read_key("footprint", &json)
    }
}
