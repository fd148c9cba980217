//! Pools many small planes side by side. A group of them is transposed into the channels of one plane,
//! so that vectors run across planes whose own rows are too short to fill one.

use super::engine::{Buffers, Engine};
use super::tensors::Planes;
use super::threads::{Part, Team};
use super::transpose::{Matrix, transpose};
use super::vectors::{Aligned, LANES, prefetch, vectorized};
use crate::descriptor::Combine;
use crate::geometry::{BATCH, CHANNEL, Pooling, normalize};
use crate::{Indices, Layout, Result, Slot, TensorInfo};

/// Rows of fewer elements than this cost more to start than to transpose.
const SHORT_ROW: usize = 48;
/// A whole plane of this many elements is folded faster as it lies.
const LONG_LINE: usize = 16;
/// A group has about this many bytes of input if its planes are small, and never more than the second.
const GROUP_BYTES: [usize; 2] = [16 << 10, 512 << 10];

const SLOTS: [Slot; 4] = [Slot::Input, Slot::Gradient, Slot::Indices, Slot::Output];

pub struct Grouped {
    planes: usize,
    group: usize,
    /// By [`SLOTS`].
    tensors: [Option<Dense>; 4],
    writes_indices: bool,
    team: Team<Workspace>,
}

/// A tensor whose planes follow on from each other.
#[derive(Clone, Copy)]
struct Dense {
    start: usize,
    plane: usize,
    element_size: usize,
}

struct Workspace {
    engine: Box<dyn Engine>,
    groups: [Aligned; 4],
}

impl Dense {
    fn of(job: &Pooling, slot: Slot) -> Option<Self> {
        let info = job.tensor(slot)?;
        let (element_size, plane) =
            (info.dtype().size(), info.element_count() as usize / Planes::of(job).count);
        Some(Self { start: info.offset() as usize, plane, element_size })
    }

    fn byte(self, plane: usize) -> usize {
        (self.start + plane * self.plane) * self.element_size
    }
}

/// How many planes to pool at a time, if that is faster and gives the same result.
pub fn group_size(job: &Pooling) -> Option<usize> {
    let (planes, unpooled) = (Planes::of(job), normalize(job.unpooled.shape(), job.layout, 1));
    let (row, plane) =
        (unpooled[0] * planes.inner, unpooled[..CHANNEL].iter().product::<usize>() * planes.inner);
    let is_global = job.axes.iter().all(|axis| axis.outputs == 1);
    let is_small =
        if is_global && planes.inner == 1 { plane < LONG_LINE && job.is_forward() } else { row < SHORT_ROW };
    let is_dense = |slot| job.tensor(slot).is_none_or(|info| info.is_one_run());
    // These conventions number every channel alike.
    let numbers_alike =
        matches!(job.op.indices, None | Some(Indices::Plane | Indices::Window | Indices::WindowColumnMajor));
    let bytes = plane
        .max(job.pooled.element_count() as usize / planes.count)
        .saturating_mul(job.unpooled.dtype().size());
    let suits = is_small
        && planes.inner < LANES
        && planes.count >= LANES
        && bytes <= GROUP_BYTES[1] / LANES
        && !matches!(job.op.reduce.combine(), Combine::Order(_) | Combine::Difference { .. })
        && numbers_alike
        && !job.is_weighted()
        && SLOTS.into_iter().all(is_dense);
    // With an odd number of vectors, a group's rows don't all fall in the same few sets of a cache.
    let odd = |vectors: usize| vectors.saturating_sub(1) | 1;
    suits.then(|| (odd(GROUP_BYTES[0] / bytes / LANES).min(odd(planes.count / LANES))) * LANES)
}

impl Grouped {
    pub fn new(job: &Pooling, group: usize, engine: fn(&Pooling) -> Result<Box<dyn Engine>>) -> Result<Self> {
        let (planes, tensors) = (Planes::of(job), SLOTS.map(|slot| Dense::of(job, slot)));
        let side_by_side = job.with_channels_last(planes.inner * group);
        let workspace = || {
            let [a, b, c, d] = tensors
                .map(|it| Aligned::new(it.map_or(0, |it| (it.plane * group * it.element_size) as u64)));
            Ok(Workspace {
                engine: super::threads::alone(|| engine(&side_by_side))?,
                groups: [a?, b?, c?, d?],
            })
        };
        let work = job.unpooled.element_count() + job.pooled.element_count();
        let team = Team::new(planes.count.div_ceil(group), work, workspace)?;
        Ok(Self { planes: planes.count, group, tensors, writes_indices: job.gives_indices(), team })
    }

    /// The lanes after the last plane keep whatever they held, and their results are never written.
    fn pool(
        &self,
        first: usize,
        read: [&[u8]; 3],
        mut written: [&mut Part<'_, u8>; 2],
        Workspace { engine, groups }: &mut Workspace,
    ) {
        let count = self.group.min(self.planes - first);
        for ((tensor, from), group) in self.tensors.iter().zip(read).zip(&mut *groups) {
            if let Some(tensor @ Dense { plane, element_size, .. }) = tensor.filter(|_| !from.is_empty()) {
                let matrix =
                    Matrix { rows: count, columns: plane, pitches: [plane, self.group], element_size };
                let from = &from[tensor.byte(first)..];
                fetch(&from[..count * plane * element_size]);
                transpose(from, matrix, group.get());
            }
        }
        let [input, gradient, indices, output] = groups.each_mut().map(Aligned::get);
        let mut buffers = Buffers { input, gradient, output: Some(output), ..Buffers::default() };
        match self.writes_indices {
            true => buffers.indices_out = Some(bytemuck::cast_slice_mut(indices)),
            false => buffers.indices = bytemuck::cast_slice(indices),
        }
        engine.run(buffers);
        for ((tensor, into), group) in self.tensors[2..].iter().zip(&mut written).zip(&mut groups[2..]) {
            let Some(tensor @ Dense { plane, element_size, .. }) = *tensor else { continue };
            let Some(into) = into.from(tensor.byte(first)) else { continue };
            let matrix = Matrix { rows: plane, columns: count, pitches: [self.group, plane], element_size };
            let into = &mut into[..count * plane * element_size];
            fetch(into);
            transpose(group.get(), matrix, into);
        }
    }
}

/// Asks for a group's planes in order, because a transposition visits them in one that the processor can't foresee.
fn fetch(planes: &[u8]) {
    vectorized!(simd => prefetch(simd, planes, 0));
}

impl Engine for Grouped {
    fn name(&self) -> String {
        format!("grouped_{}", self.team.workspace().engine.name())
    }

    fn run(&mut self, Buffers { input, gradient, indices, output, indices_out, .. }: Buffers<'_>) {
        let byte =
            |slot: usize, unit: usize| self.tensors[slot].map_or(0, |tensor| tensor.byte(unit * self.group));
        self.team.run(
            (Part::whole(indices_out.map(bytemuck::cast_slice_mut)), Part::whole(output)),
            |(indices, values), unit| {
                let (indices, values) = (indices.split(byte(2, unit)), values.split(byte(3, unit)));
                ((indices.0, values.0), (indices.1, values.1))
            },
            |units, (mut found, mut values), workspace| {
                for unit in units {
                    let read = [input, gradient, bytemuck::cast_slice(indices)];
                    self.pool(unit * self.group, read, [&mut found, &mut values], workspace);
                }
            },
        );
    }
}

impl Pooling {
    /// The same windows over one dense item with this many channels, which come last.
    fn with_channels_last(&self, channels: usize) -> Self {
        let reshaped = |info: &TensorInfo| {
            let spatial = match self.layout {
                Layout::ChannelsFirst => &info.shape()[2..],
                Layout::ChannelsLast => &info.shape()[1..info.shape().len() - 1],
            };
            info.dense(&[&[1], spatial, &[channels]].concat())
        };
        let [unpooled, pooled, indices, output] =
            [&self.unpooled, &self.pooled, &self.indices, &self.output].map(reshaped);
        let mut job =
            Self { layout: Layout::ChannelsLast, unpooled, pooled, indices, output, ..self.clone() };
        (job.whole[CHANNEL], job.whole[BATCH], job.origin[CHANNEL], job.origin[BATCH]) = (channels, 1, 0, 0);
        job
    }
}
