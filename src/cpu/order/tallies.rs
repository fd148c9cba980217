//! What is known of a moving window's taps, each of which is a small number that stands for its key.

use fearless_simd::prelude::*;
use fearless_simd::u8x64;

use crate::Result;
use crate::geometry::Place;
use crate::tensor::zeroed;

pub trait Tally: Send + Sized + 'static {
    /// Whether equal keys have one number. If not, each element has its own.
    const SHARES_NUMBERS: bool;

    /// It has room for this many numbers, of which this many change from one window to the next.
    fn new(numbers: usize, changes: usize) -> Result<Self>;
    /// Makes it ready for numbers below this, while it holds no taps.
    fn restart(&mut self, numbers: usize);
    /// Adds a tap with a `step` of 1, or removes it with one of -1.
    fn count(&mut self, number: u32, step: i32);
    /// Removes some taps, and adds as many others.
    fn replace(&mut self, old: &[u32], new: &[u32]);
    /// The number of the result among this many taps, and the next number with a share of the way to it.
    fn pick<S: Simd>(&mut self, simd: S, place: Place, taps: u32) -> (u32, (u32, f64));
}

const CHUNK: usize = 64;
/// A stretch of this many chunks can be passed in one step.
const STRETCH: usize = 64;

/// Which of the sorted elements are in the window. A median moves little, so it is looked for from where it last was.
pub struct Present {
    marks: Vec<u8>,
    /// The taps in each stretch. It is empty if keeping it would cost more than it could save.
    stretches: Vec<u32>,
    /// The first number of the chunk that was last looked in, and how many taps are before it.
    at: u32,
    below: u32,
}

impl Present {
    #[inline(always)]
    fn marks_at<S: Simd>(&self, simd: S, at: u32) -> u64 {
        u8x64::from_slice(simd, &self.marks[at as usize..][..CHUNK]).simd_eq(1).to_bitmask()
    }

    /// The taps in the stretch that begins here, if one does.
    #[inline(always)]
    fn stretch_at(&self, at: u32) -> Option<u32> {
        let (number, rest) = (at as usize / (STRETCH * CHUNK), at as usize % (STRETCH * CHUNK));
        self.stretches.get(number).copied().filter(|_| rest == 0)
    }

    /// The number of the tap that has this many before it.
    #[inline(always)]
    fn find<S: Simd>(&mut self, simd: S, place: u32) -> u32 {
        let (mut at, mut below, [short, long]) =
            (self.at, self.below, [CHUNK as u32, (STRETCH * CHUNK) as u32]);
        while below > place {
            (at, below) = match self.stretch_at(at.wrapping_sub(long)).filter(|taps| below - taps > place) {
                Some(taps) => (at - long, below - taps),
                None => (at - short, below - self.marks_at(simd, at - short).count_ones()),
            };
        }
        loop {
            let marks = self.marks_at(simd, at);
            if below + marks.count_ones() > place {
                (self.at, self.below) = (at, below);
                return at + nth_bit(marks, place - below);
            }
            (at, below) = match self.stretch_at(at).filter(|taps| below + taps <= place) {
                Some(taps) => (at + long, below + taps),
                None => (at + short, below + marks.count_ones()),
            };
        }
    }
}

/// The place of the bit that has this many set bits below it.
#[inline(always)]
fn nth_bit(bits: u64, below: u32) -> u32 {
    let halve =
        |at: u32, width: u32| at + width * u32::from((bits << (64 - at - width)).count_ones() <= below);
    [32, 16, 8, 4, 2, 1].into_iter().fold(0, halve)
}

impl Tally for Present {
    const SHARES_NUMBERS: bool = false;

    fn new(numbers: usize, changes: usize) -> Result<Self> {
        let stretches =
            if numbers / CHUNK > 2 * STRETCH * changes { numbers.div_ceil(STRETCH * CHUNK) } else { 0 };
        Ok(Self {
            marks: zeroed((numbers + CHUNK) as u64)?,
            stretches: zeroed(stretches as u64)?,
            at: 0,
            below: 0,
        })
    }

    fn restart(&mut self, numbers: usize) {
        self.at = (numbers / 2 / CHUNK * CHUNK) as u32;
    }

    #[inline(always)]
    fn count(&mut self, number: u32, step: i32) {
        self.marks[number as usize] = u8::from(step > 0);
        self.below = self.below.wrapping_add_signed(step * i32::from(number < self.at));
        if let Some(taps) = self.stretches.get_mut(number as usize / (STRETCH * CHUNK)) {
            *taps = taps.wrapping_add_signed(step);
        }
    }

    #[inline(always)]
    fn replace(&mut self, old: &[u32], new: &[u32]) {
        if !self.stretches.is_empty() {
            old.iter().for_each(|&number| self.count(number, -1));
            return new.iter().for_each(|&number| self.count(number, 1));
        }
        let (marks, at, mut below) = (&mut self.marks[..], self.at, self.below);
        for (&old, &new) in old.iter().zip(new) {
            (marks[old as usize], marks[new as usize]) = (0, 1);
            below = below + u32::from(new < at) - u32::from(old < at);
        }
        self.below = below;
    }

    #[inline(always)]
    fn pick<S: Simd>(&mut self, simd: S, place: Place, taps: u32) -> (u32, (u32, f64)) {
        let (place, share) = place.among(taps.into());
        let number = self.find(simd, place as u32);
        (number, (if share > 0.0 { self.find(simd, place as u32 + 1) } else { number }, share))
    }
}

/// A knockout among the numbers, which the most frequent wins, or the lowest of those that tie.
pub struct Tournament {
    /// A binary tree from place 1. Each entry has a count above an inverted number.
    entries: Vec<u64>,
    leaves: usize,
}

impl Tally for Tournament {
    const SHARES_NUMBERS: bool = true;

    fn new(numbers: usize, _: usize) -> Result<Self> {
        Ok(Self { entries: zeroed(2 * numbers as u64)?, leaves: 0 })
    }

    fn restart(&mut self, numbers: usize) {
        self.leaves = numbers;
        for place in (1..2 * numbers).rev() {
            self.entries[place] = match place.checked_sub(numbers) {
                Some(number) => u64::from(!(number as u32)),
                None => self.entries[2 * place].max(self.entries[2 * place + 1]),
            };
        }
    }

    #[inline(always)]
    fn count(&mut self, number: u32, step: i32) {
        let mut place = self.leaves + number as usize;
        let mut winner = self.entries[place].wrapping_add_signed(i64::from(step) << 32);
        while std::mem::replace(&mut self.entries[place], winner) != winner && place > 1 {
            (winner, place) = (winner.max(self.entries[place ^ 1]), place / 2);
        }
    }

    #[inline(always)]
    fn replace(&mut self, old: &[u32], new: &[u32]) {
        for (&old, &new) in old.iter().zip(new).filter(|(old, new)| old != new) {
            self.count(old, -1);
            self.count(new, 1);
        }
    }

    #[inline(always)]
    fn pick<S: Simd>(&mut self, _: S, _: Place, _: u32) -> (u32, (u32, f64)) {
        let number = !(self.entries[1] as u32);
        (number, (number, 0.0))
    }
}
