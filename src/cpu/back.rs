//! Backward and unpool. A thread takes whole planes, and scatters each row of windows into one.

use super::engine::{Buffers, Engine};
use super::forward;
use super::tensors::{Coordinates, Planes, Strided};
use super::threads::{Part, Team};
use super::vectors::{Long, vectorized};
use super::windows::{Numbering, Side, Window, Windows};
use crate::geometry::Direction;
use crate::tensor::zeroed;
use crate::{Indices, Job, Result, Slot};

pub struct Back {
    scatter: Scatter,
    /// The forward pass that finds the winners again, and room for them.
    winners: Option<(Box<dyn Engine>, Vec<u32>)>,
    /// The same for the norms.
    norms: Option<(Box<dyn Engine>, Vec<u8>)>,
    team: Team<Workspace>,
}

struct Scatter {
    planes: Planes,
    windows: Windows,
    unpools: bool,
    values: Strided,
    output: Strided,
    /// How the winners are numbered, and where their dense indices are.
    numbering: Option<(Numbering, Strided)>,
    /// A norm's `p`, and where the dense norms are.
    norm: Option<(f64, Strided)>,
    /// The forward input, if it is needed for its NaNs or its norms.
    input: Option<Strided>,
    ignores_nan: bool,
    divides_by_tally: bool,
    /// The bits that unpooling leaves where no value goes.
    zero: u64,
}

/// Gradients are `f64`s. Unpooled values keep their own bits in the same room.
struct Workspace {
    plane: Vec<f64>,
    /// A row of the pooled tensor, its norms, and the same row spread out along x.
    pooled: Vec<f64>,
    norms: Vec<f64>,
    spread: Vec<f64>,
    /// A plane of the forward input, if that is needed.
    input: Vec<f64>,
}

fn longs(values: &mut [f64]) -> &mut [Long] {
    bytemuck::cast_slice_mut(values)
}

impl Back {
    pub fn new(job: &Job) -> Result<Self> {
        let (planes, unpools) = (Planes::of(job), job.direction == Direction::Unpool);
        let output = Strided::of(job, Slot::Output);
        let (mut numbering, mut winners, mut norm, mut norms) = (None, None, None, None);
        if job.op.reduce.selects() {
            let indices = job.op.indices.unwrap_or(Indices::Plane);
            let forward = Job::forward(&job.op.clone().indices(indices), &job.unpooled)?;
            numbering = Some((Numbering::new(job, indices), Strided::of(&forward, Slot::Indices)));
            if job.tensor(Slot::Indices).is_none() {
                winners = Some((forward::engine(&forward)?, zeroed(job.pooled.element_count())?));
            }
        }
        if let Some(power) = job.op.reduce.norm_power() {
            let forward = job.norms();
            norm = Some((power.into(), Strided::of(&forward, Slot::Output)));
            norms = Some((forward::engine(&forward)?, zeroed(forward.output().buffer_size())?));
        }
        let ignores_nan = !unpools && job.ignores_nan();
        let input = (ignores_nan || norm.is_some()).then(|| Strided::of(job, Slot::Input));
        let inner = planes.inner as u64;
        let size = job.axes.iter().fold(inner, |size, axis| size * u64::from(axis.size));
        let row = inner * u64::from(job.axes[0].outputs);
        let workspace = || {
            Ok(Workspace {
                plane: zeroed(size)?,
                pooled: zeroed(row)?,
                norms: zeroed(if norm.is_some() { row } else { 0 })?,
                spread: zeroed(inner * u64::from(job.axes[0].size))?,
                input: zeroed(if input.is_some() { size } else { 0 })?,
            })
        };
        let scatter = Scatter {
            planes,
            windows: Windows::of(job),
            unpools,
            values: Strided::of(job, if unpools { Slot::Input } else { Slot::Gradient }),
            output,
            numbering,
            norm,
            input,
            ignores_nan,
            divides_by_tally: job.divides_by_tally(),
            zero: job.output().nearest(0.into()),
        };
        let team =
            Team::new(planes.count, job.unpooled.element_count() + job.pooled.element_count(), workspace)?;
        Ok(Self { scatter, winners, norms, team })
    }
}

impl Engine for Back {
    fn name(&self) -> String {
        let scatter = if self.scatter.unpools { "scatter_unpool" } else { "scatter_gradient" };
        let forward = self.winners.as_ref().map(|it| &it.0).or(self.norms.as_ref().map(|it| &it.0));
        forward.map_or(scatter.into(), |forward| format!("{}+{scatter}", forward.name()))
    }

    fn run(&mut self, Buffers { input, gradient, mut indices, output, .. }: Buffers<'_>) {
        if let Some((forward, found)) = &mut self.winners {
            forward.run(Buffers { input, indices_out: Some(found), ..Buffers::default() });
            indices = found;
        }
        let mut norms: &[u8] = &[];
        if let Some((forward, found)) = &mut self.norms {
            forward.run(Buffers { input, output: Some(found), ..Buffers::default() });
            norms = found;
        }
        let scatter = &self.scatter;
        let values = if scatter.unpools { input } else { gradient };
        self.team.run(
            Part::whole(output),
            |output, plane| output.split(scatter.byte_address(scatter.planes.row(plane, 0, 0))),
            |planes, mut output, workspace| {
                planes.for_each(|plane| {
                    scatter.plane(plane, [values, input, norms], indices, workspace, &mut output)
                })
            },
        );
    }
}

impl Scatter {
    fn byte_address(&self, at: Coordinates) -> usize {
        self.output.address(at) * self.output.dtype.size()
    }

    /// Where a pixel is in a workspace's plane.
    fn offset(&self, [x, y, z]: [usize; 3]) -> usize {
        let [width, height, ..] = self.output.sizes;
        ((z * height + y) * width + x) * self.planes.inner
    }

    fn plane(
        &self,
        plane: usize,
        [values, input, norms]: [&[u8]; 3],
        indices: &[u32],
        workspace: &mut Workspace,
        output: &mut Part<'_, u8>,
    ) {
        let (inner, length) = (self.planes.inner, workspace.spread.len());
        let rows = |[_, height, depth, ..]: [usize; 5]| {
            (0..height * depth).map(move |row| self.planes.row(plane, row % height, row / height))
        };
        if let Some(stored) = &self.input {
            for (at, row) in rows(stored.sizes).zip(workspace.input.chunks_mut(length)) {
                stored.decode_doubles(input, stored.address(at), inner, longs(row));
            }
        }

        longs(&mut workspace.plane).fill(self.zero.to_le_bytes());
        for at in rows(self.values.sizes) {
            let (start, pooled) = (self.values.address(at), longs(&mut workspace.pooled));
            match self.unpools {
                true => {
                    self.values.gather(values, start, inner, pooled.as_flattened_mut(), size_of::<Long>())
                }
                false => self.values.decode_doubles(values, start, inner, pooled),
            }
            match (&self.numbering, &self.norm) {
                (Some((numbering, dense)), _) => {
                    self.send_to_winners(at, numbering, &indices[dense.address(at)..], workspace)
                }
                (None, Some((power, dense))) => {
                    dense.decode_doubles(norms, dense.address(at), inner, longs(&mut workspace.norms));
                    self.share_by_slope(at, *power, workspace);
                }
                (None, None) => self.share_out(at, workspace),
            }
        }

        if self.ignores_nan {
            for (total, element) in workspace.plane.iter_mut().zip(&workspace.input) {
                *total = if element.is_nan() { 0.0 } else { *total };
            }
        }
        for (at, row) in rows(self.output.sizes).zip(workspace.plane.chunks(length)) {
            let bytes = output.from(self.byte_address(at)).expect("going back always has an output");
            match self.unpools {
                true => self.output.scatter(bytes, inner, bytemuck::cast_slice(row), size_of::<Long>()),
                false => self.output.encode(bytes, inner, row),
            }
        }
    }

    fn send_to_winners(
        &self,
        row: Coordinates,
        numbering: &Numbering,
        indices: &[u32],
        workspace: &mut Workspace,
    ) {
        let ([_, y, z, first_channel, batch], inner) = (row, self.planes.inner);
        for (x, (values, indices)) in workspace.pooled.chunks(inner).zip(indices.chunks(inner)).enumerate() {
            for (channel, (&value, &index)) in values.iter().zip(indices).enumerate() {
                if let Some(tap) = numbering.tap(index, [x, y, z, first_channel + channel, batch]) {
                    let total = &mut workspace.plane[self.offset(tap) + channel];
                    *total = if self.unpools { value } else { *total + value };
                }
            }
        }
    }

    /// Where each row of a window begins in a workspace's plane.
    fn rows_under(&self, [tall, deep]: [Side; 2]) -> impl Iterator<Item = usize> {
        self.windows
            .taps(2, deep)
            .flat_map(move |z| self.windows.taps(1, tall).map(move |y| self.offset([0, y, z])))
    }

    /// Where each tap of one channel of a window is.
    fn taps_of(&self, [wide, tall, deep]: [Side; 3], channel: usize) -> impl Iterator<Item = usize> {
        let inner = self.planes.inner;
        self.rows_under([tall, deep])
            .flat_map(move |row| self.windows.taps(0, wide).map(move |x| row + x * inner + channel))
    }

    fn tally(&self, sides: [Side; 3], channel: usize, input: &[f64]) -> f64 {
        self.taps_of(sides, channel).filter(|&tap| !input[tap].is_nan()).count() as f64
    }

    /// Spreads a row of gradients along x once, and adds that to each row of its windows.
    fn share_out(
        &self,
        [_, y, z, ..]: Coordinates,
        Workspace { plane, pooled, spread, input, .. }: &mut Workspace,
    ) {
        let (inner, tall, deep) = (self.planes.inner, self.windows.side(1, y), self.windows.side(2, z));
        vectorized!(_ => {
            spread.fill(0.0);
            for (x, gradients) in pooled.chunks_mut(inner).enumerate() {
                let wide = self.windows.side(0, x);
                let mut weight = Window::new([wide, tall, deep]).divisor.recip();
                if self.divides_by_tally {
                    weight = 1.0;
                    for (channel, gradient) in gradients.iter_mut().enumerate() {
                        *gradient /= self.tally([wide, tall, deep], channel, input);
                    }
                }
                for tap in self.windows.taps(0, wide) {
                    for (total, &gradient) in spread[tap * inner..].iter_mut().zip(&*gradients) {
                        *total += gradient * weight;
                    }
                }
            }
            for row in self.rows_under([tall, deep]) {
                plane[row..].iter_mut().zip(&*spread).for_each(|(total, term)| *total += term);
            }
        });
    }

    /// Gives each tap its window's gradient times `(|tap| / norm)^(p - 1)`, with the tap's sign.
    fn share_by_slope(&self, [_, y, z, ..]: Coordinates, power: f64, workspace: &mut Workspace) {
        let Workspace { plane, pooled, norms, input, .. } = workspace;
        let (inner, tall, deep) = (self.planes.inner, self.windows.side(1, y), self.windows.side(2, z));
        for (x, (gradients, norms)) in pooled.chunks(inner).zip(norms.chunks(inner)).enumerate() {
            let sides = [self.windows.side(0, x), tall, deep];
            for (channel, (gradient, &norm)) in gradients.iter().zip(norms).enumerate() {
                let divisor = if self.divides_by_tally {
                    self.tally(sides, channel, input)
                } else {
                    Window::new(sides).divisor
                };
                let gradient = gradient / divisor.sqrt();
                self.taps_of(sides, channel).for_each(|tap| {
                    plane[tap] += gradient
                        * match input[tap] {
                            _ if !norm.is_finite() => f64::NAN,
                            value if value == 0.0 || norm == 0.0 => 0.0,
                            value if power == 2.0 => value / norm,
                            value => (value.abs() / norm).powf(power - 1.0).copysign(value),
                        };
                });
            }
        }
    }
}
