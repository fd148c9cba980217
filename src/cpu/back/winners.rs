//! Unpools values, or sends gradients to the winners of a `max` or `min`. A thread has a piece of the
//! result, and visits in order every window that reaches into it.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16, u32x16};

use super::pieces::{Piece, Pieces};
use crate::cpu::engine::{Buffers, Engine};
use crate::cpu::forward;
use crate::cpu::loops::chunk;
use crate::cpu::tensors::{Coordinates, Planes, Strided, longs};
use crate::cpu::vectors::{AHEAD, LANES, prefetch, vectorized};
use crate::cpu::windows::{Numbering, Side, Windows};
use crate::geometry::{CHANNEL, Pooling, Way};
use crate::tensor::zeroed;
use crate::{DType, Indices, Result, Slot};

/// Stands for the place of a value that goes nowhere in this piece.
const NOWHERE: usize = usize::MAX;
/// If indices differ by less than this within a window, an `f32` can divide them exactly.
const WIDEST_WINDOW: u64 = 1 << 21;

pub struct Winners {
    /// The forward pass that finds them again, and room for them.
    finder: Option<(Box<dyn Engine>, Vec<u32>)>,
    plan: Plan,
    pieces: Pieces<Workspace>,
}

struct Plan {
    inner: usize,
    windows: Windows,
    numbering: Numbering,
    /// It is absent if each index has to be taken apart by itself.
    lanes: Option<Lanes>,
    values: Strided,
    indices: Strided,
    unpools: bool,
    arrival: Arrival,
    /// The forward input, if its NaNs get no gradient.
    input: Option<Strided>,
    /// The bits that stay where no value goes.
    zero: u64,
}

/// What it takes to find the taps of a row of indices in vectors.
struct Lanes {
    /// How much an index grows with each tap along x, y and z.
    steps: [u32; 3],
    /// For each element of a row, the x of its window's first tap, its number of taps along x, and its channel.
    /// They have room for a last vector that reaches past the row.
    firsts: Vec<u32>,
    counts: Vec<u32>,
    channels: Vec<u32>,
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
    pub fn new(job: &Pooling) -> Result<Self> {
        let (planes, windows, unpools) = (Planes::of(job), Windows::of(job), job.way == Way::Unpool);
        let (kind, output) = (job.op.indices.unwrap_or(Indices::Plane), Strided::of(job, Slot::Output));
        let finding = job.forward_again(Some(kind));
        let finder = match job.tensor(Slot::Indices) {
            Some(_) => None,
            None => Some((forward::engine(&finding)?, zeroed(job.pooled.element_count())?)),
        };
        let input = (!unpools && job.ignores_nan()).then(|| Strided::of(job, Slot::Input));
        let arrival = match windows.most_overlap() {
            _ if input.is_some() || job.pooled.dtype() != output.dtype => Arrival::AddsApart,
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
            numbering,
            lanes: Lanes::new(job, kind, &numbering, &output),
            values: Strided::of(job, if unpools { Slot::Input } else { Slot::Gradient }),
            indices: Strided::of(if finder.is_some() { &finding } else { job }, Slot::Indices),
            unpools,
            arrival,
            input,
            zero: job.output.nearest(0.into()),
        };
        // A window is visited by every piece that it reaches into, so pieces are several windows long.
        let least = job.axes.map(|axis| {
            (axis.extent() as usize).saturating_mul(if axis.extent() > axis.stride { 8 } else { 1 })
        });
        let workspace = |[width, height, depth]: [usize; 3]| {
            let row = (planes.inner * width.max(job.axes[0].outputs as usize)) as u64;
            let apart = |length: u64| zeroed(if arrival == Arrival::AddsApart { length } else { 0 });
            Ok(Workspace {
                places: zeroed(row.next_multiple_of(LANES as u64))?,
                row: zeroed(row)?,
                totals: apart((planes.inner * width * height * depth) as u64)?,
            })
        };
        Ok(Self { pieces: Pieces::new(output, planes, least, &workspace)?, finder, plan })
    }
}

impl Lanes {
    fn new(job: &Pooling, kind: Indices, numbering: &Numbering, output: &Strided) -> Option<Self> {
        let steps =
            [0, 1, 2].map(|along| u64::from(numbering.strides[along]) * u64::from(job.axes[along].dilation));
        let reach =
            (0..3).map(|along| steps[along].saturating_mul((job.axes[along].taps_inside() - 1).into()));
        let span =
            [0, 1, 2, CHANNEL].map(|axis| (output.sizes[axis] - 1) as u64 * output.strides[axis] as u64);
        let inner = Planes::of(job).inner;
        let suits = matches!(kind, Indices::Plane | Indices::Image | Indices::Tensor)
            && !job.kept_apart.contains(&true)
            && reach.fold(0, u64::saturating_add) < WIDEST_WINDOW
            && span[..if inner > 1 { 4 } else { 3 }].iter().sum::<u64>() < i32::MAX as u64;
        let sides =
            || Windows::of(job).sides(0).into_iter().flat_map(|side| std::iter::repeat_n(side, inner));
        suits.then(|| Self {
            steps: steps.map(|step| step.min(WIDEST_WINDOW) as u32),
            firsts: sides().map(|side| side.first as u32).chain([0; LANES]).collect(),
            counts: sides().map(|side| side.count as u32).chain([0; LANES]).collect(),
            channels: (0..job.axes[0].outputs).flat_map(|_| 0..inner as u32).chain([0; LANES]).collect(),
        })
    }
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
            [0, 1, 2, CHANNEL].map(|axis| output.strides[axis])
        };
        // A row is cleared just before the first value can reach it, so that it is still in the nearest cache.
        let mut uncleared = piece.rows().filter(|_| self.arrival != Arrival::AddsApart).peekable();
        let mut clear_to = |last: [usize; 2], bytes: &mut [u8]| {
            while let Some(at) = uncleared.next_if(|at| [at[2], at[1]] <= last) {
                output.fill(&mut bytes[pieces.byte_in(piece, at)..], inner, length, self.zero);
            }
        };

        let ranges =
            [0, 1, 2].map(|along| self.windows.axes[along].outputs_over(piece.ranges[along].clone()));
        let mut at = piece.at;
        at[0] = ranges[0].start;
        let count = ranges[0].len() * inner;
        for at in (Piece { at, ranges }).rows().filter(|_| count > 0) {
            let sides = [1, 2].map(|along| self.windows.side(along, at[along]));
            self.locate(piece, strides, (at, sides), &indices[self.indices.address(at)..][..count], places);
            let (places, start) = (&places[..count], self.values.address(at));
            if self.arrival == Arrival::AddsApart {
                self.values.decode_doubles(values, start, inner, longs(&mut row[..count]));
                let (values, totals) = (longs(row).as_flattened(), longs(totals).as_flattened_mut());
                send(values, places, totals, |old, new| {
                    (f64::from_le_bytes(old) + f64::from_le_bytes(new)).to_le_bytes()
                });
                continue;
            }
            let size = output.dtype.size();
            let stored = if self.values.is_run(inner, count) {
                &values[start * size..]
            } else {
                let stored = &mut longs(row).as_flattened_mut()[..count * size];
                self.values.gather(values, start, inner, stored, size);
                stored
            };
            let last = |along: usize| {
                let Side { first, count, .. } = sides[along - 1];
                first + count.saturating_sub(1) * self.windows.axes[along].dilation as usize
            };
            clear_to([last(2), last(1)], bytes);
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
        clear_to([usize::MAX; 2], bytes);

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
    /// The row's windows have these sides along y and z. `places` has room for a last vector that reaches past it.
    fn locate(
        &self,
        piece: &Piece,
        strides: [usize; 4],
        (at, [tall, deep]): (Coordinates, [Side; 2]),
        indices: &[u32],
        places: &mut [usize],
    ) {
        let (starts, lengths) = (
            piece.ranges.each_ref().map(|it| it.start as u32),
            piece.ranges.each_ref().map(|it| it.len() as u32),
        );
        let Some(Lanes { steps, firsts, counts, channels }) = &self.lanes else {
            for (number, (into, &index)) in places.iter_mut().zip(indices).enumerate() {
                let (channel, [x, y, z, first_channel, batch]) = (number % self.inner, at);
                let tap = self
                    .numbering
                    .tap(index, [x + number / self.inner, y, z, first_channel + channel, batch]);
                let tap = tap.filter(|tap| (0..3).all(|along| piece.ranges[along].contains(&tap[along])));
                let place = |tap: [usize; 3]| {
                    (0..3).map(|along| (tap[along] - piece.at[along]) * strides[along]).sum::<usize>()
                };
                *into = tap.map_or(NOWHERE, |tap| place(tap) + channel * strides[CHANNEL]);
            }
            return;
        };
        let skipped = at[0] * self.inner;
        let [x_step, y_step, z_step, channel_step, _] = self.numbering.strides;
        let row =
            (tall.first as u32).wrapping_mul(y_step).wrapping_add((deep.first as u32).wrapping_mul(z_step));
        let (base, dilations) =
            (self.numbering.base(at).wrapping_add(row), self.windows.axes.map(|axis| axis.dilation));
        let (steps, inverses, strides) =
            (*steps, steps.map(|step| (step as f32).recip()), strides.map(|stride| stride as u32));
        let is_flat = self.windows.axes[2].size == 1 && deep.count == 1;
        let (count, places) = (indices.len(), places.as_chunks_mut::<LANES>().0);
        vectorized!(simd => for (number, places) in places[..count.div_ceil(LANES)].iter_mut().enumerate() {
            let (lane, splat) = (number * LANES, #[inline(always)] |value: u32| u32x16::splat(simd, value));
            prefetch(simd, &indices[lane..=lane], AHEAD);
            let mut index = [0; LANES];
            match indices[lane..].first_chunk() {
                Some(whole) => index = *whole,
                None => index[..count - lane].copy_from_slice(&indices[lane..]),
            }
            let first = u32x16::load_array_ref(simd, chunk(firsts, skipped + lane));
            let channel = u32x16::load_array_ref(simd, chunk(channels, skipped + lane));
            let firsts = [first, splat(tall.first as u32), splat(deep.first as u32)];
            let counts = [u32x16::load_array_ref(simd, chunk(counts, skipped + lane)), splat(tall.count as u32), splat(deep.count as u32)];
            let mut rest = u32x16::load_array(simd, index) - (first * x_step + channel * channel_step + base);
            // Going beyond any bound sets some bit of `excess`, which costs less than joining masks.
            let (mut excess, mut place) = (rest >> WIDEST_WINDOW.ilog2(), channel * strides[CHANNEL]);
            let (mut take_off,) = (#[inline(always)] |along: usize| {
                let mut tap = rest;
                if steps[along] != 1 {
                    let quotient = (f32x16::float_from(rest.bitcast::<i32x16<_>>()) + 0.5) * inverses[along];
                    tap = i32x16::truncate_from(quotient).bitcast();
                }
                let inside = firsts[along] + tap * dilations[along] - starts[along];
                excess |= ((tap + 1).max(counts[along]) ^ counts[along]) | (inside.max(lengths[along] - 1) ^ (lengths[along] - 1));
                (rest, place) = (rest - tap * steps[along], place + inside * strides[along]);
            },);
            if !is_flat {
                take_off(2);
            }
            take_off(1);
            take_off(0);
            let found = (excess | rest).simd_eq(0).select(place, splat(u32::MAX)).to_array();
            *places = std::array::from_fn(|lane| found[lane] as i32 as usize);
        });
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
