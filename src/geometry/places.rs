//! Sees the caller's tensor, of any rank, as the one that the back ends take.
//!
//! That *inner* tensor has a batch, channels and one to three spatial axes. It is a view of the same memory. An
//! axis that isn't pooled becomes its batch, its channels, or a spatial axis whose windows have one tap. Any that
//! are left over are *outer* axes, and the inner tensor is then one *section* of the caller's.

use std::ops::Range;

use super::arrays::Pooled;
use crate::{Error, Layout, Result, TensorInfo};

/// The inner tensor has at most this many spatial axes, and two others.
const SPATIAL: usize = 3;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Places {
    /// The pooled axes, in the order of the descriptor's per-axis values.
    pub pooled: Vec<usize>,
    /// Whether they are a layout's spatial axes, so that the inner tensor is the caller's own.
    pub has_layout: bool,
    /// The inner tensor's layout, and which of the caller's axes each of its own is, if any.
    pub layout: Layout,
    inner: Vec<Option<usize>>,
    outer: Vec<usize>,
}

impl Places {
    /// For a tensor whose rank has been checked.
    pub fn own(layout: Layout, rank: usize) -> Self {
        let inner = (0..rank).map(Some).collect();
        Self {
            pooled: spatial_axes(layout, rank).collect(),
            has_layout: true,
            layout,
            inner,
            outer: Vec::new(),
        }
    }

    /// Keeps the axes in their order as far as it can, so that a dense tensor stays dense. Only where `ties`
    /// are broken does the order of the pooled axes come first.
    pub fn of_pooling(pooled: Pooled, shape: &[usize], ties: bool) -> Result<Self> {
        let pooled = match pooled {
            Pooled::Spatial(layout) => return Self::of_layout(layout, shape),
            Pooled::Axes(axes) => axes,
        };
        let mut others = unpooled(&pooled, shape);
        // No spatial axis may be empty, so an empty tensor keeps just one such axis, for its batch.
        let is_empty = others.iter().any(|&axis| shape[axis] == 0);
        while others.len() > if is_empty { 1 } else { SPATIAL + 2 - pooled.len() } {
            let cost = |&at: &usize| shape[others[at]].wrapping_sub(1);
            others.remove((0..others.len()).min_by_key(cost).expect("there are some"));
        }
        let outer = unpooled(&[&pooled[..], &others].concat(), shape);

        let last = others.pop_if(|last| pooled.iter().all(|axis| axis < last));
        let (layout, free) =
            if last.is_some() { (Layout::ChannelsLast, 1) } else { (Layout::ChannelsFirst, 2) };
        let before =
            others.iter().filter(|&other| is_empty || pooled.iter().all(|axis| other < axis)).count();
        let leading = before.max((others.len() + pooled.len()).saturating_sub(SPATIAL)).min(free);

        let is_spatial = |axis: &usize| pooled.contains(axis) || others[leading..].contains(axis);
        let mut spatial: Vec<_> = (0..shape.len()).filter(is_spatial).collect();
        if ties {
            let places = spatial.iter_mut().filter(|axis| pooled.contains(axis));
            places.zip(&pooled).for_each(|(place, &axis)| *place = axis);
        }
        let mut inner = vec![None; free - leading];
        inner.extend(others[..leading].iter().chain(&spatial).copied().chain(last).map(Some));
        Ok(Self { pooled, has_layout: false, layout, inner, outer })
    }

    /// Each position along the other axes has a list of peaks, so those axes can't be spatial. The lists are in
    /// row-major order.
    pub fn of_search(pooled: Pooled, shape: &[usize]) -> Result<Self> {
        let pooled = match pooled {
            Pooled::Spatial(layout) => return Self::of_layout(layout, shape),
            Pooled::Axes(axes) => axes,
        };
        let mut outer = unpooled(&pooled, shape);
        let (channel, batch) = (outer.pop(), outer.pop());
        let layout =
            if channel == Some(shape.len() - 1) { Layout::ChannelsLast } else { Layout::ChannelsFirst };
        let mut inner: Vec<_> = [batch].into_iter().chain(pooled.iter().copied().map(Some)).collect();
        inner.insert(if layout == Layout::ChannelsLast { inner.len() } else { 1 }, channel);
        Ok(Self { pooled, has_layout: false, layout, inner, outer })
    }

    /// Makes x one of the pooled axes, if it isn't, by moving the spatial axes that are kept apart outwards.
    pub fn pool_along_x(&mut self) {
        let (pooled, spatial) = (&self.pooled, spatial_axes(self.layout, self.inner.len()));
        let is_pooled = |axis: &Option<usize>| axis.is_some_and(|axis| pooled.contains(&axis));
        while !is_pooled(&self.inner[spatial.end - 1]) {
            self.inner[spatial.clone()].rotate_right(1);
        }
    }

    pub fn of_layout(layout: Layout, shape: &[usize]) -> Result<Self> {
        if !(3..=SPATIAL + 2).contains(&shape.len()) {
            let reason = format!(
                "{shape:?} must have a batch axis, a channel axis and one to three spatial axes; \
                 for any other shape, name the axes to pool"
            );
            let rank = shape.len() as i64;
            return Err(Error::tensor("shape", reason).with_value(rank).with_limit(rank.clamp(3, 5)));
        }
        Ok(Self::own(layout, shape.len()))
    }

    /// The caller's axes that are the inner tensor's x, y and z, as far as it has them.
    pub fn spatial(&self) -> impl DoubleEndedIterator<Item = usize> {
        self.inner[spatial_axes(self.layout, self.inner.len())].iter().rev().flatten().copied()
    }

    /// Whether a pooled `axis` is x, y or z.
    pub fn along(&self, axis: usize) -> Option<usize> {
        self.spatial().position(|spatial| spatial == axis).filter(|_| self.pooled.contains(&axis))
    }

    /// The sizes along x, y and z, each of which must be one that a shader can count.
    pub fn spatial_sizes(&self, shape: &[usize]) -> Result<Vec<u32>> {
        let size = |axis: usize| {
            let (what, limit) = match i32::try_from(shape[axis]) {
                Ok(size @ 1..) => return Ok(size as u32),
                Ok(_) => ("0", 1),
                Err(_) => ("2^31 or more", i32::MAX),
            };
            let error = Error::tensor("shape", format!("{shape:?} has a spatial size of {what}"));
            Err(error.with_axis(axis).with_value(shape[axis] as i64).with_limit(limit))
        };
        self.spatial().map(size).collect()
    }

    /// The inner view of the first section of one of the caller's tensors.
    pub fn inner(&self, info: &TensorInfo) -> TensorInfo {
        info.with_axes(&self.inner)
    }

    /// The reverse: an inner tensor as a view with the caller's axes.
    pub fn callers(&self, inner: &TensorInfo) -> TensorInfo {
        let rank = self.inner.iter().flatten().count() + self.outer.len();
        let place = |axis| self.inner.iter().position(|&inner| inner == Some(axis));
        inner.with_axes(&(0..rank).map(place).collect::<Vec<_>>())
    }

    /// Of a value for each of the caller's axes, those of the inner ones. An added axis gets `missing`.
    pub fn to_inner<T: Clone>(&self, values: &[T], missing: T) -> Vec<T> {
        self.inner.iter().map(|axis| axis.map_or(&missing, |axis| &values[axis]).clone()).collect()
    }

    /// The reverse, which keeps the `values` of the outer axes.
    pub fn to_callers<T>(&self, inner: impl IntoIterator<Item = T>, mut values: Vec<T>) -> Vec<T> {
        for (axis, value) in self.inner.iter().zip(inner) {
            if let Some(axis) = *axis {
                values[axis] = value;
            }
        }
        values
    }

    /// The axes that a host call steps along.
    pub fn outer(&self) -> &[usize] {
        &self.outer
    }

    pub fn section_count(&self, shape: &[usize]) -> usize {
        self.outer.iter().fold(1, |count, &axis| count.saturating_mul(shape[axis]))
    }

    /// The sections that have elements.
    pub fn sections(&self, shape: &[usize]) -> impl Iterator<Item = usize> + use<> {
        0..if shape.contains(&0) { 0 } else { self.section_count(shape) }
    }

    /// A section of a tensor of this shape, as a box. They are numbered in row-major order.
    pub fn section(&self, shape: &[usize], mut number: usize) -> Vec<Range<usize>> {
        let mut ranges: Vec<_> = shape.iter().map(|&size| 0..size).collect();
        for &axis in self.outer.iter().rev() {
            (ranges[axis], number) = (number % shape[axis]..number % shape[axis] + 1, number / shape[axis]);
        }
        ranges
    }

    /// Only a host call can step through several sections.
    pub fn check_one_section(&self, shape: &[usize]) -> Result<()> {
        let most = self.inner.iter().flatten().count() as u64;
        let stepped = self.outer.iter().filter(|&&axis| shape[axis] > 1 && !shape.contains(&0)).count();
        Error::check_limit(
            "outside a Pooler, the number of axes with several elements",
            most + stepped as u64,
            most,
        )
    }
}

fn spatial_axes(layout: Layout, rank: usize) -> Range<usize> {
    if layout == Layout::ChannelsLast { 1..rank - 1 } else { 2..rank }
}

fn unpooled(pooled: &[usize], shape: &[usize]) -> Vec<usize> {
    (0..shape.len()).filter(|axis| !pooled.contains(axis)).collect()
}
