//! Padding that is filled in.
//!
//! A job with a border pools its padded tensor, which is never made. The job's axes count that tensor's
//! elements and have no padding of their own, so windows, divisors and cuts need know nothing of
//! borders. Only the code that reads the input does: it asks a [`Frame`] where each element is stored.

use std::ops::Range;

use super::{Block, Pooling};
use crate::Border;

/// Where a job's stored input lies in its padded tensor.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Frame {
    pub border: Border,
    /// The bits of the element that fills a constant border.
    pub constant: u64,
    /// Along x, y and z, and in the coordinates of the whole tensor that the job may be a part of:
    /// where the padded tensor begins, where the stored input does, and the whole tensor's size.
    pub corner: [i64; 3],
    pub origin: [i64; 3],
    pub whole: [i64; 3],
}

impl Frame {
    /// A mirrored axis repeats after this many elements.
    pub fn period(&self, along: usize) -> Option<i64> {
        match self.border {
            Border::Reflect => Some((2 * self.whole[along] - 2).max(1)),
            Border::Symmetric => Some(2 * self.whole[along]),
            Border::Edge | Border::Constant(_) => None,
        }
    }

    /// How many elements at each end of a padded axis of this `size` are in the border.
    pub fn widths(&self, along: usize, size: u32) -> [u64; 2] {
        [-self.corner[along], self.corner[along] + i64::from(size) - self.whole[along]]
            .map(|width| width.max(0) as u64)
    }

    /// Whether a border of this `width` has more than one mirrored copy of the axis.
    pub fn folds(&self, along: usize, width: u64) -> bool {
        let copy = self.whole[along] - i64::from(self.border == Border::Reflect);
        self.period(along).is_some() && width > copy as u64
    }

    /// The element of the whole tensor that is repeated at `place`, or that is nearest to it.
    #[inline]
    fn fold(&self, along: usize, place: i64) -> i64 {
        let Some(period) = self.period(along) else { return place.clamp(0, self.whole[along] - 1) };
        let place = place.rem_euclid(period);
        place.min(period - place - i64::from(self.border == Border::Symmetric))
    }

    /// Where the padded tensor's element `at` is stored. A constant isn't.
    #[inline]
    pub fn source(&self, along: usize, at: usize) -> Option<usize> {
        let place = self.corner[along] + at as i64;
        let stored = match self.border {
            _ if (0..self.whole[along]).contains(&place) => place,
            Border::Constant(_) => return None,
            _ => self.fold(along, place),
        };
        Some((stored - self.origin[along]) as usize)
    }

    /// Those of these elements of the padded tensor that aren't in the border.
    #[cfg(feature = "cpu-everyday")]
    pub fn inside(&self, along: usize, range: Range<usize>) -> Range<usize> {
        let [start, end] = [0, self.whole[along]]
            .map(|edge| (edge - self.corner[along]).clamp(range.start as i64, range.end as i64) as usize);
        start..end
    }

    /// The stored elements that these of the padded tensor need. There is always at least one.
    fn stored(&self, along: usize, range: Range<usize>) -> Range<usize> {
        let [first, last] = [range.start, range.end - 1].map(|at| self.corner[along] + at as i64);
        let passes = |turn: i64| {
            self.period(along).is_some_and(|period| (turn - first).rem_euclid(period) <= last - first)
        };
        let [a, b] = [first, last].map(|place| self.fold(along, place));
        let low = if passes(0) { 0 } else { a.min(b) };
        let high = if passes(self.whole[along] - 1) { self.whole[along] - 1 } else { a.max(b) };
        (low - self.origin[along]) as usize..(high + 1 - self.origin[along]) as usize
    }
}

impl Pooling {
    /// `None` unless some of the job's elements are in a border. So the inner parts of a job have none.
    pub(crate) fn frame(&self) -> Option<Frame> {
        let border = self.op.border?;
        let constant = match border {
            Border::Constant(value) => self.unpooled.nearest(value),
            Border::Edge | Border::Reflect | Border::Symmetric => 0,
        };
        let [origin, whole] =
            [self.origin, self.whole].map(|places| [0, 1, 2].map(|along| places[along] as i64));
        let frame = Frame { border, constant, corner: self.corner, origin, whole };
        (0..3).any(|along| self.has_border_along(along)).then_some(frame)
    }

    pub(crate) fn has_border_along(&self, along: usize) -> bool {
        let end = self.corner[along] + i64::from(self.axes[along].size);
        self.op.border.is_some() && (self.corner[along] < 0 || end > self.whole[along] as i64)
    }

    /// The block of the stored input that a block of the padded tensor needs.
    pub(crate) fn stored(&self, padded: Block) -> Block {
        let Some(frame) = self.frame() else { return padded };
        (0..3).fold(padded, |block, along| block.with(along, frame.stored(along, padded.range(along))))
    }

    /// The whole of the padded tensor, which is the input itself if there is no border.
    pub(crate) fn padded(&self) -> Block {
        let input = Block::whole(&self.unpooled, self.layout);
        (0..3).fold(input, |block, along| block.with(along, 0..self.axes[along].size as usize))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_needs_just_the_span_of_its_sources() {
        for border in [Border::Edge, Border::Reflect, Border::Symmetric] {
            for size in 1..6 {
                let frame = Frame { border, constant: 0, corner: [-13; 3], origin: [0; 3], whole: [size; 3] };
                for (start, end) in (0..30).flat_map(|start| (start + 1..31).map(move |end| (start, end))) {
                    let sources = || (start..end).filter_map(|at| frame.source(0, at));
                    let span = sources().min().unwrap()..sources().max().unwrap() + 1;
                    assert_eq!(frame.stored(0, start..end), span, "{border:?} {size} {start}..{end}");
                }
            }
        }
    }
}
