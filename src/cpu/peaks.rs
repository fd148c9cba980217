//! Peaks. Vector code sifts sixteen elements at a time for those that are good enough for their list
//! and beat their nearest neighbours. Only the few that are left have their windows searched.

use std::sync::{Mutex, MutexGuard, PoisonError};

use fearless_simd::i32x16;
use fearless_simd::prelude::*;

use super::engine::{Buffers, Engine};
use super::threads::Team;
use super::vectors::{LANES, vectorized};
use crate::geometry::{Arrangement, BATCH, CHANNEL, Ranks, Search};
use crate::peaks::{Best, Candidate};
use crate::{DType, Job, Result, Slot};

/// About the most elements of a line, which is the unit of work.
const LINE: usize = 1024;
/// The grade of a NaN, and of the lowest integer.
const LOWEST: i32 = i32::MIN;

pub struct Finder {
    plan: Plan,
    /// A workspace has a bit for each element of a line that may be a peak.
    team: Team<Vec<u16>>,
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
        let lines = || Ok(vec![0; (pixels * channels).div_ceil(LANES)]);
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
            self.team.run(
                (),
                |(), _| ((), ()),
                |lines, (), room| plan.search(buffers.input, lines, least, room),
            );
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
        (0..5).fold(self.input.offset as usize, |address, axis| {
            address + at[axis] * self.input.strides[axis] as usize
        })
    }

    fn search(&self, input: &[u8], lines: std::ops::Range<usize>, least: Candidate, room: &mut [u16]) {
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
            let list =
                first[BATCH] * self.search.lists_in_an_item() + if per_channel { first[CHANNEL] } else { 0 };
            if known_list != list {
                (known_list, floor) = (list, self.list(list).floor().unwrap_or(least));
                bar = self.grades.of(self.ranks.bits(floor.rank));
            }
            for (group, &flags) in
                self.sift(input, first, bar, room).iter().enumerate().filter(|(_, flags)| **flags != 0)
            {
                for lane in (0..LANES).filter(|lane| flags >> lane & 1 != 0).map(|lane| LANES * group + lane)
                {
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
    fn sift<'a>(&self, input: &[u8], first: [usize; 5], bar: i32, flags: &'a mut [u16]) -> &'a [u16] {
        let (length, address) =
            (self.pixels.min(self.search.area.end[0] - first[0]) * self.channels, self.address(first));
        let (flags, grades) = (&mut flags[..length.div_ceil(LANES)], self.grades);
        let step = if self.channels > 1 { 1 } else { self.input.strides[0] as usize };
        let mut any = 0;
        vectorized!(simd => for (group, flags) in flags.iter_mut().enumerate() {
            let (lane, start) = (group * LANES, address + group * LANES * step);
            let own = grades.load(simd, input, start, step);
            *flags = own.simd_ge(bar).to_bitmask() as u16 & lanes_before(length - lane);
            for (along, &at) in first[..3].iter().enumerate() {
                if *flags == 0 {
                    break;
                }
                if self.search.radius[along] == 0 {
                    continue;
                }
                let (stride, size) = (self.input.strides[along] as usize, self.job.whole[along]);
                let (has_earlier, has_later) = match along {
                    0 => (
                        !lanes_before(if at == 0 { self.channels.saturating_sub(lane) } else { 0 }),
                        lanes_before(((size - 1 - at) * self.channels).saturating_sub(lane)),
                    ),
                    _ => (u16::MAX * u16::from(at > 0), u16::MAX * u16::from(at + 1 < size)),
                };
                // An earlier neighbour wins a tie, if grades are exact enough to tell one.
                if let Some(earlier) = start.checked_sub(stride).map(#[inline(always)] |at| grades.load(simd, input, at, step)) {
                    let wins = if grades.size < 8 { earlier.simd_ge(own) } else { earlier.simd_gt(own) };
                    *flags &= !(wins.to_bitmask() as u16 & has_earlier);
                }
                if *flags != 0 {
                    let later = grades.load(simd, input, start + stride, step);
                    *flags &= !(later.simd_gt(own).to_bitmask() as u16 & has_later);
                }
            }
            any |= *flags;
        });
        if any == 0 { &[] } else { flags }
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

/// A bit for each of the first `count` lanes.
#[inline(always)]
fn lanes_before(count: usize) -> u16 {
    ((1_u32 << count.min(LANES)) - 1) as u16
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

    /// The grade of one number.
    fn of(self, bits: u64) -> i32 {
        let bits = high_bits(bits, self.size);
        let negative = (bits >> 31) & self.magnitude;
        let signed = (bits ^ negative).wrapping_add(negative & 1);
        signed ^ self.flip
    }

    /// The grades of the elements that are `step` apart from `address`. Those past the end of `input` are any.
    #[inline(always)]
    fn load<S: Simd>(self, simd: S, input: &[u8], address: usize, step: usize) -> i32x16<S> {
        let rest = input.get(address * self.size..).unwrap_or_default();
        let bits: [i32; LANES] = match (step, self.size, rest.first_chunk::<{ 4 * LANES }>()) {
            (1, 4, Some(bytes)) => bytemuck::cast(*bytes),
            (1, 2, Some(bytes)) => bytemuck::pod_read_unaligned::<[u16; LANES]>(&bytes[..2 * LANES])
                .map(|half| i32::from(half) << 16),
            (1, 1, Some(bytes)) => std::array::from_fn(|lane| i32::from(bytes[lane]) << 24),
            _ => self.gather(rest, step),
        };
        let bits = i32x16::load_array_ref(simd, &bits);
        let negative = (bits >> 31) & self.magnitude;
        let signed = (bits ^ negative) + (negative & 1);
        (bits & self.magnitude).simd_gt(self.infinity).select(i32x16::splat(simd, LOWEST), signed ^ self.flip)
    }

    #[inline(never)]
    fn gather(self, input: &[u8], step: usize) -> [i32; LANES] {
        let element = |at: usize| match self.size {
            1 => input.get(at).map(|&byte| byte.into()),
            2 => input.as_chunks().0.get(at).map(|&bytes| u16::from_le_bytes(bytes).into()),
            4 => input.as_chunks().0.get(at).map(|&bytes| u32::from_le_bytes(bytes).into()),
            _ => input.as_chunks().0.get(at).map(|&bytes| u64::from_le_bytes(bytes)),
        };
        std::array::from_fn(|lane| high_bits(element(lane * step).unwrap_or(0), self.size))
    }
}

/// An element's highest 32 bits. The lowest of them is set if any bit below it is, which keeps a NaN one.
fn high_bits(bits: u64, size: usize) -> i32 {
    let high = bits << (64 - 8 * size);
    (high >> 32) as i32 | i32::from(high as u32 != 0)
}
