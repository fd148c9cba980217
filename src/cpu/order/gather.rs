//! Any window: its taps are copied out, and the median is selected or the mode counted.

use super::padded::Padded;
use super::{Method, Tile, Void, Writer};
use crate::Result;
use crate::cpu::tensors::Planes;
use crate::cpu::weights::Data;
use crate::cpu::windows::Windows;
use crate::descriptor::Order;
use crate::geometry::{Missing, Pooling};
use crate::tensor::zeroed;

/// A row of outputs is cut into tiles of about this many taps, so that threads can share a long line.
const TILE_TAPS: u64 = 1 << 16;
/// The most pixels that are copied at a time.
const PIECE: usize = 1024;

pub struct Gather {
    order: Order,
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
            padded,
            weights: Padded::weights(job),
            windows,
            missing: job.missing(),
            inner,
            taps: job.most_taps(),
        }
    }

    /// The key that a window of one channel gives.
    fn pick(
        &self,
        data: Data<'_>,
        [x, y, z, channel, batch]: [usize; 5],
        keys: &mut [u64],
        row: &mut [u8],
    ) -> Result<u64, Void> {
        let (windows, dtype, missing) = (&self.windows, self.padded.input.dtype, self.missing);
        let (wide, tall, deep) = (windows.side(0, x), windows.side(1, y), windows.side(2, z));
        if wide.count * tall.count * deep.count == 0 {
            return Err(Void::Empty);
        }
        let (dilation, mut count) = (windows.axes[0].dilation as usize, 0);
        let (piece, mut is_empty) = (PIECE.div_ceil(dilation), true);
        let (row, weights) = row.split_at_mut(row.len() / 2);
        for (y, z) in windows.taps(2, deep).flat_map(|z| windows.taps(1, tall).map(move |y| (y, z))) {
            for first in (0..wide.count).step_by(piece) {
                let (start, taps) = (wide.first + first * dilation, piece.min(wide.count - first));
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
                    if missing.keys.is_nan(bits) {
                        return Ok(missing.keys.key(bits));
                    }
                    keys[count] = missing.keys.key(bits);
                    count += 1;
                }
            }
        }
        let keys = &mut keys[..count];
        match self.order {
            _ if is_empty => Err(Void::Empty),
            _ if count == 0 => Err(Void::Missing),
            Order::Median => Ok(*keys.select_nth_unstable(count / 2).1),
            Order::Mode => {
                keys.sort_unstable();
                // Of equal maxima the last is kept, which is the lowest key.
                keys.chunk_by(u64::eq)
                    .rev()
                    .max_by_key(|run| run.len())
                    .map(|run| run[0])
                    .ok_or(Void::Missing)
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
                Ok(key) => self.padded.input.dtype.store(out.results.keys.get(), lane, key),
                Err(void) => out.results.set_void(lane, void),
            }
        }
        out.write(tile.at, tile.xs.len(), self.inner);
    }
}
