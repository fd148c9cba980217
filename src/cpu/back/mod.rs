//! Backward and unpool.

mod gather;
mod pieces;
mod shares;
mod terms;
mod winners;

use super::engine::Engine;
use crate::{Job, Result};

pub fn engine(job: &Job) -> Result<Box<dyn Engine>> {
    Ok(if job.op.reduce.selects() { Box::new(winners::Winners::new(job)?) } else { shares::engine(job)? })
}
