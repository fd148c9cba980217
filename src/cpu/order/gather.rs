//! Any window: its taps are copied out, and a median or a quantile is selected or the mode counted.

use super::padded::Padded;
use super::{Method, Tile, Void, Writer};
use crate::Result;
use crate::cpu::tensors::Planes;
use crate::cpu::weights::Data;
use crate::cpu::windows::Windows;
use crate::descriptor::Order;
use crate::geometry::{Chord, Missing, Place, Pooling, Stencil};
use crate::tensor::zeroed;

/// A row of outputs is cut into tiles of about this many taps, so that threads can share a long line.
const TILE_TAPS: u64 = 1 << 16;
/// The most pixels that are copied at a time.
const PIECE: usize = 1024;

pub struct Gather {
    order: Order,
    place: Place,
    stencil: Option<Stencil>,
    padded: Padded,
    weights: Option<Padded>,
    windows: Windows,
    missing: Missing,
    inner: usize,
    taps: u64,
}

impl Gather {
    pub fn new(job: &Pooling, order: Order) -> Self {
        let (padded, windows, inner) = (Padded::of(job), Windows::of(job), Planes::of(job).inner);
        Self {
            order,
            place: job.place(),
            stencil: job.stencil.clone(),
            padded,
            weights: Padded::weights(job),
            windows,
            missing: job.missing(),
            inner,
            taps: job.most_taps(),
        }
    }

    /// Calls `visit` with the first x, the y and the z of each run of a window's taps inside the input, and their number.
    fn each_run(&self, output: [usize; 3], mut visit: impl FnMut([usize; 3], usize)) {
        let (windows, [wide, tall, deep]) =
            (&self.windows, [0, 1, 2].map(|along| self.windows.side(along, output[along])));
        let Some(stencil) = &self.stencil else {
            let rows = windows.taps(2, deep).flat_map(|z| windows.taps(1, tall).map(move |y| (y, z)));
            return rows.for_each(|(y, z)| visit([wide.first, y, z], wide.count));
        };
        let sides = [0, 1, 2].map(|along| windows.axes[along].window(output[along] as u32));
        let [xs, ys, zs] = [0, 1, 2].map(|along| {
            sides[along].taps_before(0)..sides[along].taps_before(windows.axes[along].size.into())
        });
        for &Chord { at: [x, y, z], length } in
            stencil.chords.iter().filter(|it| ys.contains(&it.at[1]) && zs.contains(&it.at[2]))
        {
            let first = [x.max(xs.start), y, z];
            let position = |along: usize| {
                (sides[along].start + i64::from(first[along] * sides[along].dilation)) as usize
            };
            visit([0, 1, 2].map(position), (x + length).min(xs.end).saturating_sub(first[0]) as usize);
        }
    }

    /// The key that a window of one channel gives. A quantile also has the next key, and a share of the way to it.
    fn pick(
        &self,
        data: Data<'_>,
        [x, y, z, channel, batch]: [usize; 5],
        keys: &mut [u64],
        row: &mut [u8],
    ) -> Result<(u64, (u64, f64)), Void> {
        let (dtype, missing, dilation) =
            (self.padded.input.dtype, self.missing, self.windows.axes[0].dilation as usize);
        let (piece, mut count, mut is_empty, mut nan) = (PIECE.div_ceil(dilation), 0, true, None);
        let (row, weights) = row.split_at_mut(row.len() / 2);
        self.each_run([x, y, z], |[x, y, z], length| {
            for first in (0..length).step_by(piece) {
                let (start, taps) = (x + first * dilation, piece.min(length - first));
                let (at, pixels) = ([0, y, z, channel, batch], start..start + (taps - 1) * dilation + 1);
                self.weights
                    .iter()
                    .for_each(|tensor| tensor.copy_row(data.weights, at, pixels.clone(), 1, weights));
                self.padded.copy_row(data.elements, at, pixels, 1, row);
                let has_weight = |&at: &usize| {
                    self.weights.as_ref().is_none_or(|it| it.input.dtype.is_positive(weights, at))
                };
                let present =
                    (0..taps).map(|tap| tap * dilation).filter(has_weight).inspect(|_| is_empty = false);
                for bits in present.map(|at| dtype.load(row, at)).filter(|&bits| !missing.has(bits)) {
                    keys[count] = missing.keys.key(bits);
                    nan = if missing.keys.is_nan(bits) { Some(keys[count]) } else { nan };
                    count += 1;
                }
            }
        });
        let keys = &mut keys[..count];
        match (nan, self.order) {
            _ if is_empty => Err(Void::Empty),
            _ if count == 0 => Err(Void::Missing),
            (Some(nan), _) => Ok((nan, (0, 0.0))),
            (None, Order::Median | Order::Quantile) => {
                let (place, share) = self.place.among(count as u64);
                let (_, &mut key, above) = keys.select_nth_unstable(place as usize);
                let next = if share > 0.0 { above.iter().min().copied() } else { None };
                Ok((key, (next.unwrap_or(key), share)))
            }
            (None, Order::Mode) => {
                keys.sort_unstable();
                // Of equal maxima the last is kept, which is the lowest key.
                let longest = keys.chunk_by(u64::eq).rev().max_by_key(|run| run.len());
                longest.map(|run| (run[0], (0, 0.0))).ok_or(Void::Missing)
            }
        }
    }
}

impl Method for Gather {
    const NAME: &'static str = "gather";
    type Workspace = (Vec<u64>, Vec<u8>);

    fn tile(&self) -> [usize; 2] {
        [(TILE_TAPS / self.taps).clamp(1, self.windows.axes[0].outputs.into()) as usize, 1]
    }

    fn workspace(&self) -> Result<Self::Workspace> {
        Ok((zeroed(self.taps)?, zeroed((2 * PIECE * size_of::<u64>()) as u64)?))
    }

    fn pool(&self, data: Data<'_>, tile: &Tile, (keys, row): &mut Self::Workspace, out: &mut Writer<'_, '_>) {
        let [first, y, z, channel, batch] = tile.at;
        for lane in 0..tile.xs.len() * self.inner {
            match self.pick(
                data,
                [first + lane / self.inner, y, z, channel + lane % self.inner, batch],
                keys,
                row,
            ) {
                Ok((key, next)) => {
                    self.padded.input.dtype.store(out.results.keys.get(), lane, key);
                    out.results.nexts.get_mut(lane).into_iter().for_each(|place| *place = next);
                }
                Err(void) => out.results.set_void(lane, void),
            }
        }
        out.write(tile.at, tile.xs.len(), self.inner);
    }
}
