//! Backward of `lp` where the powers may be outside the range of an `f64`.
//!
//! With `S` for a window's sum of powers, an element `x` gets `|x|^p / x` times the sum over its windows of
//! `gradient * S^(1/p) / S`. Both sums are made one axis at a time, at a cost that doesn't depend on the window.

use std::ops::Range;

use super::vast::Vast;
use crate::cpu::engine::{Buffers, Engine};
use crate::cpu::tensors::{Coordinates, Planes, Strided, longs};
use crate::cpu::threads::{Part, Team};
use crate::cpu::windows::Windows;
use crate::geometry::{CHANNEL, Pooling};
use crate::tensor::zeroed;
use crate::{Result, Slot, progress};

pub struct Norms {
    power: f64,
    ignores_nan: bool,
    windows: Windows,
    planes: Planes,
    /// The input, the gradient and the output.
    tensors: [Strided; 3],
    /// Going forward and going back, along each axis: the range of the terms of each sum.
    ranges: [[Vec<Range<usize>>; 3]; 2],
    team: Team<Workspace>,
}

struct Workspace {
    /// One channel's powers, and the sums on the way from them and back.
    powers: Vec<Vast>,
    sums: [Vec<Vast>; 2],
    /// Sums up to the end of a stretch of a line.
    ends: Vec<Vast>,
    row: Vec<f64>,
}

/// Whether a sum has a term: a window an element, or going back, an element a window.
fn has(windows: &Windows, along: usize, goes_back: bool, [sum, term]: [usize; 2]) -> bool {
    let [output, element] = if goes_back { [term, sum] } else { [sum, term] };
    windows.has_tap(along, windows.side(along, output), element)
}

/// From the first term of each sum to its last.
fn ranges(windows: &Windows, along: usize, goes_back: bool) -> Vec<Range<usize>> {
    let axis = windows.axes[along];
    let range = |sum: usize| {
        let terms = if goes_back { axis.outputs_over(sum..sum + 1) } else { axis.inputs_under(sum..sum + 1) };
        let mut terms = terms.filter(|&term| has(windows, along, goes_back, [sum, term]));
        terms.next().map_or(0..0, |first| first..terms.next_back().unwrap_or(first) + 1)
    };
    (0..if goes_back { axis.size } else { axis.outputs } as usize).map(range).collect()
}

impl Norms {
    pub fn new(job: &Pooling, power: f64) -> Result<Self> {
        let (planes, sides) = (Planes::of(job), job.axes.map(|axis| u64::from(axis.size.max(axis.outputs))));
        let (room, longest) =
            (sides.into_iter().fold(1, u64::saturating_mul), sides.into_iter().fold(0, u64::max));
        let workspace = || {
            Ok(Workspace {
                powers: zeroed(room)?,
                sums: [zeroed(room)?, zeroed(room)?],
                ends: zeroed(longest)?,
                row: zeroed(longest)?,
            })
        };
        Ok(Self {
            // With a higher power, the exponents would have no digits left. It is a maximum long before then.
            power: power.min(1e12),
            ignores_nan: job.ignores_nan(),
            windows: Windows::of(job),
            planes,
            ranges: [false, true]
                .map(|goes_back| [0, 1, 2].map(|along| ranges(&Windows::of(job), along, goes_back))),
            tensors: [Slot::Input, Slot::Gradient, Slot::Output].map(|slot| Strided::of(job, slot)),
            team: Team::new(planes.count, job.unpooled.element_count().saturating_mul(256), workspace)?,
        })
    }

    /// Calls `visit` with each row of one channel of a tensor: where it is, its first element's number, and its elements.
    fn each_row(
        (tensor, bytes): (&Strided, &[u8]),
        [.., channel, batch]: Coordinates,
        row: &mut [f64],
        mut visit: impl FnMut(Coordinates, usize, &mut [f64]),
    ) {
        let [width, height, depth, ..] = tensor.sizes;
        for number in (0..height * depth).take_while(|_| progress::goes_on()) {
            let (at, row) = ([0, number % height, number / height, channel, batch], &mut row[..width]);
            tensor.decode_doubles(bytes, tensor.address(at), 1, longs(row));
            visit(at, number * width, row);
        }
    }

    /// Adds up along each axis in turn: over each window's taps, or going back, over each element's windows.
    fn add_up(&self, goes_back: bool, sums: &mut [Vec<Vast>; 2], ends: &mut [Vast]) {
        let mut sizes =
            self.windows.axes.map(|axis| if goes_back { axis.outputs } else { axis.size } as usize);
        for (along, axis) in self.windows.axes.iter().enumerate().filter(|(_, axis)| !axis.is_identity()) {
            let count = if goes_back { axis.size } else { axis.outputs } as usize;
            let (inner, length, [from, into]) =
                (sizes[..along].iter().product::<usize>(), sizes[along], &mut *sums);
            let (ranges, has) = (&self.ranges[usize::from(goes_back)][along], |at, term| {
                has(&self.windows, along, goes_back, [at, term])
            });
            for line in
                (0..inner * sizes[along + 1..].iter().product::<usize>()).take_while(|_| progress::goes_on())
            {
                let term = |at: usize| from[(line / inner * length + at) * inner + line % inner];
                let into = into[line / inner * count * inner + line % inner..].iter_mut().step_by(inner);
                let mut queue = Queue::default();
                for ((at, range), sum) in ranges.iter().enumerate().zip(into) {
                    *sum = match axis.dilation {
                        1 => queue.sum(range.clone(), term, ends),
                        _ => range
                            .clone()
                            .filter(|&it| has(at, it))
                            .map(term)
                            .fold(Vast::default(), Vast::plus),
                    };
                }
            }
            sizes[along] = count;
            sums.swap(0, 1);
        }
    }

    fn go_back(
        &self,
        [input, gradient]: [&[u8]; 2],
        at: Coordinates,
        workspace: &mut Workspace,
        output: &mut Part<'_, u8>,
    ) {
        let (Workspace { powers, sums, ends, row }, [inputs, gradients, outputs]) =
            (workspace, &self.tensors);
        let is_left_out = |value: f64| self.ignores_nan && value.is_nan();
        Self::each_row((inputs, input), at, row, |_, first, row| {
            for (power, &value) in powers[first..].iter_mut().zip(&*row) {
                *power = if is_left_out(value) { Vast::default() } else { Vast::raised(value, self.power) };
            }
        });
        sums[0].copy_from_slice(powers);
        self.add_up(false, sums, ends);
        Self::each_row((gradients, gradient), at, row, |_, first, row| {
            for (sum, &gradient) in sums[0][first..].iter_mut().zip(&*row) {
                let share = if sum.is_zero() { Vast::default() } else { sum.root(self.power).over(*sum) };
                *sum = share.times(Vast::of(gradient));
            }
        });
        self.add_up(true, sums, ends);
        Self::each_row((inputs, input), at, row, |at, first, row| {
            for ((value, sum), power) in row.iter_mut().zip(&sums[0][first..]).zip(&powers[first..]) {
                // An element that is in no window gets nothing, even if it is infinite.
                *value = match *value {
                    own if is_left_out(own) || sum.is_zero() => 0.0,
                    0.0 => sum.times(Vast::default()).value(),
                    own => sum.times(power.over(Vast::of(own))).value(),
                };
            }
            let bytes = output.from(outputs.address(at) * outputs.dtype.size());
            outputs.encode(bytes.expect("going back always has an output"), 1, row);
        });
    }
}

/// The sums of ranges whose ends never go back. The terms before `middle` have their sums up to there listed.
#[derive(Default)]
struct Queue {
    middle: usize,
    end: usize,
    rest: Vast,
}

impl Queue {
    #[inline(always)]
    fn sum(
        &mut self,
        Range { start, end }: Range<usize>,
        term: impl Fn(usize) -> Vast,
        ends: &mut [Vast],
    ) -> Vast {
        if start == end {
            return Vast::default();
        }
        if start >= self.middle {
            *self = Self { middle: end, end, rest: Vast::default() };
            (start..end).rev().fold(Vast::default(), |sum, at| {
                ends[at] = sum.plus(term(at));
                ends[at]
            });
        }
        self.rest = (std::mem::replace(&mut self.end, end)..end).map(term).fold(self.rest, Vast::plus);
        ends[start].plus(self.rest)
    }
}

impl Engine for Norms {
    fn name(&self) -> String {
        "norms".into()
    }

    fn run(&mut self, Buffers { input, gradient, output, .. }: Buffers<'_>) {
        let outputs = &self.tensors[2];
        self.team.run(
            Part::whole(output),
            |output, plane| {
                output.split(outputs.address(self.planes.row(plane, 0, 0)) * outputs.dtype.size())
            },
            |planes, mut output, workspace| {
                for (plane, channel) in
                    planes.flat_map(|plane| (0..self.planes.inner).map(move |it| (plane, it)))
                {
                    let mut at = self.planes.row(plane, 0, 0);
                    at[CHANNEL] += channel;
                    self.go_back([input, gradient], at, workspace, &mut output);
                }
            },
        );
    }
}
