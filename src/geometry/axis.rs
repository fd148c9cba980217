//! The windows along one spatial axis.

use crate::{Error, Padding, PerAxis, Pool, Result, Rounding, Window};

/// Lengths stay below this, so that a shader can add two of them in 32 bits.
const MAX_LENGTH: u64 = (1 << 31) - 1;

/// Window `o` starts at `o * stride - before`, and its tap `j` is `j * dilation` further on.
///
/// An `adaptive` axis has windows of differing widths instead: `o` runs from
/// `floor(o * size / outputs)` to `ceil((o + 1) * size / outputs)`, and `taps` is the widest.
/// Global windows, and adaptive ones that divide the axis evenly, are plain sliding windows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Axis {
    pub size: u32,
    pub outputs: u32,
    pub taps: u32,
    pub stride: u32,
    pub dilation: u32,
    pub before: u32,
    pub after: u32,
    pub adaptive: bool,
}

/// One window along one spatial axis, from [`Job::window_at`](crate::Job::window_at).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct WindowSide {
    /// The position of its first tap, which is negative in the padding.
    pub start: i64,
    /// The number of taps, with those outside the input.
    pub taps: u32,
    /// The distance between them.
    pub dilation: u32,
    /// The padding before and after the input, with `same` worked out.
    pub padding: [u32; 2],
}

impl WindowSide {
    /// How many of its taps lie before `position`.
    #[cfg(feature = "cpu")]
    #[inline]
    pub(crate) fn taps_before(&self, position: i64) -> u32 {
        let distance = (position - self.start).max(0) as u64;
        let taps = if self.dilation == 1 { distance } else { distance.div_ceil(self.dilation.into()) };
        taps.min(self.taps.into()) as u32
    }
}

impl Axis {
    /// An axis that isn't pooled.
    pub fn identity(size: u32) -> Self {
        Self::adaptive(size, size)
    }

    pub fn adaptive(size: u32, outputs: u32) -> Self {
        let (stride, remainder) = (size / outputs, size % outputs);
        // Starts are multiples of the common divisor, in units of 1 / outputs.
        let latest_start = outputs - gcd(remainder, outputs);
        let taps = stride + (latest_start + remainder).div_ceil(outputs);
        Self { size, outputs, taps, stride, dilation: 1, before: 0, after: 0, adaptive: remainder != 0 }
    }

    /// The x, y and z axes of `op` over a tensor whose spatial sizes, outermost first, are `sizes`.
    pub fn resolve(op: &Pool, sizes: &[u32]) -> Result<[Self; 3]> {
        let rank = sizes.len();
        let mut axes = [Self::identity(1); 3];
        for (index, &size) in sizes.iter().enumerate() {
            let place = Place { index, rank };
            axes[rank - 1 - index] = match &op.window {
                Window::Global => Self::adaptive(size, 1),
                Window::Adaptive(outputs) => Self::adaptive(size, place.positive("window", outputs)?),
                Window::Sliding(taps) => Self::sliding(op, place, size, place.positive("window", taps)?)?,
            };
        }
        Ok(axes)
    }

    fn sliding(op: &Pool, place: Place, size: u32, taps: u32) -> Result<Self> {
        let name = place.name();
        let stride = op.stride.as_ref().map_or(Ok(taps), |stride| place.positive("stride", stride))?;
        let dilation = op.dilation.as_ref().map_or(Ok(1), |step| place.positive("dilation", step))?;
        let (n, s) = (u64::from(size), u64::from(stride));
        let extent = u64::from(taps - 1) * u64::from(dilation) + 1;
        let window = || match dilation {
            1 => format!("window {taps}"),
            _ => format!("window {taps} with dilation {dilation}, which spans {extent},"),
        };
        if extent > MAX_LENGTH {
            return Err(Error::descriptor("dilation", format!("{} must span less than 2^31", window())));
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
            let reason = format!("[{before}, {after}] makes the {name} {padded}, which must be below 2^31");
            return Err(Error::descriptor("padding", reason));
        }

        let (slack, step) = (padded as i64 - extent as i64, s as i64);
        let mut outputs = match rounding {
            Rounding::Floor | Rounding::FloorDropLast => slack.div_euclid(step) + 1,
            Rounding::Ceil | Rounding::CeilKeepLast => (slack + step - 1).div_euclid(step) + 1,
        };
        if outputs < 1 {
            let reason = match before + after {
                0 => format!("{} is larger than the {name} {size}, with no padding", window()),
                pad => format!(
                    "{} is larger than the padded {name} {padded} ({size} and padding of {pad})",
                    window()
                ),
            };
            return Err(Error::descriptor("window", reason));
        }
        let drops = matches!(rounding, Rounding::Ceil | Rounding::FloorDropLast);
        if drops && (outputs - 1) * step >= (n + before) as i64 {
            outputs -= 1;
        }
        let (outputs, before, after) = (outputs as u32, before as u32, after as u32);
        // Values that have no effect are made alike, so that equal windows compare equal.
        let stride = if outputs == 1 { taps } else { stride };
        let dilation = if taps == 1 { 1 } else { dilation };
        Ok(Self { size, outputs, taps, stride, dilation, before, after, adaptive: false })
    }

    #[inline]
    pub fn window(&self, output: u32) -> WindowSide {
        let [o, n, outputs] = [output, self.size, self.outputs].map(u64::from);
        let (start, taps) = match self.adaptive {
            true => (o * n / outputs, (((o + 1) * n).div_ceil(outputs) - o * n / outputs) as u32),
            false => (o * u64::from(self.stride), self.taps),
        };
        WindowSide {
            start: start as i64 - i64::from(self.before),
            taps,
            dilation: self.dilation,
            padding: [self.before, self.after],
        }
    }

    /// The distance from a window's first tap to just past its last.
    pub fn extent(&self) -> u32 {
        (self.taps - 1) * self.dilation + 1
    }

    /// The most taps of one window that can be inside the input.
    pub fn taps_inside(&self) -> u32 {
        self.taps.min(self.size.div_ceil(self.dilation))
    }

    /// How far the last window reaches past the input.
    pub fn overhang(&self) -> u64 {
        let end = u64::from(self.outputs - 1) * u64::from(self.stride) + u64::from(self.extent());
        if self.adaptive { 0 } else { end.saturating_sub((self.before + self.size).into()) }
    }

    /// False only if every window is sure to have a tap inside the input.
    pub fn may_be_empty(&self) -> bool {
        let extent = self.extent();
        self.before >= extent || self.overhang() >= extent.into() || self.dilation > self.size
    }

    /// Whether every window's first tap inside the input is at a multiple of 4.
    pub fn starts_on_fours(&self) -> bool {
        !self.adaptive
            && self.before.is_multiple_of(4)
            && (self.outputs == 1 || self.stride.is_multiple_of(4))
    }

    /// Whether every output is the input element at the same place.
    pub fn is_identity(&self) -> bool {
        *self == Self::identity(self.size)
    }

    /// Windows `pitch` outputs apart read the same lattice of taps, `step` taps apart.
    pub fn pitch_and_step(&self) -> (u32, u32) {
        let common = gcd(self.stride, self.dilation);
        (self.dilation / common, self.stride / common)
    }
}

fn gcd(a: u32, b: u32) -> u32 {
    if a == 0 { b } else { gcd(b % a, a) }
}

/// One spatial axis of a shape, counted from the outermost.
#[derive(Clone, Copy)]
struct Place {
    index: usize,
    rank: usize,
}

impl Place {
    fn name(self) -> &'static str {
        if self.rank == 1 { "length" } else { ["width", "height", "depth"][self.rank - 1 - self.index] }
    }

    fn pick<T: Copy>(self, key: &str, values: &PerAxis<T>) -> Result<T> {
        match values {
            PerAxis::All(value) => Ok(*value),
            PerAxis::Each(values) if values.len() == self.rank => Ok(values[self.index]),
            PerAxis::Each(values) => {
                let (given, rank) = (values.len(), self.rank);
                let reason =
                    format!("it is {given}D, but the shape is {rank}D after its batch and channel axes");
                Err(Error::descriptor(key, reason))
            }
        }
    }

    fn positive(self, key: &str, values: &PerAxis) -> Result<u32> {
        let value = self.pick(key, values)?;
        if !(1..=MAX_LENGTH).contains(&value.into()) {
            let reason = format!("{value} along the {} must be at least 1 and below 2^31", self.name());
            return Err(Error::descriptor(key, reason));
        }
        Ok(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adaptive_taps_are_the_widest_window() {
        for size in 1..40_u32 {
            for outputs in 1..40 {
                let width = |o: u32| ((o + 1) * size).div_ceil(outputs) - o * size / outputs;
                assert_eq!(Some(Axis::adaptive(size, outputs).taps), (0..outputs).map(width).max());
            }
        }
    }
}
