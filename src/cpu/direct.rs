//! Pools small windows over many channels in one sweep: each chunk of an output pixel is folded
//! from all its taps and stored, with no row in between.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::u32x16;

use super::engine::{Buffers, Engine};
use super::folds::{Fold, Vector};
use super::groups::{Grouping, Vectors};
use super::loops::{Row, Source, WIDE, lift_taps};
use super::reader::Reader;
use super::sink::{Destination, Sink};
use super::tensors::{Coordinates, Planes};
use super::threads::{Part, Team};
use super::vectors::{AHEAD, Accumulator, LANES, elements, elements_mut, prefetch, vectorized};
use super::windows::{Side, Window, Windows};
use crate::Result;
use crate::geometry::{CHANNEL, Pooling};

const MOST_TAPS: usize = 9;
/// How many windows that are three wide, at stride 1, are made from one set of columns.
const GROUP: usize = 4;

/// Whether this traversal can do the job. The windows must be small and never empty, with no border or footprint, and the output
/// must have the input's type. Any indices must be a linear function of the winner's position.
pub fn suits(job: &Pooling, reader: Reader) -> bool {
    let (sink, windows) = (Sink::new(job, reader.form), Windows::of(job));
    let has_taps = |along: usize| {
        (0..job.axes[along].outputs as usize).all(|output| windows.side(along, output).count > 0)
    };
    job.most_taps() <= MOST_TAPS as u64
        && job.frame().is_none()
        && job.stencil.is_none()
        && reader.undecoded
        && reader.inner >= LANES
        && sink.alike
        && sink.indices.is_none_or(|(_, numbering)| numbering.linear)
        && sink.values.strides[CHANNEL] == 1
        && (0..3).all(has_taps)
}

pub struct Direct<F: Fold> {
    fold: F,
    reader: Reader,
    sink: Sink,
    planes: Planes,
    windows: Windows,
    alike: Vec<(Range<usize>, Side)>,
    /// The first tap along x of each output.
    firsts: Vec<usize>,
    /// Each channel's offset from its pixel's position, which is always zero.
    columns: Vec<u32>,
    team: Team<()>,
}

impl<F: Fold> Direct<F> {
    pub fn new(job: &Pooling, fold: F, reader: Reader) -> Result<Self> {
        let (planes, windows) = (Planes::of(job), Windows::of(job));
        let [width, height, depth] = job.axes.map(|axis| axis.outputs as usize);
        Ok(Self {
            fold,
            reader,
            sink: Sink::new(job, reader.form),
            planes,
            windows,
            alike: windows.alike_along_x(usize::MAX),
            firsts: (0..width).map(|output| windows.side(0, output).first).collect(),
            columns: reader.columns(F::POSITIONS, 1, 0)?,
            team: Team::new(
                planes.count * depth * height,
                job.unpooled.element_count() + job.pooled.element_count(),
                || Ok(()),
            )?,
        })
    }

    /// A unit is a row of outputs.
    fn row(&self, unit: usize) -> Coordinates {
        let [_, height, depth] = self.windows.axes.map(|axis| axis.outputs as usize);
        self.planes.row(unit / height / depth, unit % height, unit / height % depth)
    }

    fn pool_row(&self, input: &[F::In], mut at: Coordinates, into: &mut Destination<'_>) {
        let [_, y, z, channel, batch] = at;
        let (tall, deep) = (self.windows.side(1, y), self.windows.side(2, z));
        let [width, height, ..] = self.reader.input.sizes;
        for (outputs, wide) in &self.alike {
            // The taps of a window that starts at x = 0.
            let mut rows = [Row::default(); MOST_TAPS];
            let lines =
                self.windows.taps(2, deep).flat_map(|z| self.windows.taps(1, tall).map(move |y| (y, z)));
            let taps = lines.flat_map(|(y, z)| self.windows.taps(0, *wide).map(move |x| (x, y, z)));
            for (row, (x, y, z)) in rows.iter_mut().zip(taps) {
                *row = Row {
                    start: self.reader.input.address([x, y, z, channel, batch]),
                    position: ((z * height + y) * width + x) as u32,
                };
            }
            at[0] = outputs.start;
            let (rows, window) =
                (&rows[..wide.count * tall.count * deep.count], Window::new([*wide, tall, deep]));
            let firsts = &self.firsts[outputs.clone()];
            vectorized!(simd => self.pool_pixels(simd, input, rows, firsts, at, (wide.count, window), into));
        }
    }

    #[inline(always)]
    #[expect(clippy::too_many_arguments, reason = "it is the body of one loop")]
    fn pool_pixels<S: Simd>(
        &self,
        simd: S,
        input: &[F::In],
        rows: &[Row],
        firsts: &[usize],
        at: Coordinates,
        (wide, window): (usize, Window),
        into: &mut Destination<'_>,
    ) {
        let (fold, inner, limits) = (self.fold, self.planes.inner, self.sink.limits);
        let (value_address, index_address) = self.sink.addresses(at);
        let mut values = into.0.from(value_address).map(elements_mut::<F::In>);
        let mut indices = into.1.from(index_address);
        let [base, scale, per_channel] = self.sink.indices.as_ref().map_or([0; 3], |(_, numbering)| {
            [numbering.base(at), numbering.strides[0], numbering.strides[CHANNEL]]
        });
        let lane_bases = u32x16::from_fn(simd, |lane| lane as u32) * per_channel + base;
        let stride = self.sink.values.strides[0];
        let source = |first: usize| Source {
            elements: &input[first * inner..],
            columns: &self.columns,
            ahead: Some(AHEAD),
        };

        // Macros, because closures wouldn't be compiled for the instruction set.
        macro_rules! store {
            ($accs:expr, $pixel:expr, $channel:expr, $first:expr) => {
                let (accs, pixel, channel) = ($accs, $pixel, $channel);
                if let Some(values) = &mut values {
                    let vector = &mut values[pixel * stride + channel..][..LANES];
                    prefetch(simd, vector, AHEAD);
                    vector.copy_from_slice(&fold.elements(accs, window, limits));
                }
                if let (true, Some(indices)) = (F::POSITIONS, &mut indices) {
                    let found = (F::positions(simd, accs) + $first as u32) * scale
                        + lane_bases
                        + per_channel.wrapping_mul(channel as u32);
                    found.store_slice(&mut indices[pixel * inner + channel..][..LANES]);
                }
            };
        }
        // The last vector overlaps the one before it.
        let vectors_from =
            |first: usize| (first..inner.div_ceil(LANES)).map(|vector| (vector * LANES).min(inner - LANES));

        let x = self.windows.axes[0];
        let three_wide = (x.taps, x.stride, x.dilation) == (3, 1, 1) && !x.adaptive && wide == 3;
        let grouped = if three_wide { firsts.len() / GROUP * GROUP } else { 0 };
        for pixel in (0..grouped).step_by(GROUP) {
            for channel in vectors_from(0) {
                let group = fold_group(simd, fold, source(firsts[pixel]), rows, inner, channel);
                for (number, accs) in group.into_iter().enumerate() {
                    store!(accs, pixel + number, channel, firsts[pixel]);
                }
            }
        }
        for (pixel, &first) in firsts.iter().enumerate().skip(grouped) {
            let chunks = inner / (WIDE * LANES);
            for channel in (0..chunks).map(|chunk| chunk * WIDE * LANES) {
                let chunk = Vectors::<WIDE>::fold(simd, fold, source(first), rows, channel);
                for (number, accs) in chunk.into_iter().enumerate() {
                    store!(accs, pixel, channel + number * LANES, first);
                }
            }
            for channel in vectors_from(chunks * WIDE) {
                store!(
                    Vectors::<1>::fold(simd, fold, source(first), rows, channel)[0],
                    pixel,
                    channel,
                    first
                );
            }
        }
    }
}

/// Folds one vector of channels for each of [`GROUP`] neighbouring windows. `rows` are the taps of
/// the first of them.
#[inline(always)]
fn fold_group<S: Simd, F: Fold>(
    simd: S,
    fold: F,
    source: Source<'_, F::In>,
    rows: &[Row],
    inner: usize,
    channel: usize,
) -> [Vector<S, F>; GROUP] {
    // The next group reads its first two columns again, and the rest for the first time.
    let ahead = AHEAD.max(GROUP * inner * size_of::<F::In>());
    let mut columns = [F::Acc::load(simd, &[fold.empty(); LANES]); GROUP + 2];
    for (line, &[first, ..]) in rows.as_chunks::<3>().0.iter().enumerate() {
        for (x, column) in columns.iter_mut().enumerate() {
            let row = Row { start: first.start + x * inner, position: first.position + x as u32 };
            let [lifted] = lift_taps::<S, F, 1>(
                simd,
                fold,
                Source { ahead: (x >= 2).then_some(ahead), ..source },
                row,
                channel,
            );
            *column = if line == 0 { lifted } else { fold.combine_all(*column, lifted) };
        }
    }
    let [a, b, c, d, e, f] = columns;
    let (left, right) = (fold.combine_all(b, c), fold.combine_all(d, e));
    [
        fold.combine_all(a, left),
        fold.combine_all(left, d),
        fold.combine_all(c, right),
        fold.combine_all(right, f),
    ]
}

impl<F: Fold> Engine for Direct<F> {
    fn name(&self) -> String {
        format!("direct_{}", F::NAME)
    }

    fn run(&mut self, Buffers { input, output, indices_out, .. }: Buffers<'_>) {
        self.team.run(
            (Part::whole(output), Part::whole(indices_out)),
            |into, unit| self.sink.split(into, self.row(unit)),
            |units, mut into, ()| {
                units.for_each(|unit| self.pool_row(elements(input), self.row(unit), &mut into))
            },
        );
    }
}
