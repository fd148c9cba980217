//! Copies rows of the input together with its border.

use std::ops::Range;

use crate::Slot;
use crate::cpu::tensors::{Coordinates, Strided};
use crate::geometry::{Frame, Pooling};

#[derive(Clone, Copy)]
pub struct Padded {
    pub input: Strided,
    frame: Option<Frame>,
}

impl Padded {
    pub fn of(job: &Pooling) -> Self {
        Self { input: Strided::of(job, Slot::Input), frame: job.frame() }
    }

    /// The job's weights, if it has any. A constant border's are not zero.
    pub fn weights(job: &Pooling) -> Option<Self> {
        let constant = job.tensor(Slot::Weights)?.dtype().nearest(1);
        Some(Self {
            input: Strided::of(job, Slot::Weights),
            frame: job.frame().map(|frame| Frame { constant, ..frame }),
        })
    }

    /// Fills `into` with these pixels of the row at `at`, with `channels` of each.
    pub fn copy_row(
        &self,
        bytes: &[u8],
        at: Coordinates,
        pixels: Range<usize>,
        channels: usize,
        into: &mut [u8],
    ) {
        let ([_, y, z, channel, batch], size) = (at, self.input.dtype.size());
        let copy = |[x, y, z]: [usize; 3], into: &mut [u8]| {
            self.input.gather(bytes, self.input.address([x, y, z, channel, batch]), channels, into, size);
        };
        let into = &mut into[..pixels.len() * channels * size];
        let Some(frame) = &self.frame else { return copy([pixels.start, y, z], into) };

        let constant = frame.constant.to_le_bytes();
        let fill = |into: &mut [u8]| self.input.broadcast().gather(&constant, 0, channels, into, size);
        let Some((y, z)) = frame.source(1, y).zip(frame.source(2, z)) else { return fill(into) };
        let place = |range: Range<usize>| {
            (range.start - pixels.start) * channels * size..(range.end - pixels.start) * channels * size
        };
        let inside = frame.inside(0, pixels.clone());
        let singles = (pixels.start..inside.start).chain(inside.end..pixels.end).map(|x| x..x + 1);
        for run in singles.chain([inside]).filter(|run| !run.is_empty()) {
            match frame.source(0, run.start) {
                Some(x) => copy([x, y, z], &mut into[place(run)]),
                None => fill(&mut into[place(run)]),
            }
        }
    }
}
