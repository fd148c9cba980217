//! Unpools values, or sends gradients to the winners of a `max` or `min`. A thread has a piece of the
//! result, and visits in order every window that reaches into it.

use super::pieces::{Piece, Pieces};
use crate::cpu::engine::{Buffers, Engine};
use crate::cpu::forward;
use crate::cpu::tensors::{Coordinates, Planes, Strided, longs};
use crate::cpu::windows::{Numbering, Side, Windows};
use crate::geometry::{CHANNEL, Direction};
use crate::tensor::zeroed;
use crate::{DType, Indices, Job, Result, Slot};

/// Stands for the place of a value that goes nowhere in this piece.
const NOWHERE: usize = usize::MAX;
/// The most positions from a window's first tap to its last that are worth a table.
const LONGEST_TABLE: usize = 1 << 16;

pub struct Winners {
    /// The forward pass that finds them again, and room for them.
    finder: Option<(Box<dyn Engine>, Vec<u32>)>,
    plan: Plan,
    pieces: Pieces<Workspace>,
}

struct Plan {
    inner: usize,
    windows: Windows,
    /// Each output's taps along x.
    wides: Vec<Side>,
    numbering: Numbering,
    /// How far each position is from a window's first tap along x, y and z, or far away if it is no tap.
    /// It is empty if indices don't follow from positions.
    steps: Vec<[u32; 3]>,
    values: Strided,
    indices: Strided,
    unpools: bool,
    arrival: Arrival,
    /// The forward input, if its NaNs get no gradient.
    input: Option<Strided>,
    /// The bits that stay where no value goes.
    zero: u64,
}

/// What a value does at its place.
#[derive(Clone, Copy, PartialEq)]
enum Arrival {
    Replaces,
    AddsInPlace,
    /// It adds to an `f64` in the workspace, which is then stored.
    AddsApart,
}

struct Workspace {
    places: Vec<usize>,
    row: Vec<f64>,
    totals: Vec<f64>,
}

impl Winners {
    pub fn new(job: &Job) -> Result<Self> {
        let (planes, windows, unpools) =
            (Planes::of(job), Windows::of(job), job.direction == Direction::Unpool);
        let (kind, output) = (job.op.indices.unwrap_or(Indices::Plane), Strided::of(job, Slot::Output));
        let finding = job.forward_again(Some(kind));
        let finder = match job.tensor(Slot::Indices) {
            Some(_) => None,
            None => Some((forward::engine(&finding)?, zeroed(job.pooled.element_count())?)),
        };
        let input = (!unpools && job.ignores_nan()).then(|| Strided::of(job, Slot::Input));
        let arrival = match windows.most_overlap() {
            _ if input.is_some() => Arrival::AddsApart,
            overlap if unpools || overlap == 1 => Arrival::Replaces,
            overlap if output.dtype == DType::F32 && overlap <= forward::DEEPEST_FLOAT_SUM => {
                Arrival::AddsInPlace
            }
            _ => Arrival::AddsApart,
        };
        let numbering = Numbering::new(job, kind);
        let plan = Plan {
            inner: planes.inner,
            windows,
            wides: windows.sides(0),
            numbering,
            steps: if numbering.linear { steps(job, &numbering) } else { Vec::new() },
            values: Strided::of(job, if unpools { Slot::Input } else { Slot::Gradient }),
            indices: Strided::of(if finder.is_some() { &finding } else { job }, Slot::Indices),
            unpools,
            arrival,
            input,
            zero: job.output().nearest(0.into()),
        };
        // A window is visited by every piece that it reaches into, so pieces are several windows long.
        let least = job.axes.map(|axis| {
            (axis.extent() as usize).saturating_mul(if axis.extent() > axis.stride { 8 } else { 1 })
        });
        let workspace = |[width, height, depth]: [usize; 3]| {
            let row = (planes.inner * width.max(plan.wides.len())) as u64;
            let apart = |length: u64| zeroed(if arrival == Arrival::AddsApart { length } else { 0 });
            Ok(Workspace {
                places: zeroed(row)?,
                row: zeroed(row)?,
                totals: apart((planes.inner * width * height * depth) as u64)?,
            })
        };
        Ok(Self { pieces: Pieces::new(output, planes, least, &workspace)?, finder, plan })
    }
}

fn steps(job: &Job, numbering: &Numbering) -> Vec<[u32; 3]> {
    let [x, y, z] = job.axes.map(|axis| (0..axis.taps_inside()).map(move |tap| tap * axis.dilation));
    let position = |step: [u32; 3]| {
        (0..3).map(|along| step[along] as usize * numbering.position_strides[along] as usize).sum::<usize>()
    };
    let reach = 1 + position(job.axes.map(|axis| (axis.taps_inside() - 1) * axis.dilation));
    if reach > LONGEST_TABLE {
        return Vec::new();
    }
    let mut steps = vec![[u32::MAX; 3]; reach];
    for step in
        z.flat_map(|z| y.clone().map(move |y| (y, z))).flat_map(|(y, z)| x.clone().map(move |x| [x, y, z]))
    {
        steps[position(step)] = step;
    }
    steps
}

impl Engine for Winners {
    fn name(&self) -> String {
        let scatter = if self.plan.unpools { "scatter_unpool" } else { "scatter_gradient" };
        self.finder.as_ref().map_or(scatter.into(), |(finder, _)| format!("{}+{scatter}", finder.name()))
    }

    fn run(&mut self, Buffers { input, gradient, mut indices, output, .. }: Buffers<'_>) {
        if let Some((finder, found)) = &mut self.finder {
            finder.run(Buffers { input, indices_out: Some(found), ..Buffers::default() });
            indices = found;
        }
        let (plan, pieces) = (&self.plan, &self.pieces);
        let values = if plan.unpools { input } else { gradient };
        pieces.write(output, &|piece, bytes, workspace| {
            plan.fill(pieces, piece, [values, input], indices, bytes, workspace)
        });
    }
}

impl Plan {
    fn fill(
        &self,
        pieces: &Pieces<Workspace>,
        piece: &Piece,
        [values, input]: [&[u8]; 2],
        indices: &[u32],
        bytes: &mut [u8],
        Workspace { places, row, totals }: &mut Workspace,
    ) {
        let (output, inner, length) = (&pieces.tensor, self.inner, piece.ranges[0].len() * self.inner);
        let slice = length * piece.ranges[1].len();
        let strides = if self.arrival == Arrival::AddsApart {
            totals.fill(0.0);
            [inner, length, slice, 1]
        } else {
            piece.rows().for_each(|at| {
                output.fill(&mut bytes[pieces.byte_in(piece, at)..], inner, length, self.zero)
            });
            [0, 1, 2, CHANNEL].map(|axis| output.strides[axis])
        };

        let ranges =
            [0, 1, 2].map(|along| self.windows.axes[along].outputs_over(piece.ranges[along].clone()));
        let mut at = piece.at;
        at[0] = ranges[0].start;
        let count = ranges[0].len() * inner;
        for at in (Piece { at, ranges }).rows().filter(|_| count > 0) {
            let (places, start) = (&mut places[..count], self.values.address(at));
            self.locate(piece, strides, at, &indices[self.indices.address(at)..], places);
            if self.arrival == Arrival::AddsApart {
                self.values.decode_doubles(values, start, inner, longs(&mut row[..count]));
                places
                    .iter()
                    .zip(&*row)
                    .filter(|(place, _)| **place != NOWHERE)
                    .for_each(|(&place, value)| totals[place] += value);
                continue;
            }
            let size = output.dtype.size();
            let stored = &mut longs(row).as_flattened_mut()[..count * size];
            self.values.gather(values, start, inner, stored, size);
            match (self.arrival, size) {
                (Arrival::AddsInPlace, _) => {
                    send(stored, places, bytes, |old, new| {
                        (f32::from_le_bytes(old) + f32::from_le_bytes(new)).to_le_bytes()
                    });
                }
                (_, 1) => send::<1>(stored, places, bytes, |_, new| new),
                (_, 2) => send::<2>(stored, places, bytes, |_, new| new),
                (_, 4) => send::<4>(stored, places, bytes, |_, new| new),
                _ => send::<8>(stored, places, bytes, |_, new| new),
            }
        }

        for (at, totals) in piece.rows().zip(totals.chunks_mut(length)) {
            if let Some(stored) = &self.input {
                stored.decode_doubles(input, stored.address(at), inner, longs(&mut row[..length]));
                totals
                    .iter_mut()
                    .zip(&*row)
                    .filter(|(_, value)| value.is_nan())
                    .for_each(|(total, _)| *total = 0.0);
            }
            output.encode(&mut bytes[pieces.byte_in(piece, at)..], inner, totals);
        }
    }

    /// Finds where in `piece` each value of the row from `at` goes, by these strides along x, y, z and the channels.
    fn locate(
        &self,
        piece: &Piece,
        strides: [usize; 4],
        at: Coordinates,
        indices: &[u32],
        places: &mut [usize],
    ) {
        let [first_x, y, z, first_channel, batch] = at;
        let (tall, deep) = (self.windows.side(1, y), self.windows.side(2, z));
        let (scale, per_channel) = (self.numbering.strides[0], self.numbering.strides[CHANNEL]);
        let [_, y_step, z_step] = self.numbering.position_strides;
        let row =
            (tall.first as u32).wrapping_mul(y_step).wrapping_add((deep.first as u32).wrapping_mul(z_step));
        let base = self.numbering.base(at).wrapping_add(row.wrapping_mul(scale));
        let ([xs, ys, zs], dilations) =
            (piece.ranges.clone(), self.windows.axes.map(|axis| axis.dilation as usize));
        let place = |[x, y, z]: [usize; 3], channel: usize| {
            let [x, y, z] = [x.wrapping_sub(xs.start), y.wrapping_sub(ys.start), z.wrapping_sub(zs.start)];
            let is_inside = (x < xs.len()) & (y < ys.len()) & (z < zs.len());
            let terms = [x, y, z, channel].into_iter().zip(strides);
            let place = terms.fold(0_usize, |sum, (at, stride)| sum.wrapping_add(at.wrapping_mul(stride)));
            std::hint::select_unpredictable(is_inside, place, NOWHERE)
        };
        let (mut x, mut channel) = (first_x, 0);
        for (into, &index) in places.iter_mut().zip(indices) {
            let wide = self.wides[x];
            *into = if self.steps.is_empty() {
                self.numbering
                    .tap(index, [x, y, z, first_channel + channel, batch])
                    .map_or(NOWHERE, |tap| place(tap, channel))
            } else {
                let first = base
                    .wrapping_add((wide.first as u32).wrapping_mul(scale))
                    .wrapping_add((channel as u32).wrapping_mul(per_channel));
                let distance = index.wrapping_sub(first);
                let distance = if scale == 1 {
                    distance
                } else if distance % scale == 0 {
                    distance / scale
                } else {
                    u32::MAX
                };
                let [along, down, back] =
                    self.steps.get(distance as usize).unwrap_or(&[u32::MAX; 3]).map(|step| step as usize);
                match (along < wide.count * dilations[0])
                    & (down < tall.count * dilations[1])
                    & (back < deep.count * dilations[2])
                {
                    true => place([wide.first + along, tall.first + down, deep.first + back], channel),
                    false => NOWHERE,
                }
            };
            (x, channel) = if channel + 1 == self.inner { (x + 1, 0) } else { (x, channel + 1) };
        }
    }
}

#[inline(always)]
fn send<const SIZE: usize>(
    values: &[u8],
    places: &[usize],
    into: &mut [u8],
    arrive: impl Fn([u8; SIZE], [u8; SIZE]) -> [u8; SIZE],
) {
    let (into, mut lost) = (into.as_chunks_mut::<SIZE>().0, [0; SIZE]);
    for (&place, &value) in places.iter().zip(values.as_chunks().0) {
        let element = into.get_mut(place).unwrap_or(&mut lost);
        *element = arrive(*element, value);
    }
}
