//! The parts that buffers play.

use crate::names::named_enum;

named_enum! {
    /// The part that a buffer or a texture plays in a [`Job`](crate::Job).
    pub enum Slot for descriptor "slot" {
        /// The tensor to pool or the values to unpool. Going backward, the forward input.
        Input = "input",
        /// Going backward, the gradient of the pooled output.
        Gradient = "gradient",
        /// Dense `u32` indices in the pooled shape: written going forward, read going back. For regions of
        /// interest, each box's batch item.
        Indices = "indices",
        /// The result.
        Output = "output",
        /// Working memory between passes.
        Scratch = "scratch",
        /// The [weights](crate::TensorInfo::with_weights) of the input's elements.
        Weights = "weights",
        /// The boxes of [regions of interest](crate::Job::rois).
        Boxes = "boxes",
    }
}
