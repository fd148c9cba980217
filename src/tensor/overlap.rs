//! Whether two strided views of one buffer share a byte.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::TensorInfo;

/// The bytes that a view covers: `start` plus, for each axis, any multiple of its stride below
/// its size. The bytes of one element are an axis too.
pub(crate) struct Occupancy {
    start: u64,
    axes: Vec<(u64, u64)>,
}

/// Slices of one tensor take a few steps, and unrelated views about one a row. Past this many,
/// the views are taken to overlap.
const MAX_STEPS: u32 = 1 << 22;

impl Occupancy {
    /// The occupancy of a non-empty view whose buffer starts at byte `base`.
    pub fn new(info: &TensorInfo, base: u64) -> Self {
        let bytes = info.dtype().size() as u64;
        let axes = info.axes().filter(|&(size, stride)| size > 1 && stride > 0);
        Self {
            start: base + info.offset() * bytes,
            axes: axes.map(|(size, stride)| (size, stride * bytes)).chain([(bytes, 1)]).collect(),
        }
    }

    /// They share a byte if steps forward from one's first byte and steps back from the other's
    /// last can meet: a small knapsack problem, with one item for each distinct stride.
    pub fn overlaps(&self, other: &Self) -> bool {
        let last = other.start + other.axes.iter().map(|(size, stride)| (size - 1) * stride).sum::<u64>();
        let mut items = BTreeMap::new();
        for &(size, stride) in self.axes.iter().chain(&other.axes) {
            *items.entry(Reverse(stride)).or_insert(0) += size - 1;
        }
        let items: Vec<_> = items.into_iter().map(|(Reverse(stride), most)| (stride, most)).collect();
        let mut steps_left = MAX_STEPS;
        last.checked_sub(self.start).is_some_and(|gap| can_fill(gap, &items, &mut steps_left))
    }
}

fn can_fill(gap: u64, items: &[(u64, u64)], steps_left: &mut u32) -> bool {
    let Some((&(stride, most), smaller)) = items.split_first() else {
        return gap == 0;
    };
    let reach: u64 = smaller.iter().map(|(stride, most)| stride * most).sum();
    (gap.saturating_sub(reach).div_ceil(stride)..=most.min(gap / stride)).any(|count| {
        *steps_left = steps_left.saturating_sub(1);
        *steps_left == 0 || can_fill(gap - count * stride, smaller, steps_left)
    })
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::DType;

    fn bytes(occupancy: &Occupancy) -> HashSet<u64> {
        occupancy.axes.iter().fold([occupancy.start].into(), |so_far, &(size, stride)| {
            so_far.iter().flat_map(|at| (0..size).map(move |step| at + step * stride)).collect()
        })
    }

    #[test]
    fn agrees_with_listing_every_byte() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut draw = || {
            let dtype = *rng.choice(DType::ALL).unwrap();
            let info = TensorInfo::new(dtype, [(); 3].map(|()| rng.usize(1..4))).with_strides([
                rng.u64(0..60),
                rng.u64(0..15),
                rng.u64(0..4),
            ]);
            Occupancy::new(&info, rng.u64(0..40))
        };
        let mut overlapping = 0;
        for _ in 0..4000 {
            let (a, b) = (draw(), draw());
            assert_eq!(a.overlaps(&b), !bytes(&a).is_disjoint(&bytes(&b)));
            overlapping += usize::from(a.overlaps(&b));
        }
        assert!((1000..3000).contains(&overlapping), "{overlapping} of 4000 overlap");
    }

    #[test]
    fn channel_slices_of_a_large_tensor_are_disjoint() {
        let all = TensorInfo::new(DType::U8, [64, 2160, 3840, 6]);
        let slice = |range| Occupancy::new(&all.slice(3, range).unwrap(), 0);
        assert!(!slice(0..3).overlaps(&slice(3..6)));
        assert!(slice(0..4).overlaps(&slice(3..6)));
    }
}
