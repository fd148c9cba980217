//! A footprint in the kernels' axes, as chords: the runs of kept taps along x (Urbach and Wilkinson, 2008).
//!
//! A chord of any length is put together from a few runs whose lengths are powers of two. Each row is pooled once
//! for each such length, into a *table*, so a window costs a few lookups for each chord and nothing for each tap.

use std::sync::Arc;

use super::{Axis, Places, Pooling};
use crate::descriptor::LONGEST_SIDE;
use crate::{Error, Footprint, Result};

/// Taps that follow each other along x, from the one whose numbers along x, y and z are `at`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Chord {
    pub at: [u32; 3],
    pub length: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Stencil {
    /// The whole window's taps along x, y and z.
    pub taps: [u32; 3],
    /// In row-major order.
    pub chords: Arc<[Chord]>,
    /// How many taps are kept.
    pub count: u64,
}

impl Stencil {
    /// `None` if every tap is kept.
    pub fn new(footprint: &Footprint, places: &Places, axes: &[Axis; 3]) -> Result<Option<Self>> {
        let alongs: Vec<_> = places.pooled.iter().filter_map(|&axis| places.along(axis)).collect();
        let (taps, window) = (axes.map(|axis| axis.taps), alongs.iter().map(|&along| axes[along].taps));
        let window: Vec<_> = window.collect();
        footprint.check(&window)?;
        let spans = axes.iter().map(|axis| u64::from(axis.extent()));
        let largest = spans.fold(u64::from(taps[1]) * u64::from(taps[2]), u64::max);
        if largest > LONGEST_SIDE {
            let reason =
                format!("its window spans {largest} elements or rows, over the limit of {LONGEST_SIDE}");
            return Err(Error::descriptor("footprint", reason)
                .with_value(largest as i64)
                .with_limit(u16::MAX));
        }
        let keeps = |at: [u32; 3]| {
            let tap = [0, 1, 2].map(|number| alongs.get(number).map_or(0, |&along| at[along]));
            footprint.keeps(&window, &tap[..alongs.len()])
        };
        let mut chords: Vec<Chord> = Vec::new();
        for [y, z] in (0..taps[1] * taps[2]).map(|row| [row % taps[1], row / taps[1]]) {
            if let Footprint::Taps { .. } = footprint {
                for x in (0..taps[0]).filter(|&x| keeps([x, y, z])) {
                    match chords.last_mut() {
                        Some(Chord { at, length }) if [at[0] + *length, at[1], at[2]] == [x, y, z] => {
                            *length += 1
                        }
                        _ => chords.push(Chord { at: [x, y, z], length: 1 }),
                    }
                }
            } else if keeps([taps[0] / 2, y, z]) {
                // A named shape has one chord about the centre of a row, whose start is found bit by bit.
                let earlier = |x: u32, bit: u32| x.checked_sub(1 << bit).filter(|&x| keeps([x, y, z]));
                let x = (0..u16::BITS).rev().fold(taps[0] / 2, |x, bit| earlier(x, bit).unwrap_or(x));
                chords.push(Chord { at: [x, y, z], length: taps[0] - 2 * x });
            }
        }
        let count = chords.iter().map(|chord| u64::from(chord.length)).sum();
        let stencil = Self { taps, chords: chords.into(), count };
        Ok((count < stencil.box_taps()).then_some(stencil))
    }

    /// The taps of the whole window, whether they are kept or not.
    pub fn box_taps(&self) -> u64 {
        self.taps.map(u64::from).iter().product()
    }

    /// Whether the tap with these numbers is kept. One that is outside the window isn't.
    pub fn keeps(&self, [x, y, z]: [u32; 3]) -> bool {
        let after = self.chords.partition_point(|chord| [chord.at[2], chord.at[1], chord.at[0]] <= [z, y, x]);
        self.chords[..after]
            .last()
            .is_some_and(|Chord { at, length }| at[1..] == [y, z] && x - at[0] < *length)
    }

    /// Runs whose lengths are powers of two, and that cover the chords. If they may `overlap`, a chord has at most two.
    pub fn lookups(&self, overlap: bool) -> Vec<Chord> {
        let mut lookups = Vec::new();
        for &Chord { at: [mut x, y, z], length } in &*self.chords {
            let end = x + length;
            while x < end {
                let length = 1 << if overlap { length } else { end - x }.ilog2();
                lookups.push(Chord { at: [x.min(end - length), y, z], length });
                x += length;
            }
        }
        lookups
    }

    /// False only if some tap that is kept lies inside the input in every one of these windows.
    fn may_be_empty(&self, axes: &[Axis; 3]) -> bool {
        let inside = axes.map(|axis| {
            axis.window(0).taps_before(0)..axis.window(axis.outputs - 1).taps_before(axis.size.into())
        });
        !self.chords.iter().any(|&Chord { at: [x, y, z], length }| {
            x.max(inside[0].start) < (x + length).min(inside[0].end)
                && inside[1].contains(&y)
                && inside[2].contains(&z)
        })
    }
}

impl Pooling {
    /// Whether the windows have a footprint, of which they may have differing numbers of taps inside the input.
    pub(crate) fn clips_stencil(&self) -> bool {
        self.stencil.is_some() && self.axes.iter().any(Axis::is_clipped)
    }

    /// Whether a window may be empty although its box reaches into the input: for its weights, or its footprint.
    pub(crate) fn hides_empty_windows(&self) -> bool {
        self.has_weights() || self.stencil.as_ref().is_some_and(|stencil| stencil.may_be_empty(&self.axes))
    }
}
