//! A pooling as the back ends see it: windows along x, y and z of a tensor with a batch and channels.

use super::{Axis, Coverage, Slot, Stencil, Textures};
use crate::descriptor::Combine;
use crate::{DType, Divisor, Indices, Layout, Pool, Reduce, TensorInfo};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Way {
    /// With what stands in for its buffers.
    Forward(Textures),
    Backward {
        saved_indices: bool,
    },
    Unpool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Pooling {
    /// The caller's descriptor. What it says of axes and windows has been worked into `layout` and `axes`.
    pub op: Pool,
    pub way: Way,
    pub layout: Layout,
    pub axes: [Axis; 3],
    /// Where the job adds up only a share of some taps.
    pub area: Option<[Coverage; 3]>,
    /// Which taps count, unless all do.
    pub stencil: Option<Stencil>,
    /// Which of the axes have several elements that the caller doesn't pool, so that an index doesn't count along them.
    pub kept_apart: [bool; 3],
    /// The tensor on the side before pooling, as the forward pass reads it.
    pub unpooled: TensorInfo,
    /// The tensor on the side after pooling, as backward and unpool read it.
    pub pooled: TensorInfo,
    /// The indices, described as `f32`, which has their size.
    pub indices: TensorInfo,
    pub output: TensorInfo,
    /// Where `unpooled` begins in the tensor that this job is a part of, and that tensor's sizes.
    pub origin: [usize; 5],
    pub whole: [usize; 5],
    /// Where `axes` begin in that tensor. It is the origin, unless the job has a border.
    pub corner: [i64; 3],
}

impl Pooling {
    pub fn is_forward(&self) -> bool {
        matches!(self.way, Way::Forward(_))
    }

    /// The tensor in `slot`.
    pub fn tensor(&self, slot: Slot) -> Option<&TensorInfo> {
        match (slot, self.way) {
            (Slot::Output, _) => Some(&self.output),
            (Slot::Input, Way::Forward(_)) => Some(&self.unpooled),
            (Slot::Indices, Way::Forward(_)) => self.op.indices.map(|_| &self.indices),
            (Slot::Input, Way::Backward { .. }) => {
                let reads = self.ignores_nan() || self.reads_whole_windows_going_back();
                reads.then_some(&self.unpooled)
            }
            (Slot::Indices, Way::Backward { saved_indices }) => saved_indices.then_some(&self.indices),
            (Slot::Gradient, Way::Backward { .. }) | (Slot::Input, Way::Unpool) => Some(&self.pooled),
            (Slot::Indices, Way::Unpool) => Some(&self.indices),
            (Slot::Weights, _) => self.unpooled.weights(),
            (Slot::Gradient | Slot::Scratch | Slot::Boxes, _) => None,
        }
    }

    pub fn gives_indices(&self) -> bool {
        self.is_forward() && self.op.indices.is_some()
    }

    /// The most taps that a window has inside the input.
    pub fn most_taps(&self) -> u64 {
        super::most_taps(&self.axes).min(self.stencil.as_ref().map_or(u64::MAX, |stencil| stencil.count))
    }

    /// Whether each tap has a weight: from a tensor, or from a texel's alpha.
    pub fn has_weights(&self) -> bool {
        let subtracts = matches!(self.op.reduce.combine(), Combine::Difference { .. });
        (self.unpooled.weights().is_some() && !subtracts) || self.weighs_by_alpha()
    }

    /// Whether some taps count for more than others, by their weights or their shares of a window.
    pub fn is_weighted(&self) -> bool {
        self.has_weights() || self.area.is_some()
    }

    /// Whether the divisor is the number of taps that aren't missing, or their weight.
    pub fn divides_by_tally(&self) -> bool {
        self.op.reduce.divides()
            && self.op.divisor.unwrap_or_default() == Divisor::Valid
            && (self.missing().any() || self.is_weighted() || self.clips_stencil())
    }

    /// The descriptor's `minCount`, if any window could have fewer taps than that.
    pub fn least_count(&self) -> Option<u32> {
        let varies = |axis: &Axis| axis.adaptive || axis.is_clipped();
        let is_fixed = !self.missing().any() && !self.has_weights() && !self.axes.iter().any(varies);
        self.op.min_count.filter(|&least| least > 0 && !(is_fixed && self.most_taps() >= least.into()))
    }

    /// Whether going back begins by pooling the input again, for its winners, norms or tallies.
    pub fn reads_whole_windows_going_back(&self) -> bool {
        let Way::Backward { saved_indices } = self.way else { return false };
        let reduce = self.op.reduce;
        self.divides_by_tally() || reduce.norm_power().is_some() || (reduce.selects() && !saved_indices)
    }

    /// The same windows of a forward job with another operation, and a dense output of `dtype`.
    pub fn giving(self, op: Pool, dtype: DType) -> Self {
        let pooled = TensorInfo::new(dtype, self.pooled.shape());
        Self { op, output: pooled.clone(), pooled, ..self }
    }

    /// The float type that keeps what is known of this job's sums and norms.
    pub fn real_type(&self) -> DType {
        if self.unpooled.dtype().size() == 8 { DType::F64 } else { DType::F32 }
    }

    /// The forward job over a backward job's windows, with these indices.
    pub fn forward_again(&self, indices: Option<Indices>) -> Self {
        let (op, indices) = (Pool { indices, ..self.op.clone() }, self.indices.dense(self.indices.shape()));
        Self { way: Way::Forward(Textures::default()), indices, ..self.clone() }
            .giving(op, self.pooled.dtype())
    }

    /// The forward job that gives the norms which a backward job needs. They aren't divided.
    pub fn norms(&self) -> Self {
        let reduce = if self.op.reduce == Reduce::Rms { Reduce::L2 } else { self.op.reduce };
        self.forward_again(None).giving(Pool { reduce, divisor: None, ..self.op.clone() }, self.real_type())
    }

    /// The numbering that is cheapest to compute, among those that break ties as the descriptor's does.
    pub fn cheapest_indices(&self) -> Indices {
        self.op.indices.filter(|&indices| indices == Indices::WindowColumnMajor).unwrap_or(Indices::Plane)
    }
}
