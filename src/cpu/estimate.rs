//! About how long the CPU back end takes over a job. The figures are nanoseconds on one thread, rounded from
//! `bench --backend cpu` on the machine of docs/performance.md.

use super::{order, threads};
use crate::descriptor::{Combine, Term};
use crate::geometry::Kind;
use crate::{Job, Slot};

/// Reading or writing a byte, and pooling it in a small window.
const BYTE: f64 = 0.2;
/// Looking up one chord of a footprint, for each byte of a result.
const CHORD_BYTE: f64 = 0.05;
/// Loading and weighting one element of a region of interest.
const ROI_LOAD: f64 = 0.3;

pub fn estimate(job: &Job) -> f64 {
    let bytes: u64 = Slot::ALL.iter().filter_map(|&slot| job.buffer_size(slot)).sum();
    let more = job.kind.poolings().map(|pooling| {
        let size = pooling.unpooled.dtype().size() as f64;
        let inputs = pooling.unpooled.element_count() as f64;
        let outputs = pooling.pooled.element_count() as f64;
        let chords = pooling.stencil.as_ref().map_or(0, |stencil| stencil.chords.len()) as f64;
        outputs * chords * size * CHORD_BYTE
            + match pooling.op.reduce.combine() {
                Combine::Order(order) => outputs * order::cost(pooling, order),
                Combine::Total(Term::Power(_)) if !pooling.is_forward() => inputs * 40.0,
                Combine::Total(Term::Power(_)) => inputs * 4.0,
                Combine::Total(_) | Combine::Extreme { .. } if pooling.has_weights() => inputs * 5.0,
                Combine::Total(_) | Combine::Extreme { .. } if pooling.op.indices.is_some() => inputs,
                Combine::Spread { .. } => inputs * 8.0,
                Combine::Total(_) | Combine::Extreme { .. } | Combine::Difference { .. } => 0.0,
            }
    });
    let sampling = match &job.kind {
        Kind::Rois(job) => job.output.element_count() as f64 * job.loads() as f64 * ROI_LOAD,
        _ => 0.0,
    };
    ((bytes + 2 * job.kind.bytes_between()) as f64 * BYTE + more.sum::<f64>() + sampling)
        / threads::count() as f64
}
