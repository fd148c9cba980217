//! Peaks: every element is compared with every other tap of its window.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use crate::call::Call;
use crate::geometry::{BATCH, CHANNEL, Search, normalize};
use crate::peaks::write_list;
use crate::{Scalar, Slot};

/// An element's value, and its channel, z, y and x. The greater of two is the better peak.
#[derive(PartialEq, Eq)]
struct Element {
    value: Scalar,
    place: [usize; 4],
    lowest: bool,
}

impl Ord for Element {
    fn cmp(&self, other: &Self) -> Ordering {
        let order = self.value.compare(other.value);
        (if self.lowest { order.reverse() } else { order })
            .then(Reverse(self.place).cmp(&Reverse(other.place)))
    }
}

impl PartialOrd for Element {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// The channel, z, y and x of each element of a box, which is given in the usual order of axes.
fn places(start: [usize; 4], end: [usize; 4]) -> impl Iterator<Item = [usize; 4]> {
    let count = (0..4).map(|axis| end[axis] - start[axis]).product();
    (0..count).map(move |mut rest: usize| {
        let mut place = [0; 4];
        for axis in 0..4 {
            place[3 - axis] = start[axis] + rest % (end[axis] - start[axis]);
            rest /= end[axis] - start[axis];
        }
        place
    })
}

pub fn find(call: &Call<'_, &Search>, output: &mut [u8]) {
    let search @ &Search { area, radius, lowest, .. } = call.job;
    let dtype = search.input.dtype();
    let nodata = search.nodata.map(|value| dtype.value(dtype.nearest(value)));
    for (list, row) in output.chunks_exact_mut(4 * search.output.shape()[1]).enumerate() {
        let (batch, channel) = (list / search.lists_in_an_item(), list % search.lists_in_an_item());
        let read = |slot, place: [usize; 4]| {
            let (info, bytes) = (search.tensor(slot)?, call.bytes(slot)?);
            let strides = normalize(info.strides(), search.layout, 0);
            let steps = (0..4).map(|axis| place[3 - axis] as u64 * strides[axis]).sum::<u64>();
            let offset = info.offset() + batch as u64 * strides[BATCH] + steps;
            Some(info.dtype().value(info.dtype().load(bytes, offset as usize)))
        };
        let element = |place: [usize; 4]| {
            let has_weight = read(Slot::Weights, place).is_none_or(|weight| weight.to_f64() > 0.0);
            let value = read(Slot::Input, place).filter(|&value| has_weight && Some(value) != nodata);
            Element { value: value.unwrap_or(f64::NAN.into()), place, lowest }
        };
        let window = |place: [usize; 4]| {
            let at = |axis: usize| (place[3 - axis], radius.get(axis).copied().unwrap_or(0));
            let start = std::array::from_fn(|axis| at(axis).0.saturating_sub(at(axis).1));
            let end = std::array::from_fn(|axis| (at(axis).0 + at(axis).1 + 1).min(search.sizes[axis]));
            places(start, end).map(element).filter(|tap| !tap.value.is_nan())
        };
        let is_peak = |own: &Element| search.admits(own.value) && window(own.place).all(|tap| tap <= *own);
        let area = if search.per_channel { area.with(CHANNEL, channel..channel + 1) } else { area };
        let [start, end] = [area.start, area.end].map(|[x, y, z, channel, _]| [x, y, z, channel]);
        let mut peaks: BinaryHeap<_> = places(start, end).map(element).filter(is_peak).collect();
        let listed = |peak @ Element { value, place: [channel, z, y, x], .. }| {
            let taps: Vec<_> = window(peak.place).take_while(|_| search.subpixel).collect();
            (
                [x, y, z, channel],
                dtype.nearest(value),
                [3, 2, 1].map(|axis| offset(&peak, &taps, axis) as f32),
            )
        };
        write_list(row, search, &mut std::iter::from_fn(|| peaks.pop()).map(listed));
    }
}

/// How far the top of a peak is from its element along one axis of its place, given the `taps` of its window.
fn offset(peak: &Element, taps: &[Element], axis: usize) -> f64 {
    let away = |tap: &Element| tap.place[axis] as f64 - peak.place[axis] as f64;
    let equal: Vec<_> = taps.iter().filter(|tap| tap.value.compare(peak.value).is_eq()).map(away).collect();
    if equal.len() > 1 {
        return equal.iter().sum::<f64>() / equal.len() as f64;
    }
    let fall = |step: f64| {
        let is_in_line =
            |tap: &&Element| (0..4).all(|other| other == axis || tap.place[other] == peak.place[other]);
        let tap = taps.iter().filter(is_in_line).find(|tap| away(tap) == step)?;
        match (peak.value.to_integer(), tap.value.to_integer()) {
            (Some(peak), Some(tap)) => Some((peak - tap) as f64 / 4.0),
            _ => Some(peak.value.to_f64() / 4.0 - tap.value.to_f64() / 4.0),
        }
    };
    let top = fall(-1.0).zip(fall(1.0)).map(|(before, after)| (before - after) / (before + after) / 2.0);
    top.filter(|top| top.is_finite()).unwrap_or(0.0)
}
