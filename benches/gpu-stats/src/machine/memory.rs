//! What the waves of one workgroup ask of memory.

use std::collections::HashSet;

/// A cache fetches this many bytes at a time.
pub const SECTOR: u32 = 32;

#[derive(Default)]
pub struct Memory {
    /// The sectors that each load or store has touched, and the fewest that its bytes would fill.
    pub touched: u64,
    pub fewest: u64,
    /// The binding and the number of each sector that has been loaded.
    pub loaded: HashSet<(u32, u32)>,
    /// The most round trips that any wave has made one after another.
    pub trips: u32,
    wave: Waits,
}

/// How many loads a wave has begun, how many of those its trips have brought back, and the number of those trips.
#[derive(Default)]
struct Waits {
    begun: u32,
    back: u32,
    trips: u32,
}

impl Memory {
    pub fn begin_wave(&mut self) {
        self.wave = Waits::default();
    }

    /// One instruction, which moves this many `bytes` at each lane's address.
    pub fn access(&mut self, binding: u32, mut addresses: Vec<u32>, bytes: u32, is_load: bool) {
        addresses.sort_unstable();
        addresses.dedup();
        let sectors: HashSet<u32> =
            addresses.iter().flat_map(|&at| [at, at.wrapping_add(bytes - 1)]).map(|at| at / SECTOR).collect();
        self.touched += sectors.len() as u64;
        self.fewest += u64::from((addresses.len() as u32 * bytes).div_ceil(SECTOR));
        if is_load {
            self.wave.begun += 1;
            self.loaded.extend(sectors.into_iter().map(|sector| (binding, sector)));
        }
    }

    /// The wave waits until only so many of its loads are `left`. All that are under way come back in the same trip.
    pub fn wait(&mut self, left: u32) {
        let Waits { begun, back, trips } = &mut self.wave;
        if begun.saturating_sub(left) > *back {
            (*back, *trips) = (*begun, *trips + 1);
            self.trips = self.trips.max(*trips);
        }
    }
}
