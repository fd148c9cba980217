//! Peaks. Vector code sifts a line of elements at a time for those that are good enough for their list
//! and beat their nearest neighbours. Only the few that are left have their windows searched.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::engine::{Buffers, Engine};
use super::threads::Team;
use super::vectors::vectorized;
use crate::geometry::{Arrangement, BATCH, CHANNEL, Ranks, Search};
use crate::peaks::{Best, Candidate};
use crate::{DType, Job, Result, Slot};

/// About the most elements of a line. A few lines of grades then stay in the first cache.
const LINE: usize = 1024;
/// What an element's grade becomes once it is known not to be a peak. A real one may be as low.
const LOWEST: i32 = i32::MIN;

pub struct Finder {
    plan: Plan,
    team: Team<Lines>,
}

struct Plan {
    job: Job,
    search: Search,
    input: Arrangement,
    ranks: Ranks,
    grades: Grades,
    /// `None` if no element passes the threshold.
    least: Option<Candidate>,
    /// How many channels of each pixel are in a line, and the most pixels that it has.
    channels: usize,
    pixels: usize,
    /// How many lines there are along x, y, z, the channels and the batch.
    counts: [usize; 5],
    lists: Vec<Mutex<Best>>,
}

/// The grades of a line and of one beside it, and which of the first may be peaks.
struct Lines {
    own: Vec<i32>,
    other: Vec<i32>,
    alive: Vec<u8>,
}

impl Finder {
    pub fn new(job: &Job, search: Search) -> Result<Self> {
        let (dtype, area) = (job.unpooled.dtype(), search.area);
        let input = Arrangement::of(job, Slot::Input).expect("a search has an input");
        let is_packed = input.strides[CHANNEL] == 1 && input.strides[0] == u64::from(input.sizes[CHANNEL]);
        let channels = if is_packed && !search.per_channel { area.len(CHANNEL).max(1) } else { 1 };
        let pixels = (LINE / channels).max(3);
        let counts = std::array::from_fn(|axis| area.len(axis).div_ceil([pixels, 1, 1, channels, 1][axis]));
        let lists = (0..job.output().shape()[0]).map(|_| Best::new(search).map(Mutex::new));
        let plan = Plan {
            job: job.clone(),
            search,
            input,
            ranks: search.ranks(dtype),
            grades: Grades::new(dtype, search.lowest),
            least: search.least_rank(&job.unpooled).map(Candidate::below),
            channels,
            pixels,
            counts,
            lists: lists.collect::<Result<_>>()?,
        };
        let length = pixels.min(area.len(0)) * channels;
        let lines = || Ok(Lines { own: vec![0; length], other: vec![0; length], alive: vec![0; length] });
        Ok(Self { plan, team: Team::new(counts.iter().product(), job.unpooled.element_count(), lines)? })
    }
}

impl Engine for Finder {
    fn name(&self) -> String {
        format!("peaks_{}", self.plan.job.unpooled.dtype())
    }

    fn run(&mut self, buffers: Buffers<'_>) {
        let plan = &self.plan;
        if let Some(least) = plan.least.filter(|_| !plan.search.area.is_empty()) {
            self.team.run((), |(), _| ((), ()), |lines, (), room| plan.search(buffers.input, lines, least, room));
        }
        let rows = buffers.output.unwrap_or_default().chunks_exact_mut(4 * plan.job.output().shape()[1]);
        for (list, row) in (0..plan.lists.len()).zip(rows) {
            plan.list(list).write(&plan.job, plan.search, row);
        }
    }
}

impl Plan {
    fn list(&self, number: usize) -> MutexGuard<'_, Best> {
        self.lists[number].lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn address(&self, at: [usize; 5]) -> usize {
        (0..5).fold(self.input.offset as usize, |address, axis| address + at[axis] * self.input.strides[axis] as usize)
    }

    fn search(&self, input: &[u8], lines: std::ops::Range<usize>, least: Candidate, room: &mut Lines) {
        let (Search { area, per_channel, .. }, dtype) = (self.search, self.job.unpooled.dtype());
        let (mut rest, steps) = (lines.start, [self.pixels, 1, 1, self.channels, 1]);
        let mut first: [usize; 5] = std::array::from_fn(|axis| {
            let line = rest % self.counts[axis];
            rest /= self.counts[axis];
            area.start[axis] + line * steps[axis]
        });
        // Other threads raise a list's floor too. An earlier one only lets more elements through.
        let (mut known_list, mut floor, mut bar) = (usize::MAX, least, LOWEST);
        for _ in lines {
            let list = first[BATCH] * self.search.lists_in_an_item() + if per_channel { first[CHANNEL] } else { 0 };
            if known_list != list {
                (known_list, floor) = (list, self.list(list).floor().unwrap_or(least));
                bar = self.grades.of(self.ranks.bits(floor.rank));
            }
            let alive = self.sift(input, first, bar, room);
            for (group, flags) in alive.chunks(8).enumerate().filter(|(_, flags)| *flags != [0; 8]) {
                for lane in (0..flags.len()).filter(|&lane| flags[lane] != 0).map(|lane| 8 * group + lane) {
                    let [x, y, z, channel, batch] = first;
                    let at = [x + lane / self.channels, y, z, channel + lane % self.channels, batch];
                    let rank = self.ranks.of(dtype.load(input, self.address(at)));
                    let candidate = Candidate::new(rank, [at[0], y, z, at[CHANNEL]], &self.job.whole);
                    if candidate > floor && self.wins(input, at, rank) {
                        let mut best = self.list(list);
                        best.offer(candidate);
                        floor = best.floor().unwrap_or(least);
                        bar = self.grades.of(self.ranks.bits(floor.rank));
                    }
                }
            }
            for axis in 0..5 {
                first[axis] += steps[axis];
                if first[axis] < area.end[axis] {
                    break;
                }
                first[axis] = area.start[axis];
            }
        }
    }

    /// Flags the elements of the line at `first` that may be peaks with a grade of at least `bar`.
    fn sift<'a>(&self, input: &[u8], first: [usize; 5], bar: i32, room: &'a mut Lines) -> &'a [u8] {
        let (length, address) =
            (self.pixels.min(self.search.area.end[0] - first[0]) * self.channels, self.address(first));
        let (own, other, alive) = (&mut room.own[..length], &mut room.other[..length], &mut room.alive[..length]);
        let step = if self.channels > 1 { 1 } else { self.input.strides[0] as usize };
        if self.grades.read(input, address, step, own) < bar {
            return &[];
        }
        // An earlier neighbour wins a tie, if grades are exact enough to tell one.
        let (radius, ties_lose) = (self.search.radius, self.grades.size < 8);
        vectorized!(_ => alive.iter_mut().zip(&*own).for_each(|(alive, &own)| *alive = u8::from(own >= bar)));
        if radius[0] > 0 {
            let others = length - self.channels;
            compare(&mut alive[self.channels..], &own[self.channels..], &own[..others], ties_lose);
            compare(&mut alive[..others], &own[..others], &own[self.channels..], false);
        }
        for along in (1..3).filter(|&along| radius[along] > 0) {
            let stride = self.input.strides[along] as usize;
            let before = (first[along] > 0).then(|| (address - stride, ties_lose));
            let after = (first[along] + 1 < self.job.whole[along]).then_some((address + stride, false));
            for (address, ties_lose) in before.into_iter().chain(after) {
                self.grades.read(input, address, step, other);
                compare(alive, own, other, ties_lose);
            }
        }
        alive
    }

    /// Whether the element wins its window. Near taps are tried first, since few elements outlast those.
    fn wins(&self, input: &[u8], at: [usize; 5], rank: u64) -> bool {
        let (dtype, radius, own) = (self.job.unpooled.dtype(), self.search.radius, [at[2], at[1], at[0]]);
        let mut reach = 1;
        loop {
            let [xs, ys, zs] = [0, 1, 2].map(|along| {
                let reach = radius[along].min(reach);
                at[along].saturating_sub(reach)..(at[along] + reach + 1).min(self.job.whole[along])
            });
            for z in zs {
                for y in ys.clone() {
                    let row = self.address([0, y, z, at[CHANNEL], at[BATCH]]);
                    for x in xs.clone() {
                        let tap = self.ranks.of(dtype.load(input, row + x * self.input.strides[0] as usize));
                        if tap > rank || (tap == rank && [z, y, x] < own) {
                            return false;
                        }
                    }
                }
            }
            if radius.iter().all(|&radius| radius <= reach) {
                return true;
            }
            reach *= 2;
        }
    }
}

/// Clears the flags of the elements that lose to their neighbours.
#[inline(never)]
fn compare(alive: &mut [u8], own: &[i32], neighbours: &[i32], ties_lose: bool) {
    vectorized!(_ => for ((alive, &own), &other) in alive.iter_mut().zip(own).zip(neighbours) {
        *alive &= u8::from((own > other) | ((own == other) & !ties_lose));
    });
}

/// Turns elements of any type into `i32`s in the order of their ranks. Those of 64 bits may tie where their ranks don't.
#[derive(Clone, Copy)]
struct Grades {
    size: usize,
    /// A float's magnitude and its infinity, with the element in the high bits. An integer has 0 for both.
    magnitude: i32,
    infinity: i32,
    flip: i32,
}

impl Grades {
    fn new(dtype: DType, lowest: bool) -> Self {
        let (keys, size) = (dtype.keys(), dtype.size());
        Self {
            size,
            magnitude: if dtype.is_float() { i32::MAX } else { 0 },
            infinity: high_bits(keys.infinity, size),
            flip: (if keys.sign == 0 { i32::MIN } else { 0 }) ^ -i32::from(lowest),
        }
    }

    fn of(self, bits: u64) -> i32 {
        self.of_high_bits(high_bits(bits, self.size))
    }

    #[inline(always)]
    fn of_high_bits(self, bits: i32) -> i32 {
        let negative = (bits >> 31) & self.magnitude;
        let signed = (bits ^ negative).wrapping_add(negative & 1);
        if bits & self.magnitude > self.infinity { LOWEST } else { signed ^ self.flip }
    }

    /// Grades the elements that are `step` apart from `address`, and gives the highest grade.
    #[inline(never)]
    fn read(self, input: &[u8], address: usize, step: usize, into: &mut [i32]) -> i32 {
        let input = &input[address * self.size..];
        match (step, self.size) {
            (1, 1) => self.read_neighbours::<1>(input, into),
            (1, 2) => self.read_neighbours::<2>(input, into),
            (1, 4) => self.read_neighbours::<4>(input, into),
            _ => into.iter_mut().enumerate().fold(LOWEST, |highest, (lane, grade)| {
                let element = &input[lane * step * self.size..][..self.size];
                *grade = self.of(element.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)));
                highest.max(*grade)
            }),
        }
    }

    #[inline(always)]
    fn read_neighbours<const SIZE: usize>(self, input: &[u8], into: &mut [i32]) -> i32 {
        vectorized!(_ => {
            let mut highest = LOWEST;
            for (grade, element) in into.iter_mut().zip(input.as_chunks::<SIZE>().0) {
                let mut word = [0; 4];
                word[..SIZE].copy_from_slice(element);
                *grade = self.of_high_bits(i32::from_le_bytes(word) << (32 - 8 * SIZE));
                highest = highest.max(*grade);
            }
            highest
        })
    }
}

/// An element's highest 32 bits. The lowest of them is set if any bit below it is, which keeps a NaN one.
fn high_bits(bits: u64, size: usize) -> i32 {
    let high = bits << (64 - 8 * size);
    (high >> 32) as i32 | i32::from(high as u32 != 0)
}
