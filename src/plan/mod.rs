//! A job and a device's traits as plain data: passes, each with a kernel, a uniform and a grid.
//!
//! Planning has two steps. The first chooses the passes from the job alone. The second, in
//! [`place`], fits them to the buffers: which loads can be aligned, and what shares a binding.

mod back;
mod choice;
mod forward;
pub(crate) mod kernel;
mod loops;
pub(crate) mod operand;
mod order;
pub(crate) mod params;
mod pass;
mod peaks;
mod pieces;
pub(crate) mod place;
mod pyramid;
pub(crate) mod reduction;
mod runs;
mod sink;
mod stage;
mod stage_pass;
mod support;
mod target;
mod tiles;
mod tuning;

pub use kernel::Family;
pub use place::Placement;
pub(crate) use support::check_supported;
pub use target::{DeviceClass, Target};

use crate::{Job, Result};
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
        check_supported(job)?;
        let (mut passes, mut scratch_size, mut next) = (Vec::new(), 0, Some(job.clone()));
        // Only a pyramid has more than one turn.
        while let Some(level) = next {
            let ((more, size), made) = match pyramid::pass(&level, target) {
                Some((pass, levels)) => ((vec![pass], 0), levels),
                None => (pieces::passes(&level, target)?, 1),
            };
            passes.extend(more);
            (scratch_size, next) = (scratch_size.max(size), level.level_below(made).transpose()?);
        }
        Ok(Self { job: job.clone(), target: target.clone(), scratch_size, passes })
    }

    /// The size of the scratch, if the job needn't be cut into pieces.
    pub fn scratch_in_one_piece(job: &Job, target: &Target) -> Result<u64> {
        Ok(pieces::in_one_piece(job, target)?.1)
    }
}
