//! A job and a device's traits as plain data: passes, each with a kernel, a uniform and a grid.
//!
//! Planning has two steps. The first chooses the passes from the job alone. The second, in
//! [`place`], fits them to the buffers: which loads can be aligned, and what shares a binding.

mod back;
mod bands;
mod chain;
mod choice;
mod chords;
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
mod rois;
mod runs;
mod sink;
mod slices;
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

use crate::geometry::{Kind, Pooling};
use crate::{Error, Job, Result, Slot};
use pass::{Pass, Passes};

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
        check_supported(&job.kind)?;
        support::check_formats(&job.kind, target)?;
        let (passes, scratch_size) = match job.in_one_section()? {
            _ if job.output().element_count() == 0 => Passes::default(),
            Kind::Pyramid { first, levels } => every_level(first, *levels, target)?,
            Kind::Pooling(pooling) => pieces::in_one_piece(pooling, target)
                .or_else(|_| check_buffers(job, target).and_then(|()| pieces::passes(pooling, target)))?,
            Kind::Chain(chain) => {
                check_buffers(job, target).and_then(|()| chain::passes(chain, target, pieces::in_any_way))?
            }
            Kind::Search(search) => peaks::passes(search, target, true).or_else(|_| {
                check_buffers(job, target).and_then(|()| peaks::passes(search, target, false))
            })?,
            Kind::Rois(job) => rois::passes(job, target)?,
        };
        Ok(Self { job: job.clone(), target: target.clone(), scratch_size, passes })
    }

    /// About how many loads all of its threads make.
    #[cfg(all(feature = "cpu", not(target_family = "wasm")))]
    pub fn loads(&self) -> f64 {
        self.passes.iter().map(|pass| pass.threads as f64 * pass.loads as f64).sum()
    }

    /// The size of the scratch, if the job needn't be cut into pieces.
    pub fn scratch_in_one_piece(kind: &Kind, target: &Target) -> Result<u64> {
        let (_, size) = match kind {
            Kind::Pooling(pooling) | Kind::Pyramid { first: pooling, .. } => {
                pieces::in_one_piece(pooling, target)?
            }
            Kind::Chain(chain) => chain::passes(chain, target, pieces::in_one_piece)?,
            Kind::Search(search) => peaks::passes(search, target, true)?,
            Kind::Rois(job) => rois::passes(job, target)?,
        };
        Ok(size)
    }
}

/// Cutting a job into pieces doesn't make its buffers any smaller.
fn check_buffers(job: &Job, target: &Target) -> Result<()> {
    Slot::ALL.iter().try_for_each(|&slot| {
        let what = format_args!("the size in bytes of the {slot} buffer");
        Error::check_limit(what, job.buffer_size(slot).unwrap_or(0), target.max_buffer_size)
    })
}

fn every_level(first: &Pooling, mut left: u32, target: &Target) -> Result<Passes> {
    let (mut level, mut passes, mut scratch_size) = (first.clone(), Vec::new(), 0);
    loop {
        let ((more, size), made) = match pyramid::pass(&level, left, target) {
            Some((pass, levels)) => ((vec![pass], 0), levels),
            None => (pieces::in_any_way(&level, target)?, 1),
        };
        passes.extend(more);
        (scratch_size, left) = (scratch_size.max(size), left - made);
        if left == 0 {
            return Ok((passes, scratch_size));
        }
        level = level.level_below(made)?;
        support::check_pooling(&level)?;
    }
}
