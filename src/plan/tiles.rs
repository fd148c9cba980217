//! The shape of a tiled kernel: how many outputs a thread makes, and how it loads their taps.

use super::kernel::{ThreadShape, Traversal};
use super::operand::Contiguous;
use super::stages::{Chooser, Stage};
use super::tuning::Tiles;
use crate::geometry::Axis;

/// The widest stride or dilation of a tile. Beyond it, windows share too little.
const WIDEST_STEP: u32 = 4;
/// The most elements that even the smallest tile may span. Longer code takes seconds to compile.
const MOST_LOADS: u32 = 256;

/// With a pixel to a thread, tiles one pixel wide keep neighbouring threads on neighbouring
/// addresses. On an H200 that is twice as fast as square ones.
const COLUMNS: Tiles = Tiles { dense: [1, 8, 2], strided: [1, 4, 1], disjoint: [1, 2, 1] };

/// `None` if the windows are too large for straight-line code.
pub fn stage(chooser: &Chooser, axes: [Axis; 3]) -> Option<Stage> {
    let tuning = chooser.tuning;
    let (most_taps, most_in_all) = tuning.tiled_taps;
    let small = |axis: &Axis| {
        !axis.adaptive
            && axis.taps <= most_taps
            && axis.stride <= WIDEST_STEP.max(axis.taps)
            && axis.dilation <= WIDEST_STEP
    };
    if !axes.iter().all(small) || axes.iter().map(|axis| axis.taps).product::<u32>() > most_in_all {
        return None;
    }

    let contiguous = match chooser.contiguous {
        // Rows that can't be read in fours are better read by neighbouring threads, a pixel each.
        _ if tuning.coalesces && !chooser.wide => Contiguous::Nothing,
        contiguous if axes.iter().any(overlaps) => contiguous.for_tiles(chooser.wide),
        contiguous => contiguous,
    };
    let channels = contiguous.channels();
    let (lanes, least) = if contiguous.spans_pixels() { (4, [4, 1, 1]) } else { (channels, [1; 3]) };
    let tile = shrink(chooser, &axes, largest(chooser, &axes), least, channels);
    if spans(&axes, tile).iter().product::<u32>() * channels > MOST_LOADS {
        return None;
    }

    let [taps, stride, dilation] = [axes.map(|a| a.taps), axes.map(|a| a.stride), axes.map(|a| a.dilation)];
    let phase = axes[0].before.wrapping_neg().wrapping_mul(channels) % 4;
    let shape =
        ThreadShape { tile: [tile[0], tile[1], tile[2], channels], load_lanes: lanes, store_lanes: lanes };
    Some(Stage::new(axes, Traversal::Tiled { taps, stride, dilation, phase }, shape))
}

fn overlaps(axis: &Axis) -> bool {
    axis.stride < axis.extent() && axis.outputs > 1
}

/// How many pixels a tile's windows span along each axis.
fn spans(axes: &[Axis; 3], tile: [u32; 3]) -> [u32; 3] {
    [0, 1, 2].map(|i| (tile[i] - 1) * axes[i].stride + axes[i].extent())
}

fn largest(chooser: &Chooser, axes: &[Axis; 3]) -> [u32; 3] {
    let along_pixels = chooser.contiguous.spans_pixels();
    let tiles = if along_pixels { &chooser.tuning.pixel_tiles } else { &chooser.tuning.channel_tiles };
    let tiles = if along_pixels && chooser.tuning.coalesces && !chooser.wide { &COLUMNS } else { tiles };
    [0, 1, 2].map(|i| match axes[i] {
        axis if axis.outputs == 1 => 1,
        axis if !overlaps(&axis) => tiles.disjoint[i],
        axis if axis.stride > 1 => tiles.strided[i],
        _ => tiles.dense[i],
    })
}

/// Halves a tile's sides until it is within the tuning's budgets, or can't be smaller.
fn shrink(chooser: &Chooser, axes: &[Axis; 3], tile: [u32; 3], least: [u32; 3], channels: u32) -> [u32; 3] {
    let mut tile = [0, 1, 2].map(|i| tile[i].max(least[i]));
    // Rows of two or three channels are often unaligned, which doubles their loads and stores.
    let most_loads = chooser.tuning.tile_loads / if matches!(channels, 2 | 3) { 2 } else { 1 };
    let most_rows = if axes[1].stride > 1 { chooser.tuning.strided_rows } else { u32::MAX };
    loop {
        let [width, height, depth] = spans(axes, tile);
        let sides = match width * height * depth * channels > most_loads {
            true => 0..3,
            false if height * depth > most_rows => 1..3,
            false => return tile,
        };
        let Some(longest) = sides.filter(|&i| tile[i] > least[i]).max_by_key(|&i| tile[i]) else {
            return tile;
        };
        tile[longest] /= 2;
    }
}
