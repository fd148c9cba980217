//! A job and a device's traits as plain data: passes, each with a kernel, a uniform and a grid.
//!
//! Planning has two steps. The first chooses the passes from the job alone. The second, in
//! [`place`], fits them to the buffers: which loads can be aligned, and what shares a binding.

mod back;
mod forward;
pub(crate) mod kernel;
pub(crate) mod operand;
pub(crate) mod params;
mod pass;
pub(crate) mod place;
mod sink;
mod stages;
mod target;
mod tiles;
mod tuning;

pub use kernel::Family;
pub use place::Placement;
pub use target::{DeviceClass, Target};

use crate::geometry::Direction;
use crate::{Error, Job, Result, Slot};
use operand::{Operand, Scratch};
use pass::Pass;

/// Kernels number elements and threads in 31 bits.
const MAX_COUNT: u64 = (1 << 31) - 1;

/// The passes of a job, in order, before they have buffers.
#[derive(Clone, Debug)]
pub(crate) struct Plan {
    pub job: Job,
    pub target: Target,
    pub scratch_size: u64,
    passes: Vec<Pass>,
}

impl Plan {
    pub fn new(job: &Job, target: &Target) -> Result<Self> {
        let mut plan = Self { job: job.clone(), target: target.clone(), scratch_size: 0, passes: Vec::new() };
        if job.output().element_count() == 0 {
            return Ok(plan);
        }
        for tensor in [&job.unpooled, &job.pooled] {
            let what = format_args!("the number of elements in shape {:?}", tensor.shape());
            Error::check_limit(what, tensor.element_count(), MAX_COUNT)?;
        }

        // A slower family with less scratch is better than none.
        let attempt = |family| {
            let mut scratch = Scratch::new(job, target);
            let target = Target { family, ..target.clone() };
            let passes = match job.direction {
                Direction::Forward => {
                    let [values, indices] = [Slot::Output, Slot::Indices].map(|slot| Operand::of(job, slot));
                    forward::passes(
                        job,
                        &target,
                        Slot::Input,
                        forward::Ending::Result,
                        [values, indices],
                        &mut scratch,
                    )
                }
                Direction::Backward { .. } | Direction::Unpool => back::passes(job, &target, &mut scratch),
            };
            passes.map(|passes| (passes, scratch.size()))
        };
        (plan.passes, plan.scratch_size) =
            attempt(target.family).or_else(|error| attempt(Some(Family::General)).map_err(|_| error))?;
        Ok(plan)
    }
}
