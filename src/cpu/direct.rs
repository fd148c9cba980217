//! Pools small windows over many channels in one sweep: each chunk of an output pixel is folded
//! from all its taps and stored, with no row in between.

use std::ops::Range;

use fearless_simd::Simd;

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

/// The input and output must be of one type, and no window empty.
pub fn suits(job: &Job, reader: Reader) -> bool {
    let (sink, windows) = (Sink::new(job, reader.undecoded), Windows::of(job));
    let small =
        job.axes.iter().map(|axis| u64::from(axis.taps_inside())).product::<u64>() <= MOST_TAPS as u64;
    let has_taps = |along: usize| {
        (0..job.axes[along].outputs as usize).all(|output| windows.side(along, output).count > 0)
    };
    small && reader.inner >= LANES && sink.alike && sink.values.strides[CHANNEL] == 1 && (0..3).all(has_taps)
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

    fn pool_row(&self, input: &[F::In], at: Coordinates, into: &mut Destination<'_>) {
        let [_, y, z, channel, batch] = at;
        let (tall, deep) = (self.windows.side(1, y), self.windows.side(2, z));
        for (outputs, wide) in &self.alike {
            let mut rows = [Row::default(); MOST_TAPS];
            let lines =
                self.windows.taps(2, deep).flat_map(|z| self.windows.taps(1, tall).map(move |y| (y, z)));
            let taps =
                lines.flat_map(|(y, z)| self.windows.taps(0, *wide).map(move |x| [x, y, z, channel, batch]));
            rows.iter_mut().zip(taps).for_each(|(row, tap)| row.start = self.reader.input.address(tap));

            let rows = &rows[..wide.count * tall.count * deep.count];
            let (address, _) = self.sink.addresses([outputs.start, y, z, channel, batch]);
            let bytes = into.0.from(address).expect("a job with no indices has an output");
            let whole = bytes.len() / size_of::<F::In>() * size_of::<F::In>();
            let (output, window) =
                (bytemuck::cast_slice_mut(&mut bytes[..whole]), Window::new([*wide, tall, deep]));
            vectorized!(simd => self.pool_pixels(simd, input, rows, &self.firsts[outputs.clone()], window, output));
        }
    }

    #[inline(always)]
    fn pool_pixels<S: Simd>(
        &self,
        simd: S,
        input: &[F::In],
        rows: &[Row],
        firsts: &[usize],
        window: Window,
        output: &mut [F::In],
    ) {
        let (fold, inner, limits, stride) =
            (self.fold, self.planes.inner, self.sink.limits, self.sink.values.strides[0]);
        for (pixel, &first) in firsts.iter().enumerate() {
            let (source, output) =
                (Source::plain(&input[first * inner..]), &mut output[pixel * stride..][..inner]);
            let mut at = 0;
            for group in output.as_chunks_mut::<LANES>().0.as_chunks_mut::<WIDE>().0 {
                for (elements, accs) in
                    group.iter_mut().zip(fold_taps::<S, F, WIDE>(simd, fold, source, rows, at))
                {
                    *elements = fold.elements(accs, window, limits);
                }
                at += WIDE * LANES;
            }
            // The last vector overlaps the one before it.
            while at < inner {
                at = at.min(inner - LANES);
                let [accs] = fold_taps::<S, F, 1>(simd, fold, source, rows, at);
                output[at..at + LANES].copy_from_slice(&fold.elements(accs, window, limits));
                at += LANES;
            }
        }
    }
}

impl<F: Fold> Engine for Direct<F> {
    fn name(&self) -> String {
        format!("direct_{}", F::NAME)
    }

    fn run(&mut self, Buffers { input, output, .. }: Buffers<'_>) {
        self.team.run(
            (Part::whole(output), Part::whole(None)),
            |into, unit| self.sink.split(into, self.row(unit)),
            |units, mut into, ()| {
                units.for_each(|unit| self.pool_row(elements(input), self.row(unit), &mut into))
            },
        );
    }
}
