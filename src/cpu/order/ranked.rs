//! Large sliding windows of any type. The elements under a tile are sorted once, and each is replaced by its number in
//! that order. A window then slides over those, and only the taps at its two edges change its [`Tally`]. So a line
//! costs the logarithm of its window for each output, and a picture costs its side.

use std::marker::PhantomData;
use std::ops::Range;

use fearless_simd::Simd;

use super::padded::Padded;
use super::tallies::Tally;
use super::{Method, Tile, Void, Writer};
use crate::cpu::tensors::Planes;
use crate::cpu::vectors::vectorized;
use crate::cpu::weights::Data;
use crate::geometry::{Axis, Missing, Place, Pooling};
use crate::tensor::zeroed;
use crate::{Result, progress};

/// The numbers of the elements that aren't sorted, which are above all others.
const NAN: u32 = u32::MAX - 2;
const MISSING: u32 = u32::MAX - 1;
const ABSENT: u32 = u32::MAX;

/// A tile has outputs for this many windows side by side, or for just one if a window has more than so many taps.
const WINDOWS_PER_TILE: u32 = 3;
const LARGE_WINDOW: u64 = 1 << 16;
/// It also has at least this many along a line, or along each side of a picture.
const LEAST_OUTPUTS: [u32; 2] = [512, 16];

/// The shape of the work. The elements under a tile lie so that those at a window's edge are neighbours.
pub struct Slide {
    axes: [Axis; 3],
    /// Whether the windows slide along x or along y.
    along: usize,
    tile: [usize; 2],
    /// The steps along x, y and z among the elements under a tile, and how many those are.
    strides: [usize; 3],
    elements: usize,
    bars: Vec<Bar>,
}

/// A box of a window's taps: where it begins, its taps along the way that it slides, and its taps across that.
struct Bar {
    first: usize,
    length: usize,
    width: usize,
}

impl Slide {
    pub fn new(job: &Pooling) -> Option<Self> {
        let axes @ [x, y, z] = job.axes;
        let suits = |axis: &Axis| {
            !axis.adaptive
                && (axis.dilation == 1 || axis.taps == 1)
                && axis.taps / 4 <= axis.size.saturating_add(16)
        };
        let overlap = |axis: Axis| (axis.taps / axis.stride.max(1)).min(axis.outputs);
        let along = usize::from(job.stencil.is_none() && overlap(y) > overlap(x));
        if !axes.iter().all(suits) || overlap(axes[along]) < 2 {
            return None;
        }
        let windows = if job.most_taps() > LARGE_WINDOW { 1 } else { WINDOWS_PER_TILE };
        let is_line = along == 0 && y.taps <= y.stride;
        let outputs = |axis: Axis| {
            let least = LEAST_OUTPUTS[usize::from(!is_line)];
            let most = (axis.taps.saturating_mul(windows).max(least) / axis.stride).max(1);
            axis.outputs.div_ceil(axis.outputs.div_ceil(most)) as usize
        };
        let tile = [outputs(x), if is_line { 1 } else { outputs(y) }];
        let sizes =
            [0, 1].map(|side| (tile[side] - 1) * axes[side].stride as usize + axes[side].taps as usize);
        let elements =
            sizes[0].checked_mul(sizes[1])?.checked_mul(z.taps as usize).filter(|&all| all < 1 << 30)?;
        let mut strides = [1, 1, sizes[1 - along]];
        strides[along] = sizes[1 - along] * z.taps as usize;
        let bar = |at: [u32; 3], length: u32, width: u32| {
            let first = at.iter().zip(strides).map(|(&at, stride)| at as usize * stride).sum();
            Bar { first, length: length as usize, width: width as usize }
        };
        let bars = match &job.stencil {
            Some(stencil) => stencil.chords.iter().map(|chord| bar(chord.at, chord.length, 1)).collect(),
            None => (0..z.taps).map(|z| bar([0, 0, z], axes[along].taps, axes[1 - along].taps)).collect(),
        };
        Some(Self { axes, along, tile, strides, elements, bars })
    }

    /// How many taps leave a window on the way to the next.
    fn changes(&self) -> usize {
        self.bars.iter().map(|bar| bar.width).sum::<usize>() * self.axes[self.along].stride as usize
    }

    /// About how many nanoseconds an output takes.
    pub fn cost(&self) -> f64 {
        let sorted = self.elements as f64 / (self.tile[0] * self.tile[1]) as f64;
        12.0 + sorted * (10.0 + f64::from(self.elements.ilog2())) + 1.2 * self.changes() as f64
    }
}

pub struct Ranked<T> {
    slide: Slide,
    place: Place,
    padded: Padded,
    weights: Option<Padded>,
    missing: Missing,
    inner: usize,
    tally: PhantomData<fn() -> T>,
}

pub struct Workspace<T> {
    /// Each element's key, and then its number.
    keys: Vec<u64>,
    numbers: Vec<u32>,
    /// The high bits of each key that counts, above its element's place. Once they are sorted, each number's key.
    sorted: Vec<u64>,
    /// A row of elements, and one of weights.
    rows: [Vec<u8>; 2],
    /// For each output, a number, and the next with a share of the way to it.
    picked: Vec<(u32, (u32, f64))>,
    tally: T,
}

/// A window's taps: those that count and how many they are, and how many have each of the other numbers.
struct Taps<'a, T> {
    tally: &'a mut T,
    all: u32,
    others: [u32; 3],
    /// Whether no element under the tile has one of those.
    is_plain: bool,
}

impl<T: Tally> Taps<'_, T> {
    #[inline(always)]
    fn count(&mut self, number: u32, step: i32) {
        match number.checked_sub(NAN) {
            Some(kind) => self.others[kind as usize] = self.others[kind as usize].wrapping_add_signed(step),
            None => self.tally.count(number, step),
        }
    }

    #[inline(always)]
    fn replace(&mut self, old: &[u32], new: &[u32]) {
        if self.is_plain {
            return self.tally.replace(old, new);
        }
        old.iter().for_each(|&number| self.count(number, -1));
        new.iter().for_each(|&number| self.count(number, 1));
    }

    #[inline(always)]
    fn pick<S: Simd>(&mut self, simd: S, place: Place) -> (u32, (u32, f64)) {
        let number = match self.others {
            [nans, ..] if nans > 0 => NAN,
            [_, missing, absent] if missing + absent < self.all => {
                return self.tally.pick(simd, place, self.all - missing - absent);
            }
            [_, missing, _] if missing > 0 => MISSING,
            _ => ABSENT,
        };
        (number, (number, 0.0))
    }
}

impl<T: Tally> Ranked<T> {
    pub fn new(job: &Pooling, slide: Slide) -> Self {
        let (padded, weights, inner) = (Padded::of(job), Padded::weights(job), Planes::of(job).inner);
        Self { slide, place: job.place(), padded, weights, missing: job.missing(), inner, tally: PhantomData }
    }

    /// Numbers the elements of one channel under the outputs from `at`, of which there are this many along x and y.
    fn number(&self, data: Data<'_>, at: [usize; 5], outputs: [usize; 2], workspace: &mut Workspace<T>) {
        let Workspace { keys, numbers, sorted, rows: [row, weights], tally, .. } = workspace;
        let (Slide { axes, strides, elements, .. }, dtype, missing) =
            (&self.slide, self.padded.input.dtype, self.missing);
        let starts = [0, 1, 2].map(|side| axes[side].window(at[side] as u32).start);
        let [xs, ys, zs] = [0, 1, 2].map(|side| {
            let end =
                axes[side].window((at[side] + outputs.get(side).map_or(0, |count| count - 1)) as u32).end();
            let [start, end] = [starts[side], end].map(|edge| edge.clamp(0, axes[side].size.into()) as usize);
            start..end
        });
        let place_bits = elements.ilog2() + 1;
        let (dropped, place_of) = ((8 * dtype.size() as u32 + place_bits).saturating_sub(64), |item: u64| {
            (item % (1 << place_bits)) as usize
        });
        numbers.fill(ABSENT);
        sorted.clear();
        for (y, z) in zs.flat_map(|z| ys.clone().map(move |y| (y, z))).filter(|_| !xs.is_empty()) {
            let from = [0, y, z, at[3], at[4]];
            self.padded.copy_row(data.elements, from, xs.clone(), 1, row);
            self.weights
                .iter()
                .for_each(|tensor| tensor.copy_row(data.weights, from, xs.clone(), 1, weights));
            let first: usize = (0..3)
                .map(|side| ([xs.start, y, z][side] as i64 - starts[side]) as usize * strides[side])
                .sum();
            let has_weight =
                |&x: &usize| self.weights.as_ref().is_none_or(|it| it.input.dtype.is_positive(weights, x));
            for x in (0..xs.len()).filter(has_weight) {
                let (bits, place) = (dtype.load(row, x), first + x * strides[0]);
                keys[place] = missing.keys.key(bits);
                match () {
                    () if missing.has(bits) => numbers[place] = MISSING,
                    () if missing.keys.is_nan(bits) => numbers[place] = NAN,
                    () => sorted.push(keys[place] >> dropped << place_bits | place as u64),
                }
            }
        }
        sorted.sort_unstable();
        if dropped > 0 {
            let ties =
                sorted.chunk_by_mut(|a, b| a >> place_bits == b >> place_bits).filter(|ties| ties.len() > 1);
            ties.for_each(|ties| ties.sort_unstable_by_key(|&item| keys[place_of(item)]));
        }
        let mut count = 0;
        for item in 0..sorted.len() {
            let place = place_of(sorted[item]);
            count += usize::from(!(T::SHARES_NUMBERS && count > 0 && sorted[count - 1] == keys[place]));
            (sorted[count - 1], numbers[place]) = (keys[place], count as u32 - 1);
        }
        tally.restart(count);
    }

    /// Slides a window along each line of a tile's outputs, and back along the next.
    #[inline(always)]
    fn sweep<S: Simd>(&self, simd: S, outputs: [usize; 2], workspace: &mut Workspace<T>) {
        let (Slide { axes, along, strides, bars, .. }, numbers) = (&self.slide, &workspace.numbers[..]);
        let (along, across, pitch) = (*along, 1 - *along, strides[*along]);
        let all = bars.iter().map(|bar| (bar.length * bar.width) as u32).sum();
        let under = |side: usize| (outputs[side] - 1) * axes[side].stride as usize + axes[side].taps as usize;
        let is_plain = workspace.sorted.len() == under(0) * under(1) * axes[2].taps as usize;
        let (mut taps, places) =
            (Taps { tally: &mut workspace.tally, all, others: [0; 3], is_plain }, [1, outputs[0]]);
        let count = |taps: &mut Taps<'_, T>, start: usize, part: fn(&Bar) -> Range<usize>, step: i32| {
            for bar in bars {
                for at in (0..bar.length).map(|at| start + bar.first + at * pitch) {
                    numbers[at..][part(bar)].iter().for_each(|&number| taps.count(number, step));
                }
            }
        };
        let mut start = 0;
        count(&mut taps, start, |bar| 0..bar.width, 1);
        for line in (0..outputs[across]).take_while(|_| progress::goes_on()) {
            for _ in 0..if line > 0 { axes[across].stride } else { 0 } {
                count(&mut taps, start, |_| 0..1, -1);
                count(&mut taps, start, |bar| bar.width..bar.width + 1, 1);
                start += 1;
            }
            let goes_back = line % 2 == 1;
            for done in 0..outputs[along] {
                for _ in 0..if done > 0 { axes[along].stride } else { 0 } {
                    let earlier = if goes_back { start - pitch } else { start };
                    for bar in bars {
                        let [near, far] = [0, bar.length]
                            .map(|at| &numbers[earlier + bar.first + at * pitch..][..bar.width]);
                        if goes_back { taps.replace(far, near) } else { taps.replace(near, far) }
                    }
                    start = if goes_back { earlier } else { start + pitch };
                }
                let output = if goes_back { outputs[along] - 1 - done } else { done };
                workspace.picked[line * places[across] + output * places[along]] =
                    taps.pick(simd, self.place);
            }
        }
        count(&mut taps, start, |bar| 0..bar.width, -1);
    }
}

impl<T: Tally> Method for Ranked<T> {
    const NAME: &'static str = "ranked";
    type Workspace = Workspace<T>;

    fn tile(&self) -> [usize; 2] {
        self.slide.tile
    }

    fn workspace(&self) -> Result<Workspace<T>> {
        let Slide { axes: [x, ..], tile, elements, .. } = self.slide;
        let (room, row) = (elements as u64, 8 * (tile[0] as u64 * u64::from(x.stride) + u64::from(x.taps)));
        let picked = vec![(0, (0, 0.0)); tile[0] * tile[1]];
        let (rows, tally) = ([zeroed(row)?, zeroed(row)?], T::new(elements, self.slide.changes())?);
        Ok(Workspace {
            keys: zeroed(room)?,
            numbers: zeroed(room)?,
            sorted: zeroed(room)?,
            rows,
            picked,
            tally,
        })
    }

    fn pool(&self, data: Data<'_>, tile: &Tile, workspace: &mut Workspace<T>, out: &mut Writer<'_, '_>) {
        let ([x, top, z, first, batch], outputs) = (tile.at, [tile.xs.len(), tile.ys.len()]);
        let dtype = self.padded.input.dtype;
        for channel in first..first + self.inner {
            self.number(data, [x, top, z, channel, batch], outputs, workspace);
            vectorized!(simd => self.sweep(simd, outputs, workspace));
            for (y, picked) in tile.ys.clone().zip(workspace.picked.chunks(outputs[0])) {
                for (lane, &(number, (next, share))) in picked.iter().enumerate() {
                    // All ones are a NaN's key.
                    let key =
                        |number: u32| workspace.sorted.get(number as usize).copied().unwrap_or(dtype.ones());
                    dtype.store(out.results.keys.get(), lane, key(number));
                    out.results.nexts.get_mut(lane).into_iter().for_each(|place| *place = (key(next), share));
                    if number > NAN {
                        out.results
                            .set_void(lane, if number == MISSING { Void::Missing } else { Void::Empty });
                    }
                }
                out.write([x, y, z, channel, batch], outputs[0], 1);
            }
        }
    }
}
