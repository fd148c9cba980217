//! Peaks. Vector code sifts sixteen elements at a time for those that are good enough for their list
//! and beat their nearest neighbours. Only the few that are left have their windows searched.

mod grades;
mod subpixel;

use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use bytemuck::cast_slice_mut;
use fearless_simd::i32x16;
use fearless_simd::prelude::*;

use super::engine::{Buffers, Engine};
use super::threads::Team;
use super::vectors::{Aligned, LANES, vectorized};
use super::weights::Data;
use crate::geometry::{Arrangement, BATCH, CHANNEL, Missing, Ranks, Search};
use crate::peaks::{Best, Candidate};
use crate::{DType, Result};
use grades::{Grades, LOWEST};

/// About the most elements of a line, which is the unit of work.
const LINE: usize = 1024;

pub struct Finder {
    plan: Plan,
    team: Team<Room>,
}

/// For each element of a line, its grade and a bit that says whether it may be a peak.
struct Room {
    grades: Aligned,
    flags: Vec<u16>,
}

struct Plan {
    search: Search,
    input: Arrangement,
    weights: Option<(DType, Arrangement)>,
    missing: Missing,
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
    pub fn new(search: &Search) -> Result<Self> {
        let (dtype, area) = (search.input.dtype(), search.area);
        let input = Arrangement::new(&search.input, search.layout);
        let is_packed = input.strides[CHANNEL] == 1 && input.strides[0] == u64::from(input.sizes[CHANNEL]);
        let channels = if is_packed && !search.per_channel { area.len(CHANNEL).max(1) } else { 1 };
        let pixels = (LINE / channels).max(3);
        let counts = std::array::from_fn(|axis| area.len(axis).div_ceil([pixels, 1, 1, channels, 1][axis]));
        let lists = (0..search.output.shape()[0]).map(|_| Best::new(search).map(Mutex::new));
        let plan = Plan {
            search: search.clone(),
            input,
            weights: search.input.weights().map(|it| (it.dtype(), Arrangement::new(it, search.layout))),
            missing: search.missing(),
            ranks: search.ranks(),
            grades: Grades::new(dtype, search.lowest),
            least: search.least_rank().map(Candidate::below),
            channels,
            pixels,
            counts,
            lists: lists.collect::<Result<_>>()?,
        };
        let groups = (pixels * channels).div_ceil(LANES);
        let lines = || {
            Ok(Room {
                grades: Aligned::new((groups * size_of::<[i32; LANES]>()) as u64)?,
                flags: vec![0; groups],
            })
        };
        Ok(Self { plan, team: Team::new(counts.iter().product(), search.input.element_count(), lines)? })
    }
}

impl Engine for Finder {
    fn name(&self) -> String {
        format!("peaks_{}", self.plan.search.input.dtype())
    }

    fn run(&mut self, buffers: Buffers<'_>) {
        let (plan, data) = (&self.plan, Data { elements: buffers.input, weights: buffers.weights });
        if let Some(least) = plan.least.filter(|_| !plan.search.area.is_empty()) {
            self.team.run((), |(), _| ((), ()), |lines, (), room| plan.search(data, lines, least, room));
        }
        let rows = buffers.output.unwrap_or_default().chunks_exact_mut(4 * plan.search.output.shape()[1]);
        for (list, row) in (0..plan.lists.len()).zip(rows) {
            let (batch, own) = (list / plan.search.lists_in_an_item(), list % plan.search.lists_in_an_item());
            plan.list(list).write(&plan.search, row, &|[x, y, z, channel], ()| {
                let channel = if plan.search.per_channel { own } else { channel };
                if plan.search.subpixel { plan.offset(data, [x, y, z, channel, batch]) } else { [0.0; 3] }
            });
        }
    }
}

impl Plan {
    fn list(&self, number: usize) -> MutexGuard<'_, Best> {
        self.lists[number].lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn address(&self, at: [usize; 5]) -> usize {
        address(&self.input, at)
    }

    /// Whether the element `at`, which has these bits, is neither nodata nor without weight.
    fn counts(&self, data: Data<'_>, at: [usize; 5], bits: u64) -> bool {
        let has_weight =
            |(dtype, weights): &(DType, _)| dtype.is_positive(data.weights, address(weights, at));
        !self.missing.has(bits) && self.weights.as_ref().is_none_or(has_weight)
    }

    fn search(&self, data: Data<'_>, lines: Range<usize>, least: Candidate, room: &mut Room) {
        let input = data.elements;
        let (&Search { area, per_channel, .. }, dtype) = (&self.search, self.search.input.dtype());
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
                for lane in set_bits(flags).map(|lane| LANES * group + lane) {
                    let [x, y, z, channel, batch] = first;
                    let at = [x + lane / self.channels, y, z, channel + lane % self.channels, batch];
                    let bits = dtype.load(input, self.address(at));
                    let rank = self.ranks.of(bits);
                    let candidate = Candidate::new(rank, [at[0], y, z, at[CHANNEL]], &self.search.sizes);
                    if candidate > floor && self.counts(data, at, bits) && self.wins(data, at, rank) {
                        let mut best = self.list(list);
                        best.offer(candidate, ());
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
    fn sift<'a>(&self, input: &[u8], first: [usize; 5], bar: i32, room: &'a mut Room) -> &'a [u16] {
        let (length, address) =
            (self.pixels.min(self.search.area.end[0] - first[0]) * self.channels, self.address(first));
        let (groups, grades) = (length.div_ceil(LANES), self.grades);
        let (flags, own) =
            (&mut room.flags[..groups], &mut cast_slice_mut::<_, [i32; LANES]>(room.grades.get())[..groups]);
        let step = if self.channels > 1 { 1 } else { self.input.strides[0] as usize };
        vectorized!(simd => {
            grades.each(simd, input, [address, step], flags.iter_mut().zip(&mut *own), #[inline(always)] |(flags, own), grades| {
                (*flags, *own) = (grades.simd_ge(bar).to_bitmask() as u16, grades.to_array());
            });
            flags[groups - 1] &= lanes_before(length - (groups - 1) * LANES);

            // A neighbour's grade doesn't tell whether it counts.
            if self.search.skips() {
                return &*flags;
            }

            // The groups from the first that is still flagged to the last.
            let mut left = 0..groups;
            for (along, is_later) in (0..6).map(|side| (side / 2, side % 2 == 0)) {
                let Some(skipped) = flags[left.clone()].iter().position(|&flags| flags != 0) else { return &[][..] };
                left.start += skipped;
                left.end -= flags[left.clone()].iter().rev().take_while(|&&flags| flags == 0).count();
                let lanes = self.lanes_with_a_neighbour(first, along, is_later);
                // A group is passed over if its neighbours would begin before the input does.
                let stride = self.input.strides[along] as isize;
                let neighbours = address as isize + if is_later { stride } else { -stride };
                let mut from = left.start;
                while from < left.end && neighbours + ((from * LANES * step) as isize) < 0 {
                    from += 1;
                }
                if lanes.is_empty() || from == left.end {
                    continue;
                }
                // An earlier neighbour wins a tie, if grades are exact enough to tell one.
                let wins_ties = !is_later && grades.are_exact();
                let rest = (from..).zip(flags[from..left.end].iter_mut().zip(&own[from..]));
                let start = (from * LANES * step).wrapping_add_signed(neighbours);
                grades.each(simd, input, [start, step], rest, #[inline(always)] |(group, (flags, own)), other| {
                    let own = i32x16::load_array_ref(simd, own);
                    let mut losers = if wins_ties { other.simd_ge(own) } else { other.simd_gt(own) }.to_bitmask() as u16;
                    let lane = group * LANES;
                    if lane < lanes.start || lane + LANES > lanes.end {
                        losers &= lanes_before(lanes.end.saturating_sub(lane)) & !lanes_before(lanes.start.saturating_sub(lane));
                    }
                    *flags &= !losers;
                });
            }
            &flags[..left.end]
        })
    }

    /// The elements of the line at `first` whose window has a next one along an axis, or one before. It may reach past the line.
    #[inline(always)]
    fn lanes_with_a_neighbour(&self, first: [usize; 5], along: usize, is_later: bool) -> Range<usize> {
        let (at, after) = (first[along], self.search.sizes[along] - 1 - first[along]);
        match (along, is_later) {
            _ if self.search.radius[along] == 0 => 0..0,
            (0, true) => 0..after * self.channels,
            (0, false) => usize::from(at == 0) * self.channels..usize::MAX,
            _ if (if is_later { after } else { at }) == 0 => 0..0,
            _ => 0..usize::MAX,
        }
    }

    /// Whether the element wins its window. Near taps are tried first, since few elements outlast those.
    fn wins(&self, data: Data<'_>, at: [usize; 5], rank: u64) -> bool {
        let (dtype, radius, own) = (self.search.input.dtype(), self.search.radius, [at[2], at[1], at[0]]);
        let mut reach = 1;
        loop {
            let [xs, ys, zs] = [0, 1, 2].map(|along| {
                let reach = radius[along].min(reach);
                at[along].saturating_sub(reach)..(at[along] + reach + 1).min(self.search.sizes[along])
            });
            for z in zs {
                for y in ys.clone() {
                    let row = self.address([0, y, z, at[CHANNEL], at[BATCH]]);
                    for x in xs.clone() {
                        let bits = dtype.load(data.elements, row + x * self.input.strides[0] as usize);
                        let tap = self.ranks.of(bits);
                        let beats = tap > rank || (tap == rank && [z, y, x] < own);
                        if beats && self.counts(data, [x, y, z, at[CHANNEL], at[BATCH]], bits) {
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

fn address(tensor: &Arrangement, at: [usize; 5]) -> usize {
    (0..5).fold(tensor.offset as usize, |address, axis| address + at[axis] * tensor.strides[axis] as usize)
}

/// A bit for each of the first `count` lanes.
#[inline(always)]
fn lanes_before(count: usize) -> u16 {
    ((1_u32 << count.min(LANES)) - 1) as u16
}

fn set_bits(bits: u16) -> impl Iterator<Item = usize> {
    let rests = std::iter::successors(Some(bits), |rest| Some(rest & rest.wrapping_sub(1)));
    rests.take_while(|&rest| rest != 0).map(|rest| rest.trailing_zeros() as usize)
}
