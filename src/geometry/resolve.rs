//! From a descriptor's window, stride, padding and rounding to the windows of each axis.

use super::{Axis, Places};
use crate::{Error, Padding, PerAxis, Pool, Result, Rounding, Window};

/// Lengths stay below this, so that a shader can add two of them in 32 bits.
const MAX_LENGTH: u64 = (1 << 31) - 1;

impl Axis {
    /// The x, y and z axes of `op` over an inner tensor that has these `sizes` along them.
    pub fn resolve(op: &Pool, places: &Places, sizes: &[u32]) -> Result<[Self; 3]> {
        let mut axes = [0, 1, 2].map(|along| Self::identity(sizes.get(along).copied().unwrap_or(1)));
        for place in Place::all(places) {
            let size = sizes[place.along];
            axes[place.along] = match &op.window {
                Window::Global => Self::adaptive(size, 1),
                Window::Adaptive(outputs) | Window::Area(outputs) => {
                    Self::adaptive(size, place.positive("window", outputs)?)
                }
                Window::Sliding(taps) => Self::sliding(op, place, size, place.positive("window", taps)?)?,
            };
        }
        // The kernels take all axes as adaptive or none.
        if let [Some(x), Some(y), Some(z)] = axes.map(Self::evenly_spaced) {
            return Ok([x, y, z]);
        }
        Ok(axes)
    }

    fn sliding(op: &Pool, place: Place<'_>, size: u32, taps: u32) -> Result<Self> {
        let stride = op.stride.as_ref().map_or(Ok(taps), |stride| place.positive("stride", stride))?;
        let dilation = op.dilation.as_ref().map_or(Ok(1), |step| place.positive("dilation", step))?;
        let (n, s) = (u64::from(size), u64::from(stride));
        let extent = u64::from(taps - 1) * u64::from(dilation) + 1;
        let window = || match dilation {
            1 => format!("window {taps}"),
            _ => format!("window {taps} with dilation {dilation}, which spans {extent},"),
        };
        if extent > MAX_LENGTH {
            return Err(place.error(
                "dilation",
                format!("{} must span less than 2^31", window()),
                extent,
                MAX_LENGTH,
            ));
        }

        let same = ((n.div_ceil(s) - 1) * s + extent).saturating_sub(n);
        let chosen = op.rounding.unwrap_or_default();
        let ([before, after], rounding) = match &op.padding {
            None => ([0, 0], chosen),
            Some(Padding::Explicit(pads)) => (place.pick("padding", pads)?.map(u64::from), chosen),
            Some(Padding::Valid) => ([0, 0], Rounding::Floor),
            Some(Padding::Same) => ([same / 2, same.div_ceil(2)], Rounding::Floor),
            Some(Padding::SameLower) => ([same.div_ceil(2), same / 2], Rounding::Floor),
        };
        let padded = before + n + after;
        if padded > MAX_LENGTH {
            let name = place.size_name("");
            let reason = format!("[{before}, {after}] makes {name} {padded}, which must be below 2^31");
            return Err(place.error("padding", reason, padded, MAX_LENGTH));
        }

        let (slack, step) = (padded as i64 - extent as i64, s as i64);
        let mut outputs = match rounding {
            Rounding::Floor | Rounding::FloorDropLast => slack.div_euclid(step) + 1,
            Rounding::Ceil | Rounding::CeilKeepLast => (slack + step - 1).div_euclid(step) + 1,
        };
        if outputs < 1 {
            let reason = match before + after {
                0 => format!("{} is larger than {} {size}, with no padding", window(), place.size_name("")),
                pad => format!(
                    "{} is larger than {} {padded} ({size} and padding of {pad})",
                    window(),
                    place.size_name("padded ")
                ),
            };
            return Err(place.error("window", reason, extent, padded));
        }
        let drops = matches!(rounding, Rounding::Ceil | Rounding::FloorDropLast);
        if drops && (outputs - 1) * step >= (n + before) as i64 {
            outputs -= 1;
        }
        let (outputs, before, after) = (outputs as u32, before as u32, after as u32);
        // Values that have no effect are made alike, so that equal windows compare equal.
        let stride = if outputs == 1 { taps } else { stride };
        let dilation = if taps == 1 { 1 } else { dilation };
        Ok(Self { size, outputs, taps, stride, dilation, before, after, ..Self::ONE })
    }
}

/// The values of `key` along x, y and z, and `missing` along those that aren't pooled.
pub fn along_each(key: &str, values: &PerAxis, places: &Places, missing: u32) -> Result<[u32; 3]> {
    let mut each = [missing; 3];
    for place in Place::all(places) {
        each[place.along] = place.pick(key, values)?;
    }
    Ok(each)
}

/// The value of `key` for each pooled axis, which is a length.
pub fn positive_each(key: &str, values: &PerAxis, places: &Places) -> Result<Vec<u32>> {
    Place::all(places).map(|place| place.positive(key, values)).collect()
}

/// One pooled axis: its number among those, its number in the caller's shape, and whether it is x, y or z.
#[derive(Clone, Copy)]
struct Place<'a> {
    places: &'a Places,
    number: usize,
    axis: usize,
    along: usize,
}

impl<'a> Place<'a> {
    fn all(places: &'a Places) -> impl Iterator<Item = Self> {
        let pooled = places.pooled.iter().enumerate();
        pooled.filter_map(move |(number, &axis)| {
            Some(Self { places, number, axis, along: places.along(axis)? })
        })
    }

    /// As in "the width". An axis that the caller named has only its number.
    fn word(self) -> Option<&'static str> {
        let word =
            if self.places.pooled.len() == 1 { "length" } else { ["width", "height", "depth"][self.along] };
        self.places.has_layout.then_some(word)
    }

    /// What its size is called, with `padded` before that if it isn't empty.
    fn size_name(self, padded: &str) -> String {
        match self.word() {
            Some(word) => format!("the {padded}{word}"),
            None => format!("axis {}'s {padded}size", self.axis),
        }
    }

    fn error(self, key: &str, reason: String, value: u64, limit: u64) -> Error {
        let [value, limit] = [value, limit].map(|number| i64::try_from(number).unwrap_or(i64::MAX));
        Error::descriptor(key, reason).with_axis(self.axis).with_value(value).with_limit(limit)
    }

    fn pick<T: Copy>(self, key: &str, values: &PerAxis<T>) -> Result<T> {
        let (pooled, rank) = (&self.places.pooled, self.places.pooled.len());
        match values {
            PerAxis::All(value) => Ok(*value),
            PerAxis::Each(values) if values.len() == rank => Ok(values[self.number]),
            PerAxis::Each(values) => {
                let given = values.len();
                let reason = match self.places.has_layout {
                    true => {
                        format!("it is {given}D, but the shape is {rank}D after its batch and channel axes")
                    }
                    false => format!("it is {given}D, but the pooled axes are {pooled:?}"),
                };
                Err(Error::descriptor(key, reason).with_value(given as i64).with_limit(rank as i64))
            }
        }
    }

    fn positive(self, key: &str, values: &PerAxis) -> Result<u32> {
        let value = u64::from(self.pick(key, values)?);
        if !(1..=MAX_LENGTH).contains(&value) {
            let name = self.word().map_or(format!("axis {}", self.axis), |word| format!("the {word}"));
            let reason = format!("{value} along {name} must be at least 1 and below 2^31");
            return Err(self.error(key, reason, value, value.clamp(1, MAX_LENGTH)));
        }
        Ok(value as u32)
    }
}
