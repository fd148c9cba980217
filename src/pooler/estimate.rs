//! About how long a host call takes on each back end, in nanoseconds. It goes by the job and the device and never by a
//! timing, so the same call always runs in the same place, and gives the same bits.

use crate::plan::Plan;
use crate::{Job, Slot, Target, cpu};

/// Opening a device and compiling a kernel.
const OPENING: f64 = 5e8;
/// Planning, submitting and hearing back.
const ROUND_TRIP: f64 = 2e5;
/// The host copies each byte in or out on one thread. A device with memory of its own then copies it again.
const HOST_COPY: f64 = 0.15;
const DEVICE_COPY: f64 = 0.08;
/// One of a thread's loads and the work that goes with it, while the device is full.
const LOAD: f64 = 300.0;

pub fn is_worth_opening_a_gpu(job: &Job) -> bool {
    job.check_gpu_supports().is_ok() && gpu_gains(job, &Target::default(), OPENING)
}

/// Whether a GPU is done before the CPU, even if it begins after this `delay`.
pub fn gpu_gains(job: &Job, target: &Target, delay: f64) -> bool {
    let bytes: u64 = Slot::ALL.iter().filter_map(|&slot| job.buffer_size(slot)).sum();
    let copies = bytes as f64 * (HOST_COPY + if target.shares_memory { 0.0 } else { DEVICE_COPY });
    let left = cpu::estimate(job) - delay - ROUND_TRIP - copies;
    // Most calls are decided with no plan. One that has none is cut into slabs, whose kernels are taken to be quick.
    left > 0.0
        && Plan::new(job, target).map_or(0.0, |plan| plan.loads()) * LOAD
            < left * f64::from(target.width.max(1))
}
