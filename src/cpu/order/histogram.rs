//! Large windows of bytes, at a cost that hardly depends on their size (Perreault and Hébert).
//!
//! Each column of the input has a histogram of the rows under the windows, which moves down with them. A
//! window's histogram is the sum of its columns', and moves across. Both have two levels: sixteen buckets,
//! and sixteen values in each. Only the buckets that are looked into are kept up to date.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{u16x16, u32x16};

use super::padded::Padded;
use super::{Method, Tile, Void, Writer};
use crate::Result;
use crate::cpu::tensors::{Coordinates, Planes};
use crate::cpu::vectors::{vectorized, widen_halves};
use crate::cpu::weights::Data;
use crate::cpu::windows::Windows;
use crate::descriptor::Order;
use crate::geometry::Pooling;
use crate::tensor::zeroed;

/// About how many columns a tile has. Their histograms then stay in the second cache.
const TILE_COLUMNS: usize = 384;
/// A tile is at least this many windows wide and high, since its first ones are counted from nothing.
const WINDOWS_PER_TILE: usize = 3;
const TILE_ROWS: usize = 64;
/// With fewer new taps to a column for each window, the histograms cost more than the taps do.
const LEAST_COLUMN: u32 = 4;
/// Wider windows would have more histograms than is worth their memory.
const WIDEST: u32 = 1 << 14;

type Counts = [u16; 16];

pub struct Histogram {
    order: Order,
    padded: Padded,
    windows: Windows,
    inner: usize,
    bias: u8,
    nodata: Option<u8>,
    tile: [usize; 2],
    /// The most columns that a tile has.
    columns: usize,
}

pub struct Workspace {
    /// Each column's buckets.
    buckets: Vec<Counts>,
    /// For each bucket in turn, each column's values in it.
    values: Vec<Counts>,
    row: Vec<u8>,
    /// The columns of each window of the tile.
    spans: Vec<[u32; 2]>,
}

impl Histogram {
    pub fn new(job: &Pooling, order: Order) -> Option<Self> {
        let [x, y, z] = job.axes;
        let column = u64::from(y.taps_inside()) * u64::from(z.taps_inside());
        let is_worthwhile = column >= LEAST_COLUMN.into() || x.taps_inside() / 32 >= x.stride;
        let fits =
            column <= u16::MAX.into() && x.taps_inside() <= WIDEST && x.dilation == 1 && y.dilation == 1;
        if job.unpooled.dtype().size() > 1 || job.stencil.is_some() || !fits || !is_worthwhile {
            return None;
        }
        let outputs = |axis: &crate::geometry::Axis, least: usize| {
            let elements =
                least.max(WINDOWS_PER_TILE * axis.taps_inside().saturating_sub(axis.stride) as usize);
            let most = (elements / axis.stride.max(1) as usize).max(1);
            (axis.outputs as usize).div_ceil((axis.outputs as usize).div_ceil(most))
        };
        let tile = [outputs(&x, TILE_COLUMNS), outputs(&y, TILE_ROWS)];
        // Adaptive windows are up to one element further apart than their stride.
        let columns =
            ((tile[0] - 1) * (x.stride as usize + 1) + x.taps_inside() as usize).min(x.size as usize);
        let missing = job.missing();
        Some(Self {
            order,
            padded: Padded::of(job),
            windows: Windows::of(job),
            inner: Planes::of(job).inner,
            bias: missing.keys.sign as u8,
            nodata: missing.nodata.map(|bits| bits as u8),
            tile,
            columns,
        })
    }

    /// Adds `step`, which is 1 or -1, to the columns for each element of these rows of the input.
    fn count(
        &self,
        input: &[u8],
        at: Coordinates,
        [xs, ys]: [Range<usize>; 2],
        step: i16,
        workspace: &mut Workspace,
    ) {
        let [_, _, z, channel, batch] = at;
        let Workspace { buckets, values, row, .. } = workspace;
        for (y, z) in
            self.windows.taps(2, self.windows.side(2, z)).flat_map(|z| ys.clone().map(move |y| (y, z)))
        {
            self.padded.copy_row(input, [0, y, z, channel, batch], xs.clone(), 1, row);
            for (column, (&element, buckets)) in row[..xs.len()].iter().zip(&mut *buckets).enumerate() {
                let (key, step) =
                    (usize::from(element ^ self.bias), step * i16::from(Some(element) != self.nodata));
                for count in [&mut buckets[key / 16], &mut values[key / 16 * self.columns + column][key % 16]]
                {
                    *count = count.wrapping_add_signed(step);
                }
            }
        }
    }

    /// Finds the key of each window of one row of outputs.
    #[inline(always)]
    fn sweep<S: Simd>(
        &self,
        simd: S,
        workspace: &Workspace,
        count: usize,
        has_rows: bool,
        out: &mut Writer<'_, '_>,
    ) {
        let nothing = Moving { counts: u32x16::splat(simd, 0), columns: [0; 2] };
        let (mut buckets, mut values) = (nothing, [nothing; 16]);
        let values_in = |bucket: usize| &workspace.values[bucket * self.columns..][..self.columns];
        for (lane, &span) in workspace.spans[..count].iter().enumerate() {
            let sums = running_sums(buckets.move_to(span, &workspace.buckets));
            if sums[15] == 0 {
                out.results
                    .set_void(lane, if has_rows && span[0] < span[1] { Void::Missing } else { Void::Empty });
                continue;
            }
            let key = match self.order {
                Order::Median => {
                    let bucket = count_up_to(sums, sums[15] / 2);
                    let place = sums[15] / 2 - (sums[bucket] - buckets.counts[bucket]);
                    16 * bucket
                        + count_up_to(running_sums(values[bucket].move_to(span, values_in(bucket))), place)
                }
                Order::Quantile => unreachable!("its taps are gathered"),
                Order::Mode => {
                    let mut best = (0, 0);
                    for (bucket, values) in values.iter_mut().enumerate() {
                        // A bucket with no more taps than the best value has can't hold a better one.
                        if buckets.counts[bucket] > best.0 {
                            let counts = values.move_to(span, values_in(bucket));
                            let most = counts.reduce_max();
                            if most > best.0 {
                                best = (
                                    most,
                                    16 * bucket + counts.simd_eq(most).to_bitmask().trailing_zeros() as usize,
                                );
                            }
                        }
                    }
                    best.1
                }
            };
            out.results.keys.get()[lane] = key as u8;
        }
    }
}

/// The sum of some neighbouring columns' counts. It only ever moves to the right.
#[derive(Clone, Copy)]
struct Moving<S: Simd> {
    counts: u32x16<S>,
    columns: [u32; 2],
}

impl<S: Simd> Moving<S> {
    #[inline(always)]
    fn move_to(&mut self, [start, end]: [u32; 2], columns: &[Counts]) -> u32x16<S> {
        let simd = self.counts.simd;
        let (mut counts, [mut from, mut to]) = (self.counts, self.columns);
        // It begins afresh if it would drop more columns than it keeps.
        if start - from >= to.saturating_sub(start) {
            (counts, from, to) = (u32x16::splat(simd, 0), start, start);
        }
        for column in &columns[from as usize..start as usize] {
            counts -= widen_halves(u16x16::load_array_ref(simd, column)).bitcast::<u32x16<S>>();
        }
        for column in &columns[to as usize..end as usize] {
            counts += widen_halves(u16x16::load_array_ref(simd, column)).bitcast::<u32x16<S>>();
        }
        *self = Self { counts, columns: [start, end] };
        counts
    }
}

/// Each lane's sum with those before it.
#[inline(always)]
fn running_sums<S: Simd>(mut counts: u32x16<S>) -> u32x16<S> {
    counts += counts.shift_elements_right::<1>(0);
    counts += counts.shift_elements_right::<2>(0);
    counts += counts.shift_elements_right::<4>(0);
    counts + counts.shift_elements_right::<8>(0)
}

/// The lane that the tap at `place` is counted in, from their running sums. Those are all below 2^31.
#[inline(always)]
fn count_up_to<S: Simd>(sums: u32x16<S>, place: u32) -> usize {
    sums.cast_signed().simd_gt(place as i32).to_bitmask().trailing_zeros() as usize % 16
}

impl Method for Histogram {
    const NAME: &'static str = "histogram";
    type Workspace = Workspace;

    fn tile(&self) -> [usize; 2] {
        self.tile
    }

    fn workspace(&self) -> Result<Workspace> {
        let columns = self.columns as u64;
        Ok(Workspace {
            buckets: zeroed(columns)?,
            values: zeroed(16 * columns)?,
            row: zeroed(columns)?,
            spans: zeroed(self.tile[0] as u64)?,
        })
    }

    fn pool(
        &self,
        Data { elements: input, .. }: Data<'_>,
        tile: &Tile,
        workspace: &mut Workspace,
        out: &mut Writer<'_, '_>,
    ) {
        let range = |along: usize, output: usize| {
            let side = self.windows.side(along, output);
            side.first..side.first + side.count
        };
        let xs = range(0, tile.xs.start).start..range(0, tile.xs.end - 1).end;
        for (span, x) in workspace.spans.iter_mut().zip(tile.xs.clone()) {
            *span = [range(0, x).start, range(0, x).end].map(|column| (column - xs.start) as u32);
        }
        let [x, _, z, first_channel, batch] = tile.at;
        let has_planes = !range(2, z).is_empty();
        for channel in first_channel..first_channel + self.inner {
            let mut counted = 0..0;
            for y in tile.ys.clone() {
                let (at, ys) = ([x, y, z, channel, batch], range(1, y));
                if ys.start >= counted.end {
                    workspace.buckets.fill([0; 16]);
                    workspace.values.fill([0; 16]);
                    counted = ys.start..ys.start;
                }
                if !xs.is_empty() {
                    self.count(input, at, [xs.clone(), counted.start..ys.start], -1, workspace);
                    self.count(input, at, [xs.clone(), counted.end..ys.end], 1, workspace);
                }
                let has_rows = has_planes && !ys.is_empty();
                vectorized!(simd => self.sweep(simd, workspace, tile.xs.len(), has_rows, out));
                out.write(at, tile.xs.len(), 1);
                counted = ys;
            }
        }
    }
}
