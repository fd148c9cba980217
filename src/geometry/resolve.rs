//! From a descriptor's window, stride, padding and rounding to the windows of each axis.

use super::Axis;
use crate::{Error, Padding, PerAxis, Pool, Result, Rounding, Window};

/// Lengths stay below this, so that a shader can add two of them in 32 bits.
const MAX_LENGTH: u64 = (1 << 31) - 1;

impl Axis {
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
        // The kernels take all axes as adaptive or none.
        if let [Some(x), Some(y), Some(z)] = axes.map(Self::evenly_spaced) {
            return Ok([x, y, z]);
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
        Ok(Self { size, outputs, taps, stride, dilation, before, after, ..Self::ONE })
    }
}

/// The values of `key` along x, y and z of a tensor with `rank` spatial axes, and `missing` along the others.
pub fn along_each(key: &str, values: &PerAxis, rank: usize, missing: u32) -> Result<[u32; 3]> {
    let mut each = [missing; 3];
    for index in 0..rank {
        each[rank - 1 - index] = Place { index, rank }.pick(key, values)?;
    }
    Ok(each)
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
