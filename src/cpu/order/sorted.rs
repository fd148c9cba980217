//! Sliding windows of up to a thousand taps, sorted side by side in the lanes of vectors.
//!
//! The rows under a tile are copied out as keys, and dealt into one strand for each step of the stride.
//! Each tap of neighbouring windows is then a run of neighbouring keys.

use std::ops::Range;

use super::keys::{self, KeyLoops, Lanes, SLACK, Survey};
use super::network::{self, Exchange};
use super::padded::Padded;
use super::{Method, Tile, Void, Writer};
use crate::cpu::across::thin_out;
use crate::cpu::tensors::Planes;
use crate::cpu::vectors::Aligned;
use crate::descriptor::Order;
use crate::geometry::Axis;
use crate::{Job, Result};

/// The most taps of a window. Bytes take fewer, because a histogram then does better.
const MOST_TAPS: u64 = 1024;
const MOST_BYTE_TAPS: u64 = 127;
/// Most of what is copied would go unused if windows, or their taps, were further apart than this.
const WIDEST_STEP: u32 = 32;
/// With fewer windows in a row, most lanes would be idle.
const LEAST_LANES: usize = 4;
/// About how many bytes the rows under a tile take, and the least that one of them does.
const TILE_BYTES: usize = 20 << 10;
const LEAST_ROW_BYTES: usize = 1024;
/// Windows that lack some taps go through a copy, this many bytes of each tap at a time.
const CHUNK: usize = 256;

pub struct Sorted {
    order: Order,
    padded: Padded,
    axes: [Axis; 3],
    loops: Box<dyn KeyLoops>,
    exchanges: Vec<Exchange>,
    /// The bytes of a key, and the keys of a pixel.
    size: usize,
    inner: usize,
    /// The outputs of a tile, and the keys from one strand to the next.
    width: usize,
    pitch: usize,
    /// The first key of each tap among the strands, and in the copy.
    taps: Vec<usize>,
    copied_taps: Vec<usize>,
}

pub struct Workspace {
    line: Aligned,
    strands: Aligned,
    /// For each tap, the lanes in which it is inside the input. Then the same for the lanes of a chunk.
    inside: [Vec<Range<usize>>; 2],
    firsts: Vec<usize>,
    copy: Aligned,
    spare: Aligned,
    /// For a chunk: its [`Survey`] and its results.
    chunk: [Aligned; 3],
}

impl Sorted {
    pub fn new(job: &Job, order: Order) -> Option<Self> {
        let (axes @ [x, y, z], size, inner) = (job.axes, job.unpooled.dtype().size(), Planes::of(job).inner);
        let count = axes.iter().map(|axis| axis.taps.into()).fold(1, u64::saturating_mul);
        let suits = count <= if size == 1 { MOST_BYTE_TAPS } else { MOST_TAPS }
            && axes.iter().all(|axis| !axis.adaptive)
            && x.stride.max(x.dilation) <= WIDEST_STEP
            && x.outputs as usize * inner >= LEAST_LANES;
        if !suits {
            return None;
        }
        let (stride, rows) = (x.stride as usize, (y.taps * z.taps) as usize);
        let most = (TILE_BYTES / rows / stride)
            .max(LEAST_ROW_BYTES)
            .div_ceil(inner * size)
            .max(x.extent() as usize / stride);
        let width = (x.outputs as usize).div_ceil((x.outputs as usize).div_ceil(most));
        let pitch =
            ((width + (x.extent() as usize - 1) / stride) * inner * size).next_multiple_of(SLACK) / size;
        let first = |tap: usize| {
            let (row, reach) = (tap / x.taps as usize, tap % x.taps as usize * x.dilation as usize);
            (row * stride + reach % stride) * pitch + reach / stride * inner
        };
        Some(Self {
            order,
            padded: Padded::of(job),
            axes,
            loops: keys::loops(job),
            exchanges: network::exchanges(count as usize, order),
            size,
            inner,
            width,
            pitch,
            taps: (0..count as usize).map(first).collect(),
            copied_taps: (0..count as usize).map(|tap| tap * CHUNK / size).collect(),
        })
    }

    /// Fills the strands, and says where each tap is inside the input and whether any key is a NaN or is missing.
    fn stage(&self, input: &[u8], tile: &Tile, workspace: &mut Workspace) -> bool {
        let ([x, y, z], pixel) = (self.axes, self.inner * self.size);
        let (stride, outputs) = (x.stride as usize, tile.xs.len());
        let [start, top, front] = [0, 1, 2].map(|along| self.axes[along].window(tile.at[along] as u32).start);
        let span = (outputs - 1) * stride + x.extent() as usize;
        let [first, end] = [start, start + span as i64].map(|place| place.clamp(0, x.size.into()));
        let lead = (first - start).clamp(0, span as i64) as usize;

        let (mut is_odd, inside) = (false, &mut workspace.inside[0]);
        for (tap, inside) in inside[..x.taps as usize].iter_mut().enumerate() {
            let place = start + (tap * x.dilation as usize) as i64;
            let before = |edge: i64| {
                ((edge - place).max(0) as u64).div_ceil(stride as u64).min(outputs as u64) as usize
            };
            *inside = before(0) * self.inner..before(x.size.into()) * self.inner;
        }
        // The first row comes last, because the others copy its ranges.
        for row in (0..(y.taps * z.taps) as usize).rev() {
            let at_y = top + (row % y.taps as usize * y.dilation as usize) as i64;
            let at_z = front + (row / y.taps as usize * z.dilation as usize) as i64;
            let exists =
                first < end && (0..y.size.into()).contains(&at_y) && (0..z.size.into()).contains(&at_z);
            for tap in 0..x.taps as usize {
                inside[row * x.taps as usize + tap] = if exists { inside[tap].clone() } else { 0..0 };
            }
            if !exists {
                continue;
            }
            let strands = &mut workspace.strands.get()[row * stride * self.pitch * self.size..];
            let line = if stride == 1 { &mut *strands } else { workspace.line.get() };
            let keys = &mut line[lead * pixel..][..(end - first) as usize * pixel];
            let at = [0, at_y as usize, at_z as usize, tile.at[3], tile.at[4]];
            self.padded.copy_row(input, at, first as usize..end as usize, self.inner, keys);
            is_odd |= self.loops.to_keys(keys);
            for step in (0..stride.min(x.extent() as usize)).filter(|_| stride > 1) {
                let count = (span - step).div_ceil(stride);
                let from = &workspace.line.get()[step * pixel..][..((count - 1) * stride + 1) * pixel];
                thin_out(from, pixel, stride, &mut strands[step * self.pitch * self.size..][..count * pixel]);
            }
        }
        is_odd
    }

    /// Finds the keys of some lanes whose windows may lack taps.
    fn pick_carefully(&self, lanes: Range<usize>, workspace: &mut Workspace, out: &mut Writer<'_, '_>) {
        let Workspace {
            strands,
            inside: [inside, in_chunk],
            firsts,
            copy,
            spare,
            chunk: [counts, nans, picked],
            ..
        } = workspace;
        let (size, dtype) = (self.size, self.padded.input.dtype);
        for start in lanes.clone().step_by(CHUNK / size) {
            let count = (CHUNK / size).min(lanes.end - start);
            for (tap, inside) in inside.iter().enumerate() {
                in_chunk[tap] = inside.start.saturating_sub(start)..inside.end.saturating_sub(start);
                firsts[tap] = self.taps[tap] + start;
            }
            let (staged, survey) = (
                Lanes { keys: strands.get(), taps: firsts, count },
                Survey { counts: counts.get(), nans: nans.get() },
            );
            self.loops.fill_absent(self.order, &staged, in_chunk, (copy.get(), CHUNK / size), survey);
            let copied = Lanes { keys: copy.get(), taps: &self.copied_taps, count };
            self.loops.pick(
                (self.order, &self.exchanges),
                &copied,
                Some(counts.get()),
                spare.get(),
                picked.get(),
            );

            let keys = out.results.keys.get()[start * size..][..count * size].iter_mut();
            keys.zip(picked.get().iter().zip(nans.get()))
                .for_each(|(key, (picked, nan))| *key = picked | *nan);
            if self.loops.has_zero(&counts.get()[..count * size]) {
                for lane in (0..count).filter(|&lane| dtype.load(counts.get(), lane) == 0) {
                    let has_taps = in_chunk.iter().any(|inside| inside.contains(&lane));
                    out.results.set_void(start + lane, if has_taps { Void::Missing } else { Void::Empty });
                }
            }
        }
    }
}

impl Method for Sorted {
    const NAME: &'static str = "network";
    type Workspace = Workspace;

    fn tile(&self) -> [usize; 2] {
        [self.width, 1]
    }

    fn workspace(&self) -> Result<Workspace> {
        let ([x, y, z], taps) = (self.axes, self.taps.len());
        let row = u64::from(x.stride) * (self.pitch * self.size) as u64;
        let room = |bytes: u64| Aligned::new(bytes + SLACK as u64);
        Ok(Workspace {
            line: room(row)?,
            strands: room(row * u64::from(y.taps * z.taps))?,
            inside: [vec![0..0; taps], vec![0..0; taps]],
            firsts: vec![0; taps],
            copy: room((taps * CHUNK) as u64)?,
            spare: room((taps * SLACK) as u64)?,
            chunk: [room(CHUNK as u64)?, room(CHUNK as u64)?, room(CHUNK as u64)?],
        })
    }

    fn pool(&self, input: &[u8], tile: &Tile, workspace: &mut Workspace, out: &mut Writer<'_, '_>) {
        let (is_odd, count) = (self.stage(input, tile, workspace), tile.xs.len() * self.inner);
        let whole = workspace.inside[0]
            .iter()
            .fold(0..count, |all, tap| all.start.max(tap.start)..all.end.min(tap.end));
        let whole = if is_odd || whole.is_empty() { 0..0 } else { whole };
        if !whole.is_empty() {
            let lanes = Lanes { keys: workspace.strands.get(), taps: &self.taps, count: whole.end };
            self.loops.pick(
                (self.order, &self.exchanges),
                &lanes,
                None,
                workspace.spare.get(),
                out.results.keys.get(),
            );
        }
        self.pick_carefully(0..whole.start, workspace, out);
        self.pick_carefully(whole.end..count, workspace, out);
        out.write(tile.at, tile.xs.len(), self.inner);
    }
}
