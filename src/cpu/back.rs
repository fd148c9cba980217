//! Backward and unpool. A thread takes whole planes, and scatters each row of windows into one.

use super::engine::{Buffers, Engine};
use super::forward;
use super::tensors::{Coordinates, Planes, Strided};
use super::threads::{Part, Team};
use super::vectors::{Word, vectorized};
use super::windows::{Numbering, Side, Window, Windows};
use crate::geometry::Direction;
use crate::tensor::zeroed;
use crate::{Indices, Job, Result, Slot};

pub struct Back {
    scatter: Scatter,
    /// The forward pass that finds the winners again, and room for them.
    winners: Option<(Box<dyn Engine>, Vec<u32>)>,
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
    /// The forward input, if its NaNs get no gradient.
    mask: Option<Strided>,
    divides_by_tally: bool,
}

struct Workspace {
    plane: Vec<f64>,
    /// A row of the pooled tensor, and the same spread out along x.
    pooled: Vec<Word>,
    spread: Vec<f64>,
    /// A plane of the forward input, if NaNs are ignored.
    mask: Vec<Word>,
}

impl Back {
    pub fn new(job: &Job) -> Result<Self> {
        let (planes, unpools) = (Planes::of(job), job.direction == Direction::Unpool);
        let output = Strided::of(job, Slot::Output);
        let (mut numbering, mut winners) = (None, None);
        if job.op.reduce.selects() {
            let indices = job.op.indices.unwrap_or(Indices::Plane);
            let forward = Job::forward(&job.op.clone().indices(indices), &job.unpooled)?;
            numbering = Some((Numbering::new(job, indices), Strided::of(&forward, Slot::Indices)));
            if job.tensor(Slot::Indices).is_none() {
                winners = Some((forward::engine(&forward)?, zeroed(job.pooled.element_count())?));
            }
        }
        let mask = (!unpools && job.ignores_nan()).then(|| Strided::of(job, Slot::Input));
        let inner = planes.inner as u64;
        let size = job.axes.iter().fold(inner, |size, axis| size * u64::from(axis.size));
        let workspace = || {
            Ok(Workspace {
                plane: zeroed(size)?,
                pooled: zeroed(inner * u64::from(job.axes[0].outputs))?,
                spread: zeroed(inner * u64::from(job.axes[0].size))?,
                mask: zeroed(if mask.is_some() { size } else { 0 })?,
            })
        };
        let scatter = Scatter {
            planes,
            windows: Windows::of(job),
            unpools,
            values: Strided::of(job, if unpools { Slot::Input } else { Slot::Gradient }),
            output,
            numbering,
            mask,
            divides_by_tally: job.divides_by_tally(),
        };
        let team =
            Team::new(planes.count, job.unpooled.element_count() + job.pooled.element_count(), workspace)?;
        Ok(Self { scatter, winners, team })
    }
}

impl Engine for Back {
    fn name(&self) -> String {
        let scatter = if self.scatter.unpools { "scatter_unpool" } else { "scatter_gradient" };
        self.winners.as_ref().map_or(scatter.into(), |(forward, _)| format!("{}+{scatter}", forward.name()))
    }

    fn run(&mut self, Buffers { input, gradient, mut indices, output, .. }: Buffers<'_>) {
        if let Some((forward, found)) = &mut self.winners {
            forward.run(Buffers { input, indices_out: Some(found), ..Buffers::default() });
            indices = found;
        }
        let scatter = &self.scatter;
        let values = if scatter.unpools { input } else { gradient };
        self.team.run(
            Part::whole(output),
            |output, plane| output.split(scatter.byte_address(scatter.planes.row(plane, 0, 0))),
            |planes, mut output, workspace| {
                planes
                    .for_each(|plane| scatter.plane(plane, [values, input], indices, workspace, &mut output))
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
        [values, input]: [&[u8]; 2],
        indices: &[u32],
        workspace: &mut Workspace,
        output: &mut Part<'_, u8>,
    ) {
        let (inner, length) = (self.planes.inner, workspace.spread.len());
        let rows = |[_, height, depth, ..]: [usize; 5]| {
            (0..height * depth).map(move |row| self.planes.row(plane, row % height, row / height))
        };
        if let Some(mask) = &self.mask {
            for (at, row) in rows(mask.sizes).zip(workspace.mask.chunks_mut(length)) {
                mask.decode(input, mask.address(at), inner, row);
            }
        }

        workspace.plane.fill(0.0);
        for at in rows(self.values.sizes) {
            self.values.decode(values, self.values.address(at), inner, &mut workspace.pooled);
            match &self.numbering {
                Some((numbering, dense)) => {
                    self.send_to_winners(at, numbering, &indices[dense.address(at)..], workspace)
                }
                None => self.share_out(at, workspace),
            }
        }

        for (total, &element) in workspace.plane.iter_mut().zip(&workspace.mask) {
            *total = if f32::from_le_bytes(element).is_nan() { 0.0 } else { *total };
        }
        for (at, row) in rows(self.output.sizes).zip(workspace.plane.chunks(length)) {
            let bytes = output.from(self.byte_address(at)).expect("going back always has an output");
            self.output.encode(bytes, inner, row);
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
                    let value = f64::from(f32::from_le_bytes(value));
                    *total = if self.unpools { value } else { *total + value };
                }
            }
        }
    }

    /// Spreads a row of gradients along x once, and adds that to each row of its windows.
    fn share_out(
        &self,
        [_, y, z, ..]: Coordinates,
        Workspace { plane, pooled, spread, mask }: &mut Workspace,
    ) {
        let (inner, tall, deep) = (self.planes.inner, self.windows.side(1, y), self.windows.side(2, z));
        let rows = || {
            self.windows
                .taps(2, deep)
                .flat_map(|z| self.windows.taps(1, tall).map(move |y| self.offset([0, y, z])))
        };
        let tally = |wide: Side, channel: usize| {
            let taps =
                rows().flat_map(|row| self.windows.taps(0, wide).map(move |x| row + x * inner + channel));
            taps.filter(|&tap| !f32::from_le_bytes(mask[tap]).is_nan()).count() as f64
        };
        vectorized!(_ => {
            spread.fill(0.0);
            for (x, gradients) in pooled.chunks_mut(inner).enumerate() {
                let wide = self.windows.side(0, x);
                let mut weight = Window::new([wide, tall, deep]).divisor.recip();
                if self.divides_by_tally {
                    weight = 1.0;
                    for (channel, gradient) in gradients.iter_mut().enumerate() {
                        *gradient = ((f64::from(f32::from_le_bytes(*gradient)) / tally(wide, channel))
                            as f32)
                            .to_le_bytes();
                    }
                }
                for tap in self.windows.taps(0, wide) {
                    for (total, &gradient) in spread[tap * inner..].iter_mut().zip(&*gradients) {
                        *total += f64::from(f32::from_le_bytes(gradient)) * weight;
                    }
                }
            }
            for row in rows() {
                plane[row..].iter_mut().zip(&*spread).for_each(|(total, term)| *total += term);
            }
        });
    }
}
