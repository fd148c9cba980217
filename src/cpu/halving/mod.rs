//! Pools windows that are two wide and don't overlap, over few channels, in one sweep with no row in between.

mod byte_means;
mod pairs;

use super::engine::{Buffers, Engine};
use super::folds::Fold;
use super::tensors::{Coordinates, Planes, Strided};
use super::threads::{Part, Team};
use crate::geometry::{Axis, Pooling};
use crate::{Result, Slot};

/// About the most outputs of a unit of work.
const UNIT: usize = 4096;

/// A way of making rows of outputs.
trait Method: Send + Sync {
    fn name(&self) -> String;
    fn sweep(&self, input: &[u8], rows: &Rows, output: &mut [u8]);
}

/// Some rows of outputs, and the rows of their taps. All of it counts elements.
struct Rows {
    count: usize,
    length: usize,
    /// Where the first one's rows of taps begin, and how many of those there are.
    starts: [usize; 4],
    taps: usize,
    /// How far the next one's taps are, and how far it is itself.
    steps: [usize; 2],
}

struct Halving {
    method: Box<dyn Method>,
    input: Strided,
    output: Strided,
    planes: Planes,
    /// A window's rows and slices, of which it has one or two.
    taps: [usize; 2],
    /// How many units there are along x, and how many rows one has.
    parts: usize,
    rows: usize,
    team: Team<()>,
}

/// The engine for means of plain bytes, if that is what `job` is.
pub fn of_bytes(job: &Pooling) -> Option<Result<Box<dyn Engine>>> {
    suits(job).then(|| byte_means::ByteMeans::new(job))?.map(|method| engine(job, Box::new(method)))
}

/// The engine for a `fold` that takes the input's elements as they are, if it suits the job.
pub fn of_fold(job: &Pooling, fold: impl Fold) -> Option<Result<Box<dyn Engine>>> {
    suits(job).then(|| pairs::Pairs::new(job, fold))?.map(|method| engine(job, Box::new(method)))
}

fn suits(job: &Pooling) -> bool {
    let tiles = |axis: &Axis| {
        axis.taps <= 2
            && axis.stride == axis.taps
            && axis.dilation == 1
            && !axis.adaptive
            && !axis.is_clipped()
    };
    let is_run = |slot| Strided::of(job, slot).is_run(Planes::of(job).inner, usize::MAX);
    job.axes[0].taps == 2
        && job.axes.iter().all(tiles)
        && job.op.indices.is_none()
        && job.frame().is_none()
        && job.stencil.is_none()
        && !job.finish().converts
        && is_run(Slot::Input)
        && is_run(Slot::Output)
}

fn engine(job: &Pooling, method: Box<dyn Method>) -> Result<Box<dyn Engine>> {
    let (input, output, planes) =
        (Strided::of(job, Slot::Input), Strided::of(job, Slot::Output), Planes::of(job));
    let [width, height, depth, ..] = output.sizes;
    let (parts, rows) = ((width * planes.inner).div_ceil(UNIT), (UNIT / (width * planes.inner)).max(1));
    let team = Team::new(
        planes.count * depth * height.div_ceil(rows) * parts,
        job.unpooled.element_count(),
        || Ok(()),
    )?;
    let taps = [job.axes[1].taps as usize, job.axes[2].taps as usize];
    Ok(Box::new(Halving { method, input, output, planes, taps, parts, rows, team }))
}

impl Halving {
    /// A unit's first output, and the x just past its last.
    fn unit(&self, number: usize) -> (Coordinates, usize) {
        let [width, height, depth, ..] = self.output.sizes;
        let (band, part, bands) = (number / self.parts, number % self.parts, height.div_ceil(self.rows));
        let mut at = self.planes.row(band / bands / depth, band % bands * self.rows, band / bands % depth);
        let [start, end] =
            [part, part + 1].map(|part| (part as u64 * width as u64 / self.parts as u64) as usize);
        at[0] = start;
        (at, end)
    }

    fn byte(&self, at: Coordinates) -> usize {
        self.output.address(at) * self.output.dtype.size()
    }
}

impl Engine for Halving {
    fn name(&self) -> String {
        format!("halving_{}", self.method.name())
    }

    fn run(&mut self, Buffers { input, output, .. }: Buffers<'_>) {
        let [tall, deep] = self.taps;
        self.team.run(
            Part::whole(output),
            |into, unit| into.split(self.byte(self.unit(unit).0)),
            |units, mut into, ()| {
                for (at @ [x, y, z, channel, batch], end) in units.map(|unit| self.unit(unit)) {
                    let start = |down, back| {
                        self.input.address([2 * x, y * tall + down, z * deep + back, channel, batch])
                    };
                    let rows = Rows {
                        count: self.rows.min(self.output.sizes[1] - y),
                        length: (end - x) * self.planes.inner,
                        starts: [
                            start(0, 0),
                            start(tall - 1, deep - 1),
                            start(tall - 1, 0),
                            start(0, deep - 1),
                        ],
                        taps: tall * deep,
                        steps: [tall * self.input.strides[1], self.output.strides[1]],
                    };
                    self.method.sweep(
                        input,
                        &rows,
                        into.from(self.byte(at)).expect("a job with no indices has an output"),
                    );
                }
            },
        );
    }
}
