//! Backward and unpool.

mod gather;
mod pieces;
mod shares;
mod terms;
mod winners;

use super::engine::Engine;
use crate::Result;
use crate::geometry::Pooling;

pub fn engine(job: &Pooling) -> Result<Box<dyn Engine>> {
    Ok(if job.op.reduce.selects() { Box::new(winners::Winners::new(job)?) } else { shares::engine(job)? })
}
