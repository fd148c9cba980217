//! A box of a tensor's elements, in the fixed order of axes.

use std::ops::Range;

use super::{axis_places, normalize};
use crate::{Layout, TensorInfo};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Block {
    pub start: [usize; 5],
    pub end: [usize; 5],
}

impl Block {
    pub fn whole(info: &TensorInfo, layout: Layout) -> Self {
        Self { start: [0; 5], end: normalize(info.shape(), layout, 1) }
    }

    /// From one range for each axis of a shape.
    pub fn from_ranges(ranges: &[Range<usize>], layout: Layout) -> Self {
        let mut block = Self { start: [0; 5], end: [1; 5] };
        for (range, place) in ranges.iter().zip(axis_places(layout, ranges.len())) {
            block = block.with(place, range.clone());
        }
        block
    }

    pub fn to_ranges(self, layout: Layout, rank: usize) -> Vec<Range<usize>> {
        axis_places(layout, rank).map(|place| self.range(place)).collect()
    }

    pub fn range(self, axis: usize) -> Range<usize> {
        self.start[axis]..self.end[axis]
    }

    pub fn len(self, axis: usize) -> usize {
        self.range(axis).len()
    }

    pub fn is_empty(self) -> bool {
        (0..5).any(|axis| self.len(axis) == 0)
    }

    pub fn with(mut self, axis: usize, range: Range<usize>) -> Self {
        (self.start[axis], self.end[axis]) = (range.start, range.end);
        self
    }

    /// The same elements, counted from the start of `outer`.
    pub fn within(self, outer: Self) -> Self {
        let [start, end] =
            [self.start, self.end].map(|at| std::array::from_fn(|axis| at[axis] - outer.start[axis]));
        Self { start, end }
    }

    /// Cuts the block in two along `axis`. A long one is cut a multiple of 16 elements from its start,
    /// so that the second half is as well aligned as the first.
    pub fn halves(self, axis: usize) -> [Self; 2] {
        let half = self.len(axis) / 2;
        let middle = self.start[axis] + if half < 64 { half } else { half / 16 * 16 };
        [self.with(axis, self.start[axis]..middle), self.with(axis, middle..self.end[axis])]
    }

    /// These elements of `info`, as a view in the same buffer.
    pub fn of(self, info: &TensorInfo, layout: Layout) -> TensorInfo {
        let ranges = self.to_ranges(layout, info.shape().len());
        info.crop(&ranges).unwrap_or_else(|_| unreachable!("a block is inside its tensor"))
    }
}
