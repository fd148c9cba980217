//! Which elements a window covers, what it divides by, and how its taps are numbered.

use super::numbers::Plane;
use crate::geometry::{Axis, Coverage, Pooling, Shares, normalize};
use crate::{Border, Divisor, Indices, Layout};

/// A window along one axis.
#[derive(Clone, Copy)]
struct Side {
    axis: Axis,
    output: u32,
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
                output,
                start: start - i64::from(origin),
                taps: ((o + 1) * n + outputs - 1) / outputs - start,
            }
        } else {
            Self {
                axis,
                output,
                start: o * i64::from(axis.stride) - i64::from(axis.before),
                taps: axis.taps.into(),
            }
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
    job: &'a Pooling,
    sides: [Side; 3],
    /// The sizes of the stored plane, which are the axes' unless there is a border.
    sizes: [usize; 5],
}

impl<'a> Window<'a> {
    /// Every window of a plane, in row-major order.
    pub fn all(job: &'a Pooling) -> impl Iterator<Item = Self> {
        let sides = |axis: Axis| (0..axis.outputs).map(move |output| Side::new(axis, output));
        let [x, y, z] = job.axes;
        let sizes = normalize(job.unpooled.shape(), job.layout, 1);
        let rows = sides(z).flat_map(move |z| sides(y).map(move |y| (y, z)));
        rows.flat_map(move |(y, z)| sides(x).map(move |x| Self { job, sides: [x, y, z], sizes }))
    }

    /// Calls `visit` with the plane position of each kept tap inside the input, in the order of ties.
    /// A border's taps count as inside, and a constant's position is the one just past the plane.
    pub fn for_each_tap(&self, mut visit: impl FnMut(usize)) {
        let [xs, ys, zs] = self.sides.map(Side::inside);
        let [width, height, depth, ..] = self.sizes;
        let is_kept = |at: [usize; 3]| {
            let tap = || [0, 1, 2].map(|along| self.sides[along].tap_at(at[along]) as u32);
            self.job.stencil.as_ref().is_none_or(|stencil| stencil.keeps(tap()))
        };
        let mut visit =
            |x: usize, y: usize, z: usize| match [self.stored(0, x), self.stored(1, y), self.stored(2, z)] {
                _ if !is_kept([x, y, z]) => {}
                [Some(x), Some(y), Some(z)] => visit((z * height + y) * width + x),
                _ => visit(depth * height * width),
            };
        if self.job.op.indices == Some(Indices::WindowColumnMajor) {
            xs.for_each(|x| ys.clone().for_each(|y| zs.clone().for_each(|z| visit(x, y, z))));
        } else {
            zs.for_each(|z| ys.clone().for_each(|y| xs.clone().for_each(|x| visit(x, y, z))));
        }
    }

    /// Where the element `at` of an axis is stored. A mirrored one bounces between the ends until it is inside.
    fn stored(&self, along: usize, at: usize) -> Option<usize> {
        let Some(border) = self.job.op.border else { return Some(at) };
        let (mut place, last) = (self.job.corner[along] + at as i64, self.job.whole[along] as i64 - 1);
        if matches!(border, Border::Reflect | Border::Symmetric) {
            // There and back is as good as staying.
            place %= 2 * (last + i64::from(border == Border::Symmetric)).max(1);
        }
        while !(0..=last).contains(&place) {
            let (end, outwards) = if place < 0 { (0, -1) } else { (last, 1) };
            place = match border {
                Border::Constant(_) => return None,
                Border::Reflect if last > 0 => 2 * end - place,
                Border::Edge | Border::Reflect => end,
                Border::Symmetric => 2 * end + outwards - place,
            };
        }
        Some(place as usize - self.job.origin[along])
    }

    pub fn taps_inside(&self) -> usize {
        self.sides.iter().map(|side| side.inside().len()).fold(1, usize::saturating_mul)
    }

    /// How much of the tap at `position` lies inside, along each axis, as a fraction.
    pub fn shares(&self, position: usize) -> [[i128; 2]; 3] {
        let Some(area) = self.job.area else { return [[1, 1]; 3] };
        let [width, height, ..] = self.sizes;
        let at = [position % width, position / width % height, position / width / height];
        [0, 1, 2].map(|along| {
            let Coverage { size, outputs, origin, first } = area[along];
            let [n, outputs] = [size, outputs].map(i128::from);
            let (at, output) =
                (at[along] as i128 + i128::from(origin), i128::from(first + self.sides[along].output));
            [((at + 1) * outputs).min((output + 1) * n) - (at * outputs).max(output * n), outputs]
        })
    }

    pub fn share(&self, position: usize) -> f64 {
        self.shares(position).iter().map(|&[inside, whole]| inside as f64 / whole as f64).product()
    }

    pub fn divides_by_weight(&self) -> bool {
        self.job.op.reduce.divides() && self.job.is_weighted()
    }

    /// What the sum is divided by, when `counted` taps went into it.
    pub fn divisor(&self, counted: usize) -> i128 {
        let product =
            |count: fn(&Side) -> i64| self.sides.iter().map(|side| i128::from(count(side))).product();
        match self.job.op.divisor.unwrap_or_default() {
            _ if !self.job.op.reduce.divides() => 1,
            Divisor::Valid => counted as i128,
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
        let is_counted = |axis: usize| self.job.kept_apart.get(axis) != Some(&true);
        let [x, y, z, channel, batch] =
            std::array::from_fn(|axis| if is_counted(axis) { self.job.origin[axis] + own[axis] } else { 0 });
        let [width, height, depth, channels, _] =
            std::array::from_fn(|axis| if is_counted(axis) { self.job.whole[axis] } else { 1 });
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
