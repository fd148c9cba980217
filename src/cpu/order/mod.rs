//! Medians, quantiles and modes. Each needs all of a window's taps at once, so they aren't folds. They work on
//! keys, which are unsigned integers in the elements' order.

mod gather;
mod histogram;
mod keys;
mod network;
mod padded;
mod ranked;
mod sorted;
mod tallies;

use std::ops::Range;

use super::engine::{Buffers, Engine};
use super::tensors::{Coordinates, Planes, Strided};
use super::threads::{Part, Team};
use super::vectors::Aligned;
use super::weights::Data;
use crate::descriptor::Order;
use crate::geometry::{Finish, Pooling};
use crate::tensor::zeroed;
use crate::{DType, Result, Slot, progress};
use keys::KeyLoops;
use ranked::{Ranked, Slide};
use tallies::{Present, Tournament};

/// About the nanoseconds of a tap that is gathered, of one byte in a network's exchange, and of an output of a histogram.
const GATHERED: f64 = 6.0;
const EXCHANGED_BYTE: f64 = 0.014;
const COUNTED: f64 = 20.0;

enum Choice {
    Network(sorted::Sorted),
    Histogram(histogram::Histogram),
    Ranked(Slide),
    Gather,
}

/// The quickest method that suits a job, and about how many nanoseconds it takes over an output.
fn choose(job: &Pooling, order: Order) -> (f64, Choice) {
    let (taps, size) = (job.most_taps() as f64, job.unpooled.dtype().size() as f64);
    let slide = Slide::new(job).map(|slide| (slide.cost(), Choice::Ranked(slide)));
    let general =
        slide.filter(|(cost, _)| *cost < GATHERED * taps).unwrap_or((GATHERED * taps, Choice::Gather));
    let network = EXCHANGED_BYTE * size * taps * taps.log2().powi(2) / 4.0;
    if job.has_weights() || order == Order::Quantile {
        general
    } else if let Some(method) = (network < general.0).then(|| sorted::Sorted::new(job, order)).flatten() {
        (network, Choice::Network(method))
    } else if let Some(method) = histogram::Histogram::new(job, order) {
        (COUNTED, Choice::Histogram(method))
    } else {
        general
    }
}

#[cfg(all(feature = "cpu", not(target_family = "wasm")))]
pub fn cost(job: &Pooling, order: Order) -> f64 {
    choose(job, order).0
}

pub fn engine(job: &Pooling, order: Order) -> Result<Box<dyn Engine>> {
    match choose(job, order).1 {
        Choice::Network(method) => Picking::boxed(job, method),
        Choice::Histogram(method) => Picking::boxed(job, method),
        Choice::Ranked(slide) if order == Order::Mode => {
            Picking::boxed(job, Ranked::<Tournament>::new(job, slide))
        }
        Choice::Ranked(slide) => Picking::boxed(job, Ranked::<Present>::new(job, slide)),
        Choice::Gather => Picking::boxed(job, gather::Gather::new(job, order)),
    }
}

/// A way of finding the keys of a tile of outputs.
trait Method: Send + Sync + 'static {
    const NAME: &'static str;
    type Workspace: Send;

    /// The most outputs of a tile, along x and y.
    fn tile(&self) -> [usize; 2];
    fn workspace(&self) -> Result<Self::Workspace>;
    fn pool(&self, data: Data<'_>, tile: &Tile, workspace: &mut Self::Workspace, out: &mut Writer<'_, '_>);
}

/// Some outputs of one plane.
struct Tile {
    /// The first of them.
    at: Coordinates,
    xs: Range<usize>,
    ys: Range<usize>,
}

/// Why an output has no key.
#[derive(Clone, Copy, PartialEq)]
enum Void {
    /// Its window has no tap inside the input, or no weight.
    Empty = 1,
    /// All of its taps are missing.
    Missing = 2,
}

/// One row of a tile's results.
struct Results {
    keys: Aligned,
    /// For each key, 0 or a [`Void`]. They are all 0 unless `has_voids`.
    voids: Vec<u8>,
    has_voids: bool,
    /// For each key of a quantile, the next key and the share of the way to it. It is empty for the others.
    nexts: Vec<(u64, f64)>,
}

impl Results {
    fn set_void(&mut self, lane: usize, void: Void) {
        (self.voids[lane], self.has_voids) = (void as u8, true);
    }
}

/// Turns keys into the output's elements.
struct Sink {
    input: DType,
    output: Strided,
    finish: Finish,
    loops: Box<dyn KeyLoops>,
}

struct Writer<'a, 'b> {
    sink: &'a Sink,
    results: &'a mut Results,
    output: &'a mut Part<'b, u8>,
}

impl Writer<'_, '_> {
    /// Writes the first `pixels` of the results as the row from `at`, with `channels` to a pixel.
    fn write(&mut self, at: Coordinates, pixels: usize, channels: usize) {
        let Sink { input, output, finish, loops } = self.sink;
        let (count, size) = (pixels * channels, output.dtype.size());
        let bytes = self.output.from(output.address(at) * size).expect("a job with no indices has an output");
        let keys = &mut self.results.keys.get()[..count * input.size()];
        if finish.converts || finish.avoids_nodata || !self.results.nexts.is_empty() {
            for lane in 0..count {
                let (next, share) = self.results.nexts.get(lane).copied().unwrap_or_default();
                let ends = [input.load(keys, lane), next].map(|key| input.value(input.keys().bits(key)));
                output.dtype.store(bytes, output.offset(lane, channels), finish.between(ends, share));
            }
        } else {
            loops.to_elements(keys);
            output.scatter(bytes, channels, keys, size);
        }
        if std::mem::take(&mut self.results.has_voids) {
            for (lane, void) in
                self.results.voids[..count].iter_mut().enumerate().filter(|(_, void)| **void != 0)
            {
                let bits =
                    if std::mem::take(void) == Void::Empty as u8 { finish.empty } else { finish.missing };
                output.dtype.store(bytes, output.offset(lane, channels), bits);
            }
        }
    }
}

struct Picking<M: Method> {
    name: String,
    method: M,
    sink: Sink,
    tiles: Tiles,
    team: Team<(M::Workspace, Results)>,
}

impl<M: Method> Picking<M> {
    fn boxed(job: &Pooling, method: M) -> Result<Box<dyn Engine>> {
        let (input, planes) = (job.unpooled.dtype(), Planes::of(job));
        let tiles =
            Tiles { planes, outputs: job.axes.map(|axis| axis.outputs as usize), tile: method.tile() };
        let lanes = (tiles.tile[0] * planes.inner) as u64;
        let workspace = || {
            let keys = Aligned::new(lanes * input.size() as u64 + keys::SLACK as u64)?;
            let nexts = zeroed(if job.op.reduce.picks_a_tap() { 0 } else { lanes })?;
            Ok((method.workspace()?, Results { keys, voids: zeroed(lanes)?, has_voids: false, nexts }))
        };
        let team =
            Team::new(tiles.units(), job.pooled.element_count().saturating_mul(job.most_taps()), workspace)?;
        let sink = Sink {
            input,
            output: Strided::of(job, Slot::Output),
            finish: job.finish(),
            loops: keys::loops(job),
        };
        Ok(Box::new(Self { name: format!("{}_{}", M::NAME, job.op.reduce), method, sink, tiles, team }))
    }
}

/// A unit of work is one tile if tiles are one row high, and otherwise a whole row of tiles. Either way
/// its outputs come after those of the unit before it.
#[derive(Clone, Copy)]
struct Tiles {
    planes: Planes,
    outputs: [usize; 3],
    tile: [usize; 2],
}

impl Tiles {
    fn units_across(self) -> usize {
        if self.tile[1] == 1 { self.outputs[0].div_ceil(self.tile[0]) } else { 1 }
    }

    fn units(self) -> usize {
        self.planes.count * self.outputs[2] * self.outputs[1].div_ceil(self.tile[1]) * self.units_across()
    }

    fn of_unit(self, unit: usize) -> impl Iterator<Item = Tile> {
        let ([width, height, depth], across) = (self.outputs, self.units_across());
        let (row, down) = (unit / across, height.div_ceil(self.tile[1]));
        let [_, y, z, channel, batch] =
            self.planes.row(row / down / depth, row % down * self.tile[1], row / down % depth);
        let starts = (unit % across * self.tile[0]..width).step_by(self.tile[0]);
        starts.take(if across > 1 { 1 } else { usize::MAX }).map(move |x| Tile {
            at: [x, y, z, channel, batch],
            xs: x..width.min(x + self.tile[0]),
            ys: y..height.min(y + self.tile[1]),
        })
    }
}

impl<M: Method> Engine for Picking<M> {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn run(&mut self, Buffers { input, weights, output, .. }: Buffers<'_>) {
        let (tiles, stored) = (self.tiles, self.sink.output);
        let first_byte =
            |unit| tiles.of_unit(unit).next().map_or(0, |tile| stored.address(tile.at) * stored.dtype.size());
        self.team.run(
            Part::whole(output),
            |output, unit| output.split(first_byte(unit)),
            |units, mut output, (workspace, results)| {
                let mut writer = Writer { sink: &self.sink, results, output: &mut output };
                for tile in units.flat_map(|unit| tiles.of_unit(unit)).take_while(|_| progress::goes_on()) {
                    self.method.pool(Data { elements: input, weights }, &tile, workspace, &mut writer);
                }
            },
        );
    }
}
