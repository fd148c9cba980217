//! The definition of every operation, in plain loops and `f64`: the oracle that the kernels are
//! tested against. It shares their validation and none of their arithmetic.

mod back;
mod forward;
mod numbers;
mod windows;

use crate::call::Call;
use crate::geometry::Direction;
use crate::{Output, Result};

pub(crate) fn execute(call: &Call<'_>) -> Result<Output> {
    let mut output = Output::zeroed(&call.job)?;
    if call.job.output().element_count() > 0 {
        match call.job.direction {
            Direction::Forward => forward::pool(call, &mut output)?,
            Direction::Backward { .. } => back::backward(call, &mut output.values)?,
            Direction::Unpool => back::unpool(call, &mut output.values)?,
        }
    }
    Ok(output)
}
