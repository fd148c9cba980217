//! The taps of a window, its divisor and its indices, one axis at a time.

use std::ops::Range;

use super::tensors::Coordinates;
use crate::geometry::{Axis, BATCH, CHANNEL, IndexStrides, Pooling};
use crate::{Divisor, Indices};

/// The taps of one window that are inside the input, along one axis.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Side {
    pub first: usize,
    pub count: usize,
    /// This axis's factor of the divisor.
    pub counted: u32,
}

impl Side {
    /// One tap, which is inside the input.
    pub fn one(first: usize) -> Self {
        Self { first, count: 1, counted: 1 }
    }

    /// What it has in common with those that give the same [`Window`]. Numbers of taps above `most_taps` count as the same.
    #[inline]
    pub fn alike(self, most_taps: usize) -> Self {
        Self { first: 0, count: self.count.min(most_taps), ..self }
    }
}

/// What the outputs that are written together have in common.
#[derive(Clone, Copy)]
pub struct Window {
    /// How many taps are inside the input.
    pub taps: f64,
    pub divisor: f64,
    /// The reciprocal of the divisor.
    pub weight: f32,
    /// The divisor exactly, as its factor along each axis.
    pub factors: [u32; 3],
    /// A small divisor as an integer, and how many times it goes into the largest `u16`.
    pub factor: u32,
    pub share: u16,
}

impl Window {
    #[inline]
    pub fn new([x, y, z]: [Side; 3]) -> Self {
        let divisor = f64::from(x.counted) * f64::from(y.counted) * f64::from(z.counted);
        Self {
            taps: x.count as f64 * y.count as f64 * z.count as f64,
            divisor,
            weight: (divisor as f32).recip(),
            factors: [x.counted, y.counted, z.counted],
            factor: divisor as u32,
            share: (f32::from(u16::MAX) / divisor as f32) as u16,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Windows {
    pub axes: [Axis; 3],
    /// `None` if the reduction doesn't divide.
    divisor: Option<Divisor>,
}

impl Windows {
    pub fn of(job: &Pooling) -> Self {
        Self { axes: job.axes, divisor: job.op.reduce.divides().then(|| job.op.divisor.unwrap_or_default()) }
    }

    #[inline]
    pub fn side(&self, along: usize, output: usize) -> Side {
        let axis = &self.axes[along];
        let window = axis.window(output as u32);
        let (skipped, end) = (window.taps_before(0), window.taps_before(axis.size.into()));
        let counted = match self.divisor {
            Some(Divisor::Fixed(divisor)) if along == 0 => divisor,
            Some(divisor) => axis.counted(&window, divisor),
            None => 1,
        };
        let first = (window.start + i64::from(skipped) * i64::from(axis.dilation)).clamp(0, axis.size.into());
        Side { first: first as usize, count: (end - skipped) as usize, counted }
    }

    pub fn divides(&self) -> bool {
        self.divisor.is_some()
    }

    /// The side of every output along an axis.
    pub fn sides(&self, along: usize) -> Vec<Side> {
        (0..self.axes[along].outputs as usize).map(|output| self.side(along, output)).collect()
    }

    /// The divisor's factor along x for each element of a row of outputs, whose pixels have `inner` channels.
    pub fn factors(&self, inner: usize) -> Vec<f64> {
        self.sides(0).iter().flat_map(|side| std::iter::repeat_n(side.counted.into(), inner)).collect()
    }

    #[inline]
    pub fn has_tap(&self, along: usize, side: Side, at: usize) -> bool {
        let (distance, dilation) = (at.wrapping_sub(side.first), self.axes[along].dilation as usize);
        distance < side.count * dilation && (dilation == 1 || distance.is_multiple_of(dilation))
    }

    /// The divisor, if every window has the same one.
    pub fn one_divisor(&self) -> Option<u32> {
        (0..3).try_fold(1_u32, |divisor, along| {
            let mut factors =
                (0..self.axes[along].outputs as usize).map(|output| self.side(along, output).counted);
            let first = factors.next().filter(|&first| first > 0)?;
            divisor.checked_mul(first).filter(|_| factors.all(|factor| factor == first))
        })
    }

    /// No element is in more windows than this.
    pub fn most_overlap(&self) -> usize {
        let along = |axis: &Axis| match axis.adaptive {
            true => axis.shares().outputs / axis.shares().size + 2,
            false => axis.extent().div_ceil(axis.stride).min(axis.taps),
        };
        self.axes
            .iter()
            .fold(1, |overlap, axis| overlap.saturating_mul(along(axis).min(axis.outputs) as usize))
    }

    /// Groups neighbouring outputs along x whose windows have the same divisor and the same number of
    /// taps inside the input, up to `most_taps`.
    pub fn alike_along_x(&self, most_taps: usize) -> Vec<(Range<usize>, Side)> {
        let mut alike: Vec<(Range<usize>, Side)> = Vec::new();
        let (x, mut output) = (self.axes[0], 0);
        // Up to here, no sliding window reaches past the input.
        let inner_end = (u64::from(x.before + x.size).checked_sub(x.extent().into()).filter(|_| !x.adaptive))
            .map_or(0, |room| (room / u64::from(x.stride) + 1).min(x.outputs.into()) as usize);
        while output < x.outputs as usize {
            let side = self.side(0, output).alike(most_taps);
            let end = if x.window(output as u32).start >= 0 { inner_end.max(output + 1) } else { output + 1 };
            match alike.last_mut() {
                Some((outputs, last)) if *last == side => outputs.end = end,
                _ => alike.push((output..end, side)),
            }
            output = end;
        }
        alike
    }

    /// The positions along an axis of a side's taps.
    pub fn taps(&self, along: usize, side: Side) -> impl Iterator<Item = usize> + Clone + use<> {
        let dilation = self.axes[along].dilation as usize;
        (0..side.count).map(move |tap| side.first + tap * dilation)
    }
}

/// How winners are ordered for ties, and numbered for the caller.
#[derive(Clone, Copy)]
pub struct Numbering {
    indices: Indices,
    axes: [Axis; 3],
    /// The strides along x, y and z of a tap's position. Of two taps that tie, the lower position wins.
    pub position_strides: [u32; 3],
    /// The strides of an index along each of the [`Coordinates`]. They are unused if an index numbers
    /// the taps of a window.
    pub strides: [u32; 5],
    first: u32,
    /// Whether an index is a position times `strides[0]`, plus [`base`](Self::base).
    pub linear: bool,
}

impl Numbering {
    pub fn new(job: &Pooling, indices: Indices) -> Self {
        let IndexStrides { positions, strides, base, linear } = IndexStrides::new(job, indices);
        Self { indices, axes: job.axes, position_strides: positions, strides, first: base, linear }
    }

    #[inline]
    pub fn base(&self, output: Coordinates) -> u32 {
        let part = |axis: usize| (output[axis] as u32).wrapping_mul(self.strides[axis]);
        part(CHANNEL).wrapping_add(part(BATCH)).wrapping_add(self.first)
    }

    /// The index of the tap at `position`, in the window of `output`.
    pub fn index(&self, position: u32, output: Coordinates) -> u32 {
        let at = [0, 1, 2].map(|axis| position / self.position_strides[axis] % self.axes[axis].size);
        let Some(order) = self.tap_order() else {
            return (0..3).fold(self.base(output), |index, axis| index + at[axis] * self.strides[axis]);
        };
        order.into_iter().rev().fold(0, |index, axis| {
            let window = self.axes[axis].window(output[axis] as u32);
            index * window.taps + window.taps_before(at[axis].into())
        })
    }

    /// The x, y and z of the tap that has this index, if one of the window of `output` does.
    pub fn tap(&self, index: u32, output: Coordinates) -> Option<[usize; 3]> {
        let windows = [0, 1, 2].map(|axis| self.axes[axis].window(output[axis] as u32));
        let mut at = [0; 3];
        let mut rest = index.checked_sub(self.base(output))?;
        if let Some(order) = self.tap_order() {
            for axis in order {
                let window = windows[axis];
                at[axis] = window.start + i64::from(rest % window.taps) * i64::from(window.dilation);
                rest /= window.taps;
            }
        } else {
            for axis in if self.indices == Indices::TensorColumnMajor { [0, 1, 2] } else { [2, 1, 0] } {
                (at[axis], rest) = match self.strides[axis] {
                    // An index doesn't count along an axis that is kept apart.
                    0 => (windows[axis].start, rest),
                    stride => ((rest / stride).into(), rest % stride),
                };
            }
        }
        let is_tap = |axis: usize| {
            let (window, at) = (windows[axis], at[axis]);
            (0..self.axes[axis].size.into()).contains(&at)
                && window.taps_before(at + 1) > window.taps_before(at)
        };
        (rest == 0 && (0..3).all(is_tap)).then(|| at.map(|at| at as usize))
    }

    /// The axes, fastest first, of a convention that numbers a window's taps.
    fn tap_order(&self) -> Option<[usize; 3]> {
        match self.indices {
            Indices::Window => Some([0, 1, 2]),
            Indices::WindowColumnMajor => Some([2, 1, 0]),
            _ => None,
        }
    }
}
