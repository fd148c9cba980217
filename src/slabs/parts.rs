//! The sums and norms of a window's parts.

use super::window::part_of;
use crate::descriptor::Term;
use crate::geometry::{Blocks, Pooling};
use crate::{Pool, Quantization, Reduce};

/// What one window's parts have come to so far, in the input's steps.
#[derive(Clone, Copy, Default)]
pub struct Total {
    /// A float sum or a norm.
    pub real: f64,
    /// An integer sum.
    pub whole: i128,
    /// How many taps have counted. It is kept only if some may be missing.
    pub tally: u64,
}

/// The job that reduces a part's taps to floats, with no quantisation scale, divisor or clamp.
pub fn undivided(job: &Pooling, blocks: Blocks, term: Term) -> Pooling {
    let reduce = match term {
        Term::Value => Reduce::Sum,
        Term::Square => Reduce::L2,
        Term::Power(power) => Reduce::Lp(power),
    };
    let mut part = part_of(job, blocks);
    if let Some(quantization) = part.unpooled.quantization() {
        part.unpooled = part.unpooled.with_quantization(Quantization::new(1.0, quantization.zero_point()));
    }
    let op = Pool {
        reduce,
        divisor: None,
        clamp: None,
        output_quantization: None,
        output_type: None,
        min_count: None,
        ..job.op.clone()
    };
    part.giving(op, job.real_type())
}
