//! Elements that lie in any way that NumPy allows, which is more ways than the crate's views have.

use std::ops::Range;

use wgpu_pooling::{DType, TensorInfo, TensorView};

/// Where an array's elements are among some bytes. The offset and the strides count bytes.
#[derive(Clone)]
pub struct Strided {
    pub dtype: DType,
    /// Whether the bytes of each element are in the other order than this machine's.
    pub is_foreign: bool,
    /// Whether the bytes begin at a multiple of an element's size.
    pub is_aligned: bool,
    pub offset: isize,
    pub shape: Vec<usize>,
    pub strides: Vec<isize>,
}

impl Strided {
    pub fn dense(dtype: DType, shape: &[usize]) -> Self {
        let info = TensorInfo::new(dtype, shape);
        let strides = info.strides().iter().map(|&stride| stride as isize * dtype.size() as isize).collect();
        Self { dtype, is_foreign: false, is_aligned: true, offset: 0, shape: shape.to_vec(), strides }
    }

    /// The same elements as a view of the crate's, if it has one for them.
    pub fn info(&self) -> Option<TensorInfo> {
        let size = self.dtype.size() as isize;
        let count = |bytes: isize| (bytes >= 0 && bytes % size == 0).then_some((bytes / size) as u64);
        let mut strides = vec![1; self.shape.len()];
        // NumPy leaves any stride on an axis of one element, and the crate's loops are best with a dense one.
        let mut dense = 1;
        for axis in (0..strides.len()).rev() {
            strides[axis] = if self.shape[axis] > 1 { count(self.strides[axis])? } else { dense };
            dense = strides[axis] * self.shape[axis].max(1) as u64;
        }
        let info = TensorInfo::new(self.dtype, &*self.shape).with_strides(strides);
        (self.is_aligned && !self.is_foreign).then_some(info.with_offset(count(self.offset)?))
    }

    pub fn crop(&self, region: &[Range<usize>]) -> Self {
        let skipped = region.iter().zip(&self.strides).map(|(range, stride)| range.start as isize * stride);
        let shape = region.iter().map(Range::len).collect();
        Self { offset: self.offset + skipped.sum::<isize>(), shape, ..self.clone() }
    }

    pub fn transposed(&self, order: &[usize]) -> Self {
        Self { shape: in_order(&self.shape, order), strides: in_order(&self.strides, order), ..*self }
    }

    /// The axes as they lie in memory, outermost first. Those that don't move through it keep their places.
    pub fn memory_order(&self) -> Vec<usize> {
        let moves = |&axis: &usize| self.shape[axis] > 1 && self.strides[axis] != 0;
        let mut moving: Vec<_> = (0..self.shape.len()).filter(moves).rev().collect();
        moving.sort_by_key(|&axis| self.strides[axis].unsigned_abs());
        (0..self.shape.len())
            .map(|axis| moves(&axis).then(|| moving.pop()).flatten().unwrap_or(axis))
            .collect()
    }

    /// The elements where they are if the crate can read them there, and otherwise copied into `room`.
    pub fn view<'a>(&self, bytes: &'a [u8], room: &'a mut Vec<u64>) -> wgpu_pooling::Result<TensorView<'a>> {
        if let Some(info) = self.info() {
            return TensorView::from_bytes(bytes, info);
        }
        let info = TensorInfo::new(self.dtype, &*self.shape);
        room.resize(info.buffer_size().div_ceil(8) as usize, 0);
        self.copy(bytes, &Self::dense(self.dtype, &self.shape), bytemuck::cast_slice_mut(room));
        TensorView::from_bytes(bytemuck::cast_slice(room), info)
    }

    /// Copies these elements of `source` to the elements `to` of `target`, which have the same shape.
    pub fn copy(&self, source: &[u8], to: &Self, target: &mut [u8]) {
        let axes = (0..self.shape.len()).filter(|&axis| self.shape[axis] != 1);
        let axes: Vec<_> =
            axes.map(|axis| (self.shape[axis], [self.strides[axis], to.strides[axis]])).collect();
        let copy = match self.dtype.size() {
            1 => copy::<1>,
            2 => copy::<2>,
            4 => copy::<4>,
            _ => copy::<8>,
        };
        copy(source, target, [self.offset, to.offset], &axes, self.is_foreign != to.is_foreign);
    }
}

/// Of a value for each axis, those of these axes.
pub fn in_order<T: Clone>(values: &[T], order: &[usize]) -> Vec<T> {
    order.iter().map(|&axis| values[axis].clone()).collect()
}

/// Each pair has a value for the source and one for the target.
fn copy<const SIZE: usize>(
    source: &[u8],
    target: &mut [u8],
    first: [isize; 2],
    axes: &[(usize, [isize; 2])],
    swaps: bool,
) {
    let (&(length, strides), inner) = axes.split_first().unwrap_or((&(1, [0; 2]), &[]));
    let places = (0..length as isize).map(|at| [first[0] + at * strides[0], first[1] + at * strides[1]]);
    if !inner.is_empty() {
        return places.for_each(|place| copy::<SIZE>(source, target, place, inner, swaps));
    }
    if strides == [SIZE as isize; 2] && !swaps {
        let [from, to] = first.map(|start| start as usize..start as usize + length * SIZE);
        return target[to].copy_from_slice(&source[from]);
    }
    for [from, to] in places {
        let element = &mut target[to as usize..][..SIZE];
        element.copy_from_slice(&source[from as usize..][..SIZE]);
        if swaps {
            element.reverse();
        }
    }
}
