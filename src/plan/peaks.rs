//! The passes of a search for peaks.
//!
//! A *cell* is a column of blocks. The best peaks of a list all lie in the cells whose own best peaks are
//! the best. So the first pass leaves one key for each cell, and only the cells that are then selected are
//! searched again for all of their peaks. No pass's work depends on how many peaks there are.

use std::ops::RangeInclusive;

use super::kernel::{Family, Finding, Port, Recipe, ThreadShape, Traversal, Weighing, Weights};
use super::operand::{Operand, Scratch};
use super::params::{self, Divider, Params, with_channel};
use super::pass::{Lattice, Pass, Passes};
use super::reduction::{Reduction, Skips};
use super::{MAX_COUNT, Target};
use crate::geometry::{BATCH, Block, CHANNEL, Search, has_channels_last};
use crate::{Error, Result, Slot};

/// The most taps of a window. A thread's loops then stay inside Mesa 22's silent limit of 65,535 turns.
const MOST_TAPS: u64 = 1 << 15;
/// The longest list. Each of its peaks is compared with every other.
const MOST_KEPT: u64 = 1 << 14;
/// A window of up to this many taps is straight-line code.
const MOST_UNROLLED: u64 = 27;
/// How many keys a workgroup selects from, if there are that many. Shorter stretches are done sooner, and leave more.
const STRETCH: RangeInclusive<u32> = 2048..=8192;
/// In a small job, each of the device's threads may compare this many pairs of keys to save a pass that selects.
const SPARE_COMPARISONS: u64 = 128;
/// The threads that find the place of one key, if there are few keys.
const LIST_TEAM: u32 = 32;
/// How many neighbouring threads take neighbouring blocks, where cells run along x.
const INTERLEAVED_CELLS: usize = 32;

/// The two words of some keys, with a row for each list.
type Keys = [Operand; 2];
type Operands = [Option<Operand>; Port::ALL.len()];

fn taps(search: &Search) -> u64 {
    search.radius.iter().fold(1, |taps, &radius| taps.saturating_mul(2 * radius as u64 + 1))
}

/// How many threads a small search is spread over. Each leaves a key, and those must fit in a binding.
fn width(target: &Target) -> u64 {
    u64::from(target.width).min(target.max_binding_size / 16)
}

fn lists(search: &Search) -> u64 {
    search.lists_in_an_item() as u64 * search.area.len(BATCH) as u64
}

pub fn check_supported(search: &Search) -> Result<()> {
    Error::check_limit("on a GPU, the number of taps in the window of a peak", taps(search), MOST_TAPS)?;
    Error::check_limit("on a GPU, the limit of a list of peaks", search.most_kept().into(), MOST_KEPT)
}

/// Unless it must be `whole`, the input is searched in as many pieces as it takes to bind it.
pub fn passes(search: &Search, target: &Target, whole: bool) -> Result<Passes> {
    if search.output.element_count() == 0 {
        return Ok(Passes::default());
    }
    let listed = search.sizes[..if search.per_channel { CHANNEL } else { BATCH }].iter();
    let elements = listed.fold(1, |count: u64, &size| count.saturating_mul(size as u64));
    Error::check_limit("the number of elements that one list of peaks is from", elements, MAX_COUNT)?;
    let [lists, batch] = [search.lists_in_an_item(), search.area.len(BATCH)].map(|count| count as u32);
    let words = search.output.shape()[1] as u64;
    let output = Operand::in_rows(Slot::Output, words, lists, batch);
    output.check_binding(target)?;

    let least = search.least_rank().filter(|_| !search.area.is_empty());
    let mut builder = Builder::new(search, target, elements as u32, least.unwrap_or(0) as u32);
    let (mut keys, mut pieces) = (None, Vec::new());
    if least.is_some() {
        let fits = |piece: Search| {
            weights_of(&piece)
                .into_iter()
                .chain([input_of(&piece)])
                .try_for_each(|it| it.check_binding(target))?;
            Ok(piece)
        };
        let unit = builder.unit();
        pieces = search.cut(if whole { [usize::MAX; 5] } else { unit }, &fits)?;
        let cells = builder.find(&pieces)?;
        let mut best = builder.select(cells)?;
        if builder.blocks > 1 {
            let peaks = builder.rescan(&pieces, best)?;
            best = builder.select(peaks)?;
        }
        keys = Some(best);
    }
    builder.list(&pieces, keys, output)?;
    Ok((builder.passes, builder.scratch.size()))
}

struct Builder<'a> {
    search: &'a Search,
    target: &'a Target,
    /// A cell has this many `blocks`, which are `pitch` apart `along` an axis. Both are powers of two.
    blocks: usize,
    pitch: usize,
    along: usize,
    params: Params,
    scratch: Scratch,
    passes: Vec<Pass>,
}

impl<'a> Builder<'a> {
    fn new(search: &'a Search, target: &'a Target, elements: u32, least: u32) -> Self {
        // Longer cells leave fewer keys to select from the first time, and more the second.
        let balanced = (search.blocks_in_a_list() / u64::from(search.most_kept())).isqrt();
        let busy = (search.blocks_in_a_list() * lists(search)).checked_div(width(target));
        let most = [balanced, busy.unwrap_or(u64::MAX), MOST_TAPS / taps(search)];
        let most = most.into_iter().fold(target.class.tuning().cell_blocks, u64::min) as usize;
        let counts = search.blocks();
        let along =
            [0, 2, 1].into_iter().max_by_key(|&along| counts[along].min(most)).expect("there are three");
        let blocks = 1 << counts[along].min(most).max(1).ilog2();
        let interleaves = along == 0
            && !has_channels_last(&search.input, search.layout)
            && counts[0] >= INTERLEAVED_CELLS * blocks;
        let pitch = if interleaves { INTERLEAVED_CELLS } else { 1 };

        let on_axis = |value: usize| std::array::from_fn(|axis| if axis == along { value as u32 } else { 1 });
        let [width, height, depth, ..] = search.sizes.map(|size| size as u32);
        let plane = if search.per_channel { 0 } else { width.wrapping_mul(height).wrapping_mul(depth) };
        let params = Params {
            position_stride: [1, width, width * height, plane],
            plane: Divider::new([width, height, depth, 1]),
            team: 1,
            nodata: search.missing().nodata.unwrap_or(0) as u32,
            nodata_compared: search.missing().compared as u32,
            search: params::Search {
                side: Divider::new(with_channel(search.radius.map(|radius| radius as u32 + 1), 1)),
                blocks: on_axis(blocks),
                pitch: on_axis(pitch),
                least,
                kept: search.most_kept(),
                limit: search.limit,
                peak_words: search.peak_words() as u32,
                position_digits: elements.next_power_of_two().ilog2().div_ceil(4),
                ..Default::default()
            },
            ..Default::default()
        };
        let (scratch, passes) = (Scratch::new(&search.input, search.layout, target), Vec::new());
        Self { search, target, blocks, pitch, along, params, scratch, passes }
    }

    /// The elements along each axis of the cells that take turns with each other's blocks.
    fn unit(&self) -> [usize; 5] {
        let mut unit =
            [0, 1, 2, 3, 4].map(|axis| self.search.radius.get(axis).map_or(1, |radius| radius + 1));
        unit[self.along] *= self.blocks * self.pitch;
        unit
    }

    /// The cells that cover `area`, which is part of the whole search's.
    fn cells(&self, area: Block) -> Block {
        let (area, unit) = (area.within(self.search.area), self.unit());
        let [start, end] = [area.start, area.end].map(|at| {
            std::array::from_fn(|axis| {
                at[axis].div_ceil(unit[axis]) * if axis == self.along { self.pitch } else { 1 }
            })
        });
        Block { start, end }
    }

    fn take(&mut self, sizes: [u64; 3]) -> Result<Keys> {
        Ok([self.scratch.take(sizes)?, self.scratch.take(sizes)?])
    }

    /// Leaves the best peak of each cell.
    fn find(&mut self, pieces: &[Search]) -> Result<Keys> {
        let [x, y, z, ..] = self.cells(self.search.area).end.map(|count| count as u64);
        let keys = self.take([x, y, z])?;
        for piece in pieces {
            let own = keys.map(|keys| keys.crop(self.cells(area_of(piece))));
            self.scan(piece, Finding::Cells, None, own)?;
        }
        // The order of a list's keys doesn't matter, so each list is taken as one row.
        let channels = self.search.lists_in_an_item() as u32;
        self.scratch.set_channels(channels);
        Ok(keys.map(|mut keys| {
            let count = (x * y * z) as u32 * (keys.sizes[CHANNEL] / channels);
            keys.sizes = [count, 1, 1, channels, keys.sizes[BATCH]];
            keys.strides[0] = if self.search.per_channel { keys.strides[0] } else { 1 };
            keys
        }))
    }

    /// Leaves the peak of each block of the best of the `chosen` cells.
    fn rescan(&mut self, pieces: &[Search], chosen: Keys) -> Result<Keys> {
        let cells = chosen[0].sizes[0].min(self.search.most_kept());
        let keys = self.take([u64::from(cells) * self.blocks as u64, 1, 1])?;
        for piece in pieces {
            let chosen = self.beside_the_input(piece, chosen);
            self.scan(piece, Finding::Blocks, Some(chosen), keys.map(|keys| self.lists_of(piece, keys)))?;
        }
        Ok(keys)
    }

    /// Of a row for each list, those that a piece has peaks for.
    fn lists_of(&self, piece: &Search, rows: Operand) -> Operand {
        let area = area_of(piece);
        let channels = if self.search.per_channel { area.range(CHANNEL) } else { 0..1 };
        let row = Block { start: [0; 5], end: [rows.sizes[0] as usize, 1, 1, 0, 0] };
        rows.crop(row.with(CHANNEL, channels).with(BATCH, area.range(BATCH)))
    }

    /// A piece's keys as one operand, for a pass that has the input in its other ports.
    fn beside_the_input(&self, piece: &Search, keys: Keys) -> Operand {
        let mut both = self.lists_of(piece, keys[0]);
        (both.sizes[1], both.strides[1]) = (2, keys[1].offset - keys[0].offset);
        both
    }

    /// The uniform and the operands of a pass that reads a piece of the input.
    fn reading(
        &self,
        piece: &Search,
        keys: Option<Operand>,
        output: [Option<Operand>; 2],
    ) -> (Params, Operands) {
        let four = |values: [usize; 5]| std::array::from_fn(|axis| values[axis] as u32);
        let mut origin: [u32; 4] = four(piece.origin);
        origin[CHANNEL] *= u32::from(!self.search.per_channel);
        let mut params = self.params;
        (params.search.first, params.search.end) = (four(piece.area.start), four(piece.area.end));
        (params.search.size, params.search.origin) = (four(piece.sizes), origin);
        params.search.first_list = piece.origin[CHANNEL] as u32 - origin[CHANNEL];
        (params, [Some(input_of(piece)), None, keys, output[0], output[1], weights_of(piece)])
    }

    /// A pass that reads a piece of the input, with a thread for each of `keys`, or a team for each of the `chosen`.
    fn scan(&mut self, piece: &Search, finding: Finding, chosen: Option<Operand>, keys: Keys) -> Result<()> {
        let (taps, (mut params, operands)) = (taps(self.search), self.reading(piece, chosen, keys.map(Some)));
        let window = (taps <= MOST_UNROLLED).then(|| self.search.radius.map(|radius| 2 * radius as u32 + 1));
        let (mut grid, mut loads) = (keys[0].sizes, 2 * taps * self.blocks as u64);
        if let Some(Operand { sizes: [count, ..], .. }) = chosen {
            (grid[0], params.search.keys, params.team) = (count, count, self.blocks as u32);
            loads =
                2 * taps + if count > self.search.most_kept() { u64::from(count / params.team) } else { 0 };
        }
        self.push(Traversal::Peaks { finding, window }, operands, params, grid, loads)
    }

    /// Leaves the best of `keys` among so few that each can be compared with all the others.
    fn select(&mut self, mut keys: Keys) -> Result<Keys> {
        let kept = self.search.most_kept();
        let spare = (width(self.target) * SPARE_COMPARISONS / lists(self.search)).isqrt();
        let most = kept.max(spare.min(MOST_KEPT) as u32);
        while keys[0].sizes[0] > most {
            let [count, _, _, channels, batch] = keys[0].sizes;
            let stretch = count.div_ceil(most / kept).clamp(*STRETCH.start(), *STRETCH.end()).max(4 * kept);
            let teams = count.div_ceil(stretch);
            let (best, mut params) = (self.take([(teams * kept).into(), 1, 1])?, self.params);
            (params.search.keys, params.search.stretch) = (count, count.div_ceil(teams));
            params.team = self.target.class.tuning().group_size;
            let operands = [Some(keys[0]), Some(keys[1]), None, Some(best[0]), Some(best[1]), None];
            let traversal = Traversal::Peaks { finding: Finding::Select, window: None };
            self.push(traversal, operands, params, [teams, 1, 1, channels, batch], (stretch / 4).into())?;
            keys = best;
        }
        Ok(keys)
    }

    /// Writes `keys` to the caller's lists, in order. For offsets it reads the input too, and so has a pass for each piece.
    fn list(&mut self, pieces: &[Search], keys: Option<Keys>, output: Operand) -> Result<()> {
        let count = keys.map_or(0, |keys| keys[0].sizes[0]);
        let passes = match keys.filter(|_| self.search.subpixel) {
            Some(keys) => {
                let written = |piece| [Some(self.lists_of(piece, output)), None];
                pieces
                    .iter()
                    .map(|piece| {
                        self.reading(piece, Some(self.beside_the_input(piece, keys)), written(piece))
                    })
                    .collect()
            }
            None => vec![(
                self.params,
                [keys.map(|keys| keys[0]), keys.map(|keys| keys[1]), None, Some(output), None, None],
            )],
        };
        let teams = self.search.limit.max(count);
        let is_small = u64::from(teams) * lists(self.search) * u64::from(LIST_TEAM) <= 2 * width(self.target);
        for (mut params, operands) in passes {
            (params.search.keys, params.team) = (count, if is_small { LIST_TEAM } else { 1 });
            let [.., channels, batch] = operands[Port::Output as usize].expect("it writes the lists").sizes;
            let around = if self.search.subpixel { taps(self.search) } else { 0 };
            let loads = (u64::from(count) + around) / u64::from(params.team) + 1;
            let traversal = Traversal::Peaks { finding: Finding::List, window: None };
            self.push(traversal, operands, params, [teams, 1, 1, channels, batch], loads)?;
        }
        Ok(())
    }

    fn push(
        &mut self,
        traversal: Traversal,
        operands: Operands,
        params: Params,
        [x, y, z, channels, batch]: [u32; 5],
        loads: u64,
    ) -> Result<()> {
        let tuning = self.target.class.tuning();
        let is = |wanted| matches!(traversal, Traversal::Peaks { finding, .. } if finding == wanted);
        let (rank, finds) = (self.search.input.shape().len() - 2, is(Finding::Cells));
        let lowest = self.search.lowest && !is(Finding::Select);
        let from_scratch = operands[Port::Input as usize].is_none_or(|input| input.slot == Slot::Scratch);
        let weights = operands[Port::Weights as usize].map(|_| Weights::Tensor);
        let skips = Skips { nan: false, nodata: self.search.nodata.is_some(), weightless: weights.is_some() };
        let reduction = match skips.any() && !from_scratch {
            true => Reduction::Extreme { lowest, positions: false, skips },
            false => Reduction::Key { lowest },
        };
        let shape = ThreadShape::strip(1, 1);
        let recipe = Recipe {
            turn: tuning.turn(shape) * if is(Finding::Select) { 2 } else { 1 },
            channels_last: finds && has_channels_last(&self.search.input, self.search.layout),
            grid_axes: [true, finds && rank > 1, finds && rank > 2, true],
            from_scratch,
            weighing: Weighing { weights, shares: false },
            ..Recipe::plain(traversal, reduction, shape, self.search.input.dtype(), tuning.group_size)
        };
        let family = if is(Finding::Select) { Family::Reduce } else { Family::General };
        let (loads_at, stores_at) = (Lattice::new(1, 1), Lattice::new(1, 1));
        let mut pass = Pass {
            family,
            recipe,
            operands,
            loads_at,
            stores_at,
            params,
            threads: 0,
            loads,
            by_words: None,
            table: Vec::new(),
        };
        pass.set_grid([x, y, z, channels], batch);
        pass.threads *= u64::from(params.team);
        Error::check_limit("the number of threads in a pass", pass.threads, MAX_COUNT)?;
        self.passes.push(pass);
        Ok(())
    }
}

fn input_of(search: &Search) -> Operand {
    Operand::new(Slot::Input, &search.input, search.layout)
}

fn weights_of(search: &Search) -> Option<Operand> {
    Some(Operand { lies_apart: true, ..Operand::new(Slot::Weights, search.input.weights()?, search.layout) })
}

/// The area of a piece, in the whole input.
fn area_of(piece: &Search) -> Block {
    let area = piece.area;
    let [start, end] =
        [area.start, area.end].map(|at| std::array::from_fn(|axis| at[axis] + piece.origin[axis]));
    Block { start, end }
}
