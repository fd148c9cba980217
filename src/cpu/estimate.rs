//! About how long the CPU back end takes over a job. The figures are nanoseconds on one thread, rounded from
//! `bench --backend cpu` on the machine of docs/performance.md.

use super::threads;
use crate::descriptor::{Combine, Order, Term};
use crate::{Job, Slot};

/// Reading or writing a byte, and pooling it in a small window.
const BYTE: f64 = 0.2;
/// Looking up one chord of a footprint, for each byte of a result.
const CHORD_BYTE: f64 = 0.05;

pub fn estimate(job: &Job) -> f64 {
    let bytes: u64 = Slot::ALL.iter().filter_map(|&slot| job.buffer_size(slot)).sum();
    let more = job.kind.poolings().map(|pooling| {
        let (taps, size) = (pooling.most_taps() as f64, pooling.unpooled.dtype().size() as f64);
        let inputs = pooling.unpooled.element_count() as f64;
        let outputs = pooling.pooled.element_count() as f64;
        let chords = pooling.stencil.as_ref().map_or(0, |stencil| stencil.chords.len()) as f64;
        outputs * chords * size * CHORD_BYTE
            + match pooling.op.reduce.combine() {
                Combine::Order(order) if pooling.has_weights() || order == Order::Quantile => {
                    outputs * taps * 8.0
                }
                // Small windows are sorted by short networks, and larger ones of bytes are counted.
                Combine::Order(Order::Median) if taps <= 27.0 => outputs * taps * size * 0.1,
                Combine::Order(_) if size == 1.0 && chords == 0.0 => outputs * taps.min(20.0),
                Combine::Order(_) => outputs * taps * size * 0.6,
                Combine::Total(Term::Power(_)) if !pooling.is_forward() => outputs * taps * 2.0,
                Combine::Total(Term::Power(_)) => inputs * 4.0,
                Combine::Total(_) | Combine::Extreme { .. } if pooling.has_weights() => inputs * 5.0,
                Combine::Total(_) | Combine::Extreme { .. } if pooling.op.indices.is_some() => inputs,
                Combine::Spread { .. } => inputs * 8.0,
                Combine::Total(_) | Combine::Extreme { .. } | Combine::Difference { .. } => 0.0,
            }
    });
    ((bytes + 2 * job.kind.bytes_between()) as f64 * BYTE + more.sum::<f64>()) / threads::count() as f64
}
