//! Sees an array of any rank as tensors with a batch axis, a channel axis and the pooled axes.

use wgpu_pooling::Layout;

use crate::strided::Strided;

/// Axes of the array that step through memory as one axis would, outermost first. With none, it has one element.
pub type Group = Vec<usize>;

pub struct Arrangement {
    pub layout: Layout,
    /// The array's axes that make each axis of a tensor.
    pub groups: Vec<Group>,
    /// The axes that are left over. There is a tensor for each position along them.
    pub outer: Vec<usize>,
}

impl Arrangement {
    /// The array is one tensor as it stands.
    pub fn given(layout: Layout, rank: usize) -> Self {
        Self { layout, groups: (0..rank).map(|axis| vec![axis]).collect(), outer: Vec::new() }
    }

    /// Each tensor has one batch item of one channel.
    pub fn one_by_one(pooled: &[usize], rank: usize) -> Self {
        let groups = [vec![], vec![]].into_iter().chain(pooled.iter().map(|&axis| vec![axis])).collect();
        let outer = (0..rank).filter(|axis| !pooled.contains(axis)).collect();
        Self { layout: Layout::ChannelsFirst, groups, outer }
    }

    /// Tensors that are as large as the strides of all these `arrays` allow, and whose axes keep the `order`
    /// that they have in memory.
    pub fn fitted(pooled: &[usize], order: &[usize], arrays: &[&Strided]) -> Self {
        let joins = |&outer: &usize, &inner: &usize| {
            arrays
                .iter()
                .all(|array| array.strides[outer] == array.strides[inner] * array.shape[inner] as isize)
        };
        let grouped = |axes: Option<&[usize]>| -> Vec<Group> {
            let long: Vec<_> =
                axes.into_iter().flatten().copied().filter(|&axis| arrays[0].shape[axis] > 1).collect();
            long.chunk_by(joins).map(<[usize]>::to_vec).collect()
        };
        let mut others = order.split(|axis| pooled.contains(axis));
        let (mut before, mut after) = (grouped(others.next()), grouped(others.next_back()));

        let mut groups: Vec<Group> = pooled.iter().map(|&axis| vec![axis]).collect();
        let layout = if after.is_empty() { Layout::ChannelsFirst } else { Layout::ChannelsLast };
        match after.pop() {
            Some(channels) => groups.push(channels),
            None => groups.insert(0, before.pop().unwrap_or_default()),
        }
        groups.insert(0, before.pop().unwrap_or_default());
        let outer =
            order.iter().copied().filter(|axis| !groups.iter().any(|group| group.contains(axis))).collect();
        Self { layout, groups, outer }
    }

    /// The positions along the outer axes, in row-major order. Each has a 0 for every other axis of `shape`.
    pub fn positions(&self, shape: &[usize]) -> impl Iterator<Item = Vec<usize>> {
        (0..self.outer.iter().map(|&axis| shape[axis]).product()).map(move |mut rest: usize| {
            let mut position = vec![0; shape.len()];
            for &axis in self.outer.iter().rev() {
                (position[axis], rest) = (rest % shape[axis], rest / shape[axis]);
            }
            position
        })
    }

    pub fn shape(&self, of_array: &[usize]) -> Vec<usize> {
        self.groups.iter().map(|group| group.iter().map(|&axis| of_array[axis]).product()).collect()
    }

    /// The tensor of `array` at one of the positions.
    pub fn tensor(&self, array: &Strided, position: &[usize]) -> Strided {
        let skipped: isize =
            position.iter().zip(&array.strides).map(|(&at, stride)| at as isize * stride).sum();
        let strides =
            self.groups.iter().map(|group| group.last().map_or(0, |&axis| array.strides[axis])).collect();
        Strided { offset: array.offset + skipped, shape: self.shape(&array.shape), strides, ..*array }
    }
}
