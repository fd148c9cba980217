//! Lists of peaks in host memory, in the form that a device writes them in.

mod best;

pub(crate) use best::{Best, Candidate};

use crate::geometry::{BATCH, Kind, PLACE_WORDS, Places, axis_places, normalize};
use crate::{DType, Error, Job, Result, Scalar, Slot, Tensor, TensorView};

/// One peak. The coordinates along the axes that a tensor doesn't have are 0.
///
/// In a search along named [`axes`](crate::Peaks::axes), `x` is the last of those. The channel is the last of the other
/// axes, and the batch counts through the rest. [`PeakLists::position`] gives the input's own coordinates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
}

/// What a search for [`Peaks`](crate::Peaks) found: a list for each batch item, or for each channel of each.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PeakLists {
    words: Tensor,
    dtype: DType,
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

    /// Each list's peaks, with the best first.
    pub fn lists(&self) -> impl ExactSizeIterator<Item = impl ExactSizeIterator<Item = Peak>> {
        let words: &[u32] = bytemuck::cast_slice(self.words.as_bytes());
        words.chunks_exact(self.words.shape()[1]).enumerate().map(move |(list, row)| {
            row[1..].chunks_exact(PLACE_WORDS + self.dtype.words()).take(row[0] as usize).map(move |peak| {
                let [x, y, z, channel] = std::array::from_fn(|word| peak[word] as usize);
                let value = self.dtype.value(self.dtype.load(bytemuck::cast_slice(&peak[PLACE_WORDS..]), 0));
                Peak { batch: list / self.lists_in_an_item, channel, z, y, x, value }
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

/// Fills one list's row of the output with these places (x, y, z and channel) and elements.
pub(crate) fn write_list(row: &mut [u8], dtype: DType, peaks: &mut dyn Iterator<Item = ([usize; 4], u64)>) {
    let (words, size) = (row.as_chunks_mut::<4>().0, PLACE_WORDS + dtype.words());
    let mut count = 0;
    for (into, (place, bits)) in words[1..].chunks_exact_mut(size).zip(peaks) {
        let values = place.map(|at| at as u32).into_iter().chain([bits as u32, (bits >> 32) as u32]);
        into.iter_mut().zip(values).for_each(|(word, value)| *word = value.to_le_bytes());
        count += 1;
    }
    words[0] = (count as u32).to_le_bytes();
    words[1 + count * size..].fill([0; 4]);
}
