//! The windows along one spatial axis.

use std::ops::Range;

use crate::Divisor;

/// Window `o` starts at `o * stride - before`, and its tap `j` is `j * dilation` further on.
///
/// An `adaptive` axis has windows of differing widths instead: `o` runs from
/// `floor(o * size / outputs)` to `ceil((o + 1) * size / outputs)`, and `taps` is the widest.
/// Global windows, and adaptive ones that divide the axis evenly, are plain sliding windows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Axis {
    pub size: u32,
    pub outputs: u32,
    pub taps: u32,
    pub stride: u32,
    pub dilation: u32,
    pub before: u32,
    pub after: u32,
    pub adaptive: bool,
    /// Where an adaptive axis's windows are.
    pub(super) shares: Shares,
    /// In part of a job, how much of the padding on each side stands for the other parts' elements.
    pub cut: [u32; 2],
}

/// Window `o` starts at `floor((first + o) * size / outputs) - origin`, in padded coordinates. In a
/// whole job, `first` and `origin` are 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Shares {
    pub size: u32,
    pub outputs: u32,
    pub first: u32,
    pub origin: u32,
}

/// One window along one spatial axis, from [`Job::window_at`](crate::Job::window_at).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct WindowSide {
    /// The position of its first tap, which is negative in the padding.
    pub start: i64,
    /// The number of taps, with those outside the input.
    pub taps: u32,
    /// The distance between them.
    pub dilation: u32,
    /// The padding before and after the input, with `same` worked out.
    pub padding: [u32; 2],
}

impl WindowSide {
    /// How many of its taps lie before `position`.
    #[inline]
    pub(crate) fn taps_before(&self, position: i64) -> u32 {
        let distance = (position - self.start).max(0) as u64;
        let taps = if self.dilation == 1 { distance } else { distance.div_ceil(self.dilation.into()) };
        taps.min(self.taps.into()) as u32
    }

    /// The position just past its last tap.
    pub fn end(&self) -> i64 {
        self.start + i64::from(self.taps - 1) * i64::from(self.dilation) + 1
    }

    /// From its first tap in `range` to its last, if it has any there.
    pub(crate) fn trim(&self, range: Range<usize>) -> Option<Range<usize>> {
        let [first, end] = [range.start, range.end].map(|at| self.taps_before(at as i64));
        let position = |tap: u32| (self.start + i64::from(tap) * i64::from(self.dilation)) as usize;
        (first < end).then(|| position(first)..position(end - 1) + 1)
    }
}

impl Axis {
    pub(super) const ONE: Self = Self {
        size: 1,
        outputs: 1,
        taps: 1,
        stride: 1,
        dilation: 1,
        before: 0,
        after: 0,
        adaptive: false,
        shares: Shares { size: 0, outputs: 0, first: 0, origin: 0 },
        cut: [0; 2],
    };

    /// An axis that isn't pooled.
    pub fn identity(size: u32) -> Self {
        Self::adaptive(size, size)
    }

    pub fn adaptive(size: u32, outputs: u32) -> Self {
        let (stride, remainder) = (size / outputs, size % outputs);
        // Starts are multiples of the common divisor, in units of 1 / outputs.
        let latest_start = outputs - gcd(remainder, outputs);
        let taps = stride + (latest_start + remainder).div_ceil(outputs);
        let plain = Self { size, outputs, taps, stride, ..Self::ONE };
        let shares = Shares { size, outputs, first: 0, origin: 0 };
        if remainder == 0 { plain } else { Self { adaptive: true, shares, ..plain } }
    }

    /// The same windows over an axis that has the padding among its elements.
    pub(super) fn filled(self) -> Self {
        Self { size: self.before + self.size + self.after, before: 0, after: 0, ..self }
    }

    /// The same windows as sliding ones. With one element over, as when an odd size is halved,
    /// adaptive windows each reach one element into the next.
    pub(super) fn evenly_spaced(self) -> Option<Self> {
        let even = !self.adaptive || (self.stride > 0 && self.size % self.outputs == 1);
        even.then_some(Self { adaptive: false, shares: Shares::default(), ..self })
    }

    /// Short windows, and then dilated windows of their results, which together cover the same taps
    /// as these. They cover some taps twice.
    pub fn in_two_steps(self) -> Option<[Self; 2]> {
        let is_solid = !self.adaptive && self.stride == 1 && self.dilation == 1 && self.taps <= self.size;
        // With a multiple of 4, the second step's loads are all aligned alike.
        let dilation = self.taps.isqrt().next_multiple_of(4);
        let taps = Some(self.taps / dilation).filter(|&taps| is_solid && taps > 1)?;
        let reach = (taps - 1) * dilation;
        let size = self.outputs + reach;
        Some([
            Self { outputs: size, taps: self.taps - reach, ..self },
            Self { size, outputs: self.outputs, taps, dilation, ..Self::ONE },
        ])
    }

    #[inline]
    pub fn window(&self, output: u32) -> WindowSide {
        let (start, taps) = if self.adaptive {
            let Shares { size, outputs, first, origin } = self.shares;
            let [o, n, outputs] = [first + output, size, outputs].map(u64::from);
            (o * n / outputs - u64::from(origin), (((o + 1) * n).div_ceil(outputs) - o * n / outputs) as u32)
        } else {
            (u64::from(output) * u64::from(self.stride), self.taps)
        };
        WindowSide {
            start: start as i64 - i64::from(self.before),
            taps,
            dilation: self.dilation,
            padding: [self.before, self.after],
        }
    }

    /// This axis's factor of a window's divisor. A fixed divisor has none.
    #[inline]
    pub fn counted(&self, window: &WindowSide, divisor: Divisor) -> u32 {
        let [start, end] =
            self.counted_range(divisor).map(|at| window.taps_before(i64::from(at) - i64::from(self.before)));
        if matches!(divisor, Divisor::Fixed(_)) { 1 } else { end - start }
    }

    /// The padded coordinates between which taps count towards the divisor.
    #[inline]
    pub fn counted_range(&self, divisor: Divisor) -> [u32; 2] {
        let end = self.before + self.size;
        match divisor {
            Divisor::Valid => [self.before - self.cut[0], end + self.cut[1]],
            Divisor::Padded => [0, end + self.after],
            Divisor::Full | Divisor::Fixed(_) => [0, u32::MAX],
        }
    }

    /// Windows that neither overlap nor leave gaps are shares too.
    pub fn shares(&self) -> Shares {
        if self.adaptive {
            self.shares
        } else {
            Shares { size: self.stride, outputs: 1, first: 0, origin: 0 }
        }
    }

    /// For each element, the adaptive windows that it is in: they are their own inverse.
    pub fn inverse(&self) -> Self {
        let Shares { size, outputs, first, origin } = self.shares();
        let shares = Shares { size: outputs, outputs: size, first: origin + self.before, origin: first };
        Self {
            size: self.outputs,
            outputs: self.size,
            stride: outputs / size,
            adaptive: true,
            shares,
            ..Self::ONE
        }
    }

    /// The elements that these outputs' windows reach over, or the nearest one if there are none.
    pub fn inputs_under(&self, outputs: Range<usize>) -> Range<usize> {
        let start = self.window(outputs.start as u32).start.clamp(0, i64::from(self.size) - 1);
        let end = self.window(outputs.end as u32 - 1).end().clamp(start + 1, self.size.into());
        start as usize..end as usize
    }

    /// The outputs whose windows reach over these elements, from one that starts no later than they do.
    pub fn outputs_over(&self, inputs: Range<usize>) -> Range<usize> {
        let [start, end] = [inputs.start as i64, inputs.end as i64];
        let first = self.count_while(&|window| window.end() <= start).min(self.outputs_before(start + 1) - 1);
        first..self.outputs_before(end)
    }

    /// How many windows begin before `position`.
    pub fn outputs_before(&self, position: i64) -> usize {
        self.count_while(&|window| window.start < position)
    }

    fn count_while(&self, holds: &dyn Fn(WindowSide) -> bool) -> usize {
        let (mut low, mut high) = (0, self.outputs);
        while low < high {
            let middle = low.midpoint(high);
            (low, high) = if holds(self.window(middle)) { (middle + 1, high) } else { (low, middle) };
        }
        low as usize
    }

    /// The windows of these outputs, over these elements alone.
    pub fn part(&self, inputs: Range<usize>, outputs: Range<usize>) -> Self {
        let (first, last) = (self.window(outputs.start as u32), self.window(outputs.end as u32 - 1));
        let (start, end, size, count) =
            (inputs.start as i64, inputs.end as i64, inputs.len() as u32, outputs.len() as u32);
        if (size, count) == (self.size, self.outputs) {
            return *self;
        }
        if first.start > start {
            // They are all past the end. Windows before the start are just as empty.
            return Self { size, outputs: count, before: count, ..Self::ONE };
        }
        let [counted_start, counted_end] =
            self.counted_range(Divisor::Valid).map(|at| i64::from(at) - i64::from(self.before));
        let beyond = |edge: i64| (edge.min(last.end()) - end).max(0) as u32;
        let part = Self {
            size,
            outputs: count,
            before: (start - first.start) as u32,
            after: beyond(i64::from(self.size) + i64::from(self.after)),
            cut: [(start - first.start.max(counted_start)) as u32, beyond(counted_end)],
            ..*self
        };
        if count == 1 {
            return Self {
                taps: first.taps,
                stride: first.taps,
                adaptive: false,
                shares: Shares::default(),
                ..part
            };
        }
        let Shares { first: number, origin, .. } = self.shares;
        let origin = (i64::from(origin + self.before) + first.start) as u32;
        let shares = Shares { first: number + outputs.start as u32, origin, ..self.shares };
        if self.adaptive { Self { shares, ..part } } else { part }
    }

    /// The same windows, without the first and last taps that are outside the input in all of them.
    pub fn shortened(self) -> Self {
        let (first, last) = (self.window(0), self.window(self.outputs - 1));
        let (skipped, end) = (last.taps_before(0), first.taps_before(self.size.into()));
        let before =
            skipped.checked_mul(self.dilation).and_then(|distance| self.before.checked_sub(distance));
        match before.filter(|_| !self.adaptive && skipped < end) {
            Some(before) => Self { taps: end - skipped, before, after: 0, cut: [0; 2], ..self },
            None => self,
        }
    }

    /// The distance from a window's first tap to just past its last.
    pub fn extent(&self) -> u32 {
        (self.taps - 1) * self.dilation + 1
    }

    /// The most taps of one window that can be inside the input.
    pub fn taps_inside(&self) -> u32 {
        self.taps.min(self.size.div_ceil(self.dilation))
    }

    /// The most taps of one window that `divisor` can count.
    pub fn most_counted(&self, divisor: Divisor) -> u32 {
        let [start, end] = self.counted_range(divisor);
        self.taps.min((end - start).div_ceil(self.dilation))
    }

    /// How far the last window reaches past the input.
    pub fn overhang(&self) -> u64 {
        let end = u64::from(self.outputs - 1) * u64::from(self.stride) + u64::from(self.extent());
        if self.adaptive { 0 } else { end.saturating_sub((self.before + self.size).into()) }
    }

    /// False only if every window is sure to have a tap inside the input.
    pub fn may_be_empty(&self) -> bool {
        let extent = self.extent();
        self.before >= extent || self.overhang() >= extent.into() || self.dilation > self.size
    }

    /// Whether any window reaches outside the input.
    pub fn is_clipped(&self) -> bool {
        self.before > 0
            || self.overhang() > 0
            || (self.adaptive && self.shares != Self::adaptive(self.size, self.outputs).shares)
    }

    /// The same windows over a row whose pixels each have this many `channels`, counted in elements.
    /// Only at a stride of 1 does each element have the next element's window beside its own.
    pub fn interleaved(&self, channels: u32) -> Option<Self> {
        let length = u64::from(self.before) + u64::from(self.size) + self.overhang().max(self.after.into());
        let fits = length.max(self.dilation.into()) * u64::from(channels) <= i32::MAX as u64;
        (self.stride == 1 && !self.adaptive && fits).then(|| Self {
            size: self.size * channels,
            outputs: self.outputs * channels,
            dilation: if self.taps > 1 { self.dilation * channels } else { 1 },
            before: self.before * channels,
            after: self.after * channels,
            ..*self
        })
    }

    /// Deals the elements out to this many windows in turn, as cards are dealt.
    pub fn dealt(size: u32, outputs: u32) -> Self {
        Self { size, outputs, taps: size.div_ceil(outputs), dilation: outputs, ..Self::ONE }
    }

    /// Whether every output is the input element at the same place.
    pub fn is_identity(&self) -> bool {
        *self == Self::identity(self.size)
    }

    /// Windows `pitch` outputs apart read the same lattice of taps, `step` taps apart.
    pub fn pitch_and_step(&self) -> (u32, u32) {
        let common = gcd(self.stride, self.dilation);
        (self.dilation / common, self.stride / common)
    }
}

/// The most taps that a window has inside the input.
pub(crate) fn most_taps(axes: &[Axis; 3]) -> u64 {
    axes.iter().map(|axis| u64::from(axis.taps_inside())).fold(1, u64::saturating_mul)
}

fn gcd(a: u32, b: u32) -> u32 {
    if a == 0 { b } else { gcd(b % a, a) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adaptive_taps_are_the_widest_window() {
        for size in 1..40_u32 {
            for outputs in 1..40 {
                let width = |o: u32| ((o + 1) * size).div_ceil(outputs) - o * size / outputs;
                assert_eq!(Some(Axis::adaptive(size, outputs).taps), (0..outputs).map(width).max());
            }
        }
    }

    #[test]
    fn evenly_spaced_windows_are_the_adaptive_ones_and_every_mip_level_has_them() {
        for size in 1..70 {
            assert!(Axis::adaptive(size, (size / 2).max(1)).evenly_spaced().is_some(), "{size}");
            for adaptive in (1..70).map(|outputs| Axis::adaptive(size, outputs)) {
                let Some(even) = adaptive.evenly_spaced() else { continue };
                assert!((0..even.outputs).all(|at| even.window(at) == adaptive.window(at)), "{adaptive:?}");
            }
        }
    }
}
