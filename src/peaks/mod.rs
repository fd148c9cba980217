//! Lists of peaks in host memory, in the form that a device writes them in.

mod best;

pub(crate) use best::{Best, Candidate};

use crate::geometry::{BATCH, Kind, PLACE_WORDS, Places, Search, axis_places, normalize};
use crate::{DType, Error, Job, Result, Scalar, Slot, Tensor, TensorView};

/// One peak. The coordinates along the axes that a tensor doesn't have are 0.
///
/// In a search along named [`axes`](crate::Peaks::axes), `x` is the last of those. The channel is the last of the other
/// axes, and the batch counts through the rest. [`PeakLists::position`] gives the input's own coordinates.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Peak {
    /// Its batch item.
    pub batch: usize,
    /// Its channel.
    pub channel: usize,
    /// Its place along the depth.
    pub z: usize,
    /// Its place along the height.
    pub y: usize,
    /// Its place along the width, or along a line.
    pub x: usize,
    /// The element, as it is stored.
    pub value: Scalar,
    /// How far the top is from the element along x, y and z. It is 0 unless the search is [`subpixel`](crate::Peaks::subpixel).
    pub offset: [f32; 3],
}

/// No offset is NaN.
impl Eq for Peak {}

/// What a search for [`Peaks`](crate::Peaks) found: a list for each batch item, or for each channel of each.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PeakLists {
    words: Tensor,
    dtype: DType,
    peak_words: usize,
    lists_in_an_item: usize,
    /// The input's shape, and how its axes were searched.
    shape: Vec<usize>,
    places: Places,
}

impl PeakLists {
    pub(crate) fn new(job: &Job, words: Tensor) -> Result<Self> {
        let Kind::Search(search) = &job.kind else {
            return Err(Error::binding(Slot::Output, "the job finds no peaks"));
        };
        let (shape, places) = (job.input().shape().to_vec(), job.places.clone());
        Ok(Self {
            words,
            dtype: job.input().dtype(),
            peak_words: search.peak_words(),
            lists_in_an_item: search.lists_in_an_item(),
            shape,
            places,
        })
    }

    /// Reads the output of a [`Job::peaks`], such as a buffer that has come back from a device.
    pub fn from_bytes(job: &Job, bytes: &[u8]) -> Result<Self> {
        Self::new(job, TensorView::from_bytes(bytes, job.output().clone())?.to_tensor()?)
    }

    /// Where one of these peaks is, along each axis of the input.
    pub fn position(&self, peak: &Peak) -> Vec<usize> {
        let (places, rank) = (&self.places, self.places.pooled.len() + 2);
        let items = normalize(&places.to_inner(&self.shape, 1), places.layout, 1)[BATCH].max(1);
        let section = places.section(&self.shape, peak.batch / items).into_iter().map(|range| range.start);
        let at = [peak.x, peak.y, peak.z, peak.channel, peak.batch % items];
        places.to_callers(axis_places(places.layout, rank).map(|place| at[place]), section.collect())
    }

    /// The same, with its [`offset`](Peak::offset).
    pub fn subpixel_position(&self, peak: &Peak) -> Vec<f64> {
        let mut position: Vec<_> = self.position(peak).into_iter().map(|at| at as f64).collect();
        self.places.spatial().zip(peak.offset).for_each(|(axis, offset)| position[axis] += f64::from(offset));
        position
    }

    /// Each list's peaks, with the best first.
    pub fn lists(&self) -> impl ExactSizeIterator<Item = impl ExactSizeIterator<Item = Peak>> {
        let words: &[u32] = bytemuck::cast_slice(self.words.as_bytes());
        words.chunks_exact(self.words.shape()[1]).enumerate().map(move |(list, row)| {
            row[1..].chunks_exact(self.peak_words).take(row[0] as usize).map(move |peak| {
                let [x, y, z, channel] = std::array::from_fn(|word| peak[word] as usize);
                let value = self.dtype.value(self.dtype.load(bytemuck::cast_slice(&peak[PLACE_WORDS..]), 0));
                let offsets = &peak[PLACE_WORDS + self.dtype.words()..];
                let offset =
                    [0, 1, 2].map(|axis| offsets.get(axis).map_or(0.0, |&bits| f32::from_bits(bits)));
                Peak { batch: list / self.lists_in_an_item, channel, z, y, x, value, offset }
            })
        })
    }

    /// The peaks of all the lists, one list after another.
    pub fn iter(&self) -> impl Iterator<Item = Peak> {
        self.lists().flatten()
    }

    /// The words, as [`Job::peaks`] describes them.
    pub fn into_tensor(self) -> Tensor {
        self.words
    }
}

/// A peak's x, y, z and channel, its element, and its offset.
pub(crate) type Listed = ([usize; 4], u64, [f32; 3]);

/// Fills one list's row of the output.
pub(crate) fn write_list(row: &mut [u8], search: &Search, peaks: &mut dyn Iterator<Item = Listed>) {
    let (words, size) = (row.as_chunks_mut::<4>().0, search.peak_words());
    let mut count = 0;
    for (into, (place, bits, offset)) in words[1..].chunks_exact_mut(size).zip(peaks) {
        let element = [bits as u32, (bits >> 32) as u32].into_iter().take(search.input.dtype().words());
        let values = place.map(|at| at as u32).into_iter().chain(element).chain(offset.map(f32::to_bits));
        into.iter_mut().zip(values).for_each(|(word, value)| *word = value.to_le_bytes());
        count += 1;
    }
    words[0] = (count as u32).to_le_bytes();
    words[1 + count * size..].fill([0; 4]);
}
