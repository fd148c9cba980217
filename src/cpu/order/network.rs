//! Sorting networks: Batcher's odd-even merge sort, on vectors whose lanes are different windows.

use fearless_simd::prelude::*;

use crate::descriptor::Order;

/// After an exchange, the lower key is in the first of these places.
pub type Exchange = [u16; 2];

/// Says how many exchanges sort `count` keys, and writes as many of them as fit.
const fn write_exchanges(count: usize, into: &mut [Exchange]) -> usize {
    let (mut written, mut run) = (0, 1);
    while run < count {
        let mut gap = run;
        while gap > 0 {
            let mut low = gap % run;
            while low + gap < count {
                if ((low - gap % run) / gap).is_multiple_of(2) && low / (2 * run) == (low + gap) / (2 * run) {
                    if written < into.len() {
                        into[written] = [low as u16, (low + gap) as u16];
                    }
                    written += 1;
                }
                low += 1;
            }
            gap /= 2;
        }
        run *= 2;
    }
    written
}

/// The exchanges that `order` needs of `count` keys. A median needs only those that can reach the middle.
pub fn exchanges(count: usize, order: Order) -> Vec<Exchange> {
    let mut all = vec![[0; 2]; write_exchanges(count, &mut [])];
    write_exchanges(count, &mut all);
    let mut is_needed = vec![order == Order::Mode; count];
    is_needed[count / 2] = true;
    all.reverse();
    all.retain(|places| {
        let matters = places.iter().any(|&place| is_needed[usize::from(place)]);
        places.iter().for_each(|&place| is_needed[usize::from(place)] = matters);
        matters
    });
    all.reverse();
    all
}

#[inline(always)]
fn exchange<S: Simd, V: SimdInt<S>>(keys: &mut [V], [low, high]: Exchange) {
    let (a, b) = (keys[usize::from(low)], keys[usize::from(high)]);
    (keys[usize::from(low)], keys[usize::from(high)]) = (a.min(b), a.max(b));
}

/// Sorts up to 25 keys in straight-line code, of which the compiler keeps what is used.
#[inline(always)]
pub fn sort<S: Simd, V: SimdInt<S>, const N: usize>(keys: &mut [V; N]) {
    let (network, length) = &const {
        let mut network = [[0; 2]; 144];
        let length = write_exchanges(N, &mut network);
        assert!(length <= network.len());
        (network, length)
    };
    macro_rules! dozens {
        ($($dozen:literal)+) => {$(
            if const { 12 * $dozen < write_exchanges(N, &mut []) } {
                dozens!(12 * $dozen; 0 1 2 3 4 5 6 7 8 9 10 11);
            }
        )+};
        ($first:expr; $($next:literal)+) => {$(
            if $first + $next < *length {
                exchange(keys, network[$first + $next]);
            }
        )+};
    }
    dozens!(0 1 2 3 4 5 6 7 8 9 10 11);
}

/// Meets each lane's sorted keys in turn, and keeps the value with the longest run among those that count.
/// The first such run is of the lowest value.
pub struct Mode<V> {
    pub best: V,
    longest: V,
    last: V,
    length: V,
    /// How many more keys count.
    left: V,
    one: V,
}

impl<V> Mode<V> {
    #[inline(always)]
    pub fn new<S: Simd>(first: V, counts: V, one: V) -> Self
    where
        V: SimdInt<S>,
    {
        Self { best: first, longest: one, last: first, length: one, left: counts, one }
    }

    #[inline(always)]
    pub fn meet<S: Simd>(&mut self, key: V)
    where
        V: SimdInt<S>,
    {
        let goes_on = key.simd_eq(self.last) & self.left.cast_signed().simd_gt(self.one.cast_signed());
        self.length = goes_on.select(self.length + self.one, self.one);
        self.best = self.length.simd_gt(self.longest).select(key, self.best);
        (self.longest, self.last, self.left) = (self.longest.max(self.length), key, self.left - self.one);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A network that sorts every list of zeros and ones sorts everything.
    #[test]
    fn networks_sort_and_pruned_ones_find_the_middle() {
        for count in 1..=14 {
            let (whole, pruned) = (exchanges(count, Order::Mode), exchanges(count, Order::Median));
            for bits in 0..1_u32 << count {
                let through = |network: &[Exchange]| {
                    let mut keys: Vec<_> = (0..count).map(|place| bits >> place & 1).collect();
                    for [low, high] in network.iter().map(|places| places.map(usize::from)) {
                        (keys[low], keys[high]) = (keys[low].min(keys[high]), keys[low].max(keys[high]));
                    }
                    keys
                };
                assert!(through(&whole).is_sorted());
                assert_eq!(through(&pruned)[count / 2], through(&whole)[count / 2]);
            }
        }
    }
}
