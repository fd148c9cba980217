//! Regions of interest. A box's samples are placed once along each axis, and several channels then share them.

use std::ops::Range;

use half::{bf16, f16};

use super::engine::{Buffers, Engine};
use super::threads::{Part, Team};
use crate::geometry::{Arrangement, BATCH, CHANNEL, FARTHEST, RoiPooling};
use crate::{DType, Result, RoiMethod, progress};

const LANES: usize = 8;
/// A bin with this many samples takes long enough to be worth asking whether the call is still wanted.
const LONG_BIN: usize = 1 << 12;

type Lanes = [f32; LANES];

pub struct Boxes {
    plan: Plan,
    team: Team<[Side; 2]>,
}

struct Plan {
    job: RoiPooling,
    input: Arrangement,
    output: Arrangement,
}

/// The offsets of two neighbours along an axis, and the second one's weight.
type Sample = Option<([usize; 2], f32)>;

/// The samples of a box along one axis. Most of those outside the map are left out.
struct Side {
    samples: Vec<Sample>,
    bins: Vec<Range<usize>>,
    /// How many a bin has in all.
    count: f32,
}

impl Boxes {
    pub fn new(job: &RoiPooling) -> Result<Self> {
        let [input, output] = [&job.input, &job.output].map(|info| Arrangement::new(info, job.op.layout));
        let side = |axis: usize| {
            let (bins, size) = (job.bins[axis] as usize, input.sizes[axis] as usize);
            let most = job.ratio().map_or(2 * size + 6 * bins + 8, |ratio| bins * ratio as usize);
            Side { samples: Vec::with_capacity(most), bins: Vec::with_capacity(bins), count: 0.0 }
        };
        let work = job.output.element_count().saturating_mul(job.loads());
        let team = Team::new(job.boxes.shape()[0], work, || Ok([0, 1].map(side)))?;
        Ok(Self { plan: Plan { job: job.clone(), input, output }, team })
    }
}

impl Engine for Boxes {
    fn name(&self) -> String {
        format!("rois_{}_{}", self.plan.job.op.method, self.plan.job.input.dtype())
    }

    fn run(&mut self, buffers: Buffers<'_>) {
        let Buffers { input, boxes, indices, output, .. } = buffers;
        let (plan, dtype) = (&self.plan, self.plan.job.input.dtype());
        let start = |number: usize| {
            (plan.output.offset + number as u64 * plan.output.strides[BATCH]) as usize * dtype.size()
        };
        self.team.run(
            Part::whole(output),
            |part, number| part.split(start(number)),
            |numbers, mut part, sides| {
                for number in numbers {
                    let item = plan.place(plan.job.read(boxes, bytemuck::cast_slice(indices), number), sides);
                    let into = part.from(start(number)).expect("the job has an output");
                    match dtype {
                        DType::F16 => plan.pool(
                            input,
                            item,
                            sides,
                            into,
                            |bytes| f16::from_le_bytes(bytes).to_f32(),
                            |value| f16::from_f32(value).to_le_bytes(),
                        ),
                        DType::Bf16 => plan.pool(
                            input,
                            item,
                            sides,
                            into,
                            |bytes| bf16::from_le_bytes(bytes).to_f32(),
                            |value| bf16::from_f32(value).to_le_bytes(),
                        ),
                        _ => plan.pool(input, item, sides, into, f32::from_le_bytes, f32::to_le_bytes),
                    }
                }
            },
        );
    }
}

impl Plan {
    /// Fills the `sides` of a box, and gives its item. One that makes no sense has no samples.
    fn place(&self, read: Option<(usize, [f32; 4])>, sides: &mut [Side; 2]) -> usize {
        let scaled = read.map(|(item, corners)| (item, corners.map(|corner| corner * self.job.scale())));
        let sound =
            scaled.filter(|(_, corners)| corners.iter().all(|corner| corner.abs() <= FARTHEST as f32));
        for (axis, side) in sides.iter_mut().enumerate() {
            side.samples.clear();
            side.bins.clear();
            for bin in 0..self.job.bins[axis] {
                let first = side.samples.len();
                side.count = sound.map_or(0.0, |(_, corners)| {
                    self.add_samples([corners[axis], corners[axis + 2]], axis, bin as f32, &mut side.samples)
                });
                side.bins.push(first..side.samples.len());
            }
        }
        sound.map_or(0, |(item, _)| item)
    }

    /// Adds those of one bin along one axis, and gives how many it has in all.
    fn add_samples(&self, ends: [f32; 2], axis: usize, bin: f32, samples: &mut Vec<Sample>) -> f32 {
        let (size, stride) = (self.input.sizes[axis] as usize, self.input.strides[axis] as usize);
        let ([shift, least], bins) = (self.job.shift_and_least_length(), self.job.bins[axis] as f32);
        if self.job.op.method == RoiMethod::Max {
            let [low, high] = ends.map(f32::round);
            let length = (high - low + 1.0).max(least) / bins;
            let [first, end] = [(bin * length).floor(), ((bin + 1.0) * length).ceil()]
                .map(|at| ((at + low) as usize).min(size));
            samples.extend((first..end).map(|at| Some(([at * stride; 2], 0.0))));
            return 1.0;
        }
        let [low, high] = ends.map(|end| end - shift);
        let length = (high - low).max(least) / bins;
        let (start, count) = (low + bin * length, self.job.ratio().unwrap_or(length.ceil() as u32));
        let number_at =
            |place: f32, beyond: f32| (((place - start) * count as f32 / length + beyond) as u32).min(count);
        let numbers = if self.job.ratio().is_some() {
            0..count
        } else {
            number_at(-1.0, -2.0)..number_at(size as f32, 2.0)
        };
        samples.extend(numbers.map(|number| {
            let place = start + (number as f32 + 0.5) * length / count as f32;
            let inside = place.clamp(0.0, (size - 1) as f32);
            let neighbours = [inside as usize, (inside as usize + 1).min(size - 1)].map(|at| at * stride);
            (-1.0..=size as f32).contains(&place).then_some((neighbours, inside - inside as usize as f32))
        }));
        count as f32
    }

    fn pool<const SIZE: usize>(
        &self,
        input: &[u8],
        item: usize,
        [across, down]: &[Side; 2],
        output: &mut [u8],
        decode: impl Fn([u8; SIZE]) -> f32,
        encode: impl Fn(f32) -> [u8; SIZE],
    ) {
        let [from, to] = [self.input, self.output].map(|tensor| tensor.strides.map(|stride| stride as usize));
        let (channels, output) = (self.input.sizes[CHANNEL] as usize, output.as_chunks_mut().0);
        for first in (0..channels).step_by(LANES) {
            let elements = &input.as_chunks().0
                [self.input.offset as usize + item * from[BATCH] + first * from[CHANNEL]..];
            let lanes = (channels - first).min(LANES);
            let offsets: [usize; LANES] = std::array::from_fn(|lane| lane.min(lanes - 1) * from[CHANNEL]);
            let packed =
                |at: usize| elements[at..].first_chunk::<LANES>().expect("the pixel has them").map(&decode);
            let apart = |at: usize| offsets.map(|offset| decode(elements[at + offset]));
            for (y, rows) in down.bins.iter().enumerate() {
                for (x, columns) in across.bins.iter().enumerate() {
                    if rows.len() * columns.len() >= LONG_BIN && !progress::goes_on() {
                        return;
                    }
                    let bin = Bin {
                        rows: &down.samples[rows.clone()],
                        columns: &across.samples[columns.clone()],
                        count: across.count * down.count,
                    };
                    let method = self.job.op.method;
                    let values = if from[CHANNEL] == 1 && lanes == LANES {
                        bin.pool(method, packed)
                    } else {
                        bin.pool(method, apart)
                    };
                    for (channel, &value) in (first..).zip(&values[..lanes]) {
                        output[channel * to[CHANNEL] + y * to[1] + x * to[0]] = encode(value);
                    }
                }
            }
        }
    }
}

struct Bin<'a> {
    rows: &'a [Sample],
    columns: &'a [Sample],
    count: f32,
}

#[inline(always)]
fn each(a: Lanes, b: Lanes, combine: impl Fn(f32, f32) -> f32) -> Lanes {
    std::array::from_fn(|lane| combine(a[lane], b[lane]))
}

#[inline(always)]
fn added(a: Lanes, b: Lanes) -> Lanes {
    each(a, b, |a, b| a + b)
}

#[inline(always)]
fn higher(a: Lanes, b: Lanes) -> Lanes {
    each(a, b, |a, b| if b > a || b.is_nan() { b } else { a })
}

impl Bin<'_> {
    fn pool(&self, method: RoiMethod, load: impl Fn(usize) -> Lanes) -> Lanes {
        if self.rows.is_empty() || self.columns.is_empty() {
            return [0.0; LANES];
        }
        let (mut all, is_mean) = (
            [if method == RoiMethod::Align { 0.0 } else { f32::NEG_INFINITY }; LANES],
            method == RoiMethod::Align,
        );
        for row in self.rows {
            // Each row is added up by itself, which keeps the error of a large bin small.
            let mut own = if is_mean { [0.0; LANES] } else { all };
            for column in self.columns {
                let value = match row.zip(*column) {
                    None => [0.0; LANES],
                    Some((([y, _], _), ([x, _], _))) if method == RoiMethod::Max => load(y + x),
                    Some((([top, bottom], down), ([left, right], across))) => {
                        let corner = |at: usize, weight: f32| load(at).map(|value| value * weight);
                        let [a, b] = [
                            corner(top + left, (1.0 - down) * (1.0 - across)),
                            corner(top + right, (1.0 - down) * across),
                        ];
                        let [c, d] = [
                            corner(bottom + left, down * (1.0 - across)),
                            corner(bottom + right, down * across),
                        ];
                        match method {
                            RoiMethod::AlignMaxCorner => higher(higher(a, b), higher(c, d)),
                            _ => added(added(a, b), added(c, d)),
                        }
                    }
                };
                own = if is_mean { added(own, value) } else { higher(own, value) };
            }
            all = if is_mean { added(all, own) } else { own };
        }
        if is_mean { all.map(|sum| sum / self.count) } else { all }
    }
}
