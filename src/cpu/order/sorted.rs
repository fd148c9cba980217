//! Sliding windows of up to a thousand taps, sorted side by side in the lanes of vectors.
//!
//! The rows under a tile are copied out as keys, and dealt into one strand for each step of the stride.
//! Each tap of neighbouring windows is then a run of neighbouring keys.

use std::ops::Range;

use super::keys::{self, KeyLoops, Lanes, SLACK, Survey};
use super::network::{self, Exchange};
use super::padded::Padded;
use super::{Method, Tile, Void, Writer};
use crate::Result;
use crate::cpu::across::thin_out;
use crate::cpu::tensors::Planes;
use crate::cpu::vectors::Aligned;
use crate::cpu::weights::Data;
use crate::descriptor::Order;
use crate::geometry::{Axis, Pooling};

/// The most taps of a window. Boxes of bytes take fewer, because a histogram then does better.
const MOST_TAPS: u64 = 1024;
const MOST_BYTE_TAPS: u64 = 127;
/// Most of what is copied would go unused if windows, or their taps, were further apart than this.
const WIDEST_STEP: u32 = 32;
/// With fewer windows in a row, most lanes would be idle.
const LEAST_LANES: usize = 4;
/// About how many bytes the rows under a tile take, and the least that one of them does.
const TILE_BYTES: usize = 20 << 10;
const LEAST_ROW_BYTES: usize = 1024;
/// The most rows of outputs in a tile. Each keeps the input rows that it shares with the one before.
const TILE_ROWS: usize = 32;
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
    /// The first key of each tap along x among the strands of a row, and of every tap in the copy.
    row_taps: Vec<usize>,
    copied_taps: Vec<usize>,
    /// Whether each tap of the whole window counts.
    kept: Vec<bool>,
}

pub struct Workspace {
    line: Aligned,
    strands: Aligned,
    /// For each row's place among the strands: the y that it holds, and whether any key is a NaN or is missing.
    held: Vec<Option<(i64, bool)>>,
    /// For each tap along x, the lanes in which it is inside the input.
    along_x: Vec<Range<usize>>,
    /// For each tap, its first key and those lanes. Each has a twin for the lanes of a chunk.
    firsts: [Vec<usize>; 2],
    inside: [Vec<Range<usize>>; 2],
    copy: Aligned,
    spare: Aligned,
    /// For a chunk: its [`Survey`] and its results.
    chunk: [Aligned; 3],
}

impl Sorted {
    pub fn new(job: &Pooling, order: Order) -> Option<Self> {
        let (axes @ [x, y, z], size, inner) = (job.axes, job.unpooled.dtype().size(), Planes::of(job).inner);
        let all = axes.iter().map(|axis| axis.taps.into()).fold(1, u64::saturating_mul);
        let count = job.stencil.as_ref().map_or(all, |stencil| stencil.count);
        let suits = count <= if size == 1 && count == all { MOST_BYTE_TAPS } else { MOST_TAPS }
            && all <= 4 * MOST_TAPS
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
            tap * x.dilation as usize % stride * pitch + tap * x.dilation as usize / stride * inner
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
            row_taps: (0..x.taps as usize).map(first).collect(),
            kept: (0..all as u32)
                .map(|tap| {
                    job.stencil.as_ref().is_none_or(|it| {
                        it.keeps([tap % x.taps, tap / x.taps % y.taps, tap / x.taps / y.taps])
                    })
                })
                .collect(),
            copied_taps: (0..count as usize).map(|tap| tap * CHUNK / size).collect(),
        })
    }

    /// Deals the tile's part of an input row into the strands at `place`, and says whether any key is a NaN or
    /// is missing.
    fn stage(
        &self,
        input: &[u8],
        tile: &Tile,
        [y, z]: [usize; 2],
        place: usize,
        workspace: &mut Workspace,
    ) -> bool {
        let (x, pixel) = (self.axes[0], self.inner * self.size);
        let (stride, start) = (x.stride as usize, x.window(tile.xs.start as u32).start);
        let span = (tile.xs.len() - 1) * stride + x.extent() as usize;
        let [first, end] = [start, start + span as i64].map(|at| at.clamp(0, x.size.into()) as usize);
        if first == end {
            return false;
        }
        let strands = &mut workspace.strands.get()[place * stride * self.pitch * self.size..];
        let line = if stride == 1 { &mut *strands } else { workspace.line.get() };
        let keys = &mut line[(first as i64 - start) as usize * pixel..][..(end - first) * pixel];
        self.padded.copy_row(input, [0, y, z, tile.at[3], tile.at[4]], first..end, self.inner, keys);
        let is_odd = self.loops.to_keys(keys);
        for step in (0..stride.min(x.extent() as usize)).filter(|_| stride > 1) {
            let count = (span - step).div_ceil(stride);
            let from = &workspace.line.get()[step * pixel..][..((count - 1) * stride + 1) * pixel];
            thin_out(from, pixel, stride, &mut strands[step * self.pitch * self.size..][..count * pixel]);
        }
        is_odd
    }

    /// Finds each tap of a row of outputs, and stages the input rows that aren't held yet. It says whether
    /// every row exists, and has no NaN and nothing missing.
    fn find_taps(&self, input: &[u8], tile: &Tile, output_y: usize, workspace: &mut Workspace) -> bool {
        let [x, y, z] = self.axes;
        let (top, front) = (y.window(output_y as u32).start, z.window(tile.at[2] as u32).start);
        let (mut is_plain, mut tap) = (true, 0);
        for (deep, tall) in (0..z.taps).flat_map(|deep| (0..y.taps).map(move |tall| (deep, tall))) {
            let (at_y, at_z) = (top + i64::from(tall * y.dilation), front + i64::from(deep * z.dilation));
            let exists = (0..y.size.into()).contains(&at_y) && (0..z.size.into()).contains(&at_z);
            // Neighbouring rows take the places in turn, so each stays where it is while it is needed.
            let turn = if y.dilation == 1 && exists { at_y as u32 % y.taps } else { tall };
            let place = (deep * y.taps + turn) as usize;
            if exists && workspace.held[place].is_none_or(|(held, _)| held != at_y) {
                let is_odd = self.stage(input, tile, [at_y as usize, at_z as usize], place, workspace);
                workspace.held[place] = Some((at_y, is_odd));
            }
            is_plain &= exists && workspace.held[place] == Some((at_y, false));
            let kept = &self.kept[((deep * y.taps + tall) * x.taps) as usize..];
            for ((first, inside), _) in
                self.row_taps.iter().zip(&workspace.along_x).zip(kept).filter(|(_, kept)| **kept)
            {
                workspace.firsts[0][tap] = place * x.stride as usize * self.pitch + first;
                workspace.inside[0][tap] = if exists { inside.clone() } else { 0..0 };
                tap += 1;
            }
        }
        is_plain
    }

    /// Finds the keys of some lanes whose windows may lack taps.
    fn pick_carefully(&self, lanes: Range<usize>, workspace: &mut Workspace, out: &mut Writer<'_, '_>) {
        let Workspace {
            strands,
            inside: [inside, in_chunk],
            firsts: [taps, firsts],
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
                firsts[tap] = taps[tap] + start;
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
        [self.width, TILE_ROWS.min(self.axes[1].outputs as usize)]
    }

    fn workspace(&self) -> Result<Workspace> {
        let ([x, y, z], taps) = (self.axes, self.copied_taps.len());
        let row = u64::from(x.stride) * (self.pitch * self.size) as u64;
        let room = |bytes: u64| Aligned::new(bytes + SLACK as u64);
        Ok(Workspace {
            line: room(row)?,
            strands: room(row * u64::from(y.taps * z.taps))?,
            inside: [vec![0..0; taps], vec![0..0; taps]],
            firsts: [vec![0; taps], vec![0; taps]],
            held: vec![None; (y.taps * z.taps) as usize],
            along_x: vec![0..0; x.taps as usize],
            copy: room((taps * CHUNK) as u64)?,
            spare: room((taps * SLACK) as u64)?,
            chunk: [room(CHUNK as u64)?, room(CHUNK as u64)?, room(CHUNK as u64)?],
        })
    }

    fn pool(
        &self,
        Data { elements: input, .. }: Data<'_>,
        tile: &Tile,
        workspace: &mut Workspace,
        out: &mut Writer<'_, '_>,
    ) {
        let (x, count) = (self.axes[0], tile.xs.len() * self.inner);
        for (tap, inside) in (0..).zip(&mut workspace.along_x) {
            let place = x.window(tile.xs.start as u32).start + i64::from(tap * x.dilation);
            let before = |edge: i64| {
                ((edge - place).max(0) as u64).div_ceil(x.stride.into()).min(tile.xs.len() as u64)
            };
            *inside = before(0) as usize * self.inner..before(x.size.into()) as usize * self.inner;
        }
        let inner = workspace
            .along_x
            .iter()
            .fold(0..count, |all, tap| all.start.max(tap.start)..all.end.min(tap.end));
        workspace.held.fill(None);

        let [first_x, _, z, channel, batch] = tile.at;
        for y in tile.ys.clone() {
            let whole = if self.find_taps(input, tile, y, workspace) && !inner.is_empty() {
                inner.clone()
            } else {
                0..0
            };
            if !whole.is_empty() {
                let lanes =
                    Lanes { keys: workspace.strands.get(), taps: &workspace.firsts[0], count: whole.end };
                self.loops.pick(
                    (self.order, &self.exchanges),
                    &lanes,
                    None,
                    workspace.spare.get(),
                    out.results.keys.get(),
                );
            }
            for lanes in [0..whole.start, whole.end..count].into_iter().filter(|lanes| !lanes.is_empty()) {
                self.pick_carefully(lanes, workspace, out);
            }
            out.write([first_x, y, z, channel, batch], tile.xs.len(), self.inner);
        }
    }
}
