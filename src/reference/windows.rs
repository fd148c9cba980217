//! Which elements a window covers, what it divides by, and how its taps are numbered.

use super::numbers::Plane;
use crate::geometry::{Axis, Shares};
use crate::{Divisor, Indices, Job, Layout};

/// A window along one axis.
#[derive(Clone, Copy)]
struct Side {
    axis: Axis,
    /// The position of tap 0, which is negative in the padding.
    start: i64,
    taps: i64,
}

impl Side {
    fn new(axis: Axis, output: u32) -> Self {
        let o = i64::from(output);
        if axis.adaptive {
            let Shares { size, outputs, first, origin } = axis.shares();
            let (o, n, outputs) = (o + i64::from(first), i64::from(size), i64::from(outputs));
            let start = o * n / outputs;
            Self {
                axis,
                start: start - i64::from(origin),
                taps: ((o + 1) * n + outputs - 1) / outputs - start,
            }
        } else {
            Self { axis, start: o * i64::from(axis.stride) - i64::from(axis.before), taps: axis.taps.into() }
        }
    }

    /// How many taps lie before `position`.
    fn taps_before(self, position: i64) -> i64 {
        let dilation = i64::from(self.axis.dilation);
        (position - self.start + dilation - 1).div_euclid(dilation).clamp(0, self.taps)
    }

    /// The positions of the taps that are inside the input.
    fn inside(self) -> impl ExactSizeIterator<Item = usize> + Clone {
        let taps = self.taps_before(0) as usize..self.taps_before(self.axis.size.into()) as usize;
        taps.map(move |tap| (self.start + tap as i64 * i64::from(self.axis.dilation)) as usize)
    }

    fn tap_at(self, position: usize) -> usize {
        ((position as i64 - self.start) / i64::from(self.axis.dilation)) as usize
    }
}

/// The window of one output.
pub struct Window<'a> {
    job: &'a Job,
    sides: [Side; 3],
}

impl<'a> Window<'a> {
    /// Every window of a plane, in row-major order.
    pub fn all(job: &'a Job) -> impl Iterator<Item = Self> {
        let sides = |axis: Axis| (0..axis.outputs).map(move |output| Side::new(axis, output));
        let [x, y, z] = job.axes;
        let rows = sides(z).flat_map(move |z| sides(y).map(move |y| (y, z)));
        rows.flat_map(move |(y, z)| sides(x).map(move |x| Self { job, sides: [x, y, z] }))
    }

    /// Calls `visit` with the plane position of each tap inside the input, in the order of ties.
    pub fn for_each_tap(&self, mut visit: impl FnMut(usize)) {
        let [xs, ys, zs] = self.sides.map(Side::inside);
        let [width, height, _] = self.job.axes.map(|axis| axis.size as usize);
        let mut visit = |x: usize, y: usize, z: usize| visit((z * height + y) * width + x);
        if self.job.op.indices == Some(Indices::WindowColumnMajor) {
            xs.for_each(|x| ys.clone().for_each(|y| zs.clone().for_each(|z| visit(x, y, z))));
        } else {
            zs.for_each(|z| ys.clone().for_each(|y| xs.clone().for_each(|x| visit(x, y, z))));
        }
    }

    /// The position of the tap that wins a `max` or `min`, unless the window is empty.
    pub fn winner(&self, values: &[f64], lowest: bool) -> Option<usize> {
        let sign = if lowest { -1.0 } else { 1.0 };
        let ignores_nan = self.job.ignores_nan();
        let mut best: Option<(usize, f64)> = None;
        self.for_each_tap(|position| {
            let value = sign * values[position];
            let wins = match best {
                None => true,
                Some((_, best)) if best.is_nan() => ignores_nan && !value.is_nan(),
                Some((_, best)) => value > best || (value.is_nan() && !ignores_nan),
            };
            if wins {
                best = Some((position, value));
            }
        });
        best.map(|(position, _)| position)
    }

    pub fn taps_inside(&self) -> usize {
        self.sides.iter().map(|side| side.inside().len()).product()
    }

    /// What the sum is divided by, when `counted` taps went into it.
    pub fn divisor(&self, counted: usize) -> f64 {
        let product = |count: fn(&Side) -> i64| self.sides.iter().map(|side| count(side) as f64).product();
        match self.job.op.divisor.unwrap_or_default() {
            _ if !self.job.op.reduce.divides() => 1.0,
            Divisor::Valid => counted as f64,
            Divisor::Padded => product(|side| side.taps_before((side.axis.size + side.axis.after).into())),
            Divisor::Full => product(|side| side.taps),
            Divisor::Fixed(divisor) => divisor.into(),
        }
    }

    /// The index of the tap at `position` of `plane`.
    pub fn index(&self, indices: Indices, plane: Plane, position: usize) -> u32 {
        let [width, height, _] = self.job.axes.map(|axis| axis.size as usize);
        let own = [
            position % width,
            position / width % height,
            position / width / height,
            plane.channel,
            plane.batch,
        ];
        // A region's indices are those of the whole tensor.
        let [x, y, z, channel, batch] = std::array::from_fn(|axis| self.job.origin[axis] + own[axis]);
        let [width, height, depth, channels, _] = self.job.whole;
        let (position, plane) = ((z * height + y) * width + x, Plane { batch, channel, ..plane });
        let area = width * height * depth;
        let in_image = || match plane.layout {
            Layout::ChannelsFirst => plane.channel * area + position,
            Layout::ChannelsLast => position * channels + plane.channel,
        };
        let tap = |axis: usize| self.sides[axis].tap_at(own[axis]);
        let [kw, kh, kd] = self.sides.map(|side| side.taps as usize);
        let index = match indices {
            Indices::Plane => position,
            Indices::Image => in_image(),
            Indices::Tensor => plane.batch * channels * area + in_image(),
            Indices::TensorColumnMajor => {
                (plane.batch * channels + plane.channel) * area + (x * height + y) * depth + z
            }
            Indices::Window => (tap(2) * kh + tap(1)) * kw + tap(0),
            Indices::WindowColumnMajor => (tap(0) * kh + tap(1)) * kd + tap(2),
        };
        index as u32
    }

    /// The position of the tap that has this index, if one of this window's does.
    pub fn position_of(&self, plane: Plane, index: u32) -> Option<usize> {
        let indices = self.job.op.indices?;
        let mut found = None;
        self.for_each_tap(|position| {
            if self.index(indices, plane, position) == index {
                found = Some(position);
            }
        });
        found
    }
}
