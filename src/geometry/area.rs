//! How much of each element lies in an area window.
//!
//! An area window has the taps of an adaptive one, so cutting and walking a job know nothing of it. Only the code
//! that adds taps up asks for their shares.

use super::Axis;

/// The area windows along one axis, of which a job may have only some.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Coverage {
    /// The whole axis has this many elements and windows.
    pub size: u32,
    pub outputs: u32,
    /// Which of those are the job's first.
    pub origin: u32,
    pub first: u32,
}

impl Coverage {
    pub fn whole(axis: Axis) -> Self {
        Self { size: axis.size, outputs: axis.outputs, origin: 0, first: 0 }
    }

    /// `None` if no element lies partly in a window.
    pub fn of(axes: &[Axis; 3]) -> Option<[Self; 3]> {
        let all = axes.map(Self::whole);
        all.iter().any(|coverage| !coverage.is_even()).then_some(all)
    }

    /// Whether each window has whole elements.
    pub fn is_even(self) -> bool {
        self.size.is_multiple_of(self.outputs)
    }

    /// The share of an element that is wholly in a window.
    pub fn unit(self) -> u32 {
        if self.is_even() { 1 } else { self.outputs }
    }

    /// How much of the element `at` is in the window of `output`, which has it as a tap.
    pub fn share(self, output: usize, at: usize) -> f64 {
        if self.is_even() {
            return 1.0;
        }
        let [size, outputs] = [self.size, self.outputs].map(u64::from);
        let (element, window) =
            ((u64::from(self.origin) + at as u64) * outputs, (u64::from(self.first) + output as u64) * size);
        ((element + outputs).min(window + size) - element.max(window)) as f64
    }

    /// For the part of a job that begins at this element and this output.
    pub fn from(self, at: usize, output: usize) -> Self {
        Self { origin: self.origin + at as u32, first: self.first + output as u32, ..self }
    }
}
