//! Backward and unpool.

mod gather;
mod norms;
mod pieces;
mod shares;
mod terms;
mod vast;
mod winners;

use super::engine::Engine;
use super::powers::unscaled_power;
use crate::Result;
use crate::geometry::Pooling;

pub fn engine(job: &Pooling) -> Result<Box<dyn Engine>> {
    Ok(match job.op.reduce.norm_power() {
        _ if job.op.reduce.selects() => Box::new(winners::Winners::new(job)?),
        Some(power) if unscaled_power(job).is_none() => Box::new(norms::Norms::new(job, power)?),
        _ => shares::engine(job)?,
    })
}
