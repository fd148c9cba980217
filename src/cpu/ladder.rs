//! Long windows along a row, put together from shorter ones, at a cost that grows with the logarithm of their taps.

use super::folding::Folding;
use super::loops::BATCH;

/// Storing a row costs about as much as loading this many.
const STORE: u32 = 1;
/// Longer windows are always made of four parts, so that few ladders are tried.
const LONGEST_TRIED: u32 = 256;

/// Each rung makes windows from a few of those of the rung below it.
#[derive(Clone, Copy)]
pub struct Ladder {
    taps: u32,
    /// Whether a tap may be in several parts of a window, as it may for a maximum.
    may_overlap: bool,
    /// How many parts each rung has, from the top. The lowest one's are taps.
    parts: [u8; 20],
    rungs: usize,
}

/// Windows of `taps` are `parts` shorter ones that are `step` taps apart, and then the `rest` of their taps.
struct Rung {
    parts: u32,
    step: u32,
    shorter: u32,
    rest: u32,
}

impl Rung {
    fn new(taps: u32, parts: u32, may_overlap: bool) -> Self {
        let (step, over) = (taps / parts, taps % parts);
        let rest = if may_overlap { 0 } else { over };
        Self { parts, step, shorter: step + over - rest, rest }
    }
}

/// The loads of the cheapest ladder, and the parts of its top rung.
fn cheapest(taps: u32, may_overlap: bool) -> (u32, u32) {
    let through = |parts: u32| {
        let Rung { shorter, rest, .. } = Rung::new(taps, parts, may_overlap);
        (
            cheapest(shorter, may_overlap).0 + parts + STORE + if rest > 0 { rest + 1 + STORE } else { 0 },
            parts,
        )
    };
    match taps {
        _ if taps as usize <= BATCH => (taps + STORE, taps),
        ..=LONGEST_TRIED => (3..=6).map(through).min().unwrap_or_default(),
        _ => (0, 4),
    }
}

impl Ladder {
    pub fn new(taps: u32, may_overlap: bool) -> Self {
        let (mut ladder, mut left) = (Self { taps, may_overlap, parts: [0; 20], rungs: 0 }, taps);
        while left > 1 || ladder.rungs == 0 {
            let parts = cheapest(left, may_overlap).1;
            (ladder.parts[ladder.rungs], ladder.rungs) = (parts as u8, ladder.rungs + 1);
            left = Rung::new(left, parts, may_overlap).shorter;
        }
        ladder
    }

    /// The most additions that any one tap goes through.
    pub fn depth(&self) -> usize {
        self.parts.iter().map(|&parts| usize::from(parts)).sum()
    }

    /// Folds the window that begins at each accumulator of `row`, whose taps are `step` bytes apart. The `rooms` are as
    /// long as the row.
    #[inline]
    pub fn climb<'a>(
        &self,
        fold: &Folding,
        row: &[u8],
        step: usize,
        rooms: [&'a mut [u8]; 2],
    ) -> &'a mut [u8] {
        let ([mut into, mut below], mut taps) = (rooms, [self.taps; 20]);
        for rung in 1..self.rungs {
            taps[rung] = Rung::new(taps[rung - 1], self.parts[rung - 1].into(), self.may_overlap).shorter;
        }
        let length = |taps: u32| row.len() - (taps as usize - 1) * step;
        for number in (0..self.rungs).rev() {
            let rung = Rung::new(taps[number], self.parts[number].into(), self.may_overlap);
            let (parts, apart) = (rung.parts as usize, rung.step as usize * step);
            let windows = &mut into[..length(taps[number])];
            fold.combine_rows(windows, if rung.shorter > 1 { below } else { row }, [0, apart, parts], false);
            if rung.rest > 0 {
                fold.combine_rows(windows, row, [parts * apart, step, rung.rest as usize], true);
            }
            std::mem::swap(&mut into, &mut below);
        }
        &mut below[..length(self.taps)]
    }
}
