//! Keeps the best of any number of peaks. What it keeps doesn't depend on the order that they come in.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::geometry::Search;
use crate::{Error, Result};

/// The greater of two is the better peak.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Candidate {
    pub rank: u64,
    /// Its row-major position among its batch item's elements, with their channels first.
    position: Reverse<u64>,
}

impl Candidate {
    /// Every element that has this rank is better than it.
    #[cfg(feature = "cpu-everyday")]
    pub fn below(rank: u64) -> Self {
        Self { rank, position: Reverse(u64::MAX) }
    }

    /// The element at x, y, z and a channel of a tensor with these sizes.
    #[inline]
    pub fn new(rank: u64, at: [usize; 4], sizes: &[usize; 5]) -> Self {
        let position = (0..4).rev().fold(0, |position, axis| position * sizes[axis] as u64 + at[axis] as u64);
        Self { rank, position: Reverse(position) }
    }

    fn place(self, sizes: &[usize; 5]) -> [usize; 4] {
        let mut rest = self.position.0;
        std::array::from_fn(|axis| {
            let at = rest % sizes[axis] as u64;
            rest /= sizes[axis] as u64;
            at as usize
        })
    }
}

/// One list, which keeps a `T` with each peak. It allocates only when it is made.
pub(crate) struct Best<T = ()> {
    /// The worst is on top.
    kept: BinaryHeap<Reverse<(Candidate, T)>>,
    room: usize,
}

impl<T: Ord> Best<T> {
    pub fn new(search: &Search) -> Result<Self> {
        let (mut kept, room) = (BinaryHeap::new(), search.most_kept() as usize);
        let bytes = room as u64 * size_of::<(Candidate, T)>() as u64;
        kept.try_reserve_exact(room).map_err(|_| Error::OutOfMemory { bytes })?;
        Ok(Self { kept, room })
    }

    /// What a peak must be better than to be kept, once the list is full.
    #[cfg(feature = "cpu-everyday")]
    pub fn floor(&self) -> Option<Candidate> {
        self.kept.peek().filter(|_| self.kept.len() == self.room).map(|Reverse(worst)| worst.0)
    }

    pub fn offer(&mut self, candidate: Candidate, with: T) {
        if self.kept.len() < self.room {
            self.kept.push(Reverse((candidate, with)));
        } else if let Some(mut worst) = self.kept.peek_mut().filter(|worst| candidate > worst.0.0) {
            worst.0 = (candidate, with);
        }
    }

    /// Moves the peaks into their row of the output, each with the `offset` of the one at that place.
    pub fn write(&mut self, search: &Search, row: &mut [u8], offset: &dyn Fn([usize; 4], T) -> [f32; 3]) {
        let (ranks, mut sorted) = (search.ranks(), std::mem::take(&mut self.kept).into_sorted_vec());
        let listed = |Reverse((peak, with)): Reverse<(Candidate, T)>| {
            let place = peak.place(&search.sizes);
            (place, ranks.bits(peak.rank), offset(place, with))
        };
        super::write_list(row, search, &mut sorted.drain(..).map(listed));
        self.kept = sorted.into();
    }
}
