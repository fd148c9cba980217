//! A search for peaks: which elements may be one, and how they are put in order.
//!
//! Two elements that are within a window's radius of each other can't both win their windows. So a
//! *block*, whose side is one more than the radius, holds at most one peak.

use std::cmp::Ordering;

use super::{BATCH, Block, CHANNEL, Missing, Places, Slot, normalize, outermost_first, resolve, rules};
use crate::tensor::Keys;
use crate::{DType, Error, Layout, Peaks, Result, Scalar, TensorInfo};

/// The words of a listed peak that come before its value: x, y, z and the channel.
pub(crate) const PLACE_WORDS: usize = 4;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Search {
    pub input: TensorInfo,
    pub layout: Layout,
    /// Where `input` begins in the tensor whose search this is a part of, and its own sizes.
    pub origin: [usize; 5],
    pub sizes: [usize; 5],
    /// A row of words for each list.
    pub output: TensorInfo,
    /// How far a window reaches on each side, which is never past the whole input.
    pub radius: [usize; 3],
    /// The elements that may be peaks.
    pub area: Block,
    /// How many peaks a list has room for.
    pub limit: u32,
    /// What a peak's real value must be beyond.
    pub threshold: Option<Scalar>,
    pub nodata: Option<Scalar>,
    pub lowest: bool,
    pub per_channel: bool,
    pub subpixel: bool,
}

impl Search {
    /// The search of one section of the caller's `input`. With `trimmed`, the lists have no more room than they can need.
    pub fn new(peaks: &Peaks, input: &TensorInfo, places: &Places, trimmed: bool) -> Result<Self> {
        places.spatial_sizes(input.shape())?;
        let window = resolve::along_each("window", &peaks.window, places, 1)?;
        let margin = resolve::along_each("margin", &peaks.margin, places, 0)?;
        if let Some((axis, even)) = places.spatial().zip(window).find(|(_, taps)| taps.is_multiple_of(2)) {
            let reason = format!("a peak is in the centre of its window, so {even} must be odd");
            return Err(Error::descriptor("window", reason).with_axis(axis).with_value(even));
        }
        resolve::positive_each("window", &peaks.window, places)?;
        if peaks.limit == 0 {
            return Err(Error::descriptor("limit", "0 must be at least 1").with_value(0).with_limit(1));
        }
        if peaks.threshold.is_some_and(Scalar::is_nan) {
            return Err(Error::descriptor("threshold", "no value is above or below NaN"));
        }
        peaks.nodata.into_iter().try_for_each(|value| rules::check_nodata(value, input.dtype()))?;

        let (input, layout) = (places.inner(input), places.layout);
        let sizes = normalize(input.shape(), layout, 1);
        let inside = |area: Block, along: usize| {
            let (margin, size) = (margin[along] as usize, sizes[along]);
            area.with(along, margin.min(size)..size.saturating_sub(margin).max(margin.min(size)))
        };
        let search = Self {
            layout,
            origin: [0; 5],
            sizes,
            output: TensorInfo::new(DType::U32, []),
            radius: [0, 1, 2].map(|along| (window[along] as usize / 2).min(sizes[along] - 1)),
            area: (0..3).fold(Block::whole(&input, layout), inside),
            limit: peaks.limit,
            threshold: peaks.threshold.map(|value| rounded(value, &input)),
            nodata: peaks.nodata.filter(|value| !value.is_nan()),
            lowest: peaks.minima,
            per_channel: peaks.per_channel || !places.has_layout,
            subpixel: peaks.subpixel,
            input,
        };
        search.with_output(trimmed)
    }

    fn with_output(self, trimmed: bool) -> Result<Self> {
        let search = Self { limit: if trimmed { self.most_kept() } else { self.limit }, ..self };
        let output = search.lists(search.area.len(BATCH).saturating_mul(search.lists_in_an_item()))?;
        Ok(Self { output, ..search })
    }

    /// The words of one listed peak: its place, its value, and any offsets along x, y and z.
    pub fn peak_words(&self) -> usize {
        PLACE_WORDS + self.input.dtype().words() + if self.subpixel { 3 } else { 0 }
    }

    /// The words of this many of its lists.
    pub fn lists(&self, count: usize) -> Result<TensorInfo> {
        let words = 1 + u64::from(self.limit) * self.peak_words() as u64;
        let (all, most) = (words.saturating_mul(count.max(1) as u64), (usize::MAX as u64).min(1 << 56));
        Error::check_limit("the number of words in the lists of peaks", all, most)?;
        Ok(TensorInfo::new(DType::U32, [count, words as usize]))
    }

    pub fn tensor(&self, slot: Slot) -> Option<&TensorInfo> {
        match slot {
            Slot::Input => Some(&self.input),
            Slot::Weights => self.input.weights(),
            Slot::Output => Some(&self.output),
            Slot::Gradient | Slot::Indices | Slot::Scratch | Slot::Boxes => None,
        }
    }

    /// The search of just this part of the area, on a view of the elements that its windows cover.
    fn part(&self, area: Block) -> Result<Self> {
        let widened = |block: Block, along: usize| {
            let radius = self.radius[along];
            let end = (area.end[along] + radius).min(self.sizes[along]);
            block.with(along, area.start[along].saturating_sub(radius)..end)
        };
        let covered = (0..3).fold(area, widened);
        let input = covered.of(&self.input, self.layout);
        let sizes = normalize(input.shape(), self.layout, 1);
        Self { input, origin: covered.start, sizes, area: area.within(covered), ..self.clone() }
            .with_output(true)
    }

    /// Halves the area until `attempt` takes the search of each part. Cuts are multiples of `unit` apart.
    pub fn cut(&self, unit: [usize; 5], attempt: &dyn Fn(Self) -> Result<Self>) -> Result<Vec<Self>> {
        let order = outermost_first(&self.input, self.layout);
        let (mut waiting, mut parts) = (vec![self.area], Vec::new());
        while let Some(area) = waiting.pop().filter(|area| !area.is_empty()) {
            // Neighbours both read what their windows share, so thin parts are the last resort.
            let shared = |axis: usize| self.radius.get(axis).map_or(0, |radius| 2 * radius);
            let longer_than =
                |least: &dyn Fn(usize) -> usize| order.into_iter().find(|&axis| area.len(axis) > least(axis));
            let axis = longer_than(&|axis| unit[axis].max(shared(axis))).or(longer_than(&|axis| unit[axis]));
            match (attempt(self.part(area)?), axis) {
                (Ok(part), _) => parts.push(part),
                (Err(error), None) => return Err(error),
                (Err(_), Some(axis)) => {
                    let middle = area.start[axis] + area.len(axis).div_ceil(unit[axis]) / 2 * unit[axis];
                    waiting.push(area.with(axis, middle..area.end[axis]));
                    waiting.push(area.with(axis, area.start[axis]..middle));
                }
            }
        }
        Ok(parts)
    }
}

/// A threshold with the precision of the tensor's real values, unless that would make it infinite.
fn rounded(threshold: Scalar, input: &TensorInfo) -> Scalar {
    let dtype = if input.quantization().is_some() { DType::F32 } else { input.dtype() };
    let nearest = dtype.value(dtype.nearest(threshold));
    if dtype.is_float() && nearest.to_f64().is_finite() { nearest } else { threshold }
}

impl Search {
    pub fn lists_in_an_item(&self) -> usize {
        if self.per_channel { self.area.len(CHANNEL) } else { 1 }
    }

    /// How many blocks cover the area along x, y and z.
    pub fn blocks(&self) -> [usize; 3] {
        [0, 1, 2].map(|along| self.area.len(along).div_ceil(self.radius[along] + 1))
    }

    /// How many blocks one list chooses from.
    pub fn blocks_in_a_list(&self) -> u64 {
        let channels = if self.per_channel { 1 } else { self.area.len(CHANNEL) };
        self.blocks().iter().fold(channels as u64, |count, &blocks| count.saturating_mul(blocks as u64))
    }

    /// The most peaks that a list can come to have, or 1 if it can have none.
    pub fn most_kept(&self) -> u32 {
        self.blocks_in_a_list().clamp(1, self.limit.into()) as u32
    }

    /// Whether an element with this stored value is a number beyond the threshold.
    pub fn admits(&self, stored: Scalar) -> bool {
        let real = self.input.quantization().map_or(stored, |quantization| {
            ((stored.to_f64() as f32 - quantization.zero_point() as f32) * quantization.scale()).into()
        });
        let beyond = if self.lowest { Ordering::Less } else { Ordering::Greater };
        !real.is_nan() && self.threshold.is_none_or(|threshold| real.compare(threshold) == beyond)
    }

    /// What is left out by its value, apart from NaNs, which have a rank for that.
    pub fn missing(&self) -> Missing {
        Missing::new(self.input.dtype(), false, self.nodata)
    }

    /// Whether any element but a NaN may be left out.
    #[cfg(feature = "cpu-everyday")]
    pub fn skips(&self) -> bool {
        self.nodata.is_some() || self.input.weights().is_some()
    }

    pub fn ranks(&self) -> Ranks {
        let dtype = self.input.dtype();
        Ranks { keys: dtype.keys(), flip: if self.lowest { dtype.ones() } else { 0 } }
    }

    /// The lowest rank that a peak may have, unless no element passes the threshold.
    pub fn least_rank(&self) -> Option<u64> {
        let (dtype, ranks) = (self.input.dtype(), self.ranks());
        let passes = |rank| self.admits(dtype.value(ranks.bits(rank)));
        let ends = [f64::NEG_INFINITY, f64::INFINITY].map(|end| ranks.of(dtype.nearest(end)));
        let (mut low, mut high) = (ends[0].min(ends[1]), ends[0].max(ends[1]));
        while low < high {
            let middle = low.midpoint(high);
            if passes(middle) { high = middle } else { low = middle + 1 }
        }
        passes(low).then_some(low)
    }
}

/// Turns elements into unsigned integers of their own size, of which the higher is the better peak.
/// Both zeros have one rank, and a NaN has the rank 0, which no other float has.
#[derive(Clone, Copy)]
pub(crate) struct Ranks {
    keys: Keys,
    flip: u64,
}

impl Ranks {
    #[inline]
    pub fn of(self, bits: u64) -> u64 {
        let is_negative = self.keys.magnitude != 0 && bits & self.keys.sign != 0;
        if self.keys.is_nan(bits) { 0 } else { (self.keys.key(bits) + u64::from(is_negative)) ^ self.flip }
    }

    pub fn bits(self, rank: u64) -> u64 {
        let key = rank ^ self.flip;
        self.keys.bits(key - u64::from(self.keys.magnitude != 0 && key < self.keys.sign))
    }
}
