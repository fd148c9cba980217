//! Pools small windows over many channels in one sweep: each chunk of an output pixel is folded
//! from all its taps and stored, with no row in between.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::u32x16;

use super::folds::Fold;
use super::loops::{Row, Source, WIDE, fold_taps};
use super::reader::{Reader, elements};
use super::sink::{Destination, Sink, Window};
use super::tensors::{Coordinates, Planes};
use super::threads::{Part, Team};
use super::vectors::{LANES, vectorized};
use super::windows::{Side, Windows};
use super::{Buffers, Engine};
use crate::geometry::CHANNEL;
use crate::{Job, Result};

const MOST_TAPS: usize = 9;

/// The input and output must be of one type, indices must follow positions, and no window empty.
pub fn suits(job: &Job, reader: Reader) -> bool {
    let (sink, windows) = (Sink::new(job, reader.undecoded), Windows::of(job));
    let small =
        job.axes.iter().map(|axis| u64::from(axis.taps_inside())).product::<u64>() <= MOST_TAPS as u64;
    let has_taps = |along: usize| {
        (0..job.axes[along].outputs as usize).all(|output| windows.side(along, output).count > 0)
    };
    small
        && reader.inner >= LANES
        && sink.alike
        && sink.indices.is_none_or(|(_, numbering)| numbering.is_linear())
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
    /// Zeros: all of a pixel's channels have its position.
    columns: Vec<u32>,
    team: Team<()>,
}

impl<F: Fold> Direct<F> {
    pub fn new(job: &Job, fold: F, reader: Reader) -> Result<Self> {
        let (planes, windows) = (Planes::of(job), Windows::of(job));
        let [width, height, depth] = job.axes.map(|axis| axis.outputs as usize);
        Ok(Self {
            fold,
            reader,
            sink: Sink::new(job, true),
            planes,
            windows,
            alike: windows.alike_along_x(usize::MAX),
            firsts: (0..width).map(|output| windows.side(0, output).first).collect(),
            columns: reader.columns::<F>(1, 0)?,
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
            vectorized!(simd => self.pool_pixels(simd, input, rows, firsts, at, window, into));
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
        window: Window,
        into: &mut Destination<'_>,
    ) {
        let (fold, inner, limits) = (self.fold, self.planes.inner, self.sink.limits);
        let (value_address, index_address) = self.sink.addresses(at);
        let (mut values, mut indices) = (into.0.from(value_address), into.1.from(index_address));
        let [base, scale, per_channel] = self.sink.indices.as_ref().map_or([0; 3], |(_, numbering)| {
            [numbering.base(at), numbering.strides[0], numbering.strides[CHANNEL]]
        });
        let lane_bases = u32x16::from_fn(simd, |lane| lane as u32) * per_channel + base;
        let (size, stride) = (size_of::<F::In>(), self.sink.values.strides[0]);

        for (pixel, &first) in firsts.iter().enumerate() {
            let source = Source { elements: &input[first * inner..], columns: &self.columns };
            let mut values = values.as_mut().map(|bytes| {
                bytemuck::cast_slice_mut::<_, F::In>(&mut bytes[pixel * stride * size..][..inner * size])
            });
            // A macro, because a closure wouldn't be compiled for the instruction set.
            macro_rules! pool {
                ($vectors:expr, $channel:expr) => {
                    for (number, accs) in fold_taps::<S, F, $vectors>(simd, fold, source, rows, $channel)
                        .into_iter()
                        .enumerate()
                    {
                        let channel = $channel + number * LANES;
                        if let Some(values) = &mut values {
                            values[channel..channel + LANES]
                                .copy_from_slice(&fold.elements(accs, window, limits));
                        }
                        if let (true, Some(indices)) = (F::POSITIONS, &mut indices) {
                            let found = (F::positions(simd, accs) + first as u32) * scale
                                + lane_bases
                                + per_channel.wrapping_mul(channel as u32);
                            found.store_slice(&mut indices[pixel * inner + channel..][..LANES]);
                        }
                    }
                };
            }
            let groups = inner / (WIDE * LANES);
            for group in 0..groups {
                pool!(WIDE, group * WIDE * LANES);
            }
            // The last vector overlaps the one before it.
            for vector in groups * WIDE..inner.div_ceil(LANES) {
                pool!(1, (vector * LANES).min(inner - LANES));
            }
        }
    }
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
