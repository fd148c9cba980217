//! Regions of interest: every sample of every bin is visited. Places are `f32`s, as they are in the frameworks.

use crate::call::Call;
use crate::geometry::{BATCH, CHANNEL, FARTHEST, RoiPooling, axis_places, normalize};
use crate::{RoiMethod, Slot};

/// Two neighbours along an axis with their weights, or nothing if the sample is outside the map.
type Sample = Option<[(usize, f64); 2]>;

/// The samples of one bin along one axis, and how many it counts. A run of those outside the map is listed once.
fn samples(job: &RoiPooling, [low, high]: [f32; 2], axis: usize, bin: usize) -> (Vec<Sample>, f64) {
    let (size, bins, bin) = (job.sizes()[axis], job.bins[axis] as f32, bin as f32);
    if job.op.method == RoiMethod::Max {
        let length = (high.round() - low.round() + 1.0).max(1.0) / bins;
        let range = (bin * length).floor() + low.round()..((bin + 1.0) * length).ceil() + low.round();
        return (
            (0..size).filter(|&at| range.contains(&(at as f32))).map(|at| Some([(at, 1.0); 2])).collect(),
            1.0,
        );
    }
    let length = (high - low).max(job.shift_and_least_length()[1]) / bins;
    let count = job.ratio().unwrap_or(length.ceil() as u32);
    let mut all: Vec<Sample> = Vec::new();
    for number in 0..count {
        let place = f64::from(low + bin * length + (number as f32 + 0.5) * length / count as f32);
        let sample = (-1.0..=size as f64).contains(&place).then(|| {
            let place = place.clamp(0.0, (size - 1) as f64);
            [(place as usize, 1.0 - place.fract()), ((place as usize + 1).min(size - 1), place.fract())]
        });
        if sample.is_some() || all.last() != Some(&None) {
            all.push(sample);
        }
    }
    (all, count.into())
}

fn highest(values: impl IntoIterator<Item = f64>) -> f64 {
    values
        .into_iter()
        .reduce(|best, value| if value.is_nan() || value > best { value } else { best })
        .unwrap_or(0.0)
}

pub fn pool(call: &Call<'_, &RoiPooling>, output: &mut [u8]) {
    let (job, bytes) = (call.job, |slot| call.bytes(slot).unwrap_or_default());
    let (dtype, layout, [across, down]) =
        (job.output.dtype(), job.op.layout, job.bins.map(|bins| bins as usize));
    let strides = normalize(job.output.strides(), layout, 0).map(|stride| stride as usize);
    output.fill(0);
    for number in 0..job.boxes.shape()[0] {
        let Some((item, corners)) = job.read(bytes(Slot::Boxes), bytes(Slot::Indices), number) else {
            continue;
        };
        let corners = corners.map(|corner| corner * job.scale());
        if !corners.iter().all(|corner| corner.abs() <= FARTHEST as f32) {
            continue;
        }
        let [left, top, right, bottom] = corners.map(|corner| corner - job.shift_and_least_length()[0]);
        for (x, y) in (0..across * down).map(|bin| (bin % across, bin / across)) {
            let ((columns, width), (rows, height)) =
                (samples(job, [left, right], 0, x), samples(job, [top, bottom], 1, y));
            for channel in 0..job.sizes()[CHANNEL] {
                let element = |x, y| {
                    let at: Vec<_> =
                        axis_places(layout, 4).map(|place| [x, y, 0, channel, item][place]).collect();
                    job.input.number(bytes(Slot::Input), &at)
                };
                let corners = rows
                    .iter()
                    .flat_map(|row| columns.iter().map(move |column| row.zip(*column)))
                    .map(|sample| {
                        let Some((row, column)) = sample else { return [0.0; 4] };
                        [0, 1, 2, 3].map(|corner| {
                            let ((y, down), (x, across)) = (row[corner / 2], column[corner % 2]);
                            down * across * element(x, y)
                        })
                    });
                let value = match job.op.method {
                    RoiMethod::Align => corners.flatten().sum::<f64>() / (width * height).max(1.0),
                    RoiMethod::AlignMax => highest(corners.map(|corners| corners.iter().sum())),
                    RoiMethod::AlignMaxCorner | RoiMethod::Max => highest(corners.flatten()),
                };
                let offset =
                    number * strides[BATCH] + channel * strides[CHANNEL] + y * strides[1] + x * strides[0];
                dtype.store(output, offset, dtype.nearest(value));
            }
        }
    }
}
